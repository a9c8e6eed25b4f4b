//! What every run has, whatever its format: the facts that people gave, and the state of its controls.

use serde::{Deserialize, Serialize};

use super::fitting::shortened;
use super::remarks::Remarks;
use super::{Button, Closing, Ending, Stage, pattern};
use crate::domain::{HubId, Language, MessageId, Name, say};

/// The most that a slash command's option holds.
pub const TASK_CHARS: usize = 6000;
/// <https://discord.com/developers/docs/resources/channel#start-thread-without-message>
const TITLE_CHARS: usize = 100;
/// What is left of a deleted turn or result. A turn keeps its place, so that the rounds still add up.
pub const DELETED: &str = "…";
pub const RESULT_FILE: &str = "result.md";
pub const TRANSCRIPT_FILE: &str = "transcript.md";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basics {
    pub(super) language: Language,
    /// The starter's own words.
    pub(super) task: String,
    /// The starter's file, as a prompt shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub talk: Option<Talk>,
    pub(super) remarks: Remarks,
    pub(super) paused: bool,
    pub(super) wrapping_up: bool,
    pub(super) tokens: u64,
    pub(super) ending: Option<Ending>,
}

/// The talk that led up to a run. It is read afresh for each prompt, so that what is erased there is gone here too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Talk {
    pub hub: HubId,
    pub before: MessageId,
}

/// What is wrong with a request for a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BriefError {
    EmptyTask,
    LongTask,
    LongCode {
        limit: usize,
    },
    Rounds {
        rounds: u32,
        limit: u32,
    },
    SamePersona(Name),
    /// Nothing in the role can serve as a name.
    Nameless,
    Members {
        count: usize,
    },
    SameMember(Name),
}

impl BriefError {
    pub fn explain(&self, language: Language) -> String {
        match self {
            Self::EmptyTask => say!(language, roleplay::empty_task),
            Self::LongTask => say!(language, roleplay::long_task, limit = TASK_CHARS),
            Self::LongCode { limit } => say!(language, roleplay::long_code, limit),
            Self::Rounds { rounds, limit } => say!(language, roleplay::bad_rounds, rounds, limit),
            Self::SamePersona(name) => say!(language, roleplay::same_persona, name),
            Self::Nameless => say!(language, roleplay::nameless),
            Self::Members { count } => say!(language, panel::bad_members, count),
            Self::SameMember(name) => say!(language, panel::same_member, name),
        }
    }
}

impl Basics {
    /// The run is held in the task's language, or in `fallback` if the task has no words to tell by.
    pub(super) fn new(task: &str, fallback: Language) -> Result<Self, BriefError> {
        let task = task.trim();
        // Discord sends no empty option, but it does send one that holds only an invisible character.
        if !pattern!(r"[^\s\p{C}]").is_match(task) {
            return Err(BriefError::EmptyTask);
        }
        if task.chars().count() > TASK_CHARS {
            return Err(BriefError::LongTask);
        }
        Ok(Self {
            language: Language::of(task).unwrap_or(fallback),
            task: task.to_owned(),
            file: None,
            talk: None,
            remarks: Remarks::default(),
            paused: false,
            wrapping_up: false,
            tokens: 0,
            ending: None,
        })
    }

    pub fn language(&self) -> Language {
        self.language
    }

    /// What the status says of a run that is paused or ending. `None` while it is at work.
    pub(super) fn state_unless_working(&self, is_writing_result: bool) -> Option<String> {
        match &self.ending {
            _ if self.paused => Some(say!(self.language, roleplay::paused)),
            _ if is_writing_result => Some(say!(self.language, roleplay::writing)),
            Some(ending) => Some(ending.explain(self.language)),
            None => self.wrapping_up.then(|| say!(self.language, roleplay::wrapping_up)),
        }
    }

    pub fn task(&self) -> &str {
        &self.task
    }

    /// A name for the thread.
    pub fn title(&self) -> String {
        self.task_within(TITLE_CHARS)
    }

    /// The task on one line, within `chars`.
    pub fn task_within(&self, chars: usize) -> String {
        shortened(&self.task, chars)
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Known from the moment the work is over, which is before the result is written.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// No further round will begin, so all that is left to pay for was reserved.
    pub fn is_concluding(&self) -> bool {
        self.wrapping_up || self.ending.is_some()
    }

    /// Counts what a call cost, however it ended.
    pub fn spend(&mut self, tokens: u64) {
        self.tokens = self.tokens.saturating_add(tokens);
    }

    /// Those of the status message.
    pub(super) fn buttons(&self, stage: Stage, can_continue: bool) -> Vec<Button> {
        if stage == Stage::Finished {
            return Vec::from_iter(can_continue.then_some(Button::Continue));
        }
        let pause = if self.paused { Button::Resume } else { Button::Pause };
        let wrap_up = (!self.is_concluding()).then_some(Button::WrapUp);
        let stop = (stage != Stage::Closing).then_some(Button::Stop);
        [Some(pause), wrap_up, stop].into_iter().flatten().collect()
    }

    /// What to look up in the library for any step: the task, and the last thing that steered it.
    pub(super) fn queries(&self) -> Vec<String> {
        let steering = self.remarks.heard.iter().rfind(|heard| heard.remark.steers);
        std::iter::once(self.task.clone()).chain(steering.map(|heard| heard.remark.text.clone())).collect()
    }

    /// `note` follows the reason for the ending. `transcript` is its entries in order.
    pub(super) fn closing(&self, result: Option<&str>, note: Option<String>, transcript: Vec<String>) -> Closing {
        let is_stopped = self.ending == Some(Ending::Stopped);
        let reason = self.ending.as_ref().map(|ending| ending.explain(self.language));
        let text = reason.into_iter().chain(note.filter(|_| !is_stopped)).collect::<Vec<_>>().join("\n");
        let heading = say!(self.language, roleplay::transcript, task = super::fences::closed(&self.task));
        let transcript = [vec![heading], transcript, vec![format!("---\n\n{text}\n")]].concat().join("\n\n");
        let result = result.filter(|_| !is_stopped).map(|result| (RESULT_FILE.to_owned(), format!("{result}\n")));
        let documents = result.into_iter().chain([(TRANSCRIPT_FILE.to_owned(), transcript)]).collect();
        Closing { text, documents, sources: Vec::new(), can_continue: false }
    }
}
