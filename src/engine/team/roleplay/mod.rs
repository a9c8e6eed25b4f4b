//! One CAMEL run: an AI user instructs, an AI assistant works, a critic checks, and the program assembles the result.
//!
//! ```text
//! Question -> Wait -> Cast -> Specify -> Plan -> (Instruct -> Solve)... -> Review -> Fix -> Recheck -> Write -> Close
//! ```
//!
//! Where code can be run, `Test` and `ShowTest` follow each `Solve` or `Fix` that changes a file.

mod amendments;
mod brief;
mod checking;
mod faults;
mod flow;
mod markers;
mod memory;
mod preparation;
mod prompts;
mod report;
mod result;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::amendments::Lines;
pub use self::brief::Brief;
use self::checking::Checks;
use self::markers::Reading;
pub use self::markers::with_plain_labels;
use super::ending::Fault;
use super::player::Player;
use super::workspace::Workspace;
use super::{
    Actor, Basics, Button, Remark, Report, Role, Setting, Stage, Status, Step, TeamFormat, TeamPrompt, TestRun, Verdict,
};
use crate::domain::{MessageId, PersonaId, say};

/// The parts under which the assistant and the AI user speak if they are no personas.
const EXPERT: &str = "expert";
const CLIENT: &str = "client";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roleplay {
    #[serde(flatten)]
    basics: Basics,
    code: Option<String>,
    assistant: Option<Player>,
    user: Option<Player>,
    /// The phases that are still to come once each.
    awaited: Vec<Phase>,
    /// The rounds that the start, and each `Continue`, allows.
    allowance: u32,
    last_round: u32,
    /// How many turns there were when `Continue` was last pressed.
    continued_at: Option<usize>,

    phase: Phase,
    /// What was wrong with the first attempt at the current step.
    correction: Option<Fault>,
    /// Rounds running in which the AI user gave no instruction.
    idle_rounds: u32,
    /// The AI user has sent the done token since the last `Continue`.
    #[serde(default)]
    is_called_done: bool,

    /// What the starter was asked.
    #[serde(default)]
    questions: Vec<String>,
    specified: Option<String>,
    plan: Option<String>,
    turns: Vec<Turn>,
    #[serde(default)]
    checks: Checks,
    outcome: Option<Outcome>,
    #[serde(default)]
    lines: Lines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Question,
    Wait,
    Cast,
    Specify,
    Plan,
    Instruct,
    Solve,
    Test,
    ShowTest,
    Review,
    /// The assistant answers the critic, or tests that fail, with no instruction in between.
    Fix,
    Recheck,
    Write,
    /// The work is posted without a summary, because none could be written.
    Recite,
    Close,
    Finished,
}

/// An accepted reply, with its opening marker in the standard form and no closing one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Turn {
    kind: Kind,
    text: String,
    /// The line that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    line: Option<MessageId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Instruction,
    Solution,
    Objection,
    Approval,
    Fix,
    TestRun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    /// The work, with the writer's summary.
    Assembled(String),
    /// The work alone, and why the writer failed if it was tried.
    Collected { text: String, cause: Option<String> },
    /// Only in runs of older versions, whose writer wrote all of the result and its files.
    Written(String),
}

impl TeamFormat for Roleplay {
    fn basics(&self) -> &Basics {
        &self.basics
    }

    fn basics_mut(&mut self) -> &mut Basics {
        &mut self.basics
    }

    fn begin_step(&mut self) -> Step {
        // The prompt is built after this moment, so it will hold all that has been heard.
        self.basics.remarks.steered_meanwhile = false;
        if self.basics.wrapping_up && !matches!(self.phase, Phase::Solve | Phase::ShowTest) {
            self.advance();
        }
        // The code that was to be run may have been deleted since.
        if self.phase == Phase::Test && !self.needs_test_run() {
            self.advance();
        }
        self.step()
    }

    fn prompt(&self, _: &PersonaId, setting: &Setting<'_>) -> TeamPrompt {
        self.write_prompt(setting)
    }

    fn view(&self, reply_so_far: &str) -> String {
        Reading::so_far(reply_so_far, self.phase.read_as()).shown(self.basics.language)
    }

    fn report(&mut self, _: &PersonaId, report: &Report, line: Option<MessageId>) -> Verdict {
        let (phase, turns) = (self.phase, self.turns.len());
        let verdict = self.take(report);
        if let Some(line) = line {
            self.note_line(line, phase, turns);
        }
        verdict
    }

    fn holds_back(&self, _: &PersonaId) -> bool {
        false
    }

    fn tested(&mut self, run: TestRun) {
        self.take_test_run(run);
    }

