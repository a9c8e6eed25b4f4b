//! Roleplays and panels. Most scenarios queue every reply, and so also fail on a call too many or too few.

mod buttons;
mod checking;
mod cost;
mod endings;
mod erasing;
mod examples;
mod facts;
mod panel;
mod places;
mod real_model;
mod steering;
mod terminal;
mod upgrade;
mod workspace;

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::support::discord::BOT;
use crate::support::model::Request;
use crate::support::{Gate, Message, Person, Reply, Room, Scenario, patiently};

const ROSE_NIGHT: &str =
    "/roleplay task:Plan a rose night assistant:Marketer user:Owner specify:false ask:false critic:false";
/// Leaves out the steps that a scenario is not about.
const PLAIN: &str = "ask:false critic:false";
const PLAIN_FLAGS: [&str; 2] = ["--ask=false", "--critic=false"];
const DONE: &str = "<CAMEL_TASK_DONE>";
const RESULT: &str = "# Rose night\nJazz from seven, and a rose for every guest.";

fn instruction(round: u32) -> String {
    format!("Instruction: Plan hour {round}.\nInput: None")
}

fn solution(round: u32) -> String {
    format!("Solution: Jazz set {round}.\nNext request.")
}

/// A solution that shows its start, and then waits.
fn slow_solution(round: u32, gate: &Gate) -> Reply {
    Reply::text("Solution: Jazz set ").hold(gate).then(format!("{round}.\nNext request."))
}

/// The thread that `command` opens.
async fn opens(starter: &Person, command: &str) -> Room {
    let answer = starter.runs(command).answer().await.saying("<#");
    let id: u64 = answer.text.split(['#', '>']).nth(1).unwrap().parse().unwrap();
    starter.room.thread_after(id - 1).await
}

impl Scenario {
    fn queue_replies<'r>(&self, replies: impl IntoIterator<Item = &'r str>) {
        replies.into_iter().for_each(|reply| self.model.queue(reply));
    }

    fn queue_rounds(&self, rounds: RangeInclusive<u32>) {
        for round in rounds {
            self.model.queue(instruction(round));
            self.model.queue(solution(round));
        }
    }

    fn queue_ending(&self) {
        self.model.queue(DONE);
        self.model.queue(RESULT);
    }

    /// Alice's rose night, with the first solution half shown until the gate opens.
    async fn rose_night_midway(&self) -> (Room, Gate) {
        let gate = Gate::new();
        self.model.queue(instruction(1));
        self.model.queue(slow_solution(1, &gate));
        let thread = opens(&self.alice, ROSE_NIGHT).await;
        thread.sees_writing("Marketer").await;
        (thread, gate)
    }

    /// Returns once the hub has dealt with all that was said in it so far, since a command waits its turn.
    pub async fn has_heard(&self, room: &Room) {
        self.admin.at(room).runs("/cast").answer().await;
    }

    async fn prompt_number(&self, index: usize) -> Arc<Request> {
        patiently("a request to the model", self.model.request(index)).await
    }

    fn last_prompt_for(&self, name: &str) -> String {
        self.model.requests().iter().rfind(|request| request.is_for(name)).expect("they were never asked").text()
    }
}

impl Room {
    async fn status(&self, words: &str) -> Message {
        self.until(&format!("the status to say {words:?}"), |it| is_status(it) && it.text.contains(words)).await
    }

    /// The message with the files. By then there is one status, nothing looks live, and all counts as read.
    async fn closing(&self) -> Message {
        let closing = self.read("the roleplay to close", |it| !it.files.is_empty()).await;
        self.until("the status to settle", |it| is_status(it) && it.button_labels() == closing.button_labels()).await;
        let messages = self.messages();
        assert!(messages.iter().all(Message::is_finished));
        assert_eq!(messages.iter().filter(|it| is_status(it)).count(), 1);
        self.skip();
        closing
    }

    /// What the roles and helpers have said, as `Name: text`.
    fn spoken(&self) -> Vec<String> {
        let messages = self.messages().into_iter().filter(|it| it.webhook.is_some());
        messages.map(|it| format!("{}: {}", it.author.name, it.text)).collect()
    }

    async fn message_saying(&self, words: &str) -> Message {
        self.until(&format!("a message saying {words:?}"), |it| it.is_finished() && it.text.contains(words)).await
    }
}

fn is_status(message: &Message) -> bool {
    message.author.id == BOT && !message.is_response() && message.text.contains(" tokens · ")
}

/// The classic examples' replies, from the specifier's to the writer's.
const FLOWER_SHOP: [&str; 5] = [
    "为年轻情侣策划一场七月的玫瑰夜市。",
    "指令：确定活动主题。\n输入：无",
    "解决方案：主题是仲夏玫瑰。\n下一个请求",
    DONE,
    "# 仲夏玫瑰\n七月的周六晚上七点开场。",
];

const TRADING_BOT: [&str; 5] = [
    "Build a bot that trades one stock on its moving average.",
    "Instruction: Write the price feed.\nInput: Daily closing prices",
    "Solution:\nfeed.py\n```python\ndef prices():\n    return [1, 2]\n```\nbot.py\n```python\nfrom feed import prices\n```\nNext request.",
    DONE,
    "It trades on two prices.",
];

/// What is spoken in a rose night of one round.
fn one_round() -> [String; 3] {
    let [instruction, solution] = ["Owner: **Instruction:** Plan hour 1.", "Marketer: **Solution:** Jazz set 1."];
    [instruction.into(), solution.into(), format!("Result Writer: {RESULT}\n\nJazz set 1.")]
}
