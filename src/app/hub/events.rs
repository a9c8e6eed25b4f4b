//! What each event does to a hub, and what must be fetched before it can.

use super::chat::{decline, is_for_a_person};
use super::context::Context;
use super::input::HubEvent;
use super::intake::{self, Claim, Intake, ParsedText};
use super::job::Job;
use super::participants::Participants;
use super::parts::Parts;
use crate::app::event::{Author, IncomingMessage};
use crate::domain::limits::ANSWERED_WITHIN;
use crate::domain::{Line, MessageId, Outcome, Posted, Speaker, TurnRequest, say};
use crate::engine::team::REMARK_CHARS;

/// The next thing to fetch before the event can be handled, if there is any.
pub fn needs(parts: &Parts, cx: &Context<'_>, event: &HubEvent) -> Option<Job> {
    let room = &parts.room;
    match event {
        HubEvent::Said(message) => needs_to_hear(parts, cx, message),
        HubEvent::Edited(message) => room.look_up([message.id]).or_else(|| {
            room.line(message.id).filter(|old| is_newer(message, old))?;
            intake::missing_files(cx, room, &parts.participants(cx), message)
        }),
        HubEvent::Deleted(messages) => room.look_up(messages.iter().copied()),
        _ => None,
    }
}

/// Returns the event to handle next, if this one has shown that another must be gone over again.
pub fn handle(parts: &mut Parts, cx: &Context<'_>, event: HubEvent) -> Option<HubEvent> {
    let Parts { room, turns, intake, chat, team, .. } = parts;
    match event {
        HubEvent::Said(message) => return hear(parts, cx, message).map(HubEvent::Said),
        HubEvent::Edited(message) => return hear_edit(parts, cx, message).map(HubEvent::Said),
        HubEvent::Deleted(messages) => messages.into_iter().for_each(|message| hear_deletion(parts, cx, message)),
        HubEvent::Echo(message) => room.mark_seen(message),
        HubEvent::Typing => chat.note_typing(cx.now),
        HubEvent::Gone => parts.abandon_hub(cx),
        // A channel that is hidden from the bot sends it no events, so a change of access is a gap too.
        HubEvent::AccessChanged => return Some(HubEvent::Gap { newest: None }),
        HubEvent::Gap { newest } => {
            intake.catch_up.note_gap(cx, room, turns, newest);
            team.resume_if_suspended(cx);
        }
        HubEvent::UnrecordedReply(message) => {
            let participants = Participants::new(cx, &room.scene, team.roles());
            room.mark_seen(message.id);
            chat.hear_unrecorded(room, turns, &participants, &message);
        }
    }
    None
}

fn needs_to_hear(parts: &Parts, cx: &Context<'_>, message: &IncomingMessage) -> Option<Job> {
    let Parts { room, intake, .. } = parts;
    let is_old = message.id < room.history.start();
    let is_plain = message.author.person().is_some() && message.attachments.is_empty() && message.reply_to.is_none();
    if (is_plain && room.is_hub && !is_old) || !is_listening(parts, cx) || room.recent.was_deleted(message.id) {
        return None;
    }
    let participants = parts.participants(cx);
    let parsed = ParsedText::of(message, &participants);
    let original = intake.originals.find(message, &parsed);
    let replied_to = message.reply_to.as_ref().map(|reply| reply.id);
    if let Some(job) = room.look_up([is_old.then_some(message.id), original, replied_to].into_iter().flatten()) {
        return Some(job);
    }
    let is_heard = match original {
        Some(original) => room.line(original).is_some() || intake.originals.was_undone(original),
        None => !intake::is_unheard(cx, room, message, &parsed),
    };
    let opens_a_hub = || asks_the_cast(cx, &participants, &requests_in(parts, cx, &participants, message, &parsed));
    if !is_heard || intake.is_repeat(room, message.id) || !(room.is_hub || opens_a_hub()) {
        return None;
    }
    Intake::needs_to_become_hub(cx, room, &participants, message.id)
        .or_else(|| intake::missing_files(cx, room, &participants, message))
}

