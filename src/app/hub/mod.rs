//! The rules of one hub, as a state machine: inputs and the time go in, and effects come out.
//!
//! Nothing here waits, reads the clock, or touches the store or a front end. `app::runner` does all that: it feeds the
//! hub, carries out its [`Effect`]s, and reports how they went. So a slow send never keeps the hub from hearing a
//! deletion or a `/stop`, and a test can run a hub, and crash it, with no input or output at all.
//!
//! A part may import only the parts that are declared before it here. A test holds the code to that.

// Plain data, and what the hub may read.
mod context;
mod input;
pub mod job;

// What is remembered, and what is still to be saved.
mod journal;

mod fetched;
mod history;
mod notices;
mod recent;

mod participants;
mod summary;

mod room;

// The one pipeline for turns, and its two users, which know nothing of each other.
mod turns;

mod intake;

mod chat;
mod team;

mod approvals;

// What events and commands do with all of those.
mod parts;

pub mod commands;
mod events;
mod stored;

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::approvals::Decision;
use self::commands::{Request, Waiting};
pub use self::context::{Context, Environment, ModelInfo, TeamPermit};
pub use self::history::WINDOW_LINES;
pub use self::input::HubEvent;
use self::job::{JobId, JobResult};
pub use self::journal::{Effect, Reply, Signal};
use self::parts::Parts;
pub use self::stored::Stored;
pub use self::team::button_with_id;
pub use self::turns::Unfinished;
use self::turns::{Owner, TurnEvent, TurnNews};
use crate::app::frontend::FrontendError;
use crate::domain::{FailureReason, Language, Outcome, Timestamp};
use crate::store::HubMark;

/// People may react to a message before the request that posted it has returned. Inputs wait this long for that
/// request, so that they usually find the message remembered, and no longer, because a rate limit may be holding it.
const INPUTS_WAIT_FOR_A_SEND: Duration = Duration::from_secs(1);
/// Catching up can bring thousands of events, and all hubs share one thread.
const INPUTS_AT_A_TIME: usize = 64;

pub enum Input {
    Event(HubEvent),
    Command(Box<dyn Request>),
}

impl Input {
    pub fn uses_channel(&self) -> bool {
        match self {
            Self::Event(event) => event.uses_channel(),
            Self::Command(command) => command.uses_channel(),
        }
    }
}

pub struct Hub {
    parts: Parts,
    /// Inputs that have been taken in and not handled, in order. The first may be waiting for `fetching`.
    pending: VecDeque<Input>,
    /// The job that fetches what the first input needs, and the history's count of erasures when it began.
    fetching: Option<(JobId, u64)>,
    waiting: Waiting,
    deadline: Option<Timestamp>,
}

impl Hub {
    /// `is_verified` says that no event was missed since the hub was last in memory.
    pub fn load(cx: &Context<'_>, stored: Stored, is_verified: bool) -> Self {
        let parts = stored::load(cx, stored, is_verified);
        Self { parts, pending: VecDeque::new(), fetching: None, waiting: Waiting::default(), deadline: None }
    }

