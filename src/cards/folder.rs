//! The operator's folder of personas, followed while the program runs.
//!
//! A scan reads only the files whose size or time has changed. A file that breaks, or comes to clash with another,
//! keeps the last version that worked, and each problem is reported once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::{CardError, disk};
use crate::domain::{Card, Persona, PersonaId};

const EXTENSIONS: [&str; 10] = ["toml", "json", "yaml", "yml", "charx", "png", "apng", "jpg", "jpeg", "webp"];

pub struct Folder {
    path: PathBuf,
    files: BTreeMap<PathBuf, Watched>,
    /// `None` until the first scan.
    published: Option<Vec<(PersonaId, Persona)>>,
    reported: BTreeSet<String>,
    is_settled: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Scan {
    /// By `order`, then by name. `None` if they are the same as at the last scan.
    pub personas: Option<Vec<(PersonaId, Persona)>>,
    /// Those that are new since the last scan. Each names the file and the fix.
    pub problems: Vec<String>,
}

#[derive(Default)]
struct Watched {
    /// The file, then its avatar's, as they were just before they were read.
    stamps: Vec<(PathBuf, Stamp)>,
    /// What the file held when it could last be read.
    latest: Option<Persona>,
    /// The version in use, which lags behind while the latest clashes with another file's.
    live: Option<Persona>,
    problem: Option<String>,
}

/// `None` for a file that is not there.
type Stamp = Option<(u64, Option<SystemTime>)>;

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, files: BTreeMap::new(), published: None, reported: BTreeSet::new(), is_settled: false }
    }

    /// Blocks. A folder that cannot be listed keeps its personas.
    pub fn scan(&mut self) -> Scan {
        let mut problems = BTreeSet::new();
        match self.list() {
            Ok(paths) => {
                if !self.refresh(&paths) && self.is_settled {
                    return Scan::default();
                }
            }
            Err(error) => {
                let (path, reason) = (self.path.display(), error.kind());
                problems.insert(format!(
                    "{path}: The folder cannot be read ({reason}). Create it, or correct PERSONAS_DIR."
                ));
            }
        }
        self.is_settled = problems.is_empty();
        problems.extend(self.settle());

        let mut personas: Vec<_> = self.personas().map(|(path, persona)| (id(path), persona.clone())).collect();
        personas.sort_by_cached_key(|(_, persona)| {
            (persona.order.is_none(), persona.order, persona.name.as_str().to_lowercase())
        });
        let changed = (self.published.as_ref() != Some(&personas)).then(|| personas.clone());
        let new_problems = problems.difference(&self.reported).cloned().collect();
        (self.published, self.reported) = (Some(personas), problems);
        Scan { personas: changed, problems: new_problems }
    }

    /// The personas of the last scan, each with its file.
    pub fn personas(&self) -> impl Iterator<Item = (&Path, &Persona)> {
        self.files.iter().filter_map(|(path, file)| Some((path.as_path(), file.live.as_ref()?)))
    }

    /// Blocks. The persona with the parts that only export needs, unless its file no longer holds this version of it.
    pub fn card(&self, wanted: &PersonaId, persona: &Persona) -> Card {
        let files = self.list().unwrap_or_default().into_iter().filter(|path| id(path) == *wanted);
        let mut cards = files.filter_map(|path| disk::read_file(&path, None).ok()).flat_map(|import| import.cards);
        cards.find(|card| card.persona == *persona).unwrap_or_else(|| persona.clone().into())
    }

    fn list(&self) -> io::Result<BTreeSet<PathBuf>> {
        let mut paths =
            fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<BTreeSet<_>>>()?;
        paths.retain(|path| may_hold_a_persona(path));
        Ok(paths)
    }

    /// Returns whether anything changed.
    fn refresh(&mut self, paths: &BTreeSet<PathBuf>) -> bool {
        let count = self.files.len();
        self.files.retain(|path, _| paths.contains(path));
        let mut changed = self.files.len() < count;
        for path in paths {
            let file = self.files.entry(path.clone()).or_default();
            if file.stamps.is_empty() || file.stamps.iter().any(|(path, before)| stamp(path) != *before) {
                file.read(path);
                changed = true;
            }
        }
        changed
    }

    /// Decides which version of each file is live, and returns all the problems there are.
    fn settle(&mut self) -> Vec<String> {
        // A card that serves as another persona's avatar is only a picture.
        let avatars: HashSet<_> =
            self.files.values().flat_map(|file| file.stamps.iter().skip(1)).map(|(path, _)| path.clone()).collect();
        let mut files: Vec<_> = self.files.iter_mut().collect();
        // Whoever had a name first keeps it.
        files.sort_by_key(|(_, file)| (file.live != file.latest, file.live.is_none()));

        let (mut claims, mut problems) = (Claims::default(), Vec::new());
        for (path, file) in files {
            if avatars.contains(path) && file.stamps.len() == 1 {
                file.live = None;
                continue;
            }
            let clash = file.latest.as_ref().and_then(|persona| claims.claim(path, persona).err());
            match clash {
                None => file.live.clone_from(&file.latest),
                Some(_) => _ = file.live.take_if(|earlier| claims.claim(path, earlier).is_err()),
            }
            problems.extend(file.problem.iter().chain(&clash).map(|problem| format!("{}: {problem}", path.display())));
        }
        problems
    }
}

