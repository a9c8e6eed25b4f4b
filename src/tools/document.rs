//! Has a child process read a file, and holds it to a deadline and to a size of answer.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::documents::child::{self, Header};
use crate::documents::{ANSWER_BYTES, DocumentError, File, MAX_BYTES, Reading, TIME};

static PLACES: Semaphore = Semaphore::const_new(2);

/// Reads a file of any supported format. Dropping the future kills the child.
pub async fn read_document(file: File) -> Result<Reading, DocumentError> {
    match file.bytes.len() {
        0 => return Err(DocumentError::Empty),
        1..=MAX_BYTES => {}
        _ => return Err(DocumentError::TooLarge),
    }
    let _place = PLACES.acquire().await.map_err(failure)?;
    let answer = tokio::time::timeout(TIME, ask(file)).await.map_err(|_| DocumentError::TooSlow)??;
    tokio::task::spawn_blocking(move || serde_json::from_slice(&answer)).await.map_err(failure)?.map_err(failure)?
}

async fn ask(File { name, content_type, bytes }: File) -> Result<Vec<u8>, DocumentError> {
    let mut command = Command::new(own_program().map_err(failure)?);
    #[cfg(unix)]
    command.arg0("teahouse");
    // A parser's complaints can quote the document, which does not belong in the log.
    command.arg(child::COMMAND).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn().map_err(failure)?;
    // The input stays open to the end, because the child takes its closing for our death.
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or_else(|| failure("it has no pipes"))?;

    let header = serde_json::to_string(&Header { name, content_type, length: bytes.len() }).map_err(failure)? + "\n";
    // A write fails only if the child has ended, and its exit status says why.
    if input.write_all(header.as_bytes()).await.is_ok() && input.write_all(&bytes).await.is_ok() {
        input.flush().await.ok();
    }
    drop(bytes);

    let mut answer = Vec::new();
    output.take(ANSWER_BYTES as u64 + 1).read_to_end(&mut answer).await.map_err(failure)?;
    if answer.len() > ANSWER_BYTES {
        return Err(DocumentError::TooMuchText);
    }
    let status = child.wait().await.map_err(failure)?;
    if status.success() { Ok(answer) } else { Err(cause_of(status)) }
}

/// On Linux this link leads to the running program even after an upgrade has replaced or removed its file.
fn own_program() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe() }
}

fn cause_of(status: ExitStatus) -> DocumentError {
    // Rust aborts when it gets no more heap or stack, and the kernel kills when the whole machine is short.
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status)
        && [rustix::process::Signal::ABORT, rustix::process::Signal::KILL].iter().any(|it| it.as_raw() == signal)
    {
        return DocumentError::TooMuchMemory;
    }
    failure(status)
}

fn failure(cause: impl std::fmt::Display) -> DocumentError {
    tracing::error!("The process that reads documents failed: {cause}");
    DocumentError::ReaderFailed
}
