//! Our own TOML, made to be written by hand. Every refusal names its line.

mod keys;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::{DeTable, Deserializer};

use super::check::{self, tidy, tidy_list, tidy_optional};
use super::import::Beside;
use super::{CardError, Import, Note, loose, picture, tavern};
use crate::domain::{Card, Lorebook, Name, Persona, TomlSource};

/// Stands between personas that are printed together.
pub const TOML_DIVIDER: &str = "# ---";

/// The fields are in the order in which they are written: short ones first, and last those that are not for people.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct File {
    name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    aliases: Vec<String>,
    nickname: Option<String>,
    about: Option<String>,
    order: Option<i64>,
    model: Option<String>,
    temperature: Option<f64>,
    use_memory: Option<bool>,
    talkativeness: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<String>,
    prompt: Option<String>,
    greeting: Option<String>,
    other_greetings: Option<Vec<String>>,
    examples: Option<String>,
    style: Option<String>,
    reminder: Option<String>,
    avatar: Option<String>,
    lore: Option<Lorebook>,
    original: Option<Original>,
}

/// The card that a persona was imported from. It is text because TOML has no null.
#[derive(Serialize, Deserialize)]
struct Original {
    json: String,
}

/// `avatar` is the name of a file beside this one, or a data URL.
pub fn to_toml(persona: &Persona, avatar: Option<String>, original: Option<&Value>) -> String {
    let persona = persona.clone();
    // Without the key, the original's would be used.
    let hides_originals = original.is_some_and(|original| !tavern::other_greetings(original).is_empty());
    let text = write(&File {
        name: Some(persona.name.to_string()),
        aliases: persona.aliases,
        nickname: persona.nickname,
        about: persona.about,
        order: persona.order,
        model: persona.model,
        temperature: persona.temperature,
        use_memory: (!persona.use_memory).then_some(false),
        talkativeness: persona.talkativeness,
        tools: persona.tools,
        prompt: Some(persona.prompt),
        greeting: persona.greeting,
        other_greetings: Some(persona.other_greetings).filter(|others| !others.is_empty() || hides_originals),
        examples: persona.examples,
        style: persona.style,
        reminder: persona.reminder,
        avatar,
        lore: Some(persona.lore).filter(|lore| *lore != Lorebook::default()),
        original: None,
    });
    let Some(original) = original else { return text };
    let original = write(&File { original: Some(Original { json: original.to_string() }), ..File::default() });
    format!(
        "{text}\n# The card as it was imported, kept for export. Make changes above: they win over this.\n{original}"
    )
}

pub fn lore_to_toml(lore: &Lorebook) -> String {
    write(&File { lore: Some(lore.clone()), ..File::default() })
}

pub(super) fn read(text: &str, name: Option<&Name>, beside: Beside) -> Result<Import, CardError> {
    let source = TomlSource(text);
    let mut table = DeTable::parse(text).map_err(|error| {
        let is_whole = |part| DeTable::parse(part).is_ok();
        if text.split(TOML_DIVIDER).all(is_whole) { CardError::SeveralInToml } else { syntax(source, &error) }
    })?;
    keys::review(table.get_mut(), source)?;
    let spans: Vec<_> = table.get_ref().keys().map(|key| (key.get_ref().to_string(), key.span())).collect();
    let at_key = |key: &str, error: CardError| {
        error.on_line(spans.iter().find(|(other, _)| other == key).map(|(_, span)| source.line(span)))
    };
    let mut file = File::deserialize(Deserializer::from(table)).map_err(|error| syntax(source, &error))?;

    if let Some(lore) = &mut file.lore {
        check::lore_size(lore.entries.len())?;
        lore.entries = lore.entries.iter().map(check::tidy_entry).collect();
        if spans.len() == 1 {
            return Ok(Import { lorebook: file.lore, ..Import::default() });
        }
    }
    let name = match (name, &file.name) {
        (Some(name), _) => name.clone(),
        (None, Some(written)) => Name::new(written).map_err(|error| at_key("name", CardError::Name(error)))?,
        (None, None) => return Err(CardError::MissingKey { key: "name" }),
    };
    let (avatar, original) = (tidy_optional(file.avatar.take()), file.original.take());
    let lists_greetings = file.other_greetings.is_some();
    let mut card = Card::from(file.into_persona(name)?);
    check::check(&card.persona).map_err(|error| at_key(key_of(&error), error))?;
    if let Some(Original { json }) = original {
        card.original = Some(loose::parse_json(&json).map_err(|_| at_key("original", CardError::Damaged))?);
    }
    match &mut card.original {
        Some(original) if lists_greetings && card.persona.other_greetings.is_empty() => {
            tavern::forget_other_greetings(original);
        }
        _ => tavern::recover_greetings(&mut card),
    }
    let note = match avatar {
        Some(avatar) => attach(&mut card, &avatar, beside).map_err(|error| at_key("avatar", error))?,
        None => None,
    };
    Ok(Import { cards: vec![card], lorebook: None, notes: note.into_iter().collect() })
}

impl File {
    fn into_persona(self, name: Name) -> Result<Persona, CardError> {
        let mut greetings = tidy_list(self.greeting.iter().chain(self.other_greetings.iter().flatten())).into_iter();
        Ok(Persona {
            name,
            aliases: tidy_list(self.aliases),
            nickname: tidy_optional(self.nickname),
            prompt: tidy(&self.prompt.ok_or(CardError::MissingKey { key: "prompt" })?),
            about: tidy_optional(self.about),
            greeting: greetings.next(),
            other_greetings: greetings.collect(),
            examples: tidy_optional(self.examples),
            style: tidy_optional(self.style),
            reminder: tidy_optional(self.reminder),
            model: tidy_optional(self.model),
            temperature: self.temperature,
            use_memory: self.use_memory.unwrap_or(true),
            talkativeness: self.talkativeness,
            tools: check::tidy_tools(self.tools),
            lore: self.lore.unwrap_or_default(),
            order: self.order,
            avatar: None,
        })
    }
}

fn syntax(source: TomlSource, error: &toml::de::Error) -> CardError {
    let cause = match source.lookalike(error) {
        Some(character) => CardError::Lookalike { character },
        None => CardError::Syntax { format: "TOML", detail: error.message().to_owned() },
    };
    cause.on_line(error.span().map(|span| source.line(&span)))
}

fn write(file: &File) -> String {
    toml::to_string(file).expect("a persona holds only what TOML can")
}

fn attach(card: &mut Card, avatar: &str, beside: Beside) -> Result<Option<Note>, CardError> {
    let bytes = match picture::from_data_url(avatar)? {
        None => beside(avatar)?,
        embedded => embedded,
    };
    let Some(bytes) = bytes else { return Ok(Some(Note::AvatarElsewhere)) };
    picture::attach(card, &bytes).map(|()| None)
}

/// The key whose value broke a limit.
fn key_of(error: &CardError) -> &'static str {
    match error {
        CardError::TooLong { field, .. } => field,
        CardError::TooManyAliases | CardError::Alias { .. } => "aliases",
        CardError::TooManyTools => "tools",
        CardError::Talkativeness => "talkativeness",
        CardError::Temperature => "temperature",
        _ => "lore",
    }
}
