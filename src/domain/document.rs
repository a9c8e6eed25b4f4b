//! A document of the library: whose it is, who knows it, and how a turn refers to its passages.

use serde::{Deserialize, Serialize};

use super::limits::clip;
use super::{DocumentId, HubId, Language, Passage, PersonaId, ServerId, say};

const HEADING_CHARS: usize = 100;

/// Whose documents these are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collection {
    /// Known in every server and on the terminal.
    Operator,
    Server(ServerId),
}

/// Who knows a document. A persona or a channel that is gone matches nobody.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub persona: Option<PersonaId>,
    /// A channel with its threads, or a category with its channels.
    pub channel: Option<HubId>,
}

/// Who is looking something up, and where.
#[derive(Clone, Debug)]
pub struct Reader {
    /// Documents that are narrowed to one persona are read only if it is among these.
    pub personas: Vec<PersonaId>,
    /// The hub, and the channel and the category that it is in.
    pub nesting: Vec<HubId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PassageId {
    pub document: DocumentId,
    /// Counted from 0.
    pub number: u32,
}

/// A passage, with what is needed to say where it is from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub id: PassageId,
    pub document: String,
    pub scope: Scope,
    pub passage: Passage,
}

/// What a turn's prompt held of the library. Only ids are kept, so that a removed document leaves no words behind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sources {
    /// The passages that the reply may cite, from `[1]` on.
    pub numbered: Vec<PassageId>,
    /// Passages that only this persona knows, and the entries of world books.
    pub unnumbered: Vec<PassageId>,
}

impl Scope {
    /// Takes an unset persona or channel from `old`, so that naming a channel never makes a persona's secret public.
    pub fn or(&self, old: &Self) -> Self {
        Self { persona: self.persona.clone().or_else(|| old.persona.clone()), channel: self.channel.or(old.channel) }
    }

    /// Only admins may learn what such a document says, or what it is called.
    pub fn is_secret(&self) -> bool {
        self.persona.is_some()
    }

    pub fn admits(&self, reader: &Reader) -> bool {
        self.persona.as_ref().is_none_or(|persona| reader.personas.contains(persona))
            && self.channel.is_none_or(|channel| reader.nesting.contains(&channel))
    }
}

impl Passage {
    /// Its page and heading, such as `page 12, Combat`. Empty if it has neither.
    pub fn place(&self, language: Language) -> String {
        let page = self.page.map(|page| say!(language, library::page, page));
        let heading = (!self.heading.is_empty()).then(|| clip(&self.heading, HEADING_CHARS));
        page.into_iter().chain(heading).collect::<Vec<_>>().join(", ")
    }
}

impl Source {
    /// The document and the place, on one line.
    pub fn label(&self, language: Language) -> String {
        let place = self.passage.place(language);
        let label = if place.is_empty() { self.document.clone() } else { format!("{}, {place}", self.document) };
        label.replace(char::is_control, " ")
    }
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.numbered.is_empty() && self.unnumbered.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = PassageId> {
        self.numbered.iter().chain(&self.unnumbered).copied()
    }
}
