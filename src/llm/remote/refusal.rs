//! Sorts a provider's error into an [`LlmError`].
//!
//! Status and code decide where they can. Several providers send one generic code for an overflow, a wrong key and a bad
//! parameter alike, and then only the message tells them apart.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::complaint;
use super::endpoint::{Endpoint, read_start};
use crate::llm::LlmError;
use crate::llm::provider::Dialect;

pub struct Refusal {
    /// The response's status or, for an error inside a 200, its numeric code.
    status: Option<u64>,
    wait: Option<Duration>,
    /// Its codes and message in lower case, to search.
    words: String,
    /// The message alone, in lower case. Unlike `words`, it never holds an echo of the request.
    message: String,
    /// The field of the request that it blames.
    param: Option<String>,
    detail: String,
}

const BODY_BYTES: usize = 64 * 1024;

const NO_CREDIT: &[&str] = &[
    "arrearage",
    "allocationquota.freetieronly",
    "credit balance is too low",
    "billing_error",
    "insufficient balance",
    "insufficient credits",
    "exceeded_current_quota_error",
    "any credits",
    "all available credits",
    "spending limit",
    "key limit exceeded",
    "specified api usage limits",
    "余额不足",
];
const RATE_LIMIT: &[&str] =
    &["rate_limit", "limit_requests", "limit_burst_rate", "throttling", "resource_exhausted", "insufficient_quota"];
const RATE_LIMIT_MESSAGE: &[&str] =
    &["rate limit", "rate-limit", "too many requests", "per min", "per hour", "per day", "daily token", "(tpm)"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "maximum context length",
    "exceeds the context window",
    "range of input length should be",
    "prompt is too long",
    "input token count",
    "exceed_context_size_error",
];
const MODERATION: &[&str] = &[
    "data_inspection_failed",
    "datainspectionfailed",
    "content_filter",
    "content_policy_violation",
    "content exists risk",
    "moderation",
    "flagged",
    "content management policy",
    "inappropriate content",
    "prohibited_content",
    "sensitive content",
    "敏感内容",
];
const BAD_KEY: &[&str] = &["invalid_api_key", "authentication_error", "api key not valid", "valid api key"];
const BAD_MODEL: &[&str] = &["model_not_found", "model_not_supported", "model_decommissioned", "unknown_model"];

impl Refusal {
    pub async fn read(response: Response, endpoint: &Endpoint) -> Self {
        let (status, wait) = (response.status().as_u16(), wait_in_headers(response.headers()));
        let refusal = Self::parse(&read_start(response, BODY_BYTES).await, endpoint);
        let detail = format!("HTTP {status} {}", refusal.detail);
        Self { status: Some(status.into()), wait: wait.or(refusal.wait), detail, ..refusal }
    }

    /// From a body or an event. The error may be in an array, under `error` or `errors`, at the top, or not JSON at all.
    pub fn parse(text: &str, endpoint: &Endpoint) -> Self {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let error = outer.get("error").or(outer.get("errors").filter(|it| it.is_object())).unwrap_or(outer);
        let message = error["message"].as_str().or(error.as_str());
        // JSON of another shape is searched but not quoted, because some servers echo the request in it.
        let quotable = [&error["detail"], &error["detail"][0]["msg"]].into_iter().find_map(Value::as_str);
        let quotable = message.or(quotable).unwrap_or(if json.is_null() { text } else { "" });
        let with_codes = |message| {
            let codes = ["code", "type", "status", "param"].iter().filter_map(|field| error[field].as_str());
            // OpenRouter passes on what the provider behind it said.
            codes.chain([message]).chain(error["metadata"]["raw"].as_str()).collect::<Vec<_>>().join(": ")
        };
        let delay = error["details"].as_array().into_iter().flatten().find_map(|detail| detail["retryDelay"].as_str());
        Self {
            status: error["code"].as_u64().filter(|code| (400..600).contains(code)),
            wait: delay.and_then(|delay| seconds(delay.strip_suffix('s')?)),
            detail: endpoint.scrub(&with_codes(quotable)),
            words: with_codes(message.unwrap_or(text)).to_lowercase(),
            message: [quotable, error["metadata"]["raw"].as_str().unwrap_or_default()].join("\n").to_lowercase(),
            param: error["param"].as_str().map(String::from),
        }
    }

