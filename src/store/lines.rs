//! What was said.

use sqlx::any::AnyRow;
use sqlx::{Row, query, query_as, query_scalar};

use super::statement::Statement;
use super::{Result, Store, without_nul};
use crate::domain::{HubId, Line, MessageId, Quote, ServerId, SmallPrint, Speaker, UserId};

/// The lines from `first` to `last`, or only those among them that `owner` said or set off.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    first: MessageId,
    last: MessageId,
    owner: Option<UserId>,
}

impl Selection {
    pub const ALL: Self = Self { first: MessageId(0), last: MessageId::LAST, owner: None };

    pub fn line(id: MessageId) -> Self {
        Self { first: id, last: id, owner: None }
    }

    pub fn owned_by(owner: UserId) -> Self {
        Self { owner: Some(owner), ..Self::ALL }
    }

    pub fn first(self) -> MessageId {
        self.first
    }

    pub fn is_one_line(self) -> bool {
        self.first == self.last
    }

    pub fn includes(self, line: MessageId, owner: Option<UserId>) -> bool {
        (self.first..=self.last).contains(&line) && (self.owner.is_none() || self.owner == owner)
    }

    /// Binds `$1` to the hub, `$2` and `$3` to the range, and `$4` to the owner, or to 0 for anybody.
    pub(super) fn statement(self, sql: &'static str, hub: HubId) -> Statement {
        let owner = i64::from(self.owner.unwrap_or_default());
        Statement::new(sql).bind(i64::from(hub)).bind(i64::from(self.first)).bind(i64::from(self.last)).bind(owner)
    }
}

impl Store {
    /// The newest `limit` lines from `start` to just before `end`, oldest first.
    pub async fn lines(&self, hub: HubId, start: MessageId, end: MessageId, limit: u32) -> Result<Vec<Line>> {
        let rows = query("SELECT * FROM lines WHERE hub = $1 AND id >= $2 AND id < $3 ORDER BY id DESC LIMIT $4")
            .bind(i64::from(hub))
            .bind(i64::from(start))
            .bind(i64::from(end))
            .bind(i64::from(limit))
            .fetch_all(&self.pool)
            .await?;
        rows.iter().rev().map(read).collect()
    }

    /// The line that has this id, or that this message is part of.
    pub async fn line(&self, hub: HubId, message: MessageId) -> Result<Option<Line>> {
        let row = query(
            "SELECT * FROM lines
             WHERE hub = $1 AND id = COALESCE((SELECT line FROM line_parts WHERE hub = $1 AND message = $2), $2)",
        )
        .bind(i64::from(hub))
        .bind(i64::from(message))
        .fetch_optional(&self.pool)
        .await?;
        row.as_ref().map(read).transpose()
    }

    /// The newest `limit` things that people said here with `words` in them, in any letter case.
    pub async fn said_by_people(&self, hub: HubId, words: &str, limit: u32) -> Result<Vec<String>> {
        let pattern = without_nul(words).to_ascii_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let texts = query_scalar(
            "SELECT text FROM lines WHERE hub = $1 AND speaker = 'person' AND LOWER(text) LIKE $2 ESCAPE '!'
             ORDER BY id DESC LIMIT $3",
        );
        Ok(texts.bind(i64::from(hub)).bind(format!("%{pattern}%")).bind(i64::from(limit)).fetch_all(&self.pool).await?)
    }

    /// Every hub of the server that holds words of this member's, with the number of lines that do.
    pub async fn traces_of(&self, server: ServerId, member: UserId) -> Result<Vec<(HubId, u64)>> {
        let rows: Vec<(i64, i64)> = query_as(
            "SELECT hub, COUNT(*) FROM lines
             WHERE hub IN (SELECT hub FROM hubs WHERE server = $1) AND (owner = $2 OR quote_owner = $2) GROUP BY hub",
        )
        .bind(i64::from(server))
        .bind(i64::from(member))
        .fetch_all(&self.pool)
        .await?;
        Ok(rows.into_iter().map(|(hub, lines)| (hub.into(), lines.cast_unsigned())).collect())
    }
}

