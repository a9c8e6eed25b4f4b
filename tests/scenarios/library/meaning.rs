//! Search by meaning: embedding behind the conversation, and what happens when that is cut off or fails.

use std::time::Duration;

use super::*;
use crate::memory::until_stored;

const BY_MEANING: &str = "@Lingfeng cellar passphrase?";

async fn with_embeddings(settings: &[(&str, &str)]) -> Scenario {
    let mut s = Scenario::prepare().await;
    s.embed_with("vectors");
    for (name, value) in settings {
        s.set(name, value);
    }
    s.model.treat_as_same("cellar", "vault");
    s.model.treat_as_same("passphrase", "password");
    launch(s).await
}

#[tokio::test]
async fn words_work_at_once_and_meaning_follows_and_is_booked() {
    let s = with_embeddings(&[]).await;
    s.model.stall_embeddings_from(0);
    add(&s, "handbook.md", HANDBOOK, "").await;
    assert!(cue_for(&s, &s.alice, ASKING).await.contains(SECRET));
    s.admin.runs("/library list").answer().await.saying("0 of them searchable by meaning");
    s.model.recover_embeddings();
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 4).await;
    assert!(cue_for(&s, &s.alice, BY_MEANING).await.contains(SECRET));
    s.admin.runs("/teahouse usage").answer().await.saying("Search by meaning");
    s.admin.runs("/library remove name:handbook.md").answer().await;
    assert_eq!(rows(&s, "passage_vectors").await, 0);
    s.end().await;
}

#[tokio::test]
async fn a_call_that_is_given_up_is_booked_and_one_that_is_turned_away_is_not() {
    let mut s = with_embeddings(&[]).await;
    let bobs = format!("member_spending WHERE member = {}", s.bob.id);
    add(&s, "handbook.md", HANDBOOK, "").await;
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 4).await;
    s.model.fail_embeddings_from(0, 503);
    s.bob.runs("/library search query:vault").answer().await.saying(SECRET);
    s.restart().await;
    assert_eq!(rows(&s, &bobs).await, 0);

    s.model.stall_embeddings_from(0);
    s.bob.runs("/library search query:vault").answer().await.saying(SECRET);
    s.terminate().await;
    assert_eq!(rows(&s, &bobs).await, 1);
    s.end().await;
}

#[tokio::test]
async fn embedding_counts_against_the_caps_and_leaves_half_of_them_to_the_conversation() {
    let mut s = with_embeddings(&[("DAILY_TOKEN_LIMIT", "1000000")]).await;
    let spend = |tokens| format!("UPDATE spending SET input = {tokens} WHERE persona = 'part:embedding'");
    add(&s, "handbook.md", HANDBOOK, "").await;
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 4).await;
    s.bob.runs("/library search query:cellar").answer().await.saying(SECRET);
    s.terminate().await;
    assert_eq!(rows(&s, &format!("member_spending WHERE member = {}", s.bob.id)).await, 1);

    s.database.execute(&spend(500_000)).await;
    s.launch().await;
    add(&s, "long.md", chapters(3), "").await;
    s.until_logged("Half of a cap is spent").await;
    assert!(cue_for(&s, &s.alice, BY_MEANING).await.contains(SECRET));
    assert_eq!(rows(&s, "passage_vectors").await, 4);

    s.terminate().await;
    s.database.execute(&spend(1_000_000)).await;
    s.launch().await;
    let calls = s.model.embedded().len();
    s.alice.says(BY_MEANING);
    s.room.notice().await.saying("It resets");
    s.bob.runs("/library search query:vault").answer().await.saying(SECRET);
    assert_eq!(s.model.embedded().len(), calls);
    s.end().await;
}

#[tokio::test]
async fn the_operators_documents_count_against_the_total_alone() {
    let mut s = Scenario::prepare().await;
    s.embed_with("vectors");
    s.write("long.md", chapters(45));
    s.set("DAILY_TOKEN_LIMIT", 1);
    s.set("TOTAL_DAILY_TOKEN_LIMIT", 1);
    let capped = s.run(&["library", "add", "long.md"], "").await;
    assert!(!capped.status.success() && capped.stderr.contains("a cap on spending"), "{capped:?}");
    assert_eq!(rows(&s, "passage_vectors").await, 10);
    s.unset("TOTAL_DAILY_TOKEN_LIMIT");
    assert!(s.run(&["library", "add", "long.md"], "").await.status.success());
    assert_eq!(rows(&s, "passage_vectors").await, 45);
    s.end().await;
}

