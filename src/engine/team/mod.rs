//! Agents who work together on one task: as a CAMEL roleplay, or as a panel.
//!
//! A driver loops over [`TeamFormat::begin_step`], does what it says, reports back, and saves the whole [`Run`] as JSON. A
//! step changes nothing until it is reported, so after a crash it is simply done again. Saved runs must stay readable:
//! never rename a field or variant, and give a new field a default.
//!
//! Whatever a model writes, a run ends within a fixed number of calls, says why, and has a result if there was any work
//! and nobody stopped it.

mod basics;
mod ending;
mod fences;
mod fitting;
pub mod panel;
mod player;
mod prompting;
mod remarks;
pub mod roleplay;
#[cfg(test)]
mod testing;
mod workspace;

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

pub use self::basics::{Basics, BriefError, Talk};
pub use self::ending::Ending;
use self::panel::Panel;
pub use self::player::{Actor, Part};
pub use self::prompting::{Setting, TeamPrompt};
pub use self::remarks::{REMARK_CHARS, Remark};
use self::roleplay::Roleplay;
use crate::domain::{MessageId, PersonaId, TeamKind};

/// A way for agents to work together. An actor has at most one step under way, so its id also names the step.
pub trait TeamFormat {
    fn basics(&self) -> &Basics;
    fn basics_mut(&mut self) -> &mut Basics;

    /// The step to take now that no call is in flight.
    fn begin_step(&mut self) -> Step;
    /// The prompt for this actor's [`Ask`], within `setting.context_tokens`.
    fn prompt(&self, actor: &PersonaId, setting: &Setting<'_>) -> TeamPrompt;
    /// What to show of a reply that is still arriving. It grows with the reply.
    fn view(&self, reply_so_far: &str) -> String;
    /// Takes the outcome of this actor's step. `line` is the one that now shows it.
    fn report(&mut self, actor: &PersonaId, report: &Report, line: Option<MessageId>) -> Verdict;
    /// Whether a reply of this actor's got [`Verdict::HoldBack`], and has yet to be said.
    fn holds_back(&self, actor: &PersonaId) -> bool;
    /// Takes the outcome of [`Step::Test`].
    fn tested(&mut self, run: TestRun);
    /// [`Step::Close`] is done.
    fn closed(&mut self);

    /// Whether the button applied. Only `Stop` abandons a call in flight; after the others its answer is still due.
    fn press(&mut self, button: Button) -> bool;
    /// A remark with an id already heard is an edit.
    fn hear(&mut self, remark: Remark);
    /// Gives what a line shows new words, or none. Returns whether the line was one of the run's.
    fn amend(&mut self, line: MessageId, text: Option<&str>) -> bool;

    fn stage(&self) -> Stage;
    fn status(&self) -> Status;
    /// The line that shows the latest result.
    fn result_line(&self) -> Option<MessageId>;
    /// Those whom people can talk to afterwards, once they are cast. The first answers the starter's plain lines.
    fn roles(&self) -> Vec<Role>;
    fn actor_with(&self, id: &PersonaId) -> Option<Actor>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Run {
    #[serde(rename = "run")]
    Roleplay(Box<Roleplay>),
    #[serde(rename = "panel")]
    Panel(Box<Panel>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Its questions wait for the starter's answer.
    Waiting,
    Working,
    /// Only the closing message is left to post.
    Closing,
    Finished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Call the model for each at the same time. There are several only if none is streamed.
    Ask(Vec<Ask>),
    /// Post this, then report [`Report::Said`].
    Say {
        actor: Actor,
        text: String,
    },
    /// Post these questions. The starter's next remark ends the wait, and so does [`Button::Skip`].
    AskStarter(Vec<String>),
    Test(Program),
    Close(Closing),
    /// It is paused or finished.
    Rest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ask {
    pub actor: Actor,
    /// What the prompt calls the actor.
    pub called: String,
    /// Whether people watch the reply grow.
    pub is_streamed: bool,
    /// Whether this call writes the result, whose tokens were reserved at the start.
    pub reserved: bool,
    /// Once the reply is longer, drop the call and report [`Report::RanOn`].
    pub max_bytes: usize,
    /// What to look up in the library, the most important first. With none, the channel's talk is left out too.
    pub queries: Vec<String>,
    /// Offer `calculate`. A persona has its own tools instead.
    pub calculates: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Answer(String),
    /// The reply would not end.
    RanOn,
    Failed(Failure),
    Said,
}

/// Why a call could not be made, worded for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Model(String),
    Budget(String),
}

/// What becomes of a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Show(String),
    Hide,
    /// The same actor is asked again, and writes over it.
    Retry,
    /// It is kept for a later [`Step::Say`].
    HoldBack,
}

/// Python files to run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Program {
    /// Each with its path, which is relative and safe.
    pub files: Vec<(String, String)>,
    /// The paths of its tests.
    pub tests: Vec<String>,
    /// The path to run if there are no tests.
    pub entry: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestRun {
    Ran {
        succeeded: bool,
        /// How it ended, in the program's words.
        ending: String,
        output: String,
    },
    /// With the reason.
    NotRun(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Closing {
    /// Why the run ended.
    pub text: String,
    /// The result and the transcript, as name and content.
    pub documents: Vec<(String, String)>,
    /// The workspace's files. Their paths are relative, safe, and differ from each other and from those names.
    pub sources: Vec<(String, String)>,
    pub can_continue: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Button {
    Pause,
    Resume,
    WrapUp,
    Stop,
    Continue,
    Skip,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub text: String,
    pub buttons: Vec<Button>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    pub actor: Actor,
    /// What prompts call it.
    pub called: String,
    /// A card for follow-up chat, for a role that has none of its own.
    pub prompt: String,
}

impl Run {
    pub fn kind(&self) -> TeamKind {
        match self {
            Self::Roleplay(_) => TeamKind::Roleplay,
            Self::Panel(_) => TeamKind::Panel,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.stage() == Stage::Finished
    }
}

impl Deref for Run {
    type Target = dyn TeamFormat;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Roleplay(roleplay) => &**roleplay,
            Self::Panel(panel) => &**panel,
        }
    }
}

impl DerefMut for Run {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Roleplay(roleplay) => &mut **roleplay,
            Self::Panel(panel) => &mut **panel,
        }
    }
}

/// A pattern of our own, compiled on first use.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(&[$($part),+].concat()).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;
