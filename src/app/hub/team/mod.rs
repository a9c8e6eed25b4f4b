//! A team of agents at work in a hub. It is a roleplay or a panel, whose rules are in `engine::team`.
//!
//! This part admits and stores the run, turns its steps into turns, and shows its status and buttons.

mod controls;
mod messages;
mod prompting;
mod steps;

use serde::{Deserialize, Serialize};

use self::messages::Posting;
pub use self::messages::button_with_id;
use self::prompting::Material;
use self::steps::RunningStep;
use super::context::{Context, TeamPermit};
use super::job::{JobId, JobResult};
use super::room::Room;
use super::turns::{Turns, Unfinished};
use crate::app::error::refuse;
use crate::app::frontend::FrontendError;
use crate::app::model_caller::Failure;
use crate::app::{Caller, Error, Result};
use crate::domain::{Language, Line, MessageId, PersonaId, Speaker, Timestamp, UserId};
use crate::engine::team::{Ending, Role, Run, Stage, Status};
use crate::store::Change;

#[derive(Default)]
pub struct Team {
    record: Option<TeamRecord>,
    has_unsaved_changes: bool,
    /// Held while the run is going, and given back while it is paused or finished.
    permit: Option<TeamPermit>,
    /// There are several only in a panel.
    steps: Vec<RunningStep>,
    /// The job that runs the program's tests.
    testing: Option<JobId>,
    /// The one message of its own that the team is posting. No step begins meanwhile.
    posting: Option<Posting>,
    status_shown: Option<Status>,
    status_is_due: bool,
    /// The result that the opening message links to.
    linked_result: Option<MessageId>,
    /// The front end has refused the opening message, so it is not tried again.
    opening_was_refused: bool,
}

/// Stored as JSON, so a new field needs a default.
#[derive(Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent, and stored")]
pub struct TeamRecord {
    #[serde(flatten)]
    run: Run,
    starter: UserId,
    /// The command's id, and that of the line that holds the task.
    started: MessageId,
    /// It runs in an existing channel, not in a thread made for it.
    in_place: bool,
    opening: Option<MessageId>,
    status: Option<MessageId>,
    /// The latest message that said why it ended.
    closing: Option<MessageId>,
    /// Paused because the bot could not speak, to resume by itself once it can.
    #[serde(rename = "held")]
    is_suspended: bool,
    /// The message with its task was deleted, so all that is left is to discard it.
    withdrawn: bool,
    /// The questions to the starter, from when they are posted until their button is taken away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    questions: Option<Questions>,
    /// The room has been told that the work no longer fits in a prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_told_of_shortening: bool,
    /// The run has closed, and its status has yet to say so. Without this, a crash would leave its buttons for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_last_status_owed: bool,
}

#[derive(Serialize, Deserialize)]
struct Questions {
    message: Option<MessageId>,
    text: String,
    until: Timestamp,
}

/// A run that has been checked and admitted, and only lacks a place.
pub struct AdmittedTeam {
    run: Run,
    /// What was not read of the starter's file, and why.
    notes: Vec<String>,
    permit: TeamPermit,
}

impl AdmittedTeam {
    pub fn new(cx: &Context<'_>, run: Run, notes: Vec<String>, caller: &Caller) -> Result<Self> {
        check_limits(cx, caller.id, caller.language)?;
        Ok(Self { run, notes, permit: cx.env.permit_team(caller.id) })
    }

    pub fn title(&self) -> String {
        self.run.basics().title()
    }
}

impl TeamRecord {
    fn is_resting(&self) -> bool {
        self.run.is_finished() || self.run.basics().is_paused()
    }
}

impl Team {
    pub fn new(record: Option<TeamRecord>) -> Self {
        let status_is_due =
            record.as_ref().is_some_and(|record| !record.run.is_finished() || record.is_last_status_owed);
        Self { record, status_is_due, ..Self::default() }
    }

    /// Names the speaker of a stored turn, whose record may be too old to hold the name.
    pub fn name_speaker(&self, Unfinished { turn, .. }: &mut Unfinished) {
        let actor = || Some(self.record.as_ref()?.run.actor_with(&turn.request.persona)?.name);
        turn.speaker = turn.speaker.clone().or_else(actor);
    }

    pub fn start(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        caller: &Caller,
        AdmittedTeam { run, notes, permit }: AdmittedTeam,
        in_place: bool,
    ) {
        room.language = run.basics().language();
        let task = Line::new(caller.at, Speaker::Person, &caller.name, run.basics().task());
        room.add_line(Line { owner: Some(caller.id), messages: Vec::new(), ..task });
        room.note_id(caller.at);
        for note in notes {
            room.tell(cx, caller.at, note);
        }
        let record = TeamRecord {
            run,
            starter: caller.id,
            started: caller.at,
            in_place,
            opening: None,
            status: None,
            closing: None,
            is_suspended: false,
            withdrawn: false,
            questions: None,
            has_told_of_shortening: false,
            is_last_status_owed: false,
        };
        *self = Self { permit: Some(permit), has_unsaved_changes: true, ..Self::new(Some(record)) };
    }

