//! The channel in which a server's admins are told what was changed, blacked out or reported.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::commands::FindLine;
use super::error::refuse;
use super::event::{Author, IncomingMessage, Piece};
use super::frontend::{FrontendError, Markup, Notice};
use super::server::Server;
use super::{App, Caller, Result};
use crate::domain::limits::clip;
use crate::domain::quoting::{code_block, inline_code};
use crate::domain::{HubId, Language, LogChannel, MessageId, Place, ServerId, UserId, say};

/// Leaves room in the message for the rest of an entry.
const QUOTE_CHARS: usize = 1400;

impl App {
    /// Posts an entry in the background, if the server has a log.
    pub(super) fn log(&self, server: &Server, entry: impl FnOnce(Language) -> String) {
        let Some(LogChannel { channel, language }) = server.rules().moderation.log else { return };
        let (frontend, place) = (self.frontend.clone(), Place { server: server.id, hub: channel });
        let notice = Notice::new(server.forbidden().black_out(&entry(language)).into_owned());
        self.tasks.spawn(async move {
            if let Err(error) = frontend.notify(place, &notice).await {
                tracing::warn!(server = %place.server, %error, "An entry could not be posted in the log channel");
            }
        });
    }

    /// An entry that starts with who did it.
    pub(super) fn log_action(&self, server: &Server, member: UserId, action: impl FnOnce(Language) -> String) {
        let who = self.markup(server.id, Markup::Person(member));
        self.log(server, |language| say!(language, moderation::action, who, action = action(language)));
    }

    /// For markup that is the same in every channel.
    pub(super) fn markup(&self, server: ServerId, markup: Markup<'_>) -> String {
        self.frontend.format_markup(Place { server, hub: HubId::default() }, markup).unwrap_or_default()
    }

    /// False for a channel that is gone, or where the bot may not send messages with files.
    pub(super) async fn can_post_in(&self, place: Place) -> Result<bool> {
        match self.frontend.channel_info(place).await {
            Err(FrontendError::HubGone) => Ok(false),
            channel => Ok(channel.map(|channel| channel.can_speak && channel.can_attach)?),
        }
    }

    /// What `doctor` says if the log channel cannot be posted in.
    pub(super) async fn diagnose_log(&self, server: &Server, language: Language) -> Result<Option<String>> {
        let Some(LogChannel { channel, .. }) = server.rules().moderation.log else { return Ok(None) };
        if self.can_post_in(Place { server: server.id, hub: channel }).await? {
            return Ok(None);
        }
        Ok(Some(say!(language, moderation::log_is_lost, waiting = self.store.proposals(server.id).await?.len())))
    }

    /// Sends a message of ours to the log, and returns what to tell the member who reported it.
    pub async fn report_message(
        self: &Arc<Self>,
        place: Place,
        caller: &Caller,
        message: IncomingMessage,
    ) -> Result<String> {
        let (language, server) = (caller.language, self.server(place.server).await?);
        if message.author != Author::Us {
            refuse!(language, moderation::not_ours);
        }
        let elsewhere = match &self.settings.contact {
            Some(contact) => say!(language, privacy::contact, contact),
            None => say!(language, moderation::tell_a_moderator),
        };
        let Some(log) = server.rules().moderation.log else { return Ok(say!(language, moderation::no_log, elsewhere)) };

        let line = self.run_command(place, FindLine(message.id)).await?;
        let person = |member| self.markup(place.server, Markup::Person(member));
        let by = line
            .as_ref()
            .and_then(|line| line.owner)
            .map(|owner| say!(log.language, moderation::set_off_by, who = person(owner)));
        let text = say!(
            log.language,
            moderation::report,
            who = person(caller.id),
            name = inline_code(&message.name),
            link = self.frontend.format_markup(place, Markup::Link(message.id)).unwrap_or_default(),
            by = by.unwrap_or_default(),
            quote = quoted(&shown_text(&message, &server)),
        );
        let notice = Notice { key: Some(key_of(caller.id, message.id)), ..Notice::new(text) };
        Ok(match self.frontend.notify(Place { hub: log.channel, ..place }, &notice).await {
            Ok(_) => say!(language, moderation::reported),
            Err(error) => {
                tracing::warn!(server = %place.server, %error, "A report could not be posted in the log channel");
                say!(language, moderation::not_reported, elsewhere)
            }
        })
    }
}

/// The start of a member's or a model's text, as a block.
pub(super) fn quoted(text: &str) -> String {
    code_block(&clip(text, QUOTE_CHARS))
}

fn shown_text(message: &IncomingMessage, server: &Server) -> String {
    let personas = server.persona_set();
    let words = message.pieces.iter().filter_map(|piece| match piece {
        Piece::Text(text) => Some(text.clone()),
        Piece::Persona(id) => Some(format!("@{}", personas.by_id(id)?.persona.name)),
        Piece::Bot(name) | Piece::Member(_, name) | Piece::Other(name) => Some(format!("@{name}")),
        Piece::Forward(_) | Piece::Embed(_) | Piece::Sticker(_) => None,
    });
    words.collect()
}

/// So that pressing `Report` again does not fill the log.
fn key_of(member: UserId, message: MessageId) -> String {
    let mut hasher = DefaultHasher::new();
    (member, message).hash(&mut hasher);
    format!("r{:x}", hasher.finish())
}
