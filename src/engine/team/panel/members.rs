//! Who sits on a panel: those whom the starter named, or three that the model casts.

use super::{Member, Panel, Phase};
use crate::domain::{Language, say};
use crate::engine::team::fitting::shortened;
use crate::engine::team::player::Player;
use crate::engine::team::{Basics, BriefError, Part, pattern};

const FEWEST: usize = 2;
const MOST: usize = 5;
const CAST: usize = 3;
/// Anything longer is a sentence about a role rather than its name.
const CAST_NAME_CHARS: usize = 48;
const CONCERN_CHARS: usize = 300;

impl Panel {
    /// With no `members`, the model casts them. The run is held in the question's language, or else in `fallback`.
    pub fn new(question: &str, members: Option<Vec<Part>>, fallback: Language) -> Result<Self, BriefError> {
        let mut panel = Self {
            basics: Basics::new(question, fallback)?,
            members: Vec::new(),
            phase: Phase::Cast,
            rounds: Vec::new(),
            retried: Vec::new(),
            result: None,
            result_line: None,
            unwritten: None,
        };
        let Some(parts) = members else { return Ok(panel) };
        if !(FEWEST..=MOST).contains(&parts.len()) {
            return Err(BriefError::Members { count: parts.len() });
        }
        let mut members: Vec<Member> = Vec::new();
        for (seat, part) in parts.into_iter().enumerate() {
            let player = Player::of_part(&side(seat), part, panel.basics.language)?;
            if members.iter().any(|other| other.player.actor.id == player.actor.id) {
                return Err(BriefError::SameMember(player.actor.name));
            }
            members.push(Member { player, concern: None });
        }
        panel.seat(members);
        Ok(panel)
    }

    /// Each line is `role: concern`. A seat that the reply leaves empty gets one of our own roles.
    pub(super) fn take_cast(&mut self, reply: &str) {
        let language = self.basics.language;
        let entry = pattern!(r"^[\s*•-]*(?:\d+[.)、])?[\s*_]*([^:：—]+?)[\s*_]*(?:(?:[:：—]| [-–] )[\s*_]*(\S.*))?$");
        let mut roles: Vec<_> = reply
            .lines()
            .filter_map(|line| entry.captures(line))
            .map(|found| (found[1].to_owned(), found.get(2).map(|it| shortened(it.as_str(), CONCERN_CHARS))))
            .collect();
        // Weak models copy the prompt's own blanks, and chatty ones add a sentence.
        let is_blank = pattern!(r"(?i)^(?:(?:the )?role|角色|身份|\W*)$|[.!?。！？]$");
        roles.retain(|(role, _)| role.chars().count() <= CAST_NAME_CHARS && !is_blank.is_match(role));
        let ours = [say!(language, panel::advocate), say!(language, panel::sceptic), say!(language, panel::pragmatist)];
        let roles = roles.into_iter().chain(ours.map(|role| (role, None)));
        let mut members = Vec::new();
        for (role, concern) in roles {
            members.extend(Player::of_role(&side(members.len()), &role).map(|player| Member { player, concern }));
        }
        members.truncate(CAST);
        self.seat(members);
    }

    /// After a crash, messages are found by their speaker's name, and votes name members. So no two may share one.
    fn seat(&mut self, mut members: Vec<Member>) {
        let personas = members.iter().map(|member| member.player.actor.clone()).filter(|actor| !actor.id.is_part());
        let mut taken: Vec<_> = personas.chain([self.chair()]).collect();
        for Member { player, .. } in &mut members {
            player.stand_out_from(&taken);
            taken.push(player.actor.clone());
        }
        self.members = members;
        self.begin_round();
    }
}

fn side(seat: usize) -> String {
    format!("panel:{}", seat + 1)
}
