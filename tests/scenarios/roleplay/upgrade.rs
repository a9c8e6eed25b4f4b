//! Roleplays that an earlier release left in each phase go on from there, and do no step twice.

use super::*;
use crate::recovery::assert_nothing_is_live;

/// The model's replies in the run from which every fixture was taken, with the speaker of those that are shown. Its
/// command was `/roleplay task:Plan a rose night plan:true critic:true`.
const STEPS: [(Option<&str>, &str); 10] = [
    (None, "Expert: Marketer\nClient: Owner"),
    (Some("Task Specifier"), "Plan a July rose night. It is for young couples."),
    (Some("Task Planner"), "First settle the music. Then order the roses."),
    (Some("Owner"), "Instruction: Choose the music for the evening.\nInput: None"),
    (Some("Marketer"), "Solution: A jazz trio plays. It starts at seven.\nNext request."),
    (Some("Owner"), "Instruction: Now the flowers. Say how many to order.\nInput: None"),
    (Some("Marketer"), "Solution: Order eighty stems. Half should be white.\nNext request."),
    (None, DONE),
    (Some("Critic"), "No objections. The music and the flowers are both settled."),
    (Some("Result Writer"), "Jazz is from seven. Every guest gets a rose."),
];

/// The first solution, which every later prompt and the transcript must still hold.
const EARLY_WORK: &str = "A jazz trio plays.";
const WORK: &str = "\n\nA jazz trio plays. It starts at seven.\n\nOrder eighty stems. Half should be white.";

/// What the thread shows of these steps, as `Name: text`.
fn shown(steps: &[(Option<&str>, &str)]) -> Vec<String> {
    let show = |(speaker, reply): &(Option<&str>, &str)| {
        let text = reply.lines().next()?.replace("Instruction:", "**Instruction:**");
        Some(format!("{}: {}", (*speaker)?, text.replace("Solution:", "**Solution:**")))
    };
    steps.iter().filter_map(show).collect()
}

/// The same, where today's version writes the result.
fn shown_with_the_work() -> Vec<String> {
    let mut spoken = shown(&STEPS);
    spoken.last_mut().unwrap().push_str(WORK);
    spoken
}

fn queue_steps_from(s: &Scenario, step: usize) {
    s.queue_replies(STEPS[step..].iter().map(|(_, reply)| *reply));
}

/// Gives the closing, once a further start has found nothing to do and the bot's own messages are there once each.
async fn closes_once(s: &mut Scenario) -> Message {
    let thread = s.room.clone();
    let closing = thread.until("the closing", |it| !it.files.is_empty()).await;
    thread.until("the status to settle", |it| is_status(it) && it.button_labels() == ["Continue"]).await;
    assert!(closing.file("transcript.md").text().contains(EARLY_WORK));
    thread.skip();
    s.restart().await;
    thread.stays_quiet().await;
    assert_nothing_is_live(&thread);
    let own: Vec<_> = thread.messages().iter().filter(|it| it.author.id == BOT).map(Message::to_string).collect();
    assert_eq!(own.len(), 3, "expected the opening, the status and the closing: {own:#?}");
    closing
}

/// Starts on a run that was killed in `step`, and checks that it ends as if nothing had happened.
async fn finishes_from(fixture: &str, step: usize) {
    let mut s = Scenario::left_unfinished(fixture).await;
    let before = s.room.messages();
    queue_steps_from(&s, step);
    s.launch().await;
    closes_once(&mut s).await.saying("the task is done");
    assert_eq!(s.room.spoken(), if step < STEPS.len() { shown_with_the_work() } else { shown(&STEPS) });
    assert!(before.iter().all(|it| !s.room.current(it).deleted), "a half-shown step should be finished in place");
    if let Some(first) = s.model.requests().first().map(|request| request.text()) {
        assert!(first.contains("rose night") && first.contains(EARLY_WORK) == (step > 4), "{first}");
    }
    s.end().await;
}

#[tokio::test]
async fn from_cast() {
    finishes_from("roleplay_cast", 0).await;
}

#[tokio::test]
async fn from_specify() {
    finishes_from("roleplay_specify", 1).await;
}

#[tokio::test]
async fn from_plan() {
    finishes_from("roleplay_plan", 2).await;
}

#[tokio::test]
async fn from_instruct() {
    finishes_from("roleplay_instruct", 5).await;
}

#[tokio::test]
async fn from_solve() {
    finishes_from("roleplay_solve", 6).await;
}

#[tokio::test]
async fn from_review() {
    finishes_from("roleplay_review", 8).await;
}

#[tokio::test]
async fn from_write() {
    finishes_from("roleplay_write", 9).await;
}

#[tokio::test]
async fn from_close() {
    finishes_from("roleplay_close", STEPS.len()).await;
}

/// Only the closing's nonce keeps it from being posted again, so the nonce must be made as before.
#[tokio::test]
async fn from_a_closing_whose_sending_was_never_noted() {
    finishes_from("roleplay_close_unnoted", STEPS.len()).await;
}

/// The model had failed after the first round, so the solution is posted in place of a written result.
#[tokio::test]
async fn from_recite() {
    let mut s = Scenario::left_unfinished("roleplay_recite").await;
    s.launch().await;
    closes_once(&mut s).await.saying("the model failed").saying("the work so far");
    let mut spoken = s.room.spoken();
    let recited = spoken.pop().unwrap();
    assert!(recited.starts_with("Result Writer: ") && recited.contains(EARLY_WORK), "{recited}");
    assert_eq!(spoken, shown(&STEPS[..5]));
    s.end().await;
}

#[tokio::test]
async fn a_finished_run_stays_finished_until_its_old_button_continues_it() {
    let mut s = Scenario::left_unfinished("roleplay_finished").await;
    s.launch().await;
    s.room.stays_quiet().await;
    let closing = closes_once(&mut s).await;
    assert_eq!(s.room.spoken(), shown(&STEPS));

    s.queue_rounds(1..=1);
    s.queue_ending();
    s.alice.presses("Continue", &closing);
    let closing = s.room.closing().await;
    assert!(closing.file("transcript.md").text().contains(EARLY_WORK));
    let mut spoken = [shown(&STEPS), one_round().into()].concat();
    *spoken.last_mut().unwrap() = format!("Result Writer: {RESULT}{WORK}\n\nJazz set 1.");
    assert_eq!(s.room.spoken(), spoken);
    s.end().await;
}

/// Starts on a run that rests after its first round, and checks that it goes on only after `release`.
async fn rests_until(fixture: &str, release: impl AsyncFnOnce(&Scenario)) {
    let mut s = Scenario::left_unfinished(fixture).await;
    s.launch().await;
    s.has_heard(&s.room).await;
    s.room.stays_quiet().await;
    assert!(s.model.requests().is_empty());
    queue_steps_from(&s, 5);
    release(&s).await;
    closes_once(&mut s).await.saying("the task is done");
    assert_eq!(s.room.spoken(), shown_with_the_work());
    s.end().await;
}

#[tokio::test]
async fn a_paused_run_waits_for_its_old_resume_button() {
    rests_until("roleplay_paused", async |s| drop(s.alice.presses("Resume", &s.room.status("Paused").await))).await;
}

#[tokio::test]
async fn a_held_run_waits_for_its_thread_to_be_unlocked() {
    rests_until("roleplay_held", async |s| s.room.reopen()).await;
}
