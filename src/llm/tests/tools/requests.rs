//! What goes back to a model after its calls. The scripted server refuses a request that a provider would.

use serde_json::{Value, json};

use super::{APIS, Rig, answer, deltas, offering, piece, whole};
use crate::domain::{Picture, Role, ToolCall, ToolCalls};
use crate::llm::scripted::{API_KEY, Reply};
use crate::llm::tests::{models, question};

#[tokio::test]
async fn rounds_follow_the_cue_and_the_pictures_with_their_signatures() {
    for api in APIS {
        let (rig, mut prompt) = (Rig::with(api, "vision = true", &[]), offering(&["sheet", "roll"]));
        prompt.pictures.push(Picture { media_type: "image/png", bytes: vec![137] });
        let first = Reply::empty().reasoning("Dice, ").reasoning("then.").and_call("roll", json!({"dice": "d6"}));
        rig.round(&mut prompt, first.and_call("sheet", json!({})).after_text("Let me see.")).await;
        rig.round(&mut prompt, Reply::empty().reasoning("Again.").and_call("roll", json!({}))).await;
        prompt.rounds[1].results[0].is_error = true;
        prompt.must_answer = true;
        rig.body(&prompt).await;

        let requests = rig.server.requests();
        assert_eq!(requests.iter().map(|request| request.must_answer()).collect::<Vec<_>>(), [false, false, true]);
        let last = &requests[2];
        assert_eq!(last.tools(), ["roll", "sheet"]);
        assert_eq!(last.tool_results(), ["result 0.0", "result 0.1", "result 1.0"]);
        assert!(last.last().ends_with("as Ada.]") && last.images.len() == 1 && last.rounds[0].text == "Let me see.");
        assert_eq!(last.rounds[0].calls[0].arguments, json!({"dice": "d6"}));
        assert_eq!(last.rounds[1].calls[0].is_error, api == "anthropic");
    }
}

#[tokio::test]
async fn with_no_tools_nothing_about_them_is_sent() {
    for api in APIS {
        let (rig, mut prompt) = (Rig::with(api, "extra_body.parallel_tool_calls = true", &[]), question("hi"));
        prompt.must_answer = true;
        assert!(!rig.body(&prompt).await.to_string().contains("tool"));
        assert_eq!(rig.body(&offering(&["roll"])).await["parallel_tool_calls"], true);
    }
}

#[tokio::test]
async fn the_operators_tools_go_beside_the_personas() {
    let tool = "{ type = 'function', function = { name = 'own', parameters = { type = 'object', properties = {} } } }";
    let rig = Rig::with("openai", &format!("extra_body = {{ tool_choice = 'auto', tools = [{tool}] }}"), &[]);
    let mut prompt = offering(&["roll"]);
    prompt.must_answer = true;
    rig.body(&prompt).await;
    let request = rig.server.request(0).await;
    assert!(request.tools() == ["roll", "own"] && request.must_answer());
}

