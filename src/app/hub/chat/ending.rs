//! The end of a chat turn: its final text, whom it asks next, and what the room is told if it failed.

use super::provider_refusal::withhold;
use super::{CapTold, Chat, decline, is_too_old};
use crate::app::hub::context::Context;
use crate::app::hub::job::Target;
use crate::app::hub::notices::WaitingNotice;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{Ended, TurnId, TurnNews, Turns};
use crate::app::model_caller::Failure;
use crate::domain::{Cause, FailureReason, MessageId, Outcome, TurnRequest, say};
use crate::engine::floor::CALLS_PER_LINE;
use crate::engine::lively;
use crate::engine::mentions::{self, Addressee};
use crate::llm::LlmError;

impl Chat {
    pub fn hear_of_turn(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, id: TurnId, news: TurnNews) {
        if self.answering.as_ref().is_none_or(|answering| answering.turn != id) {
            return;
        }
        match news {
            TurnNews::Generated { text, failure } => self.decide(cx, room, turns, text, failure),
            TurnNews::Ended(ended) => self.turn_ended(cx, room, turns, &ended),
            TurnNews::Interrupted(_) | TurnNews::Paused => {
                self.answering = None;
                let Some(request) = self.floor.speaking().cloned() else { return };
                self.floor.end_turn(false);
                match news {
                    TurnNews::Paused => self.floor.restore_paused(request),
                    _ => self.floor.restore(request, true),
                }
            }
        }
    }

    fn decide(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, text: String, failure: Option<Failure>) {
        let Some((answering, request)) = self.answering.as_mut().zip(self.floor.speaking()) else { return };
        if request.is_unasked() && matches!(failure, None | Some(Failure::Empty)) && lively::is_pass(&text) {
            return turns.show(cx, room, answering.turn, String::new(), Outcome::Passed);
        }
        // The call may have waited long for a retry or for a cap, and the room has moved on.
        if request.is_unasked() && is_too_old(cx, request) {
            return turns.show(cx, room, answering.turn, String::new(), Outcome::TooOld);
        }
        let Some(failure) = failure else { return turns.show(cx, room, answering.turn, text, Outcome::Answered) };
        // A refusal after some text, or after a tool's result, says nothing of the history.
        let has_called = turns.target(answering.turn).is_some_and(|target| !target.turn.calls.rounds.is_empty());
        if failure == Failure::Model(LlmError::Moderated) && text.is_empty() && !has_called {
            let had_passages = turns.target(answering.turn).is_some_and(|target| !target.turn.sources.is_empty());
            if let Some(left_out) = answering.left_out.more(room, request, had_passages) {
                answering.left_out = left_out;
                answering.material.forget_prompt();
                return turns.ask_again(answering.turn);
            }
            withhold(room, answering.material.question(room, request));
        }
        let is_shown = !text.is_empty() && !matches!(failure, Failure::Frontend(_));
        // A reply that reached the model's length limit is an answer all the same, and the talk goes on from it.
        let is_answer = is_shown && failure == Failure::Model(LlmError::Length);
        let outcome = if is_answer { Outcome::Answered } else { Outcome::Failure(failure.reason(cx.now)) };
        answering.failure = Some(failure);
        turns.show(cx, room, answering.turn, if is_shown { format!("{text}…") } else { String::new() }, outcome);
    }

    fn turn_ended(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, ended: &Ended) {
        let Some(answering) = self.answering.take() else { return };
        let Target { turn, names, .. } = &ended.target;
        let is_answer =
            ended.outcome == Outcome::Answered && !ended.was_stopped && !matches!(turn.request.cause, Cause::Script(_));
        let mut addressees = Vec::new();
        // An unasked turn calls nobody, or it would set off more unasked turns than the scene allows.
        if let Some(line) = ended.line.as_ref().filter(|_| is_answer && turn.request.cause != Cause::Lively) {
            addressees
                .extend(mentions::find(&line.text, &[&names[0], &names[1]]).into_iter().map(|mention| mention.target));
            self.ask_mentioned(cx, room, &addressees, &turn.request, line.id);
        }
        self.floor.end_turn(addressees.iter().any(|addressee| matches!(addressee, Addressee::Person(_))));

        if is_answer {
            answering.left_out.keep_out(room, &turn.request);
            if let Some(failure) = &answering.failure {
                self.tell_failure(cx, room, ended, Some(failure), &failure.reason(cx.now));
            }
            if answering.material.is_question_clipped && turn.request.is_from_person() {
                room.tell(
                    cx,
                    turn.request.line,
                    say!(room.language, hub::read_in_part, name = ended.target.voice.name),
                );
            }
            room.introduce(cx);
            room.summary.request(turn.request.payer());
        } else if let Outcome::Failure(reason) = &ended.outcome
            && !ended.was_stopped
            && (!turn.request.is_unasked() || ended.line.is_some())
        {
            self.tell_failure(cx, room, ended, answering.failure.as_ref(), reason);
            // Otherwise every round would fail in the same way.
            self.close_floor(cx, room, turns, say!(room.language, host::closed));
        }
    }

    fn ask_mentioned(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        addressees: &[Addressee],
        speaking: &TurnRequest,
        line: MessageId,
    ) {
        let mut asked = vec![&speaking.persona];
        for addressee in addressees {
            let Addressee::Persona(persona) = addressee else { continue };
            if asked.contains(&persona) {
                continue;
            }
            asked.push(persona);
            let declined = || TurnRequest::new(persona.clone(), line, Cause::Persona, speaking.owner);
            match self.floor.chain(persona.clone(), line, cx.env.rules().chain) {
                _ if asked.len() > CALLS_PER_LINE + 1 => decline(room, declined(), Outcome::TooMany),
                Some(request) => drop(self.enqueue(room, request)),
                None => decline(room, declined(), Outcome::ChainLimit),
            }
        }
    }

    /// Tells of a cap once a day for each member who asks, and of any other failure once for each chain of turns.
    /// A reply that a limit has cut short is always explained.
    fn tell_failure(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        ended: &Ended,
        failure: Option<&Failure>,
        reason: &FailureReason,
    ) {
        let Target { turn, voice, .. } = &ended.target;
        let is_news = if let Some(&Failure::Cap(cap)) = failure {
            let told = CapTold(cx.now.day(), cap, Some(turn.request.payer()));
            self.caps_told.retain(|earlier| earlier.0 == told.0);
            let is_first = !self.caps_told.contains(&told);
            self.caps_told.extend(is_first.then_some(told));
            is_first
        } else {
            let told = (turn.request.root, reason.clone());
            self.last_failure.replace(told.clone()) != Some(told)
        };
        let is_unfinished =
            ended.line.is_some() && matches!(failure, Some(Failure::Cap(_) | Failure::Model(LlmError::Length)));
        if is_news || is_unfinished {
            let (name, cause) = (&voice.name, cx.explain(reason, room.language));
            let text = if is_unfinished {
                say!(room.language, hub::turn_unfinished, name, cause)
            } else {
                say!(room.language, hub::turn_failed, name, cause)
            };
            room.notices.push(cx, WaitingNotice::new(cx, (turn.request.line, turn.after, voice.id.as_str()), text));
        }
    }
}
