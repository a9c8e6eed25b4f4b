//! An embedding model at `/embeddings` on an OpenAI-compatible server.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Response;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::refusal::Refusal;
use super::{Endpoint, encode};
use crate::domain::Usage;
use crate::llm::embedder::{Backend, Purpose, start_of};
use crate::llm::{Embedded, LlmError, http};

pub struct RemoteEmbedder {
    pub endpoint: Endpoint,
    pub model: String,
    pub extra_body: Map<String, Value>,
    pub timeout: Duration,
}

#[derive(Deserialize)]
struct Answer {
    data: Option<Vec<Item>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Item {
    /// Gemini leaves it out when it is 0.
    index: Option<usize>,
    embedding: Vec<f32>,
}

/// Room for a batch of the largest vectors, with each number on a line of its own.
const ANSWER_BYTES: usize = 4 << 20;
/// A server that finds even this too long is refusing something else.
const SHORTEST_CUT_BYTES: usize = 128;
/// No batch has as many, so a server that says otherwise is wrong.
const MOST_TOKENS: u64 = 1_000_000;

#[async_trait]
impl Backend for RemoteEmbedder {
    async fn embed(&self, texts: &[&str], _: Purpose) -> Result<Embedded, LlmError> {
        let call = tokio::time::timeout(self.timeout, self.embed_cutting(texts));
        call.await.map_err(|_| LlmError::Stalled(self.timeout))?
    }
}

impl RemoteEmbedder {
    /// The address counts, because a server such as llama.cpp's runs its one model whatever name it is asked for. So
    /// does `extra_body`, which can set the dimension. Both are hashed, since either may hold a secret.
    pub fn identity(&self) -> String {
        let mut extra_body = Value::Object(self.extra_body.clone());
        extra_body.sort_all_objects();
        let hash = Sha256::digest(format!("{} {extra_body}", self.endpoint.place()));
        format!("{}@{hash:.16x}", self.model)
    }

    /// Small models take as few as 256 tokens and do not say so beforehand, so long texts are halved until they fit.
    async fn embed_cutting(&self, texts: &[&str]) -> Result<Embedded, LlmError> {
        let mut bytes = texts.iter().map(|text| text.len()).max().unwrap_or_default();
        loop {
            match self.request(texts.iter().map(|text| start_of(text, bytes)).collect()).await {
                Err(LlmError::ContextOverflow) if bytes / 2 >= SHORTEST_CUT_BYTES => bytes /= 2,
                outcome => return outcome,
            }
        }
    }

    async fn request(&self, input: Value) -> Result<Embedded, LlmError> {
        let mut body = Value::Object(self.extra_body.clone());
        body["model"] = self.model.as_str().into();
        body["input"] = input;
        let response = self.endpoint.send("embeddings", Some(encode(&body))).await?;
        if !response.status().is_success() {
            return Err(self.classify(&Refusal::read(response, &self.endpoint).await));
        }
        self.parse(&read_whole(response).await?)
    }

    fn parse(&self, body: &[u8]) -> Result<Embedded, LlmError> {
        let answer: Answer =
            serde_json::from_slice(body).map_err(|error| LlmError::Garbled(self.endpoint.scrub(&error.to_string())))?;
        if !answer.error.is_null() {
            return Err(self.classify(&Refusal::parse(&String::from_utf8_lossy(body), &self.endpoint)));
        }
        let items = answer.data.ok_or_else(|| LlmError::Garbled("an answer with no `data`".into()))?;
        let tokens = ["prompt_tokens", "total_tokens"]
            .into_iter()
            .find_map(|field| answer.usage[field].as_u64().filter(|tokens| (1..=MOST_TOKENS).contains(tokens)));
        Ok(Embedded { vectors: in_order(items)?, usage: tokens.map(|input| Usage { input, ..Usage::default() }) })
    }

    fn classify(&self, refusal: &Refusal) -> LlmError {
        // Local servers give these the status of a fault of their own, but the same text would fail again for ever.
        if refusal.mentions(&[
            "too large to process",
            "exceeds the available context size",
            "exceeds the context length",
        ]) {
            return LlmError::ContextOverflow;
        }
        if refusal.mentions(&["unsupported value: nan"]) {
            return LlmError::Refused(refusal.detail().to_owned());
        }
        refusal.classify(self.endpoint.dialect)
    }
}

async fn read_whole(mut response: Response) -> Result<Vec<u8>, LlmError> {
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(|error| LlmError::Cut(http::describe(error)))? {
        if body.len() + bytes.len() > ANSWER_BYTES {
            return Err(LlmError::Endless);
        }
        body.extend_from_slice(&bytes);
    }
    Ok(body)
}

/// A server that numbers nothing is taken to have kept the order.
fn in_order(mut items: Vec<Item>) -> Result<Vec<Vec<f32>>, LlmError> {
    let index = |item: &Item| item.index.unwrap_or(0);
    if items.iter().any(|item| index(item) > 0) {
        items.sort_by_key(index);
        if !items.iter().map(index).eq(0..items.len()) {
            return Err(LlmError::Garbled("vectors whose indexes skip or repeat".into()));
        }
    }
    Ok(items.into_iter().map(|item| item.embedding).collect())
}
