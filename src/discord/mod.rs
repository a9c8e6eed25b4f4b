//! The Discord front end: gateway events in; roles, webhooks, threads and commands out.
//!
//! [`Discord`] is the bot once it has logged in, and the [`Frontend`](crate::app::frontend::Frontend) that the app plays on.
//! [`Gateway`] is what it hears. Every request leaves through `rest`, and what the gateway has told us of servers
//! is kept in `directory`. `payload` reads what Discord sends. No turn-taking rule lives here.

mod account;
mod commands;
mod directory;
mod frontend;
mod gateway;
mod history;
mod incoming;
mod interaction;
mod member_roll;
mod notices;
mod payload;
mod permissions;
mod recent;
mod respond;
mod rest;
mod roles;
mod serve;
mod settings;
mod sources;
mod speech;
mod threads;
mod visibility;
mod webhooks;

use std::num::NonZeroU64;
use std::sync::Arc;

pub use self::account::{Application, Inspection, LISTED_SERVERS, Shards, StartError, inspect};
use self::directory::Directory;
pub use self::gateway::{Gateway, Health, Intake, check_gateway};
use self::history::Echoes;
use self::incoming::Members;
use self::rest::Rest;
use self::roles::Roles;
pub use self::settings::Settings;
use self::webhooks::Webhooks;
use crate::store::Store;

pub struct Discord {
    settings: Settings,
    application: Application,
    shards: Shards,
    rest: Rest,
    store: Store,
    directory: Directory,
    roles: Roles,
    members: Members,
    webhooks: Webhooks,
    echoes: Echoes,
}

impl Discord {
    /// Checks the token and the intent, and settles which shards are ours, in one round trip.
    pub async fn log_in(settings: Settings, store: Store) -> Result<Arc<Self>, StartError> {
        let rest = Rest::new(&settings)?;
        let (application, shards) = tokio::try_join!(Application::fetch(&rest), Shards::fetch(&rest, &settings))?;
        application.check_intent()?;
        Ok(Arc::new(Self {
            settings,
            application,
            shards,
            rest,
            store,
            directory: Directory::default(),
            roles: Roles::default(),
            members: Members::default(),
            webhooks: Webhooks::default(),
            echoes: Echoes::default(),
        }))
    }

    pub fn application(&self) -> &Application {
        &self.application
    }

    /// How many requests Discord has answered with 429.
    pub fn rate_limited(&self) -> u64 {
        self.rest.rate_limited()
    }
}

/// One of serenity's ids, whose own constructors panic on zero. Nothing on Discord has the id that stands in for it.
fn snowflake<T: From<NonZeroU64>>(id: u64) -> T {
    NonZeroU64::new(id).unwrap_or(NonZeroU64::MIN).into()
}
