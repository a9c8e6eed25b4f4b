//! What people type during a run, and what stays whole when the context is short.

use super::*;
use crate::support::Reposter;

#[tokio::test]
async fn steering_and_a_long_task_reach_both_roles_and_the_writer() {
    let (s, gate) = (Scenario::start().await, Gate::new());
    let wishes: Vec<_> = (0..100).map(|wish| format!("Grant wish {wish:02}.")).collect();
    let task = wishes.join(" ") + "!";
    assert_eq!(task.len(), 1500);
    s.model.queue(instruction(1));
    s.model.queue(slow_solution(1, &gate));
    s.queue_rounds(2..=2);
    s.queue_ending();
    let thread =
        opens(&s.alice, &format!("/roleplay task:{task} assistant:Marketer user:Owner specify:false {PLAIN}")).await;
    thread.sees_writing("Marketer").await;
    s.alice.at(&thread).says("The budget is $500");
    s.server.moderator("Mia").at(&thread).says("No fireworks");
    s.bob.at(&thread).says("@Lingfeng hire a juggler");
    s.has_heard(&thread).await;
    gate.release();
    let closing = thread.closing().await;

    let requests = s.model.requests();
    assert!(requests.iter().all(|request| request.system.contains(&task)));
    for request in &requests[2..] {
        let (comments, steering) = request.last().split_once("It outranks the task").unwrap();
        assert!(steering.contains("The budget is $500") && steering.contains("No fireworks"));
        assert!(comments.contains("hire a juggler") && !steering.contains("juggler"));
    }
    assert!(requests[2].is_for("Owner") && requests[3].is_for("Marketer") && requests[5].is_for("Result Writer"));
    assert!(closing.file("transcript.md").text().contains("> **Alice:** The budget is $500"));
    thread.messages()[0].clone().saying(&task);
    s.end().await;
}

#[tokio::test]
async fn steering_through_a_proxy_bot_counts_even_if_the_deletion_comes_first() {
    let s = Scenario::start().await;
    let (thread, gate) = s.rose_night_midway().await;
    s.queue_ending();
    let alice = s.alice.at(&thread);
    alice.deletes(&alice.says("k: Add a raffle"));
    alice.copied_by(Reposter::PluralKit, "Kit", "Add a raffle");
    s.has_heard(&thread).await;
    gate.release();
    thread.closing().await;
    let asked = s.prompt_number(2).await;
    let (_, steering) = asked.last().split_once("It outranks the task").unwrap();
    assert!(steering.contains("Add a raffle") && !steering.contains("k: Add"), "{steering}");
    s.end().await;
}

#[tokio::test]
async fn a_person_picked_in_the_task_reaches_the_model_as_a_name() {
    let s = Scenario::start().await;
    s.queue_rounds(1..=1);
    s.queue_ending();
    let command = ROSE_NIGHT.replace("rose night", &format!("rose night for <@{}>", s.bob.id));
    opens(&s.alice, &command).await.closing().await;
    assert!(s.prompt_number(0).await.system.contains("rose night for @Bob"));
    s.end().await;
}

#[tokio::test]
async fn steering_that_crosses_the_done_token_gets_its_round() {
    let (s, gate) = (Scenario::start().await, Gate::new());
    s.queue_rounds(1..=1);
    s.model.queue(Reply::text(DONE).held(&gate));
    s.queue_rounds(2..=2);
    s.queue_ending();
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    s.prompt_number(2).await;
    s.alice.at(&thread).says("Add a raffle");
    s.has_heard(&thread).await;
    gate.release();
    thread.closing().await;
    assert!(s.prompt_number(3).await.last().contains("Add a raffle"));
    s.end().await;
}

#[tokio::test]
async fn a_long_run_is_condensed_to_fit_and_keeps_its_status_within_reach() {
    let s = Scenario::start().await;
    s.model.limit_context(2000);
    for round in 1..=8 {
        s.model.queue(instruction(round));
        s.model.queue(format!("Solution: {}", format!("The band plays piece {round}. ").repeat(60)));
    }
    s.model.queue(RESULT);
    let thread = opens(&s.alice, ROSE_NIGHT).await;
    let closing = thread.closing().await.saying("round limit");
    assert_eq!(closing.file("result.md").text().matches("The band plays").count(), 8 * 60);
    thread.message_saying("no longer fits in a prompt").await;
    assert!(s.model.requests().iter().any(|request| request.tokens > 2000));
    assert!(s.last_prompt_for("Marketer").contains("too long to show"));
    assert!(s.last_prompt_for("Result Writer").contains("plays piece 1."));
    let sixth = thread.messages().into_iter().find(|it| it.text.contains("plays piece 6.")).unwrap();
    assert!(thread.status("After round 8").await.id > sixth.id);
    s.end().await;
}
