//! What an import does to a persona that exists already.

use std::collections::HashMap;

use super::{CardError, check};
use crate::domain::{Card, LoreEntry, Lorebook, Persona};

/// Fills in from `old` what most formats have no place for, and whose absence does not mean that it should go.
pub fn inherit(card: &mut Card, old: Card) {
    if card.persona.avatar.is_none() {
        (card.persona.avatar, card.portrait) = (old.persona.avatar, old.portrait);
    }
    if card.persona.aliases.is_empty() {
        card.persona.aliases = old.persona.aliases;
    }
    card.persona.model = card.persona.model.take().or(old.persona.model);
    card.persona.order = card.persona.order.or(old.persona.order);
}

/// Adds the entries that the persona lacks, and returns their number. Its own settings outrank the book's.
pub fn add_lore(persona: &mut Persona, book: Lorebook) -> Result<usize, CardError> {
    let lore = &mut persona.lore;
    let mut known = HashMap::<&str, Vec<&LoreEntry>>::new();
    for entry in &lore.entries {
        known.entry(&entry.content).or_default().push(entry);
    }
    let is_known = |entry: &LoreEntry| known.get(entry.content.as_str()).is_some_and(|alike| alike.contains(&entry));
    let new: Vec<_> = book.entries.into_iter().filter(|entry| !is_known(entry)).collect();
    let count = new.len();
    check::lore(lore.entries.iter().chain(&new))?;
    lore.entries.extend(new);
    lore.scan_depth = lore.scan_depth.or(book.scan_depth);
    lore.token_budget = lore.token_budget.or(book.token_budget);
    lore.recursive |= book.recursive;
    Ok(count)
}
