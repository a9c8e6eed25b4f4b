//! Ordinary talk in a hub: who is asked to speak, whose turn it is, and what each is prompted with.

mod addressing;
mod admission;
mod ending;
mod prompting;
mod provider_refusal;
mod reacting;
mod unrecorded;

use serde::{Deserialize, Serialize};

pub use self::addressing::is_for_a_person;
use self::prompting::Material;
use self::provider_refusal::LeftOut;
use super::context::Context;
use super::job::Target;
use super::participants::{Participants, host};
use super::room::Room;
use super::turns::{Keep, Owner, TurnId, Turns, Unfinished};
use crate::app::ledger::Cap;
use crate::app::model_caller::Failure;
use crate::domain::limits::{ANSWERED_WITHIN, MESSAGES_PER_REPLY};
use crate::domain::{
    Cause, FailureReason, MessageId, Outcome, PersonaId, Timestamp, Turn, TurnRequest, TurnState, UserId, say,
};
use crate::engine::floor::{self, Closure, Floor, Next, OpenFloor};
use crate::engine::lively::{self, Lively};

/// Deleting one line after another must not keep a persona from ever answering.
const RESTARTS_FOR_ERASURES: u32 = 5;

pub struct Chat {
    floor: Floor,
    lively: Lively,
    /// The turn that has the floor.
    answering: Option<Answering>,
    /// The members who have yet to be told that the hub is busy, each with the line that was refused.
    to_tell_busy: Vec<(MessageId, String)>,
    /// The members who were told so lately, and when.
    told_busy: Vec<(UserId, Timestamp)>,
    /// The last failure that the room was told of, with the line at the start of its chain.
    last_failure: Option<(MessageId, FailureReason)>,
    caps_told: Vec<CapTold>,
    /// The line that was last made from a reply of which the database had no record.
    last_unrecorded: Option<MessageId>,
}

/// That on this UTC day the room was told of this cap, in answer to this member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CapTold(u64, Cap, #[serde(default, skip_serializing_if = "Option::is_none")] Option<UserId>);

struct Answering {
    turn: TurnId,
    /// It had begun before the hub was last loaded.
    is_resumed: bool,
    material: Material,
    left_out: LeftOut,
    failure: Option<Failure>,
}

impl Chat {
    pub fn new(
        cx: &Context<'_>,
        open_floor: Option<OpenFloor>,
        caps_told: Vec<CapTold>,
        last_unasked_turn: Option<Timestamp>,
    ) -> Self {
        Self {
            floor: Floor::new(cx.env.time_to_speak(), open_floor),
            lively: Lively::new(last_unasked_turn),
            answering: None,
            to_tell_busy: Vec::new(),
            told_busy: Vec::new(),
            last_failure: None,
            caps_told,
            last_unrecorded: None,
        }
    }

    /// Puts a stored turn back on the speak list.
    pub fn restore(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, unfinished: Unfinished) {
        let (request, has_begun) = (&unfinished.turn.request, unfinished.turn.state != TurnState::Queued);
        if !has_begun && !unfinished.turn.calls.rounds.is_empty() {
            self.floor.restore_paused(request.clone());
            if !unfinished.turn.is_paused() {
                self.floor.resume(request.ticket);
            }
            return turns.keep(unfinished);
        }
        let has_messages = has_begun || request.redo.is_some();
        if !has_messages && is_too_old(cx, request) {
            return decline(room, unfinished.turn.request, Outcome::TooOld);
        }
        self.floor.restore(request.clone(), has_begun);
        if has_messages {
            turns.keep(unfinished);
        }
    }

    /// Lets the turn whose call has this number go on. Returns whether there was one.
    pub fn resume(&mut self, room: &mut Room, turns: &mut Turns, number: u64, denial: Option<String>) -> bool {
        let Some(request) = turns.settle_approval(room, number, denial) else { return false };
        // A team takes its own turn up again.
        if request.cause != Cause::Team {
            self.floor.resume(request.ticket);
        }
        true
    }

    pub fn open_floor(&self) -> Option<&OpenFloor> {
        self.floor.open_floor()
    }

