//! What a model is sent, in the one shape that every provider accepts, and what that costs.

use std::ops::AddAssign;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{ToolCalls, ToolRound, ToolSpec};

/// One system message, then roles that alternate strictly and start and end on [`Role::User`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub system: String,
    messages: Vec<Message>,
    /// Ends the last message. Whatever changes from turn to turn goes here, so that all before it can be cached.
    pub cue: String,
    /// Shown with the last message.
    pub pictures: Vec<Picture>,
    pub temperature: Option<f64>,
    /// How the reply should begin. The built-in model starts its turn with it, and repeats it in its output.
    pub opening: Option<String>,
    pub tools: Vec<ToolSpec>,
    /// The calls of this turn so far, which follow the cue.
    pub rounds: Vec<ToolRound>,
    /// The rounds are used up. The tools are still listed, because providers need them to read the rounds.
    pub must_answer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// What providers add around each message.
const MESSAGE_TOKENS: usize = 4;
/// What they add around each tool, and around each call with its result.
const TOOL_TOKENS: usize = 16;
/// About what a picture of 1024 pixels a side costs with the large providers.
const PICTURE_TOKENS: usize = 1100;

impl Prompt {
    pub fn new(system: impl Into<String>) -> Self {
        Self { system: system.into(), ..Self::default() }
    }

    /// Text in the role of the message before it joins that message. The first must be the user's.
    pub fn push(&mut self, role: Role, text: &str) {
        match self.messages.last_mut() {
            Some(last) if last.role == role => last.text.extend(["\n\n", text]),
            None if role == Role::Assistant => {
                self.push(Role::User, "…");
                self.push(role, text);
            }
            _ => self.messages.push(Message { role, text: text.to_owned() }),
        }
    }

    /// In all of its text.
    pub fn replace(&mut self, old: &str, new: &str) {
        for text in [&mut self.system, &mut self.cue].into_iter().chain(self.messages.iter_mut().map(|it| &mut it.text))
        {
            *text = text.replace(old, new);
        }
    }

    /// The messages before the cue, which the next request is likely to repeat.
    pub fn history(&self) -> &[Message] {
        &self.messages
    }

    /// The history with the cue in place.
    pub fn conversation(&self) -> Vec<Message> {
        let mut whole = Self { messages: self.messages.clone(), ..Self::default() };
        if !self.cue.is_empty() {
            whole.push(Role::User, &self.cue);
        } else if whole.messages.last().is_none_or(|last| last.role == Role::Assistant) {
            whole.push(Role::User, "…");
        }
        whole.messages
    }

    pub fn estimated_tokens(&self) -> usize {
        let texts = [&self.system, &self.cue].into_iter().chain(self.messages.iter().map(|message| &message.text));
        texts.map(|text| estimate_tokens(text) + MESSAGE_TOKENS).sum::<usize>()
            + self.pictures.len() * PICTURE_TOKENS
            + self.tools.iter().map(ToolSpec::estimated_tokens).sum::<usize>()
            + self.rounds.iter().map(ToolRound::estimated_tokens).sum::<usize>()
    }
}

impl ToolSpec {
    pub fn estimated_tokens(&self) -> usize {
        let texts = [&self.name, &self.description, &self.parameters.to_string()];
        texts.map(|text| estimate_tokens(text)).iter().sum::<usize>() + TOOL_TOKENS
    }
}

impl ToolRound {
    pub fn estimated_tokens(&self) -> usize {
        let ToolCalls { calls, echo } = &self.request;
        let echo = echo.to_string();
        let written = calls.iter().flat_map(|call| [&call.id, &call.name, &call.arguments]);
        let texts =
            [&self.text, &echo].into_iter().chain(written).chain(self.results.iter().map(|result| &result.text));
        texts.map(|text| estimate_tokens(text)).sum::<usize>() + MESSAGE_TOKENS + calls.len() * TOOL_TOKENS
    }
}

/// Tenths of a token for the character that starts with this byte. Tokenisers differ, so these err high: English prose
/// runs at about four characters a token, digits and punctuation at fewer, and Chinese at one or more.
fn weight(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b' ' => 3,
        0x80..0xC0 => 0,
        ..0xE0 => 6,
        0xE0..0xF0 => 10,
        0xF0.. => 20,
    }
}

/// Every prompt is weighed whole, and looking up is several times faster than branching.
static WEIGHTS: LazyLock<Vec<u8>> = LazyLock::new(|| (0..=u8::MAX).map(weight).collect());

pub fn estimate_tokens(text: &str) -> usize {
    let weights = &WEIGHTS[..=usize::from(u8::MAX)];
    text.bytes().map(|byte| usize::from(weights[usize::from(byte)])).sum::<usize>().div_ceil(10)
}

/// The longest start of `text` that fits in `tokens`.
pub fn clip_to_tokens(text: &str, tokens: usize) -> &str {
    // Most texts are far too short to need counting. No byte weighs more than a punctuation mark.
    if text.len().saturating_mul(weight(b'.').into()) <= tokens.saturating_mul(10) {
        return text;
    }
    let mut total = 0;
    // Only a character's first byte has weight, so that is where this stops.
    let first_over = text.bytes().position(|byte| {
        total += usize::from(weight(byte));
        total.div_ceil(10) > tokens
    });
    first_over.map_or(text, |end| &text[..end])
}

/// Tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, `cached` included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.output = self.output.saturating_add(other.output);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::{ToolCall, ToolResult};

    #[test]
    fn roles_alternate_from_user_to_user_whatever_is_pushed() {
        let mut prompt = Prompt::new("system");
        for (role, text) in [(Role::Assistant, "a"), (Role::User, "b"), (Role::User, "c"), (Role::Assistant, "d")] {
            prompt.push(role, text);
        }
        prompt.cue = "cue".into();
        let texts: Vec<_> = prompt.conversation().into_iter().map(|message| message.text).collect();
        assert_eq!(texts, ["…", "a", "b\n\nc", "d", "cue"]);
    }

    #[test]
    fn every_part_of_the_tools_and_the_rounds_is_counted() {
        let long = || "茶".repeat(1000);
        let tool = ToolSpec { name: "roll".into(), description: long(), parameters: json!({"description": long()}) };
        let call = ToolCall { arguments: long(), ..ToolCall::default() };
        let round = ToolRound {
            text: long(),
            request: ToolCalls { calls: vec![call], echo: json!({"reasoning": long()}) },
            results: vec![ToolResult { text: long(), is_error: false }],
        };
        assert_eq!((tool.estimated_tokens() / 100, round.estimated_tokens() / 100), (20, 40));
        let prompt = Prompt { tools: vec![tool], rounds: vec![round], ..Prompt::default() };
        assert_eq!(prompt.estimated_tokens() / 100, 60);
    }

    #[test]
    fn clipping_keeps_whole_characters_within_the_estimate() {
        assert_eq!(clip_to_tokens("凌风你好", 2), "凌风");
        assert_eq!(clip_to_tokens("é🍵é", 2), "é");
        assert_eq!(estimate_tokens(&"a.é茶🍵".repeat(10)), 3 + 6 + 6 + 10 + 20);
        assert_eq!(clip_to_tokens("short", 100), "short");
        assert_eq!(estimate_tokens(clip_to_tokens(&"word ".repeat(100), 30)), 30);
    }
}
