//! The dialog in which a persona is written.
//!
//! Its id carries a checksum of what each field opened with, and only the fields that the admin changed are saved. So
//! a text too long for its field, which opens empty, is kept whole; so is what another admin saved meanwhile; and an
//! open form outlives a restart.

use super::{Command, key};
use crate::app::personas::{Details, Ticket};
use crate::app::{Error, Result};
use crate::cards::tidy;
use crate::discord::commands::Answer;
use crate::discord::respond::{FIELD_CHARS, Field, Form, Response};
use crate::domain::{Persona, say};
use crate::engine::character::Character;

/// In place of a persona's key, for one that does not exist yet.
pub const NEW: &str = "new";
const FIELDS: [&str; 5] = ["name", "prompt", "aliases", "about", "greeting"];

impl Command<'_> {
    pub(super) async fn open_form(&self, key: &str, draft: Option<Ticket>) -> Result<Answer> {
        let character = if key == NEW { None } else { Some(self.by_key(key).await?) };
        let draft = draft.map(|ticket| self.editor.kept_draft(ticket)).transpose()?;
        Ok(self.form(character.as_deref(), draft.unwrap_or_default()))
    }

    /// Shows `draft` laid over the persona.
    pub(super) fn form(&self, character: Option<&Character>, draft: Details) -> Answer {
        let language = self.language;
        let saved = character.map(|character| texts(&character.persona)).unwrap_or_default();
        let drafted = [draft.name, draft.prompt, draft.aliases, draft.about, draft.greeting];
        let wording = [
            (say!(language, persona::name_label), say!(language, persona::name_hint)),
            (say!(language, persona::prompt_label), say!(language, persona::prompt_hint)),
            (say!(language, persona::aliases_label), say!(language, persona::aliases_hint)),
            (say!(language, persona::about_label), say!(language, persona::about_hint)),
            (say!(language, persona::greeting_label), say!(language, persona::greeting_hint)),
        ];
        let (mut fields, mut stamps) = (Vec::new(), Vec::new());
        for (((name, saved), drafted), (label, hint)) in FIELDS.into_iter().zip(saved).zip(drafted).zip(wording) {
            // A browser counts an emoji as two, and would cut what Discord's API lets through.
            let fits = saved.encode_utf16().count() <= FIELD_CHARS;
            let hint = if fits { hint } else { say!(language, persona::too_long_hint, length = saved.chars().count()) };
            let shown = if fits { saved } else { String::new() };
            stamps.push(stamp(&shown));
            let required = name == "name" || (name == "prompt" && (character.is_none() || !shown.is_empty()));
            let value = drafted.unwrap_or(shown);
            let multiline = matches!(name, "prompt" | "greeting") || value.contains('\n');
            fields.push(Field { name, label, value, hint: Some(hint), required, multiline });
        }
        let (key, title) = match character {
            Some(character) => (key(&character.id), say!(language, persona::edit_title, name = character.persona.name)),
            None => (NEW.to_owned(), say!(language, persona::add_title)),
        };
        Answer::Form(Form { id: format!("{}:submit:{key}:{}", self.name(), stamps.join(".")), title, fields })
    }

    /// Discord closes a form whatever the answer, so what a refused one held is kept behind a button.
    pub(super) async fn submit(&self, key: &str, stamps: &str) -> Result<Answer> {
        let mut stamps = stamps.split('.');
        let [name, prompt, aliases, about, greeting] = FIELDS.map(|field| {
            let text = self.interaction.text(field).unwrap_or_default();
            (stamps.next() != Some(&stamp(text))).then(|| text.to_owned())
        });
        let details = Details { name, prompt, aliases, about, greeting, ..Details::default() };
        let id = if key == NEW { None } else { Some(self.by_key(key).await?.id.clone()) };
        let outcome = self.save(id.as_ref(), &details, None).await;
        Ok(Answer::Reply(match outcome {
            Ok(saved) => self.saved(saved),
            Err(error) => {
                if !matches!(error, Error::Refused(_)) {
                    tracing::error!(%error, "A persona could not be saved");
                }
                let refusal = Response::private(error.explain(self.language));
                self.with_correct(refusal, key, self.editor.keep_draft(details))
            }
        }))
    }
}

/// In the order of [`FIELDS`].
fn texts(persona: &Persona) -> [String; 5] {
    let [about, greeting] = [&persona.about, &persona.greeting].map(|text| text.clone().unwrap_or_default());
    [persona.name.to_string(), persona.prompt.clone(), persona.aliases.join(", "), about, greeting]
}

fn stamp(text: &str) -> String {
    format!("{:x}", crc32fast::hash(tidy(text).as_bytes()))
}
