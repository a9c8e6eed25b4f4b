//! Faults, repairs, buttons and every way to end.

use super::*;

#[test]
fn an_assistants_fault_is_corrected_once_and_ends_the_run_if_it_persists() {
    for (reply, reason) in [
        ("Instruction: Tell me your budget.\nInput: None", "kept swapping roles"),
        ("Solution: Instruction: Tell me your budget.", "kept swapping roles"),
        ("What is your budget?", "kept swapping roles"),
        ("Solution: Plan hour 3.\nNext request.", "kept echoing the instruction"),
        (
            "Solution: Sure! I will work on the plan and get back to you. Next request.",
            "kept promising work without doing it",
        ),
        ("解决方案：好的，我会尽快完成。下一个请求", "kept promising work without doing it"),
        ("You're welcome! Goodbye.", "had only pleasantries left"),
        ("Solution: jazz set 1!", "kept repeating an earlier turn"),
        (DONE, "gave no usable reply"),
        ("", "gave no usable reply"),
    ] {
        let mut run = Run::new();
        run.round();
        run.round();
        run.instructs();
        run.is_corrected("Marketer", reply);
        assert!(run.prompt().contains("Your last attempt"));
        let mut repaired = Run(run.0.clone());
        repaired.solves();
        assert!(!repaired.prompt().contains("Your last attempt"));
        run.is_hidden("Marketer", reply);
        assert_eq!(run.concludes(), format!("Ended early: Marketer {reason}."));
    }
}

#[test]
fn an_ai_user_who_solves_or_repeats_ends_the_run() {
    for (reply, fault) in [("Solution: Hire a band.", Fault::RoleFlip), ("Instruction: plan hour 1", Fault::Repeat)] {
        let mut run = Run::new();
        run.round();
        run.is_corrected("Owner", reply);
        run.is_hidden("Owner", reply);
        assert_eq!(run.0.basics.ending(), Some(&Ending::Fault { by: Name::new("Owner").unwrap(), fault }));
    }
}

#[test]
fn three_rounds_of_thanks_or_chatter_end_the_run() {
    let mut run = Run::new();
    run.round();
    for reply in
        ["Instruction: Thank you so much! Goodbye.", "The weather is fine.", "I say <CAMEL_TASK_DONE> at the end."]
    {
        run.is_corrected("Owner", reply);
        run.is_hidden("Owner", reply);
    }
    assert_eq!(run.concludes(), "Ended early: there was no instruction for three rounds.");
}

#[test]
fn only_the_writer_is_called_after_the_done_token() {
    for done in [
        DONE,
        "camel_task_done",
        "**<CAMEL_TASK_DONE**",
        "Great, thanks! <CAMEL_TASK_DONE>",
        "Instruction: <CAMEL_TASK_DONE>",
    ] {
        let mut run = Run::new();
        run.round();
        run.is_hidden("Owner", done);
        assert_eq!(run.concludes(), "Finished: the task is done.");
    }
}

#[test]
fn the_done_token_too_early_quoted_or_from_the_assistant_ends_nothing() {
    let mut run = Run::new();
    run.is_corrected("Owner", DONE);
    run.says("Owner", "Instruction: Pick a date. I send `<CAMEL_TASK_DONE>` later.");
    assert_eq!(run.says("Marketer", "Solution: Friday.\n<CAMEL_TASK_DONE>"), "**Solution:** Friday.");
    run.round();
}

#[test]
fn the_round_limit_ends_the_run_and_continue_adds_rounds() {
    let mut run = Run::of(Brief { rounds: Some(2), ..brief() });
    for _ in 0..2 {
        run.round();
        run.round();
        assert_eq!(run.concludes(), "Finished: the round limit was reached.");
        assert_eq!(run.0.status().buttons, [Button::Continue]);
        run.presses(Button::Continue);
        run.is_corrected("Owner", DONE);
    }
}

#[test]
fn without_a_model_the_solutions_are_the_result() {
    let mut run = Run::new();
    run.round();
    run.instructs();
    run.0.take(&Report::Failed(Failure::Model("It is down.".into())));
    assert!(matches!(run.0.step(), Step::Say { text, .. } if text == "Jazz set 1."));
    run.0.take(&Report::Said);
    assert_eq!(
        run.closes().text,
        "Ended early: the model failed. It is down.\nThe result is the work so far, with no summary."
    );
    run.presses(Button::Continue);
    run.solves();
}

#[test]
fn a_spent_budget_still_gets_its_reserved_result() {
    let mut run = Run::new();
    run.round();
    run.0.take(&Report::Failed(Failure::Budget("It resets at midnight.".into())));
    assert_eq!(run.concludes(), "Ended early: the budget ran out. It resets at midnight.");
}

#[test]
fn stop_leaves_only_the_transcript() {
    let mut run = Run::new();
    run.round();
    run.presses(Button::Stop);
    assert!(!run.0.press(Button::Stop));
    let closing = run.closes();
    assert_eq!((closing.text.as_str(), closing.documents.len(), run.0.result()), ("Stopped on request.", 1, None));
}

#[test]
fn pause_and_wrap_up_keep_the_answer_in_flight() {
    let mut run = Run::new();
    run.presses(Button::Pause);
    assert!(matches!(run.0.take(&Report::Answer("Instruction: Pick a date.".into())), Verdict::Show(_)));
    assert_eq!(run.0.step(), Step::Rest);
    run.presses(Button::Resume);
    run.solves();
    run.presses(Button::WrapUp);
    run.round();
    assert_eq!(run.concludes(), "Wrapped up on request.");
}

#[test]
fn steering_that_crosses_the_done_token_is_still_heard() {
    let mut run = Run::new();
    run.round();
    run.hears(1, "Add a raffle", true);
    run.is_corrected("Owner", DONE);
    run.hears(2, "Nice", false);
    run.is_hidden("Owner", DONE);
    assert_eq!(run.0.basics.ending(), Some(&Ending::Done));
}

#[test]
fn helpers_that_never_end_are_done_without() {
    let mut run = Run::of(Brief { specify: true, rounds: Some(1), ..brief() });
    assert_eq!([run.0.take(&Report::RanOn), run.0.take(&Report::RanOn)], [Verdict::Retry, Verdict::Hide]);
    run.round();
    assert_eq!([run.0.take(&Report::RanOn), run.0.take(&Report::RanOn)], [Verdict::Retry, Verdict::Hide]);
    assert!(matches!(run.0.step(), Step::Say { text, .. } if text.contains("Jazz set 1.")));
}
