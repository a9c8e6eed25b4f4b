//! Finds typed `@Name` mentions: in any case or width, with no space needed beside Chinese, the longest name winning,
//! and never in code, quotes, e-mail addresses or links. What a mention then sets off is up to the floor.

use std::cmp::Reverse;
use std::ops::Range;

use super::markdown::{self, Spans};
use crate::domain::{PersonaId, UserId, is_unspaced};

const AT_SIGNS: [char; 2] = ['@', '＠'];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Addressee {
    Persona(PersonaId),
    Person(UserId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// In bytes, the `@` included.
    pub range: Range<usize>,
    pub target: Addressee,
}

/// Names, folded and sorted, so that those with a common start lie side by side.
#[derive(Clone, Debug, Default)]
pub struct Names(Vec<(Vec<char>, Addressee)>);

/// The names that a text opens with.
pub(super) struct Openings<'a> {
    /// Each with its length in the text, in bytes; shortest first.
    pub names: Vec<(usize, &'a Addressee)>,
    /// The text ends part-way through a name.
    pub unfinished: bool,
}

impl Names {
    /// Of equal names, the first wins.
    pub fn new(names: impl IntoIterator<Item = (impl AsRef<str>, Addressee)>) -> Self {
        let mut names: Vec<(Vec<char>, Addressee)> = names
            .into_iter()
            .map(|(name, target)| (name.as_ref().trim().chars().map(fold).collect(), target))
            .collect();
        names.retain(|(name, _)| !name.is_empty());
        names.sort_by(|a, b| a.0.cmp(&b.0));
        names.dedup_by(|later, first| later.0 == first.0);
        Self(names)
    }

    pub(super) fn opening(&self, text: &str) -> Openings<'_> {
        let mut names = Vec::new();
        let mut longer = self.0.as_slice();
        for (depth, (at, c)) in text.char_indices().enumerate() {
            let folded = fold(c);
            longer = &longer[longer.partition_point(|(name, _)| name[depth] < folded)..];
            longer = &longer[..longer.partition_point(|(name, _)| name[depth] == folded)];
            if let Some(((name, target), rest)) = longer.split_first()
                && name.len() == depth + 1
            {
                names.push((at + c.len_utf8(), target));
                longer = rest;
            }
            if longer.is_empty() {
                break;
            }
        }
        Openings { names, unfinished: !longer.is_empty() }
    }
}

/// The mentions in `text`, in order, repeats included. Between names of one length, the earlier set wins.
pub fn find(text: &str, sets: &[&Names]) -> Vec<Mention> {
    let mut found: Vec<Mention> = Vec::new();
    let mut unspoken = None;
    for (at, sign) in text.match_indices(AT_SIGNS) {
        let previous_end = found.last().map_or(0, |mention| mention.range.end);
        // Cut at the previous mention, so that `@Boyu@Haotian` is no e-mail address.
        let Some(before) = text.get(previous_end..at) else { continue };
        let after = &text[at + sign.len()..];
        let longest = sets
            .iter()
            .flat_map(|set| set.opening(after).names)
            .filter(|&(length, _)| stands_alone(before, &after[..length], &after[length..]))
            .min_by_key(|&(length, _)| Reverse(length));
        if let Some((length, target)) = longest
            && !unspoken.get_or_insert_with(|| unspoken_parts(text)).contains(at)
        {
            found.push(Mention { range: at..at + sign.len() + length, target: target.clone() });
        }
    }
    found
}

/// The names that `text` says as words, with no `@`, in order.
pub fn find_bare(text: &str, names: &Names) -> Vec<Mention> {
    let (mut found, unspoken) = (Vec::<Mention>::new(), unspoken_parts(text));
    for (at, first) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        if found.last().is_some_and(|last| at < last.range.end) || runs_on(before, rest) || unspoken.contains(at) {
            continue;
        }
        // One Chinese character is part of too many words.
        let is_word = |length: usize| length > first.len_utf8() && !runs_on(&rest[..length], &rest[length..]);
        let longest = names.opening(rest).names.into_iter().rfind(|&(length, _)| is_word(length));
        found.extend(longest.map(|(length, target)| Mention { range: at..at + length, target: target.clone() }));
    }
    found
}

/// How many bytes of a growing text are safe to show: all but a last `@` whose name may be half-arrived.
pub fn settled(text: &str, sets: &[&Names]) -> usize {
    let undecided = |&(at, sign): &(usize, &str)| {
        let after = &text[at + sign.len()..];
        sets.iter().map(|set| set.opening(after)).any(|openings| {
            openings.unfinished
                || openings.names.iter().any(|&(length, _)| {
                    // A letter is the one thing that can still undo a whole name.
                    let (name, rest) = after.split_at(length);
                    rest.len() <= 1 && !stands_alone(touching(&text[..at]), name, &format!("{rest}a"))
                })
        })
    };
    text.match_indices(AT_SIGNS).find(undecided).map_or(text.len(), |(at, _)| at)
}

/// Makes case and width irrelevant, one character for one.
pub(super) fn fold(c: char) -> char {
    let narrow = match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
        '\u{A0}' | '\u{3000}' => ' ',
        '’' => '\'',
        'ς' => 'σ',
        _ => c,
    };
    narrow.to_lowercase().next().unwrap_or(narrow)
}

/// Whether a word runs on from the end of `left` into `right`.
pub(super) fn runs_on(left: &str, right: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    left.ends_with(in_word) && right.starts_with(in_word)
}

/// Stands in for `before`, keeping only whether it touches the `@`.
fn touching(before: &str) -> &'static str {
    if before.ends_with(|c: char| !c.is_whitespace()) { "-" } else { "" }
}

fn stands_alone(before: &str, name: &str, after: &str) -> bool {
    let is_domain = !touching(before).is_empty()
        && name.is_ascii()
        && after.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()));
    !is_domain && !runs_on(before, name) && !runs_on(name, after.strip_prefix('_').unwrap_or(after))
}

fn unspoken_parts(text: &str) -> Spans {
    let code: Vec<_> = markdown::code(text).into_iter().map(|code| code.range).collect();
    let quotes = markdown::quotes(text, &code.iter().cloned().collect());
    code.into_iter().chain(quotes).chain(markdown::links(text)).collect()
}

#[cfg(test)]
mod tests;
