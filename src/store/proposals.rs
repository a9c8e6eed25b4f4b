//! Members' own personas: those that wait for approval, and whose the approved ones are.

use sqlx::{query, query_as, query_scalar};

use super::{PackedCard, Result, Store};
use crate::domain::{HubId, MessageId, PersonaId, ServerId, UserId};

/// A new or changed persona that waits for approval. A persona has one at most.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub id: PersonaId,
    /// Random, and new with each change, so that nobody approves a version that they have not seen.
    pub number: i64,
    pub creator: UserId,
    pub name: String,
    /// The message that asks for approval.
    pub posted: Option<(HubId, MessageId)>,
}

impl Store {
    pub async fn proposals(&self, server: ServerId) -> Result<Vec<Proposal>> {
        type Row = (String, i64, i64, String, Option<i64>, Option<i64>);
        let rows = query_as(
            "SELECT id, number, creator, name, channel, message FROM proposals WHERE server = $1 ORDER BY name",
        );
        let rows: Vec<Row> = rows.bind(i64::from(server)).fetch_all(&self.pool).await?;
        let proposals = rows.into_iter().map(|(id, number, creator, name, channel, message)| Proposal {
            id: id.into(),
            number,
            creator: creator.into(),
            name,
            posted: channel.map(Into::into).zip(message.map(Into::into)),
        });
        Ok(proposals.collect())
    }

    pub async fn proposed_card(&self, server: ServerId, number: i64) -> Result<Option<PackedCard>> {
        let row =
            query_as("SELECT persona, avatar, portrait, original FROM proposals WHERE server = $1 AND number = $2");
        let row = row.bind(i64::from(server)).bind(number).fetch_optional(&self.pool).await?;
        Ok(row.map(|(persona, avatar, portrait, original)| PackedCard { persona, avatar, portrait, original }))
    }

    /// Replaces an earlier proposal for the same persona.
    pub async fn save_proposal(&self, server: ServerId, proposal: &Proposal, card: PackedCard) -> Result<()> {
        query(
            "INSERT INTO proposals (server, id, number, creator, name, persona, avatar, portrait, original)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (server, id) DO UPDATE
             SET number = $3, name = $5, persona = $6, avatar = $7, portrait = $8, original = $9,
                 channel = NULL, message = NULL, warned = 0",
        )
        .bind(i64::from(server))
        .bind(proposal.id.as_str())
        .bind(proposal.number)
        .bind(i64::from(proposal.creator))
        .bind(&proposal.name)
        .bind(card.persona)
        .bind(card.avatar)
        .bind(card.portrait)
        .bind(card.original)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns false if the proposal has been changed, decided or erased meanwhile.
    pub async fn note_proposal_posted(
        &self,
        server: ServerId,
        number: i64,
        posted: (HubId, MessageId),
    ) -> Result<bool> {
        let note = query("UPDATE proposals SET channel = $3, message = $4 WHERE server = $1 AND number = $2");
        let note = note.bind(i64::from(server)).bind(number).bind(i64::from(posted.0)).bind(i64::from(posted.1));
        Ok(note.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Notes that an admin has edited the persona, if a change to it is waiting.
    pub async fn note_edit_under_proposal(&self, server: ServerId, id: &PersonaId) -> Result<()> {
        let note = query("UPDATE proposals SET edited_meanwhile = 1, warned = 0 WHERE server = $1 AND id = $2");
        note.bind(i64::from(server)).bind(id.as_str()).execute(&self.pool).await?;
        Ok(())
    }

    /// Whether the admin has yet to be warned of such an edit. From this call on, they count as warned.
    pub async fn must_warn_of_edit(&self, server: ServerId, number: i64, admin: UserId) -> Result<bool> {
        let warn = query(
            "UPDATE proposals SET warned = $3
             WHERE server = $1 AND number = $2 AND edited_meanwhile = 1 AND warned <> $3",
        );
        let warn = warn.bind(i64::from(server)).bind(number).bind(i64::from(admin));
        Ok(warn.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Makes the proposal the persona, with the texts of `card` and its own pictures. Returns false if the proposal is gone.
    pub async fn approve_proposal(&self, server: ServerId, number: i64, card: PackedCard) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let save = query(
            "INSERT INTO personas (server, id, creator, persona, avatar, portrait, original)
             SELECT server, id, creator, $3, avatar, portrait, original FROM proposals WHERE server = $1 AND number = $2
             ON CONFLICT (server, id) DO UPDATE
             SET persona = excluded.persona, avatar = excluded.avatar, portrait = excluded.portrait,
                 original = excluded.original, removed_at = NULL",
        );
        let saved = save.bind(i64::from(server)).bind(number).bind(card.persona).execute(&mut *transaction).await?;
        let delete = query("DELETE FROM proposals WHERE server = $1 AND number = $2");
        delete.bind(i64::from(server)).bind(number).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(saved.rows_affected() > 0)
    }

    pub async fn delete_proposal(&self, server: ServerId, number: i64) -> Result<()> {
        let delete = query("DELETE FROM proposals WHERE server = $1 AND number = $2");
        delete.bind(i64::from(server)).bind(number).execute(&self.pool).await?;
        Ok(())
    }

    /// The member's approved personas, without those that were removed.
    pub async fn personas_created_by(&self, server: ServerId, member: UserId) -> Result<Vec<PersonaId>> {
        let ids = query_scalar("SELECT id FROM personas WHERE server = $1 AND creator = $2 AND removed_at IS NULL");
        let ids: Vec<String> = ids.bind(i64::from(server)).bind(i64::from(member)).fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }
}
