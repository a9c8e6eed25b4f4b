//! The other tests rely on the scripted server to refuse what providers refuse. This shows that it does.

use serde_json::{Value, json};

use super::{Rig, offering};
use crate::llm::scripted::{API_KEY, Reply};

/// Each fault sets one place in a sound request, or removes it if the value is null.
async fn refuses(api: &str, path: &str, faults: &[(&str, Value, &str)]) {
    let (rig, mut prompt) = (Rig::new(api), offering(&["roll"]));
    rig.round(&mut prompt, Reply::empty().reasoning("Hmm.").and_call("roll", json!({}))).await;
    let sound = rig.body(&prompt).await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (place, value, complaint) in faults {
        let (mut body, (parent, key)) = (sound.clone(), place.rsplit_once('/').unwrap());
        match (body.pointer_mut(parent).unwrap(), value) {
            (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
            (Value::Object(fields), Value::Null) => drop(fields.remove(key).unwrap()),
            (parent, value) => parent[key] = value.clone(),
        }
        let request = client.post(format!("{}/{path}", rig.server.base_url())).json(&body).bearer_auth(API_KEY);
        let response = request.header("x-api-key", API_KEY).header("anthropic-version", "2023-06-01").send().await;
        let violations = rig.server.take_violations();
        assert!(response.unwrap().status() == 400 && violations[0].contains(complaint), "{place}: {violations:?}");
    }
}

#[tokio::test]
async fn as_an_openai_compatible_server() {
    let faults = [
        ("/tools", json!([]), "must not be empty"),
        ("/tools/0/function/name", json!("1.roll"), "pattern"),
        ("/tools/0/function/parameters/type", json!("string"), "root"),
        ("/tools/0/function/parameters/additionalProperties", json!(false), "unknown keyword"),
        ("/messages/3", Value::Null, "a tool message for each id"),
        ("/messages/3/tool_call_id", json!("other"), "a tool message for each id"),
        ("/messages/2/tool_calls/0/function/arguments", json!({}), "must be a string"),
        ("/messages/2/tool_calls/0/function/arguments", json!("{"), "JSON object"),
        ("/messages/2/tool_calls/0/extra_content", Value::Null, "passed back"),
        ("/messages/2/reasoning_content", json!("Hm."), "passed back"),
        ("/model", json!("x-2"), "another model"),
    ];
    refuses("openai", "chat/completions", &faults).await;
}

#[tokio::test]
async fn as_anthropic() {
    let faults = [
        ("/tools", Value::Null, "need a list of tools"),
        ("/tool_choice", json!("none"), "tool_choice"),
        ("/messages/2/content/0", Value::Null, "without `tool_result`"),
        ("/messages/1/content/2/input", json!("{}"), "JSON object"),
        ("/messages/1/content/0/signature", json!("other"), "passed back"),
        ("/messages/1/content/1", Value::Null, "passed back"),
    ];
    refuses("anthropic", "messages", &faults).await;
}
