//! Work that no message asks for: servers coming and going, the operator's folder, and forgetting on time.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use futures_util::future::join_all;

use super::commands::{EraseHub, Expire};
use super::hub::Input;
use super::{App, Result, reply_channel};
use crate::cards::{self, Folder};
use crate::domain::limits::GRACE;
use crate::domain::{Collection, Env, HubId, MessageId, Persona, PersonaId, Place, ServerId, SettingError, Timestamp};
use crate::store::Change;

const FOLDER_POLL: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_hours(1);

/// The personas that are present in every server.
pub struct OperatorPersonas {
    pub(super) path: PathBuf,
    folder: Folder,
    pub personas: Vec<(PersonaId, Persona)>,
}

impl OperatorPersonas {
    /// A broken file stops the start. Later it only keeps its last good version.
    pub fn load(env: &Env) -> anyhow::Result<Self> {
        let named = env.text("PERSONAS_DIR");
        let path = PathBuf::from(named.unwrap_or("personas"));
        let mut folder = Folder::new(path.clone());
        if path.is_dir() {
            let scan = folder.scan();
            if !scan.problems.is_empty() {
                bail!(scan.problems.join("\n"));
            }
            return Ok(Self { path, folder, personas: scan.personas.unwrap_or_default() });
        }
        if let Some(named) = named {
            bail!(SettingError::new(
                "PERSONAS_DIR",
                format!("is {named:?}, which is not a folder. Create it, or remove the setting.")
            ));
        }
        Ok(Self { path, folder, personas: cards::shipped() })
    }
}

impl App {
    pub(super) async fn start_maintenance(self: &Arc<Self>, personas: OperatorPersonas) {
        self.adopt(personas.personas).await;
        let (ledger, closing) = (self.ledger.clone(), self.closing.clone());
        tokio::spawn(async move { ledger.keep(&closing).await });
        let app = self.clone();
        self.in_background(async move {
            let watching = app.watch_folder(personas.path, personas.folder);
            tokio::join!(app.library.keep(), watching, app.sweep());
        });
    }

    pub(super) async fn enter(self: &Arc<Self>, server: ServerId, newest: &[(HubId, MessageId)]) -> Result<()> {
        self.unserved.lock().remove(&server);
        self.store.enter_server(server).await?;
        let marks = self.store.hub_marks(server).await?;
        self.library.index_collection(Collection::Server(server));
        for &(hub, _) in &marks {
            self.library.index_hub(Place { server, hub });
        }
        self.router.enter(self, server, marks, newest);
        // Loaded here, one server at a time, and only the list is kept: thousands arrive at once.
        let loaded = self.server(server).await?;
        let (app, enrolment, has_log) = (self.clone(), loaded.enrolment(), loaded.rules().moderation.log.is_some());
        self.in_background(async move {
            app.frontend.enrol(server, enrolment).await;
            app.expire_hubs(server).await;
            let asking = async { app.ask_for_approvals(&*app.server(server).await?, false).await };
            if has_log && let Err(error) = asking.await {
                tracing::error!(%server, %error, "Could not post the personas that wait for approval");
            }
        });
        Ok(())
    }

    /// For a stored server that is not served now, but has not removed the bot. Its hubs still expire.
    pub async fn set_aside(&self, server: ServerId) -> Result<()> {
        self.unserved.lock().insert(server);
        self.expire_in_store(server).await
    }

    /// Erases a server's expired hubs directly in the store, without starting their tasks.
    pub async fn expire_in_store(&self, server: ServerId) -> Result<()> {
        let Some(oldest) = self.oldest_kept() else { return Ok(()) };
        for (hub, _) in self.store.hub_marks(server).await?.into_iter().filter(|(_, mark)| mark.last_turn < oldest) {
            self.store.apply(Place { server, hub }, &[Change::ForgetHub]).await?;
            self.store.scrub().await?;
        }
        Ok(())
    }

    pub fn enrol_soon(self: &Arc<Self>, server: ServerId) {
        let app = self.clone();
        self.in_background(async move { app.enrol(server).await });
    }

    /// A shutdown cancels the work and waits for that, so that a model call in it is booked.
    fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(work));
    }

    fn oldest_kept(&self) -> Option<Timestamp> {
        self.settings.retention.map(|retention| Timestamp::now() - retention)
    }

    pub async fn leave(&self, server: ServerId) -> Result<()> {
        let erasing = self.router.leave(server).into_iter().map(|inbox| {
            let (reply, erased) = reply_channel();
            inbox.push(Input::Command(Box::new((EraseHub, reply))));
            inbox.close();
            erased
        });
        // A hub that is slow to answer erases itself when it gets there.
        tokio::time::timeout(Duration::from_secs(1), join_all(erasing)).await.ok();
        self.servers.forget(server);
        self.library.leave(server);
        tracing::info!(%server, "Removed from a server. Erasing what was said there.");
        Ok(self.store.leave_server(server, Timestamp::now()).await?)
    }

    async fn adopt(&self, personas: Vec<(PersonaId, Persona)>) {
        for (_, persona) in &personas {
            if let Some(model) = persona.model.as_deref().filter(|model| self.models.named(model).is_none()) {
                tracing::warn!(
                    "{} names the model {model:?}, which MODELS_FILE does not have. The default is used.",
                    persona.name
                );
            }
        }
        self.servers.set_operators(personas).await;
    }

    async fn watch_folder(&self, path: PathBuf, mut folder: Folder) {
        loop {
            tokio::time::sleep(FOLDER_POLL).await;
            let path = path.clone();
            let scanning = tokio::task::spawn_blocking(move || (path.is_dir().then(|| folder.scan()), folder));
            let Ok((scan, scanned)) = scanning.await else { return };
            folder = scanned;
            let Some(scan) = scan else { continue };
            for problem in scan.problems {
                tracing::warn!("{problem}");
            }
            if let Some(personas) = scan.personas {
                tracing::info!(personas = personas.len(), "Read the personas folder again");
                self.adopt(personas).await;
                self.enrol_everywhere().await;
            }
        }
    }

    async fn enrol_everywhere(&self) {
        for server in self.router.servers() {
            self.enrol(server).await;
        }
    }

    async fn enrol(&self, id: ServerId) {
        match self.server(id).await {
            Ok(server) => self.frontend.enrol(id, server.enrolment()).await,
            Err(error) => tracing::error!(server = %id, %error, "Could not update a server's roles"),
        }
    }

    async fn sweep(self: &Arc<Self>) {
        loop {
            let now = Timestamp::now();
            let purged = async {
                self.store.purge_servers(now - GRACE).await?;
                self.store.purge_documents(now).await?;
                self.purge_personas(now).await?;
                self.store.purge_member_spending(now.day()).await?;
                let unserved = self.unserved.lock().clone();
                for server in unserved {
                    self.expire_in_store(server).await?;
                }
                Result::<()>::Ok(())
            };
            if let Err(error) = purged.await {
                tracing::error!(%error, "Could not erase expired data. It will be tried again in an hour.");
            }
            tokio::time::sleep(SWEEP).await;
            for server in self.router.servers() {
                self.expire_hubs(server).await;
            }
            // Also removes the roles whose persona has been missing for too long.
            self.enrol_everywhere().await;
        }
    }

    async fn expire_hubs(self: &Arc<Self>, server: ServerId) {
        let Some(oldest) = self.oldest_kept() else { return };
        for hub in self.router.without_a_turn_since(server, oldest) {
            if let Err(error) = self.run_command(Place { server, hub }, Expire(oldest)).await {
                tracing::error!(%hub, %error, "Could not forget an idle hub");
            }
        }
    }
}
