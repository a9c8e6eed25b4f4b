//! Runs one tool call, and posts the files that it made.

use std::time::Duration;

use super::environment::Services;
use super::generation::TYPING_REFRESH;
use super::jobs::notify;
use crate::app::Result;
use crate::app::frontend::{File, Notice};
use crate::app::hub::job::{Placement, ToolRun};
use crate::domain::{Language, say};
use crate::tools::{Output, SlowAction, links};

/// A quicker call is over before anybody wonders.
const TYPING_AFTER: Duration = Duration::from_secs(1);
const OLD_LINES_SEARCHED: u32 = 200;

pub async fn run(services: &Services, run: ToolRun) -> Result<Output> {
    let (Services { app, place, .. }, ToolRun { mut action, search_old_lines, language, speaker }) = (services, run);
    if search_old_lines && let SlowAction::ReadPage { url } = &mut action {
        let texts = app.store.said_by_people(place.hub, &links::common_start(url), OLD_LINES_SEARCHED).await?;
        match texts.iter().find_map(|text| links::find(url, text)) {
            Some(posted) => *url = posted,
            None => return Ok(Output::failure(say!(language, tools::url_not_posted), language)),
        }
    }
    let mut output = tokio::select! {
        output = app.toolbox.run(place.server, action, language) => output,
        never = keep_typing(services) => match never {},
    };
    if !output.files.is_empty() {
        let files = output.files.drain(..).map(|(name, bytes)| File { name, bytes }).collect();
        // It comes first, because the end of a long result is what gets clipped.
        output.result.text = format!("{}\n{}", post(services, files, &speaker, language).await, output.result.text);
    }
    Ok(output)
}

/// Returns what to tell the model. The files are stored nowhere, so they are posted before the result is.
async fn post(services: &Services, files: Vec<File>, name: &str, language: Language) -> String {
    let names = language.list(files.iter().map(|file| &file.name));
    let notice = Notice { files, language, small_print: true, ..Notice::new(say!(language, tools::files, name)) };
    match notify(services, notice, Placement::New).await {
        Ok(_) => say!(language, tools::files_posted, names),
        Err(error) => {
            tracing::warn!(hub = %services.place.hub, %error, "The files of a run could not be posted");
            say!(language, tools::files_not_posted, names)
        }
    }
}

async fn keep_typing(services: &Services) -> std::convert::Infallible {
    tokio::time::sleep(TYPING_AFTER).await;
    loop {
        services.app.frontend.typing(services.place).await;
        tokio::time::sleep(TYPING_REFRESH).await;
    }
}
