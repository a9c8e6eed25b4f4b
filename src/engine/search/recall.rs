//! Decides which old lines are worth putting back into a prompt.

use std::collections::HashMap;

use super::question::SENTENCE_ENDS;
use super::signs::asks;
use super::{Question, terms};
use crate::domain::{Line, LineMatch, MessageId, estimate_tokens};

/// What a line gets of the score of the one before it, which it may answer, and of the one after it.
const FROM_PREVIOUS: f32 = 0.6;
const FROM_NEXT: f32 = 0.4;
/// Only so many of the best matches lend to their neighbours.
const LENDERS: usize = 16;
/// What counts for a line if the question names its speaker, and if it is the asker's own.
const NAMED_SPEAKER: f32 = 2.0;
const OWN_LINE: f32 = 1.1;
/// What a line's lead by meaning counts for beside its score by words.
const MEANING: f32 = 4.0;
const MEANING_FLOOR: f32 = 0.25;

/// How far a search of old lines goes.
#[derive(Clone, Copy)]
pub struct Reach {
    /// A term that is in more lines than this says little about any of them.
    pub common: u8,
    /// The least score by words, in percent.
    pub floor: u8,
    pub matches: usize,
    /// A line that scores less than this part of the best one is left out.
    of_the_best: f32,
    /// The share of the prompt, in percent.
    pub budget: usize,
}

impl Reach {
    /// "Who is up for tea?" shares words with old lines too, but seldom needs many of them.
    pub fn of(question: &Question) -> Self {
        if question.looks_back() {
            Self { common: 48, floor: 12, matches: 32, of_the_best: 0.1, budget: 15 }
        } else {
            Self { common: 24, floor: 25, matches: 6, of_the_best: 0.5, budget: 5 }
        }
    }
}

/// Matches `lines` as the store matches those that it has indexed. They are in order.
pub fn match_lines(question: &Question, lines: &[&Line]) -> Vec<LineMatch> {
    let (reach, wanted) = (Reach::of(question), question.terms());
    let shared: Vec<_> = lines.iter().map(|line| shared_terms(&line.text.to_lowercase(), wanted)).collect();
    let weight = |term| {
        let uses = u8::try_from(shared.iter().filter(|shared| shared.contains(&term)).count()).ok();
        uses.filter(|&uses| uses <= reach.common).map_or(0.0, |uses| LineMatch::weight(uses.into()))
    };
    let weights: Vec<_> = (0..wanted.len()).map(weight).collect();
    let total: f32 = weights.iter().sum();
    let matches = shared.iter().enumerate().rev().map(|(at, shared)| LineMatch {
        line: lines[at].id,
        score: shared.iter().map(|&term| weights[term]).sum::<f32>() / total,
        previous: at.checked_sub(1).map(|previous| lines[previous].id),
        next: lines.get(at + 1).map(|next| next.id),
    });
    best(matches.filter(|found| found.score >= f32::from(reach.floor) / 100.0).collect(), reach.matches)
}

/// Turns each old line's score by meaning, oldest first, into matches that can be added to those by words.
pub fn match_meanings(question: &Question, scores: &[(MessageId, f32)]) -> Vec<LineMatch> {
    let floor = if question.looks_back() { MEANING_FLOOR } else { 2.0 * MEANING_FLOOR };
    let above = scores.iter().enumerate().rev().filter(|(_, (_, score))| *score > floor);
    let matches = above.map(|(at, &(line, score))| LineMatch {
        line,
        score,
        previous: at.checked_sub(1).map(|previous| scores[previous].0),
        next: scores.get(at + 1).map(|&(next, _)| next),
    });
    let most = Reach::of(question).matches;
    let mut matches = best(matches.collect(), most + 1);
    // All the lines of one chat are somewhat alike, so what tells is a line's lead over those that are left out.
    let runner_up = matches.drain(most.min(matches.len())..).next().map_or(floor, |found| found.score);
    matches.into_iter().map(|found| LineMatch { score: MEANING * (found.score - runner_up), ..found }).collect()
}

/// The lines to read, best first. An answer often shares no word with the question that it answered, so the best
/// matches bring their neighbours along.
pub fn candidates(question: &Question, lists: &[Vec<LineMatch>]) -> Vec<(MessageId, f32)> {
    let mut scores = HashMap::<MessageId, f32>::new();
    for (rank, found) in lists.iter().flat_map(|matches| matches.iter().enumerate()) {
        *scores.entry(found.line).or_default() += found.score;
        for (neighbour, part) in [(found.next, FROM_PREVIOUS), (found.previous, FROM_NEXT)] {
            if let Some(neighbour) = neighbour.filter(|_| rank < LENDERS && question.looks_back()) {
                *scores.entry(neighbour).or_default() += part * found.score;
            }
        }
    }
    let mut scores = Vec::from_iter(scores);
    scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    scores
}

