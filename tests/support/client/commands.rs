//! Running commands. As in a real client, only what the bot registered can be sent, and only by whom it allows.

use serde_json::{Value, json};
use serenity::all::Permissions;

use super::super::discord::{Message, World};
use super::{Invocation, Person};

const COMMAND: u8 = 2;
const AUTOCOMPLETE: u8 = 4;

impl Person {
    /// Types a command as one would: `/persona add name:Ada prompt:You are Ada.` A channel, role, user or file is its id.
    pub fn runs(&self, line: &str) -> Invocation {
        let data = self.change(|world| self.command_data(world, line, false));
        self.interacts(COMMAND, line, data, None)
    }

    /// Stops typing in the last option of `line`.
    pub fn completes(&self, line: &str) -> Invocation {
        let data = self.change(|world| self.command_data(world, line, true));
        self.interacts(AUTOCOMPLETE, line, data, None)
    }

    /// Chooses an entry under Apps in a message's menu.
    pub fn uses_menu(&self, name: &str, on: &Message) -> Invocation {
        let data = self.change(|world| {
            let command = self.offered(world, name, 3);
            let (id, target) = (on.id.to_string(), world.message_json(&world.channels[&on.channel].messages[&on.id]));
            json!({"id": command["id"], "name": name, "type": 3, "target_id": id, "resolved": {"messages": {&id: target}}})
        });
        self.interacts(COMMAND, name, data, None)
    }

    /// Whether their client offers this command (`/persona`) or menu entry (`Edit`).
    pub fn can_run(&self, name: &str) -> bool {
        let world = self.room.discord.world();
        world.commands.iter().any(|it| it["name"] == name.trim_start_matches('/') && self.may_use(&world, it))
    }

    fn may_use(&self, world: &World, command: &Value) -> bool {
        let channel = &world.channels[&self.room.id];
        let Some(guild) = channel.guild else {
            return command["contexts"].as_array().is_none_or(|contexts| contexts.contains(&1.into()));
        };
        let held = world.permissions_in(channel.id, self.id);
        let allowed = match command["default_member_permissions"].as_str() {
            None => true,
            Some("0") => held.administrator(),
            Some(bits) => held.contains(Permissions::from_bits_truncate(bits.parse().unwrap())),
        };
        held.use_application_commands() && !channel.is_archived() && (allowed || world.guilds[&guild].commands_open)
    }

