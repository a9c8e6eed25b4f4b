//! Limits that more than one module must agree on. Lengths count characters, as Discord does, unless named bytes.

use std::time::Duration;

pub const MIB: usize = 1024 * 1024;

/// <https://discord.com/developers/docs/resources/webhook#execute-webhook>
pub const MESSAGE_CHARS: usize = 2000;
/// <https://discord.com/developers/docs/resources/webhook#create-webhook>
pub const NAME_CHARS: usize = 80;

pub const CARD_BYTES: usize = 32 * MIB;
pub const UNPACKED_CARD_BYTES: usize = 64 * MIB;
pub const PICTURE_SIDE: u32 = 8192;
pub const PROMPT_CHARS: usize = 100_000;
pub const LORE_ENTRIES: usize = 5000;
pub const LORE_BYTES: usize = 16 * MIB;
pub const PERSONAS_PER_SERVER: usize = 200;
pub const DOCUMENTS_PER_COLLECTION: usize = 1000;
pub const PASSAGES_PER_COLLECTION: usize = 100_000;
pub const REPLY_BYTES: usize = 256 * 1024;

/// Enough for the longest chat reply, even in messages that are only half full.
pub const MESSAGES_PER_REPLY: usize = 20;

/// After an outage, older mentions are heard but not answered.
pub const ANSWERED_WITHIN: Duration = Duration::from_mins(10);

/// How long a removed persona can be restored, and a missing one keeps its role.
pub const GRACE: Duration = Duration::from_hours(30 * 24);

/// `text`, cut to at most `limit` characters with an ellipsis if it is longer.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The longest name that Discord allows a member.
pub const PLAYER_NAME_CHARS: usize = 32;
pub const PLAYER_DESCRIPTION_CHARS: usize = 500;
