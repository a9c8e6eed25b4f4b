//! The record of one persona being called on: why, how far the answer got, and how it ended.
//!
//! It is saved before anything is sent, which is what lets a restart answer exactly once. `Why?` reads it too.

use serde::{Deserialize, Serialize};

use super::limits::clip;
use super::{CallLog, FailureReason, MessageId, Name, PersonaId, Posted, Sources, ToolEffects, Usage, UserId};

/// As much of what was cut from a reply as `Why?` shows.
const CUT_CHARS: usize = 600;

/// A persona being asked to speak: an entry on the speak list. `line` and `persona` together identify it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnRequest {
    pub persona: PersonaId,
    pub line: MessageId,
    /// Later lines that the same answer covers.
    pub also: Vec<MessageId>,
    pub cause: Cause,
    /// The member who set it off.
    pub owner: UserId,
    /// The line at the start of its chain.
    pub root: MessageId,
    /// How many turns personas had set off in that chain, this one included.
    pub depth: u32,
    /// Its order of arrival on the speak list.
    pub ticket: u64,
    pub redo: Option<Redo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Mention,
    Reply,
    BotMention,
    Follow,
    /// Its name was said, with no `@`.
    Name,
    /// The line addressed nobody, and the program picked who may react.
    Lively,
    Persona,
    Rotation,
    /// Fixed words, with no model call: a greeting, or `Host`.
    Script(String),
    /// A step of a roleplay or a panel.
    #[serde(rename = "roleplay")]
    Team,
}

/// A `Reroll` of the line that a request got before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Redo {
    pub line: MessageId,
    pub by: UserId,
}

impl TurnRequest {
    pub fn new(persona: PersonaId, line: MessageId, cause: Cause, owner: UserId) -> Self {
        Self { persona, line, also: Vec::new(), cause, owner, root: line, depth: 0, ticket: 0, redo: None }
    }

    /// The lines it answers, oldest first.
    pub fn lines(&self) -> impl Iterator<Item = MessageId> {
        std::iter::once(self.line).chain(self.also.iter().copied())
    }

    /// Whose tokens it uses, and whose the turns that it sets off are.
    pub fn payer(&self) -> UserId {
        self.redo.map_or(self.owner, |redo| redo.by)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.line, &self.persona) == (other.line, &other.persona)
    }

    /// Whether `line` is what the persona answers or reacts to.
    pub fn has_question(&self) -> bool {
        self.is_from_person() || matches!(self.cause, Cause::Persona | Cause::Lively)
    }

    /// Nobody is waiting for it, so the persona may decline. A reroll is asked for.
    pub fn is_unasked(&self) -> bool {
        self.cause == Cause::Lively && self.redo.is_none()
    }

    pub fn is_from_person(&self) -> bool {
        matches!(self.cause, Cause::Mention | Cause::Reply | Cause::BotMention | Cause::Follow | Cause::Name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    #[serde(rename = "call")]
    pub request: TurnRequest,
    pub state: TurnState,
    /// The newest message known before the first send. Whatever this persona posted after it belongs to this turn.
    pub after: MessageId,
    pub messages: Vec<Posted>,
    pub model: Option<String>,
    pub usage: Usage,
    /// The labels of the lore entries that were in the prompt.
    pub lore: Vec<String>,
    pub edited_by: Option<UserId>,
    /// The name that its messages were posted under, by which they can be found again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Name>,
    /// It was stopped, and will have this outcome once its messages have been seen to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Outcome>,
    /// Lines that the model wrote for other speakers, which were cut from the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<String>,
    #[serde(default, skip_serializing_if = "ToolEffects::is_empty")]
    pub tools: ToolEffects,
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
    /// Those of the answer that a reroll replaces, in case it fails and that answer stays.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub replaced_sources: Sources,
    /// It has a column of its own, so that it can be erased without the rest.
    #[serde(skip)]
    pub calls: CallLog,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    Queued,
    /// A message may be on its way.
    Sending,
    /// `messages` show part of the answer.
    Shown,
    Done(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered,
    /// The answer to an earlier line covers this one.
    Merged,
    Failure(FailureReason),
    /// A failure as older versions stored it: the explanation that the room was given.
    Failed(String),
    Stopped,
    /// The persona was not asked, and had nothing to say.
    Passed,
    /// The calling line was deleted or rerolled.
    Withdrawn,
    Busy,
    TooMany,
    TooFast,
    TooOld,
    ChainLimit,
    NotInCast,
    CannotSpeak,
    RoleplayRunning,
}

impl Turn {
    pub fn new(request: TurnRequest, state: TurnState) -> Self {
        Self {
            request,
            state,
            after: MessageId::default(),
            messages: Vec::new(),
            model: None,
            usage: Usage::default(),
            lore: Vec::new(),
            edited_by: None,
            speaker: None,
            ending: None,
            cut: None,
            tools: ToolEffects::default(),
            sources: Sources::default(),
            replaced_sources: Sources::default(),
            calls: CallLog::default(),
        }
    }

    /// It has left the floor until one of its calls is allowed or denied.
    pub fn is_paused(&self) -> bool {
        self.state == TurnState::Queued && self.calls.awaiting().is_some()
    }

    /// Whether a tool or a document may have dictated an address to it, or to the answer that it rerolls.
    pub fn has_read_outside_text(&self) -> bool {
        self.tools.were_used || !self.sources.is_empty() || !self.replaced_sources.is_empty()
    }

    pub fn note_cut(&mut self, cut: &str) {
        self.cut = Some(clip(cut.trim(), CUT_CHARS)).filter(|cut| !cut.is_empty());
    }
}
