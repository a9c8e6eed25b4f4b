//! Carries out a run's steps as turns.
//!
//! The run moves on only once a step's text has been delivered. After a crash the step is done again, into the same
//! messages. A reply that the run holds back is saved at once, and its turn stays open until it is said, so that it is
//! posted with its own tool calls and sources.

use super::Team;
use super::prompting::Material;
use crate::app::frontend::Voice;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Job, Target};
use crate::app::hub::journal::Signal;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{Ended, Keep, Owner, TurnId, TurnNews, Turns};
use crate::app::model_caller::Failure;
use crate::domain::{Cause, MessageId, Outcome, PersonaId, Turn, TurnRequest, TurnState};
use crate::engine::team::{self, Actor, Ask, Report, Step, Verdict};
use crate::llm::LlmError;

/// More would flood a channel, and use up its rate limit for minutes. The run's files hold the rest.
const MESSAGES_PER_STEP: usize = 12;

pub(super) struct RunningStep {
    pub turn: TurnId,
    pub actor: PersonaId,
    /// Set from its first model call until its reply is in, which may take several rounds of tool calls.
    pub ask: Option<Ask>,
    pub material: Material,
    /// How many of the turn's tokens the run has counted.
    counted_tokens: u64,
    /// What the run is told once the text is delivered.
    report: Option<Report>,
}

impl Team {
    /// Takes the steps in hand further, or begins the run's next one, if it is time to.
    pub fn take_step(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns) {
        if self.record.as_ref().is_none_or(|record| record.is_suspended) {
            return;
        }
        for index in 0..self.steps.len() {
            if self.steps[index].ask.is_some() && turns.needs_prompt(self.steps[index].turn) {
                self.prompt(cx, room, turns, index);
            }
        }
        let is_free = self.is_free(turns) && self.posting.is_none();
        let Some(record) = self.record.as_mut().filter(|record| is_free && !record.is_resting()) else { return };
        let status = record.run.status();
        let step = record.run.begin_step();
        self.status_is_due |= record.run.status() != status;
        self.update_messages(cx, room, turns);
        let actors: Vec<_> = match &step {
            Step::Ask(asks) => asks.iter().map(|ask| ask.actor.id.clone()).collect(),
            Step::Say { actor, .. } => vec![actor.id.clone()],
            _ => Vec::new(),
        };
        self.remove_steps(cx, room, turns, &actors);
        if self.posting.is_some() || !self.is_free(turns) {
            return;
        }
        match step {
            Step::Ask(asks) => self.ask(cx, room, turns, asks),
            Step::Say { actor, text } => {
                if let Some(index) = self.step_of(cx, room, turns, &actor) {
                    self.steps[index].report = Some(Report::Said);
                    turns.show(cx, room, self.steps[index].turn, text, Outcome::Answered);
                }
            }
            Step::AskStarter(questions) => self.ask_starter(cx, room, turns, &questions),
            Step::Test(program) => {
                let language = self.record.as_ref().map(|record| record.run.basics().language()).unwrap_or_default();
                self.testing = Some(room.journal.start(Job::Test(Box::new(program), language)));
            }
            Step::Close(closing) => self.post_closing(cx, room, closing),
            Step::Rest => {}
        }
    }

    /// Whether a reply is being written or delivered, which a pause lets finish.
    pub(super) fn is_mid_step(&self, turns: &Turns) -> bool {
        self.steps.iter().any(|step| step.ask.is_some() || !turns.needs_prompt(step.turn))
            || turns.paused().any(|turn| turn.request.cause == Cause::Team)
    }

    /// Whether every turn in the hub is one of the team's, and waits for the run's word.
    fn is_free(&self, turns: &Turns) -> bool {
        !self.is_mid_step(turns)
            && self.testing.is_none()
            && turns.count() == self.steps.len()
            && self.steps.iter().all(|step| !matches!(step.material, Material::Coming(_)))
    }

    /// All are asked at once, when each has its turn and what its prompt needs.
    fn ask(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, asks: Vec<Ask>) {
        let ready: Vec<_> = asks.iter().map(|ask| self.step_of(cx, room, turns, &ask.actor)).collect();
        let Some(indexes) = ready.into_iter().collect::<Option<Vec<_>>>() else { return };
        for (&index, ask) in indexes.iter().zip(&asks) {
            self.gather(cx, room, index, ask);
        }
        if self.is_free(turns) {
            for (index, ask) in indexes.into_iter().zip(asks) {
                self.steps[index].ask = Some(ask);
                self.prompt(cx, room, turns, index);
            }
        }
    }

