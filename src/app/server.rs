//! What the hubs of one server share. It is in memory while anything uses it, and every change goes to the store first.
//!
//! A server belongs to one process at a time, so this copy cannot go stale.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::frontend::Enrolment;
use super::ledger::Account;
use super::persona_set::PersonaSet;
use super::server_personas::{Operators, ServerPersonas};
use crate::domain::{
    HubId, MessageId, Persona, PersonaId, PlayerCharacter, Players, Privacy, Scene, ServerId, ServerRules, Timestamp,
    UserId,
};
use crate::engine::character::Character;
use crate::engine::forbidden::Forbidden;
use crate::store::{Result, Store};

const PACE_WINDOW: Duration = Duration::from_mins(1);
/// Mentions are still answered after ten minutes away, and count at the time they were made.
const PACE_KEPT: Duration = Duration::from_mins(11);
/// More than anybody can ask in a minute. It bounds the record where admins have lifted the limit.
const PACE_TURNS: usize = 500;

pub struct Servers {
    store: Store,
    operators: Operators,
    /// The inner lock lets hubs that wake together share one load.
    slots: Mutex<HashMap<ServerId, Arc<tokio::sync::Mutex<Weak<Server>>>>>,
}

pub struct Server {
    pub id: ServerId,
    pub account: Mutex<Account>,
    /// A call waits here before it waits for a free slot, so each server has one call in that queue.
    pub model_queue: tokio::sync::Mutex<()>,
    pub personas: ServerPersonas,
    store: Store,
    running_teams: AtomicUsize,
    /// Held from reading a value to saving its change.
    editing: tokio::sync::Mutex<()>,
    rules: Mutex<Arc<ServerRules>>,
    /// Made from the rules on first use.
    forbidden: Mutex<Option<Arc<Forbidden>>>,
    scenes: Mutex<HashMap<HubId, Arc<Scene>>>,
    players: Mutex<Arc<Players>>,
    privacy: Mutex<HashMap<UserId, Privacy>>,
    paces: Mutex<HashMap<UserId, Pace>>,
}

#[derive(Default)]
struct Pace {
    turns: Vec<(MessageId, PersonaId)>,
    warned: Option<Timestamp>,
}

/// A member has had their turns for this minute.
pub struct TooFast {
    pub until: Timestamp,
    /// They have not been told yet.
    pub is_news: bool,
}

/// Counts one team as running until it is dropped.
pub struct RunningTeam(Arc<Server>);

