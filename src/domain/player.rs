//! Who members play, as they have said with `/me`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{HubId, Name, UserId};

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayerCharacter {
    pub name: Name,
    pub description: String,
    /// Without one, it is played all over the server.
    pub hub: Option<HubId>,
}

/// The characters of one server's members.
#[derive(Clone, Debug, Default)]
pub struct Players(pub BTreeMap<UserId, Vec<PlayerCharacter>>);

impl Players {
    pub fn of(&self, member: UserId) -> &[PlayerCharacter] {
        self.0.get(&member).map_or(&[], Vec::as_slice)
    }

    /// The hub's own character outranks the server's.
    pub fn played_by(&self, member: UserId, hub: HubId) -> Option<&PlayerCharacter> {
        let in_scope = |scope| self.of(member).iter().find(|character| character.hub == scope);
        in_scope(Some(hub)).or_else(|| in_scope(None))
    }

    /// What the member is called in the hub.
    pub fn name_of<'a>(&'a self, member: UserId, hub: HubId, display_name: &'a str) -> &'a str {
        self.played_by(member, hub).map_or(display_name, |character| character.name.as_str())
    }
}
