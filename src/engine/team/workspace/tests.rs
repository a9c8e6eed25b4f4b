use super::*;
use crate::domain::{Language, estimate_tokens};

fn after(solutions: &[&str], code: Option<&str>) -> Workspace {
    let mut workspace = Workspace::default();
    solutions.iter().enumerate().for_each(|(turn, solution)| workspace.revise(solution, turn, code));
    workspace
}

fn prose(solutions: &[&str]) -> String {
    after(solutions, None).prose(Purpose::Work).replace("\n\n", "|").replace('\n', " ")
}

fn files(solutions: &[&str]) -> Vec<String> {
    after(solutions, Some("Python")).files().into_iter().map(|(path, code)| format!("{path}={}", code.trim())).collect()
}

#[test]
fn a_section_is_replaced_by_its_heading_and_other_prose_is_appended() {
    let draft = "## 1. Music\nJazz\n## Budget\n$40";
    assert_eq!(prose(&[draft, "### **music** (revised)\nFolk"]), "## 1. Music Folk|## Budget $40");
    assert_eq!(prose(&[draft, "Bring chairs.", "## Budget\n$50"]), "## 1. Music Jazz|## Budget $50|Bring chairs.");
    assert_eq!(prose(&[draft, "## Music\n(removed)\n## Rain\nA tent"]), "## Budget $40|## Rain A tent");
    assert_eq!(prose(&["##预算\n四十", "## 预算：\n五十"]), "##预算 五十");
    assert_eq!(prose(&[draft, "# Plan\n## Budget\n$50"]), "## 1. Music Jazz|## Budget $50|# Plan");
}

#[test]
fn sections_that_only_share_a_title_never_replace_each_other() {
    let days = "## Day 1\n### Morning\nTea\n## Day 2\n### Morning\nHike";
    assert_eq!(prose(&[days, "## Day 2\n### Morning\nSwim"]), "## Day 1|### Morning Tea|## Day 2|### Morning Swim");
    assert!(prose(&[days, "### Morning\nSwim"]).ends_with("Tea|## Day 2|### Morning Hike|### Morning Swim"));
    assert!(prose(&[days, "## Day 3\n### Morning\nSwim"]).ends_with("Hike|## Day 3|### Morning Swim"));
    assert_eq!(prose(&["## Chorus\nLa\n## Chorus\nLo"]), "## Chorus La|## Chorus Lo");
    assert_eq!(prose(&["## 1. Verse\nLa", "## 2. Verse\nLo"]), "## 1. Verse La|## 2. Verse Lo");
    assert_eq!(prose(&["## Run\n```sh\n# Run\nls\n```"]), "## Run ```sh # Run ls ```");
}

#[test]
fn every_form_of_label_names_a_file() {
    for labelled in [
        "src/a.py\n```python\n1\n```",
        "**./src/a.py**\n\n```python\n1\n```",
        "### 2. `src\\a.py`:\n```\n1\n```",
        "文件：src/a.py\n```py\n1\n```",
        "Put this in `src/a.py`, and run it:\n```python\n1\n```",
        "```python:src/a.py\n1\n```",
        "```python title=\"src/a.py\"\n1\n```",
    ] {
        assert_eq!(files(&[labelled]), ["src/a.py=1"], "{labelled}");
    }
    assert_eq!(files(&["```python\n# file: a.py\n1\n```"]), ["a.py=# file: a.py\n1"]);
    assert_eq!(
        files(&[".gitignore\n```\n1\n```\n数据/说明.md\n```\n2\n```\na/__init__.py\n```\n```"]),
        [".gitignore=1", "数据/说明.md=2", "a/__init__.py="]
    );
    assert_eq!(files(&["### Input/output\n```text\n1\n```\nRun `a.py`:\n```bash\n2\n```"]), [""; 0]);
}

#[test]
fn a_file_is_replaced_whole_and_never_by_a_snippet_or_a_cut_version() {
    assert_eq!(files(&["a.py\n```\n1\n```\nb.py\n```\n2\n```", "a.py\n```\n3\n```"]), ["a.py=3", "b.py=2"]);
    assert_eq!(files(&["```python\n1\n```", "```\n2\n```", "main.py\n```\n3\n```"]), ["main.py=3"]);
    assert_eq!(files(&["main.py\n```\n1\n```", "```python\n2\n```"]), ["main.py=1", "main_2.py=2"]);
    assert_eq!(files(&["a.py\n```\n1\n```", "a.py\n```\n(removed)\n```"]), [""; 0]);
    let cut = ["a.py\n```\n1\n```", "a.py\n```\nhal…"];
    assert_eq!((files(&cut), after(&cut, None).cut_files()), (vec!["a.py=1".to_owned()], vec!["a.py"]));
}

#[test]
fn every_path_stays_inside_and_apart_from_the_others() {
    let paths = [
        "../x",
        "/etc/x",
        "../a.py",
        "a.py",
        "C:\\b.py",
        "~/c.py",
        "d/../../e.py",
        "Result.md",
        "nul.py",
        ".git/f.sh",
        "g.d",
        "g.d/h.py",
    ];
    let blocks = paths.map(|path| format!("{path}\n```\n1\n```")).join("\n");
    let mut safe: Vec<_> = after(&[&blocks], None).files().into_iter().map(|(path, _)| path).collect();
    safe.sort();
    let expected = [
        "Result_2.md",
        "_.git/f.sh",
        "_nul.py",
        "a.py",
        "a_2.py",
        "b.py",
        "c.py",
        "d/e.py",
        "etc/x",
        "g.d/h.py",
        "g_2.d",
        "x",
    ];
    assert_eq!(safe, expected);
}

#[test]
fn a_prompt_gets_a_file_whole_or_only_its_outline() {
    let long = format!("long.py\n```python\n{}```", "def step():\n    return 1\n".repeat(1000));
    let [first, second] =
        ["first", "second"].map(|name| format!("{name}.py\n```python\n{}```", format!("{name} = 1\n").repeat(100)));
    let workspace = after(&[&first, &long, &second], Some("Python"));
    let view = View { turns: 0..3, with_code: true, focus: "Fix first.py", language: Language::English };
    let (text, is_shortened) = workspace.show(&view, 700);
    assert!(is_shortened && estimate_tokens(&text) <= 700);
    assert_eq!(["first = 1", "second = 1", "return 1"].map(|line| text.matches(line).count()), [100, 0, 0]);
    assert!(text.contains("def step") && text.contains("2000 lines"));
    assert!(!workspace.show(&view, 100_000).1);
}
