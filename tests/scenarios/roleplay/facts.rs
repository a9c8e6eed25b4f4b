//! What a team is given: answers to its questions, a file, the channel's talk, the library, and a persona's own knowledge.

use super::*;
use crate::support::discord::Overwrite;
use crate::support::{Permissions, SUPPRESS_EMBEDS, documents};

const QUESTIONS: &str = "Sure!\n1. What is the budget?\n2. Which city?";

async fn is_asked(s: &Scenario) -> (Room, Message) {
    s.model.queue(QUESTIONS);
    let thread = opens(&s.alice, &ROSE_NIGHT.replace(" ask:false", "")).await;
    let questions = thread.message_saying("1. What is the budget?\n2. Which city?").await;
    assert_eq!((questions.button_labels(), &questions.notified.users), (vec!["Skip"], &[s.alice.id].into()));
    s.has_heard(&thread).await;
    (thread, questions)
}

fn all_prompts_hold(s: &Scenario, words: &str) -> bool {
    s.model.requests().iter().all(|request| request.text().contains(words))
}

#[tokio::test]
async fn the_work_waits_for_the_starters_answer_even_through_a_crash() {
    let mut s = Scenario::start().await;
    let (thread, questions) = is_asked(&s).await;
    s.bob.at(&thread).says("A million, surely");
    s.bob.presses("Skip", &questions).answer().await.saying("Only the member who started");
    s.kill().await;
    s.launch().await;
    s.has_heard(&thread).await;
    assert_eq!(s.model.take_requests().len(), 1);

    s.kill().await;
    s.alice.at(&thread).says("$500, in Leeds");
    s.queue_rounds(1..=1);
    s.queue_ending();
    s.launch().await;
    let closing = thread.closing().await;
    assert!(all_prompts_hold(&s, "$500, in Leeds") && all_prompts_hold(&s, "Which city?"));
    assert!(thread.current(&questions).button_labels().is_empty());
    assert!(closing.file("transcript.md").text().contains("- Which city?"));
    assert_eq!(thread.messages().iter().filter(|it| it.text.contains("Which city?")).count(), 1);
    s.end().await;
}

#[tokio::test]
async fn skip_or_two_minutes_of_silence_start_the_work() {
    let mut s = Scenario::start().await;
    let (thread, questions) = is_asked(&s).await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    s.alice.presses("Skip", &questions);
    thread.closing().await;

    let (thread, _) = is_asked(&s).await;
    s.terminate().await;
    let state = s.database.texts(&format!("SELECT state FROM roleplays WHERE hub = {}", thread.id)).await.remove(0);
    let until = serde_json::from_str::<serde_json::Value>(&state).unwrap()["questions"]["until"].as_u64().unwrap();
    s.database.execute(&format!("UPDATE roleplays SET state = REPLACE(state, '{until}', '{}')", until - 118_000)).await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    s.launch().await;
    thread.closing().await;
    s.end().await;
}

#[tokio::test]
async fn piped_input_is_asked_but_never_waited_for_and_a_file_and_a_room_are_read() {
    let s = Scenario::prepare().await;
    s.model.queue("Noted.");
    assert!(s.run(&["chat", "--room", "shop"], "The shop is on Peony Street\n").await.status.success());
    s.model.take_requests();
    s.write("facts.docx", documents::docx(&["The hall holds forty."]));
    s.queue_replies([QUESTIONS, &instruction(1), &solution(1), DONE, RESULT]);
    let flags = "roleplay --task Plan --assistant A --user B --specify=false --critic=false --file facts.docx --context --room shop";
    let finished = s.spawn(&flags.split(' ').collect::<Vec<_>>(), &[]).finish().await;
    assert!(finished.status.success() && finished.stderr.contains("2. Which city?"), "{finished:?}");
    assert!(all_prompts_hold(&s, "The hall holds forty.") && all_prompts_hold(&s, "Peony Street"));
    s.end().await;
}

