//! Puts the result together from the workspace. No model retypes any of it.

use super::Roleplay;
use crate::domain::say;
use crate::engine::team::fitting::paragraphs;
use crate::engine::team::workspace::{Purpose, Section, sections};

impl Roleplay {
    /// `written` is the writer's summary, assumptions and next steps. It may be empty.
    pub(super) fn assemble(&self, written: &str) -> String {
        let (language, workspace, written) = (self.basics.language, self.workspace(), sections(written));
        let by_writer = |purpose| paragraphs(written.iter().filter(|it| it.purpose() == purpose).map(Section::text));
        let assumptions = Some(by_writer(Purpose::Assumptions)).filter(|text| !text.is_empty());
        // The work's own next steps are finished work, which the writer's must neither replace nor repeat.
        let next_steps = Some(workspace.prose(Purpose::NextSteps)).filter(|text| !text.is_empty());

        let files = workspace.files();
        let listed =
            files.iter().map(|(path, code)| say!(language, roleplay::file_listed, path, lines = code.lines().count()));
        let listed =
            (!files.is_empty()).then(|| say!(language, roleplay::files, list = listed.collect::<Vec<_>>().join("\n")));
        let cut = workspace.cut_files().into_iter().map(|path| say!(language, roleplay::file_cut, path));
        let checks = paragraphs(self.statement_on_code().into_iter().chain(cut).chain(self.statement_on_review()));
        paragraphs([
            by_writer(Purpose::Work),
            workspace.prose(Purpose::Work),
            listed.unwrap_or_default(),
            workspace.prose(Purpose::Options),
            by_writer(Purpose::Options),
            if checks.is_empty() { checks } else { say!(language, roleplay::checks, checks) },
            assumptions.unwrap_or_else(|| workspace.prose(Purpose::Assumptions)),
            next_steps.unwrap_or_else(|| by_writer(Purpose::NextSteps)),
        ])
    }
}
