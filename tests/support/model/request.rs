//! One request: checked against every provider's rules, and kept for the test to read.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tokio::sync::watch;

use super::tools::{self, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

#[derive(Debug)]
pub struct Request {
    pub api: Api,
    pub arrived: Instant,
    pub headers: HeaderMap,
    pub body: Value,
    pub model: String,
    pub system: String,
    /// Without the system message and the rounds.
    pub messages: Vec<Message>,
    /// The calls and results that follow the messages.
    pub rounds: Vec<Round>,
    tools: Vec<String>,
    pub images: Vec<Image>,
    /// Four ASCII characters, or one of any other kind, count as a token.
    pub tokens: u64,
    /// How many of them Anthropic's prompt cache held.
    pub cached_tokens: u64,
    blocks: Vec<Block>,
    pub(super) progress: watch::Sender<Progress>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// `user` or `assistant`.
    pub role: String,
    /// Its text blocks, with nothing put between them.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The whole script was sent.
    Completed,
    /// The client hung up first.
    Abandoned,
}

#[derive(Debug, Default)]
pub(super) struct Progress {
    pub text_sent: Vec<Instant>,
    pub outcome: Option<Outcome>,
}

/// The prompt up to the end of one content block.
#[derive(Debug)]
struct Block {
    prefix: u64,
    tokens: u64,
    breakpoint: bool,
}

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const CACHE_MINIMUM_TOKENS: u64 = 1024;
const CACHE_LOOKBACK_BLOCKS: usize = 20;

impl Request {
    /// The system text, every message and every round.
    pub fn text(&self) -> String {
        let rounds = self.rounds.iter().flat_map(|round| {
            let calls = round.calls.iter().map(|call| format!("{} {}\n{}", call.name, call.arguments, call.result));
            std::iter::once(round.text.clone()).chain(calls)
        });
        let texts = self.messages.iter().map(|message| message.text.clone()).chain(rounds);
        texts.fold(self.system.clone(), |whole, text| whole + "\n\n" + &text)
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        self.tools.clone()
    }

    /// The text of every result, in order.
    pub fn tool_results(&self) -> Vec<String> {
        self.rounds.iter().flat_map(|round| &round.calls).map(|call| call.result.clone()).collect()
    }

    /// Whether `tool_choice` forbids calls.
    pub fn must_answer(&self) -> bool {
        self.body["tool_choice"] == "none" || self.body["tool_choice"]["type"] == "none"
    }

    /// The last message before any rounds, which is always the user's.
    pub fn last(&self) -> &str {
        self.messages.last().map_or("", |message| &message.text)
    }

    /// Whether the system text begins "You are NAME" or "你是NAME".
    pub fn is_for(&self, name: &str) -> bool {
        let rest = self.introduction().and_then(|text| text.strip_prefix(name));
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
    }

    /// What follows "You are" or "你是", up to the first punctuation mark or bracket.
    pub fn persona(&self) -> Option<&str> {
        self.introduction()?.split([',', '.', ':', ';', '(', '\n', '，', '。', '：', '；', '（']).next().map(str::trim)
    }

    /// When each chunk of text so far was handed to the socket.
    pub fn text_sent(&self) -> Vec<Instant> {
        self.progress.borrow().text_sent.clone()
    }

    /// Waits until the reply is over.
    pub async fn ended(&self) -> Outcome {
        let mut progress = self.progress.subscribe();
        let ended = progress.wait_for(|progress| progress.outcome.is_some()).await;
        ended.ok().and_then(|progress| progress.outcome).expect("the request holds its own sender")
    }

    pub(super) fn parse(api: Api, headers: HeaderMap, body: &[u8], arrived: Instant) -> Result<Self, String> {
        let body: Value = serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))?;
        check_parameters(api, &headers, &body)?;
        let mut request = Self {
            api,
            arrived,
            headers,
            body: Value::Null,
            model: body["model"].as_str().filter(|model| !model.is_empty()).ok_or("model is required")?.to_owned(),
            system: String::new(),
            messages: Vec::new(),
            rounds: Vec::new(),
            tools: tools::read_offer(api, &body)?,
            images: Vec::new(),
            tokens: 0,
            cached_tokens: 0,
            blocks: Vec::new(),
            progress: watch::Sender::default(),
        };
        for tool in tools::list(&body["tools"]) {
            request.add_json(tool);
        }
        if let Some(system) = body.get("system") {
            request.system = request.read_content("system", system)?;
        }
        if let Some(choice) = body.get("tool_choice") {
            // Changing it loses the messages' part of the cache.
            request.add_block(choice.to_string(), 0, false);
        }
        let messages = body["messages"].as_array().ok_or("messages is required")?;
        let (messages, rounds) =
            messages.split_at(messages.iter().position(tools::has_calls).unwrap_or(messages.len()));
        for (index, message) in messages.iter().enumerate() {
            let only_role_and_content = message.as_object().is_some_and(|fields| fields.len() == 2);
            require(only_role_and_content, "a message has a role and content, and no name or other field")?;
            let role = message["role"].as_str().unwrap_or_default();
            let text = request.read_content(role, &message["content"])?;
            if api == Api::OpenAi && index == 0 && role == "system" {
                request.system = text;
                continue;
            }
            let due = ["user", "assistant"][request.messages.len() % 2];
            require(role == due, "after one system message, roles must alternate, starting with user")?;
            request.messages.push(Message { role: role.to_owned(), text });
        }
        require(request.messages.len() % 2 == 1, "the last message must be the user's")?;
        request.rounds = tools::read_rounds(api, rounds)?;
        require(rounds.is_empty() || !request.tools.is_empty(), "calls and results need a list of tools")?;
        for message in rounds {
            let blocks = message["content"].as_array().map_or(std::slice::from_ref(message), Vec::as_slice);
            for block in blocks {
                request.add_json(block);
            }
        }
        require(request.blocks.iter().filter(|block| block.breakpoint).count() <= 4, "over 4 cache breakpoints")?;
        Ok(Self { body, ..request })
    }

    /// Anthropic's rule: each breakpoint stores its prefix, and looks back over whole blocks for one stored earlier.
    pub(super) fn use_cache(&self, stored: &mut HashSet<u64>) -> u64 {
        let breakpoints = || self.blocks.iter().enumerate().filter(|(_, block)| block.breakpoint);
        let candidates = breakpoints().flat_map(|(at, _)| self.blocks[..=at].iter().rev().take(CACHE_LOOKBACK_BLOCKS));
        let hit = candidates.filter(|block| stored.contains(&block.prefix)).map(|block| block.tokens).max();
        let large = breakpoints().filter(|(_, block)| block.tokens >= CACHE_MINIMUM_TOKENS);
        stored.extend(large.map(|(_, block)| block.prefix));
        hit.unwrap_or(0)
    }

    fn introduction(&self) -> Option<&str> {
        self.system.strip_prefix("You are ").or_else(|| self.system.strip_prefix("你是")).map(str::trim_start)
    }

    fn read_content(&mut self, role: &str, content: &Value) -> Result<String, String> {
        if let Some(text) = content.as_str() {
            self.add_text(role, text, false)?;
            return Ok(text.to_owned());
        }
        let mut texts = Vec::new();
        for part in content.as_array().filter(|parts| !parts.is_empty()).ok_or("a message has no content")? {
            let breakpoint = part.get("cache_control").is_some();
            require(!breakpoint || self.api == Api::Anthropic, "unknown field: cache_control")?;
            if part["type"] == "text" {
                let text = part["text"].as_str().unwrap_or_default();
                self.add_text(role, text, breakpoint)?;
                texts.push(text);
            } else {
                require(role == "user", "only the user may send a picture")?;
                let image = read_image(self.api, part).ok_or("a content part is neither text nor a valid picture")?;
                self.add_block((role, &image.bytes), 1000, breakpoint);
                self.images.push(image);
            }
        }
        Ok(texts.concat())
    }

    fn add_text(&mut self, role: &str, text: &str, breakpoint: bool) -> Result<(), String> {
        require(!text.trim().is_empty(), "text content must not be empty")?;
        self.add_block((role, text), count_tokens(text), breakpoint);
        Ok(())
    }

    fn add_json(&mut self, block: &Value) {
        let mut block = block.clone();
        let breakpoint = block.as_object_mut().and_then(|fields| fields.shift_remove("cache_control")).is_some();
        let json = block.to_string();
        self.add_block(&json, count_tokens(&json), breakpoint);
    }

    fn add_block(&mut self, content: impl Hash, tokens: u64, breakpoint: bool) {
        self.tokens += tokens;
        if self.api == Api::Anthropic {
            let mut hasher = DefaultHasher::new();
            (&self.model, self.blocks.last().map(|block| block.prefix), content).hash(&mut hasher);
            self.blocks.push(Block { prefix: hasher.finish(), tokens: self.tokens, breakpoint });
        }
    }
}

