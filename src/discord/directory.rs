//! What we know of each server: its roles, channels and threads, and no more of them than we use.
//!
//! The gateway keeps it up to date.

use std::collections::HashMap;

use parking_lot::Mutex;
use serenity::all::{Permissions, RoleId};

use super::permissions::Access;
use super::rest::{RestError, Route, code};
use super::{Discord, payload, snowflake};
use crate::app::frontend::FrontendError;
use crate::domain::{HubId, Language, Place, ServerId, Timestamp, UserId};

/// More than the 500 channels and 1,000 active threads that a server can have.
const CHANNELS_PER_SERVER: usize = 2000;

#[derive(Default)]
pub struct Directory(Mutex<HashMap<ServerId, Server>>);

#[derive(Default)]
pub struct Server {
    pub id: ServerId,
    pub owner: UserId,
    pub bot: UserId,
    pub bot_roles: Vec<RoleId>,
    /// When a moderator's timeout of the bot ends, or ended.
    pub bot_timeout: Option<Timestamp>,
    /// The server requires two-factor authentication for roles and webhooks, and the bot's owner has none.
    pub needs_two_factor: bool,
    pub roles: Vec<Role>,
    pub channels: HashMap<HubId, Channel>,
    pub system_channel: Option<HubId>,
    pub language: Language,
}

#[derive(Clone, Debug, Default)]
pub struct Role {
    pub id: u64,
    pub name: Box<str>,
    pub permissions: Permissions,
    /// It belongs to an integration.
    pub managed: bool,
    /// It is the role that Discord made for this bot.
    pub is_the_bot: bool,
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "Discord sets each on its own")]
pub struct Channel {
    pub name: Box<str>,
    pub kind: Kind,
    /// A channel's category, or a thread's channel.
    pub parent: Option<HubId>,
    pub overwrites: Box<[Overwrite]>,
    pub position: i32,
    /// A thread that only those who were added can see.
    pub private: bool,
    pub age_restricted: bool,
    pub archived: bool,
    pub locked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Text,
    Announcements,
    /// The text chat of a voice or stage channel.
    VoiceChat,
    Thread,
    /// A thread of a forum. Only an [`Access`] tells it from other threads.
    ForumPost,
    Forum,
    Category,
}

#[derive(Debug)]
pub struct Overwrite {
    /// Of a role or a member.
    pub id: u64,
    pub allow: Permissions,
    pub deny: Permissions,
}

impl Directory {
    pub fn with<T>(&self, server: ServerId, visit: impl FnOnce(&mut Server) -> T) -> Option<T> {
        self.0.lock().get_mut(&server).map(visit)
    }

    pub fn insert(&self, server: Server) {
        self.0.lock().insert(server.id, server);
    }

    pub fn remove(&self, server: ServerId) {
        self.0.lock().remove(&server);
    }

    pub fn access(&self, place: Place) -> Option<Access> {
        self.with(place.server, |server| server.access(place.hub))?
    }
}

impl Server {
    pub fn new(settings: &payload::GuildSettings, guild: &payload::Guild, bot: UserId) -> Self {
        let channels = guild.channels.iter().chain(&guild.threads);
        let mut server = Self {
            id: ServerId(settings.id.get()),
            bot,
            roles: Vec::with_capacity(guild.roles.len()),
            channels: channels.map(|channel| (HubId(channel.id.get()), channel.into())).collect(),
            ..Self::default()
        };
        server.put_settings(settings);
        guild.roles.iter().for_each(|role| server.put_role(role));
        if let Some(member) = guild.members.iter().find(|member| member.user.id.get() == bot.0) {
            server.put_bot(member);
        } else {
            tracing::warn!(server = %server.id, "The bot's roles are unknown, so it does only what everyone may");
        }
        server
    }

    pub fn put_settings(&mut self, settings: &payload::GuildSettings) {
        self.owner = settings.owner_id.map_or(self.owner, |owner| UserId(owner.get()));
        self.system_channel = settings.system_channel_id.map(|id| HubId(id.get()));
        self.language = Language::of_locale(&settings.preferred_locale);
    }

    pub fn put_bot(&mut self, member: &payload::Membership) {
        (self.bot_roles, self.bot_timeout) = (member.roles.clone(), member.timed_out_until);
    }

    pub fn role(&self, id: u64) -> Option<&Role> {
        self.roles.iter().find(|role| role.id == id)
    }

