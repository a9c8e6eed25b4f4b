//! How the work is checked: by the critic, and by running its code. The result says what came of both.

use serde::{Deserialize, Serialize};

use super::markers::Reading;
use super::{Kind, Phase, Roleplay, faults};
use crate::domain::say;
use crate::engine::team::fences::fenced;
use crate::engine::team::{TestRun, Verdict, pattern};

/// How often tests that still fail when the rounds are over go back to the assistant.
const REPAIRS: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checks {
    has_critic: bool,
    pub can_run_code: bool,
    review: Review,
    /// Of the files as they are now.
    test_run: Option<Tested>,
    repairs: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Review {
    #[default]
    NotDone,
    Approved,
    Objected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Tested {
    /// What the result says of it.
    statement: String,
    failed: bool,
    had_tests: bool,
}

impl Checks {
    pub fn new(has_critic: bool, can_run_code: bool) -> Self {
        Self { has_critic, can_run_code, ..Self::default() }
    }

    pub fn forget_test_run(&mut self) {
        self.test_run = None;
    }

    pub fn has_failed(&self) -> bool {
        self.test_run.as_ref().is_some_and(|run| run.failed)
    }

    /// A program without tests may fail only because it was given no arguments.
    pub fn should_repair(&self) -> bool {
        self.repairs < REPAIRS && self.test_run.as_ref().is_some_and(|run| run.failed && run.had_tests)
    }
}

impl Roleplay {
    /// Further work is to be checked as the first was.
    pub(super) fn check_afresh(&mut self) {
        self.checks.repairs = 0;
        if self.checks.review == Review::Approved {
            self.checks.review = Review::NotDone;
        }
        if self.checks.has_critic && !self.awaited.contains(&Phase::Review) {
            self.awaited.push(Phase::Review);
        }
    }

    pub(super) fn needs_test_run(&self) -> bool {
        self.checks.can_run_code && self.checks.test_run.is_none() && self.workspace().program().is_some()
    }

    pub(super) fn take_test_run(&mut self, run: TestRun) {
        let Some(program) = self.workspace().program().filter(|_| self.phase == Phase::Test) else { return };
        let (language, had_tests, entry) = (self.basics.language, !program.tests.is_empty(), program.entry);
        let (statement, failed, output) = match run {
            TestRun::NotRun(reason) => (say!(language, roleplay::could_not_run, reason), false, String::new()),
            TestRun::Ran { succeeded, ending, output } => {
                let statement = match (had_tests, succeeded) {
                    (true, true) => say!(language, roleplay::tests_passed),
                    (true, false) => say!(language, roleplay::tests_failed, ending),
                    (false, _) => say!(language, roleplay::ran_without_tests, entry, ending),
                };
                (statement, !succeeded, output)
            }
        };
        let text =
            if output.is_empty() { statement.clone() } else { format!("{statement}\n{}", fenced("text", &output)) };
        self.checks.test_run = Some(Tested { statement, failed, had_tests });
        self.add_turn(Kind::TestRun, text);
        self.enter(Phase::ShowTest);
    }

    pub(super) fn take_review(&mut self, text: String) -> Verdict {
        let fault = faults::of_work(&text);
        if fault.is_some_and(|fault| self.retries(fault)) {
            return Verdict::Retry;
        }
        // Only the done token brings the critic before the rounds are over. Steering that it has not seen gets another.
        self.is_called_done = self.has_rounds_left() && !self.basics.remarks.steered_meanwhile;
        if fault.is_some() {
            self.phase_is_over();
            return Verdict::Hide;
        }
        let is_approval = approves(&text);
        self.checks.review = if is_approval { Review::Approved } else { Review::Objected };
        self.add_turn(if is_approval { Kind::Approval } else { Kind::Objection }, text.clone());
        if !is_approval && self.phase == Phase::Review {
            self.awaited.extend([Phase::Fix, Phase::Recheck]);
        }
        self.phase_is_over();
        Verdict::Show(text)
    }

    /// A fix that fails twice is done without, and what it was for stays open.
    pub(super) fn take_fix(&mut self, reading: &Reading) -> Verdict {
        let fault = faults::of_solution(reading, self.request(), std::iter::empty());
        if fault.is_some_and(|fault| self.retries(fault)) {
            return Verdict::Retry;
        }
        let is_for_critic = self.awaited.contains(&Phase::Fix);
        self.checks.repairs += u32::from(!is_for_critic);
        self.is_called_done &= !self.basics.remarks.steered_meanwhile;
        match fault {
            None => self.add_work(Kind::Fix, reading),
            Some(_) if is_for_critic => self.awaited.retain(|&phase| phase != Phase::Recheck),
            Some(_) => {}
        }
        self.phase_is_over();
        if fault.is_none() { Verdict::Show(reading.shown(self.basics.language)) } else { Verdict::Hide }
    }

    /// The turn that the assistant is to answer.
    pub(super) fn request(&self) -> &str {
        let kind = match self.phase {
            Phase::Fix if self.awaited.contains(&Phase::Fix) => Kind::Objection,
            Phase::Fix => Kind::TestRun,
            _ => Kind::Instruction,
        };
        self.texts(kind).next_back().unwrap_or_default()
    }

    /// What the critic last objected to, unless it has since found that settled.
    pub(super) fn open_objections(&self) -> Option<&str> {
        let is_last = self.turns.last().is_some_and(|turn| turn.kind == Kind::Objection);
        self.texts(Kind::Objection).next_back().filter(|_| is_last || self.checks.review == Review::Objected)
    }

    /// What the run of the current files printed.
    pub(super) fn test_output(&self) -> Option<&str> {
        self.checks.test_run.as_ref().and(self.texts(Kind::TestRun).next_back())
    }

    /// Whether the code was run, if there is any.
    pub(super) fn statement_on_code(&self) -> Option<String> {
        let (language, is_python) = (self.basics.language, self.workspace().program().is_some());
        match &self.checks.test_run {
            Some(run) => Some(run.statement.clone()),
            None if !is_python && self.code.is_none() => None,
            None if !is_python && self.checks.can_run_code => Some(say!(language, roleplay::only_python_runs)),
            None => Some(say!(language, roleplay::not_run)),
        }
    }

    pub(super) fn statement_on_review(&self) -> Option<String> {
        let language = self.basics.language;
        match (self.open_objections(), self.checks.review) {
            (Some(text), _) if self.awaited.contains(&Phase::Recheck) => {
                Some(say!(language, roleplay::objections_unchecked, text))
            }
            (Some(text), _) => Some(say!(language, roleplay::objections_open, text)),
            (None, Review::NotDone) if self.checks.has_critic => Some(say!(language, roleplay::not_reviewed)),
            (None, _) => None,
        }
    }
}

/// The words may follow those with which the critic announced its sums.
fn approves(review: &str) -> bool {
    let words = pattern!(
        r"(?im)(?:^|[.!。！])\W*(?:(?:i have )?no (?:further )?objections?|没有异议|无异议)[*_]*(?:[.!。！]|\s*$)"
    );
    words.is_match(review) && !pattern!(r"(?m)^\W*1[.)、]").is_match(review)
}
