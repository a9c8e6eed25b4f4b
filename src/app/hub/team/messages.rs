//! What the bot itself says in a run: the opening, the questions, the status with its buttons, and the closing with its files.
//!
//! Each carries a key, so that one that is sent again after a crash appears once.

use std::time::Duration;

use super::{Questions, Team, TeamRecord};
use crate::app::frontend::{self, ButtonStyle, File, FrontendError, Markup, Notice};
use crate::app::hub::context::Context;
use crate::app::hub::job::{Job, JobId, JobResult, Placement};
use crate::app::hub::room::Room;
use crate::app::hub::turns::Turns;
use crate::domain::{Language, Line, MessageId, Posted, Timestamp, say};
use crate::engine::team::{Button, Closing, Stage, Status};

const TIME_TO_ANSWER: Duration = Duration::from_mins(2);
/// Leaves room in the opening message for the rest of its text.
const OPENING_TASK_CHARS: usize = 1500;
/// Once about this much has been said below the status, it is out of sight and moves down.
const SCREENFUL_CHARS: usize = 3000;
/// The room that a speaker's name and face take.
const HEADER_CHARS: usize = 150;

/// Old messages carry these ids, so they must not change.
const BUTTON_IDS: [(Button, &str); 6] = [
    (Button::Pause, "roleplay:pause"),
    (Button::Resume, "roleplay:resume"),
    (Button::WrapUp, "roleplay:wrap_up"),
    (Button::Stop, "roleplay:stop"),
    (Button::Continue, "roleplay:continue"),
    (Button::Skip, "roleplay:skip"),
];

pub(super) struct Posting {
    job: JobId,
    since: Timestamp,
    message: Message,
    placement: Placement,
}

enum Message {
    Opening,
    /// The opening again, with a link to the result.
    Link,
    Questions(String),
    /// The questions again, without their button.
    Answered,
    Status(Status),
    Closing,
}

impl Team {
    /// Posts the opening if there is none, or else brings the status up to date.
    pub(super) fn update_messages(&mut self, cx: &Context<'_>, room: &mut Room, turns: &Turns) {
        let Some(record) = self.record.as_ref().filter(|_| self.posting.is_none()) else { return };
        if record.opening.is_none() && record.status.is_none() && !self.opening_was_refused && !record.is_resting() {
            let notice = record.notice('o', None, record.opening_text(cx));
            return self.post(cx, room, Message::Opening, notice, Placement::New);
        }
        if let Some(Questions { message, text, .. }) =
            record.questions.as_ref().filter(|_| record.run.stage() != Stage::Waiting)
        {
            if let Some(message) = message.filter(|_| !cx.is_private) {
                return self.post(cx, room, Message::Answered, Notice::new(text.clone()), Placement::Over(message));
            }
            self.forget_questions();
            return self.update_messages(cx, room, turns);
        }
        // A closing that is about to be posted says the same as the status would.
        if !std::mem::take(&mut self.status_is_due) || (record.run.stage() == Stage::Closing && !record.is_resting()) {
            return;
        }
        let placement = match record.status {
            // It moves only between turns, so that it never comes between the messages of one.
            Some(old) if !turns.has_work() && record.is_out_of_sight(room, old) => Placement::InsteadOf(old),
            Some(old) => Placement::Over(old),
            None => Placement::New,
        };
        if self.status_shown != Some(record.run.status()) {
            self.post_status(cx, room, placement);
        }
    }

    fn post_status(&mut self, cx: &Context<'_>, room: &mut Room, placement: Placement) {
        let Some(record) = &self.record else { return };
        let status = record.run.status();
        let buttons =
            status.buttons.iter().filter_map(|&button| render(button, record.run.basics().language())).collect();
        let notice = Notice { buttons, ..record.notice('s', record.status, status.text.clone()) };
        self.post(cx, room, Message::Status(status), notice, placement);
    }

