//! One mention at a time, in a hub that is awake.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::floor::{self, Bare};
use crate::rig::{self, PERSONA, Rig};
use crate::support::model::Request;
use crate::support::{Person, Reply};
use crate::table::{Row, Spread, Time};
use crate::words;

const TO_THE_MODEL: Spread = Spread { median: Time::micros(2500), p99: Time::millis(7) };
const AFTER_THE_NEXT_TOKEN: Duration = Duration::from_millis(3);

/// Enough to wake every hub, or to fill the prompt of a single one.
pub const WARM_UP: u32 = 100;
pub const SAMPLES: u32 = 1000;
/// Spread over so many, the samples leave each hub too young to need a summary or recall.
pub const YOUNG_HUBS: usize = 40;
/// Between an answer and the next mention, so that each mention has to wake the bot.
pub const BREATH: Duration = Duration::from_millis(3);

pub struct Times {
    all: Spread,
    floor: Spread,
}

pub async fn to_the_model() -> Spread {
    let times = sample(start(Rig::prepare().await).await, YOUNG_HUBS, None).await;
    times.report("Mention to model request, known hub, median / p99", &TO_THE_MODEL);
    times.all
}

pub async fn with_full_prompt() {
    let times = sample(start(Rig::prepare().await).await, 1, None).await;
    times.report("The same with a full prompt, summaries and recall", &TO_THE_MODEL);
}

pub async fn to_the_channel() {
    const SAMPLES: usize = 15;
    let rig = start(Rig::prepare().await).await;
    let (alice, room) = (&rig.scenario.alice, &rig.scenario.room);
    rig.exchange(alice).await;
    rig.stream_answers();
    let (mut delays, mut gaps, mut floors) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..SAMPLES {
        let exchange = rig.exchange(alice).await;
        let request = rig.request_in(&exchange);
        let sent = request.text_sent();
        delays.push(exchange.visible - sent[0]);
        gaps.push(sent[1] - sent[0]);
    }

    let exchange = rig.exchange(alice).await;
    let (body, webhook) = (rig.request_in(&exchange).body.to_string(), floor::webhook_in(room));
    // Only the first text is timed, so the rest need not be waited for.
    rig.scenario.model.respond(|_| Reply::empty().pause(BREATH).then("Well "));
    Bare::run(&rig, async move |bare| {
        for _ in 0..SAMPLES {
            bare.relay(&body, &webhook, "Well then.").await;
        }
    })
    .await;
    for request in rig.scenario.model.take_requests() {
        floors.push(room.hears(PERSONA).await.versions[0].0 - request.text_sent()[0]);
    }

    let (delay, target) = (Spread::of(delays).median, Time(Spread::of(gaps).median.0 + AFTER_THE_NEXT_TOKEN));
    let row = Row::new("First model text to visible, median", delay).floor(Spread::of(floors).median);
    row.target(format!("{target} (the next token and 3 ms)"), delay <= target).print();
    rig.end().await;
}

pub async fn with_long_history(usual: &Spread) {
    const LINES: u32 = 100_000;
    /// Fewer than a hub's mailbox holds. An answer shows that the bot has taken them in.
    const AT_A_TIME: u32 = 200;
    let rig = start(Rig::prepare().await).await;
    for line in 0..LINES {
        rig.scenario.bob.says(&words::fact(line));
        if line % AT_A_TIME == 0 {
            rig.exchange(&rig.scenario.alice).await;
            rig.forget_the_past();
        }
    }
    rig.meter().until_still().await;
    assert!(rig.scenario.database.number("SELECT COUNT(*) FROM lines").await >= LINES.into());
    // The newest are still in the prompt, and need no recalling.
    let times = sample(rig, 1, Some(LINES * 9 / 10)).await;
    times.report("Mention to model request with 100,000 lines in the hub", &usual.doubled());
}

