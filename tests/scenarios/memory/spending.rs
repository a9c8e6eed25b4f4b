//! Limits on turns and tokens, and fairness between members and servers.

use super::*;
use crate::support::Gate;

/// Every call is booked as 10,000 tokens.
fn costly(s: &Scenario) {
    s.model.respond(|request| agrees(request).usage(9_000, 0, 1_000));
}

#[tokio::test]
async fn thirty_mentions_in_a_minute_get_ten_answers_and_one_notice_while_others_are_served() {
    let s = small_room().await;
    for count in 1..=10 {
        exchange(&s, &s.alice, &format!("@Lingfeng question {count}")).await;
    }
    let other = s.server.room("other");
    let refused: Vec<_> = (11..=29).map(|count| s.alice.says(&format!("@Lingfeng question {count}"))).collect();
    s.room.notice().await.saying("more than 10 calls in a minute");
    s.alice.at(&other).says("@Boyu question 30");
    assert!(prompt_for(&s, &s.bob, "@Lingfeng and mine?").await.contains("question 29"));
    s.alice.uses_menu("Why?", &refused[5]).answer().await.saying("already had 10 turns");
    other.stays_quiet().await;
    assert_eq!(s.model.requests().len(), 11);
    s.end().await;
}

#[tokio::test]
async fn thirty_mentions_at_once_are_merged_and_limited_alike() {
    let s = small_room().await;
    for count in 0..30 {
        s.alice.says(&format!("@{} question {count}", s.personas[count % 2]));
    }
    s.bob.says("@Haotian and mine?");
    s.room.until("Bob's answer", |it| it.author.name == "Haotian").await;
    until_stored(&s, "SELECT COUNT(*) FROM turns WHERE state <> 'done'", 0).await;
    let (answers, notices): (Vec<_>, Vec<_>) =
        s.room.skip().into_iter().filter(|it| !it.is_privacy_notice()).partition(|it| it.webhook.is_some());
    assert!((3..=11).contains(&answers.len()) && notices.len() <= 1, "{answers:#?} {notices:#?}");
    s.end().await;
}

#[tokio::test]
async fn at_the_daily_cap_no_call_starts_even_after_a_restart_and_the_room_is_told_once() {
    let mut s = small_room_with(&[("DAILY_TOKEN_LIMIT", "20000")]).await;
    costly(&s);
    exchange(&s, &s.alice, "@Lingfeng one").await;
    let (answer, _) = exchange(&s, &s.bob, "@Lingfeng two").await;
    s.admin.says("@Lingfeng three");
    s.room.notice().await.saying("This server has reached its daily token limit. It resets at <t:");
    s.restart().await;
    s.admin.uses_menu("Reroll", &answer).answer().await.saying("daily token limit");
    s.admin.runs("/teahouse doctor").answer().await.saying("daily token limit");
    let refused = s.admin.says("@Boyu four");
    s.room.stays_quiet().await;
    s.admin.uses_menu("Why?", &refused).answer().await.saying("Boyu was called on");
    assert_eq!(s.model.requests().len(), 2);
    s.end().await;
}

#[tokio::test]
async fn calls_that_start_together_cannot_all_slip_under_the_cap() {
    let (s, gate) = (small_room_with(&[("TOTAL_DAILY_TOKEN_LIMIT", "500")]).await, Gate::new());
    s.model.queue(Reply::text("Indeed.").held(&gate));
    s.alice.says("@Lingfeng one");
    s.prompt().await;
    let elsewhere = s.discord.server("Elsewhere");
    for person in [s.bob.at(&s.server.room("other")), elsewhere.admin] {
        person.says("@Lingfeng two");
        person.room.notice().await.saying("operator's daily token limit");
    }
    gate.release();
    s.room.hears("Lingfeng").await;
    assert_eq!(s.model.requests().len(), 1);
    s.end().await;
}

#[tokio::test]
async fn chains_and_rerolls_count_against_the_share_of_whoever_set_them_off() {
    let s = small_room_with(&[("DAILY_TOKEN_LIMIT", "120000")]).await;
    costly(&s);
    s.model.queue(Reply::text("Ask @Boyu.").usage(9_000, 0, 1_000));
    exchange(&s, &s.alice, "@Lingfeng one").await;
    let chained = s.room.hears("Boyu").await;
    s.model.queue(Reply::text("Again.").usage(9_000, 0, 1_000));
    s.alice.uses_menu("Reroll", &chained).answer().await;
    s.room.until("the reroll", |it| it.text == "Again.").await;
    s.alice.says("@Lingfeng two");
    s.room.notice().await.saying("your share");
    exchange(&s, &s.bob, "@Lingfeng mine").await;
    assert_eq!(s.model.requests().len(), 4);
    s.end().await;
}

