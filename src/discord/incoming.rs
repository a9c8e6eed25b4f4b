//! Discord's messages in our own terms: who spoke, under what name, and what the markup stands for.

use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::{Captures, Regex};
use serenity::all::{ApplicationId, MessageType, RoleId};

use super::directory::Server;
use super::payload::{self, Body, Component, Embed, Message, User};
use super::recent::Recent;
use super::roles::Roles;
use super::{Discord, member_roll};
use crate::app::event::{Attachment, AttachmentKind, Author, IncomingMessage, Piece, Reply};
use crate::domain::{HubId, MessageId, Place, ServerId, UserId};

/// The applications of PluralKit and Tupperbox.
const PROXIES: [u64; 2] = [466_378_653_216_014_359, 431_544_605_209_788_416];
const UNKNOWN: &str = "unknown";

/// <https://discord.com/developers/docs/reference#message-formatting>
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("<(?<sigil>@[!&]?|#)(?<id>[0-9]+)>|<a?(?<emoji>:[0-9A-Za-z_~]+:)[0-9]+>").expect("the pattern is valid")
});

/// The members who spoke lately. Only the gateway gives nicknames and roles; a fetched message has neither.
#[derive(Default)]
pub struct Members(Mutex<Recent<(ServerId, UserId), Member, 8192>>);

impl Members {
    /// For a member who has used a command, and may not have spoken.
    pub(super) fn note_name(&self, server: ServerId, user: &User, nickname: Option<&str>) {
        let mut members = self.0.lock();
        let member = members.entry((server, UserId(user.id.get())));
        (member.name, member.is_nickname) = (nickname.unwrap_or(user.display_name()).into(), nickname.is_some());
    }

    pub(super) fn names(&self, server: ServerId, except: UserId) -> Vec<String> {
        let members = self.0.lock();
        let others = members.iter().filter(|((theirs, member), _)| *theirs == server && *member != except);
        others.map(|(_, member)| member.name.to_string()).collect()
    }
}

#[derive(Clone, Default)]
struct Member {
    name: Box<str>,
    is_nickname: bool,
    roles: Box<[RoleId]>,
}

struct Reader<'a> {
    application: ApplicationId,
    server: &'a Server,
    hub: HubId,
    roles: &'a Roles,
    members: &'a Members,
}

impl Discord {
    /// `None` for a system message, such as a pin or a join, and in a server that is not served.
    pub(super) fn hear(&self, place: Place, message: &Message) -> Option<IncomingMessage> {
        self.directory.with(place.server, |server| {
            let (application, hub) = (self.application.id, place.hub);
            Reader { application, server, hub, roles: &self.roles, members: &self.members }.read(message)
        })?
    }

    /// `text` with its mentions written as names.
    pub(super) fn plain(&self, place: Place, text: &str, mentioned: &[User]) -> Option<String> {
        self.directory.with(place.server, |server| {
            let (application, hub) = (self.application.id, place.hub);
            Reader { application, server, hub, roles: &self.roles, members: &self.members }.plain(text, mentioned)
        })
    }
}