/// Those of the scored lines that bear on the question, best first.
pub fn choose<'l>(question: &Question, scored: impl IntoIterator<Item = (&'l Line, f32)>) -> Vec<&'l Line> {
    let weigh = |(line, score): (&'l Line, f32)| match () {
        () if question.names(&line.name) => (line, score * NAMED_SPEAKER),
        // "My cat" is more likely the asker's than anybody else's.
        () if question.is_asked_by(&line.name) => (line, score * OWN_LINE),
        () => (line, score),
    };
    let usable = scored.into_iter().filter(|(line, _)| !line.withheld && !is_echo(question, line));
    let mut scored: Vec<_> = usable.map(weigh).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let enough = scored.first().map_or(0.0, |(_, best)| best * Reach::of(question).of_the_best);
    scored.into_iter().take_while(|&(_, score)| score >= enough).map(|(line, _)| line).collect()
}

/// All of a line that fits in `tokens`, and of a longer one the part from its best sentence on.
pub fn passage(question: &Question, line: &Line, tokens: usize) -> Line {
    if estimate_tokens(&line.text) <= tokens {
        return line.clone();
    }
    let sentences: Vec<_> = line.text.split_inclusive(SENTENCE_ENDS).collect();
    let matches = |index: &usize| shared_terms(&sentences[*index].to_lowercase(), question.terms()).len();
    match (0..sentences.len()).rev().max_by_key(matches) {
        None | Some(0) => line.clone(),
        Some(start) => Line { text: format!("…{}", sentences[start..].concat().trim_start()), ..line.clone() },
    }
}

fn best(mut matches: Vec<LineMatch>, most: usize) -> Vec<LineMatch> {
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches.truncate(most);
    matches
}

/// The places in `wanted` of the terms that the text has.
fn shared_terms(lower_case: &str, wanted: &[String]) -> Vec<usize> {
    let mut shared: Vec<_> =
        terms::each(lower_case).filter_map(|term| wanted.iter().position(|it| it == term)).collect();
    shared.sort_unstable();
    shared.dedup();
    shared
}

/// An earlier asking of the same question is no answer to it.
fn is_echo(question: &Question, line: &Line) -> bool {
    if !asks(&line.text) {
        return false;
    }
    let text = line.text.to_lowercase();
    let shared = text.split_inclusive(SENTENCE_ENDS).map(|it| (it, shared_terms(it, question.terms()).len()));
    let mut matching = shared.filter(|&(_, shared)| shared > 0).peekable();
    matching.peek().is_some()
        && matching.all(|(sentence, shared)| asks(sentence) && terms::of(sentence).len() < 2 * shared)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{PersonaId, Speaker};
    use crate::engine::mentions::{Addressee, Names};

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
        let old: Vec<_> =
            (0..).zip(OLD).map(|(id, (name, text))| Line { id: MessageId(id), ..line(name, text) }).collect();
        let question = Question::of(&[line("Alice", text)], &[], &names());
        let scores = candidates(&question, &[match_lines(&question, &Vec::from_iter(&old))]);
        let place = |id: MessageId| usize::try_from(id.0).unwrap();
        let best = choose(&question, scores.into_iter().map(|(id, score)| (&old[place(id)], score)));
        best.into_iter().map(|line| place(line.id)).collect()
    }

    #[test]
    fn a_question_finds_its_answer_and_not_its_own_echo() {
        assert_eq!(recalled("@Ada what is my cat's name?"), [1, 0]);
        assert_eq!(recalled("@艾达 我的猫叫什么名字"), [4]);
        assert_eq!(recalled("@艾达 玉玺在哪里？"), [5]);
        assert_eq!(recalled("@Ada the vault again"), [7]);
    }

    #[test]
    fn a_question_about_the_past_brings_the_lines_around_a_match_and_prefers_whom_it_names() {
        assert_eq!(recalled("@艾达你还记得我的猫叫什么名字吗"), [4, 5, 3]);
        assert_eq!(recalled("@Ada what did Bob call his cat?")[0], 0);
    }

    #[test]
    fn only_what_a_long_message_asks_is_looked_up() {
        let chatter = "@Ada we crossed by ferry at dawn, ate plums, argued over maps, and lost two umbrellas uphill.";
        assert_eq!(recalled(chatter), [0; 0]);
        assert_eq!(recalled(&format!("{chatter} Anyway, what is the password?")), [7]);
        assert_eq!(recalled("@Ada what do you think?"), [0; 0]);
        assert_eq!(recalled("@Ada late again"), [0; 0]);
        assert_eq!(recalled(&format!("{chatter} However, the vault held.")), [0; 0]);
        assert_eq!(recalled("@艾达 你觉得呢？"), [0; 0]);
    }

    #[test]
    fn a_long_line_is_recalled_from_where_it_matches() {
        let long = line("Bob", &format!("{}The password is saffron. Burn this.", "Nothing here. ".repeat(50)));
        let calling = [line("Alice", "the password?")];
        assert_eq!(
            passage(&Question::of(&calling, &[], &names()), &long, 50).text,
            "…The password is saffron. Burn this."
        );
    }
}
