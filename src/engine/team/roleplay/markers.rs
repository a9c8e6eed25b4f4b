//! Reads CAMEL's markers leniently: either language, any case, either colon, bold, a missing bracket.
//!
//! Fenced code is left as it is. What is read from the start of a reply is the start of what is read from all of it,
//! because anything that may yet turn into a marker is held back.

use super::Phase;
use crate::domain::{Language, say};
use crate::engine::team::fences::{self, Fences, Place};
use crate::engine::team::fitting::letters;
use crate::engine::team::pattern;

const DONE: &str = r"(?i:camel\\?_task\\?_done)";
const NO_INPUT: &str = r"(?i:none|n/a|无|没有)[.。*_\s]*$";
/// What models dress a marker in.
const DRESS: [char; 14] = [' ', '\t', '\r', '*', '_', '`', '~', '<', '[', '#', '"', '“', '\'', '\\'];

/// The letters of all that is never shown.
const HIDDEN: [&str; 10] = [
    "cameltaskdone",
    "nextrequest",
    "下一个请求",
    "inputnone",
    "inputna",
    "输入无",
    "输入没有",
    "yourinstruction",
    "yourinput",
    "yoursolution",
];
const LONGEST_HIDDEN: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Instruction,
    Input,
    Solution,
}

/// A reply without its hidden markers, cut at the labels that its speaker may use.
pub struct Reading {
    sections: Vec<(Option<Label>, String)>,
}

impl Label {
    const WORDS: [(&str, Self); 6] = [
        ("instruction", Self::Instruction),
        ("指令", Self::Instruction),
        ("input", Self::Input),
        ("输入", Self::Input),
        ("solution", Self::Solution),
        ("解决方案", Self::Solution),
    ];

    pub fn marker(self, language: Language) -> String {
        match self {
            Self::Instruction => say!(language, camel::instruction_marker),
            Self::Input => say!(language, camel::input_marker),
            Self::Solution => say!(language, camel::solution_marker),
        }
    }

    /// The label that opens `line`, and the rest of the line.
    pub fn opening(line: &str) -> Option<(Self, &str)> {
        let found =
            pattern!(r"^[\s#]*([*_]*)(?i:(instruction|指令)\s?\d*|(input|输入|solution|解决方案))([*_]*) ?[:：]")
                .captures(line)?;
        let word = found.get(2).or(found.get(3))?.as_str().to_lowercase();
        let (_, label) = Self::WORDS.into_iter().find(|&(known, _)| known == word)?;
        let rest = line.strip_prefix(&found[0])?;
        let bold_is_open = found[4].is_empty();
        Some((label, rest.strip_prefix(&found[1]).filter(|_| bold_is_open).unwrap_or(rest).trim_start()))
    }
}

impl Reading {
    pub fn whole(reply: &str, speaker: Phase) -> Self {
        let mut reading = Self { sections: vec![(None, String::new())] };
        let mut fences = Fences::default();
        // A model that forgets to close its code still closes its turn.
        let reply = pattern!(r"(?:\n|(```))[ *]*(?:Next request|下一个请求)[.。*\s]*$").replace(reply, "$1");
        for line in reply.lines() {
            if fences.is_open() && fences.place(line) != Place::Prose {
                reading.push(&if speaker == Phase::Instruct { without_done(line) } else { line.to_owned() });
                continue;
            }
            let cleaned = without_hidden(line, speaker);
            if cleaned.trim().is_empty() && !line.trim().is_empty() {
                continue;
            }
            let mut rest = cleaned.as_str();
            while let Some((label, after)) = Label::opening(rest).filter(|&(label, _)| reading.takes(label, speaker)) {
                reading.sections.push((Some(label), String::new()));
                rest = after;
            }
            fences.place(rest);
            reading.push(rest);
        }
        reading.sections.retain(|(label, text)| {
            let no_input = *label == Some(Label::Input) && pattern!(r"^[\s*_]*", NO_INPUT).is_match(text);
            !no_input && !text.trim().is_empty()
        });
        reading
    }

    pub fn so_far(reply: &str, speaker: Phase) -> Self {
        let (lines, last) = reply.rsplit_once('\n').unwrap_or(("", reply));
        let mut reading = Self::whole(&format!("{lines}\n{}", settled(last)), speaker);
        reading.sections.pop_if(|(label, text)| {
            let letters = letters(text);
            *label == Some(Label::Input) && ["none", "na", "没有"].iter().any(|word| word.starts_with(&letters))
        });
        reading
    }

    pub fn has(&self, label: Label) -> bool {
        self.sections.iter().any(|(found, _)| *found == Some(label))
    }

    /// Everything but the labels.
    pub fn body(&self) -> String {
        self.joined(|_| None)
    }

    /// What stands under `label`, or the whole body if nothing does.
    pub fn under(&self, label: Label) -> String {
        let section = self.sections.iter().find(|(found, _)| *found == Some(label));
        section.map_or_else(|| self.body(), |(_, text)| text.trim().to_owned())
    }

