//! Decides which old lines are worth putting back into a prompt.
//!
//! Any long message shares some rare word with some old line, and whatever is recalled is paid for uncached. So only
//! the parts of a message that ask something are looked up, and a line must match a fair share of one of them.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::mentions::{self, Names};
use super::terms;
use crate::domain::{Line, estimate_tokens};

const MOST_LINES: usize = 3;
/// A message of up to this many terms is about one thing, and is looked up whole.
const SHORT: usize = 8;
/// A line must share one in this many of the terms of something asked.
const ONE_IN: usize = 4;

const SENTENCE_ENDS: [char; 9] = ['.', '!', '?', '\n', '。', '！', '？', '；', '؟'];
const CLAUSE_ENDS: [char; 5] = [',', ';', ':', '，', '：'];
const ASKING_STARTS: [&str; 8] = ["what", "who", "where", "which", "when", "how", "why", "tell me"];
const ASKING_SIGNS: [&str; 14] =
    ["?", "？", "؟", "remember", "remind", "recall", "吗", "什么", "哪", "谁", "多少", "记得", "告诉我", "来着"];

pub struct Question<'a> {
    /// The terms of each thing asked, the most pointed first.
    asked: Vec<Vec<String>>,
    asker: Option<&'a str>,
}

impl<'a> Question<'a> {
    pub fn of(calling: &'a [Line], personas: &Names) -> Self {
        let mut text = calling.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        for mention in mentions::find(&text, &[personas]).into_iter().rev() {
            text.replace_range(mention.range, " ");
        }
        let sentences = text.split_inclusive(SENTENCE_ENDS).filter(|sentence| asks(sentence));
        let clauses = sentences.clone().flat_map(|sentence| sentence.split(CLAUSE_ENDS)).filter(|clause| asks(clause));
        let mut asked: Vec<_> = clauses.chain(sentences).map(terms::of).collect();
        asked.extend(Some(terms::of(&text)).filter(|whole| whole.len() <= SHORT));
        asked.retain(|terms| !terms.is_empty());
        Self { asked, asker: calling.first().map(|line| line.name.as_str()) }
    }

    /// What to look up, each term once. Empty if nothing is asked.
    pub fn terms(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        self.asked.iter().flatten().filter(|term| seen.insert(*term)).cloned().collect()
    }

    /// The few of `candidates` that bear on the question, best first. Equals keep their order.
    pub fn best<'l>(&self, candidates: impl IntoIterator<Item = &'l Line>) -> Vec<&'l Line> {
        let wanted = self.terms();
        if wanted.is_empty() {
            return Vec::new();
        }
        let candidates: Vec<_> =
            candidates.into_iter().filter(|line| !line.withheld).map(|line| (line, shared(line, &wanted))).collect();
        let weight = |term| 10_000 / candidates.iter().filter(|(_, shared)| shared.contains(&term)).count().max(1);
        let weights: Vec<_> = wanted.iter().map(|term| (term, weight(term))).collect();

        let mut scored: Vec<(usize, &Line)> = Vec::new();
        for (line, shared) in &candidates {
            let is_met = |asked: &Vec<String>| {
                asked.iter().filter(|term| shared.contains(term)).count() >= asked.len().div_ceil(ONE_IN)
            };
            if self.asked.iter().any(is_met) {
                let score = weights.iter().filter(|(term, _)| shared.contains(term)).map(|(_, weight)| weight).sum();
                scored.push((score, line));
            }
        }
        // "My cat" is more likely the asker's than anybody else's.
        scored.sort_by_key(|&(score, line)| Reverse((score, Some(line.name.as_str()) == self.asker)));
        let enough = scored.first().map_or(0, |(best, _)| best / 3);
        scored.into_iter().take_while(|&(score, _)| score >= enough).take(MOST_LINES).map(|(_, line)| line).collect()
    }

    /// All of a line that fits in `tokens`, and of a longer one the part from its best sentence on.
    pub fn passage(&self, line: &Line, tokens: usize) -> Line {
        if estimate_tokens(&line.text) <= tokens {
            return line.clone();
        }
        let wanted = self.terms();
        let sentences: Vec<_> = line.text.split_inclusive(SENTENCE_ENDS).collect();
        let matches = |index: &usize| terms::of(sentences[*index]).iter().filter(|term| wanted.contains(term)).count();
        match (0..sentences.len()).rev().max_by_key(matches) {
            None | Some(0) => line.clone(),
            Some(start) => Line { text: format!("…{}", sentences[start..].concat().trim_start()), ..line.clone() },
        }
    }
}

