//! The rules, with no input or output: events and the time come in, decisions come out. Discord, the terminal and
//! the tests all drive this same code.

pub mod character;
pub mod citations;
pub mod draft;
mod emphasis;
pub mod filter;
pub mod floor;
pub mod forbidden;
pub mod layout;
pub mod lively;
pub mod lore;
pub mod macros;
pub mod markdown;
pub mod mentions;
pub mod prompt;
pub mod render;
pub mod rounds;
pub mod search;
pub mod small_print;
pub mod split;
pub mod summary;
pub mod team;
#[cfg(test)]
mod testing;
mod today;
pub mod transcript;