    /// The index of the actor's step, if its turn is ready. It takes over what an unfinished turn of theirs has shown.
    fn step_of(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, actor: &Actor) -> Option<usize> {
        if let Some(index) = self.steps.iter().position(|step| step.actor == actor.id) {
            return Some(index);
        }
        // Turns are keyed by line and persona. This step has no line, so it takes an id that no message has.
        let (line, starter) = (MessageId(room.newest.0 + 1), self.record.as_ref()?.starter);
        let new = || Turn::new(TurnRequest::new(actor.id.clone(), line, Cause::Team, starter), TurnState::Queued);
        let interrupted =
            turns.take_interrupted(|it| it.request.cause == Cause::Team && it.request.persona == actor.id);
        let turn = interrupted.map_or_else(new, |unfinished| unfinished.turn);
        let avatar = cx.env.personas().by_id(&actor.id).and_then(|character| character.persona.avatar.clone());
        let (voice, counted_tokens) =
            (Voice { id: actor.id.clone(), name: actor.name.clone(), avatar }, turn.usage.total());
        // With no names to mention, an `@` in a team's work stays text.
        let target = Target { turn, voice, names: Default::default(), max_messages: MESSAGES_PER_STEP };
        let (turn, actor) = (turns.begin(cx, room, Owner::Team, target, None), actor.id.clone());
        self.steps.push(RunningStep {
            turn,
            actor,
            ask: None,
            material: Material::Missing,
            counted_tokens,
            report: None,
        });
        turns.needs_prompt(turn).then_some(self.steps.len() - 1)
    }

    /// Drops every step in hand, and removes what they or interrupted ones have shown. A reply that is held back stays.
    pub(super) fn remove_steps(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, except: &[PersonaId]) {
        let stays = |actor: &PersonaId| {
            except.contains(actor) || self.record.as_ref().is_some_and(|record| record.run.holds_back(actor))
        };
        for step in self.steps.iter_mut().filter(|step| !stays(&step.actor)) {
            (step.ask, step.report) = (None, None);
            turns.stop(cx, room, step.turn, Outcome::Stopped, Keep::Nothing);
        }
        while let Some(unfinished) =
            turns.take_interrupted(|it| it.request.cause == Cause::Team && !stays(&it.request.persona))
        {
            turns.give_up(cx, room, unfinished, Outcome::Stopped);
        }
    }

    pub(super) fn stop_testing(&mut self, room: &mut Room) {
        if let Some(job) = self.testing.take() {
            room.journal.signal(job, Signal::Cancel);
        }
    }

    pub fn hear_of_turn(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, id: TurnId, news: TurnNews) {
        let Some(index) = self.steps.iter().position(|step| step.turn == id) else { return };
        match news {
            TurnNews::Generated { text, failure } => {
                self.count_tokens(index, turns.target(id));
                self.decide(cx, room, turns, index, text, failure.as_ref());
            }
            TurnNews::Ended(ended) => {
                self.count_tokens(index, Some(&ended.target));
                self.step_ended(index, &ended);
            }
            TurnNews::Interrupted(_) | TurnNews::Paused => drop(self.steps.remove(index)),
        }
    }

    fn count_tokens(&mut self, index: usize, target: Option<&Target>) {
        let Some(total) = target.map(|target| target.turn.usage.total()) else { return };
        let tokens = total.saturating_sub(std::mem::replace(&mut self.steps[index].counted_tokens, total));
        if let Some(record) = self.change() {
            record.run.basics_mut().spend(tokens);
        }
    }

    fn decide(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        index: usize,
        text: String,
        failure: Option<&Failure>,
    ) {
        let (Some(record), step) = (self.record.as_mut(), &mut self.steps[index]) else { return };
        let (report, outcome) = match failure {
            None | Some(Failure::Empty) => (Report::Answer(text), Outcome::Answered),
            // The work so far is kept, and the mark tells both people and the other agents that it is unfinished.
            Some(Failure::Model(LlmError::Length)) if !text.is_empty() => {
                (Report::Answer(text + "…"), Outcome::Answered)
            }
            Some(Failure::TooLong) => (Report::RanOn, Outcome::Failure(Failure::TooLong.reason(cx.now))),
            Some(failure) => {
                let kind =
                    if matches!(failure, Failure::Cap(_)) { team::Failure::Budget } else { team::Failure::Model };
                let cause = cx.explain_failure(failure, record.run.basics().language());
                (Report::Failed(kind(cause)), Outcome::Failure(failure.reason(cx.now)))
            }
        };
        step.ask = None;
        // The reply is applied to a copy, to learn what to show. The real run gets it after the delivery, because
        // buttons and remarks may change that run meanwhile.
        let mut copy = record.run.clone();
        let text = match copy.report(&step.actor, &report, None) {
            Verdict::Show(text) => text,
            Verdict::Hide => String::new(),
            Verdict::Retry | Verdict::HoldBack => {
                (record.run, self.status_is_due) = (copy, true);
                return turns.ask_again(step.turn);
            }
        };
        step.report = Some(report);
        turns.show(cx, room, step.turn, text, outcome);
    }

    fn step_ended(&mut self, index: usize, ended: &Ended) {
        self.status_is_due = true;
        let RunningStep { actor, report, .. } = self.steps.remove(index);
        let Some((report, record)) = report.zip(self.change()) else { return };
        // A text that was deleted on its way never became a line, so the turn's own id stands in for one.
        let deleted = (ended.line.is_none() && ended.was_deleted).then_some(ended.target.turn.request.line);
        record.run.report(&actor, &report, ended.line.as_ref().map(|line| line.id).or(deleted));
        if let Some(id) = deleted {
            record.run.amend(id, None);
        }
    }
}
