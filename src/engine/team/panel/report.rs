//! What people read of a panel: its status, its result and its transcript.

use super::{Panel, Phase};
use crate::domain::say;
use crate::engine::team::fitting::paragraphs;
use crate::engine::team::{Basics, Closing, fences};

impl Panel {
    pub(super) fn status_text(&self) -> String {
        let Basics { language, tokens, .. } = self.basics;
        let state = self.basics.state_unless_working(self.phase == Phase::Write).unwrap_or_else(|| match self.phase {
            Phase::Cast => say!(language, roleplay::preparing),
            _ if self.rounds.len() == 1 => say!(language, panel::writing_positions),
            _ => say!(language, panel::voting),
        });
        say!(language, panel::status, tokens, state)
    }

    /// The tally follows what the chair has `written`. With nothing written, the positions do.
    pub(super) fn assemble(&self, written: &str) -> String {
        let mut parts = vec![fences::closed(written), say!(self.basics.language, panel::tally, tally = self.tally())];
        if written.is_empty() {
            parts.extend(self.entries(0));
        }
        paragraphs(parts)
    }

    pub(super) fn closing(&self) -> Closing {
        let language = self.basics.language;
        let note = match (&self.result, &self.unwritten) {
            (None, _) => Some(say!(language, panel::no_result)),
            (Some(_), cause) => cause.as_ref().map(|cause| say!(language, panel::unwritten, cause)),
        };
        let mut transcript: Vec<_> = self.basics.remarks_after(0).collect();
        for round in 0..self.rounds.len() {
            transcript.extend(self.entries(round).chain(self.basics.remarks_after(round + 1)));
        }
        Closing { can_continue: self.can_continue(), ..self.basics.closing(self.result.as_deref(), note, transcript) }
    }

    fn entries(&self, round: usize) -> impl Iterator<Item = String> {
        self.said_in(round).map(|(seat, text)| format!("## {}\n\n{}", self.called(seat), fences::closed(text)))
    }
}
