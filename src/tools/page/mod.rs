//! Reads a web page, or a document on the web, as text. Which URLs a model may ask for is for the caller to decide.

mod address;
mod allowed;
mod content;
mod download;
mod error;
pub mod fetch;
mod resolver;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use self::content::Kind;
pub use self::error::PageError;
use self::fetch::{Document, Download, Fetcher};
use crate::documents::{self, DocumentError, File, Omission};
use crate::domain::{Env, SettingError};

const PAGE_BYTES: usize = 2 * 1024 * 1024;
const DOWNLOAD_TIME: Duration = Duration::from_secs(10);
/// For turning a page into text, with the wait for a place.
const EXTRACTION_TIME: Duration = Duration::from_secs(15);
const EXTRACTIONS_AT_ONCE: usize = 2;

pub struct PageReader {
    fetcher: Fetcher,
    download_time: Duration,
    extractions: Arc<Semaphore>,
}

#[derive(Debug, Default)]
pub struct Page {
    /// May be empty.
    pub title: String,
    /// Markdown with absolute links for HTML, and any other text as it came.
    pub text: String,
    /// The page goes on, but a limit was met or the connection broke.
    pub is_cut: bool,
    /// What was left out of a document.
    pub omissions: Vec<Omission>,
}

impl PageReader {
    pub fn from_env(env: &Env) -> Result<Self, SettingError> {
        Ok(Self::new(Fetcher::from_env(env)?))
    }

    fn new(fetcher: Fetcher) -> Self {
        Self { fetcher, download_time: DOWNLOAD_TIME, extractions: Arc::new(Semaphore::new(EXTRACTIONS_AT_ONCE)) }
    }

    pub async fn read(&self, url: &str) -> Result<Page, PageError> {
        let download = self.fetcher.open(url, self.download_time).await?;
        let kind = Kind::of(download.media_type());
        // What the site calls text is text, even at an address that ends in `.pdf`: it is a page about the file.
        let is_text = matches!(kind, Ok(Kind::Html | Kind::Text));
        if !is_text && documents::is_packed(&download.file_name(), download.media_type()) {
            return read_document(download).await;
        }
        let kind = kind?;
        let document = download.read(PAGE_BYTES).await?;
        let extracted = tokio::time::timeout(EXTRACTION_TIME, self.extract(kind, document)).await;
        extracted.map_err(|_| PageError::Busy)?
    }

    async fn extract(&self, kind: Kind, document: Document) -> Result<Page, PageError> {
        let place = Arc::clone(&self.extractions).acquire_owned().await.map_err(|_| PageError::Busy)?;
        let extraction = tokio::task::spawn_blocking(move || {
            // The thread holds the place, because it works on when the caller gives up.
            let _place = place;
            content::read(kind, &document)
        });
        extraction.await.map_err(|_| PageError::Unparsable)?
    }
}

async fn read_document(download: Download) -> Result<Page, PageError> {
    let name = download.file_name();
    let Document { bytes, media_type, is_cut, .. } = download.read(documents::MAX_BYTES).await?;
    // These formats keep their index at the end, so a part is of no use.
    if is_cut {
        let is_too_large = bytes.len() == documents::MAX_BYTES;
        return Err(if is_too_large { PageError::Document(DocumentError::TooLarge) } else { PageError::DocumentCut });
    }
    let reading = super::read_document(File { name, content_type: media_type, bytes });
    let reading = tokio::time::timeout(EXTRACTION_TIME, reading).await.map_err(|_| PageError::Busy)?;
    let reading = reading.map_err(PageError::Document)?;
    let page = tokio::task::spawn_blocking(move || {
        let mut text = reading.text();
        let is_cut = text.len() > PAGE_BYTES;
        text.truncate(text.floor_char_boundary(PAGE_BYTES));
        Page { title: String::new(), text, is_cut, omissions: reading.omissions }
    });
    page.await.map_err(|_| PageError::Busy)
}
