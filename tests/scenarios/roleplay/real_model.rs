//! A real model that follows formats badly must still bring every run to an end.

use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

const TASKS: [&str; 10] = [
    "Plan a summer rose night for a flower shop",
    "Develop a trading bot for the stock market",
    "Write a cover letter for a junior baker",
    "Plan three days in Kyoto on a small budget",
    "Name a new brand of green tea",
    "Design a weekly workout for a beginner",
    "Explain compound interest to a child",
    "Cut a small office's electricity bill",
    "Outline a mystery story set in a teahouse",
    "整理出一个夏季玫瑰之夜的营销活动的策略",
];
/// On a processor, ten runs take a few minutes only if they are short and their prompts start alike.
const OPTIONS: [&str; 5] = ["--assistant=Expert", "--user=Client", "--specify=false", "--rounds=1", "--out=."];
const REPLY_TOKENS: u32 = 40;
const PATIENCE: Duration = Duration::from_mins(15);

#[tokio::test]
#[ignore = "needs llama-server with SmolLM2 at TEST_LLM_BASE_URL"]
async fn ten_runs_end_by_themselves_with_a_reason() {
    let base_url = std::env::var("TEST_LLM_BASE_URL").expect("run this under .ci/services");
    for task in TASKS {
        println!("{}", run(task, &base_url).await);
    }
}

/// Returns the figures of the run, as a row of a table.
async fn run(task: &str, base_url: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let models =
        format!("[models.small]\nbase_url = {base_url:?}\nmodel = 'small'\nextra_body.max_tokens = {REPLY_TOKENS}");
    std::fs::write(folder.path().join("models.toml"), models).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_teahouse"));
    command.args(["roleplay", "--task", task]).args(OPTIONS).args(super::PLAIN_FLAGS).current_dir(&folder);
    command.env_clear().env("HOME", folder.path()).envs([("LLM_MODEL", "small"), ("LLM_TIMEOUT", "600")]);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output).await.expect("the run should end").unwrap();
    // The model samples, and now and then fills its few tokens with nothing usable twice in a row. That ends a run too.
    let said = String::from_utf8_lossy(&output.stderr);
    let ran_out = said.contains("Ended early: the model failed. The model reached its length limit")
        || (said.contains("提前结束：") && said.contains("the reply reached the model's limit on length"));
    assert!(output.status.success() || ran_out, "{task}: {said}");

    let transcript = std::fs::read_to_string(folder.path().join("transcript.md")).unwrap();
    let (turns, ending) = transcript.rsplit_once("\n---\n").unwrap();
    let reasons = ["Finished: ", "Ended early: ", "已结束：", "提前结束："];
    assert!(reasons.iter().any(|reason| ending.trim().starts_with(reason)), "{transcript}");
    let solutions = turns.matches("**Solution:**").count() + turns.matches("**解决方案：**").count();
    let has_result = folder.path().join("result.md").exists();
    assert_eq!(has_result, solutions > 0, "{transcript}");
    format!(
        "| {task} | {} | {solutions} | {} |",
        ending.trim().replace('\n', " "),
        if has_result { "yes" } else { "no" }
    )
}
