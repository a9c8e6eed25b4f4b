//! Words a panel's prompts, from `text/panel.toml`.

use super::{Panel, Phase};
use crate::domain::{PersonaId, Prompt, Role, estimate_tokens, say};
use crate::engine::team::fitting::{FRAME_TOKENS, paragraphs, section};
use crate::engine::team::prompting::Outline;
use crate::engine::team::{Setting, TeamPrompt};
use crate::engine::transcript::indent;

impl Panel {
    pub(super) fn write_prompt(&self, actor: &PersonaId, setting: &Setting<'_>) -> TeamPrompt {
        let (language, round) = (self.basics.language, self.rounds.len().saturating_sub(1));
        let member = self.seat_of(actor).map(|seat| &self.members[seat]);
        let (rules, call) = match member {
            None if self.phase == Phase::Cast => {
                (say!(language, panel::casting, name = self.chair().name), say!(language, team::call))
            }
            None => (say!(language, panel::writer, name = self.chair().name), say!(language, team::call)),
            Some(member) => {
                let concern = member.concern.as_ref().map(|concern| say!(language, panel::concern, concern));
                let rules = paragraphs([
                    say!(language, panel::member, name = member.player.called()),
                    concern.unwrap_or_default(),
                ]);
                let names = language.list(self.said_in(0).map(|(seat, _)| self.called(seat)));
                (
                    rules,
                    if round == 0 {
                        say!(language, panel::call_position)
                    } else {
                        say!(language, panel::call_challenge, names)
                    },
                )
            }
        };
        let retry = self.retried.contains(actor).then(|| say!(language, panel::call_again));
        let outline = Outline {
            rules,
            description: member.and_then(|member| member.player.description()),
            call: paragraphs([call, retry.unwrap_or_default()]),
            new_from: round,
            ..Outline::default()
        };
        // A member is shown only rounds that are over, so none sees what another is writing now.
        let challenges = match member {
            Some(_) if round == 0 => return self.basics.prompt(setting, &outline, |_, _| false),
            Some(_) => (1..round).rfind(|&earlier| self.said_in(earlier).next().is_some()),
            None => self.voting_round(),
        };
        let tally = (self.phase == Phase::Write).then(|| self.tally());
        self.basics.prompt(setting, &outline, |prompt, room| self.push_rounds(prompt, room, challenges, tally))
    }

    /// Returns whether anything had to be shortened.
    fn push_rounds(
        &self,
        prompt: &mut Prompt,
        mut room: usize,
        challenges: Option<usize>,
        tally: Option<String>,
    ) -> bool {
        let language = self.basics.language;
        let speeches = |round| {
            self.said_in(round).map(|(seat, text)| format!("{}: {}", self.called(seat), indent(text))).collect()
        };
        let parts: [(String, Vec<String>); 3] = [
            (say!(language, panel::positions), speeches(0)),
            (say!(language, panel::challenges), challenges.map(speeches).unwrap_or_default()),
            (say!(language, panel::counted), Vec::from_iter(tally)),
        ];
        let whole = |(heading, items): &(String, Vec<String>)| {
            estimate_tokens(&section(heading, items, usize::MAX / 16)) + items.len() + 2 * FRAME_TOKENS
        };
        let mut wanted: usize = parts.iter().map(whole).sum();
        let is_shortened = wanted > room;
        for part in &parts {
            let share = room.saturating_mul(whole(part)) / wanted.max(1);
            (room, wanted) = (room - share, wanted - whole(part));
            let text = section(&part.0, &part.1, share.saturating_sub(FRAME_TOKENS));
            if !text.is_empty() {
                prompt.push(Role::User, &text);
            }
        }
        is_shortened && self.phase != Phase::Cast
    }
}
