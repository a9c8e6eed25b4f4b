//! A character: what the model is told about it, and how it looks.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Lorebook, Name};

/// Its texts are kept as written, with macros such as `{{char}}` unexpanded. The store keeps it as JSON, so a new
/// field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Persona {
    pub name: Name,
    pub aliases: Vec<String>,
    /// What `{{char}}` stands for, if not the name.
    pub nickname: Option<String>,
    pub prompt: String,
    /// The one line that other personas and `/cast` see.
    pub about: Option<String>,
    pub greeting: Option<String>,
    /// They take turns with `greeting`, and are not used without it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_greetings: Vec<String>,
    /// Example dialogue: the first thing dropped when the card is too long.
    pub examples: Option<String>,
    /// Replaces our advice on length and tone, for which it may say `{{original}}`. The room's rules stay.
    pub style: Option<String>,
    /// Repeated after the history, where a model heeds it most.
    pub reminder: Option<String>,
    /// A name from the models file.
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub use_memory: bool,
    /// From 0 to 1: how readily it is picked, of several, to react in a lively scene.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub talkativeness: Option<f64>,
    /// The names of built-in tools, MCP servers and single MCP tools (`SERVER__tool`).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    pub lore: Lorebook,
    /// Lower comes first in the cast; personas without one follow.
    pub order: Option<i64>,
    #[serde(skip)]
    pub avatar: Option<Avatar>,
}

impl Persona {
    pub fn new(name: Name, prompt: String) -> Self {
        Self {
            name,
            aliases: Vec::new(),
            nickname: None,
            prompt,
            about: None,
            greeting: None,
            other_greetings: Vec::new(),
            examples: None,
            style: None,
            reminder: None,
            model: None,
            temperature: None,
            use_memory: true,
            talkativeness: None,
            tools: Vec::new(),
            lore: Lorebook::default(),
            order: None,
            avatar: None,
        }
    }

    /// Everything it answers to, its name first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name.as_str()).chain(self.aliases.iter().map(String::as_str))
    }
}

/// A persona with the bulky parts that only export needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    pub persona: Persona,
    /// The uncropped picture, as a PNG.
    pub portrait: Option<Vec<u8>>,
    /// The imported card's JSON. Export lays the persona over it, so fields that we do not know survive.
    pub original: Option<serde_json::Value>,
}

impl From<Persona> for Card {
    fn from(persona: Persona) -> Self {
        Self { persona, portrait: None, original: None }
    }
}

/// A small square PNG, ready to upload.
#[derive(Clone, PartialEq, Eq)]
pub struct Avatar(Arc<[u8]>);

impl Avatar {
    pub fn from_png(png: impl Into<Arc<[u8]>>) -> Self {
        Self(png.into())
    }

    pub fn png(&self) -> &[u8] {
        &self.0
    }

    /// Tells whether an uploaded face is still this one.
    pub fn digest(&self) -> String {
        format!("{:.16x}", Sha256::digest(&self.0))
    }
}

impl fmt::Debug for Avatar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Avatar({})", self.digest())
    }
}
