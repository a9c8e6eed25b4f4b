//! What a reply costs in time, CPU and memory: the `dist` binary between the stand-ins, on loopback.
//!
//! `cargo bench --bench cost` runs every part, and `-- burst start` only those named. The result is a Markdown table on
//! standard output. A reply that is missing or wrong ends the run; a missed target is only reported. Linux only.
//! `docs/performance.md` explains the method.

#[path = "../../tests/support/mod.rs"]
mod support;

mod burst;
mod comparison;
mod floor;
mod footprint;
mod latency;
mod library;
mod meter;
mod retrieval;
mod rig;
mod table;
mod tools;
mod words;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::retrieval::Search;

#[derive(Parser)]
struct Arguments {
    /// All of them, if none is named
    parts: Vec<Part>,
    /// Compares this build with another `teahouse` binary, and runs no part unless it is named
    #[arg(long, value_name = "BINARY")]
    against: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// From a mention to the model, and from the model's first text to the channel
    Latency,
    /// The first of those again, with a long history, many personas and a large lorebook
    Growth,
    /// From a model's call of a tool to the next request
    Tools,
    /// How often the right passages and old lines are found, by words
    Retrieval,
    /// The same with the built-in embedding model, which is downloaded
    Meaning,
    /// From a mention to the model with a large library, and adding a long PDF
    Library,
    /// 500 channels at once
    Burst,
    /// The time to connect, and memory when idle
    Start,
    /// Memory with 2,500 servers
    Servers,
    /// Memory over 100,000 turns
    Turns,
    /// 500 channels at once under Discord's rate limits
    Limits,
}

// One thread for the stand-ins, so that on two cores the bot has the other.
#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { parts, against, .. } = Arguments::parse();
    let wants = |part| (parts.is_empty() && against.is_none()) || parts.contains(&part);
    // A burst needs more sockets than the usual soft limit allows. The bot inherits this one.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).expect("the hard limit is allowed");

    let (load_before, stolen_before) = (meter::load_average(), meter::stolen());
    table::print_head();
    if let Some(other) = &against {
        comparison::against(other).await;
    }
    if wants(Part::Latency) || wants(Part::Growth) || wants(Part::Tools) || wants(Part::Library) {
        let usual = latency::to_the_model().await;
        if wants(Part::Latency) {
            latency::with_full_prompt().await;
            latency::to_the_channel().await;
        }
        if wants(Part::Growth) {
            latency::with_long_history(&usual).await;
            latency::with_many_personas(&usual).await;
            latency::with_large_lorebook(&usual).await;
        }
        if wants(Part::Tools) {
            tools::one_roll(&usual).await;
        }
        if wants(Part::Library) {
            library::with_many_passages(&usual).await;
            library::adding_a_long_pdf().await;
        }
    }
    for (part, search) in [(Part::Retrieval, Search::Words), (Part::Meaning, Search::Meaning)] {
        if wants(part) {
            retrieval::on_public_data(search).await;
        }
    }
    if wants(Part::Burst) {
        burst::unlimited().await;
    }
    if wants(Part::Start) {
        footprint::at_start().await;
    }
    if wants(Part::Servers) {
        footprint::with_many_servers().await;
    }
    if wants(Part::Turns) {
        footprint::over_many_turns().await;
    }
    if wants(Part::Limits) {
        burst::under_real_limits().await;
    }
    println!("\n{}. Load average before the run: {load_before}.", meter::hardware());
    println!("CPU time withheld by the host: {:.1?}.", meter::stolen().saturating_sub(stolen_before));
}
