//! What the processes on one database tell each other of the month's money, in millionths.

use std::ops::Range;

use sqlx::{query, query_as, query_scalar};

use super::{Result, Store};
use crate::domain::Timestamp;

impl Store {
    /// Replaces what this process holds.
    pub async fn hold_money(&self, process: i64, millionths: u64, until: Timestamp) -> Result<()> {
        let hold = query(
            "INSERT INTO budget_holds (process, millionths, expires_at) VALUES ($1, $2, $3)
             ON CONFLICT (process) DO UPDATE SET millionths = $2, expires_at = $3",
        );
        hold.bind(process).bind(millionths.cast_signed()).bind(i64::from(until)).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn money_spent(&self, days: Range<u64>) -> Result<u64> {
        let sum = query_scalar::<_, i64>(
            "SELECT CAST(COALESCE(SUM(cost_millionths), 0) AS BIGINT) FROM spending WHERE day >= $1 AND day < $2",
        );
        let sum = sum.bind(days.start.cast_signed()).bind(days.end.cast_signed());
        Ok(sum.fetch_one(&self.pool).await?.cast_unsigned())
    }

    /// What was spent from `first_day` on, and what other processes hold. It is one statement, so that money which is
    /// moving from held to spent cannot be missed in both.
    pub async fn money_used(&self, first_day: u64, process: i64, now: Timestamp) -> Result<(u64, u64)> {
        let sums = query_as(
            "SELECT (SELECT CAST(COALESCE(SUM(cost_millionths), 0) AS BIGINT) FROM spending WHERE day >= $1),
                    (SELECT CAST(COALESCE(SUM(millionths), 0) AS BIGINT) FROM budget_holds
                     WHERE process <> $2 AND expires_at > $3)",
        );
        let sums = sums.bind(first_day.cast_signed()).bind(process).bind(i64::from(now));
        let (spent, held): (i64, i64) = sums.fetch_one(&self.pool).await?;
        Ok((spent.cast_unsigned(), held.cast_unsigned()))
    }

    pub async fn purge_money_holds(&self, now: Timestamp) -> Result<()> {
        query("DELETE FROM budget_holds WHERE expires_at < $1").bind(i64::from(now)).execute(&self.pool).await?;
        Ok(())
    }
}
