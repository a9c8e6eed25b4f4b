//! `/mypersona`, with the forms of `/persona`, and the buttons with which an admin approves or rejects.

use std::sync::Arc;

use serenity::all::Permissions;

pub use super::definition::definition_of_mine as definition;
use super::{Command, Whose, settled};
use crate::app::{App, Error, Result};
use crate::discord::commands::{Answer, Interaction, matching};
use crate::domain::say;

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (server, language) = (interaction.place.server, interaction.language);
    let editor = app.editor(interaction.place, interaction.caller()).await?;
    if let Some((_, typed)) = interaction.focused() {
        return Ok(Answer::Choices(matching(typed, editor.own().await?.iter().map(|own| own.persona.name.as_str()))));
    }
    let command = Command { editor, interaction, language, whose: Whose::Members };
    let (name, path) = (interaction.text("name").unwrap_or_default(), interaction.path.split([' ', ':']).skip(1));
    let role = app.creators_role(server).await?;
    match path.collect::<Vec<_>>()[..] {
        ["approve" | "reject", _] if !interaction.may(Permissions::MANAGE_GUILD) => {
            Err(Error::Refused(say!(language, mypersona::admins_decide)))
        }
        [verdict @ ("approve" | "reject"), number] => {
            let number = number.parse().map_err(|_| interaction.unknown())?;
            command.editor.decide(number, verdict == "approve").await.map(settled)
        }
        // A member who has lost the role still has a say over what they made.
        ["remove"] => command.editor.remove_own(name).await.map(Answer::from),
        ["list"] => Ok(match app.list_own_personas(server, &interaction.caller()).await? {
            lines if lines.is_empty() => say!(language, mypersona::none_yet).into(),
            lines => lines.join("\n").into(),
        }),
        _ if role.is_none() => Err(Error::Refused(say!(language, mypersona::is_off))),
        _ if !role.is_some_and(|role| interaction.is_creator(role)) => {
            Err(Error::Refused(say!(language, mypersona::creators_only, role = role.unwrap_or_default())))
        }
        ["add"] => command.add(name).await,
        ["edit"] => command.edit(name).await,
        ["import"] => {
            let file = interaction.attachment("file").ok_or_else(|| interaction.unknown())?;
            Ok(Answer::Reply(command.saved(command.editor.propose_import(file, interaction.text("name")).await?)))
        }
        ["form", key] => command.open_form(key, None).await,
        ["form", key, ticket] => command.open_form(key, Some(command.ticket(ticket)?)).await,
        ["submit", key, stamps] => command.submit(key, stamps).await,
        _ => Err(interaction.unknown()),
    }
}
