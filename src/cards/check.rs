//! The limits on a persona, and the one spelling that its texts are kept in.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::CardError;
use crate::domain::limits::{LORE_BYTES, LORE_ENTRIES, NAME_CHARS, PROMPT_CHARS};
use crate::domain::{LoreEntry, Name, NameError, Persona};

pub(super) const ALIASES: usize = 20;
pub(super) const ABOUT_CHARS: usize = 500;
pub(super) const TOOLS: usize = 100;
/// Room for a server's name and the 128 characters of an MCP tool's.
const TOOL_CHARS: usize = 200;
/// Given as the only tool, it stands for an empty list.
const NO_TOOLS: [&str; 2] = ["none", "无"];
const KEY_CHARS: usize = 2000;
const MODEL_CHARS: usize = 100;
/// The widest range that any provider takes.
pub(super) const TEMPERATURES: RangeInclusive<f64> = 0.0..=2.0;

pub fn check(persona: &Persona) -> Result<(), CardError> {
    let texts = [
        ("prompt", Some(&persona.prompt), PROMPT_CHARS),
        ("greeting", persona.greeting.as_ref(), PROMPT_CHARS),
        ("examples", persona.examples.as_ref(), PROMPT_CHARS),
        ("style", persona.style.as_ref(), PROMPT_CHARS),
        ("reminder", persona.reminder.as_ref(), PROMPT_CHARS),
        ("about", persona.about.as_ref(), ABOUT_CHARS),
        ("nickname", persona.nickname.as_ref(), NAME_CHARS),
        ("model", persona.model.as_ref(), MODEL_CHARS),
    ];
    let other_greetings = persona.other_greetings.iter().map(|text| ("other_greetings", Some(text), PROMPT_CHARS));
    let tools = persona.tools.iter().map(|tool| ("tools", Some(tool), TOOL_CHARS));
    for (field, text, limit) in texts.into_iter().chain(other_greetings).chain(tools) {
        let length = text.map_or(0, |text| text.chars().count());
        if length > limit {
            return Err(CardError::TooLong { field, length, limit });
        }
    }
    if persona.aliases.len() > ALIASES {
        return Err(CardError::TooManyAliases);
    }
    if let Some(alias) = persona.aliases.iter().find(|alias| !can_follow_an_at_sign(alias)) {
        return Err(CardError::Alias { alias: alias.clone() });
    }
    if persona.tools.len() > TOOLS {
        return Err(CardError::TooManyTools);
    }
    if persona.temperature.is_some_and(|temperature| !TEMPERATURES.contains(&temperature)) {
        return Err(CardError::Temperature);
    }
    if persona.talkativeness.is_some_and(|talkativeness| !(0.0..=1.0).contains(&talkativeness)) {
        return Err(CardError::Talkativeness);
    }
    lore(persona.lore.entries.iter())
}

/// Counts bytes too, because lorebooks can be added one after another.
pub(super) fn lore<'a>(entries: impl Iterator<Item = &'a LoreEntry> + Clone) -> Result<(), CardError> {
    lore_size(entries.clone().count())?;
    let keys = entries.clone().flat_map(|entry| entry.keys.iter().chain(&entry.secondary_keys));
    if let Some(length) = keys.clone().map(|key| key.chars().count()).find(|&length| length > KEY_CHARS) {
        return Err(CardError::TooLong { field: "keys", length, limit: KEY_CHARS });
    }
    let texts = keys.chain(entries.map(|entry| &entry.content));
    if texts.map(String::len).sum::<usize>() > LORE_BYTES { Err(CardError::LoreTooLong) } else { Ok(()) }
}

pub(super) fn lore_size(entries: usize) -> Result<(), CardError> {
    if entries > LORE_ENTRIES { Err(CardError::TooMuchLore { entries }) } else { Ok(()) }
}

/// Unix line ends, no white space at either end, and no NUL, which PostgreSQL cannot store. Every reader applies
/// this, so that a persona is the same whichever format it passed through.
pub fn tidy(text: &str) -> String {
    text.replace('\0', "").trim().replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn tidy_optional(text: Option<String>) -> Option<String> {
    text.map(|text| tidy(&text)).filter(|text| !text.is_empty())
}

pub(super) fn tidy_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    items.into_iter().map(|item| tidy(item.as_ref())).filter(|item| !item.is_empty()).collect()
}

/// The names in `texts`, each once. A text may hold several, with commas or on lines of their own.
pub fn tidy_tools(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let split = |text: &str| tidy_list(text.split([',', '，', '、', ';', '；', '\n']));
    let mut seen = HashSet::new();
    let names = texts.into_iter().flat_map(|text| split(text.as_ref()));
    let names: Vec<_> = names.filter(|name| seen.insert(name.clone())).collect();
    match names.as_slice() {
        [only] if NO_TOOLS.iter().any(|none| none.eq_ignore_ascii_case(only)) => Vec::new(),
        _ => names,
    }
}

pub(super) fn tidy_entry(entry: &LoreEntry) -> LoreEntry {
    LoreEntry {
        name: tidy(&entry.name),
        keys: tidy_list(&entry.keys),
        secondary_keys: tidy_list(&entry.secondary_keys),
        content: tidy(&entry.content),
        probability: entry.probability.filter(|&percent| percent < 100),
        ..*entry
    }
}

/// Discord never sees an alias, so one may be `Clyde` although no name can.
fn can_follow_an_at_sign(alias: &str) -> bool {
    let is_plain =
        alias.chars().count() <= NAME_CHARS && !alias.contains(|c: char| c.is_control() || "@＠".contains(c));
    is_plain
        && match Name::new(alias) {
            Ok(_) => true,
            Err(NameError::Refused(part)) => !matches!(part, "everyone" | "here"),
            Err(_) => false,
        }
}
