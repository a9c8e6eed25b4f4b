//! `/cast`: who is in this hub.

use std::sync::Arc;

use serenity::all::CreateCommand;

use super::options::{about, command};
use super::{Answer, Interaction, blacked_out};
use crate::app::commands::DescribeCast;
use crate::app::{App, Result};

pub fn definition() -> CreateCommand {
    command("cast", about!(cast), [])
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let cast = app.run_command(interaction.place, DescribeCast(interaction.language)).await?;
    blacked_out(app, interaction, &cast).await.map(Answer::from)
}
