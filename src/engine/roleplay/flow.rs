//! What happens next: every change of phase, by a reply, a failure or a button.

use super::faults::{self, Fault};
use super::markers::{self, Label, Reading};
use super::{Ask, Button, Ending, Failure, Kind, Outcome, Phase, Roleplay, Step, Turn, Verdict, pattern};
use crate::domain::say;

const IDLE_ROUNDS: u32 = 3;
const OBJECTION_ROUNDS: u32 = 2;
/// Bounds the saved run, however often it is continued.
const TOTAL_ROUNDS: u32 = 100;
/// A reply that gets this far has lost its way. The result may hold several solutions whole.
const TURN_BYTES: usize = 20_000;
const RESULT_BYTES: usize = 64_000;

impl Roleplay {
    /// The step to take now that no call is in flight.
    pub fn begin_step(&mut self) -> Step {
        // The prompt is built after this moment, so it will hold all that has been heard.
        self.remarks.steered_meanwhile = false;
        if self.wrapping_up && self.phase != Phase::Solve {
            self.advance();
        }
        self.step()
    }

    pub fn step(&self) -> Step {
        let actor = self.actor(self.phase);
        match self.phase {
            Phase::Finished => Step::Finished,
            _ if self.paused => Step::Paused,
            Phase::Recite => Step::Say { actor, text: self.result().unwrap_or_default().to_owned() },
            Phase::Close => Step::Close(self.closing()),
            Phase::Write => Step::Ask(Ask { actor, shown: true, reserved: true, max_bytes: RESULT_BYTES }),
            phase => Step::Ask(Ask { actor, shown: phase != Phase::Cast, reserved: false, max_bytes: TURN_BYTES }),
        }
    }

    /// What to show of a reply that is still arriving. It grows with the reply.
    pub fn view(&self, reply_so_far: &str) -> String {
        Reading::so_far(reply_so_far, self.phase).shown(self.language)
    }

    /// Counts what a call cost, however it ended.
    pub fn spend(&mut self, tokens: u64) {
        self.tokens = self.tokens.saturating_add(tokens);
    }

    /// Takes the reply to the current [`Ask`].
    pub fn answer(&mut self, reply: &str) -> Verdict {
        let reading = Reading::whole(reply, self.phase);
        match self.phase {
            Phase::Cast => self.take_cast(reply),
            Phase::Specify => self.take_specified(&reading.body()),
            Phase::Plan => self.take_plan(reading.body()),
            Phase::Instruct => self.take_instruction(&reading, markers::says_done(reply)),
            Phase::Solve => self.take_solution(&reading),
            Phase::Review => self.take_review(reading.body()),
            Phase::Write => self.take_result(reading.body()),
            Phase::Recite | Phase::Close | Phase::Finished => Verdict::Hide,
        }
    }

    /// The reply to the current [`Ask`] would not end.
    pub fn ran_on(&mut self) -> Verdict {
        let phase = self.phase;
        match phase {
            Phase::Recite | Phase::Close | Phase::Finished => Verdict::Hide,
            _ if self.retries(Fault::Endless) => Verdict::Retry,
            Phase::Instruct | Phase::Solve => {
                self.give_up(Fault::Endless);
                Verdict::Hide
            }
            // A helper can be done without, as if it had said nothing.
            _ => self.answer(""),
        }
    }

    /// The current [`Ask`] cannot be answered.
    pub fn fail(&mut self, failure: Failure) {
        match (self.phase, failure) {
            (Phase::Recite | Phase::Close | Phase::Finished, _) => {}
            (Phase::Write, Failure::Model(cause) | Failure::Budget(cause)) => self.collect(Some(cause)),
            (_, Failure::Model(cause)) => self.end(Ending::Model(cause)),
            (_, Failure::Budget(cause)) => self.end(Ending::Budget(cause)),
        }
    }

    pub fn said(&mut self) {
        if self.phase == Phase::Recite {
            self.enter(Phase::Close);
        }
    }

    pub fn closed(&mut self) {
        if self.phase == Phase::Close {
            self.paused = false;
            self.enter(Phase::Finished);
        }
    }

    /// Whether the button applied. Only `Stop` abandons a call in flight; after the others its answer is still due.
    pub fn press(&mut self, button: Button) -> bool {
        if !self.buttons().contains(&button) {
            return false;
        }
        self.paused = button == Button::Pause;
        match button {
            Button::Pause | Button::Resume => {}
            Button::WrapUp => self.wrapping_up = true,
            Button::Stop => self.end(Ending::Stopped),
            Button::Continue => {
                self.last_round = (self.rounds() + self.allowance).min(TOTAL_ROUNDS);
                self.continued_at = Some(self.turns.len());
                self.ending = None;
                self.idle_rounds = 0;
                self.advance();
            }
        }
        true
    }

    pub(super) fn buttons(&self) -> Vec<Button> {
        if self.is_finished() {
            return self.can_continue().then_some(Button::Continue).into_iter().collect();
        }
        let pause = if self.paused { Button::Resume } else { Button::Pause };
        let wrap_up = (self.ending.is_none() && !self.wrapping_up).then_some(Button::WrapUp);
        let stop = (self.phase != Phase::Close).then_some(Button::Stop);
        [Some(pause), wrap_up, stop].into_iter().flatten().collect()
    }

