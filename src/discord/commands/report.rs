//! The message menu `Report`.

use std::sync::Arc;

use serenity::all::CreateCommand;

use super::options::menu;
use super::{Answer, Interaction};
use crate::app::{App, Error, Result};
use crate::domain::say;

pub fn definition() -> CreateCommand {
    menu("Report")
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let not_ours = || Error::Refused(say!(interaction.language, moderation::not_ours));
    let message = interaction.target_heard().ok_or_else(not_ours)?;
    app.report_message(interaction.place, &interaction.caller(), message).await.map(Answer::from)
}
