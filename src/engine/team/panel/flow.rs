//! What happens next in a panel: after a reply, a failure or a button.

use super::{Panel, Phase, Speech};
use crate::domain::{MessageId, PersonaId, say};
use crate::engine::team::fitting::letters;
use crate::engine::team::{Actor, Ask, Button, Ending, Failure, Report, Step, TeamFormat, Verdict};

/// Bounds the saved run, however often it is continued.
const TOTAL_ROUNDS: usize = 20;
/// A reply that gets this far has lost its way.
const REPLY_BYTES: usize = 20_000;

impl Panel {
    pub(super) fn step(&self) -> Step {
        let ask = |actor: Actor, called| Ask {
            actor,
            called,
            is_streamed: false,
            reserved: self.phase == Phase::Write,
            max_bytes: REPLY_BYTES,
            queries: if self.phase == Phase::Cast { Vec::new() } else { self.basics.queries() },
            calculates: false,
        };
        match self.phase {
            Phase::Finished => Step::Rest,
            _ if self.basics.paused => Step::Rest,
            Phase::Cast | Phase::Write => Step::Ask(vec![ask(self.chair(), self.chair().name.to_string())]),
            Phase::Recite => Step::Say { actor: self.chair(), text: self.result.clone().unwrap_or_default() },
            Phase::Close => Step::Close(self.closing()),
            Phase::Discuss => {
                let round = || self.members.iter().map(|it| &it.player).zip(self.rounds.last().into_iter().flatten());
                let awaited = round().filter(|(_, speech)| **speech == Speech::Awaited);
                let asks: Vec<_> = awaited.map(|(player, _)| ask(player.actor.clone(), player.called())).collect();
                let say = round().find_map(|(player, speech)| match speech {
                    Speech::HeldBack(text) => Some(Step::Say { actor: player.actor.clone(), text: text.clone() }),
                    _ => None,
                });
                say.filter(|_| asks.is_empty()).unwrap_or(Step::Ask(asks))
            }
        }
    }

    pub(super) fn take(&mut self, actor: &PersonaId, report: &Report, line: Option<MessageId>) -> Verdict {
        let is_unusable =
            matches!(report, Report::RanOn) || matches!(report, Report::Answer(text) if letters(text).is_empty());
        let was_retried = self.retried.extract_if(.., |id| id == actor).count() > 0;
        if is_unusable && !was_retried {
            self.retried.push(actor.clone());
            return Verdict::Retry;
        }
        let nothing = Report::Failed(Failure::Model(say!(self.basics.language, roleplay::nothing_written)));
        match (self.phase, if is_unusable { &nothing } else { report }) {
            (Phase::Cast, _) if is_unusable => self.take_cast(""),
            (Phase::Cast, Report::Answer(text)) => self.take_cast(text),
            (Phase::Cast, Report::Failed(failure)) => self.end(failure.clone().into()),
            (Phase::Discuss, report) => return self.take_speech(actor, report, line),
            (Phase::Write, Report::Answer(text)) => {
                let result = self.assemble(text);
                (self.result, self.unwritten, self.phase) = (Some(result.clone()), None, Phase::Close);
                return Verdict::Show(result);
            }
            (Phase::Write, Report::Failed(Failure::Model(cause) | Failure::Budget(cause))) => {
                (self.result, self.unwritten) = (Some(self.assemble("")), Some(cause.clone()));
                self.phase = Phase::Recite;
            }
            (Phase::Recite, Report::Said) => self.phase = Phase::Close,
            _ => {}
        }
        Verdict::Hide
    }

    fn take_speech(&mut self, actor: &PersonaId, report: &Report, line: Option<MessageId>) -> Verdict {
        let Some(speech) = self.seat_of(actor).and_then(|seat| self.rounds.last_mut()?.get_mut(seat)) else {
            return Verdict::Hide;
        };
        match (&*speech, report) {
            (Speech::Awaited, Report::Answer(text)) => {
                *speech = Speech::HeldBack(text.clone());
                return Verdict::HoldBack;
            }
            (Speech::Awaited, Report::Failed(failure @ (Failure::Model(cause) | Failure::Budget(cause)))) => {
                *speech = Speech::Failed { cause: cause.clone(), is_for_budget: matches!(failure, Failure::Budget(_)) };
            }
            (Speech::HeldBack(text), Report::Said) => *speech = Speech::Said { text: text.clone(), line },
            _ => {}
        }
        self.advance();
        Verdict::Hide
    }

