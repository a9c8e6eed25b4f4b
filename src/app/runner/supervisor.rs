//! Keeps a hub's failures and panics to itself, by loading it again from what it had saved.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::sleep;

use super::environment::Services;
use super::fetch;
use super::inbox::Inbox;
use super::task::Task;
use crate::app::frontend::{ChannelInfo, Notice};
use crate::app::hub::{Hub, HubEvent, Input, Stored};
use crate::app::metrics::Counted;
use crate::app::{App, Error, Result};
use crate::domain::{Language, Place};

/// With the wait doubling from a second up to the longest, these span the time for which a mention is still answered.
const RESTARTS: u32 = 15;
const LONGEST_WAIT: Duration = Duration::from_mins(1);
/// After so many, the work in hand is taken to be the cause.
const PANICS: u32 = 2;

/// What outlives a failed hub.
struct RestartState {
    app: Arc<App>,
    place: Place,
    inbox: Arc<Inbox>,
    is_verified: bool,
    may_be_stored: bool,
    /// Somebody may be waiting for an answer.
    was_addressed: bool,
    language: Language,
    counts: FailureCounts,
}

/// Since the hub last got something done.
#[derive(Default)]
struct FailureCounts {
    failures: u32,
    panics: u32,
    room_was_told: bool,
}

/// Runs a hub until it is idle. If it gives up, the next input starts it again.
///
/// `is_verified` says that no event was missed since the hub was last in memory. If `may_be_stored` is false,
/// the hub is not read from the store, which spares a new channel one query.
pub async fn supervise(app: Arc<App>, place: Place, inbox: Arc<Inbox>, is_verified: bool, may_be_stored: bool) {
    let _active = Counted::new(&app.metrics.active_hubs);
    let (language, counts) = Default::default();
    let mut state =
        RestartState { app, place, inbox, is_verified, may_be_stored, was_addressed: false, language, counts };
    loop {
        match AssertUnwindSafe(state.run().boxed()).catch_unwind().await {
            Ok(Ok(())) => break,
            Ok(Err(error)) => Box::pin(state.report(&error)).await,
            Err(_) => {
                tracing::error!(hub = %place.hub, "A hub panicked, and will start again from what it had saved");
                state.counts.panics += 1;
            }
        }
        if state.counts.failures == RESTARTS {
            tracing::error!(hub = %place.hub, "A hub keeps failing, and rests until somebody writes there");
            break;
        }
        let wait = Duration::from_secs(1 << state.counts.failures).min(LONGEST_WAIT);
        (state.counts.failures, state.is_verified) = (state.counts.failures + 1, false);
        if state.app.closing.run_until_cancelled(sleep(wait)).await.is_none() {
            break;
        }
        if state.counts.panics < PANICS {
            state.inbox.push(Input::Event(HubEvent::MISSED));
        }
    }
    state.inbox.note_unread();
}

impl RestartState {
    async fn run(&mut self) -> Result<()> {
        let server = Box::pin(self.app.server(self.place.server)).await?;
        let services = Arc::new(Services { app: self.app.clone(), server, place: self.place });
        // By the time of a restart, it may have saved itself.
        let may_be_stored = std::mem::replace(&mut self.may_be_stored, true);
        let stored = if may_be_stored { Box::pin(fetch::stored_hub(&services)).await? } else { Stored::default() };
        let hub = {
            let cx = services.context(ChannelInfo::default());
            let mut hub = Hub::load(&cx, stored, self.is_verified);
            if self.counts.panics >= PANICS {
                hub.drop_work(&cx);
            }
            hub
        };

        let mut task = Task::new(services, self.inbox.clone(), hub);
        let outcome = AssertUnwindSafe(task.run()).catch_unwind().await;
        (self.language, self.was_addressed) = (task.hub.language(), task.hub.wants_to_speak());
        if task.has_progressed {
            self.counts = FailureCounts::default();
        }
        let mut unsaved = Box::pin(task.stop()).await;
        // One message that always causes a panic must not cost the hub all those after it.
        if outcome.is_err() && self.counts.panics + 1 >= PANICS {
            unsaved.retain(|event| matches!(event, HubEvent::Deleted(_)) && self.counts.panics < PANICS);
        }
        self.inbox.put_back(unsaved);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    async fn report(&mut self, error: &Error) {
        tracing::error!(hub = %self.place.hub, %error, "A hub failed, and will start again from what it had saved");
        if matches!(error, Error::Store(_)) && self.was_addressed && !self.counts.room_was_told {
            let notice = Notice::new(error.explain(self.language));
            self.counts.room_was_told = self.app.frontend.notify(self.place, &notice).await.is_ok();
        }
    }
}

#[cfg(test)]
mod tests;
