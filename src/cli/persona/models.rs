//! Turns AgentScope's model configs into entries of the models file and settings for `.env`.
//!
//! It only ever adds: an entry, a key or a default model that the operator already has stays as it is.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{anyhow, ensure};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Report;
use super::staged::Staged;
use crate::cards::{self, ModelConfig};
use crate::cli::dotenv;
use crate::domain::Env;
use crate::llm::{Models, PROVIDERS, Provider};

/// Stands where a key is still missing. With no value at all, the bot would refuse to start.
const KEY_TO_FILL_IN: &str = "replace-with-your-key";

/// Has no `Debug`, because it holds keys.
pub struct Change {
    /// For `.env`.
    pub settings: BTreeMap<String, String>,
    /// The new models file, if anything was added.
    pub file: Option<Staged>,
}

#[derive(Serialize)]
struct Entry {
    provider: Option<&'static str>,
    base_url: Option<String>,
    api_key_env: Option<String>,
    model: String,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    extra_body: toml::Table,
}

/// `wanted` names the models that the imported personas use.
pub fn prepare(
    source: &Path,
    wanted: &[String],
    env: &Env,
    home: &Path,
    report: &mut Report,
) -> anyhow::Result<Change> {
    let configs = cards::read_model_configs(source).map_err(|error| anyhow!("{}: {error}", source.display()))?;
    ensure!(
        !configs.is_empty(),
        "{} lists no `config_name`. Give --models AgentScope's model_configs.json.",
        source.display()
    );
    let path = home.join(env.text("MODELS_FILE").unwrap_or("models.toml"));
    let before = dotenv::read(&path)?;
    // A mistake in the file is reported further down, by the parser that knows not to quote it.
    let listed: toml::Table = before.parse().unwrap_or_default();
    let listed = listed.get("models").and_then(toml::Value::as_table).cloned().unwrap_or_default();

    let mut keys = Keys { env, settings: BTreeMap::new(), picks_default: lacks_default(env) };
    let (mut text, mut seen, mut added) = (before.clone(), HashSet::new(), Vec::new());
    for config in &configs {
        let Some(name) = config.name.as_ref().filter(|&name| seen.insert(name)) else {
            report.notes.push("Skipped a model whose `config_name` is missing, repeated or not plain text.".to_owned());
            continue;
        };
        let mut entry = match Entry::of(name, config, &mut report.notes) {
            Ok(entry) => entry,
            Err(reason) => {
                report.notes.push(format!("Skipped the model “{name}”: {reason}."));
                continue;
            }
        };
        if let Some(kept) = listed.get(name) {
            report.notes.push(format!("Kept the model “{name}” that {} already has, and its key.", path.display()));
            let variable = kept.get("api_key_env").and_then(toml::Value::as_str);
            if let Some(variable) = variable.filter(|variable| env.text(variable) == Some(KEY_TO_FILL_IN)) {
                report.notes.push(format!("“{name}” will not answer until you set {variable} in .env."));
            }
            continue;
        }
        entry.api_key_env = keys.place(name, config, &entry, report);
        text += if text.is_empty() {
            ""
        } else if text.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        text += &toml::to_string(&BTreeMap::from([("models", BTreeMap::from([(name, entry)]))]))?;
        report.lines.push(format!("Added the model “{name}” to {}", path.display()));
        added.push(name);
    }

    let mut missing: Vec<_> =
        wanted.iter().filter(|&name| !added.contains(&name) && !listed.contains_key(name)).collect();
    missing.sort();
    missing.dedup();
    report
        .notes
        .extend(missing.iter().map(|name| format!("There is no model “{name}”, so the default stands in for it.")));
    let default = wanted.iter().find(|name| added.contains(name)).or(added.first().copied());
    if let Some(default) = default.filter(|_| keys.picks_default) {
        keys.settings.insert("LLM_MODEL".to_owned(), default.clone());
        report.lines.push(format!("Made “{default}” the default model: LLM_MODEL in .env"));
    }
    let file = (text != before).then(|| stage(&path, &text)).transpose()?;
    Ok(Change { settings: keys.settings, file })
}

