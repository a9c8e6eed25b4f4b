//! A member's say over their own words in a server.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;

use super::commands::ForgetMember;
use super::{App, Caller, Result};
use crate::domain::{Language, Place, Privacy, ServerId, say};

impl App {
    pub async fn show_privacy(&self, server: ServerId, caller: &Caller) -> Result<String> {
        let language = caller.language;
        let traces = self.store.traces_of(server, caller.id).await?;
        let lines: u64 = traces.iter().map(|(_, lines)| lines).sum();
        let choice = if self.server(server).await?.privacy(caller.id).opted_out {
            say!(language, privacy::is_out)
        } else {
            say!(language, privacy::is_in)
        };
        let kept = match self.settings.retention {
            Some(retention) => say!(language, privacy::kept_for, days = retention.as_secs() / 86_400),
            None => say!(language, privacy::kept_for_good),
        };
        let persona_set = self.persona_set(server).await?;
        let chosen = persona_set.characters.iter().filter_map(|it| self.models.named(it.persona.model.as_deref()?));
        let embedder = self.models.embedder().filter(|it| !it.is_builtin()).map(|it| it.name());
        let models: BTreeSet<_> = chosen
            .chain([self.models.default_model()])
            .map(|it| it.name())
            .chain(embedder)
            .map(|name| format!("`{name}`"))
            .collect();
        let report =
            say!(language, privacy::show, lines, hubs = traces.len(), models = language.list(models), kept, choice);
        let mut own = self.list_player_characters(server, caller).await?;
        own.splice(0..0, (!own.is_empty()).then(|| say!(language, privacy::characters)));
        own.extend(self.list_own_personas(server, caller).await?);
        Ok([report].into_iter().chain(own).chain(self.operator_details(language)).collect::<Vec<_>>().join("\n"))
    }

    /// Erases the member's lines, the replies they set off and their roleplays, in every hub of the server, and their
    /// characters and proposals.
    pub async fn forget_member(self: &Arc<Self>, server: ServerId, caller: &Caller) -> Result<String> {
        self.erase_member(server, caller, false).await
    }

    /// Opting out forgets too: an opted-out member is never stored or quoted.
    pub async fn opt_out(self: &Arc<Self>, server: ServerId, caller: &Caller) -> Result<String> {
        Ok(say!(caller.language, privacy::opted_out, forgotten = self.erase_member(server, caller, true).await?))
    }

    async fn erase_member(self: &Arc<Self>, server: ServerId, caller: &Caller, opts_out: bool) -> Result<String> {
        let traces = self.store.traces_of(server, caller.id).await?;
        let hubs = || traces.iter().map(|(hub, _)| *hub).chain(self.router.awake(server)).collect::<BTreeSet<_>>();
        // The cut-off keeps the erased words from being read in again. Once it is saved, so is the promise to erase
        // them, which a hub keeps when it is next loaded if anything goes wrong below.
        let cut_off = |privacy: &mut Privacy| {
            privacy.cutoff = privacy.cutoff.max(caller.at);
            privacy.opted_out |= opts_out;
        };
        let loaded = self.server(server).await?;
        let turn = loaded.personas.changing.lock().await;
        let proposals = self.store.proposals(server).await?;
        loaded.promise_erasure(caller.id, &Vec::from_iter(hubs()), cut_off).await?;
        drop(turn);

        let erasing = hubs().into_iter().map(|hub| self.run_command(Place { server, hub }, ForgetMember(caller.id)));
        join_all(erasing).await.into_iter().collect::<Result<()>>()?;
        self.store.scrub().await?;
        for proposal in proposals.iter().filter(|proposal| proposal.creator == caller.id) {
            self.take_down(server, proposal).await;
        }
        Ok(say!(caller.language, privacy::forgotten, lines = traces.iter().map(|(_, lines)| lines).sum::<u64>()))
    }

    pub async fn opt_in(&self, server: ServerId, caller: &Caller) -> Result<String> {
        let opt_in = |privacy: &mut Privacy| {
            // What they said while they were out stays out.
            if std::mem::take(&mut privacy.opted_out) {
                privacy.cutoff = caller.at;
                privacy.reminded = false;
            }
        };
        self.server(server).await?.change_privacy(caller.id, opt_in).await?;
        Ok(say!(caller.language, privacy::opted_in))
    }

    /// How to reach the operator and read their policy, as far as they have said.
    pub fn operator_details(&self, language: Language) -> Vec<String> {
        let policy = self.settings.privacy_url.iter().map(|url| say!(language, privacy::policy, url));
        policy.chain(self.settings.contact.iter().map(|contact| say!(language, privacy::contact, contact))).collect()
    }
}
