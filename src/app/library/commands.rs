//! What `/library` does, and what `Why?` says of the library.

use std::sync::Arc;

use super::adding::Upload;
use crate::app::error::refuse;
use crate::app::event::Attachment;
use crate::app::persona_set::PersonaSet;
use crate::app::{App, Caller, Error, Result};
use crate::documents::{File, MAX_BYTES};
use crate::domain::limits::{MIB, clip};
use crate::domain::quoting::{for_inline_code, inline_code};
use crate::domain::{
    Collection, HubId, Language, PassageId, Place, Reader, Scope, ServerId, Source, Sources, UserId, say,
};
use crate::store::DocumentRecord;

const SEARCH_RESULTS: usize = 5;
/// An entry of a world book can be far longer than a passage.
const RESULT_CHARS: usize = 1300;
const UNNUMBERED_IN_WHY: usize = 20;
/// The longest suggestion that Discord takes, so that `/library remove` can offer every name.
const NAME_CHARS: usize = 100;

pub enum Origin {
    File(Attachment),
    Url(String),
}

impl App {
    /// `persona` and `channel` narrow who knows it.
    pub async fn add_document(
        &self,
        server: ServerId,
        origin: Origin,
        (persona, channel): (Option<&str>, Option<HubId>),
        &Caller { id: admin, language, .. }: &Caller,
    ) -> Result<String> {
        let personas = self.persona_set(server).await?;
        let find = |name| {
            let missing = || Error::Refused(say!(language, library::no_such_persona, name = inline_code(name)));
            personas.by_name(name).map(|character| character.id.clone()).ok_or_else(missing)
        };
        let scope = Scope { persona: persona.map(find).transpose()?, channel };
        // A file is in memory from its download until its passages are stored.
        let _slot = self.uploads.acquire().await;
        let mut file = self.fetch_document(origin, language).await?;
        file.name = shortened(&file.name);
        let name = inline_code(&file.name);
        let upload = Upload { file, scope, language };
        let mut added = self.library.add(Collection::Server(server), upload).await?;
        self.log_action(&*self.server(server).await?, admin, |language| {
            say!(language, moderation::document_added, name)
        });
        // Now, so that the first question does not wait for it.
        self.library.documents(Collection::Server(server)).await?;
        added.report.insert(1, say!(language, library::known_to, who = who_knows(&added.scope, &personas, language)));
        Ok(added.report.join("\n"))
    }

    pub async fn remove_document(&self, server: ServerId, name: &str, caller: &Caller) -> Result<String> {
        let language = caller.language;
        let is_named = |documents: Vec<DocumentRecord>| documents.iter().any(|it| it.name == name.trim());
        if !is_named(self.library.list(Collection::Server(server)).await?)
            && is_named(self.library.list(Collection::Operator).await?)
        {
            refuse!(language, library::is_the_operators, name = inline_code(name));
        }
        let report = self.library.remove(Collection::Server(server), name, language).await?;
        let removed = |language| say!(language, moderation::document_removed, name = inline_code(name));
        self.log_action(&*self.server(server).await?, caller.id, removed);
        // Drops its terms and vectors from memory too.
        self.library.documents(Collection::Server(server)).await?;
        Ok(report)
    }

    pub async fn document_names(&self, server: ServerId) -> Result<Vec<String>> {
        Ok(self.library.list(Collection::Server(server)).await?.into_iter().map(|document| document.name).collect())
    }

    /// One line for each of the server's documents, and then for each of the operator's.
    pub async fn list_documents(&self, server: ServerId, language: Language) -> Result<Vec<String>> {
        let (personas, mut lines) = (self.persona_set(server).await?, Vec::new());
        for collection in [Collection::Server(server), Collection::Operator] {
            let documents = self.library.list(collection).await?;
            lines.extend(
                (collection == Collection::Operator && !documents.is_empty())
                    .then(|| say!(language, library::operators)),
            );
            lines.extend(documents.iter().map(|document| {
                let (size, who) =
                    (self.library.describe(document, language), who_knows(&document.scope, &personas, language));
                say!(language, library::listed, name = inline_code(&document.name), size, who)
            }));
        }
        Ok(lines)
    }

