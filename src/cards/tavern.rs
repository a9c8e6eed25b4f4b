//! The JSON of character cards: V1, V2 and V3, and those of Pygmalion, Character.AI, Agnai and JanitorAI.
//!
//! Writing starts from the JSON that was imported and changes only what the persona changed, so that what we do not
//! understand passes through. What the formats have no place for goes in `extensions.teahouse`.
//!
//! <https://github.com/kwaroran/character-card-spec-v3>

use std::collections::HashSet;

use serde_json::{Value, json};

use super::check::{tidy, tidy_tools};
use super::loose::{Fields, Remarks, object_at, remove, replace, require, same_key};
use super::{CardError, Note, book};
use crate::domain::{Card, Language, LoreEntry, Lorebook, Name, Persona, say};

// Each text of a V1 card, followed by what other formats call it.
const NAME: &[&str] = &["name", "char_name", "ai_name"];
const DESCRIPTION: &[&str] =
    &["description", "title", "char_persona", "context", "prompt", "desc", "persona", "ai_persona", "definition"];
const PERSONALITY: &[&str] = &["personality", "tavern_personality"];
const SCENARIO: &[&str] = &["scenario", "world_scenario"];
const GREETING: &[&str] = &["first_mes", "char_greeting", "greeting", "first_message"];
const EXAMPLES: &[&str] = &[
    "mes_example",
    "example_dialogue",
    "example_dialogues",
    "example_dialogs",
    "example_message",
    "sample_chat",
    "custom_dialogue",
];
const V1_TEXTS: [&[&str]; 6] = [NAME, DESCRIPTION, PERSONALITY, SCENARIO, GREETING, EXAMPLES];

const STYLE: &[&str] = &["system_prompt", "base_prompt"];
const REMINDER: &[&str] = &["post_history_instructions"];
const V2_TEXTS: [&[&str]; 5] =
    [STYLE, REMINDER, &["creator_notes", "creatorcomment"], &["creator"], &["character_version"]];

const NICKNAME: &[&str] = &["nickname", "chat_name"];
const ALTERNATE_GREETINGS: &str = "alternate_greetings";
const GROUP_GREETINGS: &str = "group_only_greetings";
const OTHER_GREETINGS: &[&str] = &[ALTERNATE_GREETINGS, "first_messages", GROUP_GREETINGS];
/// Where a character's note is, apart from `extensions`.
const NOTES: &[&str] = &["insert", "depth_prompt"];
const BOOK: &[&str] = &["character_book", "embedded_lorebook", "lorebook", "global_lore", "lore_items"];
/// Fields that nobody wrote for the model, or that are looked into elsewhere.
const NOT_FOR_THE_MODEL: &[&str] = &[
    "data",
    "extensions",
    "assets",
    "avatar",
    "tags",
    "source",
    "metadata",
    "chat",
    "create_date",
    "creation_date",
    "modification_date",
    "creator_notes_multilingual",
    "creator_name",
];

/// The character in `{"character": {…}}`, as Character.AI and Pygmalion's site wrap it, with the fields beside it.
pub fn unwrapped(root: Fields) -> Option<Value> {
    let wrapper = [root, root.child("info")].into_iter().find(|it| it.child("character").itself().is_object())?;
    let mut character = wrapper.value("character").filter(|_| fields(root).text(NAME).is_none())?.as_object()?.clone();
    for (key, value) in wrapper.all().filter(|(key, _)| !same_key(key, "character")) {
        character.entry(key).or_insert_with(|| value.clone());
    }
    Some(character.into())
}

