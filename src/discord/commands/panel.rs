//! `/panel`. Its buttons are those of `/roleplay`.

use std::sync::Arc;

use serenity::all::CommandOptionType::String as Text;
use serenity::all::CreateCommand;

use super::options::{about, command, option};
use super::{Answer, Interaction, team};
use crate::app::commands::Format;
use crate::app::{App, Result};

pub fn definition() -> CreateCommand {
    let options = [
        option(Text, "question", about!(panel_question)).required(true),
        option(Text, "members", about!(panel_members)),
    ];
    command("panel", about!(panel), [&options[..], &team::options()].concat())
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let format = Format::Panel { members: interaction.words("members") };
    team::start(app, interaction, interaction.words("question").unwrap_or_default(), format).await
}
