//! Everything that is read for a hub: from the store, from the channel, and pictures.

use std::sync::Arc;

use super::environment::Services;
use crate::app::Result;
use crate::app::hub::job::{JobResult, TurnsOfLine};
use crate::app::hub::{Stored, Unfinished, WINDOW_LINES};
use crate::app::persona_set::index_lore;
use crate::cards;
use crate::domain::MessageId;
use crate::engine::character::Character;

const PICTURE_BYTES: usize = 10 * 1024 * 1024;

pub async fn stored_hub(Services { app, place, .. }: &Services) -> Result<Stored> {
    let (store, mut stored) = (&app.store, Stored::default());
    let Some(record) = store.hub(*place).await? else { return Ok(stored) };
    stored.state = serde_json::from_str(&record.state)?;
    stored.lines = store.lines(place.hub, stored.state.window_start, MessageId::LAST, WINDOW_LINES).await?;
    if stored.state.window_start != MessageId::default() {
        stored.summary = store.summary(place.hub).await?;
    }
    stored.team = store.team(place.hub).await?.map(|json| serde_json::from_str(&json)).transpose()?;
    if record.mark.busy {
        stored.owed_erasures = store.owed_erasures(place.hub).await?;
        for turn in store.unfinished_turns(place.hub).await? {
            let replaces = match turn.request.redo {
                Some(redo) => store.line(place.hub, redo.line).await?,
                None => None,
            };
            stored.turns.push(Unfinished { turn, replaces });
        }
    }
    Ok(Stored { record: Some(record), ..stored })
}

pub async fn lines(services: &Services, messages: Vec<MessageId>) -> Result<JobResult> {
    let mut lines = Vec::new();
    for message in messages {
        lines.push((message, services.app.store.line(services.place.hub, message).await?));
    }
    Ok(JobResult::Lines(lines))
}

pub async fn turns(Services { app, place, .. }: &Services, line: MessageId) -> Result<JobResult> {
    let written_by = app.store.turn_behind(place.hub, line).await?;
    let asked_for = app.store.turns_called_by(place.hub, line).await?;
    let ids: Vec<_> = written_by.iter().chain(&asked_for).flat_map(|turn| turn.sources.all()).collect();
    let sources = app.store.sources(&ids).await?;
    Ok(JobResult::Turns(Box::new(TurnsOfLine { written_by, asked_for, sources })))
}

pub async fn earlier_messages(
    services: &Services,
    after: MessageId,
    before: MessageId,
    limit: usize,
) -> Result<JobResult> {
    let page = services.app.frontend.history(services.place, after, Some(before), limit).await?;
    Ok(JobResult::EarlierMessages(page.unwrap_or_default().messages))
}

/// The lines are read first. A reply that is posted while the channel is being read would otherwise look deleted.
pub async fn catch_up(
    Services { app, place, .. }: &Services,
    after: MessageId,
    lines: u32,
    limit: usize,
) -> Result<JobResult> {
    let lines = app.store.lines(place.hub, MessageId::default(), MessageId::LAST, lines).await?;
    let after = lines.first().map_or(after, |oldest| after.min(MessageId(oldest.id.0.saturating_sub(1))));
    Ok(JobResult::CaughtUp { page: app.frontend.history(*place, after, None, limit).await?, lines })
}

pub async fn prepare(services: &Services, character: Arc<Character>, urls: Vec<String>) -> Result<JobResult> {
    index_lore(&character).await;
    services.app.toolbox.mcp().until_started(services.place.server, &character.persona.tools).await;
    let mut pictures = Vec::new();
    for url in urls {
        let Some(bytes) = download(services, &url, PICTURE_BYTES).await else { continue };
        let _slot = services.app.scaling.acquire().await;
        match tokio::task::spawn_blocking(move || cards::for_model(&bytes)).await {
            Ok(Ok(picture)) => pictures.push((url, picture)),
            Ok(Err(error)) => tracing::warn!(hub = %services.place.hub, %error, "A picture could not be read"),
            Err(error) => tracing::warn!(hub = %services.place.hub, %error, "A picture could not be scaled"),
        }
    }
    Ok(JobResult::Prepared(pictures))
}

pub(super) async fn download(services: &Services, url: &str, max_bytes: usize) -> Option<Vec<u8>> {
    let bytes = services.app.frontend.download(url, max_bytes).await;
    bytes
        .inspect_err(|error| tracing::warn!(hub = %services.place.hub, %error, "An attachment could not be fetched"))
        .ok()
}
