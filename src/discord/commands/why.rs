//! The message menu `Why?`: how a message came about, or what came of it.

use std::sync::Arc;

use serenity::all::{CreateCommand, Permissions};

use super::options::menu;
use super::{Answer, Interaction, blacked_out};
use crate::app::commands::Why;
use crate::app::{App, Result};
use crate::domain::say;

pub fn definition() -> CreateCommand {
    menu("Why?")
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (language, is_admin) = (interaction.language, interaction.may(Permissions::MANAGE_GUILD));
    match interaction.target_heard() {
        Some(message) => {
            let text = app.run_command(interaction.place, Why { language, is_admin, message }).await?;
            blacked_out(app, interaction, &text).await.map(Answer::from)
        }
        None => Ok(say!(language, why::ours_unstored).into()),
    }
}
