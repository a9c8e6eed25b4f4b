//! The outcome of a script that started, and the words for it.

use std::time::Duration;

use super::limits::{self, MIB};
use super::output::Output;
use super::records::{Reason, Records};
use crate::domain::{Language, say};

#[derive(Debug)]
pub struct Run {
    /// The regular files that it wrote, under safe and distinct names with no folder.
    pub files: Vec<(String, Vec<u8>)>,
    /// Kept apart from `files`, so that the report is the same after a caller has taken them.
    file_names: Vec<String>,
    left_out: Vec<(String, Reason)>,
    /// `None` if the files could not all be collected.
    left_out_count: Option<usize>,
    ending: Ending,
    output: Output,
}

/// How the script ended: by itself, or at one of the limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exit(i32),
    Signal(u32),
    Time(Duration),
    Memory,
    Output,
    Entries,
    /// The wrapper died without saying.
    Unknown,
}

impl Run {
    pub(super) fn new(ending: Ending, records: Records, output: Output) -> Self {
        let Records { files, left_out, left_out_count, .. } = records;
        let file_names = files.iter().map(|(name, _)| name.clone()).collect();
        Self { files, file_names, left_out, left_out_count, ending, output }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    /// For the model. The output is last, so that clipping the report loses nothing else.
    pub fn report(&self, language: Language) -> String {
        let mut lines = vec![say!(language, sandbox::outcome, ending = self.ending.describe(language))];
        // A refused allocation, process or connection looks to the script like any other error.
        if matches!(self.ending, Ending::Exit(1..) | Ending::Signal(_)) {
            let (memory, processes, folder) = (limits::MEMORY / MIB, limits::PROCESSES, limits::FOLDER_BYTES / MIB);
            lines.push(say!(language, sandbox::limits, memory, processes, folder));
        }
        if !self.file_names.is_empty() {
            lines.push(say!(language, sandbox::files, names = self.file_names.join(", ")));
        }
        for (name, reason) in &self.left_out {
            lines.push(say!(language, sandbox::left_out, name, reason = describe_reason(*reason, language)));
        }
        match self.left_out_count.map(|count| count - self.left_out.len()) {
            Some(0) => {}
            Some(count) => lines.push(say!(language, sandbox::more_left_out, count)),
            None => lines.push(say!(language, sandbox::files_unfinished)),
        }
        lines.push(self.output.report(language));
        lines.join("\n")
    }

    /// What it printed, with a mark on every line.
    pub fn output(&self, language: Language) -> String {
        self.output.report(language)
    }

    /// For the small print. It holds nothing that the script wrote.
    pub fn summary(&self, language: Language) -> String {
        let ending = self.ending.describe(language);
        match self.left_out_count {
            Some(count @ 1..) => say!(language, sandbox::summary_with_left_out, ending, count),
            _ => ending,
        }
    }
}

impl Ending {
    fn describe(self, language: Language) -> String {
        match self {
            Self::Exit(status) => say!(language, sandbox::exited, status),
            Self::Signal(signal) => say!(language, sandbox::signalled, signal),
            Self::Time(limit) => say!(language, sandbox::time_limit, seconds = limit.as_secs()),
            Self::Memory => say!(language, sandbox::memory_limit, mib = limits::MEMORY / MIB),
            Self::Output => say!(language, sandbox::output_limit, mib = limits::OUTPUT / MIB),
            Self::Entries => say!(language, sandbox::entry_limit, count = limits::ENTRIES),
            Self::Unknown => say!(language, sandbox::ended_unexpectedly),
        }
    }
}

fn describe_reason(reason: Reason, language: Language) -> String {
    match reason {
        Reason::NotRegular => say!(language, sandbox::not_regular),
        Reason::Unreadable => say!(language, sandbox::unreadable),
        Reason::Empty => say!(language, sandbox::empty),
        Reason::TooMany => say!(language, sandbox::too_many, count = limits::FILES),
        Reason::TooLarge => say!(language, sandbox::too_large, mib = limits::FILE_BYTES / MIB),
    }
}