    /// Whether it can take the next input now. Inputs are handled strictly in order.
    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.has_handled_all() && self.inputs_wait_until(now).is_none()
    }

    pub fn has_handled_all(&self) -> bool {
        self.pending.is_empty() && !self.parts.intake.catch_up.is_reading()
    }

    /// When the hub stops letting a send go before the next input, if that is still to come.
    pub fn inputs_wait_until(&self, now: Timestamp) -> Option<Timestamp> {
        let since = self.parts.turns.delivering_since().max(self.parts.team.posting_since())?;
        Some(since + INPUTS_WAIT_FOR_A_SEND).filter(|&until| now < until)
    }

    pub fn handle(&mut self, cx: &Context<'_>, input: Input) -> Result<(), FrontendError> {
        self.pending.push_back(input);
        self.handle_pending(cx)
    }

    /// Gives back the room that its queues have grown to. Thousands of hubs can be awake with nothing to do.
    pub fn shrink_queues(&mut self) {
        self.pending.shrink_to_fit();
        self.parts.turns.shrink_queues();
        self.parts.room.notices.shrink_queue();
    }

    fn handle_pending(&mut self, cx: &Context<'_>) -> Result<(), FrontendError> {
        for _ in 0..INPUTS_AT_A_TIME {
            let Some(input) = self.pending.front().filter(|_| !self.is_fetching()) else { break };
            let needed = match input {
                Input::Event(event) => events::needs(&self.parts, cx, event),
                Input::Command(command) => command.needs(&self.parts, cx),
            };
            if let Some(job) = needed {
                self.fetching = Some((self.parts.room.journal.start(job), self.parts.room.history.erasures()));
                break;
            }
            match self.pending.pop_front() {
                Some(Input::Event(event)) => {
                    self.parts.intake.catch_up.note_activity(cx.now);
                    if let Some(next) = events::handle(&mut self.parts, cx, event) {
                        self.pending.push_front(Input::Event(next));
                    }
                }
                Some(Input::Command(command)) => command.run(&mut self.parts, &mut self.waiting, cx),
                None => {}
            }
            self.parts.room.fetched = fetched::Fetched::default();
            self.pass_on_turn_news(cx)?;
        }
        Ok(())
    }

    fn is_fetching(&self) -> bool {
        self.fetching.is_some() || self.parts.intake.catch_up.is_reading()
    }

    /// Gives the result to the part that is waiting for it, if one still is. An error means that the hub must be loaded
    /// again.
    pub fn job_ended(&mut self, cx: &Context<'_>, job: JobId, result: JobResult) -> Result<(), FrontendError> {
        let Parts { room, turns, intake, chat, team, approvals } = &mut self.parts;
        room.journal.job_ended(job);
        let mut outcome = Ok(());
        if let Some((_, erasures)) = self.fetching.take_if(|(fetching, _)| *fetching == job) {
            match result {
                JobResult::Failed(error) => {
                    self.pending.pop_front();
                    outcome = Err(error);
                }
                // These may have been erased or rerolled since they were read, so the input asks for them again.
                JobResult::Lines(_) | JobResult::Turns(_) if erasures != room.history.erasures() => {}
                result => room.fetched.add(result),
            }
        } else if intake.catch_up.awaits(job) {
            match result {
                JobResult::CaughtUp { lines, page } => {
                    let missed = intake.catch_up.finish(cx, room, &lines, page);
                    missed.into_iter().rev().for_each(|event| self.pending.push_front(Input::Event(event)));
                }
                JobResult::Failed(error) => {
                    intake.catch_up.give_up();
                    outcome = Err(error);
                }
                _ => {}
            }
        } else if turns.awaits(job) {
            turns.job_ended(cx, room, job, result);
        } else if chat.awaits(job) {
            chat.job_ended(result);
        } else if team.awaits(job) {
            outcome = team.job_ended(cx, room, job, result);
        } else if approvals.awaits(job) {
            approvals.job_ended(cx, &result);
        } else if room.notices.awaits(job) {
            room.notices.job_ended(cx, &result);
        } else if room.summary.awaits(job) {
            room.summary.job_ended(cx.now, &mut room.journal, &mut room.history, result);
        }
        outcome.or_else(|error| self.handle_lost_access(cx, error))?;
        self.pass_on_turn_news(cx).map(drop)
    }

    /// The generation `job` is about to show its first words.
    pub fn note_first_draft(&mut self, job: JobId) {
        self.parts.turns.note_first_draft(job);
    }

    /// Returns whether there was any.
    fn pass_on_turn_news(&mut self, cx: &Context<'_>) -> Result<bool, FrontendError> {
        let mut was_any = false;
        while let Some(TurnEvent { id, owner, news }) = self.parts.turns.take_event() {
            was_any = true;
            let error = match &news {
                TurnNews::Interrupted(error) if owner != Owner::Correction => Some(error.clone()),
                _ => None,
            };
            let Parts { room, turns, chat, team, .. } = &mut self.parts;
            match owner {
                Owner::Chat => chat.hear_of_turn(cx, room, turns, id, news),
                Owner::Team => team.hear_of_turn(cx, room, turns, id, news),
                Owner::Correction => {
                    if let Some(correction) = self.waiting.corrections.extract_if(.., |it| it.turn == id).next() {
                        correction.finish(&mut self.parts, cx, news);
                    }
                }
                Owner::Nobody => {}
            }
            error.map_or(Ok(()), |error| self.handle_lost_access(cx, error))?;
        }
        Ok(was_any)
    }

    /// A channel that is gone or closed to the bot is no failure, since loading the hub again would not bring it back.
    pub fn handle_lost_access(&mut self, cx: &Context<'_>, error: FrontendError) -> Result<(), FrontendError> {
        match error {
            FrontendError::HubGone => {
                self.parts.abandon_hub(cx);
                self.fetching = None;
            }
            FrontendError::Forbidden => self.parts.suspend_speaking(cx, &Outcome::CannotSpeak),
            error => return Err(error),
        }
        Ok(())
    }

    /// Does whatever has become possible. Call it after every input or result, and at [`Hub::deadline`].
    ///
    /// Prompts are built only if `may_prompt`. Pass false while inputs are waiting, since they may erase something.
    pub fn advance(&mut self, cx: &Context<'_>, may_prompt: bool) -> Result<(), FrontendError> {
        self.handle_pending(cx)?;
        loop {
            self.deadline = None;
            let Parts { room, turns, chat, team, approvals, .. } = &mut self.parts;
            approvals.expire(cx, room, turns, chat);
            chat.tell_busy(cx, room);
            team.advance(cx, room, turns);
            if may_prompt && self.has_handled_all() {
                self.deadline = self.speak(cx);
            }
            if !self.pass_on_turn_news(cx)? {
                break;
            }
        }
        let Parts { room, turns, approvals, .. } = &mut self.parts;
        turns.advance(cx, room);
        self.deadline = self.deadline.into_iter().chain(approvals.advance(cx, room, turns)).min();
        room.notices.advance(&mut room.journal);
        if turns.is_idle() {
            self.waiting.corrections.clear();
        }
        if may_prompt && self.has_handled_all() {
            self.tidy_up(cx);
        } else if !self.pending.is_empty() && !self.is_fetching() {
            self.deadline = Some(cx.now);
        }
        Ok(())
    }

    /// Begins the next turn, or takes the one in hand a step further. Returns the time to try again, if time matters.
    fn speak(&mut self, cx: &Context<'_>) -> Option<Timestamp> {
        let mut deadline = None;
        if self.parts.chat.is_awaiting_reaction() && !self.parts.team.is_on() {
            let participants = self.parts.participants(cx);
            deadline = self.parts.chat.react(cx, &mut self.parts.room, &participants);
        }
        if self.parts.turns.is_idle() && self.wants_to_speak() {
            if !cx.channel.can_speak {
                self.parts.suspend_speaking(cx, &Outcome::CannotSpeak);
                return None;
            }
            let participants = self.parts.participants(cx);
            let Parts { room, turns, intake, chat, team, .. } = &mut self.parts;
            intake.catch_up.start(cx, room, turns, None);
            deadline = room.notices.go_first_until(cx.now);
            if intake.catch_up.is_reading() || deadline.is_some() {
                return deadline;
            }
            if !team.is_going() {
                deadline = chat.begin_next(cx, room, turns, &participants);
            }
        }
        if self.parts.chat.needs_prompt(&self.parts.turns) {
            let participants = self.parts.participants(cx);
            self.parts.chat.prompt(cx, &mut self.parts.room, &mut self.parts.turns, &participants);
        }
        self.parts.team.take_step(cx, &mut self.parts.room, &mut self.parts.turns);
        deadline.or(self.parts.team.deadline().filter(|&until| cx.now < until))
    }

    /// The work that can wait until nothing else needs doing.
    fn tidy_up(&mut self, cx: &Context<'_>) {
        let Parts { room, turns, intake, team, .. } = &mut self.parts;
        room.summary.advance(cx, &mut room.journal, &room.history, room.language);
        if !turns.is_idle() {
            return;
        }
        // Only along with other changes, so that indexing costs no commit of its own.
        if room.journal.has_changes() {
            room.history.index_ahead(&mut room.journal);
        }
        self.deadline = self.deadline.into_iter().chain(intake.catch_up.settle(cx.now, room)).min();
        if room.notices.is_empty() && !team.is_going() && team.posting_since().is_none() {
            self.waiting.for_quiet.drain(..).for_each(|reply| room.journal.reply(reply, Ok(())));
        }
    }

    /// When to call [`Hub::advance`] again, even if nothing happens meanwhile.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.deadline
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        if !self.parts.room.journal.is_saving() {
            stored::note_records(&mut self.parts);
        }
        self.parts.room.journal.take_effects()
    }

    pub fn batch_committed(&mut self) {
        self.parts.room.journal.batch_committed();
    }

    /// Tells the commands that were waiting for the batch. The hub must be loaded again afterwards.
    pub fn batch_failed(&mut self) {
        self.parts.room.journal.batch_failed();
    }

    /// Gives up all that the hub was about to do, because that is what keeps making it panic.
    pub fn drop_work(&mut self, cx: &Context<'_>) {
        let (was_addressed, reason) = (self.wants_to_speak(), FailureReason::Internal);
        let apology = cx.explain(&reason, self.language());
        self.parts.intake.catch_up.skip();
        self.parts.suspend_speaking(cx, &Outcome::Failure(reason));
        if was_addressed {
            self.parts.room.tell(cx, self.parts.room.last_seen, apology);
        }
    }

    /// Somebody is waiting for an answer, or the floor is open, or a team has a step to take.
    pub fn wants_to_speak(&self) -> bool {
        self.parts.chat.is_busy() || self.parts.team.is_going()
    }

    /// Whether something is on its way to the channel, which a shutdown gives a little time.
    pub fn is_speaking(&self) -> bool {
        self.parts.turns.is_speaking()
            || !self.parts.room.notices.is_empty()
            || self.parts.team.posting_since().is_some()
    }

    pub fn is_saved(&self) -> bool {
        self.parts.room.journal.is_saved()
    }

    pub fn is_verified(&self) -> bool {
        self.parts.intake.catch_up.is_verified()
    }

    pub fn turns_ended(&self) -> u64 {
        self.parts.turns.ended()
    }

    pub fn language(&self) -> Language {
        self.parts.room.language
    }

    /// `None` for a channel that is no hub.
    pub fn mark(&self) -> Option<HubMark> {
        self.parts.room.is_hub.then(|| stored::mark(&self.parts))
    }
}