#[tokio::test]
async fn a_chain_that_a_reroll_sets_off_is_paid_by_whoever_rerolled() {
    let s = small_room().await;
    costly(&s);
    let (answer, _) = exchange(&s, &s.alice, "@Lingfeng one").await;
    s.model.queue(Reply::text("Ask @Boyu.").usage(9_000, 0, 1_000));
    s.admin.uses_menu("Reroll", &answer).answer().await;
    s.room.until("the chain", |it| it.author.name == "Boyu" && it.is_finished()).await;
    for (member, tokens) in [(&s.alice, 10_000), (&s.admin, 20_000)] {
        until_stored(
            &s,
            &format!("SELECT COALESCE(MAX(tokens), 0) FROM member_spending WHERE member = {}", member.id),
            tokens,
        )
        .await;
    }
    s.room.skip();
    s.end().await;
}

#[tokio::test]
async fn summaries_count_against_the_servers_cap() {
    let s = small_room_with(&[("DAILY_TOKEN_LIMIT", "100000")]).await;
    s.model.respond(|it| if is_summary(it) { agrees(it).usage(100_000, 0, 10) } else { agrees(it) });
    bury(&s).await;
    until_stored(&s, "SELECT COUNT(*) FROM spending WHERE input >= 100000", 1).await;
    s.alice.says("@Lingfeng hello");
    s.room.notice().await.saying("This server has reached");
    s.admin.runs("/teahouse usage").answer().await.saying("- Summaries: 100,010 tokens");
    assert_eq!(s.model.requests().len(), 2);
    s.end().await;
}

#[tokio::test]
async fn a_busy_server_does_not_keep_a_quiet_one_waiting() {
    let (s, gate) =
        (small_room_with(&[("LLM_CONCURRENCY", "1"), ("DISCORD_REQUESTS_PER_SECOND", "0")]).await, Gate::new());
    let quiet = s.discord.server("Quiet");
    s.model.queue(Reply::text("Indeed.").held(&gate));
    let rooms: Vec<_> = (0..6).map(|number| s.server.room(&format!("room-{number}"))).collect();
    for person in rooms.iter().map(|room| s.alice.at(room)).chain([quiet.admin.clone()]) {
        person.says(&format!("@Lingfeng hello from {}", person.room.name()));
        person.room.sees_typing().await;
    }
    assert_eq!(s.prompt().await.last().matches("room-0").count(), s.model.requests().len());
    gate.release();
    for room in rooms.iter().chain([&quiet.general]) {
        room.hears("Lingfeng").await;
    }
    assert_eq!(s.model.requests().iter().position(|request| request.last().contains("from general")), Some(2));
    s.end().await;
}

#[tokio::test]
async fn a_server_that_discord_guilds_leaves_out_costs_nothing() {
    let mut s = Scenario::prepare().await;
    let stranger = s.discord.server("Strangers");
    s.set("DISCORD_GUILDS", s.server.id);
    s.launch().await;
    s.model.respond(agrees);
    stranger.admin.says("@Lingfeng saffron");
    stranger.admin.runs("/teahouse usage").answer().await.saying("DISCORD_GUILDS");
    exchange(&s, &s.alice, "@Lingfeng hello").await;
    assert!(s.model.requests().len() == 1 && !stranger.has_role("Lingfeng"));
    assert_eq!(s.database.places_holding(SECRET).await, [""; 0]);
    s.end().await;
}

#[tokio::test]
async fn a_line_calls_five_personas_at_most_and_a_full_speak_list_says_so_once() {
    let (mut s, gate) = (Scenario::prepare().await, Gate::new());
    s.personas = vec!["Ann", "Ben", "Cyd", "Dov", "Eli", "Fay"];
    for name in &s.personas {
        s.write(&format!("personas/{name}.toml"), format!("name = '{name}'\nprompt = 'You are brief.'"));
    }
    s.launch().await;
    s.model.respond(agrees);
    s.model.queue(Reply::text("Indeed.").held(&gate));
    let everybody = "@Ann @Ben @Cyd @Dov @Eli @Fay hello";
    let first = s.alice.says(everybody);
    s.prompt().await;
    let asked: Vec<_> = (0..4).map(|number| s.server.member(&format!("Guest{number}")).says(everybody)).collect();
    s.room.notice().await.saying("too many answers are waiting").saying(&format!("<@{}>", asked[3].author.id));
    s.bob.uses_menu("Why?", &first).answer().await.saying("on its way").saying("at most 5 personas");
    s.bob.uses_menu("Why?", &asked[3]).answer().await.saying("too many were waiting");
    gate.release();
    for _ in 0..21 {
        s.room.hears_anyone().await;
    }
    s.room.stays_quiet().await;
    s.end().await;
}
