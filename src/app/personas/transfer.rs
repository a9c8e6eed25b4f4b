//! Personas and lore from files, and personas as files.
//!
//! An import adds the new names at once. For those that exist it keeps the file, until the admin says whether to
//! replace them.

use std::sync::Arc;

use super::pending::{LIFETIME, PendingItem};
use super::{PersonaEditor, Ticket};
use crate::app::blocking::off_thread;
use crate::app::error::refuse;
use crate::app::event::Attachment;
use crate::app::frontend::File;
use crate::app::{Error, Result};
use crate::cards::{self, Format, Import};
use crate::domain::limits::MIB;
use crate::domain::{Card, Lorebook, Name, PersonaId, say};
use crate::engine::character::{Character, listed};

pub struct Imported {
    pub report: String,
    /// For [`PersonaEditor::replace`] or [`PersonaEditor::skip`], if the report asks.
    pub undecided: Option<Ticket>,
}

/// Kept as it came, because the size of that is known and the size of what it unpacks to is not.
#[derive(Default)]
pub struct Upload {
    pub bytes: Vec<u8>,
    pub file_name: String,
    pub rename: Option<Name>,
    /// The personas in it that the admin is asked about.
    pub existing: Vec<Name>,
}

impl PersonaEditor {
    /// `name` renames the file's persona, or says whose its lorebook is.
    pub async fn import(&self, file: Attachment, name: Option<&str>) -> Result<Imported> {
        let (language, (Import { cards, lorebook, notes }, upload)) =
            (self.language(), self.read_upload(file, name).await?);
        let mut notes: Vec<_> = notes.iter().map(|note| note.explain(language)).collect();
        if let Some(book) = lorebook {
            return Ok(Imported { report: self.add_lore(name, book, notes).await?, undecided: None });
        }

        let turn = self.server.personas.changing.lock().await;
        let (existing, mut new): (Vec<_>, Vec<_>) =
            cards.into_iter().partition(|card| self.namesake(&card.persona.name).is_some());
        new.retain(|card| {
            let Some((name, other)) = self.clash(None, [card.persona.name.as_str()]) else { return true };
            notes.insert(0, say!(language, persona::skipped_as_alias, name, other));
            false
        });
        self.check_room(new.len())?;
        let mut added = Vec::new();
        for mut card in new {
            self.withhold_tools(&mut card.persona, &[], &mut notes);
            added.push(self.admit(PersonaId::of_server(fastrand::u64(..)), card, &mut notes).await?);
        }
        drop(turn);
        self.enrol(None).await;

        let existing: Vec<_> = existing.into_iter().map(|card| card.persona.name).collect();
        let mut headlines = Vec::new();
        if !added.is_empty() {
            let names = self.summarise(&added).await;
            headlines.push(say!(language, persona::imported, names));
        }
        if !existing.is_empty() {
            let names = language.list(existing.iter().map(Name::as_str));
            headlines.push(say!(language, persona::ask_replace, names));
        }
        if headlines.is_empty() {
            headlines.push(say!(language, persona::nothing_imported));
        }
        let asks = !existing.is_empty();
        let undecided = asks.then(|| self.keep(PendingItem::Upload(Arc::new(Upload { existing, ..upload }))));
        Ok(Imported { report: self.report(headlines.join("\n"), &added, notes).await, undecided })
    }

    pub(super) async fn read_upload(&self, file: Attachment, name: Option<&str>) -> Result<(Import, Upload)> {
        let rename = name.map(|name| self.parse_name(name)).transpose()?;
        let _slot = self.app.editor_state.files.acquire().await;
        let upload = Upload { bytes: self.download(&file).await?, file_name: file.name, rename, existing: Vec::new() };
        let (import, upload) = off_thread(move || (upload.read(), upload)).await;
        Ok((import.map_err(|error| self.refusal(&error))?, upload))
    }

    /// Each persona keeps its id, and with that its role and history.
    pub async fn replace(&self, ticket: Ticket) -> Result<String> {
        let (language, upload) = (self.language(), self.kept_upload(ticket)?);
        let (slot, reading) = (self.app.editor_state.files.acquire().await, upload.clone());
        let import = off_thread(move || reading.read()).await.map_err(|error| self.refusal(&error))?;
        drop(slot);
        let mut notes: Vec<_> = import.notes.iter().map(|note| note.explain(language)).collect();

        let turn = self.server.personas.changing.lock().await;
        let mut replaced = Vec::new();
        for mut card in import.cards.into_iter().filter(|card| upload.existing.contains(&card.persona.name)) {
            let Some(old) = self.namesake(&card.persona.name) else {
                notes.insert(0, say!(language, persona::left_meanwhile, name = card.persona.name));
                continue;
            };
            self.note_copy(&old.id, &mut notes);
            self.withhold_tools(&mut card.persona, &old.persona.tools, &mut notes);
            cards::inherit(&mut card, self.whole_card(&old).await?);
            replaced.push(self.admit(old.id.clone(), card, &mut notes).await?);
        }
        self.discard(ticket);
        drop(turn);
        self.enrol(None).await;
        let headline = if replaced.is_empty() {
            say!(language, persona::nothing_imported)
        } else {
            let names = self.summarise(&replaced).await;
            say!(language, persona::replaced, names)
        };
        Ok(self.report(headline, &replaced, notes).await)
    }

