//! What the starter asked for, checked and where possible repaired.

use super::{CLIENT, Checks, EXPERT, Lines, Phase, Roleplay};
use crate::domain::{Language, say};
use crate::engine::team::player::Player;
use crate::engine::team::{Basics, BriefError, Part};

const DEFAULT_ROUNDS: u32 = 8;
const MAX_ROUNDS: u32 = 20;
const CODE_CHARS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is an option of the command")]
pub struct Brief {
    pub task: String,
    /// A role left out is cast by the model.
    pub assistant: Option<Part>,
    pub user: Option<Part>,
    /// A programming language, which makes the run AI Code.
    pub code: Option<String>,
    pub rounds: Option<u32>,
    pub ask: bool,
    pub specify: bool,
    pub plan: bool,
    pub critic: bool,
    /// There is a sandbox to run Python in.
    pub can_run_code: bool,
}

impl Roleplay {
    /// The run is held in the task's language, or in `fallback` if the task has no words to tell by.
    pub fn new(brief: Brief, fallback: Language) -> Result<Self, BriefError> {
        let basics = Basics::new(&brief.task, fallback)?;
        let code = brief.code.as_deref().map(str::trim).filter(|code| !code.is_empty());
        let rounds = brief.rounds.unwrap_or(DEFAULT_ROUNDS);
        if code.is_some_and(|code| code.chars().count() > CODE_CHARS) {
            return Err(BriefError::LongCode { limit: CODE_CHARS });
        }
        if !(1..=MAX_ROUNDS).contains(&rounds) {
            return Err(BriefError::Rounds { rounds, limit: MAX_ROUNDS });
        }
        if let (Some(Part::Persona { id, name, .. }), Some(Part::Persona { id: other, .. })) =
            (&brief.assistant, &brief.user)
            && id == other
        {
            return Err(BriefError::SamePersona(name.clone()));
        }

        let language = basics.language;
        let player = |side, part: Option<Part>| part.map(|part| Player::of_part(side, part, language)).transpose();
        let programmer = || Player::of_role(EXPERT, &say!(language, roleplay::programmer, code = code?));
        let helpers = [
            (brief.ask, Phase::Question),
            (brief.specify, Phase::Specify),
            (brief.plan, Phase::Plan),
            (brief.critic, Phase::Review),
        ];
        let mut roleplay = Self {
            basics,
            code: code.map(str::to_owned),
            assistant: player(EXPERT, brief.assistant)?.or_else(programmer),
            user: player(CLIENT, brief.user)?,
            awaited: helpers.into_iter().filter_map(|(wanted, phase)| wanted.then_some(phase)).collect(),
            allowance: rounds,
            last_round: rounds,
            continued_at: None,
            phase: Phase::Cast,
            correction: None,
            idle_rounds: 0,
            is_called_done: false,
            questions: Vec::new(),
            specified: None,
            plan: None,
            turns: Vec::new(),
            checks: Checks::new(brief.critic, brief.can_run_code),
            outcome: None,
            lines: Lines::default(),
        };
        roleplay.tell_roles_apart();
        roleplay.advance();
        Ok(roleplay)
    }

    /// Numbers the second of two roles with one name.
    pub(super) fn tell_roles_apart(&mut self) {
        if let (Some(assistant), Some(user)) = (&mut self.assistant, &mut self.user) {
            user.stand_out_from(std::slice::from_ref(&assistant.actor));
            assistant.stand_out_from(std::slice::from_ref(&user.actor));
        }
    }
}
