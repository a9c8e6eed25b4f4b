//! What the bot says as itself: notices, with their buttons and files.

use std::time::Duration;

use serde_json::{Value, json};
use serenity::all::{ButtonStyle, ChannelId, CreateActionRow, CreateButton};

use super::rest::Route;
use super::speech::{Sent, allowed_mentions, own_message_route, with_nonce};
use super::{Discord, snowflake, sources};
use crate::app::frontend::{self, Button, File, FrontendError, Notice};
use crate::domain::limits::{MESSAGE_CHARS, clip};
use crate::domain::{MessageId, Place, say};

/// <https://discord.com/developers/docs/reference#uploading-files>
pub const FILES_PER_MESSAGE: usize = 10;
/// <https://discord.com/developers/docs/components/reference#action-row>
const BUTTONS_PER_ROW: usize = 5;
const ROWS: usize = 5;
const FILE_NAMES_CHARS: usize = 200;

impl Discord {
    pub(super) async fn send_notice(&self, place: Place, notice: &Notice) -> Result<MessageId, FrontendError> {
        let access = self.access(place).await?;
        if !access.can_speak() {
            return Err(FrontendError::Forbidden);
        }
        let Notice { language, key, .. } = notice;
        let files = [&notice.files[..], &sources::as_attachments(&notice.sources, &notice.files)].concat();
        let names = || clip(&language.list(files.iter().map(|file| &file.name)), FILE_NAMES_CHARS);
        let apology = if files.is_empty() || access.permissions.attach_files() {
            let (first, rest) = files.split_at(files.len().min(FILES_PER_MESSAGE));
            match self.create_message(place, body(notice, None), key.as_deref(), first).await {
                Ok(message) => {
                    self.send_further_files(place, message, rest).await;
                    return Ok(message);
                }
                Err(FrontendError::TooLarge) => say!(*language, discord::too_large_to_attach, files = names()),
                Err(FrontendError::Forbidden) if !first.is_empty() => {
                    say!(*language, discord::cannot_attach, files = names())
                }
                Err(error) => return Err(error),
            }
        } else {
            say!(*language, discord::cannot_attach, files = names())
        };
        self.create_message(place, body(notice, Some(&apology)), key.as_deref(), &[]).await
    }

    pub(super) async fn revise_notice(
        &self,
        place: Place,
        message: MessageId,
        notice: &Notice,
    ) -> Result<(), FrontendError> {
        let mut body = body(notice, None);
        body["attachments"] = json!([]);
        Ok(self.reopening(place, || self.rest.patch(own_message_route(place, message)).json(&body)).await?)
    }

    /// Optional, so that a flood of direct messages takes nothing from the hubs.
    pub(super) async fn answer_direct_message(&self, channel_id: ChannelId, text: &str) {
        let body = json!({ "content": text, "allowed_mentions": allowed_mentions(&[]) });
        let call = self.rest.post(Route::ChannelMessages { channel_id }).json(&body);
        if let Err(error) = call.optional(true).patience(Duration::ZERO).send().await {
            tracing::debug!(%error, "A direct message went unanswered");
        }
    }

    async fn send_further_files(&self, place: Place, first: MessageId, files: &[File]) {
        for (n, files) in files.chunks(FILES_PER_MESSAGE).enumerate() {
            let body = json!({ "allowed_mentions": allowed_mentions(&[]) });
            if let Err(error) = self.create_message(place, body, Some(&format!("{first}+{n}")), files).await {
                tracing::warn!(hub = %place.hub, %error, "Some files of a notice could not be sent");
            }
        }
    }

    async fn create_message(
        &self,
        place: Place,
        body: Value,
        key: Option<&str>,
        files: &[File],
    ) -> Result<MessageId, FrontendError> {
        let body = with_nonce(with_files(body, files), key);
        let call = self.rest.post(Route::ChannelMessages { channel_id: snowflake(place.hub.0) });
        Ok(call.json(&body).files(files).repeatable().fetch::<Sent>().await?.id())
    }
}

pub fn rows(buttons: &[CreateButton]) -> Vec<CreateActionRow> {
    buttons.chunks(BUTTONS_PER_ROW).take(ROWS).map(|row| CreateActionRow::Buttons(row.to_vec())).collect()
}

/// Declares the files that travel beside `body`.
pub fn with_files(mut body: Value, files: &[File]) -> Value {
    if !files.is_empty() {
        let declared =
            files.iter().enumerate().map(|(id, file)| json!({ "id": id.to_string(), "filename": file.name }));
        body["attachments"] = declared.collect();
    }
    body
}

fn body(notice: &Notice, footnote: Option<&str>) -> Value {
    let text = if notice.small_print { small_print(&notice.text) } else { notice.text.clone() };
    let footnote = footnote.map(|footnote| format!("\n{}", small_print(footnote))).unwrap_or_default();
    let buttons: Vec<_> = notice.buttons.iter().map(render).collect();
    json!({
        "content": clip(&text, MESSAGE_CHARS - footnote.chars().count()) + &footnote,
        "allowed_mentions": allowed_mentions(&notice.notify),
        "components": rows(&buttons),
    })
}

/// The mark holds for one line, and shows as it is on an empty one.
fn small_print(text: &str) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("-# {line}")).collect::<Vec<_>>().join("\n")
}

fn render(button: &Button) -> CreateButton {
    CreateButton::new(&button.id).label(&button.label).style(match button.style {
        frontend::ButtonStyle::Plain => ButtonStyle::Secondary,
        frontend::ButtonStyle::Suggested => ButtonStyle::Primary,
        frontend::ButtonStyle::Destructive => ButtonStyle::Danger,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_notice_is_cut_to_leave_room_for_its_footnote() {
        let notice = Notice { small_print: true, ..Notice::new(format!("one\n\n{}", "长".repeat(3000))) };
        let body = body(&notice, Some("No files."));
        let content = body["content"].as_str().unwrap();
        assert!(content.starts_with("-# one\n-# 长") && content.ends_with("…\n-# No files."));
        assert_eq!(content.chars().count(), MESSAGE_CHARS);
    }

    #[test]
    fn a_button_has_its_label_and_its_id() {
        let (id, label) = ("roleplay:wrap_up".into(), "Wrap up".into());
        let button = Button { id, label, style: frontend::ButtonStyle::Plain };
        let body = body(&Notice { buttons: vec![button], ..Notice::default() }, None);
        let button = &body["components"][0]["components"][0];
        assert_eq!((&button["label"], &button["custom_id"]), (&json!("Wrap up"), &json!("roleplay:wrap_up")));
    }
}
