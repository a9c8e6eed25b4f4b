//! What a message asks, as far as its words tell. No model is called for this.
//!
//! Any long message shares some rare word with some text, and whatever is found is paid for uncached. So the parts of a
//! message that ask something count most, and a message that asks nothing must match much better.

use std::collections::HashSet;

use super::everyday::is_everyday;
use super::signs::{ABOUT_THE_PAST, GREETINGS, OPEN_QUESTION, PERSONAL, REFERS_BACK, REQUESTS, asks};
use super::terms;
use super::words::Wanted;
use crate::domain::{Line, clip_to_tokens, is_unspaced};
use crate::engine::mentions::{self, Names};

/// A message of up to this many terms is about one thing, and is looked up whole.
const SHORT: usize = 8;
/// A message that names more things than this is no follow-up, and no idle question.
const FEW_IDEAS: usize = 3;
/// These bound the work of a search.
const MOST_TERMS: usize = 32;
const MOST_HINTS: usize = 24;
const TEXT_TOKENS: usize = 300;
const READ_TOKENS: usize = 2000;

pub const SENTENCE_ENDS: [char; 9] = ['.', '!', '?', '\n', '。', '！', '？', '；', '؟'];
const CLAUSE_ENDS: [char; 5] = [',', ';', ':', '，', '：'];

#[derive(Clone, Debug, Default)]
pub struct Question {
    /// Without the mentions of personas.
    text: String,
    /// The terms of the parts that ask something, the most pointed first.
    asked: Vec<String>,
    all: Vec<String>,
    /// What was said just before, if the message makes no sense without it.
    earlier: Option<String>,
    /// It was typed into a search, so it is no small talk whatever its words.
    is_search: bool,
    looks_back: bool,
    asker: Option<String>,
}

impl Question {
    /// `history` may hold the `calling` lines too.
    pub fn of(calling: &[Line], history: &[Line], personas: &Names) -> Self {
        let texts: Vec<_> = calling.iter().map(|line| without_mentions(&line.text, personas)).collect();
        let mut question = Self::of_text(&texts.join("\n"));
        let Some(first) = calling.first() else { return question };
        question.asker = Some(first.name.clone());
        if question.is_follow_up() {
            let mut before = history.iter().rev().filter(|line| line.id < first.id && !line.withheld).take(4);
            let answer = first.quote.as_ref().map(|quote| &quote.text).or(before.clone().next().map(|line| &line.text));
            let own =
                before.find(|line| line.name == first.name).map(|line| &line.text).filter(|&own| Some(own) != answer);
            let texts = own.into_iter().chain(answer).map(|text| without_mentions(clip_to_tokens(text, 80), personas));
            question.earlier = Some(texts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty());
        }
        question.looks_back = question.asks()
            && (question.asking_parts().any(|part| ABOUT_THE_PAST.are_in(part) || has_a_name(part))
                || history.iter().rev().take(50).any(|line| line.persona().is_none() && question.names(&line.name)));
        question
    }

    pub fn of_search(text: &str) -> Self {
        let question = Self::of_text(text);
        Self { asked: question.all.clone(), is_search: true, ..question }
    }

    pub fn of_text(text: &str) -> Self {
        let mut question = Self { text: text.trim().to_owned(), ..Self::default() };
        question.all = terms::of(clip_to_tokens(&question.text, READ_TOKENS));
        let clauses = question.asking_parts().flat_map(|part| part.split(CLAUSE_ENDS)).filter(|clause| asks(clause));
        let is_whole = question.all.len() <= SHORT && (question.asks() || question.ideas() > 0);
        let whole = question.all.iter().filter(|_| is_whole).cloned();
        let mut seen = HashSet::new();
        let asked = clauses.chain(question.asking_parts()).flat_map(terms::of).chain(whole);
        question.asked = asked.filter(|term| seen.insert(term.clone())).take(MOST_TERMS).collect();
        question
    }

    /// What to look for among old lines. Empty if nothing is asked.
    pub fn terms(&self) -> &[String] {
        &self.asked
    }

    /// Whether it asks about the past or about somebody, which old lines are likely to answer.
    pub fn looks_back(&self) -> bool {
        self.looks_back
    }

    fn asks(&self) -> bool {
        self.is_search || self.asking_parts().next().is_some()
    }

