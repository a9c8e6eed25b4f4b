//! The bot's database in a scenario: a SQLite file, or a fresh database on the server at `SCENARIO_POSTGRES_URL`.

use std::path::Path;

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, Row};

pub struct Database {
    /// The value for `DATABASE_URL`.
    pub url: String,
    /// The server's address, and the name of this database there.
    postgres: Option<(String, String)>,
}

impl Database {
    pub(super) async fn create(folder: &Path) -> Self {
        match std::env::var("SCENARIO_POSTGRES_URL").ok().filter(|url| !url.is_empty()) {
            Some(server) => Self::create_on(server).await,
            None => Self::sqlite(&folder.join("teahouse.db")),
        }
    }

    pub fn sqlite(file: &Path) -> Self {
        sqlx::any::install_default_drivers();
        Self { url: format!("sqlite://{}", file.display()), postgres: None }
    }

    /// A fresh one on the server at `TEST_POSTGRES_URL`.
    pub async fn postgres() -> Self {
        Self::create_on(std::env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL should be set")).await
    }

    async fn create_on(server: String) -> Self {
        sqlx::any::install_default_drivers();
        let name = format!("scenario_{:016x}", fastrand::u64(..));
        execute(&server, &format!("CREATE DATABASE {name}")).await;
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        Self { url: url.into(), postgres: Some((server, name)) }
    }

    pub fn is_postgres(&self) -> bool {
        self.postgres.is_some()
    }

    pub async fn connect(&self) -> AnyConnection {
        AnyConnection::connect(&self.url).await.unwrap()
    }

    /// Keeps every hub from saving until the connection rolls back.
    pub async fn lock(&self) -> AnyConnection {
        let mut holder = self.connect().await;
        let lock = if self.is_postgres() { "BEGIN; LOCK TABLE hubs IN EXCLUSIVE MODE" } else { "BEGIN IMMEDIATE" };
        sqlx::raw_sql(lock).execute(&mut holder).await.unwrap();
        holder
    }

    pub async fn execute(&self, sql: &str) {
        execute(&self.url, sql).await;
    }

    /// The one integer that `sql` selects.
    pub async fn number(&self, sql: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// The first column of each row.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut self.connect().await).await.unwrap()
    }

    /// Every `table.column` in which some value contains `words`.
    pub async fn places_holding(&self, words: &str) -> Vec<String> {
        let columns = if self.is_postgres() {
            "SELECT table_name::text, column_name::text FROM information_schema.columns WHERE table_schema = 'public'"
        } else {
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        };
        let position = if self.is_postgres() { "strpos" } else { "instr" };
        let (mut connection, mut places) = (self.connect().await, Vec::new());
        for row in sqlx::query(columns).fetch_all(&mut connection).await.unwrap() {
            let (table, column): (String, String) = (row.get(0), row.get(1));
            let sql = format!(r#"SELECT 1 FROM "{table}" WHERE {position}(CAST("{column}" AS TEXT), $1) > 0"#);
            let found = sqlx::query(AssertSqlSafe(sql)).bind(words).fetch_optional(&mut connection).await.unwrap();
            places.extend(found.map(|_| format!("{table}.{column}")));
        }
        places
    }

    pub(super) async fn remove(&self) {
        if let Some((server, name)) = &self.postgres {
            execute(server, &format!("DROP DATABASE {name} WITH (FORCE)")).await;
        }
    }
}

async fn execute(url: &str, sql: &str) {
    AnyConnection::connect(url).await.unwrap().execute(AssertSqlSafe(sql)).await.unwrap();
}
