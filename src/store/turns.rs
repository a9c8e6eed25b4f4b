//! Turn records.

use sqlx::query_as;

use super::lines::Selection;
use super::statement::Statement;
use super::{Change, Result, Store};
use crate::domain::{HubId, MessageId, Place, Turn, TurnState, UserId};

impl Store {
    pub async fn unfinished_turns(&self, hub: HubId) -> Result<Vec<Turn>> {
        let turns = query_as("SELECT turn, calls FROM turns WHERE hub = $1 AND state <> 'done'").bind(i64::from(hub));
        read(turns.fetch_all(&self.pool).await?)
    }

    pub async fn turns_called_by(&self, hub: HubId, line: MessageId) -> Result<Vec<Turn>> {
        let turns = query_as("SELECT turn, calls FROM turns WHERE hub = $1 AND line = $2");
        read(turns.bind(i64::from(hub)).bind(i64::from(line)).fetch_all(&self.pool).await?)
    }

    /// The turn in which a persona said `reply`.
    pub async fn turn_behind(&self, hub: HubId, reply: MessageId) -> Result<Option<Turn>> {
        // The calling line came shortly before, so the search runs back from the reply and stops early.
        let turn = query_as(
            "SELECT turn, calls FROM turns WHERE hub = $1 AND line <= $2 AND reply = $2 ORDER BY line DESC LIMIT 1",
        );
        Ok(read(turn.bind(i64::from(hub)).bind(i64::from(reply)).fetch_all(&self.pool).await?)?.pop())
    }

    /// Notes how far a running turn has got. A note that arrives after the turn ended changes nothing.
    pub async fn note_progress(&self, place: Place, turn: &Turn) -> Result<()> {
        self.apply(place, &[Change::Progress(turn.clone())]).await
    }
}

fn read(rows: Vec<(String, Option<String>)>) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for (turn, calls) in rows {
        let calls = calls.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        turns.push(Turn { calls, ..serde_json::from_str(&turn)? });
    }
    turns.sort_by_key(|turn| turn.request.ticket);
    Ok(turns)
}

fn state(turn: &Turn) -> &'static str {
    match turn.state {
        TurnState::Queued => "queued",
        TurnState::Sending => "sending",
        TurnState::Shown => "shown",
        TurnState::Done(_) => "done",
    }
}

pub(super) fn save(hub: HubId, turn: &Turn) -> Result<Statement> {
    Ok(Statement::new(
        "INSERT INTO turns (hub, line, persona, owner, state, reply, turn, calls) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (hub, line, persona) DO UPDATE SET owner = $4, state = $5, reply = $6, turn = $7, calls = $8",
    )
    .bind(i64::from(hub))
    .bind(i64::from(turn.request.line))
    .bind(turn.request.persona.as_str())
    .bind(i64::from(turn.request.owner))
    .bind(state(turn))
    .bind(turn.messages.first().map(|message| i64::from(message.id)))
    .bind(serde_json::to_string(turn)?)
    .bind((!turn.calls.is_empty()).then(|| serde_json::to_string(&turn.calls)).transpose()?))
}

pub(super) fn note_progress(hub: HubId, turn: &Turn) -> Result<Statement> {
    Ok(Statement::new(
        "UPDATE turns SET state = $4, turn = $5 WHERE hub = $1 AND line = $2 AND persona = $3 AND state <> 'done'",
    )
    .bind(i64::from(hub))
    .bind(i64::from(turn.request.line))
    .bind(turn.request.persona.as_str())
    .bind(state(turn))
    .bind(serde_json::to_string(turn)?))
}

pub(super) fn erase(hub: HubId, selection: Selection) -> Statement {
    selection.statement("DELETE FROM turns WHERE hub = $1 AND line BETWEEN $2 AND $3 AND ($4 = 0 OR owner = $4)", hub)
}

/// An answer can cover several lines of its asker's, so any of theirs from its question to its reply counts.
pub(super) fn erase_tool_records(hub: HubId, line: MessageId, owner: Option<UserId>) -> [Statement; 2] {
    [
        "UPDATE turns SET calls = NULL WHERE hub = $1 AND calls IS NOT NULL AND state = 'done'
         AND line <= $2 AND (line = $2 OR (reply >= $2 AND owner = $3))",
        "UPDATE lines SET small_print = NULL, small_print_question = NULL
         WHERE hub = $1 AND small_print IS NOT NULL AND id > $2
         AND (small_print_question = $2 OR (small_print_question < $2 AND owner = $3))",
    ]
    .map(|sql| Statement::new(sql).bind(i64::from(hub)).bind(i64::from(line)).bind(owner.map(i64::from)))
}
