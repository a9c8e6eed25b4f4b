//! What the tests of both formats share, and what holds for both whatever a model writes.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::panel::Panel;
use super::roleplay::{Brief, Roleplay};
use super::*;
use crate::domain::{Language, Name, Prompt, Sheets, Timestamp};
use crate::engine::prompt::Knowledge;

pub const DONE: &str = "<CAMEL_TASK_DONE>";

pub fn setting(context_tokens: usize) -> Setting<'static> {
    static NOTHING: LazyLock<(Knowledge, Sheets)> = LazyLock::new(Default::default);
    let ((knowledge, sheets), now) = (&*NOTHING, Timestamp::default());
    Setting { context_tokens, character: None, tools: &[], knowledge, talk: &[], sheets, all_ages: true, now }
}

pub fn persona(name: &str) -> Part {
    Part::Persona { id: PersonaId::of_file(name), name: Name::new(name).unwrap(), aliases: vec!["博宇".into()] }
}

pub fn whole_text(prompt: &Prompt) -> String {
    let messages =
        prompt.conversation().into_iter().map(|message| format!("\n--- {:?}\n{}", message.role, message.text));
    std::iter::once(prompt.system.clone()).chain(messages).collect()
}

/// The value as it comes back from the store.
pub fn reloaded<T: Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug>(value: &T) -> T {
    let loaded = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
    assert_eq!(loaded, *value);
    loaded
}

const PIECES: [&str; 24] = [
    "Instruction: ",
    "Input: None",
    "Solution: ",
    "指令：",
    "Next request.",
    DONE,
    "Thank you!",
    "I will do it.",
    "No objections.",
    "Expert: A\nClient: A",
    "\n",
    "\n```",
    "**",
    "Write a poem. ",
    "玫瑰",
    "a.py",
    "\n## A\n",
    "\n# A\n### A\n",
    "(removed)",
    "Why?",
    "Vote: ",
    "Chair",
    "\ntest_a.py\n```\n1\n```\n",
    "\n../../x\n```\n2\n```\n",
];

fn report() -> impl Strategy<Value = Report> {
    let piece = prop_oneof![4 => prop::sample::select(&PIECES[..]).prop_map(String::from), 1 => ".{0,40}"];
    prop_oneof![
        90 => prop::collection::vec(piece, 0..5).prop_map(|pieces| Report::Answer(pieces.concat())),
        8 => Just(Report::RanOn),
        1 => Just(Report::Failed(Failure::Model("It is down.".into()))),
        1 => Just(Report::Failed(Failure::Budget("It is spent.".into()))),
    ]
}

/// Drives the run as a hub does, with these reports over and over. Returns how many model calls that took.
fn run_to_its_end(mut run: Run, reports: &[Report], context_tokens: usize) -> usize {
    let (mut reports, mut calls) = (reports.iter().cycle(), 0);
    for step in 0..1000 {
        match run.begin_step() {
            Step::Ask(asks) => {
                assert!(!asks.is_empty());
                for Ask { actor, .. } in asks {
                    calls += 1;
                    assert!(
                        run.prompt(&actor.id, &setting(context_tokens)).prompt.estimated_tokens() <= context_tokens
                    );
                    assert_ne!(run.report(&actor.id, reports.next().unwrap(), None), Verdict::Show(String::new()));
                }
            }
            Step::Say { actor, .. } => drop(run.report(&actor.id, &Report::Said, None)),
            Step::AskStarter(questions) => assert!(questions.len() <= 3 && run.press(Button::Skip)),
            Step::Test(_) => {
                run.tested(TestRun::Ran { succeeded: step % 5 == 0, ending: "exit".into(), output: "F".into() });
            }
            Step::Close(closing) => {
                assert!(closing.text.starts_with(&run.basics().ending().unwrap().explain(Language::English)));
                assert!(
                    closing
                        .sources
                        .iter()
                        .all(|(path, _)| path.split('/').all(|part| !["", ".", ".."].contains(&part)))
                );
                run.closed();
            }
            Step::Rest => break,
        }
        run = reloaded(&run);
    }
    assert!(run.is_finished());
    calls
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_roleplay_ends_in_bounded_calls_with_a_reason(
        reports in prop::collection::vec(report(), 1..40),
        rounds in 1..=6_u32,
        (ask, specify, plan, critic, can_run_code) in any::<(bool, bool, bool, bool, bool)>(),
        context_tokens in 64..2000_usize,
    ) {
        let (task, code) = ("Build a bot".into(), Some("Python".into()));
        let brief = Brief { task, code, rounds: Some(rounds), ask, specify, plan, critic, can_run_code, ..Brief::default() };
        let run = Run::Roleplay(Box::new(Roleplay::new(brief, Language::English).unwrap()));
        // Two attempts each: seven helpers, three fixes, a done token's three tries, and a round's three tries and its solution.
        prop_assert!(run_to_its_end(run, &reports, context_tokens) <= 2 * (7 + 3 + 3 + 4 * rounds as usize));
    }

    #[test]
    fn every_panel_ends_in_bounded_calls_with_a_reason(
        reports in prop::collection::vec(report(), 1..20),
        members in prop::option::of(2..=5_usize),
        context_tokens in 64..2000_usize,
    ) {
        let parts = members.map(|count| vec![Part::Role("Chair".into()); count]);
        let run = Run::Panel(Box::new(Panel::new("Tea or coffee?", parts, Language::English).unwrap()));
        // Two attempts each: the casting, two calls a member, and the result.
        prop_assert!(run_to_its_end(run, &reports, context_tokens) <= 2 * (2 + 2 * members.unwrap_or(3)));
    }
}
