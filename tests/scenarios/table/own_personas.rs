//! `/mypersona`.

use super::{run, with_log};
use crate::personas::picture;
use crate::support::{Message, Permissions, Room, Scenario};

/// Alice and Bob may make personas.
async fn open_to_creators() -> (Scenario, Room) {
    let s = Scenario::start().await;
    let role = s.server.add_role("Makers", Permissions::empty());
    for person in [&s.alice, &s.bob] {
        s.server.give_role(person.id, role.id);
    }
    run(&s.alice, "/mypersona add name:Grim prompt:Early.").await.saying("An admin can allow it");
    let log = with_log(&s, &format!("creators:{}", role.id)).await;
    (s, log)
}

async fn propose(s: &Scenario, log: &Room, options: &str) -> Message {
    run(&s.alice, &format!("/mypersona {options}")).await.saying("has gone to the admins");
    log.notice().await.saying(&s.alice.mention())
}

async fn approve(s: &Scenario, log: &Room, request: &Message) {
    s.admin.at(log).presses("Approve", request).answer().await.saying("approved");
}

/// What Grim is prompted with, and the message in which he answers.
async fn ask_grim(s: &Scenario) -> (String, Message) {
    s.model.queue("Aye.");
    s.bob.says("@Grim hello");
    let answer = s.room.hears("Grim").await;
    (s.prompt().await.text(), answer)
}

#[tokio::test]
async fn a_persona_speaks_only_once_an_admin_has_approved_it_which_outlasts_a_crash() {
    let (mut s, log) = open_to_creators().await;
    run(&s.server.member("Cy"), "/mypersona add name:Grim prompt:Mine.").await.saying("takes the role");
    let request = propose(&s, &log, "add name:Grim prompt:You sell ale.").await.saying("You sell ale.");
    s.kill().await;
    s.launch().await;
    s.bob.says("@Grim hello");
    s.room.stays_quiet().await;
    assert!(!s.server.has_role("Grim"));

    for person in [s.alice.at(&log), s.server.moderator("Mo").at(&log)] {
        person.presses("Approve", &request).answer().await.saying("Manage Server");
    }
    approve(&s, &log, &request).await;
    assert!(ask_grim(&s).await.0.contains("You sell ale."));
    run(&s.alice, "/mypersona list").await.saying("approved");
    s.end().await;
}

#[tokio::test]
async fn an_edit_or_an_avatar_shows_only_as_it_was_approved() {
    let (s, log) = open_to_creators().await;
    let form = s.alice.runs("/mypersona add name:Grim").form().await;
    s.alice.submits(&form, &[("prompt", "You sell ale.")]).answer().await;
    approve(&s, &log, &log.notice().await).await;
    let (_, before) = ask_grim(&s).await;

    let avatar = s.alice.uploads("face.png", picture(64, 64, [200, 0, 0], image::ImageFormat::Png));
    let first = propose(&s, &log, "edit name:Grim prompt:You sell wine.").await;
    let second = propose(&s, &log, &format!("edit name:Grim avatar:{avatar}")).await.saying("You sell wine.");
    assert!(log.current(&first).deleted && !second.file("avatar.png").bytes.is_empty());
    let (prompt, meanwhile) = ask_grim(&s).await;
    assert!(!prompt.contains("wine") && meanwhile.face == before.face);

    s.admin.at(&log).presses("Reject", &second).answer().await.saying("rejected");
    assert!(!ask_grim(&s).await.0.contains("wine"));
    approve(&s, &log, &propose(&s, &log, "edit name:Grim prompt:You sell mead.").await).await;
    assert!(ask_grim(&s).await.0.contains("mead"));
    s.end().await;
}

#[tokio::test]
async fn an_approval_that_would_undo_an_admins_edit_takes_a_second_press() {
    let (mut s, log) = open_to_creators().await;
    approve(&s, &log, &propose(&s, &log, "add name:Grim prompt:You sell ale.").await).await;
    let request = propose(&s, &log, "edit name:Grim prompt:You sell wine.").await;
    // An approval keeps the tools, so changing them needs no warning.
    run(&s.admin, "/persona edit name:Grim tools:roll").await;
    log.notice().await;
    approve(&s, &log, &request).await;

    let request = propose(&s, &log, "edit name:Grim prompt:You sell mead.").await;
    run(&s.admin, "/persona edit name:Grim prompt:You sell water.").await;
    log.notice().await;
    s.admin.at(&log).presses("Approve", &request).answer().await.saying("would undo that edit");
    // The member's next change builds on their own last one, so it lacks the admin's edit too.
    let request = propose(&s, &log, "edit name:Grim aliases:Brewer").await;
    s.restart().await;
    s.admin.at(&log).presses("Approve", &request).answer().await.saying("would undo that edit");
    assert!(ask_grim(&s).await.0.contains("water"));
    approve(&s, &log, &request).await;
    assert!(ask_grim(&s).await.0.contains("mead"));
    s.end().await;
}

