//! What a server's admins do to its personas, and its creators to their own. Each operation returns what to tell them.
//!
//! A server's changes take turns, from checking the rules to saving, so no race makes two personas of one name or
//! passes the limit. Downloads and model calls come before that turn, and work on cards and pictures is done off the
//! runtime's thread. Checking that the caller is an admin is left to the front end.

mod approval;
mod drafting;
mod editing;
mod pending;
mod proposing;
mod removal;
mod tools;
mod transfer;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

pub use self::editing::{DEFAULT_MODEL, Details, Saved};
pub use self::pending::Ticket;
use self::pending::{Pending, PendingItem};
pub use self::removal::Restored;
pub use self::transfer::Imported;
use super::blocking::off_thread;
use super::error::refuse;
use super::event::Attachment;
use super::frontend::{Enrolment, FrontendError, Markup};
use super::persona_set::PersonaSet;
use super::server::Server;
pub use super::server_personas::{Origin, Restorable};
use super::{App, Caller, Error, Result};
use crate::cards::{self, CardError, Note};
use crate::domain::limits::{CARD_BYTES, GRACE, PERSONAS_PER_SERVER};
use crate::domain::quoting::inline_code;
use crate::domain::{Card, Language, Name, PersonaId, Place, Timestamp, say};
use crate::engine::character::{Character, Review};
use crate::llm::Model;
use crate::store::{self, PackedCard};

/// One file can take hundreds of megabytes while it is decoded.
const FILES_AT_ONCE: usize = 2;
/// Roles that take longer than this are finished in the background.
const ROLE_WAIT: Duration = Duration::from_secs(5);

/// One admin's or creator's access to one server's personas, for the length of a command.
pub struct PersonaEditor {
    app: Arc<App>,
    server: Arc<Server>,
    place: Place,
    caller: Caller,
    /// What it has done so far, for one entry in the log.
    changes: parking_lot::Mutex<Vec<(Change, Name)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Added,
    Edited,
    Removed,
}

/// So that no way to change a persona, and no early return, can leave the log out.
impl Drop for PersonaEditor {
    fn drop(&mut self) {
        let changes = std::mem::take(self.changes.get_mut());
        for change in [Change::Added, Change::Edited, Change::Removed] {
            let names = changes.iter().filter(|(it, _)| *it == change).map(|(_, name)| inline_code(name.as_str()));
            let names: Vec<_> = names.collect();
            if !names.is_empty() {
                self.app.log_action(&self.server, self.caller.id, |language| match (change, language.list(names)) {
                    (Change::Added, names) => say!(language, moderation::personas_added, names),
                    (Change::Edited, names) => say!(language, moderation::personas_edited, names),
                    (Change::Removed, names) => say!(language, moderation::personas_removed, names),
                });
            }
        }
    }
}

/// What the workshops of all servers share.
pub struct SharedEditorState {
    operators_folder: PathBuf,
    files: Semaphore,
    pending: parking_lot::Mutex<Pending>,
}

impl SharedEditorState {
    pub fn new(operators_folder: PathBuf) -> Self {
        Self { operators_folder, files: Semaphore::new(FILES_AT_ONCE), pending: parking_lot::Mutex::default() }
    }
}

impl App {
    pub async fn editor(self: &Arc<Self>, place: Place, caller: Caller) -> Result<PersonaEditor> {
        let (server, changes) = (self.server(place.server).await?, parking_lot::Mutex::default());
        Ok(PersonaEditor { app: self.clone(), server, place, caller, changes })
    }

    /// Erases the personas that can no longer be restored, and the drafts and uploads that nobody came back to.
    pub(super) async fn purge_personas(&self, now: Timestamp) -> store::Result<()> {
        self.editor_state.pending.lock().expire(now);
        self.store.purge_personas(now - GRACE).await
    }
}

impl PersonaEditor {
    pub fn persona_set(&self) -> Arc<PersonaSet> {
        self.server.persona_set()
    }

    pub fn origin(&self, id: &PersonaId) -> Origin {
        self.server.personas.origin(id)
    }

    /// By name or alias.
    pub fn find(&self, name: &str) -> Result<Arc<Character>> {
        match self.persona_set().by_name(name) {
            Some(character) => Ok(character.clone()),
            None if self.find_removed(name).is_some() => refuse!(self.language(), persona::was_removed, name),
            None => refuse!(self.language(), persona::not_found, name),
        }
    }

    /// The model that plays the persona.
    pub fn model_of(&self, character: &Character) -> &Arc<Model> {
        let named = character.persona.model.as_deref().and_then(|name| self.app.models.named(name));
        named.unwrap_or(self.app.models.default_model())
    }

    /// What an admin should know of a card: the parts of it that will not work as written.
    pub async fn review(&self, character: &Arc<Character>) -> Review {
        let (language, model) = (self.language(), self.model_of(character).clone());
        let persona = &character.persona;
        let blank = persona.prompt.is_empty().then(|| Note::NoDescription(persona.name.clone()).explain(language));
        let missing = persona.model.as_ref().filter(|name| self.app.models.named(name).is_none());
        let missing = missing.map(|missing| say!(language, persona::model_missing, missing, model = model.name()));
        let (missing_tools, character) = (self.missing_tools(persona), character.clone());
        let mut review = off_thread(move || character.review(model.context_tokens(), language)).await;
        review.warnings.splice(0..0, blank.into_iter().chain(missing).chain(missing_tools));
        review
    }

    /// A moment, in the reader's own time where the front end can show that.
    pub fn format_time(&self, time: Timestamp) -> String {
        self.app.frontend.format_markup(self.place, Markup::Time(time)).unwrap_or_default()
    }

