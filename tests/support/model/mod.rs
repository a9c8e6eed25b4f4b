//! A scripted model server on loopback. It speaks the OpenAI-compatible API and Anthropic's own, and is as strict as the
//! strictest provider: what any of them would refuse gets their refusal, and is listed in [`ModelServer::violations`].
//!
//! A request is answered from the queue, else by the responder; with neither it is a violation. Waits have no deadline
//! of their own. Nothing here imports the product, so unit tests, scenarios and the benchmark all share it.

#![allow(dead_code, unused_imports, reason = "each program that includes the server uses a part of it")]

mod calls;
mod embeddings;
mod reply;
mod request;
mod tools;
mod wire;

use std::collections::{HashSet, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

pub use self::embeddings::DIMENSIONS;
pub use self::reply::{Gate, Reply};
pub use self::request::{Api, Image, Message, Outcome, Request, count_tokens};
pub use self::tools::{Call, Round};

/// The only key the server accepts.
pub const API_KEY: &str = "sk-scripted-7f3a9c1e5b2d8046";
/// The model that `GET /models` lists. Requests may name any.
pub const MODEL: &str = "scripted";

pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct Shared {
    script: Mutex<Script>,
    arrival: Notify,
}

#[derive(Default)]
struct Script {
    queue: VecDeque<Reply>,
    responder: Option<Responder>,
    context_tokens: Option<u64>,
    keyless: bool,
    refuses_tools: bool,
    handed_out: tools::HandedOut,
    requests: Vec<Arc<Request>>,
    /// How many of `requests` were handed out by [`ModelServer::next_request`].
    read: usize,
    violations: Vec<String>,
    connections: usize,
    cached_prefixes: HashSet<u64>,
    embeddings: embeddings::Embeddings,
}

impl ModelServer {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let listener = listen_on_loopback();
        let address = listener.local_addr().expect("a bound socket");
        let counter = Arc::clone(&shared);
        let listener = listener.tap_io(move |socket| {
            socket.set_nodelay(true).ok();
            counter.script().connections += 1;
        });
        let handler = |api| {
            post(move |State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes| async move {
                shared.answer(api, headers, &body)
            })
        };
        let router = Router::new()
            .route("/v1/chat/completions", handler(Api::OpenAi))
            .route("/v1/messages", handler(Api::Anthropic))
            .route("/v1/embeddings", post(embeddings::answer))
            .route("/v1/models", get(list_models))
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(Arc::clone(&shared));
        let task = tokio::spawn(async move { axum::serve(listener, router).await.expect("the model server runs") });
        Self { address, shared, task }
    }

    /// The value for `LLM_BASE_URL`.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The settings that make this server the default model.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [("LLM_BASE_URL", self.base_url()), ("LLM_API_KEY", API_KEY.into()), ("LLM_MODEL", MODEL.into())]
    }

    /// Answers one request, after those already queued.
    pub fn queue(&self, reply: impl Into<Reply>) {
        self.shared.script().queue.push_back(reply.into());
    }

    /// Answers whenever the queue is empty.
    pub fn respond<R: Into<Reply>>(&self, responder: impl Fn(&Request) -> R + Send + Sync + 'static) {
        self.shared.script().responder = Some(Arc::new(move |request| responder(request).into()));
    }

    /// Refuses a request with more than this many [`Request::tokens`]. It is recorded, and uses up no reply.
    pub fn limit_context(&self, tokens: u64) {
        self.shared.script().context_tokens = Some(tokens);
    }

    /// From now on, refuses a request that has `tools`, as Ollama does. It is recorded, and uses up no reply.
    pub fn refuse_tools(&self) {
        self.shared.script().refuses_tools = true;
    }

    /// Asks for no key, like a local server.
    pub fn accept_any_key(&self) {
        self.shared.script().keyless = true;
    }

    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.script().requests.clone()
    }

    /// Empties the record, so that a long run does not grow.
    pub fn take_requests(&self) -> Vec<Arc<Request>> {
        let mut script = self.shared.script();
        script.read = 0;
        std::mem::take(&mut script.requests)
    }

    /// Waits for the request with this index, counted from 0.
    pub async fn request(&self, index: usize) -> Arc<Request> {
        self.wait(|script| script.requests.get(index).cloned()).await
    }

    /// Waits for the oldest request that this method has not yet returned.
    pub async fn next_request(&self) -> Arc<Request> {
        self.wait(|script| script.requests.get(script.read).cloned().inspect(|_| script.read += 1)).await
    }

    /// Waits for a request that matches, and returns the oldest.
    pub async fn request_where(&self, matches: impl Fn(&Request) -> bool) -> Arc<Request> {
        self.wait(|script| script.requests.iter().find(|request| matches(request)).cloned()).await
    }

    pub fn violations(&self) -> Vec<String> {
        self.shared.script().violations.clone()
    }

    /// For a test that sends a wrong key on purpose.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.script().violations)
    }

    /// Queued replies that nobody has asked for.
    pub fn unused_replies(&self) -> usize {
        self.shared.script().queue.len()
    }

    /// TCP connections accepted so far.
    pub fn connections(&self) -> usize {
        self.shared.script().connections
    }

    async fn wait<T>(&self, mut find: impl FnMut(&mut Script) -> Option<T>) -> T {
        loop {
            let arrival = self.shared.arrival.notified();
            if let Some(found) = find(&mut self.shared.script()) {
                return found;
            }
            arrival.await;
        }
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, api: Api, headers: HeaderMap, body: &[u8]) -> Response {
        let arrived = Instant::now();
        if let Some(refusal) = self.check_key(api, &headers) {
            return refusal;
        }
        let checked = Request::parse(api, headers, body, arrived).and_then(|request| {
            tools::check_echoes(&request.model, &request.rounds, &self.script().handed_out).map(|()| request)
        });
        let mut request = match checked {
            Ok(request) => request,
            Err(fault) => return wire::refusal(api, 400, "invalid_request_error", &self.violation(fault)),
        };
        request.cached_tokens = request.use_cache(&mut self.script().cached_prefixes);
        let request = Arc::new(request);
        let reply = self.choose_reply(&request);
        let output = wire::output_tokens(&reply);
        let reply = calls::write_out(&request, reply, &mut self.script().handed_out);
        self.script().requests.push(Arc::clone(&request));
        self.arrival.notify_waiters();
        wire::respond(request, reply, output)
    }

    fn check_key(&self, api: Api, headers: &HeaderMap) -> Option<Response> {
        let (header, prefix) = if api == Api::OpenAi { ("authorization", "Bearer ") } else { ("x-api-key", "") };
        let key = headers.get(header).and_then(|value| value.to_str().ok()?.strip_prefix(prefix)).unwrap_or_default();
        if key == API_KEY || self.script().keyless {
            return None;
        }
        // Some providers do repeat the key, which a client must keep out of its logs.
        let fault = self.violation(format!("Incorrect API key provided: {key}"));
        Some(wire::refusal(api, 401, "invalid_api_key", &fault))
    }

    fn choose_reply(&self, request: &Request) -> Reply {
        let mut script = self.script();
        if script.refuses_tools && request.body.get("tools").is_some() {
            return wire::no_tools(request);
        }
        if let Some(limit) = script.context_tokens.filter(|&limit| request.tokens > limit) {
            return wire::overflow(request, limit);
        }
        if let Some(reply) = script.queue.pop_front() {
            return reply;
        }
        let responder = script.responder.clone();
        drop(script);
        if let Some(responder) = responder {
            return responder(request);
        }
        let fault = self.violation(format!("no reply was scripted for: {}", request.last()));
        Reply::status(400, json!({"error": {"message": fault}}))
    }

    fn violation(&self, fault: String) -> String {
        self.script().violations.push(fault.clone());
        fault
    }
}

async fn list_models(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let api = if headers.contains_key("anthropic-version") { Api::Anthropic } else { Api::OpenAi };
    let list = json!({"object": "list", "data": [{"id": MODEL, "object": "model"}]});
    shared.check_key(api, &headers).unwrap_or_else(|| Json(list).into_response())
}

/// With a queue as long as a real service has. The usual 128 overflows in a burst, which delays a connection by a second.
pub fn listen_on_loopback() -> TcpListener {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    socket.listen(4096).expect("a bound socket")
}
