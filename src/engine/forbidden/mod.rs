//! Blacks out the words and links that a server forbids. Discord's own filter does not cover webhooks.

mod letters;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use self::letters::Letters;

/// It is no letter, so blacking out one word cannot join its neighbours into another.
const BLOCK: &str = "█";
const BLOCKED_LINK: &str = "███";

/// Our own notices link to messages. No further part of a path may follow, since `/../` could lead anywhere.
static MESSAGE_LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^https://discord\.com/channels(?:/[0-9]+){3}[^\s/\\]{0,20}(?:\s|$)").expect("the pattern is valid")
});

/// What Discord makes a link or an invitation of, and what a reader would take for one.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let domains = "com|net|org|gg|io|cn|me|co|ly|app|dev|xyz|ru|tv|be|cc|top|info|link";
    let start = format!(r"[a-z]+://|(?-u:\b)www\.|(?:[a-z0-9-]+\.)+(?:{domains})/");
    Regex::new(&format!(r#"(?:{start})(?:[!-~&&[^<>")]]*[a-z0-9/=#])?"#)).expect("the pattern is valid")
});
/// The address in `[words](address)`, which is not drawn.
static HIDDEN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\]\(<?https?://[^)\n]*\)").expect("the pattern is valid"));

#[derive(Default)]
pub struct Forbidden {
    words: Vec<Word>,
    /// `None` without words.
    finder: Option<AhoCorasick>,
    links: bool,
}

struct Word {
    letters: String,
    /// It was listed with a `*` on that side, so it counts inside a longer word too.
    may_run_left: bool,
    may_run_right: bool,
}

/// What had to be blacked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub word: bool,
    pub link: bool,
}

/// Whether a reader would take the two for the same name.
pub fn look_alike(one: &str, other: &str) -> bool {
    Letters::of(one).text.trim() == Letters::of(other).text.trim()
}

/// False for an entry such as `***`, which nothing could match.
pub fn can_be_listed(word: &str) -> bool {
    !Letters::of(word).text.trim().is_empty()
}

impl Forbidden {
    pub fn new(words: &[String], links: bool) -> Self {
        let word = |typed: &String| Word {
            letters: Letters::of(typed).text.trim().to_owned(),
            may_run_left: typed.starts_with(['*', '＊']),
            may_run_right: typed.ends_with(['*', '＊']),
        };
        let words: Vec<_> = words.iter().filter(|typed| can_be_listed(typed)).map(word).collect();
        let finder = (!words.is_empty()).then(|| {
            AhoCorasick::new(words.iter().map(|word| &word.letters))
                .expect("a typed list is far below the crate's limits")
        });
        Self { words, finder, links }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && !self.links
    }

    pub fn find(&self, text: &str) -> Found {
        let mut found = Found::default();
        self.black_out_noting(text, &mut found);
        found
    }

    pub fn black_out<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.black_out_noting(text, &mut Found::default())
    }

    /// Adds to `found`. The Markdown in and around a word stays, so that emphasis still ends where it did.
    pub fn black_out_noting<'t>(&self, text: &'t str, found: &mut Found) -> Cow<'t, str> {
        let links = self.links_in(text);
        found.link |= !links.is_empty();
        let text = replaced(Cow::Borrowed(text), links, BLOCKED_LINK);
        let letters = self.listed_letters_in(&text);
        found.word |= !letters.is_empty();
        replaced(text, letters, BLOCK)
    }

    /// A growing `text`, without an ending that may yet become a listed word or a link, or turn out not to be one.
    pub fn settled<'t>(&self, text: &'t str) -> &'t str {
        if self.is_empty() {
            return text;
        }
        let letters = Letters::of(text);
        let longest = self.words.iter().map(|word| word.letters.len()).max().unwrap_or_default();
        let begins_a_word = |&at: &usize| {
            let mut begun = self.words.iter().filter(|word| word.letters.starts_with(&letters.text[at..]));
            begun.any(|word| word.may_run_left || letters.is_edge(at))
        };
        let last_places = letters.text.len().saturating_sub(longest)..letters.text.len();
        let word = last_places.filter(|&at| letters.text.is_char_boundary(at)).find(begins_a_word);
        let link = self.links.then(|| letters.text.trim_end_matches(|c: char| c.is_ascii_graphic()).len());
        let unsettled = word.into_iter().chain(link).min().and_then(|at| letters.sources(at..usize::MAX).next());
        &text[..unsettled.map_or(text.len(), |source| source.start)]
    }

    fn links_in(&self, text: &str) -> Vec<Range<usize>> {
        if !self.links {
            return Vec::new();
        }
        let letters = Letters::of(text);
        let source_of = |link: regex::Match| letters.sources(link.range()).reduce(|first, last| first.start..last.end);
        let links = LINK.find_iter(&letters.text).filter_map(source_of);
        links.filter(|link| !MESSAGE_LINK.is_match(&text[link.start..])).collect()
    }

    /// Each letter of each listed word in `text`.
    fn listed_letters_in(&self, text: &str) -> Vec<Range<usize>> {
        let Some(finder) = &self.finder else { return Vec::new() };
        let addresses: Vec<_> = HIDDEN_ADDRESS.find_iter(text).map(|address| address.range()).collect();
        let as_drawn = (!addresses.is_empty()).then(|| Letters::skipping(text, &addresses));
        let mut found = Vec::new();
        for letters in as_drawn.into_iter().chain([Letters::of(text)]) {
            for hit in finder.find_overlapping_iter(&letters.text) {
                let Word { may_run_left, may_run_right, .. } = self.words[hit.pattern()];
                if (may_run_left || letters.is_edge(hit.start())) && (may_run_right || letters.is_edge(hit.end())) {
                    found.extend(letters.sources(hit.range()).filter(|source| !text[source.clone()].trim().is_empty()));
                }
            }
        }
        found.sort_by_key(|source| source.start);
        found
    }
}

/// `parts` are in order, and may overlap.
fn replaced<'t>(text: Cow<'t, str>, parts: Vec<Range<usize>>, with: &str) -> Cow<'t, str> {
    if parts.is_empty() {
        return text;
    }
    let (mut result, mut from) = (String::new(), 0);
    for part in parts {
        if part.start >= from {
            result.extend([&text[from..part.start], with]);
        }
        from = from.max(part.end);
    }
    Cow::Owned(result + &text[from..])
}
