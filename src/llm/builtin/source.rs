//! Which model `LLM_MODEL` means, and the folder that its files are in.

use std::path::{Path, PathBuf};

use super::download::Refused;
use super::hub::{CONFIG, Hub, Published, REPAIR, SAFETENSORS, TOKENIZER};
use super::network::gguf_in;
use crate::domain::{Env, SettingError};

pub enum Source {
    Hub {
        hub: Hub,
        /// `None` takes the best that the hub will give.
        choice: Option<&'static Published>,
    },
    Folder(PathBuf),
}

const QWEN: Published = Published {
    name: "qwen2.5-1.5b",
    files: &[
        ("Qwen/Qwen2.5-1.5B-Instruct", TOKENIZER),
        ("Qwen/Qwen2.5-1.5B-Instruct-GGUF", "qwen2.5-1.5b-instruct-q4_k_m.gguf"),
    ],
};
const FALLBACK_REPOSITORY: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
const FALLBACK: Published = Published {
    name: "smollm2-360m",
    files: &[(FALLBACK_REPOSITORY, CONFIG), (FALLBACK_REPOSITORY, TOKENIZER), (FALLBACK_REPOSITORY, SAFETENSORS)],
};
const SMOLLM_REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const SMOLLM: Published = Published {
    name: "smollm2-135m",
    files: &[(SMOLLM_REPOSITORY, CONFIG), (SMOLLM_REPOSITORY, TOKENIZER), (SMOLLM_REPOSITORY, SAFETENSORS)],
};

const FOLDER_FORM: &str = "tokenizer.json, and either a Qwen2 .gguf file or config.json with model.safetensors";

impl Source {
    pub fn from_env(env: &Env) -> Result<Self, SettingError> {
        let choice = match env.text("LLM_MODEL") {
            None => None,
            Some(name) => {
                match [&QWEN, &FALLBACK, &SMOLLM].into_iter().find(|model| model.name.eq_ignore_ascii_case(name)) {
                    None => return Self::folder(name),
                    published => published,
                }
            }
        };
        Ok(Self::Hub { hub: Hub::from_env(env)?, choice })
    }

    /// Is shown to members, so it never holds a path.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Hub { choice: Some(model), .. } => model.name,
            _ => "builtin",
        }
    }

    /// Downloads whatever is missing.
    pub async fn fetch(&self) -> anyhow::Result<PathBuf> {
        let (hub, choice) = match self {
            Self::Folder(folder) => return Ok(folder.clone()),
            Self::Hub { hub, choice } => (hub, choice),
        };
        match hub.fetch(choice.unwrap_or(&QWEN)).await {
            Err(error) if choice.is_none() => {
                // Without the hub, only what is here already will do.
                let is_here = |model: &&Published| hub.has_fetched(model);
                let stand_in = error.is::<Refused>().then_some(&FALLBACK);
                let Some(stand_in) = stand_in.or_else(|| [&FALLBACK, &SMOLLM].into_iter().find(is_here)) else {
                    return Err(error);
                };
                let (wanted, small, cause) = (QWEN.name, stand_in.name, error.root_cause().to_string());
                tracing::warn!(
                    "{wanted} cannot be downloaded ({cause}), so the much smaller {small} stands in. It knows only \
                     English and makes things up: it shows how Teahouse works, and little more"
                );
                hub.fetch(stand_in).await
            }
            fetched => fetched,
        }
    }

    /// What to do about files that do not load.
    pub fn repair(&self) -> String {
        match self {
            Self::Hub { .. } => REPAIR.into(),
            Self::Folder(_) => format!("Set LLM_MODEL to a folder with {FOLDER_FORM}"),
        }
    }

    fn folder(path: &str) -> Result<Self, SettingError> {
        let folder = Path::new(path);
        let has = |file| folder.join(file).is_file();
        if has(TOKENIZER) && (gguf_in(folder).is_some() || has(CONFIG) && has(SAFETENSORS)) {
            return Ok(Self::Folder(folder.into()));
        }
        let problem = format!(
            "is {path:?}, which is no built-in model. For a model on a server, set LLM_PROVIDER or LLM_BASE_URL as \
             well. Otherwise set it to {}, {}, {} or a folder with {FOLDER_FORM}.",
            QWEN.name, FALLBACK.name, SMOLLM.name
        );
        Err(SettingError::new("LLM_MODEL", problem))
    }
}
