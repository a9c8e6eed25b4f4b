use super::*;
use crate::domain::{Language, UserId};
use crate::engine::team::testing::{persona, reloaded, setting, whole_text};
use crate::engine::team::{Ask, BriefError, Closing, Failure, Part};

const WRITTEN: &str = "## Recommendation\nRent.\n## Strongest dissent\nBuy.";

fn panel(members: &[&str]) -> Panel {
    let parts = members.iter().map(|&name| Part::Role(name.into())).collect();
    Panel::new("Rent or buy?", Some(parts), Language::English).unwrap()
}

/// Answers a step's asks, the last first, and posts what is then due. `FAIL` stands for a model that is down.
fn round(panel: &mut Panel, replies: &[&str]) -> Vec<String> {
    let Step::Ask(asks) = panel.begin_step() else { panic!("nobody is asked") };
    assert_eq!(asks.len(), replies.len());
    let mut prompts = Vec::new();
    for (Ask { actor, .. }, &reply) in asks.iter().zip(replies).rev() {
        assert!(matches!(panel.step(), Step::Ask(_)), "nothing is posted until all are in");
        prompts.insert(0, whole_text(&panel.prompt(&actor.id, &setting(8000)).prompt));
        let failure = Report::Failed(Failure::Model("It is down.".into()));
        panel.report(&actor.id, &if reply == "FAIL" { failure } else { Report::Answer(reply.into()) }, None);
        *panel = reloaded(panel);
    }
    while let Step::Say { actor, text } = panel.step() {
        panel.report(&actor.id, &Report::Said, Some(MessageId(text.len() as u64)));
    }
    prompts
}

fn closes(panel: &mut Panel) -> Closing {
    let Step::Close(closing) = panel.begin_step() else { panic!("not closing") };
    panel.closed();
    closing
}

fn result_of(positions: &[&str], challenges: &[&str]) -> String {
    let mut panel = panel(&["Ann", "Bo", "Bob"]);
    for replies in [positions, challenges, &[WRITTEN]] {
        round(&mut panel, replies);
    }
    closes(&mut panel).documents.remove(0).1
}

#[test]
fn positions_are_blind_and_the_result_has_the_programs_tally() {
    let mut panel = Panel::new("Rent or buy?", None, Language::English).unwrap();
    let mut prompts =
        round(&mut panel, &["Here they are:\n1. **Banker**: the sums\n- Parent — the school\n3. Discord Mod"]);
    let positions = round(&mut panel, &["**Rent.**\nIt is cheaper.", "Buy near the school.", "Move abroad."]);
    assert!(
        positions.iter().all(|it| ["cheaper", "near the", "abroad", "Disc0rd"].iter().all(|words| !it.contains(words)))
    );
    let challenges = round(&mut panel, &["No.\nVote: Banker", "Too dear.\nVote: Parent", "Fine.\n**Vote:** Banker"]);
    assert!(challenges.iter().all(|it| it.contains("abroad") && !it.contains("Too dear")));
    prompts.extend([positions[0].clone(), challenges[0].clone()]);
    prompts.extend(round(&mut panel, &[WRITTEN]));
    prompts.extend(closes(&mut panel).documents.into_iter().map(|(_, text)| text));
    insta::assert_snapshot!("a_whole_panel", prompts.join("\n\n==========\n\n"));
    insta::assert_snapshot!("saved", serde_json::to_string(&panel).unwrap());
}

