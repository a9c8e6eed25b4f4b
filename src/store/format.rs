//! Tells, without writing to it, whether a database is ours and which format it has. A format is the number of the
//! last migration applied.

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use anyhow::{bail, ensure};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, Connection, SqlStr, query_as, query_scalar};

use super::Location;

/// Listed by hand, because sqlx's macro for this has the build compile both database drivers a second time.
const MIGRATIONS: [(&str, &str); 9] = [
    ("hubs", include_str!("../../migrations/0001_hubs.sql")),
    ("discord", include_str!("../../migrations/0002_discord.sql")),
    ("bots", include_str!("../../migrations/0003_bots.sql")),
    ("teams and erasures", include_str!("../../migrations/0004_teams_and_erasures.sql")),
    ("tools", include_str!("../../migrations/0005_tools.sql")),
    ("library", include_str!("../../migrations/0006_library.sql")),
    ("members at play", include_str!("../../migrations/0007_members_at_play.sql")),
    ("budget", include_str!("../../migrations/0008_budget.sql")),
    ("edited proposals", include_str!("../../migrations/0009_edited_proposals.sql")),
];

pub(super) static MIGRATOR: LazyLock<Migrator> = LazyLock::new(|| {
    let numbered = (1..).zip(MIGRATIONS).map(|(version, (description, sql))| {
        Migration::new(version, description.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    });
    Migrator::with_migrations(numbered.collect())
});

pub(super) struct Contents {
    /// 0 for an empty database.
    pub format: i64,
    /// Without the record of migrations.
    pub tables: Vec<String>,
}

pub(super) fn current() -> i64 {
    MIGRATOR.iter().map(|migration| migration.version).max().unwrap_or_default()
}

impl Location {
    /// Whether an existing database could be opened. It is not upgraded.
    pub async fn check(&self) -> anyhow::Result<()> {
        inspect(self).await.map(drop)
    }
}

/// Refuses a database that this version must not write to.
pub(super) async fn inspect(location: &Location) -> anyhow::Result<Contents> {
    let mut db = location.look().await?;
    let found = location.reach(read(&mut db, location)).await;
    db.close().await.ok();
    let Found { tables, applied, holds_any_text, may_create } = found?;

    let ours = MIGRATOR.iter().map(|migration| (migration.version, &*migration.checksum));
    let matching =
        ours.zip(&applied).take_while(|(ours, (version, checksum))| *ours == (*version, &checksum[..])).count();
    let format = applied.last().map_or(0, |(version, _)| *version);
    if matching == 0 && (format > 0 || !tables.is_empty()) {
        bail!(
            "The database ({location}) holds another program's tables, and was left untouched. Point DATABASE_URL at \
             an empty database, or at one that Teahouse made."
        );
    }
    if matching < applied.len() {
        let maker = if matching == MIGRATOR.iter().len() { "a newer" } else { "a modified" };
        bail!(
            "The database ({location}) has format {format}, from {maker} Teahouse, and was left untouched. Run that \
             version, or restore a backup made by this one."
        );
    }
    ensure!(
        holds_any_text,
        "The database ({location}) cannot hold every language. Create it with: createdb --encoding=UTF8 \
         --template=template0 --owner=USER NAME"
    );
    ensure!(
        may_create || format == current(),
        "The user in DATABASE_URL may not create tables in the database ({location}). Make that user its owner: \
         ALTER DATABASE NAME OWNER TO USER"
    );
    Ok(Contents { format, tables })
}

struct Found {
    tables: Vec<String>,
    /// Each migration's number and checksum.
    applied: Vec<(i64, Vec<u8>)>,
    holds_any_text: bool,
    may_create: bool,
}

async fn read(db: &mut AnyConnection, location: &Location) -> sqlx::Result<Found> {
    let (listing, (holds_any_text, may_create)) = match location {
        Location::Sqlite(_) => (
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY 1",
            (true, true),
        ),
        Location::Postgres(_) => (
            "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1",
            query_as(
                "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'),
                        COALESCE(has_schema_privilege(current_schema(), 'CREATE'), false)",
            )
            .fetch_one(&mut *db)
            .await?,
        ),
    };
    let names: Vec<String> = query_scalar(listing).fetch_all(&mut *db).await?;
    let (record, tables): (Vec<_>, _) = names.into_iter().partition(|name| name == "_sqlx_migrations");
    let applied = if record.is_empty() {
        Vec::new()
    } else {
        query_as("SELECT version, checksum FROM _sqlx_migrations ORDER BY version").fetch_all(db).await?
    };
    Ok(Found { tables, applied, holds_any_text, may_create })
}
