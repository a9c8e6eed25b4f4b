//! Forbidden words and links, in every place where a model's words can show.

use std::time::Duration;

use serde_json::json;

use super::{run, with_log};
use crate::support::{Gate, Message, Reply, Room, Scenario};

/// Looks at every version of every message of ours, with its author's name and its files.
fn assert_never_shown(room: &Room, word: &str) {
    let ours: Vec<_> = room.messages().into_iter().filter(Message::is_ours).collect();
    assert!(!ours.is_empty());
    for message in ours {
        let files = message.files.iter().map(|file| format!("{} {}", file.name, String::from_utf8_lossy(&file.bytes)));
        let versions = message.versions.iter().map(|(_, text)| text.clone());
        for text in versions.chain(files).chain([message.author.name.clone(), room.name()]) {
            assert!(!text.to_lowercase().contains(word), "{word} shows in {text:?}");
        }
    }
}

#[tokio::test]
async fn a_word_or_a_link_shows_in_no_draft_and_the_log_is_told_once() {
    let s = Scenario::start().await;
    let log = with_log(&s, "words:grog，赌博 links:false").await;
    let gate = Gate::new();
    let start = Reply::text("Have some GR").pause(Duration::from_millis(50)).then("OG").hold(&gate);
    s.model.queue(start.then(", no 赌\u{200B}博, see https://tavern.example/menu."));
    s.alice.says("@Boyu a drink?");
    assert!(!s.room.sees_writing("Boyu").await.text.contains("GR"));
    gate.release();
    let answer = s.room.hears("Boyu").await.saying("Have some ████, no █\u{200B}█, see ███.");
    log.notice().await.saying(&answer.id.to_string()).saying("a listed word, a link").saying(&s.alice.mention());
    for room in [&s.room, &log] {
        assert_never_shown(room, "grog");
    }

    run(&s.admin, "/teahouse moderation clear:words links:true").await;
    log.notice().await;
    s.model.queue("Grog it is: https://tavern.example");
    s.alice.says("@Boyu again");
    s.room.hears("Boyu").await.saying("Grog it is: https://tavern.example");
    s.end().await;
}

#[tokio::test]
async fn greetings_small_print_sheets_and_why_are_covered() {
    let s = Scenario::start().await;
    run(&s.admin, "/teahouse moderation words:grog").await;
    let card = s.admin.uploads("grim.toml", "name = 'Grim'\nprompt = 'p'\ngreeting = 'Grog, anybody?'");
    run(&s.admin, &format!("/persona import file:{card}")).await;
    run(&s.admin, "/persona edit name:Grim tools:sheet").await;
    run(&s.admin, "/scene cast add:Grim").await;
    s.room.hears("Grim").await.saying("████, anybody?");

    s.model.queue(Reply::call("sheet", json!({"who": "Alice", "key": "pack", "set": "grog"})));
    s.model.queue("Noted.");
    s.alice.says("@Grim one for the road");
    let answer = s.room.hears("Grim").await.saying("████");
    for shown in [run(&s.alice, "/sheet").await, s.alice.uses_menu("Why?", &answer).answer().await] {
        assert!(!shown.saying("████").text.contains("grog"));
    }
    assert_never_shown(&s.room, "grog");
    s.end().await;
}

#[tokio::test]
async fn a_teams_thread_roles_questions_and_files_are_covered() {
    let s = Scenario::start().await;
    run(&s.admin, "/teahouse moderation words:grog").await;
    s.model.respond(|request| match request.text() {
        text if text.contains("Cast three advisers") => "Grog Seller: profit\nPriest: souls\nGuard: peace",
        text if text.contains("Client: the role") => "Expert: Brewer\nClient: Grog Lover",
        text if text.contains("Vote: the name") => "More grog.\nVote: Priest",
        text if text.contains("only instruct") => "Instruction: Price the grog.\nInput: None",
        text if text.contains("Next request.") => "Solution:\ngrog.py\n```python\nprint('grog')\n```\nNext request.",
        _ => "Sell grog.",
    });
    let mut earlier = 0;
    for command in
        ["/panel question:Should we sell grog?", "/roleplay task:Sell grog code:Python rounds:1 critic:false"]
    {
        run(&s.alice, command).await;
        let thread = s.room.thread_after(earlier).await;
        thread.until("the result's files", |message| !message.files.is_empty()).await;
        assert!(thread.messages().iter().any(|message| message.author.name.contains('█')));
        assert_never_shown(&thread, "grog");
        s.discord.settle(crate::support::QUIET).await;
        thread.skip();
        earlier = thread.id;
    }
    s.end().await;
}
