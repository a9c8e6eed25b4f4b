//! SQL with its values, kept as data so that several statements can be sent to SQLite together.

use std::borrow::Cow;
use std::fmt::Write;

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Executor, query};

use super::Result;

pub(super) struct Statement {
    /// Our own words, never a user's. Every `$` in it starts a parameter.
    sql: Cow<'static, str>,
    values: Vec<Value>,
}

/// PostgreSQL needs to know the type of a `NULL` too.
pub(super) enum Value {
    Number(Option<i64>),
    Text(Option<String>),
}

impl Statement {
    pub fn new(sql: impl Into<Cow<'static, str>>) -> Self {
        Self { sql: sql.into(), values: Vec::new() }
    }

    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub async fn execute(self, db: &mut AnyConnection) -> Result<()> {
        self.values.into_iter().fold(query(AssertSqlSafe(self.sql)), Value::bind_to).execute(db).await?;
        Ok(())
    }
}

/// Runs the statements as one transaction, in one call. For SQLite only, and it must not be cancelled.
///
/// SQLite runs on a thread of its own, and waking that thread for each statement takes longer than the statements do.
pub(super) async fn commit_in_one_call(db: &mut AnyConnection, statements: Vec<Statement>) -> Result<()> {
    let script = query(AssertSqlSafe(script(&statements)));
    let values = statements.into_iter().flat_map(|statement| statement.values);
    let outcome = values.fold(script, Value::bind_to).execute(&mut *db).await;
    if outcome.is_err() {
        // This fails if SQLite has rolled back by itself, as it does after some errors.
        db.execute("ROLLBACK").await.ok();
    }
    Ok(outcome.map(drop)?)
}

/// The statements in a transaction, with the parameters of each numbered on from those of the one before.
fn script(statements: &[Statement]) -> String {
    let (mut script, mut earlier_values) = (String::from("BEGIN;"), 0);
    for Statement { sql, values } in statements {
        let mut parts = sql.split('$');
        script.extend(parts.next());
        for part in parts {
            let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
            let number: usize = digits.parse().expect("a `$` in our SQL is followed by a number");
            _ = write!(script, "${}{rest}", earlier_values + number);
        }
        script.push(';');
        earlier_values += values.len();
    }
    script + "COMMIT"
}

impl Value {
    fn bind_to(query: Query<'_, Any, AnyArguments>, value: Self) -> Query<'_, Any, AnyArguments> {
        match value {
            Self::Number(number) => query.bind(number),
            Self::Text(text) => query.bind(text),
        }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<Option<i64>> for Value {
    fn from(number: Option<i64>) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Option<String>> for Value {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_numbers_its_parameters_on_and_holds_no_value() {
        let first = Statement::new("UPDATE a SET x = $2 WHERE y = $1 OR z = $1").bind(1).bind("'; --$1");
        let second = Statement::new("DELETE FROM b WHERE x = $1").bind(None::<i64>);
        let expected = "BEGIN;UPDATE a SET x = $2 WHERE y = $1 OR z = $1;DELETE FROM b WHERE x = $3;COMMIT";
        assert_eq!(script(&[first, second]), expected);
    }
}
