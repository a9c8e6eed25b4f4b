//! Passages in prompts, and citations under replies.

use serde_json::json;

use super::*;
use crate::support::{Reply, SUPPRESS_EMBEDS, documents};

#[tokio::test]
async fn a_reply_names_what_it_cites_and_why_lists_all_that_was_given() {
    let s = start().await;
    add(&s, "@everyone.md", HANDBOOK, "").await;
    s.model.queue("At noon [1], whatever [9] says.");
    s.alice.says("@Lingfeng when does the ferry leave in winter?");
    let answer = s.room.hears("Lingfeng").await;
    assert_eq!(answer.text, "At noon [1], whatever [9] says.\n-# `[1] @everyone.md, Ferry › Winter`");
    assert_eq!(answer.flags & SUPPRESS_EMBEDS, SUPPRESS_EMBEDS);
    let request = s.prompt().await;
    assert!(
        request.last().contains("[1] @everyone.md, Ferry › Winter\n    The ferry leaves only at noon."),
        "{}",
        request.last()
    );
    assert!(!request.system.contains("noon") && !request.text().contains(SECRET));
    s.bob.uses_menu("Why?", &answer).answer().await.saying("[2] `@everyone.md, Ferry › Summer`");
    s.end().await;
}

#[tokio::test]
async fn small_talk_brings_nothing_and_a_follow_up_goes_on_from_the_line_before() {
    let s = start().await;
    add(&s, "handbook.md", format!("{HANDBOOK}\n# Manners\n\nWish everybody a good morning."), "").await;
    assert!(!cue_for(&s, &s.alice, "@Lingfeng good morning, everybody!").await.contains(PASSAGES_HEADING));
    cue_for(&s, &s.alice, "@Lingfeng when does the ferry leave?").await;
    assert!(cue_for(&s, &s.alice, "@Lingfeng and in winter?").await.contains("[1] handbook.md, Ferry › Winter"));
    s.end().await;
}

#[tokio::test]
async fn citations_follow_a_reroll_and_an_edit_and_outlast_a_reroll_that_fails() {
    let s = start().await;
    add(&s, "handbook.md", HANDBOOK, "").await;
    s.model.queue("Noon [1].");
    s.alice.says("@Lingfeng when does the ferry leave in winter?");
    let answer = s.room.hears("Lingfeng").await;
    s.model.queue("Hourly [2].");
    s.alice.uses_menu("Reroll", &answer).answer().await;
    let rerolled = "Hourly [2].\n-# `[2] handbook.md, Ferry › Summer`";
    s.room.until("the reroll", |it| it.text == rerolled).await;

    s.model.queue(Reply::status(401, json!({"error": {"message": "Bad key"}})));
    s.alice.uses_menu("Reroll", &answer).answer().await;
    s.room.notice().await.saying("could not answer");
    assert_eq!(s.room.current(&answer).text, rerolled);
    assert_eq!(s.room.current(&answer).flags & SUPPRESS_EMBEDS, SUPPRESS_EMBEDS);

    let form = s.admin.uses_menu("Edit", &answer).form().await;
    s.admin.submits(&form, &[("text", "Noon, then [1].")]).answer().await;
    assert_eq!(s.room.current(&answer).text, "Noon, then [1].\n-# `[1] handbook.md, Ferry › Winter`");
    s.end().await;
}

#[tokio::test]
async fn a_passage_that_trips_moderation_costs_only_the_passages() {
    let s = start().await;
    add(&s, "handbook.md", HANDBOOK, "").await;
    let refusal = json!({"error": {"code": "data_inspection_failed", "message": "Input data may contain inappropriate content."}});
    s.model.respond(move |it| if it.text().contains(SECRET) { Reply::status(400, &refusal) } else { "Indeed.".into() });
    cue_for(&s, &s.alice, "@Lingfeng hello").await;
    s.bob.says("An innocent aside.");
    cue_for(&s, &s.alice, ASKING).await;
    assert_eq!(s.database.number("SELECT COUNT(*) FROM lines WHERE withheld = 1").await, 0);
    s.end().await;
}

#[tokio::test]
async fn an_attached_document_is_read_whole_or_else_where_it_fits_the_question() {
    let s = start().await;
    s.alice.attaches(ASKING, "note.docx", documents::docx(&["It opens with saffron."]));
    s.room.hears("Lingfeng").await;
    assert!(s.prompt().await.last().contains("It opens with saffron."));

    let filler = "Tea is good for all who drink it slowly. ".repeat(20);
    let mut pages = vec![filler.as_str(); 60];
    pages[41] = "The cellar key is under the blue jar.";
    s.alice.attaches("@Lingfeng where is the cellar key?", "house.pdf", documents::pdf(&pages));
    s.room.notice().await.saying("`house.pdf` is too long").saying("of its 60 passages");
    s.room.hears("Lingfeng").await;
    assert!(s.prompt().await.last().contains("(page 42) The cellar key is under the blue jar."));

    s.alice.attaches("@Lingfeng and this?", "photo.pdf", documents::scanned_pdf());
    s.room.notice().await.saying("scan");
    s.room.hears("Lingfeng").await;
    assert_eq!(rows(&s, "documents").await, 0);
    s.end().await;
}
