//! Turns a message, with all that people put in one, into a line.

use super::files::{describe_files, note_pictures};
use super::parsed::ParsedText;
use crate::app::event::{Author, IncomingMessage, Piece};
use crate::app::hub::context::Context;
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::domain::{Line, Quote, Speaker, UserId, clip_to_tokens, say};

const QUOTE_TOKENS: usize = 500;

/// Whether nothing of this message may be stored or quoted.
pub fn is_unheard(cx: &Context<'_>, room: &Room, message: &IncomingMessage, parsed: &ParsedText) -> bool {
    let is_hidden = match message.author {
        Author::Person { id, .. } | Author::Roll { by: id } => cx.is_hidden(id, message.id),
        // Only a repost's original says whose it is, and so whether it may be kept. Ours are stored as they are said.
        Author::Proxy | Author::Us => true,
        Author::Webhook | Author::Bot => false,
    };
    is_hidden || message.id <= room.scene.cutoff || parsed.is_out_of_character() || !cx.was_permitted_at(message.id)
}

/// `None` if the message says nothing.
pub fn to_line(
    cx: &Context<'_>,
    room: &mut Room,
    participants: &Participants,
    message: &IncomingMessage,
    parsed: &ParsedText,
) -> Option<Line> {
    let text = describe(room, message, parsed);
    if text.is_empty() {
        return None;
    }
    let owner = message.author.owner();
    let speaker = match message.author {
        Author::Person { .. } => Speaker::Person,
        Author::Roll { .. } => Speaker::Roll,
        Author::Proxy | Author::Webhook | Author::Bot | Author::Us => Speaker::Bot,
    };
    note_pictures(room, message.id, Some(message));
    let quote = quote(cx, room, participants, message);
    Some(Line { owner, quote, edited: message.edited, ..Line::new(message.id, speaker, name_on(cx, message), text) })
}

fn name_on(cx: &Context<'_>, message: &IncomingMessage) -> String {
    message.author.owner().map_or_else(|| message.name.clone(), |member| cx.name_of(member, &message.name))
}

/// The text of the message, followed by whatever else it shows.
pub fn describe(room: &Room, message: &IncomingMessage, parsed: &ParsedText) -> String {
    let language = parsed.language.unwrap_or(room.language);
    let mut parts = vec![parsed.text.clone()];
    parts.extend(message.pieces.iter().filter_map(|piece| match piece {
        Piece::Forward(text) => Some(say!(language, prompt::forward, text)),
        Piece::Embed(text) => Some(say!(language, discord::embed, text)),
        Piece::Sticker(name) => Some(say!(language, prompt::sticker, name)),
        _ => None,
    }));
    parts.extend(describe_files(room, &message.attachments, language));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// The message that `message` replies to, if it has no stored line and may be heard.
pub(super) fn unstored_quote<'m>(
    cx: &Context<'_>,
    room: &Room,
    participants: &Participants,
    message: &'m IncomingMessage,
) -> Option<(&'m IncomingMessage, ParsedText)> {
    let reply = message
        .reply_to
        .as_ref()
        .filter(|reply| !room.recent.was_deleted(reply.id) && room.line(reply.id).is_none())?;
    let quoted = reply.message.as_deref()?;
    let parsed = ParsedText::of(quoted, participants);
    (!is_unheard(cx, room, quoted, &parsed)).then_some((quoted, parsed))
}

/// The stored line is quoted rather than the message, so that what was erased cannot come back in a reply.
fn quote(cx: &Context<'_>, room: &mut Room, participants: &Participants, message: &IncomingMessage) -> Option<Quote> {
    let reply = message.reply_to.as_ref().filter(|reply| !room.recent.was_deleted(reply.id))?;
    let clipped = |of, owner: Option<UserId>, name: &str, text: &str| {
        let start = clip_to_tokens(text, QUOTE_TOKENS);
        let text = if start.len() < text.len() { format!("{start}…") } else { text.to_owned() };
        Quote { of, owner, name: name.to_owned(), text }
    };
    let quote = match room.line(reply.id) {
        Some(line) if line.withheld => return None,
        Some(line) => clipped(line.id, line.owner, &line.name, &line.text),
        None => {
            let (quoted, parsed) = unstored_quote(cx, room, participants, message)?;
            clipped(quoted.id, quoted.author.owner(), &name_on(cx, quoted), &describe(room, quoted, &parsed))
        }
    };
    // A reply brings the pictures that it refers to back into view.
    note_pictures(room, message.id, reply.message.as_deref());
    Some(quote).filter(|quote| !quote.text.is_empty())
}
