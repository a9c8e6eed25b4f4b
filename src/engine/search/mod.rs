//! Finding the passages and the old lines that bear on what somebody said.
//!
//! Every score here is a share: how much of the question a text meets, where 1 is all of it. So scores by words and by
//! meaning can be added, and one floor of relevance serves a library of any size.

mod attachment;
mod everyday;
mod meaning;
mod passages;
mod question;
pub mod recall;
mod signs;
pub mod terms;
mod words;

pub use self::attachment::{excerpts, fair_share};
pub use self::everyday::is_everyday;
pub use self::meaning::{Meaning, UNRELATED_SENTENCES, Vector};
pub use self::passages::{Searchable, best_of_each, best_passages};
pub use self::question::Question;
pub use self::words::{WordIndex, WordIndexBuilder};
