//! The end of a turn: its final text goes out, one turn at a time, and becomes a line of the history.

use super::undoing::{self, Shown};
use super::{Active, Ended, Keep, Owner, Stage, TurnEvent, TurnId, TurnNews, Turns};
use crate::app::frontend::FrontendError;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Content, Delivered, Delivery, Job, Target};
use crate::app::hub::room::Room;
use crate::domain::{CallLog, FailureReason, Line, MessageId, Outcome, SmallPrint, Speaker, Timestamp, TurnState, say};
use crate::engine::rounds;

impl Turns {
    /// Ends the turn with this text. Empty text removes its drafts.
    pub fn show(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, text: String, mut outcome: Outcome) {
        let Some(active) = self.get_mut(id) else { return };
        // A reroll that fails leaves the old answer standing.
        let mut text = if outcome == Outcome::Answered || active.replaces.is_none() { text } else { active.old_text() };
        // The room must learn what its calls have done, even if the model then failed.
        if text.is_empty() && active.small_print(&outcome).is_some() {
            text.push('…');
        }
        if active.target.turn.messages.first().is_some_and(|first| room.recent.was_deleted(first.id)) {
            (text, outcome) = (String::new(), Outcome::Withdrawn);
        }
        // Fixed words have no model call, so their record has not been saved yet.
        if active.target.turn.model.is_none() {
            active.save(room);
        }
        self.send(cx, room, id, Content::Text(text), outcome);
    }

    /// Writes `text` over the finished turn that said `old`. Empty text removes it. The caller stores the result.
    pub fn correct(&mut self, cx: &Context<'_>, target: Target, old: Line, text: String) -> TurnId {
        let outcome = match &target.turn.state {
            TurnState::Done(outcome) => outcome.clone(),
            _ => Outcome::Answered,
        };
        let active = self.add(cx, Owner::Correction, target, Some(old));
        active.stage = Stage::Outgoing(Content::Text(text), outcome);
        active.id
    }

    pub(super) fn send(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, content: Content, outcome: Outcome) {
        let Some(active) = self.get_mut(id) else { return };
        let posts_something = matches!(&content, Content::Text(text) if !text.is_empty());
        if posts_something || active.has_sent || active.must_search || !active.target.turn.messages.is_empty() {
            active.stage = Stage::Outgoing(content, outcome);
        } else {
            self.end(cx, room, id, "", outcome, false);
        }
    }

    /// Starts the next delivery, unless one is under way.
    pub fn advance(&mut self, cx: &Context<'_>, room: &mut Room) {
        if self.delivering_since().is_some() {
            return;
        }
        let is_next = |index: &usize| {
            let (earlier, active) = (&self.active[..*index], &self.active[*index]);
            let waits_for_reroll =
                active.replaced_id().is_some() && earlier.iter().any(|it| it.replaced_id() == active.replaced_id());
            matches!(active.stage, Stage::Outgoing(..)) && !waits_for_reroll
        };
        let Some(active) = (0..self.active.len()).find(is_next).map(|index| &mut self.active[index]) else { return };
        let Stage::Outgoing(content, outcome) = std::mem::replace(&mut active.stage, Stage::Deciding) else { return };
        if let Some(old) = active.replaces.as_ref().filter(|_| active.owner == Owner::Correction) {
            (active.target.turn.messages, active.target.turn.after) = (old.messages.clone(), room.newest);
        }
        let small_print = active.small_print(&outcome).map(|small_print| small_print.text).unwrap_or_default();
        let is_cancellable =
            active.replaces.is_none() && small_print.is_empty() && content != Content::Text(String::new());
        let (turn, is_failed_reroll) =
            (&active.target.turn, active.owner != Owner::Correction && active.keeps_old_reply(&outcome));
        let sources = if is_failed_reroll { &turn.replaced_sources } else { &turn.sources };
        let job = room.journal.start(Job::Deliver(Box::new(Delivery {
            target: active.target.clone(),
            content: content.clone(),
            small_print,
            citable: sources.numbered.clone(),
            language: room.language,
            drafts: active.drafts.take(),
            search_first: active.must_search,
            is_cancellable,
        })));
        active.has_sent = true;
        active.stage = Stage::Delivering { job, since: cx.now, content, outcome };
    }

