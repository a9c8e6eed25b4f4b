//! Slash commands, message menus, and the buttons and forms that they lead to.
//!
//! A handler parses, calls the app and returns an [`Answer`]. Discord's three-second rule and every failure are dealt
//! with here, once.
//!
//! To add a command, write a module with a `definition` and a `handle`, list it below, describe it in
//! `text/commands.toml`, and add it to `docs/reference.md`.

mod approval;
mod cast;
mod delete;
mod doctor;
mod edit;
mod help;
mod library;
mod me;
mod options;
mod panel;
mod persona;
mod privacy;
mod registering;
mod report;
mod reroll;
mod roleplay;
mod roll;
mod scene;
mod sheet;
mod stop;
mod teahouse;
mod team;
mod why;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serenity::all::{CreateCommand, Permissions};

use self::persona::mine as mypersona;
use super::interaction::{Interaction, InteractionKind};
use super::respond::{Audience, FIELD_CHARS, Form, Response};
use crate::app::frontend::FrontendError;
use crate::app::{App, Caller, Error, Result};
use crate::domain::{MessageId, say};

/// An answer that takes longer is preceded by "thinking", in good time for Discord's three seconds.
const PROMPT: Duration = Duration::from_millis(1200);

/// Registers each command's `definition`, and routes to its `handle`.
macro_rules! commands {
    ($($name:literal => $module:ident,)+) => {
        fn definitions() -> Vec<CreateCommand> {
            vec![$($module::definition()),+]
        }

        /// The ids of buttons and forms start with their command's name, and a colon.
        async fn route(app: &Arc<App>, interaction: &Interaction) -> Result<Answer> {
            match interaction.path.split([' ', ':']).next().unwrap_or_default() {
                $($name => $module::handle(app, interaction).await,)+
                // These buttons belong to no command.
                "tool" => approval::handle(app, interaction).await,
                _ => Err(interaction.unknown()),
            }
        }
    };
}

commands! {
    "roleplay" => roleplay,
    "panel" => panel,
    "cast" => cast,
    "help" => help,
    "stop" => stop,
    "roll" => roll,
    "privacy" => privacy,
    "me" => me,
    "mypersona" => mypersona,
    "scene" => scene,
    "sheet" => sheet,
    "library" => library,
    "persona" => persona,
    "teahouse" => teahouse,
    "Reroll" => reroll,
    "Delete" => delete,
    "Edit" => edit,
    "Why?" => why,
    "Report" => report,
}

enum Answer {
    Reply(Response),
    /// Replaces the message whose button was clicked.
    Update(Response),
    /// Possible only within [`PROMPT`], so its handler must not wait for a hub or a model.
    Form(Form),
    Choices(Vec<String>),
    /// The click's effect shows for itself.
    Nothing,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self::Reply(Response::private(text))
    }
}

pub async fn run(app: Arc<App>, interaction: Interaction) {
    if let Err(error) = answer(&app, &interaction).await {
        tracing::warn!(command = interaction.path, %error, "A command could not be answered");
    }
}

