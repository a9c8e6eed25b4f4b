//! Hundreds of mentions, while Discord and the model fail at random and the bot is killed again and again.
//!
//! Every question has a number, and every answer names that number and its attempt in each paragraph. So at the end
//! the channels alone tell which answers were lost, doubled or garbled. Meanwhile one persona calls a tool, all of them
//! are given a passage from the library, and panels run in threads.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::json;

use crate::support::{Message, PATIENCE, Permissions, Reply, Room, Scenario};

const PERSONAS: [&str; 3] = ["Ada", "Ben", "Cyd"];
const ROOMS: usize = 6;
/// Well below the length at which a hub says that it is busy.
const UNANSWERED_PER_ROOM: usize = 8;
const REQUEST_FAULTS: f64 = 0.1;
const MENTIONS_PER_PANEL: usize = 40;
const PASSAGE: &str = "Every oolong is poured twice.";

static QUESTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"question (\d+)").unwrap());
static ANSWER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Answer (\d+), attempt (\d+), part 0\.").unwrap());

#[tokio::test]
#[ignore = "takes a minute or two; CHAOS_SEED and CHAOS_MENTIONS choose another run"]
async fn no_answer_is_lost_doubled_or_garbled() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (seed, mentions) = (setting("CHAOS_SEED", 1), setting("CHAOS_MENTIONS", 300));
    let mut storm = Storm::gather(seed).await;
    let began = Instant::now();
    while (storm.questions.len() as u64) < mentions && storm.step().await {}
    storm.blow_over().await;

    let tally = storm.tally();
    let faults = storm.s.discord.world().requests.iter().filter(|request| request.fault.is_some()).count();
    println!(
        "seed {seed}: {} mentions and {} panels in {:.0?}, {faults} spoilt requests, {:?}: {} lost, {} doubled, {} garbled",
        storm.questions.len(),
        storm.panels.len(),
        began.elapsed(),
        storm.blows,
        tally.lost.len(),
        tally.doubled.len(),
        tally.garbled.len(),
    );
    assert_eq!(tally, Tally::default());
    assert!(storm.questions.len() as u64 >= mentions);
    assert!(!storm.panels.is_empty() && storm.s.model.requests().iter().any(|it| it.text().contains(PASSAGE)));
    assert!(!storm.s.log().contains("is poured"), "the log holds a reply");
    storm.s.end().await;
}

