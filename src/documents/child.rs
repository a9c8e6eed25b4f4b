//! The process that reads one file, within limits that it puts on itself first.
//!
//! Its input is a [`Header`] as a line of JSON, and then the file's bytes. Its output is the result as JSON.

use std::io::{self, BufRead, BufWriter, Write};
use std::thread;

use serde::{Deserialize, Serialize};

use super::{DocumentError, File, MAX_BYTES, MIB, format};

/// The hidden subcommand that leads to [`run`].
pub const COMMAND: &str = "read-document";
/// Two children and the bot fit in 1 GiB together.
#[cfg(unix)]
const MEMORY_BYTES: u64 = 400 * MIB as u64;
/// Parsers recurse, and the main thread's stack is as small as 1 MiB on some systems.
const STACK_BYTES: usize = 16 * MIB;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub content_type: Option<String>,
    pub length: usize,
}

pub fn run() -> io::Result<()> {
    #[cfg(unix)]
    limit_self();
    let file = receive(&mut io::stdin().lock())?;
    // The system closes the parent's end of the pipe however the parent dies, `kill -9` included.
    thread::Builder::new().spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        std::process::exit(1);
    })?;
    let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| format::parse(file))?;
    // A parser panics on input that it did not expect.
    let result = parser.join().unwrap_or(Err(DocumentError::Damaged));

    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, &result)?;
    output.flush()
}

fn receive(input: &mut impl BufRead) -> io::Result<File> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    let Header { name, content_type, length } = serde_json::from_str(&line)?;
    let mut bytes = vec![0; length.min(MAX_BYTES)];
    input.read_exact(&mut bytes)?;
    Ok(File { name, content_type, bytes })
}

/// A system that refuses one of these still gets the others, and the parent's deadline.
#[cfg(unix)]
fn limit_self() {
    use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};

    // `Data` counts the memory that is written to, and leaves out the program's own code. A core dump would put the
    // document on the disk.
    for (resource, most) in [(Resource::Data, MEMORY_BYTES), (Resource::Core, 0)] {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most }).ok();
    }
    // Any lower, and on a busy machine a sound file would miss the deadline.
    nice(5).ok();
    // When the machine runs out of memory, Linux is to kill this process and not the bot.
    #[cfg(target_os = "linux")]
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
}
