//! Takes out reasoning that a model writes into its reply between tags. Tags in code are text, and so are tags that a
//! sentence is about.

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
    /// What was passed on last, spaces aside, is a letter or a digit.
    in_sentence: bool,
    is_about_tags: bool,
    ended: bool,
    lone_close: bool,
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
                self.in_sentence = c.is_alphanumeric() || (self.in_sentence && c == ' ');
                lines.push(c, in_code);
            }
            return;
        }
        self.held.push(c);
        let held = self.held.to_ascii_lowercase();
        if let Some(&(open, close)) = TAGS.iter().find(|(open, close)| held == *open || held == *close) {
            self.is_about_tags |= held == open && self.in_sentence && self.awaited.is_none();
            if self.is_about_tags {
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
        if let Some(last) = self.held.chars().last().filter(|_| self.awaited.is_none()) {
            self.in_sentence = last.is_alphanumeric();
            self.held.chars().for_each(|c| lines.push(c, false));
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
                (self.code, self.in_sentence) = (CodeTracker::default(), false);
                lines.retract();
            }
            // A spare tag after the reasoning has ended must not cost the answer.
            _ => {}
        }
        self.awaited = None;
        self.ended = true;
    }
}
