//! Every migration has a file of the same name in `tests/formats/`, with rows as that version wrote them. Once it is
//! released, neither may change: a new format is a new migration with new rows.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use sqlx::{AssertSqlSafe, Column, Executor, Row};

use super::*;
use crate::domain::{
    CallLog, HubId, Lorebook, MessageId, Persona, PlayerCharacter, Posted, Privacy, Scene, ServerId, ServerRules, Turn,
};
use crate::store::open::beside;
use crate::store::testing::{assert_samples_survive, empty_postgres, empty_sqlite, fill, samples};
use crate::store::{Store, back_up, copy_to_postgres};

const SERVER: ServerId = ServerId(1_400_000_000_000_000_001);
const HUB: HubId = HubId(1_400_000_000_000_000_002);
const FROM_THE_FUTURE: &str = "INSERT INTO _sqlx_migrations SELECT 9999, description, installed_on, success, checksum, 0 FROM _sqlx_migrations LIMIT 1";

/// Each table's rows in a fixed order, each row as its columns' values.
type Dump = BTreeMap<String, Vec<BTreeMap<String, Option<String>>>>;

async fn dump(location: &Location) -> Dump {
    let (mut dump, mut db) = (Dump::new(), location.look().await.unwrap());
    for table in read(&mut db, location).await.unwrap().tables {
        let rows = db.fetch_all(AssertSqlSafe(format!("SELECT * FROM {table}"))).await.unwrap();
        let value = |row: &sqlx::any::AnyRow, at: usize| {
            (row.try_get::<Option<i64>, _>(at).map(|it| it.map(|it| it.to_string())))
                .or_else(|_| row.try_get::<String, _>(at).map(|it| Some(format!("{it:?}"))))
                .unwrap_or_else(|_| Some(format!("{:?}", row.get::<Vec<u8>, _>(at))))
        };
        let named = |row: &sqlx::any::AnyRow| {
            row.columns().iter().map(|it| (it.name().to_owned(), value(row, it.ordinal()))).collect()
        };
        let mut rows: Vec<_> = rows.iter().map(named).collect();
        rows.sort();
        dump.insert(table, rows);
    }
    db.close().await.unwrap();
    dump
}

async fn execute(location: &Location, sql: &'static str) {
    let store = Store::connect(location).await.unwrap();
    store.pool.execute(sql).await.unwrap();
    store.close().await;
}

async fn refusal(location: &Location) -> String {
    format!("{:#}", Store::open(location).await.err().expect("it should be refused"))
}

fn file(location: &Location) -> &Path {
    let Location::Sqlite(file) = location else { panic!("not a file") };
    file
}

#[test]
fn no_released_migration_is_edited() {
    assert_eq!(MIGRATIONS.len(), std::fs::read_dir("migrations").unwrap().count(), "one is not in MIGRATIONS");
    for migration in MIGRATOR.iter() {
        let mut first_line = String::from("-- migration ");
        migration.checksum.iter().for_each(|byte| write!(first_line, "{byte:02x}").unwrap());
        assert!(
            samples(migration).lines().next() == Some(&first_line),
            "Migration {} has changed, so databases that have it would be refused. Add a new one instead. If it was \
             never released, start its file in tests/formats/ with:\n{first_line}",
            migration.version
        );
    }
}

