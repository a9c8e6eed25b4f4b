//! What can be asked of a hub. Each command is a type, which a front end hands to `App::run_command`.

mod corrections;
mod scene;
mod team;
mod tools;
mod upkeep;
mod why;

pub use self::corrections::{Correct, FindLine, LatestLine, PendingCorrection, Reroll};
pub use self::scene::{
    ChangeCast, CloseFloor, DescribeCast, Follow, Leave, NewScene, OpenFloor, SetMemory, SetMode, Stop,
};
pub use self::team::{AdmitTeam, Format, PressButton, RoleplayOptions, StartTeam, TeamEnding, TeamRequest};
pub use self::tools::{CorrectSheet, DecideCall, Listen, ReadSheets};
pub use self::upkeep::{EraseHub, Expire, FloorIsOpen, ForgetMember, ListCast, ObeyChannelRules, WaitForQuiet};
pub use self::why::Why;
use super::context::Context;
use super::job::Job;
use super::journal::Reply;
use super::parts::Parts;
use crate::app::Result;

/// A command runs after the events that came before it, and is answered once its changes are saved.
pub trait Command: Send + 'static {
    type Answer: Send + 'static;

    /// Whether it reads `Context::channel`. One that does not works even while Discord is out of reach.
    const USES_CHANNEL: bool = true;

    /// The next thing to fetch before it can run, if there is any.
    fn needs(&self, _parts: &Parts, _cx: &Context<'_>) -> Option<Job> {
        None
    }

    /// A refusal must come before any change.
    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<Self::Answer>;
}

/// A command together with the way to answer it. [`Correct`] and [`WaitForQuiet`], which answer later, implement this
/// themselves.
pub trait Request: Send {
    fn uses_channel(&self) -> bool;
    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job>;
    fn run(self: Box<Self>, parts: &mut Parts, waiting: &mut Waiting, cx: &Context<'_>);
}

/// The commands that have been run and are still to be answered.
#[derive(Default)]
pub struct Waiting {
    pub corrections: Vec<PendingCorrection>,
    pub for_quiet: Vec<Reply<()>>,
}

impl<C: Command> Request for (C, Reply<C::Answer>) {
    fn uses_channel(&self) -> bool {
        C::USES_CHANNEL
    }

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        self.0.needs(parts, cx)
    }

    fn run(self: Box<Self>, parts: &mut Parts, _: &mut Waiting, cx: &Context<'_>) {
        let (command, reply) = *self;
        let answer = command.run(parts, cx);
        parts.room.journal.reply(reply, answer);
    }
}
