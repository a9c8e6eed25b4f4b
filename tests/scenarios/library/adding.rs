//! `/library add`, `list` and `remove`.

use axum::Router;
use axum::response::Html;
use serde_json::json;
use tokio::net::TcpListener;

use super::*;
use crate::support::documents;

#[tokio::test]
async fn each_format_is_added_and_found_with_its_place() {
    let s = start().await;
    let files = [
        ("rules.pdf", documents::pdf(&["Welcome.", "A goblin fears fire."]), "goblin", "rules.pdf, page 2"),
        ("规则.pdf", documents::pdf(&["渡船在冬天只有中午开。"]), "渡船", "规则.pdf, page 1"),
        ("staff.docx", documents::docx(&["# Leave", "Cooks rest on Mondays."]), "cooks", "staff.docx, Leave"),
        ("tale.epub", documents::epub(&[("The Mill", "A heron stood there.")]), "heron", "tale.epub, The Mill"),
        ("log.json", br#"{"entries": [{"text": "harbour tolls"}]}"#.to_vec(), "tolls", "log.json"),
        ("prices.json", br#"{"oolong": 12}"#.to_vec(), "oolong", "prices.json"),
    ];
    for (name, bytes, query, place) in files {
        add(&s, name, bytes, "").await.saying(&format!("Added `{name}`")).saying("Known to: every persona");
        assert!(s.bob.runs(&format!("/library search query:{query}")).answer().await.saying(place).is_private());
    }
    s.bob.runs("/library search query:submarine").answer().await.saying("No passage");
    s.admin.runs("/library list").answer().await.saying("`staff.docx`");
    assert_eq!(s.admin.completes("/library remove name:ru").suggestions().await, ["rules.pdf"]);
    s.end().await;
}

#[tokio::test]
async fn a_refused_file_names_its_cause_and_leaves_the_one_of_its_name() {
    let s = start().await;
    let whole = documents::pdf(&["The vault opens with the password saffron."]);
    add(&s, "rules.pdf", &whole, "").await;
    let refused = [
        ("rules.pdf", documents::scanned_pdf(), "scan"),
        ("rules.pdf", documents::encrypted_pdf(), "password"),
        ("rules.pdf", whole[..whole.len() / 2].to_vec(), "cut"),
        ("bomb.docx", documents::zip_bomb(), "unpack"),
        ("world.toml", b"[[lore]]\nconstant = true\ncontent = 'It".to_vec(), "looks like a lorebook"),
        ("world.json", br#"{"entries": [{"keys": ["ferry"], "content": "It"#.to_vec(), "looks like a lorebook"),
    ];
    for (name, bytes, cause) in refused {
        assert!(!add(&s, name, bytes, "").await.saying(cause).text.contains("Added"));
    }
    add(&s, "rules.pdf", &whole, "persona:Nobody").await.saying("no persona called `Nobody`");
    s.admin.runs("/library add").answer().await.saying("either `file` or `url`");
    assert_eq!([rows(&s, "documents").await, rows(&s, "passages").await], [1, 1]);
    assert!(cue_for(&s, &s.alice, ASKING).await.contains(SECRET));
    s.end().await;
}

#[tokio::test]
async fn only_admins_change_or_list_it() {
    let s = start().await;
    add(&s, "plot.md", HANDBOOK, "").await;
    let file = s.alice.uploads("mine.md", "Alice is queen.");
    for command in [&format!("/library add file:{file}"), "/library list", "/library remove name:plot.md"] {
        s.alice.runs(command).answer().await.saying("Manage Server");
    }
    assert_eq!(s.alice.completes("/library remove name:p").suggestions().await, [""; 0]);
    assert_eq!(s.database.texts("SELECT name FROM documents").await, ["plot.md"]);
    s.end().await;
}

#[tokio::test]
async fn replacing_and_removing_leave_no_word_of_the_old_document() {
    let mut s = start().await;
    add(&s, "Handbook.md", HANDBOOK, "").await;
    s.model.queue("It is known [1].");
    s.alice.says(ASKING);
    let answer = s.room.hears("Lingfeng").await;
    add(&s, "Handbook.md", HANDBOOK, "").await.saying("is there already");
    add(&s, "Handbook.md", HANDBOOK.replace(SECRET, "ginger"), "").await.saying("replaces the earlier");
    assert_eq!(s.database.places_holding(SECRET).await, [""; 0]);
    s.alice.uses_menu("Why?", &answer).answer().await.saying("removed or replaced");
    s.restart().await;
    assert!(cue_for(&s, &s.alice, ASKING).await.contains("ginger"));

    s.admin.runs("/library remove name:handbook.md").answer().await.saying("Removed `Handbook.md`");
    assert!(!cue_for(&s, &s.alice, ASKING).await.contains(PASSAGES_HEADING));
    for words in ["ginger", "Handbook"] {
        assert_eq!(s.database.places_holding(words).await, [""; 0]);
    }
    s.admin.runs("/library remove name:handbook.md").answer().await.saying("no document called");
    s.end().await;
}

#[tokio::test]
async fn a_full_library_refuses_more_but_still_replaces() {
    let s = start().await;
    add(&s, "first.md", "Tea.", "").await;
    let other = "INSERT INTO documents (id, collection, name, added_at, passages, embedded_by, embedded)
                 SELECT 1, collection, 'large.pdf', 1, 99997, '', 0 FROM documents";
    s.database.execute(other).await;
    add(&s, "second.md", HANDBOOK, "").await.saying("room for 2 more of the 100,000");
    add(&s, "first.md", chapters(3), "").await.saying("replaces the earlier");
    s.end().await;
}

#[tokio::test]
async fn what_a_crash_left_half_written_is_never_found_and_is_swept_up() {
    let mut s = start().await;
    add(&s, "handbook.md", HANDBOOK, "").await;
    s.kill().await;
    s.database.execute("UPDATE documents SET name = NULL, added_at = 1").await;
    s.launch().await;
    s.bob.runs("/library search query:vault").answer().await.saying("No passage");
    crate::memory::until_stored(&s, "SELECT COUNT(*) FROM documents", 0).await;
    assert_eq!(rows(&s, "passages").await, 0);
    s.end().await;
}

#[tokio::test]
async fn a_page_is_added_by_its_address_unless_that_is_private() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let site = Router::new().fallback(|| async { Html("<h1>Vault</h1><p>It opens with <b>saffron</b>.</p>") });
    tokio::spawn(axum::serve(listener, site).into_future());
    let (mut s, command) = (start().await, format!("/library add url:http://{address}/wiki/rules"));
    s.admin.runs(&command).answer().await.saying("not read");
    assert_eq!(rows(&s, "documents").await, 0);

    s.set("FETCH_ALLOW", address);
    s.restart().await;
    s.admin.runs(&command).answer().await.saying("Added `127.0.0.1/wiki/rules`");
    assert!(cue_for(&s, &s.alice, ASKING).await.contains("It opens with saffron."));
    s.end().await;
}

#[tokio::test]
async fn a_lorebook_becomes_lore_for_every_persona_in_its_scope() {
    let s = start().await;
    let book = json!({"entries": [
        {"comment": "Ferry", "key": ["ferry"], "content": "{{char}} knows that it leaves at noon."},
        {"comment": "Sky", "constant": true, "content": "There are two moons."},
        {"comment": "Lost", "key": [], "content": "No key calls this."},
    ]});
    add(&s, "world.json", book.to_string(), "").await.saying("as a world book").saying("Lost");
    assert!(!cue_for(&s, &s.alice, "@Boyu when is noon?").await.contains("leaves at noon"));
    assert!(s.model.requests()[0].system.contains("There are two moons."));
    s.alice.says("@Haotian the ferry!");
    let answer = s.room.hears("Haotian").await;
    assert!(s.model.requests()[1].last().contains("Haotian knows that it leaves at noon."));
    s.alice.uses_menu("Why?", &answer).answer().await.saying("world.json, Ferry");

    add(&s, "world.json", book.to_string(), "persona:Boyu").await;
    assert!(!cue_for(&s, &s.alice, "@Haotian the ferry again!").await.contains("leaves at noon"));
    s.alice.says("@Boyu the ferry!");
    let answer = s.room.hears("Boyu").await;
    assert!(!s.alice.uses_menu("Why?", &answer).answer().await.text.contains("Ferry"));
    s.admin.uses_menu("Why?", &answer).answer().await.saying("world.json, Ferry");
    s.end().await;
}
