//! Adds old lines to a hub's summary, at the expense of whoever wrote most of them.

use super::environment::Services;
use crate::app::hub::WINDOW_LINES;
use crate::app::hub::job::SummaryJob;
use crate::app::ledger::Cap;
use crate::app::model_caller::{Failure, ModelRequest};
use crate::domain::{Line, Purpose, UserId};
use crate::engine::summary;
use crate::engine::transcript::Transcript;
use crate::llm::LlmError;

/// A prompt that proves too long is halved this many times.
const HALVINGS: usize = 2;

/// `None` if no summary could be written.
pub async fn summarise(services: &Services, job: &SummaryJob) -> Option<String> {
    let lines = services.app.store.lines(services.place.hub, job.so_far.before, job.before, WINDOW_LINES).await;
    let mut lines = lines.inspect_err(|error| tracing::warn!(%error, "Could not read the lines to summarise")).ok()?;
    let mut halvings = 0;
    loop {
        let author = summary::main_author(&lines);
        match write(services, job, &lines, author.or(job.asker), job.budget >> halvings).await {
            Err(Failure::Model(LlmError::ContextOverflow)) if halvings < HALVINGS => halvings += 1,
            // Nobody else should pay for these lines, nor go without a summary because of them. Recall still has them.
            Err(Failure::Cap(Cap::Member(member))) if author == Some(member) => {
                tracing::info!(hub = %services.place.hub, "A member has used up their share, so the summary leaves their lines out");
                lines.retain(|line| line.owner != author);
            }
            outcome => return outcome.ok(),
        }
    }
}

async fn write(
    services: &Services,
    job: &SummaryJob,
    lines: &[Line],
    payer: Option<UserId>,
    budget: usize,
) -> Result<String, Failure> {
    let (personas, mut text) = (services.server.persona_set(), job.so_far.text.clone());
    let batches = summary::batches(Transcript { language: job.language, personas: &personas.names }, lines, budget);
    if batches.len() == summary::MOST_BATCHES {
        tracing::info!(hub = %services.place.hub, "A summary reads as many lines as it may, and leaves older ones to recall");
    }
    for batch in batches {
        let prompt = summary::prompt(job.language, &text, &batch, budget);
        let request =
            ModelRequest::new(services.named_model(None).clone(), prompt, services.payer(payer), Purpose::Summary);
        match services.app.model_caller.complete(&request).await {
            Ok(reply) => summary::trim(&reply, budget).clone_into(&mut text),
            // Trying these lines again would fail again, for ever. Recall still has them.
            Err(Failure::Model(LlmError::Moderated | LlmError::Declined)) => {
                tracing::warn!(hub = %services.place.hub, "The provider refused to summarise some lines, so the summary leaves them out");
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(text)
}
