//! Many long replies at once: a daily cap ends within one reply of its limit, and far from a cap nothing waits.

use std::time::Duration;

use crate::reply_endings::booked;
use crate::support::{Gate, Person, Reply, Scenario, patiently};

const ASKERS: usize = 100;
const LIMIT: i64 = 60_000;
/// Of each call's prompt and reply, by the provider's count.
const TOKENS: (u64, u64) = (500, 2500);
const LAST_WORDS: &str = "That is all.";

async fn start(settings: &[(&str, &str)]) -> Scenario {
    Scenario::start_with(&[&[("LLM_CONCURRENCY", "128"), ("DISCORD_REQUESTS_PER_SECOND", "0")], settings].concat())
        .await
}

/// Each in a channel of their own.
fn members(s: &Scenario, count: usize) -> Vec<Person> {
    (0..count).map(|n| s.server.member(&format!("Guest{n}")).at(&s.server.room(&format!("room-{n}")))).collect()
}

/// No reply begins until everybody has asked.
pub async fn all_ask(s: &Scenario, askers: &[Person], reply: Reply) -> Gate {
    let gate = Gate::new();
    let reply = reply.then(LAST_WORDS).held(&gate);
    s.model.respond(move |_| reply.clone());
    for asker in askers {
        asker.says("@Lingfeng tell me everything");
    }
    for asker in askers {
        asker.room.sees_typing().await;
    }
    gate
}

/// How many got a whole answer. The others must have been told of the cap.
pub async fn answered(askers: &[Person], cap: &str) -> usize {
    let mut count = 0;
    for Person { room, .. } in askers {
        let is_last = |text: &str| text.contains(LAST_WORDS) || text.contains(cap);
        let last = room.until("an answer or the cap", |it| it.is_finished() && is_last(&it.text)).await;
        count += usize::from(last.text.contains(LAST_WORDS));
        room.skip();
    }
    count
}

async fn ends_within_one_reply(s: Scenario, askers: &[Person], reply: Reply, cap: &str) {
    all_ask(&s, askers, reply).await.release();
    let answers = answered(askers, cap).await;
    assert_eq!(answers, s.model.requests().len(), "a reply was cut");
    let [calls, spent] = booked(&s, ["calls", "input + output"]).await;
    assert_eq!(usize::try_from(calls).unwrap(), answers);
    assert!((LIMIT..=LIMIT + spent / calls).contains(&spent), "{calls} calls spent {spent}");
    s.end().await;
}

fn streamed() -> Reply {
    Reply::chunks(vec!["More tea, and more. ".repeat(20); 25]).usage(TOKENS.0, 0, TOKENS.1)
}

fn reasoned(chunks: usize) -> Reply {
    (0..chunks).fold(Reply::empty(), |reply, _| reply.reasoning("想".repeat(500))).without_usage()
}

fn only_counted() -> Reply {
    Reply::empty().usage(TOKENS.0, 0, TOKENS.1)
}

#[tokio::test]
async fn a_servers_cap_holds() {
    for reply in [streamed(), reasoned(5), only_counted()] {
        let s = start(&[("DAILY_TOKEN_LIMIT", &LIMIT.to_string())]).await;
        let askers = members(&s, ASKERS);
        ends_within_one_reply(s, &askers, reply, "This server has reached").await;
    }
}

#[tokio::test]
async fn a_members_share_holds() {
    for reply in [streamed(), reasoned(5), only_counted()] {
        let s = start(&[("DAILY_TOKEN_LIMIT", &(4 * LIMIT).to_string())]).await;
        s.admin.runs("/teahouse limits member_turns:501").answer().await;
        let askers: Vec<_> = (0..ASKERS).map(|n| s.alice.at(&s.server.room(&format!("room-{n}")))).collect();
        ends_within_one_reply(s, &askers, reply, "your share").await;
    }
}

#[tokio::test]
async fn the_total_cap_holds_across_servers() {
    for reply in [streamed(), reasoned(5), only_counted()] {
        let s = start(&[("TOTAL_DAILY_TOKEN_LIMIT", &LIMIT.to_string())]).await;
        let mut askers = members(&s, ASKERS / 2);
        let other = s.discord.server("Elsewhere");
        askers.extend((0..ASKERS / 2).map(|n| other.member(&format!("Far{n}")).at(&other.room(&format!("far-{n}")))));
        ends_within_one_reply(s, &askers, reply, "operator's daily token limit").await;
    }
}

#[tokio::test]
async fn under_the_default_caps_a_hundred_replies_run_at_once_with_no_limit_on_their_length() {
    let s = start(&[]).await;
    let askers = members(&s, ASKERS);
    let gate = all_ask(&s, &askers, only_counted()).await;
    let last = patiently("every call to start", s.model.request(ASKERS - 1)).await;
    assert!(last.body.get("max_tokens").is_none());
    gate.release();
    assert_eq!(answered(&askers, "limit").await, ASKERS);
    s.end().await;
}

#[tokio::test]
async fn replies_that_outgrow_their_room_are_stopped_only_near_a_cap() {
    let reply = || reasoned(100).paced(Duration::from_millis(5));
    let s = start(&[("TOTAL_DAILY_TOKEN_LIMIT", "100000")]).await;
    let askers = members(&s, 6);
    all_ask(&s, &askers, reply()).await.release();
    assert!(answered(&askers, "daily token limit").await < askers.len());
    let [spent] = booked(&s, ["input + output"]).await;
    assert!((100_000..152_000).contains(&spent), "{spent}");
    s.end().await;

    let s = start(&[]).await;
    let askers = members(&s, 6);
    all_ask(&s, &askers, reply()).await.release();
    assert_eq!(answered(&askers, "daily token limit").await, askers.len());
    s.end().await;
}

#[tokio::test]
async fn a_model_that_was_counted_very_long_gets_more_room_from_then_on() {
    let s = start(&[("TOTAL_DAILY_TOKEN_LIMIT", "300000")]).await;
    let (askers, reply) = (members(&s, 21), || Reply::empty().usage(500, 0, 59_500));
    for askers in [&askers[..1], &askers[1..]] {
        all_ask(&s, askers, reply()).await.release();
        answered(askers, "daily token limit").await;
    }
    assert_eq!(booked(&s, ["input + output"]).await, [300_000]);
    s.end().await;
}

#[tokio::test]
async fn a_member_near_their_share_waits_and_holds_up_nobody_else() {
    let mut s = Scenario::prepare().await;
    s.set("DAILY_TOKEN_LIMIT", 60_000);
    s.set("LLM_CONCURRENCY", 2);
    s.launch().await;
    let askers = ["one", "two"].map(|name| s.alice.at(&s.server.room(name)));
    let gate = all_ask(&s, &askers, only_counted()).await;
    s.prompt().await;
    s.model.queue("At once.");
    s.bob.says("@Lingfeng and me?");
    s.room.hears("Lingfeng").await.saying("At once.");
    assert_eq!(s.model.requests().len(), 2);
    gate.release();
    assert_eq!(answered(&askers, "your share").await, 2);
    s.end().await;
}
