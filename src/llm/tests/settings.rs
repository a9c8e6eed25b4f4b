//! From the environment and the models file to a model, or to an error that names the fix.

use super::{hear, models, models_in_file, question};
use crate::domain::Usage;
use crate::llm::scripted::{API_KEY, Api, ModelServer};

const DASHSCOPE: (&str, &str) = ("DASHSCOPE_API_KEY", "sk-one");
const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "sk-two");
const MODEL: (&str, &str) = ("LLM_MODEL", "m");

const FILE: &str = r#"
[models."快"]
provider = "dashscope"
model = "qwen-flash"
context_tokens = 30_000
vision = true
prices = { input = 2, cached = 0.5, output = 10 }

[models.local]
base_url = "http://gpu-box:11434/v1"
model = "qwen3"
"#;

#[test]
fn the_provider_follows_from_the_name_the_address_or_the_one_key() {
    let singapore = ("LLM_BASE_URL", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1");
    let ollama = ("LLM_BASE_URL", "http://127.0.0.1:11434/v1");
    for (settings, name, budget) in [
        (&[DASHSCOPE][..], "qwen-plus", 8000),
        (&[DASHSCOPE, OPENAI, ("LLM_PROVIDER", "DashScope")], "qwen-plus", 8000),
        (&[DASHSCOPE, OPENAI, singapore], "qwen-plus", 8000),
        (&[DASHSCOPE, OPENAI, ollama, MODEL], "m", 3000),
        (&[("LLM_PROVIDER", "ollama"), MODEL, ("LLM_CONTEXT_TOKENS", "20000")], "m", 20_000),
    ] {
        let models = models(settings).unwrap();
        let model = models.default_model();
        assert_eq!((model.name(), model.context_tokens(), model.is_builtin()), (name, budget, false));
    }
}

#[tokio::test]
async fn the_right_key_goes_to_the_right_api() {
    let server = ModelServer::start();
    server.respond(|_| "ok");
    let (url, whole_url) = (server.base_url() + "/", server.base_url() + "/chat/completions");
    for (settings, api) in [
        (
            &[("LLM_BASE_URL", whole_url.as_str()), ("LLM_API_KEY", API_KEY), ("ANTHROPIC_API_KEY", "x")][..],
            Api::OpenAi,
        ),
        (&[("LLM_BASE_URL", &url), ("DASHSCOPE_API_KEY", API_KEY)], Api::OpenAi),
        (
            &[("LLM_BASE_URL", &url), ("LLM_PROVIDER", "anthropic"), ("ANTHROPIC_API_KEY", API_KEY), OPENAI],
            Api::Anthropic,
        ),
    ] {
        let models = models(&[settings, &[MODEL]].concat()).unwrap();
        models.prepare().await.unwrap();
        assert_eq!(hear(models.default_model(), &question("hello")).await.text, "ok");
        assert_eq!(server.next_request().await.api, api);
    }
}

#[test]
fn a_wrong_setting_is_named_and_no_secret_is() {
    for (settings, start) in [
        (&[DASHSCOPE, OPENAI][..], "LLM_PROVIDER is not set, and there are several keys (DASHSCOPE_API_KEY, OPENAI_"),
        (&[("LLM_PROVIDER", "claude")], "LLM_PROVIDER is \"claude\". Set it to one of dashscope, openai, anthropic"),
        (&[OPENAI], "LLM_MODEL is not set. Set it to a model that openai offers."),
        (&[("LLM_PROVIDER", "gemini"), MODEL], "GEMINI_API_KEY is not set."),
        (&[("LLM_API_KEY", "sk-any"), OPENAI, MODEL], "LLM_API_KEY is set, but not whose key it is."),
        (&[("LLM_BASE_URL", "me:sk-pass@localhost:8080"), MODEL], "LLM_BASE_URL is not valid."),
        (&[("DASHSCOPE_API_KEY", "“sk-one”")], "DASHSCOPE_API_KEY holds a space or a character"),
        (&[DASHSCOPE, ("LLM_TIMEOUT", "0")], "LLM_TIMEOUT is \"0\"."),
        (&[DASHSCOPE, ("LLM_TIMEOUT", "1e18")], "LLM_TIMEOUT is \"1e18\"."),
        (&[DASHSCOPE, ("LLM_CONTEXT_TOKENS", "8k")], "LLM_CONTEXT_TOKENS is \"8k\"."),
        (&[DASHSCOPE, ("MODELS_FILE", "no/such.toml")], "MODELS_FILE is \"no/such.toml\", which cannot be read"),
    ] {
        let error = models(settings).err().expect(start).to_string();
        assert!(error.starts_with(start) && !error.contains("sk-"), "{error}");
    }
}

#[test]
fn the_models_file_adds_models_however_it_was_saved() {
    let windows = format!("\u{FEFF}{}", FILE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let quoted = FILE.replace("= true", "= 'true'").replace("30_000", "'30_000'");
    let pasted = format!("```toml\n{}\n```\n", quoted.replace(" = ", "\u{A0}= "));
    for file in [FILE.into(), windows.into_bytes(), utf16, FILE.replace('\n', "\r").into(), pasted.into()] {
        let models = models_in_file(file, &[DASHSCOPE]).unwrap();
        assert_eq!(models.names().collect::<Vec<_>>(), ["qwen-plus", "local", "快"]);
        assert!(models.names().all(|name| models.named(name).is_some()) && models.named("other").is_none());

        let (fast, local) = (models.named("快").unwrap(), models.named("local").unwrap());
        let usage = Usage { input: 3_000_000, cached: 2_000_000, output: 100_000 };
        assert_eq!((fast.context_tokens(), fast.vision(), fast.cost(usage)), (30_000, true, Some(4.0)));
        assert_eq!((local.context_tokens(), local.vision(), local.cost(usage)), (3000, false, None));
    }
}

#[test]
fn the_default_model_can_be_an_entry_of_the_file() {
    let models = models_in_file(FILE, &[DASHSCOPE, OPENAI, ("LLM_MODEL", "快")]).unwrap();
    assert!(models.default_model().vision());
    assert_eq!(models.names().collect::<Vec<_>>(), ["快", "local"]);
}

#[test]
fn a_mistake_in_the_file_is_named_by_line_and_key() {
    for (line, expected) in [
        ("api_key = 'sk-pasted'", "line 4, `api_key`: unknown field `api_key`, expected one of `provider`, `base_url`"),
        ("api_key_env = 'sk-pasted'", "line 4, `api_key_env`: no such variable is set."),
        ("api_key_env = sk-pasted", "line 4, `api_key_env`: "),
        ("api_key_env = 'MY_KEY'", "line 4, `api_key_env`: MY_KEY is not set."),
        ("vision = 'yes'", "line 4, `vision`: invalid type: string \"yes\", expected a boolean"),
        ("base_url = “http://localhost”", "line 4, `base_url`: `“` (U+201C) only looks like"),
        ("```", "line 4: the ``` lines around a pasted example"),
        ("base_url = 'localhost:8080'", "line 4, `base_url`: set it to an address that starts with http://"),
        ("context_tokens = 8", "line 4, `context_tokens`: set it to at least 256."),
        ("prices = { input = -1, output = nan }", "line 4, `prices`: set each price to a number"),
        ("prices = { input = 1 }", "line 4, `prices`: missing field `output`"),
        ("extra_body = { stream = false }", "line 4, `extra_body`: Teahouse fills in `stream` itself."),
        ("[models.b]\nmodel = 'x'", "line 4: this entry needs `provider` or `base_url`."),
        ("[models.b]\nprovider = 'ollama'", "line 4: this entry needs `model`"),
        ("[models.b]\nprovider = 'openai'", "line 4: OPENAI_API_KEY is not set."),
        ("[models.b]\nprovider = 'builtin'", "line 5, `provider`: set it to one of dashscope,"),
        ("[model.b]", "line 4: unknown field `model`, expected `models`"),
    ] {
        let file = format!("[models.a]\r\nprovider = 'ollama'\r\nmodel = 'x'\r\n{line}");
        let error = models_in_file(file, &[DASHSCOPE]).err().expect(line).to_string();
        assert!(error.contains(&format!("models.toml, {expected}")) && !error.contains("sk-"), "{error}");
    }
}

#[test]
#[cfg(not(feature = "builtin"))]
fn a_build_without_the_built_in_model_says_what_to_set() {
    let error = models(&[]).err().unwrap().to_string();
    assert!(error.starts_with("LLM_PROVIDER must be one of") && error.contains("`builtin` feature"), "{error}");
}
