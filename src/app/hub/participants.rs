//! Who is in a hub: its cast, and the people who have spoken there.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::Context;
use super::history::History;
use crate::app::frontend::Voice;
use crate::app::persona_set::{PersonaSet, names_of};
use crate::domain::{Cast, HubId, Name, Persona, PersonaId, Players, Scene};
use crate::engine::character::Character;
use crate::engine::mentions::{Addressee, Names};
use crate::engine::team::Role;

pub struct Participants {
    /// In speaking order.
    pub cast: Vec<Arc<Character>>,
    /// The rule by which the cast was chosen.
    pub chosen: Cast,
    /// These include the server's personas that are not in the cast.
    pub names: Arc<Names>,
    pub personas: Arc<PersonaSet>,
    pub players: Arc<Players>,
    pub hub: HubId,
    /// The names of roles that had to be altered to suit Discord, each with what it stands for.
    pub altered_names: Vec<(Name, String)>,
}

impl Participants {
    /// `roles` are those of the team for which this thread was made, if it was made for one.
    pub fn new(cx: &Context<'_>, scene: &Scene, roles: Vec<Role>) -> Self {
        let personas = cx.env.personas();
        let ids: BTreeSet<_> = roles.iter().map(|role| role.actor.id.clone()).collect();
        let of_roles = (!ids.is_empty()).then_some(Cast::Only(ids));
        let inherited = || cx.env.scene(cx.channel.parent?).cast.clone();
        let chosen = scene.cast.clone().or(of_roles).or_else(inherited).unwrap_or(Cast::EVERYBODY);

        let altered = roles.iter().filter(|role| role.actor.id.is_part() && role.called != role.actor.name.as_str());
        let altered_names = altered.map(|role| (role.actor.name.clone(), role.called.clone())).collect();
        // A role that no persona plays gets a character of its own, so that people can go on talking to it.
        let guests = roles.into_iter().filter(|role| role.actor.id.is_part());
        let guests: Vec<_> = guests
            .map(|role| Arc::new(Character::new(role.actor.id, Persona::new(role.actor.name, role.prompt))))
            .collect();
        let members = personas.characters.iter().filter(|character| chosen.includes(&character.id));
        let cast = guests.iter().chain(members).cloned().collect();
        let names = if guests.is_empty() {
            personas.names.clone()
        } else {
            Arc::new(names_of(&[guests, personas.characters.clone()].concat()))
        };
        Self { cast, chosen, names, personas, players: cx.env.players(), hub: cx.place.hub, altered_names }
    }

    pub fn member(&self, id: &PersonaId) -> Option<&Arc<Character>> {
        self.cast.iter().find(|character| character.id == *id)
    }

    /// The voice of a member of the cast, or of `Host`.
    pub fn voice(&self, id: &PersonaId) -> Option<Voice> {
        self.member(id)
            .map(|character| Voice::from(&**character))
            .or_else(|| Some(host()).filter(|host| host.id == *id))
    }

    /// What a role's name was before it was altered to suit Discord, if it was.
    pub fn unaltered(&self, name: &Name) -> Option<String> {
        self.altered_names.iter().find(|(altered, _)| altered == name).map(|(_, called)| called.clone())
    }

    /// The member of the cast who spoke last.
    pub fn last_speaker<'h>(&self, history: &'h History) -> Option<&'h PersonaId> {
        history.lines().iter().rev().filter_map(|line| line.persona()).find(|id| self.member(id).is_some())
    }

    /// The names that a reply can mention: personas, then people.
    pub fn mentionable(&self, history: &History) -> [Arc<Names>; 2] {
        let people = history.people().into_iter().map(|(name, person)| (name, Addressee::Person(person)));
        [self.names.clone(), Arc::new(Names::new(people))]
    }
}

/// The voice that opens and closes the floor.
pub fn host() -> Voice {
    Voice { id: PersonaId::of_part("host"), name: Name::new("Host").expect("Discord allows it"), avatar: None }
}
