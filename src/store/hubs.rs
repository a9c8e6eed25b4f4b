//! A hub's own record, its summary and its team.

use serde::de::Error;
use sqlx::query_as;

use super::statement::Statement;
use super::{Result, Store, without_nul};
use crate::domain::{HubId, MessageId, Place, ServerId, Summary, TeamKind, Timestamp};

/// Every table that is keyed by `hub` alone.
pub(super) const HUB_TABLES: [&str; 8] =
    ["lines", "line_parts", "line_vectors", "terms", "summaries", "turns", "roleplays", "owed_erasures"];

/// The columns of a [`HubMark`]. A hub that owes an erasure counts as busy, so that the next start wakes it.
macro_rules! mark_columns {
    () => {
        "last_seen, last_turn_at, busy + (SELECT COUNT(*) FROM owed_erasures WHERE owed_erasures.hub = hubs.hub)"
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HubRecord {
    pub mark: HubMark,
    /// JSON that belongs to `app`.
    pub state: String,
}

/// Enough to tell whether a hub needs waking, without loading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HubMark {
    /// Every message up to this one has been dealt with.
    pub last_seen: MessageId,
    pub last_turn: Timestamp,
    /// A turn, an open floor, a roleplay, a notice or an erasure is unfinished.
    pub busy: bool,
}

impl Store {
    pub async fn hub_marks(&self, server: ServerId) -> Result<Vec<(HubId, HubMark)>> {
        let rows: Vec<(i64, i64, i64, i64)> =
            query_as(concat!("SELECT hub, ", mark_columns!(), " FROM hubs WHERE server = $1"))
                .bind(i64::from(server))
                .fetch_all(&self.pool)
                .await?;
        Ok(rows.into_iter().map(|(hub, seen, turn, busy)| (hub.into(), mark(seen, turn, busy))).collect())
    }

    pub async fn hub(&self, place: Place) -> Result<Option<HubRecord>> {
        let row = query_as(concat!("SELECT ", mark_columns!(), ", state FROM hubs WHERE server = $1 AND hub = $2"))
            .bind(i64::from(place.server))
            .bind(i64::from(place.hub))
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(seen, turn, busy, state)| HubRecord { mark: mark(seen, turn, busy), state }))
    }

    pub async fn summary(&self, hub: HubId) -> Result<Summary> {
        let row: Option<(String, i64)> = query_as("SELECT text, covers_before FROM summaries WHERE hub = $1")
            .bind(i64::from(hub))
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(text, before)| Summary { text, before: before.into() }).unwrap_or_default())
    }

    /// The state of the hub's roleplay or panel, as JSON.
    pub async fn team(&self, hub: HubId) -> Result<Option<String>> {
        let row = query_as("SELECT kind, version, state FROM roleplays WHERE hub = $1").bind(i64::from(hub));
        let Some((kind, version, state)): Option<(String, i64, String)> = row.fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        // A roleplay's version 2 only adds to version 1, so that one is read as it is.
        let is_known = |known: TeamKind| known.stored().0 == kind && (1..=known.stored().1).contains(&version);
        if [TeamKind::Roleplay, TeamKind::Panel].into_iter().any(is_known) {
            return Ok(Some(state));
        }
        Err(serde_json::Error::custom(format!("version {version} of a {kind} is unknown")).into())
    }
}

fn mark(last_seen: i64, last_turn: i64, busy: i64) -> HubMark {
    HubMark { last_seen: last_seen.into(), last_turn: last_turn.into(), busy: busy != 0 }
}

pub(super) fn save(place: Place, record: &HubRecord) -> Statement {
    Statement::new(
        "INSERT INTO hubs (server, hub, last_seen, last_turn_at, busy, state) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (server, hub) DO UPDATE SET last_seen = $3, last_turn_at = $4, busy = $5, state = $6",
    )
    .bind(i64::from(place.server))
    .bind(i64::from(place.hub))
    .bind(i64::from(record.mark.last_seen))
    .bind(i64::from(record.mark.last_turn))
    .bind(i64::from(record.mark.busy))
    .bind(record.state.as_str())
}

pub(super) fn save_summary(hub: HubId, summary: &Summary) -> Statement {
    Statement::new(
        "INSERT INTO summaries (hub, text, covers_before) VALUES ($1, $2, $3)
         ON CONFLICT (hub) DO UPDATE SET text = $2, covers_before = $3",
    )
    .bind(i64::from(hub))
    .bind(without_nul(&summary.text))
    .bind(i64::from(summary.before))
}

pub(super) fn save_team(hub: HubId, team: Option<&(TeamKind, String)>) -> Statement {
    match team {
        Some((kind, state)) => Statement::new(
            "INSERT INTO roleplays (hub, state, kind, version) VALUES ($1, $2, $3, $4)
             ON CONFLICT (hub) DO UPDATE SET state = $2, kind = $3, version = $4",
        )
        .bind(i64::from(hub))
        .bind(state.as_str())
        .bind(kind.stored().0)
        .bind(kind.stored().1),
        None => Statement::new("DELETE FROM roleplays WHERE hub = $1").bind(i64::from(hub)),
    }
}

pub(super) fn forget(place: Place) -> Vec<Statement> {
    let hub = i64::from(place.hub);
    let rows = HUB_TABLES.map(|table| Statement::new(format!("DELETE FROM {table} WHERE hub = $1")).bind(hub));
    let record = Statement::new("DELETE FROM hubs WHERE server = $1 AND hub = $2").bind(i64::from(place.server));
    rows.into_iter().chain([record.bind(hub)]).collect()
}
