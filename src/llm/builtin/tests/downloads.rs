//! Downloads from a hub on loopback, which has a toy model under the real one's name.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{SAFETENSORS, greedy, toy_model};
use crate::llm::Models;
use crate::llm::builtin::embedding;
use crate::llm::tests::{hear, models};

const SMALL: &[(&str, &str)] = &[("LLM_MODEL", "smollm2-135m")];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Cut,
    Altered,
    WebPage,
    Down,
}

struct Hub {
    url: String,
    files: TempDir,
    cache: TempDir,
    fault: Mutex<Option<Fault>>,
    downloads: Mutex<Vec<String>>,
}

impl Hub {
    async fn start() -> Arc<Self> {
        Self::with(toy_model()).await
    }

    async fn with(files: TempDir) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let cache = tempfile::tempdir().unwrap();
        let hub = Arc::new(Self { url, files, cache, fault: Mutex::default(), downloads: Mutex::default() });
        let router = Router::new()
            .route("/{owner}/{repository}/resolve/main/{file}", get(resolve))
            .route("/storage/{file}", get(storage))
            .with_state(Arc::clone(&hub));
        tokio::spawn(axum::serve(listener, router).into_future());
        hub
    }

    /// As after a new start of the program.
    fn models(&self, settings: &[(&str, &str)]) -> Models {
        let own = [("HF_ENDPOINT", self.url.as_str()), ("XDG_CACHE_HOME", self.cache.path().to_str().unwrap())];
        models(&[&own, settings].concat()).unwrap()
    }

    fn fail(&self, fault: Option<Fault>) {
        *self.fault.lock().unwrap() = fault;
    }

    fn bytes(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.files.path().join(file)).unwrap()
    }
}

async fn resolve(State(hub): State<Arc<Hub>>, Path((owner, _, file)): Path<(String, String, String)>) -> Response {
    if *hub.fault.lock().unwrap() == Some(Fault::Down) {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    if owner == "Qwen" {
        return StatusCode::FORBIDDEN.into_response();
    }
    let checksum = format!("\"{:x}\"", Sha256::digest(hub.bytes(&file)));
    ([("x-linked-etag", checksum)], Redirect::temporary(&format!("/storage/{file}"))).into_response()
}

async fn storage(State(hub): State<Arc<Hub>>, Path(file): Path<String>) -> Response {
    let mut bytes = hub.bytes(&file);
    let fault = hub.fault.lock().unwrap().filter(|_| file == SAFETENSORS);
    hub.downloads.lock().unwrap().push(file);
    match fault {
        Some(Fault::Cut) => {
            bytes.truncate(1000);
            let reset = async {
                tokio::time::sleep(Duration::from_millis(10)).await;
                Err(std::io::Error::other("reset"))
            };
            return Body::from_stream(stream::iter([Ok(bytes)]).chain(stream::once(reset))).into_response();
        }
        Some(Fault::WebPage) => return Html("Sign in to this network").into_response(),
        Some(Fault::Altered) => *bytes.last_mut().unwrap() ^= 1,
        _ => {}
    }
    // The storage's own tag looks like a SHA-256, and is not the file's.
    ([("etag", format!("\"{}\"", "0".repeat(64)))], bytes).into_response()
}

#[tokio::test]
async fn a_refused_default_falls_back_to_the_small_model_which_then_works_offline() {
    let hub = Hub::start().await;
    hub.models(&[]).prepare().await.unwrap();
    hub.fail(Some(Fault::Down));
    for settings in [&[][..], &[("LLM_MODEL", "smollm2-360m")]] {
        assert!(!hear(hub.models(settings).default_model(), &greedy("hello")).await.text.is_empty());
    }
}

#[tokio::test]
async fn there_is_no_fallback_from_a_named_model_or_a_passing_fault() {
    let hub = Hub::start().await;
    let error = hub.models(&[("LLM_MODEL", "qwen2.5-1.5b")]).prepare().await.unwrap_err();
    assert!(format!("{error:#}").contains("403") && error.to_string().contains("HF_ENDPOINT"), "{error:#}");
    hub.fail(Some(Fault::Down));
    assert!(hub.models(&[]).prepare().await.unwrap_err().to_string().contains("qwen2.5-1.5b"));
    assert!(hub.downloads.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_broken_download_is_never_kept_and_the_next_start_repairs_it() {
    for (fault, cause) in [(Fault::Cut, "body"), (Fault::Altered, "checksum"), (Fault::WebPage, "web page")] {
        let hub = Hub::start().await;
        hub.fail(Some(fault));
        let error = hub.models(SMALL).prepare().await.unwrap_err();
        assert!(error.root_cause().to_string().contains(cause), "{error:#}");
        let folder = hub.cache.path().join("teahouse/models/smollm2-135m");
        assert!(!folder.join(SAFETENSORS).exists() && !folder.join("download.part").exists());

        hub.fail(None);
        hub.models(SMALL).prepare().await.unwrap();
        assert_eq!(*hub.downloads.lock().unwrap(), ["config.json", "tokenizer.json", SAFETENSORS, SAFETENSORS]);
    }
}

#[tokio::test]
async fn two_starts_at_once_download_once_and_a_hosted_default_downloads_nothing() {
    let hub = Hub::start().await;
    hub.models(&[("DASHSCOPE_API_KEY", "sk-unused")]).prepare().await.unwrap();
    assert!(hub.downloads.lock().unwrap().is_empty());

    let (first, second) = (hub.models(SMALL), hub.models(SMALL));
    tokio::try_join!(first.prepare(), second.prepare()).unwrap();
    assert_eq!(hub.downloads.lock().unwrap().len(), 3);
}

#[tokio::test]
async fn the_embedding_model_is_tried_again_after_a_broken_download_and_then_works_offline() {
    let hub = Hub::with(embedding::tests::toy_model()).await;
    let start = || Arc::clone(hub.models(&[("EMBEDDING_MODEL", "builtin")]).embedder().unwrap());
    let embedder = start();
    hub.fail(Some(Fault::Altered));
    assert!(embedder.prepare().await.unwrap_err().to_string().contains("granite-embedding-107m"));
    hub.fail(None);
    embedder.prepare().await.unwrap();

    hub.fail(Some(Fault::Down));
    let after_restart = start().embed_passages(&["tea".into()]).await.unwrap();
    assert_eq!(after_restart.vectors, embedder.embed_question("tea").await.unwrap().vectors);
}
