//! Finds old lines by their terms, in plain SQL, so that both databases rank them alike.

use std::sync::LazyLock;

use sqlx::{AnyConnection, query};

use super::{Result, Store, lines};
use crate::domain::{HubId, Line, MessageId};

/// How many of a question's terms are looked up.
const TERMS: usize = 16;
/// A term found in more lines than this says nothing about any of them. It also bounds the work of a look-up,
/// however long the hub has lived.
const COMMON: usize = 24;
const INSERT_ROWS: usize = 64;

/// A line scores for each term it shares with the question, by how few other lines have that term.
///
/// `CROSS JOIN` fixes the order of SQLite's loops. With a bare parameter for a limit, it would plan each call afresh.
static SEARCH: LazyLock<String> = LazyLock::new(|| {
    let asked: Vec<_> = (4..4 + TERMS).map(|term| format!("(${term})")).collect();
    format!(
        "WITH asked (term) AS (VALUES {asked}),
         counted AS MATERIALIZED (
             SELECT term, (
                 SELECT COUNT(*)
                 FROM (SELECT 1 FROM terms WHERE hub = $1 AND term = asked.term AND line < $3 + 0 LIMIT {cap}) AS capped
             ) AS uses FROM asked
         ),
         best AS (
             SELECT line, SUM(1000 / (1 + uses)) AS score FROM counted CROSS JOIN terms
             WHERE uses <= {COMMON} AND hub = $1 AND terms.term = counted.term AND line < $3 + 0
             GROUP BY line ORDER BY score DESC, line DESC LIMIT $2 + 0
         )
         SELECT lines.* FROM best CROSS JOIN lines
         WHERE lines.hub = $1 AND lines.id = best.line AND lines.withheld = 0
         ORDER BY best.score DESC, best.line DESC",
        asked = asked.join(", "),
        cap = COMMON + 1,
    )
});

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let rows: Vec<_> = (1..=INSERT_ROWS).map(|row| format!("($1, ${}, ${})", 2 * row, 2 * row + 1)).collect();
    format!("INSERT INTO terms (hub, line, term) VALUES {} ON CONFLICT DO NOTHING", rows.join(", "))
});

impl Store {
    /// The indexed lines before `end` that best match the first few of `terms`, best first.
    pub async fn recall(&self, hub: HubId, end: MessageId, terms: &[String], limit: u32) -> Result<Vec<Line>> {
        let mut search = query(SEARCH.as_str()).bind(i64::from(hub)).bind(i64::from(limit)).bind(i64::from(end));
        // One statement of a fixed shape is prepared once. No line has the empty term.
        for term in terms.iter().map(String::as_str).chain(std::iter::repeat("")).take(TERMS) {
            search = search.bind(term);
        }
        search.fetch_all(&self.pool).await?.iter().map(lines::read).collect()
    }
}

pub(super) async fn index(db: &mut AnyConnection, hub: HubId, lines: &[(MessageId, Vec<String>)]) -> Result<()> {
    let rows: Vec<_> = lines.iter().flat_map(|(line, terms)| terms.iter().map(|term| (*line, term.as_str()))).collect();
    for batch in rows.chunks(INSERT_ROWS) {
        let mut insert = query(INSERT.as_str()).bind(i64::from(hub));
        // A short batch is filled up with repeats, which the statement ignores.
        for &(line, term) in batch.iter().cycle().take(INSERT_ROWS) {
            insert = insert.bind(i64::from(line)).bind(term);
        }
        insert.execute(&mut *db).await?;
    }
    Ok(())
}