fn asks(text: &str) -> bool {
    let text = text.trim_start().to_lowercase();
    ASKING_STARTS.iter().any(|start| text.starts_with(start)) || ASKING_SIGNS.iter().any(|sign| text.contains(sign))
}

/// The terms of `wanted` that the line has. An earlier asking of the same question is no answer to it.
fn shared<'w>(line: &Line, wanted: &'w [String]) -> Vec<&'w String> {
    let mut shared = Vec::new();
    for sentence in line.text.to_lowercase().split_inclusive(SENTENCE_ENDS) {
        let mut matching: Vec<_> =
            terms::each(sentence).filter_map(|term| wanted.iter().find(|wanted| *wanted == term)).collect();
        matching.sort_unstable();
        matching.dedup();
        let is_echo = || asks(sentence) && terms::of(sentence).len() < 2 * matching.len();
        if !matching.is_empty() && !is_echo() {
            shared.extend(matching);
        }
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{MessageId, PersonaId, Speaker};
    use crate::engine::mentions::Addressee;

    const OLD: [(&str, &str); 8] = [
        ("Bob", "My cat is named Rex."),
        ("Alice", "I have a cat. She is named Mochi."),
        ("Alice", "@Ada what is my cat's name?"),
        ("Bob", "@Ada the ferry was late again, and the harbour smelled of diesel."),
        ("Alice", "我养了一只猫，叫团子。"),
        ("Bob", "玉玺藏在东厢房的米缸里。"),
        ("Bob", "@艾达 今天的天气真不错，我们去河边走走吧。"),
        ("Bob", "The vault opens with the password saffron."),
    ];

    fn line(name: &str, text: &str) -> Line {
        Line::new(MessageId(1), Speaker::Person, name, text)
    }

    fn names() -> Names {
        Names::new(["Ada", "艾达"].map(|name| (name, Addressee::Persona(PersonaId::of_file("ada")))))
    }

    /// The places in [`OLD`] of what Alice's words bring back.
    fn recalled(text: &str) -> Vec<usize> {
        let (old, calling) = (OLD.map(|(name, text)| line(name, text)), [line("Alice", text)]);
        let best = Question::of(&calling, &names()).best(&old);
        best.iter().filter_map(|found| old.iter().position(|line| line == *found)).collect()
    }

    #[test]
    fn a_question_finds_its_answer_and_not_its_own_echo() {
        assert_eq!(recalled("@Ada what is my cat's name?"), [1, 0]);
        assert_eq!(recalled("@艾达你还记得我的猫叫什么名字吗"), [4]);
        assert_eq!(recalled("@艾达 玉玺在哪里？"), [5]);
        assert_eq!(recalled("@Ada the vault again"), [7]);
    }

    #[test]
    fn only_what_a_long_message_asks_is_looked_up() {
        let chatter = "@Ada we crossed by ferry at dawn, ate plums, argued over maps, and lost two umbrellas uphill.";
        assert_eq!(recalled(chatter), [0; 0]);
        assert_eq!(recalled(&format!("{chatter} Anyway, remind me of the password.")), [7]);
        assert_eq!(recalled("@Ada what do you think?"), [0; 0]);
        assert_eq!(recalled("@艾达 你觉得呢？"), [0; 0]);
    }

    #[test]
    fn a_long_line_is_recalled_from_where_it_matches() {
        let long = line("Bob", &format!("{}The password is saffron. Burn this.", "Nothing here. ".repeat(50)));
        let calling = [line("Alice", "the password?")];
        assert_eq!(Question::of(&calling, &names()).passage(&long, 50).text, "…The password is saffron. Burn this.");
    }
}
