//! Recall. The store matches old lines by their words, and their vectors are compared in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::Library;
use super::collections::{IDLE, PAGE};
use crate::app::Result;
use crate::app::blocking::off_thread;
use crate::domain::{HubId, Line, LineMatch, MessageId};
use crate::engine::search::recall::{self, Reach};
use crate::engine::search::{Meaning, Question, Vector};
use crate::store::{LineSearch, MOST_LINES, Selection};

/// Lines older than so many are found by their words only, which bounds a hub's memory and a search's time.
const LINES_BY_MEANING: usize = 20_000;

/// `None` until a question needs them.
type Vectors = Arc<tokio::sync::Mutex<Option<BTreeMap<MessageId, Vector>>>>;

/// For each hub, with the time of their last use.
#[derive(Default)]
pub struct LineVectors(Mutex<HashMap<HubId, (Vectors, Instant)>>);

impl LineVectors {
    pub fn drop_idle(&self) {
        self.0.lock().retain(|_, (_, used_at)| used_at.elapsed() < IDLE);
    }

    pub async fn add(&self, hub: HubId, line: MessageId, vector: Vector) {
        let Some(vectors) = self.in_memory(hub) else { return };
        if let Some(vectors) = vectors.lock().await.as_mut() {
            vectors.insert(line, vector);
            if vectors.len() > LINES_BY_MEANING {
                vectors.pop_first();
            }
        }
    }

    /// Call it once the store has erased them.
    pub fn erase(&self, hub: HubId, selection: Selection) {
        if !selection.is_one_line() {
            self.0.lock().remove(&hub);
        } else if let Some(vectors) = self.in_memory(hub) {
            tokio::spawn(async move { vectors.lock().await.as_mut()?.remove(&selection.first()) });
        }
    }

    fn in_memory(&self, hub: HubId) -> Option<Vectors> {
        self.0.lock().get(&hub).map(|(vectors, _)| vectors.clone())
    }

    fn for_use(&self, hub: HubId) -> Vectors {
        let mut hubs = self.0.lock();
        let (vectors, used_at) = hubs.entry(hub).or_insert_with(|| (Vectors::default(), Instant::now()));
        *used_at = Instant::now();
        vectors.clone()
    }
}

impl Library {
    /// The lines before `end` that may bear on the question, each with its score, best first.
    pub(super) async fn recall(
        &self,
        hub: HubId,
        end: MessageId,
        question: &Question,
        meaning: Option<Arc<Meaning>>,
    ) -> Result<Vec<(Line, f32)>> {
        let Reach { common, floor, matches: limit, .. } = Reach::of(question);
        let search = LineSearch { terms: question.terms(), end, common, floor, limit };
        let (by_words, mut lines): (Vec<_>, Vec<_>) = self.store.match_lines(hub, &search).await?.into_iter().unzip();
        let mut lists = vec![by_words];
        if let Some((meaning, model)) = meaning.zip(self.model()) {
            lists.push(Box::pin(self.match_meanings(hub, end, question.clone(), meaning, model)).await?);
        }
        let candidates = recall::candidates(question, &lists);
        let ids = candidates.iter().map(|&(id, _)| id).take(MOST_LINES);
        let unread: Vec<_> = ids.filter(|&id| lines.iter().all(|line| line.id != id)).collect();
        lines.retain(|line| !line.withheld);
        lines.extend(self.store.recalled_lines(hub, &unread).await?);
        let mut take = |id| lines.iter().position(|line| line.id == id).map(|at| lines.swap_remove(at));
        Ok(candidates.into_iter().take(MOST_LINES).filter_map(|(id, score)| Some((take(id)?, score))).collect())
    }

    async fn match_meanings(
        &self,
        hub: HubId,
        end: MessageId,
        question: Question,
        meaning: Arc<Meaning>,
        model: &str,
    ) -> Result<Vec<LineMatch>> {
        let mut vectors = self.line_vectors.for_use(hub).lock_owned().await;
        if vectors.is_none() {
            let mut loaded = BTreeMap::new();
            while loaded.len() < LINES_BY_MEANING {
                let oldest = loaded.keys().next().copied().unwrap_or(MessageId::LAST);
                let page = self.store.line_vectors(hub, model, oldest, PAGE).await?;
                loaded.extend(page.iter().map(|(line, bytes)| (*line, Vector::from_bytes(bytes))));
                if page.len() < PAGE {
                    break;
                }
            }
            *vectors = Some(loaded);
        }
        Ok(off_thread(move || {
            let old = vectors.iter().flat_map(|vectors| vectors.range(..end));
            let scores: Vec<_> = old.map(|(&line, vector)| (line, meaning.score(vector))).collect();
            recall::match_meanings(&question, &scores)
        })
        .await)
    }
}
