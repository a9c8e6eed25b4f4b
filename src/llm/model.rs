//! One model as the rest of the program sees it, and the trait its back end implements.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use serde::Deserialize;

use super::LlmError;
use crate::domain::{Prompt, ToolCalls, Usage};

#[derive(Clone)]
pub struct Model {
    pub(super) name: String,
    pub(super) context_tokens: usize,
    pub(super) vision: bool,
    pub(super) prices: Option<Prices>,
    pub(super) backend: Arc<dyn Backend>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chunk {
    /// A server has begun to reply, so the call is no longer free.
    Started,
    /// Never empty.
    Text(String),
    /// Output that is paid for and never shown, such as reasoning or the arguments of a call.
    Hidden(String),
    /// The count of the whole call up to here, so the last one wins. It may never come.
    Usage(Usage),
    /// The reply ends in calls of tools. It comes once, after all text, and only in a reply that has not failed.
    Calls(ToolCalls),
}

pub(super) type Chunks = BoxStream<'static, Result<Chunk, LlmError>>;

#[async_trait]
pub(super) trait Backend: Send + Sync {
    fn stream(self: Arc<Self>, prompt: &Prompt) -> Chunks;

    /// Does whatever is slow before the first call.
    async fn prepare(&self) -> anyhow::Result<()> {
        Ok(())
    }

    fn reply_limit(&self) -> Option<u64>;

    fn is_builtin(&self) -> bool {
        false
    }

    fn takes_tools(&self) -> bool {
        false
    }
}

/// For a million tokens, in the operator's currency.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { input = 0.4, cached = 0.1, output = 1.2 }")]
pub(super) struct Prices {
    pub input: f64,
    pub cached: Option<f64>,
    pub output: f64,
}

impl Prices {
    /// `input,output` or `input,output,cached`.
    pub fn parse(text: &str) -> Option<Self> {
        let price = |part: &str| part.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
        match text.split([',', '，']).map(price).collect::<Option<Vec<_>>>()?[..] {
            [input, output] => Some(Self { input, cached: None, output }),
            [input, output, cached] => Some(Self { input, cached: Some(cached), output }),
            _ => None,
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^53")]
    pub fn cost(self, usage: Usage) -> f64 {
        let Self { input, cached, output } = self;
        let hits = usage.cached.min(usage.input);
        let parts = [(usage.input - hits, input), (hits, cached.unwrap_or(input)), (usage.output, output)];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

impl Model {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The budget for a prompt, which leaves room for the reply.
    pub fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    /// The most tokens that a reply may have, where we know it.
    pub fn reply_limit(&self) -> Option<u64> {
        self.backend.reply_limit()
    }

    /// Other models are never sent a prompt's pictures.
    pub fn vision(&self) -> bool {
        self.vision
    }

    pub fn is_builtin(&self) -> bool {
        self.backend.is_builtin()
    }

    /// False for the built-in model, and from the moment that a server has refused tools. Such a model is asked
    /// without them.
    pub fn takes_tools(&self) -> bool {
        self.backend.takes_tools()
    }

    /// `None` unless the operator gave prices.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        self.prices.map(|prices| prices.cost(usage))
    }

    /// One attempt, which starts when first polled and is cancelled when dropped. An error is its last item.
    pub fn stream(&self, prompt: &Prompt) -> BoxStream<'static, Result<Chunk, LlmError>> {
        Arc::clone(&self.backend).stream(prompt)
    }
}
