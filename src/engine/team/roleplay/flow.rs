//! What happens next: every change of phase, by a reply, a failure or a button.

use super::faults;
use super::markers::{self, Label, Reading};
use super::{Kind, Outcome, Phase, Roleplay, Turn};
use crate::domain::limits::{MIB, REPLY_BYTES};
use crate::domain::say;
use crate::engine::team::ending::Fault;
use crate::engine::team::{Ask, Button, Ending, Failure, Report, Step, TeamFormat, Verdict};

const IDLE_ROUNDS: u32 = 3;
/// These bound the saved run, however often it is continued.
const TOTAL_ROUNDS: u32 = 100;
const TOTAL_BYTES: usize = 2 * MIB;
/// A reply that gets this far has lost its way.
const TURN_BYTES: usize = 20_000;
const DRAFT_BYTES: usize = 64_000;
/// Just under what is read of any reply, so that a longer program is noticed and not cut in silence.
const PROGRAM_BYTES: usize = REPLY_BYTES - 8192;

impl Roleplay {
    pub(super) fn step(&self) -> Step {
        let player = self.player(self.phase);
        let say =
            |text: Option<&str>| Step::Say { actor: player.actor.clone(), text: text.unwrap_or_default().to_owned() };
        match self.phase {
            Phase::Finished => Step::Rest,
            _ if self.basics.paused => Step::Rest,
            Phase::Wait => Step::AskStarter(self.questions.clone()),
            Phase::Test => self.workspace().program().map_or(Step::Rest, Step::Test),
            Phase::ShowTest => say(self.texts(Kind::TestRun).next_back()),
            Phase::Recite => say(self.result()),
            Phase::Close => Step::Close(self.closing()),
            phase => Step::Ask(vec![Ask {
                called: player.called(),
                actor: player.actor,
                is_streamed: !matches!(phase, Phase::Question | Phase::Cast | Phase::Write),
                reserved: phase == Phase::Write,
                max_bytes: match phase.read_as() {
                    Phase::Solve if self.code.is_some() => PROGRAM_BYTES,
                    Phase::Solve => DRAFT_BYTES,
                    _ => TURN_BYTES,
                },
                queries: self.queries(),
                calculates: matches!(phase, Phase::Review | Phase::Recheck),
            }]),
        }
    }

    fn queries(&self) -> Vec<String> {
        let instruction =
            self.texts(Kind::Instruction).next_back().map(|text| Reading::whole(text, Phase::Instruct).body());
        match self.phase {
            Phase::Cast => Vec::new(),
            _ => self.basics.queries().into_iter().chain(instruction).collect(),
        }
    }

    pub(super) fn take(&mut self, report: &Report) -> Verdict {
        match (self.phase, report) {
            (Phase::ShowTest, Report::Said) => self.advance(),
            (Phase::Recite, Report::Said) => self.enter(Phase::Close),
            (Phase::Wait | Phase::Test | Phase::ShowTest | Phase::Recite | Phase::Close | Phase::Finished, _)
            | (_, Report::Said) => {}
            (_, Report::Answer(reply)) => return self.answer(reply),
            (_, Report::RanOn) if self.retries(Fault::Endless) => return Verdict::Retry,
            (Phase::Instruct | Phase::Solve, Report::RanOn) => self.give_up(Fault::Endless),
            // The other steps can be done without, as if they had said nothing.
            (_, Report::RanOn) => return self.answer(""),
            (Phase::Write, Report::Failed(Failure::Model(cause) | Failure::Budget(cause))) => {
                self.collect(Some(cause.clone()));
            }
            (_, Report::Failed(failure)) => self.end(failure.clone().into()),
        }
        Verdict::Hide
    }

