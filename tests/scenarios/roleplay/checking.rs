//! The critic with its calculator, and the sandbox.

use std::process::Command;

use serde_json::json;

use super::*;

const BOT_PY: &str = "def average(prices):\n    return sum(prices) / 2";
const TEST: &str = "import unittest\nfrom bot import average\n\nclass Average(unittest.TestCase):\n    def test_three(self):\n        self.assertEqual(average([1, 2, 3]), 2)";

fn files(files: &[(&str, &str)]) -> String {
    let blocks: Vec<_> = files.iter().map(|(path, code)| format!("{path}\n```python\n{code}\n```")).collect();
    format!("Solution:\n{}", blocks.join("\n"))
}

fn trading_bot(out: &str) -> Vec<&str> {
    let flags =
        ["roleplay", "--task", "Develop a trading bot", "--user", "Trader", "--code", "Python", "--specify=false"];
    [&flags[..], &PLAIN_FLAGS, &["--out", out]].concat()
}

#[tokio::test]
async fn by_default_the_critic_redoes_the_sums_and_its_objections_are_fixed_and_checked_again() {
    let s = Scenario::start().await;
    s.queue_replies([&instruction(1), "Solution:\n## Music\nJazz.\n## Budget\n80 roses at $3: $200.", DONE]);
    s.model.queue(Reply::call("calculate", json!({"expression": "80 * 3"})));
    s.queue_replies([
        "1. The roses cost $240.\n2. It may rain.",
        "Solution:\n## Budget\n80 roses at $3: $240.",
        "1. It may still rain.",
        RESULT,
    ]);
    let thread = opens(&s.alice, &ROSE_NIGHT.replace(" critic:false", "")).await;
    let closing = thread.closing().await.saying("the task is done");
    assert_eq!(thread.spoken()[2], "Critic: 1. The roses cost $240.\n2. It may rain.\n-# `calculate 80 * 3 → 240`");
    let work = "## Music\nJazz.\n\n## Budget\n80 roses at $3: $240.";
    let open = "## Checks\nThe critic's objections that are still open:\n1. It may still rain.";
    assert_eq!(closing.file("result.md").text(), format!("{RESULT}\n\n{work}\n\n{open}\n"));
    assert!(
        s.last_prompt_for("Marketer").contains("The roses cost $240") && !s.last_prompt_for("Critic").contains("$200")
    );
    s.end().await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_trading_bots_tests_are_run_and_fixed_and_the_saved_files_run_as_they_are() {
    let mut s = Scenario::prepare().await;
    s.set("CODE_RUNNER", "bubblewrap");
    let (broken, mended) = (
        files(&[("bot.py", BOT_PY), ("test_bot.py", TEST)]),
        files(&[("bot.py", &BOT_PY.replace('2', "len(prices)"))]),
    );
    s.queue_replies([&instruction(1), &broken, &instruction(2), &mended, DONE, RESULT]);
    let finished = s.run(&trading_bot("out"), "").await;
    assert!(finished.status.success() && finished.stdout.contains("its tests failed"), "{finished:?}");
    for index in [2, 3] {
        assert!(s.prompt_number(index).await.last().contains("AssertionError: 3.0 != 2"));
    }
    assert!(
        std::fs::read_to_string(s.path("out/result.md")).unwrap().contains("The code was run, and its tests passed.")
    );
    let again = Command::new("python3").args(["-m", "unittest"]).current_dir(s.path("out")).output().unwrap();
    assert!(again.status.success() && String::from_utf8_lossy(&again.stderr).contains("Ran 1 test"), "{again:?}");
    s.end().await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn every_usual_style_of_test_is_run_and_none_passes_by_default() {
    let mut s = Scenario::prepare().await;
    s.set("CODE_RUNNER", "bubblewrap");
    let plain = "from bot import average\ndef test_茶():\n    assert average([1, 3]) == 2, '\\'\"'";
    for (path, code, said) in [
        ("tests/test_plain.py", plain, "tests passed"),
        ("tests/test_plain.py", &plain.replace("== 2", "== 9"), "tests failed"),
        ("test_class.py", "class TestIt:\n    def test_it(self):\n        assert False", "tests failed"),
        ("test_script.py", "assert 1 == 2", "tests failed"),
        ("test_exits.py", &format!("{TEST}\nunittest.main()"), "tests failed"),
        ("main.py", "import bot\nprint(bot.average([5, 9]))", "| 7.0"),
        ("notes.py", "def (", "SyntaxError"),
    ] {
        let solution = files(&[("bot.py", BOT_PY), (path, code)]);
        s.model.respond(move |request| match () {
            () if request.is_for("Trader") => {
                if request.text().contains("bot.py") {
                    DONE.into()
                } else {
                    instruction(1)
                }
            }
            () if request.is_for("Result Writer") => RESULT.into(),
            () => solution.clone(),
        });
        let finished = s.run(&trading_bot("out"), "").await;
        assert!(finished.stdout.contains(said), "{code}: {}", finished.stdout);
    }
    s.end().await;
}
