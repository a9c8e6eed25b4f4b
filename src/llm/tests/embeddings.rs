//! Embedding models on a server: the setting, the scripted server's answers, and answers that it would never give.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::models_in_file;
use crate::domain::{ModelFault, Usage};
use crate::llm::scripted::{API_KEY, DIMENSIONS, ModelServer};
use crate::llm::{Embedded, Embedder, LlmError};

const CHAT: (&str, &str) = ("DASHSCOPE_API_KEY", "sk-one");
const CHOSEN: (&str, &str) = ("EMBEDDING_MODEL", "e");

/// `keys` are further lines for its entry in the models file.
fn embedder_at(url: &str, keys: &str, settings: &[(&str, &str)]) -> Arc<Embedder> {
    let file = format!("[models.e]\nbase_url = '{url}'\napi_key_env = 'KEY'\nmodel = 'x-1'\n{keys}");
    let models = models_in_file(file, &[&[CHAT, CHOSEN, ("KEY", API_KEY)], settings].concat()).unwrap();
    Arc::clone(models.embedder().unwrap())
}

/// A server that gives the status and the body that `answer` makes of each request. Returns its address.
async fn serve(answer: impl Fn(Value) -> (u16, String) + Clone + Send + Sync + 'static) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handler = move |Json(request)| {
        let (status, body) = answer(request);
        async move { (StatusCode::from_u16(status).unwrap(), body) }
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/embeddings", post(handler))).into_future());
    url
}