impl Watched {
    fn read(&mut self, path: &Path) {
        let before = std::mem::replace(&mut self.stamps, vec![(path.to_owned(), stamp(path))]);
        let import = disk::read_watching(path, None, |avatar| self.stamps.push((avatar.to_owned(), stamp(avatar))));
        self.problem = None;
        match import.map(|import| <[Card; 1]>::try_from(import.cards)) {
            Ok(Ok([card])) => self.latest = Some(card.persona),
            Ok(Err(_)) => {
                let fix = "Move it out of the folder, and add it with `teahouse persona import`.";
                self.problem = Some(format!("The file holds a lorebook or several personas. {fix}"));
            }
            Err(CardError::PictureWithoutCard) if self.latest.is_none() => {}
            Err(error) => self.problem = Some(error.to_string()),
        }
        // The version that stays in use keeps its avatar, which must not turn into a persona of its own meanwhile.
        if self.problem.is_some() && self.stamps.len() == 1 {
            self.stamps.extend(before.into_iter().skip(1).map(|(avatar, _)| (avatar.clone(), stamp(&avatar))));
        }
    }
}

/// Which file has each id, and each name or alias in lower case.
#[derive(Default)]
struct Claims<'a> {
    ids: HashMap<PersonaId, &'a Path>,
    names: HashMap<String, &'a Path>,
}

impl<'a> Claims<'a> {
    fn claim(&mut self, path: &'a Path, persona: &Persona) -> Result<(), String> {
        if let Some(other) = self.ids.get(&id(path)) {
            return Err(format!("{} has the same name before the dot. Rename or remove one of them.", other.display()));
        }
        if let Some((name, other)) =
            persona.names().find_map(|name| Some((name, self.names.get(&name.to_lowercase())?)))
        {
            return Err(format!(
                "The persona in {} already answers to “{name}”. Change it in one of them.",
                other.display()
            ));
        }
        self.ids.insert(id(path), path);
        self.names.extend(persona.names().map(|name| (name.to_lowercase(), path)));
        Ok(())
    }
}

/// Editors mark their lock, swap and backup files at the start of the name or with an extension of their own.
fn may_hold_a_persona(path: &Path) -> bool {
    let is_known =
        path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    is_known && !path.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '#', '~']) && path.is_file()
}

fn id(path: &Path) -> PersonaId {
    PersonaId::of_file(&path.file_stem().unwrap_or_default().to_string_lossy())
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|metadata| (metadata.len(), metadata.modified().ok()))
}
