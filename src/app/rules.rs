//! `/teahouse limits` and `/teahouse channels`. Each makes the changes given, if any, and states what holds now.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::commands::ObeyChannelRules;
use super::error::refuse;
use super::frontend::Markup;
use super::moderation::used;
use super::usage::grouped;
use super::{App, Caller, Result};
use crate::domain::{HubId, Language, MessageId, Place, ServerId, ServerRules, say};

/// Personas left alone must fall silent, whatever an admin asks for.
const LONGEST_CHAIN: u64 = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LimitChanges {
    /// Zero takes the admin's own limit away, leaving the operator's.
    pub daily_tokens: Option<u64>,
    pub member_share: Option<u64>,
    pub member_turns: Option<u64>,
    pub chain: Option<u64>,
    pub roleplays: Option<u64>,
}

impl App {
    pub async fn change_limits(&self, server: ServerId, changes: LimitChanges, caller: &Caller) -> Result<String> {
        let language = caller.language;
        if let Some(limit) = self.settings.daily_tokens.filter(|&limit| changes.daily_tokens > Some(limit)) {
            refuse!(language, rules::only_lower, limit = grouped(limit));
        }
        if changes.chain > Some(LONGEST_CHAIN) {
            refuse!(language, rules::chain_too_long, limit = LONGEST_CHAIN);
        }
        let server = self.server(server).await?;
        if changes != LimitChanges::default() {
            server.change_rules(|rules| changes.apply(rules)).await?;
            self.log_action(&server, caller.id, |language| changes.describe(language));
        }

        let (rules, limit) = (server.rules(), self.ledger.limit(&server));
        let daily = match limit {
            None => say!(language, rules::no_limit),
            Some(limit) if Some(limit) == self.settings.daily_tokens => {
                say!(language, rules::operators_limit, limit = grouped(limit))
            }
            Some(limit) => say!(language, rules::own_limit, limit = grouped(limit)),
        };
        let ServerRules { member_share, member_turns, chain, roleplays, .. } = *rules;
        Ok(say!(language, rules::limits, daily, member_share, member_turns, chain, roleplays))
    }

    pub async fn change_channels(
        self: &Arc<Self>,
        server: ServerId,
        [allow, deny]: [Option<HubId>; 2],
        caller: &Caller,
    ) -> Result<String> {
        let language = caller.language;
        if allow.is_some() && allow == deny {
            refuse!(language, rules::both_ways);
        }
        let (loaded, mention) = (self.server(server).await?, |hub| self.markup(server, Markup::Channel(hub)));
        if allow.or(deny).is_some() {
            loaded.change_rules(|rules| apply_channels(rules, allow, deny, caller.at)).await?;
            let options = [("allow", allow.map(mention)), ("deny", deny.map(mention))];
            self.log_action(&loaded, caller.id, |language| used("/teahouse channels", options, language));
            for hub in self.router.awake(server) {
                if let Err(error) = self.run_command(Place { server, hub }, ObeyChannelRules).await {
                    tracing::warn!(%hub, %error, "A hub could not be checked against the new channel rules");
                }
            }
        }

        let rules = loaded.rules();
        let list = |places: &BTreeSet<HubId>| language.list(places.iter().copied().map(mention));
        let mut parts = vec![match (rules.allowed.is_empty(), rules.denied.is_empty()) {
            (true, true) => say!(language, rules::everywhere),
            (true, false) => say!(language, rules::everywhere_but, denied = list(&rules.denied)),
            (false, true) => say!(language, rules::only, allowed = list(&rules.allowed)),
            (false, false) => {
                say!(language, rules::only_but, allowed = list(&rules.allowed), denied = list(&rules.denied))
            }
        }];
        parts.extend((!rules.allowed.is_empty()).then(|| say!(language, rules::how_to_unlist)));
        parts.extend(deny.map(|_| say!(language, rules::still_remembered)));
        Ok(parts.join("\n"))
    }
}

impl LimitChanges {
    fn describe(self, language: Language) -> String {
        let options = [
            ("daily_tokens", self.daily_tokens),
            ("member_share", self.member_share),
            ("member_turns", self.member_turns),
            ("chain", self.chain),
            ("roleplays", self.roleplays),
        ];
        used("/teahouse limits", options.map(|(name, value)| (name, value.map(grouped))), language)
    }

    fn apply(self, rules: &mut ServerRules) {
        if let Some(tokens) = self.daily_tokens {
            rules.daily_tokens = (tokens > 0).then_some(tokens);
        }
        rules.member_share = self.member_share.unwrap_or(rules.member_share).clamp(1, 100);
        for (count, change) in [
            (&mut rules.member_turns, self.member_turns.map(|turns| turns.max(1))),
            (&mut rules.chain, self.chain),
            (&mut rules.roleplays, self.roleplays),
        ] {
            *count = change.map_or(*count, |change| change.try_into().unwrap_or(u32::MAX));
        }
    }
}

/// Allowing what is denied only lifts the denial: listing it as well would shut every other channel.
fn apply_channels(rules: &mut ServerRules, allow: Option<HubId>, deny: Option<HubId>, at: MessageId) {
    rules.remember_channel_rules(at);
    if let Some(place) = allow
        && !rules.denied.remove(&place)
    {
        rules.allowed.insert(place);
    }
    if let Some(place) = deny {
        rules.allowed.remove(&place);
        rules.denied.insert(place);
    }
}
