//! Whether a team's result is better than a single answer from the same model, as a second model judges it.
//!
//! `cargo bench --bench quality` runs every task in `tasks.toml`, and `-- NAME…` only those named. It calls real models,
//! and so costs money. `docs/roleplay.md` has the settings and the method.

mod model;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, ensure};
use clap::Parser;
use futures_util::{StreamExt, stream};
use regex::Regex;
use serde::Deserialize;

use crate::model::{Answer, Model};

const JUDGING: &str = "Somebody asked for the work below, and got two responses. Say which would serve that person better \
    if they acted on it. Weigh whether it fits the facts that they gave, whether it is correct (redo the sums, and read any \
    code), whether it invents facts about them, and whether they could use it as it stands. Length and format earn nothing, \
    and going well over the length that they allowed counts against a response. Reason briefly. Then end with one line: \
    \"Verdict: A\", \"Verdict: B\" or \"Verdict: tie\".";

#[derive(Parser)]
struct Arguments {
    /// All of them, if none is named
    tasks: Vec<String>,
    /// How many tasks run at once
    #[arg(long, default_value_t = 4)]
    jobs: usize,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Deserialize)]
struct Tasks {
    task: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    name: String,
    /// What goes between `teahouse` and the text.
    command: Vec<String>,
    /// With all the facts, and the length allowed. Both sides get exactly this.
    text: String,
}

struct Outcome {
    /// From 2 if the judge preferred the team in both orders, to -2.
    score: i32,
    team: Answer,
    single: Answer,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Arguments { tasks: names, jobs, .. } = Arguments::parse();
    if std::env::var_os("JUDGE_MODEL").is_none() {
        eprintln!("Quality is not measured, because JUDGE_MODEL is not set. See docs/roleplay.md.");
        return Ok(());
    }
    let (player, judge) = (Model::from_env("LLM")?, Model::from_env("JUDGE")?);
    let Tasks { task: mut tasks } = toml::from_str(include_str!("tasks.toml"))?;
    let known: Vec<_> = tasks.iter().map(|task| task.name.clone()).collect();
    ensure!(names.iter().all(|name| known.contains(name)), "The tasks are: {}", known.join(", "));
    tasks.retain(|task| names.is_empty() || names.contains(&task.name));
    let folder = tempfile::Builder::new().prefix("teahouse-quality-").tempdir()?.keep();

    println!("| Task | The team | Its tokens | Single answer's | Characters, team / single |\n|---|---|---|---|---|");
    let comparisons = tasks
        .iter()
        .map(|task| async { (task.name.as_str(), compare(task, &player, &judge, folder.join(&task.name)).await) });
    let (mut comparisons, mut outcomes) = (stream::iter(comparisons).buffered(jobs.max(1)), Vec::new());
    while let Some((name, outcome)) = comparisons.next().await {
        match &outcome {
            Ok(Outcome { score, team, single }) => {
                let verdict = ["loses", "loses narrowly", "ties", "wins narrowly", "wins"][usize::try_from(score + 2)?];
                let [ours, theirs] = [team, single].map(|answer| answer.text.chars().count());
                println!("| {name} | {verdict} | {} | {} | {ours} / {theirs} |", team.tokens, single.tokens);
            }
            Err(error) => println!("| {name} | failed: {error:#} | | | |"),
        }
        outcomes.extend(outcome);
    }

    let count = |sign: i32| outcomes.iter().filter(|outcome| outcome.score.signum() == sign).count();
    println!("\nWins: {}. Ties: {}. Losses: {}.", count(1), count(0), count(-1));
    let (team, single) = outcomes.iter().map(|outcome| (outcome.team.tokens, outcome.single.tokens)).unzip();
    println!("Median tokens: {} for the team, {} for a single answer.", median(team), median(single));
    println!("The results, transcripts and judgements are in {}.", folder.display());
    ensure!(outcomes.len() == tasks.len(), "Some tasks failed, and are not counted.");
    Ok(())
}

async fn compare(task: &Task, player: &Model, judge: &Model, folder: PathBuf) -> anyhow::Result<Outcome> {
    let (team, single) = tokio::try_join!(run_team(task, &folder), player.answer(&task.text))?;
    let prompt = |first: &Answer, second: &Answer| {
        let (request, a, b) = (&task.text, &first.text, &second.text);
        format!(
            "{JUDGING}\n\n<request>\n{request}\n</request>\n\n<response_a>\n{a}\n</response_a>\n\n<response_b>\n{b}\n</response_b>"
        )
    };
    let (team_first, team_second) = (prompt(&team, &single), prompt(&single, &team));
    let (team_first, team_second) = tokio::try_join!(judge.answer(&team_first), judge.answer(&team_second))?;
    for (name, answer) in [("single.md", &single), ("team-as-a.md", &team_first), ("team-as-b.md", &team_second)] {
        std::fs::write(folder.join(name), &answer.text)?;
    }
    Ok(Outcome { score: preference_for_a(&team_first.text)? - preference_for_a(&team_second.text)?, team, single })
}

/// The result as its reader gets it: `result.md`, and then the files that it lists.
async fn run_team(task: &Task, folder: &Path) -> anyhow::Result<Answer> {
    std::fs::create_dir_all(folder)?;
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_teahouse"));
    command.args(&task.command).args([&task.text, "--out", "team"]).current_dir(folder).stdin(Stdio::null());
    let output = command.env("DATABASE_URL", "sqlite:teahouse.db").kill_on_drop(true).output().await?;
    let notes = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", notes.lines().last().unwrap_or_default());
    let tokens =
        Regex::new(r"(\d+) tokens · ")?.captures_iter(&notes).last().context("it printed no status")?[1].parse()?;

    let read = |path: &str| std::fs::read_to_string(folder.join("team").join(path));
    let result = read("result.md")?;
    let listed = Regex::new(r"(?m)^- `([^`]+)` ?[(（]\d+ ")?;
    let files =
        listed.captures_iter(&result).filter_map(|it| Some(format!("{}\n````\n{}````", &it[1], read(&it[1]).ok()?)));
    Ok(Answer { text: std::iter::once(result.clone()).chain(files).collect::<Vec<_>>().join("\n"), tokens })
}

fn preference_for_a(judgement: &str) -> anyhow::Result<i32> {
    let verdict = Regex::new(r"(?i)verdict\W+(a|b|tie)\b")?
        .captures_iter(judgement)
        .last()
        .context("the judge gave no verdict")?;
    Ok(i32::from(verdict[1].eq_ignore_ascii_case("a")) - i32::from(verdict[1].eq_ignore_ascii_case("b")))
}

fn median(mut numbers: Vec<u64>) -> u64 {
    numbers.sort_unstable();
    let middle = |index: usize| numbers.get(index / 2).copied().unwrap_or_default();
    middle(numbers.len()).midpoint(middle(numbers.len().saturating_sub(1)))
}