    /// Whether it wants to know something, as a question or a bare "grappling rules" does. A remark does not, and nor
    /// does a question about the persona itself, such as "do you like jazz?".
    pub(super) fn is_enquiry(&self) -> bool {
        if self.asks() {
            let is_personal = self.ideas() <= FEW_IDEAS && PERSONAL.are_in(&self.text);
            return self.is_search || !is_personal || REQUESTS.are_in(&self.text);
        }
        self.ideas() <= FEW_IDEAS
            && !self.all.iter().any(|term| is_everyday(term))
            && terms::is_all_terms(&self.text.to_lowercase())
    }

    /// About how many things it names. Chinese has a term for each character, and a word is mostly two.
    pub(super) fn ideas(&self) -> usize {
        let telling = self.all.iter().filter(|term| !is_everyday(term));
        telling.map(|term| if term.starts_with(is_unspaced) { 1 } else { 3 }).sum::<usize>().div_ceil(3)
    }

    pub(super) fn is_search(&self) -> bool {
        self.is_search
    }

    pub fn is_small_talk(&self) -> bool {
        !self.is_search && self.wanted().terms.is_empty()
    }

    pub fn is_asked_by(&self, name: &str) -> bool {
        self.asker.as_deref() == Some(name)
    }

    pub fn names(&self, name: &str) -> bool {
        terms::each(&name.to_lowercase()).next().is_some_and(|first| self.asked.iter().any(|term| term == first))
    }

    /// What an embedding model is given.
    pub fn text(&self) -> String {
        let is_long = clip_to_tokens(&self.text, TEXT_TOKENS).len() < self.text.len();
        let own =
            if is_long && self.asks() && !self.is_search { self.asking_parts().collect() } else { self.text.clone() };
        let own = clip_to_tokens(&own, TEXT_TOKENS);
        self.earlier.as_ref().map_or_else(|| own.to_owned(), |earlier| format!("{earlier}\n{own}"))
    }

    /// What to look for among passages.
    pub(super) fn wanted(&self) -> Wanted {
        let is_telling = |term: &&String| !is_everyday(term);
        let own = if self.asked.is_empty() && !self.asks() { &self.all } else { &self.asked };
        let earlier = self.earlier.as_deref().map(terms::of).unwrap_or_default();
        // "What do you make of that?" is about whatever else the message, or the one before it, says.
        let mut choices = [own, &self.all, &earlier].into_iter().map(|terms| terms.iter().filter(is_telling));
        let telling = choices.find(|terms| terms.clone().next().is_some());
        let mut terms: Vec<_> = telling.into_iter().flatten().take(MOST_TERMS).cloned().collect();
        if terms.is_empty() && (self.is_search || self.asks_in_everyday_words()) {
            terms.clone_from(&self.asked);
        }
        let mut seen: HashSet<_> = terms.iter().collect();
        let hints =
            self.all.iter().chain(&earlier).filter(|&term| seen.insert(term)).take(MOST_HINTS).cloned().collect();
        Wanted { terms, hints, hint_percent: if self.earlier.is_some() { 150 } else { 50 } }
    }

    /// As "how do holidays work?" does. It is banter more often than not, so only a passage about just that will do.
    pub(super) fn asks_in_everyday_words(&self) -> bool {
        !self.is_search
            && self.earlier.is_none()
            && self.ideas() == 0
            && OPEN_QUESTION.are_in(&self.text)
            && self.asks()
            && !(PERSONAL.are_in(&self.text) || GREETINGS.are_in(&self.text))
    }

    fn asking_parts(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(SENTENCE_ENDS).filter(|sentence| asks(sentence))
    }

    fn is_follow_up(&self) -> bool {
        if self.all.len() > SHORT || !self.asks() {
            return false;
        }
        let text = self.text.to_lowercase();
        match self.ideas() {
            0 if PERSONAL.are_in(&text) || GREETINGS.are_in(&text) || !self.all.is_empty() => false,
            0 if text.starts_with("why") || text.starts_with("为什么") => true,
            ideas if ideas > FEW_IDEAS => false,
            _ => REFERS_BACK.are_in(&text) || text.contains("what about") || text.contains("how about"),
        }
    }
}

/// A capital letter that does not start the sentence, "I" aside.
fn has_a_name(sentence: &str) -> bool {
    let is_name =
        |word: &str| word.starts_with(char::is_uppercase) && word.chars().nth(1).is_some_and(char::is_alphabetic);
    sentence.split_whitespace().skip(1).any(is_name)
}

fn without_mentions(text: &str, personas: &Names) -> String {
    let mut text = text.to_owned();
    for mention in mentions::find(&text, &[personas]).into_iter().rev() {
        text.replace_range(mention.range, " ");
    }
    text
}