impl Entry {
    /// The error says why Teahouse cannot call this model.
    fn of(name: &str, config: &ModelConfig, notes: &mut Vec<String>) -> Result<Self, String> {
        let (mut model, mut base_url) = (config.model.as_deref(), config.address.clone());
        let provider = match config.kind.as_str() {
            "openai_chat" | "openai" => {
                model = model.or(Some(name));
                // With an address it is somebody else's server, which must never be sent an OpenAI key.
                base_url.is_none().then_some("openai")
            }
            "dashscope_chat" | "tongyi_chat" => Some("dashscope"),
            "gemini_chat" => Some("gemini"),
            "anthropic_chat" => Some("anthropic"),
            "ollama_chat" => {
                base_url = base_url.as_deref().map(ollama_url);
                Some("ollama")
            }
            "zhipuai_chat" => {
                base_url.get_or_insert_with(|| "https://open.bigmodel.cn/api/paas/v4".to_owned());
                None
            }
            "yi_chat" => {
                base_url.get_or_insert_with(|| "https://api.lingyiwanwu.com/v1".to_owned());
                None
            }
            "litellm_chat" => {
                let routed = model.and_then(|model| model.split_once('/'));
                let routed = routed.and_then(|(provider, model)| Some((Provider::named(provider)?, model)));
                let (provider, own_name) =
                    routed.ok_or("its `model_name` does not start with a provider that Teahouse knows")?;
                model = Some(own_name);
                Some(provider.name)
            }
            "post_api_chat" if base_url.as_ref().is_some_and(|url| url.contains("/chat/completions")) => None,
            "post_api_chat" => return Err("its `api_url` is not an OpenAI-compatible /chat/completions".to_owned()),
            other => return Err(format!("`model_type` “{other}” is not a chat model that Teahouse can call")),
        };
        let model = model.ok_or("it has no `model_name`")?.to_owned();
        let (extra_body, skipped) = extra_body(&config.parameters, provider == Some("ollama"));
        if !skipped.is_empty() {
            notes.push(format!("Skipped these parameters of “{name}”, which cannot be sent: {}.", skipped.join(", ")));
        }
        Ok(Self { provider, base_url, api_key_env: None, model, extra_body })
    }
}

/// Decides which variable holds each model's key.
struct Keys<'a> {
    env: &'a Env,
    settings: BTreeMap<String, String>,
    /// Whether this import chooses the default model. If not, setting a provider's usual variable could change it.
    picks_default: bool,
}

impl Keys<'_> {
    /// Returns the variable, or `None` if the model goes without a key.
    fn place(&mut self, name: &str, config: &ModelConfig, entry: &Entry, report: &mut Report) -> Option<String> {
        let written = config.key.as_ref().map(ExposeSecret::expose_secret);
        let key = written.filter(|key| !is_placeholder(key));
        let lack = if written.is_some() { "only a placeholder for a key" } else { "no key" };
        let is_own_server = entry.base_url.as_ref().is_some_and(|url| url.starts_with("http://"));
        if key.is_none() && (is_own_server || entry.provider == Some("ollama")) {
            report.notes.extend(written.map(|_| format!("“{name}” has {lack}, so it is called without one.")));
            return None;
        }

        let provider = entry.provider.and_then(Provider::named).filter(|_| entry.base_url.is_none());
        let usual = provider.and_then(|provider| provider.key_variable).filter(|variable| match self.value(variable) {
            Some(held) => key.is_none_or(|key| key == held || held == KEY_TO_FILL_IN),
            None => self.picks_default,
        });
        let variable = usual.map_or_else(|| self.own_variable(name, key), str::to_owned);
        match (key, self.value(&variable).filter(|&held| held != KEY_TO_FILL_IN)) {
            (None, Some(_)) => report.notes.push(format!("“{name}” has {lack}, so it uses your {variable}.")),
            (None, None) => {
                report.notes.push(format!("“{name}” has {lack}. It will not answer until you set {variable} in .env."));
                self.settings.insert(variable.clone(), KEY_TO_FILL_IN.to_owned());
            }
            (Some(key), _) => {
                report.lines.push(format!("Put the key of “{name}” in .env as {variable}"));
                self.settings.insert(variable.clone(), key.to_owned());
            }
        }
        Some(variable)
    }

    /// One that is free, or holds this very key.
    fn own_variable(&self, name: &str, key: Option<&str>) -> String {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let first = ["model"].into_iter().chain(words).chain(["key"]).collect::<Vec<_>>().join("_").to_uppercase();
        let (mut variable, mut number) = (first.clone(), 1);
        while self.value(&variable).is_some_and(|held| Some(held) != key) {
            number += 1;
            variable = format!("{first}_{number}");
        }
        variable
    }

    fn value(&self, variable: &str) -> Option<&str> {
        self.settings.get(variable).map(String::as_str).or_else(|| self.env.text(variable))
    }
}

