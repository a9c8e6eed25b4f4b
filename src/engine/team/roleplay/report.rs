//! What people read about a run: its status, and the files it leaves.

use super::markers::Reading;
use super::{Outcome, Phase, Roleplay};
use crate::domain::say;
use crate::engine::team::{Basics, Closing, Ending, fences};

impl Roleplay {
    pub(super) fn status_text(&self) -> String {
        let Basics { language, tokens, .. } = self.basics;
        let state = self.basics.state_unless_working(self.phase == Phase::Write).unwrap_or_else(|| match self.phase {
            Phase::Wait => say!(language, roleplay::waiting),
            Phase::Question | Phase::Cast | Phase::Specify | Phase::Plan => say!(language, roleplay::preparing),
            Phase::Test | Phase::ShowTest => say!(language, roleplay::testing),
            Phase::Review | Phase::Recheck => say!(language, roleplay::reviewing),
            Phase::Fix => say!(language, roleplay::fixing),
            _ => say!(language, roleplay::working),
        });
        // A round counts from its instruction on, since the AI user may say done instead.
        match (self.rounds() + u32::from(self.phase == Phase::Solve), self.phase) {
            (0, _) => say!(language, roleplay::status_before_rounds, tokens, state),
            (round, Phase::Instruct | Phase::Solve | Phase::Test | Phase::ShowTest) if !self.is_called_done => {
                say!(language, roleplay::status, round, last = self.last_round, tokens, state)
            }
            (rounds, _) => say!(language, roleplay::status_after_rounds, rounds, tokens, state),
        }
    }

    pub(super) fn closing(&self) -> Closing {
        let language = self.basics.language;
        let note = match &self.outcome {
            None => Some(say!(language, roleplay::no_result)),
            Some(Outcome::Assembled(_) | Outcome::Written(_)) => None,
            Some(Outcome::Collected { cause: None, .. }) => Some(say!(language, roleplay::collected)),
            Some(Outcome::Collected { cause: Some(cause), .. }) => Some(say!(language, roleplay::unwritten, cause)),
        };
        let mut workspace = self.workspace();
        if let Some(Outcome::Written(text)) = &self.outcome {
            workspace.revise(text, self.turns.len(), self.code.as_deref());
        }
        let sources = if self.basics.ending == Some(Ending::Stopped) { Vec::new() } else { workspace.files() };
        Closing {
            sources,
            can_continue: self.can_continue(),
            ..self.basics.closing(self.result(), note, self.transcript())
        }
    }

    fn transcript(&self) -> Vec<String> {
        let entry = |phase, text: &str| format!("## {}\n\n{}", self.player(phase).actor.name, fences::closed(text));
        let questions = self.questions.iter().map(|question| format!("- {question}")).collect::<Vec<_>>().join("\n");
        let mut entries = Vec::from_iter((!questions.is_empty()).then(|| entry(Phase::Question, &questions)));
        entries.extend(self.basics.remarks_after(0));
        entries.extend(self.specified.as_deref().map(|text| entry(Phase::Specify, text)));
        entries.extend(self.plan.as_deref().map(|text| entry(Phase::Plan, text)));
        for (turn, count) in self.turns.iter().zip(1..) {
            let phase = turn.kind.phase();
            entries.push(entry(phase, &Reading::whole(&turn.text, phase).shown(self.basics.language)));
            entries.extend(self.basics.remarks_after(count));
        }
        entries
    }
}
