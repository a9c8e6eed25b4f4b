//! In a lively scene, gives one persona a turn on a line that addressed nobody.

use super::{Chat, decline};
use crate::app::hub::context::Context;
use crate::app::hub::job::Job;
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::domain::{Cause, Line, Mode, Outcome, Timestamp, TurnRequest};
use crate::engine::lively::{self, Due};

impl Chat {
    /// Call it for every line of a person's, with `None` if that addressed somebody.
    pub fn await_reaction(&mut self, room: &mut Room, participants: &Participants, unaddressed: Option<&Line>) {
        let line = unaddressed.filter(|_| room.scene.mode == Mode::Lively && self.floor.open_floor().is_none());
        if line.is_some() && !self.lively.is_waiting() {
            // The pause is time enough to index the lore by which the speaker is picked.
            for character in participants.cast.iter().filter(|character| character.needs_indexing()) {
                room.journal.start(Job::Prepare { character: character.clone(), pictures: Vec::new() });
            }
        }
        self.lively.hear(line.and_then(|line| Some((line.id, line.owner?))));
    }

    pub fn is_awaiting_reaction(&self) -> bool {
        self.lively.is_waiting() && !self.floor.is_busy()
    }

    pub fn last_unasked_turn(&self) -> Option<Timestamp> {
        self.lively.last_turn
    }

    /// Puts the reaction on the speak list if it is due. Otherwise returns when it will be.
    pub fn react(&mut self, cx: &Context<'_>, room: &mut Room, participants: &Participants) -> Option<Timestamp> {
        let (id, member) = match self.lively.take_due(cx.now, cx.env.time_to_speak()) {
            Due::Now(line, member) => (line, member),
            Due::At(time) => return Some(time),
            Due::Never => return None,
        };
        let line = room.history.line(id).filter(|_| room.scene.mode == Mode::Lively && !cx.is_blocked(member))?;
        let persona = lively::pick(&participants.cast, line, room.history.lines())?.id.clone();
        let request = TurnRequest::new(persona, id, Cause::Lively, member);
        // Nobody asked, so nobody is told of a limit.
        if cx.env.take_turn(member, id, &request.persona, cx.now).is_err() {
            decline(room, request, Outcome::TooFast);
        } else {
            self.enqueue(room, request);
        }
        None
    }
}
