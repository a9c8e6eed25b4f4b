//! A program's files as attachments, which have no folders, cannot be empty, and come ten to a message.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::app::frontend::File;

const ARCHIVE: &str = "sources.zip";
/// With a result and a transcript, these fill a message.
const MOST_LOOSE: usize = 8;

/// A few are attached one by one, so that they can be read in place. The archive is there whenever that loses anything.
pub fn as_attachments(sources: &[File], beside: &[File]) -> Vec<File> {
    let mut loose: Vec<File> = Vec::new();
    for File { name, bytes } in sources.iter().filter(|file| sources.len() <= MOST_LOOSE && !file.bytes.is_empty()) {
        let name = name.rsplit('/').next().unwrap_or(name);
        if name != ARCHIVE && beside.iter().chain(&loose).all(|other| other.name != name) {
            loose.push(File { name: name.to_owned(), bytes: bytes.clone() });
        }
    }
    // Discord changes a name that is not ASCII.
    if loose == sources && sources.iter().all(|file| file.name.is_ascii()) {
        return loose;
    }
    let bytes = archive(sources).expect("the paths differ, and memory can be written to");
    [vec![File { name: ARCHIVE.to_owned(), bytes }], loose].concat()
}

fn archive(sources: &[File]) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for File { name, bytes } in sources {
        archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Deflated))?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_archive_comes_whenever_loose_files_would_lose_something() {
        let names = |paths: &[&str]| {
            let file =
                |path: &&str| File { name: (*path).into(), bytes: if path.contains("__") { vec![] } else { vec![1] } };
            let attached = as_attachments(&paths.iter().map(file).collect::<Vec<_>>(), &[]);
            attached.into_iter().map(|file| file.name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names(&[]), "");
        assert_eq!(names(&["a.py", "b.py"]), "a.py b.py");
        assert_eq!(names(&["x/a.py", "y/a.py"]), "sources.zip a.py");
        assert_eq!(names(&["__init__.py", "a.py"]), "sources.zip a.py");
        assert_eq!(names(&["1", "2", "3", "4", "5", "6", "7", "8", "9"]), "sources.zip");
    }
}
