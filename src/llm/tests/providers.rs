//! Each provider's habits, as its documentation and public bug reports give them.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Rig, hear, question};
use crate::domain::{Language, Picture, Prompt, Role, Usage};
use crate::llm::LlmError;
use crate::llm::scripted::{Image, Reply};

fn refusal(status: u16, code: impl Into<Value>, message: &str) -> Reply {
    Reply::status(status, json!({"error": {"code": code.into(), "message": message}}))
}

fn event(value: &Value) -> String {
    format!("data: {value}\n\n")
}

#[tokio::test]
async fn every_api_is_sent_the_same_conversation() {
    let mut long = question("Bob: one\n\n\n\nBob: 二");
    long.push(Role::Assistant, "Yes.\n\nNo.");
    let ends_on_assistant = long.clone();
    long.push(Role::User, "Cy: three");
    for provider in ["openai", "anthropic"] {
        let rig = Rig::new(provider);
        for base in [&long, &ends_on_assistant, &Prompt::default()] {
            for cue in ["", "Answer Cy."] {
                let mut prompt = base.clone();
                prompt.cue = cue.into();
                assert_eq!(rig.ask(&prompt, "ok").await.error, None);
                let request = rig.server.next_request().await;
                let sent: Vec<_> = request.messages.iter().map(|message| message.text.clone()).collect();
                assert_eq!(sent, prompt.conversation().into_iter().map(|message| message.text).collect::<Vec<_>>());
                assert_eq!((&request.system, request.model.as_str()), (&prompt.system, "x-1"));
            }
        }
        assert_eq!(rig.ask(&question(" \n"), "ok").await.error, None);
    }
}

#[tokio::test]
async fn only_a_vision_model_is_sent_pictures() {
    let mut prompt = question("Bob: what is this?");
    prompt.pictures.push(Picture { media_type: "image/png", bytes: vec![137, 80, 78, 71] });
    let image = Image { media_type: "image/png".into(), bytes: vec![137, 80, 78, 71] };
    for provider in ["openai", "anthropic"] {
        for (keys, images) in [("vision = true", vec![image.clone()]), ("", vec![])] {
            let rig = Rig::with(provider, keys, &[]);
            rig.ask(&prompt, "A cat.").await;
            let request = rig.server.request(0).await;
            assert_eq!((&request.images, request.last()), (&images, "Bob: what is this?"));
        }
    }
}

#[tokio::test]
async fn every_wording_of_an_overflow_is_recognised() {
    let rig = Rig::new("openai");
    for reply in [
        refusal(400, "context_length_exceeded", "Too long."),
        refusal(400, Value::Null, "This model's Maximum Context Length is 65536 tokens."),
        refusal(400, 400, "Your input exceeds the context window of this model."),
        refusal(400, "invalid_parameter_error", "Range of input length should be [1, 30720]"),
        Reply::status(400, json!([{"error": {"message": "The input token count (9) exceeds the maximum (8)."}}])),
        Reply::status(
            400,
            json!({"error": {"code": 400, "type": "exceed_context_size_error", "message": "", "n_ctx": 8}}),
        ),
        Reply::status(400, json!({"object": "error", "message": "This model's maximum context length is 8"})),
    ] {
        assert_eq!(rig.error(reply).await, LlmError::ContextOverflow);
    }
    let per_minute = rig.error(refusal(429, 429, "Your input token count per minute is too high")).await;
    assert!(matches!(per_minute, LlmError::RateLimited { .. }));

    let rig = Rig::new("anthropic");
    rig.server.limit_context(3);
    assert_eq!(hear(&rig.model, &question("hello")).await.error, Some(LlmError::ContextOverflow));
}

#[tokio::test]
async fn dashscope_has_its_own_meanings_for_quota_moderation_and_keys() {
    let rig = Rig::with("dashscope", "extra_body = { enable_thinking = false }", &[]);
    for code in ["insufficient_quota", "limit_requests", "limit_burst_rate"] {
        assert!(rig.error(refusal(429, code, "You exceeded your current quota")).await.retry_after(1).is_some());
    }
    for reply in [refusal(400, "Arrearage", "Access denied"), refusal(403, "AllocationQuota.FreeTierOnly", "")] {
        assert!(matches!(rig.error(reply).await, LlmError::OutOfCredit(_)));
    }
    let mid_stream = Reply::text("Once").error(json!({"code": "DataInspectionFailed", "message": "Output data"}));
    for reply in [refusal(400, "data_inspection_failed", "Input data"), mid_stream] {
        assert_eq!(rig.error(reply).await, LlmError::Moderated);
    }
    let notice = rig.error(refusal(401, "invalid_api_key", "Incorrect")).await.explain(Language::English);
    assert!(notice.contains("Singapore") && notice.contains("LLM_BASE_URL"), "{notice}");
    assert_eq!(rig.server.request(0).await.body["enable_thinking"], false);
}

