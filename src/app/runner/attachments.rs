//! Reads the files attached to a message, and fits them into the room that a prompt has for them.

use encoding_rs::{Encoding, UTF_8};
use futures_util::future::join_all;

use super::environment::Services;
use super::fetch::download;
use crate::app::blocking::off_thread;
use crate::app::event::{Attachment, AttachmentKind};
use crate::app::hub::job::{FileReading, JobResult, ReadFile};
use crate::documents;
use crate::domain::limits::MIB;
use crate::domain::quoting::for_inline_code;
use crate::domain::{Language, Passage, estimate_tokens, say};
use crate::engine::search::{Question, excerpts, fair_share};
use crate::tools::read_document;

/// Any file up to this size is tried as text, since names and media types are unreliable.
const SMALL_KIB: usize = 64;
/// For a file whose name or type says that it can be read. The hub's other inputs wait meanwhile.
const DOCUMENT_MIB: usize = 20;

struct Content {
    text: String,
    /// Empty if they have not been needed yet.
    passages: Vec<Passage>,
    notes: Vec<String>,
}

pub async fn read(services: &Services, FileReading { files, question, tokens, language }: FileReading) -> JobResult {
    let contents = join_all(files.iter().map(|file| content(services, file, tokens, language))).await;
    let fitting = move || {
        let most = fair_share(contents.iter().flatten().map(|it| estimate_tokens(&it.text)).collect(), tokens);
        let question = Question::of_text(&question);
        let read = files.into_iter().zip(contents).map(|(file, content)| {
            (file.url, content.map_or_else(|unread| unread, |it| fit(&file.name, it, &question, most, language)))
        });
        read.collect()
    };
    JobResult::Files(off_thread(fitting).await)
}

async fn content(
    services: &Services,
    file: &Attachment,
    tokens: usize,
    language: Language,
) -> Result<Content, ReadFile> {
    let (name, is_packed) = (for_inline_code(&file.name), documents::is_packed(&file.name, None));
    let refusal = |reason| ReadFile { notes: vec![reason], ..ReadFile::default() };
    let is_document = is_packed || file.kind == AttachmentKind::Text || documents::is_readable(&file.name);
    let (max_bytes, limit) = if is_document {
        (DOCUMENT_MIB * MIB, format!("{DOCUMENT_MIB} MiB"))
    } else {
        (SMALL_KIB * 1024, format!("{SMALL_KIB} KiB"))
    };
    if file.bytes > max_bytes as u64 {
        return Err(refusal(say!(language, hub::file_too_large, name, limit)));
    }
    let is_small = file.bytes <= SMALL_KIB as u64 * 1024;
    let _slot = if is_small { None } else { Some(services.app.attachments.acquire().await) };
    let Some(bytes) = download(services, &file.url, max_bytes).await else {
        return Err(ReadFile { was_not_fetched: true, ..refusal(say!(language, hub::file_not_fetched, name)) });
    };

    if is_small && !bytes.starts_with(b"%PDF") {
        let declared = file.charset.as_deref().and_then(|label| Encoding::for_label(label.as_bytes()));
        let (text, _, is_malformed) = declared.unwrap_or(UTF_8).decode(&bytes);
        let is_text = !is_malformed && !text.contains('\0');
        // A web page that fits is shown as it was written, because the question may be about its code.
        if is_text && (!is_packed || estimate_tokens(&text) <= tokens) {
            return Ok(Content { text: text.trim().to_owned(), passages: Vec::new(), notes: Vec::new() });
        }
        if !is_packed {
            return Err(refusal(say!(language, hub::file_not_text, name)));
        }
    }
    let reading = read_document(file.clone().with_bytes(bytes)).await;
    let reading = reading.map_err(|error| refusal(error.explain(&file.name, language)))?;
    let notes = reading.omissions.iter().map(|omission| format!("`{name}`: {}", omission.explain(language))).collect();
    Ok(off_thread(move || Content { text: reading.text(), passages: reading.passages, notes }).await)
}

fn fit(name: &str, content: Content, question: &Question, tokens: usize, language: Language) -> ReadFile {
    let Content { text, passages, mut notes } = content;
    let text = if estimate_tokens(&text) <= tokens {
        say!(language, prompt::text_file, name, text)
    } else {
        let passages = if passages.is_empty() { documents::split_text(&text) } else { passages };
        let ((text, shown), total) = (excerpts(&passages, question, tokens, language), passages.len());
        notes.push(say!(language, hub::file_in_excerpts, name = for_inline_code(name), shown, total));
        say!(language, prompt::excerpts_of_file, name, shown, total, text)
    };
    ReadFile { text: Some(text), notes, was_not_fetched: false }
}
