//! The cheapest calls that show a model to work, for `setup` and `doctor`.

use std::time::Instant;

use futures_util::StreamExt;

use crate::domain::{Language, Prompt, Purpose, Role, ServerId, Timestamp, ToolSpec, Usage, estimate_tokens, say};
use crate::llm::{Chunk, Embedder, LlmError, Model, TokenCount};
use crate::store::Expense;

/// A model that says more than this is cut off, since its words cost money and show nothing further.
const MOST_BYTES: usize = 200;

pub struct Trial {
    /// Either way, the text is for the operator.
    pub outcome: Result<String, String>,
    /// `None` if the provider turned the request away.
    pub expense: Option<Expense>,
}

/// A model shows that it does not take `tools` only when it is offered some.
pub async fn call(model: &Model, tools: Vec<ToolSpec>) -> Trial {
    let mut prompt = Prompt::new(say!(Language::English, first_run::test_call));
    prompt.tools = tools;
    prompt.push(Role::User, &say!(Language::English, first_run::test_call));
    let (name, start, mut chunks) = (model.name(), Instant::now(), model.stream(&prompt));
    let (mut answered_after, mut written, mut count) = (None, 0, TokenCount::new(prompt.estimated_tokens() as u64));
    let error = loop {
        let Some(chunk) = chunks.next().await else { break None };
        count.add(chunk.as_ref());
        if matches!(chunk, Ok(Chunk::Text(_) | Chunk::Calls(_))) {
            answered_after.get_or_insert(start.elapsed());
        }
        match chunk {
            Ok(Chunk::Text(text) | Chunk::Hidden(text)) => written += text.len(),
            Ok(_) => {}
            Err(error) => break Some(error),
        }
        if answered_after.is_some() && written > MOST_BYTES {
            break None;
        }
    };
    let outcome = match (answered_after, error) {
        (Some(time), _) => Ok(format!("{name} answered in {:.1} s.", time.as_secs_f64())),
        (None, Some(error)) => Err(failed(name, &error, fix(&error))),
        (None, None) => Err(format!("{name} answered with no text. Check that it is a chat model.")),
    };
    let usage = count.usage();
    Trial {
        outcome,
        expense: (usage.total() > 0).then(|| expense(name, usage, count.is_estimated(), model.cost(usage))),
    }
}

/// The built-in embedding model is downloaded first, if it has not been.
pub async fn embed(embedder: &Embedder) -> Trial {
    if let Err(error) = embedder.prepare().await {
        return Trial { outcome: Err(format!("{error:#}")), expense: None };
    }
    let (name, start, text) = (embedder.name(), Instant::now(), say!(Language::English, first_run::test_call));
    match embedder.embed_question(&text).await {
        Ok(answer) => {
            let (numbers, seconds) = (answer.vectors.first().map_or(0, Vec::len), start.elapsed().as_secs_f64());
            let usage = answer.usage.unwrap_or(Usage { input: estimate_tokens(&text) as u64, ..Usage::default() });
            Trial {
                outcome: Ok(format!("{name} gave a vector of {numbers} numbers in {seconds:.1} s.")),
                expense: (!embedder.is_builtin())
                    .then(|| expense(name, usage, answer.usage.is_none(), embedder.cost(usage))),
            }
        }
        Err(error) => Trial { outcome: Err(failed(name, &error, embedding_fix(&error))), expense: None },
    }
}

fn expense(model: &str, usage: Usage, estimated: bool, cost: Option<f64>) -> Expense {
    let (day, server, model) = (Timestamp::now().day(), ServerId::OPERATOR, model.to_owned());
    Expense { day, server, member: None, purpose: Purpose::Doctor, model, usage, estimated, cost }
}

fn failed(name: &str, error: &LlmError, fix: &str) -> String {
    format!("{name} failed: {}. {fix}", error.to_string().trim_end_matches('.'))
}

fn embedding_fix(error: &LlmError) -> &'static str {
    match error {
        LlmError::BadKey { .. }
        | LlmError::OutOfCredit(_)
        | LlmError::Unreachable(_)
        | LlmError::RateLimited { .. }
        | LlmError::Cut(_)
        | LlmError::Stalled(_) => fix(error),
        // A local server that was started for chat alone answers as if it were out of order.
        LlmError::Unavailable { .. } => "Try again soon. If it lasts, check that the server offers embeddings.",
        LlmError::Builtin(_) => "Choose another with `teahouse setup`.",
        _ => "Check that its entry has the right address and `extra_body`, and that `model` is an embedding model.",
    }
}

fn fix(error: &LlmError) -> &'static str {
    match error {
        LlmError::BadKey { regional: true, .. } => "Check the key, and that the address is that of the key's region.",
        LlmError::BadKey { .. } => "Check the key.",
        LlmError::OutOfCredit(_) => "Top up the account.",
        LlmError::Unreachable(_) => "Check the address, and that the server is running.",
        LlmError::RateLimited { .. } | LlmError::Unavailable { .. } | LlmError::Cut(_) => "Try again soon.",
        LlmError::Stalled(_) => "Raise LLM_TIMEOUT if the model is slow.",
        LlmError::UnknownModel(_) | LlmError::Garbled(_) => "Check the model's name and the address.",
        LlmError::Refused(_) => "Check the model's name, and its `extra_body` if the models file gives it one.",
        LlmError::Length => "Raise `max_tokens` or `max_completion_tokens` in the model's `extra_body`.",
        LlmError::ContextOverflow
        | LlmError::Moderated
        | LlmError::Declined
        | LlmError::BadCall(_)
        | LlmError::Endless
        | LlmError::Builtin(_) => "The test is one harmless line, so check that this is a chat model.",
    }
}
