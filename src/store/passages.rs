//! The text of the library's documents. Their terms are not stored: the index of words is built from this.

use std::ops::Range;
use std::sync::LazyLock;

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row, query};

use super::{Result, Store, column, documents, without_nul};
use crate::domain::{DocumentId, Passage, PassageId, Source};

/// So many are written or erased in a millisecond or two, which is how long a hub may have to wait.
const AT_A_TIME: usize = 50;

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let row = |row| format!("($1, ${}, ${}, ${}, ${})", 4 * row + 2, 4 * row + 3, 4 * row + 4, 4 * row + 5);
    let rows = (0..AT_A_TIME).map(row).collect::<Vec<_>>().join(", ");
    format!("INSERT INTO passages (document, number, page, heading, text) VALUES {rows} ON CONFLICT DO NOTHING")
});

/// As many as a turn is given.
const SOURCES_AT_A_TIME: usize = 5;

static SELECT_SOURCES: LazyLock<String> = LazyLock::new(|| {
    let one = |index| format!("(document = ${} AND number = ${})", 2 * index + 1, 2 * index + 2);
    format!(
        "SELECT document, number, name, persona, channel, page, heading, text
         FROM passages JOIN documents ON id = document WHERE name IS NOT NULL AND ({})",
        (0..SOURCES_AT_A_TIME).map(one).collect::<Vec<_>>().join(" OR ")
    )
});

impl Store {
    /// In order. There are fewer than asked for only if the document has been removed.
    pub async fn passages(&self, document: DocumentId, numbers: Range<usize>) -> Result<Vec<Passage>> {
        let rows = query(
            "SELECT page, heading, text FROM passages WHERE document = $1 AND number >= $2 AND number < $3
             ORDER BY number",
        );
        let rows = rows.bind(i64::from(document)).bind(column(numbers.start)).bind(column(numbers.end));
        rows.fetch_all(&self.pool).await?.iter().map(read).collect()
    }

    /// In the order of `ids`, without those whose document has been removed or replaced.
    pub async fn sources(&self, ids: &[PassageId]) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for batch in ids.chunks(SOURCES_AT_A_TIME) {
            let mut select = query(SELECT_SOURCES.as_str());
            // A short batch is filled up with repeats, so that there is only one statement to prepare.
            for id in batch.iter().cycle().take(SOURCES_AT_A_TIME) {
                select = select.bind(i64::from(id.document)).bind(i64::from(id.number));
            }
            let rows = select.fetch_all(&self.pool).await?;
            let found = rows.iter().map(read_source).collect::<Result<Vec<_>>>()?;
            sources.extend(batch.iter().filter_map(|id| found.iter().find(|source| source.id == *id)).cloned());
        }
        Ok(sources)
    }

    pub(super) async fn write_passages(&self, document: DocumentId, passages: &[Passage]) -> Result<()> {
        for (first, batch) in (0..).step_by(AT_A_TIME).zip(passages.chunks(AT_A_TIME)) {
            let mut insert = query(INSERT.as_str()).bind(i64::from(document));
            // A short batch is filled up with repeats, which the statement ignores.
            for (index, passage) in batch.iter().enumerate().cycle().take(AT_A_TIME) {
                insert = insert.bind(column(first + index)).bind(passage.page.map(i64::from));
                insert = insert.bind(without_nul(&passage.heading)).bind(without_nul(&passage.text));
            }
            insert.execute(&self.pool).await?;
            self.checkpoint_if_due().await;
        }
        Ok(())
    }
}

pub(super) async fn erase(store: &Store, document: DocumentId) -> Result<()> {
    for table in ["passage_vectors", "passages"] {
        let statement = format!(
            "DELETE FROM {table} WHERE document = $1
             AND number IN (SELECT number FROM {table} WHERE document = $1 LIMIT {AT_A_TIME})"
        );
        let erase_some = || query(AssertSqlSafe(statement.clone())).bind(i64::from(document)).execute(&store.pool);
        while erase_some().await?.rows_affected() > 0 {
            store.checkpoint_if_due().await;
        }
    }
    Ok(())
}

fn read_source(row: &AnyRow) -> Result<Source> {
    let number = row.try_get::<i64, _>("number")?.try_into().unwrap_or(u32::MAX);
    let id = PassageId { document: row.try_get::<i64, _>("document")?.into(), number };
    Ok(Source { id, document: row.try_get("name")?, scope: documents::scope(row)?, passage: read(row)? })
}

fn read(row: &AnyRow) -> Result<Passage> {
    Ok(Passage {
        page: row.try_get::<Option<i64>, _>("page")?.and_then(|page| page.try_into().ok()),
        heading: row.try_get("heading")?,
        text: row.try_get("text")?,
    })
}
