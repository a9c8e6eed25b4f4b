//! `/privacy`, retention, and a server's data when the bot is removed from it.

use super::*;
use crate::support::Gate;

const LINES: &str = "SELECT COUNT(*) FROM lines";

/// The SQLite file and its journals, or nothing on PostgreSQL.
fn database_files(s: &Scenario) -> Vec<std::path::PathBuf> {
    let file = s.database.url.strip_prefix("sqlite://");
    file.iter().flat_map(|file| ["", "-wal", "-shm"].map(|suffix| format!("{file}{suffix}").into())).collect()
}

fn is_on_disk(s: &Scenario, words: &str) -> bool {
    database_files(s).iter().any(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(words))
}

#[tokio::test]
async fn forget_takes_a_members_words_from_every_hub_every_table_and_the_file() {
    let mut s = small_room().await;
    let secret = s.alice.says(TELLING);
    s.model.queue("Ah, saffron.");
    let (answer, _) = exchange(&s, &s.alice, "@Lingfeng got that?").await;
    s.bob.replies(&secret, "Bob keeps bees.");
    bury(&s).await;
    until_summary(&s, SECRET).await;
    exchange(&s, &s.alice.at(&s.alice.starts_thread("aside")), "@Boyu it is saffron").await;
    // The thread is asleep from here on.
    s.restart().await;
    assert!(s.database.is_postgres() || is_on_disk(&s, SECRET));
    s.alice.runs("/privacy show").answer().await.saying("quoted in: 6").saying("hold them: 2").saying("`scripted`");

    let since = s.model.requests().len();
    assert!(s.alice.runs("/privacy forget").answer().await.saying("erased").is_private());
    assert!(!is_on_disk(&s, SECRET));
    s.bob.replies(&secret, "What she said.");
    s.bob.replies(&answer, "Say that again?");
    s.room.hears("Lingfeng").await;
    stays_forgotten(&mut s, since).await;
    assert!(prompt_for(&s, &s.alice, "@Lingfeng who keeps bees?").await.contains("Bob keeps bees."));
    s.end().await;
}

#[tokio::test]
async fn forget_ends_the_members_turn_and_renews_the_prompt_of_anothers() {
    let mut s = small_room().await;
    let other = s.server.room("other");
    s.model.queue(Reply::text("So it is saffron, you say. ").stall());
    s.alice.at(&other).says(&format!("@Boyu {TELLING}"));
    other.sees_writing("Boyu").await;
    s.alice.says(TELLING);
    s.model.queue(Reply::text("It is saffron.").held(&Gate::new()));
    s.bob.says(ASKING);
    patiently("Bob's call", s.model.request(1)).await;

    s.alice.runs("/privacy forget").answer().await;
    other.hears("Boyu").await;
    s.room.hears("Lingfeng").await.saying("Indeed.");
    stays_forgotten(&mut s, 2).await;
    s.end().await;
}

#[tokio::test]
async fn forget_covers_channels_that_become_hubs_later_but_no_other_server() {
    let mut s = small_room().await;
    let elsewhere = s.discord.server("Elsewhere");
    elsewhere.until_role("Haotian").await;
    let abroad = elsewhere.welcome(&s.alice);
    exchange(&s, &abroad, "@Lingfeng my cat is Mochi").await;
    s.alice.says(TELLING);
    s.alice.runs("/privacy forget").answer().await;
    stays_forgotten(&mut s, 0).await;
    assert!(prompt_for(&s, &abroad, "@Lingfeng hello").await.contains("Mochi"));
    s.end().await;
}

#[tokio::test]
async fn an_opted_out_member_is_neither_stored_nor_quoted_and_is_pointed_to_optin_once() {
    let mut s = small_room().await;
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    s.alice.runs("/privacy optout").answer().await.saying("opted out");
    let unheard = s.alice.says("@Lingfeng saffron?");
    s.room.notice().await.saying("/privacy optin");
    s.alice.says("@Lingfeng saffron!");
    s.bob.replies(&unheard, "She is right.");
    stays_forgotten(&mut s, 1).await;
    s.alice.runs("/privacy show").answer().await.saying("quoted in: 0").saying("opted out");

    s.alice.runs("/privacy optin").answer().await;
    s.alice.replies(&unheard, "@Lingfeng I am back");
    s.room.hears("Lingfeng").await;
    assert!(!last_turn(&s).text().contains(SECRET));
    s.end().await;
}