pub(super) fn read(row: &AnyRow) -> Result<Line> {
    let optional = |column| row.try_get::<Option<i64>, _>(column);
    let speaker: String = row.try_get("speaker")?;
    let quote = match optional("quote_of")? {
        Some(of) => Some(Quote {
            of: of.into(),
            owner: optional("quote_owner")?.map(Into::into),
            name: row.try_get("quote_name")?,
            text: row.try_get("quote_text")?,
        }),
        None => None,
    };
    let small_print = match optional("small_print_question")? {
        Some(question) => Some(Box::new(SmallPrint { text: row.try_get("small_print")?, question: question.into() })),
        None => None,
    };
    Ok(Line {
        small_print,
        id: row.try_get::<i64, _>("id")?.into(),
        speaker: match speaker.as_str() {
            "person" => Speaker::Person,
            "bot" => Speaker::Bot,
            "roll" => Speaker::Roll,
            _ => Speaker::Persona(speaker.into()),
        },
        name: row.try_get("name")?,
        text: row.try_get("text")?,
        owner: optional("owner")?.map(Into::into),
        quote,
        messages: serde_json::from_str(&row.try_get::<String, _>("messages")?)?,
        edited: optional("edited_at")?.map(Into::into),
        withheld: row.try_get::<i64, _>("withheld")? != 0,
    })
}

pub(super) fn save(hub: HubId, line: &Line) -> Result<Vec<Statement>> {
    let speaker = match &line.speaker {
        Speaker::Person => "person",
        Speaker::Bot => "bot",
        Speaker::Roll => "roll",
        Speaker::Persona(persona) => persona.as_str(),
    };
    let quote = line.quote.as_ref();
    let save = Statement::new(
        "INSERT INTO lines (hub, id, speaker, name, text, owner, messages, edited_at, withheld,
                            quote_of, quote_owner, quote_name, quote_text, small_print, small_print_question)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
         ON CONFLICT (hub, id) DO UPDATE SET name = $4, text = $5, messages = $7, edited_at = $8, withheld = $9,
                                             small_print = $14, small_print_question = $15",
    )
    .bind(i64::from(hub))
    .bind(i64::from(line.id))
    .bind(speaker)
    .bind(without_nul(&line.name))
    .bind(without_nul(&line.text))
    .bind(line.owner.map(i64::from))
    .bind(serde_json::to_string(&line.messages)?)
    .bind(line.edited.map(i64::from))
    .bind(i64::from(line.withheld))
    .bind(quote.map(|quote| i64::from(quote.of)))
    .bind(quote.and_then(|quote| quote.owner).map(i64::from))
    .bind(quote.map(|quote| without_nul(&quote.name)))
    .bind(quote.map(|quote| without_nul(&quote.text)))
    .bind(line.small_print.as_ref().map(|it| without_nul(&it.text)))
    .bind(line.small_print.as_ref().map(|it| i64::from(it.question)));

    let parts = line.messages.iter().filter(|message| message.id != line.id).map(|part| {
        Statement::new("INSERT INTO line_parts (hub, message, line) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(i64::from(hub))
            .bind(i64::from(part.id))
            .bind(i64::from(line.id))
    });
    Ok([save].into_iter().chain(parts).collect())
}

pub(super) fn erase(hub: HubId, selection: Selection) -> [Statement; 7] {
    macro_rules! selected {
        () => {
            "hub = $1 AND id BETWEEN $2 AND $3 AND ($4 = 0 OR owner = $4)"
        };
    }
    macro_rules! quoting {
        () => {
            "hub = $1 AND quote_of BETWEEN $2 AND $3 AND ($4 = 0 OR quote_owner = $4)"
        };
    }
    [
        concat!(
            "DELETE FROM summaries WHERE hub = $1 AND covers_before > (SELECT MIN(id) FROM lines WHERE ",
            selected!(),
            ")"
        ),
        concat!(
            "DELETE FROM summaries WHERE hub = $1 AND covers_before > (SELECT MIN(id) FROM lines WHERE ",
            quoting!(),
            ")"
        ),
        concat!(
            "UPDATE lines SET quote_of = NULL, quote_owner = NULL, quote_name = NULL, quote_text = NULL WHERE ",
            quoting!()
        ),
        concat!("DELETE FROM terms WHERE hub = $1 AND line IN (SELECT id FROM lines WHERE ", selected!(), ")"),
        concat!("DELETE FROM line_parts WHERE hub = $1 AND line IN (SELECT id FROM lines WHERE ", selected!(), ")"),
        concat!("DELETE FROM lines WHERE ", selected!()),
        // Last, so that it also finds a vector whose writer held the line's row a moment ago.
        "DELETE FROM line_vectors WHERE hub = $1 AND line BETWEEN $2 AND $3 AND $4 = $4
         AND NOT EXISTS (SELECT 1 FROM lines WHERE hub = $1 AND id = line_vectors.line)",
    ]
    .map(|sql| selection.statement(sql, hub))
}
