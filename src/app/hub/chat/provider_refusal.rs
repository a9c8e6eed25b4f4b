//! When a provider's moderation refuses a prompt, smaller prompts are tried to find the lines to blame.

use crate::app::hub::room::Room;
use crate::domain::{Line, MessageId, Summary, TurnRequest};

/// What the next prompt goes without.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum LeftOut {
    Nothing,
    /// What came from the library, and all recalled lines.
    Library,
    /// The lines that no accepted prompt has held yet, and all that was looked up.
    Lines(Vec<MessageId>),
    AllButTheQuestion,
}

impl LeftOut {
    /// The next smaller prompt to try, if there is one.
    pub fn more(&self, room: &Room, request: &TurnRequest, had_passages: bool) -> Option<Self> {
        let is_other = |line: &&Line| !line.withheld && request.lines().all(|asked| asked != line.id);
        let others = || room.history.lines().iter().rev().filter(is_other);
        let untried: Vec<_> = others().take_while(|line| line.persona().is_none()).map(|line| line.id).collect();
        let has_more = others().count() > untried.len() || room.history.has_older_lines();
        match self {
            Self::Nothing if had_passages => Some(Self::Library),
            Self::Nothing if room.history.has_older_lines() => Some(Self::Lines(untried)),
            Self::Nothing | Self::Library if !untried.is_empty() => Some(Self::Lines(untried)),
            Self::Nothing | Self::Library | Self::Lines(_) if has_more => Some(Self::AllButTheQuestion),
            _ => None,
        }
    }

    /// The history for the prompt, where that is not simply the window.
    pub fn history(&self, room: &Room, request: &TurnRequest, question: &[Line]) -> Option<Vec<Line>> {
        let end = request.redo.map_or(MessageId::LAST, |redo| redo.line);
        let old = question.iter().filter(|line| line.id < room.history.start());
        let lines = old.clone().chain(room.history.lines()).filter(|line| line.id < end);
        match self {
            Self::Nothing | Self::Library if request.redo.is_none() && old.clone().count() == 0 => None,
            Self::Nothing | Self::Library => Some(lines.cloned().collect()),
            Self::Lines(suspects) => Some(lines.filter(|line| !suspects.contains(&line.id)).cloned().collect()),
            Self::AllButTheQuestion => Some(question.to_vec()),
        }
    }

    /// The prompt passed without these lines, so they stay out of later ones.
    pub fn keep_out(self, room: &mut Room, request: &TurnRequest) {
        match self {
            Self::Nothing | Self::Library => {}
            Self::Lines(lines) => {
                withhold(room, lines.iter().filter_map(|&id| room.history.line(id)).cloned().collect());
            }
            Self::AllButTheQuestion => {
                let empty = Summary { text: String::new(), before: request.line };
                room.summary.replace(&mut room.journal, &mut room.history, empty);
            }
        }
    }
}

pub(super) fn withhold(room: &mut Room, lines: Vec<Line>) {
    for line in lines {
        room.replace_line(line.id, Some(Line { withheld: true, ..line }));
    }
}
