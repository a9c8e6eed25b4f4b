//! A database that cannot be written to is reported once, and the answer follows when it can.

use sqlx::Executor;

use crate::recovery::known_hub;
use crate::support::Scenario;

async fn is_reported(s: &Scenario) {
    s.model.respond(|_| "Sorry for the wait.");
    s.alice.says("@Boyu are you there?");
    s.room.notice().await.saying("locked or full");
    s.until_logged("the database failed").await;
}

async fn has_lost_nothing(s: Scenario) {
    s.room.hears("Boyu").await.saying("Sorry for the wait.");
    assert!(s.prompt().await.text().contains("Welcome."));
    s.room.stays_quiet().await;
    s.end().await;
}

#[tokio::test]
async fn a_locked_database() {
    let s = known_hub(&[]).await;
    let mut other = s.database.lock().await;
    is_reported(&s).await;
    other.execute("ROLLBACK").await.unwrap();
    has_lost_nothing(s).await;
}

/// The kernel refuses to let SQLite's log grow by another byte.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let mut s = Scenario::prepare().await;
    let file = s.path("teahouse.db");
    s.set("DATABASE_URL", format!("sqlite://{}", file.display()));
    s.launch().await;
    s.model.queue("Welcome.");
    s.alice.says("@Lingfeng hello");
    s.room.hears("Lingfeng").await;
    s.room.privacy_notice().await;
    s.prompt().await;

    let (bot, usual) = (Pid::from_raw(s.bot().id().cast_signed()), getrlimit(Resource::Fsize));
    let size = std::fs::metadata(file.with_extension("db-wal")).unwrap().len();
    prlimit(bot, Resource::Fsize, Rlimit { current: Some(size), ..usual }).unwrap();
    is_reported(&s).await;
    prlimit(bot, Resource::Fsize, usual).unwrap();
    has_lost_nothing(s).await;
}
