//! The screen as a frontend. It has no history to read back, nobody to notify, and files go to a folder.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Folder, Screen};
use crate::app::event::{Attachment, AttachmentKind};
use crate::app::frontend::{
    ChannelInfo, Enrolment, Frontend, FrontendError, FrontendSettings, HistoryPage, Markup, Notice, Post, Voice,
};
use crate::documents::MAX_BYTES;
use crate::domain::{Language, MessageId, Place, Posted, ServerId, Timestamp, say};
use crate::engine::team::roleplay::with_plain_labels;

pub struct Terminal {
    pub(super) screen: Arc<Screen>,
    pub(super) language: Language,
    folder: Mutex<Folder>,
    last_id: Mutex<MessageId>,
    unsaved: Mutex<Option<anyhow::Error>>,
    /// The one file that the person gave.
    attached: Mutex<Option<Vec<u8>>>,
}

impl Terminal {
    pub fn new(screen: Arc<Screen>, language: Language, folder: Folder) -> anyhow::Result<Self> {
        folder.prepare()?;
        let (last_id, unsaved, attached) = Default::default();
        Ok(Self { screen, language, folder: Mutex::new(folder), last_id, unsaved, attached })
    }

    /// Lets the app read this file as it would an attachment.
    pub fn attach(&self, path: &Path) -> anyhow::Result<Attachment> {
        let mut bytes = Vec::new();
        // One byte over the limit is enough for the app to refuse it by name.
        let reading = fs::File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        let length = reading.with_context(|| format!("Cannot read {}. Give --file another file", path.display()))?;
        *self.attached.lock() = Some(bytes);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Attachment { url: name.clone(), name, bytes: length as u64, kind: AttachmentKind::Text, charset: None })
    }

    pub fn note(&self, text: impl Fn(Language) -> String) {
        self.screen.note(&text(self.language));
    }

    pub(super) fn next_id(&self) -> MessageId {
        let mut last = self.last_id.lock();
        *last = MessageId::at(Timestamp::now()).max(MessageId(last.0 + 1));
        *last
    }

    /// Fails if a file could not be saved.
    pub(super) fn check_files(&self) -> anyhow::Result<()> {
        self.unsaved.lock().take().map_or(Ok(()), Err)
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn settings(&self) -> FrontendSettings {
        FrontendSettings {
            message_chars: usize::MAX,
            draft_interval: Duration::from_millis(30),
            private: true,
            draws_markdown: false,
            is_attended: Screen::is_interactive(),
        }
    }

    async fn channel_info(&self, _: Place) -> Result<ChannelInfo, FrontendError> {
        Ok(ChannelInfo { can_speak: true, ..ChannelInfo::default() })
    }

    async fn enrol(&self, _: ServerId, _: Enrolment) {}

    async fn prepare(&self, _: Place, _: &Voice) {}

    async fn typing(&self, _: Place) {}

    async fn post(&self, _: Place, voice: &Voice, post: &Post) -> Result<Posted, FrontendError> {
        self.screen.speech(voice.name.as_str(), &with_plain_labels(&post.text), post.draft);
        Ok(Posted { id: self.next_id(), via: None })
    }

    async fn edit(&self, place: Place, voice: &Voice, _: Posted, post: &Post) -> Result<(), FrontendError> {
        self.post(place, voice, post).await.map(drop)
    }

    async fn delete(&self, _: Place, _: Posted) -> Result<(), FrontendError> {
        self.screen.retract();
        Ok(())
    }

    async fn find(&self, _: Place, _: &Voice, _: MessageId) -> Result<Vec<Posted>, FrontendError> {
        Ok(Vec::new())
    }

    async fn notify(&self, _: Place, notice: &Notice) -> Result<MessageId, FrontendError> {
        self.screen.note(&notice.text);
        for file in notice.files.iter().chain(&notice.sources) {
            match self.folder.lock().save(file) {
                Ok(None) => {}
                Ok(Some(path)) => self.screen.note(&say!(notice.language, help::saved, file = path.display())),
                Err(error) => *self.unsaved.lock() = Some(error),
            }
        }
        Ok(self.next_id())
    }

    async fn revise(&self, _: Place, _: MessageId, notice: &Notice) -> Result<(), FrontendError> {
        self.screen.note(&notice.text);
        Ok(())
    }

    async fn history(
        &self,
        _: Place,
        _: MessageId,
        _: Option<MessageId>,
        _: usize,
    ) -> Result<Option<HistoryPage>, FrontendError> {
        Ok(None)
    }

    async fn download(&self, _: &str, _: usize) -> Result<Vec<u8>, FrontendError> {
        self.attached.lock().clone().ok_or(FrontendError::Forbidden)
    }

    fn format_markup(&self, _: Place, _: Markup<'_>) -> Option<String> {
        None
    }
}
