//! Why a file was not read.

use serde::{Deserialize, Serialize};

use super::{MAX_BYTES, MIB, archive};
use crate::domain::quoting::for_inline_code;
use crate::domain::{Language, say};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", self.reason(Language::English))]
pub enum DocumentError {
    Empty,
    TooLarge,
    NoText,
    Scan,
    /// Its fonts do not say which letters their shapes stand for.
    UnreadableFonts,
    Encrypted,
    CopyProtected,
    Cut,
    Damaged,
    UnpacksTooLarge,
    /// Its name or type promises this format, and its bytes are something else.
    Mislabelled(String),
    /// Its bytes are not text in this charset.
    NotText(String),
    OtherWordProcessor,
    Spreadsheet,
    Slides,
    Picture,
    Archive,
    Unsupported,
    TooSlow,
    TooMuchMemory,
    TooMuchText,
    /// The child process could not be started, or was stopped from outside. The file may be fine.
    ReaderFailed,
}

impl DocumentError {
    /// Names the file, the cause and the fix.
    pub fn explain(&self, name: &str, language: Language) -> String {
        say!(language, documents::not_read, name = for_inline_code(name), reason = self.reason(language))
    }

    /// The cause and the fix, to complete a sentence.
    pub fn reason(&self, language: Language) -> String {
        match self {
            Self::Empty => say!(language, documents::empty),
            Self::TooLarge => say!(language, documents::too_large, limit = MAX_BYTES / MIB),
            Self::NoText => say!(language, documents::no_text),
            Self::Scan => say!(language, documents::scan),
            Self::UnreadableFonts => say!(language, documents::unreadable_fonts),
            Self::Encrypted => say!(language, documents::encrypted),
            Self::CopyProtected => say!(language, documents::copy_protected),
            Self::Cut => say!(language, documents::cut),
            Self::Damaged => say!(language, documents::damaged),
            Self::UnpacksTooLarge => say!(language, documents::unpacks_too_large, limit = archive::TEXT_BYTES / MIB),
            Self::Mislabelled(format) => say!(language, documents::mislabelled, format),
            Self::NotText(charset) => say!(language, documents::not_text, charset),
            Self::OtherWordProcessor => say!(language, documents::other_word_processor),
            Self::Spreadsheet => say!(language, documents::spreadsheet),
            Self::Slides => say!(language, documents::slides),
            Self::Picture => say!(language, documents::picture),
            Self::Archive => say!(language, documents::archive),
            Self::Unsupported => say!(language, documents::unsupported),
            Self::TooSlow => say!(language, documents::too_slow, seconds = super::TIME.as_secs()),
            Self::TooMuchMemory => say!(language, documents::too_much_memory),
            Self::TooMuchText => say!(language, documents::too_much_text, limit = super::ANSWER_BYTES / MIB),
            Self::ReaderFailed => say!(language, documents::reader_failed),
        }
    }
}
