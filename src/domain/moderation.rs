//! What a server's admins have set with `/teahouse moderation`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{HubId, Language, UserId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Moderation {
    pub log: Option<LogChannel>,
    /// As they were typed.
    pub words: Vec<String>,
    pub forbids_links: bool,
    pub blocked: BTreeSet<UserId>,
    /// The id of the role whose members may make personas.
    pub creators: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogChannel {
    pub channel: HubId,
    /// That of the admin who chose the channel.
    pub language: Language,
}

impl Moderation {
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}
