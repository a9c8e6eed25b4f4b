//! `/mypersona`: a member's own personas. What they write is only ever a proposal, until `approval` has had its say.

use std::sync::Arc;

use super::approval::whole_card;
use super::{Details, PersonaEditor, Saved};
use crate::app::blocking::off_thread;
use crate::app::error::refuse;
use crate::app::event::Attachment;
use crate::app::{App, Caller, Result};
use crate::cards::{self, Import};
use crate::domain::limits::MIB;
use crate::domain::quoting::inline_code;
use crate::domain::{Card, Persona, PersonaId, ServerId, say};
use crate::engine::character::Character;
use crate::engine::forbidden::look_alike;
use crate::store::{PackedCard, Proposal};

const PERSONAS_PER_CREATOR: usize = 3;
/// With its picture, such a card can be attached in any server.
const REVIEWABLE_MIB: usize = 8;

impl App {
    /// A heading and one line for each of the member's personas, or nothing if they have none.
    pub async fn list_own_personas(&self, server: ServerId, caller: &Caller) -> Result<Vec<String>> {
        let (language, personas) = (caller.language, self.persona_set(server).await?);
        let approved = self.store.personas_created_by(server, caller.id).await?;
        let approved = approved.iter().filter_map(|id| personas.by_id(id));
        let mut lines: Vec<_> = approved
            .map(|it| say!(language, mypersona::listed, name = inline_code(it.persona.name.as_str())))
            .collect();
        for proposal in self.store.proposals(server).await?.iter().filter(|it| it.creator == caller.id) {
            let name = inline_code(&proposal.name);
            lines.push(match personas.by_id(&proposal.id) {
                Some(_) => say!(language, mypersona::listed_change, name),
                None => say!(language, mypersona::listed_new, name),
            });
        }
        lines.splice(0..0, (!lines.is_empty()).then(|| say!(language, mypersona::list_heading)));
        Ok(lines)
    }
}

impl PersonaEditor {
    /// The caller's personas, each as they last wrote it.
    pub async fn own(&self) -> Result<Vec<Arc<Character>>> {
        let (mut own, personas) = (Vec::new(), self.persona_set());
        for proposal in self.own_proposals().await? {
            let card = self.app.proposed_card(self.server.id, &proposal).await?;
            own.extend(card.map(|card| Arc::new(Character::new(proposal.id, card.persona))));
        }
        let mut approved = self.app.store.personas_created_by(self.server.id, self.caller.id).await?;
        approved.retain(|id| own.iter().all(|proposed| proposed.id != *id));
        own.extend(approved.iter().filter_map(|id| personas.by_id(id).cloned()));
        Ok(own)
    }

    /// By the name that it has now, or the one that is proposed for it.
    pub async fn find_own(&self, name: &str) -> Result<Arc<Character>> {
        let present = self.persona_set().by_name(name).map(|character| character.id.clone());
        let is_meant = |own: &Arc<Character>| own.persona.name.matches(name) || Some(&own.id) == present.as_ref();
        match self.own().await?.into_iter().find(is_meant) {
            Some(character) => Ok(character),
            None => refuse!(self.language(), mypersona::not_yours, name = inline_code(name)),
        }
    }

    /// Refuses what [`PersonaEditor::propose`] would refuse by the name alone, before the member has written any more.
    pub async fn check_own_newcomer(&self, name: &str) -> Result<()> {
        let persona = Persona::new(self.parse_name(name)?, String::new());
        self.check_proposal(&PersonaId::of_server(0), &persona).await
    }

    /// Without an `id`, it is a new persona.
    pub async fn propose(
        &self,
        id: Option<&PersonaId>,
        details: &Details,
        avatar: Option<Attachment>,
    ) -> Result<Saved> {
        let avatar = self.avatar(avatar).await?;
        let mut card = match id {
            Some(id) => self.own_card(id).await?,
            None => Persona::new(self.parse_name(details.name.as_deref().unwrap_or_default())?, String::new()).into(),
        };
        self.apply(&Details { model: None, tools: None, ..details.clone() }, &mut card.persona)?;
        if avatar.is_some() {
            card = Card { persona: Persona { avatar, ..card.persona }, portrait: None, ..card };
        }
        self.submit(id.cloned(), card, Vec::new()).await
    }

    /// A card with the name of one of the caller's personas replaces it, and a lorebook is added to the one `name`d.
    pub async fn propose_import(&self, file: Attachment, name: Option<&str>) -> Result<Saved> {
        let (language, (Import { cards, lorebook, notes }, _)) = (self.language(), self.read_upload(file, name).await?);
        let mut notes: Vec<_> = notes.iter().map(|note| note.explain(language)).collect();
        if let Some(book) = lorebook {
            let Some(name) = name else { refuse!(language, persona::whose_lore) };
            let id = self.find_own(name).await?.id.clone();
            let mut card = self.own_card(&id).await?;
            let (added, card) = off_thread(move || (cards::add_lore(&mut card.persona, book), card)).await;
            added.map_err(|error| self.refusal(&error))?;
            return self.submit(Some(id), card, notes).await;
        }
        let count = cards.len();
        let Ok([mut card]) = <[Card; 1]>::try_from(cards) else { refuse!(language, mypersona::several_in_file, count) };
        let Persona { model, tools, order, .. } = &card.persona;
        if model.is_some() || !tools.is_empty() || order.is_some() {
            notes.push(say!(language, mypersona::admins_parts_dropped));
        }
        let old = self.own().await?.into_iter().find(|own| own.persona.name.matches(card.persona.name.as_str()));
        if let Some(old) = &old {
            cards::inherit(&mut card, self.own_card(&old.id).await?);
        }
        self.submit(old.map(|old| old.id.clone()), card, notes).await
    }

