//! The parts of a prompt that were looked up: passages of the library, world books, and old lines.

use std::sync::Arc;

use super::{Context, within};
use crate::domain::{DocumentId, Line, LoreEntry, Lorebook, PassageId, Source, Sources, estimate_tokens, say};
use crate::engine::lore::Lore;
use crate::engine::search::Question;
use crate::engine::search::recall::{self, Reach};
use crate::engine::today::date;
use crate::engine::transcript::indent;

/// Shares of the budget, in percent.
const PASSAGES: usize = 25;
const RECALLED_LINE: usize = 2;

/// What was found for one turn.
#[derive(Default)]
pub struct Knowledge {
    /// `None` if nothing was looked up.
    pub question: Option<Question>,
    /// Old lines, each with its score.
    pub lines: Vec<(Line, f32)>,
    /// Best first.
    pub passages: Vec<Source>,
    pub books: Vec<Arc<WorldBook>>,
    /// The speaker knows some document here, so a later turn may bring passages even if this one did not.
    pub has_documents: bool,
}

/// Keyword lore from the library.
pub struct WorldBook {
    document: DocumentId,
    lore: Lore,
    /// Those of [`WorldBook::entries`].
    labels: Vec<String>,
}

impl WorldBook {
    /// Takes a while for a large book.
    pub fn new(document: DocumentId, book: &Lorebook) -> Self {
        let labels = Self::entries(book).map(|entry| entry.label().to_owned()).collect();
        Self { document, lore: Lore::new(book), labels }
    }

    /// The entries that are stored as the book's passages, so that a search and `Why?` can show them.
    pub fn entries(book: &Lorebook) -> impl Iterator<Item = &LoreEntry> {
        book.entries.iter().filter(|entry| !entry.disabled && !entry.body().is_empty())
    }

    fn id_of(&self, entry: &LoreEntry) -> Option<PassageId> {
        let number = self.labels.iter().position(|label| label == entry.label())?.try_into().ok()?;
        Some(PassageId { document: self.document, number })
    }
}

impl Knowledge {
    /// The entries that `choose` takes from the speaker's own lore and then from each world book, within `tokens`.
    /// Each of a world book's comes with its id.
    pub fn with_world_books<'l>(
        &'l self,
        own: Vec<&'l LoreEntry>,
        tokens: usize,
        choose: impl Fn(&'l Lore, usize) -> Vec<&'l LoreEntry>,
    ) -> Vec<(&'l LoreEntry, Option<PassageId>)> {
        let mut entries: Vec<_> = own.into_iter().map(|entry| (entry, None)).collect();
        for book in &self.books {
            let taken: usize = entries.iter().map(|(entry, _)| estimate_tokens(&entry.content)).sum();
            let chosen = choose(&book.lore, tokens.saturating_sub(taken));
            entries.extend(chosen.into_iter().filter_map(|entry| Some((entry, Some(book.id_of(entry)?)))));
        }
        entries
    }
}

impl Context<'_> {
    /// The tokens that a later turn's passages may take, beyond those of this one.
    pub(super) fn room_for_passages(&self, taken: usize) -> usize {
        if self.knowledge.has_documents { self.share(PASSAGES).saturating_sub(taken) } else { 0 }
    }

    /// The blocks of passages, within `spare` tokens. A secret document's have no number and no name, so that a reply
    /// cannot give away where they are from.
    pub(super) fn passages(&self, spare: usize, sources: &mut Sources) -> Vec<String> {
        let language = self.speaker.language();
        let open_block =
            |passages: &[String]| say!(language, prompt::passages, passages = indent(&passages.join("\n")));
        let secret_block =
            |texts: &[String]| say!(language, prompt::secret_passages, passages = indent(&texts.join("\n")));
        let blocks = |open: &[String], secret: &[String]| -> Vec<String> {
            let open = (!open.is_empty()).then(|| open_block(open));
            open.into_iter().chain((!secret.is_empty()).then(|| secret_block(secret))).collect()
        };
        let (room, mut open, mut secret) = (self.share(PASSAGES).min(spare), Vec::new(), Vec::new());
        for source in &self.knowledge.passages {
            let is_secret = source.scope.is_secret();
            let title = match (is_secret, source.passage.heading.as_str()) {
                (false, _) => format!("[{}] {}\n", open.len() + 1, source.label(language)),
                (true, "") => String::new(),
                (true, heading) => format!("{heading}\n"),
            };
            // A small model may have no room for even one whole passage.
            let is_first = open.is_empty() && secret.is_empty();
            let frame = estimate_tokens(&open_block(std::slice::from_ref(&title)));
            let most = if is_first { room.saturating_sub(frame) * 4 / 5 } else { usize::MAX / 16 };
            let entry = indent(&(title + &self.transcript().clipped(&source.passage.text, most)));
            if is_secret { &mut secret } else { &mut open }.push(entry);
            if blocks(&open, &secret).iter().map(|block| estimate_tokens(block)).sum::<usize>() > room {
                if is_secret { &mut secret } else { &mut open }.pop();
            } else {
                if is_secret { &mut sources.unnumbered } else { &mut sources.numbered }.push(source.id);
            }
        }
        blocks(&open, &secret)
    }

    /// The block of old lines, within `spare` tokens. `dropped` are the lines that this very prompt has no room for.
    pub(super) fn recollections(&self, spare: usize, dropped: &[&Line]) -> Option<String> {
        let Knowledge { question, lines, .. } = self.knowledge;
        if !self.speaker.persona.use_memory || (lines.is_empty() && dropped.is_empty()) {
            return None;
        }
        let question = &question.clone().unwrap_or_else(|| Question::of(self.calling, self.history, self.personas));
        let just_cut = recall::candidates(question, &[recall::match_lines(question, dropped)]);
        let just_cut =
            just_cut.into_iter().filter_map(|(id, score)| Some((*dropped.iter().find(|it| it.id == id)?, score)));
        let scored = just_cut.chain(lines.iter().map(|(line, score)| (line, *score)));
        let best = recall::choose(question, scored.filter(|(line, _)| !self.is_asked(line)));

        let tokens = self.share(RECALLED_LINE);
        let entries = best.iter().map(|line| {
            format!(
                "{} {}",
                date(line.id.time()),
                self.transcript().entry(&recall::passage(question, line, tokens), tokens)
            )
        });
        let entries = within(self.share(Reach::of(question).budget).min(spare), entries);
        let mut entries: Vec<_> = best.iter().map(|line| line.id).zip(entries).collect();
        entries.sort_unstable();
        let lines = entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>().join("\n");
        (!lines.is_empty()).then(|| say!(self.speaker.language(), prompt::recalled, lines = indent(&lines)))
    }
}
