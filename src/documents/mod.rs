//! Turns a file's bytes into passages: PDF, DOCX, EPUB, HTML, Markdown, plain text and source files.
//!
//! The parsers run in a [`child`] process, which `tools::read_document` starts,
//! so a parser's panic, endless loop or hunger for memory costs only that file.
//! A part that cannot be read is reported as an [`Omission`], and never dropped in silence.

mod archive;
pub mod child;
mod cutting;
mod docx;
mod epub;
mod error;
mod format;
pub mod html;
mod omission;
mod passages;
mod pdf;
#[cfg(test)]
mod tests;
mod text;
mod xml;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::error::DocumentError;
pub use self::format::{is_packed, is_readable};
pub use self::omission::Omission;
use self::passages::Passages;
use crate::domain::Passage;

/// The largest file taken.
pub const MAX_BYTES: usize = 32 * MIB;
/// From the child's start, so the wait for a place does not count.
pub const TIME: Duration = Duration::from_mins(1);
/// The most that the child may send back.
pub const ANSWER_BYTES: usize = 64 * MIB;
const MIB: usize = 1024 * 1024;

pub struct File {
    pub name: String,
    /// May carry a charset.
    pub content_type: Option<String>,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    /// Never empty.
    pub passages: Vec<Passage>,
    pub omissions: Vec<Omission>,
}

impl Reading {
    /// The whole document in order, with Markdown headings and a mark where each page begins.
    pub fn text(&self) -> String {
        let mut parts = Vec::new();
        let (mut page, mut open) = (None, Vec::new());
        for passage in &self.passages {
            if passage.page != page {
                page = passage.page;
                parts.extend(page.map(|page| format!("[page {page}]")));
            }
            let headings: Vec<_> = passage.heading.split_terminator(Passage::BETWEEN_HEADINGS).collect();
            let shared = headings.iter().zip(&open).take_while(|(new, old)| new == old).count();
            for (depth, heading) in headings.iter().enumerate().skip(shared) {
                parts.push(format!("{} {heading}", "#".repeat((depth + 1).min(6))));
            }
            open = headings;
            parts.push(passage.text.clone());
        }
        parts.join("\n\n")
    }

    fn new(passages: Passages, omissions: Vec<Omission>) -> Result<Self, DocumentError> {
        let passages = passages.finish();
        if passages.is_empty() { Err(DocumentError::NoText) } else { Ok(Self { passages, omissions }) }
    }
}

/// Cuts Markdown or plain text, in this process and in time that grows in step with its length.
pub fn split_text(text: &str) -> Vec<Passage> {
    let mut passages = Passages::default();
    text::add_markdown(&mut passages, &text::with_unix_line_ends(text));
    passages.finish()
}
