//! MCP servers, through a persona.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mcp::{self, Misbehaving};
use crate::support::{Reply, Room, Scenario, patiently};

/// Ada is the only persona, and lists every entry.
async fn prepare(entries: Value) -> Scenario {
    let mut s = Scenario::prepare().await;
    let tools: Vec<_> = entries.as_object().unwrap().keys().collect();
    s.write("personas/ada.toml", format!("name = 'Ada'\nprompt = 'Ada looks things up.'\ntools = {tools:?}\n"));
    s.write("mcp.json", json!({"mcpServers": entries}).to_string());
    s.set("DISCORD_GUILDS", s.server.id);
    s.personas = vec!["Ada"];
    s
}

async fn start(entries: Value) -> Scenario {
    let mut s = prepare(entries).await;
    s.launch().await;
    s
}

/// Has Ada make one call, and gives its result as her model got it.
async fn result_of(s: &Scenario, tool: &str, arguments: Value) -> String {
    s.model.queue(Reply::call(tool, arguments));
    s.model.queue("Done.");
    s.alice.says("@Ada look it up");
    s.room.hears("Ada").await.saying("Done.");
    s.model.requests().last().unwrap().tool_results().pop().expect("the model got no result")
}

/// The tools that Ada's model was offered for her next reply in `room`.
async fn offered(s: &Scenario, room: &Room) -> Vec<String> {
    room.hears("Ada").await;
    s.model.requests().last().unwrap().tools()
}

