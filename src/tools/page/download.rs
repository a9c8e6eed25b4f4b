//! Downloads a page or a file whole, for the library.

use std::time::Duration;

use super::PageReader;
use super::fetch::Document;
use crate::documents::{File, MAX_BYTES};
use crate::domain::limits::MIB;
use crate::domain::quoting::inline_code;
use crate::domain::{Language, say};

/// An admin waits for it, and not a conversation.
const DOWNLOAD_TIME: Duration = Duration::from_mins(2);

impl PageReader {
    /// The file is named by its address, since many sites have an `index.html`. The error is a sentence for the admin.
    pub async fn download(&self, url: &str, language: Language) -> Result<File, String> {
        // Discord's users put an address in angle brackets to hide its preview.
        let url = url.trim().trim_start_matches('<').trim_end_matches('>');
        let downloading = async { self.fetcher.open(url, DOWNLOAD_TIME).await?.read(MAX_BYTES).await };
        let Document { url: found_at, bytes, media_type, charset, is_cut } =
            downloading.await.map_err(|error| error.explain(language))?;
        // The address that was typed, because a redirect may lead somewhere else each time.
        let name = name_of(&url.parse().unwrap_or(found_at));
        if is_cut {
            let name = inline_code(&name);
            return Err(say!(language, library::download_cut, name, limit = MAX_BYTES / MIB));
        }
        let charset = charset.map(|charset| format!("; charset={}", charset.name())).unwrap_or_default();
        Ok(File { name, content_type: media_type.map(|media_type| media_type + &charset), bytes })
    }
}

/// A query often tells one page from the next, and as often holds a key. So only a mark of it is kept.
fn name_of(url: &url::Url) -> String {
    let path = percent_encoding::percent_decode_str(url.path().trim_end_matches('/')).decode_utf8_lossy();
    let mark = url.query().map(|query| format!("({:08x}) ", crc32fast::hash(query.as_bytes()))).unwrap_or_default();
    format!("{mark}{}{path}", url.host_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    #[test]
    fn pages_that_differ_only_in_their_query_get_different_names_without_it() {
        let name = |url: &str| super::name_of(&url.parse().unwrap());
        assert_eq!(name("https://example.org/wiki/%E8%8C%B6/#top"), "example.org/wiki/茶");
        let [one, other] = ["https://example.org/a.pdf?key=one", "https://example.org/a.pdf?key=two"].map(name);
        assert!(one != other && one.ends_with("example.org/a.pdf") && !one.contains("key"), "{one}");
    }
}