    fn offered<'a>(&self, world: &'a World, name: &str, kind: u8) -> &'a Value {
        let command = world.commands.iter().find(|command| command["name"] == name && command["type"] == kind);
        let command = command.unwrap_or_else(|| panic!("the bot has not registered {name}"));
        assert!(self.may_use(world, command), "Discord does not offer {name} to this person here");
        command
    }

    fn command_data(&self, world: &World, line: &str, completing: bool) -> Value {
        let (name, mut rest) = first_word(line.strip_prefix('/').expect("a command starts with a slash"));
        let command = self.offered(world, name, 1);
        let mut path = vec![command];
        while options(path[path.len() - 1]).iter().any(|option| matches!(option["type"].as_u64(), Some(1 | 2))) {
            let (chosen, after) = first_word(rest);
            let branch = options(path[path.len() - 1]).iter().find(|option| option["name"] == chosen);
            path.push(branch.unwrap_or_else(|| panic!("/{name} has no subcommand {chosen:?}")));
            rest = after;
        }
        let declared = options(path[path.len() - 1]);
        let given = split_options(declared, rest);
        for option in declared.iter().filter(|option| option["required"] == true && !completing) {
            assert!(given.iter().any(|(it, _)| *it == option), "{line} lacks the required {}", option["name"]);
        }
        let (mut resolved, mut sent) = (Value::Null, Vec::new());
        for (index, (option, text)) in given.iter().enumerate() {
            let mut entry = json!({"name": option["name"], "type": option["type"]});
            if completing && index + 1 == given.len() {
                assert_eq!(option["autocomplete"], true, "{} does not autocomplete", option["name"]);
                (entry["value"], entry["focused"]) = (json!(text), true.into());
            } else {
                entry["value"] = self.option_value(world, option, text, &mut resolved);
            }
            sent.push(entry);
        }
        for branch in path[1..].iter().rev() {
            sent = vec![json!({"name": branch["name"], "type": branch["type"], "options": sent})];
        }
        let mut data = json!({"id": command["id"], "name": name, "type": 1, "options": sent});
        if !resolved.is_null() {
            data["resolved"] = resolved;
        }
        data
    }

    fn option_value(&self, world: &World, option: &Value, text: &str, resolved: &mut Value) -> Value {
        let name = &option["name"];
        let within = |amount: f64, least: &str, most: &str| {
            let fits = option[least].as_f64().is_none_or(|least| amount >= least)
                && option[most].as_f64().is_none_or(|most| amount <= most);
            assert!(fits, "Discord would not send {text:?} as {name}");
        };
        let id = || text.parse::<u64>().unwrap_or_else(|_| panic!("{name} takes an id"));
        let guild = || &world.guilds[&world.channels[&self.room.id].guild.unwrap()];
        let mut value = json!(text);
        match option["type"].as_u64().unwrap() {
            3 => {
                let length = u32::try_from(text.chars().count()).unwrap();
                assert!((1..=6000).contains(&length), "{name} takes 1 to 6000 characters");
                within(length.into(), "min_length", "max_length");
                for user in world.users.values().filter(|user| text.contains(&format!("<@{}>", user.id))) {
                    resolved["users"][user.id.to_string()] = user.json();
                }
            }
            kind @ (4 | 10) => {
                value =
                    if kind == 4 { json!(text.parse::<i64>().unwrap()) } else { json!(text.parse::<f64>().unwrap()) };
                within(value.as_f64().unwrap(), "min_value", "max_value");
            }
            5 => value = text.parse::<bool>().unwrap().into(),
            7 => {
                let mut channel = world.channel_json(id());
                let kinds = option["channel_types"].as_array().filter(|kinds| !kinds.is_empty());
                assert!(kinds.is_none_or(|kinds| kinds.contains(&channel["type"])), "{name} takes no such channel");
                channel["permissions"] = world.permissions_in(id(), self.id).bits().to_string().into();
                resolved["channels"][text] = channel;
            }
            11 => resolved["attachments"][text] = world.file_json(&world.files[&id()]),
            8 | 9 if guild().roles.contains_key(&id()) => resolved["roles"][text] = guild().roles[&id()].json(),
            _ => {
                resolved["users"][text] = world.users[&id()].json();
                resolved["members"][text] = world.partial_member_json(guild().id, id());
            }
        }
        let choices = option["choices"].as_array().filter(|choices| !choices.is_empty());
        assert!(choices.is_none_or(|all| all.iter().any(|it| it["value"] == value)), "{name} offers no {text:?}");
        value
    }
}

fn options(item: &Value) -> &[Value] {
    item["options"].as_array().map_or(&[], Vec::as_slice)
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// A value runs up to the next word that starts with the name of an unused option and a colon.
fn split_options<'a>(declared: &'a [Value], text: &str) -> Vec<(&'a Value, String)> {
    let mut given: Vec<(&Value, String)> = Vec::new();
    for word in text.split_inclusive(' ') {
        let (name, start) = word.split_once(':').unwrap_or_default();
        match declared.iter().find(|option| option["name"] == name && given.iter().all(|(it, _)| it != option)) {
            Some(option) => given.push((option, start.into())),
            None => given.last_mut().unwrap_or_else(|| panic!("{word:?} names no option")).1.push_str(word),
        }
    }
    given.into_iter().map(|(option, value)| (option, value.trim().into())).collect()
}
