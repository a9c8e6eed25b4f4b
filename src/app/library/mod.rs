//! The library of documents, and the recall of old lines: keeping them searchable, and searching them.
//!
//! The database holds the text and the vectors. What a search runs on is built from those when a collection is first used,
//! and dropped when it has been idle for a while. The rules of a search are in `engine::search`.

mod adding;
mod collections;
mod commands;
mod embedding;
mod indexing;
mod old_lines;
mod searching;

use std::sync::Arc;

pub use self::adding::Upload;
use self::collections::Collections;
pub use self::commands::{Origin, explain_sources};
use self::embedding::Embedding;
pub use self::embedding::EmbeddingError;
use self::indexing::Backlog;
use self::old_lines::LineVectors;
pub use self::searching::{Found, LookUp};
use super::ledger::{Ledger, Payer};
use super::server::Servers;
use super::{Result, Settings};
use crate::domain::{ServerId, UserId};
use crate::llm::Models;
use crate::store::Store;

pub struct Library {
    store: Store,
    servers: Arc<Servers>,
    ledger: Arc<Ledger>,
    /// `None` where search is by words alone.
    embedding: Option<Embedding>,
    collections: Collections,
    line_vectors: LineVectors,
    backlog: Backlog,
    /// What the default model reads, by which a world book's entries are judged to be too long.
    context_tokens: usize,
}

impl Library {
    pub(super) fn new(store: Store, models: &Models, servers: Arc<Servers>, ledger: Arc<Ledger>) -> Arc<Self> {
        Arc::new(Self {
            embedding: models.embedder().map(|embedder| Embedding::new(embedder.clone(), ledger.clone())),
            store,
            servers,
            ledger,
            collections: Collections::default(),
            line_vectors: LineVectors::default(),
            backlog: Backlog::default(),
            context_tokens: models.default_model().context_tokens(),
        })
    }

    /// For the operator's commands, which run no hubs. Call [`Library::save_spending`] before the end.
    pub async fn standalone(store: Store, models: &Models, settings: &Settings) -> Result<Arc<Self>> {
        let ledger = Arc::new(Ledger::open(store.clone(), settings).await?);
        Ok(Self::new(store.clone(), models, Arc::new(Servers::new(store)), ledger))
    }

    pub async fn save_spending(&self) {
        self.ledger.settle().await;
    }

    /// Makes one tiny call of the embedding model, if there is one.
    pub(super) async fn try_embedding(&self, payer: &Payer, text: String) -> Result<(), EmbeddingError> {
        let Some(embedding) = &self.embedding else { return Ok(()) };
        embedding.of_batch(payer, &[text]).await.map(drop)
    }

    async fn payer(&self, server: ServerId, member: Option<UserId>) -> Result<Payer> {
        Ok(Payer { server: self.servers.get(server).await?, member })
    }

    /// The name under which vectors are stored.
    fn model(&self) -> Option<&str> {
        self.embedding.as_ref().map(Embedding::identity)
    }
}
