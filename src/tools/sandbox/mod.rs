//! Runs a model's code inside bubblewrap: no network, none of the host's data, and limits on all that it can use.
//!
//! There is no way to run code here but through the sandbox, and whatever comes out of it is untrusted.
//! `docs/sandbox.md` says what it does and does not protect.

mod command;
mod error;
mod file_names;
mod limits;
mod memory;
mod output;
mod process;
mod records;
mod run;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::Semaphore;

pub use self::error::SandboxError;
pub use self::run::Run;
use crate::domain::{Env, Language, SettingError};

/// What models write when they mean Python.
const PYTHON_NAMES: [&str; 3] = ["python", "python3", "py"];

pub struct Sandbox {
    /// Where to look for `bwrap`.
    program_folders: Vec<PathBuf>,
    is_systemd_service: bool,
    time_limit: Duration,
    runs: Semaphore,
    /// Apart from `runs`, so that a busy sandbox is not reported as a broken one.
    checks: Semaphore,
}

impl Sandbox {
    /// `None` unless the operator has turned it on. Whether it can start is for [`Self::check`] to find out.
    pub fn from_env(env: &Env) -> Result<Option<Self>, SettingError> {
        let is_bubblewrap = |value: &str| value.eq_ignore_ascii_case("bubblewrap").then_some(());
        let chosen = env.parse_with("CODE_RUNNER", "bubblewrap, or remove it to run no code", is_bubblewrap)?;
        let path = env.text("PATH").unwrap_or("/usr/local/bin:/usr/bin");
        Ok(chosen.map(|()| Self {
            program_folders: std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect(),
            is_systemd_service: env.text("INVOCATION_ID").is_some(),
            time_limit: limits::RUNNING,
            runs: Semaphore::new(limits::RUNS_AT_ONCE),
            checks: Semaphore::new(1),
        }))
    }

    /// Runs a trivial script, which prints and writes a file.
    pub async fn check(&self) -> Result<(), SandboxError> {
        let run = self.run_in_turn(&self.checks, "print(open('check', 'w').write('tea'))").await?;
        if run.succeeded() && run.files == [("check".to_owned(), b"tea".to_vec())] {
            return Ok(());
        }
        Err(SandboxError::CheckFailed(run.report(Language::English)))
    }

    #[allow(clippy::unused_self, reason = "callers ask the sandbox that they have")]
    pub fn languages(&self) -> Vec<&'static str> {
        vec![PYTHON_NAMES[0]]
    }

    /// A script that fails or meets a limit is still a [`Run`]. An error means that none of it ran.
    ///
    /// Dropping the future kills the run. So does the end of the thread that first polled it, so keep it out of
    /// `spawn_blocking`.
    pub async fn run(&self, language: &str, code: &str) -> Result<Run, SandboxError> {
        if !PYTHON_NAMES.iter().any(|name| name.eq_ignore_ascii_case(language.trim())) {
            return Err(SandboxError::UnknownLanguage { known: self.languages().join(", ") });
        }
        self.run_in_turn(&self.runs, code).await
    }

    /// Runs the tests of a Python program. `program` is JSON, in the shape that `test_runner.py` reads.
    pub async fn test(&self, program: &str) -> Result<Run, SandboxError> {
        // A string as JSON writes it is also a string to Python.
        let call = format!("sys.exit(main({}))", serde_json::Value::from(program));
        self.run_in_turn(&self.runs, &[include_str!("test_runner.py"), &call].join("\n")).await
    }

    async fn run_in_turn(&self, places: &Semaphore, code: &str) -> Result<Run, SandboxError> {
        let Ok(Ok(_place)) = tokio::time::timeout(limits::WAITING, places.acquire()).await else {
            return Err(SandboxError::Busy);
        };
        let command = command::bubblewrap(&self.program_folders)?;
        process::run(command, code, self.time_limit)
            .await
            .map_err(|complaint| SandboxError::cannot_start(complaint, self.is_systemd_service))
    }
}
