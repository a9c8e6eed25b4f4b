//! <https://discord.com/developers/docs/interactions/receiving-and-responding#interaction-object>

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serenity::all::{ChannelId, GuildId, InteractionId, InteractionType, Permissions, RoleId};

use super::{Component, Text, User, or_default};

/// Has no `Debug`, because it holds a token.
#[derive(Deserialize)]
pub struct Interaction {
    pub id: InteractionId,
    pub token: String,
    #[serde(rename = "type")]
    pub kind: InteractionType,
    pub guild_id: Option<GuildId>,
    pub channel_id: ChannelId,
    pub member: Option<Invoker>,
    pub data: InteractionData,
    #[serde(default, deserialize_with = "or_default")]
    pub channel: Venue,
    #[serde(default, deserialize_with = "or_default")]
    pub locale: String,
    #[serde(default, deserialize_with = "or_default")]
    pub attachment_size_limit: Option<usize>,
    /// The one whose button was clicked.
    pub message: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
pub struct Invoker {
    pub user: User,
    #[serde(default, deserialize_with = "or_default")]
    pub nick: Option<Text>,
    #[serde(default, deserialize_with = "or_default")]
    pub permissions: Permissions,
    #[serde(default, deserialize_with = "or_default")]
    pub roles: Vec<RoleId>,
}

/// The channel of an interaction, which Discord describes even if the bot cannot see it.
#[derive(Default, Deserialize)]
pub struct Venue {
    #[serde(rename = "type")]
    pub kind: u32,
}

/// What the member entered has no default: a command that lost an option would do something else than was asked.
#[derive(Deserialize)]
pub struct InteractionData {
    /// A command's name, or else the id of a button or a form.
    pub name: Option<String>,
    pub custom_id: Option<String>,
    pub options: Option<Vec<CommandOption>>,
    pub components: Option<Vec<Component>>,
    /// The message whose menu was used.
    pub target_id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub resolved: Resolved,
}

#[derive(Deserialize)]
pub struct CommandOption {
    pub name: String,
    /// A subcommand has none.
    pub value: Option<Box<RawValue>>,
    pub options: Option<Vec<CommandOption>>,
    pub focused: Option<bool>,
}

/// What the ids in the options stand for. Each is read on its own.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resolved {
    #[serde(deserialize_with = "or_default")]
    pub users: HashMap<String, Box<RawValue>>,
    #[serde(deserialize_with = "or_default")]
    pub attachments: HashMap<String, Box<RawValue>>,
    #[serde(deserialize_with = "or_default")]
    pub messages: HashMap<String, Box<RawValue>>,
}