struct Storm {
    s: Scenario,
    dice: fastrand::Rng,
    rooms: Vec<Room>,
    /// The room and the persona of each, by number.
    questions: Vec<(usize, &'static str)>,
    /// The channel in which panels start, and their threads.
    council: Room,
    panels: Vec<Room>,
    blows: BTreeMap<&'static str, usize>,
    last_question: Instant,
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Tally {
    lost: Vec<usize>,
    doubled: Vec<usize>,
    /// Unfinished, mixed from two attempts, by the wrong persona, in the wrong room, or no answer at all.
    garbled: Vec<String>,
}

impl Storm {
    async fn gather(seed: u64) -> Self {
        let mut s = Scenario::prepare().await;
        for name in PERSONAS {
            // Without memory a prompt holds one question, so the model knows which it is answering.
            let card = format!("name = \"{name}\"\nprompt = \"You are {name}.\"\nuse_memory = false\n");
            s.write(&format!("personas/{name}.toml"), card + if name == "Cyd" { "tools = 'calculate'" } else { "" });
        }
        s.personas = PERSONAS.into();
        s.set("RUST_LOG", "trace");
        s.set("DAILY_TOKEN_LIMIT", 0);
        s.set("TOTAL_DAILY_TOKEN_LIMIT", 0);
        // Nothing else can remove a draft whose webhook was deleted.
        s.server.grant(Permissions::MANAGE_MESSAGES);
        let mut rooms: Vec<_> = (1..ROOMS).map(|room| s.server.room(&format!("room-{room}"))).collect();
        rooms.push(s.alice.at(&rooms[0]).starts_thread("thread"));
        s.write("tea.md", PASSAGE);
        assert!(s.run(&["library", "add", "tea.md"], "").await.status.success());
        let council = s.server.room("council");
        s.launch().await;
        for room in &rooms {
            s.model.queue("Welcome.");
            s.alice.at(room).says("@Ada hello");
            room.hears("Ada").await;
            room.privacy_notice().await;
        }
        s.model.respond(unreliable_model(seed));
        // A bot that was killed may repeat a deletion, or use a webhook that has gone.
        s.discord.expect_refusal(10_008);
        s.discord.expect_refusal(10_015);
        s.discord.start_chaos(seed, REQUEST_FAULTS);
        let (questions, panels, blows) = Default::default();
        Self {
            s,
            dice: fastrand::Rng::with_seed(seed),
            rooms,
            questions,
            council,
            panels,
            blows,
            last_question: Instant::now(),
        }
    }

    /// Returns false if the bot has stopped answering.
    async fn step(&mut self) -> bool {
        tokio::time::sleep(Duration::from_millis(self.dice.u64(0..100))).await;
        if !self.ask() {
            return self.last_question.elapsed() < PATIENCE;
        }
        if self.panels.len() <= self.questions.len() / MENTIONS_PER_PANEL {
            self.start_panel().await;
        }
        let blow = match self.dice.u32(0..200) {
            0..10 => {
                self.s.kill().await;
                self.come_back().await;
                "kill -9"
            }
            10..12 => {
                self.s.terminate().await;
                self.come_back().await;
                "SIGTERM"
            }
            12..16 => {
                self.s.discord.drop_gateway();
                "dropped gateway"
            }
            16 => {
                self.s.discord.invalidate_sessions();
                "lost session"
            }
            17..21 => {
                let room = &self.rooms[self.dice.usize(..ROOMS)];
                let Some(webhook) = self.dice.choice(room.webhooks()) else { return true };
                room.delete_webhook(&webhook.name);
                "deleted webhook"
            }
            _ => return true,
        };
        // So that a run which fails shows what led up to it.
        eprintln!("{blow} after {} questions", self.questions.len());
        *self.blows.entry(blow).or_default() += 1;
        true
    }

    /// A command that Discord loses is simply not run, so this waits for the gateway, and faults pause until the answer.
    async fn start_panel(&mut self) {
        self.s.discord.calm();
        self.s.discord.connected().await;
        let answer = self.s.bob.at(&self.council).runs("/panel question:More tea? members:Ann, Bo").answer().await;
        if answer.text.contains("has started") {
            self.panels.push(self.council.thread_after(self.panels.last().map_or(0, |thread| thread.id)).await);
        }
        self.s.discord.start_chaos(self.dice.u64(..), REQUEST_FAULTS);
    }

    async fn come_back(&mut self) {
        for _ in 0..self.dice.usize(0..3) {
            self.ask();
        }
        self.s.launch().await;
    }

    /// Each question has an asker of its own, because one person's waiting questions share an answer.
    fn ask(&mut self) -> bool {
        let has_room = |&room: &usize| self.unanswered(room) < UNANSWERED_PER_ROOM;
        let open: Vec<_> = (0..ROOMS).filter(has_room).collect();
        let Some(room) = self.dice.choice(open) else { return false };
        let (number, persona) = (self.questions.len(), PERSONAS[self.dice.usize(..PERSONAS.len())]);
        let asker = self.s.server.member(&format!("Guest {number}")).at(&self.rooms[room]);
        asker.says(&format!("@{persona} question {number}: oolong?"));
        self.questions.push((room, persona));
        self.last_question = Instant::now();
        true
    }

    fn unanswered(&self, room: usize) -> usize {
        let answered = self.rooms[room].look(|channel| {
            let shown = channel.unread.iter().map(|id| &channel.messages[id]);
            shown.filter(|message| message.is_finished() && message.text.contains("The end.")).count()
        });
        self.questions.iter().filter(|(asked_in, _)| *asked_in == room).count().saturating_sub(answered)
    }

    /// Waits for as long as answers keep coming.
    async fn blow_over(&self) {
        self.s.discord.calm();
        let (mut left, mut since) = (usize::MAX, Instant::now());
        while left > 0 && since.elapsed() < PATIENCE {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let now = (0..ROOMS).map(|room| self.unanswered(room)).sum();
            if now != left {
                (left, since) = (now, Instant::now());
            }
        }
        for thread in &self.panels {
            thread.until("the panel's files", |message| !message.files.is_empty()).await;
        }
        self.s.discord.settle(Duration::from_secs(3)).await;
    }

    fn tally(&self) -> Tally {
        let (mut tally, mut counts) = (Tally::default(), vec![0; self.questions.len()]);
        for (index, room) in self.rooms.iter().enumerate() {
            let messages = room.skip();
            for parts in messages.chunk_by(|_, next| !ANSWER.is_match(&next.text)) {
                let shown = words(parts);
                let is_sound = ANSWER.captures(&shown).is_some_and(|found| {
                    let (number, attempt): (usize, u64) = (found[1].parse().unwrap(), found[2].parse().unwrap());
                    counts[number] += 1;
                    let is_in_place = |part: &Message| (index, part.author.name.as_str()) == self.questions[number];
                    let calls: usize = parts.iter().map(|part| part.text.matches("-# `calculate").count()).sum();
                    parts.iter().all(is_in_place)
                        && calls == usize::from(self.questions[number].1 == "Cyd")
                        && shown == paragraphs(number, attempt).join(" ")
                });
                tally.garbled.extend((!is_sound).then(|| format!("#{} {shown:.80} … {}", room.name(), parts.len())));
            }
        }
        for thread in &self.panels {
            thread.skip();
            let speeches = thread.messages().into_iter().filter(|it| it.webhook.is_some() && !it.deleted);
            let mut said: Vec<_> = speeches.map(|it| format!("{}: {:.4}", it.author.name, it.text)).collect();
            said.sort();
            if said != ["Ann: Vote", "Ann: Yes.", "Bo: Vote", "Bo: Yes.", "Chair: Yes."] {
                tally.garbled.push(format!("a panel: {said:?}"));
            }
        }
        tally.lost = (0..counts.len()).filter(|&number| counts[number] == 0).collect();
        tally.doubled = (0..counts.len()).filter(|&number| counts[number] > 1).collect();
        tally
    }
}

/// What the messages say, without their small print and whatever their line breaks.
fn words(messages: &[Message]) -> String {
    let lines = messages.iter().flat_map(|message| message.text.lines());
    lines.filter(|line| !line.starts_with("-# ")).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// One attempt in five fills several messages.
fn paragraphs(number: usize, attempt: u64) -> Vec<String> {
    let (count, sentences) = if attempt.is_multiple_of(5) { (5, 40) } else { (2, 1) };
    let paragraph = |part| {
        (0..sentences).fold(format!("Answer {number}, attempt {attempt}, part {part}."), |mut text, cup| {
            write!(text, " Cup {cup} of {attempt} is poured.").unwrap();
            text
        })
    };
    (0..count).map(paragraph).chain(["The end.".to_owned()]).collect()
}

/// Fails the first attempt at one question in five. A model that kept failing would rightly get a notice for an answer.
fn unreliable_model(seed: u64) -> impl Fn(&crate::support::model::Request) -> Reply {
    let (attempts, asked_before) = (AtomicU64::new(0), std::sync::Mutex::new(std::collections::HashSet::new()));
    move |request| {
        let prompt = request.text();
        if prompt.contains("More tea?") {
            let speech = if prompt.contains("Vote: the name") { "Vote: Ann" } else { "Yes." };
            return Reply::empty().pause(Duration::from_millis(700)).then(speech);
        }
        let Some(found) = QUESTION.captures_iter(&prompt).last() else { return "Nothing to add.".into() };
        if !request.tools().is_empty() && request.tool_results().is_empty() {
            return Reply::call("calculate", json!({"expression": "2 + 2"}));
        }
        let number: usize = found[1].parse().unwrap();
        let mut dice = fastrand::Rng::with_seed(seed << 32 | number as u64);
        let paragraphs = paragraphs(number, attempts.fetch_add(1, Ordering::Relaxed));
        // A few are slow enough for their drafts to be edited.
        let pace = Duration::from_millis(if dice.u32(0..12) == 0 { 1100 } else { dice.u64(0..80) });
        let stream = |count| Reply::chunks(paragraphs.iter().take(count).map(|it| format!("{it}\n\n"))).paced(pace);
        match asked_before.lock().unwrap().insert(number).then(|| dice.u32(0..25)) {
            Some(0) => stream(2).cut(),
            Some(1) => stream(1).garbage(),
            Some(2) => stream(1).error(json!({"message": "Overloaded", "type": "server_error", "code": 503})),
            Some(3) => Reply::rate_limited(pace),
            Some(4) => Reply::status(502, "Bad Gateway"),
            _ => stream(paragraphs.len()),
        }
    }
}
