//! Language models behind one streaming interface.
//!
//! [`Models`] reads the operator's settings, and [`Model::stream`] makes one attempt at a reply. Every attempt ends, within
//! bounds of time and size, and a failed one ends in an [`LlmError`] that knows whether to try again and what to tell the
//! room. Retrying, queueing and cleaning the text are left to the caller. An [`Embedder`] makes vectors for search on the
//! same terms.

#[cfg(feature = "builtin")]
mod builtin;
mod embedder;
mod error;
mod http;
mod model;
mod models;
mod models_file;
mod provider;
mod remote;
mod token_count;

#[cfg(test)]
#[path = "../../tests/support/model/mod.rs"]
pub mod scripted;
#[cfg(test)]
mod tests;

pub use self::embedder::{Embedded, Embedder};
pub use self::error::LlmError;
pub use self::model::{Chunk, Model};
pub use self::models::Models;
pub use self::provider::{PROVIDERS, Provider};
pub use self::remote::list_models;
pub use self::token_count::TokenCount;
