//! The prompts that fold old lines into a hub's running summary.

use std::collections::BTreeMap;

use super::prompt::SUMMARY;
use super::transcript::{Transcript, indent};
use crate::domain::{Language, Line, Prompt, Role, UserId, clip_to_tokens, estimate_tokens, say};

/// Rebuilding the summary of a long-lived hub reads no more than this. Older lines are left to recall.
pub const MOST_BATCHES: usize = 4;

/// The newest of `lines` as texts, oldest first, each small enough for one call.
pub fn batches(transcript: Transcript<'_>, lines: &[Line], budget: usize) -> Vec<String> {
    let room =
        budget.saturating_sub(prompt(transcript.language, "", "", budget).estimated_tokens() + length(budget) * 5 / 4);
    let mut batches: Vec<Vec<String>> = Vec::new();
    let mut tokens = room;
    for line in lines.iter().rev().filter(|line| !line.withheld) {
        let entry = transcript.entry(line, room / 3);
        let cost = estimate_tokens(&entry) + 1;
        tokens += cost;
        match batches.last_mut() {
            Some(batch) if tokens <= room => batch.push(entry),
            _ => {
                tokens = cost;
                batches.push(vec![entry]);
            }
        }
    }
    batches.truncate(MOST_BATCHES);
    batches.into_iter().rev().map(|batch| batch.into_iter().rev().collect::<Vec<_>>().join("\n")).collect()
}

pub fn prompt(language: Language, so_far: &str, batch: &str, budget: usize) -> Prompt {
    // An English word is about two of our tokens, and a Chinese character one.
    let limit = length(budget) / if language == Language::Chinese { 1 } else { 2 } * 4 / 5;
    let mut prompt = Prompt::new(say!(language, prompt::summariser, limit));
    if !so_far.is_empty() {
        prompt.push(Role::User, &say!(language, prompt::summary_so_far, summary = indent(trim(so_far, budget))));
    }
    prompt.push(Role::User, batch);
    prompt.cue = say!(language, prompt::summarise_now);
    prompt
}

/// The member who wrote or set off the most text, and so pays for its summary.
pub fn main_author(lines: &[Line]) -> Option<UserId> {
    let mut bytes = BTreeMap::<UserId, usize>::new();
    for (owner, line) in lines.iter().filter_map(|line| Some((line.owner?, line))) {
        *bytes.entry(owner).or_default() += line.text.len();
    }
    bytes.into_iter().max_by_key(|&(_, bytes)| bytes).map(|(owner, _)| owner)
}

/// As much of a summary as a turn's prompt has room for.
pub fn trim(summary: &str, budget: usize) -> &str {
    let start = clip_to_tokens(summary, length(budget));
    if start.len() == summary.len() {
        return summary;
    }
    // Half a sentence may say the opposite of the whole.
    let sentences = start.trim_end_matches(|c| !matches!(c, '.' | '。' | '\n'));
    if sentences.len() > start.len() / 2 { sentences } else { start }
}

/// Beyond a page, a summary costs more on every turn than it helps.
fn length(budget: usize) -> usize {
    (budget * SUMMARY / 100).min(1500)
}
