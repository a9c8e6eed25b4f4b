//! From a person's line to requests on the speak list.

use std::time::Duration;

use super::{Chat, decline, is_too_old};
use crate::app::hub::context::Context;
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{Turns, Unfinished, prepare_reroll};
use crate::domain::{Cause, Line, MessageId, Outcome, Turn, TurnRequest, TurnState, say};
use crate::engine::floor::{self, Admission, CALLS_PER_LINE};

/// How often an answer starts again because its asker has added or changed something.
const RESTARTS_FOR_ASKER: u32 = 2;
/// A member who keeps asking in a busy hub is told so this often.
const BUSY_NOTICES_APART: Duration = Duration::from_secs(10);
/// So many names fit in one message, even if each is a mention.
const NAMES_PER_NOTICE: usize = 50;

impl Chat {
    /// Takes in a person's line, with the `requests` that [`Chat::addressed`] found in it.
    pub fn hear_person(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        participants: &Participants,
        line: &Line,
        mut requests: Vec<TurnRequest>,
    ) {
        let Some(person) = line.owner else { return };
        if self.floor.open_floor().is_some() && floor::is_exit(&line.text) {
            return self.close_floor(cx, room, turns, say!(room.language, host::closed_by, name = line.name));
        }
        self.floor.person_spoke(person);

        // People often send one question as several messages.
        let continued = self.floor.speaking().filter(|running| {
            let is_theirs = running.is_from_person() && running.owner == person && running.redo.is_none();
            is_theirs && (requests.is_empty() || requests.iter().any(|request| request.persona == running.persona))
        });
        match continued.map(|running| running.persona.clone()) {
            Some(persona) if self.restart_to_cover(room, turns, line.id) => {
                self.lively.hear(None);
                requests.retain(|request| request.persona != persona);
                decline(room, TurnRequest::new(persona, line.id, Cause::Follow, person), Outcome::Merged);
            }
            _ => self.overtake(room, turns),
        }

        let mut in_cast = 0;
        for request in requests {
            let is_in_cast = participants.member(&request.persona).is_some();
            in_cast += usize::from(is_in_cast);
            match () {
                () if !is_in_cast => decline(room, request, Outcome::NotInCast),
                () if in_cast > CALLS_PER_LINE => decline(room, request, Outcome::TooMany),
                () if is_too_old(cx, &request) => decline(room, request, Outcome::TooOld),
                () => self.admit(cx, room, request, &line.name),
            }
        }
    }

    /// Somebody has spoken between the running turn's question and its answer.
    pub fn overtake(&self, room: &mut Room, turns: &Turns) {
        if let Some(answering) = &self.answering {
            turns.overtake(room, answering.turn);
        }
    }

    /// Starts the running turn again if `line` is its question, which has changed, and nothing of it shows yet.
    pub fn restart_about(&mut self, room: &mut Room, turns: &mut Turns, line: MessageId) {
        if self.floor.speaking().is_some_and(|running| running.lines().any(|question| question == line)) {
            self.restart(room, turns, RESTARTS_FOR_ASKER);
        }
    }

    /// Starts the running turn again with one more of the asker's lines, if nothing of it shows yet.
    fn restart_to_cover(&mut self, room: &mut Room, turns: &mut Turns, line: MessageId) -> bool {
        if !self.restart(room, turns, RESTARTS_FOR_ASKER) {
            return false;
        }
        self.floor.extend_turn(line);
        if let Some((answering, running)) = self.answering.as_mut().zip(self.floor.speaking())
            && let Some(target) = turns.target_mut(answering.turn)
        {
            target.turn.request.also.clone_from(&running.also);
            answering.material.look_for_pictures_again();
            room.journal.note_turn(target.turn.clone());
        }
        true
    }

    fn admit(&mut self, cx: &Context<'_>, room: &mut Room, request: TurnRequest, name: &str) {
        let (member, line) = (request.owner, request.line);
        if !cx.is_private
            && !self.floor.would_merge(&request)
            && let Err(too_fast) = cx.env.take_turn(member, line, &request.persona, cx.now)
        {
            decline(room, request, Outcome::TooFast);
            if too_fast.is_news {
                let (who, limit) = (cx.format_person(member, name), cx.env.rules().member_turns);
                room.tell(
                    cx,
                    line,
                    say!(room.language, hub::too_fast, who, limit, until = cx.format_time(too_fast.until)),
                );
            }
            return;
        }
        if !self.enqueue(room, request) {
            self.told_busy.retain(|(_, at)| cx.now.since(*at) < BUSY_NOTICES_APART);
            let who = cx.format_person(member, name);
            if self.told_busy.iter().all(|(told, _)| *told != member)
                && self.to_tell_busy.iter().all(|(_, other)| *other != who)
            {
                self.told_busy.push((member, cx.now));
                self.to_tell_busy.push((line, who));
            }
        }
    }

    /// Tells all who were refused since the last notice in one, because notices have a rate limit too.
    pub fn tell_busy(&mut self, cx: &Context<'_>, room: &mut Room) {
        if room.notices.is_empty() && !self.to_tell_busy.is_empty() {
            let count = self.to_tell_busy.len().min(NAMES_PER_NOTICE);
            let (lines, names): (Vec<_>, Vec<_>) = self.to_tell_busy.drain(..count).unzip();
            room.tell(cx, lines, say!(room.language, hub::busy, who = room.language.list(names)));
        }
    }

    /// Puts a request on the speak list, and says whether there was room.
    pub fn enqueue(&mut self, room: &mut Room, request: TurnRequest) -> bool {
        match self.floor.admit(request.clone()) {
            Admission::Queued(queued) => room.journal.note_turn(Turn::new(queued, TurnState::Queued)),
            Admission::Merged(covering) => {
                if covering.line != request.line {
                    decline(room, request, Outcome::Merged);
                }
                room.journal.note_turn(Turn::new(covering, TurnState::Queued));
            }
            Admission::Refused(outcome) => {
                decline(room, request, outcome);
                return false;
            }
        }
        true
    }

    /// Queues a turn that writes over `old`, and says whether there was room.
    pub fn enqueue_reroll(
        &mut self,
        room: &mut Room,
        turns: &mut Turns,
        request: TurnRequest,
        (old, old_turn): (Line, Turn),
    ) -> bool {
        let Admission::Queued(request) = self.floor.admit(request) else { return false };
        let mut turn = Turn { messages: old.messages.clone(), ..Turn::new(request, TurnState::Queued) };
        prepare_reroll(&mut room.sheets, old_turn, &mut turn);
        room.journal.note_turn(turn.clone());
        turns.keep(Unfinished { turn, replaces: Some(old) });
        true
    }
}
