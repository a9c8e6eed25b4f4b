//! Gives passages and old lines their vectors, behind the conversation.
//!
//! What is left to do is read from the database, so a restart or a change of model needs no step of its own. Collections and
//! hubs take turns, a few batches each, so that a long book holds up nobody else.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Library;
use crate::app::ledger::Payer;
use crate::domain::{Collection, MessageId, Passage, Place, ServerId, clip_to_tokens};
use crate::engine::search::Vector;
use crate::llm::Embedder;
use crate::store::{Change, DocumentRecord, Selection};

const BATCHES_IN_A_ROW: usize = 10;
/// New work waits this long, so that lines which are said one by one share a call.
const GATHERING: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_mins(10);
const UPKEEP: Duration = Duration::from_mins(5);
/// Only this many tokens of a line are embedded.
const LINE_TOKENS: usize = 500;

#[derive(Default)]
pub struct Backlog {
    waiting: Mutex<VecDeque<Work>>,
    added: Notify,
    /// Work whose payer has too few tokens left. It is looked at again with each upkeep.
    postponed: Mutex<VecDeque<Work>>,
}

#[derive(Clone, Copy)]
enum Work {
    Collection(Collection),
    /// A hub's lines, from this one on.
    Lines(Place, MessageId),
}

impl Backlog {
    fn add(&self, work: Work) {
        work.join(&mut self.waiting.lock());
        self.added.notify_one();
    }

    fn take_up_postponed(&self) {
        let postponed = std::mem::take(&mut *self.postponed.lock());
        for work in postponed {
            self.add(work);
        }
    }
}

impl Work {
    fn payer(self) -> ServerId {
        match self {
            Self::Collection(Collection::Operator) => ServerId::OPERATOR,
            Self::Collection(Collection::Server(server)) | Self::Lines(Place { server, .. }, _) => server,
        }
    }

    /// Goes to the end of the queue, unless work that is there already can cover it.
    fn join(self, queue: &mut VecDeque<Self>) {
        let is_merged = queue.iter_mut().any(|other| match (other, self) {
            (Self::Collection(other), Self::Collection(collection)) => *other == collection,
            (Self::Lines(other, start), Self::Lines(place, from)) if *other == place => {
                *start = from.min(*start);
                true
            }
            _ => false,
        });
        queue.extend((!is_merged).then_some(self));
    }
}

impl Library {
    pub fn index_collection(&self, collection: Collection) {
        self.index(Work::Collection(collection));
    }

    pub fn index_hub(&self, place: Place) {
        self.index(Work::Lines(place, MessageId::default()));
    }

    /// Call it for each change that a hub has committed.
    pub fn note(&self, place: Place, change: &Change) {
        match change {
            Change::Index(lines) => lines.iter().take(1).for_each(|&(first, _)| self.index(Work::Lines(place, first))),
            Change::Erase(selection) => self.line_vectors.erase(place.hub, *selection),
            Change::ForgetHub => self.line_vectors.erase(place.hub, Selection::ALL),
            _ => {}
        }
    }

    /// Frees what is in memory of a server that the bot has left.
    pub fn leave(&self, server: ServerId) {
        self.collections.unload(Collection::Server(server));
    }

    fn index(&self, work: Work) {
        if self.embedding.is_some() {
            self.backlog.add(work);
        }
    }

    /// Loads the embedding model now, for a caller that would rather wait than search by words.
    pub async fn prepare(&self) -> anyhow::Result<()> {
        let Some(embedding) = &self.embedding else { return Ok(()) };
        embedding.prepare(&self.payer(ServerId::OPERATOR, None).await?).await
    }

    /// Works through the backlog and frees idle memory, for ever.
    pub async fn keep(&self) {
        let upkeep = async {
            // If this fails, so will the first look-up, which reports it.
            if let Ok(collections) = self.store.collections_with_documents().await {
                self.collections.note_all_with_documents(collections).await;
            }
            loop {
                // An operator's command that was cut off leaves the rest to the bot.
                self.index_collection(Collection::Operator);
                tokio::time::sleep(UPKEEP).await;
                self.backlog.take_up_postponed();
                self.collections.drop_idle();
                self.line_vectors.drop_idle();
            }
        };
        tokio::join!(upkeep, self.work_through_backlog());
    }