    /// For people, with the labels in bold.
    pub fn shown(&self, language: Language) -> String {
        self.joined(|label| Some(format!("**{}**", label.marker(language))))
    }

    /// For models, which imitate their earlier turns: `label` is supplied if it was left out.
    pub fn standard(&self, label: Label, language: Language) -> String {
        let text = self.joined(|label| Some(label.marker(language)));
        if self.has(label) { text } else { labelled(&label.marker(language), &text) }
    }

    fn joined(&self, write: impl Fn(Label) -> Option<String>) -> String {
        let sections = self.sections.iter().map(|(label, text)| match label.and_then(&write) {
            Some(label) => labelled(&label, text),
            None => text.trim().to_owned(),
        });
        sections.collect::<Vec<_>>().join("\n")
    }

    /// In a solution, `Input:` or a second `Solution:` is part of the work.
    fn takes(&self, label: Label, speaker: Phase) -> bool {
        match (speaker, label) {
            (Phase::Instruct, Label::Instruction | Label::Input) => true,
            (Phase::Solve, Label::Solution) => self.sections.iter().all(|(l, text)| l.is_none() || text.is_empty()),
            _ => false,
        }
    }

    fn push(&mut self, line: &str) {
        if let Some((_, text)) = self.sections.last_mut() {
            text.extend([line, "\n"]);
        }
    }
}

/// Whether the done token is said rather than spoken of: it is the whole reply, or a sentence of its own.
pub fn says_done(reply: &str) -> bool {
    let sentence = pattern!(r"(?:^|[.!?。！？])[\s*_<\[]*", DONE, r"[*_>\].。!！\s]*(?:$|\p{Lu})");
    pattern!(r"^\W*", DONE, r"\W*$").is_match(reply)
        || fences::prose(reply).any(|line| sentence.is_match(Label::opening(line).map_or(line, |(_, rest)| rest)))
}

/// A turn as it is shown, for a reader who would see the asterisks rather than bold type.
pub fn with_plain_labels(shown: &str) -> String {
    pattern!(r"(?m)^\*\*((?:Instruction|Input|Solution):|(?:指令|输入|解决方案)：)\*\*")
        .replace_all(shown, "$1")
        .into_owned()
}

pub fn ends_in_no_input(line: &str) -> bool {
    no_input().is_match(line)
}

fn labelled(label: &str, text: &str) -> String {
    let own_line = text.starts_with(['\n', '#', '|', '~']) || text.starts_with("```");
    format!("{label}{}{}", if own_line { '\n' } else { ' ' }, text.trim())
}

fn no_input() -> &'static regex::Regex {
    pattern!(r"(?:^[\s#]*|\s+|([.。；]))[*_]*(?i:input|输入)[*_]* ?[:：][\s*_]*", NO_INPUT)
}

fn without_done(line: &str) -> String {
    pattern!(r#" ?[*_`"“'\\]*[<\[]?"#, DONE, r#"\\?[>\]]?[*_`"”']*"#).replace_all(line, "").into_owned()
}

fn without_hidden(line: &str, speaker: Phase) -> String {
    let line = without_done(line);
    let line = pattern!(r" ?<YOUR_(?:INSTRUCTION|INPUT|SOLUTION)>").replace_all(&line, "");
    // "The server then takes the next request." is prose: the marker is a sentence, or is set apart at a line's end.
    let sentence = pattern!(
        r"(^|[.!?。！？](?:\*\*)?)\s*[*_<\[#]* ?(?i:next request|下一个请求)[*_>\]]*(?:[.。!！][*_>\]]*|[\s:：]*$)"
    );
    let line = sentence.replace_all(&line, "$1");
    let line = pattern!(r"(?:\s+|(：))[*_<\[]*(?:Next [Rr]equest|下一个请求)[*_>\].。\s]*$").replace(&line, "$1");
    if speaker == Phase::Instruct { no_input().replace(&line, "$1").into_owned() } else { line.into_owned() }
}

/// The start of an unfinished line that nothing still to come can turn into a marker.
fn settled(line: &str) -> &str {
    let word: String = letters(line).chars().filter(|c| !c.is_numeric()).collect();
    if Label::WORDS.iter().any(|(label, _)| label.starts_with(&word)) {
        return "";
    }
    let starts = line.char_indices().rev().filter(|(_, c)| c.is_alphanumeric()).take(LONGEST_HIDDEN);
    let held = starts.map(|(start, _)| line.split_at(start)).filter(|(before, tail)| {
        let inside_word = before.ends_with(|c: char| c.is_ascii_alphabetic()) && tail.starts_with(char::is_lowercase);
        let tail = letters(tail);
        !inside_word && HIDDEN.iter().any(|marker| marker.starts_with(&tail))
    });
    held.last().map_or(line, |(before, _)| before).trim_end_matches(DRESS)
}
