//! Whose turn it is: the speak list, the chain limit and the open floor.
//!
//! One persona speaks at a time. Every turn traces back to a person's line or to an open floor, and both allow only
//! so many, so personas left alone fall silent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{Cause, MessageId, Outcome, PersonaId, Timestamp, TurnRequest, UserId};

pub const CALLS_PER_LINE: usize = 5;
const WAITING: usize = 20;
const MERGED_LINES: usize = 10;
const UNANSWERED_TURNS: u32 = 12;
const OPEN_TURNS: u32 = 60;
/// How many times the usual wait a person gets who is typing or was just mentioned.
pub const PATIENCE: u32 = 6;
/// Discord repeats a typing event within this time for as long as somebody types.
pub const TYPING_LASTS: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Floor {
    time_to_speak: Duration,
    waiting: Vec<TurnRequest>,
    speaking: Option<TurnRequest>,
    tickets: u64,
    /// The ticket of a turn that had begun and must be finished before any other.
    interrupted: Option<u64>,
    paused: Vec<Paused>,
    open: Option<OpenFloor>,
    round: Round,
}

/// A turn that left the floor to wait for an approval.
#[derive(Debug, PartialEq, Eq)]
struct Paused {
    ticket: u64,
    may_go_on: bool,
}

/// What must be stored of an open floor for it to go on after a restart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenFloor {
    /// Who pays for the rotation: whoever spoke last, or else opened the floor.
    pub owner: UserId,
    rotation: usize,
    turns: u32,
    unanswered_turns: u32,
}

/// The people's part of a round on an open floor.
#[derive(Debug, Default)]
struct Round {
    started: Option<Timestamp>,
    person_spoke: bool,
    person_mentioned: bool,
    typing_until: Timestamp,
}

/// What [`Floor::next`] needs to know of the hub.
#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub cast: &'a [PersonaId],
    pub last_speaker: Option<&'a PersonaId>,
    pub last_line: MessageId,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    Speak {
        request: TurnRequest,
        people_skipped: bool,
    },
    /// People have the floor until then.
    Wait(Timestamp),
    /// The open floor has run its course. Call [`Floor::close`].
    Close(Closure),
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closure {
    Unanswered(u32),
    TurnLimit(u32),
    NoCast,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    Queued(TurnRequest),
    /// This waiting entry now covers the line too.
    Merged(TurnRequest),
    Refused(Outcome),
}

impl Floor {
    pub fn new(time_to_speak: Duration, open: Option<OpenFloor>) -> Self {
        Self {
            time_to_speak,
            waiting: Vec::new(),
            speaking: None,
            tickets: 0,
            interrupted: None,
            paused: Vec::new(),
            open,
            round: Round::default(),
        }
    }

    /// Puts back an entry that was admitted before, in its old place.
    pub fn restore(&mut self, request: TurnRequest, had_begun: bool) {
        self.interrupted = had_begun.then_some(request.ticket).or(self.interrupted);
        self.tickets = self.tickets.max(request.ticket);
        self.waiting.push(request);
    }

    /// Puts back an entry whose turn waits for an approval. Others speak meanwhile, until [`Floor::resume`].
    pub fn restore_paused(&mut self, request: TurnRequest) {
        self.paused.push(Paused { ticket: request.ticket, may_go_on: false });
        self.restore(request, false);
    }

    pub fn resume(&mut self, ticket: u64) {
        self.paused.iter_mut().filter(|paused| paused.ticket == ticket).for_each(|paused| paused.may_go_on = true);
    }

    fn has_begun(&self, request: &TurnRequest) -> bool {
        Some(request.ticket) == self.interrupted || self.paused.iter().any(|paused| paused.ticket == request.ticket)
    }

    /// Whether an entry that is already waiting would take `request` in, so that it costs no further turn.
    pub fn would_merge(&self, request: &TurnRequest) -> bool {
        self.merges_into(request).is_some()
    }

