//! Saves the files that a notice brings. A model chose their names, and the folder may be the user's project.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::app::frontend::File;

const MOST_NAMESAKES: u32 = 1000;

/// Where files go.
pub enum Folder {
    Nowhere,
    At(PathBuf),
    /// A new one among the system's temporary files, made when the first file comes.
    Temporary,
}

impl Folder {
    /// Makes it now, so that a wrong one is known before any tokens are spent.
    pub(super) fn prepare(&self) -> anyhow::Result<()> {
        if let Self::At(folder) = self {
            let writable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            writable.with_context(|| format!("Cannot write to {}. Give --out another folder", folder.display()))?;
        }
        Ok(())
    }

    /// `None` if files are not kept.
    pub(super) fn save(&mut self, file: &File) -> anyhow::Result<Option<PathBuf>> {
        if matches!(self, Self::Temporary) {
            let made = tempfile::Builder::new().prefix("teahouse-").tempdir();
            *self = Self::At(made.context("Could not make a temporary folder. Give --out a folder")?.keep());
        }
        let Self::At(top) = self else { return Ok(None) };
        save(top, file).map(Some).with_context(|| format!("Could not save {} in {}", file.name, top.display()))
    }
}

/// Never over another file, and never through a link, which could lead out of `top`.
fn save(top: &Path, file: &File) -> io::Result<PathBuf> {
    let (folders, name) = file.name.rsplit_once('/').unwrap_or(("", &file.name));
    let mut folder = top.to_owned();
    for part in folders.split_terminator('/') {
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
        folder = first_free(&folder, part, |path| if is_folder(path) { Ok(()) } else { fs::create_dir(path) })?;
    }
    first_free(&folder, name, |path| fs::File::create_new(path)?.write_all(&file.bytes))
}

/// Tries `name`, then `name-2` and so on, until `create` does not find the path taken.
fn first_free(folder: &Path, name: &str, create: impl Fn(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
    let (stem, extension) = name.split_at(name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len()));
    for name in std::iter::once(name.to_owned()).chain((2..MOST_NAMESAKES).map(|n| format!("{stem}-{n}{extension}"))) {
        let path = folder.join(name);
        match create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| path),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}
