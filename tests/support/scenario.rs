//! The real binary between the two stand-ins, in a folder and an environment of its own.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;
use tokio::process::Command;

use super::discord::{BOT, TOKEN, World};
use super::{Database, Discord, Finished, ModelServer, Person, Process, Room, Server, model, patiently, process};

/// The bot leaves the rest of a server's 250 roles to others.
const ROLES_IT_FILLS: usize = 225;

pub struct Scenario {
    pub discord: Discord,
    pub model: ModelServer,
    pub database: Database,
    pub server: Server,
    pub room: Room,
    pub alice: Person,
    pub bob: Person,
    /// The owner, whose name is Olivia.
    pub admin: Person,
    /// The roles that the bot must have made to count as ready.
    pub personas: Vec<&'static str>,
    /// The program that is started.
    pub binary: PathBuf,
    pub(super) bot: Option<Process>,
    pub(super) settings: BTreeMap<String, String>,
    pub(super) ended: bool,
    runs: AtomicUsize,
    folder: TempDir,
}

impl Scenario {
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    pub async fn start_with(settings: &[(&str, &str)]) -> Self {
        let mut scenario = Self::prepare().await;
        for (name, value) in settings {
            scenario.set(name, value);
        }
        scenario.launch().await;
        scenario
    }

    /// Everything but the bot.
    pub async fn prepare() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for part in ["home", "work", "output"] {
            std::fs::create_dir(folder.path().join(part)).unwrap();
        }
        let (discord, model) = (Discord::start(), ModelServer::start());
        let database = Database::create(folder.path()).await;
        let settings = [
            ("HOME", folder.path().join("home").display().to_string()),
            ("DISCORD_TOKEN", TOKEN.into()),
            ("DISCORD_API_BASE", discord.origin()),
            ("DATABASE_URL", database.url.clone()),
        ];
        let server = discord.server("Jade Pavilion");
        Self {
            settings: settings.into_iter().chain(model.env()).map(|(name, value)| (name.into(), value)).collect(),
            room: server.general.clone(),
            alice: server.member("Alice"),
            bob: server.member("Bob"),
            admin: server.admin.clone(),
            personas: vec!["Lingfeng", "Boyu", "Haotian"],
            binary: std::env::var_os("SCENARIO_BINARY").unwrap_or(env!("CARGO_BIN_EXE_teahouse").into()).into(),
            bot: None,
            ended: false,
            runs: AtomicUsize::new(0),
            discord,
            model,
            database,
            server,
            folder,
        }
    }

    /// For a scenario that is about one kind of database.
    pub async fn use_database(&mut self, database: Database) {
        self.set("DATABASE_URL", &database.url);
        std::mem::replace(&mut self.database, database).remove().await;
    }

    /// A setting for every process started from now on.
    pub fn set(&mut self, name: &str, value: impl Display) {
        self.settings.insert(name.into(), value.to_string());
    }

    pub fn unset(&mut self, name: &str) {
        self.settings.remove(name);
    }

    /// Has the scripted model's server give vectors too, as a model of this name.
    pub fn embed_with(&mut self, name: &str) {
        self.write("models.toml", self.model.embedding_entry(name));
        self.set("MODELS_FILE", "models.toml");
        self.set("EMBEDDING_MODEL", name);
    }

    /// With the user's own cache and certificates, so that the model is downloaded once for all runs.
    pub fn embed_with_builtin(&mut self) {
        let inherited = ["HOME", "XDG_CACHE_HOME", "HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR"];
        self.settings.extend(std::env::vars().filter(|(name, _)| inherited.contains(&name.as_str())));
        self.set("EMBEDDING_MODEL", "builtin");
    }

    /// A path within the bot's working folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join("work").join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Starts `teahouse serve`, and waits until it has identified, registered its commands and made its roles.
    pub async fn launch(&mut self) {
        assert!(self.bot.is_none(), "the bot is running already");
        let earlier = self.discord.world().gateway.identifies;
        let mut bot = self.spawn(&["serve"], &[]);
        let is_ready = |world: &mut World| {
            (world.gateway.identifies > earlier && !world.commands.is_empty() && self.has_roles(world)).then_some(())
        };
        tokio::select! {
            () = self.discord.until("the bot to be ready", is_ready) => {}
            status = bot.exit() => panic!("the bot stopped while starting: {status}"),
        }
        self.bot = Some(bot);
    }

    pub fn bot(&self) -> &Process {
        self.bot.as_ref().expect("the bot is not running")
    }

    /// Sends SIGTERM, and expects a clean exit.
    pub async fn terminate(&mut self) {
        let finished = self.bot.take().expect("the bot is not running").terminate().await;
        assert!(finished.status.success(), "the bot met SIGTERM with {}", finished.status);
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.bot.take().expect("the bot is not running").kill().await;
    }

    pub async fn restart(&mut self) {
        self.terminate().await;
        self.launch().await;
    }

    /// Starts another process in the same folder, with these settings on top of the scenario's.
    pub fn spawn(&self, arguments: &[&str], settings: &[(&str, &str)]) -> Process {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(self.path("")).env_clear().envs(&self.settings).envs(settings.to_vec());
        Process::spawn(command, &self.output(self.runs.fetch_add(1, Ordering::Relaxed)))
    }

    /// Runs a subcommand to its end, with `input` piped in.
    pub async fn run(&self, arguments: &[&str], input: &str) -> Finished {
        let mut process = self.spawn(arguments, &[]);
        process.input(input).await;
        process.finish().await
    }

    /// The oldest request to the model that this method has not given yet.
    pub async fn prompt(&self) -> Arc<model::Request> {
        patiently("a request to the model", self.model.next_request()).await
    }

    /// All that every process has printed so far.
    pub fn log(&self) -> String {
        let outputs = (0..self.runs.load(Ordering::Relaxed)).map(|run| self.output(run));
        outputs
            .flat_map(|path| ["stdout", "stderr"].map(|stream| process::read(&path.with_extension(stream))))
            .collect()
    }

    pub async fn until_logged(&self, words: &str) {
        self.bot().until_printed(words).await;
    }

    fn output(&self, run: usize) -> PathBuf {
        self.folder.path().join("output").join(run.to_string())
    }

    fn has_roles(&self, world: &World) -> bool {
        let guild = &world.guilds[&self.server.id];
        let can_make = guild.permissions_of(BOT).manage_roles() && guild.roles.len() < ROLES_IT_FILLS;
        !can_make || self.personas.iter().all(|name| guild.roles.values().any(|role| role.name == *name))
    }
}
