//! `teahouse setup`, with its answers piped in.

use crate::support::discord::{APPLICATION, TOKEN};
use crate::support::model::API_KEY;
use crate::support::{Finished, Reply, Scenario};

/// A machine with no token and no model. The scripted server is where Ollama is looked for, and passes for one once it
/// takes any key. It is also the proxy, so that a wrong turn in the dialogue cannot reach a real provider.
async fn fresh_machine() -> Scenario {
    let mut s = Scenario::prepare().await;
    for name in ["DISCORD_TOKEN", "LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL"] {
        s.unset(name);
    }
    let origin = s.model.base_url().replace("/v1", "");
    s.set("OLLAMA_HOST", origin.replace("http://", ""));
    s.set("HTTPS_PROXY", origin);
    s
}

async fn setup(s: &Scenario, answers: &[&str]) -> Finished {
    let finished = s.run(&["setup"], &(answers.join("\n") + "\n")).await;
    // Looking for Ollama sends no key, which the scripted server objects to. Wrong keys are checked by their effect.
    assert!(s.model.take_violations().iter().all(|fault| fault.contains("Incorrect API key")));
    finished
}

fn dotenv(s: &Scenario) -> String {
    std::fs::read_to_string(s.path(".env")).unwrap()
}

#[track_caller]
fn succeeds_saying(finished: &Finished, words: &[&str]) {
    assert!(finished.status.success(), "{finished:?}");
    for words in words {
        assert!(finished.stdout.contains(words), "{words:?} is missing from {}", finished.stdout);
    }
}

#[tokio::test]
async fn from_nothing_to_a_bot_that_answers() {
    let mut s = fresh_machine().await;
    let (address, server) = (s.model.base_url(), s.server.id);
    s.discord.server("Strangers");
    s.model.queue("ready");
    let finished = setup(&s, &[TOKEN, "other", &address, API_KEY, "scripted", "", "1"]).await;
    let link = format!("https://discord.com/oauth2/authorize?client_id={APPLICATION}");
    succeeds_saying(&finished, &["New Application", "Intent is on", "scripted answered", &link, "2. Strangers"]);
    assert_eq!(
        dotenv(&s),
        format!(
            "DISCORD_TOKEN={TOKEN}\nLLM_BASE_URL={address}\nLLM_MODEL=scripted\nLLM_API_KEY={API_KEY}\n\
             DISCORD_GUILDS={server}\n"
        )
    );

    s.launch().await;
    s.model.queue("Good evening.");
    s.alice.says("@Lingfeng hello");
    s.room.hears("Lingfeng").await.saying("Good evening.");
    s.end().await;
}

#[tokio::test]
async fn the_prices_of_the_model_before_are_warned_of() {
    let s = fresh_machine().await;
    s.write(".env", "LLM_PRICES=0.1,0.2\n");
    s.model.queue("ready");
    let finished = setup(&s, &["skip", "other", &s.model.base_url(), API_KEY, "scripted"]).await;
    succeeds_saying(&finished, &["LLM_PRICES stays at 0.1,0.2"]);
    s.end().await;
}

#[tokio::test]
async fn the_token_the_intent_and_the_invitation_can_each_be_mended_on_the_way() {
    let s = fresh_machine().await;
    s.model.accept_any_key();
    s.model.queue("ready");
    s.discord.expect_refusal(401);
    s.discord.set_message_content(false);
    s.server.remove_bot();

    let mut setup = s.spawn(&["setup"], &[]);
    setup.input(&format!("\ntwo words\nthe-client-secret\n{TOKEN}\n")).await;
    setup.until_printed("Press Enter to check again").await;
    s.discord.set_message_content(true);
    setup.input("\n\n\n\n").await;
    setup.until_printed("in no server yet").await;
    s.server.invite_bot();
    setup.input("\n7\n\n").await;

    let finished = setup.finish().await;
    succeeds_saying(&finished, &["not a token", "does not accept", "Intent is on", "numbers from 1 to 1"]);
    assert!(!finished.stdout.contains("the-client-secret"));
    assert!(dotenv(&s).ends_with(&format!("DISCORD_GUILDS={}\n", s.server.id)));
    s.end().await;
}

#[tokio::test]
async fn a_running_ollama_is_found_and_replaces_the_old_model_without_harming_the_rest() {
    let s = fresh_machine().await;
    s.model.accept_any_key();
    s.model.queue("ready");
    s.write(".env", "# Mine\nCONTACT='Ada L' # shown\nLLM_PROVIDER=openai\nLLM_API_KEY=sk-old\nLLM_MODEL=old\n");
    succeeds_saying(&setup(&s, &["skip", "ollama", "1"]).await, &["running, with scripted", "teahouse chat"]);
    let expected = format!(
        "# Mine\nCONTACT='Ada L' # shown\nLLM_PROVIDER=ollama\n# LLM_API_KEY=sk-old\nLLM_MODEL=scripted\n\
         LLM_BASE_URL={}\n",
        s.model.base_url()
    );
    assert_eq!(dotenv(&s), expected);
    assert!(!s.prompt().await.headers.contains_key("authorization"));
    s.end().await;
}

