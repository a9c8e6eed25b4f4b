//! Reads which file a fenced block is. The names come from a model, so every path is made safe.

use crate::engine::team::fences::Block;
use crate::engine::team::pattern;

/// Folders, and a name that has an extension, starts with a dot, or is known to need neither.
const PATH: &str = concat!(
    r"((?:[A-Za-z]:)?[/\\]?(?:(?:[A-Za-z0-9_.~-]{1,60}|\p{Han}{1,20})[/\\]){0,12}",
    r"(?:(?:[A-Za-z0-9_][A-Za-z0-9_.-]{0,80}|\p{Han}{1,30})\.[A-Za-z][A-Za-z0-9]{0,9}|\.[a-z][a-z.-]{1,30}|Dockerfile|Makefile|LICENSE|Procfile)",
    // Any other name is one only after a start that no phrase such as "input/output" has.
    r"|(?:\.{0,2}|~|bin|scripts)(?:[/\\][A-Za-z0-9_.-]{1,60}){1,12})"
);
/// Languages whose extension is not their name.
const EXTENSIONS: [(&[&str], &str); 15] = [
    (&["python", "python3"], "py"),
    (&["rust"], "rs"),
    (&["javascript", "node", "node.js"], "js"),
    (&["typescript"], "ts"),
    (&["c++"], "cpp"),
    (&["c#", "csharp"], "cs"),
    (&["golang"], "go"),
    (&["ruby"], "rb"),
    (&["kotlin"], "kt"),
    (&["haskell"], "hs"),
    (&["perl"], "pl"),
    (&["julia"], "jl"),
    (&["powershell"], "ps1"),
    (&["bash", "shell", "zsh", "console"], "sh"),
    (&["text", "plaintext", "output"], "txt"),
];

pub struct Label {
    /// With `/` between its parts. It may still lead anywhere: see [`safe_path`].
    pub path: String,
    /// The index of the line above the block, if that says nothing but the path.
    pub line: Option<usize>,
}

/// A block is labelled after its fence, in a comment on its first line, or on the line above it.
pub fn label(block: &Block<'_>, language: &str) -> Option<Label> {
    let (line, caption) = block.caption.unwrap_or_default();
    let find = |pattern: &regex::Regex, text: &str| {
        Some(pattern.captures(text)?[1].replace('\\', "/").trim_start_matches("./").to_owned())
    };
    let is_language = |path: &String| EXTENSIONS.iter().any(|(names, _)| names.contains(&path.as_str()));
    let in_info =
        find(pattern!(r#"(?:^|[\s:="'])"#, PATH, r#"(?:$|[\s"'}])"#), block.info).filter(|it| !is_language(it));
    let in_comment = find(
        pattern!(r"^\s*(?:#|//|--|/\*|<!--)\s*(?i:file(?:name)?: *)?", PATH, r"[\s*/>-]*$"),
        block.code.lines().next().unwrap_or_default(),
    );
    let alone = find(
        pattern!(r"^[\s#*`]*(?:(?:\d+\.|-) [\s*`]*)?(?:(?i:file|文件)[:：][\s*`]*)?", PATH, r"[\s*`:：]*$"),
        caption,
    );
    // A sentence may name any file, such as the one that the command below it runs.
    let in_sentence = find(pattern!("`", PATH, "`"), caption)
        .filter(|path| path.rsplit('.').next() == Some(&extension_of(block, language)));
    let line = alone.is_some().then_some(line);
    // A comment often repeats the line above without its folders.
    Some(Label { path: in_info.or(alone).or(in_comment).or(in_sentence)?, line })
}

/// `language` is the run's, for a block that names none.
pub fn extension_of(block: &Block<'_>, language: &str) -> String {
    extension(block.info.split([' ', ':']).next().filter(|tag| !tag.is_empty()).unwrap_or(language))
}

/// A relative path that stays inside its folder on any system.
pub fn safe_path(path: &str) -> String {
    let parts = path.split('/').map(|part| part.trim_end_matches('.'));
    let parts = parts.filter(|part| !part.is_empty() && *part != "~" && !part.contains(':')).map(|part| {
        // Windows takes some names for devices, and git runs what it finds in its own folder.
        let is_special = pattern!(r"(?i)^(?:(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|\.git$)").is_match(part);
        if is_special { format!("_{part}") } else { part.to_owned() }
    });
    Some(parts.collect::<Vec<_>>().join("/")).filter(|path| !path.is_empty()).unwrap_or_else(|| "file".to_owned())
}

/// `path`, and then `a_2.py`, `a_3.py` and so on.
pub fn numbered(path: &str) -> impl Iterator<Item = String> {
    let dot = path.rfind('.').filter(|&dot| dot > path.rfind('/').map_or(0, |slash| slash + 1));
    let (stem, extension) = path.split_at(dot.unwrap_or(path.len()));
    std::iter::once(path.to_owned()).chain((2_u64..).map(move |number| format!("{stem}_{number}{extension}")))
}

pub fn extension(language: &str) -> String {
    let language = language.split_whitespace().next().unwrap_or_default().to_lowercase();
    match EXTENSIONS.iter().find(|(names, _)| names.contains(&language.as_str())) {
        Some((_, extension)) => (*extension).to_owned(),
        None if pattern!("^[a-z0-9]{1,10}$").is_match(&language) => language,
        None => "txt".to_owned(),
    }
}
