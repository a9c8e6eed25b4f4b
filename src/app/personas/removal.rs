//! Removing a persona, bringing it back, and giving up a server's edits of one of the operator's.

use super::{Change, Origin, PersonaEditor, Restorable};
use crate::app::Result;
use crate::app::error::refuse;
use crate::domain::{Persona, PersonaId, Timestamp, say};
use crate::store::Proposal;

pub enum Restored {
    Done(String),
    /// It was not removed but edited. [`PersonaEditor::reset`] would lose the edits for good, so the admin is asked first.
    Ask {
        id: PersonaId,
        question: String,
    },
}

impl PersonaEditor {
    pub async fn remove(&self, name: &str) -> Result<String> {
        let turn = self.server.personas.changing.lock().await;
        let character = self.find(name)?;
        let (name, origin) = (&character.persona.name, self.origin(&character.id));
        let proposal = self.withdraw(&character.id).await?;
        drop(turn);
        if let Some(proposal) = proposal {
            self.app.take_down(self.server.id, &proposal).await;
        }
        self.enrol(None).await;
        Ok(match origin {
            Origin::Operator => say!(self.language(), persona::removed_operators, name),
            Origin::Server | Origin::Edited => say!(self.language(), persona::removed, name),
        })
    }

    /// Removes the persona if it is present, and returns the proposal for it, which is erased. The caller holds the turn.
    pub(super) async fn withdraw(&self, id: &PersonaId) -> Result<Option<Proposal>> {
        let (store, now) = (&self.app.store, Timestamp::now());
        let proposal = store.proposals(self.server.id).await?.into_iter().find(|proposal| proposal.id == *id);
        if let Some(proposal) = &proposal {
            store.delete_proposal(self.server.id, proposal.number).await?;
        }
        if let Some(character) = self.persona_set().by_id(id) {
            store.remove_persona(self.server.id, id, now).await?;
            self.server.personas.remove(id, now);
            self.changes.lock().push((Change::Removed, character.persona.name.clone()));
        }
        Ok(proposal)
    }

    pub fn restorable(&self) -> Vec<Restorable> {
        self.server.personas.restorable(Timestamp::now())
    }

    pub async fn restore(&self, name: &str) -> Result<Restored> {
        let language = self.language();
        let turn = self.server.personas.changing.lock().await;
        let Some(Restorable { id, name, until }) = self.find_removed(name) else { return self.offer_reset(name) };
        self.check_room(1)?;
        if until.is_some() {
            let Some(card) = self.stored_card(&id).await? else { refuse!(language, persona::gone) };
            self.check_return(&id, &card.persona)?;
            self.save(id.clone(), card).await?;
        } else {
            self.take_operators(&id).await?;
        }
        drop(turn);
        self.enrol(Some(id)).await;
        Ok(Restored::Done(say!(language, persona::restored, name)))
    }

    /// Drops the server's edits of one of the operator's personas.
    pub async fn reset(&self, id: &PersonaId) -> Result<String> {
        let turn = self.server.personas.changing.lock().await;
        self.present(id)?;
        self.take_operators(id).await?;
        let character = self.present(id)?;
        drop(turn);
        self.enrol(None).await;
        Ok(say!(self.language(), persona::reset, name = character.persona.name))
    }

    /// Of several with that name, the one removed last.
    pub(super) fn find_removed(&self, name: &str) -> Option<Restorable> {
        self.restorable().into_iter().find(|removed| removed.name.matches(name))
    }

    fn offer_reset(&self, name: &str) -> Result<Restored> {
        let (persona_set, language) = (self.persona_set(), self.language());
        let Some(character) = persona_set.by_name(name) else { refuse!(language, persona::nothing_to_restore, name) };
        let name = &character.persona.name;
        if self.origin(&character.id) != Origin::Edited {
            refuse!(language, persona::not_removed, name);
        }
        Ok(Restored::Ask { id: character.id.clone(), question: say!(language, persona::ask_reset, name) })
    }

    async fn take_operators(&self, id: &PersonaId) -> Result<()> {
        let Some(theirs) = self.server.personas.operators(id) else { refuse!(self.language(), persona::gone) };
        self.check_return(id, &theirs.persona)?;
        self.app.store.reset_persona(self.server.id, id).await?;
        self.note_saving(&theirs);
        self.server.personas.reset(id);
        Ok(())
    }

    /// Its names may have been given away meanwhile, and it cannot be edited until it is back.
    fn check_return(&self, id: &PersonaId, persona: &Persona) -> Result<()> {
        let Some((taken, other)) = self.clash(Some(id), persona.names()) else { return Ok(()) };
        refuse!(self.language(), persona::cannot_return, name = persona.name, taken, other)
    }
}
