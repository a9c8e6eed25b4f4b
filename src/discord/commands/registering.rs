//! Tells Discord which commands there are.

use serde_json::json;
use serenity::all::{CreateCommand, InstallationContext, InteractionContext};

use super::definitions;
use crate::app::blocking::off_thread;
use crate::app::frontend::FrontendError;
use crate::discord::Discord;
use crate::discord::rest::Route;

impl Discord {
    /// Replaces whatever was registered before. Commands that have not changed cost nothing.
    pub async fn register_commands(&self) -> Result<(), FrontendError> {
        let in_servers = |command: CreateCommand| {
            command.contexts(vec![InteractionContext::Guild]).integration_types(vec![InstallationContext::Guild])
        };
        // The gateway is connecting meanwhile, and would wait for this.
        let commands = off_thread(move || json!(definitions().into_iter().map(in_servers).collect::<Vec<_>>())).await;
        let route = Route::Commands { application_id: self.application.id };
        Ok(self.rest.put(route).json(&commands).send().await?)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// <https://discord.com/developers/docs/interactions/application-commands#application-command-object>
    fn check(entry: &Value) {
        for description in [&entry["description"], &entry["description_localizations"]["zh-CN"]] {
            assert!((1..=100).contains(&description.as_str().unwrap().chars().count()), "{description}");
        }
        let options = entry["options"].as_array().unwrap();
        assert!(options.is_sorted_by_key(|option| option["required"] != true), "{}", entry["name"]);
        options.iter().for_each(check);
    }

    #[test]
    fn descriptions_fit_in_both_languages_and_required_options_come_first() {
        let commands = json!(definitions());
        let slash: Vec<_> = commands.as_array().unwrap().iter().filter(|command| command["type"] != 3).collect();
        assert!(!slash.is_empty());
        slash.into_iter().for_each(check);
    }
}