    fn merges_into(&self, request: &TurnRequest) -> Option<usize> {
        self.waiting.iter().position(|waiting| merges(waiting, request) && !self.has_begun(waiting))
    }

    pub fn admit(&mut self, mut request: TurnRequest) -> Admission {
        if let Some(waiting) = self.merges_into(&request).map(|index| &mut self.waiting[index]) {
            cover(waiting, request.line);
            return Admission::Merged(waiting.clone());
        }
        if self.waiting.len() >= WAITING && !matches!(request.cause, Cause::Script(_)) {
            return Admission::Refused(Outcome::Busy);
        }
        self.tickets += 1;
        request.ticket = self.tickets;
        self.waiting.push(request.clone());
        Admission::Queued(request)
    }

    /// The request that the speaker makes by mentioning `persona` in `line`, unless its chain is used up.
    pub fn chain(&self, persona: PersonaId, line: MessageId, limit: u32) -> Option<TurnRequest> {
        let speaking = self.speaking.as_ref()?;
        // Personas' entries run in order, so the deepest of a chain is always still here.
        let chain = self.waiting.iter().chain([speaking]).filter(|request| request.root == speaking.root);
        let depth = chain.map(|request| request.depth).max()? + 1;
        let request = TurnRequest {
            root: speaking.root,
            depth,
            ..TurnRequest::new(persona, line, Cause::Persona, speaking.payer())
        };
        (depth <= limit || self.would_merge(&request)).then_some(request)
    }

    pub fn next(&mut self, now: Timestamp, room: Room<'_>) -> Next {
        if self.speaking.is_some() {
            return Next::Nothing;
        }
        let head = self.head();
        // The rotation waits for a paused turn, which may be its own.
        if head.is_none() && !self.paused.is_empty() {
            return Next::Nothing;
        }
        let out_of_turn = head.is_some_and(|head| self.is_out_of_turn(&self.waiting[head]));
        let mut people_skipped = false;
        if let Some(open) = self.open.as_ref().filter(|_| !out_of_turn) {
            if let Some(closure) = open.closure(room.cast) {
                return Next::Close(closure);
            }
            people_skipped = !self.round.person_spoke && head.is_none_or(|head| !self.waiting[head].is_from_person());
            let deadline = self.round.deadline(now, self.time_to_speak);
            if people_skipped && now < deadline {
                return Next::Wait(deadline);
            }
        }
        let listed = head.map(|head| self.waiting.remove(head));
        let Some(request) = listed.or_else(|| self.open.as_mut()?.rotate(room)) else { return Next::Nothing };
        if let Some(open) = self.open.as_mut().filter(|_| !out_of_turn) {
            open.turns += 1;
            open.unanswered_turns += 1;
            self.round = Round { typing_until: self.round.typing_until, ..Round::default() };
        }
        self.interrupted = None;
        self.paused.retain(|paused| paused.ticket != request.ticket);
        self.speaking = Some(request.clone());
        Next::Speak { request, people_skipped }
    }

    /// Such an entry waits for nobody, and is no round of an open floor.
    fn is_out_of_turn(&self, request: &TurnRequest) -> bool {
        matches!(request.cause, Cause::Script(_)) || self.has_begun(request)
    }

    /// Those out of turn first, then people's entries, then personas'; each in order of arrival.
    fn head(&self) -> Option<usize> {
        let rank = |request: &TurnRequest| {
            (
                Some(request.ticket) != self.interrupted,
                !self.is_out_of_turn(request),
                !request.is_from_person(),
                request.ticket,
            )
        };
        let may_speak =
            |&index: &usize| !self.paused.contains(&Paused { ticket: self.waiting[index].ticket, may_go_on: false });
        (0..self.waiting.len()).filter(may_speak).min_by_key(|&index| rank(&self.waiting[index]))
    }

    pub fn speaking(&self) -> Option<&TurnRequest> {
        self.speaking.as_ref()
    }