    fn answer(&mut self, reply: &str) -> Verdict {
        let reading = Reading::whole(reply, self.phase.read_as());
        match self.phase {
            Phase::Question => self.take_questions(reply),
            Phase::Cast => self.take_cast(reply),
            Phase::Specify => self.take_specified(&reading.body()),
            Phase::Plan => self.take_plan(reading.body()),
            Phase::Instruct => self.take_instruction(&reading, markers::says_done(reply)),
            Phase::Solve => self.take_solution(&reading),
            Phase::Review | Phase::Recheck => self.take_review(reading.body()),
            Phase::Fix => self.take_fix(&reading),
            _ => self.take_summary(&reading.body()),
        }
    }

    pub(super) fn take_press(&mut self, button: Button) -> bool {
        let applies = match button {
            Button::Skip => self.phase == Phase::Wait,
            _ => self.basics.buttons(self.stage(), self.can_continue()).contains(&button),
        };
        match button {
            _ if !applies => return false,
            Button::Pause => self.basics.paused = true,
            Button::Resume => self.basics.paused = false,
            Button::WrapUp => (self.basics.paused, self.basics.wrapping_up) = (false, true),
            Button::Skip => self.phase_is_over(),
            Button::Stop => {
                self.basics.paused = false;
                self.end(Ending::Stopped);
            }
            Button::Continue => {
                self.last_round = (self.rounds() + self.allowance).min(TOTAL_ROUNDS);
                self.continued_at = Some(self.turns.len());
                (self.basics.ending, self.idle_rounds, self.is_called_done) = (None, 0, false);
                self.awaited
                    .retain(|phase| matches!(phase, Phase::Question | Phase::Specify | Phase::Plan | Phase::Review));
                self.check_afresh();
                self.advance();
            }
        }
        true
    }

    pub(super) fn can_continue(&self) -> bool {
        self.rounds() < TOTAL_ROUNDS && !self.is_full()
    }

    pub(super) fn has_rounds_left(&self) -> bool {
        self.rounds() < self.last_round && !self.is_full()
    }

    fn is_full(&self) -> bool {
        self.turns.iter().map(|turn| turn.text.len()).sum::<usize>() > TOTAL_BYTES
    }

    /// Whether `Continue` was pressed and no work has been done since.
    pub(super) fn just_continued(&self) -> bool {
        let since = self.continued_at.and_then(|at| self.turns.get(at..));
        since.is_some_and(|turns| turns.iter().all(|turn| turn.kind == Kind::TestRun)) && self.rounds() > 0
    }

    /// Moves on to whatever is due.
    pub(super) fn advance(&mut self) {
        let awaited = |phases: &[Phase]| phases.iter().copied().find(|phase| self.awaited.contains(phase));
        if self.turns.last().is_some_and(|turn| turn.kind == Kind::Instruction) {
            self.enter(Phase::Solve);
        } else if self.needs_test_run() {
            self.enter(Phase::Test);
        } else if self.basics.wrapping_up {
            self.end(Ending::WrappedUp);
        } else if let Some(phase) = awaited(&[Phase::Question, Phase::Wait, Phase::Fix]) {
            self.enter(phase);
        } else if self.assistant.is_none() || self.user.is_none() {
            self.enter(Phase::Cast);
        } else if self.has_rounds_left() && !self.is_called_done {
            self.enter(awaited(&[Phase::Specify, Phase::Plan]).unwrap_or(Phase::Instruct));
        } else if self.checks.should_repair() {
            self.enter(Phase::Fix);
        } else if let Some(phase) = awaited(&[Phase::Review, Phase::Recheck]) {
            self.enter(phase);
        } else if self.is_called_done {
            self.end(Ending::Done);
        } else {
            self.end(if self.is_full() { Ending::Full } else { Ending::RoundLimit });
        }
    }

    /// Moves on from a phase that comes once.
    pub(super) fn phase_is_over(&mut self) {
        self.awaited.retain(|&phase| phase != self.phase);
        self.advance();
    }

    /// Spends the current step's one retry on `fault`, if it is still there to spend.
    pub(super) fn retries(&mut self, fault: Fault) -> bool {
        self.correction.replace(fault).is_none()
    }

