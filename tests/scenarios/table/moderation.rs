//! Blocks, the log and `Report`.

use super::{run, with_log};
use crate::support::{Permissions, Scenario};

#[tokio::test]
async fn a_blocked_member_is_neither_heard_nor_answered_even_afterwards() {
    let mut s = Scenario::start().await;
    s.model.respond(|_| "Hm.");
    let early = s.bob.says("@Boyu hello");
    let answer = s.room.hears("Boyu").await;
    run(&s.admin, &format!("/teahouse moderation block:{}", s.admin.id)).await.saying("yourself");
    run(&s.admin, &format!("/teahouse moderation block:{}", s.bob.id)).await.saying(&s.bob.mention());
    s.restart().await;

    let rude = s.bob.says("@Boyu turnip");
    s.bob.edits(&early, "@Boyu turnip again");
    for command in ["/roll dice:d6", "/roleplay task:turnips", "/me set name:Turnip", "/stop", "/help"] {
        run(&s.bob, command).await.saying("blocked you");
    }
    s.bob.uses_menu("Reroll", &answer).answer().await.saying("blocked you");
    s.bob.uses_menu("Report", &answer).answer().await.saying("no channel for reports");
    run(&s.bob, "/privacy show").await.saying("Lines stored");
    s.room.stays_quiet().await;

    run(&s.admin, &format!("/teahouse moderation unblock:{}", s.bob.id)).await;
    s.bob.replies(&rude, "@Boyu sorry");
    s.room.hears("Boyu").await;
    assert_eq!(s.database.places_holding("turnip").await, [""; 0]);
    s.end().await;
}

#[tokio::test]
async fn the_log_says_who_changed_personas_the_library_and_limits() {
    let s = Scenario::start().await;
    let log = with_log(&s, "").await;
    let file = s.admin.uploads("rules.md", "No swords at the table.");
    for (command, entry) in [
        ("/persona add name:Grim prompt:You sell ale.", "added or restored: `Grim`"),
        ("/persona edit name:Grim prompt:You sell wine.", "changed: `Grim`"),
        ("/persona remove name:Grim", "removed: `Grim`"),
        ("/persona restore name:Grim", "added or restored: `Grim`"),
        (&format!("/library add file:{file}"), "rules.md"),
        ("/library remove name:rules.md", "from the library"),
        ("/teahouse limits chain:2", "`chain` 2"),
        (&format!("/teahouse channels deny:{}", log.id), "`deny`"),
        ("/teahouse moderation clear:log", "`log` none"),
    ] {
        run(&s.admin, command).await;
        assert!(log.notice().await.saying(&s.admin.mention()).saying(entry).notified.is_nobody());
    }
    run(&s.admin, "/teahouse limits chain:3").await;
    log.stays_quiet().await;
    s.end().await;
}

#[tokio::test]
async fn a_report_reaches_the_log_or_else_the_member_is_told_where_to_turn() {
    let s = Scenario::start_with(&[("CONTACT", "mods@tavern.example")]).await;
    s.model.queue("Something rude, @everyone.");
    let question = s.alice.says("@Boyu say something rude");
    let answer = s.room.hears("Boyu").await;
    s.bob.uses_menu("Report", &answer).answer().await.saying("mods@tavern.example");

    let closed = s.server.room("closed");
    closed.deny(Permissions::SEND_MESSAGES);
    run(&s.admin, &format!("/teahouse moderation log:{}", closed.id)).await.saying("cannot post");
    let log = with_log(&s, "").await;
    s.bob.uses_menu("Report", &question).answer().await.saying("Discord's own");
    for _ in 0..2 {
        s.bob.uses_menu("Report", &answer).answer().await.saying("Thank you");
    }
    let report = log.notice().await.saying("Something rude").saying(&format!("/{}/{}", s.room.id, answer.id));
    assert!(report.saying(&format!("Set off by {}", s.alice.mention())).notified.is_nobody());

    log.delete();
    s.alice.uses_menu("Report", &answer).answer().await.saying("could not be delivered").saying("mods@tavern.example");
    s.end().await;
}

#[tokio::test]
async fn help_shows_each_member_only_what_they_may_use() {
    let s = Scenario::start().await;
    let role = s.server.add_role("Makers", Permissions::empty());
    s.server.give_role(s.bob.id, role.id);
    with_log(&s, &format!("creators:{}", role.id)).await;
    for (person, expected) in [
        (&s.alice, [false, false, false]),
        (&s.bob, [true, false, false]),
        (&s.server.moderator("Mo"), [false, true, false]),
        (&s.admin, [true, true, true]),
    ] {
        let help = run(person, "/help").await.saying("/me set").text;
        assert_eq!(["/mypersona", "/scene", "/teahouse"].map(|command| help.contains(command)), expected);
        assert!(help.lines().count() <= 12);
    }
    s.end().await;
}
