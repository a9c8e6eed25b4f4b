//! Puts the result together from the workspace. No model retypes any of it.

use super::Roleplay;
use crate::domain::say;
use crate::engine::team::fitting::paragraphs;
use crate::engine::team::workspace::{Purpose, Section, sections};

impl Roleplay {
    /// `written` is the writer's summary, assumptions and next steps. It may be empty. The options that were weighed
    /// for the first draft stay in the transcript.
    pub(super) fn assemble(&self, written: &str) -> String {
        let (language, workspace, written) = (self.basics.language, self.workspace(), sections(written));
        let by_writer = |purpose| paragraphs(written.iter().filter(|it| it.purpose() == purpose).map(Section::text));
        // The work's own section has been checked, so the writer's neither replaces nor repeats it.
        let own_or_written = |purpose| match workspace.prose(purpose) {
            own if own.is_empty() => by_writer(purpose),
            own => own,
        };

        let files = workspace.files();
        let listed =
            files.iter().map(|(path, code)| say!(language, roleplay::file_listed, path, lines = code.lines().count()));
        let listed =
            (!files.is_empty()).then(|| say!(language, roleplay::files, list = listed.collect::<Vec<_>>().join("\n")));
        let cut = workspace.cut_files().into_iter().map(|path| say!(language, roleplay::file_cut, path));
        let checks = paragraphs(self.statement_on_code().into_iter().chain(cut).chain(self.statement_on_review()));
        // A draft that lacked a heading of its own is under that of the options.
        let (work, options) = (workspace.prose(Purpose::Work), workspace.prose(Purpose::Options));
        let options = if files.is_empty() && options.len() > work.len() { options } else { String::new() };
        paragraphs([
            by_writer(Purpose::Work),
            options,
            work,
            listed.unwrap_or_default(),
            by_writer(Purpose::Options),
            if checks.is_empty() { checks } else { say!(language, roleplay::checks, checks) },
            own_or_written(Purpose::Assumptions),
            own_or_written(Purpose::NextSteps),
        ])
    }
}
