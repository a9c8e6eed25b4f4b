//! The one way to a model. Every call waits its turn here, is checked against the caps, retried within bounds,
//! filtered and paid for, even if it is cancelled halfway.

mod meter;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use self::meter::Meter;
use super::frontend::FrontendError;
use super::ledger::{CallHold, Cap, Ledger, MoneyHold, Payer};
use super::metrics::{Counted, Metrics};
use crate::domain::{FailureReason, Language, Prompt, Purpose, Timestamp, ToolCalls, Usage};
use crate::engine::filter::ReplyFilter;
use crate::engine::mentions::Names;
use crate::llm::{Chunk, LlmError, Model};

/// Held for a reply whose model has no known limit: about the longest chat reply, after reasoning until the default
/// `LLM_TIMEOUT` at 100 tokens a second. A server's default cap has room for a hundred of these at once.
const LONG_REPLY_TOKENS: u64 = 16_384;
/// Holding more for each reply, after one odd count, would leave no room for calls to run side by side.
const LONGEST_REPLY_TOKENS: u64 = 131_072;
/// The record of a model's longest reply shrinks by one part in this many with each call.
const FADING: u64 = 32;

pub struct ModelCaller {
    slots: Semaphore,
    ledger: Arc<Ledger>,
    metrics: Arc<Metrics>,
    /// Models that have been seen to reason without opening a `<think>` tag.
    silent_thinkers: Mutex<HashSet<String>>,
    /// The longest recent reply of each model, in tokens.
    longest_replies: Mutex<HashMap<String, u64>>,
}

pub struct ModelRequest {
    pub model: Arc<Model>,
    pub prompt: Prompt,
    pub payer: Payer,
    pub purpose: Purpose,
    /// Its tokens were reserved earlier, so the daily caps do not stop it.
    pub reserved: bool,
    /// Names to strip from the front of the reply.
    pub speaker: Vec<String>,
    /// Those for whom the reply may not speak.
    pub others: Vec<Arc<Names>>,
    pub retry_if_empty: bool,
    /// The call is dropped once the reply is longer.
    pub max_bytes: usize,
    /// Otherwise any calls of tools are ignored.
    pub takes_calls: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Model(LlmError),
    Cap(Cap),
    Empty,
    TooLong,
    Frontend(FrontendError),
    Interrupted,
}

impl Failure {
    pub fn reason(&self, now: Timestamp) -> FailureReason {
        let midnight = Timestamp::start_of_day(now.day() + 1);
        match self {
            Self::Model(error) => FailureReason::Model(error.fault()),
            Self::Cap(Cap::Member(_)) => FailureReason::MemberCap(midnight),
            Self::Cap(Cap::Server) => FailureReason::ServerCap(midnight),
            Self::Cap(Cap::Total) => FailureReason::TotalCap(midnight),
            Self::Cap(Cap::Budget) => FailureReason::Budget(Timestamp::start_of_day(now.month().end)),
            Self::Empty => FailureReason::EmptyReply,
            Self::TooLong => FailureReason::EndlessReply,
            Self::Frontend(FrontendError::Refused(_)) => FailureReason::PostRefused,
            Self::Frontend(_) | Self::Interrupted => FailureReason::Internal,
        }
    }
}

impl ModelRequest {
    pub fn new(model: Arc<Model>, prompt: Prompt, payer: Payer, purpose: Purpose) -> Self {
        let (speaker, others) = Default::default();
        Self {
            model,
            prompt,
            payer,
            purpose,
            reserved: false,
            speaker,
            others,
            retry_if_empty: true,
            max_bytes: usize::MAX,
            takes_calls: false,
        }
    }
}

impl ModelCaller {
    pub fn new(concurrency: usize, ledger: Arc<Ledger>, metrics: Arc<Metrics>) -> Self {
        Self {
            slots: Semaphore::new(concurrency),
            ledger,
            metrics,
            silent_thinkers: Mutex::default(),
            longest_replies: Mutex::default(),
        }
    }

    /// For a reply that nobody watches grow. One that the model's limit cut short is kept, and the log says so.
    pub async fn complete(&self, request: &ModelRequest) -> Result<String, Failure> {
        let reply = self.channel(request);
        let outcome = self.generate(request, &reply, &mut Usage::default()).await;
        let text = reply.borrow().text().to_owned();
        match outcome {
            Err(Failure::Model(LlmError::Length)) if !text.is_empty() => Ok(text),
            outcome => outcome.map(|_| text),
        }
    }

