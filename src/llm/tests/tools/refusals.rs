//! Providers that refuse tools, the calls so far, or a call that the model has just written.

use serde_json::json;

use super::{APIS, Rig, offering};
use crate::domain::Language;
use crate::llm::LlmError;
use crate::llm::scripted::Reply;

fn refusal(status: u16, message: &str) -> Reply {
    Reply::status(status, json!({"error": {"message": message}}))
}

#[tokio::test]
async fn a_model_that_refuses_tools_answers_without_them_from_then_on() {
    for (status, message) in [
        (400, "registry.ollama.ai/library/gemma3:latest does not support tools"),
        (404, "No endpoints found that support tool use."),
        (400, "The tool call is not supported."),
        (500, "tools param requires --jinja flag"),
        (400, r#""auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"#),
        (400, "Function tools with reasoning_effort are not supported for x-1 in /v1/chat/completions."),
    ] {
        let (rig, prompt) = (Rig::new("openai"), offering(&["roll"]));
        rig.server.queue(refusal(status, message));
        assert!(rig.model.takes_tools());
        rig.body(&prompt).await;
        rig.body(&prompt).await;
        let offers: Vec<_> = rig.server.requests().iter().map(|request| request.tools().len()).collect();
        assert_eq!((offers, rig.model.takes_tools()), (vec![1, 0, 0], false), "{message}");
    }
}

#[tokio::test]
async fn the_rounds_so_far_then_go_as_text() {
    for api in APIS {
        let (rig, mut prompt) = (Rig::new(api), offering(&["roll"]));
        rig.round(&mut prompt, Reply::call("roll", json!({"dice": "d6"})).after_text("Let me see.")).await;
        rig.server.refuse_tools();
        prompt.must_answer = true;
        rig.body(&prompt).await;
        let request = rig.server.request(2).await;
        let (_, retold) = request.last().split_once(&prompt.cue).unwrap();
        assert!(["Let me see.", r#"{"dice":"d6"}"#, "result 0.0"].iter().all(|part| retold.contains(part)), "{retold}");
    }
}

#[tokio::test]
async fn a_refusal_is_remembered_only_once_the_request_without_tools_succeeds() {
    let rig = Rig::new("openai");
    rig.server.queue(refusal(400, "x-1 does not support tools"));
    let heard = rig.ask(&offering(&["roll"]), refusal(400, "x-1 does not support tools")).await;
    assert!(matches!(heard.error, Some(LlmError::Refused(_))) && rig.model.takes_tools());
}

#[tokio::test]
async fn a_temperature_that_was_refused_stays_out_when_the_tools_go() {
    let (rig, mut prompt) = (Rig::new("openai"), offering(&["roll"]));
    prompt.temperature = Some(0.5);
    rig.server.queue(refusal(400, "temperature must be 1"));
    rig.server.queue(refusal(400, "x-1 does not support tools"));
    assert_eq!(rig.body(&prompt).await.get("temperature"), None);
}

#[tokio::test]
async fn refused_rounds_go_as_text_once_and_the_model_keeps_its_tools() {
    for (status, message) in [
        (400, "Repetitive tool calls detected in the conversation history."),
        (400, "thinking is enabled but reasoning_content is missing in assistant tool call message"),
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (404, "No endpoints found that support the provided 'tool_choice' value."),
    ] {
        let (rig, mut prompt) = (Rig::new("dashscope"), offering(&["roll"]));
        rig.round(&mut prompt, Reply::call("roll", json!({}))).await;
        rig.server.queue(refusal(status, message));
        let body = rig.body(&prompt).await;
        assert!(body.get("tools").is_none() && body.to_string().contains("result 0.0") && rig.model.takes_tools());
    }
}

#[tokio::test]
async fn a_call_that_the_provider_rejects_is_worth_two_more_tries() {
    let rig = Rig::new("openai");
    let groq = json!({"code": "tool_use_failed", "type": "invalid_request_error", "message": "missing 'api_key'"});
    let openrouter = json!({"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]});
    for reply in [
        Reply::status(400, json!({"error": groq})),
        Reply::empty().reasoning("Hmm.").error(groq),
        Reply::empty().finish("function_call_filter: MALFORMED_FUNCTION_CALL"),
        Reply::raw([format!("data: {openrouter}\n\ndata: [DONE]\n\n")]),
    ] {
        let error = rig.ask(&offering(&["roll"]), reply).await.error.unwrap();
        assert!(error.explain(Language::English).contains("use a tool"), "{error}");
        assert!(error.retry_after(2).is_some() && error.retry_after(3).is_none() && rig.model.takes_tools());
    }
}
