//! The parts of an attached document that a prompt has room for.

use super::Question;
use super::words::{self, WordIndex};
use crate::domain::{Language, Passage, clip_to_tokens, estimate_tokens, say};

/// The passages that best fit the question and then the opening ones, within `tokens`, in the document's order.
/// Also returns how many they are.
pub fn excerpts(passages: &[Passage], question: &Question, tokens: usize, language: Language) -> (String, usize) {
    let scores = words::scores(&[&WordIndex::of(passages)], &question.wanted()).concat();
    let mut ranked: Vec<_> = (0..passages.len()).collect();
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));

    let (mut chosen, mut left) = (Vec::new(), tokens);
    for number in ranked {
        let (passage, place) = (&passages[number], passages[number].place(language));
        let place = if place.is_empty() { say!(language, library::part, number = number + 1) } else { place };
        let entry = format!("({place}) {}", passage.text);
        let Some(rest) = left.checked_sub(estimate_tokens(&entry) + 1) else {
            // A small model may have no room for even one.
            chosen.extend(chosen.is_empty().then(|| (number, format!("{}…", clip_to_tokens(&entry, left)))));
            break;
        };
        left = rest;
        chosen.push((number, entry));
    }
    chosen.sort_unstable();
    (chosen.iter().map(|(_, entry)| entry.as_str()).collect::<Vec<_>>().join("\n"), chosen.len())
}

/// The most that any one file may take of `total`, if small ones stay whole and large ones split the rest evenly.
pub fn fair_share(mut sizes: Vec<usize>, mut total: usize) -> usize {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = total / (sizes.len() - index);
        if size > share {
            return share;
        }
        total -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_comes_with_the_opening_and_in_the_documents_order() {
        let mut passages = vec![Passage { text: "Tea is good for all.".into(), ..Passage::default() }; 50];
        passages[40] = Passage { page: Some(9), heading: "Vault".into(), text: "It opens with saffron.".into() };
        let (text, count) = excerpts(&passages, &Question::of_text("How does the vault open?"), 28, Language::English);
        assert_eq!(
            (text.as_str(), count),
            ("(part 1) Tea is good for all.\n(page 9, Vault) It opens with saffron.", 2)
        );
    }
}
