//! All the personas of one server: the operator's, with the server's own laid over them.

use std::sync::Arc;

use super::blocking::off_thread;
use super::frontend::Voice;
use crate::domain::PersonaId;
use crate::engine::character::Character;
use crate::engine::mentions::{Addressee, Names};

#[derive(Default)]
pub struct PersonaSet {
    /// In speaking order.
    pub characters: Vec<Arc<Character>>,
    pub names: Arc<Names>,
}

impl PersonaSet {
    /// The server's own personas win a clash of ids, names or aliases.
    pub fn new(own: &[Arc<Character>], operators: &[Arc<Character>], removed: &[PersonaId]) -> Self {
        let is_displaced = |theirs: &Character| {
            removed.contains(&theirs.id)
                || own
                    .iter()
                    .any(|ours| ours.id == theirs.id || ours.persona.name.matches(theirs.persona.name.as_str()))
        };
        let mut characters: Vec<_> =
            own.iter().chain(operators.iter().filter(|theirs| !is_displaced(theirs))).cloned().collect();
        let names = Arc::new(names_of(&characters));
        characters.sort_by_cached_key(|character| {
            (character.persona.order.unwrap_or(i64::MAX), character.persona.name.as_str().to_lowercase())
        });
        Self { characters, names }
    }

    pub fn by_id(&self, id: &PersonaId) -> Option<&Arc<Character>> {
        self.characters.iter().find(|character| character.id == *id)
    }

    /// By name or alias, as somebody typed it into a command.
    pub fn by_name(&self, typed: &str) -> Option<&Arc<Character>> {
        let typed = typed.trim().trim_start_matches(['@', '＠']).to_lowercase();
        let named = self.characters.iter().find(|character| character.persona.name.matches(&typed));
        named.or_else(|| {
            self.characters.iter().find(|character| character.persona.names().any(|name| name.to_lowercase() == typed))
        })
    }
}

/// Does off the runtime's thread what a persona's first prompt would otherwise do on it.
pub async fn index_lore(character: &Arc<Character>) {
    if character.needs_indexing() {
        let character = character.clone();
        off_thread(move || _ = character.lore()).await;
    }
}

/// A name wins over an alias, and otherwise the earlier character wins.
pub fn names_of(characters: &[Arc<Character>]) -> Names {
    let addressee = |character: &Character| Addressee::Persona(character.id.clone());
    let names = characters.iter().map(|character| (character.persona.name.as_str(), addressee(character)));
    let aliases = characters
        .iter()
        .flat_map(|character| character.persona.aliases.iter().map(|alias| (alias.as_str(), addressee(character))));
    Names::new(names.chain(aliases))
}

impl From<&Character> for Voice {
    fn from(character: &Character) -> Self {
        Self {
            id: character.id.clone(),
            name: character.persona.name.clone(),
            avatar: character.persona.avatar.clone(),
        }
    }
}