async fn opens_whole(location: &Location, format: i64) {
    fill(location, format).await;
    let before = dump(location).await;
    let store = Store::open(location).await.unwrap();
    assert_eq!(inspect(location).await.unwrap().format, current());

    let after = dump(location).await;
    for (table, rows) in &before {
        for column in rows.first().unwrap_or_else(|| panic!("{table} has no sample in format {format}")).keys() {
            assert!(rows.iter().any(|row| row[column].is_some()), "{table}.{column} has no sample in format {format}");
        }
        assert_eq!(rows.len(), after[table].len(), "{table} from format {format}");
        for old in rows {
            let is_kept =
                after[table].iter().any(|new| old.iter().all(|(column, value)| new.get(column) == Some(value)));
            assert!(is_kept, "{table} from format {format} lost {old:?}");
        }
    }

    let lines = store.lines(HUB, MessageId::default(), MessageId::LAST, 10).await.unwrap();
    assert!(lines[0].text.starts_with("@Boyu 喝茶吗? 🍵") && lines[1].messages.len() == 2, "{lines:?}");
    assert_eq!(store.turns_called_by(HUB, lines[0].id).await.unwrap()[0].messages, lines[1].messages);
    assert_eq!(store.summary(HUB).await.unwrap().text, "They met.");
    assert_eq!(store.rules(SERVER).await.unwrap().member_share, 40);
    assert_eq!(store.scenes(SERVER).await.unwrap()[&HUB].notes, "It rains.");
    let ada = store.personas(SERVER).await.unwrap().into_iter().find_map(|record| record.card).unwrap();
    assert_eq!(ada.unpack().unwrap().persona.avatar.unwrap().png(), b"\x89PNG\0\xff");
}

