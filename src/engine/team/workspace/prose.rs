//! The work's prose, kept by Markdown heading. Where it is unclear which section a new one replaces, both are kept.

use std::ops::Range;

use super::is_removal;
use crate::engine::team::fences::{self, Fences, Place};
use crate::engine::team::fitting::letters;
use crate::engine::team::pattern;

#[derive(Clone, Debug, Default)]
pub struct Section {
    /// As it was written. Empty for text that stood under none.
    pub heading: String,
    /// The number of `#`, or 0.
    level: usize,
    pub body: String,
    /// The index of the turn that last wrote it.
    pub turn: usize,
}

/// The sections that the program sets apart from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Work,
    Options,
    Assumptions,
    NextSteps,
}

pub fn sections(text: &str) -> Vec<Section> {
    let (mut sections, mut fences) = (vec![Section::default()], Fences::default());
    for line in text.lines() {
        let heading = pattern!(r"^ {0,3}(#{1,6})(?:\s+\S|\p{Han})").captures(line);
        match (fences.place(line), heading, sections.last_mut()) {
            (Place::Prose, Some(found), _) => {
                sections.push(Section { heading: line.trim().to_owned(), level: found[1].len(), ..Section::default() });
            }
            (_, _, Some(section)) => section.body.extend([line, "\n"]),
            _ => {}
        }
    }
    for section in &mut sections {
        section.body = fences::closed(section.body.trim_start_matches('\n').trim_end());
    }
    sections.retain(|section| section.level > 0 || !section.body.is_empty());
    sections
}

/// Writes the sections of `text` over those of the same heading, and adds the others.
pub fn revise(kept: &mut Vec<Section>, text: &str, turn: usize) {
    // The headings of this text that are still open, each with its place in `kept`.
    let mut parents: Vec<(usize, usize)> = Vec::new();
    for new in sections(text) {
        let new = Section { turn, ..new };
        parents.retain(|&(level, _)| level < new.level);
        let scope = parents.last().map_or(0..kept.len(), |&(_, parent)| under(kept, parent));
        // A title that the first draft lacked must not hide the sections that it stands over.
        let is_under_title = matches!(parents[..], [(1, _)]);
        let elsewhere = || find(kept, 0..kept.len(), &new).filter(|&at| is_under_title && !has_parent(kept, at));
        let (level, old) = (new.level, find(kept, scope.clone(), &new).or_else(elsewhere));
        let at = old.unwrap_or(scope.end);
        match old {
            _ if level > 0 && is_removal(&new.body) => {
                if let Some(old) = old {
                    kept.drain(old..under(kept, old).end);
                    parents.retain(|&(_, parent)| parent < old);
                }
                continue;
            }
            // A bare heading only says where the sections below it belong.
            Some(_) if new.body.is_empty() => {}
            Some(old) => kept[old] = Section { heading: kept[old].heading.clone(), level: kept[old].level, ..new },
            None if level == 0 && kept.iter().any(|old| old.level == 0 && old.body == new.body) => {}
            None => kept.insert(at, new),
        }
        parents.extend((level > 0).then_some((level, at)));
    }
}

impl Section {
    pub fn text(&self) -> String {
        format!("{}\n{}", self.heading, self.body).trim_matches('\n').to_owned()
    }

    pub fn title(&self) -> &str {
        self.heading.trim_matches(['#', '*', ' '])
    }

    pub fn purpose(&self) -> Purpose {
        match self.key().1.as_str() {
            "optionsweighed" | "方案比较" => Purpose::Options,
            "assumptions" | "assumptionstocheck" | "假设" | "需要核实的假设" => Purpose::Assumptions,
            "nextsteps" | "下一步" => Purpose::NextSteps,
            _ => Purpose::Work,
        }
    }

    /// Its number, if it has one, and its words without a note such as "(revised)".
    fn key(&self) -> (String, String) {
        let title = pattern!(r"(?i)\s*[(（](?:revised|updated|corrected|final|修[订改正]\w?|更新\w?)[)）]\W*$")
            .replace(self.title(), "");
        let number =
            pattern!(r"^(?:\d+(?:\.\d+)*[.)、]|[一二三四五六七八九十]+、)").find(&title).map_or("", |it| it.as_str());
        let words = &title[number.len()..];
        (letters(number), Some(letters(words)).filter(|key| !key.is_empty()).unwrap_or_else(|| words.to_owned()))
    }
}

/// Whether the section at `index` has anything to show, in itself or below it.
pub fn has_content(sections: &[Section], index: usize) -> bool {
    let is_title = sections[index].level == 1;
    is_title || sections[index..under(sections, index).end].iter().any(|section| !section.body.is_empty())
}

/// The sections that belong to the heading at `index`.
fn under(sections: &[Section], index: usize) -> Range<usize> {
    let level = sections[index].level;
    let count = sections[index + 1..].iter().take_while(|section| level > 0 && section.level > level).count();
    index + 1..index + 1 + count
}

fn has_parent(sections: &[Section], index: usize) -> bool {
    (0..index).any(|other| under(sections, other).contains(&index))
}

/// The one section of an earlier turn that `new` is a version of.
fn find(kept: &[Section], scope: Range<usize>, new: &Section) -> Option<usize> {
    let (number, words) = new.key();
    let mut alike: Vec<_> =
        scope.filter(|&at| kept[at].level > 0 && new.level > 0 && kept[at].turn < new.turn).collect();
    alike.retain(|&at| {
        let (old_number, old_words) = kept[at].key();
        old_words == words && (old_number == number || old_number.is_empty() || number.is_empty())
    });
    if alike.len() > 1 {
        alike.retain(|&at| kept[at].level == new.level);
    }
    if let [only] = alike[..] { Some(only) } else { None }
}