    /// Posts the questions, or moves on if they have waited long enough.
    pub(super) fn ask_starter(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, questions: &[String]) {
        let Some(record) = &mut self.record else { return };
        if let Some(posted) = &record.questions {
            if posted.until <= cx.now && record.run.press(Button::Skip) {
                (self.has_unsaved_changes, self.status_is_due) = (true, true);
                self.take_step(cx, room, turns);
            }
            return;
        }
        let language = record.run.basics().language();
        let numbered = (1..).zip(questions).map(|(number, question)| format!("{number}. {question}"));
        let text = say!(language, play::questions, questions = numbered.collect::<Vec<_>>().join("\n"));
        let whole = match cx.env.format_markup(Markup::Person(record.starter)) {
            Some(starter) => format!("{starter} {text}\n-# {}", say!(language, play::answer_here)),
            None if cx.env.is_attended() => format!("{text}\n{}", say!(language, play::answer_by_typing)),
            None => format!("{text}\n{}", say!(language, play::not_waiting)),
        };
        let buttons = Vec::from_iter(render(Button::Skip, language));
        let notice = Notice { notify: vec![record.starter], buttons, ..record.notice('q', None, whole) };
        self.post(cx, room, Message::Questions(text), notice, Placement::New);
    }

    fn forget_questions(&mut self) {
        if let Some(record) = self.change() {
            record.questions = None;
        }
    }

    pub(super) fn post_closing(&mut self, cx: &Context<'_>, room: &mut Room, closing: Closing) {
        let Some(record) = &self.record else { return };
        let (language, result) = (record.run.basics().language(), record.run.result_line());
        if let Some(opening) = record.opening.filter(|_| result != self.linked_result && !cx.is_private) {
            let notice = Notice::new(record.opening_text(cx));
            self.linked_result = result;
            return self.post(cx, room, Message::Link, notice, Placement::Over(opening));
        }
        let starter = cx.env.format_markup(Markup::Person(record.starter));
        let mut text = starter.into_iter().chain([closing.text]).collect::<Vec<_>>().join(" ");
        if let Some(role) = self.roles().first().filter(|_| closing.can_continue) {
            text = format!("{text}\n-# {}", say!(language, play::follow_up, name = role.actor.name));
        }
        let files = |files: Vec<(String, String)>| {
            files.into_iter().map(|(name, text)| File { name, bytes: text.into() }).collect()
        };
        let notice = Notice {
            notify: vec![record.starter],
            buttons: Vec::from_iter(render(Button::Continue, language).filter(|_| closing.can_continue)),
            files: files(closing.documents),
            sources: files(closing.sources),
            ..record.notice('c', record.closing, text)
        };
        self.post(cx, room, Message::Closing, notice, Placement::New);
    }

    fn post(&mut self, cx: &Context<'_>, room: &mut Room, message: Message, notice: Notice, placement: Placement) {
        let job = room.journal.start(Job::Notify(Box::new(notice), placement));
        self.posting = Some(Posting { job, since: cx.now, message, placement });
    }

    /// When the team began to post the message that is under way, if one is.
    pub fn posting_since(&self) -> Option<Timestamp> {
        self.posting.as_ref().map(|posting| posting.since)
    }

    pub(super) fn is_posting_with(&self, job: JobId) -> bool {
        self.posting.as_ref().is_some_and(|posting| posting.job == job)
    }