#[tokio::test]
async fn a_long_file_is_given_in_part_and_an_unreadable_one_starts_nothing() {
    let s = Scenario::start().await;
    let scan = s.alice.uploads("scan.pdf", documents::scanned_pdf());
    s.alice.runs(&format!("{ROSE_NIGHT} file:{scan}")).answer().await.saying("scan");
    assert!(s.discord.requests_to(crate::support::Route::CreateThread).is_empty());

    let filler = "Tea is good for all who drink it slowly.\n\n".repeat(2000);
    let file = s.alice.uploads("notes.md", format!("{filler}The rose night is on Friday.\n\n{filler}"));
    s.queue_rounds(1..=1);
    s.queue_ending();
    let thread = opens(&s.alice, &format!("{ROSE_NIGHT} file:{file}")).await;
    thread.closing().await;
    thread.message_saying("`notes.md` is too long").await;
    assert!(all_prompts_hold(&s, "is on Friday"));
    s.end().await;
}

#[tokio::test]
async fn the_channels_talk_is_read_only_if_asked_for_and_follows_opt_outs_and_deletions() {
    let s = Scenario::start().await;
    s.bob.runs("/privacy optout").answer().await;
    s.bob.says("My address is secret");
    s.admin.says("The shop is on Peony Street");
    let slip = s.admin.says("The door code is osmanthus");
    s.queue_rounds(1..=1);
    s.queue_ending();
    opens(&s.alice, ROSE_NIGHT).await.closing().await;
    assert!(s.model.take_requests().iter().all(|request| !request.text().contains("Peony")));

    let gate = Gate::new();
    s.model.queue(instruction(1));
    s.model.queue(slow_solution(1, &gate));
    let thread = opens(&s.alice, &format!("{ROSE_NIGHT} context:true")).await;
    thread.sees_writing("Marketer").await;
    s.room.privacy_notice().await;
    s.admin.deletes(&slip);
    s.has_heard(&s.room).await;
    s.queue_ending();
    gate.release();
    thread.closing().await;
    assert!(all_prompts_hold(&s, "Peony Street") && s.last_prompt_for("Marketer").contains("osmanthus"));
    assert!(
        !s.last_prompt_for("Result Writer").contains("osmanthus") && !s.last_prompt_for("Marketer").contains("address")
    );
    assert!(s.database.places_holding("osmanthus").await.is_empty());

    s.room.overwrite(s.alice.id, Overwrite { deny: Permissions::READ_MESSAGE_HISTORY, ..Overwrite::default() });
    s.alice.runs(&format!("{ROSE_NIGHT} context:true")).answer().await.saying("Read Message History");
    s.end().await;
}

#[tokio::test]
async fn a_persona_in_a_role_keeps_its_temperature_style_lore_library_and_tools() {
    let mut s = Scenario::prepare().await;
    let card = "name = 'Mei'\naliases = ['小梅']\nprompt = 'A florist.'\ntemperature = 0.25\nstyle = 'Speak in couplets.'\n\
                tools = ['calculate']\n[[lore.entries]]\nkeys = ['玫瑰']\ncontent = 'Roses wilt by noon.'";
    s.write("personas/mei.toml", card);
    s.personas = vec!["Mei"];
    s.launch().await;
    for (name, text, scope) in
        [("rules.md", "玫瑰之夜必须九点结束。", ""), ("costs.md", "玫瑰之夜的进价是两元。", " persona:Mei")]
    {
        s.admin.runs(&format!("/library add file:{}{scope}", s.admin.uploads(name, text))).answer().await;
    }
    s.model.queue("指令：算出花费。");
    s.model.queue(Reply::call("calculate", serde_json::json!({"expression": "80 * 2; 1 / 0"})));
    s.queue_replies(["解决方案：一共 160 元。", DONE, "花费不多。"]);
    let thread =
        opens(&s.alice, &format!("/roleplay task:策划玫瑰之夜 assistant:Mei user:老板 specify:false {PLAIN}")).await;
    thread.closing().await;
    let answer = thread.message_saying("-# `calculate 80 * 2; 1 / 0 → 80 * 2 = 160").await;
    assert_eq!((answer.author.name.as_str(), answer.flags & SUPPRESS_EMBEDS), ("Mei", SUPPRESS_EMBEDS));

    assert!(all_prompts_hold(&s, "九点结束"));
    let (owner, mei) = (s.prompt_number(0).await, s.prompt_number(2).await);
    assert!(owner.system.contains("指挥小梅") && owner.tools().is_empty() && !owner.text().contains("进价"));
    assert!(["couplets", "wilt by noon", "进价"].iter().all(|words| mei.text().contains(words)));
    assert_eq!((mei.body["temperature"].as_f64(), mei.tools()), (Some(0.25), vec!["calculate".to_owned()]));
    s.end().await;
}
