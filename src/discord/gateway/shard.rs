//! One gateway connection, kept alive.
//!
//! serenity speaks the protocol, resumes, and reconnects when heartbeats go unanswered. Two things it does not
//! survive well: a handshake that hangs, for which it has no timeout, and a socket closed in certain ways, on which it
//! spins without yielding until the next heartbeat is due. So each shard has a thread and a runtime of its own. A spin
//! then stalls no hub, and dropping the runtime ends whatever hangs. That runtime is single-threaded, so the task
//! that serenity spawns for each event starts in the order of the events.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serenity::all::{
    ConnectionStage, GatewayError, GatewayIntents, HttpBuilder, ShardId, ShardManager, ShardManagerOptions,
};
use serenity::http::Route;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::events::Listener;
use crate::discord::{Discord, StartError};

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_WEBHOOKS)
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::GUILD_MESSAGE_TYPING)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::MESSAGE_CONTENT);

/// <https://discord.com/developers/docs/events/gateway#session-start-limit-object>, and a little for jitter.
const BETWEEN_IDENTIFIES: Duration = Duration::from_millis(5200);
/// Discord asks for a heartbeat about every 41 seconds.
const SILENCE: Duration = Duration::from_secs(100);
const FIRST_SUSPICION: Duration = Duration::from_secs(3);
const BETWEEN_SUSPICIONS: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const GOODBYE: Duration = Duration::from_secs(1);

pub fn spawn(listener: Listener, stop: CancellationToken) -> std::io::Result<()> {
    let thread = std::thread::Builder::new().name(format!("shard-{}", listener.shard));
    let listener = Arc::new(listener);
    let keep_alive = move || {
        while !stop.is_cancelled() {
            let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(connect(&listener, &stop)),
                Err(error) => Err(StartError::Gateway(error.to_string())),
            };
            listener.connected.store(false, Ordering::Relaxed);
            if let Err(error) = outcome {
                return listener.deliver(Err(error));
            }
        }
    };
    thread.spawn(keep_alive).map(drop)
}

/// Returns `Ok` when told to stop, or when the connection is beyond serenity's mending.
async fn connect(listener: &Arc<Listener>, stop: &CancellationToken) -> Result<(), StartError> {
    let Discord { shards, settings, rest, application, .. } = &*listener.discord;
    let earlier = shards.ids.iter().filter(|&&id| id < listener.shard).count();
    let turn = u32::try_from(earlier).unwrap_or(u32::MAX) / shards.concurrency;
    if turn > 0 && stop.run_until_cancelled(sleep(BETWEEN_IDENTIFIES * turn)).await.is_none() {
        return Ok(());
    }
    // `Client` is a thin wrapper around this manager. It would look the address up again, and fall back to
    // discord.gg if that failed. The manager takes only the token from its `Http`.
    let http = HttpBuilder::new(settings.token.expose_secret()).client(rest.client()).proxy(&settings.origin);
    let (manager, mut verdicts) = ShardManager::new(ShardManagerOptions {
        data: Arc::default(),
        event_handlers: Vec::new(),
        raw_event_handlers: vec![Arc::clone(listener) as _],
        shard_index: listener.shard,
        shard_init: 1,
        shard_total: shards.count.get(),
        ws_url: Arc::new(shards.url.clone().into()),
        http: Arc::new(http.ratelimiter_disabled(true).build()),
        intents: INTENTS,
        presence: None,
    });
    manager.initialize().map_err(|error| StartError::Gateway(error.to_string()))?;
    tokio::select! {
        Some(Err(error)) = verdicts.next() => return Err(match error {
            GatewayError::InvalidAuthentication => StartError::WrongToken,
            GatewayError::DisallowedGatewayIntents => StartError::MissingIntent(application.id),
            other => StartError::Gateway(other.to_string()),
        }),
        error = refusal_of_shard_count(listener) => return Err(error),
        () = watch(listener, &manager) => {
            tracing::warn!(shard = listener.shard, "The gateway has gone silent; connecting afresh");
        }
        () = stop.cancelled() => drop(timeout(GOODBYE, manager.shutdown_all()).await),
    }
    Ok(())
}

/// Discord closes a shard that has over 2,500 servers with code 4011, which serenity hides and answers by trying again.
/// So while the shard is not connected, this asks how many servers there are.
async fn refusal_of_shard_count(listener: &Listener) -> StartError {
    const MOST_SERVERS: u32 = 2500;
    const ADVISED_SERVERS: u32 = 1000;
    #[derive(Deserialize)]
    struct Census {
        approximate_guild_count: u32,
    }
    sleep(FIRST_SUSPICION).await;
    loop {
        if listener.connected.load(Ordering::Relaxed) {
            sleep(FIRST_SUSPICION).await;
            continue;
        }
        let (discord, count) = (Arc::clone(&listener.discord), listener.discord.shards.count.get());
        let census =
            listener.runtime.spawn(async move { discord.rest.get(Route::Oauth2ApplicationCurrent).fetch().await });
        if let Ok(Ok(Census { approximate_guild_count: servers })) = census.await
            && !listener.connected.load(Ordering::Relaxed)
        {
            let (each, advised) = (servers.div_ceil(count), servers.div_ceil(ADVISED_SERVERS));
            let problem = format!(
                "too many servers for a SHARD_COUNT of {count}. Set it to {advised}, or unset it, and start again."
            );
            if each > MOST_SERVERS {
                return StartError::Gateway(format!("the bot is in {problem}"));
            }
            // Shards are uneven, so one can be over the limit while the mean is not.
            if each > MOST_SERVERS * 9 / 10 {
                tracing::warn!(shard = listener.shard, "Not connected. If this lasts, the bot is in {problem}");
            }
        }
        sleep(BETWEEN_SUSPICIONS).await;
    }
}

/// Keeps `connected` true to the facts, and returns after a long time with no sign of life.
async fn watch(listener: &Listener, manager: &ShardManager) {
    let (mut last_state, mut changed) = (None, Instant::now());
    while changed.elapsed() < SILENCE {
        sleep(LOOK_EVERY).await;
        // The latency is measured anew, to the nanosecond, whenever a heartbeat is answered.
        let runners = manager.runners.lock().await;
        let state = runners.get(&ShardId(listener.shard)).map(|runner| (runner.stage, runner.latency));
        listener.connected.store(matches!(state, Some((ConnectionStage::Connected, _))), Ordering::Relaxed);
        if state != last_state {
            (last_state, changed) = (state, Instant::now());
        }
    }
}
