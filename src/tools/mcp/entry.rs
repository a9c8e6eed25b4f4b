//! One entry of the MCP file. A mistake in it costs only that entry, and is told without quoting a value.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU64;
use std::path::Path;

use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use super::catalogue::tool_part;
use super::json::{Json, plain_key};
use crate::domain::{Env, ServerId};

const BUILT_IN_TOOLS: [&str; 5] = ["roll", "calculate", "sheet", "read_page", "run_code"];
/// All that a child gets of our environment.
#[cfg(not(windows))]
const INHERITED: [&str; 2] = ["PATH", "HOME"];
/// Windows has other names for the home folder, and a program there cannot open a socket without `SystemRoot`.
#[cfg(windows)]
const INHERITED: [&str; 8] =
    ["PATH", "Path", "SYSTEMROOT", "SystemRoot", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP"];
/// The protocol sets these itself.
const OWN_HEADERS: [&str; 5] = ["accept", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

/// Has no `Debug`, because it holds keys.
pub struct Entry {
    pub name: String,
    /// What its tools' names start with: `name`, in a form that every provider accepts.
    pub prefix: String,
    pub guilds: Vec<ServerId>,
    pub auto_approve: Vec<String>,
    /// The error is a mistake in the entry, with its fix.
    pub launch: Result<Launch, String>,
    /// Sentences for the operator about what was ignored.
    pub notes: Vec<String>,
}

pub enum Launch {
    Program(Program),
    Remote(Remote),
}

pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub inherited: Vec<(&'static str, String)>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
}

pub struct Remote {
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
}

/// The keys of an entry that have not been read yet, by our name for each, with the spelling that the file uses.
struct Keys<'a>(BTreeMap<String, (&'a str, &'a Json)>);

impl Entry {
    /// `None` if it is switched off.
    pub fn read(name: &str, value: &Json, env: &Env, default_guilds: &[ServerId]) -> Option<Self> {
        let mut entry = Self {
            name: name.to_owned(),
            prefix: String::new(),
            guilds: default_guilds.to_vec(),
            auto_approve: Vec::new(),
            launch: Err(String::new()),
            notes: Vec::new(),
        };
        entry.launch = entry.read_keys(value, env).transpose()?;
        Some(entry)
    }

    pub fn serves(&self, server: ServerId) -> bool {
        server == ServerId::TERMINAL || self.guilds.contains(&server)
    }

    /// Whether an item of a persona's `tools` list names this entry or one of its tools.
    pub fn is_meant_by(&self, wanted: &str) -> bool {
        self.is_called(wanted) || [&self.name, &self.prefix].iter().any(|own| tool_part(wanted, own).is_some())
    }

    pub fn is_called(&self, wanted: &str) -> bool {
        (wanted == self.name || wanted == self.prefix) && !BUILT_IN_TOOLS.contains(&wanted)
    }

    fn read_keys(&mut self, value: &Json, env: &Env) -> Result<Option<Launch>, String> {
        let mut keys = Keys::of(value)?;
        if keys.switch("disabled")? == Some(true) || keys.switch("enabled")? == Some(false) {
            return Ok(None);
        }
        if let Some(guilds) = keys.names("guilds").inspect_err(|_| self.guilds.clear())? {
            let ids = guilds.iter().map(|id| id.parse::<NonZeroU64>().map(|id| ServerId(id.get())));
            self.guilds.clear();
            self.guilds = ids.collect::<Result<_, _>>().map_err(
                |_| r#"`guilds` holds something other than ids. List Discord servers' ids, such as ["1234567890"]."#,
            )?;
        }
        for key in ["autoapprove", "alwaysallow"] {
            self.auto_approve.extend(keys.names(key)?.unwrap_or_default());
        }
        if self.name.is_empty() || BUILT_IN_TOOLS.contains(&self.name.as_str()) {
            return Err("its name is empty or that of a built-in tool. Rename the entry.".into());
        }

        let kind = keys.text("type")?.map(|kind| plain_key(&kind));
        let launch = match (kind.as_deref(), keys.text("command")?, keys.text("url")?) {
            (Some("sse"), ..) => Err("`sse` is the older transport, which Teahouse does not speak. Use the server's \
                                      streamable HTTP address, which often ends in /mcp, and remove `type`."),
            (_, None, None) => Err("it has neither `command` nor `url`. Add one."),
            (_, Some(_), Some(_)) => Err("it has both `command` and `url`. Remove one."),
            (None | Some("stdio" | "local"), Some(command), _) => Ok(self.program(command, &mut keys, env)?),
            (None | Some("http" | "streamablehttp" | "remote"), _, Some(url)) => Ok(self.remote(&url, &mut keys)?),
            _ => Err("its `type` does not fit: `command` goes with `stdio`, and `url` with `http`. Remove `type`."),
        }?;
        keys.0.remove("description");
        self.notes.extend(keys.0.values().map(|(key, _)| format!("Its key `{key}` is ignored.")));
        Ok(Some(launch))
    }

    fn program(&mut self, command: String, keys: &mut Keys<'_>, env: &Env) -> Result<Launch, String> {
        if command.contains(char::is_whitespace) && !Path::new(&command).exists() {
            return Err(
                "`command` has spaces, and is not a file. Give only the program, and the rest in `args`.".into()
            );
        }
        let program = Program {
            command,
            args: keys.arguments()?,
            inherited: INHERITED.iter().filter_map(|&name| Some((name, env.text(name)?.to_owned()))).collect(),
            env: keys.pairs("env")?,
            cwd: keys.text("cwd")?,
        };
        if program.cwd.as_ref().is_some_and(|folder| !Path::new(folder).is_dir()) {
            return Err("`cwd` is not a folder. Correct it, or remove it.".into());
        }
        self.note_placeholders("args", &program.args);
        self.note_placeholders("env", program.env.iter().map(|(_, value)| value));
        Ok(Launch::Program(program))
    }

    fn remote(&mut self, address: &String, keys: &mut Keys<'_>) -> Result<Launch, String> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("`url` is not an address. Give one that starts with http:// or https://.")?;
        let pairs = keys.pairs("headers")?;
        self.note_placeholders("url", [address]);
        self.note_placeholders("headers", pairs.iter().map(|(_, value)| value));
        let mut headers = HashMap::new();
        for (name, value) in pairs {
            // Web pages write the space after `Bearer` as a no-break space.
            let value = value.replace('\u{A0}', " ");
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
                return Err(r#"one of `headers` cannot be sent. Write each as "Name": "value", in plain ASCII."#.into());
            };
            value.set_sensitive(true);
            if OWN_HEADERS.contains(&name.as_str()) {
                self.notes.push(format!("Its header `{name}` is ignored, because Teahouse sets that itself."));
            } else {
                headers.insert(name, value);
            }
        }
        Ok(Launch::Remote(Remote { url, headers }))
    }

    /// Some editors fill in `${NAME}`, and their examples get pasted.
    fn note_placeholders<'a>(&mut self, key: &str, values: impl IntoIterator<Item = &'a String>) {
        if values.into_iter().any(|value| value.contains("${")) {
            self.notes.push(format!("A `${{…}}` in its `{key}` is passed on as it is. Write the value itself there."));
        }
    }
}

impl<'a> Keys<'a> {
    fn of(entry: &'a Json) -> Result<Self, String> {
        let Json::Object(pairs) = entry else {
            return Err(r#"it is not an object. Write it as {"command": "…"} or {"url": "…"}."#.into());
        };
        let mut keys = BTreeMap::new();
        for (written, value) in pairs.iter().filter(|(_, value)| *value != Json::Null) {
            let key = match plain_key(written).as_str() {
                "serverurl" | "httpurl" | "baseurl" => "url".to_owned(),
                "transport" | "transporttype" => "type".to_owned(),
                other => other.to_owned(),
            };
            if keys.insert(key, (written.as_str(), value)).is_some_and(|(_, earlier)| earlier != value) {
                return Err(format!("`{written}` is given twice. Remove one."));
            }
        }
        Ok(Self(keys))
    }

    /// `form` completes "Write it as …".
    fn take<T>(&mut self, key: &str, form: &str, read: impl Fn(&Json) -> Option<T>) -> Result<Option<T>, String> {
        let Some((written, value)) = self.0.remove(key) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| format!("`{written}` cannot be read. Write it as {form}."))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        let text = self.take(key, "one text in quotes", text)?;
        Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn switch(&mut self, key: &str) -> Result<Option<bool>, String> {
        self.take(key, "true or false", |value| text(value)?.trim().to_lowercase().parse().ok())
    }

    /// A list, or one text with commas.
    fn names(&mut self, key: &str) -> Result<Option<Vec<String>>, String> {
        self.take(key, "a list of texts in quotes", |value| {
            let all = texts(value)?.join(",");
            Some(all.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect())
        })
    }

    fn arguments(&mut self) -> Result<Vec<String>, String> {
        let read = |value: &Json| match value {
            // It may be one argument or several.
            Json::Text(text) if text.contains(char::is_whitespace) => None,
            _ => texts(value),
        };
        Ok(self.take("args", r#"a list of texts in quotes, such as ["--port", "8080"]"#, read)?.unwrap_or_default())
    }

    fn pairs(&mut self, key: &str) -> Result<Vec<(String, String)>, String> {
        let read = |value: &Json| {
            let Json::Object(pairs) = value else { return None };
            let mut read = BTreeMap::new();
            for (name, value) in pairs.iter().filter(|(_, value)| *value != Json::Null) {
                let value = text(value)?;
                if read.insert(name.trim().to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
                    return None;
                }
            }
            Some(read.into_iter().collect())
        };
        Ok(self
            .take(key, r#"{"NAME": "value"}, with each name once and each value in quotes"#, read)?
            .unwrap_or_default())
    }
}

fn text(value: &Json) -> Option<String> {
    if let Json::Text(text) = value { Some(text.clone()) } else { None }
}

fn texts(value: &Json) -> Option<Vec<String>> {
    match value {
        Json::List(items) => items.iter().map(text).collect(),
        single => Some(vec![text(single)?]),
    }
}