#[tokio::test]
async fn a_member_gets_no_other_persona_no_name_in_use_no_tools_and_no_fourth() {
    let (s, log) = open_to_creators().await;
    let card =
        s.alice.uploads("grim.toml", "name = 'Grim'\nprompt = 'p'\nmodel = 'dear'\ntools = ['roll']\norder = -9");
    run(&s.alice, &format!("/mypersona import file:{card}")).await.saying("Only an admin can set those");
    let request = log.notice().await;
    let proposed = String::from_utf8(request.file("card.toml").bytes.to_vec()).unwrap();
    assert!(["dear", "roll", "order"].iter().all(|part| !proposed.contains(part)), "{proposed}");
    run(&s.bob, "/mypersona add name:grim prompt:Mine.").await.saying("Choose another");
    approve(&s, &log, &request).await;
    ask_grim(&s).await;
    assert!(s.model.requests()[0].tools().is_empty());

    for command in ["edit name:Grim prompt:Mine.", "remove name:Grim", "edit name:Boyu prompt:Mine."] {
        run(&s.bob, &format!("/mypersona {command}")).await.saying("You have no persona called");
    }
    for names in ["name:Ｂｏｙｕ", "name:Ada aliases:凌风", "name:Host", "name:Alice"] {
        run(&s.bob, &format!("/mypersona add {names} prompt:Mine.")).await.saying("Choose another");
    }
    for name in ["Two", "Three"] {
        propose(&s, &log, &format!("add name:{name} prompt:A guest.")).await;
    }
    run(&s.alice, "/mypersona add name:Four prompt:A guest.").await.saying("which is the most");
    run(&s.alice, "/mypersona remove name:Grim").await;
    log.notice().await.saying("removed: `Grim`");
    propose(&s, &log, "add name:Four prompt:A guest.").await;
    s.end().await;
}

#[tokio::test]
async fn a_deleted_log_channel_is_reported_and_loses_no_request() {
    let (s, log) = open_to_creators().await;
    propose(&s, &log, "add name:Grim prompt:You sell ale.").await;
    log.delete();
    run(&s.bob, "/mypersona add name:Vess prompt:You pray.").await.saying("is saved, but");
    s.model.queue("ready");
    run(&s.admin, "/teahouse doctor").await.saying("log channel is gone").saying("(2)");

    let new = s.server.room("new-log");
    run(&s.admin, &format!("/teahouse moderation log:{}", new.id)).await;
    for name in ["Grim", "Vess"] {
        approve(&s, &new, &new.read(name, |message| message.text.contains(name)).await).await;
    }
    new.notice().await.saying("/teahouse moderation");
    ask_grim(&s).await;
    s.end().await;
}

#[tokio::test]
async fn privacy_lists_and_erases_characters_and_proposals() {
    let (mut s, log) = open_to_creators().await;
    let request = propose(&s, &log, "add name:Grim prompt:You sell quinces.").await;
    run(&s.alice, "/me set name:Mira description:She steals quinces.").await;
    log.notice().await;
    run(&s.alice, "/privacy show").await.saying("She steals quinces.").saying("`Grim` waits for approval");

    run(&s.alice, "/privacy forget").await;
    assert_eq!(s.database.places_holding("quinces").await, [""; 0]);
    assert!(log.current(&request).deleted);
    run(&s.alice, "/me show").await.saying("nobody");
    s.restart().await;
    let shown = run(&s.alice, "/privacy show").await.text;
    assert!(!shown.contains("Mira") && !shown.contains("Grim"), "{shown}");
    s.end().await;
}

#[tokio::test]
async fn no_greeting_that_the_admin_never_saw_comes_back_from_the_imported_file() {
    let (s, log) = open_to_creators().await;
    let original = r#"{"name":"Grim","first_mes":"Turnips!","alternate_greetings":["Turnips!"]}"#;
    let card = format!("name = 'Grim'\nprompt = 'p'\ngreeting = 'Turnips!'\n[original]\njson = '{original}'");
    propose(&s, &log, &format!("import file:{}", s.alice.uploads("grim.toml", card))).await;
    let form = s.alice.runs("/mypersona edit name:Grim").form().await;
    s.alice.submits(&form, &[("greeting", "Hello.")]).answer().await;
    approve(&s, &log, &log.notice().await).await;
    run(&s.admin, "/persona edit name:Grim aliases:Grimm").await;
    log.notice().await;
    assert!(!run(&s.admin, "/persona show name:Grim").await.saying("Hello.").text.contains("Turnips"));
    s.end().await;
}