async fn answer(app: &Arc<App>, interaction: &Interaction) -> Result<(), FrontendError> {
    let language = interaction.language;
    let mut handling = pin!(app.unless_closed(async {
        refuse_if_blocked(app, interaction).await?;
        Box::pin(route(app, interaction)).await
    }));
    let outcome = match tokio::time::timeout(PROMPT, &mut handling).await {
        Ok(outcome) => outcome,
        Err(_) if interaction.kind == InteractionKind::Autocomplete => Ok(Answer::Choices(Vec::new())),
        Err(_) if interaction.kind == InteractionKind::Button => tokio::join!(handling, interaction.acknowledge()).0,
        Err(_) => tokio::join!(handling, interaction.defer(Audience::Private)).0,
    };
    let text = match outcome {
        Ok(Answer::Reply(response)) => {
            let files = language.list(response.file_names());
            match interaction.reply(response).await {
                Err(FrontendError::TooLarge) => say!(language, discord::too_large_to_attach, files),
                replied => return replied,
            }
        }
        Ok(Answer::Update(response)) => return interaction.update(response).await,
        Ok(Answer::Choices(choices)) => return interaction.suggest(choices).await,
        Ok(Answer::Nothing) => return interaction.acknowledge().await,
        Ok(Answer::Form(_)) if interaction.is_answered() => say!(language, hub::try_again),
        Ok(Answer::Form(form)) => match interaction.open_form(form).await {
            Err(FrontendError::TooLarge) => say!(language, scene::too_long_for_form, limit = FIELD_CHARS),
            opened => return opened,
        },
        Err(Error::Refused(reason)) => reason,
        Err(error) => {
            tracing::error!(command = interaction.path, %error, "A command failed");
            error.explain(language)
        }
    };
    interaction.reply(Response::private(text)).await
}

/// An admin keeps the one command that lifts a block, or another admin could lock them out.
async fn refuse_if_blocked(app: &App, interaction: &Interaction) -> Result<()> {
    let path = interaction.path.as_str();
    let is_kept = path.starts_with("privacy ") || ["help", "Report", "teahouse moderation"].contains(&path);
    if !is_kept && app.is_blocked(interaction.place.server, interaction.member.id).await? {
        return Err(Error::Refused(say!(interaction.language, moderation::you_are_blocked)));
    }
    Ok(())
}

impl Interaction {
    fn caller(&self) -> Caller {
        Caller {
            id: self.member.id,
            name: self.member.name.clone(),
            moderator: self.may(Permissions::MANAGE_MESSAGES),
            language: self.language,
            at: MessageId(self.id.get()),
        }
    }

    fn may(&self, permissions: Permissions) -> bool {
        self.member.permissions.administrator() || self.member.permissions.contains(permissions)
    }

    /// Whether the member may make personas, if this is the `creators` role. `@everyone` has the server's id.
    fn is_creator(&self, role: u64) -> bool {
        self.member.roles.contains(&role) || role == self.place.server.0 || self.may(Permissions::MANAGE_GUILD)
    }

    /// The message on which a menu was opened.
    fn target_id(&self) -> Result<MessageId> {
        self.target().map(|message| message.id).ok_or_else(|| self.unknown())
    }

    fn owned(&self, name: &str) -> Option<String> {
        self.text(name).map(String::from)
    }

    /// For a button or a command from an older version, which Discord may still show.
    fn unknown(&self) -> Error {
        Error::Refused(say!(self.language, hub::try_again))
    }
}

/// For an answer that may hold a model's words.
async fn blacked_out(app: &App, interaction: &Interaction, text: &str) -> Result<String> {
    Ok(app.forbidden(interaction.place.server).await?.black_out(text).into_owned())
}

/// Those of `names` that hold what has been typed, the ones that start with it first.
fn matching<'n>(typed: &str, names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
    let typed = typed.trim().to_lowercase();
    let mut found: Vec<_> =
        names.into_iter().filter_map(|name| Some((name.to_lowercase().find(&typed)? > 0, name))).collect();
    found.sort_by_key(|&(inside, _)| inside);
    found.into_iter().map(|(_, name)| name.to_owned()).collect()
}

/// The server's personas whose name or alias holds what has been typed.
async fn persona_names(app: &App, interaction: &Interaction, typed: &str) -> Result<Vec<String>> {
    let persona_set = app.persona_set(interaction.place.server).await?;
    let mut names = matching(typed, persona_set.characters.iter().map(|character| character.persona.name.as_str()));
    for persona in persona_set.characters.iter().map(|character| &character.persona) {
        if !matching(typed, persona.names()).is_empty() && !names.iter().any(|name| name == persona.name.as_str()) {
            names.push(persona.name.to_string());
        }
    }
    Ok(names)
}
