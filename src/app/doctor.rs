//! The part of `/teahouse doctor` that is the same on any front end: rules, cast, caps, models and tools.

use std::sync::Arc;

use super::commands::ListCast;
use super::frontend::{Markup, Voice};
use super::ledger::Payer;
use super::model_caller::Failure;
use super::{App, Caller, Result};
use crate::domain::{Place, Timestamp, say};
use crate::engine::character::Fit;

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
        if let Err(cap) = self.ledger.check(&Payer { server, member: Some(caller.id) }) {
            let format_time = |time| self.frontend.format_markup(place, Markup::Time(time)).unwrap_or_default();
            let reached = Failure::Cap(cap).reason(Timestamp::now()).explain(language, format_time);
            findings.push(say!(language, doctor::cap, reached));
        }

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
}