/// Takes in a new message, once only, and only if it may be heard. Returns a message to hear next, if there is one.
fn hear(parts: &mut Parts, cx: &Context<'_>, message: IncomingMessage) -> Option<IncomingMessage> {
    parts.room.mark_seen(message.id);
    if !is_listening(parts, cx) {
        return None;
    }
    let participants = parts.participants(cx);
    let parsed = ParsedText::of(&message, &participants);
    if parts.room.recent.was_deleted(message.id) {
        message.author.person()?;
        parts.intake.originals.note_deleted(message, &parsed);
        return parts.intake.originals.take_unmatched();
    }
    if parts.intake.is_repeat(&parts.room, message.id) {
        return None;
    }
    if let Some(claim) = parts.intake.originals.claim(&message, &parsed) {
        return hear_repost(parts, cx, message, &parsed, claim);
    }
    if message.author == Author::Proxy {
        parts.intake.originals.note_unmatched(message);
        return None;
    }

    let requests = requests_in(parts, cx, &participants, &message, &parsed);
    let asks_the_cast = asks_the_cast(cx, &participants, &requests);
    let Parts { room, turns, intake, chat, team, .. } = parts;
    let is_new = intake.originals.note(&message, &parsed) | intake.take_read_in(message.id);
    if intake::is_unheard(cx, room, &message, &parsed) {
        if asks_the_cast && !parsed.is_out_of_character() {
            intake.remind_of_opt_out(cx, room, &message, &parsed);
        }
        return None;
    }
    if !is_new || !(room.is_hub || asks_the_cast) {
        return None;
    }
    intake.become_hub(cx, room, &participants, message.id);
    let line = intake::to_line(cx, room, &participants, &message, &parsed)?;
    room.add_line(line.clone());
    let Author::Person { moderator, .. } = message.author else {
        chat.overtake(room, turns);
        if line.speaker == Speaker::Roll && !team.is_on() {
            chat.await_reaction(room, &participants, Some(&line));
        }
        return None;
    };

    room.language = parsed.language.unwrap_or(room.language);
    let unread = intake::unread_files(room, &message);
    if !unread.is_empty() && (asks_the_cast || team.is_on()) && cx.now.since(message.id.time()) < ANSWERED_WITHIN {
        room.tell(cx, message.id, say!(room.language, hub::files_unread, name = line.name, reasons = unread.join(" ")));
    }
    if team.is_on() {
        team.hear(&line, moderator);
        if line.text.chars().count() > REMARK_CHARS {
            room.tell(cx, line.id, say!(room.language, play::remark_clipped, name = line.name, limit = REMARK_CHARS));
        }
        for request in requests {
            decline(room, request, Outcome::RoleplayRunning);
        }
    } else {
        let is_unaddressed = requests.is_empty() && !is_for_a_person(room, &message, &parsed);
        chat.await_reaction(room, &participants, is_unaddressed.then_some(&line));
        chat.hear_person(cx, room, turns, &participants, &line, requests);
    }
    intake.originals.take_unmatched()
}

fn hear_repost(
    parts: &mut Parts,
    cx: &Context<'_>,
    repost: IncomingMessage,
    parsed: &ParsedText,
    claim: Claim,
) -> Option<IncomingMessage> {
    let Parts { room, turns, intake, chat, team, .. } = parts;
    if let Some(original) = claim.unheard {
        room.recent.forget_deletion(original.id);
        intake.originals.note_unmatched(repost);
        return Some(original);
    }
    let was_undone = claim.undone.is_some();
    let Some((line, requests)) = room.line(claim.id).map(|line| (line.clone(), Vec::new())).or(claim.undone) else {
        // A repeat of this event would find no original, and must not pass for some bot's line.
        room.recent.note_deletion(repost.id);
        return None;
    };
    if parsed.is_out_of_character() {
        parts.erase_line(cx, line);
        return None;
    }
    room.recent.drop_pictures(|shown_by, _| shown_by == line.id);
    room.recent.note_pictures(line.id, &repost.attachments);
    if was_undone && team.is_on() {
        team.hear(&line, false);
    }
    let text = if claim.is_one_of_several { line.text.clone() } else { intake::describe(room, &repost, parsed) };
    team.amend(line.id, Some(&text));
    room.add_line(Line { text, ..reposted(line, &repost) });
    for request in requests {
        chat.enqueue(room, request);
    }
    chat.restart_about(room, turns, claim.id);
    None
}

