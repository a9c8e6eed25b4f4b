//! The formats in which agents work together.

use super::{Language, say};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamKind {
    Roleplay,
    Panel,
}

impl TeamKind {
    pub fn name(self, language: Language) -> String {
        match self {
            Self::Roleplay => say!(language, play::roleplay),
            Self::Panel => say!(language, play::panel),
        }
    }

    /// Its name in the database, and the version of its state that is written there.
    pub fn stored(self) -> (&'static str, i64) {
        match self {
            Self::Roleplay => ("roleplay", 2),
            Self::Panel => ("panel", 1),
        }
    }
}
