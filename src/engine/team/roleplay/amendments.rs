//! When a message of the run is edited or deleted, the agents' memory follows.

use serde::{Deserialize, Serialize};

use super::{Outcome, Phase, Roleplay};
use crate::domain::MessageId;
use crate::engine::team::basics::DELETED;

/// The lines that show the helpers' work. A turn knows its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lines {
    specified: Option<MessageId>,
    plan: Option<MessageId>,
    pub result: Option<MessageId>,
}

impl Roleplay {
    /// Notes the line that shows what a step added. The step was taken in `phase`, after so many `turns`.
    pub(super) fn note_line(&mut self, line: MessageId, phase: Phase, turns: usize) {
        let turn = if phase == Phase::ShowTest { self.turns.last_mut() } else { self.turns.get_mut(turns) };
        let slot = match (phase, turn) {
            (_, Some(turn)) => &mut turn.line,
            (Phase::Specify, _) => &mut self.lines.specified,
            (Phase::Plan, _) => &mut self.lines.plan,
            (Phase::Write | Phase::Recite, _) => &mut self.lines.result,
            _ => return,
        };
        *slot = Some(line);
    }

    /// Returns whether an agent wrote the line.
    pub(super) fn amend_own(&mut self, line: MessageId, text: Option<&str>) -> bool {
        let id = Some(line);
        if let Some(index) = self.turns.iter().position(|turn| turn.line == id) {
            let files = self.workspace().files();
            text.unwrap_or(DELETED).clone_into(&mut self.turns[index].text);
            if self.workspace().files() != files {
                self.checks.forget_test_run();
            }
        } else if self.lines.specified == id {
            self.specified = text.map(str::to_owned);
        } else if self.lines.plan == id {
            self.plan = text.map(str::to_owned);
        } else if let Some(
            Outcome::Assembled(result) | Outcome::Collected { text: result, .. } | Outcome::Written(result),
        ) = self.outcome.as_mut().filter(|_| self.lines.result == id)
        {
            text.unwrap_or(DELETED).clone_into(result);
        } else {
            return false;
        }
        true
    }
}
