//! A server's own personas, and its edits and removals of the operator's.

use sqlx::{query, query_as};

use super::{Result, Store};
use crate::domain::{Avatar, Card, Persona, PersonaId, ServerId, Timestamp};

pub struct PersonaRecord {
    pub id: PersonaId,
    /// Without the parts that only export needs. `None` for an operator's persona that the server has not edited.
    pub card: Option<PackedCard>,
    pub removed: Option<Timestamp>,
}

/// A card as its columns hold it. Packing and unpacking a large one takes a while, so the caller chooses the thread.
pub struct PackedCard {
    pub(super) persona: String,
    pub(super) avatar: Option<Vec<u8>>,
    pub(super) portrait: Option<Vec<u8>>,
    pub(super) original: Option<String>,
}

impl PackedCard {
    pub fn pack(card: &Card) -> Result<Self> {
        Ok(Self {
            persona: serde_json::to_string(&card.persona)?,
            avatar: card.persona.avatar.as_ref().map(|avatar| avatar.png().to_vec()),
            portrait: card.portrait.clone(),
            original: card.original.as_ref().map(ToString::to_string),
        })
    }

    pub fn unpack(self) -> Result<Card> {
        Ok(Card {
            persona: Persona { avatar: self.avatar.map(Avatar::from_png), ..serde_json::from_str(&self.persona)? },
            portrait: self.portrait,
            original: self.original.as_deref().map(serde_json::from_str).transpose()?,
        })
    }
}

impl Store {
    pub async fn personas(&self, server: ServerId) -> Result<Vec<PersonaRecord>> {
        type Row = (String, Option<String>, Option<Vec<u8>>, Option<i64>);
        let rows = query_as("SELECT id, persona, avatar, removed_at FROM personas WHERE server = $1");
        let rows: Vec<Row> = rows.bind(i64::from(server)).fetch_all(&self.pool).await?;
        let records = rows.into_iter().map(|(id, persona, avatar, removed)| PersonaRecord {
            id: id.into(),
            card: persona.map(|persona| PackedCard { persona, avatar, portrait: None, original: None }),
            removed: removed.map(Into::into),
        });
        Ok(records.collect())
    }

    /// The whole card, even of a removed persona.
    pub async fn card(&self, server: ServerId, id: &PersonaId) -> Result<Option<PackedCard>> {
        let row = query_as(
            "SELECT persona, avatar, portrait, original FROM personas
             WHERE server = $1 AND id = $2 AND persona IS NOT NULL",
        );
        let row = row.bind(i64::from(server)).bind(id.as_str()).fetch_optional(&self.pool).await?;
        Ok(row.map(|(persona, avatar, portrait, original)| PackedCard { persona, avatar, portrait, original }))
    }

    /// Also undoes a removal.
    pub async fn save_card(&self, server: ServerId, id: &PersonaId, card: PackedCard) -> Result<()> {
        query(
            "INSERT INTO personas (server, id, persona, avatar, portrait, original) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (server, id) DO UPDATE
             SET persona = $3, avatar = $4, portrait = $5, original = $6, removed_at = NULL",
        )
        .bind(i64::from(server))
        .bind(id.as_str())
        .bind(card.persona)
        .bind(card.avatar)
        .bind(card.portrait)
        .bind(card.original)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// The card stays until [`Store::purge_personas`].
    pub async fn remove_persona(&self, server: ServerId, id: &PersonaId, now: Timestamp) -> Result<()> {
        let statement = query(
            "INSERT INTO personas (server, id, removed_at) VALUES ($1, $2, $3)
             ON CONFLICT (server, id) DO UPDATE SET removed_at = $3",
        );
        statement.bind(i64::from(server)).bind(id.as_str()).bind(i64::from(now)).execute(&self.pool).await?;
        Ok(())
    }

    /// Forgets that the server edited or removed one of the operator's personas.
    pub async fn reset_persona(&self, server: ServerId, id: &PersonaId) -> Result<()> {
        let statement = query("DELETE FROM personas WHERE server = $1 AND id = $2");
        statement.bind(i64::from(server)).bind(id.as_str()).execute(&self.pool).await?;
        Ok(())
    }

    /// Erases the cards that were removed before `before`. An operator's persona keeps its row, or it would return.
    pub async fn purge_personas(&self, before: Timestamp) -> Result<()> {
        for statement in [
            "DELETE FROM personas WHERE removed_at < $1 AND id NOT LIKE 'file:%'",
            "UPDATE personas SET persona = NULL, avatar = NULL, portrait = NULL, original = NULL
             WHERE removed_at < $1 AND persona IS NOT NULL",
        ] {
            query(statement).bind(i64::from(before)).execute(&self.pool).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Name;
    use crate::store::testing::on_both_databases;

    on_both_databases!(a_removed_card_is_whole_until_it_is_purged);

    async fn a_removed_card_is_whole_until_it_is_purged(store: Store) {
        let (here, own, operators) = (ServerId(1), PersonaId::of_server(7), PersonaId::of_file("ada"));
        let bare = Card::from(Persona::new(Name::new("艾达").unwrap(), "'); DROP TABLE personas; --".into()));
        let card = Card {
            persona: Persona { avatar: Some(Avatar::from_png([0, 255])), ..bare.persona.clone() },
            portrait: Some(vec![1, 0, 2]),
            original: Some(serde_json::json!({ "unknown": [null, "\0"] })),
        };
        let stored = async |id| store.card(here, id).await.unwrap().map(|card| card.unpack().unwrap());
        for (id, card) in [(&operators, &bare), (&own, &bare), (&own, &card)] {
            store.save_card(here, id, PackedCard::pack(card).unwrap()).await.unwrap();
            store.remove_persona(here, id, Timestamp::from_millis(100)).await.unwrap();
        }
        store.purge_personas(Timestamp::from_millis(100)).await.unwrap();
        assert_eq!((stored(&own).await, stored(&operators).await), (Some(card), Some(bare)));
        assert!(store.personas(ServerId(2)).await.unwrap().is_empty());

        store.purge_personas(Timestamp::from_millis(101)).await.unwrap();
        let left = store.personas(here).await.unwrap();
        assert!(matches!(&left[..], [PersonaRecord { id, card: None, removed: Some(_) }] if *id == operators));
        store.reset_persona(here, &operators).await.unwrap();
        assert!(store.personas(here).await.unwrap().is_empty());
    }
}