    /// Makes the running turn cover `line` too.
    pub fn extend_turn(&mut self, line: MessageId) {
        if let Some(speaking) = &mut self.speaking {
            cover(speaking, line);
        }
    }

    pub fn end_turn(&mut self, mentioned_a_person: bool) {
        self.speaking = None;
        self.round.person_mentioned = mentioned_a_person;
    }

    /// Takes the matching entries off the speak list.
    pub fn withdraw(&mut self, mut matches: impl FnMut(&TurnRequest) -> bool) -> Vec<TurnRequest> {
        let withdrawn: Vec<_> = self.waiting.extract_if(.., |request| matches(request)).collect();
        self.paused.retain(|paused| withdrawn.iter().all(|request| request.ticket != paused.ticket));
        withdrawn
    }

    pub fn person_spoke(&mut self, person: UserId) {
        if let Some(open) = &mut self.open {
            open.owner = person;
            open.unanswered_turns = 0;
            self.round = Round { person_spoke: true, ..Round::default() };
        }
    }

    pub fn person_typing(&mut self, now: Timestamp) {
        self.round.typing_until = now + TYPING_LASTS;
    }

    pub fn open(&mut self, owner: UserId) {
        self.open = Some(OpenFloor { owner, rotation: 0, turns: 0, unanswered_turns: 0 });
        self.round = Round::default();
    }

    /// Returns the floor if it was open.
    pub fn close(&mut self) -> Option<OpenFloor> {
        self.open.take()
    }

    pub fn open_floor(&self) -> Option<&OpenFloor> {
        self.open.as_ref()
    }

    pub fn is_busy(&self) -> bool {
        self.open.is_some() || self.speaking.is_some() || !self.waiting.is_empty()
    }
}

/// Whether a line on an open floor is the word that closes it.
pub fn is_exit(text: &str) -> bool {
    let word = text.trim().trim_end_matches(['.', '!', '。', '！']);
    word.eq_ignore_ascii_case("exit") || word == "退出"
}

fn merges(waiting: &TurnRequest, request: &TurnRequest) -> bool {
    let same_asker = match request.cause {
        // A persona that is about to answer the same question will see the colleague's mention anyway.
        Cause::Persona => waiting.cause == Cause::Persona || (waiting.is_from_person() && waiting.root == request.root),
        _ => request.is_from_person() && waiting.is_from_person() && waiting.owner == request.owner,
    };
    same_asker && waiting.persona == request.persona && waiting.redo.is_none() && request.redo.is_none()
}

fn cover(request: &mut TurnRequest, line: MessageId) {
    if request.lines().all(|covered| covered != line) {
        request.also.push(line);
    }
    if request.also.len() > MERGED_LINES {
        request.also.remove(0);
    }
}

impl OpenFloor {
    fn closure(&self, cast: &[PersonaId]) -> Option<Closure> {
        match () {
            () if self.turns >= OPEN_TURNS => Some(Closure::TurnLimit(OPEN_TURNS)),
            () if self.unanswered_turns >= UNANSWERED_TURNS => Some(Closure::Unanswered(UNANSWERED_TURNS)),
            () => cast.is_empty().then_some(Closure::NoCast),
        }
    }

    fn rotate(&mut self, room: Room<'_>) -> Option<TurnRequest> {
        let mut next = room.cast.iter().cycle().skip(self.rotation.checked_rem(room.cast.len())?);
        let mut persona = next.next()?;
        self.rotation += 1;
        if Some(persona) == room.last_speaker {
            persona = next.next()?;
            self.rotation += 1;
        }
        Some(TurnRequest::new(persona.clone(), room.last_line, Cause::Rotation, self.owner))
    }
}

impl Round {
    fn deadline(&mut self, now: Timestamp, time_to_speak: Duration) -> Timestamp {
        let started = *self.started.get_or_insert(now);
        let longest = started + time_to_speak * PATIENCE;
        if self.person_mentioned { longest } else { self.typing_until.clamp(started + time_to_speak, longest) }
    }
}

#[cfg(test)]
mod tests;
