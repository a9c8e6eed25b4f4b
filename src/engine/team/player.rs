//! Who plays a role: a persona, or a role that was typed or cast.

use serde::{Deserialize, Serialize};

use super::basics::TASK_CHARS;
use super::fitting::shortened;
use super::{BriefError, Role};
use crate::domain::limits::NAME_CHARS;
use crate::domain::{Language, Name, Persona, PersonaId};

/// Who a message appears to be from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    pub id: PersonaId,
    pub name: Name,
}

/// A role as the starter gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Persona { id: PersonaId, name: Name, aliases: Vec<String> },
    Role(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Player {
    pub actor: Actor,
    /// The role as it was typed, where the name could not hold it.
    pub in_full: Option<String>,
    /// A persona's alias in the run's language, where its name is in another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    alias: Option<String>,
}

impl Actor {
    /// One of the program's own, such as the critic.
    pub(super) fn helper(part: &str, name: &str) -> Self {
        Self { id: PersonaId::of_part(part), name: Name::new(name).expect("our own names are valid") }
    }
}

impl Part {
    pub fn of_persona(id: PersonaId, persona: &Persona) -> Self {
        Self::Persona { id, name: persona.name.clone(), aliases: persona.aliases.clone() }
    }
}

impl From<Actor> for Player {
    fn from(actor: Actor) -> Self {
        Self { actor, in_full: None, alias: None }
    }
}

impl Player {
    /// `side` is the part under which it speaks.
    pub fn of_role(side: &str, role: &str) -> Option<Self> {
        let name = Name::repaired(role)?;
        let in_full = (!name.matches(role)).then(|| role.trim().chars().take(TASK_CHARS).collect());
        Some(Self { actor: Actor { id: PersonaId::of_part(side), name }, in_full, alias: None })
    }

    pub fn of_part(side: &str, part: Part, language: Language) -> Result<Self, BriefError> {
        match part {
            Part::Persona { id, name, aliases } => {
                let fits = |name: &str| Language::of(name) == Some(language);
                let alias = aliases.into_iter().find(|alias| !fits(name.as_str()) && fits(alias));
                Ok(Self { actor: Actor { id, name }, in_full: None, alias })
            }
            Part::Role(role) => Self::of_role(side, &role).ok_or(BriefError::Nameless),
        }
    }

    /// Its name in prompts, which is never one that was altered to suit Discord.
    pub fn called(&self) -> String {
        shortened(self.alias.as_deref().unwrap_or(self.role()), NAME_CHARS)
    }

    pub fn role(&self) -> &str {
        self.in_full.as_deref().unwrap_or(self.actor.name.as_str())
    }

    /// The role in full, if that says more than [`Player::called`].
    pub fn description(&self) -> Option<&str> {
        self.in_full.as_deref().filter(|role| *role != self.called())
    }

    pub fn as_role(&self, prompt: String) -> Role {
        Role { actor: self.actor.clone(), called: self.called(), prompt }
    }

    /// Adds a number to its name if one of `others` has that name. A persona keeps its own.
    pub fn stand_out_from(&mut self, others: &[Actor]) {
        let is_free = |name: &Name| others.iter().all(|other| !other.name.matches(name.as_str()));
        if is_free(&self.actor.name) || !self.actor.id.is_part() {
            return;
        }
        let stem: String = self.actor.name.as_str().chars().take(NAME_CHARS - 3).collect();
        let mut numbered =
            (2..).take(others.len() + 1).filter_map(|n| Some((n, Name::repaired(&format!("{stem} {n}"))?)));
        if let Some((number, name)) = numbered.find(|(_, name)| is_free(name)) {
            self.actor.name = name;
            self.in_full = self.in_full.take().map(|role| format!("{role} {number}"));
        }
    }
}
