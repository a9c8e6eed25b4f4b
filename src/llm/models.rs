//! Turns the operator's settings into models, or into an error that names the setting and the fix. Uses no network.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use url::Url;

#[cfg(feature = "builtin")]
use super::builtin::{embedder as builtin_embedder, model as builtin};
use super::model::Prices;
use super::models_file::Listed;
use super::provider::{Dialect, PROVIDERS, Provider};
use super::remote::{Endpoint, Remote};
use super::{Embedder, Model, http, models_file};
use crate::domain::{Env, SettingError};

pub struct Models {
    default: Arc<Model>,
    listed: BTreeMap<String, Arc<Model>>,
    embedder: Option<Arc<Embedder>>,
}

/// The settings that hold for every model.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub timeout: Duration,
    pub context_tokens: Option<usize>,
}

const TIMEOUT: Duration = Duration::from_mins(2);
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24);
const CONTEXT_TOKENS: usize = 8000;
pub(super) const FEWEST_CONTEXT_TOKENS: usize = 256;

impl Models {
    pub fn from_env(env: &Env) -> anyhow::Result<Self> {
        let limits = Limits::from_env(env)?;
        let embedding = env.text("EMBEDDING_MODEL");
        let entry = embedding.filter(|name| !name.eq_ignore_ascii_case("builtin"));
        let Listed { models: mut listed, embedder } = models_file::load(env, limits, entry)?;
        let embedder = match entry {
            Some(name) => Some(embedder.ok_or_else(|| unknown_embedder(name, &listed))?),
            None => embedding.map(|_| builtin_embedder(env)).transpose()?,
        };
        let has_server = env.text("LLM_PROVIDER").or(env.text("LLM_BASE_URL")).is_some();
        if entry.is_some() && entry == env.text("LLM_MODEL") && !has_server {
            let problem = "names the same entry as LLM_MODEL. Give the embedding model an entry of its own.";
            return Err(SettingError::new("EMBEDDING_MODEL", problem).into());
        }
        let expected = "input,output or input,output,cached: the prices of a million tokens, such as 0.4,1.2";
        let prices = env.parse_with("LLM_PRICES", expected, Prices::parse)?;
        let with_prices = |model: &Model| {
            // The prices may be left over from another model, and a built-in one is free.
            let prices = prices.filter(|_| !model.is_builtin()).or(model.prices);
            Arc::new(Model { prices, ..model.clone() })
        };
        let default = match env.text("LLM_MODEL").and_then(|name| listed.get_mut(name)) {
            Some(model) if !has_server => {
                *model = with_prices(model);
                Arc::clone(model)
            }
            _ => with_prices(&default_model(env, limits)?),
        };
        let models = Self { default, listed, embedder: embedder.map(Arc::new) };
        models.check_prices(env)?;
        Ok(models)
    }

    /// A budget cannot be kept if some call's cost is unknown. The built-in models are free.
    fn check_prices(&self, env: &Env) -> Result<(), SettingError> {
        let chat = self.listed.values().chain([&self.default]).filter(|it| it.prices.is_none() && !it.is_builtin());
        let embedder = self.embedder.iter().filter(|it| it.prices.is_none() && !it.is_builtin());
        let unpriced: BTreeSet<_> = chat.map(|it| it.name()).chain(embedder.map(|it| it.name())).collect();
        if unpriced.is_empty() || env.text("MONTHLY_BUDGET").is_none() {
            return Ok(());
        }
        let problem = format!(
            "is set, but these models have no prices: {}. Set LLM_PRICES for the default model, and `prices` for each \
             entry of the models file. A free model's are 0,0.",
            Vec::from_iter(unpriced).join(", ")
        );
        Err(SettingError::new("MONTHLY_BUDGET", problem))
    }

    /// `None` unless `EMBEDDING_MODEL` is set. Its entry of the models file is not among the other models.
    pub fn embedder(&self) -> Option<&Arc<Embedder>> {
        self.embedder.as_ref()
    }

    pub fn default_model(&self) -> &Arc<Model> {
        &self.default
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Model>> {
        self.listed.get(name).or((self.default.name() == name).then_some(&self.default))
    }

    /// The model of this name, or the default model if there is none.
    pub fn or_default(&self, name: Option<&str>) -> &Arc<Model> {
        name.and_then(|name| self.named(name)).unwrap_or(&self.default)
    }

    /// All that [`Models::named`] knows: the default first, then the models file's in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let default = self.default.name();
        std::iter::once(default).chain(self.listed.keys().map(String::as_str).filter(move |&name| name != default))
    }

    /// Downloads and loads the built-in model, if that is the default.
    pub async fn prepare(&self) -> anyhow::Result<()> {
        self.default.backend.prepare().await
    }
}

impl Limits {
    fn from_env(env: &Env) -> Result<Self, SettingError> {
        let timeout = env.parse_with("LLM_TIMEOUT", "a number of seconds above 0 and at most 86400", |text| {
            let timeout = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
            (!timeout.is_zero() && timeout <= LONGEST_TIMEOUT).then_some(timeout)
        })?;
        let expected = format!("a whole number of tokens, at least {FEWEST_CONTEXT_TOKENS}");
        let context_tokens = env.parse_with("LLM_CONTEXT_TOKENS", &expected, |text| {
            text.parse().ok().filter(|&tokens| tokens >= FEWEST_CONTEXT_TOKENS)
        })?;
        Ok(Self { timeout: timeout.unwrap_or(TIMEOUT), context_tokens })
    }

