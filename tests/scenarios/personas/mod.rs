//! Personas: made, changed and brought in by admins and operators, and at work in prompts.

mod cards;
mod editing;
mod forms;
mod importing;
mod operators;
mod removal;
mod samples;
mod tools;
mod whole_cards;

use std::io::Cursor;
use std::sync::Arc;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

use crate::support::model::Request;
use crate::support::{Message, Person, Scenario};

/// Says `line`, hears `name` answer it, and gives what the model was sent.
async fn ask(s: &Scenario, person: &Person, line: &str, name: &str) -> Arc<Request> {
    s.model.queue("Indeed.");
    person.says(line);
    person.room.hears(name).await;
    s.prompt().await
}

async fn add(admin: &Person, options: &str) -> Message {
    admin.runs(&format!("/persona add {options}")).answer().await
}

async fn import(admin: &Person, file_name: &str, bytes: impl Into<Vec<u8>>, options: &str) -> Message {
    let file = admin.uploads(file_name, bytes.into());
    admin.runs(&format!("/persona import file:{file} {options}")).answer().await
}

async fn export(admin: &Person, name: &str, format: &str) -> Vec<u8> {
    let answer = admin.runs(&format!("/persona export name:{name} format:{format}")).answer().await;
    assert!(answer.is_private() && answer.files.len() == 1, "expected one file, but got {answer}");
    answer.files[0].bytes.to_vec()
}

async fn export_toml(admin: &Person, name: &str) -> toml::Table {
    String::from_utf8(export(admin, name, "toml").await).unwrap().parse().unwrap()
}

pub fn picture(width: u32, height: u32, colour: [u8; 3], format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(width, height, Rgb(colour)).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// An AgentScope list of agents called `P1`, `P2` and so on.
fn agents(count: usize) -> String {
    let agent = |n| json!({"class": "DialogAgent", "args": {"name": format!("P{n}"), "sys_prompt": "A guest."}});
    (1..=count).map(agent).collect::<Value>().to_string()
}

/// A V2 card with macros, examples, greetings, lore, and a field that we do not know.
fn mira() -> Value {
    json!({
        "spec": "chara_card_v2",
        "spec_version": "2.0",
        "data": {
            "name": "Mira",
            "description": "{{char}} keeps a lighthouse.\nShe likes {{random:storms,fog,gulls}}.",
            "first_mes": "Mind the stairs, {{user}}.",
            "alternate_greetings": ["You again."],
            "mes_example": "<START>\n{{user}}: Cold?\n{{char}}: Always.",
            "post_history_instructions": "Never let {{user}} touch the lamp.",
            "extensions": {"vendor/mood": {"calm": null}},
            "character_book": {
                "scan_depth": 1,
                "entries": [
                    {"keys": ["灯塔"], "content": "灯塔烧的是鲸油。", "enabled": true, "insertion_order": 10},
                    {"keys": [], "content": "The sea is grey.", "enabled": true, "constant": true},
                ],
            },
        },
    })
}
