//! The typed part of a message: its text, whom it mentions, and its language.

use std::ops::Range;
use std::sync::LazyLock;

use crate::app::event::{IncomingMessage, Piece};
use crate::app::hub::participants::Participants;
use crate::domain::{Language, PersonaId};
use crate::engine::mentions::{self, Addressee, Names};

/// Found like a persona's name, and after those, so that a persona of this name wins.
static ALL: LazyLock<Names> =
    LazyLock::new(|| Names::new(["all", "大家"].map(|word| (word, Addressee::Persona(all())))));

fn all() -> PersonaId {
    PersonaId::of_part("@all")
}

/// What the author typed.
pub struct ParsedText {
    /// With every mention as `@Name`.
    pub text: String,
    /// In text order.
    pub called: Vec<Called>,
    /// Told from the text between the mentions, since a name says nothing of the language around it.
    pub language: Option<Language>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Called {
    Persona(PersonaId),
    Bot,
    /// The whole cast.
    All,
}

impl ParsedText {
    pub fn of(message: &IncomingMessage, participants: &Participants) -> Self {
        let mut text = String::new();
        let mut mentions: Vec<(Range<usize>, Option<Called>)> = Vec::new();
        for piece in &message.pieces {
            let (name, called) = match piece {
                Piece::Text(typed) => {
                    text.extend(typed.chars().filter(|&c| c != '\0'));
                    continue;
                }
                Piece::Persona(id) => {
                    let name = participants.personas.by_id(id).map_or("?", |character| character.persona.name.as_str());
                    (name, Some(Called::Persona(id.clone())))
                }
                Piece::Bot(name) => (name.as_str(), Some(Called::Bot)),
                Piece::Member(id, name) => (participants.players.name_of(*id, participants.hub, name), None),
                Piece::Other(name) => (name.as_str(), None),
                Piece::Forward(_) | Piece::Embed(_) | Piece::Sticker(_) => continue,
            };
            let start = text.len();
            text.extend(["@", name]);
            mentions.push((start..text.len(), called));
        }
        let mut typed = mentions::find(&text, &[&participants.names, &ALL]);
        typed.retain(|found| {
            mentions.iter().all(|(real, _)| found.range.end <= real.start || real.end <= found.range.start)
        });
        mentions.extend(typed.into_iter().filter_map(|found| match found.target {
            Addressee::Persona(id) if id == all() => Some((found.range, Some(Called::All))),
            Addressee::Persona(id) => Some((found.range, Some(Called::Persona(id)))),
            Addressee::Person(_) => None,
        }));
        mentions.sort_by_key(|(range, _)| range.start);

        let between = text.char_indices().filter(|(at, _)| mentions.iter().all(|(range, _)| !range.contains(at)));
        let language = Language::of(&between.map(|(_, c)| c).collect::<String>())
            .or_else(|| Language::of(&text).filter(|&language| language == Language::Chinese));
        Self {
            text: text.trim().to_owned(),
            called: mentions.into_iter().filter_map(|(_, called)| called).collect(),
            language,
        }
    }

    pub fn is_out_of_character(&self) -> bool {
        self.text.starts_with("//")
    }
}
