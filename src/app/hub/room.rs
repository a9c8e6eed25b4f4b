//! What every other part of a hub works on: its lines, its scene, how far it has read, and its journal.

use std::hash::Hash;
use std::sync::Arc;

use super::context::Context;
use super::fetched::Fetched;
use super::history::History;
use super::job::Job;
use super::journal::Journal;
use super::notices::{Notices, WaitingNotice};
use super::recent::Recent;
use super::summary::RunningSummary;
use crate::domain::{Language, Line, MessageId, Scene, Sheets, Timestamp, say};
use crate::store::{Change, HubRecord, Selection};

#[derive(Default)]
pub struct Room {
    pub journal: Journal,
    pub history: History,
    pub summary: RunningSummary,
    pub notices: Notices,
    pub recent: Recent,
    pub fetched: Fetched,
    pub scene: Arc<Scene>,
    pub sheets: Sheets,
    /// False until a persona is addressed here. Nothing is stored before that.
    pub is_hub: bool,
    /// The language of the last line that a person wrote.
    pub language: Language,
    /// The room has been told that what it says is remembered.
    pub introduced: bool,
    pub last_turn: Timestamp,
    /// The highest id among the messages that have been handled.
    pub last_seen: MessageId,
    /// The highest id known here, which includes our own messages before their events arrive.
    pub newest: MessageId,
    /// The hub's record as it was last put into a batch.
    pub saved: Option<HubRecord>,
}

impl Room {
    pub fn open(&mut self, now: Timestamp, first: MessageId) {
        (self.is_hub, self.last_turn) = (true, now);
        self.mark_seen(first);
    }

    /// Forgets all that was said here. The scene stays, and so does the language for the next notice.
    pub fn erase_all(&mut self) {
        self.summary.cancel(&mut self.journal);
        if self.is_hub {
            self.journal.note(Change::ForgetHub);
        }
        let Self { journal, scene, language, .. } = std::mem::take(self);
        *self = Self { journal, scene, language, ..Self::default() };
    }

    pub fn mark_seen(&mut self, message: MessageId) {
        self.last_seen = self.last_seen.max(message);
        self.note_id(message);
    }

    pub fn note_id(&mut self, message: MessageId) {
        self.newest = self.newest.max(message);
    }

    pub fn change_scene(&mut self, change: impl FnOnce(&mut Scene)) {
        change(Arc::make_mut(&mut self.scene));
        self.journal.note(Change::Scene(self.scene.clone()));
    }

    /// The line that has this id, or that this message is part of. Ask [`Room::look_up`] for it first.
    pub fn line(&self, message: MessageId) -> Option<&Line> {
        self.history.line(message).or_else(|| self.fetched.lines.get(&message)?.as_ref())
    }

    /// The job that [`Room::line`] needs before it can answer for these messages, if it needs one.
    pub fn look_up(&self, messages: impl IntoIterator<Item = MessageId>) -> Option<Job> {
        if !self.history.has_older_lines() {
            return None;
        }
        let is_unknown = |&id: &MessageId| self.history.line(id).is_none() && !self.fetched.lines.contains_key(&id);
        let unknown: Vec<_> = messages.into_iter().filter(is_unknown).collect();
        (!unknown.is_empty()).then_some(Job::ReadLines(unknown))
    }

    pub fn add_line(&mut self, line: Line) {
        line.messages.iter().for_each(|message| self.note_id(message.id));
        self.history.add(&mut self.journal, line);
    }

    /// Erases lines with all that was made from them: their terms, quotes of them, and a summary that covers them.
    pub fn erase(&mut self, selection: Selection) {
        if !self.is_hub {
            return;
        }
        self.history.erase(&mut self.journal, selection);
        self.summary.note_erasure(&mut self.journal, selection);
        self.fetched.lines.retain(|_, line| line.as_ref().is_none_or(|line| !selection.includes(line.id, line.owner)));
    }

    /// Erases the line `old`, and adds the `new` one if there is one.
    pub fn replace_line(&mut self, old: MessageId, new: Option<Line>) {
        self.erase(Selection::line(old));
        if let Some(line) = new {
            self.add_line(line);
        }
    }

    /// Tells the room, once, that what it says is remembered.
    pub fn introduce(&mut self, cx: &Context<'_>) {
        if !cx.is_private && !std::mem::replace(&mut self.introduced, true) {
            let (first_line, text) =
                (self.history.lines().first().map(|line| line.id), say!(self.language, privacy::introduction));
            self.notices.push(cx, WaitingNotice::new(cx, first_line, text).in_small_print());
        }
    }

    /// Queues a notice. Notices with the same `occasion` appear once, even if a crash has the hub go over it again.
    pub fn tell(&mut self, cx: &Context<'_>, occasion: impl Hash, text: String) {
        self.notices.push(cx, WaitingNotice::new(cx, (occasion, text.clone()), text));
    }
}
