//! Keeps two processes from serving the same server: a file lock on SQLite, and a lock for each shard on PostgreSQL.
//!
//! PostgreSQL frees a session's locks the moment the session ends, which may be before its process finds out. So a
//! holder trusts its locks for only [`TRUST`] after it last heard from the server, and a successor waits longer than
//! that unless the holder has said that it stopped.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use secrecy::ExposeSecret;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, query, query_as, query_scalar};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::open::{beside, create_private};
use super::{Location, Result, Store, format};

const HEARTBEAT: Duration = Duration::from_secs(1);
const TRUST: Duration = Duration::from_secs(5);
/// [`TRUST`], and time for the last requests to reach Discord.
const SUCCESSION: Duration = Duration::from_secs(7);
const GOODBYE: Duration = Duration::from_millis(500);
/// Frees the locks of a process that has frozen, or whose machine is gone.
const SILENCE: &str = "SET idle_session_timeout = '15s'";

// An advisory lock has two keys. These are the first, and begin with "Tea" in ASCII.
/// Held while a process looks at the other locks and takes its own, so that it gets all of them or none.
const DOOR: i32 = 0x5465_6100;
const SHARD: i32 = DOOR + 1;
/// Shared, with the shard count as second key: under another count, the same server is on another shard.
const COUNT: i32 = DOOR + 2;
/// Shared, with the format as second key, so that no process upgrades the database under another.
const FORMAT: i32 = DOOR + 3;

/// Held until it is dropped or the process ends, however it ends.
pub struct FileLock {
    _file: File,
}

/// The shards that a process wants.
#[derive(Clone)]
pub struct Claim {
    holder: i64,
    count: i32,
    shards: Vec<i32>,
}

/// A session of its own, which holds the locks.
pub struct ShardLocks {
    db: PgConnection,
    session: i32,
    /// When the last question that was answered had been asked.
    confirmed: Instant,
}

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("Another process serves shard {0}.")]
    Taken(i32),
    #[error("Other processes serve with a SHARD_COUNT of {0}, and must all stop before this one can start.")]
    Count(i32),
    #[error("Another version of Teahouse serves, with database format {0}, and must stop before this one can start.")]
    Format(i32),
}

impl FileLock {
    /// The lock is on a file beside the database, because SQLite's own locks on that must not be disturbed.
    pub fn take(database: &Path) -> anyhow::Result<Self> {
        let location = Location::Sqlite(database.to_owned());
        let opened = create_private(database).and_then(|_| create_private(&beside(database, ".lock")));
        let file = opened.map_err(|error| location.unusable(error))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(TryLockError::WouldBlock) => bail!(
                "Another `teahouse serve` is already running on {location}. Stop it first. A second bot needs a \
                 DATABASE_URL of its own, and several processes of one bot need PostgreSQL."
            ),
            Err(TryLockError::Error(error)) => Err(location.unusable(error)),
        }
    }
}

impl Claim {
    pub fn new(count: u32, shards: &[u32]) -> anyhow::Result<Self> {
        let count = count.try_into().context("SHARD_COUNT is too large")?;
        Ok(Self { holder: fastrand::i64(..), count, shards: shards.iter().map(|id| id.cast_signed()).collect() })
    }

    fn obstacle(&self, (kind, key): (i32, i32)) -> Option<Obstacle> {
        match kind {
            FORMAT if i64::from(key) != format::current() => Some(Obstacle::Format(key)),
            COUNT if key != self.count => Some(Obstacle::Count(key)),
            SHARD if self.shards.contains(&key) => Some(Obstacle::Taken(key)),
            _ => None,
        }
    }
}

impl Location {
    pub(super) async fn connect_to_postgres(&self) -> anyhow::Result<PgConnection> {
        let Self::Postgres(url) = self else {
            bail!("DATABASE_URL must name the PostgreSQL database. Set it to postgres://USER:PASSWORD@HOST/NAME.");
        };
        let connecting =
            async { url.expose_secret().parse::<PgConnectOptions>()?.disable_statement_logging().connect().await };
        self.reach(connecting).await
    }
}

impl ShardLocks {
    pub async fn connect(location: &Location) -> anyhow::Result<Self> {
        let mut db = location.connect_to_postgres().await?;
        location.reach(db.execute(SILENCE)).await.context("Teahouse needs PostgreSQL 14 or later")?;
        let session = location.reach(query_scalar("SELECT pg_backend_pid()").fetch_one(&mut db)).await?;
        Ok(Self { db, session, confirmed: Instant::now() })
    }