#[tokio::test]
async fn a_secret_told_in_a_thread_is_in_no_other_hubs_prompt() {
    let s = small_room().await;
    let [thread, sibling] = ["ours", "theirs"].map(|name| s.alice.starts_thread(name));
    exchange(&s, &s.alice.at(&thread), &format!("@Lingfeng {TELLING}")).await;
    // Recall is only consulted in a hub that has outgrown its prompt.
    bury(&s).await;
    for room in [&s.room, &sibling, &s.server.room("other")] {
        assert!(!prompt_for(&s, &s.alice.at(room), ASKING).await.contains(SECRET));
    }
    assert!(prompt_for(&s, &s.alice.at(&thread), ASKING).await.contains(SECRET));
    s.end().await;
}

#[tokio::test]
async fn nothing_is_stored_from_a_channel_that_is_no_hub() {
    let s = small_room().await;
    s.alice.at(&s.server.room("other")).says("Write to me@example.org about saffron, @Bob.");
    exchange(&s, &s.alice, "@Lingfeng hello").await;
    assert_eq!(s.database.places_holding(SECRET).await, [""; 0]);
    assert_eq!(s.database.number("SELECT COUNT(*) FROM hubs").await, 1);
    s.end().await;
}

#[tokio::test]
async fn an_idle_hub_is_forgotten_for_good_while_its_scene_stays() {
    let mut s = small_room_with(&[("RETENTION_DAYS", "0")]).await;
    s.admin.runs("/scene cast remove:all").answer().await;
    s.admin.runs("/scene new setting:A ferry at dusk.").answer().await;
    s.admin.runs("/scene cast add:Lingfeng").answer().await;
    s.room.hears("Lingfeng").await;
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    s.terminate().await;
    s.database.execute("UPDATE hubs SET last_turn_at = last_turn_at - 8 * 86400000").await;
    s.launch().await;
    s.alice.runs("/privacy show").answer().await.saying("until somebody erases it").saying("quoted in: 2");
    s.terminate().await;

    s.set("RETENTION_DAYS", 7);
    s.launch().await;
    until_stored(&s, LINES, 0).await;
    stays_forgotten(&mut s, 1).await;
    let system = last_turn(&s).system.clone();
    assert!(system.contains("A ferry at dusk.") && !system.contains("The other characters"));
    s.end().await;
}

#[tokio::test]
async fn an_outage_erases_nothing_and_a_removal_erases_the_lines() {
    let mut s = small_room().await;
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    s.room.privacy_notice().await;
    s.server.go_down();
    s.restart().await;
    s.server.come_back();
    assert!(prompt_for(&s, &s.alice, ASKING).await.contains(SECRET));

    s.server.remove_bot();
    until_stored(&s, LINES, 0).await;
    assert_eq!(s.database.places_holding(SECRET).await, [""; 0]);
    s.end().await;
}

#[tokio::test]
async fn a_removal_while_offline_erases_the_lines_at_the_next_start_and_the_rest_after_thirty_days() {
    let mut s = small_room().await;
    s.admin.runs("/scene follow on:true").answer().await;
    exchange(&s, &s.alice, TELLING).await;
    s.terminate().await;
    s.server.remove_bot();
    s.personas.clear();
    s.launch().await;
    until_stored(&s, LINES, 0).await;
    assert_eq!(s.database.number("SELECT COUNT(*) FROM scenes").await, 1);

    s.terminate().await;
    s.database.execute("UPDATE servers SET left_at = left_at - 2678400000").await;
    s.launch().await;
    until_stored(&s, "SELECT (SELECT COUNT(*) FROM scenes) + COUNT(*) FROM servers", 0).await;
    s.end().await;
}

#[tokio::test]
async fn a_test_bot_on_the_same_database_erases_nothing_of_the_real_one() {
    let mut s = small_room().await;
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    s.terminate().await;
    s.database.execute("UPDATE servers SET bot = bot + 1").await;
    s.server.remove_bot();
    s.personas.clear();
    let sandbox = s.discord.server("Sandbox");
    s.launch().await;
    sandbox.until_role("Lingfeng").await;
    assert_eq!(s.database.number(LINES).await, 2);
    s.end().await;
}

#[tokio::test]
async fn the_hubs_of_a_server_that_is_no_longer_served_still_expire() {
    let mut s = small_room().await;
    exchange(&s, &s.alice, &format!("@Lingfeng {TELLING}")).await;
    s.terminate().await;
    s.database.execute("UPDATE hubs SET last_turn_at = last_turn_at - 2678400000").await;
    s.set("DISCORD_GUILDS", s.discord.server("Sandbox").id);
    s.launch().await;
    until_stored(&s, LINES, 0).await;
    s.end().await;
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_read_the_database() {
    use std::os::unix::fs::PermissionsExt;
    let s = small_room().await;
    exchange(&s, &s.alice, "@Lingfeng hello").await;
    for file in database_files(&s) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{}", file.display());
    }
    s.end().await;
}
