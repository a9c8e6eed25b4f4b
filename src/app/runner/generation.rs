//! A turn's model call, with the reply shown as drafts while it grows. The hub decides on the final text.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::delivery::Messages;
use super::environment::Services;
use crate::app::frontend::FrontendError;
use crate::app::hub::job::{Display, Generated, TurnSpec};
use crate::app::model_caller::{Failure, ModelRequest};
use crate::domain::{MessageId, Purpose, Turn, TurnState, Usage};
use crate::engine::filter::ReplyFilter;

/// A little under the time for which one request shows the bot as typing.
pub const TYPING_REFRESH: Duration = Duration::from_secs(8);

/// What a job and the runner tell each other while it runs.
#[derive(Default)]
pub struct Control {
    pub cancel: CancellationToken,
    /// Somebody else has spoken since the question.
    pub is_overtaken: AtomicBool,
    /// The first draft is on its way, or has arrived.
    pub is_showing: AtomicBool,
    /// A rate limit is keeping the first draft from the room.
    is_held_back: AtomicBool,
}

/// Also returns the messages, which know what their drafts show.
pub async fn generate(
    services: &Services,
    control: &Control,
    spec: TurnSpec,
    mut messages: Messages,
) -> (Generated, Messages) {
    let TurnSpec { model, prompt, display, speaker, reserved, retry_if_empty, max_bytes, question, room_for_results } =
        spec;
    let target = &messages.target;
    let (model, payer) =
        (services.named_model(model.as_deref()).clone(), services.payer(Some(target.turn.request.payer())));
    let request = ModelRequest {
        speaker,
        others: target.names.to_vec(),
        reserved,
        retry_if_empty,
        max_bytes,
        takes_calls: room_for_results.is_some(),
        ..ModelRequest::new(model, prompt, payer, Purpose::of_speaker(target.voice.id.clone()))
    };
    let caller = &services.app.model_caller;
    let (reply, mut usage) = (caller.channel(&request), Usage::default());
    let drafts = Drafts { services, control, question, over: CancellationToken::new() };

    let generating = async {
        let generated = control.cancel.run_until_cancelled(caller.generate(&request, &reply, &mut usage)).await;
        drafts.over.cancel();
        generated.unwrap_or(Err(Failure::Interrupted))
    };
    let drafting = async {
        let Display::Stream(view) = &display else { return Ok(()) };
        let shown = drafts.show(&mut messages, &**view, reply.subscribe()).await;
        shown.map_err(Failure::Frontend).inspect_err(|_| control.cancel.cancel())
    };
    let typing = async {
        if !matches!(display, Display::Unnoticed) {
            drafts.over.run_until_cancelled(keep_typing(services, control)).await;
        }
    };
    let (generated, drafted, ()) = tokio::join!(biased; generating, drafting, typing);

    drafts.link(&mut messages);
    let reply = reply.borrow();
    let (turn, text, cut) = (messages.target.turn.clone(), reply.text().to_owned(), reply.cut().to_owned());
    let are_tools_unsupported = !request.prompt.tools.is_empty() && !request.model.takes_tools();
    let (calls, failure) = drafted.and(generated).map_or_else(|failure| (None, Some(failure)), |calls| (calls, None));
    (Generated { turn, text, cut, usage, failure, calls, are_tools_unsupported }, messages)
}

struct Drafts<'a> {
    services: &'a Services,
    control: &'a Control,
    question: Option<MessageId>,
    /// Cancelled when the model call has ended.
    over: CancellationToken,
}

impl Drafts<'_> {
    async fn show(
        &self,
        messages: &mut Messages,
        view: &(dyn Fn(&str) -> String + Send + Sync),
        mut reply: watch::Receiver<ReplyFilter>,
    ) -> Result<(), FrontendError> {
        let (Self { services, control, over, .. }, frontend) = (self, &self.services.app.frontend);
        if !control.cancel.is_cancelled() {
            frontend.prepare(services.place, &messages.target.voice).await;
        }
        reply.mark_changed();
        // The hub counts on this: a generation that it cancels before the first draft shows nothing.
        while over.run_until_cancelled(reply.changed()).await.is_some() && !control.cancel.is_cancelled() {
            let (text, is_retracted) = {
                let reply = reply.borrow_and_update();
                (view(reply.text()), reply.saw_lone_think_close())
            };
            let text = services.server.forbidden().settled(messages.without_half_a_name(&text));
            // An empty reply is also what a retry starts from, and that writes over the old draft instead.
            if text.is_empty() {
                if is_retracted {
                    messages.show(services, "", true).await?;
                }
                continue;
            }
            control.is_showing.store(true, Ordering::Relaxed);
            self.link(messages);
            let posted = messages.target.turn.messages.len();
            messages.show(services, text, true).await?;
            if messages.target.turn.messages.len() > posted && !control.cancel.is_cancelled() {
                note_progress(services, &messages.target.turn).await;
            }
            let is_held_back = messages.target.turn.messages.is_empty();
            control.is_held_back.store(is_held_back, Ordering::Relaxed);
            // The first words must not wait for the model's next ones.
            if is_held_back {
                reply.mark_changed();
            }
            over.run_until_cancelled(tokio::time::sleep(frontend.settings().draft_interval)).await;
        }
        Ok(())
    }

    fn link(&self, messages: &mut Messages) {
        if let Some(question) = self.question.filter(|_| self.control.is_overtaken.load(Ordering::Relaxed)) {
            messages.link_to(self.services, question);
        }
    }
}

/// Saves which messages the drafts are in. If that fails, a search of the channel finds them.
async fn note_progress(services: &Services, turn: &Turn) {
    if let Err(error) =
        services.app.store.note_progress(services.place, &Turn { state: TurnState::Shown, ..turn.clone() }).await
    {
        tracing::warn!(%error, "Could not note a turn's progress");
    }
}

async fn keep_typing(services: &Services, control: &Control) {
    while !control.is_showing.load(Ordering::Relaxed) || control.is_held_back.load(Ordering::Relaxed) {
        // A task of its own, so that a quick reply does not cut the request off before its answer gives the rate limit.
        let (frontend, place) = (services.app.frontend.clone(), services.place);
        tokio::spawn(async move { frontend.typing(place).await });
        tokio::time::sleep(TYPING_REFRESH).await;
    }
}
