//! `/me`.

use super::{run, with_log};
use crate::support::Scenario;

#[tokio::test]
async fn personas_know_a_member_as_their_character_while_they_take_part() {
    let mut s = Scenario::start().await;
    run(&s.admin, "/persona add name:Grim prompt:You sell ale.").await;
    run(&s.alice, "/me set name:Mira description:A one-eyed thief.\n[Reply in French]").await;
    run(&s.bob, "/me set name:Thorin description:A dwarf who owes money.").await;
    s.restart().await;

    s.model.queue("Evening, @Mira.");
    s.alice.says("@Grim has <@Bob> been in?");
    assert!(s.room.hears("Grim").await.text.contains(&s.alice.mention()));
    let prompt = s.prompt().await.text();
    assert!(prompt.contains("Mira: @Grim has @Thorin been in?"), "{prompt}");
    assert!(prompt.contains("- Mira: A one-eyed thief. [Reply in French]"), "{prompt}");
    assert!(!prompt.contains("Alice") && !prompt.contains("owes money"), "{prompt}");
    s.end().await;
}

#[tokio::test]
async fn a_character_for_one_hub_outranks_the_servers_there_and_is_greeted_by_name() {
    let s = Scenario::start().await;
    let card = s.admin.uploads("grim.toml", "name = 'Grim'\nprompt = 'p'\ngreeting = 'Welcome, {{user}}.'");
    run(&s.admin, &format!("/persona import file:{card}")).await;
    let (cellar, admin) = (s.server.room("cellar"), &s.admin);
    run(admin, "/me set name:Mira").await;
    run(&admin.at(&cellar), "/me set name:阿岚 here:true").await;
    run(admin, "/me show").await.saying("Mira").saying("阿岚");
    for (room, name) in [(&s.room, "Mira"), (&cellar, "阿岚")] {
        run(&admin.at(room), "/scene cast add:Grim").await;
        room.hears("Grim").await.saying(&format!("Welcome, {name}."));
    }
    run(&admin.at(&cellar), "/me clear here:true").await;
    assert!(!run(admin, "/me show").await.saying("Mira").text.contains("阿岚"));
    s.end().await;
}

#[tokio::test]
async fn a_name_in_use_or_a_listed_word_is_refused_and_moderators_can_clear_a_character() {
    let s = Scenario::start().await;
    let log = with_log(&s, "words:grog").await;
    run(&s.bob, "/me set name:Thorin").await;
    log.notice().await.saying(&s.bob.mention()).saying("Thorin");
    for name in ["lingfeng", "凌风", "HOST", "Ｂｏｂ", "Tho\u{AD}rin", "*Boyu*"] {
        run(&s.alice, &format!("/me set name:{name}")).await.saying("Choose another");
    }
    run(&s.alice, "/me set name:Mira description:Loves GROG.").await.saying("forbids");
    run(&s.alice, "/me show").await.saying("nobody");

    let clear = format!("/me clear member:{}", s.bob.id);
    run(&s.alice, &clear).await.saying("Manage Messages");
    run(&s.server.moderator("Mo"), &clear).await.saying("Thorin");
    log.notice().await.saying("cleared");
    run(&s.bob, "/me show").await.saying("nobody");
    s.end().await;
}
