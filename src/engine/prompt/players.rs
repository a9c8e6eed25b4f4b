//! Who the people in a hub play.

use std::collections::BTreeMap;

use super::Context;
use crate::domain::{Line, Speaker, say};
use crate::engine::transcript::excerpt;

/// Percent of the budget.
const PLAYERS: usize = 10;
const MOST_PLAYERS: usize = 12;

impl Context<'_> {
    /// Those who have spoken as their character lately. Their order is fixed, so that the text stays in the cache.
    pub(super) fn players(&self, lines: &[Line]) -> Option<String> {
        let (language, spoken) = (self.speaker.language(), || lines.iter().filter(|it| it.speaker == Speaker::Person));
        let mut present = BTreeMap::new();
        for (line, member) in spoken().rev().filter_map(|line| Some((line, line.owner?))) {
            let character = self.players.played_by(member, self.hub).filter(|it| it.name.as_str() == line.name);
            if let Some(character) = character.filter(|_| present.len() < MOST_PLAYERS) {
                present.insert(member, character);
            }
        }
        let tokens = self.share(PLAYERS).checked_div(present.len())?;
        let entries = present.into_iter().map(|(member, character)| {
            let (mut name, description) = (character.name.to_string(), excerpt(&character.description, tokens));
            if let Some(other) = spoken().rfind(|line| line.owner == Some(member) && line.name != name) {
                name = say!(language, prompt::also_spoke_as, name, other = self.transcript().label(other));
            }
            format!("- {name}{}{description}", if description.is_empty() { "" } else { ": " })
        });
        Some(say!(language, prompt::players, players = entries.collect::<Vec<_>>().join("\n  ")))
    }
}