/// Returns the message if it is to be heard as a new one.
fn hear_edit(parts: &mut Parts, cx: &Context<'_>, message: IncomingMessage) -> Option<IncomingMessage> {
    let Some(old) = parts.room.line(message.id).cloned() else {
        // An edit that arrives before its message holds all that the message would have.
        if message.id > parts.room.last_seen {
            return Some(message);
        }
        parts.erase_quotes_of(message.id);
        // A bot often posts an empty message first, and puts its answer in by an edit.
        return Some(message).filter(|message| message.author == Author::Bot);
    };
    if !is_newer(&message, &old) {
        return None;
    }
    let parsed = ParsedText::of(&message, &parts.participants(cx));
    let text = intake::describe(&parts.room, &message, &parsed);
    // A download that fails this time must not cost the line a file that it has.
    let has_changed = message.edited > old.edited
        || (text != old.text && !parts.room.fetched.files.values().any(|file| file.was_not_fetched));
    // An edit must not be a way for a blocked member to be heard.
    let is_blocked = has_changed && old.owner.is_some_and(|owner| cx.is_blocked(owner));
    if parsed.is_out_of_character() || text.is_empty() || is_blocked {
        parts.erase_line(cx, old);
    } else if has_changed {
        let is_kept = |name: &str| message.attachments.iter().any(|kept| kept.name == name);
        parts.room.recent.drop_pictures(|line, picture| line == old.id && !is_kept(&picture.name));
        // A link's preview only adds to the line, which leaves nothing to erase.
        if !text.starts_with(&old.text) {
            parts.erase_tool_records(&old);
        }
        parts.amend_line(old.id, Line { text, edited: message.edited, withheld: false, ..old });
    }
    None
}

fn hear_deletion(parts: &mut Parts, cx: &Context<'_>, message: MessageId) {
    parts.room.recent.note_deletion(message);
    match parts.room.line(message).cloned() {
        // The original of a repost, or a message that a reroll or an edit has made surplus.
        Some(line) if !line.is_shown_by(message) || parts.turns.is_writing_over(message) => {}
        Some(line) => {
            let participants = parts.participants(cx);
            match parts
                .intake
                .originals
                .take_replacement(&line, cx.now, |repost| ParsedText::of(repost, &participants).text)
            {
                Some(repost) => parts.room.add_line(reposted(line, &repost)),
                None => parts.erase_line(cx, line),
            }
        }
        None => parts.erase_quotes_of(message),
    }
}

fn is_listening(parts: &Parts, cx: &Context<'_>) -> bool {
    !parts.room.scene.left && cx.is_permitted()
}

fn requests_in(
    parts: &Parts,
    cx: &Context<'_>,
    participants: &Participants,
    message: &IncomingMessage,
    parsed: &ParsedText,
) -> Vec<TurnRequest> {
    let follower = message.author.person().and_then(|person| parts.team.follower_of(person));
    parts.chat.addressed(cx, &parts.room, participants, (message, parsed), follower, !parts.team.is_on())
}

fn asks_the_cast(cx: &Context<'_>, participants: &Participants, requests: &[TurnRequest]) -> bool {
    cx.channel.can_speak && requests.iter().any(|request| participants.member(&request.persona).is_some())
}

/// Whether the edited message may be a later version of what the line holds. A link's preview arrives as an edit too,
/// but leaves the time of the last edit as it was.
fn is_newer(message: &IncomingMessage, old: &Line) -> bool {
    message.edited >= old.edited && old.persona().is_none() && old.is_shown_by(message.id)
}

fn reposted(line: Line, repost: &IncomingMessage) -> Line {
    Line { name: repost.name.clone(), messages: vec![Posted { id: repost.id, via: None }], ..line }
}
