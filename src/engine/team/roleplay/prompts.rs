//! Words the prompt for each step, from `text/camel.toml`.

use super::markers::Label;
use super::{Kind, Phase, Roleplay};
use crate::domain::say;
use crate::engine::team::ending::Fault;
use crate::engine::team::fitting::paragraphs;
use crate::engine::team::player::Player;
use crate::engine::team::prompting::Outline;
use crate::engine::team::{Setting, TeamPrompt};

impl Roleplay {
    pub(super) fn write_prompt(&self, setting: &Setting<'_>) -> TeamPrompt {
        let (language, player) = (self.basics.language, self.player(self.phase));
        let outline = Outline {
            rules: self.rules(setting),
            description: player.description(),
            notes: self.notes(),
            call: paragraphs([self.call(), self.correction().unwrap_or_default()]),
            latest: self.turns.last().map_or("", |turn| &turn.text),
            new_from: self.turns.iter().rposition(|turn| turn.kind == Kind::Instruction).unwrap_or(0),
        };
        let mut composed = self.basics.prompt(setting, &outline, |prompt, room| self.push_work(prompt, room));
        composed.prompt.opening = match self.phase.read_as() {
            Phase::Cast => Some(say!(language, camel::cast_marker)),
            Phase::Instruct => Some(Label::Instruction.marker(language)),
            Phase::Solve => Some(Label::Solution.marker(language)),
            _ => None,
        };
        composed
    }

    fn rules(&self, setting: &Setting<'_>) -> String {
        let language = self.basics.language;
        let [name, assistant, user] =
            [self.phase, Phase::Solve, Phase::Instruct].map(|phase| self.player(phase).called());
        let role = |player: &Option<Player>| player.as_ref().map_or_else(|| "?".to_owned(), Player::called);
        let (expert, client) = (role(&self.assistant), role(&self.user));
        let rules = match self.phase.read_as() {
            Phase::Question => say!(language, camel::interviewer, name),
            Phase::Cast => say!(language, camel::casting, name, expert, client),
            Phase::Specify => say!(language, camel::specifier, name, expert, client),
            Phase::Plan => say!(language, camel::planner, name, expert, client),
            Phase::Instruct => say!(language, camel::user, name, assistant),
            Phase::Solve => say!(language, camel::assistant, name, user),
            Phase::Review => say!(language, camel::critic, name),
            Phase::Recheck => say!(language, camel::second_look, name),
            _ => say!(language, camel::writer, name),
        };
        let is_critic = matches!(self.phase, Phase::Review | Phase::Recheck);
        let sums = (is_critic && !setting.tools.is_empty()).then(|| say!(language, camel::critic_sums));
        let code = self.code.as_ref().map(|code| match self.phase.read_as() {
            Phase::Instruct => say!(language, camel::user_code, assistant, code),
            Phase::Solve => say!(language, camel::assistant_code, code),
            _ => say!(language, camel::helper_code, code),
        });
        let is_run =
            self.checks.can_run_code && self.code.as_ref().is_some_and(|code| code.to_lowercase().starts_with("py"));
        let sandbox =
            (is_run && self.phase.read_as() == Phase::Solve).then(|| say!(language, camel::assistant_sandbox));
        paragraphs([Some(rules), sums, code, sandbox].into_iter().flatten())
    }

    fn notes(&self) -> String {
        let language = self.basics.language;
        let questions =
            (!self.questions.is_empty()).then(|| say!(language, camel::questions, text = self.questions.join("\n")));
        // Those who judge the work go by the person's own words alone.
        let is_doing = matches!(self.phase, Phase::Plan | Phase::Instruct | Phase::Solve | Phase::Fix);
        let specified = self.specified.as_ref().map(|text| say!(language, camel::specified, text));
        let plan = self.plan.as_ref().map(|text| say!(language, camel::plan, text));
        paragraphs(questions.into_iter().chain([specified, plan].into_iter().flatten().filter(|_| is_doing)))
    }

    fn call(&self) -> String {
        let (language, is_first) = (self.basics.language, self.rounds() == 0);
        match self.phase {
            Phase::Instruct if is_first => say!(language, camel::call_first_instruction),
            Phase::Instruct if self.checks.has_failed() => say!(language, camel::call_failure),
            Phase::Instruct if self.just_continued() => say!(language, camel::call_continued),
            Phase::Instruct if self.rounds() == 1 => say!(language, camel::call_second_instruction),
            Phase::Instruct => say!(language, camel::call_later_instruction),
            Phase::Solve if is_first => say!(language, camel::call_draft),
            Phase::Solve => say!(language, camel::call_revision),
            Phase::Fix if self.awaited.contains(&Phase::Fix) => say!(language, camel::call_fix),
            Phase::Fix => say!(language, camel::call_repair),
            _ => say!(language, team::call),
        }
    }

    /// What was wrong with the attempt before.
    fn correction(&self) -> Option<String> {
        let language = self.basics.language;
        let idle = (self.phase == Phase::Instruct && self.idle_rounds > 0).then_some(Fault::NoInstruction);
        Some(match self.correction.or(idle)? {
            Fault::Empty => say!(language, camel::fix_empty),
            Fault::RoleFlip if self.phase == Phase::Instruct => say!(language, camel::fix_user_flip),
            Fault::RoleFlip => say!(language, camel::fix_assistant_flip),
            Fault::NoInstruction => say!(language, camel::fix_no_instruction),
            Fault::EarlyDone => say!(language, camel::fix_early_done),
            Fault::Echo => say!(language, camel::fix_echo),
            Fault::Promise | Fault::Pleasantry => say!(language, camel::fix_no_work),
            Fault::Repeat => say!(language, camel::fix_repeat),
            Fault::TooLong => say!(language, camel::fix_too_long),
            Fault::Endless => say!(language, camel::fix_endless),
            Fault::Unreadable => say!(language, camel::fix_unreadable),
        })
    }
}
