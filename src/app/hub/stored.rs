//! What is stored of a hub, and how its parts are made from that and turned back into it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::approvals::{Approval, Approvals};
use super::chat::{CapTold, Chat};
use super::context::Context;
use super::history::History;
use super::intake::{CatchUp, Intake, Originals};
use super::notices::{Notices, WaitingNotice};
use super::parts::Parts;
use super::room::Room;
use super::summary::RunningSummary;
use super::team::{Team, TeamRecord};
use super::turns::{Turns, Unfinished};
use crate::domain::{Cause, Language, Line, MessageId, Sheets, Summary, Timestamp, UserId};
use crate::engine::floor::OpenFloor;
use crate::store::{Change, HubMark, HubRecord};

/// All that the runner reads from the store to load a hub. The default is a channel that is no hub yet.
#[derive(Default)]
pub struct Stored {
    pub record: Option<HubRecord>,
    /// The record's state, parsed.
    pub state: State,
    /// The lines from `state.window_start` on.
    pub lines: Vec<Line>,
    pub summary: Summary,
    pub team: Option<TeamRecord>,
    pub turns: Vec<Unfinished>,
    /// Members whose `/privacy forget` was accepted and has not been carried out here.
    pub owed_erasures: Vec<UserId>,
}

/// Stored as JSON, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub window_start: MessageId,
    indexed_before: MessageId,
    newest: MessageId,
    language: Language,
    introduced: bool,
    open_floor: Option<OpenFloor>,
    caps_told: Vec<CapTold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_unasked_turn: Option<Timestamp>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    notices: VecDeque<WaitingNotice>,
    #[serde(skip_serializing_if = "Sheets::is_empty")]
    sheets: Sheets,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    approvals: Vec<Approval>,
}

/// `is_verified` says that no event was missed since the hub was last in memory.
pub fn load(cx: &Context<'_>, stored: Stored, is_verified: bool) -> Parts {
    let Stored { record, state, lines, summary, team, turns, owed_erasures } = stored;
    let mark = record.as_ref().map(|record| record.mark).unwrap_or_default();
    let mut intake = Intake::default();
    (intake.originals, intake.catch_up) = (Originals::of(&lines), CatchUp::new(mark.last_seen, is_verified));
    let room = Room {
        history: History::new(lines, state.window_start, state.indexed_before),
        summary: RunningSummary::new(summary),
        notices: Notices::new(state.notices, cx.now),
        scene: cx.env.scene(cx.place.hub),
        sheets: state.sheets,
        is_hub: record.is_some(),
        language: state.language,
        introduced: state.introduced,
        last_turn: mark.last_turn,
        last_seen: mark.last_seen,
        newest: state.newest,
        saved: record,
        ..Room::default()
    };
    let chat = Chat::new(cx, state.open_floor, state.caps_told, state.last_unasked_turn);
    let (team, approvals) = (Team::new(team), Approvals::new(state.approvals));
    let mut parts = Parts { room, turns: Turns::default(), intake, chat, team, approvals };

    for mut unfinished in turns {
        let is_of_team = unfinished.turn.request.cause == Cause::Team;
        if is_of_team {
            parts.team.name_speaker(&mut unfinished);
        }
        match unfinished.turn.ending.clone() {
            Some(outcome) => parts.turns.give_up(cx, &mut parts.room, unfinished, outcome),
            None if is_of_team => parts.turns.keep(unfinished),
            None => parts.chat.restore(cx, &mut parts.room, &mut parts.turns, unfinished),
        }
    }
    for member in owed_erasures {
        parts.forget_member(cx, member);
    }
    parts
}

pub fn mark(Parts { room, turns, intake, chat, team, approvals }: &Parts) -> HubMark {
    let has_notices = !room.notices.is_empty() || !approvals.list().is_empty();
    let busy = chat.is_busy() || turns.has_work() || team.has_work() || has_notices;
    HubMark { last_seen: intake.catch_up.from(), last_turn: room.last_turn, busy }
}

/// Adds the team's and the hub's own records to the next batch, where they have changed.
pub fn note_records(parts: &mut Parts) {
    if let Some(change) = parts.team.take_change() {
        parts.room.journal.note(change);
    }
    let Parts { room, chat, approvals, .. } = &*parts;
    if !room.is_hub {
        return;
    }
    let state = State {
        window_start: room.history.start(),
        indexed_before: room.history.indexed_before(),
        newest: room.newest,
        language: room.language,
        introduced: room.introduced,
        open_floor: chat.open_floor().cloned(),
        caps_told: chat.caps_told().to_vec(),
        last_unasked_turn: chat.last_unasked_turn(),
        notices: room.notices.waiting().clone(),
        sheets: room.sheets.clone(),
        approvals: approvals.list().to_vec(),
    };
    let state = serde_json::to_string(&state).expect("the state holds only strings, numbers and lists");
    let record = HubRecord { mark: mark(parts), state };
    if parts.room.saved.as_ref() != Some(&record) {
        parts.room.saved = Some(record.clone());
        parts.room.journal.note(Change::Hub(record));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::assert_samples_survive;

    #[tokio::test]
    async fn hubs_and_roleplays_in_every_format_are_read_whole() {
        assert_samples_survive::<State>("hubs", "state").await;
        assert_samples_survive::<TeamRecord>("roleplays", "state").await;
    }
}
