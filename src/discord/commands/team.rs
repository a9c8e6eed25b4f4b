//! What `/roleplay` and `/panel` share: three options, and the start of a run in a thread.

use std::sync::Arc;

use serenity::all::CommandOptionType::{Attachment, Boolean};
use serenity::all::{CreateCommandOption, Permissions};

use super::options::{about, option};
use super::{Answer, Interaction};
use crate::app::commands::{AdmitTeam, Format, StartTeam, TeamRequest};
use crate::app::{App, Error, Result};
use crate::discord::directory::Kind;
use crate::discord::threads::Visibility;
use crate::domain::{TeamKind, say};

const THREAD_NAME_CHARS: usize = 100;

pub fn options() -> [CreateCommandOption; 3] {
    [
        option(Attachment, "file", about!(roleplay_file)),
        option(Boolean, "context", about!(roleplay_context)),
        option(Boolean, "private", about!(roleplay_private)),
    ]
}

pub async fn start(app: &Arc<App>, interaction: &Interaction, task: String, format: Format) -> Result<Answer> {
    let (discord, place, language) = (&interaction.discord, interaction.place, interaction.language);
    let visibility = if interaction.flag("private") == Some(true) { Visibility::Private } else { Visibility::Public };
    let needed = match discord.access(place).await?.kind {
        Kind::Text | Kind::Announcements => visibility.needs() | Permissions::SEND_MESSAGES,
        kind => kind.needed_to_speak(),
    };
    if !interaction.may(needed) {
        return Err(Error::Refused(say!(language, play::may_not_start)));
    }

    let context = (interaction.flag("context") == Some(true)).then_some(place.hub);
    if context.is_some() && !interaction.may(Permissions::READ_MESSAGE_HISTORY) {
        return Err(Error::Refused(say!(language, play::may_not_read)));
    }

    let kind = if matches!(format, Format::Panel { .. }) { TeamKind::Panel } else { TeamKind::Roleplay };
    let kind = kind.name(language).to_lowercase();
    let request = TeamRequest { task, file: interaction.attachment("file"), context, format };
    let caller = interaction.caller();
    let team = app.run_command(place, AdmitTeam { caller, request }).await?;
    let title =
        app.forbidden(place.server).await?.black_out(&team.title()).chars().take(THREAD_NAME_CHARS).collect::<String>();
    let thread = discord.open_thread(place, &title, visibility, interaction.caller().at).await?;
    let Some(thread) = thread else {
        // Running in place would show everybody what was meant to be private.
        if visibility == Visibility::Private {
            return Err(Error::Refused(say!(language, play::no_private_thread)));
        }
        let caller = interaction.caller();
        app.run_command(place, StartTeam { caller, team, in_place: true }).await?;
        return Ok(say!(language, play::started_here, kind).into());
    };
    let started = async {
        let (added, caller) = (discord.add_to_thread(thread, interaction.member.id).await, interaction.caller());
        // A public thread can be reached by its link.
        if visibility == Visibility::Private {
            added?;
        }
        app.run_command(thread, StartTeam { caller, team, in_place: false }).await
    };
    if let Err(error) = started.await {
        discord.put_thread_away(thread).await;
        return Err(error);
    }
    Ok(say!(language, play::started_in, kind, thread = format!("<#{}>", thread.hub)).into())
}
