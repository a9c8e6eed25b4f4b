//! `teahouse roleplay`, through a pipe.

use std::fs::read_to_string;

use rustix::process::Signal;
use sqlx::Executor;

use super::*;
use crate::support::{Finished, Process};

fn command<'a>(task: &'a str, assistant: &'a str, user: &'a str) -> Vec<&'a str> {
    [&["roleplay", "--task", task, "--assistant", assistant, "--user", user, "--out", "out"][..], &PLAIN_FLAGS].concat()
}

/// A rose night whose first solution has been asked for, and waits for the gate.
async fn midway(s: &Scenario) -> (Process, Gate) {
    let gate = Gate::new();
    s.model.queue(instruction(1));
    s.model.queue(slow_solution(1, &gate));
    let process = s.spawn(&[command("Plan a rose night", "Marketer", "Owner"), vec!["--specify=false"]].concat(), &[]);
    s.prompt_number(1).await;
    (process, gate)
}

#[track_caller]
fn succeeded(finished: Finished, reason: &str) -> String {
    assert!(finished.status.success() && finished.stderr.contains(reason), "{finished:?}");
    finished.stdout
}

#[tokio::test]
async fn the_flower_shop_runs_to_a_result_in_chinese() {
    let s = Scenario::prepare().await;
    s.queue_replies(FLOWER_SHOP);
    let finished = s.run(&command("整理出一个夏季玫瑰之夜的营销活动的策略", "花店营销专员", "花店老板"), "").await;
    assert!(finished.stderr.contains("第 1 轮（最多 8 轮）"));
    assert_eq!(
        succeeded(finished, "任务完成"),
        "任务细化员: 为年轻情侣策划一场七月的玫瑰夜市。\n花店老板: 指令： 确定活动主题。\n\
         花店营销专员: 解决方案： 主题是仲夏玫瑰。\n成果撰写员: # 仲夏玫瑰\n七月的周六晚上七点开场。\n\n主题是仲夏玫瑰。\n"
    );
    assert!(read_to_string(s.path("out/result.md")).unwrap().starts_with(FLOWER_SHOP[4]));
    assert!(read_to_string(s.path("out/transcript.md")).unwrap().contains("主题是仲夏玫瑰"));
    s.end().await;
}

#[tokio::test]
async fn the_trading_bot_is_saved_beside_the_files_already_there() {
    let s = Scenario::prepare().await;
    s.queue_replies(TRADING_BOT);
    s.write("out/bot.py", "mine");
    let arguments = [command("Develop a trading bot", "Python Programmer", "Stock Trader"), vec!["--code", "Python"]];
    let stdout = succeeded(s.run(&arguments.concat(), "").await, "the task is done");
    assert!(stdout.contains("Stock Trader: Instruction: Write the price feed.\nInput: Daily closing prices\n"));
    let saved = ["bot.py", "bot-2.py", "feed.py"].map(|name| read_to_string(s.path("out").join(name)).unwrap());
    assert_eq!(saved, ["mine", "from feed import prices\n", "def prices():\n    return [1, 2]\n"]);
    s.end().await;
}

#[tokio::test]
async fn personas_or_a_cast_pair_play_the_roles() {
    let s = Scenario::prepare().await;
    s.model.queue("Host a jazz evening.");
    s.queue_rounds(1..=1);
    s.queue_ending();
    let stdout = succeeded(s.run(&command("Plan a rose night", "Lingfeng", "Boyu"), "").await, "the task is done");
    assert!(stdout.contains("Boyu: Instruction: Plan hour 1.\nLingfeng: Solution: Jazz set 1.\n"));
    assert!(s.last_prompt_for("Lingfeng").contains("three chancellors"));

    s.queue_replies(["Expert: Event Planner\nClient: Florist", "Host a jazz evening."]);
    s.queue_rounds(1..=1);
    s.queue_ending();
    let stdout = succeeded(
        s.run(&[&["roleplay", "--task", "Plan a rose night"][..], &PLAIN_FLAGS].concat(), "").await,
        "the task is done",
    );
    assert!(
        stdout.ends_with(&format!("Event Planner: Solution: Jazz set 1.\nResult Writer: {RESULT}\n\nJazz set 1.\n"))
    );
    s.end().await;
}

#[tokio::test]
async fn a_piped_line_steers() {
    let s = Scenario::prepare().await;
    let (mut process, gate) = midway(&s).await;
    process.input("The budget is $500\n").await;
    let is_heard = async {
        while s.database.places_holding("$500").await.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    patiently("the line to be heard", is_heard).await;
    s.queue_rounds(2..=2);
    s.queue_ending();
    gate.release();
    succeeded(process.finish().await, "the task is done");
    assert!(["Owner", "Marketer", "Result Writer"].iter().all(|name| s.last_prompt_for(name).contains("$500")));
    s.end().await;
}

#[tokio::test]
async fn an_interrupt_wraps_up() {
    let s = Scenario::prepare().await;
    let (process, gate) = midway(&s).await;
    process.signal(Signal::INT);
    process.until_printed("Wrapping up").await;
    s.model.queue(RESULT);
    gate.release();
    succeeded(process.finish().await, "Wrapped up");
    assert_eq!(read_to_string(s.path("out/result.md")).unwrap(), format!("{RESULT}\n\nJazz set 1.\n"));
    s.end().await;
}

#[tokio::test]
async fn a_second_interrupt_stops() {
    let s = Scenario::prepare().await;
    let (process, _gate) = midway(&s).await;
    process.signal(Signal::INT);
    process.until_printed("Wrapping up").await;
    process.signal(Signal::INT);
    assert_eq!(succeeded(process.finish().await, "Stopped"), "Owner: Instruction: Plan hour 1.\n");
    assert!(s.path("out/transcript.md").exists() && !s.path("out/result.md").exists());
    s.end().await;
}

#[tokio::test]
async fn a_second_interrupt_is_heard_while_the_first_is_being_saved() {
    let s = Scenario::prepare().await;
    let (process, _gate) = midway(&s).await;
    let mut other = s.database.lock().await;
    for _ in 0..2 {
        process.signal(Signal::INT);
        // Two signals that arrive together are one, and nothing shows that the first was taken.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    other.execute("ROLLBACK").await.unwrap();
    succeeded(process.finish().await, "Stopped");
    s.end().await;
}

#[tokio::test]
async fn an_empty_task_a_bad_folder_and_a_dead_model_each_fail_with_their_reason() {
    let s = Scenario::prepare().await;
    s.write("taken", "");
    s.model.respond(|_| Reply::status(404, r#"{"error":{"message":"No such model","code":"model_not_found"}}"#));
    for (arguments, reason) in [
        (&["roleplay", "--task", " "][..], "The task is empty"),
        (&["roleplay", "--task", "Plan", "--out", "taken"], "Give --out another folder"),
        (&["roleplay", "--task", "Plan", "--file", "absent.md"], "Give --file another file"),
        (&["roleplay", "--task", "Plan", "--critic"], "does not offer this model"),
    ] {
        let finished = s.run(arguments, "").await;
        assert!(!finished.status.success() && finished.stderr.contains(reason), "{finished:?}");
    }
    s.end().await;
}