/// A card's fields. SillyTavern repeats some beside `data`, and `data` wins.
pub fn fields(root: Fields<'_>) -> Fields<'_> {
    root.child("data").or(root)
}

pub fn is_card(card: Fields) -> bool {
    V1_TEXTS.iter().any(|keys| card.text(keys).is_some())
}

/// Whether it says more of a character than a name and a description, which lorebooks have too.
pub fn has_character(card: Fields) -> bool {
    [PERSONALITY, GREETING, EXAMPLES].iter().any(|keys| card.text(keys).is_some())
}

pub fn name(card: Fields) -> Result<Name, CardError> {
    Name::new(&card.text(NAME).ok_or(CardError::Nameless)?).map_err(CardError::Name)
}

pub fn read(card: Fields, name: Name) -> Result<Persona, CardError> {
    let ours = card.child("extensions").child("teahouse");
    let mut greetings = greetings(card).into_iter();
    Ok(Persona {
        name,
        aliases: ours.words(&["aliases"]),
        nickname: card.text(NICKNAME),
        prompt: paragraphs([card.prose(DESCRIPTION), prompt_tail(card)]).unwrap_or_default(),
        about: ours.text(&["about"]),
        greeting: greetings.next(),
        other_greetings: greetings.collect(),
        examples: card.prose(EXAMPLES),
        style: card.prose(STYLE),
        reminder: paragraphs([card.text(REMINDER), reminder_tail(card)]),
        model: ours.text(&["model"]),
        temperature: ours.number("temperature"),
        use_memory: ours.flag("use_memory").unwrap_or(true),
        talkativeness: talkativeness(card),
        tools: tidy_tools(ours.words(&["tools"])),
        lore: book::read(card.remarks().fields(book_of(card).unwrap_or(&Value::Null)))?,
        order: ours.integer("order"),
        avatar: None,
    })
}

/// SillyTavern writes it as text, and older cards have it outside `extensions`.
fn talkativeness(card: Fields) -> Option<f64> {
    card.child("extensions").or(card).number("talkativeness").map(|number| number.clamp(0.0, 1.0))
}

/// The lorebook in a card.
pub fn book_of(card: Fields<'_>) -> Option<&Value> {
    let books = || BOOK.iter().filter_map(|key| card.value(key));
    books().find(|book| book.is_object() || book.is_array()).or_else(|| card.value(BOOK[0]))
}

/// The greetings after the first, in the JSON that a persona was imported from.
pub fn other_greetings(original: &Value) -> Vec<String> {
    greetings(fields(Remarks::default().fields(original))).into_iter().skip(1).collect()
}

/// Earlier versions kept only a card's first greeting in the persona, and left the others in the original.
pub fn recover_greetings(Card { persona, original, .. }: &mut Card) {
    if let Some(original) = original.as_ref().filter(|_| persona.other_greetings.is_empty()) {
        let (remarks, first) = (Remarks::default(), persona.greeting.as_ref());
        let card = fields(remarks.fields(original));
        let own_first = card.text(GREETING);
        persona.other_greetings = greetings(card);
        persona.other_greetings.retain(|text| Some(text) != first && Some(text) != own_first.as_ref());
    }
}

/// Takes the other greetings out of an original, so that [`recover_greetings`] does not bring them back.
pub fn forget_other_greetings(original: &mut Value) {
    in_both_layers(original, |layer| remove(layer, OTHER_GREETINGS));
}

/// The parts of a card that are kept for export but have no effect here.
pub fn unused(card: Fields) -> impl Iterator<Item = Note> {
    let extensions = card.child("extensions");
    let risu = extensions.child("risuai");
    let has_book = book_of(card).is_some();
    let known = V1_TEXTS.into_iter().chain(V2_TEXTS).chain([NICKNAME, OTHER_GREETINGS, NOTES, BOOK, NOT_FOR_THE_MODEL]);
    let known: Vec<_> = known.flatten().collect();
    let unknown = card.all().filter(|(key, value)| !known.iter().any(|it| same_key(it, key)) && holds_prose(value));
    let mut unknown: Vec<_> = unknown.map(|(key, _)| key.clone()).collect();
    unknown.extend(risu.text(&["additional_text"]).map(|_| "additionalText".to_owned()));
    let scripts = extensions.text(&["regex_scripts"]).or_else(|| risu.text(&["custom_scripts", "triggerscript"]));
    let notes = [
        (!unknown.is_empty()).then_some(Note::UnusedFields(unknown)),
        scripts.map(|_| Note::Scripts),
        extensions.text(&["world"]).filter(|_| !has_book).map(Note::LinkedBook),
    ];
    notes.into_iter().flatten()
}

/// Whether there are words in it, as opposed to ids, numbers, links and switches.
fn holds_prose(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().contains(|c: char| c.is_whitespace() || !c.is_ascii()),
        Value::Array(items) => items.iter().any(holds_prose),
        Value::Object(fields) => fields.values().any(holds_prose),
        _ => false,
    }
}

