//! What one server has made of its personas: its own, its edits of the operator's, and its removals.
//!
//! This is the copy in memory. `personas` has the rules, and writes each change to the store before it comes here.

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::Mutex;

use super::blocking::off_thread;
use super::frontend::{Enrolment, Voice};
use super::persona_set::PersonaSet;
use crate::domain::limits::GRACE;
use crate::domain::{Name, PersonaId, ServerId, Timestamp};
use crate::engine::character::Character;
use crate::store::{PackedCard, PersonaRecord, Result, Store};

/// The operator's personas, which all servers share.
pub type Operators = Arc<Mutex<Vec<Arc<Character>>>>;

pub struct ServerPersonas {
    /// Held from checking a change against the rules to saving it.
    pub changing: tokio::sync::Mutex<()>,
    operators: Operators,
    state: Mutex<State>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Server,
    Operator,
    /// The operator's, as this server changed it.
    Edited,
}

/// A removed persona that can be brought back.
pub struct Restorable {
    pub id: PersonaId,
    pub name: Name,
    /// When the server's own card is erased. `None` where what returns is the operator's.
    pub until: Option<Timestamp>,
}

#[derive(Default)]
struct State {
    own: Vec<Arc<Character>>,
    removed: Vec<Removal>,
    persona_set: Arc<PersonaSet>,
}

struct Removal {
    id: PersonaId,
    /// That on the server's own card, if it has one.
    name: Option<Name>,
    at: Timestamp,
}

impl ServerPersonas {
    pub async fn load(store: &Store, server: ServerId, operators: Operators) -> Result<Self> {
        let records = store.personas(server).await?;
        let state = if records.is_empty() { State::default() } else { off_thread(|| State::read(records)).await? };
        let personas = Self { changing: tokio::sync::Mutex::default(), operators, state: Mutex::new(state) };
        personas.recast();
        Ok(personas)
    }

    pub fn persona_set(&self) -> Arc<PersonaSet> {
        self.state.lock().persona_set.clone()
    }

    pub fn enrolment(&self) -> Enrolment {
        let state = self.state.lock();
        let present = state.persona_set.characters.iter().map(|character| Voice::from(&**character)).collect();
        Enrolment { present, removed: state.removed_ids(), edited: None }
    }

    /// The operator's version of a persona, whatever the server has done to it.
    pub fn operators(&self, id: &PersonaId) -> Option<Arc<Character>> {
        self.operators.lock().iter().find(|character| character.id == *id).cloned()
    }

    pub fn origin(&self, id: &PersonaId) -> Origin {
        let has_card = self.state.lock().own.iter().any(|character| character.id == *id);
        match (has_card, self.operators(id)) {
            (false, _) => Origin::Operator,
            (true, Some(_)) => Origin::Edited,
            (true, None) => Origin::Server,
        }
    }

    /// The latest removal first.
    pub fn restorable(&self, now: Timestamp) -> Vec<Restorable> {
        let restorable = |Removal { id, name, at }: &Removal| {
            let (name, until) = match name.clone().filter(|_| now < *at + GRACE) {
                Some(name) => (name, Some(*at + GRACE)),
                None => (self.operators(id)?.persona.name.clone(), None),
            };
            Some(Restorable { id: id.clone(), name, until })
        };
        self.state.lock().removed.iter().filter_map(restorable).collect()
    }

    pub fn put(&self, character: Arc<Character>) {
        self.change(|state| {
            state.take(&character.id);
            state.own.push(character);
        });
    }

    pub fn remove(&self, id: &PersonaId, at: Timestamp) {
        self.change(|state| {
            let name = state.take(id).map(|character| character.persona.name.clone());
            state.removed.insert(0, Removal { id: id.clone(), name, at });
        });
    }

    /// Lets the operator's version show again.
    pub fn reset(&self, id: &PersonaId) {
        self.change(|state| drop(state.take(id)));
    }

    /// Takes in a change to the operator's personas.
    pub fn recast(&self) {
        self.change(|_| {});
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.persona_set = Arc::new(PersonaSet::new(&state.own, &self.operators.lock(), &state.removed_ids()));
    }
}

impl State {
    fn read(records: Vec<PersonaRecord>) -> Result<Self> {
        let mut state = Self::default();
        for PersonaRecord { id, card, removed } in records {
            let persona = card.map(PackedCard::unpack).transpose()?.map(|card| card.persona);
            match removed {
                Some(at) => state.removed.push(Removal { id, name: persona.map(|persona| persona.name), at }),
                None => state.own.extend(persona.map(|persona| Arc::new(Character::new(id, persona)))),
            }
        }
        state.removed.sort_by_key(|removal| Reverse(removal.at));
        Ok(state)
    }

    fn removed_ids(&self) -> Vec<PersonaId> {
        self.removed.iter().map(|removal| removal.id.clone()).collect()
    }

    /// Drops all that is known of a persona, and gives the server's version if there was one.
    fn take(&mut self, id: &PersonaId) -> Option<Arc<Character>> {
        self.removed.retain(|removal| removal.id != *id);
        self.own.extract_if(.., |character| character.id == *id).next()
    }
}