pub async fn with_many_personas(usual: &Spread) {
    const PERSONAS: u32 = 200;
    let mut rig = Rig::prepare().await;
    rig.scenario.personas = vec![PERSONA];
    rig.scenario.write("personas/0.toml", card(PERSONA, 0));
    for number in 1..PERSONAS {
        rig.scenario.write(&format!("personas/{number}.toml"), card(&format!("Scholar {number}"), number));
    }
    let rig = start(rig).await;
    rig.scenario.server.until_role(&format!("Scholar {}", PERSONAS - 1)).await;
    sample(rig, YOUNG_HUBS, None).await.report("Mention to model request with 200 personas", &usual.doubled());
}

pub async fn with_large_lorebook(usual: &Spread) {
    const ENTRIES: u32 = 5000;
    let mut rig = Rig::prepare().await;
    let mut file = card(PERSONA, 0);
    for number in 0..ENTRIES {
        let (topic, fact) = (words::topic(number), words::fact(number));
        write!(file, "[[lore.entries]]\nkeys = ['{topic}', 'the tale of {number}']\ncontent = '{fact}'\n").unwrap();
    }
    rig.scenario.personas = vec![PERSONA];
    rig.scenario.write("personas/0.toml", file);
    let times = sample(start(rig).await, YOUNG_HUBS, Some(ENTRIES)).await;
    times.report("Mention to model request with 5,000 lore entries", &usual.doubled());
}

pub async fn start(mut rig: Rig) -> Rig {
    rig.launch().await;
    rig.lift_turn_limit().await;
    rig
}

pub fn card(name: &str, number: u32) -> String {
    let (about, prompt) = (words::fact(number), words::answer(number));
    format!("name = '{name}'\naliases = ['学者{number}']\nabout = '{about}'\nprompt = '{prompt}'\n")
}

impl Times {
    pub fn report(&self, what: &str, target: &Spread) {
        Row::new(what, &self.all).floor(&self.floor).target(target, self.all.is_within(target)).print();
    }
}

/// If the bot has been given so many `facts`, each question asks after another, which must then be in the prompt.
async fn sample(rig: Rig, hubs: usize, facts: Option<u32>) -> Times {
    let times = measure(&rig, hubs, facts).await;
    rig.end().await;
    times
}

pub async fn measure(rig: &Rig, hubs: usize, facts: Option<u32>) -> Times {
    let mut askers = rig::askers(&rig.scenario.server, hubs - 1);
    askers.push(rig.scenario.alice.clone());
    let (mut all, mut requests) = (Vec::new(), Vec::new());
    for (turn, asker) in (0..WARM_UP + SAMPLES).zip(askers.iter().cycle()) {
        let fact = facts.map(|facts| turn * (facts / (WARM_UP + SAMPLES)));
        let (time, request) = time_one(rig, asker, fact).await;
        assert!(fact.is_none_or(|fact| request.last().contains(&words::fact(fact))), "{}", request.last());
        if turn >= WARM_UP {
            all.push(time);
            requests.push(request);
        }
    }

    rig.meter().until_still().await;
    rig.forget_the_past();
    let asked = Bare::run(rig, async move |bare| {
        let mut asked = Vec::new();
        for body in requests.iter().map(|request| request.body.to_string()) {
            sleep(BREATH).await;
            asked.push(bare.ask(&body).await);
        }
        asked
    });
    let floor = asked.await.into_iter().zip(rig.scenario.model.take_requests());
    let floor = Spread::of(floor.map(|(asked, request)| request.arrived - asked));
    Times { all: Spread::of(all), floor }
}

/// The time from one mention to the model's request, and that request.
pub async fn time_one(rig: &Rig, asker: &Person, fact: Option<u32>) -> (Duration, Arc<Request>) {
    sleep(BREATH).await;
    let exchange = rig.exchange_about(asker, fact).await;
    let request = rig.request_in(&exchange);
    (request.arrived - exchange.asked, request)
}
