//! The files attached to a message. `runner::attachments` reads them.

use super::lines::unstored_quote;
use super::parsed::{Called, ParsedText};
use crate::app::event::{Attachment, AttachmentKind, IncomingMessage};
use crate::app::hub::context::Context;
use crate::app::hub::job::{FileReading, Job};
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::domain::{Language, MessageId, estimate_tokens, say};

/// The reading that must be done before the message can become a line, if there is one.
pub fn missing_files(
    cx: &Context<'_>,
    room: &Room,
    participants: &Participants,
    message: &IncomingMessage,
) -> Option<Job> {
    let quoted = unstored_quote(cx, room, participants, message).map(|(quoted, _)| quoted);
    let attachments = [message].into_iter().chain(quoted).flat_map(|message| &message.attachments);
    let is_missing =
        |file: &&Attachment| file.kind != AttachmentKind::Picture && !room.fetched.files.contains_key(&file.url);
    let files: Vec<_> = attachments.filter(is_missing).cloned().collect();
    if files.is_empty() {
        return None;
    }
    let ParsedText { text: question, called, language } = ParsedText::of(message, participants);
    let models = called.iter().filter_map(|called| match called {
        Called::Persona(id) => participants.member(id).map(|character| character.persona.model.as_deref()),
        Called::Bot | Called::All => None,
    });
    let budget = room
        .history
        .budget(models.map(|name| cx.env.model(name)).min_by_key(|it| it.context_tokens).unwrap_or(cx.env.model(None)));
    // A prompt gives a line a third of its tokens, unless the card is very long. The files' labels need some of that.
    let tokens = (budget * 3 / 10).saturating_sub(estimate_tokens(&question)).max(budget / 10);
    Some(Job::ReadFiles(Box::new(FileReading { files, question, tokens, language: language.unwrap_or(room.language) })))
}

/// What was not read of the files of the message, and of the one that it replies to, and why.
pub fn unread_files(room: &Room, message: &IncomingMessage) -> Vec<String> {
    let quoted = message.reply_to.as_ref().and_then(|reply| reply.message.as_deref());
    let files = [message].into_iter().chain(quoted).flat_map(|message| &message.attachments);
    let read = files.filter_map(|file| room.fetched.files.get(&file.url));
    read.flat_map(|file| file.notes.clone()).collect()
}

/// The files as they appear in a line.
pub(super) fn describe_files(room: &Room, files: &[Attachment], language: Language) -> Vec<String> {
    let describe = |Attachment { name, url, kind, .. }: &Attachment| match room
        .fetched
        .files
        .get(url)
        .and_then(|file| file.text.clone())
    {
        Some(text) => text,
        None if *kind == AttachmentKind::Picture => say!(language, prompt::picture, name),
        None => say!(language, prompt::unread_file, name),
    };
    files.iter().map(describe).collect()
}

pub(super) fn note_pictures(room: &mut Room, line: MessageId, message: Option<&IncomingMessage>) {
    room.recent.note_pictures(line, message.map_or(&[], |message| &message.attachments));
}
