//! Keeps `docs/reference.md` and `.env.example` true to the program, in both directions.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::support::{Permissions, Scenario};

const REFERENCE: &str = include_str!("../../docs/reference.md");
const EXAMPLE: &str = include_str!("../../.env.example");
/// The system's own variables, which the docs mention in passing.
const SET_BY_THE_SYSTEM: [&str; 8] =
    ["LC_ALL", "LC_MESSAGES", "LANG", "INVOCATION_ID", "SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"];

#[tokio::test]
async fn every_command_and_option_is_listed() {
    let s = Scenario::prepare().await;
    let (mut offered, mut to_visit) = (BTreeSet::new(), vec![String::new()]);
    while let Some(command) = to_visit.pop() {
        let arguments: Vec<_> = command.split_whitespace().chain(["-h"]).collect();
        let help = s.run(&arguments, "").await.stdout;
        let subcommands = captures(r"(?m)^  ([a-z][a-z-]*)  ", &help).into_iter().filter(|name| name != "help");
        let subcommands: Vec<_> = subcommands.map(|name| format!("{command} {name}").trim().to_owned()).collect();
        let options = captures(r"(?m)^ {2,6}(?:-\w, |[<\[])?(--[a-z-]+|[A-Z]+\b)", &help);
        let options = options.into_iter().filter(|option| !["--help", "--version"].contains(&option.as_str()));
        offered.extend(options.map(|option| format!("{command} {option}")));
        offered.extend(subcommands.is_empty().then_some(command));
        to_visit.extend(subcommands);
    }

    let (mut listed, mut command) = (BTreeSet::new(), String::new());
    for row in rows("Command line") {
        command = quoted(row[0]).pop_first().unwrap_or(command);
        listed.extend(quoted(row[1]).iter().map(|option| format!("{command} {option}")).chain([command.clone()]));
    }
    assert_same(&offered, &listed, "docs/reference.md");
    s.end().await;
}

#[tokio::test]
async fn every_slash_command_is_listed_with_its_options_and_who_may_use_it() {
    let s = Scenario::start().await;
    let mut registered = BTreeSet::new();
    for command in s.discord.commands() {
        let needed = command["default_member_permissions"].as_str().map(|bits| bits.parse().unwrap());
        let who = match needed.map(Permissions::from_bits_truncate) {
            None => "Everyone",
            Some(Permissions::MANAGE_MESSAGES) => "Manage Messages",
            Some(Permissions::MANAGE_GUILD) => "Manage Server",
            Some(other) => panic!("the reference has no word for {other}"),
        };
        let path = format!("{}{}", if is_menu(&command) { "" } else { "/" }, command["name"].as_str().unwrap());
        describe(&path, who, &command, &mut registered);
    }

    let (mut listed, mut command) = (BTreeSet::new(), String::new());
    for row in rows("Slash commands") {
        if let Some(name) = quoted(row[0]).pop_first() {
            listed.insert(format!("{name}: {}", if row[1].starts_with("Everyone") { "Everyone" } else { row[1] }));
            command = name;
        }
        let options = captures(r"(`\w+`\*?)", row[2]);
        listed.extend(options.iter().map(|option| format!("{command} {}", option.replace('`', ""))));
    }
    assert_same(&registered, &listed, "docs/reference.md");
    s.end().await;
}

