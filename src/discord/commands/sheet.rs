//! `/sheet`: shows the hub's sheets, or corrects one entry.

use std::sync::Arc;

use serenity::all::CommandOptionType::String as Text;
use serenity::all::CreateCommand;

use super::options::{about, command, option};
use super::{Answer, Interaction, Response};
use crate::app::commands::{CorrectSheet, ReadSheets};
use crate::app::{App, Error, Result};
use crate::discord::speech;
use crate::domain::say;

pub fn definition() -> CreateCommand {
    let options = [
        option(Text, "who", about!(sheet_who)),
        option(Text, "key", about!(sheet_key)),
        option(Text, "value", about!(sheet_value)),
    ];
    command("sheet", about!(sheet), options)
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (place, language) = (interaction.place, interaction.language);
    let forbidden = app.forbidden(place.server).await?;
    let escaped = |text: &str| escaped(&forbidden.black_out(text));
    let line = |who: &str, entries: &str| format!("**{}**: {}", escaped(who), escaped(entries));
    match ["who", "key", "value"].map(|name| interaction.words(name)) {
        [Some(who), Some(key), Some(value)] => {
            let change = app.run_command(place, CorrectSheet { caller: interaction.caller(), who, key, value }).await?;
            // The players should see it, as they see every other change.
            Ok(Answer::Reply(Response::public(say!(language, sheets::corrected, change = escaped(&change)))))
        }
        [Some(who), None, None] => {
            let entries = app.run_command(place, ReadSheets).await?.of(&who);
            let missing = || say!(language, sheets::no_such_sheet, who = escaped(&who));
            Ok(entries.map_or_else(missing, |entries| line(&who, &entries)).into())
        }
        [None, None, None] => {
            let sheets = app.run_command(place, ReadSheets).await?;
            let lines: Vec<_> = sheets.list().iter().map(|(who, entries)| line(who, entries)).collect();
            Ok(if lines.is_empty() { say!(language, sheets::none) } else { lines.join("\n") }.into())
        }
        _ => Err(Error::Refused(say!(language, sheets::incomplete))),
    }
}

/// A web page may have dictated an address, which a link's preview would then fetch.
fn escaped(text: &str) -> String {
    speech::escaped(text).replace("://", r"\://")
}