    fn closed(&mut self) {
        if self.phase == Phase::Close {
            self.basics.paused = false;
            self.enter(Phase::Finished);
        }
    }

    fn press(&mut self, button: Button) -> bool {
        self.take_press(button)
    }

    fn hear(&mut self, remark: Remark) {
        self.basics.hear(remark, self.turns.len());
    }

    fn amend(&mut self, line: MessageId, text: Option<&str>) -> bool {
        self.amend_own(line, text) || self.basics.amend_remark(line, text, self.turns.len())
    }

    fn stage(&self) -> Stage {
        match self.phase {
            Phase::Wait => Stage::Waiting,
            Phase::Close => Stage::Closing,
            Phase::Finished => Stage::Finished,
            _ => Stage::Working,
        }
    }

    fn status(&self) -> Status {
        Status { text: self.status_text(), buttons: self.basics.buttons(self.stage(), self.can_continue()) }
    }

    fn result_line(&self) -> Option<MessageId> {
        self.lines.result
    }

    fn roles(&self) -> Vec<Role> {
        let Some((assistant, user)) = self.assistant.as_ref().zip(self.user.as_ref()) else { return Vec::new() };
        let Basics { language, task, .. } = &self.basics;
        let role = |(player, partner): (&Player, &Player)| {
            let (name, role, partner) = (player.called(), player.role(), partner.called());
            player.as_role(say!(*language, team::follow_up, name, role, partner, task))
        };
        [(assistant, user), (user, assistant)].map(role).into()
    }

    fn actor_with(&self, id: &PersonaId) -> Option<Actor> {
        let speaking =
            [Phase::Specify, Phase::Plan, Phase::Instruct, Phase::Solve, Phase::ShowTest, Phase::Review, Phase::Write];
        speaking.into_iter().map(|phase| self.player(phase).actor).find(|actor| actor.id == *id)
    }
}

impl Roleplay {
    /// The latest result. After `Continue` it stands until there is a new one.
    fn result(&self) -> Option<&str> {
        let (Outcome::Assembled(text) | Outcome::Collected { text, .. } | Outcome::Written(text)) =
            self.outcome.as_ref()?;
        Some(text)
    }

    /// Rounds that ended in a solution.
    fn rounds(&self) -> u32 {
        self.texts(Kind::Solution).count().try_into().unwrap_or(u32::MAX)
    }

    fn texts(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &str> {
        self.turns.iter().filter(move |turn| turn.kind == kind).map(|turn| turn.text.as_str())
    }

    fn workspace(&self) -> Workspace {
        let mut workspace = Workspace::default();
        for (index, turn) in self.turns.iter().enumerate().filter(|(_, turn)| turn.kind.is_work()) {
            workspace.revise(&Reading::whole(&turn.text, Phase::Solve).body(), index, self.code.as_deref());
        }
        workspace
    }

    /// Who speaks in `phase`.
    fn player(&self, phase: Phase) -> Player {
        let language = self.basics.language;
        let (player, part, name) = match phase {
            Phase::Question | Phase::Wait => (None, "interviewer", say!(language, roleplay::interviewer)),
            Phase::Cast => (None, "casting", say!(language, roleplay::casting)),
            Phase::Specify => (None, "specifier", say!(language, roleplay::specifier)),
            Phase::Plan => (None, "planner", say!(language, roleplay::planner)),
            Phase::Instruct => (self.user.as_ref(), CLIENT, say!(language, roleplay::client)),
            Phase::Solve | Phase::Fix => (self.assistant.as_ref(), EXPERT, say!(language, roleplay::expert)),
            Phase::Test | Phase::ShowTest => (None, "tester", say!(language, roleplay::tester)),
            Phase::Review | Phase::Recheck => (None, "critic", say!(language, roleplay::critic)),
            Phase::Write | Phase::Recite | Phase::Close | Phase::Finished => {
                (None, "writer", say!(language, roleplay::writer))
            }
        };
        player.cloned().unwrap_or_else(|| Actor::helper(part, &name).into())
    }
}

impl Phase {
    /// The phase whose markers its replies have.
    fn read_as(self) -> Self {
        if self == Self::Fix { Self::Solve } else { self }
    }
}

impl Kind {
    fn phase(self) -> Phase {
        match self {
            Self::Instruction => Phase::Instruct,
            Self::Solution | Self::Fix => Phase::Solve,
            Self::Objection | Self::Approval => Phase::Review,
            Self::TestRun => Phase::ShowTest,
        }
    }

    fn is_work(self) -> bool {
        self.phase() == Phase::Solve
    }
}
