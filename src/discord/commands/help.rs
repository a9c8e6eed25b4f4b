//! `/help`, which shows each member only what they may use.

use std::sync::Arc;

use serenity::all::{CreateCommand, Permissions};

use super::options::{about, command};
use super::{Answer, Interaction};
use crate::app::{App, Result};
use crate::domain::say;

pub fn definition() -> CreateCommand {
    command("help", about!(help), [])
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let language = interaction.language;
    let persona_set = app.persona_set(interaction.place.server).await?;
    let example = persona_set.characters.first().map_or("…", |first| first.persona.name.as_str());
    let server = interaction.place.server;
    let mut parts = if app.is_blocked(server, interaction.member.id).await? {
        vec![say!(language, moderation::you_are_blocked)]
    } else {
        let is_creator = app.creators_role(server).await?.is_some_and(|role| interaction.is_creator(role));
        let entries = [
            (true, say!(language, help::discord, example)),
            (is_creator, say!(language, help::creators)),
            (interaction.may(Permissions::MANAGE_MESSAGES), say!(language, help::moderators)),
            (interaction.may(Permissions::MANAGE_GUILD), say!(language, help::admins)),
        ];
        entries.into_iter().filter_map(|(may_use, entry)| may_use.then_some(entry)).collect()
    };
    parts.extend(app.models().default_model().is_builtin().then(|| say!(language, help::builtin)));
    parts.extend(app.operator_details(language));
    Ok(parts.join("\n").into())
}