    /// The change that saves the run, if it has changed since this was last called.
    pub fn take_change(&mut self) -> Option<Change> {
        let to_json = |record: &TeamRecord| {
            (record.run.kind(), serde_json::to_string(record).expect("a record holds only strings, numbers and lists"))
        };
        std::mem::take(&mut self.has_unsaved_changes).then(|| Change::Team(self.record.as_ref().map(to_json)))
    }

    /// Started and not over, though perhaps paused.
    pub fn is_on(&self) -> bool {
        self.record.as_ref().is_some_and(|record| !record.run.is_finished())
    }

    /// It has a step to take.
    pub fn is_going(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.withdrawn || !record.is_resting())
    }

    /// The next start must wake the hub: it has a step to take, or one that waits until the bot may speak.
    pub fn has_work(&self) -> bool {
        self.is_going() || self.record.as_ref().is_some_and(|record| record.is_suspended || record.is_last_status_owed)
    }

    /// How the run ended, once it is over.
    pub fn ending(&self) -> Option<Ending> {
        self.record.as_ref().filter(|record| record.run.is_finished())?.run.basics().ending().cloned()
    }

    /// The roles or the members, if this thread was made for them and they are cast.
    pub fn roles(&self) -> Vec<Role> {
        self.record.as_ref().filter(|record| !record.in_place).map(|record| record.run.roles()).unwrap_or_default()
    }

    /// Who answers this person's plain line in a finished run's thread.
    pub fn follower_of(&self, person: UserId) -> Option<PersonaId> {
        self.record.as_ref().filter(|record| record.starter == person)?;
        self.roles().into_iter().next().map(|role| role.actor.id)
    }

    /// Gives access to the record, and has it saved with the next batch.
    fn change(&mut self) -> Option<&mut TeamRecord> {
        self.has_unsaved_changes |= self.record.is_some();
        self.record.as_mut()
    }

    /// Brings the permit and the status message into line with where the run stands.
    pub fn advance(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns) {
        let Some(record) = &self.record else { return };
        if record.withdrawn {
            return self.discard(cx, room, turns);
        }
        let is_suspended = record.is_suspended;
        if !record.is_resting() {
            self.permit.get_or_insert_with(|| cx.env.permit_team(record.starter));
        } else if !self.is_mid_step(turns) {
            self.permit = None;
            if cx.channel.can_speak && !is_suspended {
                self.remove_steps(cx, room, turns, &[]);
            }
        }
        if cx.channel.can_speak && !is_suspended {
            self.update_messages(cx, room, turns);
        }
    }

    /// When it will stop waiting for the starter's answer.
    pub fn deadline(&self) -> Option<Timestamp> {
        let is_waiting = |record: &&TeamRecord| record.run.stage() == Stage::Waiting && !record.is_resting();
        Some(self.record.as_ref().filter(is_waiting)?.questions.as_ref()?.until)
    }

    pub fn awaits(&self, job: JobId) -> bool {
        self.is_posting_with(job)
            || self.testing == Some(job)
            || self.steps.iter().any(|step| step.material.awaits(job))
    }

    pub fn job_ended(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        job: JobId,
        result: JobResult,
    ) -> Result<(), FrontendError> {
        if self.is_posting_with(job) {
            return self.posting_ended(cx, room, result);
        }
        self.testing.take_if(|testing| *testing == job);
        match (result, self.steps.iter_mut().find(|step| step.material.awaits(job))) {
            (JobResult::Gathered(gathered), Some(step)) => step.material = Material::Ready(gathered),
            (_, Some(step)) => step.material = Material::Missing,
            (JobResult::Tested(run), None) => {
                self.status_is_due = true;
                if let Some(record) = self.change() {
                    record.run.tested(run);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Refuses a run for which the server has no room or no tokens.
fn check_limits(cx: &Context<'_>, starter: UserId, language: Language) -> Result<()> {
    let limit = cx.env.rules().roleplays;
    if limit == 0 {
        refuse!(language, play::switched_off);
    }
    if cx.env.running_teams() >= limit as usize {
        refuse!(language, play::too_many, limit);
    }
    cx.env.check_caps(starter).map_err(|cap| Error::Refused(cx.explain_failure(&Failure::Cap(cap), language)))
}