#[tokio::test]
async fn nothing_that_a_model_wrote_spoils_the_next_request() {
    for api in APIS {
        let (rig, mut prompt) = (Rig::new(api), offering(&["roll"]));
        let long = "n".repeat(99);
        for (id, name, arguments) in [
            ("0", "roll", "{oops"),
            ("0", "multi_tool_use.parallel", "[1]"),
            ("functions.roll:0", "", r#""text""#),
            ("call00001", "9 掷骰", r#"{"a":"\ud800"}"#),
            ("0", &long, ""),
        ] {
            let call = ToolCall { id: id.into(), name: name.into(), arguments: arguments.into(), is_cut: false };
            answer(&mut prompt, " \n", ToolCalls { calls: vec![call], echo: Value::Null });
        }
        prompt.rounds[0].results[0].text.clear();
        rig.body(&prompt).await;
        let rounds = &rig.server.request(0).await.rounds;
        assert!(rounds.len() == 5 && rounds.iter().all(|round| round.calls[0].arguments == json!({})));
        assert_eq!(rounds[2].calls[0].id == "functions.roll:0", api == "openai");
    }
}

#[tokio::test]
async fn each_field_of_reasoning_goes_back_only_if_the_model_sent_it() {
    let text = |index, text| json!({"type": "reasoning.text", "index": index, "text": text});
    let sealed = |id| json!({"type": "reasoning.encrypted", "index": 0, "id": id, "data": "x"});
    let details = |details: Value| json!({"reasoning": "…", "reasoning_details": details});
    let signature = json!({"type": "reasoning.text", "index": 0, "signature": "s"});
    let signed = json!({"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"});
    for (thoughts, expected) in [
        (vec![json!({"reasoning": null})], json!({})),
        (vec![json!({"reasoning_content": ""})], json!({"reasoning_content": ""})),
        (vec![json!({"reasoning_content": null})], json!({"reasoning_content": ""})),
        (vec![json!({"reasoning": "a"}), json!({"reasoning": "b"})], json!({"reasoning": "ab"})),
        (
            vec![
                details(json!([text(0, "a"), text(1, "c")])),
                details(json!([text(0, "b"), signature, sealed(1), sealed(2)])),
            ],
            json!({"reasoning_details": [signed, text(1, "c"), sealed(1), sealed(2)]}),
        ),
    ] {
        let (rig, mut prompt) = (Rig::new("openai"), offering(&["f"]));
        rig.round(&mut prompt, deltas(thoughts.into_iter().chain([piece(None, "a", "f", "{}")]), Some("stop"))).await;
        rig.round(&mut prompt, deltas([piece(None, "b", "f", "{}")], Some("stop"))).await;
        let body = rig.body(&prompt).await;
        let mut message = body["messages"][2].as_object().unwrap().clone();
        message.retain(|field, _| field.starts_with("reasoning"));
        assert_eq!(Value::Object(message), expected);
        assert_eq!(
            body["messages"][4].get("reasoning_content"),
            expected.get("reasoning_content").and(Some(&json!("")))
        );
    }
}

#[tokio::test]
async fn anthropics_blocks_go_back_in_their_order_but_for_thinking_that_was_cut() {
    let thinking = |text| json!({"type": "thinking", "thinking": text, "signature": "s"});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "f", "input": {"n": 1}});
    let (text, redacted) = (json!({"type": "text", "text": "So."}), json!({"type": "redacted_thinking", "data": "d"}));
    let blocks = [thinking("a"), text, redacted, call("x"), thinking("b"), call("y"), json!({"type": "thinking"})];
    let (rig, mut prompt) = (Rig::new("anthropic"), offering(&["f"]));
    rig.round(&mut prompt, whole(&json!({"type": "message", "content": blocks}))).await;
    assert_eq!(rig.body(&prompt).await["messages"][1]["content"], json!(blocks[..6]));
}

#[tokio::test]
async fn another_models_rounds_are_retold_without_its_reasoning() {
    for (first, second, model) in
        [("openai", "anthropic", "x-1"), ("anthropic", "openai", "x-1"), ("openai", "openai", "x-2")]
    {
        let (before, mut prompt) = (Rig::new(first), offering(&["roll"]));
        before.round(&mut prompt, Reply::empty().reasoning("Private.").and_call("roll", json!({"n": 7}))).await;
        let mut rig = Rig::new(second);
        let (url, key) = (rig.server.base_url(), API_KEY);
        let settings = [("LLM_PROVIDER", second), ("LLM_BASE_URL", &url), ("LLM_API_KEY", key), ("LLM_MODEL", model)];
        rig.model = models(&settings).unwrap().default_model().clone();
        rig.round(&mut prompt, Reply::call("roll", json!({}))).await;
        assert!(!rig.body(&prompt).await.to_string().contains("Private."));
        let request = rig.server.request(1).await;
        assert!(request.last().contains(r#"roll with {"n":7}"#) && request.last().contains("result 0.0"));
        assert_eq!(request.tool_results(), ["result 1.0"]);
    }
}

#[tokio::test]
async fn anthropic_caches_all_but_the_newest_round_however_many_calls_it_has() {
    let (rig, mut prompt) = (Rig::new("anthropic"), offering(&["roll"]));
    for _ in 0..30 {
        prompt.push(Role::Assistant, "Go on.");
        prompt.push(Role::User, &"Bob: a long story. ".repeat(20));
    }
    for calls in [1, 15, 2, 1] {
        rig.round(&mut prompt, (0..calls).fold(Reply::empty(), |reply, _| reply.and_call("roll", json!({})))).await;
    }
    let requests = rig.server.requests();
    // The first request leaves its cue out of the cache.
    assert!((1..10).contains(&(requests[0].tokens - requests[1].cached_tokens)));
    assert_eq!([requests[2].cached_tokens, requests[3].cached_tokens], [requests[1].tokens, requests[2].tokens]);
}
