//! The library's documents.
//!
//! A long document is written and erased in many small transactions, so that hubs can save in between. It has no name
//! meanwhile, and so no reader sees half of one. What a crash leaves without a name is swept up later.

use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row, query, query_as, query_scalar};

use super::{Result, Store, column, passages, without_nul};
use crate::domain::limits::{DOCUMENTS_PER_COLLECTION, PASSAGES_PER_COLLECTION};
use crate::domain::{Collection, DocumentId, Lorebook, Passage, PersonaId, Scope, Timestamp};

/// No process takes this long to write a document.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DocumentRecord {
    pub id: DocumentId,
    pub name: String,
    pub scope: Scope,
    pub passages: usize,
    pub is_book: bool,
    embedded_by: String,
    embedded: usize,
}

pub struct NewDocument {
    pub name: String,
    /// An unset persona or channel is inherited from the replaced document.
    pub scope: Scope,
    pub passages: Vec<Passage>,
    pub book: Option<Lorebook>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionFull {
    Documents,
    /// There is room for only so many more.
    Passages(usize),
}

impl DocumentRecord {
    /// How many of its first passages have a vector from this model.
    pub fn embedded(&self, model: &str) -> usize {
        if self.embedded_by == model { self.embedded } else { 0 }
    }

    pub fn lacks_vectors(&self, model: &str) -> bool {
        !self.is_book && self.embedded(model) < self.passages
    }
}

impl Store {
    /// Changes whenever anything about the collection's documents does.
    pub async fn revision(&self, collection: Collection) -> Result<i64> {
        let revision = query_scalar("SELECT revision FROM collections WHERE collection = $1").bind(key(collection));
        Ok(revision.fetch_optional(&self.pool).await?.unwrap_or_default())
    }

    pub async fn collections_with_documents(&self) -> Result<Vec<Collection>> {
        let keys: Vec<i64> = query_scalar("SELECT DISTINCT collection FROM documents").fetch_all(&self.pool).await?;
        let operators = key(Collection::Operator);
        Ok(keys
            .into_iter()
            .map(|it| if it == operators { Collection::Operator } else { Collection::Server(it.into()) })
            .collect())
    }

    /// In order of name.
    pub async fn documents(&self, collection: Collection) -> Result<Vec<DocumentRecord>> {
        let rows = query(
            "SELECT id, name, persona, channel, passages, embedded_by, embedded,
                    CAST(CASE WHEN book IS NULL THEN 0 ELSE 1 END AS BIGINT) AS is_book
             FROM documents WHERE collection = $1 AND name IS NOT NULL",
        );
        let rows = rows.bind(key(collection)).fetch_all(&self.pool).await?;
        let mut documents = rows.iter().map(read).collect::<Result<Vec<_>>>()?;
        documents.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(documents)
    }

    /// The JSON of a world book's [`Lorebook`].
    pub async fn book(&self, document: DocumentId) -> Result<Option<String>> {
        let book = query_scalar("SELECT book FROM documents WHERE id = $1 AND book IS NOT NULL");
        Ok(book.bind(i64::from(document)).fetch_optional(&self.pool).await?)
    }

    /// Adds the document, or puts it in the place of the one with its name. Returns its scope, and whether it did so.
    pub async fn add_document(
        &self,
        collection: Collection,
        new: &NewDocument,
    ) -> Result<Result<(Scope, bool), CollectionFull>> {
        let name = without_nul(&new.name);
        let room = check_room(&mut *self.pool.acquire().await?, collection, &name, new.passages.len()).await?;
        if let Err(full) = room {
            return Ok(Err(full));
        }
        let id = DocumentId(fastrand::u64(..) >> 1);
        query(
            "INSERT INTO documents (id, collection, added_at, passages, book, embedded_by, embedded)
             VALUES ($1, $2, $3, $4, $5, '', 0)",
        )
        .bind(i64::from(id))
        .bind(key(collection))
        .bind(i64::from(Timestamp::now()))
        .bind(column(new.passages.len()))
        .bind(new.book.as_ref().map(serde_json::to_string).transpose()?)
        .execute(&self.pool)
        .await?;
        self.write_passages(id, &new.passages).await?;

        let mut transaction = self.pool.begin().await?;
        revise(&mut transaction, collection).await?;
        // Again, because another upload may have taken the room meanwhile.
        if let Err(full) = check_room(&mut transaction, collection, &name, new.passages.len()).await? {
            transaction.rollback().await?;
            self.erase_document(id).await?;
            return Ok(Err(full));
        }
        let old = withdraw(&mut transaction, collection, &name).await?;
        let scope = old.as_ref().map_or_else(|| new.scope.clone(), |(_, old)| new.scope.or(old));
        query("UPDATE documents SET name = $2, persona = $3, channel = $4 WHERE id = $1")
            .bind(i64::from(id))
            .bind(name)
            .bind(scope.persona.as_ref().map(PersonaId::as_str))
            .bind(scope.channel.map(i64::from))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        if let Some((old, _)) = old {
            self.erase_document(old).await?;
        }
        Ok(Ok((scope, old.is_some())))
    }

