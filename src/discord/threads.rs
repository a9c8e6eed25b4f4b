//! The thread that a roleplay or a panel runs in.

use serde::Deserialize;
use serde_json::json;
use serenity::all::{ChannelType, Permissions};

use super::directory::Kind;
use super::payload::{self, Channel};
use super::permissions::Access;
use super::rest::Route;
use super::{Discord, snowflake};
use crate::app::frontend::FrontendError;
use crate::domain::{HubId, MessageId, Place, UserId};

const LISTED_FOR_MINUTES: u32 = 1440;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    Private,
}

impl Visibility {
    /// What it takes to make such a thread and talk in it, for the bot and for a member alike.
    pub fn needs(self) -> Permissions {
        Kind::Thread.needed_to_speak()
            | match self {
                Self::Public => Permissions::CREATE_PUBLIC_THREADS,
                Self::Private => Permissions::CREATE_PRIVATE_THREADS,
            }
    }
}

impl Discord {
    /// `None` where no such thread can be made: in a thread or a voice chat, without the permission, or in a server
    /// that has all the threads it may have. `asked` is the id of the command.
    pub async fn open_thread(
        &self,
        place: Place,
        name: &str,
        visibility: Visibility,
        asked: MessageId,
    ) -> Result<Option<Place>, FrontendError> {
        let Some(kind) = thread_type(&self.access(place).await?, visibility) else { return Ok(None) };
        let body = json!({ "name": name, "type": kind, "auto_archive_duration": LISTED_FOR_MINUTES });
        let call = self.rest.post(Route::ChannelThreads { channel_id: snowflake(place.hub.0) }).json(&body);
        let made = match call.fetch::<Channel>().await.map_err(FrontendError::from) {
            Err(FrontendError::Uncertain) => {
                self.find_thread(place, name, asked).await?.ok_or(FrontendError::Uncertain)
            }
            made => made,
        };
        match made {
            Ok(thread) => {
                self.directory.with(place.server, |server| server.put_channel(&thread));
                Ok(Some(Place { hub: HubId(thread.id.get()), ..place }))
            }
            Err(error @ (FrontendError::Forbidden | FrontendError::Refused(_))) => {
                tracing::info!(hub = %place.hub, %error, "No thread can be made");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn add_to_thread(&self, thread: Place, member: UserId) -> Result<(), FrontendError> {
        let route = Route::ChannelThreadMember { channel_id: snowflake(thread.hub.0), user_id: snowflake(member.0) };
        Ok(self.rest.put(route).send().await?)
    }

    /// Archives a thread that came to nothing. Deleting it would need Manage Threads.
    pub async fn put_thread_away(&self, thread: Place) {
        let call = self.rest.patch(Route::Channel { channel_id: snowflake(thread.hub.0) });
        if let Err(error) = call.json(&json!({ "archived": true })).send().await {
            tracing::warn!(hub = %thread.hub, %error, "An empty thread could not be archived");
        }
    }

    /// The thread that we made although Discord's answer was lost.
    async fn find_thread(&self, place: Place, name: &str, after: MessageId) -> Result<Option<Channel>, FrontendError> {
        #[derive(Deserialize)]
        struct Active {
            #[serde(deserialize_with = "payload::each")]
            threads: Vec<Channel>,
        }
        let route = Route::GuildThreadsActive { guild_id: snowflake(place.server.0) };
        let active: Active = self.rest.get(route).fetch().await?;
        let bot = self.directory.with(place.server, |server| server.bot.0);
        Ok(active.threads.into_iter().find(|thread| {
            let is_ours = thread.owner_id.map(u64::from) == bot && thread.parent_id == Some(snowflake(place.hub.0));
            is_ours && thread.name.0 == name && thread.id.get() > after.0
        }))
    }
}

fn thread_type(access: &Access, visibility: Visibility) -> Option<ChannelType> {
    match (access.kind, visibility) {
        _ if !access.permissions.contains(visibility.needs()) => None,
        (Kind::Text, Visibility::Public) => Some(ChannelType::PublicThread),
        (Kind::Text, Visibility::Private) => Some(ChannelType::PrivateThread),
        (Kind::Announcements, Visibility::Public) => Some(ChannelType::NewsThread),
        _ => None,
    }
}