    pub fn skip(&self, ticket: Ticket) -> Result<String> {
        let (language, upload) = (self.language(), self.kept_upload(ticket)?);
        self.discard(ticket);
        Ok(say!(language, persona::skipped, names = language.list(upload.existing.iter().map(Name::as_str))))
    }

    /// Nothing is left out to make it fit in `max_bytes`. If it does not, the refusal names the formats that do.
    pub async fn export(&self, name: &str, format: Format, max_bytes: usize) -> Result<File> {
        let (language, character) = (self.language(), self.find(name)?);
        let _slot = self.app.editor_state.files.acquire().await;
        let card = self.whole_card(&character).await?;
        off_thread(move || {
            let written = |format| match cards::export(&card, format) {
                Err(cards::CardError::FileTooLarge) => Ok(None),
                Err(error) => Err(Error::Refused(error.explain(language))),
                Ok(bytes) => Ok(Some(bytes).filter(|bytes| bytes.len() <= max_bytes)),
            };
            let (name, extension, limit) = (&card.persona.name, format.extension(), max_bytes / MIB);
            if let Some(bytes) = written(format)? {
                return Ok(File { name: format!("{}.{extension}", cards::file_stem(name)), bytes });
            }
            match Format::ALL.into_iter().find(|&other| other != format && matches!(written(other), Ok(Some(_)))) {
                Some(other) => {
                    refuse!(language, persona::export_another_way, name, extension, limit, other = other.extension())
                }
                None => refuse!(language, persona::export_too_large, name, limit),
            }
        })
        .await
    }

    async fn add_lore(&self, name: Option<&str>, book: Lorebook, mut notes: Vec<String>) -> Result<String> {
        let Some(name) = name else { refuse!(self.language(), persona::whose_lore) };
        let _turn = self.server.personas.changing.lock().await;
        let character = self.find(name)?;
        let mut card = self.whole_card(&character).await?;
        let (added, card) = off_thread(move || (cards::add_lore(&mut card.persona, book), card)).await;
        let (language, added) = (self.language(), added.map_err(|error| self.refusal(&error))?);
        let replaced = listed(added.replaced.iter().map(String::as_str), language);
        notes.splice(0..0, replaced.map(|(count, entries)| say!(language, persona::lore_replaced, count, entries)));
        self.note_copy(&character.id, &mut notes);
        let saved = self.save(character.id.clone(), card).await?;
        let review = self.review(&saved).await;
        let (count, total) = (review.usable_among(added.new), review.usable_entries());
        let headline = say!(language, persona::lore_added, name = saved.persona.name, count, total);
        Ok(self.report(headline, &[saved], notes).await)
    }

    /// Saves a card without the aliases that are somebody else's, since the admin cannot mend the file.
    async fn admit(&self, id: PersonaId, mut card: Card, notes: &mut Vec<String>) -> Result<Arc<Character>> {
        card.persona.aliases.retain(|alias| {
            let Some((alias, other)) = self.clash(Some(&id), [alias.as_str()]) else { return true };
            notes.push(say!(self.language(), persona::alias_dropped, alias, other));
            false
        });
        self.save(id, card).await
    }

    fn namesake(&self, name: &Name) -> Option<Arc<Character>> {
        self.persona_set().by_name(name.as_str()).filter(|other| other.persona.name.matches(name.as_str())).cloned()
    }

    /// Their names, each with what it has besides a prompt. Of its lore, only what can reach the model is counted.
    async fn summarise(&self, characters: &[Arc<Character>]) -> String {
        let (language, mut summaries) = (self.language(), Vec::new());
        for character in characters {
            let (persona, count) = (&character.persona, self.review(character).await.usable_entries());
            let greetings = match persona.other_greetings.len() {
                0 => say!(language, persona::part_greeting),
                others => say!(language, persona::part_greetings, count = others + 1),
            };
            let parts = [
                persona.avatar.as_ref().map(|_| say!(language, persona::part_avatar)),
                persona.greeting.is_some().then_some(greetings),
                persona.examples.as_ref().map(|_| say!(language, persona::part_examples)),
                (count > 0).then(|| say!(language, persona::part_lore, count)),
            ];
            summaries.push(match language.list(parts.iter().flatten()) {
                parts if parts.is_empty() => persona.name.to_string(),
                parts => say!(language, persona::with_parts, name = persona.name, parts),
            });
        }
        language.list(summaries)
    }

    fn kept_upload(&self, ticket: Ticket) -> Result<Arc<Upload>> {
        let Some(PendingItem::Upload(upload)) = self.kept(ticket) else {
            refuse!(self.language(), persona::import_expired, minutes = LIFETIME.as_secs() / 60);
        };
        Ok(upload)
    }

    fn discard(&self, ticket: Ticket) {
        self.app.editor_state.pending.lock().discard(self.server.id, ticket);
    }
}

impl Upload {
    fn read(&self) -> Result<Import, cards::CardError> {
        match &self.rename {
            Some(name) => cards::read_as(&self.bytes, &self.file_name, name),
            None => cards::read(&self.bytes, &self.file_name),
        }
    }
}
