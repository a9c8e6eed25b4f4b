//! How a reply ends, and what it is counted as, in the many ways that servers say so.

use serde_json::{Value, json};

use super::{Rig, hear, question};
use crate::domain::Usage;
use crate::llm::LlmError;
use crate::llm::scripted::Reply;

fn events(values: impl IntoIterator<Item = Value>) -> Reply {
    Reply::raw(values.into_iter().map(|value| format!("data: {value}\n\n")))
}

fn delta(delta: &Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn stop() -> Value {
    json!({"choices": [{"finish_reason": "stop"}]})
}

#[tokio::test]
async fn a_length_limit_or_a_filter_is_reported_after_the_text_and_the_count() {
    let length = ["length", "max_tokens", "MAX_TOKENS", "model_length", "model_context_window_exceeded"];
    let filter = ["content_filter", "content_filter: RECITATION", "content_filtered", "sensitive", "SAFETY", "refusal"];
    for api in ["openai", "anthropic"] {
        let rig = Rig::new(api);
        for (reasons, error) in [(&length[..], LlmError::Length), (&filter, LlmError::Moderated)] {
            for reason in reasons {
                let heard = rig.play(Reply::text("Oolong is").usage(30, 0, 9).finish(reason)).await;
                assert_eq!((heard.text.as_str(), heard.error.as_ref()), ("Oolong is", Some(&error)), "{reason}");
                assert_eq!(heard.usage, Some(Usage { input: 30, cached: 0, output: 9 }), "{reason}");
            }
            assert_eq!(error.retry_after(1), None);
        }
        for reason in ["stop", "end_turn", "stop_sequence", "eos"] {
            assert_eq!(rig.text(Reply::text("Whole.").finish(reason)).await, "Whole.");
        }
    }
}

#[tokio::test]
async fn a_count_in_or_after_an_error_is_kept() {
    let rig = Rig::new("openai");
    let (usage, error) = (json!({"prompt_tokens": 40, "completion_tokens": 12}), json!({"code": 402, "message": "No"}));
    let failed = json!({"choices": [{"finish_reason": "error"}]});
    for reply in [
        events([json!({"error": error, "usage": usage})]),
        events([failed.clone(), json!({"error": error}), failed, json!({"usage": usage})]),
    ] {
        let heard = rig.play(reply).await;
        assert!(matches!(heard.error, Some(LlmError::OutOfCredit(_))), "{heard:?}");
        assert_eq!(heard.usage, Some(Usage { input: 40, cached: 0, output: 12 }));
    }
}

#[tokio::test]
async fn a_token_limit_inside_a_stream_is_the_replys_unless_it_names_the_prompt() {
    let rig = Rig::new("openai");
    let error = |message| json!({"code": 400, "message": message});
    for (reply, expected) in [
        (Reply::empty().error(error("Token limit reached")), LlmError::Length),
        (Reply::empty().reasoning("Hmm").error(error("Exceeded the maximum context length")), LlmError::Length),
        (Reply::empty().error(error("The prompt is over the token limit")), LlmError::ContextOverflow),
    ] {
        assert_eq!(rig.error(reply).await, expected);
    }
}

#[tokio::test]
async fn reasoning_is_passed_on_once_for_counting_wherever_it_comes() {
    let rig = Rig::new("openai");
    let parts = json!([{"type": "text", "text": "Hmm."}]);
    for thought in [
        json!({"reasoning_content": "Hmm."}),
        json!({"reasoning_content": "", "reasoning": "Hmm."}),
        json!({"reasoning": "Hmm.", "reasoning_details": parts}),
        json!({"reasoning_details": parts}),
        json!({"content": [{"type": "thinking", "thinking": parts}]}),
    ] {
        let heard = rig.play(events([delta(&thought), delta(&json!({"content": "Yes."})), stop()])).await;
        assert_eq!((heard.hidden.as_str(), heard.text.as_str(), heard.error), ("Hmm.", "Yes.", None), "{thought}");
    }
}

#[tokio::test]
async fn a_whole_message_is_read_only_where_no_delta_has_the_text() {
    let rig = Rig::new("openai");
    let both = |piece, whole| json!({"choices": [{"delta": {"content": piece}, "message": {"content": whole}}]});
    let whole = json!({"choices": [{"message": {"content": "Green tea"}}]});
    for reply in [
        events([both("Green", "Green"), both(" tea", "Green tea"), both("", "Green tea"), stop()]),
        events([delta(&json!({"content": "Green tea"})), whole, stop()]),
        events([both("", "Green tea"), stop()]),
    ] {
        assert_eq!(rig.text(reply).await, "Green tea");
    }
}

#[tokio::test]
async fn the_refusal_field_is_a_refusal_unless_it_is_empty() {
    let rig = Rig::new("openai");
    let refusal = |words| delta(&json!({"content": null, "refusal": words}));
    let usage = json!({"usage": {"prompt_tokens": 20, "completion_tokens": 3}});
    let heard = rig.play(events([refusal("I will"), refusal(" not."), stop(), usage])).await;
    assert_eq!((heard.text.as_str(), heard.error), ("", Some(LlmError::Declined)));
    assert_eq!(heard.usage.map(Usage::total), Some(23));
    assert_eq!(rig.text(events([delta(&json!({"content": "Yes.", "refusal": ""})), stop()])).await, "Yes.");
}

#[tokio::test]
async fn a_count_is_read_wherever_it_is_and_an_odd_one_costs_no_text() {
    let rig = Rig::new("openai");
    let counts = json!({"prompt_tokens": 9, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 150}});
    let text = json!([{"delta": {"content": "Yes."}}]);
    let counted = Some(Usage { input: 9, cached: 9, output: 4 });
    for (event, usage) in [
        (json!({"choices": text, "usage": counts}), counted),
        (json!({"choices": text, "x_groq": {"usage": counts}}), counted),
        (json!({"choices": [{"delta": {"content": "Yes."}, "usage": counts}]}), counted),
        (json!({"choices": text, "usage": {"prompt_tokens": -1, "completion_tokens": "some"}}), None),
    ] {
        let heard = rig.play(events([event, stop()])).await;
        assert_eq!((heard.text.as_str(), heard.usage, heard.error), ("Yes.", usage, None));
    }
}

#[tokio::test]
async fn a_stream_has_started_and_a_refusal_or_a_web_page_has_not() {
    let rig = Rig::new("openai");
    let error = json!({"message": "No"});
    for (reply, started) in [
        (Reply::empty().error(error.clone()), true),
        (events([json!({"choices": "odd"})]), true),
        (events([json!({"error": error})]), false),
        (Reply::status(500, ""), false),
        (Reply::status(200, "<html>").header("content-type", "text/html"), false),
    ] {
        rig.server.queue(reply);
        assert_eq!(hear(&rig.model, &question("hello")).await.started, started);
    }
}
