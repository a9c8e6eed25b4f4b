//! Compiles `text/*.toml` into Rust, so that a missing translation or a misspelt placeholder fails the build.
//! `src/domain/wording.rs` describes the files. Also finds the git revision for `--version`, and lays out the binary.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=text");
    let revision = revision().map(|revision| format!(" ({revision})")).unwrap_or_default();
    println!("cargo::rustc-env=TEAHOUSE_VERSION={}{revision}", env::var("CARGO_PKG_VERSION")?);
    set_seldom_run_code_apart()?;

    let files = fs::read_dir("text")?.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    let mut code = String::new();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "toml")) {
        code += &module(file).map_err(|error| format!("{}: {error}", file.display()))?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("wording.rs"), code)?)
}

/// Only with the default linker on Linux, since others such as mold do not read linker scripts.
fn set_seldom_run_code_apart() -> Result<()> {
    const SCRIPT: &str = "src/seldom_run.ld";
    // The fuzzers share this file, and have no such script.
    if env::var("CARGO_PKG_NAME")? != "teahouse" {
        return Ok(());
    }
    println!("cargo::rerun-if-changed={SCRIPT}");
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    if env::var("TARGET")? == "x86_64-unknown-linux-gnu" && env::var("PROFILE")? == "release" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/{SCRIPT}", env::var("CARGO_MANIFEST_DIR")?);
    }
    Ok(())
}

/// `None` outside a checkout of its own, such as for an unpacked archive inside somebody else's repository.
fn revision() -> Option<String> {
    fs::metadata(".git").ok()?;
    let git = |arguments: &[&str]| {
        let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
    };
    // This file gets a line whenever the checked-out commit changes.
    if let Some(log) = git(&["rev-parse", "--git-path", "logs/HEAD"]).filter(|log| Path::new(log).exists()) {
        println!("cargo::rerun-if-changed={log}");
    }
    git(&["rev-parse", "--short", "HEAD"])
}

/// One module per file, and in it one struct per entry, with a field for each placeholder.
fn module(file: &Path) -> Result<String> {
    let name = file.file_stem().ok_or("the file has no name")?.to_string_lossy();
    let mut code = format!("pub mod {name} {{ use crate::domain::Language;\n");
    for (key, entry) in fs::read_to_string(file)?.parse::<toml::Table>()? {
        let text =
            |language| entry.get(language).and_then(toml::Value::as_str).ok_or(format!("[{key}] lacks `{language}`"));
        let (english, chinese) = (text("en")?, text("zh")?);
        let fields = placeholders(english);
        if fields != placeholders(chinese) {
            return Err(format!("[{key}] has different placeholders in `en` and `zh`").into());
        }
        let lifetime = if fields.is_empty() { "" } else { "<'a>" };
        let declared: Vec<_> = fields.iter().map(|field| format!("pub {field}: &'a dyn std::fmt::Display")).collect();
        let (declared, bound) = (declared.join(", "), Vec::from_iter(fields).join(", "));
        writeln!(
            code,
            "pub struct {key}{lifetime} {{ {declared} }}
             impl{lifetime} {key}{lifetime} {{
                 pub fn render(self, language: Language) -> String {{
                     let Self {{ {bound} }} = self;
                     match language {{
                         Language::English => format!({english:?}),
                         Language::Chinese => format!({chinese:?}),
                     }}
                 }}
             }}"
        )?;
    }
    Ok(code + "}\n")
}

fn placeholders(text: &str) -> BTreeSet<String> {
    let unescaped = text.replace("{{", "");
    unescaped.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.to_owned())).collect()
}
