//! One type per kind of id, so that mixing them up does not compile.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Timestamp;

macro_rules! snowflake {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        /// SQL has no unsigned integers.
        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0.cast_signed()
            }
        }

        impl From<i64> for $name {
            fn from(column: i64) -> Self {
                Self(column.cast_unsigned())
            }
        }
    };
}

snowflake!(
    /// A Discord server, [`ServerId::TERMINAL`] or [`ServerId::OPERATOR`].
    ServerId
);
snowflake!(
    /// A channel, a thread or a terminal room, whether or not personas listen there yet.
    HubId
);
snowflake!(
    /// Ids grow with time, so they also order lines and serve as cut-offs.
    MessageId
);
snowflake!(UserId);
snowflake!(
    /// A random number. A document that is replaced gets a new one.
    DocumentId
);

impl ServerId {
    pub const TERMINAL: Self = Self(0);
    /// Pays for what the operator does for all servers, such as adding documents.
    pub const OPERATOR: Self = Self(u64::MAX);
}

/// <https://discord.com/developers/docs/reference#snowflakes>
impl MessageId {
    /// Later than every message, and still positive as a SQL integer.
    pub const LAST: Self = Self(i64::MAX.cast_unsigned());

    const EPOCH_MILLIS: u64 = 1_420_070_400_000;
    const TIME_SHIFT: u32 = 22;

    /// The lowest id that a message sent at `time` can have.
    pub fn at(time: Timestamp) -> Self {
        Self(time.millis().saturating_sub(Self::EPOCH_MILLIS) << Self::TIME_SHIFT)
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_millis((self.0 >> Self::TIME_SHIFT) + Self::EPOCH_MILLIS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub server: ServerId,
    pub hub: HubId,
}

/// Survives a rename. The prefix keeps the three sources of ids apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PersonaId(Arc<str>);

impl PersonaId {
    /// An operator's persona, known by its file's stem.
    pub fn of_file(stem: &str) -> Self {
        Self(format!("file:{stem}").into())
    }

    /// A persona that a server's admin added.
    pub fn of_server(random: u64) -> Self {
        Self(format!("server:{random:016x}").into())
    }

    /// A voice without a card: `Host`, or a part in a roleplay.
    pub fn of_part(part: &str) -> Self {
        Self(format!("part:{part}").into())
    }

    pub fn is_part(&self) -> bool {
        self.0.starts_with("part:")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Reads back what [`PersonaId::as_str`] gave.
impl From<String> for PersonaId {
    fn from(stored: String) -> Self {
        Self(stored.into())
    }
}
