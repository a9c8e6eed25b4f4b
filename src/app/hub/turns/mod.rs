//! The one pipeline that every turn goes through, whether chat or a team asked for it.
//!
//! ```text
//! begin -> (Searching) -> NeedsPrompt -> Generating -> Deciding -> Outgoing -> Delivering -> ended
//!                            |  ^------ retry, restart, tool calls
//!                            '-> Calling, and back; or paused for an approval
//! ```
//!
//! The turn's owner supplies the prompt and decides on the final text. This module does the rest: it saves the record
//! before anything is sent, retries a prompt that was too long, runs tool calls, stops and restarts, delivers one
//! text at a time, and stores the line that results.

mod calling;
mod delivering;
mod generating;
mod interrupted;
mod pausing;
mod stopping;
mod undoing;

use std::collections::VecDeque;
use std::time::Duration;

pub use self::interrupted::Unfinished;
pub use self::stopping::Keep;
pub use self::undoing::{fall_back_to_old, prepare_reroll};
use super::context::Context;
use super::job::{Content, Job, JobId, JobResult, Target};
use super::journal::Signal;
use super::room::Room;
use crate::app::frontend::FrontendError;
use crate::app::model_caller::Failure;
use crate::domain::{Line, Outcome, Timestamp, Turn, TurnState};

#[derive(Default)]
pub struct Turns {
    /// In the order in which they began.
    active: Vec<Active>,
    /// Turns that will write over existing messages when their owner begins them: half-shown ones, and rerolls.
    interrupted: Vec<Unfinished>,
    events: VecDeque<TurnEvent>,
    last_id: u64,
    ended: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TurnId(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Chat,
    Team,
    /// The `Edit` or `Delete` menu, which writes over a finished turn.
    Correction,
    /// The turn was given up, and only its messages are left to remove.
    Nobody,
}

/// News for a turn's owner.
pub struct TurnEvent {
    pub id: TurnId,
    pub owner: Owner,
    pub news: TurnNews,
}

pub enum TurnNews {
    /// The model call is over. The owner answers with [`Turns::show`] or [`Turns::ask_again`].
    Generated {
        text: String,
        failure: Option<Failure>,
    },
    Ended(Box<Ended>),
    /// It waits for an approval, and is kept as interrupted.
    Paused,
    /// The front end failed. The turn is kept as interrupted, unless it is a correction.
    Interrupted(FrontendError),
}

pub struct Ended {
    pub target: Target,
    pub outcome: Outcome,
    /// What its messages show, if they show anything that is still to be remembered.
    pub line: Option<Line>,
    /// The line that it wrote over, unless that was erased meanwhile.
    pub replaced: Option<Line>,
    pub was_stopped: bool,
    /// Somebody deleted its message, or its question, before it ended.
    pub was_deleted: bool,
    pub left_behind: bool,
}

struct Active {
    id: TurnId,
    owner: Owner,
    target: Target,
    stage: Stage,
    /// The line that a reroll or a correction writes over.
    replaces: Option<Line>,
    began: Timestamp,
    writing_time: Option<Duration>,
    restarts: u32,
    overflows: u32,
    /// The generation whose drafts the messages are showing.
    drafts: Option<JobId>,
    /// A send has begun, so there may be messages that the record does not list yet.
    has_sent: bool,
    /// It was interrupted, and the channel has not been searched for its messages since.
    must_search: bool,
    /// Set once it is stopped.
    keep: Option<Keep>,
    /// Its owner or its hub was forgotten, so nothing of it may be saved.
    is_forgotten: bool,
    tool_state: ToolState,
}

/// What only a turn with tool calls needs.
#[derive(Default)]
struct ToolState {
    /// Its drafts are being taken back, after which it waits for an approval.
    is_pausing: bool,
    /// The model went on calling tools after its last round, so it is offered none.
    has_overrun: bool,
    /// What the model had written in the round that was stopped.
    last_words: String,
}

enum Stage {
    Searching(JobId),
    NeedsPrompt,
    Generating {
        job: JobId,
        prompt_tokens: usize,
        is_showing: bool,
    },
    Calling(JobId),
    Deciding,
    /// It waits for the delivery before it.
    Outgoing(Content, Outcome),
    Delivering {
        job: JobId,
        since: Timestamp,
        content: Content,
        outcome: Outcome,
    },
}

impl Turns {
    /// Begins a turn, which then waits for [`Turns::generate`] or [`Turns::show`].
    ///
    /// Begin a turn that people will see only while [`Turns::is_idle`]. After a crash its messages are found by the
    /// speaker's name and by `after`, which cannot tell two turns apart. Hidden turns may run side by side.
    pub fn begin(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        owner: Owner,
        target: Target,
        replaces: Option<Line>,
    ) -> TurnId {
        room.last_turn = cx.now;
        let active = self.add(cx, owner, target, replaces);
        let turn = &mut active.target.turn;
        turn.speaker = Some(active.target.voice.name.clone());
        if turn.state == TurnState::Queued {
            (turn.state, turn.after) = (TurnState::Sending, room.newest);
        } else {
            active.must_search = true;
            active.stage = Stage::Searching(room.journal.start(Job::FindMessages(Box::new(active.target.clone()))));
        }
        active.id
    }