    /// One attempt, which shows whether the model works.
    pub async fn try_once(&self, request: &ModelRequest) -> Result<(), Failure> {
        match self.attempt(request, &self.channel(request), &mut Usage::default()).await {
            Ok(_) | Err(Failure::TooLong) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    pub fn channel(&self, request: &ModelRequest) -> watch::Sender<ReplyFilter> {
        watch::Sender::new(self.filter(request))
    }

    /// Writes the clean text into `reply` as it comes, from the start again after a retry. Adds to `usage`, and
    /// returns the calls of tools in which the reply ends.
    ///
    /// After a failure, `reply` has the text as far as it got.
    pub async fn generate(
        &self,
        request: &ModelRequest,
        reply: &watch::Sender<ReplyFilter>,
        usage: &mut Usage,
    ) -> Result<Option<ToolCalls>, Failure> {
        let (mut failures, mut retry_if_empty) = (0, request.retry_if_empty);
        loop {
            let outcome = self.attempt(request, reply, usage).await;
            if reply.borrow().saw_lone_think_close() {
                self.silent_thinkers.lock().insert(request.model.name().to_owned());
            }
            match outcome {
                Err(Failure::Empty) if std::mem::take(&mut retry_if_empty) => {}
                Err(Failure::Model(error)) => {
                    failures += 1;
                    self.metrics.note_failure(&error);
                    let model = request.model.name();
                    let Some(wait) = error.retry_after(failures) else {
                        tracing::warn!(model, %error, "A model call failed. {}", error.explain(Language::English));
                        return Err(Failure::Model(error));
                    };
                    tracing::info!(model, %error, ?wait, "A model call failed, and will be tried again");
                    tokio::time::sleep(wait).await;
                }
                other => return other,
            }
            reply.send_replace(self.filter(request));
        }
    }

    fn filter(&self, request: &ModelRequest) -> ReplyFilter {
        ReplyFilter::new(request.speaker.clone(), request.others.clone(), self.thinks_silently(&request.model))
            .with_cue(&request.prompt.cue)
    }

    fn thinks_silently(&self, model: &Model) -> bool {
        self.silent_thinkers.lock().contains(model.name())
    }

    async fn attempt(
        &self,
        request: &ModelRequest,
        reply: &watch::Sender<ReplyFilter>,
        total: &mut Usage,
    ) -> Result<Option<ToolCalls>, Failure> {
        let (_slot, hold, money) = self.admit(request).await?;
        let mut meter = Meter::start(self, request, (hold, money), total);
        let (mut chunks, mut calls) = (request.model.stream(&request.prompt).fuse(), None);
        let outcome = loop {
            let Some(chunk) = chunks.next().await else { break Ok(()) };
            meter.count(chunk.as_ref());
            match chunk {
                Ok(Chunk::Text(text)) => reply.send_modify(|reply| reply.push(&text)),
                Ok(Chunk::Hidden(_)) => {}
                Ok(Chunk::Calls(made)) => calls = request.takes_calls.then_some(made),
                Ok(Chunk::Started | Chunk::Usage(_)) => continue,
                Err(error) => break Err(Failure::Model(error)),
            }
            if reply.borrow().text().len() > request.max_bytes {
                break Err(Failure::TooLong);
            }
            if reply.borrow().is_over() {
                break Ok(());
            }
            if let Err(cap) = meter.check_room() {
                break Err(Failure::Cap(cap));
            }
        };
        // What has arrived already is paid for too, and may include the provider's count.
        while let Some(Some(chunk)) = chunks.next().now_or_never() {
            meter.count(chunk.as_ref());
        }
        match &outcome {
            Ok(()) => reply.send_modify(ReplyFilter::finish),
            // It was stopped before its `</think>`, so all that the filter holds back is reasoning.
            Err(_) if self.thinks_silently(&request.model) && reply.borrow().text().is_empty() => {}
            Err(Failure::Cap(_) | Failure::Model(LlmError::Length | LlmError::Moderated | LlmError::Declined)) => {
                reply.send_modify(ReplyFilter::finish);
            }
            Err(_) => {}
        }
        outcome?;
        if reply.borrow().text().is_empty() && calls.is_none() { Err(Failure::Empty) } else { Ok(calls) }
    }

    /// Waits for room under the caps and for a free slot. A call never keeps one while it waits for the other, since
    /// that would hold up members and servers that have tokens to spare.
    async fn admit(
        &self,
        request: &ModelRequest,
    ) -> Result<(SemaphorePermit<'_>, CallHold, Option<MoneyHold>), Failure> {
        let ModelRequest { model, prompt, payer, reserved, .. } = request;
        let _waiting = Counted::new(&self.metrics.calls_waiting);
        loop {
            if !reserved {
                self.ledger.until_room(payer).await.map_err(Failure::Cap)?;
            }
            let _turn = payer.server.model_queue.lock().await;
            let slot = self.slots.acquire().await.map_err(|_| Failure::Interrupted)?;
            if *reserved || self.ledger.has_room(payer) {
                let most = Usage { input: prompt.estimated_tokens() as u64, cached: 0, output: self.reply_room(model) };
                let hold = self.ledger.hold_for_call(payer, most.input, most.output);
                // The slot is kept while waiting for money, because all calls share the budget and no other could start.
                let money = self.ledger.hold_money(model.cost(most)).await.map_err(Failure::Cap)?;
                return Ok((slot, hold, money));
            }
        }
    }

    /// How many tokens to hold for a reply.
    fn reply_room(&self, model: &Model) -> u64 {
        let longest = self.longest_replies.lock().get(model.name()).copied().unwrap_or_default();
        model.reply_limit().unwrap_or(LONG_REPLY_TOKENS).max(longest).min(LONGEST_REPLY_TOKENS)
    }

    fn note_reply_length(&self, model: &Model, tokens: u64) {
        let mut longest_replies = self.longest_replies.lock();
        let longest = longest_replies.entry(model.name().to_owned()).or_default();
        *longest = tokens.min(LONGEST_REPLY_TOKENS).max(*longest - *longest / FADING);
    }
}