#[test]
fn votes_are_read_leniently_but_never_guessed() {
    let bobs = [
        "Vote: Bob",
        "**vote**:\nbob's position.",
        "I vote for Bob, not Ann.",
        "投票：Bob",
        "Vote: 3",
        "投票：我的选择是Bob",
        "Vote: Bob (Ann is wrong)",
        "Ann wrote “Vote: Ann”.\nVote: Bob",
    ];
    for vote in bobs {
        assert!(
            result_of(&["A", "B", "C"], &[vote, "Vote: Bob", "Vote: my own"])
                .contains("Every counted vote went to the position of Bob."),
            "{vote}"
        );
    }
    for vote in ["Bob is right.", "Vote: Ann or Bob", "Vote: not Ann", "Vote: Carl", "Vote: 7", "Vote: abstain"] {
        let result = result_of(&["A", "B", "C"], &[vote, "Vote: Bo", "Vote: Bo"]);
        assert!(
            result.contains("The vote of Ann could not be read") && result.contains("**Bo**, votes: 2 (Bo, Bob)"),
            "{vote}"
        );
    }
}

#[test]
fn a_tie_and_a_member_who_fails_are_stated() {
    let tie = result_of(&["A", "FAIL", "C"], &["Vote: Ann", "Vote: Bob"]);
    assert!(
        tie.contains("It is a tie between the positions of: Ann, Bob.") && tie.contains("Bo failed to give a position")
    );
    let result = result_of(&["A", "B", "C"], &["FAIL", "Vote: Ann", "Vote: Ann"]);
    assert!(result.contains("Ann failed to vote. It is down."));
    assert!(result_of(&["A", "B", "C"], &["FAIL"; 3]).contains("No vote was counted."));
}

#[test]
fn without_the_chair_the_result_is_the_tally_and_the_positions() {
    let mut panel = panel(&["Ann", "Bo"]);
    for replies in [&["Rent.\nIt is cheaper.", "Buy."][..], &["Vote: Ann", "Vote: Ann"], &["FAIL"]] {
        round(&mut panel, replies);
    }
    let closing = closes(&mut panel);
    assert!(closing.text.contains("No recommendation could be written") && closing.documents[0].1.contains("cheaper"));
}

#[test]
fn continue_takes_up_a_failed_round_or_holds_another_vote_with_what_was_said_or_deleted() {
    let mut panel = panel(&["Ann", "Bo"]);
    round(&mut panel, &["FAIL", "FAIL"]);
    assert!(closes(&mut panel).text.contains("there is no result") && panel.press(Button::Continue));
    for replies in [&["Rent a secret flat.", "Buy."][..], &["Vote: Ann", "Vote: Ann"], &[WRITTEN]] {
        round(&mut panel, replies);
    }
    closes(&mut panel);
    panel.hear(Remark {
        id: MessageId(900),
        owner: UserId(1),
        name: "Mei".into(),
        text: "Rents rose".into(),
        steers: true,
    });
    assert!(panel.amend(MessageId("Rent a secret flat.".len() as u64), None) && panel.press(Button::Continue));
    let prompts = round(&mut panel, &["Vote: Bo", "Vote: Bo"]);
    assert!(prompts.iter().all(|it| it.contains("Rents rose") && it.contains("Vote: Ann") && !it.contains("secret")));
    round(&mut panel, &[WRITTEN]);
    assert!(closes(&mut panel).documents[0].1.contains("went to the position of Bo"));
}

#[test]
fn wrapping_up_skips_the_vote() {
    let mut panel = panel(&["Ann", "Bo"]);
    round(&mut panel, &["Rent.", "Buy."]);
    assert!(panel.press(Button::WrapUp));
    round(&mut panel, &[WRITTEN]);
    assert!(closes(&mut panel).documents[0].1.contains("No vote was counted."));
}

#[test]
fn members_are_counted_and_told_apart() {
    let of = |parts: Vec<Part>| Panel::new("租还是买？", Some(parts), Language::English);
    assert_eq!(of(vec![persona("Boyu")]), Err(BriefError::Members { count: 1 }));
    assert!(matches!(of(vec![persona("Boyu"), persona("Boyu")]), Err(BriefError::SameMember(_))));
    let panel = of(vec![Part::Role("boyu".into()), persona("Boyu"), Part::Role("主持人".into())]).unwrap();
    assert_eq!(panel.roles().iter().map(|role| &role.called).collect::<Vec<_>>(), ["boyu 2", "博宇", "主持人 2"]);
}
