//! Runs the engine against the store, the models and a front end.
//!
//! A front end implements [`frontend::Frontend`], reports [`event::Event`]s to [`App::handle`], and carries out commands
//! with [`App::run_command`]. Each active hub is one task: `hub` has its rules, and `runner` its input and output.

pub mod blocking;
mod doctor;
mod error;
pub mod event;
pub mod frontend;
mod hub;
mod ledger;
pub mod library;
mod maintenance;
mod metrics;
mod model_caller;
mod moderation;
mod moderation_log;
mod persona_set;
pub mod personas;
mod players;
mod privacy;
mod router;
mod rules;
mod runner;
mod server;
mod server_personas;
mod settings;
mod tool_use;
pub mod usage;
mod welcome;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::commands::{Command, FindLine, Request};
pub use self::doctor::Diagnosis;
pub use self::error::{Error, Result};
use self::event::Event;
use self::frontend::Frontend;
pub use self::hub::{Decision, button_with_id, commands};
use self::hub::{HubEvent, Input, Reply};
use self::ledger::Ledger;
pub use self::ledger::WARNING_PERCENT;
use self::library::Library;
pub use self::maintenance::OperatorPersonas;
pub use self::metrics::Metrics;
use self::model_caller::ModelCaller;
pub use self::moderation::ModerationChanges;
use self::persona_set::PersonaSet;
use self::personas::SharedEditorState;
use self::router::Router;
pub use self::rules::LimitChanges;
use self::server::{Server, Servers};
pub use self::settings::Settings;
pub use self::tool_use::tool_faults;
use crate::domain::{Env, Language, MessageId, Place, Scene, ServerId, UserId};
use crate::llm::Models;
use crate::store::{Location, Store};
use crate::tools::Toolbox;

/// Supervisors such as Docker kill a process ten seconds after asking it to stop.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(8);
/// How long the commands that a shutdown interrupts get to send their error reply.
const LAST_ANSWERS: Duration = Duration::from_millis(500);
/// A decoded picture can take hundreds of MiB.
const PICTURES_AT_ONCE: usize = 2;
const UPLOADS_AT_ONCE: usize = 4;

pub struct App {
    settings: Settings,
    store: Store,
    models: Models,
    toolbox: Toolbox,
    library: Arc<Library>,
    frontend: Arc<dyn Frontend>,
    servers: Arc<Servers>,
    router: Router,
    unserved: parking_lot::Mutex<HashSet<ServerId>>,
    ledger: Arc<Ledger>,
    model_caller: ModelCaller,
    editor_state: SharedEditorState,
    /// Places for members' pictures while they are scaled down for a model.
    scaling: Semaphore,
    /// Places for documents while they are downloaded and read.
    uploads: Semaphore,
    /// The same for a message's attachments. It is separate, so that uploads to the library cannot stall a hub.
    attachments: Semaphore,
    metrics: Arc<Metrics>,
    closing: CancellationToken,
    /// The hubs, and work in the background.
    tasks: TaskTracker,
    commands: TaskTracker,
    /// Cancelled once the hubs have stopped. It interrupts commands.
    closed: CancellationToken,
}

/// What the app is made of, besides a front end.
pub struct Parts {
    settings: Settings,
    personas: OperatorPersonas,
    toolbox: Toolbox,
    pub models: Models,
    pub store: Store,
}

impl Parts {
    /// Checks every setting and file before it touches the database.
    pub async fn open(env: &Env) -> anyhow::Result<Self> {
        let (settings, location) = (Settings::from_env(env)?, Location::from_env(env)?);
        let (personas, models) = (OperatorPersonas::load(env)?, Models::from_env(env)?);
        let toolbox = Toolbox::from_env(env)?;
        Ok(Self { settings, personas, toolbox, models, store: Store::open(&location).await? })
    }

    /// Finds what [`Parts::open`] would object to, short of the database, and fetches a model that needs fetching.
    pub async fn check(env: &Env) -> anyhow::Result<()> {
        Settings::from_env(env)?;
        OperatorPersonas::load(env)?;
        Toolbox::from_env(env)?;
        Models::from_env(env)?.prepare().await
    }
}

/// Who gave a command.
#[derive(Clone, Debug)]
pub struct Caller {
    pub id: UserId,
    pub name: String,
    /// Holds Manage Messages here.
    pub moderator: bool,
    pub language: Language,
    /// The command's own id, which says where it falls among the messages.
    pub at: MessageId,
}

impl App {
    pub async fn start(parts: Parts, frontend: Arc<dyn Frontend>) -> Result<Arc<Self>> {
        let Parts { settings, store, models, toolbox, personas } = parts;
        let metrics = Arc::new(Metrics::default());
        let ledger = Arc::new(Ledger::open(store.clone(), &settings).await?);
        let servers = Arc::new(Servers::new(store.clone()));
        let app = Arc::new(Self {
            model_caller: ModelCaller::new(settings.concurrency, ledger.clone(), metrics.clone()),
            editor_state: SharedEditorState::new(personas.path.clone()),
            scaling: Semaphore::new(PICTURES_AT_ONCE),
            uploads: Semaphore::new(UPLOADS_AT_ONCE),
            attachments: Semaphore::new(UPLOADS_AT_ONCE),
            library: Library::new(store.clone(), &models, servers.clone(), ledger.clone()),
            router: Router::default(),
            unserved: parking_lot::Mutex::default(),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
            commands: TaskTracker::new(),
            closed: CancellationToken::new(),
            servers,
            settings,
            store,
            models,
            toolbox,
            frontend,
            ledger,
            metrics,
        });
        app.start_tools();
        app.start_maintenance(personas).await;
        Ok(app)
    }

