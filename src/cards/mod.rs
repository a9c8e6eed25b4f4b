//! Persona file formats: bytes in, bytes out.
//!
//! A file's type is told from its content. Other programs' files are read leniently, since their users cannot mend
//! them, and what is left out comes back as a [`Note`]. Our own TOML is read strictly, since a slip of the hand is
//! best pointed out. Sizes are checked before anything is inflated or decoded, no link is followed, and only `disk`
//! and `folder` open files.

mod agentscope;
mod book;
mod check;
mod chunks;
mod container;
mod disk;
mod error;
mod export;
mod face;
mod folder;
mod foreign_keys;
mod import;
mod loose;
mod merge;
mod native;
mod note;
mod picture;
mod shipped;
mod tavern;
#[cfg(test)]
mod tests;
mod yaml;

pub use self::agentscope::ModelConfig;
pub use self::check::{check, tidy, tidy_tools};
pub use self::disk::{read_file, read_model_configs};
pub use self::error::CardError;
pub use self::export::{Format, export, file_stem};
pub use self::face::generated_avatar;
pub use self::folder::Folder;
pub use self::import::{Import, read, read_as};
pub use self::merge::{add_lore, inherit};
pub use self::native::{TOML_DIVIDER, lore_to_toml, to_toml};
pub use self::note::Note;
pub use self::picture::{avatar, for_model, portrait};
pub use self::shipped::{SHIPPED, shipped};
pub use self::tavern::{forget_other_greetings, recover_greetings};
