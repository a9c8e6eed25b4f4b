//! `/library`. Discord sets permissions for a whole command, and anybody may search, so the rest are checked here.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Attachment, Channel, String as Text};
use serenity::all::{ChannelType, CreateCommand, Permissions};

use super::options::{about, command, completed, option, sub};
use super::{Answer, Interaction, Response, matching, persona_names};
use crate::app::frontend::File;
use crate::app::library::Origin;
use crate::app::{App, Error, Result};
use crate::domain::limits::MESSAGE_CHARS;
use crate::domain::say;

/// A longer list is sent as a file.
const LIST_CHARS: usize = 2 * MESSAGE_CHARS;

pub fn definition() -> CreateCommand {
    use ChannelType::{Category, Forum, News, Stage, Voice};
    let add = [
        option(Attachment, "file", about!(library_file)),
        option(Text, "url", about!(library_url)),
        completed("persona", about!(library_persona)),
        option(Channel, "channel", about!(library_channel)).channel_types(vec![
            ChannelType::Text,
            News,
            Forum,
            Voice,
            Stage,
            Category,
        ]),
    ];
    let subcommands = [
        sub("add", about!(library_add), add),
        sub("list", about!(library_list), []),
        sub("remove", about!(library_remove), [completed("name", about!(library_name)).required(true)]),
        sub("search", about!(library_search), [option(Text, "query", about!(library_query)).required(true)]),
    ];
    command("library", about!(library), subcommands)
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (server, language) = (interaction.place.server, interaction.language);
    let is_admin = interaction.may(Permissions::MANAGE_GUILD);
    let text = |name| interaction.text(name).unwrap_or_default();
    match (interaction.path.as_str(), interaction.focused()) {
        ("library search", _) => app
            .search_documents(interaction.place, text("query"), (interaction.member.id, is_admin), language)
            .await
            .map(Answer::from),
        _ if !is_admin => Err(Error::Refused(say!(language, library::admins_only))),
        (_, Some(("persona", typed))) => persona_names(app, interaction, typed).await.map(Answer::Choices),
        (_, Some((_, typed))) => {
            Ok(Answer::Choices(matching(typed, app.document_names(server).await?.iter().map(String::as_str))))
        }
        ("library add", None) => {
            let origin = match (interaction.attachment("file"), interaction.owned("url")) {
                (Some(file), None) => Origin::File(file),
                (None, Some(url)) => Origin::Url(url),
                _ => return Err(Error::Refused(say!(language, library::file_or_url))),
            };
            let scope = (interaction.text("persona"), interaction.channel("channel"));
            app.add_document(server, origin, scope, &interaction.caller()).await.map(Answer::from)
        }
        ("library remove", None) => {
            app.remove_document(server, text("name"), &interaction.caller()).await.map(Answer::from)
        }
        ("library list", None) => {
            let list = app.list_documents(server, language).await?.join("\n");
            Ok(match list.chars().count() {
                0 => say!(language, library::empty).into(),
                1..=LIST_CHARS => list.into(),
                _ => {
                    let file = File { name: "library.md".into(), bytes: list.into_bytes() };
                    Answer::Reply(Response::private(say!(language, library::list_attached)).file(file))
                }
            })
        }
        _ => Err(interaction.unknown()),
    }
}
