//! Servers: their rules and scenes, and their data's end once the bot has left.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use serde::de::DeserializeOwned;
use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::hubs::HUB_TABLES;
use super::statement::Statement;
use super::{Result, Store};
use crate::domain::{Collection, HubId, Place, Scene, ServerId, ServerRules, Timestamp};

impl Store {
    /// Notes that the bot is in this server.
    pub async fn enter_server(&self, server: ServerId) -> Result<()> {
        query("INSERT INTO servers (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET left_at = NULL WHERE servers.left_at IS NOT NULL")
            .bind(i64::from(server))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The servers that the bot has entered and not left.
    pub async fn servers(&self) -> Result<Vec<ServerId>> {
        let ids: Vec<i64> = query_scalar("SELECT id FROM servers WHERE left_at IS NULL").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }

    pub async fn note_bot(&self, server: ServerId, bot: u64) -> Result<()> {
        let note = query("UPDATE servers SET bot = $2 WHERE id = $1 AND (bot IS NULL OR bot <> $2)");
        note.bind(i64::from(server)).bind(bot.cast_signed()).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn servers_of_other_bots(&self, bot: u64) -> Result<HashSet<ServerId>> {
        let ids = query_scalar::<_, i64>("SELECT id FROM servers WHERE bot <> $1").bind(bot.cast_signed());
        Ok(ids.fetch_all(&self.pool).await?.into_iter().map(Into::into).collect())
    }

    /// Whether `server` is one of [`Store::servers`].
    pub async fn is_in_server(&self, server: ServerId) -> Result<bool> {
        let found = query("SELECT 1 FROM servers WHERE id = $1 AND left_at IS NULL").bind(i64::from(server));
        Ok(found.fetch_optional(&self.pool).await?.is_some())
    }

    /// Erases all that was said in a server. What its admins set up stays until [`Store::purge_servers`].
    pub async fn leave_server(&self, server: ServerId, now: Timestamp) -> Result<()> {
        let server = i64::from(server);
        let mut transaction = self.pool.begin().await?;
        for table in HUB_TABLES.into_iter().chain(["hubs"]) {
            let statement = format!("DELETE FROM {table} WHERE hub IN (SELECT hub FROM hubs WHERE server = $1)");
            query(AssertSqlSafe(statement)).bind(server).execute(&mut *transaction).await?;
        }
        let leave = query("UPDATE servers SET left_at = $2 WHERE id = $1 AND left_at IS NULL");
        leave.bind(server).bind(i64::from(now)).execute(&mut *transaction).await?;
        transaction.commit().await?;
        self.scrub().await
    }

    /// Erases the rest of every server that the bot left before `before`.
    pub async fn purge_servers(&self, before: Timestamp) -> Result<()> {
        let gone = query_scalar::<_, i64>("SELECT id FROM servers WHERE left_at < $1").bind(i64::from(before));
        for server in gone.fetch_all(&self.pool).await? {
            self.forget_discord_server(server.into()).await?;
            self.forget_collection(Collection::Server(server.into())).await?;
            for table in ["personas", "proposals", "scenes", "members", "spending", "member_spending"] {
                query(AssertSqlSafe(format!("DELETE FROM {table} WHERE server = $1")))
                    .bind(server)
                    .execute(&self.pool)
                    .await?;
            }
            query("DELETE FROM servers WHERE id = $1").bind(server).execute(&self.pool).await?;
        }
        Ok(())
    }

    pub async fn rules(&self, server: ServerId) -> Result<ServerRules> {
        let rules = self.by_id::<ServerId, _>("SELECT id, rules FROM servers WHERE id = $1", server).await?;
        Ok(rules.into_values().next().unwrap_or_default())
    }

    pub async fn save_rules(&self, server: ServerId, rules: &ServerRules) -> Result<()> {
        query("INSERT INTO servers (id, rules) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET rules = $2")
            .bind(i64::from(server))
            .bind(serde_json::to_string(rules)?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn scenes(&self, server: ServerId) -> Result<HashMap<HubId, Scene>> {
        self.by_id("SELECT hub, scene FROM scenes WHERE server = $1", server).await
    }

    async fn by_id<K, V>(&self, statement: &'static str, server: ServerId) -> Result<HashMap<K, V>>
    where
        K: From<i64> + Eq + Hash,
        V: DeserializeOwned,
    {
        let rows: Vec<(i64, String)> = query_as(statement).bind(i64::from(server)).fetch_all(&self.pool).await?;
        rows.into_iter().map(|(id, json)| Ok((id.into(), serde_json::from_str(&json)?))).collect()
    }
}

pub(super) fn save_scene(place: Place, scene: &Scene) -> Result<Statement> {
    let statement = Statement::new(
        "INSERT INTO scenes (server, hub, scene) VALUES ($1, $2, $3) ON CONFLICT (server, hub) DO UPDATE SET scene = $3",
    );
    let scene = serde_json::to_string(scene)?;
    Ok(statement.bind(i64::from(place.server)).bind(i64::from(place.hub)).bind(scene))
}