    fn language(&self) -> Language {
        self.caller.language
    }

    fn refusal(&self, error: &CardError) -> Error {
        Error::Refused(error.explain(self.language()))
    }

    fn keep(&self, item: PendingItem) -> Ticket {
        self.app.editor_state.pending.lock().keep((self.server.id, self.caller.id), item, Timestamp::now())
    }

    fn kept(&self, ticket: Ticket) -> Option<PendingItem> {
        self.app.editor_state.pending.lock().peek(self.server.id, ticket, Timestamp::now())
    }

    fn present(&self, id: &PersonaId) -> Result<Arc<Character>> {
        self.persona_set().by_id(id).cloned().ok_or_else(|| Error::Refused(say!(self.language(), persona::gone)))
    }

    fn check_room(&self, newcomers: usize) -> Result<()> {
        let count = self.persona_set().characters.len();
        if newcomers > 0 && count + newcomers > PERSONAS_PER_SERVER {
            refuse!(self.language(), persona::too_many, count, newcomers, limit = PERSONAS_PER_SERVER);
        }
        Ok(())
    }

    /// The first of `names` that somebody other than `id` answers to, and who that is.
    fn clash<'n>(&self, id: Option<&PersonaId>, names: impl IntoIterator<Item = &'n str>) -> Option<(&'n str, Name)> {
        let persona_set = self.persona_set();
        let holder = |name| persona_set.by_name(name).filter(|other| Some(&other.id) != id);
        names.into_iter().find_map(|name| Some((name, holder(name)?.persona.name.clone())))
    }

    fn check_names<'n>(&self, id: Option<&PersonaId>, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        match self.clash(id, names) {
            Some((name, other)) if other.matches(name) => refuse!(self.language(), persona::name_taken, name = other),
            Some((name, other)) => refuse!(self.language(), persona::alias_taken, name, other),
            None => Ok(()),
        }
    }

    async fn download(&self, attachment: &Attachment) -> Result<Vec<u8>> {
        let downloaded = if attachment.bytes > CARD_BYTES as u64 {
            Err(FrontendError::TooLarge)
        } else {
            self.app.frontend.download(&attachment.url, CARD_BYTES).await
        };
        downloaded.map_err(|error| {
            if error == FrontendError::TooLarge {
                return self.refusal(&CardError::FileTooLarge);
            }
            tracing::warn!(server = %self.server.id, %error, "An admin's file could not be downloaded");
            Error::Refused(say!(self.language(), persona::download_failed))
        })
    }

    /// The persona with all that came with it, from the store or else from the operator's file.
    async fn whole_card(&self, character: &Arc<Character>) -> Result<Card> {
        if let Some(card) = self.stored_card(&character.id).await? {
            return Ok(card);
        }
        let (folder, character) = (self.app.editor_state.operators_folder.clone(), character.clone());
        Ok(off_thread(move || cards::Folder::new(folder).card(&character.id, &character.persona)).await)
    }

    async fn stored_card(&self, id: &PersonaId) -> Result<Option<Card>> {
        let packed = self.app.store.card(self.server.id, id).await?;
        let unpack = |packed: PackedCard| -> store::Result<Card> {
            let mut card = packed.unpack()?;
            cards::recover_greetings(&mut card);
            Ok(card)
        };
        Ok(off_thread(move || packed.map(unpack).transpose()).await?)
    }

    /// The persona answers from the next line on. The caller holds the turn, and has checked the names.
    async fn save(&self, id: PersonaId, card: Card) -> Result<Arc<Character>> {
        if self.changes_creators_parts(&id, &card.persona) {
            self.app.store.note_edit_under_proposal(self.server.id, &id).await?;
        }
        let (packed, character) =
            off_thread(move || (PackedCard::pack(&card), Arc::new(Character::new(id, card.persona)))).await;
        self.app.store.save_card(self.server.id, &character.id, packed?).await?;
        self.note_saving(&character);
        self.server.personas.put(character.clone());
        Ok(character)
    }

    /// Call it before the persona takes its place.
    fn note_saving(&self, character: &Character) {
        let change = if self.persona_set().by_id(&character.id).is_some() { Change::Edited } else { Change::Added };
        self.changes.lock().push((change, character.persona.name.clone()));
    }

    /// Brings roles up to date. That of `edited` returns even if an admin deleted it.
    async fn enrol(&self, edited: Option<PersonaId>) {
        let (app, server) = (self.app.clone(), self.server.clone());
        let enrolling = async move { app.frontend.enrol(server.id, Enrolment { edited, ..server.enrolment() }).await };
        let enrolling = tokio::spawn(self.app.closing.clone().run_until_cancelled_owned(enrolling));
        tokio::time::timeout(ROLE_WAIT, enrolling).await.ok();
    }

    /// `headline`, and under it all there is to know about the personas that were just saved.
    async fn report(&self, headline: String, saved: &[Arc<Character>], mut notes: Vec<String>) -> String {
        const MOST_NOTES: usize = 20;
        let lacks_role = |character: &Arc<Character>| {
            self.app.frontend.format_markup(self.place, Markup::Persona(&character.id)).is_none()
        };
        notes.extend(saved.iter().any(lacks_role).then(|| say!(self.language(), persona::no_role)));
        for character in saved {
            let remarks = self.review(character).await.warnings.into_iter();
            notes.extend(remarks.filter(|remark| !notes.contains(remark)).collect::<Vec<_>>());
        }
        if notes.len() > MOST_NOTES + 1 {
            let count = notes.split_off(MOST_NOTES).len();
            notes.push(say!(self.language(), persona::more_notes, count));
        }
        notes.iter().fold(headline, |report, note| report + "\n- " + note)
    }
}
