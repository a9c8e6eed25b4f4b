//! What an import does to a persona that exists already.

use std::collections::{BTreeSet, HashMap, HashSet};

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
    if card.persona.tools.is_empty() {
        card.persona.tools = old.persona.tools;
    }
    card.persona.model = card.persona.model.take().or(old.persona.model);
    card.persona.talkativeness = card.persona.talkativeness.or(old.persona.talkativeness);
    card.persona.order = card.persona.order.or(old.persona.order);
}

/// What a book changed in a persona's lore.
#[derive(Debug, PartialEq, Eq)]
pub struct AddedLore {
    /// The places in the persona's book of the entries that it had no version of.
    pub new: Vec<usize>,
    /// The labels of the entries that gave way to another version.
    pub replaced: Vec<String>,
}

/// Something that makes two entries versions of one. Their numbers do not, since every book counts from 0.
#[derive(PartialEq, Eq, Hash)]
enum Mark {
    Name(String),
    Keys(BTreeSet<String>),
    Content(String),
}

/// Adds the book's entries, each in place of any earlier version of it. Entries of one book never displace each other.
pub fn add_lore(persona: &mut Persona, mut book: Lorebook) -> Result<AddedLore, CardError> {
    let lore = &mut persona.lore;
    let (old_marks, new_marks) = (marks(&lore.entries), marks(&book.entries));
    let known: HashSet<_> = old_marks.iter().flatten().collect();
    // The best mark alone counts, so that an entry that is known by its name leaves others with the same keys alone.
    let matched: Vec<_> = new_marks.iter().map(|marks| marks.iter().find(|mark| known.contains(mark))).collect();
    let arriving: HashSet<_> = matched.iter().flatten().copied().collect();
    let (mut kept, mut displaced) = (Vec::new(), Vec::new());
    for (entry, marks) in lore.entries.iter().zip(&old_marks) {
        if marks.iter().any(|mark| arriving.contains(mark)) { &mut displaced } else { &mut kept }.push(entry);
    }
    check::lore(kept.iter().copied().chain(&book.entries))?;

    // A book's settings are for its own entries, and must not take anything away from the others.
    let (scan_depth, token_budget) = if kept.is_empty() {
        (book.scan_depth.or(lore.scan_depth), book.token_budget.or(lore.token_budget))
    } else {
        for entry in book.entries.iter_mut().filter(|_| book.scan_depth != lore.scan_depth) {
            entry.scan_depth = entry.scan_depth.or(book.scan_depth);
        }
        (lore.scan_depth, lore.token_budget.map(|own| own.max(book.token_budget.unwrap_or(own))))
    };
    let unchanged: HashSet<_> = book.entries.iter().collect();
    let replaced = displaced.into_iter().filter(|old| !unchanged.contains(old)).map(|old| old.label().to_owned());
    let places = (kept.len()..).zip(matched).filter(|(_, mark)| mark.is_none());
    let added = AddedLore { new: places.map(|(place, _)| place).collect(), replaced: replaced.collect() };
    let entries = kept.into_iter().cloned().chain(book.entries).collect();
    *lore = Lorebook { scan_depth, token_budget, recursive: lore.recursive || book.recursive, entries };
    Ok(added)
}

/// Each entry's marks, the best first. A name that several entries of a book share, such as "New entry", tells nothing.
fn marks(entries: &[LoreEntry]) -> Vec<Vec<Mark>> {
    let mut bearers = HashMap::<String, usize>::new();
    for entry in entries {
        *bearers.entry(entry.name.to_lowercase()).or_default() += 1;
    }
    let marks_of = |entry: &LoreEntry| {
        let name = Some(entry.name.to_lowercase()).filter(|name| !name.is_empty() && bearers[name] == 1);
        let others = if entry.keys.is_empty() {
            Mark::Content(entry.content.clone())
        } else {
            Mark::Keys(entry.keys.iter().map(|key| key.to_lowercase()).collect())
        };
        name.map(Mark::Name).into_iter().chain([others]).collect()
    };
    entries.iter().map(marks_of).collect()
}
