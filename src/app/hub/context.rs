//! What a hub may read while it handles one input: the time, the channel, and what its server's hubs share.

use std::sync::Arc;
use std::time::Duration;

use crate::app::error::refuse;
use crate::app::frontend::{ChannelInfo, Markup};
use crate::app::ledger::Cap;
use crate::app::model_caller::Failure;
use crate::app::persona_set::PersonaSet;
use crate::app::server::TooFast;
use crate::domain::{
    FailureReason, HubId, Language, MessageId, PersonaId, Place, Players, Privacy, Scene, ServerRules, Timestamp,
    UserId,
};
use crate::tools::Tool;
use crate::tools::dice::{DiceError, Roll};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub place: Place,
    pub channel: ChannelInfo,
    /// One person is alone with the personas, as on the terminal.
    pub is_private: bool,
    pub env: &'a dyn Environment,
}

/// Everything outside the hub that it asks about. Each method answers from memory, at once.
pub trait Environment {
    fn personas(&self) -> Arc<PersonaSet>;
    fn rules(&self) -> Arc<ServerRules>;
    /// The saved scene of any hub of the server.
    fn scene(&self, hub: HubId) -> Arc<Scene>;
    fn privacy(&self, member: UserId) -> Privacy;
    fn players(&self) -> Arc<Players>;
    /// The model of this name, or the default model if there is none.
    fn model(&self, name: Option<&str>) -> ModelInfo<'_>;
    /// How long people get to speak in each round of an open floor.
    fn time_to_speak(&self) -> Duration;
    fn format_markup(&self, markup: Markup<'_>) -> Option<String>;

    /// Those of a persona's `wanted` tools that this server has now, described in `language`.
    fn tools(&self, wanted: &[String], language: Language) -> Vec<Tool>;
    /// Whether some of them belong to an MCP server that has yet to list its tools.
    fn tools_are_starting(&self, wanted: &[String]) -> bool;
    /// False where nobody is there to allow a call or to answer a question, as with piped input.
    fn is_attended(&self) -> bool;
    fn can_run_code(&self) -> bool;
    fn roll(&self, dice: &str) -> Result<Roll, DiceError>;

    /// False where there is surely no document to look in.
    fn may_have_documents(&self) -> bool;
    /// Whether a look-up may have to wait for an embedding model, or for documents to be loaded.
    fn look_up_may_be_slow(&self) -> bool;

    fn check_caps(&self, member: UserId) -> Result<(), Cap>;
    /// Counts a turn against the member's allowance for the minute.
    fn take_turn(&self, member: UserId, line: MessageId, persona: &PersonaId, now: Timestamp) -> Result<(), TooFast>;
    fn running_teams(&self) -> usize;
    /// Counts one more team as running, and sets tokens aside for its result.
    fn permit_team(&self, starter: UserId) -> TeamPermit;

    /// For the operator's metrics.
    fn count_turn(&self, outcome: &'static str, writing_time: Option<Duration>);
}

#[derive(Clone, Copy)]
pub struct ModelInfo<'a> {
    pub name: &'a str,
    pub context_tokens: usize,
    pub vision: bool,
    pub takes_tools: bool,
    pub is_builtin: bool,
}

/// Dropping it gives back what [`Environment::permit_team`] took.
pub type TeamPermit = Box<dyn Send>;

impl Context<'_> {
    /// Whether `/teahouse channels` allows a hub here now.
    pub fn is_permitted(&self) -> bool {
        self.env.rules().permits(self.channel.nesting(self.place.hub))
    }

    /// Whether it allowed a hub here at the time when `message` was written.
    pub fn was_permitted_at(&self, message: MessageId) -> bool {
        self.env.rules().permitted_at(message, self.channel.nesting(self.place.hub))
    }

    /// Whether this message of the member's must not be heard, by their own choice or an admin's.
    pub fn is_hidden(&self, member: UserId, message: MessageId) -> bool {
        self.env.privacy(member).hides(message) || self.is_blocked(member)
    }

    pub fn is_blocked(&self, member: UserId) -> bool {
        self.env.rules().moderation.blocked.contains(&member)
    }

    /// The name of the member's character here, or else their `display_name`.
    pub fn name_of(&self, member: UserId, display_name: &str) -> String {
        self.env.players().name_of(member, self.place.hub, display_name).to_owned()
    }

    /// Refuses a command that would have personas speak where they may not.
    pub fn check_usable(&self, language: Language) -> crate::app::Result<()> {
        match () {
            () if !self.is_permitted() => refuse!(language, scene::not_permitted),
            () if !self.channel.can_speak => refuse!(language, hub::cannot_speak),
            () => Ok(()),
        }
    }

    pub fn format_time(&self, time: Timestamp) -> String {
        let minutes = time.millis() / 60_000;
        let plain = || format!("{:02}:{:02} UTC", minutes / 60 % 24, minutes % 60);
        self.env.format_markup(Markup::Time(time)).unwrap_or_else(plain)
    }

    /// A mention of the member, or their `name` where the front end has no mentions.
    pub fn format_person(&self, member: UserId, name: &str) -> String {
        self.env.format_markup(Markup::Person(member)).unwrap_or_else(|| name.to_owned())
    }

    pub fn explain(&self, reason: &FailureReason, language: Language) -> String {
        reason.explain(language, |time| self.format_time(time))
    }

    pub fn explain_failure(&self, failure: &Failure, language: Language) -> String {
        self.explain(&failure.reason(self.now), language)
    }
}