#[test]
fn every_setting_is_listed_and_in_the_example() {
    // The placeholders in `--help` are in capitals too, and so are the variables that the build sets.
    let placeholder = Regex::new(r#"value_name = "\w+"|env!\("\w+"\)"#).unwrap();
    let mut read = BTreeSet::new();
    for file in files_in("src").iter().filter(|file| file.extension().is_some_and(|it| it == "rs") && !is_test(file)) {
        let code = fs::read_to_string(file).unwrap();
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        // Settings are read only through `Env`, by a name that is spelt out there or in the table of providers.
        if code.contains("&Env") || file.ends_with("llm/provider.rs") {
            let code = placeholder.replace_all(code, "");
            read.extend(captures(r#""([A-Z]+(?:_[A-Z]+)+|[A-Z]{5,})""#, &code));
        }
    }
    read.retain(|name| !SET_BY_THE_SYSTEM.contains(&name.as_str()));
    assert_same(&read, &rows("Settings").flat_map(|row| quoted(row[0])).collect(), "docs/reference.md");
    assert_same(&read, &captures(r"(?m)^#?([A-Z_]+)=", EXAMPLE), ".env.example");
}

#[tokio::test]
async fn the_example_starts_the_bot_as_it_is_and_with_every_value_in_force() {
    let mut s = Scenario::prepare().await;
    s.write(".env", EXAMPLE);
    s.launch().await;
    s.terminate().await;

    let in_force = Regex::new(r"(?m)^#([A-Z_]+=)").unwrap().replace_all(EXAMPLE, "$1");
    s.write(".env", in_force.replace("=https://discord.com", &format!("={}", s.discord.origin())));
    s.write("models.toml", s.model.embedding_entry("meaning") + "\nprices = { input = 0.02, output = 0 }");
    s.write("personas/ada.toml", "name = 'Ada'\nprompt = 'You are Ada.'\n");
    s.personas = vec!["Ada"];
    // The example's port may be taken.
    s.set("HTTP_ADDR", "127.0.0.1:0");
    // The example's embedding model would be downloaded.
    s.set("EMBEDDING_MODEL", "meaning");
    s.launch().await;
    s.end().await;
}

#[tokio::test]
async fn every_command_and_option_is_described_in_both_languages() {
    let s = Scenario::start().await;
    let mut entries: Vec<_> = s.discord.commands().into_iter().filter(|command| !is_menu(command)).collect();
    assert!(!entries.is_empty());
    while let Some(entry) = entries.pop() {
        for locale in ["zh-CN", "zh-TW"] {
            let texts = [&entry["description"], &entry["description_localizations"][locale]];
            let [english, chinese] = texts.map(|text| text.as_str().unwrap_or_default());
            assert!(is_translated(english, chinese) && !english.is_empty(), "{} in {locale}", entry["name"]);
        }
        entries.extend(options(&entry).iter().cloned());
    }
    s.end().await;
}

#[test]
fn all_wording_is_in_english_and_in_chinese() {
    let mut lacking = Vec::new();
    for file in files_in("text") {
        for (key, entry) in fs::read_to_string(&file).unwrap().parse::<toml::Table>().unwrap() {
            let [english, chinese] = ["en", "zh"].map(|language| entry[language].as_str().unwrap());
            if !is_translated(english, chinese) {
                lacking.push(format!("{} [{key}]", file.display()));
            }
        }
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}

/// Placeholders, code and markers are the same in both. Of the rest, each must have words if the other has.
fn is_translated(english: &str, chinese: &str) -> bool {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\w+\}|`[^`\n]*`|<[A-Z_]+>|([A-Za-z]{2,})|(\p{Han})").unwrap());
    let count = |text, group| TOKEN.captures_iter(text).filter(|token| token.get(group).is_some()).count();
    let (words, characters) = (count(english, 1), count(chinese, 2));
    (words == 0) == (characters == 0) && characters >= count(chinese, 1) && words >= count(english, 2)
}

fn describe(path: &str, who: &str, command: &Value, facts: &mut BTreeSet<String>) {
    let is_subcommand = |option: &Value| option["type"] == 1;
    if !options(command).iter().any(is_subcommand) {
        facts.insert(format!("{path}: {who}"));
    }
    for option in options(command) {
        let path = format!("{path} {}", option["name"].as_str().unwrap());
        if is_subcommand(option) {
            describe(&path, who, option, facts);
        } else {
            facts.insert(path + if option["required"] == true { "*" } else { "" });
        }
    }
}

fn options(command: &Value) -> &[Value] {
    command["options"].as_array().map_or(&[], Vec::as_slice)
}

fn is_menu(command: &Value) -> bool {
    command["type"] == 3
}

/// The cells of every table under this heading of the reference.
fn rows(heading: &str) -> impl Iterator<Item = Vec<&'static str>> {
    let section = REFERENCE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `") || line.starts_with("| |"));
    rows.map(|row| row.split('|').skip(1).map(str::trim).collect())
}

fn quoted(cell: &str) -> BTreeSet<String> {
    captures("`([^`]+)`", cell)
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(path) } else { vec![path] }).collect()
}

fn is_test(file: &Path) -> bool {
    file.with_extension("").iter().any(|part| part == "tests" || part == "testing")
}

#[track_caller]
fn assert_same(program: &BTreeSet<String>, listed: &BTreeSet<String>, file: &str) {
    assert!(!program.is_empty());
    assert!(program == listed, "{file} lacks {:?}, and wrongly has {:?}", program - listed, listed - program);
}
