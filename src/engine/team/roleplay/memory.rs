//! What each agent is shown of the work. All see it as it stands, and never a version that has been replaced.
//!
//! The two roles each have a memory of their own, with their turns as the model's and the other's as the user's: the AI
//! user has its instructions, and the assistant its last solution.

use std::ops::Range;

use super::markers::{Label, Reading};
use super::{Kind, Phase, Roleplay};
use crate::domain::{Prompt, Role, estimate_tokens, say};
use crate::engine::team::fitting::{FRAME_TOKENS, clipped, one_line, paragraphs, section};
use crate::engine::team::workspace::{View, Workspace};

/// What is remembered of an instruction that has been carried out.
const INSTRUCTION_TOKENS: usize = 60;
const ALL: Range<usize> = 0..usize::MAX;

impl Roleplay {
    /// Stays within `room` tokens, and returns whether any of the work had to be shortened.
    pub(super) fn push_work(&self, prompt: &mut Prompt, room: usize) -> bool {
        let (language, workspace) = (self.basics.language, self.workspace());
        let objections = self.open_objections().map(|text| say!(language, camel::objection, text));
        let output = self.test_output().map(|text| say!(language, camel::test_run, text));
        let mut messages = Messages { prompt, room, workspace: &workspace, roleplay: self };
        match self.phase {
            Phase::Instruct => {
                messages.push_instructions();
                messages.push_state(&say!(language, camel::work), ALL, &[objections, output])
            }
            Phase::Solve => messages.push_own_work(&[output, Some(self.request().to_owned())]),
            Phase::Fix => messages.push_own_work(&[output, objections]),
            Phase::Review => messages.push_state(&say!(language, camel::work), ALL, &[output]),
            // A section's figures can be checked only against the others. A program is too long to read twice.
            Phase::Recheck if workspace.files().is_empty() => {
                messages.push_state(&say!(language, camel::work), ALL, &[objections])
            }
            Phase::Recheck => {
                let since = self.turns.iter().rposition(|turn| turn.kind == Kind::Objection).unwrap_or_default();
                messages.push_state(&say!(language, camel::changed_work), since..usize::MAX, &[objections, output])
            }
            Phase::Write => {
                messages.push_state(&say!(language, camel::work), ALL, &[objections, self.statement_on_code()])
            }
            _ => false,
        }
    }
}

struct Messages<'a> {
    prompt: &'a mut Prompt,
    room: usize,
    workspace: &'a Workspace,
    roleplay: &'a Roleplay,
}

impl Messages<'_> {
    fn push(&mut self, role: Role, text: &str) {
        let text = clipped(text, self.room.saturating_sub(FRAME_TOKENS));
        if !text.is_empty() {
            self.room = self.room.saturating_sub(estimate_tokens(&text) + FRAME_TOKENS);
            self.prompt.push(role, &text);
        }
    }

    /// As many of the AI user's latest instructions as fit in a fifth of the room.
    fn push_instructions(&mut self) {
        let (language, mut left, mut rounds) = (self.roleplay.basics.language, self.room / 5, Vec::new());
        let instructions = self.roleplay.turns.iter().enumerate().filter(|(_, turn)| turn.kind == Kind::Instruction);
        for (index, turn) in instructions.rev() {
            let words = Reading::whole(&turn.text, Phase::Instruct).under(Label::Instruction);
            let instruction = say!(language, camel::own_instruction, text = clipped(&words, INSTRUCTION_TOKENS));
            let parts = clipped(&language.list(self.workspace.written_by(index + 1)), INSTRUCTION_TOKENS);
            let answer = say!(language, camel::carried_out, parts).trim_end_matches([':', '：', ' ']).to_owned();
            let cost = estimate_tokens(&instruction) + estimate_tokens(&answer) + 2 * FRAME_TOKENS;
            let Some(rest) = left.checked_sub(cost) else { break };
            rounds.insert(0, (instruction, answer));
            left = rest;
        }
        if !rounds.is_empty() {
            self.push(Role::User, &say!(language, camel::kick_off));
        }
        for (instruction, answer) in rounds {
            self.push(Role::Assistant, &instruction);
            self.push(Role::User, &answer);
        }
    }

    /// What `turns` wrote of the workspace, and then the `news`, which go first when room is short.
    fn push_state(&mut self, heading: &str, turns: Range<usize>, news: &[Option<String>]) -> bool {
        let news = self.fitted(news);
        let room = self.room.saturating_sub(estimate_tokens(&news) + estimate_tokens(heading) + 3 * FRAME_TOKENS);
        let (work, is_shortened) = self.workspace.show(&self.view(turns, &news), room);
        if !work.is_empty() {
            self.push(Role::User, &format!("{heading}\n\n{work}"));
        }
        self.push(Role::User, &news);
        is_shortened
    }

    /// The assistant's last solution is shown as its own turn, if that fits beside the rest of the work.
    fn push_own_work(&mut self, news: &[Option<String>]) -> bool {
        let (Roleplay { turns, basics, .. }, language) = (self.roleplay, self.roleplay.basics.language);
        let Some(last) = turns.iter().rposition(|turn| turn.kind.is_work()) else {
            return self.push_state("", ALL, news);
        };
        let done = turns[..last].iter().filter(|turn| turn.kind == Kind::Instruction);
        let done = done.map(|turn| Reading::whole(&turn.text, Phase::Instruct).under(Label::Instruction));
        let done: Vec<_> = done.map(|text| format!("- {}", clipped(&one_line(&text), INSTRUCTION_TOKENS))).collect();
        self.push(Role::User, &section(&say!(language, camel::earlier_instructions), &done, self.room / 8));

        let [(earlier, _), (latest, _)] =
            [0..last, last..usize::MAX].map(|it| self.workspace.show(&self.view(it, ""), usize::MAX / 16));
        let earlier = (!earlier.is_empty()).then(|| format!("{}\n\n{earlier}", say!(language, camel::earlier_work)));
        let own = say!(basics.language, camel::own_solution, text = latest);
        let texts = [earlier.unwrap_or_default(), own, paragraphs(news.iter().flatten())];
        if latest.is_empty()
            || texts.iter().map(|text| estimate_tokens(text) + 2 * FRAME_TOKENS).sum::<usize>() > self.room
        {
            return self.push_state(&say!(language, camel::work), ALL, news);
        }
        for (role, text) in [Role::User, Role::Assistant, Role::User].into_iter().zip(texts) {
            self.push(role, &text);
        }
        false
    }

    fn fitted(&self, news: &[Option<String>]) -> String {
        let share = self.room / 2 / news.iter().flatten().count().max(1);
        paragraphs(news.iter().flatten().map(|text| clipped(text, share)))
    }

    fn view<'f>(&self, turns: Range<usize>, focus: &'f str) -> View<'f> {
        View { turns, with_code: self.roleplay.phase != Phase::Write, focus, language: self.roleplay.basics.language }
    }
}
