//! All the SQL: one set of queries and migrations, for SQLite and PostgreSQL alike.
//!
//! That holds as long as columns are `BIGINT`, `TEXT` or `BYTEA`, parameters are `$1`, and sums are cast to `BIGINT`.

mod budget;
mod changes;
mod checkpoints;
mod copy;
mod documents;
mod erasures;
mod format;
mod hubs;
mod lines;
mod locks;
mod members;
mod open;
mod passages;
mod personas;
mod proposals;
mod recall;
mod roles;
mod servers;
mod spending;
mod statement;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod turns;
mod vectors;
mod webhooks;

use std::sync::Arc;

use sqlx::AnyPool;

pub use self::changes::Change;
pub use self::copy::{back_up, copy_to_postgres};
pub use self::documents::{CollectionFull, DocumentRecord, NewDocument};
pub use self::hubs::{HubMark, HubRecord};
pub use self::lines::Selection;
pub use self::locks::{Claim, FileLock, ShardLocks};
pub use self::open::Location;
pub use self::personas::{PackedCard, PersonaRecord};
pub use self::proposals::Proposal;
pub use self::recall::{LineSearch, MOST_LINES};
pub use self::roles::RoleRecord;
pub use self::spending::{Expense, Tally};
pub use self::webhooks::WebhookRecord;

/// A handle on the database, cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    waiting: changes::Waiting,
    checkpoints: Arc<checkpoints::Checkpoints>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database holds a record that cannot be read: {0}")]
    Damaged(#[from] serde_json::Error),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A count or an index, as a column holds it.
fn column(number: usize) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// PostgreSQL cannot store this character, and nobody means to say it.
fn without_nul(text: &str) -> String {
    text.replace('\0', "")
}
