//! `/panel` and `teahouse panel`. Its members are asked at the same time, so replies are chosen by whom they are for.

use super::*;

const PANEL: &str = "/panel question:Rent or buy? members:Lingfeng，Banker, Parent";
const WRITTEN: &str = "## Recommendation\nRent.\n## Strongest dissent\nThe school.";

/// Parent's position waits for the gate. Only Parent votes for it.
fn script(s: &Scenario, gate: &Gate) {
    let gate = gate.clone();
    s.model.respond(move |request| {
        let name = ["Lingfeng", "Banker", "Parent"].into_iter().find(|name| request.is_for(name));
        match (name, request.last().contains("Vote: the name")) {
            (None, _) if request.system.contains("Cast three") => "Lingfeng: face\nBanker: sums\nParent: school".into(),
            (None, _) => WRITTEN.into(),
            (Some("Parent"), false) => Reply::text("Parent thinks so.").held(&gate),
            (Some(name), false) => format!("{name} thinks so.").into(),
            (Some(name), true) => {
                format!("I doubt it.\nVote: {}", if name == "Parent" { name } else { "Banker" }).into()
            }
        }
    });
}

fn assert_spoken_once(thread: &Room) {
    let spoken = thread.spoken();
    let speakers: Vec<_> = spoken.iter().filter_map(|line| line.split(':').next()).collect();
    assert_eq!(speakers, ["Lingfeng", "Banker", "Parent", "Lingfeng", "Banker", "Parent", "Chair"], "{spoken:#?}");
}

async fn until_saved(s: &Scenario, words: &str) {
    let saved = format!("SELECT COUNT(*) FROM roleplays WHERE kind = 'panel' AND state LIKE '%{words}%'");
    crate::memory::until_stored(s, &saved, 1).await;
}

#[tokio::test]
async fn positions_are_written_at_once_and_unseen_and_the_result_names_the_dissent() {
    let (s, gate) = (Scenario::start().await, Gate::new());
    let held = gate.clone();
    s.model.respond(move |_| Reply::text("Buy.").held(&held));
    let thread = opens(&s.alice, PANEL).await;
    // None of the three can end before all are asked.
    s.prompt_number(2).await;
    s.alice.at(&thread).runs("/stop").answer().await;
    assert_eq!(thread.closing().await.files.len(), 1);
    s.model.take_requests();

    script(&s, &gate);
    let thread = opens(&s.alice, PANEL).await;
    until_saved(&s, "Lingfeng thinks%Banker thinks").await;
    assert!(thread.spoken().is_empty());
    gate.release();
    let closing = thread.closing().await.saying("the panel has voted");
    assert_spoken_once(&thread);
    let requests = s.model.requests();
    assert_eq!(requests.len(), 7);
    assert!(requests[..3].iter().all(|request| !request.text().contains("thinks so")));
    assert!(
        requests[3..6].iter().all(|it| it.text().matches("thinks so").count() == 3 && !it.text().contains("I doubt"))
    );
    assert!(s.last_prompt_for("Lingfeng").contains("three chancellors"));
    let result = closing.file("result.md").text();
    assert!(
        result.contains("**Banker**, votes: 2 (Lingfeng, Banker)") && result.contains("Dissenting: Parent,"),
        "{result}"
    );
    s.admin.runs("/teahouse usage").answer().await.saying("Panel parts");
    s.end().await;
}

#[tokio::test]
async fn a_crash_repeats_only_the_call_that_was_unanswered() {
    let (mut s, gate) = (Scenario::start().await, Gate::new());
    script(&s, &gate);
    let thread = opens(&s.alice, PANEL).await;
    until_saved(&s, "Lingfeng thinks%Banker thinks").await;
    s.kill().await;
    gate.release();
    s.launch().await;
    thread.closing().await;
    assert_spoken_once(&thread);
    assert_eq!(s.model.requests().len(), 8);
    s.end().await;
}

#[tokio::test]
async fn a_pause_keeps_the_positions_and_continue_holds_another_vote() {
    let (s, gate) = (Scenario::start().await, Gate::new());
    script(&s, &gate);
    let thread = opens(&s.alice, PANEL).await;
    s.prompt_number(2).await;
    s.alice.presses("Pause", &thread.status("positions").await);
    let status = thread.status("Paused").await;
    gate.release();
    until_saved(&s, "Parent thinks").await;
    s.alice.presses("Resume", &status);
    let closing = thread.closing().await;
    assert_spoken_once(&thread);

    s.alice.at(&thread).says("// not for them");
    s.alice.presses("Continue", &closing);
    thread.closing().await;
    assert_eq!((s.model.requests().len(), thread.spoken().len()), (11, 11));
    s.end().await;
}

#[tokio::test]
async fn on_the_terminal_a_failing_member_and_a_tie_still_give_a_result() {
    let (s, gate) = (Scenario::prepare().await, Gate::new());
    gate.release();
    script(&s, &gate);
    let finished = s.run(&["panel", "--question", "Rent or buy?", "--out", "out"], "").await;
    assert!(finished.status.success() && finished.stdout.contains("Chair: ## Recommendation"), "{finished:?}");
    assert_eq!(s.model.take_requests().len(), 8);

    s.model.respond(|request| match ["Ann", "Bo", "Cy"].into_iter().find(|name| request.is_for(name)) {
        Some("Cy") => Reply::status(400, r#"{"error":{"message":"No"}}"#),
        Some(name) => format!("Mine is best.\nVote: {name}").into(),
        None => WRITTEN.into(),
    });
    assert!(
        s.run(&["panel", "--question", "Rent or buy?", "--members", "Ann,Bo,Cy", "--out", "tied"], "")
            .await
            .status
            .success()
    );
    let result = std::fs::read_to_string(s.path("tied/result.md")).unwrap();
    assert!(result.contains("It is a tie") && result.contains("Cy failed to give a position"), "{result}");
    let alone = s.run(&["panel", "--question", "Rent or buy?", "--members", "Ann"], "").await;
    assert!(!alone.status.success() && alone.stderr.contains("two to five members"));
    s.end().await;
}
