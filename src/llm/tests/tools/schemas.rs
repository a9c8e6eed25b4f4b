//! What becomes of the schemas that MCP servers give. The scripted server refuses any keyword that is not safe.

use proptest::prelude::*;
use serde_json::{Map, Value, json};

use super::{Rig, offering};

async fn sent(rig: &Rig, parameters: Value) -> Value {
    let mut prompt = offering(&["f"]);
    prompt.tools[0].parameters = parameters;
    rig.body(&prompt).await["tools"][0]["function"].take()
}

#[tokio::test]
async fn what_providers_do_not_take_moves_into_the_description() {
    let rig = Rig::new("openai");
    let text = json!({"type": "string"});
    let described = |kind, description: &str| json!({"type": kind, "description": description});
    for (property, expected) in [
        (
            json!({"type": "integer", "title": "P", "description": "Sides.", "minimum": 2, "default": 6}),
            described("integer", r#"Sides. {"minimum":2,"default":6}"#),
        ),
        (json!({"anyOf": [text, {"type": "null"}], "default": null}), described("string", r#"{"default":null}"#)),
        (json!({"type": ["null", "boolean"]}), described("boolean", r#"{"nullable":true}"#)),
        (json!({"type": ["number", "string"]}), described("number", r#"{"type":["number","string"]}"#)),
        (json!({"enum": [1, 2]}), described("number", r#"{"enum":[1,2]}"#)),
        (json!({"const": "a"}), json!({"type": "string", "enum": ["a"]})),
        (json!({"oneOf": [{"const": "a"}, {"enum": ["b"]}]}), json!({"type": "string", "enum": ["a", "b"]})),
        (
            json!({"anyOf": [text, {"type": "integer"}]}),
            described("string", r#"{"anyOf":[{"type":"string"},{"type":"integer"}]}"#),
        ),
        (
            json!({"type": "object", "additionalProperties": text}),
            described("object", r#"{"additionalProperties":{"type":"string"}}"#),
        ),
        (json!(true), described("string", r#"{"type":["string","number","integer","boolean","object","array"]}"#)),
        (
            json!({"allOf": [{"$ref": "#/$defs/Tea"}], "description": "To brew."}),
            json!({"type": "string", "enum": ["green"], "description": "To brew. A tea."}),
        ),
        (
            json!({"type": "array", "items": {"$ref": "#"}}),
            json!({"type": "array", "items": described("object", r##"{"$ref":"#"}"##)}),
        ),
    ] {
        let root = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "properties": {"title": property},
            "required": ["title"],
            "additionalProperties": false,
            "$defs": {"Tea": {"enum": ["green"], "description": "A tea."}},
        });
        let parameters = json!({"type": "object", "properties": {"title": expected}, "required": ["title"]});
        assert_eq!(sent(&rig, root).await, json!({"name": "f", "description": "Does it.", "parameters": parameters}));
    }
}

#[tokio::test]
async fn a_root_of_alternatives_offers_all_their_properties_and_says_how_they_go_together() {
    let shape = |tag, size: &str| json!({"properties": {"kind": {"const": tag}, size: {"type": "number"}}});
    let root = json!({"oneOf": [shape("circle", "radius"), shape("square", "side")]});
    let tool = sent(&Rig::new("openai"), root.clone()).await;
    let (kind, number) = (json!({"type": "string", "enum": ["circle", "square"]}), json!({"type": "number"}));
    assert_eq!(tool["parameters"]["properties"], json!({"kind": kind, "radius": number, "side": number}));
    assert_eq!(tool["description"], format!("Does it. {root}"));
}

#[tokio::test]
async fn a_name_that_anthropic_would_refuse_is_described() {
    let root = json!({"properties": {"$top": {"type": "integer"}}, "required": ["$top"]});
    assert_eq!(sent(&Rig::new("openai"), root.clone()).await["description"], format!("Does it. {root}"));
}

#[tokio::test]
async fn references_that_multiply_stay_small() {
    let level = |at: usize| {
        let next = (0..10).map(|name| (format!("p{name}"), json!({"$ref": format!("#/$defs/{}", at + 1)})));
        (at.to_string(), json!({"type": "object", "properties": next.collect::<Value>()}))
    };
    let root = json!({"$ref": "#/$defs/0", "$defs": (0..12).map(level).collect::<Value>()});
    let size = sent(&Rig::new("openai"), root).await.to_string().len();
    assert!((5_000..40_000).contains(&size), "{size}");
}

#[test]
fn any_json_at_all_becomes_a_schema_that_providers_take() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rig = runtime.block_on(async { Rig::new("openai") });
    let words = ["object", "array", "string", "integer", "null", "", "items", "#", "#/properties", "#/items"];
    let keywords = "type|properties|required|items|prefixItems|enum|const|anyOf|oneOf|allOf|\\$ref|description|default";
    let leaf = prop_oneof![
        4 => prop::sample::select(words.to_vec()).prop_map(Value::from),
        1 => prop::sample::select(vec![json!(null), json!(false), json!(1)]),
    ];
    let schema = leaf.prop_recursive(6, 200, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            3 => prop::collection::vec((keywords, inner), 0..6).prop_map(|pairs| Map::from_iter(pairs).into()),
        ]
    });
    proptest!(|(schema in schema)| {
        let tool = runtime.block_on(sent(&rig, json!({"properties": {"a": schema}, "allOf": [schema]})));
        prop_assert_eq!(&tool["parameters"]["type"], "object");
        rig.server.take_requests();
    });
}
