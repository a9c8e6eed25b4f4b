//! Why a file, a picture or a persona is refused.

use super::check::{ALIASES, TEMPERATURES, TOOLS};
use super::picture::DECODING_BYTES;
use crate::domain::limits::{
    CARD_BYTES, LORE_BYTES, LORE_ENTRIES, MIB, NAME_CHARS, PERSONAS_PER_SERVER, PICTURE_SIDE, UNPACKED_CARD_BYTES, clip,
};
use crate::domain::{Language, NameError, say};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.explain(Language::English))]
pub enum CardError {
    FileTooLarge,
    UnpacksTooLarge,
    TooComplex,
    Damaged,
    Empty,
    NotUtf8,
    Unrecognised,
    Unreadable { reason: String },
    NotAPicture,
    PictureTooLarge { width: u32, height: u32 },
    PictureTooHeavy { width: u32, height: u32 },
    PictureWithoutCard,
    ArchiveWithoutCard,
    ModelConfigs,
    NoAgents,
    TooManyPersonas,
    SeveralToRename,
    SeveralInToml,
    Syntax { format: &'static str, detail: String },
    Lookalike { character: char },
    UnknownKey { key: String, suggestion: Option<&'static str>, known: Vec<&'static str> },
    MisplacedKey { key: String },
    MissingKey { key: &'static str },
    NotANumber { key: &'static str },
    AvatarNotBeside { file: String },
    Nameless,
    Name(NameError),
    TooLong { field: &'static str, length: usize, limit: usize },
    TooMuchLore { entries: usize },
    LoreTooLong,
    TooManyAliases,
    TooManyTools,
    Alias { alias: String },
    Temperature,
    Talkativeness,
    OnLine { line: usize, cause: Box<CardError> },
}

impl CardError {
    /// The cause and the fix.
    pub fn explain(&self, language: Language) -> String {
        match self {
            Self::FileTooLarge => say!(language, cards::file_too_large, limit = CARD_BYTES / MIB),
            Self::UnpacksTooLarge => say!(language, cards::unpacks_too_large, limit = UNPACKED_CARD_BYTES / MIB),
            Self::TooComplex => say!(language, cards::too_complex),
            Self::Damaged => say!(language, cards::damaged),
            Self::Empty => say!(language, cards::empty),
            Self::NotUtf8 => say!(language, cards::not_utf8),
            Self::Unrecognised => say!(language, cards::unrecognised),
            Self::Unreadable { reason } => say!(language, cards::unreadable, reason),
            Self::NotAPicture => say!(language, cards::not_a_picture),
            Self::PictureTooLarge { width, height } => {
                say!(language, cards::picture_too_large, width, height, limit = PICTURE_SIDE)
            }
            Self::PictureTooHeavy { width, height } => {
                say!(language, cards::picture_too_heavy, width, height, limit = DECODING_BYTES / MIB)
            }
            Self::PictureWithoutCard => say!(language, cards::picture_without_card),
            Self::ArchiveWithoutCard => say!(language, cards::archive_without_card),
            Self::ModelConfigs => say!(language, cards::model_configs),
            Self::NoAgents => say!(language, cards::no_agents),
            Self::TooManyPersonas => say!(language, cards::too_many_personas, limit = PERSONAS_PER_SERVER),
            Self::SeveralToRename => say!(language, cards::several_to_rename),
            Self::SeveralInToml => say!(language, cards::several_in_toml),
            Self::Syntax { format, detail } => say!(language, cards::syntax, format, detail = excerpt(detail)),
            Self::UnknownKey { key, suggestion: Some(suggestion), .. } => {
                say!(language, cards::misspelt_key, key = excerpt(key), suggestion)
            }
            Self::UnknownKey { key, known, .. } => {
                say!(language, cards::unknown_key, key = excerpt(key), known = language.list(known))
            }
            Self::Lookalike { character } => {
                say!(language, cards::lookalike, character, code = format!("U+{:04X}", u32::from(*character)))
            }
            Self::MisplacedKey { key } => say!(language, cards::misplaced_key, key),
            Self::MissingKey { key } => say!(language, cards::missing_key, key),
            Self::NotANumber { key } => say!(language, cards::not_a_number, key),
            Self::AvatarNotBeside { file } => say!(language, cards::avatar_not_beside, file = excerpt(file)),
            Self::Nameless => say!(language, cards::nameless),
            Self::Name(error) => say!(language, cards::refused_name, cause = error.explain(language)),
            Self::TooLong { field, length, limit } => say!(language, cards::too_long, field, length, limit),
            Self::TooMuchLore { entries } => say!(language, cards::too_much_lore, entries, limit = LORE_ENTRIES),
            Self::LoreTooLong => say!(language, cards::lore_too_long, limit = LORE_BYTES / MIB),
            Self::TooManyAliases => say!(language, cards::too_many_aliases, limit = ALIASES),
            Self::TooManyTools => say!(language, cards::too_many_tools, limit = TOOLS),
            Self::Alias { alias } => say!(language, cards::bad_alias, alias = excerpt(alias), limit = NAME_CHARS),
            Self::Talkativeness => say!(language, cards::bad_talkativeness),
            Self::Temperature => {
                say!(language, cards::bad_temperature, low = TEMPERATURES.start(), high = TEMPERATURES.end())
            }
            Self::OnLine { line, cause } => say!(language, cards::on_line, line, cause = cause.explain(language)),
        }
    }

    pub(super) fn on_line(self, line: Option<usize>) -> Self {
        match line {
            Some(line) => Self::OnLine { line, cause: Box::new(self) },
            None => self,
        }
    }
}

/// Text from a file, made fit to quote: one short line with no control characters.
pub(super) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 160;
    clip(text, MAX_CHARS).replace(char::is_control, " ")
}