impl Reader<'_> {
    fn read(&self, message: &Message) -> Option<IncomingMessage> {
        if let Some(member) = &message.member {
            self.meet(&message.author, member);
        }
        let author = self.author(message);
        if author == Author::Us
            && let Some((member, roll)) = member_roll::read(message)
        {
            return Some(IncomingMessage {
                id: MessageId(message.id.get()),
                author: Author::Roll { by: UserId(member.id.get()) },
                name: self.name(&member),
                pieces: vec![Piece::Text(roll.to_owned())],
                attachments: Vec::new(),
                reply_to: None,
                edited: None,
            });
        }
        match message.kind {
            MessageType::Regular | MessageType::InlineReply => {}
            // Another bot's answer to a command.
            MessageType::ChatInputCommand | MessageType::ContextMenuCommand if author != Author::Us => {}
            _ => return None,
        }
        let (mut body, mut reply_to) = (message.body(), self.reply(message));
        if author == Author::Proxy {
            (body.content, reply_to) = (without_reply_header(body.content), proxied_reply(message));
            // That embed quotes somebody else, who may have opted out.
            body.embeds = body.embeds.get(usize::from(reply_to.is_some())..).unwrap_or_default();
        }
        let mut pieces = self.pieces(body.content, body.mentions);
        pieces.extend(self.embedded(body).chain(message.poll_text()).map(Piece::Embed));
        pieces.extend(message.forwards().map(|forward| Piece::Forward(self.forwarded(forward))));
        let bodies = || [body].into_iter().chain(message.forwards());
        pieces.extend(bodies().flat_map(|body| body.stickers).map(|sticker| Piece::Sticker(sticker.name.0.clone())));
        Some(IncomingMessage {
            id: MessageId(message.id.get()),
            author,
            name: self.name(&message.author),
            pieces,
            attachments: bodies().flat_map(|body| body.attachments).map(attachment).collect(),
            reply_to,
            edited: message.edited,
        })
    }

    /// The text of each embed and each block of layout that has any.
    fn embedded(&self, body: Body<'_>) -> impl Iterator<Item = String> {
        let texts = body.embeds.iter().map(Embed::text).chain(body.components.iter().map(Component::text));
        texts.filter(|text| !text.is_empty()).map(move |text| self.plain(&text, body.mentions))
    }

    fn forwarded(&self, body: Body<'_>) -> String {
        let typed = (!body.content.is_empty()).then(|| self.plain(body.content, body.mentions));
        typed.into_iter().chain(self.embedded(body)).collect::<Vec<_>>().join("\n")
    }

    fn author(&self, message: &Message) -> Author {
        let id = UserId(message.author.id.get());
        match message.application_id {
            application if application == Some(self.application) || id == self.server.bot => Author::Us,
            // Another bot's answer to a command also comes through a webhook.
            _ if message.interaction_metadata.is_some() => Author::Bot,
            Some(application) if PROXIES.contains(&application.get()) => Author::Proxy,
            _ if message.webhook_id.is_some() => Author::Webhook,
            _ if message.author.bot || message.author.system => Author::Bot,
            _ => {
                let permissions = self.server.permissions(id, &self.member(&message.author).roles, Some(self.hub));
                Author::Person { id, moderator: permissions.manage_messages() }
            }
        }
    }

    fn reply(&self, message: &Message) -> Option<Reply> {
        let id = MessageId(message.replies_to()?.get());
        Some(Reply { id, message: message.quoted().and_then(|quoted| self.read(&quoted)).map(Box::new) })
    }

    fn pieces(&self, text: &str, mentioned: &[User]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut push = |piece| match (pieces.last_mut(), piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (Some(Piece::Text(earlier)), Piece::Text(text)) => earlier.push_str(&text),
            (_, piece) => pieces.push(piece),
        };
        let mut end = 0;
        // Most lines have no markup, and a bot that has heard only such lines need not compile the pattern.
        for markup in text.contains('<').then(|| MARKUP.captures_iter(text)).into_iter().flatten() {
            let whole = markup.get_match();
            push(Piece::Text(text[end..whole.start()].to_owned()));
            end = whole.end();
            push(match markup.name("emoji") {
                Some(emoji) => Piece::Text(emoji.as_str().to_owned()),
                None => self.mention(&markup["sigil"], markup["id"].parse().unwrap_or_default(), mentioned),
            });
        }
        push(Piece::Text(text[end..].to_owned()));
        pieces
    }

    /// Somebody else's words, in which a mention is only a name.
    fn plain(&self, text: &str, mentioned: &[User]) -> String {
        let plain = |markup: &Captures| match (markup.name("emoji"), markup.name("id")) {
            (Some(emoji), _) => emoji.as_str().to_owned(),
            (None, id) => {
                let id = id.and_then(|id| id.as_str().parse().ok()).unwrap_or_default();
                match self.mention(&markup["sigil"], id, mentioned) {
                    Piece::Text(channel) => channel,
                    Piece::Bot(name) | Piece::Member(_, name) | Piece::Other(name) => format!("@{name}"),
                    _ => format!("@{}", self.server.role(id).map_or(UNKNOWN, |role| &role.name)),
                }
            }
        };
        MARKUP.replace_all(text, plain).into_owned()
    }

    fn mention(&self, sigil: &str, id: u64, mentioned: &[User]) -> Piece {
        match sigil {
            "#" => {
                let name = self.server.name_seen_from(self.hub, HubId(id)).unwrap_or(UNKNOWN);
                Piece::Text(format!("#{name}"))
            }
            "@&" => match (self.roles.persona(self.server.id, id), self.server.role(id)) {
                (Some(persona), _) => Piece::Persona(persona),
                (None, Some(role)) if role.is_the_bot => Piece::Bot(role.name.to_string()),
                (None, role) => Piece::Other(role.map_or(UNKNOWN, |role| role.name.trim_start_matches('@')).to_owned()),
            },
            _ => {
                let user = mentioned.iter().find(|user| user.id.get() == id);
                let name = user.map_or_else(|| UNKNOWN.to_owned(), |user| self.name(user));
                if id == self.server.bot.0 { Piece::Bot(name) } else { Piece::Member(UserId(id), name) }
            }
        }
    }

    fn name(&self, user: &User) -> String {
        if let Some(member) = &user.member {
            self.meet(user, member);
        }
        let name = Some(user.display_name()).filter(|name| !name.is_empty()).unwrap_or(UNKNOWN);
        let member = self.member(user);
        if member.is_nickname { member.name.into() } else { name.to_owned() }
    }

    fn meet(&self, user: &User, member: &payload::Member) {
        self.members.note_name(self.server.id, user, member.nick.as_deref());
        self.members.0.lock().entry((self.server.id, UserId(user.id.get()))).roles = member.roles.as_slice().into();
    }

    fn member(&self, user: &User) -> Member {
        self.members.0.lock().peek(&(self.server.id, UserId(user.id.get()))).cloned().unwrap_or_default()
    }
}

