//! Moving SQLite's write-ahead log into the database file without holding up the hubs.
//!
//! A checkpoint waits for the disk. SQLite would make it on the connection that commits, where every hub would wait
//! with it, so a second connection gets there first. SQLite's own checkpoint remains for when that one falls behind.

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{ConnectOptions, Connection, Executor, query_as};
use tokio::sync::Mutex;

use super::{Result, Store};

/// A checkpoint copies a page once however often it was written, so a few large ones cost less than many small.
const COMMITS_APART: u32 = 200;
/// Hubs that never pause would keep the passes going for ever.
const MOST_PASSES: usize = 16;

#[derive(Default)]
pub(super) struct Checkpoints {
    commits: AtomicU32,
    /// SQLite skips a checkpoint that meets another, and does not call that an error.
    pub(super) under_way: Mutex<()>,
}

impl Store {
    /// Empties the log, which would otherwise keep erased words on the disk for a while.
    pub async fn scrub(&self) -> Result<()> {
        if self.is_sqlite() {
            let _alone = self.checkpoints.under_way.lock().await;
            self.pool.execute("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        }
        Ok(())
    }

    /// Call it after each commit, once nobody is waiting for the result.
    pub(super) async fn checkpoint_if_due(&self) {
        let commits = self.checkpoints.commits.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        if commits.is_multiple_of(COMMITS_APART)
            && self.is_sqlite()
            && let Ok(_alone) = self.checkpoints.under_way.try_lock()
            && let Err(error) = Box::pin(self.checkpoint_aside()).await
        {
            tracing::warn!(%error, "A checkpoint failed. Nothing is lost, and it will be tried again.");
        }
    }

    /// The log starts over only when all of it has been copied, so each pass takes what came during the one before.
    async fn checkpoint_aside(&self) -> Result<()> {
        let mut db = self.pool.connect_options().connect().await?;
        let mut length_before = 0;
        for _ in 0..MOST_PASSES {
            let (_busy, length, _copied): (i64, i64, i64) =
                query_as("PRAGMA wal_checkpoint(PASSIVE)").fetch_one(&mut db).await?;
            if length <= length_before {
                break;
            }
            length_before = length;
            // A transaction that began during the pass adds to the log. The next pass must see that, so wait for it.
            drop(self.pool.acquire().await?);
        }
        Ok(db.close().await?)
    }

    pub(super) fn is_sqlite(&self) -> bool {
        self.pool.connect_options().database_url.scheme() == "sqlite"
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;
    use crate::domain::{HubId, Line, MessageId, Place, ServerId, Speaker};
    use crate::store::open::beside;
    use crate::store::{Change, Location, testing};

    async fn open() -> (tempfile::TempDir, PathBuf, Store) {
        let (folder, location) = testing::empty_sqlite();
        let store = Store::open(&location).await.unwrap();
        let Location::Sqlite(file) = location else { unreachable!() };
        (folder, file, store)
    }

    async fn commit(store: &Store, times: u32) {
        let place = Place { server: ServerId(1), hub: HubId(1) };
        for number in 0..times {
            let line = Line::new(MessageId(1), Speaker::Person, "Alice", format!("oolong {number}"));
            store.apply(place, &[Change::Line(line)]).await.unwrap();
        }
    }

    /// It starts just after the commit's caller has been told.
    async fn until_checkpoint_starts(store: &Store) {
        while store.checkpoints.commits.load(Ordering::Relaxed) < COMMITS_APART {
            tokio::task::yield_now().await;
        }
        assert!(store.checkpoints.under_way.try_lock().is_err());
    }

    #[tokio::test]
    async fn the_log_is_copied_into_the_file_and_starts_over() {
        let (_folder, file, store) = open().await;
        let is_in_file = || String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("oolong");
        let log_size = || beside(&file, "-wal").metadata().unwrap().len();
        commit(&store, COMMITS_APART - 1).await;
        assert!(!is_in_file());

        commit(&store, 1).await;
        until_checkpoint_starts(&store).await;
        drop(store.checkpoints.under_way.lock().await);
        assert!(is_in_file());
        let size = log_size();
        commit(&store, COMMITS_APART / 2).await;
        assert_eq!(log_size(), size);
    }

    #[tokio::test]
    async fn a_scrub_that_meets_a_checkpoint_still_empties_the_log() {
        let (_folder, file, store) = open().await;
        commit(&store, COMMITS_APART).await;
        until_checkpoint_starts(&store).await;
        store.scrub().await.unwrap();
        assert_eq!(beside(&file, "-wal").metadata().unwrap().len(), 0);
    }
}