/// What becomes of a call for two texts that is answered with `body`.
async fn answered(body: String) -> Result<Embedded, LlmError> {
    let url = serve(move |_| (200, body.clone())).await;
    embedder_at(&url, "", &[]).embed_passages(&["a".into(), "b".into()]).await
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn the_entry_that_is_named_is_no_chat_model() {
    let file = "[models.e]\nprovider = 'ollama'\nmodel = 'x'\nprices = { input = 2, output = 0 }";
    assert!(models_in_file(file, &[CHAT]).unwrap().embedder().is_none());
    let models = models_in_file(file, &[CHAT, CHOSEN]).unwrap();
    assert!(models.named("e").is_none() && models.names().eq(["qwen-plus"]));
    let embedder = models.embedder().unwrap();
    let cost = embedder.cost(Usage { input: 500_000, ..Usage::default() });
    assert_eq!((embedder.name(), embedder.is_builtin(), cost), ("e", false, Some(1.0)));
}

#[test]
fn a_wrong_choice_is_named_with_its_fix() {
    let ollama = "[models.e]\nprovider = 'ollama'\nmodel = 'x'\n";
    for (file, setting, expected) in [
        ("", CHAT, "EMBEDDING_MODEL is \"e\", which is no entry of the models file (it has none). Add [models.\"e\"]"),
        (&ollama.replace(".e", ".f"), CHAT, "(it has f)"),
        (&ollama.replace("ollama", "anthropic"), ("ANTHROPIC_API_KEY", "sk-two"), "Anthropic has no embedding models"),
        ("[models.e]\nprovider = 'dashscope'", CHAT, "line 1: this entry needs `model`"),
        (&format!("{ollama}extra_body = {{ input = 'x' }}"), CHAT, "Teahouse fills in `input` itself"),
        (ollama, ("LLM_MODEL", "e"), "EMBEDDING_MODEL names the same entry as LLM_MODEL"),
    ] {
        let error = models_in_file(file, &[CHOSEN, setting]).err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[cfg(not(feature = "builtin"))]
fn a_build_without_the_built_in_model_says_so() {
    let error = super::models(&[CHAT, ("EMBEDDING_MODEL", "builtin")]).err().unwrap().to_string();
    assert!(error.starts_with("EMBEDDING_MODEL is builtin") && error.contains("`builtin` feature"), "{error}");
}

#[test]
fn the_identity_follows_the_model_and_not_its_key() {
    let identity = |url, keys| embedder_at(url, keys, &[]).identity().to_owned();
    let plain = identity("http://localhost:1/v1", "");
    // Stored vectors are made again if this changes.
    assert_eq!(plain, "x-1@bf4edfbce0088d05");
    assert_eq!(plain, identity("http://me:secret@localhost:1/v1/embeddings?key=secret", "context_tokens = 999"));
    assert_ne!(plain, identity("http://localhost:2/v1", ""));
    assert_ne!(plain, identity("http://localhost:1/v1", "extra_body = { dimensions = 256 }"));
}

#[tokio::test]
async fn texts_with_the_same_words_or_synonyms_are_close() {
    let server = ModelServer::start();
    server.treat_as_same("automobile", "car");
    server.treat_as_same("汽车", "car");
    let embedder = embedder_at(&server.base_url(), "", &[]);
    let texts =
        ["A red CAR.", "a red automobile", "A red汽车", "a blue car", "tea is served at noon"].map(String::from);
    let Embedded { vectors, usage } = embedder.embed_passages(&texts).await.unwrap();
    let question = embedder.embed_question("a red car?").await.unwrap().vectors.remove(0);
    let cosines: Vec<_> = vectors.iter().map(|vector| cosine(vector, &question)).collect();
    assert!(cosines[..3].iter().all(|cosine| (cosine - 1.0).abs() < 1e-5), "{cosines:?}");
    assert!((0.5..0.8).contains(&cosines[3]) && cosines[4].abs() < 0.2, "{cosines:?}");
    assert_eq!((question.len(), usage.unwrap().input), (DIMENSIONS, 20));
    assert_eq!(server.embedded()[..5], texts);
}

#[tokio::test]
async fn no_request_is_one_that_a_provider_refuses() {
    let server = ModelServer::start();
    let embedder = embedder_at(&server.base_url(), "", &[]);
    let texts = [String::new(), " \n".into(), format!("a{}", "茶".repeat(50_000))];
    assert_eq!(embedder.embed_passages(&texts).await.unwrap().vectors.len(), 3);
    assert!(embedder.embed_passages(&[]).await.unwrap().vectors.is_empty());
    assert!(embedder.embed_passages(&vec!["a".into(); Embedder::BATCH + 1]).await.is_err());
    assert_eq!((server.embedding_requests(), server.violations()), (1, vec![]));
}

#[tokio::test]
async fn a_fault_of_the_request_is_a_refusal_with_its_reason_whatever_its_status_or_shape() {
    for (status, key, complaint) in [
        (500, "error", "failed to encode response: json: unsupported value: NaN"),
        (400, "errors", "encoding_format must be 'float' or 'base64'"),
    ] {
        let url = serve(move |_| (status, json!({key: {"message": complaint}}).to_string())).await;
        let error = embedder_at(&url, "", &[]).embed_question("tea").await.unwrap_err();
        assert!(matches!(&error, LlmError::Refused(detail) if detail.contains(complaint)), "{error}");
    }
}

#[tokio::test]
async fn texts_are_halved_until_a_small_model_takes_them() {
    for (status, complaint) in [
        (400, "This model's maximum context length is 256 tokens."),
        (500, "input is too large to process. increase the physical batch size"),
        (500, "the input length exceeds the context length"),
    ] {
        let url = serve(move |request| match request["input"][0].as_str().unwrap().len() {
            bytes if bytes > 500 || request["dimensions"] != 2 => {
                (status, json!({"error": {"message": complaint}}).to_string())
            }
            bytes => (200, json!({"data": [{"embedding": [bytes, 400]}]}).to_string()),
        });
        let (url, text) = (url.await, "茶".repeat(400));
        let embedded = embedder_at(&url, "extra_body = { dimensions = 2 }", &[]).embed_question(&text).await;
        assert_eq!(embedded.unwrap().vectors, [[0.6, 0.8]]);
        let never_taken = embedder_at(&url, "", &[]).embed_question(&text).await;
        assert_eq!(never_taken.unwrap_err(), LlmError::ContextOverflow);
    }
}

#[tokio::test]
async fn vectors_come_in_order_however_they_are_numbered() {
    let (first, second) = ([3, 4], [0, -2]);
    for data in [
        json!([{"embedding": first}, {"embedding": second}]),
        json!([{"embedding": first, "index": 0}, {"embedding": second, "index": 0}]),
        json!([{"embedding": second, "index": 1}, {"embedding": first}]),
    ] {
        let embedded = answered(json!({"data": data, "usage": null}).to_string()).await.unwrap();
        assert_eq!((embedded.vectors, embedded.usage), (vec![vec![0.6, 0.8], vec![0.0, -1.0]], None));
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_right_is_an_error() {
    let pair = |first: Value, second: Value| json!({"data": [{"embedding": first}, {"embedding": second}]}).to_string();
    for (body, expected) in [
        (json!({"data": [{"embedding": [1]}]}).to_string(), "1 vectors for 2 texts"),
        (json!({"data": [{"embedding": [1], "index": 1}, {"embedding": [1], "index": 1}]}).to_string(), "repeat"),
        (pair(json!([1, 2]), json!([1])), "vectors of 2 and of 1 numbers"),
        (pair(json!([]), json!([])), "empty"),
        (pair(json!([1]), json!([0])), "all zeros"),
        (pair(json!([1]), json!([1e300])), "not in the API's format"),
        (pair(json!(vec![1; 9000]), json!(vec![1; 9000])), "9000 numbers"),
        (pair(json!([1]), json!(API_KEY)), "[secret]"),
        ("{}".into(), "no `data`"),
        ("<html>".into(), "not in the API's format"),
        (" ".repeat(5 << 20), "size limit"),
        (json!({"error": {"code": 402, "message": "Insufficient credits"}}).to_string(), "no credit"),
    ] {
        let error = answered(body).await.expect_err(expected).to_string();
        assert!(error.contains(expected) && !error.contains(API_KEY), "{error}");
    }
}

#[tokio::test]
async fn failures_are_classed_as_a_chat_models_are_and_pass() {
    let server = ModelServer::start();
    let error = embedder_at(&server.base_url(), "", &[("KEY", "sk-wrong")]).embed_question("tea").await.unwrap_err();
    assert!(matches!(error, LlmError::BadKey { .. }) && !error.to_string().contains("sk-wrong"), "{error}");

    let embedder = embedder_at(&server.base_url(), "", &[]);
    server.fail_embeddings_from(1, 503);
    embedder.embed_question("one").await.unwrap();
    assert_eq!(embedder.embed_question("two").await.unwrap_err().fault(), ModelFault::Unavailable);

    server.stall_embeddings_from(0);
    let recovery = async {
        server.until_embedding_request(2).await;
        assert_eq!(server.embedded(), ["one"]);
        server.recover_embeddings();
    };
    tokio::join!(embedder.embed_question("three"), recovery).0.unwrap();
    assert_eq!(server.embedded(), ["one", "three"]);

    server.stall_embeddings_from(0);
    let impatient = embedder_at(&server.base_url(), "", &[("LLM_TIMEOUT", "0.25")]);
    assert_eq!(impatient.embed_question("four").await.unwrap_err(), LlmError::Stalled(Duration::from_millis(250)));
}
