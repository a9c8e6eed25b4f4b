//! The date that models are told.

use crate::support::{Reply, Scenario};

fn date() -> String {
    let date = time::UtcDateTime::now().date();
    format!("{} {date} (UTC)", date.weekday())
}

#[tokio::test]
async fn chat_and_roleplay_have_the_date_in_the_cue_and_not_in_the_fixed_text() {
    let s = Scenario::start().await;
    let before = date();
    s.model.queue("Good evening.");
    s.alice.says("@Lingfeng hello");
    s.room.hears("Lingfeng").await;
    let chat = s.prompt().await;

    s.model.queue(Reply::text("Instruction: ").stall());
    let run = s.spawn(
        &[
            "roleplay",
            "--task",
            "Plan a rose night",
            "--assistant",
            "Cook",
            "--user",
            "Owner",
            "--specify",
            "false",
            "--ask=false",
        ],
        &[],
    );
    let roleplay = s.prompt().await;
    drop(run);

    // Midnight may have passed meanwhile.
    let has_date = |text: &str| text.contains(&before) || text.contains(&date());
    for request in [chat, roleplay] {
        assert!(has_date(request.last()) && !has_date(&request.system), "{}", request.text());
    }
    s.end().await;
}
