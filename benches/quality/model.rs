//! One plain call of an OpenAI-compatible model, with none of Teahouse's prompts around it.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

pub struct Model {
    url: String,
    key: String,
    name: String,
}

pub struct Answer {
    pub text: String,
    /// In and out, as the provider counts them.
    pub tokens: u64,
}

impl Model {
    /// From `PREFIX_MODEL`, `PREFIX_BASE_URL` and `PREFIX_API_KEY`. Without an address of its own, it is the player's provider.
    pub fn from_env(prefix: &str) -> anyhow::Result<Self> {
        let setting = |prefix: &str, name: &str| {
            std::env::var(format!("{prefix}_{name}")).with_context(|| format!("Set {prefix}_{name}"))
        };
        let provider = if setting(prefix, "BASE_URL").is_ok() { prefix } else { "LLM" };
        Ok(Self {
            url: format!("{}/chat/completions", setting(provider, "BASE_URL")?.trim_end_matches('/')),
            key: setting(provider, "API_KEY").unwrap_or_default(),
            name: setting(prefix, "MODEL")?,
        })
    }

    pub async fn answer(&self, prompt: &str) -> anyhow::Result<Answer> {
        let messages = json!([{"role": "user", "content": prompt}]);
        let body = json!({"model": self.name, "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
        let response = reqwest::Client::new().post(&self.url).bearer_auth(&self.key).json(&body).send().await?;
        let stream = response.error_for_status()?.text().await?;
        let mut answer = Answer { text: String::new(), tokens: 0 };
        for event in stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok()) {
            answer.text += event["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
            let counts = ["prompt_tokens", "completion_tokens"].map(|name| event["usage"][name].as_u64());
            answer.tokens = answer.tokens.max(counts.into_iter().flatten().sum());
        }
        ensure!(!answer.text.trim().is_empty(), "{} gave an empty answer", self.name);
        Ok(answer)
    }
}
