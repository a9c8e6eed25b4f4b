//! What personas can do besides talk: the built-in tools, and those of the operator's MCP servers.
//!
//! [`Toolbox::offered`] says what a persona has, [`Action::of`] reads a model's call, and [`Toolbox::run`] carries it
//! out. When a call may run, and that it runs only once, is for `app` to decide.

mod action;
mod calculate;
pub mod dice;
mod document;
pub mod links;
mod mcp;
mod offer;
mod page;
mod sandbox;

use std::time::Duration;

pub use self::action::{Action, SlowAction};
pub use self::document::read_document;
use self::mcp::McpServers;
pub use self::offer::{BuiltIn, Tool, ToolKind};
use self::page::{Page, PageReader};
use self::sandbox::{Sandbox, SandboxError};
use crate::domain::{Env, Language, ServerId, ToolResult, say};

/// Each tool has a shorter limit of its own, and says more about why it ended. This one holds if that fails.
const TIME_LIMIT: Duration = Duration::from_secs(31);

pub struct Toolbox {
    pages: PageReader,
    sandbox: Option<Sandbox>,
    mcp: McpServers,
    /// The Discord servers that the operator has named, which alone may run code.
    listed_servers: Vec<ServerId>,
}

pub struct Output {
    pub result: ToolResult,
    /// How it went, in a few words.
    pub summary: String,
    /// By name.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Toolbox {
    /// Reads the settings and `mcp.json`, and starts nothing.
    pub fn from_env(env: &Env) -> anyhow::Result<Self> {
        // `serve` refuses a list that it cannot read, and the terminal has no use for it.
        let listed_servers = Vec::from_iter(env.listed_servers().ok().flatten().unwrap_or_default());
        let (pages, sandbox) = (PageReader::from_env(env)?, Sandbox::from_env(env)?);
        Ok(Self { pages, sandbox, mcp: McpServers::from_env(env, &listed_servers)?, listed_servers })
    }

    pub fn pages(&self) -> &PageReader {
        &self.pages
    }

    pub fn mcp(&self) -> &McpServers {
        &self.mcp
    }

    pub fn has_listed_servers(&self) -> bool {
        !self.listed_servers.is_empty()
    }

    /// The sandbox, if the operator has turned it on for this server.
    pub fn sandbox(&self, server: ServerId) -> Option<&Sandbox> {
        self.sandbox.as_ref().filter(|_| server == ServerId::TERMINAL || self.listed_servers.contains(&server))
    }

    /// Runs a trivial program, if the sandbox is turned on for this server.
    pub async fn check_sandbox(&self, server: ServerId) -> Option<Result<(), SandboxError>> {
        Some(self.sandbox(server)?.check().await)
    }

    /// What a persona's `tools` key may name on this server.
    pub fn names(&self, server: ServerId) -> Vec<String> {
        BuiltIn::ALL.iter().map(|tool| tool.name().to_owned()).chain(self.mcp.names(server)).collect()
    }

    /// Those of the `wanted` tools that this server has now, always in the same order so that prompts stay cached.
    pub fn offered(&self, server: ServerId, wanted: &[String], language: Language) -> Vec<Tool> {
        if wanted.is_empty() {
            return Vec::new();
        }
        let code_languages = self.sandbox(server).map(Sandbox::languages).unwrap_or_default();
        let built_in = BuiltIn::ALL.into_iter().filter(|tool| wanted.iter().any(|name| name == tool.name()));
        let built_in = built_in.filter(|&tool| tool != BuiltIn::RunCode || !code_languages.is_empty());
        let external = self.mcp.tools(server, wanted).into_iter();
        let external =
            external.map(|it| Tool { spec: it.spec, kind: ToolKind::Mcp { needs_approval: it.needs_approval } });
        built_in.map(|tool| tool.offer(language, &code_languages)).chain(external).collect()
    }

    /// Never fails: whatever goes wrong is the result.
    pub async fn run(&self, server: ServerId, action: SlowAction, language: Language) -> Output {
        let running = async {
            match action {
                SlowAction::Calculate { expression } => {
                    calculate::calculate(&expression, language).await.map(Output::plain)
                }
                SlowAction::ReadPage { url } => {
                    self.pages.read(&url).await.map(|page| of_page(page, language)).map_err(|it| it.explain(language))
                }
                SlowAction::RunCode { language: written_in, code } => {
                    let sandbox = self.sandbox(server).ok_or_else(|| say!(language, tools::no_sandbox))?;
                    let run = sandbox.run(&written_in, &code).await.map_err(|error| error.explain(language))?;
                    let result =
                        ToolResult { text: quoted(&run.report(language), language), is_error: !run.succeeded() };
                    Ok(Output { result, summary: run.summary(language), files: run.files })
                }
                SlowAction::Mcp { name, arguments } => {
                    let ToolResult { text, is_error } = self.mcp.call(server, &name, arguments, language).await;
                    // Most providers have no field for this, so the words must say it.
                    let verdict = if is_error { say!(language, tools::call_failed) + "\n" } else { String::new() };
                    let result = ToolResult { text: verdict + &quoted(&text, language), is_error };
                    let summary = if is_error { say!(language, tools::failed, reason = text) } else { text };
                    Ok(Output { result, summary, files: Vec::new() })
                }
            }
        };
        let outcome = tokio::time::timeout(TIME_LIMIT, running).await;
        outcome
            .unwrap_or_else(|_| Err(say!(language, tools::timed_out)))
            .unwrap_or_else(|reason| Output::failure(reason, language))
    }
}

impl Output {
    /// A result that is short enough to be its own summary.
    pub fn plain(text: String) -> Self {
        Self { result: ToolResult::success(text.clone()), summary: text, files: Vec::new() }
    }

    pub fn failure(reason: String, language: Language) -> Self {
        Self { summary: say!(language, tools::failed, reason), result: ToolResult::error(reason), files: Vec::new() }
    }
}

fn of_page(Page { title, text, is_cut, omissions }: Page, language: Language) -> Output {
    let characters = text.chars().count();
    let mut text = quoted(format!("{title}\n\n{text}").trim(), language);
    let mut summary = say!(language, tools::page_read, characters);
    // These notes come first, because the end of a long result is what gets clipped.
    if is_cut {
        text = format!("{}\n{text}", say!(language, tools::page_cut));
        summary = say!(language, tools::page_read_in_part, characters);
    }
    for omission in omissions.iter().rev() {
        text = format!("[{}]\n{text}", omission.explain(language));
    }
    Output { result: ToolResult::success(text), summary, files: Vec::new() }
}

/// Indented, so that no line of it can pass for one of the program's directions, which start at the margin.
fn quoted(text: &str, language: Language) -> String {
    let lines = text.split(['\n', '\u{2028}', '\u{2029}']).flat_map(|line| line.trim_end().split('\r'));
    lines.fold(say!(language, tools::quoted), |all, line| all + if line.is_empty() { "\n" } else { "\n  " } + line)
}
