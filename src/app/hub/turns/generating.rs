//! A turn's model calls. A turn has one, and one more for each retry and each round of tool calls.

use std::sync::Arc;

use super::{Stage, TurnEvent, TurnId, TurnNews, Turns};
use crate::app::frontend::FrontendError;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Display, Generated, Generation, Job, TurnSpec};
use crate::app::hub::room::Room;
use crate::app::model_caller::Failure;
use crate::domain::{CallLog, Language};
use crate::engine::rounds::{self, MOST_ROUNDS};
use crate::llm::LlmError;

const OVERFLOW_RETRIES: u32 = 3;

impl Turns {
    /// Call it only when [`Turns::run_calls`] has nothing left to run.
    pub fn generate(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, mut spec: TurnSpec) {
        let Some(active) = self.get_mut(id) else { return };
        active.target.turn.model = Some(cx.env.model(spec.model.as_deref()).name.to_owned());
        active.save(room);
        let goes_on = !active.target.turn.calls.rounds.is_empty();
        if goes_on {
            add_rounds(&mut spec, &active.target.turn.calls, room.language);
        }
        if active.tool_state.has_overrun {
            (spec.prompt.tools, spec.room_for_results) = (Vec::new(), None);
        }
        let (prompt_tokens, is_visible) = (spec.prompt.estimated_tokens(), matches!(spec.display, Display::Stream(_)));
        let generation = Generation { target: active.target.clone(), spec, drafts: active.drafts.filter(|_| goes_on) };
        let job = room.journal.start(Job::Generate(Box::new(generation)));
        active.drafts = is_visible.then_some(job);
        active.stage = Stage::Generating { job, prompt_tokens, is_showing: false };
    }

    pub(super) fn generation_ended(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, generated: Generated) {
        let Some(active) = self.get_mut(id) else { return };
        let Generated { turn, text, cut, usage, failure, calls, are_tools_unsupported } = generated;
        let Stage::Generating { prompt_tokens, .. } = std::mem::replace(&mut active.stage, Stage::Deciding) else {
            return;
        };
        active.take_messages_from(turn);
        active.target.turn.usage += usage;
        active.target.turn.note_cut(&cut);
        active.target.turn.tools.are_unsupported |= are_tools_unsupported;
        active.writing_time = Some(cx.now.since(active.began));
        match (failure, calls) {
            _ if active.keep.is_some() => {
                active.tool_state.last_words = text;
                // The job's note of its progress may have overwritten the record that says it was stopped.
                active.save(room);
                self.end_if_stopped(cx, room, id);
            }
            (Some(Failure::Model(LlmError::ContextOverflow)), _) if active.overflows < OVERFLOW_RETRIES => {
                room.history.shrink_budget(active.target.turn.model.as_deref().unwrap_or_default(), prompt_tokens);
                active.overflows += 1;
                active.stage = Stage::NeedsPrompt;
            }
            (Some(Failure::Frontend(error)), _) if !matches!(error, FrontendError::Refused(_)) => {
                self.interrupt(cx, room, id, error);
            }
            (None, Some(calls)) if active.target.turn.calls.rounds.len() < MOST_ROUNDS => {
                active.add_round(text, calls, room.language);
            }
            // Some servers ignore the order to call nothing.
            (None, Some(_)) => (active.tool_state.has_overrun, active.stage) = (true, Stage::NeedsPrompt),
            (failure, _) => {
                let text = rounds::continued(&rounds::said(&active.target.turn.calls), &text);
                // A model that said it all before its calls has nothing to add.
                let failure = failure.filter(|failure| *failure != Failure::Empty || text.is_empty());
                let owner = active.owner;
                self.events.push_back(TurnEvent { id, owner, news: TurnNews::Generated { text, failure } });
            }
        }
    }
}

/// Has the model go on after the calls so far, and its drafts after the words so far.
fn add_rounds(spec: &mut TurnSpec, log: &CallLog, language: Language) {
    spec.prompt.rounds = rounds::for_prompt(log, spec.room_for_results.unwrap_or_default(), language);
    spec.prompt.must_answer = log.rounds.len() >= MOST_ROUNDS;
    let said = rounds::said(log);
    spec.retry_if_empty &= said.is_empty();
    spec.max_bytes = spec.max_bytes.saturating_sub(said.len());
    if let Display::Stream(view) = spec.display.clone() {
        spec.display = Display::Stream(Arc::new(move |reply| view(&rounds::continued(&said, reply))));
    }
}
