//! A large program comes out whole and current, wherever it is delivered.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use super::*;

const TASK: &str = "Write a game";

/// Queues four solutions, and gives the files as they must come out.
fn queue_program(s: &Scenario) -> BTreeMap<String, String> {
    let mut files: BTreeMap<_, _> =
        (1..=9).map(|n| (format!("game/part{}/unit{n}.py", n % 3), format!("value = {n}\n"))).collect();
    files.insert("main.py".into(), "version = 1\n".into());
    files.insert("../x".into(), "outside = False\n".into());
    let long: Vec<_> = (0..2000).map(|n| format!("ROW_{n} = 'the text of row {n}'\n")).collect();
    let revisions =
        [("game/table.py", long.concat()), ("main.py", "version = 2\n".into()), ("main.py", "version = 3\n".into())];
    let block = |(path, code): (&String, &String)| format!("{path}\n```python\n{code}```\n");
    s.queue_replies([instruction(1).as_str(), &format!("Solution:\n{}", files.iter().map(block).collect::<String>())]);
    for (round, (path, code)) in (2..).zip(revisions) {
        s.queue_replies([
            instruction(round).as_str(),
            &format!("Solution:\n{}Next request.", block((&path.into(), &code))),
        ]);
        files.insert(path.into(), code);
    }
    s.queue_ending();
    let inside = files.remove("../x").unwrap();
    files.insert("x".into(), inside);
    assert_eq!(files.len(), 12);
    files
}

#[tokio::test]
async fn in_the_out_folder_even_past_a_link_that_leads_elsewhere() {
    let s = Scenario::prepare().await;
    for (out, folder) in [("out", "game"), ("linked", "game-2")] {
        let files = queue_program(&s);
        s.write("elsewhere/kept", "");
        s.write("linked/kept", "");
        std::os::unix::fs::symlink(s.path("elsewhere"), s.path("linked/game")).ok();
        let flags =
            ["roleplay", "--task", TASK, "--user", "Owner", "--code", "Python", "--specify=false", "--out", out];
        assert!(s.run(&[&flags[..], &PLAIN_FLAGS].concat(), "").await.status.success());
        for (path, code) in files {
            assert_eq!(std::fs::read_to_string(s.path(out).join(path.replace("game", folder))).unwrap(), code);
        }
    }
    assert!(!s.path("x").exists() && std::fs::read_dir(s.path("elsewhere")).unwrap().count() == 1);
    let last = s.last_prompt_for("Python Programmer");
    assert!(last.contains("version = 2") && !last.contains("version = 1") && !last.contains("ROW_0 ="), "{last}");
    s.end().await;
}

#[tokio::test]
async fn in_one_archive_on_discord() {
    let s = Scenario::start().await;
    s.discord.set_limits(crate::support::Limits::Off);
    let files = queue_program(&s);
    let command = format!("/roleplay task:{TASK} user:Owner code:Python specify:false {PLAIN}");
    let closing = opens(&s.alice, &command).await.closing().await;
    let names: Vec<_> = closing.files.iter().map(|file| file.name.as_str()).collect();
    assert_eq!(names, ["result.md", "transcript.md", "sources.zip"]);
    let mut archive = zip::ZipArchive::new(Cursor::new(closing.file("sources.zip").bytes.clone())).unwrap();
    let unpacked = (0..archive.len()).map(|index| {
        let (mut file, mut code) = (archive.by_index(index).unwrap(), String::new());
        file.read_to_string(&mut code).unwrap();
        (String::from_utf8(file.name_raw().to_vec()).unwrap(), code)
    });
    assert_eq!(unpacked.collect::<BTreeMap<_, _>>(), files);
    s.end().await;
}
