//! Models on another server. This file starts a call; `reply` reads it, `refusal` makes sense of a failure, and `openai`
//! and `anthropic` know what each API's requests and events look like.

mod anthropic;
mod endpoint;
mod openai;
mod refusal;
mod reply;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryFutureExt};
use parking_lot::{Mutex, MutexGuard};
use reqwest::Response;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

pub(super) use self::endpoint::Endpoint;
pub use self::endpoint::list_models;
use self::refusal::Refusal;
use super::LlmError;
use super::model::{Backend, Chunks};
use super::provider::Dialect;
use crate::domain::{Picture, Prompt};

pub(super) struct Remote {
    endpoint: Endpoint,
    model: String,
    timeout: Duration,
    vision: bool,
    extra_body: Map<String, Value>,
    /// What this model has refused, so that later calls need not be refused first.
    unsupported: Mutex<Vec<Nicety>>,
}

/// A part of a request that some models refuse, and that a reply can do without.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Nicety {
    Temperature(f64),
    UsageReport,
    SystemMessage,
}

/// Temperatures come from personas, so there is no end to them.
const REMEMBERED_NICETIES: usize = 32;

impl Remote {
    pub fn new(endpoint: Endpoint, model: &str, timeout: Duration) -> Self {
        let model = model.to_owned();
        Self { endpoint, model, timeout, vision: false, extra_body: Map::new(), unsupported: Mutex::default() }
    }

    pub fn with(self, vision: bool, extra_body: Map<String, Value>) -> Self {
        Self { vision, extra_body, ..self }
    }

    fn body(&self, prompt: &Prompt) -> Value {
        let pictures: &[Picture] = if self.vision { &prompt.pictures } else { &[] };
        let (mut body, hottest) = match self.endpoint.dialect {
            Dialect::OpenAi | Dialect::DashScope => (openai::body(prompt, pictures), 2.0),
            Dialect::Anthropic => (anthropic::body(prompt, pictures), 1.0),
        };
        body["model"] = self.model.as_str().into();
        body["stream"] = true.into();
        for (field, value) in &self.extra_body {
            body[field] = value.clone();
        }
        if let Some(temperature) = prompt.temperature.filter(|temperature| temperature.is_finite()) {
            body["temperature"] = temperature.clamp(0.0, hottest).into();
        }
        for nicety in self.unsupported().iter() {
            nicety.remove_from(&mut body);
        }
        body
    }

    /// Sends the request, and sends it again without each nicety that is refused.
    ///
    /// `json` is parsed again in that rare case, since it is held for as long as the model takes to begin.
    async fn open(&self, mut json: Bytes) -> Result<Response, LlmError> {
        let path = if self.endpoint.dialect == Dialect::Anthropic { "messages" } else { "chat/completions" };
        let mut removed = Vec::new();
        loop {
            let response = self.endpoint.send(path, Some(json.clone())).await?;
            if response.status().is_success() {
                // Only a success proves that what was removed had been the trouble.
                self.remember(removed);
                return Ok(response);
            }
            let refusal = Refusal::read(response, &self.endpoint).await;
            let error = refusal.classify(self.endpoint.dialect);
            let is_about_form = matches!(error, LlmError::Refused(_) | LlmError::Unavailable { .. });
            let mut body = serde_json::from_slice(&json).unwrap_or_default();
            match Nicety::blamed_by(&refusal, &body) {
                Some(nicety) if is_about_form && nicety.remove_from(&mut body) => removed.push(nicety),
                _ => return Err(error),
            }
            json = encode(&body);
        }
    }

    fn remember(&self, refused: Vec<Nicety>) {
        let mut unsupported = self.unsupported();
        for nicety in refused {
            if unsupported.len() < REMEMBERED_NICETIES && !unsupported.contains(&nicety) {
                tracing::info!(model = self.model, ?nicety, "the model refuses this, so calls will go without it");
                unsupported.push(nicety);
            }
        }
    }

    fn unsupported(&self) -> MutexGuard<'_, Vec<Nicety>> {
        self.unsupported.lock()
    }
}

impl Backend for Remote {
    fn stream(self: Arc<Self>, prompt: &Prompt) -> Chunks {
        let json = encode(&self.body(prompt));
        let call = async move {
            let deadline = Instant::now() + self.timeout;
            // Boxed, so that the large state of a request is freed while the reply streams.
            let opened = timeout_at(deadline, Box::pin(self.open(json))).await;
            let response = opened.map_err(|_| LlmError::Stalled(self.timeout))??;
            Ok(reply::read(self, response, deadline))
        };
        call.try_flatten_stream().boxed()
    }
}

impl Nicety {
    fn blamed_by(refusal: &Refusal, body: &Value) -> Option<Self> {
        if refusal.mentions(&["temperature"]) {
            return body["temperature"].as_f64().map(Self::Temperature);
        }
        if refusal.mentions(&["stream_options"]) {
            return Some(Self::UsageReport);
        }
        // Chat templates with no place for a system message.
        let complaints = ["system role not supported", "roles must alternate", "only user and assistant roles"];
        refusal.mentions(&complaints).then_some(Self::SystemMessage)
    }

    /// Whether it was there.
    fn remove_from(self, body: &mut Value) -> bool {
        let field = match self {
            Self::Temperature(refused) if body["temperature"] == refused => "temperature",
            Self::Temperature(_) => return false,
            Self::UsageReport => "stream_options",
            Self::SystemMessage => return openai::fold_system_message(body),
        };
        body.as_object_mut().and_then(|fields| fields.remove(field)).is_some()
    }
}

/// With no spare capacity, of which hundreds of waiting requests would hold megabytes.
fn encode(body: &Value) -> Bytes {
    serde_json::to_vec(body).expect("a JSON value can be written").into_boxed_slice().into()
}

/// Providers refuse a message with no text.
fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() { "…" } else { text }
}
