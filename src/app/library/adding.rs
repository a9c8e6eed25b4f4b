//! Putting a file into a collection, and taking it out.

use std::sync::Arc;

use super::Library;
use super::collections::PAGE;
use crate::app::blocking::off_thread;
use crate::app::error::refuse;
use crate::app::usage::grouped;
use crate::app::{Error, Result};
use crate::cards::{self, CardError};
use crate::documents::{self, File};
use crate::domain::limits::{DOCUMENTS_PER_COLLECTION, PASSAGES_PER_COLLECTION};
use crate::domain::quoting::inline_code;
use crate::domain::{Collection, Language, LoreEntry, Lorebook, Name, Passage, Persona, PersonaId, Scope, say};
use crate::engine::character::Character;
use crate::engine::prompt::WorldBook;
use crate::store::{CollectionFull, DocumentRecord, NewDocument};
use crate::tools::read_document;

/// The endings of the files in which lorebooks are kept.
const BOOK_ENDINGS: [&str; 5] = [".json", ".lorebook", ".yaml", ".yml", ".toml"];

pub struct Upload {
    pub file: File,
    /// An unset persona or channel is inherited from the document with the same name.
    pub scope: Scope,
    pub language: Language,
}

pub struct Added {
    pub scope: Scope,
    /// What happened, and then what of the file is not used.
    pub report: Vec<String>,
}

impl Library {
    /// Whether a file of this name is worth trying, among the many that a folder may hold.
    pub fn takes(name: &str) -> bool {
        documents::is_readable(name) || may_be_book(name)
    }

    /// A refusal leaves the collection as it was.
    pub async fn add(
        self: &Arc<Self>,
        collection: Collection,
        Upload { file, scope, language }: Upload,
    ) -> Result<Added> {
        let (name, context_tokens) = (file.name.trim().to_owned(), self.context_tokens);
        let (book, file) = off_thread(move || (read_book(&file, context_tokens, language), file)).await;
        let (passages, book, notes) = if let Some((book, notes)) = book? {
            let passage =
                |entry: &LoreEntry| Passage { page: None, heading: entry.label().into(), text: entry.body().into() };
            (WorldBook::entries(&book).map(passage).collect(), Some(book), notes)
        } else {
            let reading = read_document(file).await.map_err(|error| Error::Refused(error.explain(&name, language)))?;
            (reading.passages, None, reading.omissions.iter().map(|omission| omission.explain(language)).collect())
        };

        let new = NewDocument { name, scope, passages, book };
        if let Some(scope) = self.scope_if_unchanged(collection, &new).await? {
            let unchanged = say!(language, library::unchanged, name = inline_code(&new.name));
            return Ok(Added { scope, report: [unchanged].into_iter().chain(notes).collect() });
        }
        let added = self.store.add_document(collection, &new).await?;
        let (name, count) = (inline_code(&new.name), grouped(new.passages.len() as u64));
        let (scope, has_replaced) = match added {
            Ok(added) => added,
            Err(CollectionFull::Documents) => {
                refuse!(language, library::too_many_documents, name, limit = grouped(DOCUMENTS_PER_COLLECTION as u64))
            }
            Err(CollectionFull::Passages(room)) => {
                let [room, limit] = [room, PASSAGES_PER_COLLECTION].map(|number| grouped(number as u64));
                refuse!(language, library::too_many_passages, name, count, room, limit)
            }
        };
        self.collections.note_documents(collection).await;
        self.index_collection(collection);
        let mut report = vec![match new.book {
            Some(_) => say!(language, library::added_book, name, count),
            None => say!(language, library::added, name, count),
        }];
        report.extend(has_replaced.then(|| say!(language, library::replaced)));
        report.extend(notes);
        Ok(Added { scope, report })
    }

