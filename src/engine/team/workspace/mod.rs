//! The work as it stands: the latest version of each file, and of each section of prose.
//!
//! It is never stored, but worked out from the solutions. So editing or deleting one of them changes it too.

mod labels;
mod prose;
mod showing;
#[cfg(test)]
mod tests;

pub use self::prose::{Purpose, Section, sections};
pub use self::showing::View;
use super::basics::{DELETED, RESULT_FILE, TRANSCRIPT_FILE};
use super::fences::{self, Block};
use super::fitting::paragraphs;
use super::{Program, pattern};

#[derive(Default)]
pub struct Workspace {
    sections: Vec<Section>,
    files: Vec<File>,
}

struct File {
    /// As the model gave it.
    path: String,
    code: String,
    /// The index of the turn that last wrote it.
    turn: usize,
    is_labelled: bool,
    /// The reply that last tried to write it was cut off inside it.
    was_cut: bool,
}

impl Workspace {
    /// Takes in the solution of this turn. `code` is the run's programming language, if it has one.
    pub fn revise(&mut self, solution: &str, turn: usize, code: Option<&str>) {
        if solution == DELETED {
            return;
        }
        let mut lines: Vec<_> = solution.lines().map(Some).collect();
        let blocks = fences::blocks(solution);
        let labels: Vec<_> = blocks.iter().map(|block| labels::label(block, code.unwrap_or_default())).collect();
        let has_labels = labels.iter().any(Option::is_some);
        for (block, label) in blocks.iter().zip(&labels) {
            let default_name = || self.default_name(block, code?, has_labels, turn, &labels);
            let Some(path) = label.as_ref().map(|label| label.path.clone()).or_else(default_name) else { continue };
            // A reply that reached the model's limit on length ends in this mark.
            let was_cut = !block.is_closed && solution.ends_with('…');
            self.write(File { path, code: block.code.clone(), turn, is_labelled: label.is_some(), was_cut });
            lines[block.lines.clone()].fill(None);
            // A heading stays, for the explanation that may follow the block.
            if let Some(line) = label.as_ref().and_then(|label| label.line) {
                lines[line].take_if(|caption| !caption.starts_with('#'));
            }
        }
        prose::revise(&mut self.sections, &lines.into_iter().flatten().collect::<Vec<_>>().join("\n"), turn);
    }

    /// `None` for a block that only accompanies the program, such as a command that runs it or a sample of its output.
    fn default_name(
        &self,
        block: &Block<'_>,
        language: &str,
        beside_labelled: bool,
        turn: usize,
        labels: &[Option<labels::Label>],
    ) -> Option<String> {
        let extension = labels::extension_of(block, language);
        let is_program = if extension == labels::extension(language) {
            !(beside_labelled && block.info.is_empty())
        } else {
            !beside_labelled && !["sh", "txt"].contains(&extension.as_str())
        };
        // A snippet with no label must not replace a file that has one.
        let is_free = |path: &String| {
            self.files.iter().all(|file| file.path != *path || (!file.is_labelled && file.turn < turn))
                && labels.iter().flatten().all(|label| label.path != *path)
        };
        labels::numbered(&format!("main.{extension}"))
            .find(is_free)
            .filter(|_| is_program && !block.code.trim().is_empty())
    }

    fn write(&mut self, new: File) {
        match self.files.iter().position(|old| old.path == new.path) {
            old if is_removal(&new.code) => drop(old.map(|old| self.files.remove(old))),
            Some(old) if new.was_cut => self.files[old].was_cut = true,
            Some(old) => self.files[old] = new,
            None => self.files.push(new),
        }
    }

    /// Each file under a safe path of its own.
    pub fn files(&self) -> Vec<(String, String)> {
        let mut taken = vec![RESULT_FILE.to_owned(), TRANSCRIPT_FILE.to_owned()];
        // Paths that are safe as they stand go first, so that no repaired one takes the place of one that code imports.
        let mut files: Vec<_> = self.files.iter().map(|file| (labels::safe_path(&file.path), file)).collect();
        files.sort_by_key(|(safe, file)| *safe != file.path);
        let folders: Vec<_> = files.iter().map(|(path, _)| path.to_lowercase()).collect();
        let place = |(safe, file): (String, &File)| {
            let is_free = |path: &String| {
                let path = path.to_lowercase();
                !taken.contains(&path) && !folders.iter().any(|other| other.starts_with(&format!("{path}/")))
            };
            let path = labels::numbered(&safe).find(is_free).unwrap_or_default();
            taken.push(path.to_lowercase());
            (path, file.code.clone())
        };
        files.into_iter().map(place).collect()
    }

    /// The paths of the files whose last version was cut off.
    pub fn cut_files(&self) -> Vec<&str> {
        self.files.iter().filter(|file| file.was_cut).map(|file| file.path.as_str()).collect()
    }

    /// `None` unless there is Python to run.
    pub fn program(&self) -> Option<Program> {
        let files = self.files();
        let python = || files.iter().map(|(path, _)| path).filter(|path| pattern!(r"\.py$").is_match(path));
        let is_test = |path: &&String| pattern!(r"(?:^|/)(?:tests?(?:_[^/]*)?|[^/]*_tests?)\.py$").is_match(path);
        let is_main = |path: &&String| pattern!(r"(?:^|/)(?:main|__main__)\.py$").is_match(path);
        let (entry, tests) =
            (python().find(is_main).or(python().next_back())?.clone(), python().filter(is_test).cloned().collect());
        Some(Program { files, tests, entry })
    }

    /// The sections that have this purpose, in order.
    pub fn prose(&self, purpose: Purpose) -> String {
        paragraphs(self.shown_sections().filter(|section| section.purpose() == purpose).map(Section::text))
    }

    /// The titles and paths of what this turn wrote, as far as no later one has replaced it.
    pub fn written_by(&self, turn: usize) -> Vec<&str> {
        let titles = self.shown_sections().filter(|section| section.turn == turn).map(Section::title);
        let paths = self.files.iter().filter(|file| file.turn == turn).map(|file| file.path.as_str());
        titles.filter(|title| !title.is_empty()).chain(paths).collect()
    }

    fn shown_sections(&self) -> impl Iterator<Item = &Section> {
        let shown = self.sections.iter().enumerate().filter(|&(index, _)| prose::has_content(&self.sections, index));
        shown.map(|(_, section)| section)
    }
}

/// Whether this is what a model writes to drop a section or a file.
fn is_removal(content: &str) -> bool {
    pattern!(r"(?i)^[\s*_]*[(（](?:removed|删除)[)）][\s*_.。]*$").is_match(content)
}
