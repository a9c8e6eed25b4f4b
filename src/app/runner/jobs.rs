//! Runs a hub's jobs side by side, within the hub's own task.
//!
//! None of them moves while the hub is handling something. So when the hub cancels a generation that has shown
//! nothing, there is no race: it never will.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio_util::sync::CancellationToken;

use super::delivery::{Messages, deliver};
use super::environment::Services;
use super::generation::{Control, generate};
use super::{attachments, fetch, summarising, team, tool};
use crate::app::frontend::{FrontendError, Notice};
use crate::app::hub::Signal;
use crate::app::hub::job::{Content, Delivery, Generation, Job, JobId, JobResult, Placement, Target};
use crate::app::{Error, Result};
use crate::domain::{MessageId, Posted};

/// How long jobs get to leave the channel tidy when their hub stops.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

pub struct Jobs {
    services: Arc<Services>,
    running: FuturesUnordered<BoxFuture<'static, Finished>>,
    controls: Vec<(JobId, Arc<Control>)>,
    /// The messages of the last generation that may have shown something, kept for its final text.
    drafts: Option<(JobId, Box<Messages>)>,
}

type Finished = (JobId, Result<JobResult>, Option<Box<Messages>>);

impl Jobs {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, running: FuturesUnordered::new(), controls: Vec::new(), drafts: None }
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub fn start(&mut self, id: JobId, job: Job) {
        let (services, control) = (self.services.clone(), Arc::new(Control::default()));
        self.controls.push((id, control.clone()));
        // The two jobs that every turn has are boxed apart, so that neither is as large as the largest of the rest.
        let work = match job {
            Job::Generate(generation) => {
                let Generation { target, spec, drafts } = *generation;
                let messages = self.messages(target, drafts);
                async move {
                    let (generated, messages) = generate(&services, &control, spec, messages).await;
                    let is_dropped = control.cancel.is_cancelled() && !control.is_showing.load(Ordering::Relaxed);
                    (id, Ok(JobResult::Generated(Box::new(generated))), (!is_dropped).then(|| Box::new(messages)))
                }
                .boxed()
            }
            Job::Deliver(delivery) => {
                let Delivery { target, content, small_print, citable, language, drafts, search_first, is_cancellable } =
                    *delivery;
                let cancel = if is_cancellable { control.cancel.clone() } else { CancellationToken::new() };
                let mut messages = self.messages(target, drafts);
                messages.small_print = small_print;
                async move {
                    if let Content::Text(text) = &content
                        && !citable.is_empty()
                    {
                        Box::pin(messages.cite(&services, text, &citable, language)).await;
                    }
                    let delivered = deliver(&services, &cancel, messages, content, search_first).await;
                    (id, Ok(JobResult::Delivered(Box::new(delivered))), None)
                }
                .boxed()
            }
            job => async move {
                // A notice is not cut off halfway, so that whether it was posted is known.
                let result = if matches!(job, Job::Notify(..)) {
                    run(&services, job).await
                } else {
                    control.cancel.run_until_cancelled(run(&services, job)).await.unwrap_or(Ok(JobResult::Done))
                };
                (id, result, None)
            }
            .boxed(),
        };
        self.running.push(work);
    }

    /// The turn's messages, with what they show if the generation `drafts` was the last to write in them.
    fn messages(&mut self, target: Target, drafts: Option<JobId>) -> Messages {
        match self.drafts.take_if(|(generation, _)| Some(*generation) == drafts) {
            Some((_, mut messages)) => {
                messages.target = self.services.black_out_name(target);
                *messages
            }
            None => Messages::new(&self.services, target),
        }
    }

    pub fn signal(&self, job: JobId, signal: Signal) {
        for (_, control) in self.controls.iter().filter(|(id, _)| *id == job) {
            match signal {
                Signal::Cancel => control.cancel.cancel(),
                Signal::Overtaken => control.is_overtaken.store(true, Ordering::Relaxed),
            }
        }
    }

    /// The generations that have begun to show drafts.
    pub fn showing(&self) -> impl Iterator<Item = JobId> {
        self.controls.iter().filter(|(_, control)| control.is_showing.load(Ordering::Relaxed)).map(|(id, _)| *id)
    }

    /// The next job to finish. Safe to cancel, and never ready while there are none. An error is the store's.
    pub async fn next(&mut self) -> (JobId, Result<JobResult>) {
        let Some((id, result, messages)) = self.running.next().await else { return std::future::pending().await };
        self.drafts = messages.map(|messages| (id, messages)).or(self.drafts.take());
        match result {
            Err(Error::Frontend(error)) => (id, Ok(JobResult::Failed(error))),
            result => (id, result),
        }
    }

    /// Call it once the hub has been told of the job's end, and of its drafts before that.
    pub fn forget(&mut self, job: JobId) {
        self.controls.retain(|(id, _)| *id != job);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.services.clone());
    }

    /// Ends every job, and leaves no message that looks as if it were still being written.
    pub async fn stop(&mut self) {
        self.controls.iter().for_each(|(_, control)| control.cancel.cancel());
        let stopping = async {
            let mut drafts: Vec<_> = self.drafts.take().map(|(_, messages)| messages).into_iter().collect();
            loop {
                if let Some(mut messages) = drafts.pop() {
                    messages.mark_unfinished(&self.services).await.ok();
                }
                let Some((_, _, messages)) = self.running.next().await else { break };
                drafts.extend(messages);
            }
        };
        tokio::time::timeout(TIME_TO_STOP, stopping).await.ok();
    }
}

