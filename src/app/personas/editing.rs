//! Adding a persona, and changing one.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Origin, PersonaEditor};
use crate::app::blocking::off_thread;
use crate::app::error::refuse;
use crate::app::event::Attachment;
use crate::app::{Error, Result};
use crate::cards::{self, tidy};
use crate::domain::limits::{MESSAGE_CHARS, clip};
use crate::domain::{Avatar, Card, Name, Persona, PersonaId, say};
use crate::engine::character::Character;

/// Given as the model, it stands for whichever is the default.
pub const DEFAULT_MODEL: &str = "default";

/// What an admin typed, unchecked. `None` leaves a part as it is, and an empty text clears it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub name: Option<String>,
    pub prompt: Option<String>,
    /// Separated by commas.
    pub aliases: Option<String>,
    pub about: Option<String>,
    pub greeting: Option<String>,
    pub model: Option<String>,
    /// Separated by commas, or `none`.
    pub tools: Option<String>,
}

pub struct Saved {
    pub id: PersonaId,
    pub report: String,
}

impl PersonaEditor {
    /// Refuses what [`PersonaEditor::add`] would refuse by the name alone, before the admin has written any more.
    pub fn check_newcomer(&self, name: &str) -> Result<Name> {
        let name = self.parse_name(name)?;
        self.check_names(None, [name.as_str()])?;
        self.check_room(1).map(|()| name)
    }

    pub async fn add(&self, details: &Details, avatar: Option<Attachment>) -> Result<Saved> {
        let name = self.check_newcomer(details.name.as_deref().unwrap_or_default())?;
        let mut persona = Persona::new(name, String::new());
        self.apply(details, &mut persona)?;
        persona.avatar = self.avatar(avatar).await?;

        let turn = self.server.personas.changing.lock().await;
        self.check_names(None, persona.names())?;
        self.check_room(1)?;
        let added = self.save(PersonaId::of_server(fastrand::u64(..)), persona.into()).await?;
        drop(turn);
        let headline = say!(self.language(), persona::added, name = added.persona.name);
        Ok(self.announce(headline, added, Vec::new()).await)
    }

    /// Editing one of the operator's personas gives this server a copy of its own.
    pub async fn edit(&self, id: &PersonaId, details: &Details, avatar: Option<Attachment>) -> Result<Saved> {
        let (language, avatar) = (self.language(), self.avatar(avatar).await?);

        let turn = self.server.personas.changing.lock().await;
        let before = self.present(id)?;
        let mut card = self.whole_card(&before).await?;
        self.apply(details, &mut card.persona)?;
        if avatar.is_some() {
            card = Card { persona: Persona { avatar, ..card.persona }, portrait: None, ..card };
        }
        // An alias that it has already may have come to clash through the operator's folder, and is no reason to refuse.
        let aliases = card.persona.aliases.iter().filter(|alias| !before.persona.aliases.contains(alias));
        self.check_names(Some(id), aliases.map(String::as_str).chain([card.persona.name.as_str()]))?;
        let mut notes = Vec::new();
        let count = card.persona.other_greetings.len();
        if count > 0 && card.persona.greeting.is_some() && card.persona.greeting != before.persona.greeting {
            notes.push(say!(language, persona::other_greetings_stay, count));
        }
        if details.tools.is_some() && !card.persona.tools.is_empty() {
            let tools = clip(&language.list(&card.persona.tools), MESSAGE_CHARS);
            notes.push(say!(language, persona::tools_now, tools));
        }
        let (headline, after) = if card.persona == before.persona {
            (say!(language, persona::unchanged, name = before.persona.name), before)
        } else {
            self.note_copy(id, &mut notes);
            (say!(language, persona::saved, name = card.persona.name), self.save(id.clone(), card).await?)
        };
        drop(turn);
        Ok(self.announce(headline, after, notes).await)
    }

    /// For a persona that is about to be saved.
    pub(super) fn note_copy(&self, id: &PersonaId, notes: &mut Vec<String>) {
        let note = say!(self.language(), persona::now_a_copy);
        if self.origin(id) == Origin::Operator && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(super) fn parse_name(&self, typed: &str) -> Result<Name> {
        Name::new(typed).map_err(|error| Error::Refused(error.explain(self.language())))
    }

    async fn announce(&self, headline: String, character: Arc<Character>, notes: Vec<String>) -> Saved {
        let id = character.id.clone();
        self.enrol(Some(id.clone())).await;
        Saved { id, report: self.report(headline, &[character], notes).await }
    }

    pub(super) fn apply(&self, details: &Details, persona: &mut Persona) -> Result<()> {
        let Details { name, prompt, aliases, about, greeting, model, tools } = details;
        if let Some(name) = name {
            persona.name = self.parse_name(name)?;
        }
        if let Some(prompt) = prompt {
            persona.prompt = tidy(prompt);
        }
        if let Some(aliases) = aliases {
            persona.aliases = split_aliases(aliases, &persona.name);
        }
        for (typed, text) in [(about, &mut persona.about), (greeting, &mut persona.greeting)] {
            if let Some(typed) = typed {
                *text = Some(tidy(typed)).filter(|text| !text.is_empty());
            }
        }
        if let Some(model) = model {
            persona.model = self.parse_model(model)?;
        }
        if let Some(tools) = tools {
            persona.tools = self.parse_tools(tools, &persona.tools)?;
        }
        cards::check(persona).map_err(|error| self.refusal(&error))
    }

    fn parse_model(&self, name: &str) -> Result<Option<String>> {
        let (models, language) = (&self.app.models, self.language());
        match models.named(name) {
            Some(_) => Ok(Some(name.to_owned())),
            None if name.eq_ignore_ascii_case(DEFAULT_MODEL) => Ok(None),
            None => refuse!(language, persona::no_such_model, name, models = language.list(models.names())),
        }
    }

    pub(super) async fn avatar(&self, attachment: Option<Attachment>) -> Result<Option<Avatar>> {
        let Some(attachment) = attachment else { return Ok(None) };
        let _slot = self.app.editor_state.files.acquire().await;
        let bytes = self.download(&attachment).await?;
        off_thread(move || cards::avatar(&bytes)).await.map(Some).map_err(|error| self.refusal(&error))
    }
}

/// Each once, without the @ that people type out of habit, and without the name itself.
fn split_aliases(typed: &str, name: &Name) -> Vec<String> {
    let mut seen = HashSet::from([String::new(), name.as_str().to_lowercase()]);
    let aliases = typed.split([',', '，', '、', '\n']).map(|alias| alias.trim().trim_start_matches(['@', '＠']).trim());
    aliases.filter(|alias| seen.insert(alias.to_lowercase())).map(String::from).collect()
}
