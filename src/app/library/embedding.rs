//! Calls of the embedding model: they count against the caps, and a question never waits long for one.

use std::slice::from_ref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::app::ledger::{Ledger, Payer};
use crate::domain::{Purpose, Timestamp, Usage, estimate_tokens};
use crate::engine::search::{Meaning, UNRELATED_SENTENCES, Vector};
use crate::llm::{Embedded, Embedder, LlmError};
use crate::store::Expense;

const QUESTION_TIME: Duration = Duration::from_secs(5);
/// How much longer a question waits when running calls hold the rest of the budget.
const BUDGET_TIME: Duration = Duration::from_secs(1);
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
        self.paid(payer, texts, self.embedder.embed_passages(texts)).await
    }

    /// `None` if the question has to be searched by words alone.
    pub async fn of_question(&self, payer: &Payer, text: String) -> Option<Meaning> {
        let is_loading = self.embedder.is_builtin() && !self.unrelated.initialized();
        if is_loading || self.is_capped(payer) || self.failed_at.lock().is_some_and(|at| at.elapsed() < REST) {
            return None;
        }
        let call = async {
            let answer = timeout(QUESTION_TIME, self.embedder.embed_question(&text)).await;
            answer.unwrap_or(Err(LlmError::Stalled(QUESTION_TIME)))
        };
        let asking = async { Ok((self.paid(payer, from_ref(&text), call).await?, self.unrelated(payer).await?)) };
        let cause = match timeout(QUESTION_TIME + BUDGET_TIME, asking).await {
            Ok(Ok((mut vectors, unrelated))) => return vectors.pop().map(|vector| Meaning::new(vector, unrelated)),
            // Waiting for room in the budget is no failure of the model's.
            Ok(Err(EmbeddingError::Capped)) | Err(_) => return None,
            Ok(Err(EmbeddingError::Model(LlmError::Stalled(time)))) => format!("no answer in {time:?}"),
            Ok(Err(error)) => error.to_string(),
        };
        tracing::warn!(cause, "The embedding model failed. For the next {REST:?}, search is by words alone");
        *self.failed_at.lock() = Some(Instant::now());
        None
    }

    /// Makes the call that embeds `texts`, holding its money first and booking it afterwards.
    async fn paid(
        &self,
        payer: &Payer,
        texts: &[String],
        call: impl Future<Output = Result<Embedded, LlmError>>,
    ) -> Result<Vec<Vector>, EmbeddingError> {
        let embedded = if self.embedder.is_builtin() {
            call.await?
        } else {
            let estimate = Usage { input: texts.iter().map(|it| estimate_tokens(it) as u64).sum(), ..Usage::default() };
            let money = self.ledger.hold_money(self.embedder.cost(estimate)).await;
            let _money = money.map_err(|_| EmbeddingError::Capped)?;
            let _tokens = self.ledger.hold(payer, estimate.input);
            let mut booking = Booking { embedding: self, payer, estimate, reported: None, is_free: false };
            let embedded = call.await.inspect_err(|error| booking.is_free = !may_be_charged_for(error))?;
            booking.reported = embedded.usage;
            embedded
        };
        Ok(embedded.vectors.iter().map(|numbers| Vector::new(numbers)).collect())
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
}

/// Books a call when it is dropped, because a provider also charges for a call that we stopped waiting for.
struct Booking<'a> {
    embedding: &'a Embedding,
    payer: &'a Payer,
    estimate: Usage,
    reported: Option<Usage>,
    is_free: bool,
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        if self.is_free {
            return;
        }
        let (Embedding { embedder, ledger, .. }, usage) = (self.embedding, self.reported.unwrap_or(self.estimate));
        let expense = Expense {
            day: Timestamp::now().day(),
            server: self.payer.server.id,
            member: self.payer.member,
            purpose: Purpose::Embedding,
            model: embedder.name().to_owned(),
            usage,
            estimated: self.reported.is_none(),
            cost: embedder.cost(usage),
        };
        ledger.spend(self.payer, expense);
    }
}

/// Whether the provider took the request on. One that it turned away is free.
fn may_be_charged_for(error: &LlmError) -> bool {
    matches!(error, LlmError::Stalled(_) | LlmError::Endless | LlmError::Cut(_) | LlmError::Garbled(_))
}

fn may_be_the_texts_fault(error: &EmbeddingError) -> bool {
    matches!(error, EmbeddingError::Model(LlmError::Moderated | LlmError::Refused(_) | LlmError::ContextOverflow))
}