#[tokio::test]
async fn openai_is_sent_no_optional_field_and_its_quota_is_billing() {
    let rig = Rig::new("openai");
    assert!(matches!(rig.error(refusal(429, "insufficient_quota", "")).await, LlmError::OutOfCredit(_)));
    assert!(matches!(rig.error(refusal(404, "model_not_found", "")).await, LlmError::UnknownModel(_)));
    assert_eq!(rig.error(Reply::text("So").finish("content_filter")).await, LlmError::Moderated);
    let request = rig.server.request(0).await;
    let fields: Vec<_> = request.body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["stream_options", "messages", "model", "stream"]);
}

#[tokio::test]
async fn a_model_that_refuses_a_temperature_answers_without_it_from_then_on() {
    for provider in ["openai", "anthropic"] {
        let rig = Rig::new(provider);
        rig.server.respond(|request| match request.body["temperature"].as_f64() {
            Some(temperature) if temperature < 1.0 => refusal(400, "unsupported_value", "'temperature' must be 1"),
            _ => Reply::text("Fine."),
        });
        let mut prompt = question("hello");
        for temperature in [0.7, 0.7, 1.0] {
            prompt.temperature = Some(temperature);
            assert_eq!(hear(&rig.model, &prompt).await.text, "Fine.");
        }
        let sent: Vec<_> = rig.server.requests().iter().map(|request| request.body["temperature"].as_f64()).collect();
        assert_eq!(sent, [Some(0.7), None, None, Some(1.0)]);
    }
}

#[tokio::test]
async fn a_refusal_that_echoes_the_prompt_is_not_quoted() {
    let rig = Rig::new("openai");
    let body = json!({"detail": [{"loc": ["body", "messages"], "msg": "Field required", "input": "saffron"}]});
    assert_eq!(rig.error(Reply::status(422, body)).await, LlmError::Refused("HTTP 422 Field required".into()));
}

#[tokio::test]
async fn a_refusal_that_persists_is_reported() {
    let rig = Rig::new("openai");
    rig.server.respond(|_| refusal(400, 400, "stream_options is wrong"));
    assert!(matches!(hear(&rig.model, &question("hello")).await.error, Some(LlmError::Refused(_))));
    assert_eq!(rig.server.requests().len(), 2);
    assert!(rig.play("Counted again.").await.usage.is_some());
}

#[tokio::test]
async fn anthropic_caches_all_but_the_new_lines_of_a_growing_conversation() {
    let rig = Rig::new("anthropic");
    let mut prompt = question(&"Bob: a long story. ".repeat(300));
    let mut history_tokens = 0;
    // How many lines are said before each turn, and whether the persona's last answer was kept.
    for (turn, (lines, answered)) in
        [(1, false), (2, false), (30, false), (1, true), (70, true)].into_iter().enumerate()
    {
        if answered {
            prompt.push(Role::Assistant, &"A paragraph.\n\n".repeat(40));
        }
        for line in 0..lines {
            prompt.push(Role::User, &format!("Cy: line {line} of turn {turn}\n"));
        }
        prompt.cue = format!("Cue #{turn}");
        let usage = rig.ask(&prompt, "ok").await.usage.unwrap();
        assert_eq!(usage.cached, history_tokens, "turn {turn}");
        history_tokens = usage.input - 2;
    }
}

#[tokio::test]
async fn anthropic_counts_cache_writes_as_input_and_tells_a_cap_from_a_rate_limit() {
    let rig = Rig::new("anthropic");
    let usage = json!({"input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100});
    let start = event(&json!({"type": "message_start", "message": {"usage": usage}}));
    let end =
        event(&json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 9}}));
    assert_eq!(rig.play(Reply::raw([start, end])).await.usage, Some(Usage { input: 125, cached: 100, output: 9 }));

    let limit = || Reply::status(429, json!({"type": "error", "error": {"type": "rate_limit_error", "message": ""}}));
    assert!(rig.error(limit().header("retry-after", 3)).await.retry_after(1) >= Some(Duration::from_secs(3)));
    assert!(matches!(rig.error(limit()).await, LlmError::OutOfCredit(_)));
    let overloaded = json!({"type": "overloaded_error", "message": "Overloaded"});
    for reply in [Reply::status(529, json!({"error": overloaded})), Reply::text("So").error(overloaded)] {
        assert!(rig.error(reply).await.retry_after(1).is_some());
    }
    assert_eq!(rig.error(Reply::text("So").finish("refusal")).await, LlmError::Moderated);

    let mut hot = question("hello");
    hot.temperature = Some(1.6);
    assert_eq!(rig.ask(&hot, "Within range.").await.error, None);
}