    /// Moves on if the round is over and posted.
    fn advance(&mut self) {
        let Some(round) = self.rounds.last() else { return };
        if round.iter().any(|speech| matches!(speech, Speech::Awaited | Speech::HeldBack(_))) {
            return;
        }
        let failure = |for_budget: bool| {
            round.iter().find_map(|speech| match speech {
                Speech::Failed { cause, is_for_budget } if *is_for_budget == for_budget => Some(cause.clone()),
                _ => None,
            })
        };
        // One position alone leaves nothing to vote on.
        let is_too_few = round.iter().filter_map(Speech::text).count() < if self.rounds.len() == 1 { 2 } else { 1 };
        match (failure(true), failure(false).filter(|_| is_too_few)) {
            (Some(cause), _) => self.end(Ending::Budget(cause)),
            (None, Some(cause)) => self.end(Ending::Model(cause)),
            _ if self.rounds.len() > 1 => self.end(Ending::Voted),
            _ if self.basics.wrapping_up => self.end(Ending::WrappedUp),
            _ => self.begin_round(),
        }
    }

    pub(super) fn begin_round(&mut self) {
        let takes_part = |seat: usize| self.rounds.first().is_none_or(|positions| positions[seat].text().is_some());
        let round = (0..self.members.len()).map(|seat| if takes_part(seat) { Speech::Awaited } else { Speech::Absent });
        self.rounds.push(round.collect());
        self.phase = Phase::Discuss;
    }

    pub(super) fn wrap_up_between_rounds(&mut self) {
        let is_unbegun =
            |round: &mut Vec<Speech>| round.iter().all(|it| matches!(it, Speech::Awaited | Speech::Absent));
        if self.basics.wrapping_up && (self.phase == Phase::Cast || self.rounds.pop_if(is_unbegun).is_some()) {
            self.end(Ending::WrappedUp);
        }
    }

    pub(super) fn take_press(&mut self, button: Button) -> bool {
        if !self.basics.buttons(self.stage(), self.can_continue()).contains(&button) {
            return false;
        }
        self.basics.paused = button == Button::Pause;
        match button {
            Button::Pause | Button::Resume | Button::Skip => {}
            Button::WrapUp => self.basics.wrapping_up = true,
            Button::Stop => self.end(Ending::Stopped),
            Button::Continue => self.go_on(),
        }
        true
    }

    /// Finishes a round that was cut short, or else has the members challenge and vote again.
    fn go_on(&mut self) {
        (self.basics.ending, self.retried) = (None, Vec::new());
        let lacks_positions = self.rounds.len() == 1 && self.said_in(0).count() < 2;
        let is_unfinished = |speech: &Speech| matches!(speech, Speech::Awaited | Speech::HeldBack(_));
        match self.rounds.last_mut() {
            _ if self.members.is_empty() => self.phase = Phase::Cast,
            Some(round) if lacks_positions || round.iter().any(is_unfinished) => {
                round.iter_mut().filter(|it| matches!(it, Speech::Failed { .. })).for_each(|it| *it = Speech::Awaited);
                self.phase = Phase::Discuss;
            }
            _ => self.begin_round(),
        }
    }

    pub(super) fn can_continue(&self) -> bool {
        self.rounds.len() < TOTAL_ROUNDS
    }

    fn end(&mut self, ending: Ending) {
        let has_result = ending != Ending::Stopped && self.said_in(0).next().is_some();
        self.phase = if has_result { Phase::Write } else { Phase::Close };
        (self.basics.wrapping_up, self.basics.ending, self.retried) = (false, Some(ending), Vec::new());
    }
}
