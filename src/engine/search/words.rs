//! BM25 over passages. Each document has an index of its own, so that adding one, or hiding one from a reader, costs
//! nothing for the others.

#![expect(clippy::cast_precision_loss, reason = "counts are far too small to lose any")]

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::terms;
use crate::domain::Passage;

/// How quickly the repeats of a term stop counting, and how much a long passage is marked down.
const K1: f32 = 1.2;
const B: f32 = 0.75;
const TERMS_PER_GROUP: usize = 4;

pub struct WordIndex {
    /// The hashes of its terms, sorted. They are smaller than the terms, and quicker to compare.
    terms: Vec<u64>,
    /// Where each group of `terms` starts, and then where the last one ends. A hash says which group it is in, which
    /// spares a binary search. In a thousand documents, each step of one would wait for the memory.
    groups: Vec<u32>,
    /// Where each term's postings start, and then where the last ones end.
    starts: Vec<u32>,
    postings: Vec<Posting>,
    /// The number of terms in each passage.
    lengths: Vec<u16>,
    total_length: usize,
}

#[derive(Default)]
pub struct WordIndexBuilder {
    postings: HashMap<Box<str>, Vec<Posting>>,
    lengths: Vec<u16>,
}

/// A passage's number, and in the lowest byte how often it has the term.
#[derive(Clone, Copy)]
struct Posting(u32);

/// What a search is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub terms: Vec<String>,
    /// Terms that help to choose among passages, but that a passage is not expected to have.
    pub hints: Vec<String>,
    /// How much the hints may count for together, in percent of what the terms do.
    pub hint_percent: u8,
}

impl Posting {
    fn passage(self) -> usize {
        (self.0 >> 8) as usize
    }

    fn count(self) -> u8 {
        self.0.to_le_bytes()[0]
    }
}

impl WordIndexBuilder {
    pub fn add(&mut self, passages: &[Passage]) {
        for passage in passages {
            self.add_one(passage);
        }
    }

    fn add_one(&mut self, passage: &Passage) {
        let (number, mut length) = (self.lengths.len(), 0_u16);
        let first = Posting(u32::try_from(number).unwrap_or_default() << 8 | 1);
        for term in terms::each(&terms::lower_case(&format!("{}\n{}", passage.heading, passage.text))) {
            length = length.saturating_add(1);
            match self.postings.get_mut(term) {
                None => drop(self.postings.insert(term.into(), vec![first])),
                Some(postings) => match postings.last_mut().filter(|last| last.passage() == number) {
                    Some(last) => last.0 += u32::from(last.count() < u8::MAX),
                    None => postings.push(first),
                },
            }
        }
        self.lengths.push(length);
    }

    pub fn build(self) -> WordIndex {
        let mut lists: Vec<_> = self.postings.into_iter().map(|(term, postings)| (hash(&term), postings)).collect();
        lists.sort_unstable_by_key(|&(term, _)| term);
        let groups = lists.len() / TERMS_PER_GROUP + 1;
        let start_of = |group| lists.partition_point(|&(term, _)| group_of(term, groups) < group);
        let mut index = WordIndex {
            groups: (0..=groups).map(|group| start_of(group).try_into().unwrap_or(u32::MAX)).collect(),
            terms: lists.iter().map(|&(term, _)| term).collect(),
            starts: Vec::with_capacity(lists.len() + 1),
            postings: Vec::with_capacity(lists.iter().map(|(_, postings)| postings.len()).sum()),
            total_length: self.lengths.iter().copied().map(usize::from).sum(),
            lengths: self.lengths,
        };
        index.starts.push(0);
        for (_, postings) in lists {
            index.postings.extend(postings);
            index.starts.push(index.postings.len().try_into().unwrap_or(u32::MAX));
        }
        index
    }
}

impl WordIndex {
    pub fn of(passages: &[Passage]) -> Self {
        let mut builder = WordIndexBuilder::default();
        builder.add(passages);
        builder.build()
    }

    pub fn passages(&self) -> usize {
        self.lengths.len()
    }

    fn group(&self, term: u64) -> Range<usize> {
        let group = group_of(term, self.groups.len() - 1);
        self.groups[group] as usize..self.groups[group + 1] as usize
    }

    /// Where in its group the term is, or would be.
    fn place(&self, term: u64, group: Range<usize>) -> usize {
        group.start + self.terms[group].iter().filter(|&&other| other < term).count()
    }

    fn postings(&self, term: u64, place: usize) -> &[Posting] {
        let is_there = self.terms.get(place) == Some(&term);
        if is_there { &self.postings[self.starts[place] as usize..self.starts[place + 1] as usize] } else { &[] }
    }
}