    /// Erases the document with all that was made from it. Returns whether there was one.
    pub async fn remove_document(&self, collection: Collection, name: &str) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        revise(&mut transaction, collection).await?;
        let Some((id, _)) = withdraw(&mut transaction, collection, &without_nul(name)).await? else { return Ok(false) };
        transaction.commit().await?;
        self.erase_document(id).await?;
        Ok(true)
    }

    /// Erases the documents whose writing or erasing was cut off.
    pub async fn purge_documents(&self, now: Timestamp) -> Result<()> {
        let ids = query_scalar::<_, i64>("SELECT id FROM documents WHERE name IS NULL AND added_at < $1");
        for id in ids.bind(i64::from(now - ABANDONED_AFTER)).fetch_all(&self.pool).await? {
            self.erase_document(id.into()).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_collection(&self, collection: Collection) -> Result<()> {
        for document in self.documents(collection).await? {
            self.remove_document(collection, &document.name).await?;
        }
        query("DELETE FROM collections WHERE collection = $1").bind(key(collection)).execute(&self.pool).await?;
        Ok(())
    }

    async fn erase_document(&self, id: DocumentId) -> Result<()> {
        passages::erase(self, id).await?;
        query("DELETE FROM documents WHERE id = $1").bind(i64::from(id)).execute(&self.pool).await?;
        self.scrub().await
    }
}

/// Comes first in a transaction, since it also keeps other writers of the collection waiting.
pub(super) async fn revise(db: &mut AnyConnection, collection: Collection) -> Result<()> {
    let revise = query(
        "INSERT INTO collections (collection, revision) VALUES ($1, 1)
         ON CONFLICT (collection) DO UPDATE SET revision = collections.revision + 1",
    );
    revise.bind(key(collection)).execute(db).await?;
    Ok(())
}

/// Takes the document out of sight, and leaves it to be erased.
async fn withdraw(db: &mut AnyConnection, collection: Collection, name: &str) -> Result<Option<(DocumentId, Scope)>> {
    let withdraw = query(
        "UPDATE documents SET name = NULL, added_at = 0 WHERE collection = $1 AND name = $2 RETURNING id, persona, channel",
    );
    let rows = withdraw.bind(key(collection)).bind(name).fetch_all(db).await?;
    rows.first().map(|row| Ok((row.try_get::<i64, _>("id")?.into(), scope(row)?))).transpose()
}

async fn check_room(
    db: &mut AnyConnection,
    collection: Collection,
    name: &str,
    wanted: usize,
) -> Result<Result<(), CollectionFull>> {
    let others = query_as::<_, (i64, i64)>(
        "SELECT COUNT(*), CAST(COALESCE(SUM(passages), 0) AS BIGINT) FROM documents WHERE collection = $1 AND name <> $2",
    );
    let (documents, passages) = others.bind(key(collection)).bind(name).fetch_one(db).await?;
    let room = usize::try_from(column(PASSAGES_PER_COLLECTION) - passages).unwrap_or_default();
    Ok(match () {
        () if documents >= column(DOCUMENTS_PER_COLLECTION) => Err(CollectionFull::Documents),
        () if wanted > room => Err(CollectionFull::Passages(room)),
        () => Ok(()),
    })
}

fn key(collection: Collection) -> i64 {
    match collection {
        Collection::Operator => -1,
        Collection::Server(server) => server.into(),
    }
}

pub(super) fn scope(row: &AnyRow) -> Result<Scope> {
    Ok(Scope {
        persona: row.try_get::<Option<String>, _>("persona")?.map(Into::into),
        channel: row.try_get::<Option<i64>, _>("channel")?.map(Into::into),
    })
}

fn read(row: &AnyRow) -> Result<DocumentRecord> {
    let count = |name| row.try_get::<i64, _>(name).map(|count| usize::try_from(count).unwrap_or_default());
    Ok(DocumentRecord {
        id: row.try_get::<i64, _>("id")?.into(),
        name: row.try_get("name")?,
        scope: scope(row)?,
        passages: count("passages")?,
        is_book: count("is_book")? != 0,
        embedded_by: row.try_get("embedded_by")?,
        embedded: count("embedded")?,
    })
}
