//! Takes out reasoning that a model writes into its reply between tags. Tags in code are text, and so is one that
//! stands among the words of a sentence.

use super::lines::Lines;
use crate::engine::markdown::CodeTracker;

const THINK_CLOSE: &str = "</think>";
/// In lower case. No tag has a tag's first character anywhere but at its start.
const TAGS: [(&str, &str); 9] = [
    ("<think>", THINK_CLOSE),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
];
const TAG_STARTS: [char; 3] = ['<', '[', '◁'];

#[derive(Default)]
pub struct Reasoning {
    /// What may be the start of a tag.
    held: String,
    /// The tag that will end the reasoning under way.
    awaited: Option<&'static str>,
    code: CodeTracker,
    sentence: Sentence,
    ended: bool,
    lone_close: bool,
}

/// The line so far, as far as it shows whether a tag is being used or talked about.
#[derive(Default)]
struct Sentence {
    last: char,
    /// Those that a space has ended.
    words: usize,
    after_word: bool,
    /// The partner of an opening tag that was talked about.
    quoted_close: Option<&'static str>,
}

impl Sentence {
    fn push(&mut self, c: char) {
        if c == '\n' {
            *self = Self::default();
        }
        self.after_word = c == ' ' && self.last.is_alphanumeric();
        self.words += usize::from(self.after_word);
        self.last = c;
    }

    /// In doubt it is reasoning, as after a single word, which may be the speaker's name.
    fn quotes(&mut self, is_opening: bool, close: &'static str) -> bool {
        if !is_opening {
            return self.quoted_close.take_if(|quoted| *quoted == close).is_some();
        }
        self.quoted_close = (self.after_word && self.words > 1).then_some(close);
        self.quoted_close.is_some()
    }
}

impl Reasoning {
    pub fn push(&mut self, c: char, lines: &mut Lines) {
        let may_start_tag = TAG_STARTS.contains(&c);
        if may_start_tag {
            self.release(lines);
        }
        let in_code = self.awaited.is_none() && self.code.push(c);
        if self.held.is_empty() && (in_code || !may_start_tag) {
            if self.awaited.is_none() {
                self.sentence.push(c);
                lines.push(c, in_code);
            }
            return;
        }
        self.held.push(c);
        let held = self.held.to_ascii_lowercase();
        if let Some(&(open, close)) = TAGS.iter().find(|(open, close)| held == *open || held == *close) {
            if self.awaited.is_none() && self.sentence.quotes(held == open, close) {
                return self.release(lines);
            }
            self.held.clear();
            if held == open {
                self.awaited.get_or_insert(close);
            } else {
                self.close(close, lines);
            }
        } else if !TAGS.iter().any(|(open, close)| open.starts_with(&held) || close.starts_with(&held)) {
            self.release(lines);
        }
    }

    /// Passes on what turned out to be no tag.
    pub fn release(&mut self, lines: &mut Lines) {
        if self.awaited.is_none() {
            for c in self.held.chars() {
                self.sentence.push(c);
                lines.push(c, false);
            }
        }
        self.held.clear();
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn saw_lone_close(&self) -> bool {
        self.lone_close
    }

    fn close(&mut self, tag: &str, lines: &mut Lines) {
        match self.awaited {
            Some(awaited) if tag != awaited && tag != THINK_CLOSE => return,
            // The opening tag was in the model's template, so all so far was reasoning.
            None if !self.ended => {
                self.lone_close = true;
                self.code = CodeTracker::default();
                lines.retract();
            }
            // A spare tag after the reasoning has ended must not cost the answer.
            _ => {}
        }
        (self.awaited, self.sentence) = (None, Sentence::default());
        self.ended = true;
    }
}
