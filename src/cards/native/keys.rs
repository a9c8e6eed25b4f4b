//! The keys of our TOML. An unknown one is refused, and a value whose meaning is plain is given the right type.

use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::cards::{CardError, loose};
use crate::domain::TomlSource;

type Keys = &'static [(&'static str, Kind)];

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Words,
    /// A list of long texts, whose commas divide nothing.
    Texts,
    Number,
    Flag,
    /// A table, or a list of them.
    Table(Keys),
}

const PERSONA: Keys = &[
    ("name", Kind::Text),
    ("aliases", Kind::Words),
    ("nickname", Kind::Text),
    ("about", Kind::Text),
    ("order", Kind::Number),
    ("model", Kind::Text),
    ("temperature", Kind::Number),
    ("use_memory", Kind::Flag),
    ("talkativeness", Kind::Number),
    ("tools", Kind::Words),
    ("prompt", Kind::Text),
    ("greeting", Kind::Text),
    ("other_greetings", Kind::Texts),
    ("examples", Kind::Text),
    ("style", Kind::Text),
    ("reminder", Kind::Text),
    ("avatar", Kind::Text),
    ("lore", Kind::Table(BOOK)),
    ("original", Kind::Table(&[("json", Kind::Text)])),
];
const BOOK: Keys = &[
    ("scan_depth", Kind::Number),
    ("token_budget", Kind::Number),
    ("recursive", Kind::Flag),
    ("entries", Kind::Table(ENTRY)),
];
const ENTRY: Keys = &[
    ("name", Kind::Text),
    ("keys", Kind::Words),
    ("secondary_keys", Kind::Words),
    ("secondary_logic", Kind::Text),
    ("content", Kind::Text),
    ("disabled", Kind::Flag),
    ("constant", Kind::Flag),
    ("case_sensitive", Kind::Flag),
    ("partial_words", Kind::Flag),
    ("order", Kind::Number),
    ("priority", Kind::Number),
    ("scan_depth", Kind::Number),
    ("probability", Kind::Number),
];

/// What other formats call our keys, which no likeness of spelling would find.
const FOREIGN: [(&str, &str); 7] = [
    ("description", "prompt"),
    ("sys_prompt", "prompt"),
    ("system_prompt", "prompt"),
    ("first_mes", "greeting"),
    ("alternate_greetings", "other_greetings"),
    ("image", "avatar"),
    ("picture", "avatar"),
];

pub fn review<'i>(persona: &mut DeTable<'i>, source: TomlSource<'i>) -> Result<(), CardError> {
    // `[[lore]]` is short for `[[lore.entries]]`.
    if let Some(lore) = persona.get_mut("lore").filter(|lore| lore.get_ref().is_array()) {
        let entries = std::mem::replace(lore, Spanned::new(lore.span(), DeValue::Boolean(false)));
        *lore.get_mut() =
            DeValue::Table([(Spanned::new(lore.span(), "entries".into()), entries)].into_iter().collect());
    }
    review_table(persona, PERSONA, source)
}

fn review_table<'i>(table: &mut DeTable<'i>, keys: Keys, source: TomlSource<'i>) -> Result<(), CardError> {
    for (key, value) in table.iter_mut() {
        let Some(&(known, kind)) = keys.iter().find(|(known, _)| known == key.get_ref()) else {
            return Err(unknown(key.get_ref(), keys).on_line(Some(source.line(&key.span()))));
        };
        review_value(value, kind, source)?;
        if matches!(kind, Kind::Number) && !value.get_ref().is_integer() && !value.get_ref().is_float() {
            return Err(CardError::NotANumber { key: known }.on_line(Some(source.line(&key.span()))));
        }
    }
    Ok(())
}

/// A value of the wrong type is left for the deserializer to refuse.
fn review_value<'i>(value: &mut Spanned<DeValue<'i>>, kind: Kind, source: TomlSource<'i>) -> Result<(), CardError> {
    let span = value.span();
    let mended = match (kind, value.get_mut()) {
        (Kind::Table(keys), DeValue::Table(table)) => return review_table(table, keys, source),
        (Kind::Table(_), DeValue::Array(items)) => {
            return items.iter_mut().try_for_each(|item| review_value(item, kind, source));
        }
        (Kind::Words | Kind::Texts, DeValue::Array(items)) => {
            return items.iter_mut().try_for_each(|item| review_value(item, Kind::Text, source));
        }
        (Kind::Words, DeValue::String(text)) => {
            let words = loose::split_words(text).into_iter().map(|word| DeValue::String(word.into()));
            Some(DeValue::Array(words.map(|word| Spanned::new(span.clone(), word)).collect::<DeArray>()))
        }
        (Kind::Texts, text @ DeValue::String(_)) => {
            Some(DeValue::Array([Spanned::new(span, text.clone())].into_iter().collect()))
        }
        (Kind::Text, DeValue::Integer(_) | DeValue::Float(_)) => {
            source.0.get(span).map(|text| DeValue::String(text.into()))
        }
        (Kind::Number, DeValue::String(Cow::Borrowed(text))) => {
            let number = DeValue::parse(text.trim()).ok().map(Spanned::into_inner);
            number.filter(|number| number.is_integer() || number.is_float())
        }
        (Kind::Flag, DeValue::String(text)) => loose::parse_flag(text).map(DeValue::Boolean),
        (Kind::Flag, DeValue::Integer(number)) => loose::parse_flag(number.as_str()).map(DeValue::Boolean),
        _ => None,
    };
    if let Some(mended) = mended {
        *value.get_mut() = mended;
    }
    Ok(())
}

fn unknown(key: &str, keys: Keys) -> CardError {
    const LIKENESS: f64 = 0.8;
    if PERSONA.iter().any(|&(known, _)| known == key) {
        return CardError::MisplacedKey { key: key.to_owned() };
    }
    let known: Vec<_> = keys.iter().map(|&(known, _)| known).collect();
    let spelling = key.chars().take(40).collect::<String>().to_lowercase();
    let candidates = known.iter().map(|&known| (known, known)).chain(FOREIGN).filter(|(_, ours)| known.contains(ours));
    let scored = candidates.map(|(spelt, ours)| (strsim::jaro_winkler(&spelling, spelt), ours));
    let nearest = scored.filter(|&(score, _)| score > LIKENESS).max_by(|one, other| one.0.total_cmp(&other.0));
    CardError::UnknownKey { key: key.to_owned(), suggestion: nearest.map(|(_, ours)| ours), known }
}