/// Each step is taken for all indexes before the next, so that the processor can fetch from many of them at once.
fn postings_in_each<'i>(indexes: &[&'i WordIndex], term: u64) -> Vec<&'i [Posting]> {
    let groups: Vec<_> = indexes.iter().map(|index| index.group(term)).collect();
    let places: Vec<_> = indexes.iter().zip(groups).map(|(index, group)| index.place(term, group)).collect();
    indexes.iter().zip(places).map(|(index, place)| index.postings(term, place)).collect()
}

/// For each index, the score of each of its passages. One of usual length that has every term once scores 1.
pub fn scores(indexes: &[&WordIndex], wanted: &Wanted) -> Vec<Vec<f32>> {
    let count = indexes.iter().map(|index| index.passages()).sum::<usize>() as f32;
    let mean_length = (indexes.iter().map(|index| index.total_length).sum::<usize>() as f32 / count).max(1.0);
    let look_up = |term: &String| {
        let postings = postings_in_each(indexes, hash(term));
        let uses = postings.iter().map(|postings| postings.len()).sum::<usize>() as f32;
        // In a library of a few passages, a term that is in none would otherwise outweigh all that are in one.
        ((1.0 + (count.max(50.0) - uses + 0.5) / (uses.max(1.0) + 0.5)).ln(), postings)
    };
    let [terms, hints] = [&wanted.terms, &wanted.hints].map(|terms| terms.iter().map(look_up).collect::<Vec<_>>());
    let [of_terms, of_hints] = [&terms, &hints].map(|terms| terms.iter().map(|(rarity, _)| rarity).sum::<f32>());
    let hint_scale = (of_terms * f32::from(wanted.hint_percent) / 100.0 / of_hints).min(1.0);
    let weighed = terms.iter().map(|term| (1.0, term)).chain(hints.iter().map(|hint| (hint_scale, hint)));

    let mut scores: Vec<_> = indexes.iter().map(|index| vec![0.0; index.passages()]).collect();
    let (least, per_term) = (K1 * (1.0 - B), K1 * B / mean_length);
    for (scale, (rarity, postings)) in weighed.filter(|_| !terms.is_empty()) {
        let weight = scale * rarity / of_terms * (K1 + 1.0);
        for ((index, scores), postings) in indexes.iter().zip(&mut scores).zip(postings) {
            let (scores, lengths) = (scores.as_mut_slice(), index.lengths.as_slice());
            for posting in *postings {
                let (passage, count) = (posting.passage(), f32::from(posting.count()));
                scores[passage] += weight * count / (count + least + per_term * f32::from(lengths[passage]));
            }
        }
    }
    scores
}

/// Hashes are spread evenly, so each group takes an equal stretch of their range.
fn group_of(term: u64, groups: usize) -> usize {
    (((term >> 32) * groups as u64) >> 32) as usize
}

fn hash(term: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    term.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(texts: &[&str]) -> WordIndex {
        WordIndex::of(
            &texts.iter().map(|&text| Passage { text: text.into(), ..Passage::default() }).collect::<Vec<_>>(),
        )
    }

    fn wanted(text: &str) -> Wanted {
        Wanted { terms: terms::of(text), ..Wanted::default() }
    }

    #[test]
    fn a_rare_term_a_repeat_and_a_short_passage_each_count_for_more() {
        let index = index(&["ferry tea", "ferry ferry", "ferry tea plum moon", "jade tea", "plum moon"]);
        let scores = &scores(&[&index], &wanted("ferry jade"))[0];
        assert!(scores[3] > scores[0] && scores[1] > scores[0] && scores[0] > scores[2] && scores[2] > 0.0);
        assert!(scores[4] <= 0.0);
    }

    #[test]
    fn a_passage_scores_the_same_however_the_library_is_divided_into_documents() {
        let texts = ["ferry tea", "ferry ferry", "jade tea", "plum moon"];
        let together = scores(&[&index(&texts)], &wanted("ferry tea"));
        assert_eq!(scores(&[&index(&texts[..1]), &index(&texts[1..])], &wanted("ferry tea")).concat(), together[0]);
        assert!((together[0][0] - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_term_repeated_hundreds_of_times_stays_with_its_own_passage() {
        let scores = &scores(&[&index(&[&"ferry ".repeat(300), "plum"])], &wanted("ferry"))[0];
        assert!(scores[0] > 1.0 && scores[1] <= 0.0);
    }
}
