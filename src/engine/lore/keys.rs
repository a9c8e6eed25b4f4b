//! Searches text for all of a lorebook's keys at once.

use std::collections::HashMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Regex, RegexBuilder};

use crate::domain::LoreEntry;
use crate::engine::mentions::{fold, runs_on};

/// Patterns are tried one by one, so only this many of a book's count, highest priority first.
const MAX_PATTERNS: usize = 500;
const MAX_PATTERN_BYTES: usize = 256 * 1024;

pub type KeyId = usize;
/// For each key found, the least depth at which it was: 1 is the newest line, 0 other lore.
pub type Sightings = HashMap<KeyId, usize>;

#[derive(Debug)]
pub struct Keys {
    exact: Option<Words>,
    folded: Option<Words>,
    patterns: Vec<(Regex, KeyId)>,
}

impl Keys {
    pub fn search(&self, text: &str, depth: usize, seen: &mut Sightings) {
        let mut note = |key| {
            seen.entry(key).and_modify(|least| *least = depth.min(*least)).or_insert(depth);
        };
        if let Some(words) = &self.exact {
            words.find(text).for_each(&mut note);
        }
        if let Some(words) = &self.folded {
            words.find(&text.chars().map(fold).collect::<String>()).for_each(&mut note);
        }
        self.patterns.iter().filter(|(pattern, _)| pattern.is_match(text)).for_each(|&(_, key)| note(key));
    }
}

#[derive(Default)]
pub struct KeysBuilder {
    ids: HashMap<(String, bool, bool), KeyId>,
    exact: Vec<Word>,
    folded: Vec<Word>,
    patterns: Vec<(Regex, KeyId)>,
    patterns_tried: usize,
}

impl KeysBuilder {
    /// Adds `keys`, to be matched the way `entry` asks. Blank ones are left out; a bad pattern never matches.
    pub fn add(&mut self, keys: &[String], entry: &LoreEntry) -> Vec<KeyId> {
        keys.iter().map(|key| key.trim()).filter(|key| !key.is_empty()).map(|key| self.id(key, entry)).collect()
    }

    pub fn build(self) -> Keys {
        Keys { exact: Words::new(self.exact), folded: Words::new(self.folded), patterns: self.patterns }
    }

    fn id(&mut self, key: &str, entry: &LoreEntry) -> KeyId {
        let next = self.ids.len();
        let id = *self.ids.entry((key.to_owned(), entry.case_sensitive, entry.partial_words)).or_insert(next);
        if id != next {
            return id;
        }
        if let Some(pattern) = pattern(key) {
            self.patterns_tried += 1;
            if self.patterns_tried <= MAX_PATTERNS {
                self.patterns.extend(pattern.build().ok().map(|pattern| (pattern, id)));
            }
        } else if entry.case_sensitive {
            self.exact.push(Word { text: key.to_owned(), partial: entry.partial_words, id });
        } else {
            self.folded.push(Word { text: key.chars().map(fold).collect(), partial: entry.partial_words, id });
        }
        id
    }
}

#[derive(Debug)]
struct Word {
    text: String,
    partial: bool,
    id: KeyId,
}

#[derive(Debug)]
struct Words {
    automaton: AhoCorasick,
    words: Vec<Word>,
}

impl Words {
    fn new(words: Vec<Word>) -> Option<Self> {
        if words.is_empty() {
            return None;
        }
        // Left to choose, the crate may take a kind that needs a kilobyte for each byte of a key. Building this one
        // fails only past two billion states, far more than a card's size limit allows.
        let mut builder = AhoCorasick::builder();
        let automaton =
            builder.kind(Some(AhoCorasickKind::ContiguousNFA)).build(words.iter().map(|word| &word.text)).ok()?;
        Some(Self { automaton, words })
    }

    fn find(&self, text: &str) -> impl Iterator<Item = KeyId> {
        self.automaton.find_overlapping_iter(text).filter_map(move |found| {
            let word = &self.words[found.pattern().as_usize()];
            let whole = !runs_on(&text[..found.start()], &word.text) && !runs_on(&word.text, &text[found.end()..]);
            (whole || word.partial).then_some(word.id)
        })
    }
}

/// A key written as JavaScript writes a regular expression, `/pattern/flags`.
fn pattern(key: &str) -> Option<RegexBuilder> {
    let (source, flags) = key.strip_prefix('/')?.rsplit_once('/')?;
    if source.is_empty() || !flags.chars().all(|flag| "dgimsuvy".contains(flag)) {
        return None;
    }
    let mut builder = RegexBuilder::new(source);
    builder.case_insensitive(flags.contains('i')).multi_line(flags.contains('m'));
    builder.dot_matches_new_line(flags.contains('s')).size_limit(MAX_PATTERN_BYTES).dfa_size_limit(MAX_PATTERN_BYTES);
    Some(builder)
}