    pub fn put_role(&mut self, role: &payload::Role) {
        self.remove_role(role.id.get());
        self.roles.push(Role {
            id: role.id.get(),
            name: role.name.0.as_str().into(),
            permissions: role.permissions,
            managed: role.managed,
            is_the_bot: role.tags.bot_id.is_some_and(|id| id.get() == self.bot.0),
        });
    }

    pub fn remove_role(&mut self, id: u64) {
        self.roles.retain(|role| role.id != id);
    }

    pub fn put_channel(&mut self, channel: &payload::Channel) {
        if self.channels.len() >= CHANNELS_PER_SERVER {
            // Any that is needed again will be fetched.
            self.channels.retain(|_, channel| channel.kind != Kind::Thread);
        }
        self.channels.insert(HubId(channel.id.get()), channel.into());
    }

    /// `hub` and its threads.
    pub fn family(&self, hub: HubId) -> Vec<HubId> {
        let threads = self.channels.iter().filter(|(_, child)| child.kind == Kind::Thread && child.parent == Some(hub));
        threads.map(|(&id, _)| id).chain([hub]).collect()
    }
}

impl From<&payload::Channel> for Channel {
    fn from(channel: &payload::Channel) -> Self {
        use payload::Channel as Type;
        let overwrites = channel.permission_overwrites.iter().flatten();
        Self {
            name: channel.name.0.as_str().into(),
            kind: match channel.kind {
                Type::ANNOUNCEMENTS => Kind::Announcements,
                Type::VOICE | Type::STAGE => Kind::VoiceChat,
                Type::PUBLIC_THREAD | Type::PRIVATE_THREAD | Type::ANNOUNCEMENT_THREAD => Kind::Thread,
                Type::FORUM | Type::MEDIA => Kind::Forum,
                Type::CATEGORY => Kind::Category,
                _ => Kind::Text,
            },
            parent: channel.parent_id.map(|id| HubId(id.get())),
            overwrites: overwrites.map(|it| Overwrite { id: it.id.get(), allow: it.allow, deny: it.deny }).collect(),
            position: channel.position,
            private: channel.kind == Type::PRIVATE_THREAD,
            age_restricted: channel.nsfw == Some(true),
            archived: channel.thread_metadata.is_some_and(|thread| thread.archived),
            locked: channel.thread_metadata.is_some_and(|thread| thread.locked == Some(true)),
        }
    }
}

impl Discord {
    /// Answered from memory, except for a place that the gateway has not listed, such as an archived thread.
    pub async fn access(&self, place: Place) -> Result<Access, FrontendError> {
        let out_of_reach = || FrontendError::Unavailable("the server is out of reach".to_owned());
        let known = || self.directory.with(place.server, |server| server.access(place.hub)).ok_or_else(out_of_reach);
        if let Some(access) = known()? {
            return Ok(access);
        }
        let channel = self.fetch_channel(place).await?;
        if let (None, Some(parent)) = (known()?, channel.parent_id) {
            self.fetch_channel(Place { hub: HubId(parent.get()), ..place }).await?;
        }
        known()?.ok_or(FrontendError::HubGone)
    }

    async fn fetch_channel(&self, place: Place) -> Result<payload::Channel, FrontendError> {
        let channel: payload::Channel =
            self.rest.get(Route::Channel { channel_id: snowflake(place.hub.0) }).fetch().await?;
        if channel.guild_id.map(u64::from) != Some(place.server.0) {
            return Err(FrontendError::HubGone);
        }
        self.directory.with(place.server, |server| server.put_channel(&channel));
        Ok(channel)
    }

    /// Learns from how the making of a role or a webhook ended, so that `/teahouse doctor` can name the cause.
    pub(super) fn note_two_factor(&self, server: ServerId, error: Option<&RestError>) {
        if error.is_none_or(|error| error.code() == Some(code::TWO_FACTOR_REQUIRED)) {
            self.directory.with(server, |known| known.needs_two_factor = error.is_some());
        }
    }

    /// Where to greet a server, and in which language: its system channel, else the first in which the bot may speak.
    pub fn welcome_channel(&self, server: ServerId) -> Option<(Place, Language)> {
        self.directory.with(server, |known| {
            let open = known.channels.iter().filter(|&(&hub, channel)| {
                channel.kind == Kind::Text && known.access(hub).is_some_and(|access| access.can_speak())
            });
            let (&hub, _) =
                open.min_by_key(|&(&hub, channel)| (Some(hub) != known.system_channel, channel.position, hub))?;
            Some((Place { server, hub }, known.language))
        })?
    }
}
