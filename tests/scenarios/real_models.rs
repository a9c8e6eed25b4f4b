//! The whole product with a model that really runs. What a 135M model says is not checked; that it arrives is.

use std::fs::File;
use std::time::Duration;

use tokio::process::Command;

use crate::support::Scenario;

const ADA: &str = "name = \"Ada\"\nprompt = \"You answer in one short sentence.\"\ntemperature = 0\n";

#[tokio::test]
#[ignore = "needs the llama.cpp server at TEST_LLM_BASE_URL"]
async fn a_server_that_we_did_not_write_answers_on_discord() {
    let server = std::env::var("TEST_LLM_BASE_URL").expect("TEST_LLM_BASE_URL should be set");
    let mut s = Scenario::prepare().await;
    s.set("LLM_BASE_URL", server);
    s.write("personas/ada.toml", ADA);
    s.personas = vec!["Ada"];
    s.launch().await;

    // By name, because the role was made a moment ago, and on a busy machine the bot may not have its id yet.
    s.alice.says("@Ada What is the capital of France?");
    let answer = s.room.hears("Ada").await;
    assert!(answer.shown().chars().any(char::is_alphabetic));
    assert!(s.model.requests().is_empty(), "the scripted model was asked instead");
    s.room.skip();
    s.end().await;
}

#[tokio::test]
#[ignore = "downloads SmolLM2"]
async fn the_built_in_model_answers_on_the_terminal_with_no_key() {
    let s = Scenario::prepare().await;
    s.write("personas/ada.toml", ADA);
    s.write("question", "@Ada What is the capital of France?\n");
    // With the user's own cache and certificates, so that the model is downloaded once for all tests.
    let inherited = ["HOME", "XDG_CACHE_HOME", "HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR"];
    let mut chat = Command::new(env!("CARGO_BIN_EXE_teahouse"));
    chat.current_dir(s.path("")).stdin(File::open(s.path("question")).unwrap()).kill_on_drop(true).env_clear();
    chat.envs(std::env::vars().filter(|(name, _)| inherited.contains(&name.as_str())));
    chat.envs([("LLM_MODEL", "smollm2-135m"), ("DATABASE_URL", "sqlite://teahouse.db")]);

    let output = tokio::time::timeout(Duration::from_mins(15), chat.output()).await.unwrap().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(said.strip_prefix("Ada: ").is_some_and(|answer| answer.contains(char::is_alphabetic)), "{said}");
    s.end().await;
}
