//! Recognises a model's echo of the bracketed directions, lore and memories in our prompts.

use std::sync::LazyLock;

use super::token::Match;
use crate::domain::{Language, say};
use crate::engine::mentions;

/// This much of a block's first line is enough to know it by.
const OPENING_CHARS: usize = 32;

/// How the blocks with fixed wording open, taken from the wording itself so that the two cannot drift apart.
static FIXED_OPENINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    // An opening stops at a line break, and so at the first placeholder.
    let blank = "\n";
    let blocks = [Language::English, Language::Chinese].into_iter().flat_map(|language| {
        [
            say!(language, prompt::answer, name = blank, asker = blank, in_language = blank),
            say!(language, prompt::take_the_floor, name = blank, in_language = blank),
            say!(language, prompt::lore, facts = blank),
            say!(language, prompt::passages, passages = blank),
            say!(language, prompt::secret_passages, passages = blank),
            say!(language, prompt::recalled, lines = blank),
            say!(language, prompt::summary, summary = blank),
            say!(language, prompt::players, players = blank),
            say!(language, prompt::pictures_unseen),
        ]
    });
    blocks.map(|block| opening_of(&block).trim_end_matches(':').to_owned()).collect()
});

/// The blocks that may be echoed.
#[derive(Default)]
pub struct Echoes {
    /// Those of this turn's cue, folded, each after its opening.
    cue: Vec<(String, String)>,
}

impl Echoes {
    pub fn add_cue(&mut self, cue: &str) {
        // A block's further lines are indented, so an empty line always ends it.
        let blocks = cue.split("\n\n").filter(|block| block.starts_with('[') && block.ends_with(']'));
        self.cue.extend(blocks.map(|block| (opening_of(block), block.chars().map(fold).collect())));
    }

    /// The echo that `text` opens, to be fed from its first character.
    pub fn read(&self, text: &str) -> Match<Echo> {
        if !text.starts_with(|c| fold(c) == '[') {
            return Match::No;
        }
        let text: String = text.chars().map(fold).collect();
        let openings = || FIXED_OPENINGS.iter().chain(self.cue.iter().map(|(opening, _)| opening));
        let Some(opening) = openings().find(|opening| text.starts_with(*opening)) else {
            return if openings().any(|opening| opening.starts_with(&text)) { Match::Partial } else { Match::No };
        };
        let original = self.cue.iter().find(|(_, block)| block.starts_with(opening));
        Match::Whole(Echo {
            expected: original.map(|(_, block)| block.chars().rev().collect()).unwrap_or_default(),
            opening_chars: opening.chars().count(),
            ..Echo::default()
        })
    }
}

/// An echo under way.
#[derive(Default)]
pub struct Echo {
    /// The rest of the original, last character first, for as long as the echo is exact. Lore may hold any brackets, so
    /// this knows the end better than counting them does.
    expected: Vec<char>,
    depth: usize,
    opening_chars: usize,
    /// The first line, after the opening. In a direction it starts with the name of who is to speak.
    pub first_line: String,
    line_breaks: usize,
    /// Those since the last character of any other kind.
    fresh_line_breaks: usize,
    is_indented: bool,
}

impl Echo {
    /// Whether the echo would have ended before `c` if the model forgot its closing bracket.
    pub fn may_end_before(&self, c: char) -> bool {
        let has_body = self.first_line.trim_end().is_empty() || self.first_line.trim_end().ends_with([':', '：']);
        let starts_line = self.fresh_line_breaks > 0 && !c.is_whitespace();
        starts_line && (!has_body || self.is_indented || self.fresh_line_breaks > 1)
    }

    /// Takes the next character, and says whether it was the last.
    pub fn push(&mut self, c: char) -> bool {
        if self.opening_chars > 0 {
            self.opening_chars -= 1;
        } else if self.line_breaks == 0 {
            self.first_line.push(c);
        }
        self.is_indented |= self.fresh_line_breaks > 0 && c == ' ';
        self.line_breaks += usize::from(c == '\n');
        self.fresh_line_breaks = if c == '\n' { self.fresh_line_breaks + 1 } else { 0 };

        let c = fold(c);
        self.depth = (self.depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
        if self.expected.pop() == Some(c) {
            return self.expected.is_empty();
        }
        self.expected.clear();
        c == ']' && self.depth == 0
    }
}

fn opening_of(block: &str) -> String {
    block.chars().take_while(|&c| c != '\n').take(OPENING_CHARS).map(fold).collect()
}

fn fold(c: char) -> char {
    match c {
        '【' => '[',
        '】' => ']',
        _ => mentions::fold(c),
    }
}
