//! Why a run ended.

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::domain::{Language, Name, say};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    /// Only in runs of older versions, whose critic's objections got two rounds.
    Reviewed,
    RoundLimit,
    /// The work has grown as large as a run may keep.
    Full,
    /// A panel's members have voted.
    Voted,
    NoInstruction,
    Fault {
        by: Name,
        fault: Fault,
    },
    Model(String),
    Budget(String),
    WrappedUp,
    Stopped,
}

/// A way in which a reply goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Empty,
    RoleFlip,
    NoInstruction,
    /// The done token, before any work.
    EarlyDone,
    Echo,
    Promise,
    Pleasantry,
    Repeat,
    /// The specifier went over its limit.
    TooLong,
    Endless,
    /// Casting named no roles.
    Unreadable,
}

impl Ending {
    pub fn explain(&self, language: Language) -> String {
        match self {
            Self::Done => say!(language, roleplay::ended_done),
            Self::Reviewed => say!(language, roleplay::ended_reviewed),
            Self::RoundLimit => say!(language, roleplay::ended_round_limit),
            Self::Full => say!(language, roleplay::ended_full),
            Self::Voted => say!(language, panel::ended_voted),
            Self::NoInstruction => say!(language, roleplay::ended_no_instruction),
            Self::Model(cause) => say!(language, roleplay::ended_model, cause),
            Self::Budget(cause) => say!(language, roleplay::ended_budget, cause),
            Self::WrappedUp => say!(language, roleplay::ended_wrapped_up),
            Self::Stopped => say!(language, roleplay::ended_stopped),
            Self::Fault { by: name, fault } => match fault {
                Fault::RoleFlip => say!(language, roleplay::ended_role_flip, name),
                Fault::EarlyDone => say!(language, roleplay::ended_early_done, name),
                Fault::Echo => say!(language, roleplay::ended_echo, name),
                Fault::Promise => say!(language, roleplay::ended_promise, name),
                Fault::Pleasantry => say!(language, roleplay::ended_pleasantry, name),
                Fault::Repeat => say!(language, roleplay::ended_repeat, name),
                Fault::Endless => say!(language, roleplay::ended_endless, name),
                Fault::Empty | Fault::NoInstruction | Fault::TooLong | Fault::Unreadable => {
                    say!(language, roleplay::ended_unusable, name)
                }
            },
        }
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Model(cause) => Self::Model(cause),
            Failure::Budget(cause) => Self::Budget(cause),
        }
    }
}
