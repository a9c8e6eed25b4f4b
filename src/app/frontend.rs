//! What a front end implements: the place where personas are seen and heard.

use std::time::Duration;

use async_trait::async_trait;

use super::event::IncomingMessage;
use crate::domain::{Avatar, HubId, Language, MessageId, Name, PersonaId, Place, Posted, ServerId, Timestamp, UserId};

/// Every method ends in bounded time, having retried whatever is safe to retry, and may be cancelled by dropping it.
#[async_trait]
pub trait Frontend: Send + Sync {
    fn settings(&self) -> FrontendSettings;

    /// Asked on the path of every line, so answered from memory for a place seen before.
    async fn channel_info(&self, place: Place) -> Result<ChannelInfo, FrontendError>;

    /// Makes a server's personas mentionable and brings their names and faces up to date. Failures are only logged,
    /// because typed names work regardless.
    async fn enrol(&self, server: ServerId, enrolment: Enrolment);

    /// Gets ready for `voice` to speak, while the model thinks.
    async fn prepare(&self, place: Place, voice: &Voice);

    /// Shows that a reply is coming, for about ten seconds.
    async fn typing(&self, place: Place);

    /// Sends at most once: after [`FrontendError::Uncertain`] the caller looks with [`Frontend::find`].
    async fn post(&self, place: Place, voice: &Voice, post: &Post) -> Result<Posted, FrontendError>;

    async fn edit(&self, place: Place, voice: &Voice, message: Posted, post: &Post) -> Result<(), FrontendError>;

    /// Succeeds if the message is gone already.
    async fn delete(&self, place: Place, message: Posted) -> Result<(), FrontendError>;

    /// The messages that we posted under `voice`'s name after `after`, oldest first.
    async fn find(&self, place: Place, voice: &Voice, after: MessageId) -> Result<Vec<Posted>, FrontendError>;

    /// Speaks as the bot itself.
    async fn notify(&self, place: Place, notice: &Notice) -> Result<MessageId, FrontendError>;

    /// Replaces the text and buttons of an earlier notice, and removes its files.
    async fn revise(&self, place: Place, message: MessageId, notice: &Notice) -> Result<(), FrontendError>;

    /// Up to `limit` of the newest messages between `after` and `before`, both exclusive. `None` if the history cannot
    /// be read here, which must not be mistaken for a history that was deleted.
    ///
    /// The message that a thread was started from has the thread's id, and comes first and on top of `limit` if it is
    /// later than `after`: always if there is a `before`, and otherwise if the reading got back that far.
    async fn history(
        &self,
        place: Place,
        after: MessageId,
        before: Option<MessageId>,
        limit: usize,
    ) -> Result<Option<HistoryPage>, FrontendError>;

    /// Fetches an attachment, giving up with [`FrontendError::TooLarge`] beyond `max_bytes`.
    async fn download(&self, url: &str, max_bytes: usize) -> Result<Vec<u8>, FrontendError>;

    /// The display names of those who were seen lately in the server, but for `except`.
    fn member_names(&self, _server: ServerId, _except: UserId) -> Vec<String> {
        Vec::new()
    }

    /// How a message spells `markup`, or `None` if plain words must do.
    fn format_markup(&self, place: Place, markup: Markup<'_>) -> Option<String>;
}

#[derive(Default)]
pub struct HistoryPage {
    /// Oldest first.
    pub messages: Vec<IncomingMessage>,
    /// Messages that are there, but could not be read.
    pub unreadable: Vec<MessageId>,
    /// How far back the reading got. A message after this one that is in neither list has been deleted.
    pub complete_after: MessageId,
}

/// How a front end wants its replies.
#[derive(Clone, Copy, Debug)]
pub struct FrontendSettings {
    pub message_chars: usize,
    /// The pause between drafts of a growing reply.
    pub draft_interval: Duration,
    /// One person is alone with the personas: every line is for them, and nobody needs protecting from anybody.
    pub private: bool,
    /// Messages are drawn as Discord draws them, and not shown as written.
    pub draws_markdown: bool,
    /// Somebody may be there to allow a tool call, or to answer a question.
    pub is_attended: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ChannelInfo {
    /// A thread's channel.
    pub parent: Option<HubId>,
    pub category: Option<HubId>,
    /// False where the bot may not view or send, and in a locked thread.
    pub can_speak: bool,
    pub can_attach: bool,
    pub age_restricted: bool,
}

impl ChannelInfo {
    /// The hub, and then the channel and the category that it is in.
    pub fn nesting(self, hub: HubId) -> impl Iterator<Item = HubId> {
        [Some(hub), self.parent, self.category].into_iter().flatten()
    }
}

/// Who a message appears to be from.
#[derive(Clone, Debug)]
pub struct Voice {
    pub id: PersonaId,
    pub name: Name,
    /// Without one, a face is generated from the name.
    pub avatar: Option<Avatar>,
}

#[derive(Clone, Debug, Default)]
pub struct Enrolment {
    /// Every persona of the server. One that is missing from here and from `removed` keeps its role for a while.
    pub present: Vec<Voice>,
    /// Personas that an admin removed.
    pub removed: Vec<PersonaId>,
    /// A persona that an admin just edited, whose role returns even if somebody deleted it.
    pub edited: Option<PersonaId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Post {
    pub text: String,
    /// The only people it may notify.
    pub notify: Vec<UserId>,
    /// More is coming, and the front end marks the message as unfinished. A draft never waits for a rate limit: it
    /// fails with [`FrontendError::Busy`] instead.
    pub draft: bool,
    /// A link's preview would fetch an address that a web page or a document may have dictated.
    pub hides_previews: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Notice {
    pub text: String,
    pub notify: Vec<UserId>,
    pub small_print: bool,
    pub buttons: Vec<Button>,
    /// The language of anything that the front end adds.
    pub language: Language,
    pub files: Vec<File>,
    /// A program's files, which follow `files`. Their names are relative paths, with `/` between the parts.
    pub sources: Vec<File>,
    /// Notices with the same key, sent within a few minutes, appear once. At most 25 characters.
    pub key: Option<String>,
}

impl Notice {
    pub fn new(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Button {
    /// What a click reports. It starts with the name of the command that handles the click, and a colon.
    pub id: String,
    pub label: String,
    pub style: ButtonStyle,
}

#[derive(Clone, Copy, Debug)]
pub enum ButtonStyle {
    Plain,
    Suggested,
    Destructive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// It has no folder in it, except among a notice's `sources`.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Markup<'a> {
    Person(UserId),
    Persona(&'a PersonaId),
    Role(u64),
    Channel(HubId),
    /// A link to a message in this place.
    Link(MessageId),
    /// A moment, shown in each reader's own time.
    Time(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrontendError {
    #[error("the message may or may not have arrived")]
    Uncertain,
    #[error("the rate limit leaves no room for a draft")]
    Busy,
    #[error("the message is gone, or can no longer be edited")]
    MessageGone,
    #[error("the channel is gone")]
    HubGone,
    #[error("the bot may not do that here")]
    Forbidden,
    #[error("the file is too large")]
    TooLarge,
    /// Sending the same again will not help.
    #[error("the request was refused: {0}")]
    Refused(String),
    /// Nothing happened, and a later try may work.
    #[error("the service cannot be reached: {0}")]
    Unavailable(String),
}
