//! `/teahouse usage`: what a server has spent in the last 30 days, and on what.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::ledger::WARNING_PERCENT;
use super::persona_set::PersonaSet;
use super::{App, Result};
use crate::domain::{Currency, Language, Purpose, ServerId, Timestamp, Usage, say};
use crate::store::Tally;

const DAYS: u64 = 30;
const MOST_ROWS: usize = 10;
/// With the date and the figure, a row of the chart still fits on a phone.
const BAR_WIDTH: u64 = 14;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub calls: u64,
    pub estimated_calls: u64,
    pub usage: Usage,
    pub cost_millionths: u64,
}

impl App {
    pub async fn report_usage(&self, server: ServerId, language: Language) -> Result<String> {
        // In a task of its own, because a write that is cancelled after its commit would be booked again.
        let ledger = self.ledger.clone();
        tokio::spawn(async move { ledger.settle().await }).await.ok();
        let today = Timestamp::now().day();
        let first_day = today.saturating_sub(DAYS - 1);
        let days = self.store.tokens_by_day(server, first_day).await?;
        let tallies = self.store.tallies(Some(server), first_day).await?;
        let server = self.server(server).await?;

        let currency = &self.settings.currency;
        let spent = grouped(days.get(&today).copied().unwrap_or_default());
        let mut parts = vec![match self.ledger.limit(&server) {
            Some(limit) => say!(language, usage::today, spent, limit = grouped(limit)),
            None => say!(language, usage::today_unlimited, spent),
        }];
        parts.extend(self.ledger.percent_of_budget().and_then(|percent| match percent {
            100.. => Some(say!(language, usage::budget_spent)),
            WARNING_PERCENT.. => Some(say!(language, usage::budget_low, percent)),
            _ => None,
        }));
        if tallies.is_empty() {
            parts.push(say!(language, usage::nothing, days = DAYS));
            return Ok(parts.join("\n"));
        }
        let (total, persona_set) =
            (tallies.iter().map(Sum::from).fold(Sum::default(), Sum::plus), server.persona_set());
        parts.push(say!(language, usage::period, days = DAYS, sum = total.describe(currency, language)));
        if total.estimated_calls > 0 {
            let (estimated, calls) = (grouped(total.estimated_calls), grouped(total.calls));
            parts.push(say!(language, usage::estimated, estimated, calls));
        }
        let personas = rows(&tallies, currency, language, |tally| spender(&tally.purpose, &persona_set, language));
        let models = rows(&tallies, currency, language, |tally| format!("`{}`", tally.model));
        parts.push(say!(language, usage::details, personas, models, chart = chart(first_day..=today, &days)));
        Ok(parts.join("\n"))
    }
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

fn spender(purpose: &Purpose, personas: &PersonaSet, language: Language) -> String {
    match purpose {
        Purpose::Persona(id) => {
            personas.by_id(id).map_or_else(|| say!(language, usage::removed), |it| it.persona.name.to_string())
        }
        Purpose::Roleplay => say!(language, usage::roleplays),
        Purpose::Panel => say!(language, usage::panels),
        Purpose::Summary => say!(language, usage::summaries),
        Purpose::Embedding => say!(language, usage::embeddings),
        Purpose::PersonaDraft => say!(language, usage::drafts),
        Purpose::Doctor => say!(language, usage::doctor),
    }
}

/// The sum for each `label`, the most tokens first.
pub fn sums_by(tallies: &[Tally], label: impl Fn(&Tally) -> String) -> Vec<(String, Sum)> {
    let mut sums = BTreeMap::<String, Sum>::new();
    for tally in tallies {
        let sum = sums.entry(label(tally)).or_default();
        *sum = sum.plus(tally.into());
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| Reverse(sum.usage.total()));
    sums
}

/// A list of the largest sums by `label`, and one row for all the rest.
fn rows(tallies: &[Tally], currency: &Currency, language: Language, label: impl Fn(&Tally) -> String) -> String {
    let mut rows = sums_by(tallies, label);
    let rest = rows.drain(MOST_ROWS.min(rows.len())..).map(|(_, sum)| sum).reduce(Sum::plus);
    rows.extend(rest.map(|sum| (say!(language, usage::others), sum)));
    let rows =
        rows.iter().map(|(label, sum)| say!(language, usage::row, label, sum = sum.describe(currency, language)));
    rows.collect::<Vec<_>>().join("\n")
}

/// A row for each day that has any tokens. The bar comes last, so nothing depends on how wide a font draws it.
fn chart(days: impl Iterator<Item = u64>, tokens: &HashMap<u64, u64>) -> String {
    let most = tokens.values().copied().max().unwrap_or_default().max(1);
    let width = grouped(most).len();
    let rows =
        days.filter_map(|day| Some((day, *tokens.get(&day).filter(|&&tokens| tokens > 0)?))).map(|(day, tokens)| {
            let date = time::UtcDateTime::UNIX_EPOCH + time::Duration::days(day.cast_signed());
            let eighths = usize::try_from(tokens.saturating_mul(BAR_WIDTH * 8).div_ceil(most)).unwrap_or_default();
            let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
            format!("{:02}-{:02} {:>width$} {bar}", u8::from(date.month()), date.day(), grouped(tokens))
                .trim_end()
                .to_owned()
        });
    rows.collect::<Vec<_>>().join("\n")
}

impl From<&Tally> for Sum {
    fn from(&Tally { calls, estimated_calls, usage, cost_millionths, .. }: &Tally) -> Self {
        Self { calls, estimated_calls, usage, cost_millionths }
    }
}

impl Sum {
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        self.calls += other.calls;
        self.estimated_calls += other.estimated_calls;
        self.usage += other.usage;
        self.cost_millionths = self.cost_millionths.saturating_add(other.cost_millionths);
        self
    }

    fn describe(self, currency: &Currency, language: Language) -> String {
        let [total, input, cached, output] =
            [self.usage.total(), self.usage.input, self.usage.cached, self.usage.output].map(grouped);
        let tokens = say!(language, usage::sum, total, input, cached, output);
        if self.cost_millionths == 0 {
            return tokens;
        }
        say!(language, usage::with_cost, tokens, cost = currency.show(self.cost_millionths))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_scales_to_the_busiest_day_and_shows_even_one_token() {
        let new_year = 20_454;
        let tokens = [(new_year - 1, 1), (new_year + 1, 1_000_020), (new_year + 2, 250_000)].into();
        let expected = "12-31         1 ▏\n01-02 1,000,020 ██████████████\n01-03   250,000 ███▌";
        assert_eq!(chart(new_year - 1..=new_year + 2, &tokens), expected);
    }
}
