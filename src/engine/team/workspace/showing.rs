//! The workspace as a prompt shows it. What does not fit is marked as shortened, so that no model rewrites it from a part.

use std::cmp::Reverse;
use std::ops::Range;

use super::{File, Workspace};
use crate::domain::{Language, estimate_tokens, say};
use crate::engine::team::fences::fenced;
use crate::engine::team::fitting::{clipped, paragraphs};
use crate::engine::team::pattern;

/// What a shortened part gets at least, besides its note.
const STUB_TOKENS: usize = 30;

pub struct View<'a> {
    /// Only what these turns wrote.
    pub turns: Range<usize>,
    /// Otherwise files are only named.
    pub with_code: bool,
    /// The parts that this names are the last to be shortened.
    pub focus: &'a str,
    pub language: Language,
}

struct Part<'a> {
    name: &'a str,
    turn: usize,
    whole: String,
    /// What to show the start of, if it must be shortened.
    outline: String,
    note: String,
}

impl Workspace {
    /// The text, within `room` tokens, and whether anything in it is shortened.
    pub fn show(&self, view: &View<'_>, room: usize) -> (String, bool) {
        let parts = self.parts(view);
        let whole_cost = |part: &Part<'_>| estimate_tokens(&part.whole) + 2;
        let least_cost = |part: &Part<'_>| whole_cost(part).min(estimate_tokens(&part.note) + STUB_TOKENS + 3);
        let mut left = room.saturating_sub(parts.iter().map(least_cost).sum());
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_cached_key(|&index| {
            let part = &parts[index];
            (part.name.is_empty() || !view.focus.contains(part.name), Reverse(part.turn), part.whole.len())
        });
        order.retain(|&index| {
            let rest = left.checked_sub(whole_cost(&parts[index]) - least_cost(&parts[index]));
            left = rest.unwrap_or(left);
            rest.is_none()
        });
        let (shortened, each) = (&order, STUB_TOKENS + left / order.len().max(1));
        let text = paragraphs(parts.iter().enumerate().map(|(index, part)| {
            if shortened.contains(&index) {
                format!("{}\n{}", clipped(&part.outline, each), part.note)
            } else {
                part.whole.clone()
            }
        }));
        (clipped(&text, room), !shortened.is_empty() || estimate_tokens(&text) > room)
    }

    fn parts(&self, View { turns, with_code, language, .. }: &View<'_>) -> Vec<Part<'_>> {
        let sections = self.shown_sections().filter(|section| turns.contains(&section.turn)).map(|section| {
            let note = say!(*language, camel::section_shortened);
            Part { name: section.title(), turn: section.turn, whole: section.text(), outline: section.text(), note }
        });
        let files = self.files.iter().filter(|file| turns.contains(&file.turn)).map(
            |File { path, code, turn, was_cut, .. }| {
                let lines = code.lines().count();
                let mut whole = say!(*language, camel::file_named, path, lines);
                if *with_code {
                    whole = format!(
                        "{path}\n{}",
                        fenced(path.rsplit_once('.').map_or("", |(_, extension)| extension), code)
                    );
                }
                if *was_cut {
                    whole = format!("{whole}\n{}", say!(*language, camel::file_cut, path));
                }
                let declares =
                    pattern!(r"^\s*(?:(?:pub|export|async|public) )*(?:def|class|fn|func|function|struct|enum) ");
                let outline = code
                    .lines()
                    .filter(|line| declares.is_match(line))
                    .fold(path.clone(), |all, line| all + "\n  " + line);
                Part { name: path, turn: *turn, whole, outline, note: say!(*language, camel::file_shortened, lines) }
            },
        );
        sections.chain(files).collect()
    }
}
