//! All that changes a run's course from outside: its buttons, people's lines, erasures, and a closed channel.

use super::{Team, check_limits};
use crate::app::error::refuse;
use crate::app::frontend::Notice;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Job, Placement};
use crate::app::hub::room::Room;
use crate::app::hub::turns::Turns;
use crate::app::{Caller, Result};
use crate::domain::{Line, MessageId, Speaker, UserId, say};
use crate::engine::team::{Button, Remark, Run};

impl Team {
    /// The run as it would be after the press, unless the press is refused.
    ///
    /// `message` is the one that carries the button, if that may belong to an earlier run.
    pub fn try_press(
        &mut self,
        cx: &Context<'_>,
        caller: &Caller,
        button: Button,
        message: Option<MessageId>,
    ) -> Result<Run> {
        let language = caller.language;
        let record = self.record.as_ref().filter(|record| message.is_none_or(|message| message > record.started));
        let Some(record) = record else { refuse!(language, play::gone) };
        if caller.id != record.starter && !caller.moderator {
            refuse!(language, play::not_yours);
        }
        let mut run = record.run.clone();
        // A suspended run could not change its status message, which still offers `Pause`.
        if !(run.press(button) || (record.is_suspended && button == Button::Pause)) {
            // The button may be there because a change to the status was lost.
            self.status_is_due = true;
            refuse!(language, play::not_now, status = run.status().text);
        }
        if self.permit.is_none() && !matches!(button, Button::Stop | Button::Pause) {
            cx.check_usable(language)?;
            if !run.basics().is_concluding() {
                check_limits(cx, record.starter, language)?;
            }
        }
        Ok(run)
    }

    /// Carries out a press, given the `run` that [`Team::try_press`] returned for it.
    pub fn press(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        presser: UserId,
        button: Button,
        run: Run,
    ) {
        let Some(record) = self.change() else { return };
        (record.run, record.is_suspended) = (run, false);
        // What was said in the run's own thread since it closed is the reason to continue.
        if let Some(closing) = record.closing.filter(|_| button == Button::Continue && !record.in_place) {
            let is_follow_up = |line: &&Line| line.id > closing && line.speaker == Speaker::Person && !line.withheld;
            for line in room.history.lines().iter().filter(is_follow_up) {
                let steers = line.owner == Some(record.starter) || line.owner == Some(presser);
                record.run.hear(remark(line, steers));
            }
        }
        if button == Button::Stop {
            self.stop_testing(room);
            self.remove_steps(cx, room, turns, &[]);
        }
        self.status_is_due = true;
        self.advance(cx, room, turns);
    }

    /// A person has spoken while the run is on.
    pub fn hear(&mut self, line: &Line, is_moderator: bool) {
        self.has_unsaved_changes |= self.record.is_some();
        if let Some(record) = &mut self.record {
            let is_starters = line.owner == Some(record.starter);
            record.run.hear(remark(line, is_moderator || is_starters));
            // It answers the questions, if they are waiting for that.
            self.status_is_due |= is_starters && record.questions.is_some() && record.run.press(Button::Skip);
        }
    }

    /// A line was edited, or deleted if there is no `text`.
    pub fn amend(&mut self, line: MessageId, text: Option<&str>) {
        let Some(record) = &mut self.record else { return };
        let is_task_deleted = line == record.started && text.is_none();
        record.withdrawn |= is_task_deleted;
        if is_task_deleted || record.run.amend(line, text) {
            // Tests that are running may be those of code that is gone.
            (self.has_unsaved_changes, self.testing) = (true, None);
        }
    }

    pub fn forget_member(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, member: UserId) {
        let Some(record) = self.change() else { return };
        if record.starter == member {
            self.discard(cx, room, turns);
        } else if record.run.basics_mut().forget(member) {
            // The step in hand was asked for with their words in the prompt, so it is done again.
            self.remove_steps(cx, room, turns, &[]);
        }
    }

    /// Removes the run, taking the buttons off its messages.
    pub fn discard(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns) {
        let record = self.record.take();
        self.stop_testing(room);
        self.remove_steps(cx, room, turns, &[]);
        let Some(record) = record else { return };
        for message in record.status.into_iter().chain(record.questions.and_then(|questions| questions.message)) {
            let notice = Notice::new(say!(record.run.basics().language(), play::gone));
            room.journal.start(Job::Notify(Box::new(notice), Placement::Over(message)));
        }
        *self = Self { has_unsaved_changes: true, ..Self::default() };
    }

    /// Pauses the run because the bot may not speak here for now.
    pub fn suspend(&mut self) {
        if self.is_on()
            && let Some(record) = self.change()
        {
            record.is_suspended |= record.run.press(Button::Pause);
            self.permit = None;
        }
    }

    /// Resumes a suspended run, if the bot may speak again.
    pub fn resume_if_suspended(&mut self, cx: &Context<'_>) {
        let is_suspended = self.record.as_ref().is_some_and(|record| record.is_suspended);
        if is_suspended
            && cx.channel.can_speak
            && cx.is_permitted()
            && let Some(record) = self.change()
        {
            record.is_suspended = false;
            record.run.press(Button::Resume);
            self.status_is_due = true;
        }
    }
}

fn remark(line: &Line, steers: bool) -> Remark {
    Remark {
        id: line.id,
        owner: line.owner.unwrap_or_default(),
        name: line.name.clone(),
        text: line.text.clone(),
        steers,
    }
}
