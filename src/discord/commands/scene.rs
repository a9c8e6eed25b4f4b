//! `/scene`.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Boolean, String as Text};
use serenity::all::{ButtonStyle, CreateCommand, Permissions};

use super::options::{about, command, completed, one_of, option, sub};
use super::{Answer, Form, Interaction, InteractionKind, Response, blacked_out, matching, persona_names};
use crate::app::commands::{ChangeCast, CloseFloor, Follow, Leave, NewScene, OpenFloor, SetMemory, SetMode};
use crate::app::{App, Error, Result};
use crate::discord::respond::Field;
use crate::domain::{Mode, say};

const MEMORY: &str = "scene:memory";
const MODES: [(&str, Mode); 3] = [("mentions", Mode::Mentions), ("names", Mode::Names), ("lively", Mode::Lively)];

pub fn definition() -> CreateCommand {
    let cast = [completed("add", about!(scene_cast_add)), completed("remove", about!(scene_cast_remove))];
    let subcommands = [
        sub("open", about!(scene_open), [option(Text, "topic", about!(scene_open_topic))]),
        sub("close", about!(scene_close), []),
        sub("new", about!(scene_new), [option(Text, "setting", about!(scene_new_setting))]),
        sub("cast", about!(scene_cast), cast),
        sub("follow", about!(scene_follow), [option(Boolean, "on", about!(scene_follow_on))]),
        sub("mode", about!(scene_mode), [one_of("mode", about!(scene_mode_mode), MODES.map(|(name, _)| name))]),
        sub("memory", about!(scene_memory), []),
        sub("leave", about!(scene_leave), []),
    ];
    command("scene", about!(scene), subcommands).default_member_permissions(Permissions::MANAGE_MESSAGES)
}

pub async fn handle(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
    let (place, caller) = (interaction.place, interaction.caller());
    if let Some((_, typed)) = interaction.focused() {
        let names = persona_names(app, interaction, typed).await?;
        return Ok(Answer::Choices([matching(typed, ["all"]), names].concat()));
    }
    // Discord only hides a command by default, and checks nothing for its buttons and forms.
    if !caller.moderator {
        return Err(Error::Refused(say!(caller.language, scene::moderators_only)));
    }
    let [topic, setting, notes, add, remove] =
        ["topic", "setting", "notes", "add", "remove"].map(|name| interaction.words(name));
    let on = interaction.flag("on");
    let text = match interaction.path.as_str() {
        "scene open" => app.run_command(place, OpenFloor { caller, topic }).await?,
        "scene close" => app.run_command(place, CloseFloor(caller)).await?,
        "scene cast" => app.run_command(place, ChangeCast { caller, add, remove }).await?,
        "scene follow" => app.run_command(place, Follow { caller, on }).await?,
        "scene mode" => {
            let mode = MODES.into_iter().find(|(name, _)| interaction.text("mode") == Some(name)).map(|(_, mode)| mode);
            let text = app.run_command(place, SetMode { caller, mode }).await?;
            return Ok(if mode.is_some() { for_the_room(text) } else { text.into() });
        }
        "scene new" => return app.run_command(place, NewScene { caller, setting }).await.map(for_the_room),
        "scene leave" => return app.run_command(place, Leave(caller)).await.map(for_the_room),
        "scene memory" => return show_memory(app, interaction).await,
        MEMORY if interaction.kind == InteractionKind::Button => return memory_form(app, interaction).await,
        MEMORY => {
            let (setting, notes) = (setting.unwrap_or_default(), notes.unwrap_or_default());
            app.run_command(place, SetMemory { language: caller.language, setting, notes }).await?
        }
        _ => return Err(interaction.unknown()),
    };
    blacked_out(app, interaction, &text).await.map(Answer::from)
}

/// Everybody needs to know that the personas have forgotten them, or may now speak unasked.
fn for_the_room(text: String) -> Answer {
    Answer::Reply(Response::public(text))
}

async fn show_memory(app: &App, interaction: &Interaction) -> Result<Answer> {
    let language = interaction.language;
    let (scene, summary) = app.memory(interaction.place).await?;
    let summary = blacked_out(app, interaction, &summary).await?;
    let [setting, notes, summary] = [scene.setting, scene.notes, summary]
        .map(|text| if text.is_empty() { say!(language, scene::none) } else { text });
    let response = Response::private(say!(language, scene::memory, setting, notes, summary));
    Ok(Answer::Reply(response.button(MEMORY, &say!(language, scene::edit_memory), ButtonStyle::Secondary)))
}

async fn memory_form(app: &App, interaction: &Interaction) -> Result<Answer> {
    let language = interaction.language;
    let (scene, _) = app.memory(interaction.place).await?;
    let field = |name, label, value| Field { name, label, value, multiline: true, ..Field::default() };
    let fields = vec![
        field("setting", say!(language, scene::setting_label), scene.setting),
        field("notes", say!(language, scene::notes_label), scene.notes),
    ];
    Ok(Answer::Form(Form { id: MEMORY.to_owned(), title: say!(language, scene::edit_memory), fields }))
}
