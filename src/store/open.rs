//! Finding, creating and upgrading the database.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use etcetera::BaseStrategy;
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Executor};

use super::Store;
use super::changes::Waiting;
use super::format::{self, MIGRATOR};
use super::locks::check_no_older_version_serves;
use crate::domain::{Env, SettingError};

/// In WAL mode `NORMAL` keeps every commit through a crash of the program, and waits for the disk only at
/// checkpoints, which come every 32 MB at the latest. `secure_delete` overwrites what a member asked us to forget.
const SQLITE_SETTINGS: &str =
    "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 8192;";
/// As long as SQLite waits for a lock. A hub that waited for ever could not tell its room what is wrong.
const POSTGRES_SETTINGS: &str = "SET lock_timeout = '5s'";
const POSTGRES_CONNECTIONS: u32 = 8;
const CONNECTION_WAIT: Duration = Duration::from_secs(15);
const FIRST_ANSWER: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    /// The URL may hold a password.
    Postgres(SecretString),
}

impl Location {
    pub fn from_env(env: &Env) -> Result<Self, SettingError> {
        let invalid = |problem| SettingError::new("DATABASE_URL", problem);
        if let Some(url) = env.text("DATABASE_URL") {
            return Self::parse(url).ok_or_else(|| {
                invalid("is not a database address. Set it to sqlite://FILE or postgres://USER@HOST/NAME.")
            });
        }
        let folders = etcetera::choose_base_strategy().map_err(|_| {
            invalid("is unset, and there is no home folder to keep the database in. Set it to sqlite://FILE.")
        })?;
        Ok(Self::Sqlite(folders.data_dir().join("teahouse").join("teahouse.db")))
    }

    pub fn parse(url: &str) -> Option<Self> {
        match url.split_once(':')?.0 {
            "sqlite" if !url.contains(":memory:") => {
                let file = url.parse::<SqliteConnectOptions>().ok()?.get_filename().to_owned();
                file.file_name().is_some().then_some(Self::Sqlite(file))
            }
            "postgres" | "postgresql" => url::Url::parse(url).is_ok().then(|| Self::Postgres(url.into())),
            _ => None,
        }
    }

    /// One connection, for looking only. Unlike a pool, it reports at once why it cannot be made.
    pub(super) async fn look(&self) -> anyhow::Result<AnyConnection> {
        let mut options = self.connect_options()?;
        // A writable connection would, on closing, fold the log that a crash left behind into the file.
        if matches!(self, Self::Sqlite(file) if beside(file, "-wal").exists()) {
            options.database_url.set_query(Some("mode=ro"));
        }
        self.reach(options.connect()).await
    }

    pub(super) async fn reach<T>(&self, connecting: impl Future<Output = sqlx::Result<T>>) -> anyhow::Result<T> {
        match tokio::time::timeout(FIRST_ANSWER, connecting).await {
            // The whole error would add a line number in PostgreSQL's source.
            Ok(Err(sqlx::Error::Database(error))) => Err(self.unusable(error.message())),
            Ok(connected) => connected.map_err(|error| self.unusable(error)),
            Err(_) => Err(self.unusable(format!("no answer in {FIRST_ANSWER:?}"))),
        }
    }

    pub(super) fn unusable(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let fix = match self {
            Self::Sqlite(_) => "Check DATABASE_URL and the file's permissions. If it is damaged, restore a backup",
            Self::Postgres(_) => "Check that it runs, and the host, user, password and database in DATABASE_URL",
        };
        anyhow!("Could not open the database ({self}): {cause}. {fix}.")
    }

    fn connect_options(&self) -> anyhow::Result<AnyConnectOptions> {
        sqlx::any::install_default_drivers();
        let options: AnyConnectOptions = match self {
            Self::Sqlite(file) => {
                let url =
                    url::Url::from_file_path(std::path::absolute(file)?).map_err(|()| anyhow!("not a file path"))?;
                format!("sqlite://{}", url.path()).parse()?
            }
            Self::Postgres(url) => url.expose_secret().parse()?,
        };
        Ok(options.disable_statement_logging())
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(file) => file.display().fmt(f),
            // A password with a slash in it is read as host and path, so no part of the URL is safe to show.
            Self::Postgres(_) => f.write_str("PostgreSQL"),
        }
    }
}

impl Store {
    /// Opens the database, creating a SQLite file if there is none, and brings it to the current format.
    pub async fn open(location: &Location) -> anyhow::Result<Self> {
        if let Location::Sqlite(file) = location {
            create_private(file).map_err(|error| location.unusable(error))?;
        }
        let found = format::inspect(location).await?;
        let store = Self::connect(location).await?;
        if found.format < format::current() {
            store.upgrade(location).await.with_context(|| format!("Could not upgrade the database ({location})"))?;
        }
        Ok(store)
    }

    /// For reading and booking what is spent. An older database is not upgraded under the processes that serve from it.
    pub async fn open_as_it_is(location: &Location) -> anyhow::Result<Self> {
        let is_new = matches!(location, Location::Sqlite(file) if !file.exists());
        if is_new || format::inspect(location).await?.format == 0 {
            return Self::open(location).await;
        }
        Self::connect(location).await
    }

    pub(super) async fn connect(location: &Location) -> anyhow::Result<Self> {
        let pool = AnyPoolOptions::new().acquire_timeout(CONNECTION_WAIT);
        let (pool, settings) = match location {
            // SQLite has one writer at a time. With one connection, hubs queue here and never meet its lock.
            Location::Sqlite(_) => (
                pool.max_connections(1).test_before_acquire(false).idle_timeout(None).max_lifetime(None),
                SQLITE_SETTINGS,
            ),
            Location::Postgres(_) => (pool.max_connections(POSTGRES_CONNECTIONS), POSTGRES_SETTINGS),
        };
        let pool = pool.after_connect(move |db, _| Box::pin(async move { db.execute(settings).await.map(drop) }));
        let pool = location.reach(pool.connect_with(location.connect_options()?)).await?;
        if matches!(location, Location::Sqlite(_)) {
            location.reach(pool.execute("PRAGMA journal_mode = WAL")).await?;
        }
        Ok(Self { pool, waiting: Waiting::default(), checkpoints: Arc::default() })
    }

    async fn upgrade(&self, location: &Location) -> anyhow::Result<()> {
        match location {
            // sqlx keeps two upgrades apart on PostgreSQL only.
            Location::Sqlite(_) => {
                let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
                MIGRATOR.run(&mut *transaction).await?;
                transaction.commit().await?;
            }
            // Not from the pool, because waiting for another process's upgrade may take long.
            Location::Postgres(_) => {
                let mut db = location.connect_to_postgres().await?;
                check_no_older_version_serves(&mut db).await?;
                MIGRATOR.run(&mut db).await?;
            }
        }
        Ok(())
    }

    /// Reads a table, since a connection alone says nothing of the data behind it.
    pub async fn is_readable(&self) -> bool {
        self.pool.execute("SELECT id FROM servers LIMIT 1").await.is_ok()
    }

    pub async fn close(&self) {
        let _alone = self.checkpoints.under_way.lock().await;
        self.pool.close().await;
    }
}

/// Creates `file` for its owner's eyes only, unless it exists. SQLite gives its journals the same permissions.
pub(super) fn create_private(file: &Path) -> std::io::Result<File> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(file)
}

/// The companion of a database file, named as SQLite names its own: after the target, if `file` is a link.
pub(super) fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.canonicalize().unwrap_or_else(|_| file.to_owned()).into_os_string();
    name.push(suffix);
    name.into()
}
