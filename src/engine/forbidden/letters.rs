//! A text as a reader takes it in: without case, width, invisible characters or the marks of Markdown.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::domain::is_unspaced;

const MARKDOWN: &str = r"*_~|`\[]";

/// What is drawn with no width of its own: zero-width characters, and accents that have joined no letter.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u{300}-\u{36F}\u{20D0}-\u{20FF}[\p{Cc}--\s]]")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Letters {
    /// With each run of whitespace as one space.
    pub text: String,
    /// One for each character of `text`.
    origins: Vec<Origin>,
}

struct Origin {
    /// Where the character starts in [`Letters::text`].
    at: usize,
    /// What it was made from.
    source: Range<usize>,
    follows_markdown: bool,
}

impl Letters {
    pub fn of(source: &str) -> Self {
        Self::skipping(source, &[])
    }

    /// The `skipped` parts of `source`, which are in order, count as Markdown.
    pub fn skipping(source: &str, skipped: &[Range<usize>]) -> Self {
        let (mut letters, mut follows_markdown) = (Self::default(), false);
        for (start, grapheme) in source.grapheme_indices(true) {
            let is_skipped =
                skipped.get(skipped.partition_point(|range| range.end <= start)).is_some_and(|it| it.start <= start);
            for c in folded(grapheme).chars().map(|c| if c.is_whitespace() { ' ' } else { c }) {
                if is_skipped || MARKDOWN.contains(c) {
                    follows_markdown = true;
                } else if c != ' ' || !letters.text.ends_with(' ') {
                    let (at, source) = (letters.text.len(), start..start + grapheme.len());
                    letters.origins.push(Origin { at, source, follows_markdown });
                    letters.text.push(c);
                    follows_markdown = false;
                }
            }
        }
        letters
    }

    /// Whether a word may start or end at this place in the text. Markdown may be either inside a word or between two.
    pub fn is_edge(&self, at: usize) -> bool {
        let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let runs_on = self.text[..at].ends_with(in_word) && self.text[at..].starts_with(in_word);
        !runs_on || self.origins_of(at..at + 1).any(|origin| origin.follows_markdown)
    }

    /// What each character in this part of the text was made from.
    pub fn sources(&self, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.origins_of(part).map(|origin| origin.source.clone())
    }

    fn origins_of(&self, part: Range<usize>) -> impl Iterator<Item = &Origin> {
        let [start, end] = [part.start, part.end].map(|at| self.origins.partition_point(|origin| origin.at < at));
        self.origins[start..end].iter()
    }
}

fn folded(grapheme: &str) -> String {
    if grapheme.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
        return grapheme.to_ascii_lowercase();
    }
    // By way of capitals, so that `ß` and `SS` come out alike.
    let joined = grapheme.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    UNSEEN.replace_all(&joined.collect::<String>(), "").into_owned()
}