#[tokio::test]
async fn embedding_resumes_after_a_kill_and_starts_over_for_another_model() {
    let mut s = with_embeddings(&[]).await;
    s.model.stall_embeddings_from(3);
    add(&s, "long.md", chapters(95), "").await;
    s.model.until_embedding_request(3).await;
    s.kill().await;
    assert_eq!(rows(&s, "passage_vectors").await, 30);
    s.model.recover_embeddings();
    s.launch().await;
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 95).await;
    let first_ones = |s: &Scenario| s.model.embedded().iter().filter(|text| text.contains("keeper29 ")).count();
    assert_eq!(first_ones(&s), 1);

    s.embed_with("better");
    s.restart().await;
    until_stored(&s, "SELECT COUNT(*) FROM documents WHERE embedded = 95 AND embedded_by LIKE '%better%'", 1).await;
    assert_eq!((first_ones(&s), rows(&s, "passage_vectors").await), (2, 95));
    s.end().await;
}

#[tokio::test]
async fn the_operators_command_goes_on_from_where_a_kill_left_it() {
    let mut s = Scenario::prepare().await;
    s.embed_with("vectors");
    s.write("long.md", chapters(45));
    s.model.stall_embeddings_from(2);
    let adding = s.spawn(&["library", "add", "long.md"], &[]);
    s.model.until_embedding_request(2).await;
    adding.kill().await;
    s.model.recover_embeddings();
    assert!(s.run(&["library", "add", "long.md"], "").await.status.success());
    assert_eq!(rows(&s, "passage_vectors").await, 45);
    assert_eq!(s.model.embedded().iter().filter(|text| text.contains("keeper19 ")).count(), 1);
    s.end().await;
}

#[tokio::test]
async fn a_model_that_fails_leaves_search_by_words_and_is_logged() {
    let s = with_embeddings(&[]).await;
    add(&s, "handbook.md", HANDBOOK, "").await;
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 4).await;
    s.model.fail_embeddings_from(0, 500);
    assert!(cue_for(&s, &s.alice, ASKING).await.contains(SECRET));
    s.until_logged("search is by words alone").await;
    s.end().await;
}

#[tokio::test]
async fn a_passage_that_the_model_refuses_holds_up_no_other_and_is_found_by_words() {
    let s = with_embeddings(&[]).await;
    s.model.refuse_to_embed("noon");
    add(&s, "handbook.md", HANDBOOK, "").await;
    until_stored(&s, "SELECT COUNT(*) FROM passage_vectors", 4).await;
    s.until_logged("refuses one text").await;
    assert!(cue_for(&s, &s.alice, BY_MEANING).await.contains(SECRET));
    assert!(cue_for(&s, &s.alice, "@Lingfeng when does the ferry leave in winter?").await.contains("at noon"));
    s.alice.runs("/privacy show").answer().await.saying("vectors");
    s.end().await;
}

#[tokio::test]
async fn an_old_line_is_recalled_by_meaning_until_it_is_deleted_or_forgotten() {
    let s = with_embeddings(&[("LLM_CONTEXT_TOKENS", "3000")]).await;
    cue_for(&s, &s.admin, "@Lingfeng hello").await;
    let told = s.alice.says("Vault password: saffron");
    s.bob.says("Vault password: ginger");
    for number in 0..40 {
        s.admin.says(&format!("Filler {number}. ").repeat(30));
    }
    cue_for(&s, &s.admin, "@Boyu hello").await;
    let secrets = "SELECT COUNT(*) FROM line_vectors JOIN lines ON id = line WHERE text LIKE 'Vault%'";
    until_stored(&s, secrets, 2).await;
    let cue = cue_for(&s, &s.admin, BY_MEANING).await;
    assert!(cue.contains("Alice: Vault password: saffron") && cue.contains("ginger"), "{cue}");

    s.alice.deletes(&told);
    s.bob.runs("/privacy forget").answer().await;
    let cue = cue_for(&s, &s.admin, "@Boyu cellar passphrase?").await;
    assert!(!cue.contains(SECRET) && !cue.contains("ginger"), "{cue}");
    for table in ["line_vectors", "terms"] {
        assert_eq!(rows(&s, &format!("{table} WHERE line NOT IN (SELECT id FROM lines)")).await, 0);
    }
    s.end().await;
}

#[tokio::test]
#[ignore = "downloads the built-in embedding model"]
async fn the_built_in_model_finds_an_english_passage_for_a_chinese_question() {
    let mut s = Scenario::prepare().await;
    s.embed_with_builtin();
    s.write("handbook.md", HANDBOOK);
    let added = s.spawn(&["library", "add", "handbook.md"], &[]).finish_within(Duration::from_mins(15)).await;
    assert!(added.status.success(), "{added:?}");
    let search = s.spawn(&["library", "search", "--top", "1", "金库的密码是什么？"], &[]);
    let found = search.finish_within(Duration::from_mins(5)).await;
    assert!(found.stdout.contains(SECRET), "{found:?}");
    s.end().await;
}