    pub fn mentions(&self, fragments: &[&str]) -> bool {
        complaint::has_any(&self.words, fragments)
    }

    /// Servers say so with 400, 404 or 500, so this is asked before [`Refusal::classify`].
    pub fn refuses_tools(&self) -> bool {
        complaint::is_about_having_tools(&self.message)
    }

    pub fn refuses_rounds(&self) -> bool {
        matches!(self.status, Some(400 | 404 | 422)) && complaint::is_about_rounds(&self.message)
    }

    /// The provider's words, fit for the log.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The longest reply that the account can pay for, if the request was refused for allowing a longer one.
    pub fn affordable_tokens(&self) -> Option<u64> {
        complaint::affordable_tokens(&self.message)
    }

    /// For an error inside a 200. A model that has begun to write has read its prompt, so the limit was the reply's.
    pub fn classify_in_reply(&self, dialect: Dialect, has_output: bool) -> LlmError {
        let is_about_reply = has_output || (complaint::is_bare_token_limit(&self.message) && !self.mentions(OVERFLOW));
        match self.classify(dialect) {
            LlmError::ContextOverflow if is_about_reply => LlmError::Length,
            error => error,
        }
    }

    pub fn classify(&self, dialect: Dialect) -> LlmError {
        let (wait, detail) = (self.wait, self.detail.clone());
        let bad_key = |detail| LlmError::BadKey { regional: dialect == Dialect::DashScope, detail };
        // A server's own trouble can be worded like a fault in the request.
        let says = |test: fn(&str) -> bool| matches!(self.status, None | Some(400 | 403 | 422)) && test(&self.message);
        let is_rate_limit =
            self.mentions(RATE_LIMIT) || says(|message| complaint::has_any(message, RATE_LIMIT_MESSAGE));
        let blames_model = self.param.as_deref() == Some("model") && self.status == Some(400);
        match self.status {
            // First, because its message quotes the tool's schema, which may hold any word.
            _ if self.mentions(&["tool_use_failed"]) => LlmError::BadCall(detail),
            _ if self.is_about_money(dialect) => LlmError::OutOfCredit(detail),
            // Before overflow, because a limit on tokens a minute is worded much like one.
            status if status == Some(429) || (status != Some(413) && is_rate_limit) => {
                LlmError::RateLimited { wait, detail }
            }
            status if status == Some(413) || self.mentions(OVERFLOW) || says(complaint::is_overflow) => {
                tracing::info!(detail, "the provider reported a limit on length");
                LlmError::ContextOverflow
            }
            _ if self.mentions(MODERATION) => {
                tracing::info!(detail, "the provider's content filter objected");
                LlmError::Moderated
            }
            status if status == Some(401) || self.mentions(BAD_KEY) => bad_key(detail),
            status if status == Some(404) || self.mentions(BAD_MODEL) => LlmError::UnknownModel(detail),
            _ if blames_model || says(complaint::is_about_model_name) => LlmError::UnknownModel(detail),
            _ if says(complaint::is_about_key) => bad_key(detail),
            Some(403) if !complaint::is_about_place(&self.message) => bad_key(detail),
            None if self.mentions(&["invalid_request_error"]) => LlmError::Refused(detail),
            None | Some(408 | 409 | 500..) => LlmError::Unavailable { wait, detail },
            Some(_) => LlmError::Refused(detail),
        }
    }

    fn is_about_money(&self, dialect: Dialect) -> bool {
        let by_dialect = match dialect {
            Dialect::OpenAi => self.mentions(&["insufficient_quota"]),
            // Its `insufficient_quota` is a limit on tokens a minute, which passes.
            Dialect::DashScope => false,
            // A rate limit says how long to wait, and a spending cap does not.
            Dialect::Anthropic => self.status == Some(429) && self.wait.is_none(),
        };
        by_dialect || self.status == Some(402) || self.mentions(NO_CREDIT)
    }
}

fn wait_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    if let Some(thousandfold) = header("retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    let value = header("retry-after")?;
    let until = |time: SystemTime| time.duration_since(SystemTime::now()).unwrap_or_default();
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
