//! `/me`: who a member plays.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Boolean, User};
use serenity::all::CreateCommand;

use super::options::{about, command, option, sub, text_within};
use super::{Answer, Interaction};
use crate::app::{App, Result};
use crate::domain::limits::{PLAYER_DESCRIPTION_CHARS, PLAYER_NAME_CHARS};
use crate::domain::say;

pub fn definition() -> CreateCommand {
    let set = [
        text_within("name", about!(me_name), PLAYER_NAME_CHARS).required(true),
        text_within("description", about!(me_description), PLAYER_DESCRIPTION_CHARS),
        option(Boolean, "here", about!(me_set_here)),
    ];
    let clear = [option(Boolean, "here", about!(me_clear_here)), option(User, "member", about!(me_member))];
    let subcommands =
        [sub("set", about!(me_set), set), sub("show", about!(me_show), []), sub("clear", about!(me_clear), clear)];
    command("me", about!(me), subcommands)
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (place, caller, here) = (interaction.place, interaction.caller(), interaction.flag("here") == Some(true));
    let text = match interaction.path.as_str() {
        "me set" => {
            let character = (interaction.text("name").unwrap_or_default(), interaction.words("description"));
            app.set_player_character(place, &caller, character, here).await?
        }
        "me show" => match app.list_player_characters(place.server, &caller).await? {
            characters if characters.is_empty() => say!(caller.language, me::nobody),
            characters => say!(caller.language, me::shown, characters = characters.join("\n")),
        },
        "me clear" => app.clear_player_characters(place, &caller, interaction.user("member"), here).await?,
        _ => return Err(interaction.unknown()),
    };
    Ok(text.into())
}
