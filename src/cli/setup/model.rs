//! The model step of `setup`. It always decides all four `LLM_` settings that choose the default model, so that none
//! left from an earlier choice can contradict the new one, or send a key to the wrong server.

use anyhow::Context;

use super::dialogue::Dialogue;
use super::ollama::{self, Ollama};
use super::{Changes, save, with_changes};
use crate::cli::{print, trial};
use crate::domain::Env;
use crate::llm::{Models, PROVIDERS, Provider};

const DASHSCOPE_REGIONS: [(&str, &str); 4] = [
    ("Beijing", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
    ("Singapore", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    ("Virginia", "https://dashscope-us.aliyuncs.com/compatible-mode/v1"),
    ("Hong Kong", "https://cn-hongkong.dashscope.aliyuncs.com/compatible-mode/v1"),
];
/// With `LLM_API_KEY` unset, a provider's key that happens to be there would go to `LLM_BASE_URL`.
const NO_KEY: &str = "no-key-needed";

#[derive(Default)]
struct Choice {
    provider: Option<&'static Provider>,
    base_url: String,
    key: String,
    model: String,
}

/// The answers of a failed attempt, so that only the wrong one need be typed again.
struct Draft {
    settings: Env,
    provider: Option<&'static str>,
    /// Only one that was typed just now. One from `.env` may hold a password, and is not shown.
    address: Option<String>,
}

/// Returns what it saved.
pub async fn choose(dialogue: &mut Dialogue, env: &Env) -> anyhow::Result<Changes> {
    let mut draft = Draft { settings: env.clone(), provider: None, address: None };
    loop {
        let changes = ask(dialogue, env, &mut draft).await?;
        let trial = with_changes(env, &changes);
        if works(&trial).await || save_anyway(dialogue)? {
            if let Some(tokens) = env.text("LLM_CONTEXT_TOKENS").filter(|_| !changes.is_empty()) {
                print(&format!("LLM_CONTEXT_TOKENS stays at {tokens}. Lower it if this model's window is smaller."));
            }
            if let Some(prices) = env.text("LLM_PRICES").filter(|_| !changes.is_empty()) {
                print(&format!(
                    "Warning: LLM_PRICES stays at {prices}. If this model's prices differ, change it in .env, or the \
                     costs and MONTHLY_BUDGET will be counted wrongly."
                ));
            }
            return save(env, &changes).map(|()| changes);
        }
        draft.settings = trial;
    }
}

async fn ask(dialogue: &mut Dialogue, env: &Env, draft: &mut Draft) -> anyhow::Result<Changes> {
    let current = Models::from_env(env).ok().filter(|models| !models.default_model().is_builtin());
    let found = ollama::find(env).await.ok().map(|ollama| format!("running, with {}", ollama.models.join(", ")));

    let remark = |provider: &Provider| match provider.name {
        "dashscope" => "Qwen, from Alibaba Cloud",
        "ollama" => found.as_deref().unwrap_or("on your own machine; not found"),
        _ => "",
    };
    let mut choices: Vec<_> = PROVIDERS.iter().map(|provider| (provider.name, remark(provider))).collect();
    choices.push(("other", "any OpenAI-compatible server, such as llama.cpp or vLLM"));
    choices.extend(cfg!(feature = "builtin").then_some(("builtin", "a small model that needs no key; a first look")));
    choices.extend(current.as_ref().map(|models| ("keep", models.default_model().name())));
    let default = draft.provider.or(current.as_ref().map(|_| "keep")).or(found.as_ref().map(|_| "ollama"));

    loop {
        let (name, _) = choices[dialogue.choose("Provider", &choices, default)?];
        let address = draft.address.take().filter(|_| draft.provider == Some(name));
        let choice = match name {
            "keep" => return Ok(Changes::new()),
            "builtin" => return Ok(Choice::default().changes(name)),
            "other" => other_server(dialogue, &draft.settings, address.as_deref())?,
            "ollama" => match ollama::find(env).await {
                Ok(ollama) => local(dialogue, ollama)?,
                Err(problem) => {
                    print(&problem);
                    continue;
                }
            },
            _ => {
                let provider = Provider::named(name).context("every other choice is a provider")?;
                hosted(dialogue, &draft.settings, provider, address.as_deref())?
            }
        };
        (draft.provider, draft.address) = (Some(name), Some(choice.base_url.clone()));
        let provider = choice.provider.map_or("", |provider| provider.name);
        return Ok(choice.changes(provider));
    }
}

fn hosted(
    dialogue: &mut Dialogue,
    draft: &Env,
    provider: &'static Provider,
    address: Option<&str>,
) -> anyhow::Result<Choice> {
    let base_url = if provider.name == "dashscope" { region(dialogue, address)? } else { provider.base_url.to_owned() };
    let earlier = |name| draft.text(name).filter(|_| draft.text("LLM_PROVIDER") == Some(provider.name));
    let current_key = earlier("LLM_API_KEY").or(provider.key_variable.and_then(|name| draft.text(name)));
    let key = loop {
        if let Some(key) = dialogue.secret("API key", current_key)? {
            break key;
        }
    };
    let model = dialogue.require("Model, as the provider names it", earlier("LLM_MODEL").or(provider.default_model))?;
    Ok(Choice { provider: Some(provider), base_url, key, model })
}

fn region(dialogue: &mut Dialogue, earlier: Option<&str>) -> anyhow::Result<String> {
    print("A DashScope key works only in the region that issued it.");
    let choices = [DASHSCOPE_REGIONS.as_slice(), &[("other", "a workspace's own address")]].concat();
    let known = DASHSCOPE_REGIONS.iter().find(|&&(_, address)| earlier.is_none_or(|earlier| earlier == address));
    match DASHSCOPE_REGIONS.get(dialogue.choose("Region", &choices, Some(known.map_or("other", |&(name, _)| name)))?) {
        Some(&(_, address)) => Ok(address.to_owned()),
        None => dialogue.require("Address, ending in /compatible-mode/v1", earlier.filter(|_| known.is_none())),
    }
}

fn local(dialogue: &mut Dialogue, ollama: Ollama) -> anyhow::Result<Choice> {
    let choices: Vec<_> = ollama.models.iter().map(|model| (model.as_str(), "")).collect();
    let (model, _) = choices[dialogue.choose("Model", &choices, ollama.models.first().map(String::as_str))?];
    let (provider, model) = (Provider::named("ollama"), model.to_owned());
    Ok(Choice { provider, base_url: ollama.base_url, key: String::new(), model })
}

fn other_server(dialogue: &mut Dialogue, draft: &Env, address: Option<&str>) -> anyhow::Result<Choice> {
    let base_url = dialogue.require("Address, such as http://localhost:8080/v1", address)?;
    // A key is offered again only to the server that it was given for.
    let earlier = |name| draft.text(name).filter(|_| draft.text("LLM_BASE_URL") == Some(base_url.as_str()));
    let key = dialogue.secret("API key, if it needs one", earlier("LLM_API_KEY"))?.unwrap_or_else(|| NO_KEY.into());
    let model = dialogue.require("Model, as the server names it", earlier("LLM_MODEL"))?;
    Ok(Choice { provider: None, base_url, key, model })
}

impl Choice {
    fn changes(self, provider_name: &str) -> Changes {
        let Self { provider, base_url, key, model } = self;
        let is_usual_address = provider.is_some_and(|provider| provider.base_url == base_url);
        let mut changes = vec![
            ("LLM_PROVIDER", provider_name.to_owned()),
            ("LLM_BASE_URL", if is_usual_address { String::new() } else { base_url }),
            ("LLM_MODEL", model),
        ];
        match provider.and_then(|provider| provider.key_variable) {
            Some(variable) => changes.extend([(variable, key), ("LLM_API_KEY", String::new())]),
            None => changes.push(("LLM_API_KEY", key)),
        }
        changes
    }
}

async fn works(trial: &Env) -> bool {
    let outcome = match Models::from_env(trial) {
        Ok(models) if models.default_model().is_builtin() => Ok("It is downloaded at the first start.".to_owned()),
        Ok(models) => {
            print("Making a test call…");
            trial::call(models.default_model(), Vec::new()).await.outcome
        }
        Err(error) => Err(format!("{error:#}")),
    };
    let (Ok(report) | Err(report)) = &outcome;
    print(report);
    outcome.is_ok()
}

fn save_anyway(dialogue: &mut Dialogue) -> anyhow::Result<bool> {
    let choices = [("again", "change the answers"), ("save", "keep them although the check failed")];
    Ok(dialogue.choose("What now", &choices, Some("again"))? == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_provider_replaces_any_earlier_choice() {
        let stale = [("LLM_BASE_URL", "http://old.example"), ("LLM_API_KEY", "old"), ("LLM_MODEL", "old")];
        for provider in PROVIDERS {
            let key = provider.key_variable.map_or("", |_| "new").into();
            let choice =
                Choice { provider: Some(provider), base_url: provider.base_url.into(), key, model: "m".into() };
            let env = with_changes(&stale.into_iter().collect(), &choice.changes(provider.name));
            assert_eq!((env.text("LLM_BASE_URL"), env.text("LLM_API_KEY")), (None, None));
            assert_eq!(Models::from_env(&env).unwrap().default_model().name(), "m");
        }
    }

    #[test]
    fn the_first_region_is_the_providers_own_address() {
        assert_eq!(DASHSCOPE_REGIONS[0].1, Provider::named("dashscope").unwrap().base_url);
    }
}
