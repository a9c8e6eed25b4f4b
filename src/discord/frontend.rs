//! Discord as the app's [`Frontend`]. The work is done in `speech`, `notices`, `history` and `roles`.

use std::time::Duration;

use async_trait::async_trait;

use super::rest::Route;
use super::speech::TEXT_CHARS;
use super::{Discord, snowflake};
use crate::app::frontend::{
    ChannelInfo, Enrolment, Frontend, FrontendError, FrontendSettings, HistoryPage, Markup, Notice, Post, Voice,
};
use crate::domain::{MessageId, Place, Posted, ServerId, UserId};

/// A channel's webhooks may send 30 messages a minute between them, and edits may count.
const DRAFT_INTERVAL: Duration = Duration::from_secs(2);

#[async_trait]
impl Frontend for Discord {
    fn settings(&self) -> FrontendSettings {
        FrontendSettings {
            message_chars: TEXT_CHARS,
            draft_interval: DRAFT_INTERVAL,
            private: false,
            draws_markdown: true,
            is_attended: true,
        }
    }

    async fn channel_info(&self, place: Place) -> Result<ChannelInfo, FrontendError> {
        match self.access(place).await {
            Ok(access) => Ok(ChannelInfo {
                parent: access.parent,
                category: access.category,
                can_speak: access.can_speak(),
                can_attach: access.permissions.attach_files(),
                age_restricted: access.age_restricted,
            }),
            Err(FrontendError::Forbidden) => Ok(ChannelInfo::default()),
            Err(error) => Err(error),
        }
    }

    /// Webhooks catch up with a new name or face when their persona next speaks.
    async fn enrol(&self, server: ServerId, enrolment: Enrolment) {
        if let Err(error) = self.enrol_roles(server, &enrolment).await {
            tracing::warn!(%server, %error, "Not every persona has a role; typed names still work");
        }
    }

    async fn prepare(&self, place: Place, voice: &Voice) {
        if let Err(error) = self.ready_voice(place, voice).await {
            tracing::debug!(hub = %place.hub, %error, "A webhook could not be prepared");
        }
    }

    async fn typing(&self, place: Place) {
        if !self.directory.access(place).is_some_and(|access| access.can_speak()) {
            return;
        }
        let call = self.rest.post(Route::ChannelTyping { channel_id: snowflake(place.hub.0) });
        if let Err(error) = call.optional(true).send().await {
            tracing::debug!(hub = %place.hub, %error, "Typing was not shown");
        }
    }

    async fn post(&self, place: Place, voice: &Voice, post: &Post) -> Result<Posted, FrontendError> {
        self.post_as(place, voice, post).await
    }

    async fn edit(&self, place: Place, voice: &Voice, message: Posted, post: &Post) -> Result<(), FrontendError> {
        self.edit_as(place, voice, message, post).await
    }

    async fn delete(&self, place: Place, message: Posted) -> Result<(), FrontendError> {
        match self.delete_message(place, message).await {
            Err(FrontendError::HubGone) => Ok(()),
            outcome => outcome,
        }
    }

    async fn find(&self, place: Place, voice: &Voice, after: MessageId) -> Result<Vec<Posted>, FrontendError> {
        self.find_posts(place, voice, after).await
    }

    async fn notify(&self, place: Place, notice: &Notice) -> Result<MessageId, FrontendError> {
        self.send_notice(place, notice).await
    }

    async fn revise(&self, place: Place, message: MessageId, notice: &Notice) -> Result<(), FrontendError> {
        self.revise_notice(place, message, notice).await
    }

    async fn history(
        &self,
        place: Place,
        after: MessageId,
        before: Option<MessageId>,
        limit: usize,
    ) -> Result<Option<HistoryPage>, FrontendError> {
        self.read_history(place, after, before, limit).await
    }

    async fn download(&self, url: &str, max_bytes: usize) -> Result<Vec<u8>, FrontendError> {
        self.rest.download(url, max_bytes).await
    }

    fn member_names(&self, server: ServerId, except: UserId) -> Vec<String> {
        self.members.names(server, except)
    }

    fn format_markup(&self, place: Place, markup: Markup<'_>) -> Option<String> {
        Some(match markup {
            Markup::Person(user) => format!("<@{user}>"),
            Markup::Persona(persona) => format!("<@&{}>", self.role_of(place.server, persona)?),
            Markup::Role(role) => format!("<@&{role}>"),
            Markup::Channel(channel) => format!("<#{channel}>"),
            Markup::Link(message) => format!("https://discord.com/channels/{}/{}/{message}", place.server, place.hub),
            Markup::Time(time) => format!("<t:{}:f>", time.millis() / 1000),
        })
    }
}
