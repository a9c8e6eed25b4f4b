//! A member's use of a command, menu, button or form, in one shape. `respond` has the ways to answer it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::value::RawValue;
use serenity::all::{InteractionId, InteractionType, Permissions};

use super::payload::{self, Channel, CommandOption, Ids, InteractionData, Message, Text, User, read, read_part};
use super::respond::Progress;
use super::{Discord, incoming};
use crate::app::event::{Attachment, IncomingMessage};
use crate::domain::{HubId, Language, MessageId, Place, Posted, ServerId, UserId};

/// <https://discord.com/developers/docs/reference#uploading-files>
const DEFAULT_UPLOAD_BYTES: usize = 10 << 20;

/// Has no `Debug`, because it holds a token.
pub struct Interaction {
    pub kind: InteractionKind,
    /// A command with its subcommand, such as `scene open`; a menu entry's name; a button's or form's custom id.
    pub path: String,
    pub place: Place,
    pub member: Member,
    pub language: Language,
    /// The most that one attached file may weigh here.
    pub upload_bytes: usize,
    pub(super) in_private_thread: bool,
    /// A command's options, or a form's fields.
    values: Vec<(String, Given)>,
    /// The name of the option that is being typed.
    focused: Option<String>,
    mentioned: Vec<User>,
    /// By id.
    files: HashMap<String, Box<RawValue>>,
    target: Option<Posted>,
    message: Option<Message>,
    pub(super) discord: Arc<Discord>,
    pub(super) id: InteractionId,
    pub(super) token: SecretString,
    pub(super) progress: Mutex<Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InteractionKind {
    Command,
    /// An entry of a message's menu.
    Menu,
    Autocomplete,
    Button,
    Form,
}

enum Given {
    /// Also the id of a channel, a member, a role or a file.
    Text(String),
    Integer(i64),
    Flag(bool),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub id: UserId,
    /// The display name.
    pub name: String,
    /// In this place, as Discord worked them out.
    pub permissions: Permissions,
    /// Without `@everyone`.
    pub roles: Vec<u64>,
}

impl Interaction {
    /// `None` for one from outside a server, or of a kind that we do not offer.
    pub(super) fn new(discord: &Arc<Discord>, raw: payload::Interaction) -> Option<Self> {
        let InteractionData { name, custom_id, options, components, target_id, mut resolved } = raw.data;
        let kind = match raw.kind {
            InteractionType::Command if target_id.is_some() => InteractionKind::Menu,
            InteractionType::Command => InteractionKind::Command,
            InteractionType::Autocomplete => InteractionKind::Autocomplete,
            InteractionType::Component => InteractionKind::Button,
            InteractionType::Modal => InteractionKind::Form,
            kind => {
                tracing::warn!(?kind, id = %raw.id, "An interaction of an unknown kind goes unanswered");
                return None;
            }
        };
        let (member, server) = (raw.member?, ServerId(raw.guild_id?.get()));
        discord.members.note_name(server, &member.user, member.nick.as_deref());
        let shown = target_id.as_ref().and_then(|id| resolved.messages.remove(id)).or(raw.message);
        let message: Option<Message> = shown.as_deref().and_then(read_part);
        // A menu or a button works even on a message that cannot be read.
        let target = target_id.and_then(|id| id.parse().ok()).or_else(|| Ids::of(shown.as_ref()?).id);
        let via = message.as_ref().and_then(|message| message.webhook_id).map(u64::from);
        let fields = components.iter().flatten().flat_map(|row| row.flattened());
        let fields = fields.filter_map(|it| Some((it.custom_id.clone()?, Given::Text(it.value.clone()?.0))));
        let mut interaction = Self {
            kind,
            path: custom_id.or(name).unwrap_or_default(),
            place: Place { server, hub: HubId(raw.channel_id.get()) },
            member: Member {
                id: UserId(member.user.id.get()),
                name: member.nick.as_deref().unwrap_or(member.user.display_name()).to_owned(),
                permissions: member.permissions,
                roles: member.roles.into_iter().map(u64::from).collect(),
            },
            language: Language::of_locale(&raw.locale),
            upload_bytes: raw.attachment_size_limit.unwrap_or(DEFAULT_UPLOAD_BYTES),
            in_private_thread: raw.channel.kind == Channel::PRIVATE_THREAD,
            values: fields.collect(),
            focused: None,
            mentioned: resolved.users.values().filter_map(|user| read_part(user)).collect(),
            files: resolved.attachments,
            target: target.map(|id| Posted { id: MessageId(id), via }),
            message,
            discord: Arc::clone(discord),
            id: raw.id,
            token: raw.token.into(),
            progress: Mutex::default(),
        };
        interaction.read_options(options);
        Some(interaction)
    }

    /// A text option or a form's field, trimmed. `None` if it was left out or blank.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.typed(name).map(str::trim).filter(|text| !text.is_empty())
    }

    /// A text option for a model or a name to look up. Typing `@` in one opens Discord's picker, which leaves markup.
    pub fn words(&self, name: &str) -> Option<String> {
        let text = self.text(name)?;
        Some(self.discord.plain(self.place, text, &self.mentioned).unwrap_or_else(|| text.to_owned()))
    }

    pub fn integer<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        let Given::Integer(integer) = *self.value(name)? else { return None };
        integer.try_into().ok()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        let Given::Flag(flag) = *self.value(name)? else { return None };
        Some(flag)
    }

    /// A channel or a category.
    pub fn channel(&self, name: &str) -> Option<HubId> {
        self.id_in(name).map(HubId)
    }

    pub fn user(&self, name: &str) -> Option<UserId> {
        self.id_in(name).map(UserId)
    }

    /// The id of whatever was picked in the option.
    pub fn id_in(&self, name: &str) -> Option<u64> {
        self.typed(name)?.parse().ok()
    }

    pub fn attachment(&self, name: &str) -> Option<Attachment> {
        Some(incoming::attachment(&read_part(self.files.get(self.typed(name)?)?)?))
    }

    /// The option being completed, and what has been typed of it.
    pub fn focused(&self) -> Option<(&str, &str)> {
        let name = self.focused.as_deref()?;
        Some((name, self.typed(name).unwrap_or_default()))
    }

    /// The message whose menu or button was used.
    pub fn target(&self) -> Option<Posted> {
        self.target
    }

    /// What that message says, unless it is a system message or cannot be read.
    pub fn target_heard(&self) -> Option<IncomingMessage> {
        self.discord.hear(self.place, self.message.as_ref()?)
    }

    fn value(&self, name: &str) -> Option<&Given> {
        self.values.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    fn typed(&self, name: &str) -> Option<&str> {
        let Given::Text(text) = self.value(name)? else { return None };
        Some(text)
    }

    fn read_options(&mut self, options: Option<Vec<CommandOption>>) {
        for CommandOption { name, value, options, focused } in options.into_iter().flatten() {
            if focused == Some(true) {
                self.focused = Some(name.clone());
            }
            if let Some(value) = value {
                let given = read(&value).map(Given::Integer).or_else(|| read(&value).map(Given::Flag));
                let given = given.or_else(|| read_part(&value).map(|Text(text)| Given::Text(text)));
                self.values.extend(given.map(|given| (name, given)));
            } else if focused != Some(true) {
                self.path.extend([" ", &name]);
                self.read_options(options);
            }
        }
    }
}
