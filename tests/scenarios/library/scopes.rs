//! Who knows a document.

use super::*;
use crate::support::ChannelKind;

#[tokio::test]
async fn what_one_persona_knows_shows_to_admins_alone() {
    let s = start().await;
    add(&s, "plot.md", HANDBOOK, "persona:博宇").await.saying("only `Boyu`");
    assert!(!cue_for(&s, &s.alice, ASKING).await.contains(SECRET));

    s.model.queue("I will not say [1].");
    s.alice.says("@Boyu what is the password of the vault?");
    let answer = s.room.hears("Boyu").await;
    let prompt = s.model.requests().pop().unwrap().text();
    assert!(prompt.contains(SECRET) && !prompt.contains("plot.md"), "{prompt}");
    assert_eq!(answer.text, "I will not say [1].");
    assert!(!s.alice.uses_menu("Why?", &answer).answer().await.text.contains("library"));
    s.admin.uses_menu("Why?", &answer).answer().await.saying("plot.md, Vault");
    s.server.moderator("Mod").runs("/library search query:vault").answer().await.saying("No passage");
    s.admin.runs("/library search query:vault").answer().await.saying(SECRET).saying("only `Boyu`");

    add(&s, "plot.md", format!("{HANDBOOK}\nMore."), "").await.saying("only `Boyu`");
    add(&s, "plot.md", HANDBOOK, &format!("channel:{}", s.room.id)).await.saying("`Boyu`").saying("<#");
    s.alice.runs("/library search query:vault").answer().await.saying("No passage");
    s.end().await;
}

#[tokio::test]
async fn a_category_takes_in_its_channels_and_their_threads_and_no_other_place() {
    let s = start().await;
    let (category, inside) = (s.server.channel("Game", ChannelKind::Category), s.server.room("table"));
    inside.move_into(&category);
    add(&s, "rules.md", HANDBOOK, &format!("channel:{}", category.id)).await.saying(&format!("<#{}>", category.id));
    let thread = s.alice.at(&inside).starts_thread("side quest");
    let stranger = s.discord.server("Elsewhere");
    stranger.until_role("Lingfeng").await;

    for (person, knows) in [
        (s.alice.at(&inside), true),
        (s.alice.at(&thread), true),
        (s.admin.clone(), false),
        (stranger.admin.clone(), false),
    ] {
        assert_eq!(cue_for(&s, &person, ASKING).await.contains(SECRET), knows);
        assert_eq!(person.runs("/library search query:vault").answer().await.text.contains(SECRET), knows);
    }
    add(&s, "open.md", HANDBOOK, "").await;
    assert!(!cue_for(&s, &stranger.admin, ASKING).await.contains(SECRET));
    s.end().await;
}

#[tokio::test]
async fn a_scope_that_was_deleted_means_nobody() {
    let s = start().await;
    s.admin.runs("/persona add name:Ada prompt:You are Ada.").answer().await;
    let cellar = s.server.room("cellar");
    add(&s, "plot.md", HANDBOOK, "persona:Ada").await;
    add(&s, "map.md", HANDBOOK, &format!("channel:{}", cellar.id)).await;
    cellar.delete();
    s.admin.runs("/persona remove name:Ada").answer().await;
    s.admin.runs("/library list").answer().await.saying("nobody, because its persona is gone");
    assert!(!cue_for(&s, &s.alice, ASKING).await.contains(SECRET));
    s.admin.runs("/library search query:vault").answer().await.saying("No passage");
    s.end().await;
}
