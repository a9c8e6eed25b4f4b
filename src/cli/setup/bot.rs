//! The Discord steps of `setup`: the token, the intent, the invitation and the servers to serve.

use std::collections::BTreeSet;

use super::dialogue::{Dialogue, numbered};
use super::save;
use crate::cli::print;
use crate::discord::{self, Application, Settings};
use crate::domain::{Env, ServerId};

const PORTAL: &str = "  1. Open https://discord.com/developers/applications and choose New Application.
  2. On its Bot page, under Privileged Gateway Intents, turn on Message Content Intent, and save.
  3. On the same page, choose Reset Token, and copy the token.
";
/// Discord's ids count milliseconds from bit 22 up, so anything smaller is a mistyped list number.
const SMALLEST_ID: u64 = 1 << 22;

pub struct Bot {
    settings: Settings,
    pub application: Application,
}

/// `None` if the operator goes on without Discord.
pub async fn log_in(dialogue: &mut Dialogue, env: &Env) -> anyhow::Result<Option<Bot>> {
    print(PORTAL);
    let mut token = env.text("DISCORD_TOKEN").map(String::from);
    let (token, mut bot) = loop {
        let question = "Bot token, or `skip` to use only the terminal";
        let Some(answer) = dialogue.secret(question, token.as_deref())? else { continue };
        if answer.eq_ignore_ascii_case("skip") {
            return Ok(None);
        }
        // The last step writes the servers, so a mistake in them must not stop this one.
        let trial = env.clone().with("DISCORD_TOKEN", &answer).with("DISCORD_GUILDS", "");
        match Settings::from_env(&trial) {
            Ok(settings) => match discord::inspect(&settings).await {
                Ok(found) => break (answer, Bot { settings, application: found.application }),
                Err(discord::StartError::WrongToken) => {
                    print("Discord does not accept that token. It is on the Bot page, and is not the client secret.");
                }
                Err(error) => {
                    print(&error.to_string());
                    token = Some(answer);
                }
            },
            Err(error) if error.name() == "DISCORD_TOKEN" => print("That is not a token. Copy it again."),
            Err(error) => return Err(error.into()),
        }
    };
    print(&format!("Discord knows this bot as {}.", bot.application.name));
    save(env, &vec![("DISCORD_TOKEN", token)])?;
    bot.wait_for_intent(dialogue).await?;
    Ok(Some(bot))
}

impl Bot {
    pub async fn choose_servers(&self, dialogue: &mut Dialogue, env: &Env) -> anyhow::Result<()> {
        print(&format!("Open this link to invite the bot to your server:\n\n{}\n", self.application.invite_link()));
        let current = env.text("DISCORD_GUILDS");
        let Some(servers) = self.wait_for_servers(dialogue).await? else {
            if current.is_none() && self.application.public {
                print("Warning: until DISCORD_GUILDS is set, anybody can invite the bot and spend your tokens.");
            }
            return Ok(());
        };
        for (index, (id, name)) in servers.iter().enumerate() {
            print(&format!("{:>4}. {name} ({id})", index + 1));
        }
        print("The bot answers only in the servers you choose, so that strangers cannot spend your tokens.");
        let question = "Numbers or ids with commas, `all` of these, or `any` server that ever invites it";
        let is_whole = servers.len() < discord::LISTED_SERVERS;
        if !is_whole {
            print("The bot may be in more servers than Discord has listed here, and `all` would leave those out.");
        }
        loop {
            let answer = dialogue.require(question, current.or(is_whole.then_some("all")))?;
            match server_list(&answer, &servers) {
                Some(list) => return save(env, &vec![("DISCORD_GUILDS", list)]),
                None => print(&format!("Type numbers from 1 to {}, or servers' ids.", servers.len())),
            }
        }
    }

    async fn wait_for_intent(&mut self, dialogue: &mut Dialogue) -> anyhow::Result<()> {
        while self.application.check_intent().is_err() {
            print(&format!(
                "Message Content Intent is off, and the bot cannot start without it. Turn it on and save, at\n{}",
                self.application.portal_link()
            ));
            if !is_ready(dialogue, "Press Enter to check again")? {
                return Ok(());
            }
            match discord::inspect(&self.settings).await {
                Ok(found) => self.application = found.application,
                Err(error) => print(&error.to_string()),
            }
        }
        print("Message Content Intent is on.");
        Ok(())
    }

    async fn wait_for_servers(&self, dialogue: &mut Dialogue) -> anyhow::Result<Option<Vec<(ServerId, String)>>> {
        while is_ready(dialogue, "Press Enter once it has joined")? {
            match discord::inspect(&self.settings).await {
                Ok(found) if found.servers.is_empty() => print("The bot is in no server yet."),
                Ok(found) => return Ok(Some(found.servers)),
                Err(error) => print(&error.to_string()),
            }
        }
        Ok(None)
    }
}

fn is_ready(dialogue: &mut Dialogue, question: &str) -> anyhow::Result<bool> {
    Ok(!dialogue.ask(&format!("{question}, or type `skip`"))?.eq_ignore_ascii_case("skip"))
}

/// The value of `DISCORD_GUILDS` that `answer` asks for.
fn server_list(answer: &str, servers: &[(ServerId, String)]) -> Option<String> {
    let one = |word: &str| match numbered(word, servers.len()) {
        Some(index) => Some(servers[index].0),
        None => word.parse().ok().filter(|&id| id >= SMALLEST_ID).map(ServerId),
    };
    let chosen: BTreeSet<_> = match answer.to_ascii_lowercase().as_str() {
        "any" => return Some(String::new()),
        "all" => servers.iter().map(|&(id, _)| id).collect(),
        list => list.split([',', '，', ' ']).filter(|word| !word.is_empty()).map(one).collect::<Option<_>>()?,
    };
    (!chosen.is_empty()).then(|| chosen.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_are_chosen_by_number_or_id() {
        let servers = [(ServerId(70_000_000), String::new()), (ServerId(80_000_000), String::new())];
        let list = |answer| server_list(answer, &servers);
        assert_eq!(list("2, 90000000，2").unwrap(), "80000000,90000000");
        assert_eq!(list("ALL").unwrap(), "70000000,80000000");
        assert_eq!(list("any").unwrap(), "");
        assert_eq!(["3", "0", ",", "1,mine"].map(list), [None, None, None, None]);
    }
}