    fn add(&mut self, cx: &Context<'_>, owner: Owner, target: Target, replaces: Option<Line>) -> &mut Active {
        self.last_id += 1;
        self.active.push_mut(Active {
            id: TurnId(self.last_id),
            owner,
            target,
            stage: Stage::NeedsPrompt,
            replaces,
            began: cx.now,
            writing_time: None,
            restarts: 0,
            overflows: 0,
            drafts: None,
            has_sent: false,
            must_search: false,
            keep: None,
            is_forgotten: false,
            tool_state: ToolState::default(),
        })
    }

    /// Drops every turn as it is. The caller drops their jobs.
    pub fn clear(&mut self) {
        *self = Self { last_id: self.last_id, ended: self.ended, ..Self::default() };
    }

    pub fn is_idle(&self) -> bool {
        self.active.is_empty()
    }

    pub fn count(&self) -> usize {
        self.active.len()
    }

    /// Whether a model call or a delivery is under way, which a shutdown gives a little time.
    pub fn is_speaking(&self) -> bool {
        self.active.iter().any(|active| !matches!(active.stage, Stage::NeedsPrompt | Stage::Searching(_)))
    }

    /// Whether the next start would have a turn to finish.
    pub fn has_work(&self) -> bool {
        !self.active.is_empty() || !self.interrupted.is_empty()
    }

    /// How many turns have ended since the hub was loaded.
    pub fn ended(&self) -> u64 {
        self.ended
    }

    pub fn take_event(&mut self) -> Option<TurnEvent> {
        self.events.pop_front()
    }

    pub fn shrink_queues(&mut self) {
        self.active.shrink_to_fit();
        self.events.shrink_to_fit();
    }

    pub fn target(&self, id: TurnId) -> Option<&Target> {
        self.get(id).map(|active| &active.target)
    }

    pub fn target_mut(&mut self, id: TurnId) -> Option<&mut Target> {
        self.get_mut(id).map(|active| &mut active.target)
    }

    pub fn needs_prompt(&self, id: TurnId) -> bool {
        self.get(id).is_some_and(|active| matches!(active.stage, Stage::NeedsPrompt))
    }

    /// Goes back to waiting for its owner, after a reply that is not to be shown now. The next text is written over its drafts.
    pub fn ask_again(&mut self, id: TurnId) {
        if let Some(active) = self.get_mut(id) {
            active.stage = Stage::NeedsPrompt;
        }
    }

    /// Somebody else has spoken since the question, so the answer should link to it.
    pub fn overtake(&self, room: &mut Room, id: TurnId) {
        if let Some(Stage::Generating { job, .. }) = self.get(id).map(|active| &active.stage) {
            room.journal.signal(*job, Signal::Overtaken);
        }
    }

    /// The generation is about to post its first draft, so it is too late to take it back.
    pub fn note_first_draft(&mut self, generation: JobId) {
        for active in &mut self.active {
            if let Stage::Generating { job, is_showing, .. } = &mut active.stage
                && *job == generation
            {
                (*is_showing, active.has_sent) = (true, true);
            }
        }
    }

    pub fn awaits(&self, job: JobId) -> bool {
        self.active.iter().any(|active| active.job() == Some(job))
    }

    pub fn job_ended(&mut self, cx: &Context<'_>, room: &mut Room, job: JobId, result: JobResult) {
        let Some(active) = self.active.iter_mut().find(|active| active.job() == Some(job)) else { return };
        let id = active.id;
        match result {
            result if matches!(active.stage, Stage::Calling(_)) => self.call_ended(cx, room, id, result),
            JobResult::Found(turn) => {
                active.take_messages_from(*turn);
                (active.must_search, active.stage) = (false, Stage::NeedsPrompt);
                self.end_if_stopped(cx, room, id);
            }
            JobResult::Generated(generated) => self.generation_ended(cx, room, id, *generated),
            JobResult::Delivered(delivered) => self.delivery_ended(cx, room, id, *delivered),
            JobResult::Failed(error) => self.interrupt(cx, room, id, error),
            _ => {}
        }
    }

    fn get(&self, id: TurnId) -> Option<&Active> {
        self.active.iter().find(|active| active.id == id)
    }

    fn get_mut(&mut self, id: TurnId) -> Option<&mut Active> {
        self.active.iter_mut().find(|active| active.id == id)
    }

    fn remove(&mut self, id: TurnId) -> Option<Active> {
        self.active.extract_if(.., |active| active.id == id).next()
    }
}

impl Active {
    fn job(&self) -> Option<JobId> {
        match self.stage {
            Stage::Searching(job)
            | Stage::Generating { job, .. }
            | Stage::Calling(job)
            | Stage::Delivering { job, .. } => Some(job),
            Stage::NeedsPrompt | Stage::Deciding | Stage::Outgoing(..) => None,
        }
    }

    fn save(&self, room: &mut Room) {
        if !self.is_forgotten {
            room.journal.note_turn(self.target.turn.clone());
        }
    }

    /// Takes only the messages from a job's copy of the record, because the rest may have changed here meanwhile.
    fn take_messages_from(&mut self, Turn { messages, after, .. }: Turn) {
        (self.target.turn.messages, self.target.turn.after) = (messages, after);
    }
}
