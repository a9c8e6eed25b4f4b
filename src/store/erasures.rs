//! Erasures that a member was promised and that a hub has yet to carry out. They outlast a crash.

use sqlx::{query, query_scalar};

use super::statement::Statement;
use super::{Result, Store, members};
use crate::domain::{HubId, Privacy, ServerId, UserId};

impl Store {
    /// Saves the member's new cut-off and, in the same transaction, that each of these hubs must erase their words.
    /// Their characters and proposals go at once.
    pub async fn promise_erasure(
        &self,
        server: ServerId,
        member: UserId,
        privacy: Privacy,
        hubs: &[HubId],
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        members::save_privacy(&mut transaction, server, member, privacy).await?;
        for statement in [
            "UPDATE members SET characters = NULL WHERE server = $1 AND member = $2",
            "DELETE FROM proposals WHERE server = $1 AND creator = $2",
        ] {
            query(statement).bind(i64::from(server)).bind(i64::from(member)).execute(&mut *transaction).await?;
        }
        for &hub in hubs {
            query(
                "INSERT INTO owed_erasures (hub, member) SELECT hub, $3 FROM hubs WHERE server = $1 AND hub = $2
                 ON CONFLICT DO NOTHING",
            )
            .bind(i64::from(server))
            .bind(i64::from(hub))
            .bind(i64::from(member))
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn owed_erasures(&self, hub: HubId) -> Result<Vec<UserId>> {
        let members = query_scalar::<_, i64>("SELECT member FROM owed_erasures WHERE hub = $1").bind(i64::from(hub));
        Ok(members.fetch_all(&self.pool).await?.into_iter().map(Into::into).collect())
    }
}

pub(super) fn note_done(hub: HubId, member: UserId) -> Statement {
    let done = Statement::new("DELETE FROM owed_erasures WHERE hub = $1 AND member = $2");
    done.bind(i64::from(hub)).bind(i64::from(member))
}
