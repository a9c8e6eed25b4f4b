//! The chat completions API that nearly every server speaks. Sends the least that works, and reads leniently.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::event::{Event, Finish};
use super::never_blank;
use super::tools::{self, Tooling};
use crate::domain::{Message, Picture, Prompt, Role, Usage};

/// Has no cap on the reply, because servers disagree on that field's name. The reader has one of its own.
pub fn body(prompt: &Prompt, pictures: &[Picture], tooling: &Tooling<'_>) -> Value {
    let mut messages = Vec::new();
    if !prompt.system.trim().is_empty() {
        messages.push(json!({"role": "system", "content": prompt.system}));
    }
    let mut conversation = prompt.conversation();
    if let Some(last) = conversation.last_mut() {
        last.text += &tooling.retold;
    }
    messages.extend(conversation.into_iter().map(|Message { role, text }| {
        let role = if role == Role::User { "user" } else { "assistant" };
        // Not with `json!`, which would copy the whole history once more.
        let content = if text.trim().is_empty() { never_blank(&text).to_owned() } else { text };
        Value::from_iter([("role", role.to_owned()), ("content", content)])
    }));
    if let Some(last) = messages.last_mut().filter(|_| !pictures.is_empty()) {
        let text = json!({"type": "text", "text": last["content"]});
        last["content"] = std::iter::once(text).chain(pictures.iter().map(picture_part)).collect();
    }
    let mut body = json!({"stream_options": {"include_usage": true}});
    body["messages"] = messages.into();
    if tooling.has_tools() {
        tools::openai::add_tools(&mut body, tooling);
    }
    body
}

/// Moves the system text to the start of the first user message. Returns whether there was any.
pub fn fold_system_message(body: &mut Value) -> bool {
    let Some(messages) = body["messages"].as_array_mut() else { return false };
    let [system, first, ..] = messages.as_mut_slice() else { return false };
    let Some(text) = system["content"].as_str().filter(|_| system["role"] == "system") else { return false };
    match &mut first["content"] {
        Value::String(content) => *content = format!("{text}\n\n{content}"),
        Value::Array(parts) => parts.insert(0, json!({"type": "text", "text": format!("{text}\n\n")})),
        _ => return false,
    }
    messages.remove(0);
    true
}

/// `None` if `data` is no event of this API. Only a request with tools has a use for the pieces of reasoning.
pub fn read_event(data: &str, has_tools: bool) -> Option<Event> {
    if data.trim() == "[DONE]" {
        return Some(Event { finish: Some(Finish::Complete), ..Event::default() });
    }
    // Gemini wraps its errors in an array.
    let parsed = if data.starts_with('[') {
        serde_json::from_str(data).map(|[completion]: [Completion; 1]| completion)
    } else {
        serde_json::from_str(data)
    };
    let Completion { choices, usage, x_groq, error } = parsed.ok()?;
    let choice = choices.into_iter().flatten().next().unwrap_or_default();
    let output = match (choice.delta.filter(|delta| choice.message.is_none() || delta.has_output()), choice.message) {
        (Some(delta), _) => Some(delta.into_event(false, has_tools)),
        (None, message) => message.map(|message| message.into_event(true, has_tools)),
    };
    // OpenRouter's own reason for this is only `stop` or `error`.
    let bad_call = choice.native_finish_reason.as_str().filter(|reason| *reason == "MALFORMED_FUNCTION_CALL");
    let reason = bad_call.or(choice.finish_reason.as_deref());
    Some(Event {
        usage: [&usage, &choice.usage, &x_groq["usage"]].into_iter().find_map(read_usage),
        finish: if error.is_some() { Some(Finish::Error) } else { reason.and_then(Finish::from_reason) },
        ..output.unwrap_or_default()
    })
}

/// Counts are read as any JSON, so that an odd one cannot cost the text beside it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Value,
    x_groq: Value,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Output>,
    /// All of the reply so far. It comes from a server that ignores `stream`, and from Perplexity beside each `delta`.
    message: Option<Output>,
    finish_reason: Option<String>,
    native_finish_reason: Value,
    /// Where Kimi puts it.
    usage: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    content: Value,
    refusal: Value,
    #[serde(deserialize_with = "even_if_null")]
    reasoning_content: Option<Value>,
    reasoning: Value,
    reasoning_details: Value,
    tool_calls: Value,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Output {
    fn has_output(&self) -> bool {
        let texts = [&self.content, &self.refusal].map(all_text);
        self.tool_calls.get(0).is_some() || !self.thoughts().is_empty() || texts.iter().any(|text| !text.is_empty())
    }

    /// A server may send the same reasoning in more than one place.
    fn thoughts(&self) -> String {
        let places = self.reasoning_content.iter().chain([&self.reasoning, &self.reasoning_details]);
        places.map(all_text).max_by_key(String::len).unwrap_or_default()
    }

    fn into_event(self, is_whole: bool, has_tools: bool) -> Event {
        let mut hidden = self.thoughts();
        let Self { content, refusal, reasoning_content, reasoning, reasoning_details, tool_calls } = self;
        let mut pieces = Vec::new();
        if has_tools {
            pieces = tools::openai::reasoning_pieces(reasoning_content.as_ref(), &reasoning, &reasoning_details);
        }
        pieces.extend(tools::openai::call_pieces(tool_calls, is_whole));
        let mut refusal = all_text(&refusal);
        let mut text = String::new();
        match content {
            Value::String(content) => text = content,
            Value::Array(parts) => {
                for part in &parts {
                    match part["type"].as_str() {
                        Some("text" | "output_text") => text += &all_text(part),
                        Some("refusal") => refusal += &all_text(part),
                        _ => hidden += &all_text(part),
                    }
                }
            }
            _ => {}
        }
        let declines = !refusal.trim().is_empty();
        Event { text, hidden: hidden + &refusal, pieces, is_whole, declines, ..Event::default() }
    }
}

/// The text of a string, a content part or a list of parts. Mistral puts a list inside its `thinking` part.
fn all_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(all_text).collect(),
        Value::Object(_) => ["text", "thinking", "summary", "refusal"].map(|field| all_text(&value[field])).concat(),
        _ => String::new(),
    }
}

fn read_usage(counts: &Value) -> Option<Usage> {
    counts.as_object()?;
    let first = |places: &[&str]| places.iter().find_map(|place| counts.pointer(place)?.as_u64()).unwrap_or(0);
    let input = first(&["/prompt_tokens", "/input_tokens"]);
    let cached = first(&["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"]);
    // Reasoning is paid for, and some providers count it only in the total.
    let rest_of_total = first(&["/total_tokens"]).saturating_sub(input);
    let output = first(&["/completion_tokens", "/output_tokens"]).max(rest_of_total);
    // Azure can report more cached tokens than the prompt had.
    Some(Usage { input, cached: cached.min(input), output })
}

fn picture_part(picture: &Picture) -> Value {
    let url = format!("data:{};base64,{}", picture.media_type, BASE64_STANDARD.encode(&picture.bytes));
    json!({"type": "image_url", "image_url": {"url": url}})
}