    pub fn caps_told(&self) -> &[CapTold] {
        &self.caps_told
    }

    /// Somebody is speaking or waiting to, or the floor is open.
    pub fn is_busy(&self) -> bool {
        self.floor.is_busy()
    }

    pub fn speaking(&self) -> Option<&TurnRequest> {
        self.floor.speaking()
    }

    pub fn note_typing(&mut self, now: Timestamp) {
        self.floor.person_typing(now);
        self.lively.person_typing(now);
    }

    /// Gives the floor to the next persona. Returns the time to try again, if people have the floor until then.
    pub fn begin_next(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        participants: &Participants,
    ) -> Option<Timestamp> {
        let cast: Vec<_> = participants.cast.iter().map(|character| character.id.clone()).collect();
        loop {
            let last_line = room.history.lines().last().map_or(room.newest, |line| line.id);
            let view = floor::Room { cast: &cast, last_speaker: participants.last_speaker(&room.history), last_line };
            match self.floor.next(cx.now, view) {
                Next::Nothing => return None,
                Next::Wait(deadline) => return Some(deadline),
                Next::Close(closure) => {
                    let farewell = match closure {
                        Closure::Unanswered(turns) => say!(room.language, host::closed_unanswered, turns),
                        Closure::TurnLimit(turns) => say!(room.language, host::closed_at_limit, turns),
                        Closure::NoCast => say!(room.language, host::closed),
                    };
                    self.close_floor(cx, room, turns, farewell);
                }
                Next::Speak { request, people_skipped } => {
                    if people_skipped {
                        tracing::info!(hub = %cx.place.hub, "Nobody spoke in time, so the people's turn was skipped");
                    }
                    self.begin(cx, room, turns, participants, request);
                    if !turns.is_idle() {
                        return None;
                    }
                }
            }
        }
    }

    fn begin(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        participants: &Participants,
        request: TurnRequest,
    ) {
        // The speaker will see any line that was waiting for a reaction.
        self.lively.hear(None);
        let unfinished = take_turn_of(turns, request);
        let Some(voice) = participants.voice(&unfinished.turn.request.persona) else {
            self.floor.end_turn(false);
            return turns.give_up(cx, room, unfinished, Outcome::NotInCast);
        };
        let (names, is_resumed) = (participants.mentionable(&room.history), unfinished.turn.state != TurnState::Queued);
        let target = Target { turn: unfinished.turn, voice, names, max_messages: MESSAGES_PER_REPLY };
        let turn = turns.begin(cx, room, Owner::Chat, target, unfinished.replaces);
        self.answering = Some(Answering {
            turn,
            is_resumed,
            material: Material::default(),
            left_out: LeftOut::Nothing,
            failure: None,
        });
    }

    pub fn open(&mut self, room: &mut Room, owner: UserId, at: MessageId, announcement: String) {
        self.floor.open(owner);
        self.lively.hear(None);
        self.recite(room, host().id, announcement, at, owner);
    }

    /// If the floor is open, closes it and has `Host` say `farewell`. People who asked something still get their answer.
    pub fn close_floor(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, farewell: String) {
        let Some(open) = self.floor.close() else { return };
        self.withdraw(cx, room, turns, &Outcome::Stopped, |request| request.cause == Cause::Persona);
        // Turns are keyed by line and persona. No line asks for this one, so it takes an id that no message has.
        self.recite(room, host().id, farewell, MessageId(room.newest.0 + 1), open.owner);
    }

    /// Has the persona say fixed words, with no model call.
    pub fn recite(&mut self, room: &mut Room, persona: PersonaId, text: String, at: MessageId, owner: UserId) {
        self.enqueue(room, TurnRequest::new(persona, at, Cause::Script(text), owner));
    }

    /// Takes waiting requests off the speak list, and returns them.
    pub fn withdraw(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        outcome: &Outcome,
        matches: impl FnMut(&TurnRequest) -> bool,
    ) -> Vec<TurnRequest> {
        let requests = self.floor.withdraw(matches);
        for request in &requests {
            let unfinished = take_turn_of(turns, request.clone());
            turns.give_up(cx, room, unfinished, outcome.clone());
        }
        requests
    }

