//! `/roleplay` and the buttons of every team.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Boolean, String as Text};
use serenity::all::CreateCommand;

use super::options::{about, command, completed, number, option};
use super::{Answer, Interaction, blacked_out, persona_names, team};
use crate::app::commands::{Format, PressButton, RoleplayOptions};
use crate::app::{App, Error, Result, button_with_id};

pub fn definition() -> CreateCommand {
    let options = [
        option(Text, "task", about!(roleplay_task)).required(true),
        completed("assistant", about!(roleplay_assistant)),
        completed("user", about!(roleplay_user)),
        option(Text, "code", about!(roleplay_code)),
        number("rounds", about!(roleplay_rounds), 1).max_int_value(20),
        option(Boolean, "ask", about!(roleplay_ask)),
        option(Boolean, "specify", about!(roleplay_specify)),
        option(Boolean, "plan", about!(roleplay_plan)),
        option(Boolean, "critic", about!(roleplay_critic)),
    ];
    command("roleplay", about!(roleplay), [&options[..], &team::options()].concat())
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    if let Some((_, typed)) = interaction.focused() {
        // Any text is a role too, so what has been typed is the last choice.
        let mut choices = persona_names(app, interaction, typed).await?;
        choices.truncate(24);
        choices.extend(Some(typed.trim().to_owned()).filter(|typed| !choices.contains(typed)));
        return Ok(Answer::Choices(choices));
    }
    if let Some(button) = button_with_id(&interaction.path) {
        let (caller, message) = (interaction.caller(), interaction.target().map(|message| message.id));
        return match app.run_command(interaction.place, PressButton { caller, button, message }).await {
            // It may give the status, which may name a role that a model cast.
            Err(Error::Refused(reason)) => Err(Error::Refused(blacked_out(app, interaction, &reason).await?)),
            pressed => pressed.map(|()| Answer::Nothing),
        };
    }
    let options = RoleplayOptions {
        assistant: interaction.words("assistant"),
        user: interaction.words("user"),
        code: interaction.owned("code"),
        rounds: interaction.integer("rounds"),
        ask: interaction.flag("ask"),
        specify: interaction.flag("specify"),
        plan: interaction.flag("plan").unwrap_or_default(),
        critic: interaction.flag("critic"),
    };
    team::start(app, interaction, interaction.words("task").unwrap_or_default(), Format::Roleplay(options)).await
}