    /// For a model with no budget of its own. One raised for the default model must not overfill a small window.
    pub fn budget_within(self, provider: Option<&Provider>) -> usize {
        let window = provider.and_then(|provider| provider.context_tokens).unwrap_or(usize::MAX);
        self.context_tokens.unwrap_or(CONTEXT_TOKENS).min(window)
    }
}

/// The key in `variable`, if that is set.
pub(super) fn read_key(env: &Env, variable: &str) -> Result<Option<SecretString>, SettingError> {
    if env.text(variable).is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(SettingError::new(variable, "holds a space or a character that no key has. Copy the key again."));
    }
    Ok(env.secret(variable))
}

fn unknown_embedder(name: &str, listed: &BTreeMap<String, Arc<Model>>) -> SettingError {
    let entries = listed.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let entries = if entries.is_empty() { "none" } else { &entries };
    let problem = format!(
        "is {name:?}, which is no entry of the models file (it has {entries}). Add [models.{name:?}] there with a \
         `provider` and a `model`, set it to builtin, or unset it to search by words alone."
    );
    SettingError::new("EMBEDDING_MODEL", problem)
}

fn default_model(env: &Env, limits: Limits) -> Result<Model, SettingError> {
    if env.text("LLM_PROVIDER").is_some_and(|name| name.eq_ignore_ascii_case("builtin")) {
        return builtin(env, limits);
    }
    // The error leaves the value out, because an address can hold a password.
    let invalid = || SettingError::new("LLM_BASE_URL", format!("is not valid. Set it to {}.", http::ADDRESS_FORM));
    let base_url = env.text("LLM_BASE_URL").map(|text| http::parse_base_url(text).ok_or_else(invalid)).transpose()?;
    let provider = choose_provider(env, base_url.as_ref())?;
    let Some(base_url) = base_url.or(provider.map(Provider::url)) else {
        if env.text("LLM_API_KEY").is_some() {
            let fix = format!("Set LLM_PROVIDER to one of {}, or set LLM_BASE_URL.", Provider::names());
            return Err(SettingError::new("LLM_API_KEY", format!("is set, but not whose key it is. {fix}")));
        }
        return builtin(env, limits);
    };

    let key = default_key(env, provider, &base_url)?;
    let Some(model) = env.text("LLM_MODEL").or(provider.and_then(|provider| provider.default_model)) else {
        let server = provider.map_or("the server at LLM_BASE_URL", |provider| provider.name);
        return Err(SettingError::new("LLM_MODEL", format!("is not set. Set it to a model that {server} offers.")));
    };
    let dialect = provider.map_or(Dialect::OpenAi, |provider| provider.dialect);
    let endpoint = Endpoint::new(base_url, key, dialect);
    Ok(Model {
        name: model.to_owned(),
        context_tokens: limits.context_tokens.unwrap_or(limits.budget_within(provider)),
        vision: false,
        prices: None,
        backend: Arc::new(Remote::new(endpoint, model, limits.timeout)),
    })
}

/// The one that is named, else the one at the address, else the one whose key is set.
fn choose_provider(env: &Env, base_url: Option<&Url>) -> Result<Option<&'static Provider>, SettingError> {
    let named = env.parse_with("LLM_PROVIDER", &format!("one of {}, builtin", Provider::names()), Provider::named)?;
    let known = named.or(base_url.and_then(Provider::at));
    // A general key could be anybody's, so another key that happens to be set says nothing about where to send it.
    if known.is_some() || env.text("LLM_API_KEY").is_some() {
        return Ok(known);
    }
    let with_key = |provider: &'static Provider| {
        provider.key_variable.filter(|variable| env.text(variable).is_some()).map(|variable| (provider, variable))
    };
    let (providers, variables): (Vec<_>, Vec<_>) = PROVIDERS.iter().filter_map(with_key).unzip();
    if providers.len() <= 1 {
        return Ok(providers.first().copied());
    }
    let choices = providers.iter().map(|provider| provider.name).collect::<Vec<_>>().join(" or ");
    let other = if base_url.is_some() { ", or set LLM_API_KEY (to any word if the server needs no key)" } else { "" };
    let problem =
        format!("is not set, and there are several keys ({}). Set it to {choices}{other}.", variables.join(", "));
    Err(SettingError::new("LLM_PROVIDER", problem))
}

fn default_key(env: &Env, provider: Option<&Provider>, base_url: &Url) -> Result<Option<SecretString>, SettingError> {
    let general = read_key(env, "LLM_API_KEY")?;
    let Some(variable) = provider.and_then(|provider| provider.key_variable).filter(|_| general.is_none()) else {
        return Ok(general);
    };
    let key = read_key(env, variable)?;
    // A gateway in front of the provider may hold the key itself.
    if key.is_none() && Provider::at(base_url) == provider {
        return Err(SettingError::new(variable, "is not set. Set it, or LLM_API_KEY, to your key from that provider."));
    }
    Ok(key)
}

#[cfg(not(feature = "builtin"))]
fn builtin(_: &Env, _: Limits) -> Result<Model, SettingError> {
    let problem = format!(
        "must be one of {}, because this build has no built-in model. Set it and its key, set LLM_BASE_URL and \
         LLM_MODEL, or build with the `builtin` feature.",
        Provider::names()
    );
    Err(SettingError::new("LLM_PROVIDER", problem))
}

#[cfg(not(feature = "builtin"))]
fn builtin_embedder(_: &Env) -> Result<Embedder, SettingError> {
    let problem = "is builtin, but this build has no built-in model. Set it to an entry of the models file, unset it, or \
                   build with the `builtin` feature.";
    Err(SettingError::new("EMBEDDING_MODEL", problem))
}
