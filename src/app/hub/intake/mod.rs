//! From a message to a line: whether it may be heard, what it says, and whether it is somebody's repost.

mod catch_up;
mod files;
mod lines;
mod parsed;
mod reposts;

pub use self::catch_up::CatchUp;
pub use self::files::{missing_files, unread_files};
pub use self::lines::{describe, is_unheard, to_line};
pub use self::parsed::{Called, ParsedText};
pub use self::reposts::{Claim, Originals};
use super::context::Context;
use super::job::Job;
use super::participants::Participants;
use super::room::Room;
use crate::app::event::{Author, IncomingMessage};
use crate::domain::{Line, MessageId, Posted, UserId, say};

/// How many earlier messages a new hub reads in.
const READ_IN: usize = 50;
/// Files are fetched only for the last few of the messages read in, which is where the one being asked about is.
const READ_IN_FILES: usize = 5;

#[derive(Default)]
pub struct Intake {
    pub originals: Originals,
    pub catch_up: CatchUp,
    /// Messages that were read in from the history. Their own events may still be on the way, with a mention to answer.
    read_in: Vec<MessageId>,
    /// Opted-out members who have been reminded, each with the cut-off of that opt-out. Saving this takes a moment.
    reminded: Vec<(UserId, MessageId)>,
}

impl Intake {
    /// Whether the message has been heard before. One that was only read in has not.
    pub fn is_repeat(&self, room: &Room, message: MessageId) -> bool {
        let is_stored = if message < room.history.start() { room.line(message) } else { room.history.line(message) };
        is_stored.is_some() && !self.read_in.contains(&message)
    }

    /// Whether the message was read in. It counts as heard from now on.
    pub fn take_read_in(&mut self, message: MessageId) -> bool {
        self.read_in.extract_if(.., |id| *id == message).count() > 0
    }

    /// The next thing to fetch before [`Intake::become_hub`], if there is any.
    pub fn needs_to_become_hub(
        cx: &Context<'_>,
        room: &Room,
        participants: &Participants,
        first: MessageId,
    ) -> Option<Job> {
        if room.is_hub {
            return None;
        }
        let Some(earlier) = &room.fetched.earlier_messages else {
            return Some(Job::ReadEarlierMessages { after: room.scene.cutoff, before: first, limit: READ_IN });
        };
        if room.fetched.parent_line.is_none()
            && let Some((parent, starter)) =
                cx.channel.parent.zip(earlier.iter().find(|it| is_stored_in_parent(cx, it)))
        {
            return Some(Job::ReadParentLine(parent, starter.id));
        }
        earlier.iter().rev().take(READ_IN_FILES).find_map(|message| {
            let is_heard = !is_unheard(cx, room, message, &ParsedText::of(message, participants));
            missing_files(cx, room, participants, message).filter(|_| is_heard)
        })
    }

    /// Makes the channel a hub, if it is not one, reading in what was said just before `first`.
    pub fn become_hub(&mut self, cx: &Context<'_>, room: &mut Room, participants: &Participants, first: MessageId) {
        if room.is_hub {
            return;
        }
        self.open_hub(cx, room, first);
        for message in room.fetched.earlier_messages.take().unwrap_or_default() {
            let parsed = ParsedText::of(&message, participants);
            if room.recent.was_deleted(message.id) {
                continue;
            }
            if is_stored_in_parent(cx, &message) {
                add_parent_line(cx, room, message.id);
            } else if !is_unheard(cx, room, &message, &parsed)
                && let Some(line) = to_line(cx, room, participants, &message, &parsed)
            {
                // A message whose event came earlier, and called nobody, is not coming again.
                if message.may_address() && !self.originals.has(line.id) {
                    self.read_in.push(line.id);
                }
                room.add_line(line);
            }
        }
    }

    /// Makes the channel a hub, with no history.
    pub fn open_hub(&mut self, cx: &Context<'_>, room: &mut Room, first: MessageId) {
        room.open(cx.now, first);
        // A new hub starts catching up at its newest message, so that older mentions are not answered.
        self.catch_up = CatchUp::new(room.last_seen, true);
    }

    /// Tells an opted-out member who has addressed a persona how to opt back in, once.
    pub fn remind_of_opt_out(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        message: &IncomingMessage,
        parsed: &ParsedText,
    ) {
        let Some(member) = message.author.person() else { return };
        let privacy = cx.env.privacy(member);
        let was_reminded = privacy.reminded || self.reminded.contains(&(member, privacy.cutoff));
        if privacy.opted_out && !cx.is_blocked(member) && !was_reminded && message.id > privacy.cutoff {
            self.reminded.push((member, privacy.cutoff));
            room.journal.start(Job::MarkReminded(member));
            room.tell(cx, message.id, say!(parsed.language.unwrap_or(room.language), privacy::reminder));
        }
    }
}

/// Whether this thread was started from the message, and only the parent hub knows whose words it holds.
fn is_stored_in_parent(cx: &Context<'_>, message: &IncomingMessage) -> bool {
    message.id.0 == cx.place.hub.0 && matches!(message.author, Author::Us | Author::Proxy)
}

fn add_parent_line(cx: &Context<'_>, room: &mut Room, starter: MessageId) {
    let Some(line) = room.fetched.parent_line.take().and_then(|mut lines| lines.pop()) else { return };
    let is_hidden = line.owner.is_some_and(|owner| cx.is_hidden(owner, line.id));
    if !is_hidden && !line.withheld && cx.was_permitted_at(starter) {
        room.add_line(Line { id: starter, quote: None, messages: vec![Posted { id: starter, via: None }], ..line });
    }
}
