//! What admins and members have decided: for a server, for a hub, and for themselves.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{HubId, MessageId, Moderation, PersonaId};

const PAST_RULES_KEPT: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerRules {
    /// The admin's own limit, which counts only while it is below the operator's.
    pub daily_tokens: Option<u64>,
    /// Percent of the daily tokens that one member may use.
    pub member_share: u64,
    /// Per minute.
    pub member_turns: u32,
    pub chain: u32,
    pub roleplays: u32,
    /// Channels and categories. While there are any, hubs can be nowhere else.
    pub allowed: BTreeSet<HubId>,
    pub denied: BTreeSet<HubId>,
    /// The two lists as they used to be, oldest first. What was said where they forbade it is never read in later.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub past: Vec<PastChannelRules>,
    #[serde(skip_serializing_if = "Moderation::is_unset")]
    pub moderation: Moderation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastChannelRules {
    /// They held for the messages before this one.
    until: MessageId,
    allowed: BTreeSet<HubId>,
    denied: BTreeSet<HubId>,
}

impl Default for ServerRules {
    fn default() -> Self {
        Self {
            daily_tokens: None,
            member_share: 25,
            member_turns: 10,
            chain: 4,
            roleplays: 3,
            allowed: BTreeSet::new(),
            denied: BTreeSet::new(),
            past: Vec::new(),
            moderation: Moderation::default(),
        }
    }
}

impl ServerRules {
    /// `nesting` runs outwards: thread, channel, category. The innermost that has a rule decides.
    pub fn permits(&self, nesting: impl IntoIterator<Item = HubId>) -> bool {
        permits(&self.allowed, &self.denied, nesting)
    }

    /// Like [`Self::permits`], by the rules that held when `message` was written.
    pub fn permitted_at(&self, message: MessageId, nesting: impl IntoIterator<Item = HubId>) -> bool {
        match self.past.iter().find(|past| message < past.until) {
            Some(past) => permits(&past.allowed, &past.denied, nesting),
            None => self.permits(nesting),
        }
    }

    /// Call it before the lists of channels change, with the id of the command that changes them.
    pub fn remember_channel_rules(&mut self, until: MessageId) {
        self.past.push(PastChannelRules { until, allowed: self.allowed.clone(), denied: self.denied.clone() });
        // The oldest two make way for one that forbids everywhere, by allowing only a channel that does not exist.
        if self.past.len() > PAST_RULES_KEPT {
            self.past.remove(0);
            (self.past[0].allowed, self.past[0].denied) = ([HubId::default()].into(), BTreeSet::new());
        }
    }
}

fn permits(allowed: &BTreeSet<HubId>, denied: &BTreeSet<HubId>, nesting: impl IntoIterator<Item = HubId>) -> bool {
    let ruled = nesting.into_iter().find(|id| allowed.contains(id) || denied.contains(id));
    ruled.map_or(allowed.is_empty(), |id| allowed.contains(&id))
}

/// The part of a hub that outlives its lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scene {
    /// Without one, a thread has its parent's and a channel has everybody.
    pub cast: Option<Cast>,
    pub follow: bool,
    pub mode: Mode,
    pub setting: String,
    pub notes: String,
    /// Nothing up to here is ever read in or quoted again.
    pub cutoff: MessageId,
    /// Personas stay out until `/scene new` or `/scene open`.
    pub left: bool,
    /// How often personas have greeted here, so that each time they can choose another greeting.
    pub greetings: u64,
}

/// What gives a persona a turn. Each mode does all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Mentions,
    /// Its name, said as a word.
    Names,
    /// A line that addressed nobody.
    Lively,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cast {
    /// Personas added to the server later are in.
    AllBut(BTreeSet<PersonaId>),
    Only(BTreeSet<PersonaId>),
}

impl Cast {
    pub const EVERYBODY: Self = Self::AllBut(BTreeSet::new());
    pub const NOBODY: Self = Self::Only(BTreeSet::new());

    pub fn includes(&self, persona: &PersonaId) -> bool {
        match self {
            Self::AllBut(absent) => !absent.contains(persona),
            Self::Only(present) => present.contains(persona),
        }
    }

    pub fn set(&mut self, persona: &PersonaId, included: bool) {
        match (self, included) {
            (Self::AllBut(listed), false) | (Self::Only(listed), true) => listed.insert(persona.clone()),
            (Self::AllBut(listed), true) | (Self::Only(listed), false) => listed.remove(persona),
        };
    }
}

/// A member's privacy choices in one server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Privacy {
    /// Nothing of theirs up to here is ever read in or quoted again.
    pub cutoff: MessageId,
    pub opted_out: bool,
    /// They have been told how to opt back in.
    pub reminded: bool,
}

impl Privacy {
    pub fn hides(self, message: MessageId) -> bool {
        self.opted_out || message <= self.cutoff
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_channel_rule_decides() {
        let [thread, channel, category, elsewhere] = [1, 2, 3, 4].map(HubId);
        let mut rules = ServerRules { denied: [category].into(), ..ServerRules::default() };
        assert!(!rules.permits([thread, channel, category]));
        assert!(rules.permits([elsewhere]));

        rules.allowed.insert(channel);
        assert!(rules.permits([thread, channel, category]));
        assert!(!rules.permits([elsewhere]));
    }
}