pub fn count_tokens(text: &str) -> u64 {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<u64>().div_ceil(4)
}

fn check_parameters(api: Api, headers: &HeaderMap, body: &Value) -> Result<(), String> {
    let header_is = |name, value| headers.get(name).is_some_and(|found| found == value);
    require(header_is("content-type", "application/json"), "the content type must be application/json")?;
    require(body["stream"] == true, "this model only streams")?;
    let hottest = if api == Api::OpenAi { 2.0 } else { 1.0 };
    let in_range = |value: &Value| value.as_f64().is_some_and(|value| (0.0..=hottest).contains(&value));
    require(body.get("temperature").is_none_or(in_range), "temperature is out of range")?;
    if api == Api::OpenAi {
        return require(body.get("system").is_none(), "unknown field: system");
    }
    require(header_is("anthropic-version", "2023-06-01"), "the anthropic-version header is required")?;
    require(body["max_tokens"].as_u64().is_some_and(|cap| cap > 0), "max_tokens is required")?;
    require(body.get("stream_options").is_none(), "unknown field: stream_options")
}

fn read_image(api: Api, part: &Value) -> Option<Image> {
    let source = &part["source"];
    let (media_type, data) = match (api, part["type"].as_str()?) {
        (Api::OpenAi, "image_url") => {
            part["image_url"]["url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")?
        }
        (Api::Anthropic, "image") if source["type"] == "base64" => {
            (source["media_type"].as_str()?, source["data"].as_str()?)
        }
        _ => return None,
    };
    let bytes = BASE64_STANDARD.decode(data).ok()?;
    MEDIA_TYPES.contains(&media_type).then(|| Image { media_type: media_type.to_owned(), bytes })
}

pub(super) fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}
