//! The part of `/teahouse doctor` that is the same on any front end: rules, cast, caps, models and tools.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::commands::ListCast;
use super::frontend::{Markup, Voice};
use super::ledger::Payer;
use super::library::EmbeddingError;
use super::model_caller::{Failure, ModelRequest};
use super::{App, Caller, Result};
use crate::domain::{Language, Place, Prompt, Purpose, Role, Timestamp, say};
use crate::engine::character::{Character, Fit};
use crate::llm::Model;

const TRIAL_BYTES: usize = 200;
const TRIAL_TIME: Duration = Duration::from_secs(45);

pub struct Diagnosis {
    pub cast: Vec<Voice>,
    /// Each names something that is wrong, and its fix.
    pub findings: Vec<String>,
}

impl App {
    pub async fn diagnose(self: &Arc<Self>, place: Place, caller: &Caller) -> Result<Diagnosis> {
        let (language, server) = (caller.language, self.server(place.server).await?);
        let cast = self.run_command(place, ListCast).await?;
        let mut findings = Vec::new();
        if !server.rules().permits(self.frontend.channel_info(place).await?.nesting(place.hub)) {
            findings.push(say!(language, scene::not_permitted));
        }
        findings.extend(server.scene(place.hub).left.then(|| say!(language, scene::away)));
        findings.extend(cast.is_empty().then(|| say!(language, scene::no_cast)));
        findings.extend(self.diagnose_log(&server, language).await?);
        if let Err(cap) = self.ledger.check(&Payer { server: server.clone(), member: Some(caller.id) }) {
            findings.push(say!(language, doctor::cap, reached = self.explain(place, &Failure::Cap(cap), language)));
        }
        findings.extend(self.try_models(place, Payer { server, member: None }, &cast, language).await);

        let default = self.models.default_model();
        findings.extend(default.is_builtin().then(|| say!(language, help::builtin)));
        for character in &cast {
            let (name, wanted) = (&character.persona.name, character.persona.model.as_deref());
            let named = wanted.and_then(|model| self.models.named(model));
            findings
                .extend(wanted.filter(|_| named.is_none()).map(|model| say!(language, doctor::no_model, name, model)));
            if character.card(named.unwrap_or(default).context_tokens()).1 == Fit::Clipped {
                findings.push(say!(language, doctor::card_clipped, name));
            }
        }
        findings.extend(self.diagnose_tools(place.server, &cast, language).await);
        Ok(Diagnosis { cast: cast.iter().map(|character| Voice::from(&**character)).collect(), findings })
    }

    /// Makes one tiny call to each model that this cast uses, since only that shows a key without credit.
    async fn try_models(&self, place: Place, payer: Payer, cast: &[Arc<Character>], language: Language) -> Vec<String> {
        let chosen = cast.iter().map(|character| character.persona.model.as_deref()).chain([None]);
        let models: BTreeMap<_, _> =
            chosen.map(|name| self.models.or_default(name)).map(|it| (it.name(), it)).collect();
        let question = say!(language, first_run::test_call);
        let try_model = async |model: &Arc<Model>| {
            let mut prompt = Prompt::new(question.clone());
            prompt.push(Role::User, &question);
            let request = ModelRequest {
                max_bytes: TRIAL_BYTES,
                ..ModelRequest::new(model.clone(), prompt, payer.clone(), Purpose::Doctor)
            };
            let cause = match tokio::time::timeout(TRIAL_TIME, self.model_caller.try_once(&request)).await {
                // A cap is a finding already.
                Ok(Ok(()) | Err(Failure::Cap(_))) => return None,
                Ok(Err(failure)) => self.explain(place, &failure, language),
                Err(_) => say!(language, doctor::no_answer, seconds = TRIAL_TIME.as_secs()),
            };
            Some(say!(language, doctor::model_fails, model = model.name(), cause))
        };
        let mut trials = Vec::new();
        for model in models.into_values() {
            trials.push(try_model(model));
        }
        let embedding = tokio::time::timeout(TRIAL_TIME, self.library.try_embedding(&payer, question.clone()));
        let (chat, embedding) = tokio::join!(join_all(trials), embedding);
        let cause = match embedding {
            Ok(Ok(()) | Err(EmbeddingError::Capped)) => None,
            Ok(Err(EmbeddingError::Model(error))) => Some(self.explain(place, &Failure::Model(error), language)),
            Err(_) => Some(say!(language, doctor::no_answer, seconds = TRIAL_TIME.as_secs())),
        };
        chat.into_iter().flatten().chain(cause.map(|cause| say!(language, doctor::embedding_fails, cause))).collect()
    }

    fn explain(&self, place: Place, failure: &Failure, language: Language) -> String {
        failure.reason(Timestamp::now()).explain(language, |time| self.markup(place.server, Markup::Time(time)))
    }
}
