//! Refusals whose status does not say what is wrong.

use serde_json::json;

use super::{Rig, hear, question};
use crate::domain::ModelFault;
use crate::llm::scripted::Reply;

fn refusal(status: u16, message: &str) -> Reply {
    Reply::status(status, json!({"error": {"type": "invalid_request_error", "message": message}}))
}

async fn assert_all(status: u16, expected: ModelFault, messages: &[&str]) {
    let rig = Rig::new("openai");
    for message in messages {
        assert_eq!(rig.error(refusal(status, message)).await.fault(), expected, "{message}");
    }
}

#[tokio::test]
async fn a_prompt_that_is_too_long_in_any_words_is_an_overflow() {
    let messages = [
        "Prompt too long by 40 tokens",
        "The request went over the model token limit (8192)",
        "The maximum prompt length is 100 but there are 120 tokens",
        "Please reduce the length of the messages.",
        "Input is too long for this model.",
        "Too many tokens were sent",
        "The conversation exceeds what the model can read",
        "input length and `max_tokens` exceed context limit: 9 + 9 > 10",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "输入内容超长",
    ];
    assert_all(400, ModelFault::ContextOverflow, &messages).await;
}

#[tokio::test]
async fn a_limit_on_tokens_in_a_span_of_time_is_a_rate_limit() {
    let messages = ["Token limit exceeded: 6000 tokens per minute", "Your input exceeds the rate limit"];
    assert_all(400, ModelFault::RateLimited { minutes: 1 }, &messages).await;
}

#[tokio::test]
async fn a_complaint_about_the_models_name_points_to_the_model() {
    let messages = [
        "x-1 is not a valid model ID",
        "Invalid model: x-1",
        "Unsupported model `x-1`",
        "The supported model names are y or z, and this is x-1",
        "Model Not Exist",
        "The model `x-1` has been decommissioned",
        "The model x-1 does not exist or your API key cannot use it",
        "model name is invalid",
        "模型不存在",
    ];
    assert_all(400, ModelFault::UnknownModel, &messages).await;
}

#[tokio::test]
async fn a_complaint_about_the_key_or_a_bare_403_points_to_the_key() {
    assert_all(400, ModelFault::BadKey, &["Wrong API key.", "API key expired", "Missing Authorization header"]).await;
    assert_all(403, ModelFault::BadKey, &["Forbidden", ""]).await;
    assert_all(403, ModelFault::OutOfCredit, &["Your team does not have any credits"]).await;
    assert_all(403, ModelFault::Refused, &["Your country is not served"]).await;
}

#[tokio::test]
async fn other_complaints_that_name_a_model_or_a_limit_get_no_false_advice() {
    let messages = [
        "Unsupported parameter: 'top_k' is not supported with this model.",
        "Model x-1 does not support pictures",
        "Streaming for model x-1 is not supported",
        "Invalid model parameter: seed",
        "The model response is invalid",
        "Invalid value of 'seed' for model x-1",
        "max_tokens is too large: this model writes at most 4096 completion tokens",
        "The image in the last message exceeds 5 MB",
        "Invalid 'messages[0].name': string too long",
    ];
    assert_all(400, ModelFault::Refused, &messages).await;
    assert_all(500, ModelFault::Unavailable, &["context deadline exceeded", "The API key service is down"]).await;
}

fn can_afford(tokens: u64) -> Reply {
    refusal(402, &format!("You requested up to 64000 tokens, but can only afford {tokens}. Add credit."))
}

#[tokio::test]
async fn an_account_that_cannot_afford_the_longest_reply_gets_a_shorter_one() {
    for (keys, field) in [("", "max_tokens"), ("extra_body.max_completion_tokens = 64000", "max_completion_tokens")] {
        let rig = Rig::with("openrouter", keys, &[]);
        rig.server.queue(can_afford(5000));
        rig.server.queue(can_afford(2000));
        assert_eq!([rig.text("Brief.").await, rig.text("Topped up.").await], ["Brief.", "Topped up."]);
        let limits: Vec<_> = rig.server.requests().iter().map(|request| request.body[field].as_u64()).collect();
        assert_eq!(limits, [rig.model.reply_limit(), Some(4500), Some(1800), rig.model.reply_limit()]);
    }
}

#[tokio::test]
async fn too_little_for_a_reply_is_no_credit_and_so_is_a_refusal_that_persists() {
    for (affordable, requests) in [(0, 1), (40, 1), (5000, 2)] {
        let rig = Rig::new("openrouter");
        rig.server.respond(move |_| can_afford(affordable));
        assert_eq!(hear(&rig.model, &question("hello")).await.error.unwrap().fault(), ModelFault::OutOfCredit);
        assert_eq!(rig.server.requests().len(), requests);
    }
}