/// Any job but a generation or a delivery.
fn run(services: &Services, job: Job) -> BoxFuture<'_, Result<JobResult>> {
    let Services { app, server, place } = services;
    match job {
        Job::ReadLines(messages) => fetch::lines(services, messages).boxed(),
        Job::ReadParentLine(hub, message) => {
            async move { Ok(JobResult::ParentLine(app.store.line(hub, message).await?.map(Box::new))) }.boxed()
        }
        Job::ReadTurns(line) => fetch::turns(services, line).boxed(),
        Job::ReadSummary => async { Ok(JobResult::Summary(app.store.summary(place.hub).await?)) }.boxed(),
        Job::LookUp(look_up) => async move {
            let payer = services.payer(Some(look_up.member));
            Ok(JobResult::LookedUp(Box::new(app.library.look_up(*place, &payer, *look_up).await?)))
        }
        .boxed(),
        Job::ReadEarlierMessages { after, before, limit } => {
            fetch::earlier_messages(services, after, before, limit).boxed()
        }
        Job::CatchUp { after, lines, limit } => fetch::catch_up(services, after, lines, limit).boxed(),
        Job::ReadFiles(reading) => attachments::read(services, *reading).map(Ok).boxed(),
        Job::Prepare { character, pictures } => fetch::prepare(services, character, pictures).boxed(),
        Job::Gather(gathering) => team::gather(services, *gathering).boxed(),
        Job::Test(program, language) => {
            async move { Ok(JobResult::Tested(team::test(services, &program, language).await)) }.boxed()
        }
        Job::FindMessages(target) => async move {
            let mut messages = Messages::new(services, *target);
            messages.search(services).await?;
            Ok(JobResult::Found(Box::new(messages.target.turn)))
        }
        .boxed(),
        Job::Notify(notice, placement) => {
            async move { Ok(JobResult::Notified(notify(services, *notice, placement).await?)) }.boxed()
        }
        Job::RunTool(run) => async move { Ok(JobResult::ToolRan(Box::new(tool::run(services, *run).await?))) }.boxed(),
        Job::Summarise(job) => {
            async move { Ok(JobResult::Summarised(summarising::summarise(services, &job).await)) }.boxed()
        }
        Job::MarkReminded(member) => async move {
            server.change_privacy(member, |privacy| privacy.reminded = privacy.opted_out).await?;
            Ok(JobResult::Done)
        }
        .boxed(),
        Job::Generate(_) | Job::Deliver(_) => unreachable!("`Jobs::start` runs these itself"),
    }
}

pub(super) async fn notify(
    services: &Services,
    notice: Notice,
    placement: Placement,
) -> Result<MessageId, FrontendError> {
    let (Services { app, place, .. }, (notice, found)) = (services, services.black_out_notice(notice).await);
    let old = match placement {
        Placement::New => None,
        Placement::Over(old) => Some(old),
        // Where the old one cannot be deleted, it is changed in place.
        Placement::InsteadOf(old) => {
            app.frontend.delete(*place, Posted { id: old, via: None }).await.err().map(|_| old)
        }
    };
    if let Some(old) = old {
        return app.frontend.revise(*place, old, &notice).await.map(|()| old);
    }
    let message = app.frontend.notify(*place, &notice).await?;
    services.log_blacking_out(found, message, notice.notify.first().copied());
    Ok(message)
}
