//! The real clients against the scripted server, set up the way an operator would.

mod advice;
mod embeddings;
mod endings;
mod faults;
pub mod llama_server;
mod providers;
mod settings;
mod tools;

use std::sync::Arc;

use futures_util::StreamExt;

use super::scripted::{API_KEY, ModelServer, Reply};
use super::{Chunk, LlmError, Model, Models};
use crate::domain::{Prompt, Role, ToolCalls, Usage};

/// Everything that one stream gave.
#[derive(Debug, Default)]
pub struct Heard {
    pub started: bool,
    pub text: String,
    pub hidden: String,
    pub usage: Option<Usage>,
    pub calls: Option<ToolCalls>,
    pub error: Option<LlmError>,
}

pub async fn hear(model: &Model, prompt: &Prompt) -> Heard {
    let mut heard = Heard::default();
    let mut stream = model.stream(prompt);
    while let Some(item) = stream.next().await {
        assert_eq!(heard.error, None, "an error must be the last item");
        assert_eq!(heard.calls, None, "calls must be the last item");
        match item {
            Ok(Chunk::Text(text)) => heard.text += &text,
            Ok(Chunk::Started) => heard.started = true,
            Ok(Chunk::Hidden(text)) => heard.hidden += &text,
            Ok(Chunk::Usage(usage)) => heard.usage = Some(usage),
            Ok(Chunk::Calls(calls)) => heard.calls = Some(calls),
            Err(error) => heard.error = Some(error),
        }
    }
    heard
}

pub fn question(text: &str) -> Prompt {
    let mut prompt = Prompt::new("You are Ada, an engineer.");
    prompt.push(Role::User, text);
    prompt
}

pub fn models(settings: &[(&str, &str)]) -> anyhow::Result<Models> {
    Models::from_env(&settings.iter().copied().collect())
}

pub fn models_in_file(file: impl AsRef<[u8]>, settings: &[(&str, &str)]) -> anyhow::Result<Models> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("models.toml");
    std::fs::write(&path, file).unwrap();
    models(&[settings, &[("MODELS_FILE", path.to_str().unwrap())]].concat())
}

/// A provider's client, pointed at the scripted server. Dropping it fails the test if the server saw a violation.
struct Rig {
    server: ModelServer,
    model: Arc<Model>,
}

impl Rig {
    fn new(provider: &str) -> Self {
        Self::with(provider, "", &[])
    }

    /// `keys` are further lines for the model's entry in the models file.
    fn with(provider: &str, keys: &str, settings: &[(&str, &str)]) -> Self {
        let server = ModelServer::start();
        let url = server.base_url();
        let file =
            format!("[models.m]\nprovider='{provider}'\nbase_url='{url}'\napi_key_env='KEY'\nmodel='x-1'\n{keys}");
        let models = models_in_file(file, &[&[("KEY", API_KEY), ("LLM_MODEL", "m")], settings].concat()).unwrap();
        Self { server, model: Arc::clone(models.default_model()) }
    }

    async fn ask(&self, prompt: &Prompt, reply: impl Into<Reply>) -> Heard {
        self.server.queue(reply);
        hear(&self.model, prompt).await
    }

    async fn play(&self, reply: impl Into<Reply>) -> Heard {
        self.ask(&question("Bob: hello"), reply).await
    }

    async fn text(&self, reply: impl Into<Reply>) -> String {
        let heard = self.play(reply).await;
        assert_eq!(heard.error, None);
        heard.text
    }

    async fn error(&self, reply: Reply) -> LlmError {
        self.play(reply).await.error.expect("the call fails")
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.server.violations().is_empty(), "{:?}", self.server.violations());
    }
}
