//! Models that misbehave or fail, and limits that run out.

use super::*;

fn outage() -> Reply {
    Reply::status(503, r#"{"error":{"message":"Overloaded"}}"#).header("retry-after-ms", 1)
}

#[tokio::test]
async fn each_fault_gets_one_quiet_retry() {
    let s = Scenario::start().await;
    let faults = [
        "Instruction: Tell me your budget.\nInput: None",
        "Solution: Plan hour 2.",
        "Solution: I will get back to you.",
        "You're welcome! Goodbye.",
        DONE,
    ];
    for (round, fault) in (1..).zip(faults) {
        s.queue_replies([instruction(round).as_str(), fault, solution(round).as_str()]);
    }
    s.model.queue(format!("Instruction: Plan hour 6, and I will say \"{DONE}\" later.\nInput: None"));
    s.model.queue(format!("Jazz set 6. {DONE}"));
    s.queue_ending();
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    thread.closing().await.saying("the task is done");
    let spoken = thread.spoken();
    let solutions: Vec<_> = spoken.iter().filter_map(|line| line.strip_prefix("Marketer: ")).collect();
    assert!(solutions.len() == 6 && solutions.iter().all(|text| text.contains("Jazz set")), "{solutions:?}");
    assert!(!spoken.concat().contains("CAMEL"));
    assert_eq!(s.model.requests().iter().filter(|request| request.last().contains("Your last attempt")).count(), 5);
    s.end().await;
}

#[tokio::test]
async fn a_fault_that_persists_ends_the_run_with_its_reason_and_a_result() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_replies([instruction(2).as_str(), "Instruction: You do it.", "Instruction: No, you.", RESULT]);
    let closing = opens(&s.alice, ROSE_NIGHT).await.closing().await;
    closing.saying("Marketer kept swapping roles").file("result.md");
    s.end().await;
}

#[tokio::test]
async fn endless_thanks_end_the_run() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_replies(["Thank you so much! Have a great day."; 6]);
    s.model.queue(RESULT);
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    thread.closing().await.saying("no instruction for three rounds");
    assert_eq!(thread.spoken(), one_round());
    s.end().await;
}

#[tokio::test]
async fn a_reply_that_will_not_end_is_dropped_and_corrected() {
    let s = Scenario::start().await;
    let endless = || Reply::text("Solution: ").endless("And then more jazz. ".repeat(100));
    for reply in [instruction(1).into(), endless(), solution(1).into(), instruction(2).into(), endless(), endless()] {
        s.model.queue(reply);
    }
    s.model.queue(RESULT);
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    thread.closing().await.saying("Marketer kept writing without end").file("result.md");
    assert!(s.prompt_number(2).await.last().contains("ran on without end"));
    assert!(!thread.spoken().concat().contains("more jazz"));
    s.end().await;
}

#[tokio::test]
async fn in_an_outage_the_solutions_are_the_result_and_continue_takes_up_the_open_instruction() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.model.queue(instruction(2));
    s.model.respond(|_| outage());
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    let closing = thread.closing().await.saying("overloaded or down").saying("the work so far");
    assert_eq!(closing.file("result.md").text(), "Jazz set 1.\n");
    assert_eq!(thread.spoken()[3], "Result Writer: Jazz set 1.");

    s.model.queue(solution(2));
    s.queue_ending();
    s.alice.presses("Continue", &closing);
    assert_eq!(thread.closing().await.file("result.md").text(), format!("{RESULT}\n\nJazz set 1.\n\nJazz set 2.\n"));
    s.end().await;
}

#[tokio::test]
async fn a_spent_budget_still_gets_its_result() {
    // Alice's share is 100,000 tokens, of which 10,000 are reserved for the result.
    let s = Scenario::start_with(&[("DAILY_TOKEN_LIMIT", "400000")]).await;
    s.model.queue(instruction(1));
    s.model.queue(Reply::text(solution(1)).usage(91_000, 0, 100));
    s.model.queue(Reply::text(RESULT).usage(8000, 0, 1000));
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    let closing = thread.closing().await.saying("the budget ran out").saying("It resets at");
    assert_eq!(thread.spoken(), one_round());
    s.alice.presses("Continue", &closing).answer().await.saying("your share");
    s.alice.runs(ROSE_NIGHT).answer().await.saying("your share");
    s.end().await;
}

#[tokio::test]
async fn a_server_runs_three_at_once_and_a_paused_one_frees_its_place() {
    let s = Scenario::start().await;
    let (first, gate) = s.rose_night_midway().await;
    let others = [s.rose_night_midway().await, s.rose_night_midway().await];
    s.bob.runs(ROSE_NIGHT).answer().await.saying("as it allows at once (3)");

    s.alice.presses("Pause", &first.status("Working").await);
    let paused = first.status("Paused").await;
    gate.release();
    first.message_saying("Jazz set 1.").await;
    s.has_heard(&first).await;
    let (fourth, _gate) = s.rose_night_midway().await;
    s.alice.presses("Resume", &paused).answer().await.saying("as it allows at once");

    for thread in [&first, &others[0].0, &others[1].0, &fourth] {
        s.alice.at(thread).runs("/stop").answer().await;
        thread.closing().await;
    }
    s.end().await;
}