    /// When the delivery that is under way began, if one is.
    pub fn delivering_since(&self) -> Option<Timestamp> {
        self.active.iter().find_map(|active| match active.stage {
            Stage::Delivering { since, .. } => Some(since),
            _ => None,
        })
    }

    /// Whether a delivery is writing over this message just now. It may delete the message itself, so its end is the
    /// time to act on a deletion.
    pub fn is_writing_over(&self, message: MessageId) -> bool {
        let mut delivering = self.active.iter().filter(|active| matches!(active.stage, Stage::Delivering { .. }));
        delivering.any(|active| active.replaces.as_ref().is_some_and(|old| old.is_shown_by(message)))
    }

    pub(super) fn delivery_ended(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, delivered: Delivered) {
        let Some(active) = self.get_mut(id) else { return };
        let Stage::Delivering { content, outcome, .. } = std::mem::replace(&mut active.stage, Stage::Deciding) else {
            return;
        };
        active.take_messages_from(delivered.turn);
        let fallback = active.old_text();
        match delivered.shown {
            Ok(shown) => {
                active.must_search = false;
                if delivered.is_clipped {
                    let Target { turn, voice, max_messages: limit, .. } = &active.target;
                    room.tell(cx, turn.after, say!(room.language, hub::too_many_messages, name = voice.name, limit));
                }
                let is_whole = content == Content::Text(shown.clone());
                let ending = active.target.turn.ending.clone();
                match (active.keep, ending) {
                    (Some(Keep::Nothing), Some(ending)) if shown != fallback => {
                        self.send(cx, room, id, Content::Text(fallback), ending);
                    }
                    (_, Some(ending)) if !is_whole => self.end(cx, room, id, &shown, ending, delivered.left_behind),
                    _ => self.end(cx, room, id, &shown, outcome, delivered.left_behind),
                }
            }
            Err(error @ FrontendError::Refused(_)) if active.owner != Owner::Correction => {
                tracing::warn!(hub = %cx.place.hub, %error, "The final text of a turn was refused");
                let is_answer = outcome == Outcome::Answered;
                let outcome = if is_answer { Outcome::Failure(FailureReason::PostRefused) } else { outcome };
                if content == Content::Text(fallback.clone()) {
                    self.end(cx, room, id, &fallback, outcome, true);
                } else {
                    self.send(cx, room, id, Content::Text(fallback), outcome);
                }
            }
            Err(error) => self.interrupt(cx, room, id, error),
        }
    }

    /// Saves the turn as done, and its text as a line.
    pub(super) fn end(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        id: TurnId,
        text: &str,
        outcome: Outcome,
        left_behind: bool,
    ) {
        let Some(mut active) = self.remove(id) else { return };
        if active.tool_state.is_pausing && active.keep.is_none() && outcome != Outcome::Withdrawn {
            return self.set_aside(room, active);
        }
        let turn = &mut active.target.turn;
        // Somebody may have deleted the reply, or the line that a correction is for, while it was on its way.
        let is_gone = room.recent.was_any_deleted(&turn.messages)
            || (active.owner == Owner::Correction && active.replaces.is_none());
        turn.messages.iter().map(|message| message.id).chain([turn.after]).for_each(|id| room.note_id(id));
        (turn.state, turn.ending) = (TurnState::Done(outcome.clone()), None);
        let line = active.line(text, &outcome).filter(|_| !is_gone && !active.is_forgotten);
        if !active.is_forgotten {
            active.close_tool_record(cx, room, line.is_some(), &outcome);
        }
        if line.is_none() {
            active.target.turn.cut = None;
        }
        active.save(room);

        if active.owner != Owner::Correction {
            self.ended += 1;
            active.report(cx, &outcome);
            match (&active.replaces, &line) {
                (Some(old), Some(new))
                    if (&old.text, &old.messages, &old.small_print) == (&new.text, &new.messages, &new.small_print) => {
                }
                (Some(old), new) => room.replace_line(old.id, new.clone()),
                (None, Some(new)) => room.add_line(new.clone()),
                (None, None) => {}
            }
        }
        if let Some(old) = active.replaced_id() {
            for waiting in self.active.iter_mut().filter(|other| other.replaced_id() == Some(old)) {
                waiting.replaces.clone_from(&line);
                waiting.target.turn.tools.clone_from(&active.target.turn.tools);
                waiting.target.turn.calls.clone_from(&active.target.turn.calls);
            }
        }
        let was_deleted = is_gone || outcome == Outcome::Withdrawn;
        let Active { owner, target, replaces: replaced, keep, .. } = active;
        let ended = Ended { target, outcome, line, replaced, was_stopped: keep.is_some(), was_deleted, left_behind };
        self.events.push_back(TurnEvent { id, owner, news: TurnNews::Ended(Box::new(ended)) });
    }
}