    /// Needs no approval.
    pub async fn remove_own(&self, name: &str) -> Result<String> {
        let turn = self.server.personas.changing.lock().await;
        let character = self.find_own(name).await?;
        let proposal = self.withdraw(&character.id).await?;
        drop(turn);
        if let Some(proposal) = proposal {
            self.app.take_down(self.server.id, &proposal).await;
        }
        self.enrol(None).await;
        Ok(say!(self.language(), mypersona::removed, name = inline_code(character.persona.name.as_str())))
    }

    /// Gives the persona the model, the tools and the place in the cast that an admin has given it, and no others.
    pub(super) fn keep_admins_parts(&self, id: &PersonaId, persona: &mut Persona) {
        let present = self.persona_set().by_id(id).cloned();
        let parts = present.map(|it| (it.persona.model.clone(), it.persona.tools.clone(), it.persona.order));
        (persona.model, persona.tools, persona.order) = parts.unwrap_or_default();
    }

    /// Whether `edited` differs from the present persona in a part that approving a proposal would replace.
    pub(super) fn changes_creators_parts(&self, id: &PersonaId, edited: &Persona) -> bool {
        let mut edited = edited.clone();
        self.keep_admins_parts(id, &mut edited);
        self.persona_set().by_id(id).is_some_and(|present| present.persona != edited)
    }

    async fn own_proposals(&self) -> Result<Vec<Proposal>> {
        let proposals = self.app.store.proposals(self.server.id).await?;
        Ok(proposals.into_iter().filter(|proposal| proposal.creator == self.caller.id).collect())
    }

    async fn own_card(&self, id: &PersonaId) -> Result<Card> {
        let card = match self.own_proposals().await?.iter().find(|proposal| proposal.id == *id) {
            Some(proposal) => self.app.proposed_card(self.server.id, proposal).await?,
            None => self.stored_card(id).await?,
        };
        let Some(card) = card else { refuse!(self.language(), persona::gone) };
        Ok(card)
    }

    async fn submit(&self, id: Option<PersonaId>, mut card: Card, notes: Vec<String>) -> Result<Saved> {
        let (language, turn) = (self.language(), self.server.personas.changing.lock().await);
        let own = self.own().await?;
        if id.as_ref().is_some_and(|id| own.iter().all(|own| own.id != *id)) {
            refuse!(language, persona::gone);
        }
        let id = id.unwrap_or_else(|| PersonaId::of_server(fastrand::u64(..)));
        self.keep_admins_parts(&id, &mut card.persona);
        self.check_proposal(&id, &card.persona).await?;
        // They could be recovered later, although no admin has seen them.
        card.original.iter_mut().for_each(cards::forget_other_greetings);
        let replaced = self.own_proposals().await?.into_iter().find(|proposal| proposal.id == id);
        let (number, name) = (fastrand::i64(..), card.persona.name.to_string());
        let proposal = Proposal { id: id.clone(), number, creator: self.caller.id, name, posted: None };
        let pack =
            move || (whole_card(&card.persona).bytes.len(), PackedCard::pack(&card), Character::new(id, card.persona));
        let (bytes, packed, character) = off_thread(pack).await;
        if bytes > REVIEWABLE_MIB * MIB {
            refuse!(language, mypersona::too_large, limit = REVIEWABLE_MIB);
        }
        self.app.store.save_proposal(self.server.id, &proposal, packed?).await?;
        drop(turn);

        if let Some(replaced) = replaced {
            self.app.take_down(self.server.id, &replaced).await;
        }
        let name = inline_code(&proposal.name);
        let headline = if self.app.ask_for_approval(&self.server, &proposal).await? {
            say!(language, mypersona::proposed, name)
        } else {
            say!(language, mypersona::proposed_unseen, name)
        };
        let notes = notes.into_iter().chain(self.review(&Arc::new(character)).await.warnings).collect();
        Ok(Saved { id: proposal.id, report: self.report(headline, &[], notes).await })
    }

    async fn check_proposal(&self, id: &PersonaId, persona: &Persona) -> Result<()> {
        let (language, own, personas) = (self.language(), self.own().await?, self.persona_set());
        if self.server.privacy(self.caller.id).opted_out {
            refuse!(language, privacy::reminder);
        }
        if own.iter().all(|own| own.id != *id) {
            if own.len() >= PERSONAS_PER_CREATOR {
                refuse!(language, mypersona::too_many, limit = PERSONAS_PER_CREATOR);
            }
            self.check_room(1)?;
        }
        let other_personas = personas.characters.iter().chain(&own).filter(|other| other.id != *id);
        let mut taken = self.app.names_of_others(&self.server, self.caller.id).await?;
        taken.extend(self.server.players().of(self.caller.id).iter().map(|character| character.name.to_string()));
        taken.extend(other_personas.flat_map(|other| other.persona.names().map(String::from)));
        // A name that it answers to already is no reason to refuse an edit.
        let has = |name: &str| personas.by_id(id).is_some_and(|present| present.persona.names().any(|it| it == name));
        for name in persona.names().filter(|name| !has(name)) {
            if taken.iter().any(|taken| look_alike(taken, name)) {
                refuse!(language, me::name_taken, name = inline_code(name));
            }
        }
        // Names and `about` appear as written in roles, webhooks and `/cast`, where nothing blacks words out.
        let shown: Vec<_> = persona.names().chain(persona.about.as_deref()).collect();
        if self.server.forbidden().find(&shown.join("\n")).word {
            refuse!(language, me::listed_word);
        }
        Ok(())
    }
}