    pub(super) fn posting_ended(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        result: JobResult,
    ) -> Result<(), FrontendError> {
        let Some(Posting { message, placement, .. }) = self.posting.take() else { return Ok(()) };
        let is_edit = matches!(placement, Placement::Over(_));
        if matches!(message, Message::Answered) {
            self.forget_questions();
        }
        if matches!(message, Message::Status(_))
            && let Some(record) = &mut self.record
        {
            self.has_unsaved_changes |= std::mem::take(&mut record.is_last_status_owed);
        }
        let posted = match (result, &message) {
            (JobResult::Notified(posted), _) => Some(posted),
            (JobResult::Failed(FrontendError::MessageGone), Message::Status(_)) if is_edit => {
                self.post_status(cx, room, Placement::New);
                return Ok(());
            }
            // The next step brings a newer status anyway.
            (JobResult::Failed(_), _) if is_edit => return Ok(()),
            // Sending it again would not help, so the run goes on without it.
            (JobResult::Failed(error @ FrontendError::Refused(_)), _) => {
                tracing::warn!(hub = %cx.place.hub, %error, "A team's notice was refused");
                None
            }
            (JobResult::Failed(error), _) => return Err(error),
            _ => None,
        };
        room.note_id(posted.unwrap_or_default());
        let Some(record) = &mut self.record else { return Ok(()) };
        self.has_unsaved_changes |= !is_edit;
        match message {
            Message::Opening => {
                (record.opening, self.opening_was_refused) = (posted, posted.is_none());
                // It is the one message that shows the task, so deleting it is the way to erase that.
                if let Some((task, id)) = room.history.line(record.started).cloned().zip(posted) {
                    room.add_line(Line { messages: vec![Posted { id, via: None }], ..task });
                    room.introduced = true;
                }
            }
            Message::Link | Message::Answered => {}
            Message::Questions(text) => {
                // After a crash they may have been there, and been answered, all along.
                let is_answer = |line: &Line| line.owner == Some(record.starter) && Some(line.id) > posted;
                let can_come = cx.env.is_attended() && posted.is_some() && !room.history.lines().iter().any(is_answer);
                let wait = if can_come { TIME_TO_ANSWER } else { Duration::ZERO };
                record.questions = Some(Questions { message: posted, text, until: cx.now + wait });
            }
            Message::Status(status) => (record.status, self.status_shown) = (posted.or(record.status), Some(status)),
            Message::Closing => {
                record.closing = posted.or(record.closing);
                record.run.closed();
                record.is_last_status_owed = true;
                self.status_is_due = true;
            }
        }
        Ok(())
    }
}

impl TeamRecord {
    /// The notice of this `kind` that follows `previous`.
    fn notice(&self, kind: char, previous: Option<MessageId>, text: String) -> Notice {
        let key = Some(format!("{kind}{}", previous.unwrap_or(self.started)));
        Notice { key, language: self.run.basics().language(), ..Notice::new(text) }
    }

    fn opening_text(&self, cx: &Context<'_>) -> String {
        let (language, task) = (self.run.basics().language(), self.run.basics().task_within(OPENING_TASK_CHARS));
        let kind = self.run.kind().name(language);
        let Some(who) = cx.env.format_markup(Markup::Person(self.starter)) else {
            return say!(language, play::opening_alone, kind, task);
        };
        let link = self.run.result_line().and_then(|result| cx.env.format_markup(Markup::Link(result)));
        let link = link.map(|link| format!("\n{}", say!(language, play::result_link, link))).unwrap_or_default();
        format!(
            "{}{link}\n-# {}",
            say!(language, play::opening, kind, who, task),
            say!(language, privacy::introduction)
        )
    }

    fn is_out_of_sight(&self, room: &Room, status: MessageId) -> bool {
        let below = room.history.lines().iter().filter(|line| line.id > status);
        let chars: usize = below.map(|line| line.text.chars().count() + HEADER_CHARS).sum();
        !self.run.is_finished() && (chars > SCREENFUL_CHARS || self.closing > Some(status))
    }
}

/// The button that a click on `id` stands for.
pub fn button_with_id(id: &str) -> Option<Button> {
    BUTTON_IDS.into_iter().find(|&(_, known)| known == id).map(|(button, _)| button)
}

fn render(button: Button, language: Language) -> Option<frontend::Button> {
    let (label, style) = match button {
        Button::Pause => (say!(language, discord::pause), ButtonStyle::Plain),
        Button::Resume => (say!(language, discord::resume), ButtonStyle::Suggested),
        Button::WrapUp => (say!(language, discord::wrap_up), ButtonStyle::Plain),
        Button::Stop => (say!(language, discord::stop), ButtonStyle::Destructive),
        Button::Skip => (say!(language, play::skip), ButtonStyle::Plain),
        Button::Continue => (say!(language, discord::go_on), ButtonStyle::Suggested),
    };
    let (_, id) = BUTTON_IDS.into_iter().find(|&(known, _)| known == button)?;
    Some(frontend::Button { id: id.to_owned(), label, style })
}
