//! `@all` and `/scene mode`.

use super::run;
use crate::support::{Reply, Route, Scenario};

async fn lively() -> Scenario {
    let s = Scenario::start_with(&[("USER_TIME_TO_SPEAK", "0.05")]).await;
    run(&s.admin, "/scene mode mode:lively").await.saying("lively");
    s
}

#[tokio::test]
async fn all_calls_the_cast_unless_a_persona_has_that_name() {
    let s = Scenario::start().await;
    s.model.respond(|_| "Here.");
    for line in ["@all roll call", "＠大家好"] {
        s.alice.says(line);
        for name in ["Lingfeng", "Boyu", "Haotian"] {
            s.room.hears(name).await;
        }
    }
    s.alice.says("@Allen, and `@all`");
    s.room.stays_quiet().await;

    for name in ["P1", "P2", "P3 aliases:all"] {
        run(&s.admin, &format!("/persona add name:{name} prompt:A guest.")).await;
    }
    s.bob.says("@all");
    s.room.hears("P3").await;
    s.bob.says("@大家");
    for name in ["Lingfeng", "Boyu", "Haotian", "P1", "P2"] {
        s.room.hears(name).await;
    }
    s.room.stays_quiet().await;
    s.end().await;
}

#[tokio::test]
async fn a_name_wakes_its_persona_only_once_the_mode_says_so_and_after_a_restart() {
    let mut s = Scenario::start().await;
    s.model.respond(|_| "Yes?");
    s.alice.says("@Haotian where is Boyu?");
    s.room.hears("Haotian").await;
    s.room.stays_quiet().await;
    run(&s.admin, "/scene mode mode:names").await;
    s.restart().await;

    s.alice.says("I ask boyu for tea");
    let answer = s.room.hears("Boyu").await;
    s.alice.uses_menu("Why?", &answer).answer().await.saying("their name was said");
    s.alice.says("我去找凌风聊聊");
    s.room.hears("Lingfeng").await;
    for line in ["Boyus and `Boyu`", "> Boyu said so", "<@Bob> do you trust Boyu?", "*sits down*"] {
        s.alice.says(line);
    }
    s.room.stays_quiet().await;
    s.end().await;
}

#[tokio::test]
async fn an_action_gets_one_reaction_and_two_people_are_left_alone() {
    let s = lively().await;
    run(&s.admin, "/persona add name:Grim prompt:You sell ale in a tavern.").await;
    s.model.queue("Two coppers. Right, @Boyu?");
    let order = s.alice.says("*slams a coin down* One ale.");
    s.room.hears("Grim").await.saying("Two coppers");
    assert!(s.prompt().await.last().contains("only the word PASS"));

    s.bob.replies(&order, "Make it two");
    s.room.stays_quiet().await;
    for line in ["<@Bob> you are paying", "Bob, your purse!"] {
        s.alice.says(line);
        s.room.stays_quiet().await;
    }
    assert_eq!(s.model.requests().len(), 1);
    s.end().await;
}

#[tokio::test]
async fn a_persona_that_declines_or_fails_unasked_leaves_no_trace() {
    let s = lively().await;
    for (reply, why) in [
        (Reply::chunks(["PA", "SS"]), "nothing to say"),
        (Reply::empty(), "nothing to say"),
        (Reply::status(402, "{}"), "Lingfeng"),
    ] {
        s.model.queue(reply);
        let line = s.alice.says("brb");
        s.prompt().await;
        s.room.stays_quiet().await;
        s.alice.uses_menu("Why?", &line).answer().await.saying(why);
    }
    assert!(s.room.webhooks().is_empty() && s.discord.requests_to(Route::Typing).is_empty());
    s.end().await;
}

#[tokio::test]
async fn a_members_roll_goes_to_whoever_rolls_the_dice() {
    let s = lively().await;
    run(&s.admin, "/persona add name:Keeper prompt:You run the game. tools:roll").await;
    s.model.queue("The lock gives.");
    run(&s.alice, "/roll dice:d20").await;
    s.room.hears("Keeper").await;
    s.end().await;
}

#[tokio::test]
async fn the_world_book_in_the_manual_is_lore_from_the_first_line() {
    let s = Scenario::start().await;
    let book = include_str!("../../../docs/game.md").split("```toml").nth(1).unwrap().split("```").next().unwrap();
    run(&s.admin, &format!("/library add file:{}", s.admin.uploads("saltmarsh.toml", book.to_owned()))).await;
    for (line, knows_prices) in [("@Boyu set the scene", false), ("@Boyu one stew", true)] {
        s.model.queue("Rain.");
        s.alice.says(line);
        s.room.hears("Boyu").await;
        let prompt = s.prompt().await.text();
        assert!(prompt.contains("Odo Fenn") && !prompt.contains("saltmarsh.toml"), "{prompt}");
        assert_eq!(prompt.contains("one silver"), knows_prices);
    }
    s.end().await;
}
