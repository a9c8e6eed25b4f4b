//! `teahouse chat`, `roleplay` and `panel`: the app on the terminal.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{ArgAction, Args};
use tracing::Level;

use super::logging;
use crate::app::commands::{Format, RoleplayOptions, TeamRequest};
use crate::app::{App, Parts};
use crate::domain::{Env, Language, say};
use crate::terminal::{self, Folder, Room, Screen, Terminal};

#[derive(Args, Default)]
pub struct Chat {
    /// Let the personas speak in turn whenever you are silent
    #[arg(long)]
    open_floor: bool,
    /// Remember the conversation under this name
    #[arg(long, value_name = "NAME")]
    room: Option<String>,
    /// Save the files that personas' code writes in this folder [default: a new temporary folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Roleplay {
    /// What to work out, in any language
    #[arg(long)]
    task: String,
    /// Who solves: a persona's name, or any role [default: the model casts it]
    #[arg(long, value_name = "ROLE")]
    assistant: Option<String>,
    /// Who instructs: a persona's name, or any role [default: the model casts it]
    #[arg(long, value_name = "ROLE")]
    user: Option<String>,
    /// Have the solutions written in this programming language
    #[arg(long, value_name = "LANGUAGE")]
    code: Option<String>,
    /// The most rounds to run, up to 20 [default: 8]
    #[arg(long)]
    rounds: Option<u32>,
    /// Ask you up to three questions first. Piped input is never waited for [default: true]
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    ask: Option<bool>,
    /// Make the task concrete first [default: true]
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    specify: Option<bool>,
    /// List the parts of the work first
    #[arg(long)]
    plan: bool,
    /// Have a critic check the work, and have its objections fixed [default: true]
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    critic: Option<bool>,
    #[command(flatten)]
    team: Team,
}

#[derive(Args)]
pub struct Panel {
    /// What you must decide, with the facts that bear on it
    #[arg(long)]
    question: String,
    /// Two to five personas or roles, with commas [default: the model casts three]
    #[arg(long, value_name = "A,B,C")]
    members: Option<String>,
    #[command(flatten)]
    team: Team,
}

#[derive(Args)]
struct Team {
    /// A document with the facts: PDF, Word, EPUB, HTML or text
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Let them read the recent talk in the room that --room names [default: true with --room]
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    context: Option<bool>,
    /// A room that `teahouse chat --room` has remembered
    #[arg(long, value_name = "NAME")]
    room: Option<String>,
    /// Save the result, the transcript and any source files in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn chat(options: Chat, env: &Env) -> anyhow::Result<()> {
    let room = enter(env, options.room.as_deref(), options.out.map_or(Folder::Temporary, Folder::At)).await?;
    let outcome = terminal::chat(&room, options.open_floor).await;
    outcome.and(room.leave().await.map_err(Into::into))
}

pub async fn roleplay(options: Roleplay, env: &Env) -> anyhow::Result<()> {
    let Roleplay { task, assistant, user, code, rounds, ask, specify, plan, critic, team } = options;
    let options = RoleplayOptions { assistant, user, code, rounds, ask, specify, plan, critic };
    run_team(task, Format::Roleplay(options), team, env).await
}

pub async fn panel(Panel { question, members, team }: Panel, env: &Env) -> anyhow::Result<()> {
    run_team(question, Format::Panel { members }, team, env).await
}

async fn run_team(task: String, format: Format, options: Team, env: &Env) -> anyhow::Result<()> {
    let room = enter(env, None, options.out.map_or(Folder::Nowhere, Folder::At)).await?;
    if options.context == Some(true) && options.room.is_none() {
        room.terminal().note(|language| say!(language, play::no_talk));
    }
    let context = options.room.as_deref().filter(|_| options.context != Some(false)).map(Room::hub_named);
    let running = async {
        let file = options.file.map(|path| room.terminal().attach(&path)).transpose()?;
        terminal::run_team(&room, TeamRequest { task, file, context, format }).await
    };
    running.await.and(room.leave().await.map_err(Into::into))
}

async fn enter(env: &Env, name: Option<&str>, folder: Folder) -> anyhow::Result<Room> {
    let screen = Arc::new(Screen::default());
    let log = screen.clone();
    let level = if Screen::is_interactive() { Level::WARN } else { Level::INFO };
    logging::start(env, level, move || Notes(log.clone()))?;

    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| env.text(name));
    let terminal = Arc::new(Terminal::new(screen, locale.map(Language::of_locale).unwrap_or_default(), folder)?);
    let parts = Parts::open(env).await?;
    parts.models.prepare().await?;
    let app = App::start(parts, terminal.clone()).await?;
    // Here the first question comes at once, and would otherwise be searched by words alone.
    if let Err(error) = app.library().prepare().await {
        tracing::warn!("Search is by words alone, because the embedding model could not be loaded: {error:#}");
    }
    Ok(Room::enter(app, terminal, name).await?)
}

/// Keeps the log from writing across the line that is being typed.
struct Notes(Arc<Screen>);

impl io::Write for Notes {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.0.note(&String::from_utf8_lossy(entry));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
