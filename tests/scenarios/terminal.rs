//! `teahouse chat`, fed through a pipe.

use crate::support::{Reply, Scenario};

async fn echoing() -> Scenario {
    let s = Scenario::prepare().await;
    s.model.respond(|request| format!("I read {} messages.", request.messages.len()));
    s
}

#[tokio::test]
async fn with_no_token_the_bare_command_points_to_discord_and_opens_the_room() {
    let mut s = echoing().await;
    s.unset("DISCORD_TOKEN");
    let chat = s.run(&[], "@Lingfeng whom do you suspect?\n").await;
    assert_eq!(chat.stdout, "Lingfeng: I read 1 messages.\n");
    assert!(chat.status.success() && chat.stderr.contains("teahouse setup"));
    s.end().await;
}

#[tokio::test]
async fn a_line_with_no_mention_goes_to_the_last_speaker_or_else_the_first() {
    let s = echoing().await;
    let chat = s.run(&["chat"], "\u{FEFF}hello\r\n\r\n请问@浩天你好\r\nand then?\r\nexit\r\nnever read\r\n").await;
    assert_eq!(chat.stdout, "Lingfeng: I read 1 messages.\nHaotian: I read 1 messages.\nHaotian: I read 3 messages.\n");
    s.end().await;
}

#[tokio::test]
async fn the_next_line_waits_until_a_chain_of_personas_is_over() {
    let s = Scenario::prepare().await;
    for reply in ["Ask @Boyu.", "It was the adviser!", "You are welcome."] {
        s.model.queue(reply);
    }
    let chat = s.run(&["chat"], "@Lingfeng who?\nthanks\n").await;
    assert_eq!(chat.stdout, "Lingfeng: Ask @Boyu.\nBoyu: It was the adviser!\nBoyu: You are welcome.\n");
    s.end().await;
}

#[tokio::test]
async fn only_a_named_room_is_remembered() {
    let s = echoing().await;
    let remembers = async |arguments: &[&str], secret: &str| {
        s.run(arguments, &format!("{secret}\n")).await;
        s.run(arguments, "what was it?\n").await;
        s.model.take_requests()[1].text().contains(secret)
    };
    assert!(remembers(&["chat", "--room", "茶室"], "jade seal").await);
    assert!(!remembers(&["chat"], "purple heron").await);
    s.run(&["chat", "--room", "another"], "what was it?\n").await;
    assert!(!s.model.take_requests()[0].text().contains("jade seal"));
    s.end().await;
}

#[tokio::test]
async fn on_an_open_floor_a_mention_jumps_the_rotation_and_exit_closes_it() {
    let s = echoing().await;
    let chat = s.run(&["chat", "--open-floor"], "good evening\n@Haotian and you?\ngo on\nexit\n").await;
    let said: Vec<_> = chat.stdout.lines().filter_map(|line| line.split_once(": ")).collect();
    let speakers: Vec<_> = said.iter().map(|(name, _)| *name).filter(|name| *name != "Present").collect();
    assert_eq!(speakers, ["Host", "Lingfeng", "Haotian", "Boyu", "Host"]);
    assert!(chat.stdout.contains("User has closed the floor"));
    s.end().await;
}

#[tokio::test]
async fn escape_codes_reach_neither_output() {
    let s = Scenario::prepare().await;
    s.write("personas/ada.toml", "name = \"Ada\"\nprompt = \"You are Ada.\"\n");
    s.model.queue("Look\u{1b}[2J here\u{9b}31m.");
    s.model.queue(Reply::status(400, "{\"error\":{\"message\":\"bad \\u001b[2J\"}}"));
    let chat = s.run(&["chat"], "one\ntwo\n").await;
    assert!(chat.stdout.starts_with("Ada: Look") && chat.stderr.contains("Ada could not answer"));
    assert!(!(chat.stdout + &chat.stderr).contains(['\u{1b}', '\u{9b}']));
    s.end().await;
}

#[tokio::test]
async fn the_room_takes_slash_commands_and_any_other_line_is_talk() {
    let s = Scenario::prepare().await;
    for reply in ["First try.", "Second try.", "A folder."] {
        s.model.queue(reply);
    }
    let typed = "/why\n/help\n/cast\n@Boyu remember quinces\n/reroll\n/why\n/usage\n/new a ferry\n/usr/bin\n";
    let finished = s.run(&["chat"], typed).await;
    for note in ["Nothing has been said", "/reroll", "@Haotian", "Boyu was called on", "By persona"] {
        assert!(finished.stderr.contains(note), "no {note:?} in {}", finished.stderr);
    }
    assert!(finished.stdout.contains("Second try."), "{}", finished.stdout);
    let last = s.model.requests()[2].text();
    assert!(last.contains("a ferry") && last.contains("/usr/bin") && !last.contains("quinces"), "{last}");
    s.end().await;
}
