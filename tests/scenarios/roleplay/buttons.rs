//! The buttons, whoever presses them and whenever, and runs that outlive the process.

use super::*;
use crate::support::{Fault, Route};

#[tokio::test]
async fn pause_keeps_the_answer_in_flight_and_resume_works_after_a_restart() {
    let mut s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.discord.expire_interactions();
    let status = thread.status("Round 1 of at most 8").await;
    assert_eq!(status.button_labels(), ["Pause", "Wrap up", "Stop"]);
    s.alice.presses("Pause", &status);
    assert_eq!(thread.status("Paused").await.button_labels(), ["Resume", "Wrap up", "Stop"]);
    gate.release();
    thread.message_saying("Jazz set 1.").await;
    s.alice.at(&thread).says("Keep it short");
    s.has_heard(&thread).await;

    s.restart().await;
    assert_eq!(s.model.requests().len(), 2);
    s.queue_ending();
    s.alice.presses("Resume", &status);
    thread.closing().await.saying("the task is done");
    assert_eq!(thread.spoken(), one_round());
    assert!(s.last_prompt_for("Result Writer").contains("Keep it short"));
    s.end().await;
}

#[tokio::test]
async fn wrap_up_lets_the_round_finish_and_continue_works_after_a_restart() {
    let mut s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.discord.expire_interactions();
    s.alice.presses("Wrap up", &thread.status("Working").await);
    assert_eq!(thread.status("Wrapping up").await.button_labels(), ["Pause", "Stop"]);
    s.model.queue(RESULT);
    gate.release();
    let closing = thread.closing().await.saying("Wrapped up");
    assert_eq!(thread.spoken(), one_round());

    s.restart().await;
    s.discord.expire_interactions();
    s.queue_rounds(2..=2);
    s.queue_ending();
    s.alice.presses("Continue", &closing);
    let transcript = thread.closing().await.file("transcript.md").text().to_owned();
    assert!(transcript.contains("Jazz set 1.") && transcript.contains("Jazz set 2."));
    s.end().await;
}

#[tokio::test]
async fn wrapping_up_a_paused_run_starts_no_new_round() {
    let mut s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.alice.presses("Pause", &thread.status("Working").await);
    let status = thread.status("Paused").await;
    gate.release();
    thread.message_saying("Jazz set 1.").await;
    s.restart().await;
    s.model.queue(RESULT);
    s.alice.presses("Wrap up", &status);
    thread.closing().await.saying("Wrapped up");
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

#[tokio::test]
async fn stop_drops_the_call_and_leaves_only_the_transcript() {
    let s = Scenario::start().await;
    let (thread, _gate) = s.rose_night_midway().await;
    s.discord.expire_interactions();
    s.alice.presses("Stop", &thread.status("Working").await);
    let closing = thread.closing().await.saying("Stopped");
    assert!(closing.files.len() == 1 && closing.file("transcript.md").text().contains("Plan hour 1."));
    assert_eq!(thread.spoken(), one_round()[..1]);
    patiently("the call to be dropped", s.prompt_number(1).await.ended()).await;
    s.end().await;
}

#[tokio::test]
async fn only_the_starter_and_moderators_are_in_control() {
    let s = Scenario::start().await;
    let (thread, _gate) = s.rose_night_midway().await;
    let status = thread.status("Working").await;
    for label in ["Pause", "Wrap up", "Stop"] {
        assert!(s.bob.presses(label, &status).answer().await.saying("Only the member who started").is_private());
    }
    s.bob.at(&thread).runs("/stop").answer().await.saying("Only the member who started");
    assert_eq!(thread.current(&status).text, status.text);

    let mia = s.server.moderator("Mia").at(&thread);
    mia.presses("Pause", &status);
    s.bob.presses("Resume", &thread.status("Paused").await).answer().await.saying("Only the member who started");
    mia.runs("/stop").answer().await;
    let closing = thread.closing().await.saying("Stopped");
    s.bob.presses("Continue", &closing).answer().await.saying("Only the member who started");
    s.end().await;
}

#[tokio::test]
async fn a_pause_between_two_attempts_leaves_nothing_looking_live() {
    let (s, gate) = (Scenario::start().await, Gate::new());
    s.model.queue(instruction(1));
    s.model.queue(Reply::text("Solution: I will get to ").hold(&gate).then("it soon."));
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    let draft = thread.sees_writing("Marketer").await;
    // The status changes after the failed attempt, and the click comes while the hub waits for that.
    s.discord.fail_next(Route::EditMessage, Fault::SlowResponse(std::time::Duration::from_secs(2)));
    let status = thread.status("Working").await;
    // A machine too slow for that has begun the second attempt, which must leave nothing either.
    s.model.respond(|_| "Solution: I will do it later.");
    gate.release();
    thread.until("the status to change", |it| it.id == status.id && it.text != status.text).await;
    s.alice.presses("Pause", &status);
    thread.watch("the draft to go", |channel| channel.messages[&draft.id].deleted.then_some(())).await;
    s.alice.at(&thread).runs("/stop").answer().await;
    thread.closing().await;
    assert_eq!(thread.spoken(), one_round()[..1]);
    s.end().await;
}

#[tokio::test]
async fn after_a_crash_the_run_goes_on_in_the_same_message_with_working_buttons() {
    let mut s = Scenario::start().await;
    let (thread, _never) = s.rose_night_midway().await;
    let draft = thread.sees_writing("Marketer").await;
    s.kill().await;
    s.alice.at(&thread).says("The budget is $500");
    let gate = Gate::new();
    s.model.queue(slow_solution(1, &gate));
    s.model.queue(RESULT);
    s.launch().await;
    assert!(s.prompt_number(2).await.last().contains("The budget is $500"));
    s.alice.presses("Wrap up", &thread.status("Working").await);
    thread.status("Wrapping up").await;
    gate.release();
    thread.closing().await.saying("Wrapped up");
    assert_eq!(thread.spoken(), one_round());
    assert_eq!(thread.current(&draft).text, "**Solution:** Jazz set 1.");
    // With the opening, the status, Alice's line and the closing.
    assert_eq!(thread.messages().len(), 7);
    s.end().await;
}

#[tokio::test]
async fn a_crash_while_closing_doubles_nothing() {
    let mut s = Scenario::start().await;
    s.discord.fail_next_containing(
        Route::CreateMessage,
        "the task is done",
        Fault::SlowResponse(crate::support::PATIENCE),
    );
    s.queue_rounds(1..=1);
    s.queue_ending();
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    thread.until("the closing", |it| !it.files.is_empty()).await;
    s.kill().await;
    s.launch().await;
    thread.closing().await;
    assert_eq!((thread.spoken(), thread.messages().len()), (one_round().to_vec(), 6));
    s.end().await;
}

#[tokio::test]
async fn a_crash_while_paused_leaves_nothing_looking_live() {
    let mut s = Scenario::start().await;
    let (thread, _never) = s.rose_night_midway().await;
    let draft = thread.sees_writing("Marketer").await;
    s.alice.presses("Pause", &thread.status("Working").await).acknowledged().await;
    let status = thread.status("Paused").await;
    s.kill().await;
    s.launch().await;
    thread.watch("the draft to go", |channel| channel.messages[&draft.id].deleted.then_some(())).await;
    s.alice.presses("Stop", &status);
    thread.closing().await.saying("Stopped");
    s.end().await;
}

#[tokio::test]
async fn a_deleted_status_comes_back() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.admin.at(&thread).deletes(&thread.status("Working").await);
    s.queue_ending();
    gate.release();
    thread.closing().await;
    thread.status("the task is done").await;
    s.end().await;
}
