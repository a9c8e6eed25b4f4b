//! The slash commands of the room on the terminal.

use super::{Room, USER};
use crate::app::commands::{CorrectSheet, DescribeCast, LatestLine, Listen, NewScene, ReadSheets, Reroll, Why};
use crate::app::event::{Author, IncomingMessage};
use crate::app::{Error, Result};
use crate::domain::{Speaker, say};
use crate::tools::dice;

/// Whether `line` was one of these commands. Its answer, or why it was refused, is shown as a note.
pub async fn run_if_command(room: &Room, line: &str) -> Result<bool> {
    let (command, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let (Room { app, place, .. }, language) = (room, room.terminal.language);
    let answer = match command {
        "/help" => Ok(say!(language, help::terminal_commands)),
        "/cast" => app.run_command(*place, DescribeCast(language)).await,
        "/new" => {
            let setting = Some(rest.trim().to_owned()).filter(|setting| !setting.is_empty());
            app.run_command(*place, NewScene { caller: room.caller(), setting }).await
        }
        "/reroll" => reroll(room).await,
        "/why" => why(room).await,
        "/usage" => app.report_usage(place.server, language).await.map(|report| without_markdown(&report)),
        "/roll" => roll(room, rest).await,
        "/sheet" => sheet(room, rest.trim()).await,
        _ => return Ok(false),
    };
    match answer {
        Ok(text) | Err(Error::Refused(text)) => room.terminal.screen.note(&text),
        Err(error) => return Err(error),
    }
    Ok(true)
}

async fn reroll(room: &Room) -> Result<String> {
    let is_a_reply = |speaker: &Speaker| matches!(speaker, Speaker::Persona(_));
    match room.app.run_command(room.place, LatestLine(is_a_reply)).await? {
        Some(message) => room.app.run_command(room.place, Reroll { caller: room.caller(), message }).await,
        None => Ok(say!(room.terminal.language, help::nothing_said)),
    }
}

/// About the person's last line, whose record also has the particulars of each answer to it.
async fn why(room: &Room) -> Result<String> {
    let language = room.terminal.language;
    let Some(id) = room.app.run_command(room.place, LatestLine(|speaker| *speaker == Speaker::Person)).await? else {
        return Ok(say!(language, help::nothing_said));
    };
    let message = IncomingMessage { id, ..room.message(Author::Person { id: USER, moderator: true }, String::new()) };
    room.app.run_command(room.place, Why { language, is_admin: true, message }).await
}

/// For a report that is written for Discord.
fn without_markdown(report: &str) -> String {
    report.lines().filter(|line| *line != "```").collect::<Vec<_>>().join("\n").replace("**", "").replace('`', "")
}

async fn roll(room: &Room, notation: &str) -> Result<String> {
    let roll = dice::roll(notation, &mut fastrand::Rng::new());
    let roll = roll.map_err(|error| Error::Refused(error.explain(room.terminal.language)))?.in_full();
    // The terminal has no history from which a later first mention could read it in.
    room.app.run_command(room.place, Listen(room.caller())).await?;
    room.say_as(Author::Roll { by: USER }, roll.clone()).await?;
    Ok(roll)
}

/// `rest` is empty, or `WHO, KEY, VALUE`.
async fn sheet(room: &Room, rest: &str) -> Result<String> {
    let language = room.terminal.language;
    if rest.is_empty() {
        let sheets = room.app.run_command(room.place, ReadSheets).await?;
        let lines: Vec<_> = sheets.list().iter().map(|(who, entries)| format!("{who}: {entries}")).collect();
        return Ok(if lines.is_empty() { say!(language, sheets::none) } else { lines.join("\n") });
    }
    let parts: Vec<_> = rest.splitn(3, [',', '，']).map(String::from).collect();
    let Ok([who, key, value]) = <[String; 3]>::try_from(parts) else {
        return Ok(say!(language, sheets::terminal_usage));
    };
    room.app.run_command(room.place, CorrectSheet { caller: room.caller(), who, key, value }).await
}