impl Drop for RunningTeam {
    fn drop(&mut self) {
        self.0.running_teams.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Servers {
    pub fn new(store: Store) -> Self {
        Self { store, operators: Operators::default(), slots: Mutex::default() }
    }

    pub async fn get(&self, id: ServerId) -> Result<Arc<Server>> {
        let slot = self.slots.lock().entry(id).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(server) = slot.upgrade() {
            return Ok(server);
        }
        let (store, today) = (&self.store, Timestamp::now().day());
        let scenes = store.scenes(id).await?.into_iter().map(|(hub, scene)| (hub, Arc::new(scene))).collect();
        let (privacy, players) = store.members(id).await?;
        let server = Arc::new(Server {
            id,
            account: Mutex::new(Account::new(today, store.tokens_spent_in(id, today).await?)),
            model_queue: tokio::sync::Mutex::default(),
            running_teams: AtomicUsize::new(0),
            store: store.clone(),
            personas: ServerPersonas::load(store, id, self.operators.clone()).await?,
            editing: tokio::sync::Mutex::default(),
            rules: Mutex::new(Arc::new(store.rules(id).await?)),
            scenes: Mutex::new(scenes),
            forbidden: Mutex::default(),
            players: Mutex::new(Arc::new(players)),
            privacy: Mutex::new(privacy),
            paces: Mutex::default(),
        });
        *slot = Arc::downgrade(&server);
        Ok(server)
    }

    pub async fn set_operators(&self, personas: Vec<(PersonaId, Persona)>) {
        *self.operators.lock() =
            personas.into_iter().map(|(id, persona)| Arc::new(Character::new(id, persona))).collect();
        let slots: Vec<_> = self.slots.lock().values().cloned().collect();
        for slot in slots {
            if let Some(server) = slot.lock().await.upgrade() {
                server.personas.recast();
            }
        }
    }

    pub fn forget(&self, id: ServerId) {
        self.slots.lock().remove(&id);
    }
}

impl Server {
    pub fn persona_set(&self) -> Arc<PersonaSet> {
        self.personas.persona_set()
    }

    pub fn enrolment(&self) -> Enrolment {
        self.personas.enrolment()
    }

    pub fn rules(&self) -> Arc<ServerRules> {
        self.rules.lock().clone()
    }

    pub async fn change_rules(&self, change: impl FnOnce(&mut ServerRules)) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut rules = ServerRules::clone(&self.rules());
        change(&mut rules);
        self.store.save_rules(self.id, &rules).await?;
        *self.rules.lock() = Arc::new(rules);
        *self.forbidden.lock() = None;
        Ok(())
    }

    pub fn forbidden(&self) -> Arc<Forbidden> {
        let make = || {
            let moderation = &self.rules().moderation;
            Arc::new(Forbidden::new(&moderation.words, moderation.forbids_links))
        };
        self.forbidden.lock().get_or_insert_with(make).clone()
    }

    pub fn players(&self) -> Arc<Players> {
        self.players.lock().clone()
    }

    pub async fn change_characters(
        &self,
        member: UserId,
        change: impl FnOnce(&mut Vec<PlayerCharacter>),
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut characters = self.players().of(member).to_vec();
        change(&mut characters);
        self.store.save_characters(self.id, member, &characters).await?;
        Arc::make_mut(&mut self.players.lock()).0.insert(member, characters);
        Ok(())
    }

    pub fn running_teams(&self) -> usize {
        self.running_teams.load(Ordering::Relaxed)
    }

    pub fn count_team(self: &Arc<Self>) -> RunningTeam {
        self.running_teams.fetch_add(1, Ordering::Relaxed);
        RunningTeam(self.clone())
    }

    pub fn scene(&self, hub: HubId) -> Arc<Scene> {
        self.scenes.lock().get(&hub).cloned().unwrap_or_default()
    }

    /// A hub has saved a change to its scene.
    pub fn note_scene(&self, hub: HubId, scene: Arc<Scene>) {
        self.scenes.lock().insert(hub, scene);
    }

    pub fn privacy(&self, member: UserId) -> Privacy {
        self.privacy.lock().get(&member).copied().unwrap_or_default()
    }

    pub async fn change_privacy(&self, member: UserId, change: impl FnOnce(&mut Privacy)) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut privacy = self.privacy(member);
        change(&mut privacy);
        self.store.save_privacy(self.id, member, privacy).await?;
        self.privacy.lock().insert(member, privacy);
        Ok(())
    }

    /// Like [`Server::change_privacy`], and also erases the member's characters and proposals, and saves that each of
    /// `hubs` must erase their words.
    pub async fn promise_erasure(
        &self,
        member: UserId,
        hubs: &[HubId],
        change: impl FnOnce(&mut Privacy),
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut privacy = self.privacy(member);
        change(&mut privacy);
        self.store.promise_erasure(self.id, member, privacy, hubs).await?;
        Arc::make_mut(&mut self.players.lock()).0.remove(&member);
        self.privacy.lock().insert(member, privacy);
        Ok(())
    }

    /// Counts a turn against the member's allowance for the minute of `line`. One that is heard again is free.
    pub fn take_turn(
        &self,
        member: UserId,
        line: MessageId,
        persona: &PersonaId,
        now: Timestamp,
    ) -> Result<(), TooFast> {
        let allowance = self.rules().member_turns as usize;
        let is_kept = |(line, _): &(MessageId, PersonaId)| now.since(line.time()) < PACE_KEPT;
        let mut paces = self.paces.lock();
        paces.retain(|_, pace| pace.turns.last().is_some_and(is_kept));
        let pace = paces.entry(member).or_default();
        pace.turns.retain(is_kept);
        let turn = (line, persona.clone());
        if pace.turns.contains(&turn) {
            return Ok(());
        }
        let minute = line.time() - PACE_WINDOW..line.time() + PACE_WINDOW;
        let taken = pace.turns.iter().map(|(other, _)| other.time()).filter(|time| minute.contains(time));
        let Some(oldest) = taken.clone().min().filter(|_| taken.count() >= allowance) else {
            pace.turns.drain(..pace.turns.len().saturating_sub(PACE_TURNS - 1));
            pace.turns.push(turn);
            return Ok(());
        };
        let is_news = pace.warned.is_none_or(|warned| now.since(warned) >= PACE_WINDOW);
        if is_news {
            pace.warned = Some(now);
        }
        Err(TooFast { until: oldest + PACE_WINDOW, is_news })
    }
}
