//! Words that are edited, deleted or forgotten reach no later prompt of a run.

use super::*;

#[tokio::test]
async fn steering_follows_its_edits_and_deletions() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    let alice = s.alice.at(&thread);
    alice.edits(&alice.says("The budget is $400"), "The budget is $500");
    alice.deletes(&alice.says("My door code is osmanthus"));
    s.has_heard(&thread).await;
    s.queue_ending();
    gate.release();
    let transcript = thread.closing().await.file("transcript.md").text().to_owned();
    for text in [s.last_prompt_for("Owner"), s.last_prompt_for("Result Writer"), transcript] {
        assert!(text.contains("$500") && !text.contains("$400") && !text.contains("osmanthus"), "{text}");
    }
    s.end().await;
}

#[tokio::test]
async fn what_was_deleted_or_edited_is_gone_after_continue() {
    let mut s = Scenario::start().await;
    s.queue_replies(["Host a jasmine evening.", "1. Order the oolong"]);
    s.queue_rounds(1..=2);
    s.queue_ending();
    let thread =
        opens(&s.alice, &format!("/roleplay task:Plan a night assistant:Marketer user:Owner plan:true {PLAIN}")).await;
    let closing = thread.closing().await;
    let admin = s.admin.at(&thread);
    for words in ["jasmine", "a rose for every guest"] {
        admin.deletes(&thread.message_saying(words).await);
    }
    let form = admin.uses_menu("Edit", &thread.message_saying("Jazz set 2.").await).form().await;
    let field = form.fields().next().unwrap()["custom_id"].as_str().unwrap();
    admin.submits(&form, &[(field, "A string quartet.")]).answer().await;
    assert!(s.database.places_holding("a rose for every guest").await.is_empty());
    s.terminate().await;
    thread.purge(&[&thread.message_saying("oolong").await, &thread.message_saying("Jazz set 1.").await]);
    s.launch().await;

    s.model.take_requests();
    s.queue_rounds(3..=3);
    s.queue_replies([DONE, "# Second thoughts"]);
    s.alice.presses("Continue", &closing);
    let transcript = thread.closing().await.file("transcript.md").text().to_owned();
    for text in s.model.requests().iter().map(|request| request.text()).chain([transcript]) {
        assert!(text.contains("A string quartet."));
        for words in ["jasmine", "oolong", "Jazz set 1", "Jazz set 2", "every guest"] {
            assert!(!text.contains(words), "{words} in {text}");
        }
    }
    s.end().await;
}

#[tokio::test]
async fn deleting_the_opening_takes_back_the_task_and_ends_the_run() {
    let s = Scenario::start().await;
    let (thread, _gate) = s.rose_night_midway().await;
    s.admin.at(&thread).deletes(&thread.messages()[0].clone().saying("Plan a rose night"));
    assert!(thread.message_saying("no longer remembered").await.button_labels().is_empty());
    s.has_heard(&thread).await;
    assert!(s.database.places_holding("rose night").await.is_empty());
    assert_eq!(thread.spoken(), one_round()[..1]);
    thread.skip();
    s.end().await;
}

#[tokio::test]
async fn an_onlooker_who_forgets_is_out_of_even_the_turn_being_written() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.bob.at(&thread).says("I live on Peony Street");
    s.has_heard(&thread).await;
    s.model.queue(Reply::text("Instruction: Invite Peony Street and ").stall());
    gate.release();
    thread.sees_writing("Owner").await;
    s.queue_ending();
    s.bob.runs("/privacy forget").answer().await;
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round());
    assert!(s.model.requests()[3..].iter().all(|request| !request.text().contains("Peony")));
    assert!(s.database.places_holding("Peony").await.is_empty());
    s.end().await;
}

#[tokio::test]
async fn a_starter_who_forgets_takes_their_runs_along() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    let closing = opens(&s.alice, ROSE_NIGHT).await.closing().await;
    let (running, _gate) = s.rose_night_midway().await;
    s.alice.runs("/privacy forget").answer().await;
    for words in ["ose night", "Plan hour", "Jazz"] {
        assert_eq!(s.database.places_holding(words).await, [""; 0]);
    }
    assert!(running.message_saying("no longer remembered").await.button_labels().is_empty());
    assert_eq!(running.spoken(), one_round()[..1]);
    s.alice.presses("Continue", &closing).answer().await.saying("no longer remembered");
    running.skip();
    s.end().await;
}

#[tokio::test]
async fn a_step_that_is_deleted_while_it_is_written_is_neither_posted_again_nor_remembered() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.admin.at(&thread).deletes(&thread.sees_writing("Marketer").await);
    s.has_heard(&thread).await;
    s.queue_ending();
    gate.release();
    let transcript = thread.closing().await.file("transcript.md").text().to_owned();
    for text in [s.last_prompt_for("Result Writer"), transcript, thread.spoken().concat()] {
        assert!(!text.contains("Jazz set 1"), "{text}");
    }
    s.end().await;
}
