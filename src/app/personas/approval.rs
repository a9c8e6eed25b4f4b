//! Members' proposals in the log channel, and what an admin decides on them.
//!
//! A proposal is saved before it is posted, so neither a crash nor a lost channel loses it.

use std::sync::Arc;

use super::PersonaEditor;
use crate::app::blocking::off_thread;
use crate::app::error::refuse;
use crate::app::frontend::{Button, ButtonStyle, File, Markup, Notice};
use crate::app::moderation_log::quoted;
use crate::app::server::Server;
use crate::app::{App, Result};
use crate::cards;
use crate::domain::quoting::inline_code;
use crate::domain::{Card, Language, Persona, Place, Posted, ServerId, say};
use crate::engine::character::Character;
use crate::engine::forbidden::look_alike;
use crate::store::{PackedCard, Proposal};

impl App {
    /// Posts the proposals that the log channel lacks. With `afresh` it posts all, since a message may have been deleted.
    pub(in crate::app) async fn ask_for_approvals(&self, server: &Server, afresh: bool) -> Result<()> {
        let Some(log) = server.rules().moderation.log else { return Ok(()) };
        for proposal in self.store.proposals(server.id).await? {
            let is_posted = proposal.posted.is_some_and(|(channel, _)| channel == log.channel);
            if (afresh || !is_posted) && self.ask_for_approval(server, &proposal).await? {
                self.take_down(server.id, &proposal).await;
            }
        }
        Ok(())
    }

    /// Returns whether it could be posted.
    pub(super) async fn ask_for_approval(&self, server: &Server, proposal: &Proposal) -> Result<bool> {
        let card = self.proposed_card(server.id, proposal).await?;
        let Some((log, card)) = server.rules().moderation.log.zip(card) else { return Ok(false) };
        let place = Place { server: server.id, hub: log.channel };
        // Without its files, an admin would approve what they have not seen.
        if !matches!(self.can_post_in(place).await, Ok(true)) {
            return Ok(false);
        }
        let mut notice = self.request(server, proposal, &card.persona, log.language);
        notice.files.push(off_thread(move || whole_card(&card.persona)).await);
        match self.frontend.notify(place, &notice).await {
            Ok(message) => {
                let posted = (log.channel, message);
                if !self.store.note_proposal_posted(server.id, proposal.number, posted).await? {
                    self.take_down(server.id, &Proposal { posted: Some(posted), ..proposal.clone() }).await;
                }
                Ok(true)
            }
            Err(error) => {
                tracing::warn!(server = %server.id, %error, "A persona that waits for approval could not be posted");
                Ok(false)
            }
        }
    }

    /// Deletes the message that asks for approval. If that fails, its buttons only say that it is out of date.
    pub(in crate::app) async fn take_down(&self, server: ServerId, proposal: &Proposal) {
        if let Some((hub, id)) = proposal.posted
            && let Err(error) = self.frontend.delete(Place { server, hub }, Posted { id, via: None }).await
        {
            tracing::info!(%server, %error, "An old request for approval could not be deleted");
        }
    }

    pub(super) async fn proposed_card(&self, server: ServerId, proposal: &Proposal) -> Result<Option<Card>> {
        let packed = self.store.proposed_card(server, proposal.number).await?;
        Ok(off_thread(move || packed.map(PackedCard::unpack).transpose()).await?)
    }

    fn request(&self, server: &Server, proposal: &Proposal, persona: &Persona, language: Language) -> Notice {
        let who = self.markup(server.id, Markup::Person(proposal.creator));
        let (name, prompt) = (inline_code(&proposal.name), quoted(&server.forbidden().black_out(&persona.prompt)));
        let heading = match server.persona_set().by_id(&proposal.id) {
            Some(old) => {
                say!(language, mypersona::asks_to_change, who, old = inline_code(old.persona.name.as_str()), name)
            }
            None => say!(language, mypersona::asks_to_add, who, name),
        };
        let button =
            |verdict, label, style| Button { id: format!("mypersona:{verdict}:{}", proposal.number), label, style };
        let avatar = persona.avatar.iter().map(|it| File { name: "avatar.png".into(), bytes: it.png().to_vec() });
        Notice {
            buttons: vec![
                button("approve", say!(language, mypersona::approve), ButtonStyle::Suggested),
                button("reject", say!(language, mypersona::reject), ButtonStyle::Destructive),
            ],
            files: avatar.collect(),
            language,
            // Without one, a request whose answer was lost could not be sent again.
            key: Some(format!("p{:x}", fastrand::u64(..))),
            ..Notice::new(say!(language, mypersona::request, heading, prompt))
        }
    }
}

impl PersonaEditor {
    /// The caller holds Manage Server. Returns the words that take the request's place.
    pub async fn decide(&self, number: i64, approves: bool) -> Result<String> {
        let (server, store, turn) = (self.server.id, &self.app.store, self.server.personas.changing.lock().await);
        let Some(proposal) = store.proposals(server).await?.into_iter().find(|it| it.number == number) else {
            refuse!(self.language(), mypersona::out_of_date)
        };
        let language = self.server.rules().moderation.log.map_or(self.language(), |log| log.language);
        let [who, whose] = [self.caller.id, proposal.creator].map(|it| self.app.markup(server, Markup::Person(it)));
        let name = inline_code(&proposal.name);
        if !approves {
            store.delete_proposal(server, number).await?;
            return Ok(say!(language, mypersona::rejected, who, whose, name));
        }

        let Some(mut card) = self.app.proposed_card(server, &proposal).await? else {
            refuse!(self.language(), mypersona::out_of_date)
        };
        let id = proposal.id;
        self.check_names(Some(&id), card.persona.names())?;
        let (players, present) = (self.server.players(), self.persona_set().by_id(&id).cloned());
        let is_new = |name: &&str| present.as_ref().is_none_or(|it| it.persona.names().all(|old| old != *name));
        let is_played = |name: &&str| players.0.values().flatten().any(|it| look_alike(it.name.as_str(), name));
        if let Some(name) = card.persona.names().filter(is_new).find(is_played) {
            refuse!(self.language(), mypersona::name_taken_since, name = inline_code(name));
        }
        self.check_room(usize::from(present.is_none()))?;
        if let Some(present) = &present
            && store.must_warn_of_edit(server, number, self.caller.id).await?
        {
            refuse!(self.language(), mypersona::edited_meanwhile, name = inline_code(present.persona.name.as_str()));
        }
        self.keep_admins_parts(&id, &mut card.persona);
        let (packed, character) =
            off_thread(move || (PackedCard::pack(&card), Arc::new(Character::new(id, card.persona)))).await;
        if !store.approve_proposal(server, number, packed?).await? {
            refuse!(self.language(), mypersona::out_of_date);
        }
        self.server.personas.put(character.clone());
        drop(turn);
        self.enrol(Some(character.id.clone())).await;
        Ok(say!(language, mypersona::approved, who, whose, name))
    }
}

/// All that can reach the model or the channel, greetings and lore included.
pub(super) fn whole_card(persona: &Persona) -> File {
    File { name: "card.toml".into(), bytes: cards::to_toml(persona, None, None).into_bytes() }
}
