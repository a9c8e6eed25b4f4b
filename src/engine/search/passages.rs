//! Chooses the passages that bear on a question, by words and by meaning.

use super::words::{self, WordIndex};
use super::{Meaning, Question, Vector};

/// What words add to a passage that has a score by meaning.
const WORDS_BESIDE_MEANING: f32 = 0.3;
/// What they count for in a passage that has no vector yet, which must not outrank better ones that have.
const WORDS_WITHOUT_A_VECTOR: f32 = 0.6;
/// Above this score by words, the best such passage always gets a place. A model can make little of a name or a code.
const EXACT: f32 = 0.35;
/// A passage that scores less than this part of the best one only distracts from it.
const OF_THE_BEST: f32 = 0.4;
/// Somebody who reads a search's results pays nothing for a doubtful one.
const OF_THE_BEST_IN_A_SEARCH: f32 = 0.25;

/// One document.
#[derive(Clone, Copy)]
pub struct Searchable<'a> {
    pub words: &'a WordIndex,
    /// Those of its first passages, as far as the embedding has got.
    pub vectors: &'a [Vector],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// Its place among the documents that were searched.
    pub document: usize,
    pub passage: usize,
    pub score: f32,
}

/// At most `most`, best first. Equals keep their order.
pub fn best_passages(
    documents: &[Searchable<'_>],
    question: &Question,
    meaning: Option<&Meaning>,
    most: usize,
) -> Vec<Match> {
    let (word_floor, meaning_floor) = floors(question);
    let without_vector = if meaning.is_some() { WORDS_WITHOUT_A_VECTOR } else { 1.0 };
    let indexes: Vec<_> = documents.iter().map(|document| document.words).collect();
    let (mut best, mut exact, mut most_words) = (Vec::<Match>::new(), None, EXACT);
    for (document, scores) in words::scores(&indexes, &question.wanted()).into_iter().enumerate() {
        for (passage, by_words) in scores.into_iter().enumerate() {
            let by_meaning = meaning.zip(documents[document].vectors.get(passage)).map(|(it, vector)| it.score(vector));
            if by_words < word_floor && by_meaning.is_none_or(|score| score < meaning_floor) {
                continue;
            }
            let score = by_meaning.map_or(without_vector * by_words, |score| score + WORDS_BESIDE_MEANING * by_words);
            if by_words > most_words {
                (exact, most_words) = (Some(Match { document, passage, score }), by_words);
            }
            if best.len() < most || best.last().is_some_and(|last| score > last.score) {
                best.insert(best.partition_point(|other| other.score >= score), Match { document, passage, score });
                best.truncate(most);
            }
        }
    }
    let share = if question.is_search() { OF_THE_BEST_IN_A_SEARCH } else { OF_THE_BEST };
    let enough = best.first().map_or(0.0, |first| first.score * share);
    best.retain(|found| found.score >= enough);
    if let Some(exact) = exact.filter(|exact| most > 1 && !best.contains(exact)) {
        best.truncate(most - 1);
        best.push(exact);
    }
    best
}

/// The least score by words, and by meaning. Any large library has a remark's few words somewhere, so the shorter a
/// remark is, the better it must be met. Above 1, a passage must repeat the word, as one that is about it does.
fn floors(question: &Question) -> (f32, f32) {
    match question.ideas() {
        _ if question.asks_in_everyday_words() => (if question.terms().len() > 1 { 0.75 } else { 1.25 }, 0.5),
        _ if question.is_enquiry() => (0.12, 0.2),
        0 | 1 => (1.25, 0.5),
        2 => (0.75, 0.5),
        3..=5 => (0.5, 0.5),
        _ => (0.3, 0.45),
    }
}

/// Merges the results of several queries, each once. The best of every query comes before the second best of any.
pub fn best_of_each<T: PartialEq>(lists: Vec<Vec<T>>, most: usize) -> Vec<T> {
    let mut ranked: Vec<_> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut best = Vec::new();
    for (_, found) in ranked {
        if best.len() < most && !best.contains(&found) {
            best.push(found);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Line, MessageId, Passage, Speaker};
    use crate::engine::mentions::Names;

    const TEXTS: [&str; 7] = [
        "The ferry leaves every hour in summer.",
        "The inn is closed in winter.",
        "In winter the ferry leaves only at noon.",
        "Every morning the guards wish the captain a good day. It is a fine joke among friends.",
        "A goblin has seven hit points, and fears fire.",
        "渡船在冬天只有中午开。",
        "今天早上天气很好，大家吃了饭就上山采茶。",
    ];

    /// The passages for the last of `said`.
    fn found(said: &[&str]) -> Vec<usize> {
        let lines: Vec<_> =
            (1..).zip(said).map(|(id, &text)| Line::new(MessageId(id), Speaker::Person, "Mei", text)).collect();
        search(&Question::of(&lines[lines.len() - 1..], &lines, &Names::default()))
    }

    fn search(question: &Question) -> Vec<usize> {
        let words = WordIndex::of(&TEXTS.map(|text| Passage { text: text.into(), ..Passage::default() }));
        let best = best_passages(&[Searchable { words: &words, vectors: &[] }], question, None, 5);
        best.into_iter().map(|found| found.passage).collect()
    }

    #[test]
    fn a_question_or_an_action_finds_its_passage_and_small_talk_finds_none() {
        assert_eq!(found(&["How many hit points does a goblin have?"]), [4]);
        assert_eq!(found(&["I throw fire at the goblin"]), [4]);
        assert_eq!(found(&["goblins"]), [4]);
        assert_eq!(found(&["what do you know about goblins?"]), [4]);
        assert_eq!(found(&["do you like summer?"]), [0; 0]);
        assert_eq!(found(&["We walked all day past the inn and the old mill, singing. What do goblins fear?"]), [4]);
        assert_eq!(found(&["冬天渡船几点开？"]), [5]);
        for chat in
            ["Good morning, friends!", "how was your day?", "tell me a joke", "大家早上好，吃了吗？", "今天天气真好"]
        {
            assert_eq!(found(&["When does the ferry leave?", chat]), [0; 0], "{chat}");
        }
        assert_eq!(search(&Question::of_search("morning")), [3], "a search is never small talk");
    }

    #[test]
    fn a_digit_tells_passages_apart_and_everyday_words_find_a_passage_that_is_about_them() {
        let texts = ["Room 7 is blue.", "Room 8 is red.", "Rest: a long rest takes hours.", "The rest went home."];
        let words = WordIndex::of(&texts.map(|text| Passage { text: text.into(), ..Passage::default() }));
        let best =
            |text| best_passages(&[Searchable { words: &words, vectors: &[] }], &Question::of_text(text), None, 1);
        assert_eq!(["What colour is room 8?", "How long is a long rest?"].map(|text| best(text)[0].passage), [1, 2]);
        assert!(best("did you rest?").is_empty());
    }

    #[test]
    fn a_follow_up_is_searched_with_the_line_before_it() {
        assert_eq!(found(&["and in winter?"])[0], 1);
        assert_eq!(found(&["When does the ferry leave?", "and in winter?"])[0], 2);
        assert_eq!(found(&["Goblins fear fire.", "why?"]), [4]);
        assert_eq!(found(&["Goblins fear fire.", "and you?"]), [0; 0]);
    }

    #[test]
    fn a_passage_with_the_questions_very_words_is_not_crowded_out_by_meaning() {
        let words = WordIndex::of(&TEXTS.map(|text| Passage { text: text.into(), ..Passage::default() }));
        let mut vectors = vec![Vector::new(&[1.0, 0.0]); TEXTS.len()];
        vectors[4] = Vector::new(&[0.0, 1.0]);
        let (meaning, documents) =
            (Meaning::new(vectors[0].clone(), 0.0), [Searchable { words: &words, vectors: &vectors }]);
        let best = best_passages(&documents, &Question::of_text("goblin?"), Some(&meaning), 3);
        assert_eq!(best.iter().map(|found| found.passage).collect::<Vec<_>>(), [0, 1, 4]);
    }

    #[test]
    fn meaning_finds_what_shares_no_word_and_words_cover_what_has_no_vector_yet() {
        let words = WordIndex::of(&TEXTS.map(|text| Passage { text: text.into(), ..Passage::default() }));
        let vectors = [Vector::new(&[1.0, 0.0]), Vector::new(&[0.0, 1.0])];
        let meaning = Meaning::new(vectors[1].clone(), 0.0);
        let documents = [Searchable { words: &words, vectors: &vectors }];
        let best = best_passages(&documents, &Question::of_text("goblin hotel?"), Some(&meaning), 5);
        assert_eq!(best.iter().map(|found| found.passage).collect::<Vec<_>>(), [1, 4]);
    }
}
