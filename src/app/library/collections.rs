//! The documents that are in memory, ready to be searched.
//!
//! The operator's commands change the database from another process, so every search first compares revisions.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::Library;
use crate::app::Result;
use crate::app::blocking::off_thread;
use crate::domain::{Collection, Lorebook, ServerId};
use crate::engine::prompt::WorldBook;
use crate::engine::search::{Vector, WordIndex, WordIndexBuilder};
use crate::store::DocumentRecord;

pub const IDLE: Duration = Duration::from_mins(30);
/// How long the operator's empty collection is taken to stay empty, since another process can add to it. A server's
/// collection changes only through this process, and needs no such check.
const EMPTY_FOR: Duration = Duration::from_millis(500);
/// Rows for one query. Hubs can save between two.
pub const PAGE: usize = 200;

#[derive(Default)]
pub struct Collections {
    slots: Mutex<HashMap<Collection, Slot>>,
    /// Every server that has documents has a slot, so the others need never ask the database.
    are_all_noted: AtomicBool,
}

struct Slot {
    /// Locked while it is brought up to date, so that turns which arrive together share the work.
    contents: Arc<tokio::sync::Mutex<Contents>>,
    used_at: Instant,
    /// As far as is known. It is sure only once the database has been asked.
    is_empty: bool,
    is_checked: bool,
}

#[derive(Default)]
struct Contents {
    revision: i64,
    documents: Arc<[Arc<Loaded>]>,
}

pub struct Loaded {
    pub record: DocumentRecord,
    pub words: WordIndex,
    /// Grows as the embedding gets on.
    pub vectors: RwLock<Vec<Vector>>,
    pub book: Option<Arc<WorldBook>>,
}

impl Collections {
    pub fn unload(&self, collection: Collection) {
        self.slots.lock().entry(collection).and_modify(|slot| slot.contents = Arc::default());
    }

    /// What had documents is remembered, because loading them again will take a while.
    pub fn drop_idle(&self) {
        self.slots.lock().retain(|_, slot| {
            let is_idle = slot.used_at.elapsed() >= IDLE;
            if is_idle {
                slot.contents = Arc::default();
            }
            !(is_idle && slot.is_empty)
        });
    }

    pub async fn note_all_with_documents(&self, collections: Vec<Collection>) {
        for collection in collections {
            self.note_documents(collection).await;
        }
        self.are_all_noted.store(true, Ordering::Relaxed);
    }

    /// Call it for a collection that has documents, so that no turn takes it for empty.
    pub async fn note_documents(&self, collection: Collection) {
        let contents = self.contents(collection);
        // Waits for a load that is under way, which could otherwise mark the collection as empty afterwards.
        let _loaded = contents.lock().await;
        self.slots.lock().entry(collection).and_modify(|slot| slot.is_empty = false);
    }

    fn contents(&self, collection: Collection) -> Arc<tokio::sync::Mutex<Contents>> {
        let new = || Slot { contents: Arc::default(), used_at: Instant::now(), is_empty: true, is_checked: false };
        self.slots.lock().entry(collection).or_insert_with(new).contents.clone()
    }

    fn is_known_empty(&self, collection: Collection) -> bool {
        let is_operators = collection == Collection::Operator;
        match self.slots.lock().get(&collection) {
            Some(slot) => slot.is_empty && slot.is_checked && (!is_operators || slot.used_at.elapsed() < EMPTY_FOR),
            None => !is_operators && self.are_all_noted.load(Ordering::Relaxed),
        }
    }
}

impl Library {
    /// Whether a turn in this server can skip looking. It answers from memory.
    pub fn is_known_empty(&self, server: ServerId) -> bool {
        self.collections.is_known_empty(Collection::Operator)
            && self.collections.is_known_empty(Collection::Server(server))
    }

    /// Whether a look-up may take more than a query or two.
    pub fn may_be_slow(&self, server: ServerId) -> bool {
        let holds_some = |collection| self.collections.slots.lock().get(&collection).is_some_and(|slot| !slot.is_empty);
        self.embedding.is_some() || holds_some(Collection::Operator) || holds_some(Collection::Server(server))
    }

    /// The collection's documents as they are now.
    pub(super) async fn documents(self: &Arc<Self>, collection: Collection) -> Result<Arc<[Arc<Loaded>]>> {
        if self.collections.is_known_empty(collection) {
            return Ok(Arc::default());
        }
        let (contents, library) = (self.collections.contents(collection), self.clone());
        // A task of its own, so that a turn which is stopped does not throw away a load that others wait for.
        let loading = tokio::spawn(async move {
            let mut contents = contents.lock().await;
            // Another turn may have found that out while this one waited.
            if library.collections.is_known_empty(collection) {
                return Ok(Arc::default());
            }
            library.bring_up_to_date(collection, &mut contents).await?;
            if let Some(slot) = library.collections.slots.lock().get_mut(&collection) {
                (slot.used_at, slot.is_empty, slot.is_checked) = (Instant::now(), contents.documents.is_empty(), true);
            }
            Ok(contents.documents.clone())
        });
        loading.await.unwrap_or(Err(crate::app::Error::Interrupted))
    }

    async fn bring_up_to_date(&self, collection: Collection, contents: &mut Contents) -> Result<()> {
        let revision = self.store.revision(collection).await?;
        if revision == contents.revision {
            return Ok(());
        }
        let old: HashMap<_, _> = contents.documents.iter().map(|loaded| (loaded.record.id, loaded)).collect();
        let mut documents = Vec::new();
        for record in self.store.documents(collection).await? {
            let embedded = self.model().map_or(0, |model| record.embedded(model));
            let loaded = match old.get(&record.id) {
                Some(&loaded) => loaded.clone(),
                None => Arc::new(self.load(record).await?),
            };
            self.load_vectors(&loaded, embedded).await?;
            documents.push(loaded);
        }
        *contents = Contents { revision, documents: documents.into() };
        Ok(())
    }

    async fn load(&self, record: DocumentRecord) -> Result<Loaded> {
        let mut builder = WordIndexBuilder::default();
        for first in (0..record.passages).step_by(PAGE) {
            let passages = self.store.passages(record.id, first..first + PAGE).await?;
            builder = off_thread(move || {
                builder.add(&passages);
                builder
            })
            .await;
        }
        let json = if record.is_book { self.store.book(record.id).await? } else { None };
        off_thread(move || {
            let book = json.map(|json| serde_json::from_str::<Lorebook>(&json)).transpose()?;
            let book = book.map(|book| Arc::new(WorldBook::new(record.id, &book)));
            Ok(Loaded { record, words: builder.build(), vectors: RwLock::default(), book })
        })
        .await
    }

    async fn load_vectors(&self, loaded: &Arc<Loaded>, embedded: usize) -> Result<()> {
        let Some(model) = self.model() else { return Ok(()) };
        let (first, mut new) = (loaded.vectors.read().len(), Vec::new());
        while first + new.len() < embedded {
            let start = first + new.len();
            let page = self.store.passage_vectors(loaded.record.id, model, start..start + PAGE).await?;
            if page.is_empty() {
                break;
            }
            new.extend(page.iter().map(|bytes| Vector::from_bytes(bytes)));
        }
        if !new.is_empty() {
            let loaded = loaded.clone();
            // A search may be reading them just now.
            off_thread(move || loaded.vectors.write().extend(new)).await;
        }
        Ok(())
    }
}
