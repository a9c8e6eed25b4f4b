//! A hub's parts side by side, with the few operations that must reach all of them: erasing, and losing the channel.

use super::approvals::Approvals;
use super::chat::Chat;
use super::context::Context;
use super::intake::{Intake, Originals};
use super::participants::Participants;
use super::room::Room;
use super::team::Team;
use super::turns::Turns;
use crate::domain::{Line, MessageId, Outcome, UserId};
use crate::store::{Change, Selection};

pub struct Parts {
    pub room: Room,
    pub turns: Turns,
    pub intake: Intake,
    pub chat: Chat,
    pub team: Team,
    pub approvals: Approvals,
}

impl Parts {
    pub fn participants(&self, cx: &Context<'_>) -> Participants {
        Participants::new(cx, &self.room.scene, self.team.roles())
    }

    /// Erases a line, with the requests that it made and nobody has begun to answer.
    pub fn erase_line(&mut self, cx: &Context<'_>, line: Line) {
        let id = line.id;
        self.erase_tool_records(&line);
        let requests = self.chat.undo(cx, &mut self.room, &mut self.turns, id);
        self.intake.originals.note_undone(line, requests, cx.now);
        self.team.amend(id, None);
        self.erase_words(id);
        self.chat.renew_prompt(&mut self.room, &mut self.turns);
    }

    /// Replaces the line `old`, and erases all that was made from its words.
    pub fn amend_line(&mut self, old: MessageId, line: Line) {
        self.team.amend(old, Some(&line.text));
        self.erase_words(old);
        self.room.add_line(line);
        self.chat.renew_prompt(&mut self.room, &mut self.turns);
    }

    /// A call's arguments and result may repeat the line that it was made for.
    pub fn erase_tool_records(&mut self, about: &Line) {
        self.turns.erase_tool_records(&mut self.room, about.id);
        self.room.history.erase_tool_records(&mut self.room.journal, about);
    }

    /// A message that was never stored may still have been quoted.
    pub fn erase_quotes_of(&mut self, message: MessageId) {
        if self.erase_words(message) {
            self.chat.renew_prompt(&mut self.room, &mut self.turns);
        }
    }

    /// Returns whether any line in the window quoted the message.
    fn erase_words(&mut self, message: MessageId) -> bool {
        let quotes_it = |line: &&Line| line.quote.as_ref().is_some_and(|quote| quote.of == message);
        let quoting: Vec<_> = self.room.history.lines().iter().filter(quotes_it).map(|line| line.id).collect();
        // A reply shows the pictures of the message that it quotes.
        self.room.recent.drop_pictures(|line, _| quoting.contains(&line));
        self.room.erase(Selection::line(message));
        self.turns.note_erasure(Selection::line(message));
        !quoting.is_empty()
    }

    /// Erases the member's lines, the replies that they set off, their sheet and their roleplay.
    pub fn forget_member(&mut self, cx: &Context<'_>, member: UserId) {
        let Self { room, turns, intake, chat, team, .. } = self;
        chat.forget_member(cx, room, turns, member);
        team.forget_member(cx, room, turns, member);
        turns.forget(cx, room, Some(member));
        room.sheets.forget(member);
        intake.originals = Originals::default();
        room.recent.drop_pictures(|_, _| true);
        room.erase(Selection::owned_by(member));
        room.journal.note(Change::EraseTurns(Selection::owned_by(member)));
        room.journal.note(Change::ErasureDone(member));
    }

    /// Forgets all that was said here. What is being written is stopped, and left looking finished.
    pub fn erase_hub(&mut self, cx: &Context<'_>) {
        let Self { room, turns, intake, chat, team, .. } = self;
        team.discard(cx, room, turns);
        chat.stop(cx, room, turns, &Outcome::Stopped);
        turns.forget(cx, room, None);
        room.erase_all();
        (*intake, *chat) = (Intake::default(), Chat::new(cx, None, Vec::new(), None));
    }

    /// Like [`Parts::erase_hub`], but with no further request to the channel, which is gone or to be left alone.
    pub fn abandon_hub(&mut self, cx: &Context<'_>) {
        self.erase_hub(cx);
        self.room.journal.drop_jobs();
        self.turns.clear();
        self.approvals = Approvals::default();
    }

    /// Nothing can be said here for now: requests lapse, and a roleplay waits.
    pub fn suspend_speaking(&mut self, cx: &Context<'_>, why: &Outcome) {
        self.chat.suspend(cx, &mut self.room, &mut self.turns, why);
        self.team.suspend();
    }
}