async fn until(what: &str, is_true: impl Fn() -> bool) {
    let waiting = async {
        while !is_true() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    patiently(what, waiting).await;
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in {text:?}");
}

#[tokio::test]
#[ignore = "needs .ci/services"]
async fn a_real_server_is_listed_and_called_on_both_transports() {
    let s = start(json!({"near": mcp::real_on_stdio(), "far": mcp::real_on_http()})).await;
    for server in ["near", "far"] {
        let noon = json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Shanghai"});
        assert_has(&result_of(&s, &format!("{server}__convert_time"), noon).await, "T20:00:00+08:00");
        let nowhere = json!({"timezone": "Moon/Base"});
        assert_has(&result_of(&s, &format!("{server}__get_current_time"), nowhere).await, "Invalid timezone");
    }
    let expected = ["far__convert_time", "far__get_current_time", "near__convert_time", "near__get_current_time"];
    assert_eq!(s.model.request(0).await.tools(), expected);
    s.end().await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_server_that_dies_or_floods_in_a_call_costs_only_that_call() {
    let [dying, flooding, good] = [(); 3].map(|()| Misbehaving::on_stdio(&[]));
    let s = start(json!({"dying": dying.entry, "flooding": flooding.entry, "good": good.entry})).await;
    for tool in ["dying__die", "flooding__endless_line"] {
        assert_has(&result_of(&s, tool, json!({})).await, "Whether the call took effect is unknown");
        assert_has(&result_of(&s, "good__echo", json!({"text": "still here"})).await, "still here");
    }
    until("both to be back", || s.log().matches("is up.").count() == 5).await;
    assert_has(&result_of(&s, "dying__echo", json!({"text": "back again"})).await, "back again");
    assert_eq!(dying.noted("call"), ["die", "echo"]);

    s.model.queue("ready");
    let report = s.admin.runs("/teahouse doctor").answer().await.saying("`dying`").saying("`flooding`");
    assert!(report.text.contains("a flood") && !report.text.contains("`good`"), "{report}");
    s.end().await;
}

#[tokio::test]
#[ignore = "waits out a call's 30 seconds"]
async fn a_server_that_hangs_in_a_call_holds_up_no_other_hub_and_is_replaced() {
    let [hanging, good] = [(); 2].map(|()| Misbehaving::on_stdio(&[]));
    let s = start(json!({"hanging": hanging.entry, "good": good.entry})).await;
    let study = s.server.room("study");
    s.model.queue(Reply::call("hanging__hang", json!({})));
    s.bob.at(&study).says("@Ada ask the slow one");
    until("the call", || hanging.noted("call") == ["hang"]).await;
    assert_has(&result_of(&s, "good__echo", json!({"text": "still here"})).await, "still here");

    s.model.queue("It never answered.");
    // No single wait may be as long as the call's limit.
    tokio::time::sleep(Duration::from_secs(15)).await;
    study.hears("Ada").await.saying("It never answered.");
    assert_has(&super::last_results(&s)[0], "did not answer in time. Whether the call took effect is unknown");
    until("it to be replaced", || s.log().matches("hanging is up.").count() == 2).await;
    assert_eq!((hanging.running(), hanging.noted("call").len()), (1, 1));
    s.model.queue("ready");
    s.admin.runs("/teahouse doctor").answer().await.saying("`hanging` answers now");
    s.end().await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn both_doctors_name_the_servers_that_do_not_start() {
    let [hanging, dying, flooding] =
        ["hang", "die", "endless_junk"].map(|how| Misbehaving::on_stdio(&["--start", how]));
    let (dying, good) = (dying.with("env", json!({"API_KEY": "hush-hush"})), Misbehaving::on_stdio(&[]));
    let entries = json!({"hanging": hanging.entry, "dying": dying.entry, "flooding": flooding.entry,
        "missing": {"command": "no-such-program"}, "good": good.entry});
    let s = start(entries).await;
    assert_has(&result_of(&s, "good__echo", json!({"text": "still here"})).await, "still here");
    assert!(s.model.request(0).await.tools().iter().all(|tool| tool.starts_with("good__")));

    s.model.queue("ready");
    let operator = s.run(&["doctor"], "").await;
    let operator_read = operator.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    s.model.queue("ready");
    let admin_read = s.admin.runs("/teahouse doctor").answer().await.text;
    for (name, cause) in [
        ("hanging", "did not answer in time"),
        ("dying", "stopped"),
        ("flooding", "sent a flood"),
        ("missing", "could not be started"),
    ] {
        assert_has(&operator_read, &format!("{name} {cause}"));
        assert_has(&admin_read, &format!("`{name}` {cause}"));
    }
    assert_has(&operator_read, "Fatal: bad key");
    assert_has(&operator_read, "good offers 13 tools");
    assert!(!operator.status.success() && !admin_read.contains("Fatal") && !s.log().contains("hush-hush"));
    s.end().await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn an_entry_serves_only_its_own_servers() {
    let [usual, theirs] = [(); 2].map(|()| Misbehaving::on_stdio(&[]));
    let mut s = prepare(json!({"usual": {}, "theirs": {}})).await;
    let elsewhere = s.discord.server("Elsewhere");
    let theirs = theirs.with("guilds", json!([elsewhere.id]));
    s.write("mcp.json", json!({"mcpServers": {"usual": usual.entry, "theirs": theirs.entry}}).to_string());
    s.unset("DISCORD_GUILDS");
    s.launch().await;

    s.model.respond(|_| "Hello.");
    elsewhere.admin.says("@Ada hello");
    let there = offered(&s, &elsewhere.general).await;
    assert!(!there.is_empty() && there.iter().all(|tool| tool.starts_with("theirs__")), "{there:?}");
    s.alice.says("@Ada hello");
    assert_eq!(offered(&s, &s.room).await, [""; 0]);

    let report = s.run(&["doctor"], "").await.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&report, "usual offers 13 tools. It serves the terminal and no Discord server.");
    assert_eq!(report.matches("no Discord server").count(), 1, "{report}");
    s.end().await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_child_gets_nothing_of_ours_and_does_not_outlive_us() {
    let server = Misbehaving::on_stdio(&["--stubborn"]).with("env", json!({"COLOUR": "green"}));
    let mut s = prepare(json!({"s": server.entry})).await;
    s.write(".env", "OPENAI_API_KEY=from-the-file\n");
    s.launch().await;
    let seen = result_of(&s, "s__environment", json!({})).await;
    let names = regex::Regex::new(r#""([A-Z]\w+)":"#).unwrap();
    // Python adds the last itself.
    let mut names: Vec<_> =
        names.captures_iter(&seen).map(|it| it[1].to_owned()).filter(|it| it != "LC_CTYPE").collect();
    names.sort();
    assert_eq!(names, ["COLOUR", "HOME"], "{seen}");

    assert_eq!(server.running(), 2);
    s.kill().await;
    until("its processes to end after kill -9", || server.running() == 0).await;
    s.launch().await;
    until("it to run again", || server.running() == 2).await;
    s.terminate().await;
    until("its processes to end", || server.running() == 0).await;
    s.end().await;
}

#[tokio::test]
#[ignore = "needs python3"]
async fn a_local_server_is_reached_without_the_proxy_and_its_secrets_stay_out_of_the_log() {
    let server = Misbehaving::on_http(&[]);
    // The stand-in for Discord needs `NO_PROXY`, which does not cover this name for the same address.
    let url = server.entry["url"].as_str().unwrap().replace("127.0.0.1", "localhost");
    let server = server.with("url", json!(url));
    // It never answers, so a request sent to it would be lost.
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut s = prepare(json!({"s": server.entry})).await;
    s.set("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    s.set("NO_PROXY", "127.0.0.1");
    s.set("RUST_LOG", "trace");
    s.launch().await;
    assert_has(&result_of(&s, "s__echo", json!({"text": "direct"})).await, "direct");
    assert_has(&result_of(&s, "s__die", json!({})).await, "unknown");
    s.until_logged("s could not be reached").await;
    assert!(!s.log().contains(mcp::HTTP_KEY) && !s.log().contains("t3nant"), "{}", s.log());
    s.end().await;
}

#[tokio::test]
async fn a_file_that_cannot_be_parsed_stops_the_start() {
    let s = prepare(json!({})).await;
    s.write("mcp.json", "{\"mcpServers\": {\n\"s\": {\"env\": {\"KEY\": \"hush\"} \"command\": \"x\"}}}");
    let refused = s.run(&["serve"], "").await;
    assert_has(&refused.stderr, "mcp.json, line 2, column 30: a comma");
    assert!(!refused.status.success() && !refused.stderr.contains("hush"));
    s.end().await;
}