    /// Adding a folder again must not pay for all its vectors again.
    async fn scope_if_unchanged(&self, collection: Collection, new: &NewDocument) -> Result<Option<Scope>> {
        let is_alike = |old: &DocumentRecord| {
            (&old.name, old.passages) == (&new.name, new.passages.len())
                && new.scope.or(&old.scope) == old.scope
                && !(old.is_book || new.book.is_some())
        };
        let Some(old) = self.list(collection).await?.into_iter().find(is_alike) else { return Ok(None) };
        for (first, page) in (0..).step_by(PAGE).zip(new.passages.chunks(PAGE)) {
            if self.store.passages(old.id, first..first + PAGE).await? != page {
                return Ok(None);
            }
        }
        Ok(Some(old.scope))
    }

    pub async fn list(&self, collection: Collection) -> Result<Vec<DocumentRecord>> {
        Ok(self.store.documents(collection).await?)
    }

    /// Its size, and how far its embedding has got.
    pub fn describe(&self, document: &DocumentRecord, language: Language) -> String {
        let count = grouped(document.passages as u64);
        match self.model().filter(|model| document.lacks_vectors(model)) {
            _ if document.is_book => say!(language, library::size_of_book, count),
            Some(model) => {
                say!(language, library::size_while_embedding, count, done = grouped(document.embedded(model) as u64))
            }
            None => say!(language, library::size, count),
        }
    }

    /// Letter case counts only between documents whose names differ in nothing else.
    pub async fn remove(&self, collection: Collection, typed: &str, language: Language) -> Result<String> {
        let (names, typed) = (self.list(collection).await?.into_iter().map(|document| document.name), typed.trim());
        let alike: Vec<_> = names.filter(|name| name.to_lowercase() == typed.to_lowercase()).collect();
        let name = if let [only] = alike.as_slice() { only } else { typed };
        if !self.store.remove_document(collection, name).await? {
            refuse!(language, library::no_such_document, name = inline_code(typed));
        }
        Ok(say!(language, library::removed, name = inline_code(name)))
    }
}

fn may_be_book(name: &str) -> bool {
    BOOK_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// The file's lorebook, with what of it will not be used. `None` if the file is something else, such as a table of prices.
fn read_book(file: &File, context_tokens: usize, language: Language) -> Result<Option<(Lorebook, Vec<String>)>> {
    let name = inline_code(&file.name);
    let holds = |mark: &str| file.bytes.windows(mark.len()).any(|bytes| bytes == mark.as_bytes());
    let has_entries = || holds("\"entries\"") || holds("[[lore");
    let import = match may_be_book(&file.name).then(|| cards::read(&file.bytes, &file.name)) {
        Some(Ok(import)) => import,
        // A lorebook that is damaged or too large must not pass as plain text.
        Some(Err(error)) if error != CardError::Unrecognised && has_entries() => {
            refuse!(language, library::bad_book, name, reason = error.explain(language))
        }
        Some(Err(_)) | None => return Ok(None),
    };
    let Some(lore) = import.lorebook else {
        if has_entries() || import.cards.iter().any(|card| card.persona.greeting.is_some()) {
            refuse!(language, library::is_a_card, name);
        }
        return Ok(None);
    };
    // A log or a feed may have "entries" too.
    if lore.entries.iter().all(|entry| entry.keys.is_empty() && !entry.constant) {
        return Ok(None);
    }
    let Some(title) = Name::repaired(&file.name).or_else(|| Name::repaired(&say!(language, library::world_book)))
    else {
        return Ok(None);
    };
    let reader = Character::new(PersonaId::of_file("book"), Persona { lore, ..Persona::new(title, String::new()) });
    let review = reader.review(context_tokens, language);
    let is_useless = review.usable_entries() == 0;
    let notes: Vec<_> = import.notes.iter().map(|note| note.explain(language)).chain(review.warnings).collect();
    if is_useless {
        refuse!(language, library::empty_book, name, reasons = notes.join(" "));
    }
    Ok(Some((reader.persona.lore, notes)))
}
