//! `teahouse library`: the operator's documents, which every server and the terminal know.

mod files;

use std::io::BufRead;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tracing::Level;

use super::{logging, print};
use crate::app::library::{EmbeddingError, Found, Library, Upload};
use crate::app::{OperatorPersonas, Settings};
use crate::domain::{Collection, Env, Language, PersonaId, Scope, ServerId, Timestamp, say};
use crate::llm::Models;
use crate::store::{Location, Store};
use crate::terminal::plain;

const LANGUAGE: Language = Language::English;
/// The pauses between tries of an embedding model that fails, as one does at its rate limit.
const RETRY_SECONDS: [u64; 3] = [1, 4, 15];

#[derive(Subcommand)]
pub enum Command {
    /// Add documents or lorebooks. One with a name that is there already replaces it
    Add {
        /// Files, or folders to read whole
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Only this persona knows them
        #[arg(long, value_name = "NAME")]
        persona: Option<String>,
    },
    /// List the documents
    List,
    /// Erase a document
    Remove {
        /// As `list` shows it
        name: String,
    },
    /// Print the passages that best fit a query
    Search {
        /// With none, each line of the input is one
        query: Option<String>,
        /// The most passages to print for a query
        #[arg(long, value_name = "N", default_value = "5")]
        top: NonZeroUsize,
        /// Print one line for each query: an array of {document, place, text, score}
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(command: Command, env: &Env) -> anyhow::Result<()> {
    logging::start(env, Level::WARN, std::io::stderr)?;
    let (models, location, settings) = (Models::from_env(env)?, Location::from_env(env)?, Settings::from_env(env)?);
    let store = Store::open(&location).await?;
    store.purge_documents(Timestamp::now()).await?;
    let library = Library::standalone(store.clone(), &models, &settings).await?;
    let outcome = match command {
        Command::Add { paths, persona } => add(&library, &paths, persona.as_deref(), env).await,
        Command::List => list(&library, env).await,
        Command::Remove { name } => {
            library.remove(Collection::Operator, &name, LANGUAGE).await.map(|report| print(&report)).map_err(Into::into)
        }
        Command::Search { query, top, json } => search(&library, query, top.get(), json).await,
    };
    library.save_spending().await;
    store.close().await;
    outcome
}

/// A file that is refused does not stop the others.
async fn add(library: &Arc<Library>, paths: &[PathBuf], persona: Option<&str>, env: &Env) -> anyhow::Result<()> {
    let scope = Scope { persona: persona.map(|name| find_persona(name, env)).transpose()?, channel: None };
    let listing = files::list(paths)?;
    listing.notes().iter().for_each(|note| eprintln!("{}", plain(note)));

    let (bar, mut refused) = (progress(listing.files.len(), "files read"), 0);
    for (name, path) in &listing.files {
        let adding = async {
            let upload = Upload { file: files::read(name, path)?, scope: scope.clone(), language: LANGUAGE };
            anyhow::Ok(library.add(Collection::Operator, upload).await?)
        };
        match adding.await {
            Ok(added) => bar.suspend(|| print(&added.report.join("\n  "))),
            Err(error) => {
                refused += 1;
                bar.suspend(|| eprintln!("{}", plain(&format!("{error:#}"))));
            }
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    if refused < listing.files.len() {
        embed(library).await.context(
            "What was added can be searched by words, but not yet all by meaning. The bot finishes that when it runs",
        )?;
    }
    ensure!(refused == 0, "Files that were not added: {refused} of {}.", listing.files.len());
    Ok(())
}

async fn embed(library: &Library) -> anyhow::Result<()> {
    let left = library.unembedded(Collection::Operator).await?;
    if left == 0 {
        return Ok(());
    }
    library.prepare().await?;
    let (bar, mut pauses) = (progress(left, "passages embedded"), RETRY_SECONDS.iter());
    loop {
        let outcome = library.embed_passages(Collection::Operator).await;
        library.save_spending().await;
        match outcome {
            Ok(None) => break,
            Ok(Some(count)) => {
                bar.inc(count as u64);
                pauses = RETRY_SECONDS.iter();
            }
            Err(error) if matches!(error.downcast_ref(), Some(EmbeddingError::Capped)) => return Err(error),
            Err(error) => tokio::time::sleep(Duration::from_secs(*pauses.next().ok_or(error)?)).await,
        }
    }
    bar.finish_and_clear();
    Ok(())
}

async fn list(library: &Library, env: &Env) -> anyhow::Result<()> {
    let (documents, personas) = (library.list(Collection::Operator).await?, OperatorPersonas::load(env)?.personas);
    if documents.is_empty() {
        eprintln!("{}", say!(LANGUAGE, library::empty));
    }
    for document in documents {
        let who = match document.scope.persona.as_ref().map(|id| personas.iter().find(|(other, _)| other == id)) {
            None => say!(LANGUAGE, library::every_persona),
            Some(Some((_, persona))) => say!(LANGUAGE, library::only_persona, name = persona.name),
            Some(None) => say!(LANGUAGE, library::nobody),
        };
        print(&format!("{}: {}; {who}", document.name, library.describe(&document, LANGUAGE)));
    }
    Ok(())
}

async fn search(library: &Arc<Library>, query: Option<String>, top: usize, as_json: bool) -> anyhow::Result<()> {
    if let Err(error) = library.prepare().await {
        tracing::warn!("Search is by words alone, because the embedding model could not be loaded: {error:#}");
    }
    let queries: Box<dyn Iterator<Item = _>> = match query {
        Some(query) => Box::new(std::iter::once(Ok(query))),
        None => Box::new(std::io::stdin().lock().lines()),
    };
    for query in queries {
        let query = query.context("A query could not be read. Send each as one line of UTF-8")?;
        let found = library.search(ServerId::OPERATOR, None, &query, top).await?;
        library.save_spending().await;
        if as_json {
            let object = |Found { source, score }: &Found| {
                let (place, score) = (source.passage.place(LANGUAGE), (f64::from(*score) * 1000.0).round() / 1000.0);
                json!({"document": source.document, "place": place, "text": source.passage.text, "score": score})
            };
            print(&found.iter().map(object).collect::<serde_json::Value>().to_string());
        } else if found.is_empty() {
            print(&say!(LANGUAGE, library::nothing_found));
        }
        for (Found { source, score }, number) in found.iter().zip(1..).filter(|_| !as_json) {
            print(&format!("[{number}] {} ({score:.2})\n{}\n", source.label(LANGUAGE), source.passage.text));
        }
    }
    Ok(())
}

fn find_persona(name: &str, env: &Env) -> anyhow::Result<PersonaId> {
    let (personas, wanted) = (OperatorPersonas::load(env)?.personas, name.trim().to_lowercase());
    let Some((id, _)) = personas.iter().find(|(_, persona)| persona.names().any(|name| name.to_lowercase() == wanted))
    else {
        let names = LANGUAGE.list(personas.iter().map(|(_, persona)| persona.name.as_str()));
        bail!("There is no persona called {name:?}, so nothing was added. There are: {names}.")
    };
    Ok(id.clone())
}

/// Shows only on a terminal.
fn progress(total: usize, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left");
    ProgressBar::new(total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(what)
}