/// Every kind of greeting, each once.
fn greetings(card: Fields) -> Vec<String> {
    let firsts = GREETING.iter().filter_map(|key| card.text(&[key]));
    let mut seen = HashSet::new();
    firsts.chain(OTHER_GREETINGS.iter().flat_map(|key| card.list(key))).filter(|it| seen.insert(it.clone())).collect()
}

/// A V2 or V3 card with every required field.
pub fn write(persona: &Persona, original: Option<&Value>) -> Value {
    let blank = json!({});
    let original = original.filter(|original| original.is_object()).unwrap_or(&blank);
    let remarks = Remarks::default();
    let card = fields(remarks.fields(original));

    let mut root = original.clone();
    if !root["spec"].as_str().is_some_and(|spec| spec.starts_with("chara_card_v")) {
        label(&mut root, 3);
    }
    let data = object_at(&mut root, "data");
    complete(data, card);
    edit_extensions(data, persona, card);
    let old_book = book_of(card);
    let has_book = old_book.is_some() || persona.lore != Lorebook::default();
    replace(data, "character_book", has_book.then(|| book::write(&persona.lore, old_book)));
    edit_texts(&mut root, persona, card);
    edit_greetings(&mut root, persona, card);
    root
}

/// For a PNG's `chara` chunk, whose readers would show decorators to the model.
pub fn as_v2(mut card: Value) -> Value {
    label(&mut card, 2);
    let entries = card.pointer_mut("/data/character_book/entries").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten() {
        if let Some(content) = entry["content"].as_str().filter(|content| content.trim_start().starts_with("@@")) {
            entry["content"] = LoreEntry { content: content.to_owned(), ..LoreEntry::default() }.body().into();
        }
    }
    card
}

/// For a PNG's `ccv3` chunk. A later version keeps its label.
pub fn as_v3(mut card: Value) -> Value {
    if card["spec"] == "chara_card_v2" {
        label(&mut card, 3);
    }
    card
}

fn label(card: &mut Value, version: u8) {
    card["spec"] = format!("chara_card_v{version}").into();
    card["spec_version"] = format!("{version}.0").into();
}

fn complete(data: &mut Value, card: Fields) {
    for keys in V1_TEXTS.into_iter().chain(V2_TEXTS) {
        require(data, keys[0], text_under(card, keys), false);
    }
    require(data, "tags", card.words(&["tags"]), false);
    for key in [ALTERNATE_GREETINGS, GROUP_GREETINGS] {
        require(data, key, card.list(key), false);
    }
    let extensions = card.value("extensions").filter(|extensions| extensions.is_object());
    require(data, "extensions", extensions.cloned().unwrap_or_else(|| json!({})), false);
}

/// What `keys` come to in the persona. Only prose is gathered from several fields.
fn text_under(card: Fields, keys: &[&str]) -> String {
    let is_prose = [DESCRIPTION, PERSONALITY, SCENARIO, EXAMPLES, STYLE].contains(&keys);
    if is_prose { card.prose(keys) } else { card.text(keys) }.unwrap_or_default()
}

fn edit_texts<'a>(root: &mut Value, persona: &'a Persona, card: Fields) {
    let text = |text: &'a Option<String>| text.as_deref().unwrap_or_default();
    let mut texts = vec![
        (NAME, persona.name.as_str()),
        (EXAMPLES, text(&persona.examples)),
        (STYLE, text(&persona.style)),
        (NICKNAME, text(&persona.nickname)),
    ];
    match without_tail(&persona.prompt, prompt_tail(card)) {
        Some(description) => texts.push((DESCRIPTION, description)),
        None => texts.extend([(DESCRIPTION, persona.prompt.as_str()), (PERSONALITY, ""), (SCENARIO, "")]),
    }
    let reminder = without_tail(text(&persona.reminder), reminder_tail(card));
    if reminder.is_none() {
        object_at(&mut root["data"]["extensions"], "depth_prompt")["prompt"] = "".into();
        in_both_layers(root, |layer| remove(layer, NOTES));
    }
    texts.push((REMINDER, reminder.unwrap_or(text(&persona.reminder))));

    for (keys, text) in texts {
        let before = text_under(card, keys);
        if before != text {
            set_text(root, keys, &before, text);
        }
    }
}

