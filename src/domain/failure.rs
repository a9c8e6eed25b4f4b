//! Why a turn failed, as a code. It is stored, and put into words in the language of whoever asks.

use serde::{Deserialize, Serialize};

use super::{Language, ModelFault, Timestamp, say};

/// The names are stored, so none may change. Each cap has the time at which it resets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    Model(ModelFault),
    MemberCap(Timestamp),
    ServerCap(Timestamp),
    TotalCap(Timestamp),
    Budget(Timestamp),
    EmptyReply,
    EndlessReply,
    /// Discord would not take the message.
    PostRefused,
    Internal,
}

impl FailureReason {
    /// The cause and the fix.
    pub fn explain(&self, language: Language, format_time: impl Fn(Timestamp) -> String) -> String {
        match self {
            Self::Model(fault) => fault.explain(language),
            Self::MemberCap(resets) => say!(language, hub::member_cap, resets = format_time(*resets)),
            Self::ServerCap(resets) => say!(language, hub::server_cap, resets = format_time(*resets)),
            Self::TotalCap(resets) => say!(language, hub::total_cap, resets = format_time(*resets)),
            Self::Budget(resets) => say!(language, hub::budget_spent, resets = format_time(*resets)),
            Self::EmptyReply => say!(language, hub::empty_reply),
            Self::EndlessReply => say!(language, hub::endless_reply),
            Self::PostRefused => say!(language, hub::post_refused),
            Self::Internal => say!(language, hub::try_again),
        }
    }
}