    pub(super) fn can_continue(&self) -> bool {
        self.rounds() < TOTAL_ROUNDS
    }

    /// Whether `Continue` was pressed and no work has been done since.
    pub(super) fn just_continued(&self) -> bool {
        self.continued_at == Some(self.turns.len()) && self.rounds() > 0
    }

    /// Moves on to whatever is due.
    pub(super) fn advance(&mut self) {
        let helper = [Phase::Specify, Phase::Plan].into_iter().find(|phase| self.awaited.contains(phase));
        if self.turns.last().is_some_and(|turn| turn.kind == Kind::Instruction) {
            self.enter(Phase::Solve);
        } else if self.wrapping_up {
            self.end(Ending::WrappedUp);
        } else if self.assistant.is_none() || self.user.is_none() {
            self.enter(Phase::Cast);
        } else if self.rounds() < self.last_round {
            self.enter(helper.unwrap_or(Phase::Instruct));
        } else {
            let mut this_stretch = self.turns.iter().skip(self.continued_at.unwrap_or(0));
            let reviewed = this_stretch.any(|turn| turn.kind == Kind::Objection);
            self.end(if reviewed { Ending::Reviewed } else { Ending::RoundLimit });
        }
    }

    /// Spends the current step's one retry on `fault`, if it is still there to spend.
    pub(super) fn retries(&mut self, fault: Fault) -> bool {
        self.correction.replace(fault).is_none()
    }

    fn take_instruction(&mut self, reading: &Reading, says_done: bool) -> Verdict {
        let fault = faults::of_instruction(reading, self.texts(Kind::Instruction));
        // Beside a real instruction the token is premature: the work asked for has yet to be done.
        if says_done && (fault.is_some() || !reading.has(Label::Instruction)) {
            return self.take_done();
        }
        match fault {
            None => {
                self.idle_rounds = 0;
                self.accept(Kind::Instruction, reading.standard(Label::Instruction, self.language));
                return Verdict::Show(reading.shown(self.language));
            }
            Some(_) if self.wrapping_up => self.advance(),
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
        if !self.wrapping_up && (self.remarks.steered_meanwhile || (early && self.retries(Fault::EarlyDone))) {
            return Verdict::Retry;
        }
        if self.rounds() == 0 {
            self.give_up(Fault::EarlyDone);
        } else if self.awaited.contains(&Phase::Review) && !self.wrapping_up {
            self.enter(Phase::Review);
        } else {
            self.end(Ending::Done);
        }
        Verdict::Hide
    }

    fn take_solution(&mut self, reading: &Reading) -> Verdict {
        let instruction = self.texts(Kind::Instruction).next_back().unwrap_or_default();
        match faults::of_solution(reading, instruction, self.texts(Kind::Solution)) {
            None => {
                self.accept(Kind::Solution, reading.standard(Label::Solution, self.language));
                Verdict::Show(reading.shown(self.language))
            }
            Some(fault) if self.retries(fault) => Verdict::Retry,
            Some(fault) => {
                self.give_up(fault);
                Verdict::Hide
            }
        }
    }

    fn take_review(&mut self, text: String) -> Verdict {
        let fault = faults::of_work(&text);
        if fault.is_some_and(|fault| self.retries(fault)) {
            return Verdict::Retry;
        }
        self.awaited.retain(|&phase| phase != Phase::Review);
        let approves =
            pattern!(r"(?i)^\W*(?:(?:i have )?no objections?|没有异议|无异议)[*_]*(?:[.!。！]|\s*$)").is_match(&text);
        if fault.is_none() && !approves {
            self.last_round = self.last_round.min(self.rounds() + OBJECTION_ROUNDS);
            self.accept(Kind::Objection, text.clone());
        } else if self.remarks.steered_meanwhile {
            self.advance();
        } else {
            self.end(Ending::Done);
        }
        if fault.is_none() { Verdict::Show(text) } else { Verdict::Hide }
    }

    fn take_result(&mut self, text: String) -> Verdict {
        match faults::of_work(&text) {
            None => {
                self.outcome = Some(Outcome::Written(text.clone()));
                self.enter(Phase::Close);
                Verdict::Show(text)
            }
            Some(fault) if self.retries(fault) => Verdict::Retry,
            Some(_) => {
                self.collect(Some(say!(self.language, roleplay::nothing_written)));
                Verdict::Hide
            }
        }
    }

    fn accept(&mut self, kind: Kind, text: String) {
        self.turns.push(Turn { kind, text, line: None });
        self.advance();
    }

    fn give_up(&mut self, fault: Fault) {
        self.end(Ending::Fault { by: self.actor(self.phase).name, fault });
    }

    fn end(&mut self, ending: Ending) {
        match ending {
            _ if self.rounds() == 0 => self.enter(Phase::Close),
            Ending::Stopped => self.enter(Phase::Close),
            Ending::Model(_) => self.collect(None),
            _ => self.enter(Phase::Write),
        }
        self.wrapping_up = false;
        self.ending = Some(ending);
    }

    fn collect(&mut self, cause: Option<String>) {
        self.outcome = Some(Outcome::Collected { text: self.solutions_so_far(), cause });
        self.enter(Phase::Recite);
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.correction = None;
    }
}