/// Whether the settings choose no model. A provider's key alone does, if it is the only one and has a default model.
fn lacks_default(env: &Env) -> bool {
    let is_set = |variable| env.text(variable).is_some();
    let with_key: Vec<_> = PROVIDERS.iter().filter(|provider| provider.key_variable.is_some_and(is_set)).collect();
    !["LLM_MODEL", "LLM_PROVIDER", "LLM_BASE_URL", "LLM_API_KEY"].into_iter().any(is_set)
        && !matches!(with_key[..], [Provider { default_model: Some(_), .. }])
}

/// Such as `xxx`, `sk-****`, `EMPTY`, `{your_api_key}` and `你的密钥`.
fn is_placeholder(key: &str) -> bool {
    let key = key.to_lowercase();
    let bare = key.trim_start_matches("sk-");
    bare.chars().all(|c| "x*._-".contains(c))
        || bare.contains(|c: char| !c.is_ascii_graphic() || "{}<>".contains(c))
        || matches!(bare, "empty" | "none" | "api_key")
        || (bare.contains("your") && bare.contains("key"))
}

/// Ollama's own client takes a bare host, and its OpenAI-compatible routes lie under `/v1`.
fn ollama_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    match (host.contains("://"), host.contains(':')) {
        (true, _) => format!("{host}/v1"),
        (false, true) => format!("http://{host}/v1"),
        (false, false) => format!("http://{host}:11434/v1"),
    }
}

/// The parameters that can be sent, and the names of the rest.
fn extra_body(parameters: &Map<String, Value>, is_ollama: bool) -> (toml::Table, Vec<&str>) {
    const NUMBERS: [&str; 7] =
        ["temperature", "top_p", "top_k", "max_tokens", "seed", "frequency_penalty", "presence_penalty"];
    const FILLED_IN: [&str; 6] = ["model", "messages", "stream", "system", "result_format", "incremental_output"];
    let (mut body, mut skipped) = (toml::Table::new(), Vec::new());
    for (written, value) in parameters.iter().filter(|(name, _)| !FILLED_IN.contains(&name.as_str())) {
        let name = if written == "num_predict" { "max_tokens" } else { written };
        let value = match value.as_str().filter(|_| NUMBERS.contains(&name)) {
            Some(quoted) => {
                quoted.trim().parse().ok().filter(|value: &toml::Value| value.is_integer() || value.is_float())
            }
            None => serde_json::from_value(value.clone()).ok(),
        };
        // Ollama's other options exist only in its own API.
        match value.filter(|_| !is_ollama || name == "stop" || (NUMBERS.contains(&name) && name != "top_k")) {
            Some(value) => _ = body.insert(name.to_owned(), value),
            None => skipped.push(written.as_str()),
        }
    }
    (body, skipped)
}

/// Refuses a file that the bot would refuse. Other settings are not this import's concern, so all count as given.
fn stage(path: &Path, text: &str) -> anyhow::Result<Staged> {
    let staged = Staged::new(path, text.as_bytes())?;
    let draft = staged.path().to_string_lossy();
    let file: toml::Table = text.parse().unwrap_or_default();
    let entries = file.get("models").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
    let keys = entries.filter_map(|entry| entry.get("api_key_env")?.as_str());
    let keys = keys.chain(PROVIDERS.iter().filter_map(|provider| provider.key_variable)).map(|name| (name, "given"));
    let env: Env = keys.chain([("LLM_PROVIDER", "ollama"), ("LLM_MODEL", "given"), ("MODELS_FILE", &draft)]).collect();
    if let Err(error) = Models::from_env(&env) {
        let problem = error.to_string().replace(&*draft, &path.to_string_lossy());
        return Err(anyhow!(
            "Nothing was changed, because the models file would not load with these models added: {problem}"
        ));
    }
    drop(draft);
    Ok(staged)
}