    async fn work_through_backlog(&self) {
        let mut retry = FIRST_RETRY;
        loop {
            let Some(work) = self.backlog.waiting.lock().pop_front() else {
                self.backlog.added.notified().await;
                tokio::time::sleep(GATHERING).await;
                continue;
            };
            match Box::pin(self.work_on(work)).await {
                Ok(rest) => {
                    retry = FIRST_RETRY;
                    if let Some(rest) = rest {
                        self.backlog.add(rest);
                    }
                }
                Err(error) => {
                    tracing::warn!(
                        "Embedding failed, and is tried again in {retry:?}. Search by words goes on: {error:#}"
                    );
                    self.backlog.add(work);
                    tokio::time::sleep(retry).await;
                    retry = LAST_RETRY.min(retry * 2);
                }
            }
        }
    }

    /// Returns what is left of it.
    async fn work_on(&self, work: Work) -> anyhow::Result<Option<Work>> {
        let Some(embedding) = &self.embedding else { return Ok(None) };
        let payer = self.payer(work.payer(), None).await?;
        if embedding.should_wait(&payer) {
            tracing::info!(server = %payer.server.id, "Half of a cap is spent, or most of the budget, so embedding waits. Search by words goes on");
            work.join(&mut self.backlog.postponed.lock());
            return Ok(None);
        }
        embedding.prepare(&payer).await?;
        Ok(match work {
            Work::Collection(collection) => self.embed_passages(collection).await?.map(|_| work),
            Work::Lines(place, start) => {
                self.embed_lines(&payer, place, start).await?.map(|next| Work::Lines(place, next))
            }
        })
    }

    /// How many of the collection's passages have no vector yet.
    pub async fn unembedded(&self, collection: Collection) -> crate::app::Result<usize> {
        let Some(model) = self.model() else { return Ok(0) };
        let documents = self.store.documents(collection).await?;
        Ok(documents.iter().filter(|it| it.lacks_vectors(model)).map(|it| it.passages - it.embedded(model)).sum())
    }

    /// Embeds some more of the collection, and returns how many passages that was. `None` if it had none left.
    pub async fn embed_passages(&self, collection: Collection) -> anyhow::Result<Option<usize>> {
        let Some(embedding) = &self.embedding else { return Ok(None) };
        let (model, documents) = (embedding.identity(), self.store.documents(collection).await?);
        let Some(document) = documents.iter().find(|document| document.lacks_vectors(model)) else { return Ok(None) };
        let payer = &self.payer(Work::Collection(collection).payer(), None).await?;
        let (first, mut done) = (document.embedded(model), 0);
        let passages = self.store.passages(document.id, first..first + BATCHES_IN_A_ROW * Embedder::BATCH).await?;
        for batch in passages.chunks(Embedder::BATCH) {
            let text = |Passage { heading, text, .. }: &Passage| format!("{heading}\n{text}").trim().to_owned();
            let vectors = embedding.of_texts(payer, &batch.iter().map(text).collect::<Vec<_>>()).await?;
            let vectors: Vec<_> = vectors.iter().map(Vector::to_bytes).collect();
            if !self.store.add_passage_vectors((collection, document.id), model, first + done, &vectors).await? {
                let now = self.store.documents(collection).await?;
                let is_anothers = |it: &DocumentRecord| it.id == document.id && it.embedded(model) < first + done;
                anyhow::ensure!(
                    !now.iter().any(is_anothers),
                    "another process is embedding {} with another model. Give them all the same EMBEDDING_MODEL",
                    document.name
                );
                break;
            }
            done += batch.len();
        }
        Ok(Some(done))
    }

    /// Embeds some of the hub's lines from `start` on, and returns where to go on, if there may be more.
    async fn embed_lines(&self, payer: &Payer, place: Place, start: MessageId) -> anyhow::Result<Option<MessageId>> {
        let Some(embedding) = &self.embedding else { return Ok(None) };
        let (model, most) = (embedding.identity(), BATCHES_IN_A_ROW * Embedder::BATCH);
        let lines = self.store.unembedded_lines(place.hub, model, start, most).await?;
        for batch in lines.chunks(Embedder::BATCH) {
            let texts = batch.iter().map(|line| format!("{}: {}", line.name, clip_to_tokens(&line.text, LINE_TOKENS)));
            for (line, vector) in batch.iter().zip(embedding.of_texts(payer, &texts.collect::<Vec<_>>()).await?) {
                if self.store.add_line_vector(place.hub, line, model, &vector.to_bytes()).await? {
                    self.line_vectors.add(place.hub, line.id, vector).await;
                }
            }
        }
        Ok(lines.get(most - 1).map(|last| last.id))
    }
}