#[tokio::test]
async fn every_format_opens_whole_on_sqlite() {
    for migration in MIGRATOR.iter() {
        let (_folder, location) = empty_sqlite();
        opens_whole(&location, migration.version).await;
    }
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn every_format_opens_whole_on_postgres() {
    for migration in MIGRATOR.iter() {
        opens_whole(&empty_postgres().await, migration.version).await;
    }
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_database_is_not_upgraded_under_an_older_version_that_serves() {
    let location = empty_postgres().await;
    fill(&location, 3).await;
    let mut older = location.connect_to_postgres().await.unwrap();
    // The lock that a process of format 3 holds while it serves.
    older.execute("SELECT pg_advisory_lock_shared(1415930115, 3)").await.unwrap();
    assert!(refusal(&location).await.contains("must stop before"));
    assert_eq!(inspect(&location).await.unwrap().format, 3);
    older.execute("SELECT pg_advisory_unlock_all()").await.unwrap();
    Store::open(&location).await.unwrap().close().await;
}

#[tokio::test]
async fn json_in_every_format_is_read_whole() {
    assert_samples_survive::<ServerRules>("servers", "rules").await;
    assert_samples_survive::<Persona>("personas", "persona").await;
    assert_samples_survive::<Persona>("proposals", "persona").await;
    assert_samples_survive::<Vec<PlayerCharacter>>("members", "characters").await;
    assert_samples_survive::<Scene>("scenes", "scene").await;
    assert_samples_survive::<Privacy>("members", "privacy").await;
    assert_samples_survive::<Vec<Posted>>("lines", "messages").await;
    assert_samples_survive::<CallLog>("turns", "calls").await;
    assert_samples_survive::<Lorebook>("documents", "book").await;
    assert_samples_survive::<Turn>("turns", "turn").await;
}

#[tokio::test]
async fn a_newer_file_is_refused_with_its_bytes_untouched_even_after_a_crash() {
    let ((_folder, closed), (_other, crashed)) = (empty_sqlite(), empty_sqlite());
    let store = Store::open(&closed).await.unwrap();
    store.pool.execute(FROM_THE_FUTURE).await.unwrap();
    for suffix in ["", "-wal"] {
        std::fs::copy(beside(file(&closed), suffix), beside(file(&crashed), suffix)).unwrap();
    }
    store.close().await;

    for location in [closed, crashed] {
        let bytes = || ["", "-wal"].map(|suffix| std::fs::read(beside(file(&location), suffix)).unwrap_or_default());
        let before = bytes();
        let error = refusal(&location).await;
        assert!(error.contains("format 9999, from a newer Teahouse"), "{error}");
        assert!(bytes() == before);
    }
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_untouched() {
    let (_folder, location) = empty_sqlite();
    let refused_with = async |words| {
        let before = std::fs::read(file(&location)).unwrap();
        let error = refusal(&location).await;
        assert!(
            error.contains(words) && error.contains("DATABASE_URL") && error.contains("tea house #1.db"),
            "{error}"
        );
        assert!(std::fs::read(file(&location)).unwrap() == before);
    };
    std::fs::write(file(&location), "Buy jasmine.\n".repeat(50)).unwrap();
    refused_with("not a database").await;

    std::fs::write(file(&location), "").unwrap();
    execute(&location, "CREATE TABLE recipes (name TEXT)").await;
    refused_with("another program's").await;
    execute(&location, "CREATE TABLE _sqlx_migrations AS SELECT 20240101 AS version, X'00' AS checksum").await;
    refused_with("another program's").await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn postgres_that_is_newer_or_not_ours_is_refused_untouched() {
    let (newer, foreign) = (empty_postgres().await, empty_postgres().await);
    fill(&newer, current()).await;
    execute(&newer, FROM_THE_FUTURE).await;
    execute(&foreign, "CREATE TABLE recipes (name TEXT)").await;
    for (location, words) in [(newer, "a newer Teahouse"), (foreign, "another program's")] {
        let before = dump(&location).await;
        assert!(refusal(&location).await.contains(words));
        assert_eq!(dump(&location).await, before);
    }
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_user_who_may_not_create_tables_is_told_how_to_mend_that() {
    let (owners, guest) = (empty_postgres().await, format!("guest_{:x}", fastrand::u64(..)));
    let setup = format!("REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE {guest} LOGIN PASSWORD 'tea'");
    owners.look().await.unwrap().execute(AssertSqlSafe(setup)).await.unwrap();
    let Location::Postgres(url) = owners else { panic!("not PostgreSQL") };
    let mut url = url::Url::parse(secrecy::ExposeSecret::expose_secret(&url)).unwrap();
    url.set_username(&guest).and(url.set_password(Some("tea"))).unwrap();
    let error = refusal(&Location::parse(url.as_str()).unwrap()).await;
    assert!(error.contains("OWNER TO"), "{error}");
}

#[tokio::test]
async fn a_backup_holds_what_was_committed_and_nothing_half_written() {
    let ((_folder, live), (_other, copy)) = (empty_sqlite(), empty_sqlite());
    fill(&live, current()).await;
    let store = Store::open(&live).await.unwrap();
    store.pool.execute("UPDATE summaries SET text = 'Only in the log so far'").await.unwrap();
    let committed = dump(&live).await;
    let mut writing = store.pool.begin().await.unwrap();
    writing.execute("DELETE FROM lines").await.unwrap();
    back_up(file(&live), file(&copy)).await.unwrap();
    assert_eq!(dump(&copy).await, committed);
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn every_row_of_every_format_is_copied_to_postgres() {
    for migration in MIGRATOR.iter() {
        let ((_folder, source), target) = (empty_sqlite(), empty_postgres().await);
        fill(&source, migration.version).await;
        let many = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
                    INSERT INTO summaries SELECT i, hex(randomblob(500)) || char(13, 10), i FROM n";
        execute(&source, many).await;
        let bytes = std::fs::read(file(&source)).unwrap();
        copy_to_postgres(file(&source), &target).await.unwrap();
        assert_eq!(dump(&target).await, dump(&source).await);
        assert!(std::fs::read(file(&source)).unwrap() == bytes);
        Store::open(&target).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_copy_that_cannot_be_whole_leaves_nothing() {
    for (spoiling, named) in [
        ("CREATE TABLE unheard_of (id BIGINT)", "unheard_of"),
        ("ALTER TABLE turns ADD COLUMN unheard_of TEXT", "unheard_of"),
        ("UPDATE turns SET owner = 'nobody'", "turns"),
        ("UPDATE summaries SET text = 'a' || char(0) || 'b'", "summaries"),
    ] {
        let ((_folder, source), target) = (empty_sqlite(), empty_postgres().await);
        fill(&source, current()).await;
        execute(&source, spoiling).await;
        let error = format!("{:#}", copy_to_postgres(file(&source), &target).await.unwrap_err());
        assert!(error.starts_with("Nothing was copied") && error.contains(named), "{error}");
        assert_eq!(dump(&target).await, Dump::new());
    }
}
