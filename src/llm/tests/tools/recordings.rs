//! Real providers' tool calls, replayed. `SOURCES.md` beside them describes the files.

use std::path::Path;

use serde_json::{Value, json};

use super::{Rig, answer, offering};
use crate::llm::scripted::Reply;

#[tokio::test]
#[ignore = "reads ../shared/samples/providers"]
async fn each_gives_its_calls_and_gets_back_what_it_needs() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples/providers");
    let mut replayed = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.starts_with("tools-") {
            println!("replaying {name}");
            replay(&serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap()).await;
            replayed += 1;
        }
    }
    assert!(replayed >= 12, "only {replayed} recordings were found");
}

async fn replay(recording: &Value) {
    let expect = &recording["expect"];
    let provider = if recording["provider"] == "dashscope" { &recording["provider"] } else { &recording["protocol"] };
    let (rig, mut prompt) = (Rig::new(provider.as_str().unwrap()), offering(&["roll"]));
    let status = recording["status"].as_u64().unwrap().try_into().unwrap();
    let reply = Reply::status(status, recording["body"].as_str().unwrap())
        .header("content-type", recording["headers"]["content-type"].as_str().unwrap());
    if expect["error"] == "no_tools" {
        rig.server.queue(reply);
        assert_eq!(rig.body(&prompt).await.get("tools"), None);
        return assert!(!rig.model.takes_tools());
    }

    let heard = rig.ask(&prompt, reply).await;
    assert_eq!((heard.text.trim(), &heard.error), (expect["text"].as_str().unwrap(), &None));
    if let Some(tokens) = expect.get("tokens") {
        assert_eq!(json!(heard.usage), *tokens);
    }
    let calls = heard.calls.unwrap();
    let (cut, whole): (Vec<_>, Vec<_>) = calls.calls.iter().partition(|call| call.is_cut);
    let cut: Value = cut.iter().map(|call| call.name.as_str()).collect();
    assert_eq!(cut, *expect.get("broken_calls").unwrap_or(&json!([])));
    let expected = expect["tool_calls"].as_array().unwrap();
    assert_eq!(whole.len(), expected.len());
    for (call, expected) in whole.iter().zip(expected) {
        assert_eq!(call.id, expected["id"].as_str().unwrap_or("call00000"));
        assert_eq!(call.name, expected["name"]);
        assert_eq!(serde_json::from_str::<Value>(&call.arguments).unwrap(), expected["arguments"]);
    }

    answer(&mut prompt, &heard.text, calls.clone());
    let body = rig.body(&prompt).await;
    let sent = &rig.server.request(1).await.rounds[0];
    assert!(sent.calls.iter().map(|call| &call.id).eq(calls.calls.iter().map(|call| &call.id)));
    let message = body["messages"].as_array().unwrap().iter().find(|message| message["role"] == "assistant").unwrap();
    for (at, expected) in expected.iter().enumerate() {
        assert_eq!(sent.calls[at].arguments, expected["arguments"]);
        assert_eq!(message["tool_calls"][at]["extra_content"], expected["extra_content"]);
    }
    for field in ["reasoning_content", "reasoning_details"] {
        assert_eq!(message[field], expect["echo"][field]);
    }
    if recording["protocol"] == "anthropic" {
        assert_eq!(sent.echo, *expect["echo"].get("blocks").unwrap_or(&json!([])));
    }
}