    /// What any persona could be given here. Only an admin is shown what one persona alone knows.
    pub async fn search_documents(
        self: &Arc<Self>,
        place: Place,
        query: &str,
        (member, is_admin): (UserId, bool),
        language: Language,
    ) -> Result<String> {
        let personas = self.persona_set(place.server).await?;
        let reader = Reader {
            personas: personas.characters.iter().filter(|_| is_admin).map(|character| character.id.clone()).collect(),
            nesting: self.frontend.channel_info(place).await?.nesting(place.hub).collect(),
        };
        let found = self.library.search(place.server, Some((member, &reader)), query, SEARCH_RESULTS).await?;
        let results = found.iter().zip(1..).map(|(found, number)| {
            let Source { scope, passage, .. } = &found.source;
            let who = scope.is_secret().then(|| format!(" ({})", who_knows(scope, &personas, language)));
            let text = clip(&passage.text, RESULT_CHARS).replace("```", "'''");
            format!(
                "{number}. {}{}\n```\n{text}\n```",
                inline_code(&found.source.label(language)),
                who.unwrap_or_default()
            )
        });
        Ok(if found.is_empty() {
            say!(language, library::nothing_found)
        } else {
            results.collect::<Vec<_>>().join("\n")
        })
    }

    async fn fetch_document(&self, origin: Origin, language: Language) -> Result<File> {
        let file = match origin {
            Origin::File(file) => file,
            Origin::Url(url) => return self.toolbox.pages().download(&url, language).await.map_err(Error::Refused),
        };
        let name = inline_code(&file.name);
        if file.bytes > MAX_BYTES as u64 {
            refuse!(language, library::too_large, name, limit = MAX_BYTES / MIB);
        }
        match self.frontend.download(&file.url, MAX_BYTES).await {
            Ok(bytes) => Ok(file.with_bytes(bytes)),
            Err(error) => {
                tracing::warn!(%error, "A document could not be fetched");
                refuse!(language, hub::file_not_fetched, name = for_inline_code(&file.name))
            }
        }
    }
}

/// What a prompt held. `stored` are those of its passages whose documents are still there.
pub fn explain_sources(sources: &Sources, stored: &[Source], is_admin: bool, language: Language) -> Vec<String> {
    let find = |id: &PassageId| stored.iter().find(|source| source.id == *id);
    let numbered = sources.numbered.iter().zip(1..).map(|(id, number)| {
        let label =
            find(id).map_or_else(|| say!(language, library::gone), |source| inline_code(&source.label(language)));
        format!("- [{number}] {label}")
    });
    // One that is gone may have been a secret, so only an admin learns that there was one.
    let unnumbered = sources.unnumbered.iter().filter_map(|id| match find(id) {
        Some(source) => (is_admin || !source.scope.is_secret()).then(|| inline_code(&source.label(language))),
        None => is_admin.then(|| say!(language, library::gone)),
    });
    let mut unnumbered: Vec<_> = unnumbered.map(|label| format!("- {label}")).collect();
    if let count @ 1.. = unnumbered.len().saturating_sub(UNNUMBERED_IN_WHY) {
        unnumbered.splice(UNNUMBERED_IN_WHY.., [say!(language, library::and_more, count)]);
    }
    let mut lines: Vec<_> = numbered.chain(unnumbered).collect();
    lines.splice(0..0, (!lines.is_empty()).then(|| say!(language, library::given)));
    lines
}

fn who_knows(scope: &Scope, personas: &PersonaSet, language: Language) -> String {
    let who = match scope.persona.as_ref().map(|id| personas.by_id(id)) {
        None => say!(language, library::every_persona),
        Some(Some(character)) => {
            say!(language, library::only_persona, name = inline_code(character.persona.name.as_str()))
        }
        Some(None) => return say!(language, library::nobody),
    };
    scope.channel.map_or(who.clone(), |channel| say!(language, library::in_channel, who, channel))
}

/// Loses the middle of a long name, since its end tells its format and, in an address, one page from the next.
fn shortened(name: &str) -> String {
    let count = name.chars().count();
    if count <= NAME_CHARS {
        return name.to_owned();
    }
    clip(name, NAME_CHARS / 3) + &name.chars().skip(count - NAME_CHARS * 2 / 3).collect::<String>()
}