pub fn attachment(attachment: &payload::Attachment) -> Attachment {
    let mut parameters = attachment.content_type.split(';').map(str::trim);
    let media_type = parameters.next().unwrap_or_default();
    let charset = parameters.filter_map(|it| it.split_once('=')).find(|(name, _)| name.eq_ignore_ascii_case("charset"));
    let kind = match media_type {
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" => AttachmentKind::Picture,
        "application/json" | "application/toml" | "application/xml" | "application/yaml" => AttachmentKind::Text,
        _ if media_type.starts_with("text/") => AttachmentKind::Text,
        _ => AttachmentKind::Other,
    };
    Attachment {
        name: file_name(attachment),
        url: attachment.url.clone(),
        bytes: attachment.size,
        kind,
        charset: charset.map(|(_, charset)| charset.trim_matches('"').to_owned()),
    }
}

/// Discord takes all but ASCII out of a file's name, and keeps what the member called it as the title.
fn file_name(attachment: &payload::Attachment) -> String {
    let filename = &*attachment.filename;
    let extension = filename.rfind('.').map_or("", |dot| &filename[dot..]);
    match attachment.title.as_deref().filter(|title| !title.trim().is_empty()) {
        Some(title) => [title.strip_suffix(extension).unwrap_or(title), extension].concat(),
        None => filename.to_owned(),
    }
}

/// A proxy may show a reply as a block quote with a link in or under it, above the member's own words.
fn without_reply_header(text: &str) -> &str {
    let quoted = text.split_inclusive('\n').take_while(|line| line.starts_with("> ") && line.ends_with('\n'));
    let (header, own) = text.split_at(quoted.map(str::len).sum());
    let has_link = |text: &str| text.contains("discord.com/channels/");
    match own.split_once('\n') {
        _ if has_link(header) => own,
        Some((credit, own)) if !header.is_empty() && has_link(credit) => own,
        _ => text,
    }
}

/// A webhook cannot reply, so PluralKit adds an embed that starts with a link to the message.
fn proxied_reply(message: &Message) -> Option<Reply> {
    let embed = &message.embeds.first()?.description;
    let (link, _) = embed.strip_prefix("**[")?.split_once("](https://discord.com/channels/")?.1.split_once(')')?;
    Some(Reply { id: MessageId(link.rsplit('/').next()?.parse().ok()?), message: None })
}

#[cfg(test)]
mod tests;