    /// Call it for one event at a time, in order of arrival. It never waits for a hub.
    pub async fn handle(self: &Arc<Self>, event: Event) -> Result<()> {
        let (place, event) = match event {
            Event::Said(place, message) => (place, HubEvent::Said(message)),
            Event::Edited(place, message) => (place, HubEvent::Edited(message)),
            Event::Deleted(place, messages) => (place, HubEvent::Deleted(messages)),
            Event::Echo(place, message) => (place, HubEvent::Echo(message)),
            Event::Typing(place) => (place, HubEvent::Typing),
            Event::AccessChanged(place) => (place, HubEvent::AccessChanged),
            Event::HubGone(place) => (place, HubEvent::Gone),
            Event::Present(server, newest) => return self.enter(server, &newest).await,
            Event::Removed(server) => return self.leave(server).await,
        };
        let may_open_a_hub =
            matches!(&event, HubEvent::Said(message) if message.may_address() || self.frontend.settings().private);
        match event {
            HubEvent::Echo(_) | HubEvent::Typing => self.router.hint(place, event),
            event => self.router.deliver(self, place, may_open_a_hub, Input::Event(event)),
        }
        Ok(())
    }

    /// Runs a command in the hub's own task, after the events before it, and returns once its changes are saved.
    pub async fn run_command<C: Command>(self: &Arc<Self>, place: Place, command: C) -> Result<C::Answer> {
        self.run_request(place, |reply| (command, reply)).await
    }

    /// Like [`App::run_command`], for a command that keeps its [`Reply`] to answer later.
    pub async fn run_request<T: Send + 'static, R: Request + 'static>(
        self: &Arc<Self>,
        place: Place,
        request: impl FnOnce(Reply<T>) -> R,
    ) -> Result<T> {
        let (reply, answer) = reply_channel();
        self.router.deliver(self, place, true, Input::Command(Box::new(request(reply))));
        answer.await.unwrap_or(Err(Error::Interrupted))
    }

    /// The scene and the running summary. It does not wait for the hub.
    pub async fn memory(&self, place: Place) -> Result<(Scene, String)> {
        let scene = self.server(place.server).await?.scene(place.hub);
        Ok((Scene::clone(&scene), self.store.summary(place.hub).await?.text))
    }

    /// The words of a persona's line, for a form to edit them in. It waits for the hub only if they are not saved yet.
    pub async fn persona_line(
        self: &Arc<Self>,
        place: Place,
        language: Language,
        message: MessageId,
    ) -> Result<String> {
        let mut line = self.store.line(place.hub, message).await?;
        if line.is_none() {
            line = self.run_command(place, FindLine(message)).await?;
        }
        match line.filter(|line| line.persona().is_some()) {
            Some(line) => Ok(line.text),
            None => error::refuse!(language, correction::not_a_persona_line),
        }
    }

    /// Runs a member's command beside the hubs. A shutdown gives it a moment to answer.
    pub fn spawn_command(&self, command: impl Future<Output = ()> + Send + 'static) {
        self.commands.spawn(Box::pin(command));
    }

    /// A shutdown interrupts `work` in time to book a model call that it was making.
    pub async fn unless_closed<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.closed.run_until_cancelled(work).await.unwrap_or(Err(Error::Interrupted))
    }

    /// Lets running turns finish if they can, and saves the rest for the next start.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.tasks.close();
        if tokio::time::timeout(SHUTDOWN_LIMIT, self.tasks.wait()).await.is_err() {
            tracing::warn!("Some hubs did not stop in time. They will carry on from their last saved step.");
        }
        self.closed.cancel();
        self.commands.close();
        tokio::time::timeout(LAST_ANSWERS, self.commands.wait()).await.ok();
        let closing = tokio::time::timeout(Duration::from_secs(1), async {
            self.ledger.settle().await;
            self.store.close().await;
        });
        let (closed, ()) = tokio::join!(closing, self.toolbox.mcp().shut_down());
        closed.unwrap_or_else(|_| tracing::warn!("The database did not close in time."));
    }

    pub fn models(&self) -> &Models {
        &self.models
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    pub fn metrics(&self) -> Arc<Metrics> {
        self.metrics.clone()
    }

    pub async fn persona_set(&self, server: ServerId) -> Result<Arc<PersonaSet>> {
        Ok(self.server(server).await?.persona_set())
    }

    async fn server(&self, id: ServerId) -> Result<Arc<Server>> {
        Ok(self.servers.get(id).await?)
    }
}

/// The receiver gets an error if the hub drops the reply unanswered.
fn reply_channel<T: Send + 'static>() -> (Reply<T>, oneshot::Receiver<Result<T>>) {
    let (sender, receiver) = oneshot::channel();
    (Reply(Box::new(move |answer| drop(sender.send(answer)))), receiver)
}
