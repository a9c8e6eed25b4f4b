//! Tokens spent, by UTC day.

use std::collections::HashMap;

use sqlx::{query, query_as, query_scalar};

use super::{Result, Store};
use crate::domain::{Purpose, ServerId, Usage, UserId, millionths};

/// What one model call cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Expense {
    pub day: u64,
    pub server: ServerId,
    pub member: Option<UserId>,
    pub purpose: Purpose,
    pub model: String,
    pub usage: Usage,
    /// The provider gave no figures.
    pub estimated: bool,
    /// In the currency of the model's prices, if it has any.
    pub cost: Option<f64>,
}

/// What one model has cost one server for one purpose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    pub server: ServerId,
    pub purpose: Purpose,
    pub model: String,
    pub calls: u64,
    pub estimated_calls: u64,
    pub usage: Usage,
    pub cost_millionths: u64,
}

impl Store {
    pub async fn add_expenses(&self, expenses: &[Expense]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        for expense in expenses {
            let (server, day) = (i64::from(expense.server), expense.day.cast_signed());
            query(
                "INSERT INTO spending (server, day, persona, model, calls, estimated_calls, input, cached, output, cost_millionths)
                 VALUES ($1, $2, $3, $4, 1, $5, $6, $7, $8, $9)
                 ON CONFLICT (server, day, persona, model) DO UPDATE SET
                     calls = spending.calls + 1, estimated_calls = spending.estimated_calls + $5,
                     input = spending.input + $6, cached = spending.cached + $7, output = spending.output + $8,
                     cost_millionths = spending.cost_millionths + $9",
            )
            .bind(server)
            .bind(day)
            .bind(expense.purpose.as_str())
            .bind(expense.model.as_str())
            .bind(i64::from(expense.estimated))
            .bind(expense.usage.input.cast_signed())
            .bind(expense.usage.cached.cast_signed())
            .bind(expense.usage.output.cast_signed())
            .bind(millionths(expense.cost.unwrap_or_default()).cast_signed())
            .execute(&mut *transaction)
            .await?;

            let Some(member) = expense.member else { continue };
            query(
                "INSERT INTO member_spending (server, day, member, tokens) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (server, day, member) DO UPDATE SET tokens = member_spending.tokens + $4",
            )
            .bind(server)
            .bind(day)
            .bind(i64::from(member))
            .bind(expense.usage.total().cast_signed())
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// By all servers together.
    pub async fn tokens_spent(&self, day: u64) -> Result<u64> {
        let sum = query_scalar::<_, i64>(
            "SELECT CAST(COALESCE(SUM(input + output), 0) AS BIGINT) FROM spending WHERE day = $1",
        );
        Ok(sum.bind(day.cast_signed()).fetch_one(&self.pool).await?.cast_unsigned())
    }

    /// By one server (under `None`), and by each of its members.
    pub async fn tokens_spent_in(&self, server: ServerId, day: u64) -> Result<HashMap<Option<UserId>, u64>> {
        let rows: Vec<(i64, i64)> = query_as(
            "SELECT member, tokens FROM member_spending WHERE server = $1 AND day = $2
             UNION ALL
             SELECT 0, CAST(COALESCE(SUM(input + output), 0) AS BIGINT) FROM spending WHERE server = $1 AND day = $2",
        )
        .bind(i64::from(server))
        .bind(day.cast_signed())
        .fetch_all(&self.pool)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(member, tokens)| ((member != 0).then(|| member.into()), tokens.cast_unsigned()))
            .collect())
    }

    /// A server's spending from `first_day` on, or every server's.
    pub async fn tallies(&self, server: Option<ServerId>, first_day: u64) -> Result<Vec<Tally>> {
        type Columns = (i64, String, String, i64, i64, i64, i64, i64, i64);
        let rows: Vec<Columns> = query_as(
            "SELECT server, persona, model, CAST(SUM(calls) AS BIGINT), CAST(SUM(estimated_calls) AS BIGINT),
                    CAST(SUM(input) AS BIGINT), CAST(SUM(cached) AS BIGINT), CAST(SUM(output) AS BIGINT),
                    CAST(SUM(cost_millionths) AS BIGINT)
             FROM spending WHERE (server = $1 OR $1 IS NULL) AND day >= $2 GROUP BY server, persona, model",
        )
        .bind(server.map(i64::from))
        .bind(first_day.cast_signed())
        .fetch_all(&self.pool)
        .await?;
        let tallies =
            rows.into_iter().map(|(server, persona, model, calls, estimated, input, cached, output, cost)| {
                let [calls, estimated_calls, input, cached, output, cost_millionths] =
                    [calls, estimated, input, cached, output, cost].map(i64::cast_unsigned);
                let usage = Usage { input, cached, output };
                Tally {
                    server: server.into(),
                    purpose: persona.into(),
                    model,
                    calls,
                    estimated_calls,
                    usage,
                    cost_millionths,
                }
            });
        Ok(tallies.collect())
    }

    /// A server's tokens on each day from `first_day` on that has any.
    pub async fn tokens_by_day(&self, server: ServerId, first_day: u64) -> Result<HashMap<u64, u64>> {
        let rows: Vec<(i64, i64)> = query_as(
            "SELECT day, CAST(SUM(input + output) AS BIGINT) FROM spending WHERE server = $1 AND day >= $2 GROUP BY day",
        )
        .bind(i64::from(server))
        .bind(first_day.cast_signed())
        .fetch_all(&self.pool)
        .await?;
        Ok(rows.into_iter().map(|(day, tokens)| (day.cast_unsigned(), tokens.cast_unsigned())).collect())
    }

    /// What a member spent matters for a day only.
    pub async fn purge_member_spending(&self, today: u64) -> Result<()> {
        query("DELETE FROM member_spending WHERE day < $1").bind(today.cast_signed()).execute(&self.pool).await?;
        Ok(())
    }
}
