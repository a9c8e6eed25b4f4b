//! Calls of the embedding model: they count against the caps, and a question never waits long for one.

use std::slice::from_ref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::app::ledger::{Ledger, MoneyHold, Payer};
use crate::domain::{Purpose, Timestamp, Usage, estimate_tokens};
use crate::engine::search::{Meaning, UNRELATED_SENTENCES, Vector};
use crate::llm::{Embedded, Embedder, LlmError};
use crate::store::Expense;

const QUESTION_TIME: Duration = Duration::from_secs(5);
/// After a failure, questions go without the model for this long, so that they do not each wait for it to fail again.
const REST: Duration = Duration::from_secs(30);

pub struct Embedding {
    embedder: Arc<Embedder>,
    ledger: Arc<Ledger>,
    /// See [`UNRELATED_SENTENCES`].
    unrelated: OnceCell<f32>,
    failed_at: Mutex<Option<Instant>>,
}

#[derive(Debug, thiserror::Error)]
pub enum EmbeddingError {
    #[error(transparent)]
    Model(#[from] LlmError),
    #[error("a cap on spending is reached. Raise it, or wait until it resets")]
    Capped,
}

impl Embedding {
    pub fn new(embedder: Arc<Embedder>, ledger: Arc<Ledger>) -> Self {
        Self { embedder, ledger, unrelated: OnceCell::new(), failed_at: Mutex::default() }
    }

    pub fn identity(&self) -> &str {
        self.embedder.identity()
    }

    /// Loads the built-in model, downloading it if need be. Until then, questions are searched by words.
    pub async fn prepare(&self, payer: &Payer) -> anyhow::Result<()> {
        self.embedder.prepare().await?;
        if self.embedder.is_builtin() {
            self.unrelated(payer).await?;
        }
        Ok(())
    }

    /// At most [`Embedder::BATCH`] texts. One that the model will never take gets an empty vector, which matches
    /// nothing, so that it does not hold up all that come after it.
    pub async fn of_texts(&self, payer: &Payer, texts: &[String]) -> Result<Vec<Vector>, EmbeddingError> {
        match self.of_batch(payer, texts).await {
            Err(error) if may_be_the_texts_fault(&error) => {}
            outcome => return outcome,
        }
        // If it refuses this too, the texts are not to blame.
        self.of_batch(payer, &[UNRELATED_SENTENCES[0].to_owned()]).await?;
        let mut vectors = Vec::new();
        for text in texts.chunks(1) {
            match self.of_batch(payer, text).await {
                Ok(vector) => vectors.extend(vector),
                Err(error) if may_be_the_texts_fault(&error) => {
                    tracing::warn!(%error, "The embedding model refuses one text, which is found by its words only");
                    vectors.push(Vector::default());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(vectors)
    }

    pub(super) async fn of_batch(&self, payer: &Payer, texts: &[String]) -> Result<Vec<Vector>, EmbeddingError> {
        if self.is_capped(payer) {
            return Err(EmbeddingError::Capped);
        }
        let _money = self.hold_money(texts).await?;
        let embedded = self.embedder.embed_passages(texts).await?;
        Ok(self.book(payer, embedded, texts))
    }

    /// `None` if the question has to be searched by words alone.
    pub async fn of_question(&self, payer: &Payer, text: String) -> Option<Meaning> {
        let is_loading = self.embedder.is_builtin() && !self.unrelated.initialized();
        if is_loading || self.is_capped(payer) || self.failed_at.lock().is_some_and(|at| at.elapsed() < REST) {
            return None;
        }
        let asking = async {
            let _money = self.hold_money(from_ref(&text)).await?;
            Ok::<_, EmbeddingError>(self.book(payer, self.embedder.embed_question(&text).await?, from_ref(&text)))
        };
        let asking = async { tokio::try_join!(asking, self.unrelated(payer)) };
        let cause = match tokio::time::timeout(QUESTION_TIME, asking).await {
            Ok(Ok((mut vectors, unrelated))) => return vectors.pop().map(|vector| Meaning::new(vector, unrelated)),
            Ok(Err(EmbeddingError::Capped)) => return None,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {QUESTION_TIME:?}"),
        };
        tracing::warn!(cause, "The embedding model failed. For the next {REST:?}, search is by words alone");
        *self.failed_at.lock() = Some(Instant::now());
        None
    }

    async fn hold_money(&self, texts: &[String]) -> Result<Option<MoneyHold>, EmbeddingError> {
        if self.embedder.is_builtin() {
            return Ok(None);
        }
        self.ledger.hold_money(self.embedder.cost(estimate(texts))).await.map_err(|_| EmbeddingError::Capped)
    }

    /// The built-in model costs nothing, so no cap stops it.
    fn is_capped(&self, payer: &Payer) -> bool {
        !self.embedder.is_builtin() && self.ledger.check(payer).is_err()
    }

    /// Whether indexing should leave what is left of the tokens or the money to the conversation.
    pub fn should_wait(&self, payer: &Payer) -> bool {
        !self.embedder.is_builtin() && self.ledger.is_running_low(payer)
    }

    async fn unrelated(&self, payer: &Payer) -> Result<f32, EmbeddingError> {
        let measure =
            async || Ok(Vector::mean_likeness(&self.of_batch(payer, &UNRELATED_SENTENCES.map(String::from)).await?));
        self.unrelated.get_or_try_init(measure).await.copied()
    }

    fn book(&self, payer: &Payer, Embedded { vectors, usage }: Embedded, texts: &[String]) -> Vec<Vector> {
        if !self.embedder.is_builtin() {
            let (estimated, usage) = (usage.is_none(), usage.unwrap_or_else(|| estimate(texts)));
            let (day, model, cost) =
                (Timestamp::now().day(), self.embedder.name().to_owned(), self.embedder.cost(usage));
            let (server, member) = (payer.server.id, payer.member);
            let expense = Expense { day, server, member, purpose: Purpose::Embedding, model, usage, estimated, cost };
            self.ledger.spend(payer, expense);
        }
        vectors.iter().map(|numbers| Vector::new(numbers)).collect()
    }
}

fn estimate(texts: &[String]) -> Usage {
    Usage { input: texts.iter().map(|text| estimate_tokens(text) as u64).sum(), ..Usage::default() }
}

fn may_be_the_texts_fault(error: &EmbeddingError) -> bool {
    matches!(error, EmbeddingError::Model(LlmError::Moderated | LlmError::Refused(_) | LlmError::ContextOverflow))
}
