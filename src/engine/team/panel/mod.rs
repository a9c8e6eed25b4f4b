//! A panel decides a question. Its members write positions without seeing each other's, then challenge them and vote.
//!
//! The members of a round are asked at the same time, and nothing of the round is posted until all of it is in. The
//! program counts the votes, so that the result cannot misreport them.

mod flow;
mod members;
mod prompts;
mod report;
mod tally;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::basics::DELETED;
use super::player::Player;
use super::{
    Actor, Basics, Button, Remark, Report, Role, Setting, Stage, Status, Step, TeamFormat, TeamPrompt, TestRun, Verdict,
};
use crate::domain::{MessageId, PersonaId, say};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Panel {
    #[serde(flatten)]
    basics: Basics,
    /// Empty until they are cast.
    members: Vec<Member>,
    phase: Phase,
    /// The positions first, and then each round of challenges. A round has an entry for each member.
    rounds: Vec<Vec<Speech>>,
    /// The actors whose first attempt at their current step gave nothing usable.
    retried: Vec<PersonaId>,
    result: Option<String>,
    result_line: Option<MessageId>,
    /// Why the result lacks the chair's words.
    unwritten: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    player: Player,
    /// What it was cast to care about.
    concern: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Cast,
    Discuss,
    Write,
    /// The result is posted without the chair's words, because none could be written.
    Recite,
    Close,
    Finished,
}

/// One member's part in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speech {
    Awaited,
    HeldBack(String),
    Said {
        text: String,
        line: Option<MessageId>,
    },
    Failed {
        cause: String,
        is_for_budget: bool,
    },
    /// The member has no position, and so takes no further part.
    Absent,
}

impl TeamFormat for Panel {
    fn basics(&self) -> &Basics {
        &self.basics
    }

    fn basics_mut(&mut self) -> &mut Basics {
        &mut self.basics
    }

    fn begin_step(&mut self) -> Step {
        self.wrap_up_between_rounds();
        self.step()
    }

    fn prompt(&self, actor: &PersonaId, setting: &Setting<'_>) -> TeamPrompt {
        self.write_prompt(actor, setting)
    }

    fn view(&self, _: &str) -> String {
        String::new()
    }

    fn report(&mut self, actor: &PersonaId, report: &Report, line: Option<MessageId>) -> Verdict {
        if matches!(self.phase, Phase::Write | Phase::Recite) {
            self.result_line = line.or(self.result_line);
        }
        self.take(actor, report, line)
    }

    fn holds_back(&self, actor: &PersonaId) -> bool {
        let speech = self.seat_of(actor).and_then(|seat| self.rounds.last()?.get(seat));
        self.phase == Phase::Discuss && matches!(speech, Some(Speech::HeldBack(_)))
    }

    fn tested(&mut self, _: TestRun) {}

    fn closed(&mut self) {
        if self.phase == Phase::Close {
            (self.phase, self.basics.paused) = (Phase::Finished, false);
        }
    }

    fn press(&mut self, button: Button) -> bool {
        self.take_press(button)
    }

    fn hear(&mut self, remark: Remark) {
        self.basics.hear(remark, self.finished_rounds());
    }

    fn amend(&mut self, line: MessageId, new: Option<&str>) -> bool {
        let said = self.rounds.iter_mut().flatten().find_map(|speech| match speech {
            Speech::Said { text, line: shown_by } if *shown_by == Some(line) => Some(text),
            _ => None,
        });
        match said.or(self.result.as_mut().filter(|_| self.result_line == Some(line))) {
            Some(text) => new.unwrap_or(DELETED).clone_into(text),
            None => return self.basics.amend_remark(line, new, self.finished_rounds()),
        }
        true
    }

    fn stage(&self) -> Stage {
        match self.phase {
            Phase::Close => Stage::Closing,
            Phase::Finished => Stage::Finished,
            _ => Stage::Working,
        }
    }

    fn status(&self) -> Status {
        Status { text: self.status_text(), buttons: self.basics.buttons(self.stage(), self.can_continue()) }
    }

    fn result_line(&self) -> Option<MessageId> {
        self.result_line
    }

    fn roles(&self) -> Vec<Role> {
        let Basics { language, task, .. } = &self.basics;
        let role = |(seat, Member { player, .. }): (usize, &Member)| {
            let partner =
                language.list((0..self.members.len()).filter(|&other| other != seat).map(|other| self.called(other)));
            player.as_role(say!(
                *language,
                team::follow_up,
                name = player.called(),
                role = player.role(),
                partner,
                task
            ))
        };
        self.members.iter().enumerate().map(role).collect()
    }

    fn actor_with(&self, id: &PersonaId) -> Option<Actor> {
        let members = self.members.iter().map(|member| member.player.actor.clone());
        members.chain([self.chair()]).find(|actor| actor.id == *id)
    }
}

impl Panel {
    /// Casts the members, and writes the result.
    fn chair(&self) -> Actor {
        Actor::helper("panel:chair", &say!(self.basics.language, panel::chair))
    }

    fn seat_of(&self, actor: &PersonaId) -> Option<usize> {
        self.members.iter().position(|member| member.player.actor.id == *actor)
    }

    /// The name that prompts use for the member in this seat.
    fn called(&self, seat: usize) -> String {
        self.members[seat].player.called()
    }

    /// What each member said in a round, by seat.
    fn said_in(&self, round: usize) -> impl Iterator<Item = (usize, &str)> {
        self.rounds
            .get(round)
            .into_iter()
            .flatten()
            .enumerate()
            .filter_map(|(seat, speech)| Some((seat, speech.text()?)))
    }

    fn finished_rounds(&self) -> usize {
        self.rounds.iter().filter(|round| !round.contains(&Speech::Awaited)).count()
    }
}

impl Speech {
    fn text(&self) -> Option<&str> {
        match self {
            Self::HeldBack(text) | Self::Said { text, .. } => Some(text),
            _ => None,
        }
    }
}
