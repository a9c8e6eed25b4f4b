//! Input: a line editor that stays below the output, or plain lines from a pipe.

use std::future::pending;
use std::sync::Arc;

use rustyline_async::{Readline, ReadlineEvent};
use tokio::io::{AsyncBufReadExt, BufReader, Split, Stdin};
#[cfg(unix)]
use tokio::signal::unix::{Signal as Interrupts, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Interrupts, ctrl_c};

use super::{Screen, USER_NAME};

pub enum Input {
    Line(String),
    Interrupt,
    /// Comes once. After it, only interrupts do.
    End,
}

pub struct Keyboard {
    screen: Arc<Screen>,
    source: Source,
}

enum Source {
    Editor(Box<Readline>),
    /// One listener for the whole run, because one made for each read would miss a Ctrl-C between two reads.
    Pipe(Option<Split<BufReader<Stdin>>>, Interrupts),
}

impl Keyboard {
    pub fn new(screen: Arc<Screen>) -> anyhow::Result<Self> {
        if !Screen::is_interactive() {
            #[cfg(unix)]
            let interrupts = signal(SignalKind::interrupt())?;
            #[cfg(windows)]
            let interrupts = ctrl_c()?;
            let lines = BufReader::new(tokio::io::stdin()).split(b'\n');
            return Ok(Self { screen, source: Source::Pipe(Some(lines), interrupts) });
        }
        let (mut editor, writer) = Readline::new("> ".to_owned())?;
        // The screen echoes the line itself, because it has to know about every row.
        editor.should_print_line_on(false, false);
        screen.write_through(Some(writer));
        Ok(Self { screen, source: Source::Editor(Box::new(editor)) })
    }

    /// A person is typing, rather than a program feeding lines.
    pub fn is_live(&self) -> bool {
        matches!(self.source, Source::Editor(_))
    }

    /// Safe to cancel. Blank lines are passed over. The editor shows output only while this is awaited.
    pub async fn next(&mut self) -> anyhow::Result<Input> {
        loop {
            match self.read().await? {
                Input::Line(line) if line.trim().is_empty() => {}
                input => return Ok(input),
            }
        }
    }

    /// Waits for Ctrl-C and leaves a pipe's lines unread. An editor gives its Ctrl-C through [`Self::next`] alone.
    pub async fn interrupted(&mut self) {
        match &mut self.source {
            Source::Pipe(_, interrupts) => interrupts.recv().await.unwrap_or_default(),
            Source::Editor(_) => pending().await,
        }
    }

    async fn read(&mut self) -> anyhow::Result<Input> {
        let (lines, interrupts) = match &mut self.source {
            Source::Pipe(lines, interrupts) => (lines, interrupts),
            Source::Editor(editor) => {
                return Ok(match editor.readline().await? {
                    ReadlineEvent::Line(line) => {
                        editor.add_history_entry(line.clone());
                        self.screen.echo(USER_NAME, &line);
                        Input::Line(line)
                    }
                    ReadlineEvent::Interrupted => Input::Interrupt,
                    ReadlineEvent::Eof => Input::End,
                });
            }
        };
        let line = tokio::select! {
            line = async { match lines { Some(lines) => lines.next_segment().await, None => pending().await } } => line?,
            _ = interrupts.recv() => return Ok(Input::Interrupt),
        };
        lines.take_if(|_| line.is_none());
        Ok(line.map_or(Input::End, |line| Input::Line(encoding_rs::UTF_8.decode(&line).0.trim().to_owned())))
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Source::Editor(editor) = &mut self.source {
            editor.update_prompt("").ok();
            editor.flush().ok();
            self.screen.write_through(None);
        }
    }
}
