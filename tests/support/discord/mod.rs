//! A stateful stand-in for Discord: the gateway and the REST API on loopback.
//!
//! It is as strict as the real service and remembers every request, so that a scenario can fail on one that Discord
//! would refuse. All state is one [`World`] behind one lock, which is never held across an `await`. People act on it
//! through [`super::client`].

mod ban;
mod events;
mod faults;
mod gateway;
mod http;
mod limits;
mod message;
pub mod openapi;
mod payloads;
mod permissions;
mod refusal;
mod rest;
mod world;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use serde_json::Value;
use tokio::sync::Notify;

pub use ban::Ban;
pub use faults::{EventFault, Fault, Scope};
pub use http::Request;
pub use limits::Limits;
pub use message::{File, Mentions, Message};
pub use payloads::timestamp;
pub use rest::{Route, interactions::Interaction};
pub use world::{Channel, ChannelKind, EPOCH_MS, Guild, Overwrite, Role, Thread, User, Webhook, World};

use super::PATIENCE;

/// The bot's user id. As for older applications, it differs from [`APPLICATION`].
pub const BOT: u64 = 100_000_000_000_000_001;
pub const APPLICATION: u64 = 100_000_000_000_000_002;
pub const BOT_NAME: &str = "Teahouse";
pub const TOKEN: &str = "MTAwMDAwMDAwMDAwMDAwMDAx.standin.not-a-real-token";
/// Every webhook and interaction token starts with this, so that one search finds any of them in a log.
pub const SECRET_PREFIX: &str = "standin-secret-";

#[derive(Clone)]
pub struct Discord(Arc<Shared>);

struct Shared {
    address: SocketAddr,
    world: Mutex<World>,
    changed: Notify,
}

impl Discord {
    /// Serves until the runtime ends.
    pub fn start() -> Self {
        let listener = super::model::listen_on_loopback();
        let address = listener.local_addr().unwrap();
        let discord = Self(Arc::new_cyclic(|shared| Shared {
            address,
            world: Mutex::new(World::new(format!("http://{address}"), events::Gateway::new(shared.clone()))),
            changed: Notify::new(),
        }));
        let router = Router::new()
            .route("/", get(gateway::upgrade))
            .route("/attachments/{id}/{name}", get(http::download))
            .fallback(http::serve)
            .layer(axum::extract::DefaultBodyLimit::disable())
            .with_state(discord.clone());
        // Setting the option fails only on a connection that its peer has already dropped.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router).into_future());
        discord
    }

    /// The value for `DISCORD_API_BASE`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.0.address)
    }

    /// Every request so far, in the order of their effects.
    pub fn requests(&self) -> Vec<Request> {
        self.world().requests.clone()
    }

    pub fn requests_to(&self, route: Route) -> Vec<Request> {
        self.world().requests.iter().filter(|request| request.route == Some(route)).cloned().collect()
    }

    /// The commands that the bot has registered.
    pub fn commands(&self) -> Vec<Value> {
        self.world().commands.clone()
    }

    /// Flips the Message Content toggle of the developer portal.
    pub fn set_message_content(&self, on: bool) {
        self.change(|world| world.message_content = on);
    }

    /// Waits until `check` finds something, and fails the test if that takes longer than [`PATIENCE`].
    pub async fn until<T>(&self, what: &str, check: impl FnMut(&mut World) -> Option<T>) -> T {
        self.until_signalled(&self.0.changed, what, check).await
    }

    /// Like [`Self::until`], but looks again only on `signal`, so that many waiters do not wake each other.
    pub async fn until_signalled<T>(
        &self,
        signal: &Notify,
        what: &str,
        mut check: impl FnMut(&mut World) -> Option<T>,
    ) -> T {
        let search = async {
            loop {
                let signalled = signal.notified();
                if let Some(found) = check(&mut self.world()) {
                    return found;
                }
                signalled.await;
            }
        };
        tokio::time::timeout(PATIENCE, search).await.unwrap_or_else(|_| panic!("waited {PATIENCE:?} for {what}"))
    }

    /// Returns once no request has come for `pause`, or after [`PATIENCE`].
    pub async fn settle(&self, pause: Duration) {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let before = self.world().requests.len();
            tokio::time::sleep(pause).await;
            if self.world().requests.len() == before || tokio::time::Instant::now() > deadline {
                return;
            }
        }
    }

    /// The state, for looking at. Use [`Self::change`] for anything that a waiter might be waiting for.
    pub fn world(&self) -> MutexGuard<'_, World> {
        // A failed assertion poisons the lock, and the transcript is needed most just then.
        self.0.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.world());
        self.0.changed.notify_waiters();
        result
    }
}
