//! The terminal front end: the same hubs and teams, for one person at a keyboard or for a pipe.

mod chat;
mod commands;
mod files;
mod frontend;
mod keyboard;
mod screen;
mod team;

use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use self::chat::chat;
pub use self::files::Folder;
pub use self::frontend::Terminal;
pub use self::screen::{Screen, plain};
pub use self::team::run_team;
use crate::app::commands::{DecideCall, EraseHub, Stop, WaitForQuiet};
use crate::app::event::{Author, Event, IncomingMessage, Piece};
use crate::app::{App, Caller, Decision, Error, Result};
use crate::domain::{HubId, Place, ServerId, UserId};

const USER: UserId = UserId(1);
const USER_NAME: &str = "User";

/// One person in one hub.
pub struct Room {
    app: Arc<App>,
    terminal: Arc<Terminal>,
    place: Place,
    is_remembered: bool,
}

impl Room {
    /// A room with a name is the same one next time. One without is forgotten on leaving.
    pub async fn enter(app: Arc<App>, terminal: Arc<Terminal>, name: Option<&str>) -> Result<Self> {
        let hub = name.map_or_else(|| HubId(fastrand::u64(..) >> 1), Self::hub_named);
        let place = Place { server: ServerId::TERMINAL, hub };
        app.expire_in_store(ServerId::TERMINAL).await?;
        app.library().index_hub(place);
        Ok(Self { app, terminal, place, is_remembered: name.is_some() })
    }

    pub fn hub_named(name: &str) -> HubId {
        HubId(Sha256::digest(name).iter().take(8).fold(0, |id, &byte| id << 8 | u64::from(byte)) >> 1)
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    pub async fn leave(self) -> Result<()> {
        let left = if self.is_remembered {
            self.stop().await.map(drop)
        } else {
            self.app.run_command(self.place, EraseHub).await
        };
        self.app.shut_down().await;
        left
    }

    fn caller(&self) -> Caller {
        let language = self.terminal.language;
        Caller { id: USER, name: USER_NAME.to_owned(), moderator: true, language, at: self.terminal.next_id() }
    }

    async fn say(&self, text: String) -> Result<()> {
        self.say_as(Author::Person { id: USER, moderator: true }, text).await
    }

    async fn say_as(&self, author: Author, text: String) -> Result<()> {
        self.app.handle(Event::Said(self.place, self.message(author, text))).await
    }

    fn message(&self, author: Author, text: String) -> IncomingMessage {
        IncomingMessage {
            id: self.terminal.next_id(),
            author,
            name: USER_NAME.to_owned(),
            pieces: vec![Piece::Text(text)],
            attachments: Vec::new(),
            reply_to: None,
            edited: None,
        }
    }

    /// Whether there was anything to stop.
    async fn stop(&self) -> Result<bool> {
        match self.app.run_command(self.place, Stop(self.caller())).await {
            Err(Error::Refused(_)) => Ok(false),
            stopped => stopped.map(|_| true),
        }
    }

    /// Whether `line` was the answer to a tool call that waited for approval.
    async fn decide_call(&self, line: &str) -> Result<bool> {
        let allows = match line.trim().to_lowercase().as_str() {
            "allow" | "允许" => true,
            "deny" | "拒绝" => false,
            _ => return Ok(false),
        };
        let decision = Decision { number: None, allows };
        match self.app.run_command(self.place, DecideCall { caller: self.caller(), decision }).await {
            Err(Error::Refused(_)) => Ok(false),
            decided => decided.map(|()| true),
        }
    }

    /// Waits until nobody is speaking or about to.
    async fn quiet(&self) -> Result<()> {
        self.app.run_request(self.place, WaitForQuiet).await
    }
}
