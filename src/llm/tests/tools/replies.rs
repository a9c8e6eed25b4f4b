//! How the pieces of a reply become calls.

use std::time::Duration;

use futures_util::TryStreamExt;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{APIS, Rig, deltas, offering, piece, whole, written};
use crate::llm::scripted::Reply;
use crate::llm::{Chunk, LlmError};

#[tokio::test]
async fn text_and_parallel_calls_come_through_and_the_arguments_are_metered() {
    for api in APIS {
        let reply = Reply::call("roll", json!({"dice": "2d6 茶"})).and_call("now", json!({})).after_text("Rolling.");
        let heard = Rig::new(api).ask(&offering(&["roll"]), reply).await;
        assert_eq!(written(&heard), [r#"roll {"dice":"2d6 茶"}"#, "now {}"]);
        assert!(heard.text == "Rolling." && heard.hidden.starts_with(r#"{"dice":"2d6 茶"}"#) && heard.usage.is_some());
    }
}

#[tokio::test]
async fn each_way_of_telling_calls_apart_gives_the_same_two() {
    let (rig, one, two) = (Rig::new("openai"), r#"{"n":1}"#, r#"{"n":2}"#);
    let [a, b] = [Some(0), Some(1)];
    for pieces in [
        // Interleaved, with empty values later.
        vec![(a, "x", "f", "{"), (b, "y", "f", r#"{"n""#), (a, "", "", r#""n":1}"#), (b, "", "", ":2}")],
        // The id and the name in every piece.
        vec![(a, "x", "f", ""), (a, "x", "f", one), (b, "y", "f", "{"), (b, "y", "f", r#""n":2}"#)],
        // No index.
        vec![(None, "x", "f", "{"), (None, "", "", r#""n":1}"#), (None, "y", "f", two)],
        // No id either.
        vec![(None, "", "f", one), (None, "", "f", two)],
        // One index or one id for all.
        vec![(a, "x", "f", one), (a, "y", "f", two)],
        vec![(a, "x", "f", one), (b, "x", "f", two)],
        // A call again, whole, and a piece with nothing in it.
        vec![(a, "x", "f", one), (a, "x", "f", one), (b, "y", "f", two), (Some(2), "", "", "")],
    ] {
        let events = pieces.iter().map(|&(index, id, name, arguments)| piece(index, id, name, arguments));
        let heard = rig.ask(&offering(&["f"]), deltas(events, Some("stop"))).await;
        assert_eq!(written(&heard), [format!("f {one}"), format!("f {two}")], "{pieces:?}");
        let calls = heard.calls.unwrap().calls;
        assert!(calls[0].id != calls[1].id && calls.iter().all(|call| [1, 9].contains(&call.id.len())), "{calls:?}");
    }
}

#[tokio::test]
async fn no_arguments_are_an_empty_object_and_invalid_ones_are_kept() {
    for api in APIS {
        let reply = ["", "null", "{oops"].iter().fold(Reply::empty(), |reply, text| reply.and_call_written("f", text));
        assert_eq!(written(&Rig::new(api).ask(&offering(&["f"]), reply).await), ["f {}", "f {}", "f {oops"]);
    }
}

#[tokio::test]
async fn the_limit_on_length_cuts_only_the_call_that_it_fell_in() {
    for (api, reason) in APIS.into_iter().zip(["length", "max_tokens"]) {
        let (rig, prompt) = (Rig::new(api), offering(&["f"]));
        for arguments in ["", r#"{"n": 1"#, r#"{"n": 1}"#] {
            let reply = Reply::call("f", json!({})).and_call_written("g", arguments).finish(reason);
            assert_eq!(written(&rig.ask(&prompt, reply).await), ["f {}".into(), format!("g {arguments} CUT")]);
        }
        let in_text = Reply::call("f", json!({"n": 1})).then("And so").finish(reason);
        assert_eq!(written(&rig.ask(&prompt, in_text).await), [r#"f {"n":1}"#]);
        assert_eq!(rig.ask(&prompt, Reply::text("So").finish(reason)).await.error, Some(LlmError::Length));
    }
}

#[tokio::test]
async fn a_reply_that_fails_has_no_calls_but_whole_calls_need_no_finish_reason() {
    for api in APIS {
        let (rig, prompt, call) = (Rig::new(api), offering(&["f"]), Reply::call("f", json!({"n": 1})));
        let half = Reply::empty().and_call_written("f", "{").close();
        let failed = call.clone().error(json!({"message": "Overloaded"}));
        for reply in [call.clone().cut(), call.clone().finish("content_filter"), failed, half] {
            let heard = rig.ask(&prompt, reply).await;
            assert!(heard.calls.is_none() && heard.error.is_some(), "{heard:?}");
        }
        assert_eq!(written(&rig.ask(&prompt, call.close()).await).len(), 1);
    }
}

#[tokio::test]
async fn a_reply_that_is_not_streamed_is_read_once() {
    let call = |n| json!({"index": 0, "function": {"name": "f", "arguments": {"n": n}}});
    let openai = json!({"choices": [{"message": {"content": "So.", "tool_calls": [call(1), call(2)]}}]});
    let block = |n| json!({"type": "tool_use", "id": format!("t{n}"), "name": "f", "input": {"n": n}});
    let content = json!([{"type": "text", "text": "So."}, block(1), block(2)]);
    let anthropic = json!({"type": "message", "content": content, "stop_reason": "tool_use"});
    let repeated = deltas([json!({"content": "So."}), piece(Some(0), "", "f", r#"{"n":1}"#)], None)
        .bytes(format!("data: {openai}\n\ndata: {openai}\n\n"));
    for (api, reply) in [("openai", whole(&openai)), ("openai", repeated), ("anthropic", whole(&anthropic))] {
        let heard = Rig::new(api).ask(&offering(&["f"]), reply).await;
        assert_eq!((written(&heard).join(", "), heard.text.as_str()), (r#"f {"n":1}, f {"n":2}"#.into(), "So."));
    }
}

#[tokio::test]
async fn a_call_with_no_tools_on_offer_is_only_paid_for() {
    for api in APIS {
        let heard = Rig::new(api).play(Reply::call("f", json!({"n": 1})).after_text("So.")).await;
        assert_eq!((heard.text.as_str(), heard.hidden.as_str(), heard.calls), ("So.", r#"{"n":1}"#, None));
    }
}

#[tokio::test]
async fn calls_are_limited_in_number_and_in_size() {
    for api in APIS {
        let (rig, mut prompt) = (Rig::new(api), offering(&["f"]));
        let many = |count| (0..count).fold(Reply::empty(), |reply, _| reply.and_call("f", json!({})));
        assert_eq!(rig.ask(&prompt, many(600)).await.error, Some(LlmError::Endless));
        assert_eq!(written(&rig.round(&mut prompt, many(40)).await).len(), 32);
        rig.body(&prompt).await;
    }
    let (rig, long) = (Rig::new("openai"), "x".repeat(4096));
    let signature = json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": long}]});
    for delta in [piece(Some(0), "a", "f", &long), signature] {
        let event = format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
        let heard = rig.ask(&offering(&["f"]), Reply::empty().endless_bytes(event)).await;
        assert!(heard.error == Some(LlmError::Endless) && heard.hidden.len() < 300_000);
    }
}

#[tokio::test]
async fn arguments_hold_off_the_timeout_and_white_space_does_not() {
    let rig = Rig::with("openai", "", &[("LLM_TIMEOUT", "1")]);
    let slowly = |text: &str| {
        let event = format!("data: {}\n\n", json!({"choices": [{"delta": piece(Some(0), "a", "f", text)}]}));
        (0..15).fold(Reply::empty(), |reply, _| reply.bytes(event.clone()).pause(Duration::from_millis(100)))
    };
    assert_eq!(written(&rig.ask(&offering(&["f"]), slowly("x")).await), [format!("f {}", "x".repeat(15))]);
    assert!(matches!(rig.ask(&offering(&["f"]), slowly(" ")).await.error, Some(LlmError::Stalled(_))));
}

#[tokio::test]
async fn the_count_comes_before_the_calls() {
    let rig = Rig::new("openai");
    rig.server.queue(Reply::call("f", json!({})));
    let chunks: Vec<_> = rig.model.stream(&offering(&["f"])).try_collect().await.unwrap();
    assert!(matches!(chunks[..], [Chunk::Started, .., Chunk::Usage(_), Chunk::Calls(_)]), "{chunks:?}");
}

/// `arguments` split every `step` characters, in one of three servers' manners or in Anthropic's.
fn chunked(calls: &[String], step: usize, manner: u8) -> String {
    let mut events: Vec<Value> = Vec::new();
    for (at, arguments) in calls.iter().enumerate() {
        let (id, characters) = (format!("id{at}"), arguments.chars().collect::<Vec<_>>());
        let delta = |delta| json!({"choices": [{"delta": delta}]});
        events.push(if manner == 3 {
            json!({"type": "content_block_start", "index": at, "content_block": {"type": "tool_use", "id": id, "name": "f"}})
        } else {
            delta(piece((manner != 2).then_some(at), &id, "f", ""))
        });
        events.extend(characters.chunks(step).map(String::from_iter).map(|text| match manner {
            0 => delta(piece(Some(at), "", "", &text)),
            1 => delta(piece(Some(at), &id, "f", &text)),
            2 => delta(piece(None, "", "", &text)),
            _ => json!({"type": "content_block_delta", "index": at, "delta": {"partial_json": text}}),
        }));
    }
    events.iter().fold(String::new(), |body, event| format!("{body}data: {event}\n\n"))
}

#[test]
fn chunking_never_changes_the_calls() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rigs = APIS.map(|api| runtime.block_on(async { Rig::new(api) }));
    let arguments = r#"[{}"\\ ,:a茶🍵]{0,12}"#.prop_map(|text| json!({"a": {"b": text}, "c": {}}).to_string());
    proptest!(|(calls in prop::collection::vec(arguments, 1..4), step in 1..20_usize, write in 1..200_usize, manner in 0..4_u8)| {
        let reply = Reply::raw(chunked(&calls, step, manner).as_bytes().chunks(write).map(<[u8]>::to_vec));
        let heard = runtime.block_on(rigs[usize::from(manner == 3)].ask(&offering(&["f"]), reply));
        prop_assert_eq!(written(&heard), calls.iter().map(|arguments| format!("f {arguments}")).collect::<Vec<_>>());
    });
}
