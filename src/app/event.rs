//! What a front end reports, in our own terms. Events may come twice or out of order; hubs cope.

use crate::documents::File;
use crate::domain::{HubId, MessageId, PersonaId, Place, ServerId, Timestamp, UserId};

#[derive(Clone, Debug)]
pub enum Event {
    Said(Place, IncomingMessage),
    /// Also sent when only an embed came or went, in which case `edited` may be the same as before. The message that a
    /// thread was started from is reported edited or deleted in the thread's place too, even if no such thread exists.
    Edited(Place, IncomingMessage),
    Deleted(Place, Vec<MessageId>),
    /// A message of our own came by, so nothing before it was missed.
    Echo(Place, MessageId),
    Typing(Place),
    /// A thread was locked, unlocked, archived or reopened, or a channel's permissions changed.
    AccessChanged(Place),
    /// The channel or thread was deleted.
    HubGone(Place),
    /// The server is in reach, and what happened there before now may have been missed. Lists the newest message of
    /// every channel and active thread that has one.
    Present(ServerId, Vec<(HubId, MessageId)>),
    /// The bot was removed from the server. An outage is not that.
    Removed(ServerId),
}

/// A message as it arrived.
#[derive(Clone, Debug, PartialEq)]
pub struct IncomingMessage {
    pub id: MessageId,
    pub author: Author,
    /// The display name.
    pub name: String,
    pub pieces: Vec<Piece>,
    pub attachments: Vec<Attachment>,
    pub reply_to: Option<Reply>,
    pub edited: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// `moderator` is whether they hold Manage Messages there.
    Person {
        id: UserId,
        moderator: bool,
    },
    /// PluralKit or Tupperbox, repeating a person's message under another name.
    Proxy,
    /// Any other webhook. It may be a proxy too.
    Webhook,
    Bot,
    /// This bot, showing the dice that it rolled for a member. The message has that member's name.
    Roll {
        by: UserId,
    },
    /// This bot, or one of its webhooks.
    Us,
}

impl IncomingMessage {
    /// A cheap first look, so that the chatter of channels that are no hubs costs nothing.
    pub fn may_address(&self) -> bool {
        let may_mention = |piece: &Piece| match piece {
            Piece::Text(text) => text.contains(['@', '＠']),
            Piece::Persona(_) | Piece::Bot(_) => true,
            Piece::Member(..) | Piece::Other(_) | Piece::Forward(_) | Piece::Embed(_) | Piece::Sticker(_) => false,
        };
        let replied_to = self.reply_to.as_ref().and_then(|reply| reply.message.as_ref());
        matches!(self.author, Author::Person { .. } | Author::Proxy)
            && (self.pieces.iter().any(may_mention) || replied_to.is_some_and(|message| message.author == Author::Us))
    }
}

impl Author {
    pub fn person(self) -> Option<UserId> {
        match self {
            Self::Person { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The member whose opt-out and `/privacy forget` cover the message.
    pub fn owner(self) -> Option<UserId> {
        match self {
            Self::Roll { by } => Some(by),
            _ => self.person(),
        }
    }
}

/// A stretch of a message, with the platform's markup resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// What the author typed, with custom emoji as `:name:` and channels as `#name`.
    Text(String),
    /// A mention of a persona's role.
    Persona(PersonaId),
    /// A mention of the bot or of its managed role.
    Bot(String),
    /// A mention of a member, with their display name. It calls no persona, even one of that name.
    Member(UserId, String),
    /// A mention of any other role, by name. It calls no persona either.
    Other(String),
    /// Somebody else's words, which call nobody.
    Forward(String),
    /// The text of a link's preview, a bot's card or a poll. It calls nobody.
    Embed(String),
    Sticker(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub name: String,
    pub url: String,
    pub bytes: u64,
    pub kind: AttachmentKind,
    /// The encoding that its media type declares, such as `utf-16`.
    pub charset: Option<String>,
}

impl Attachment {
    pub fn with_bytes(self, bytes: Vec<u8>) -> File {
        // The name says what format it is, so only the charset is passed on.
        File {
            name: self.name,
            content_type: self.charset.map(|charset| format!("text/plain; charset={charset}")),
            bytes,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachmentKind {
    Text,
    Picture,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub id: MessageId,
    /// Absent if that message was deleted, or was not sent along.
    pub message: Option<Box<IncomingMessage>>,
}