    /// Stops the turn that has the floor, and empties the speak list.
    pub fn stop(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, outcome: &Outcome) {
        self.lively.hear(None);
        self.stop_turn(cx, room, turns, outcome);
        self.withdraw(cx, room, turns, outcome, |_| true);
    }

    pub fn stop_turn(&self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, outcome: &Outcome) {
        if let Some(answering) = &self.answering {
            turns.stop(cx, room, answering.turn, outcome.clone(), Keep::WhatIsShown);
        }
    }

    /// Nothing can be said here for now, so waiting requests lapse and an open floor closes without a word.
    pub fn suspend(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, why: &Outcome) {
        self.floor.close();
        self.lively.hear(None);
        self.withdraw(cx, room, turns, why, |_| true);
    }

    pub fn forget_member(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, member: UserId) {
        self.withdraw(cx, room, turns, &Outcome::Withdrawn, |request| request.owner == member);
        if self.floor.open_floor().is_some_and(|open| open.owner == member) {
            self.floor.close();
        }
        // Somebody else's answer may have been asked for with this member's words in the prompt.
        self.restart(room, turns, u32::MAX);
    }

    /// Drops the requests that only this line made and that nobody has begun to answer, and returns them.
    pub fn undo(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, line: MessageId) -> Vec<TurnRequest> {
        let answers_only_it =
            |request: &TurnRequest| request.line == line && request.also.is_empty() && request.has_question();
        let mut requests = Vec::new();
        if let Some(id) = self.answering.as_ref().map(|answering| answering.turn).filter(|&id| turns.is_unshown(id))
            && let Some(turn) = turns.target(id).map(|target| &target.turn)
            && turn.messages.is_empty()
            && answers_only_it(&turn.request)
        {
            requests.push(turn.request.clone());
            turns.stop(cx, room, id, Outcome::Withdrawn, Keep::Nothing);
        }
        // A half-shown answer stays on the list, so that it removes what it had shown when its turn comes.
        let begun: Vec<_> =
            turns.interrupted().filter(|turn| !turn.is_paused()).map(|turn| turn.request.ticket).collect();
        let is_unwanted = |request: &TurnRequest| answers_only_it(request) && !begun.contains(&request.ticket);
        requests.extend(self.withdraw(cx, room, turns, &Outcome::Withdrawn, is_unwanted));
        requests
    }

    /// Starts the running turn again if nothing of it shows. Its prompt holds words that are gone: it may be sent
    /// again after a failure, and its answer may repeat them.
    pub fn renew_prompt(&mut self, room: &mut Room, turns: &mut Turns) {
        self.restart(room, turns, RESTARTS_FOR_ERASURES);
    }

    fn restart(&mut self, room: &mut Room, turns: &mut Turns, most: u32) -> bool {
        let Some(answering) = &mut self.answering else { return false };
        let is_restarted = turns.restart_if_unshown(room, answering.turn, most);
        if is_restarted {
            answering.material.read_again();
        }
        is_restarted
    }
}

/// The interrupted turn that the request had begun, or else a new one.
fn take_turn_of(turns: &mut Turns, request: TurnRequest) -> Unfinished {
    let interrupted = turns.take_interrupted(|turn| turn.request.is_same(&request));
    interrupted.unwrap_or_else(|| Unfinished { turn: Turn::new(request, TurnState::Queued), replaces: None })
}

/// Records why a request gets no turn of its own.
pub fn decline(room: &mut Room, request: TurnRequest, outcome: Outcome) {
    room.journal.note_turn(Turn::new(request, TurnState::Done(outcome)));
}

fn is_too_old(cx: &Context<'_>, request: &TurnRequest) -> bool {
    if request.is_unasked() {
        return lively::is_stale(request.line, cx.now, cx.env.time_to_speak());
    }
    request.lines().all(|line| cx.now.since(line.time()) > ANSWERED_WITHIN)
}
