//! Shortens texts to fit a prompt or a line, without calling a model.

use crate::domain::limits::clip;
use crate::domain::{clip_to_tokens, estimate_tokens};

/// Below this, what is left of a text says nothing.
const SCRAP_TOKENS: usize = 8;
/// What a message or a separator adds to its text.
pub const FRAME_TOKENS: usize = 6;
const CUT: &str = " […]";

/// A heading and its items within `room`, or nothing. Short items stay whole and long ones share the rest equally;
/// where that would leave only scraps, the oldest go.
pub fn section(heading: &str, items: &[String], room: usize) -> String {
    let room = room.saturating_sub(estimate_tokens(heading));
    let items = &items[items.len().saturating_sub(room / (SCRAP_TOKENS + 1))..];
    if items.is_empty() {
        return String::new();
    }
    let mut costs: Vec<_> = items.iter().map(|item| estimate_tokens(item)).collect();
    costs.sort_unstable();
    let mut left = room - items.len();
    let share = costs.iter().enumerate().find_map(|(index, &cost)| {
        let share = left / (costs.len() - index);
        left = left.saturating_sub(cost);
        (cost > share).then_some(share)
    });
    let items: Vec<_> = items.iter().map(|item| clipped(item, share.unwrap_or(room))).collect();
    format!("{heading}\n{}", items.join("\n"))
}

/// `text` within `tokens`, showing where it was cut.
pub fn clipped(text: &str, tokens: usize) -> String {
    match tokens {
        _ if estimate_tokens(text) <= tokens => text.to_owned(),
        ..SCRAP_TOKENS => String::new(),
        _ => format!("{}{CUT}", clip_to_tokens(text, tokens - estimate_tokens(CUT))),
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` on one line, within `chars`.
pub fn shortened(text: &str, chars: usize) -> String {
    clip(&one_line(&text.replace(char::is_control, " ")), chars)
}

/// Those that are not empty, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// The lower-case letters and digits of `text`.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