#[tokio::test]
async fn gemini_wraps_errors_in_an_array_and_puts_the_wait_in_the_body() {
    let rig = Rig::new("gemini");
    let details = json!([{"@type": "QuotaFailure"}, {"@type": "RetryInfo", "retryDelay": "2.5s"}]);
    let body =
        json!([{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota", "details": details}}]);
    for reply in [Reply::status(429, &body), Reply::raw([event(&body)])] {
        let error = rig.error(reply).await;
        assert!(matches!(error, LlmError::RateLimited { wait: Some(wait), .. } if wait.as_millis() == 2500), "{error}");
    }
    let body = json!([{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "API key not valid."}}]);
    assert!(matches!(rig.error(Reply::status(400, body)).await, LlmError::BadKey { regional: false, .. }));

    rig.server.queue(Reply::status(400, json!([{"error": {"message": "Unknown name \"stream_options\""}}])));
    assert_eq!(rig.text("Uncounted.").await, "Uncounted.");
}

#[tokio::test]
async fn deepseek_waits_in_comments_and_fails_by_finish_reason() {
    let rig = Rig::with("deepseek", "extra_body.thinking.type = 'disabled'", &[]);
    let usage = json!({"usage": {"prompt_tokens": 50, "completion_tokens": 2, "prompt_cache_hit_tokens": 32}});
    let heard =
        rig.play(Reply::empty().bytes(": keep-alive\n\n").then("Hi").bytes(event(&usage)).without_usage()).await;
    assert_eq!((heard.text.as_str(), heard.usage), ("Hi", Some(Usage { input: 50, cached: 32, output: 2 })));
    assert_eq!(rig.server.request(0).await.body["thinking"], json!({"type": "disabled"}));

    for reason in ["insufficient_system_resource", "aborted"] {
        assert!(matches!(rig.error(Reply::text("So").finish(reason)).await, LlmError::Unavailable { .. }));
    }
    assert!(matches!(rig.error(refusal(402, Value::Null, "Insufficient Balance")).await, LlmError::OutOfCredit(_)));
}

#[tokio::test]
async fn openrouter_gives_numeric_codes_before_or_after_the_200() {
    let rig = Rig::new("openrouter");
    for (code, message, start) in [
        (402, "More credits needed", "the account has no credit"),
        (403, "Your input was flagged", "the provider's content filter"),
        (408, "Timed out", "the provider failed"),
        (429, "Slow down", "the provider's rate limit"),
        (502, "Model down", "the provider failed"),
        (503, "No provider", "the provider failed"),
    ] {
        let late = json!({"error": {"code": code, "message": message}, "choices": [{"finish_reason": "error"}]});
        let late = Reply::empty().bytes(": OPENROUTER PROCESSING\n\n").bytes(event(&late));
        for reply in [refusal(code, code, message), late] {
            let error = rig.error(reply).await.to_string();
            assert!(error.starts_with(start), "{code}: {error}");
        }
    }
}

#[tokio::test]
async fn ollama_gets_a_budget_within_its_silent_window() {
    let rig = Rig::with("ollama", "", &[("LLM_CONTEXT_TOKENS", "100000")]);
    assert_eq!(rig.model.context_tokens(), 3000);
    let missing = Reply::status(404, json!({"error": "model 'x-1' not found"}));
    assert_eq!(rig.error(missing).await, LlmError::UnknownModel("HTTP 404 model 'x-1' not found".into()));
}

#[tokio::test]
async fn llama_cpp_templates_without_a_system_role_get_it_in_the_first_message() {
    let rig = Rig::new("openai");
    rig.server.queue(refusal(500, 500, "Conversation roles must alternate user/assistant/user/assistant/..."));
    assert_eq!([rig.text("One.").await, rig.text("Two.").await], ["One.", "Two."]);
    let request = rig.server.request(2).await;
    assert_eq!((request.system.as_str(), request.last()), ("", "You are Ada, an engineer.\n\nBob: hello"));
}

#[tokio::test]
async fn vllm_reasoning_is_dropped_and_may_use_up_the_whole_reply() {
    let rig = Rig::with("openai", "extra_body.chat_template_kwargs = { enable_thinking = true }", &[]);
    let thought = event(&json!({"choices": [{"delta": {"reasoning": "Hmm", "content": null}, "finish_reason": ""}]}));
    assert_eq!(rig.text(Reply::empty().bytes(thought.clone()).then("Yes.")).await, "Yes.");
    assert_eq!(rig.error(Reply::empty().bytes(thought.clone()).finish("length")).await, LlmError::Length);
    assert!(matches!(rig.error(Reply::empty().bytes(thought).close()).await, LlmError::Cut(_)));
}