    /// Takes all the claim's locks, or none and says why. After an error, drop `self`.
    pub async fn try_take(&mut self, claim: &Claim) -> anyhow::Result<Option<Obstacle>> {
        self.confirmed = Instant::now();
        Ok(timeout(TRUST, self.take(claim)).await.context("PostgreSQL does not answer.")??)
    }

    async fn take(&mut self, claim: &Claim) -> Result<Option<Obstacle>> {
        query("SELECT pg_advisory_lock($1, 0)").bind(DOOR).execute(&mut self.db).await?;
        let obstacle = held_locks(&mut self.db).await?.into_iter().find_map(|lock| claim.obstacle(lock));
        if obstacle.is_none() {
            for (kind, key) in [(FORMAT, format::current()), (COUNT, claim.count.into())] {
                query("SELECT pg_advisory_lock_shared($1, $2::int)").bind(kind).bind(key).execute(&mut self.db).await?;
            }
            let shards = query("SELECT pg_advisory_lock($1, shard) FROM unnest($2) AS shard");
            shards.bind(SHARD).bind(&claim.shards).execute(&mut self.db).await?;
        }
        query("SELECT pg_advisory_unlock($1, 0)").bind(DOOR).execute(&mut self.db).await?;
        Ok(obstacle)
    }

    /// Keeps the locks alive, and returns as soon as they can no longer be trusted.
    pub async fn lost(&mut self) -> anyhow::Error {
        loop {
            let asking = async {
                sleep(HEARTBEAT).await;
                (Instant::now(), query_scalar::<_, i32>("SELECT pg_backend_pid()").fetch_one(&mut self.db).await)
            };
            match timeout_at(self.confirmed + TRUST, asking).await {
                Ok((asked, Ok(session))) if session == self.session => self.confirmed = asked,
                Ok((_, Ok(_))) => return anyhow!("a pooler swapped the session; use its session mode"),
                Ok((_, Err(error))) => return error.into(),
                Err(_) => return anyhow!("PostgreSQL has not answered for {TRUST:?}"),
            }
        }
    }

    /// Call it once nothing more can be sent. If it fails, the successor only waits a little.
    pub async fn release(mut self, claim: &Claim) {
        let leaving = async {
            query("DELETE FROM discord_shards WHERE holder = $1").bind(claim.holder).execute(&mut self.db).await?;
            self.db.execute("SELECT pg_advisory_unlock_all()").await?;
            self.db.close().await
        };
        timeout(GOODBYE, leaving).await.ok();
    }
}

/// Fails if an older version serves from this database, since an upgrade would change its tables under it.
pub(super) async fn check_no_older_version_serves(db: &mut PgConnection) -> anyhow::Result<()> {
    let is_older = |&(kind, key): &(i32, i32)| kind == FORMAT && i64::from(key) < format::current();
    match held_locks(db).await?.into_iter().find(is_older) {
        Some((_, format)) => Err(Obstacle::Format(format).into()),
        None => Ok(()),
    }
}

/// The two keys of each advisory lock that any session holds.
async fn held_locks(db: &mut PgConnection) -> Result<Vec<(i32, i32)>> {
    let held = query_as(
        "SELECT classid::int, objid::int FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 2
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
         ORDER BY 1 DESC, 2",
    );
    Ok(held.fetch_all(db).await?)
}

impl Store {
    /// With the locks in hand: waits until an earlier holder must have stopped, and signs in as the new one.
    pub async fn take_over(&self, claim: &Claim) -> Result<()> {
        let count = i64::from(claim.count);
        let signed_in: Vec<(i64, i64)> =
            query_as("SELECT shard_count, shard FROM discord_shards").fetch_all(&self.pool).await?;
        let shards: Vec<_> = claim.shards.iter().copied().map(i64::from).collect();
        if signed_in.iter().any(|(of, shard)| *of != count || shards.contains(shard)) {
            tracing::info!("The last process on these shards did not sign out. Allowing it {SUCCESSION:?} to stop.");
            sleep(SUCCESSION).await;
        }
        query("DELETE FROM discord_shards WHERE shard_count <> $1").bind(count).execute(&self.pool).await?;
        for shard in shards {
            query(
                "INSERT INTO discord_shards (shard_count, shard, holder) VALUES ($1, $2, $3)
                 ON CONFLICT (shard_count, shard) DO UPDATE SET holder = $3",
            )
            .bind(count)
            .bind(shard)
            .bind(claim.holder)
            .execute(&self.pool)
            .await?;
        }
        Ok(())
    }
}
