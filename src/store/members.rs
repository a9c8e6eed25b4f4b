//! What members have set for themselves in a server: their privacy, and who they play.

use std::collections::HashMap;

use sqlx::{AnyConnection, query, query_as, query_scalar};

use super::{Result, Store};
use crate::domain::{PlayerCharacter, Players, Privacy, ServerId, UserId};

impl Store {
    pub async fn members(&self, server: ServerId) -> Result<(HashMap<UserId, Privacy>, Players)> {
        let rows = query_as("SELECT member, privacy, characters FROM members WHERE server = $1");
        let rows: Vec<(i64, String, Option<String>)> = rows.bind(i64::from(server)).fetch_all(&self.pool).await?;
        let (mut privacy, mut players) = (HashMap::new(), Players::default());
        for (member, choices, characters) in rows {
            privacy.insert(member.into(), serde_json::from_str(&choices)?);
            if let Some(characters) = characters {
                players.0.insert(member.into(), serde_json::from_str(&characters)?);
            }
        }
        Ok((privacy, players))
    }

    pub async fn save_privacy(&self, server: ServerId, member: UserId, privacy: Privacy) -> Result<()> {
        save_privacy(&mut *self.pool.acquire().await?, server, member, privacy).await
    }

    pub async fn save_characters(
        &self,
        server: ServerId,
        member: UserId,
        characters: &[PlayerCharacter],
    ) -> Result<()> {
        let json = (!characters.is_empty()).then(|| serde_json::to_string(characters)).transpose()?;
        let statement = query(
            "INSERT INTO members (server, member, privacy, characters) VALUES ($1, $2, '{}', $3)
             ON CONFLICT (server, member) DO UPDATE SET characters = $3",
        );
        statement.bind(i64::from(server)).bind(i64::from(member)).bind(json).execute(&self.pool).await?;
        Ok(())
    }

    /// The names on the stored lines of everybody but `member`.
    pub async fn names_of_others(&self, server: ServerId, member: UserId) -> Result<Vec<String>> {
        let names = query_scalar(
            "SELECT DISTINCT name FROM lines
             WHERE hub IN (SELECT hub FROM hubs WHERE server = $1) AND speaker = 'person' AND owner <> $2",
        );
        Ok(names.bind(i64::from(server)).bind(i64::from(member)).fetch_all(&self.pool).await?)
    }
}

pub(super) async fn save_privacy(
    db: &mut AnyConnection,
    server: ServerId,
    member: UserId,
    privacy: Privacy,
) -> Result<()> {
    let statement = query(
        "INSERT INTO members (server, member, privacy) VALUES ($1, $2, $3)
         ON CONFLICT (server, member) DO UPDATE SET privacy = $3",
    );
    statement
        .bind(i64::from(server))
        .bind(i64::from(member))
        .bind(serde_json::to_string(&privacy)?)
        .execute(db)
        .await?;
    Ok(())
}
