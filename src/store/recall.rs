//! Finds old lines by their terms, in plain SQL, so that both databases rank them alike.

use std::fmt::Write;
use std::sync::LazyLock;

use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::statement::Statement;
use super::{Result, Store, column, lines};
use crate::domain::{HubId, Line, LineMatch, MessageId};

/// How many of a question's terms are looked up.
const TERMS: usize = 16;
/// The highest [`LineSearch::common`].
const COMMONEST: u8 = 48;
/// How many lines can be read in one call, and a smaller number for which there is a quicker statement.
pub const MOST_LINES: usize = 48;
const FEW_LINES: usize = 8;
const INSERT_ROWS: usize = 64;

pub struct LineSearch<'a> {
    pub terms: &'a [String],
    /// Only the lines before this one are found, or make a term common.
    pub end: MessageId,
    /// A term that is in more lines than this is ignored. That bounds the work, however long the hub has lived.
    pub common: u8,
    /// The least score, in percent.
    pub floor: u8,
    pub limit: usize,
}

/// A line's score is its share of the question's terms, each weighed by its rarity as in BM25. Lines are short and
/// seldom repeat a word, so counts and lengths are left out.
///
/// `CROSS JOIN` fixes the order of SQLite's loops. With a bare parameter for a limit, it would plan each call afresh.
static SEARCH: LazyLock<String> = LazyLock::new(|| {
    let asked: Vec<_> = (6..6 + TERMS).map(|term| format!("(${term})")).collect();
    // SQLite has no logarithm.
    let weights = (0..=COMMONEST).fold(String::new(), |mut cases, uses| {
        _ = write!(cases, "WHEN {uses} THEN {:.0} ", 100.0 * LineMatch::weight(uses.into()));
        cases
    });
    format!(
        "WITH asked (term) AS (VALUES {asked}),
         counted AS MATERIALIZED (
             SELECT term, (
                 SELECT COUNT(*)
                 FROM (SELECT 1 FROM terms WHERE hub = $1 AND term = asked.term AND line < $3 + 0 LIMIT $4 + 1) AS capped
             ) AS uses FROM asked WHERE term <> ''
         ),
         weighed AS MATERIALIZED (SELECT term, CASE uses {weights} END AS weight FROM counted WHERE uses <= $4 + 0),
         best AS (
             SELECT line, 1000 * SUM(weight) / (SELECT SUM(weight) FROM weighed) AS score FROM weighed CROSS JOIN terms
             WHERE hub = $1 AND terms.term = weighed.term AND line < $3 + 0
             GROUP BY line ORDER BY score DESC, line DESC LIMIT $2 + 0
         )
         SELECT found.*, CAST(score AS BIGINT) AS score,
                COALESCE((SELECT MAX(id) FROM lines WHERE hub = $1 AND id < best.line), 0) AS previous_id,
                COALESCE((SELECT MIN(id) FROM lines WHERE hub = $1 AND id > best.line AND id < $3 + 0), 0) AS next_id
         FROM best CROSS JOIN lines AS found
         WHERE found.hub = $1 AND found.id = best.line AND best.score >= $5 * 10 ORDER BY best.score DESC, line DESC",
        asked = asked.join(", "),
    )
});

static READ: LazyLock<[String; 2]> = LazyLock::new(|| {
    [FEW_LINES, MOST_LINES].map(|count| {
        let ids: Vec<_> = (2..2 + count).map(|id| format!("${id}")).collect();
        format!("SELECT * FROM lines WHERE hub = $1 AND withheld = 0 AND id IN ({})", ids.join(", "))
    })
});

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let rows: Vec<_> = (1..=INSERT_ROWS).map(|row| format!("($1, ${}, ${})", 2 * row, 2 * row + 1)).collect();
    format!("INSERT INTO terms (hub, line, term) VALUES {} ON CONFLICT DO NOTHING", rows.join(", "))
});

impl Store {
    /// The indexed lines that best match the first few terms, best first. Some may be withheld.
    pub async fn match_lines(&self, hub: HubId, search: &LineSearch<'_>) -> Result<Vec<(LineMatch, Line)>> {
        let mut rows = query(SEARCH.as_str())
            .bind(i64::from(hub))
            .bind(column(search.limit))
            .bind(i64::from(search.end))
            .bind(i64::from(search.common.min(COMMONEST)))
            .bind(i64::from(search.floor));
        // One statement of a fixed shape is prepared once. No line has the empty term.
        for term in search.terms.iter().map(String::as_str).chain(std::iter::repeat("")).take(TERMS) {
            rows = rows.bind(term);
        }
        rows.fetch_all(&self.pool).await?.iter().map(read_match).collect()
    }

    /// Those of the first [`MOST_LINES`] of `ids` that a prompt may hold, in no order.
    pub async fn recalled_lines(&self, hub: HubId, ids: &[MessageId]) -> Result<Vec<Line>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let (statement, count) = if ids.len() <= FEW_LINES { (&READ[0], FEW_LINES) } else { (&READ[1], MOST_LINES) };
        let read = query(statement.as_str()).bind(i64::from(hub));
        let read = ids.iter().cycle().take(count).fold(read, |read, &id| read.bind(i64::from(id)));
        read.fetch_all(&self.pool).await?.iter().map(lines::read).collect()
    }
}

fn read_match(row: &AnyRow) -> Result<(LineMatch, Line)> {
    let neighbour = |column| row.try_get(column).map(|id: i64| (id != 0).then(|| id.into()));
    let (line, thousandths) = (lines::read(row)?, u16::try_from(row.try_get::<i64, _>("score")?).unwrap_or_default());
    let score = f32::from(thousandths) / 1000.0;
    Ok((LineMatch { line: line.id, score, previous: neighbour("previous_id")?, next: neighbour("next_id")? }, line))
}

pub(super) fn index(hub: HubId, lines: &[(MessageId, Vec<String>)]) -> Vec<Statement> {
    let rows: Vec<_> = lines.iter().flat_map(|(line, terms)| terms.iter().map(|term| (*line, term.as_str()))).collect();
    let insert = |batch: &[(MessageId, &str)]| {
        // A short batch is filled up with repeats, which the statement ignores.
        let rows = batch.iter().cycle().take(INSERT_ROWS);
        let insert = Statement::new(INSERT.as_str()).bind(i64::from(hub));
        rows.fold(insert, |insert, &(line, term)| insert.bind(i64::from(line)).bind(term))
    };
    rows.chunks(INSERT_ROWS).map(insert).collect()
}