    fn take_instruction(&mut self, reading: &Reading, says_done: bool) -> Verdict {
        let (fault, language) = (faults::of_instruction(reading, self.texts(Kind::Instruction)), self.basics.language);
        // Beside a real instruction the token is premature: the work asked for has yet to be done.
        if says_done && (fault.is_some() || !reading.has(Label::Instruction)) {
            return self.take_done();
        }
        match fault {
            None => {
                self.idle_rounds = 0;
                self.add_turn(Kind::Instruction, reading.standard(Label::Instruction, language));
                self.advance();
                return Verdict::Show(reading.shown(language));
            }
            Some(_) if self.basics.wrapping_up => self.advance(),
            Some(fault) if self.retries(fault) => return Verdict::Retry,
            Some(Fault::NoInstruction) if self.idle_rounds + 1 >= IDLE_ROUNDS => self.end(Ending::NoInstruction),
            // The assistant has nothing to answer, so the round passes without it.
            Some(Fault::NoInstruction) => {
                self.idle_rounds += 1;
                self.advance();
            }
            Some(fault) => self.give_up(fault),
        }
        Verdict::Hide
    }

    fn take_done(&mut self) -> Verdict {
        let early = self.rounds() == 0 || self.just_continued();
        let was_steered = self.basics.remarks.steered_meanwhile;
        if !self.basics.wrapping_up && (was_steered || (early && self.retries(Fault::EarlyDone))) {
            return Verdict::Retry;
        }
        self.is_called_done = true;
        match () {
            () if self.rounds() == 0 => self.give_up(Fault::EarlyDone),
            () if self.basics.wrapping_up => self.end(Ending::Done),
            () => self.advance(),
        }
        Verdict::Hide
    }

    fn take_solution(&mut self, reading: &Reading) -> Verdict {
        let instruction = self.texts(Kind::Instruction).next_back().unwrap_or_default();
        match faults::of_solution(reading, instruction, self.texts(Kind::Solution)) {
            None => {
                self.add_work(Kind::Solution, reading);
                self.advance();
                Verdict::Show(reading.shown(self.basics.language))
            }
            Some(fault) if self.retries(fault) => Verdict::Retry,
            Some(fault) => {
                self.give_up(fault);
                Verdict::Hide
            }
        }
    }

    fn take_summary(&mut self, text: &str) -> Verdict {
        match faults::of_work(text) {
            None => {
                let result = self.assemble(text);
                self.outcome = Some(Outcome::Assembled(result.clone()));
                self.enter(Phase::Close);
                Verdict::Show(result)
            }
            Some(fault) if self.retries(fault) => Verdict::Retry,
            Some(_) => {
                self.collect(Some(say!(self.basics.language, roleplay::nothing_written)));
                Verdict::Hide
            }
        }
    }

    pub(super) fn add_turn(&mut self, kind: Kind, text: String) {
        self.turns.push(Turn { kind, text, line: None });
    }

    pub(super) fn add_work(&mut self, kind: Kind, reading: &Reading) {
        let files = self.workspace().files();
        self.add_turn(kind, reading.standard(Label::Solution, self.basics.language));
        if self.workspace().files() != files {
            self.checks.forget_test_run();
        }
    }

    fn give_up(&mut self, fault: Fault) {
        self.end(Ending::Fault { by: self.player(self.phase).actor.name, fault });
    }

    fn end(&mut self, ending: Ending) {
        match ending {
            _ if self.rounds() == 0 => self.enter(Phase::Close),
            Ending::Stopped => self.enter(Phase::Close),
            Ending::Model(_) => self.collect(None),
            _ => self.enter(Phase::Write),
        }
        (self.basics.wrapping_up, self.basics.ending) = (false, Some(ending));
    }

    fn collect(&mut self, cause: Option<String>) {
        self.outcome = Some(Outcome::Collected { text: self.assemble(""), cause });
        self.enter(Phase::Recite);
    }

    pub(super) fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.correction = None;
    }
}
