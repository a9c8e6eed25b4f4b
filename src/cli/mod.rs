//! The command line: reads the settings, puts the layers together, and reports what stopped them.

mod database;
mod doctor;
mod dotenv;
mod library;
mod logging;
mod monitor;
mod persona;
mod room;
mod serve;
mod setup;
mod trial;
mod usage;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::documents;
use crate::domain::Env;

/// AI personas that live in Discord. With no command: `serve` if DISCORD_TOKEN is set, otherwise `chat`.
#[derive(Parser)]
#[command(version = env!("TEAHOUSE_VERSION"))]
#[command(after_help = "Settings come from the environment, or from a file .env in the current folder.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Ask for the Discord token and a model, check them, and write .env
    Setup,
    /// Check the settings, personas, database, models, token and intent
    Doctor,
    /// Run the Discord bot
    Serve,
    /// Talk with the personas on the terminal
    Chat(room::Chat),
    /// Have two roles work out a task on the terminal
    Roleplay(room::Roleplay),
    /// Have a panel argue a decision and vote on it, on the terminal
    Panel(room::Panel),
    /// Look into persona files and import them
    #[command(subcommand)]
    Persona(persona::Command),
    /// Keep the documents that the personas know everywhere
    #[command(subcommand)]
    Library(library::Command),
    /// Show the tokens and money spent today and this month, by server, model and purpose
    Usage(usage::Options),
    /// Write a consistent copy of the SQLite database, even while the bot runs
    Backup(database::Backup),
    /// Copy a SQLite database into the empty PostgreSQL database at DATABASE_URL
    CopyDatabase(database::CopyDatabase),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Read one file for the process that started this one
    #[command(name = documents::child::COMMAND, hide = true)]
    ReadDocument,
}

/// Runs the command that the program was started with.
#[must_use]
pub fn run() -> ExitCode {
    match execute(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            crate::terminal::Screen::default().note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Option<Command>) -> anyhow::Result<()> {
    let env = match command {
        // A shell may ask for completions as it starts, in a folder whose `.env` is some other program's. The process
        // that parses strangers' files is to hold no secrets.
        Some(Command::Completions { .. } | Command::ReadDocument) => Env::default(),
        _ => dotenv::load()?,
    };
    // The work is waiting on sockets, which one thread does with the least overhead. Many processes use many cores.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(dispatch(command, &env));
    // A read of standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(command: Option<Command>, env: &Env) -> anyhow::Result<()> {
    match command {
        None if env.text("DISCORD_TOKEN").is_some() => serve::run(env).await,
        None => {
            eprintln!("There is no DISCORD_TOKEN, so this is a room on your terminal.");
            eprintln!(
                "To bring the personas to Discord, run `teahouse setup` (in a checkout: `cargo run --release -- setup`)."
            );
            room::chat(room::Chat::default(), env).await
        }
        Some(Command::Setup) => setup::run(env).await,
        Some(Command::Doctor) => doctor::run(env).await,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "teahouse", &mut script);
            print(String::from_utf8(script)?.trim_end());
            Ok(())
        }
        Some(Command::Serve) => serve::run(env).await,
        Some(Command::Chat(options)) => room::chat(options, env).await,
        Some(Command::Roleplay(options)) => room::roleplay(options, env).await,
        Some(Command::Panel(options)) => room::panel(options, env).await,
        Some(Command::Usage(options)) => usage::run(options, env).await,
        Some(Command::Backup(options)) => database::back_up(options, env).await,
        Some(Command::CopyDatabase(options)) => database::copy(options, env).await,
        Some(Command::Library(command)) => library::run(command, env).await,
        Some(Command::Persona(command)) => persona::run(command, env),
        Some(Command::ReadDocument) => Ok(documents::child::run()?),
    }
}

/// A line on standard output. A reader that has gone away, as `head` does, is no reason to fail.
fn print(text: &str) {
    writeln!(std::io::stdout(), "{}", crate::terminal::plain(text)).ok();
}
