//! The search step of `setup`: whether an embedding model helps to find passages and old lines, and which.

use super::dialogue::Dialogue;
use super::save;
use crate::cli::{print, trial};
use crate::domain::Env;
use crate::llm::Models;

const SETTING: &str = "EMBEDDING_MODEL";

pub async fn choose(dialogue: &mut Dialogue, env: &Env) -> anyhow::Result<()> {
    print(
        "Personas look things up in your documents and in old messages. An embedding model finds them by meaning too.",
    );
    let mut choices = vec![("words", "by words alone; needs nothing")];
    let builtin = ("builtin", "a small multilingual model on this machine's processor; a download of 223 MB");
    choices.extend(cfg!(feature = "builtin").then_some(builtin));
    choices.push(("other", "an embedding model that you have listed in the models file"));
    choices.extend(env.text(SETTING).map(|current| ("keep", current)));
    let default = if env.text(SETTING).is_some() { "keep" } else { "words" };

    loop {
        let value = match choices[dialogue.choose("Search", &choices, Some(default))?] {
            ("words", _) => String::new(),
            ("other", _) => dialogue.require("The name of its entry", None)?,
            ("keep", current) => current.to_owned(),
            (name, _) => name.to_owned(),
        };
        if value.is_empty() || works(&env.clone().with(SETTING, &value)).await {
            return save(env, &vec![(SETTING, value)]);
        }
    }
}

async fn works(trial: &Env) -> bool {
    let outcome = match Models::from_env(trial).as_ref().map(Models::embedder) {
        Ok(Some(embedder)) if !embedder.is_builtin() => {
            print("Making a test call…");
            trial::embed(embedder).await.outcome
        }
        Ok(_) => Ok("It is downloaded at the first start.".to_owned()),
        Err(error) => Err(format!("{error:#}")),
    };
    let (Ok(report) | Err(report)) = &outcome;
    print(report);
    outcome.is_ok()
}
