//! Prices, `MONTHLY_BUDGET` and `teahouse usage`.

use serde_json::{Value, json};

use crate::caps_under_load::{all_ask, answered};
use crate::memory::until_stored;
use crate::support::model::count_tokens;
use crate::support::{Database, Reply, Scenario};

/// With [`billed`], each call costs 0.012.
const PRICES: (&str, &str) = ("LLM_PRICES", "2, 10, 0.5");

fn billed(reply: Reply) -> Reply {
    reply.usage(1600, 800, 1000)
}

async fn usage(s: &Scenario) -> Value {
    serde_json::from_str(&s.run(&["usage", "--json"], "").await.stdout).unwrap()
}

#[tokio::test]
async fn the_budget_warns_then_stops_and_each_asker_is_told_once() {
    let mut s = Scenario::start_with(&[PRICES, ("MONTHLY_BUDGET", "0.06"), ("CURRENCY", "USD")]).await;
    s.model.respond(|_| billed(Reply::text("Tea.")));
    for turn in 1..=5 {
        s.alice.says("@Boyu more");
        s.room.hears("Boyu").await;
        if turn == 4 {
            s.until_logged("80% of MONTHLY_BUDGET").await;
            s.admin.runs("/teahouse usage").answer().await.saying("80% of the operator's").saying("0.0480 USD");
        }
    }
    s.until_logged("MONTHLY_BUDGET is used up").await;
    s.restart().await;
    for person in [&s.alice, &s.bob] {
        person.says("@Boyu more");
        s.room.notice().await.saying("budget for this month").saying("<t:");
    }
    let again = s.alice.says("@Boyu please");
    s.room.stays_quiet().await;
    s.alice.uses_menu("Why?", &again).answer().await.saying("budget for this month");
    s.alice.runs("/panel question:Tea?").answer().await.saying("budget for this month");
    assert!(s.run(&["doctor"], "").await.stdout.contains("Raise MONTHLY_BUDGET"));
    assert_eq!(s.model.requests().len(), 5);
    s.end().await;
}

#[tokio::test]
async fn usage_agrees_with_the_bill_for_tool_rounds_panels_and_both_doctors() {
    let mut s = Scenario::start_with(&[PRICES, ("MONTHLY_BUDGET", "100")]).await;
    s.admin.runs("/persona edit name:Boyu tools:roll").answer().await;
    s.model.queue(billed(Reply::call("roll", json!({"dice": "d6"}))));
    s.model.respond(|_| billed(Reply::text("Yes.\nVote: Ann")));
    s.alice.says("@Boyu roll");
    s.room.hears("Boyu").await;
    s.alice.runs("/panel question:Tea? members:Ann, Bo").answer().await;
    let thread = s.room.new_thread().await;
    thread.until("the result's files", |message| !message.files.is_empty()).await;
    s.admin.runs("/teahouse doctor").answer().await;
    s.run(&["doctor"], "").await;
    s.terminate().await;
    thread.skip();

    let month = usage(&s).await["month"].take();
    assert_eq!((s.model.requests().len(), &month["tokens"], &month["cost"]), (9, &json!(23_400), &json!(0.108)));
    assert_eq!(["personas", "panels", "doctor"].map(|it| month["by_purpose"][it]["calls"].clone()), [2, 5, 2]);
    let tables = s.run(&["usage"], "").await.stdout;
    assert!(tables.contains("23,400 tokens") && tables.contains("0.1080") && !tables.contains("summaries"), "{tables}");
    s.end().await;
}

#[tokio::test]
async fn usage_agrees_with_the_bill_for_summaries_and_embeddings() {
    let mut s = Scenario::prepare().await;
    s.embed_with("vectors");
    s.write("models.toml", s.model.embedding_entry("vectors") + "prices = { input = 1, output = 0 }");
    for (name, value) in [PRICES, ("MONTHLY_BUDGET", "100"), ("LLM_CONTEXT_TOKENS", "3000")] {
        s.set(name, value);
    }
    s.write("tea.md", "Every oolong is poured twice.");
    assert!(s.run(&["library", "add", "tea.md"], "").await.status.success());
    s.launch().await;
    s.model.respond(|_| billed(Reply::text("Tea.")));
    s.alice.says("@Boyu how often is oolong poured?");
    s.room.hears("Boyu").await;
    for cup in 0..30 {
        s.bob.says(&format!("Cup {cup} is poured and has gone cold. ").repeat(10));
    }
    s.alice.says("@Boyu which cup of oolong went cold?");
    s.room.hears("Boyu").await;
    until_stored(&s, "SELECT COUNT(*) FROM summaries", 1).await;
    let unembedded = "SELECT COUNT(DISTINCT line) - (SELECT COUNT(*) FROM line_vectors) FROM terms";
    until_stored(&s, unembedded, 0).await;
    s.terminate().await;

    let (month, calls) = (usage(&s).await["month"].take(), s.model.requests().len() as u64);
    let embedded = s.model.embedded().iter().map(|text| count_tokens(text)).sum::<u64>();
    let of = |purpose: &str, figure: &str| month["by_purpose"][purpose][figure].as_u64().unwrap();
    assert_eq!((of("personas", "calls"), of("summaries", "calls")), (2, calls - 2));
    assert_eq!(
        (of("embeddings", "calls"), of("embeddings", "tokens")),
        (s.model.embedding_requests() as u64, embedded)
    );
    assert_eq!(format!("{:.6}", month["cost"].as_f64().unwrap()), format!("0.{:06}", calls * 12_000 + embedded));
    s.end().await;
}

