//! `/teahouse moderation`. It makes the changes given, if any, and states what holds now.

use std::sync::Arc;

use super::error::refuse;
use super::frontend::Markup;
use super::server::Server;
use super::{App, Caller, Result};
use crate::domain::quoting::inline_code;
use crate::domain::{HubId, Language, LogChannel, Moderation, Place, ServerId, UserId, say};
use crate::engine::forbidden::{Forbidden, can_be_listed};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModerationChanges {
    /// `Some(None)` switches it off.
    #[expect(clippy::option_option, reason = "left alone, switched off, or set")]
    pub log: Option<Option<HubId>>,
    /// The whole list, with commas. `none` empties it.
    pub words: Option<String>,
    pub links: Option<bool>,
    pub block: Option<UserId>,
    pub unblock: Option<UserId>,
    #[expect(clippy::option_option, reason = "left alone, switched off, or set")]
    pub creators: Option<Option<u64>>,
}

impl App {
    pub async fn change_moderation(
        self: &Arc<Self>,
        server: ServerId,
        changes: ModerationChanges,
        caller: &Caller,
    ) -> Result<String> {
        let (server, language) = (self.server(server).await?, caller.language);
        let words = changes.words.as_deref().map(|typed| parse_words(typed, language)).transpose()?;
        match changes.block {
            Some(member) if member == caller.id => refuse!(language, moderation::blocks_self),
            Some(member) if changes.unblock == Some(member) => refuse!(language, moderation::both_ways),
            _ => {}
        }
        if let Some(Some(hub)) = changes.log
            && !self.can_post_in(Place { server: server.id, hub }).await?
        {
            refuse!(language, moderation::cannot_post_there, channel = self.markup(server.id, Markup::Channel(hub)));
        }

        let before = server.rules().moderation.clone();
        // What they said while they were blocked is never read in later.
        if let Some(member) = changes.unblock.filter(|member| before.blocked.contains(member)) {
            server.change_privacy(member, |privacy| privacy.cutoff = privacy.cutoff.max(caller.at)).await?;
        }
        if changes != ModerationChanges::default() {
            let log_change =
                || self.log_action(&server, caller.id, |language| self.describe(&server, &changes, language));
            // A log that is moved or switched off says so in its last entry.
            if changes.log.is_some_and(|new| new != before.log.map(|log| log.channel)) {
                log_change();
            }
            server.change_rules(|rules| changes.apply(&mut rules.moderation, words, language)).await?;
            log_change();
        }
        if changes.log.is_some() {
            self.ask_for_approvals(&server, true).await?;
        }
        self.show_moderation(&server, language).await
    }

    pub async fn is_blocked(&self, server: ServerId, member: UserId) -> Result<bool> {
        Ok(self.server(server).await?.rules().moderation.blocked.contains(&member))
    }

    /// The role whose members may make personas. That is off without a log channel to approve them in.
    pub async fn creators_role(&self, server: ServerId) -> Result<Option<u64>> {
        let moderation = &self.server(server).await?.rules().moderation;
        Ok(moderation.log.and(moderation.creators))
    }

    /// For what a front end shows by itself of a model's words, such as a thread's name.
    pub async fn forbidden(&self, server: ServerId) -> Result<Arc<Forbidden>> {
        Ok(self.server(server).await?.forbidden())
    }

    async fn show_moderation(&self, server: &Server, language: Language) -> Result<String> {
        let Moderation { log, words, forbids_links, blocked, creators } = server.rules().moderation.clone();
        let markup = |markup| self.markup(server.id, markup);
        let waiting = self.store.proposals(server.id).await?.len();
        let or_none = |text: String| if text.is_empty() { say!(language, moderation::none) } else { text };
        let mut parts = vec![say!(
            language,
            moderation::settings,
            log = or_none(language.list(log.map(|log| markup(Markup::Channel(log.channel))))),
            links =
                if forbids_links { say!(language, moderation::forbidden) } else { say!(language, moderation::allowed) },
            creators = or_none(language.list(creators.map(|role| markup(Markup::Role(role))))),
            waiting,
            blocked = or_none(language.list(blocked.iter().map(|&member| markup(Markup::Person(member))))),
            words = if words.is_empty() { or_none(String::new()) } else { inline_code(&words.join(", ")) },
        )];
        parts.extend((creators.is_some() && log.is_none()).then(|| say!(language, moderation::creators_need_a_log)));
        parts.extend(self.diagnose_log(server, language).await?);
        Ok(parts.join("\n"))
    }

    /// The listed words are not repeated.
    fn describe(&self, server: &Server, changes: &ModerationChanges, language: Language) -> String {
        let (markup, off) = (|markup| self.markup(server.id, markup), || say!(language, moderation::none));
        let settings = [
            ("log", changes.log.map(|log| log.map_or_else(off, |hub| markup(Markup::Channel(hub))))),
            ("words", changes.words.as_ref().map(|_| "…".to_owned())),
            ("links", changes.links.map(|links| links.to_string())),
            ("block", changes.block.map(|member| markup(Markup::Person(member)))),
            ("unblock", changes.unblock.map(|member| markup(Markup::Person(member)))),
            ("creators", changes.creators.map(|role| role.map_or_else(off, |role| markup(Markup::Role(role))))),
        ];
        used("/teahouse moderation", settings, language)
    }
}

/// A command with the options that were given, for the log.
pub(super) fn used<const N: usize>(command: &str, options: [(&str, Option<String>); N], language: Language) -> String {
    let given = options.into_iter().filter_map(|(name, value)| Some(format!("`{name}` {}", value?)));
    say!(language, moderation::used, command, options = language.list(given))
}

impl ModerationChanges {
    fn apply(&self, moderation: &mut Moderation, words: Option<Vec<String>>, language: Language) {
        if let Some(log) = self.log {
            moderation.log = log.map(|channel| LogChannel { channel, language });
        }
        if let Some(words) = words {
            moderation.words = words;
        }
        moderation.forbids_links = self.links.map_or(moderation.forbids_links, |allowed| !allowed);
        moderation.blocked.extend(self.block);
        moderation.blocked.retain(|&member| Some(member) != self.unblock);
        moderation.creators = self.creators.unwrap_or(moderation.creators);
    }
}

fn parse_words(typed: &str, language: Language) -> Result<Vec<String>> {
    let mut words: Vec<String> = Vec::new();
    if typed.eq_ignore_ascii_case("none") {
        return Ok(words);
    }
    let entries = typed.split([',', '，', '、', ';', '；', '\n']);
    for word in entries.map(|word| word.trim().trim_matches(['"', '“', '”'])).filter(|word| !word.is_empty()) {
        if !can_be_listed(word) {
            refuse!(language, moderation::not_a_word, word = inline_code(word));
        }
        words.extend((!words.iter().any(|known| known == word)).then(|| word.to_owned()));
    }
    Ok(words)
}
