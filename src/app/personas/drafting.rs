//! Personas that are not saved yet: written by the model, or typed into a form that was refused.

use super::pending::{LIFETIME, PendingItem};
use super::{Details, PersonaEditor, Ticket};
use crate::app::error::refuse;
use crate::app::ledger::Payer;
use crate::app::model_caller::{Failure, ModelRequest};
use crate::app::{Error, Result};
use crate::domain::{Language, Purpose, Timestamp, say};
use crate::engine::draft::{self, Draft};

/// Several times what was asked for.
const REPLY_BYTES: usize = 24_000;

impl PersonaEditor {
    /// Has the default model write a persona, at the admin's expense.
    pub async fn draft(&self, idea: &str) -> Result<Details> {
        let model = self.app.models.default_model().clone();
        let prompt = draft::prompt(idea, Language::of(idea).unwrap_or(self.language()), model.context_tokens());
        let payer = Payer { server: self.server.clone(), member: Some(self.caller.id) };
        let request =
            ModelRequest { max_bytes: REPLY_BYTES, ..ModelRequest::new(model, prompt, payer, Purpose::PersonaDraft) };
        let reply = self.app.model_caller.complete(&request).await.map_err(|failure| self.draft_failed(&failure))?;
        let Draft { name, about, greeting, prompt } = draft::read(&reply);
        Ok(Details { name, prompt, about, greeting, ..Details::default() })
    }

    pub fn keep_draft(&self, details: Details) -> Ticket {
        self.keep(PendingItem::Draft(details))
    }

    pub fn kept_draft(&self, ticket: Ticket) -> Result<Details> {
        let Some(PendingItem::Draft(details)) = self.kept(ticket) else {
            refuse!(self.language(), persona::draft_expired, minutes = LIFETIME.as_secs() / 60);
        };
        Ok(details)
    }

    fn draft_failed(&self, failure: &Failure) -> Error {
        let language = self.language();
        Error::Refused(match failure {
            Failure::Model(_) | Failure::Cap(_) => {
                failure.reason(Timestamp::now()).explain(language, |time| self.format_time(time))
            }
            _ => say!(language, persona::draft_failed),
        })
    }
}
