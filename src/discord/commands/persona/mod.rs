//! `/persona`. The rules are the app's; `form` has the dialog and `views` the list and the card.

mod definition;
mod form;
pub mod mine;
mod views;

use std::collections::HashSet;
use std::sync::Arc;

use serenity::all::{ButtonStyle, Permissions};
use sha2::{Digest, Sha256};

pub use self::definition::definition;
use super::{Answer, Interaction, Response, blacked_out, matching, persona_names};
use crate::app::event::Attachment;
use crate::app::personas::{DEFAULT_MODEL, Details, Imported, Origin, PersonaEditor, Restored, Saved, Ticket};
use crate::app::{App, Error, Result};
use crate::cards::Format;
use crate::domain::{Language, Name, PersonaId, say};
use crate::engine::character::Character;

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    // Discord does not check who uses a button or a form. Commands are held to the same rule, so that nobody is led
    // to a form that they may not submit.
    if !interaction.may(Permissions::MANAGE_GUILD) {
        return Err(Error::Refused(say!(interaction.language, persona::admins_only)));
    }
    let editor = app.editor(interaction.place, interaction.caller()).await?;
    if let Some((option, typed)) = interaction.focused() {
        return suggest(app, &editor, interaction, option, typed).await.map(Answer::Choices);
    }
    let command = Command { editor, interaction, language: interaction.language, whose: Whose::Servers };
    let name = interaction.text("name").unwrap_or_default();
    match interaction.path.split([' ', ':']).skip(1).collect::<Vec<_>>()[..] {
        ["add"] => command.add(name).await,
        ["edit"] => command.edit(name).await,
        ["draft"] => command.draft(app).await,
        ["list"] => Ok(Answer::Reply(command.list(0))),
        ["show"] => command.show(name).await,
        ["remove"] => command.editor.remove(name).await.map(Answer::from),
        ["restore"] => command.restore(name).await,
        ["import"] => command.import().await,
        ["export"] => command.export(name).await,

        ["page", page] => Ok(Answer::Update(command.list(page.parse().unwrap_or_default()))),
        ["form", key] => command.open_form(key, None).await,
        ["form", key, ticket] => command.open_form(key, Some(command.ticket(ticket)?)).await,
        ["submit", key, stamps] => command.submit(key, stamps).await,
        ["accept", ticket] => command.accept(command.ticket(ticket)?).await,
        ["replace", ticket] => command.editor.replace(command.ticket(ticket)?).await.map(settled),
        ["skip", ticket] => command.editor.skip(command.ticket(ticket)?).map(settled),
        ["reset", key] => command.editor.reset(&command.by_key(key).await?.id).await.map(settled),
        _ => Err(interaction.unknown()),
    }
}

struct Command<'a> {
    editor: PersonaEditor,
    interaction: &'a Interaction,
    language: Language,
    whose: Whose,
}

/// The personas that a command may see and change.
#[derive(Clone, Copy)]
enum Whose {
    Servers,
    /// Only the caller's own, and only by proposing.
    Members,
}