impl Active {
    pub(super) fn replaced_id(&self) -> Option<MessageId> {
        self.replaces.as_ref().map(|old| old.id)
    }

    /// What its messages showed before it began.
    pub(super) fn old_text(&self) -> String {
        self.replaces.as_ref().map(|old| old.text.clone()).unwrap_or_default()
    }

    /// Whether ending with this outcome leaves the reply that it was to write over, or an edit of it.
    fn keeps_old_reply(&self, outcome: &Outcome) -> bool {
        self.replaces.is_some() && (self.owner == Owner::Correction || *outcome != Outcome::Answered)
    }

    fn small_print(&self, outcome: &Outcome) -> Option<Box<SmallPrint>> {
        if self.keeps_old_reply(outcome) {
            return self.replaces.as_ref()?.small_print.clone();
        }
        let (text, question) = (rounds::small_print(&self.target.turn.calls), self.target.turn.request.line);
        (!text.is_empty()).then(|| Box::new(SmallPrint { text, question }))
    }

    fn close_tool_record(&mut self, cx: &Context<'_>, room: &mut Room, has_line: bool, outcome: &Outcome) {
        let shown = match () {
            () if !has_line => Shown::Nothing,
            () if self.owner != Owner::Correction && self.keeps_old_reply(outcome) => Shown::TheOldReply,
            () => Shown::ItsReply,
        };
        let turn = &mut self.target.turn;
        if shown == Shown::ItsReply && self.owner != Owner::Correction {
            turn.tools.were_used = !turn.calls.rounds.is_empty();
        }
        undoing::close_record(cx, room, turn, shown);
        // `Why?` should still show the calls of a turn that failed, but not those of a reply that was deleted.
        let is_deleted = self.owner == Owner::Correction || matches!(outcome, Outcome::Answered | Outcome::Withdrawn);
        if shown == Shown::Nothing && is_deleted {
            turn.calls = CallLog::default();
        }
    }

    fn line(&self, text: &str, outcome: &Outcome) -> Option<Line> {
        let Target { turn, voice, .. } = &self.target;
        let first = turn.messages.first().filter(|_| !text.is_empty())?;
        let line = Line::new(first.id, Speaker::Persona(voice.id.clone()), voice.name.as_str(), text);
        let small_print = self.small_print(outcome).filter(|_| !turn.calls.is_to_be_erased);
        Some(Line { owner: Some(turn.request.owner), messages: turn.messages.clone(), small_print, ..line })
    }

    fn report(&self, cx: &Context<'_>, outcome: &Outcome) {
        let label = match outcome {
            Outcome::Answered => "answered",
            Outcome::Failure(_) | Outcome::Failed(_) => "failed",
            Outcome::Passed => "passed",
            _ => "stopped",
        };
        cx.env.count_turn(label, self.writing_time);
        let (persona, tokens) = (self.target.voice.id.as_str(), self.target.turn.usage.total());
        tracing::info!(hub = %cx.place.hub, persona, outcome = label, tokens, "Turn");
    }
}