fn edit_greetings(root: &mut Value, persona: &Persona, card: Fields) {
    if persona.greeting.iter().chain(&persona.other_greetings).eq(&greetings(card)) {
        return;
    }
    set_text(root, GREETING, &text_under(card, GREETING), persona.greeting.as_deref().unwrap_or_default());
    let (others, for_groups) = (persona.other_greetings.as_slice(), card.list(GROUP_GREETINGS));
    let alternates = others.strip_suffix(for_groups.as_slice()).unwrap_or(others);
    forget_other_greetings(root);
    root["data"][ALTERNATE_GREETINGS] = alternates.into();
    root["data"][GROUP_GREETINGS] = others[alternates.len()..].into();
}

/// Copies of the text under other names are kept up to date, for the programs that read those. A field that held only
/// a part of it goes, or it would be read back in.
fn set_text(root: &mut Value, keys: &[&str], before: &str, text: &str) {
    in_both_layers(root, |layer| {
        let Some(layer) = layer.as_object_mut() else { return };
        layer.retain(|key, value| {
            if !keys.iter().any(|known| same_key(known, key)) {
                return true;
            }
            let is_copy = key == keys[0] || value.as_str().is_some_and(|copy| tidy(copy) == before);
            *value = text.into();
            is_copy
        });
    });
    root["data"][keys[0]] = text.into();
}

fn in_both_layers(root: &mut Value, edit: impl Fn(&mut Value)) {
    edit(root);
    if let Some(data) = root.get_mut("data") {
        edit(data);
    }
}

fn edit_extensions(data: &mut Value, persona: &Persona, card: Fields) {
    let known = card.child("extensions").value("teahouse").filter(|ours| ours.is_object());
    let mut ours = known.cloned().unwrap_or_else(|| json!({}));
    replace(&mut ours, "aliases", Some(persona.aliases.clone()).filter(|aliases| !aliases.is_empty()));
    replace(&mut ours, "about", persona.about.clone());
    replace(&mut ours, "model", persona.model.clone());
    replace(&mut ours, "temperature", persona.temperature);
    replace(&mut ours, "use_memory", (!persona.use_memory).then_some(false));
    replace(&mut ours, "tools", Some(persona.tools.clone()).filter(|tools| !tools.is_empty()));
    replace(&mut ours, "order", persona.order);
    if talkativeness(card) != persona.talkativeness {
        replace(data, "talkativeness", Value::Null);
        replace(&mut data["extensions"], "talkativeness", persona.talkativeness);
    }
    replace(&mut data["extensions"], "teahouse", Some(ours).filter(|ours| *ours != json!({})));
}

/// What follows the description in the prompt, labelled in the card's own language.
fn prompt_tail(card: Fields) -> Option<String> {
    let language = |text: &str| Language::of(text).unwrap_or_default();
    paragraphs([
        card.prose(PERSONALITY).map(|text| say!(language(&text), cards::personality, text)),
        card.prose(SCENARIO).map(|text| say!(language(&text), cards::scenario, text)),
    ])
}

/// The character's note, which other programs too place near the end of the chat.
fn reminder_tail(card: Fields) -> Option<String> {
    let mut holders =
        [card.child("extensions").child("depth_prompt")].into_iter().chain(NOTES.iter().map(|it| card.child(it)));
    holders.find_map(|holder| holder.text(&["prompt"]))
}

fn paragraphs(parts: [Option<String>; 2]) -> Option<String> {
    parts.into_iter().flatten().reduce(|head, tail| format!("{head}\n\n{tail}"))
}

/// The reverse of [`paragraphs`], or `None` if the tail was edited and so can no longer be told from the rest.
fn without_tail(text: &str, tail: Option<String>) -> Option<&str> {
    let Some(tail) = tail else { return Some(text) };
    let head = text.strip_suffix(&tail)?;
    if head.is_empty() { Some(head) } else { head.strip_suffix("\n\n").filter(|head| head.trim_end() == *head) }
}