impl Command<'_> {
    async fn add(&self, name: &str) -> Result<Answer> {
        let (options, avatar) = (self.options(), self.interaction.attachment("avatar"));
        let is_name_alone = options == Details::default() && avatar.is_none();
        let details = Details { name: Some(name.to_owned()), ..options };
        if is_name_alone {
            match self.whose {
                Whose::Servers => drop(self.editor.check_newcomer(name)?),
                Whose::Members => self.editor.check_own_newcomer(name).await?,
            }
            return Ok(self.form(None, details));
        }
        Ok(Answer::Reply(self.saved(self.save(None, &details, avatar).await?)))
    }

    async fn edit(&self, name: &str) -> Result<Answer> {
        let character = match self.whose {
            Whose::Servers => self.editor.find(name)?,
            Whose::Members => self.editor.find_own(name).await?,
        };
        let (details, avatar) = (self.options(), self.interaction.attachment("avatar"));
        if details == Details::default() && avatar.is_none() {
            return Ok(self.form(Some(&character), details));
        }
        Ok(Answer::Reply(self.saved(self.save(Some(&character.id), &details, avatar).await?)))
    }

    /// Without an `id`, it is a new persona.
    async fn save(&self, id: Option<&PersonaId>, details: &Details, avatar: Option<Attachment>) -> Result<Saved> {
        match (self.whose, id) {
            (Whose::Servers, None) => self.editor.add(details, avatar).await,
            (Whose::Servers, Some(id)) => self.editor.edit(id, details, avatar).await,
            (Whose::Members, id) => self.editor.propose(id, details, avatar).await,
        }
    }

    /// The ids of its buttons and forms start with this.
    fn name(&self) -> &'static str {
        match self.whose {
            Whose::Servers => "persona",
            Whose::Members => "mypersona",
        }
    }

    /// A form cannot follow a wait, so the draft is shown with a button that opens one.
    async fn draft(&self, app: &App) -> Result<Answer> {
        let details = self.editor.draft(self.interaction.text("idea").unwrap_or_default()).await?;
        let preview = blacked_out(app, self.interaction, &self.preview(&details)).await?;
        let (response, is_complete) = (Response::private(preview), details.name.is_some());
        let ticket = self.editor.keep_draft(details);
        let response = self.with_correct(response, form::NEW, ticket);
        if !is_complete {
            return Ok(Answer::Reply(response));
        }
        let accept = say!(self.language, persona::accept_button);
        Ok(Answer::Reply(response.button(format!("persona:accept:{ticket}"), &accept, ButtonStyle::Success)))
    }

    async fn accept(&self, ticket: Ticket) -> Result<Answer> {
        let saved = self.editor.add(&self.editor.kept_draft(ticket)?, None).await?;
        Ok(Answer::Update(self.saved(saved)))
    }

    async fn restore(&self, name: &str) -> Result<Answer> {
        Ok(match self.editor.restore(name).await? {
            Restored::Done(text) => text.into(),
            Restored::Ask { id, question } => Answer::Reply(Response::private(question).button(
                format!("persona:reset:{}", key(&id)),
                &say!(self.language, persona::reset_button),
                ButtonStyle::Danger,
            )),
        })
    }

    async fn import(&self) -> Result<Answer> {
        let file = self.interaction.attachment("file").ok_or_else(|| self.interaction.unknown())?;
        let Imported { report, undecided } = self.editor.import(file, self.interaction.text("name")).await?;
        let Some(ticket) = undecided else { return Ok(report.into()) };
        let [replace, skip] = [say!(self.language, persona::replace_button), say!(self.language, persona::skip_button)];
        let response = Response::private(report)
            .button(format!("persona:replace:{ticket}"), &replace, ButtonStyle::Danger)
            .button(format!("persona:skip:{ticket}"), &skip, ButtonStyle::Secondary);
        Ok(Answer::Reply(response))
    }

    async fn export(&self, name: &str) -> Result<Answer> {
        let chosen = Format::ALL.into_iter().find(|format| Some(format.extension()) == self.interaction.text("format"));
        let format = chosen.unwrap_or(Format::Png);
        let file = self.editor.export(name, format, self.interaction.upload_bytes).await?;
        let text = match format {
            Format::Png => say!(self.language, persona::exported_png),
            Format::Json | Format::Toml => say!(self.language, persona::exported),
        };
        Ok(Answer::Reply(Response::private(text).file(file)))
    }

    /// Those of `add` and `edit`, but for the avatar and the name that says who is meant.
    fn options(&self) -> Details {
        let [name, prompt, aliases, model, tools] =
            ["rename", "prompt", "aliases", "model", "tools"].map(|option| self.interaction.owned(option));
        Details { name, prompt, aliases, model, tools, ..Details::default() }
    }

    fn saved(&self, Saved { id, report }: Saved) -> Response {
        self.with_edit(Response::private(report), &id)
    }

    fn with_edit(&self, response: Response, id: &PersonaId) -> Response {
        let label = say!(self.language, persona::edit_button);
        response.button(format!("{}:form:{}", self.name(), key(id)), &label, ButtonStyle::Secondary)
    }

    fn with_correct(&self, response: Response, key: &str, ticket: Ticket) -> Response {
        let label = say!(self.language, persona::correct_button);
        response.button(format!("{}:form:{key}:{ticket}", self.name()), &label, ButtonStyle::Primary)
    }

    async fn by_key(&self, wanted: &str) -> Result<Arc<Character>> {
        let characters = match self.whose {
            Whose::Servers => self.editor.persona_set().characters.clone(),
            Whose::Members => self.editor.own().await?,
        };
        let found = characters.into_iter().find(|character| key(&character.id) == wanted);
        found.ok_or_else(|| Error::Refused(say!(self.language, persona::gone)))
    }

    fn ticket(&self, text: &str) -> Result<Ticket> {
        text.parse().map_err(|_| self.interaction.unknown())
    }
}

/// Takes the place of the question and its buttons.
fn settled(text: String) -> Answer {
    Answer::Update(Response::private(text))
}

/// Stands for a persona in the id of a button or a form, which a file's stem could overfill.
fn key(id: &PersonaId) -> String {
    format!("{:.16x}", Sha256::digest(id.as_str()))
}

async fn suggest(
    app: &App,
    editor: &PersonaEditor,
    interaction: &Interaction,
    option: &str,
    typed: &str,
) -> Result<Vec<String>> {
    if option == "model" {
        let named = app.models().names().filter(|&name| name != DEFAULT_MODEL);
        return Ok(matching(typed, named.chain([DEFAULT_MODEL])));
    }
    if interaction.path != "persona restore" {
        return persona_names(app, interaction, typed).await;
    }
    let (removed, persona_set) = (editor.restorable(), editor.persona_set());
    let edited = persona_set.characters.iter().filter(|character| editor.origin(&character.id) == Origin::Edited);
    let names = removed.iter().map(|removed| &removed.name).chain(edited.map(|character| &character.persona.name));
    let mut seen = HashSet::new();
    Ok(matching(typed, names.filter(|&name| seen.insert(name)).map(Name::as_str)))
}
