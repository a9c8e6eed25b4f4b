//! `teahouse usage`: what all servers have spent, today and this month.

use clap::Args;
use serde_json::{Value, json};

use super::print;
use crate::app::Settings;
use crate::app::usage::{Sum, grouped, sums_by};
use crate::domain::{Currency, Env, Purpose, ServerId, Timestamp};
use crate::store::{Location, Store, Tally};

type Label = fn(&Tally) -> String;

const GROUPINGS: [(&str, Label); 3] =
    [("server", server), ("model", |tally| tally.model.clone()), ("purpose", purpose)];

#[derive(Args)]
pub struct Options {
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
}

pub async fn run(options: Options, env: &Env) -> anyhow::Result<()> {
    let (Settings { monthly_budget, currency, .. }, now) = (Settings::from_env(env)?, Timestamp::now());
    let store = Store::open_as_it_is(&Location::from_env(env)?).await?;
    let (today, month) = (store.tallies(None, now.day()).await?, store.tallies(None, now.month().start).await?);
    store.close().await;
    if options.json {
        let budget = monthly_budget.map(amount);
        let report =
            json!({ "currency": currency.0, "budget": budget, "today": period(&today), "month": period(&month) });
        print(&format!("{report:#}"));
        return Ok(());
    }
    print(&tables("Today (UTC)", &today, &currency));
    print(&format!("\n{}", tables("This month", &month, &currency)));
    if let Some(budget) = monthly_budget {
        let percent = total(&month).cost_millionths.saturating_mul(100) / budget;
        print(&format!("\n{percent}% of the monthly budget of {} is spent.", currency.show(budget)));
    }
    Ok(())
}

fn tables(title: &str, tallies: &[Tally], currency: &Currency) -> String {
    let all = total(tallies);
    let cost = |sum: Sum| if all.cost_millionths == 0 { String::new() } else { currency.show(sum.cost_millionths) };
    let row =
        |label: &str, sum: Sum| format!("{label:<32} {:>13} tokens {:>14}", grouped(sum.usage.total()), cost(sum));
    if tallies.is_empty() {
        return format!("{title}: no model has been called.");
    }
    let mut lines = vec![row(title, all)];
    for (grouping, label) in GROUPINGS {
        lines.push(format!("  By {grouping}"));
        lines.extend(sums_by(tallies, label).into_iter().map(|(label, sum)| row(&format!("    {label}"), sum)));
    }
    lines.extend((all.estimated_calls > 0).then(|| {
        format!("  {} of {} calls are estimated, because the provider gave no figures.", all.estimated_calls, all.calls)
    }));
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn period(tallies: &[Tally]) -> Value {
    let mut period = figures(total(tallies));
    for (grouping, label) in GROUPINGS {
        let sums = sums_by(tallies, label).into_iter().map(|(label, sum)| (label, figures(sum)));
        period[format!("by_{grouping}")] = sums.collect();
    }
    period
}

fn figures(Sum { calls, estimated_calls, usage, cost_millionths }: Sum) -> Value {
    json!({
        "tokens": usage.total(),
        "cost": amount(cost_millionths),
        "input": usage.input,
        "cached": usage.cached,
        "output": usage.output,
        "calls": calls,
        "estimated_calls": estimated_calls,
    })
}

fn total(tallies: &[Tally]) -> Sum {
    tallies.iter().map(Sum::from).fold(Sum::default(), Sum::plus)
}

#[expect(clippy::cast_precision_loss, reason = "amounts are far below 2^53")]
fn amount(millionths: u64) -> f64 {
    millionths as f64 / 1e6
}

fn server(tally: &Tally) -> String {
    match tally.server {
        ServerId::TERMINAL => "terminal".into(),
        ServerId::OPERATOR => "operator".into(),
        server => server.to_string(),
    }
}

fn purpose(tally: &Tally) -> String {
    let name = match tally.purpose {
        Purpose::Persona(_) => "personas",
        Purpose::Roleplay => "roleplays",
        Purpose::Panel => "panels",
        Purpose::Summary => "summaries",
        Purpose::PersonaDraft => "drafts",
        Purpose::Embedding => "embeddings",
        Purpose::Doctor => "doctor",
    };
    name.into()
}