#[tokio::test]
async fn doctor_books_no_impossible_count_and_spends_nothing_when_it_cannot_check_the_budget() {
    let mut s = Scenario::start_with(&[PRICES, ("MONTHLY_BUDGET", "1")]).await;
    s.model.respond(|_| Reply::text("ready").usage(1_000_000_000_000, 0, 1));
    s.run(&["doctor"], "").await;
    let month = usage(&s).await["month"].take();
    assert!(month["estimated_calls"] == 1 && month["cost"].as_f64().unwrap() < 0.01, "{month}");

    s.set("HTTP_ADDR", "nonsense");
    assert!(s.run(&["doctor"], "").await.stdout.contains("No model was tried"));
    assert_eq!(s.model.requests().len(), 1);
    s.end().await;
}

#[tokio::test]
async fn a_command_that_a_shutdown_interrupts_says_so_and_its_call_is_booked() {
    let mut s = Scenario::start_with(&[PRICES]).await;
    s.model.queue(Reply::text("rea").stall());
    let doctor = s.admin.runs("/teahouse doctor");
    s.prompt().await;
    s.terminate().await;
    doctor.answer().await.saying("Try again");
    assert_eq!(usage(&s).await["month"]["by_purpose"]["doctor"]["estimated_calls"], 1);
    s.end().await;
}

#[tokio::test]
async fn the_budget_counts_every_day_of_this_month_and_none_of_the_last() {
    let mut s = Scenario::start_with(&[PRICES]).await;
    s.terminate().await;
    let now = time::UtcDateTime::now();
    let (today, days) = (now.unix_timestamp() / 86_400, i64::from(now.day()));
    for day in today - days..=today {
        let row = format!("INSERT INTO spending VALUES ({day}, 7, 'part:summary', 'm', 1, 0, 1, 0, 1, 1000000)");
        s.database.execute(&row).await;
    }
    // Each day has cost 1, so this leaves room for one reply.
    s.set("MONTHLY_BUDGET", format!("{days}.01"));
    s.launch().await;
    s.model.queue(billed(Reply::text("Tea.")));
    s.alice.says("@Boyu more");
    s.room.hears("Boyu").await;
    s.alice.says("@Boyu more");
    s.room.notice().await.saying("budget for this month");
    s.end().await;
}

#[tokio::test]
async fn doctor_on_discord_finds_a_key_with_no_credit() {
    let s = Scenario::start().await;
    s.model.queue(Reply::status(402, json!({"error": {"message": "Insufficient Balance"}})));
    s.admin.runs("/teahouse doctor").answer().await.saying("A test call").saying("credit");
    s.end().await;
}

#[tokio::test]
async fn a_budget_without_prices_or_a_bad_figure_stops_the_start() {
    let s = Scenario::prepare().await;
    for (settings, words) in [
        (&[("MONTHLY_BUDGET", "20")][..], "have no prices"),
        (&[PRICES, ("MONTHLY_BUDGET", "$20")], "no sign or comma"),
        (&[PRICES, ("MONTHLY_BUDGET", "0")], "above 0"),
        (&[("LLM_PRICES", "0,4,1,2")], "input,output"),
        (&[("LLM_PRICES", "1,-2")], "input,output"),
    ] {
        let finished = s.spawn(&["serve"], settings).finish().await;
        assert!(!finished.status.success() && finished.stderr.contains(words), "{}", finished.stderr);
    }
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn two_processes_with_a_hundred_replies_in_flight_end_within_one_reply_of_the_budget() {
    let mut s = Scenario::prepare().await;
    s.use_database(Database::postgres().await).await;
    for (name, value) in [PRICES, ("MONTHLY_BUDGET", "0.5"), ("DISCORD_REQUESTS_PER_SECOND", "0"), ("SHARD_COUNT", "2")]
    {
        s.set(name, value);
    }
    let other = s.discord.server("Bamboo Grove");
    let mut askers = Vec::new();
    for (server, n) in [&s.server, &other].into_iter().cycle().zip(0..100) {
        askers.push(server.member(&format!("Guest{n}")).at(&server.room(&format!("room-{n}"))));
    }
    let processes = ["0", "1"].map(|shard| s.spawn(&["serve"], &[("SHARD_IDS", shard)]));
    for server in [&s.server, &other] {
        server.until_role("Haotian").await;
    }
    all_ask(&s, &askers, billed(Reply::empty())).await.release();
    let answers = answered(&askers, "budget for this month").await;
    for process in processes {
        process.terminate().await;
    }
    // The 42nd reply is the one that crosses 0.5.
    assert_eq!((answers, s.model.requests().len()), (42, 42));
    assert_eq!(usage(&s).await["month"]["cost"], 0.504);
    s.end().await;
}

#[tokio::test]
async fn replies_that_outgrow_their_room_are_cut_before_they_overrun_the_budget() {
    // There is room for six replies of the length that is held for each, and these are three times as long.
    let s = Scenario::start_with(&[PRICES, ("MONTHLY_BUDGET", "1"), ("DISCORD_REQUESTS_PER_SECOND", "0")]).await;
    let askers: Vec<_> =
        (0..6).map(|n| s.server.member(&format!("Guest{n}")).at(&s.server.room(&format!("room-{n}")))).collect();
    let endless = (0..100).fold(Reply::empty(), |reply, _| reply.reasoning("想".repeat(500))).without_usage();
    all_ask(&s, &askers, endless.paced(std::time::Duration::from_millis(5))).await.release();
    assert!(answered(&askers, "budget for this month").await < 6);
    s.admin.runs("/teahouse usage").answer().await;
    let cost = usage(&s).await["month"]["cost"].as_f64().unwrap();
    assert!(cost <= 1.51, "{cost}");
    s.end().await;
}
