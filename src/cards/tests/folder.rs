use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::cards::folder::Scan;

/// Each version of a file in these tests differs in length, because two writes may share a timestamp.
struct Operator {
    root: TempDir,
    folder: Folder,
}

impl Operator {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("personas")).unwrap();
        Self { folder: Folder::new(root.path().join("personas")), root }
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.root.path().join("personas").join(file), bytes).unwrap();
    }

    fn write_persona(&self, file: &str, name: &str, rest: &str) {
        self.write(file, format!("name = '{name}'\nprompt = 'p'\n{rest}"));
    }

    /// `id=name` for each persona if they changed, then the problems.
    fn scan(&mut self) -> String {
        let scan = self.folder.scan();
        let personas =
            scan.personas.into_iter().flatten().map(|(id, persona)| format!("{}={}", id.as_str(), persona.name));
        let prefix = self.root.path().join("personas").join("").display().to_string();
        personas.chain(scan.problems).collect::<Vec<_>>().join(" | ").replace(&prefix, "")
    }
}

#[test]
fn the_shipped_personas_are_those_of_the_folder() {
    let scan = Folder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("personas")).scan();
    assert_eq!(scan, Scan { personas: Some(shipped()), problems: Vec::new() });
    let names: Vec<_> =
        shipped().iter().map(|(_, persona)| format!("{} {}", persona.name, persona.aliases[0])).collect();
    assert_eq!(names, ["Lingfeng 凌风", "Boyu 博宇", "Haotian 浩天"]);
}

#[test]
fn cards_count_and_clutter_does_not() {
    let mut operator = Operator::new();
    operator.write_persona("z.toml", "Zed", "order = 1");
    operator.write_persona("a.TOML", "nan", "avatar = 'face.png'");
    operator.write("face.png", png_with(&[text_chunk("chara", &mira())]));
    operator.write("m.charx", charx(""));
    operator.write("holiday.jpg", picture(4, 4, ImageFormat::Jpeg));
    for clutter in [".#a.toml", "a.toml~", ".a.toml.swp", "~$a.toml", "README.md"] {
        operator.write(clutter, "?");
    }
    assert_eq!(operator.scan(), "file:z=Zed | file:m=Mira | file:a=nan");
    assert_eq!(operator.folder.scan(), Scan::default());
}

#[test]
fn a_broken_file_keeps_its_last_good_version_and_is_reported_once() {
    let mut operator = Operator::new();
    operator.write_persona("a.toml", "Ada", "");
    assert_eq!(operator.scan(), "file:a=Ada");
    operator.write_persona("a.toml", "Adele", "abot = 'x'");
    assert_eq!(operator.scan(), "a.toml: Line 3: There is no key `abot`. Did you mean `about`?");
    operator.write_persona("b.toml", "Bo", "");
    assert_eq!(operator.scan(), "file:a=Ada | file:b=Bo");
    operator.write_persona("a.toml", "Adele", "");
    fs::remove_file(operator.root.path().join("personas/b.toml")).unwrap();
    assert_eq!(operator.scan(), "file:a=Adele");
}

#[test]
fn a_card_that_serves_as_an_avatar_stays_one_while_the_file_is_broken() {
    let mut operator = Operator::new();
    operator.write_persona("a.toml", "Ada", "avatar = 'face.png'");
    operator.write("face.png", png_with(&[text_chunk("chara", &mira())]));
    assert_eq!(operator.scan(), "file:a=Ada");
    operator.write("a.toml", "");
    assert_eq!(operator.scan(), "a.toml: The file is empty. Check that it was saved.");
}

#[test]
fn a_card_that_a_picture_editor_has_stripped_is_reported() {
    let mut operator = Operator::new();
    operator.write("m.png", png_with(&[text_chunk("chara", &mira())]));
    assert_eq!(operator.scan(), "file:m=Mira");
    operator.write("m.png", png_with(&[]));
    assert!(operator.scan().starts_with("m.png: This is a picture with no character card in it."));
}

#[test]
fn whoever_had_a_name_first_keeps_it() {
    let mut operator = Operator::new();
    operator.write_persona("a.toml", "Al", "");
    operator.write_persona("z.toml", "Ada", "");
    operator.scan();
    operator.write_persona("a.toml", "ADA", "");
    assert_eq!(operator.scan(), "a.toml: The persona in z.toml already answers to “ADA”. Change it in one of them.");
    operator.write("z.json", mira().to_string());
    assert_eq!(operator.scan(), "z.json: z.toml has the same name before the dot. Rename or remove one of them.");
    operator.write_persona("z.toml", "Zelda", "");
    assert_eq!(operator.scan(), "file:a=ADA | file:z=Zelda");
}

#[test]
fn an_avatar_is_followed_as_it_arrives_and_changes() {
    let mut operator = Operator::new();
    operator.write_persona("a.toml", "Ada", "avatar = 'a.gif'");
    assert!(operator.scan().starts_with("a.toml: Line 3: The avatar “a.gif” is not a file in the same folder."));
    for side in [2, 12] {
        let face = picture(side, side, ImageFormat::Gif);
        operator.write("a.gif", &face);
        assert_eq!(operator.folder.scan().personas.unwrap()[0].1.avatar, Some(avatar(&face).unwrap()));
    }
}

#[test]
fn an_avatar_cannot_lie_outside_the_folder() {
    let operator = Operator::new();
    let (outside, file) = (operator.root.path().join("private.png"), operator.root.path().join("personas/a.toml"));
    fs::write(&outside, picture(2, 2, ImageFormat::Png)).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, file.with_file_name("link.png")).unwrap();
    for path in ["../private.png", outside.to_str().unwrap(), "link.png", "."] {
        operator.write_persona("a.toml", "Ada", &format!("avatar = '{path}'"));
        assert_eq!(read_file(&file, None), Err(CardError::AvatarNotBeside { file: path.into() }.on_line(Some(3))));
    }
}

#[test]
fn a_folder_that_vanishes_keeps_its_personas() {
    let mut operator = Operator::new();
    operator.write_persona("a.toml", "Ada", "");
    operator.scan();
    fs::remove_dir_all(operator.root.path().join("personas")).unwrap();
    let scan = operator.folder.scan();
    assert!(scan.personas.is_none() && scan.problems[0].contains("The folder cannot be read"));
    assert_eq!(operator.folder.scan(), Scan::default());
}