#[tokio::test]
async fn dashscope_offers_its_regions_and_a_failed_call_keeps_the_answers() {
    let s = fresh_machine().await;
    let address = s.model.base_url();
    s.model.queue(Reply::status(401, r#"{"error":{"code":"invalid_api_key","message":"Not from here."}}"#));
    s.model.queue("ready");
    let answers = ["skip", "ollama", "99", "1", "other", &address, API_KEY, "", "again", "", "", "", "", ""];
    let words = ["Ollama does not answer", "Type a number", "Singapore", "key's region", "qwen-plus answered"];
    succeeds_saying(&setup(&s, &answers).await, &words);
    let expected =
        format!("LLM_PROVIDER=dashscope\nLLM_BASE_URL={address}\nLLM_MODEL=qwen-plus\nDASHSCOPE_API_KEY={API_KEY}\n");
    assert_eq!(dotenv(&s), expected);
    s.end().await;
}

#[tokio::test]
async fn a_server_with_no_key_is_not_sent_another_providers() {
    let s = fresh_machine().await;
    s.model.accept_any_key();
    s.model.queue(Reply::status(503, "loading"));
    s.write(".env", "OPENAI_API_KEY=sk-for-openai-alone\n");
    succeeds_saying(&setup(&s, &["skip", "other", &s.model.base_url(), "", "local", "save"]).await, &["local failed"]);
    assert_eq!(s.prompt().await.headers["authorization"], "Bearer no-key-needed");
    assert!(dotenv(&s).starts_with("OPENAI_API_KEY=sk-for-openai-alone\n") && dotenv(&s).contains("LLM_MODEL=local"));
    s.end().await;
}

#[tokio::test]
async fn ending_early_loses_nothing_and_enter_keeps_what_is_there() {
    let s = fresh_machine().await;
    let address = s.model.base_url();
    s.model.respond(|_| "ready");
    let finished = setup(&s, &[TOKEN, "other", &address]).await;
    assert!(!finished.status.success() && finished.stderr.contains("again to carry on"));
    assert_eq!(dotenv(&s), format!("DISCORD_TOKEN={TOKEN}\n"));

    succeeds_saying(&setup(&s, &["", "other", &address, API_KEY, "scripted", "skip"]).await, &["anybody can invite"]);
    let before = dotenv(&s) + "DISCORD_GUILDS=123456789\n";
    s.write(".env", &before);
    succeeds_saying(&setup(&s, &["", "", "", ""]).await, &["scripted answered"]);
    assert_eq!(dotenv(&s), before);
    s.end().await;
}

#[tokio::test]
async fn the_environment_is_not_copied_and_is_warned_of_where_it_overrides() {
    let mut s = fresh_machine().await;
    s.set("DISCORD_TOKEN", TOKEN);
    s.set("LLM_MODEL", "exported");
    s.model.queue("ready");
    let finished = setup(&s, &["", "other", &s.model.base_url(), API_KEY, "chosen", "", "any"]).await;
    succeeds_saying(&finished, &["chosen answered", "LLM_MODEL is also set in the environment"]);
    assert_eq!(finished.stdout.matches("also set").count(), 1);
    assert!(!dotenv(&s).contains("DISCORD"));
    s.end().await;
}

#[tokio::test]
async fn an_embedding_model_is_checked_kept_and_given_up() {
    let s = fresh_machine().await;
    s.model.respond(|_| "ready");
    s.write("models.toml", s.model.embedding_entry("meaning"));
    s.write(".env", "EMBEDDING_MODEL=gone\n");
    let answers = ["skip", "other", &s.model.base_url(), API_KEY, "scripted", "keep", "other", "meaning"];
    let words = ["scripted answered", "no entry of the models file (it has meaning)", "meaning gave a vector of 384"];
    succeeds_saying(&setup(&s, &answers).await, &words);
    let before = dotenv(&s);
    assert!(before.starts_with("EMBEDDING_MODEL=meaning\n"), "{before}");

    succeeds_saying(&setup(&s, &["skip", "", ""]).await, &["meaning gave a vector"]);
    assert_eq!(dotenv(&s), before);
    succeeds_saying(&setup(&s, &["skip", "", "words"]).await, &[]);
    assert_eq!(dotenv(&s), format!("# {before}"));
    s.end().await;
}

#[tokio::test]
#[cfg(feature = "builtin")]
async fn the_built_in_embedding_model_is_offered_and_not_yet_downloaded() {
    let s = fresh_machine().await;
    succeeds_saying(&setup(&s, &["skip", "builtin", "builtin"]).await, &["223 MB", "Saved EMBEDDING_MODEL"]);
    assert_eq!(dotenv(&s), "LLM_PROVIDER=builtin\nEMBEDDING_MODEL=builtin\n");
    s.end().await;
}

#[tokio::test]
async fn completions_need_no_settings() {
    let s = fresh_machine().await;
    s.write(".env", "some other program's file");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        succeeds_saying(&s.run(&["completions", shell], "").await, &["doctor", "open-floor"]);
    }
    s.end().await;
}
