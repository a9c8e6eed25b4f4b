//! The critic, and running the code.

use super::*;

const BROKEN: &str = "Solution:\nbot.py\n```python\nbuy()\n```\ntest_bot.py\n```python\ncheck()\n```";

fn result(run: &mut Run) -> String {
    run.finishes().documents.remove(0).1
}

fn objected_to() -> Run {
    let mut run = Run::of(Brief { critic: true, rounds: Some(1), ..brief() });
    run.instructs();
    run.says("Marketer", "Solution:\n## Music\nJazz.\n## Place\nThe lawn.");
    run.says("Critic", "No objections to the music.\n1. Rain is not planned for.");
    assert!(run.prompt().contains("Rain is not planned for."));
    run
}

impl Run {
    fn is_tested(&mut self, succeeded: bool) {
        assert!(matches!(self.0.step(), Step::Test(program) if program.tests == ["test_bot.py"]));
        let output = if succeeded { "OK" } else { "NameError: buy" }.into();
        self.0.tested(TestRun::Ran { succeeded, ending: "exit status 1".into(), output });
        assert!(matches!(self.0.step(), Step::Say { actor, .. } if actor.name.as_str() == "Test Runner"));
        self.0.take(&Report::Said);
        self.reload();
    }
}

fn programming(can_run_code: bool) -> Run {
    let mut run = Run::of(Brief { code: Some("Python".into()), can_run_code, ..brief() });
    run.instructs();
    run.says("Marketer", BROKEN);
    run
}

#[test]
fn objections_are_fixed_and_checked_once_more_even_after_the_last_round() {
    let mut run = objected_to();
    run.says("Marketer", "Solution:\n## Place\nA tent.");
    assert!(run.prompt().contains("A tent.") && !run.prompt().contains("lawn"));
    let mut unconvinced = Run(run.0.clone());
    run.says("Critic", "I have redone the sums.\n\nNo objections.");
    assert_eq!(result(&mut run), "Jazz from seven.\n\n## Music\nJazz.\n\n## Place\nA tent.\n");

    unconvinced.says("Critic", "1. The tent leaks.");
    assert!(result(&mut unconvinced).ends_with("still open:\n1. The tent leaks.\n"));
}

#[test]
fn objections_that_get_no_fix_or_no_second_look_are_stated() {
    let mut run = objected_to();
    run.is_corrected("Marketer", "I will see to it.");
    run.is_hidden("Marketer", "");
    assert!(result(&mut run).contains("still open"));

    let mut run = objected_to();
    run.presses(Button::WrapUp);
    run.says("Marketer", "Solution:\n## Place\nA tent.");
    assert!(result(&mut run).contains("before the critic could confirm"));

    let mut run = Run::of(Brief { critic: true, ..brief() });
    run.round();
    run.presses(Button::WrapUp);
    run.0.begin_step();
    assert!(result(&mut run).contains("The critic has not checked this."));
}

#[test]
fn a_failure_reaches_both_roles_and_only_changed_code_is_run_again() {
    let mut run = programming(true);
    run.is_tested(false);
    assert!(run.prompt().contains("NameError: buy"));
    run.instructs();
    assert!(run.prompt().contains("NameError: buy"));
    run.says("Marketer", "Solution:\nbot.py\n```python\nsell()\n```");
    run.is_tested(true);
    assert!(!run.prompt().contains("NameError") && !run.prompt().contains("buy()"));
    run.round();
    run.is_hidden("Owner", DONE);
    let closing = run.finishes();
    assert!(closing.documents[0].1.contains("its tests passed") && closing.documents[1].1.contains("NameError"));
    assert_eq!(closing.sources, [("bot.py".into(), "sell()\n".into()), ("test_bot.py".into(), "check()\n".into())]);
}

#[test]
fn the_done_token_does_not_end_failing_tests_until_two_repairs_have_failed() {
    let mut run = programming(true);
    run.is_tested(false);
    run.is_hidden("Owner", DONE);
    for attempt in 1..=2 {
        run.says("Marketer", &format!("Solution:\nbot.py\n```python\nbuy({attempt})\n```"));
        run.is_tested(false);
    }
    assert!(result(&mut run).contains("its tests failed (exit status 1)"));
}

#[test]
fn code_that_was_not_run_or_has_changed_since_is_said_to_be_so() {
    let mut run = programming(false);
    run.is_hidden("Owner", DONE);
    assert!(result(&mut run).contains("The code was not run."));

    let mut run = programming(true);
    run.is_tested(true);
    run.0.turns[1].line = Some(MessageId(5));
    run.0.amend(MessageId(5), Some("bot.py\n```python\nother()\n```"));
    run.0.take(&Report::Failed(Failure::Budget("It is spent.".into())));
    assert!(result(&mut run).contains("The code was not run."));
}

#[test]
fn an_older_versions_writer_still_supplies_the_files_of_its_own_result() {
    let mut run = programming(false);
    (run.0.outcome, run.0.phase) = (Some(Outcome::Written("bot.py\n```python\nfinal()\n```".into())), Phase::Close);
    assert_eq!(run.closes().sources[0], ("bot.py".into(), "final()\n".into()));
}
