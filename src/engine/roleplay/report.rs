//! What people read about a run: its title, its status, why it ended, and the files it leaves.

use super::history::one_line;
use super::markers::{Label, Reading};
use super::{Closing, Ending, Fault, Kind, Outcome, Phase, Roleplay, Status, fences, sources};
use crate::domain::limits::clip;
use crate::domain::{Language, say};

/// <https://discord.com/developers/docs/resources/channel#start-thread-without-message>
const TITLE_CHARS: usize = 100;
/// As many as one Discord message takes.
const FILES: usize = 10;

impl Roleplay {
    /// A name for the thread.
    pub fn title(&self) -> String {
        shortened(&self.task, TITLE_CHARS)
    }

    /// The task on one line, within `chars`.
    pub fn task_within(&self, chars: usize) -> String {
        shortened(&self.task, chars)
    }

    pub fn status(&self) -> Status {
        let language = self.language;
        let state = match (&self.ending, self.phase) {
            _ if self.paused => say!(language, roleplay::paused),
            (_, Phase::Write) => say!(language, roleplay::writing),
            (Some(ending), _) => ending.explain(language),
            _ if self.wrapping_up => say!(language, roleplay::wrapping_up),
            (_, Phase::Cast | Phase::Specify | Phase::Plan) => say!(language, roleplay::preparing),
            (_, Phase::Review) => say!(language, roleplay::reviewing),
            _ => say!(language, roleplay::working),
        };
        let round = self.rounds() + u32::from(matches!(self.phase, Phase::Instruct | Phase::Solve));
        let text = match round {
            0 => say!(language, roleplay::status_before_rounds, tokens = self.tokens, state),
            _ => say!(language, roleplay::status, round, last = self.last_round, tokens = self.tokens, state),
        };
        Status { text, buttons: self.buttons() }
    }

    pub(super) fn closing(&self) -> Closing {
        let language = self.language;
        let stopped = self.ending == Some(Ending::Stopped);
        let outcome = self.outcome.as_ref().filter(|_| !stopped);
        let note = match outcome {
            None if stopped => None,
            None => Some(say!(language, roleplay::no_result)),
            Some(Outcome::Written(_)) => None,
            Some(Outcome::Collected { cause: None, .. }) => Some(say!(language, roleplay::collected)),
            Some(Outcome::Collected { cause: Some(cause), .. }) => Some(say!(language, roleplay::unwritten, cause)),
        };
        let reason = self.ending.as_ref().map(|ending| ending.explain(language));
        let text = reason.into_iter().chain(note).collect::<Vec<_>>().join("\n");

        let result = self.result().filter(|_| !stopped).map(|result| ("result.md".to_owned(), format!("{result}\n")));
        let mut files: Vec<_> = result.into_iter().collect();
        files.push(("transcript.md".to_owned(), self.transcript(&text)));
        if let (Some(code), Some(outcome)) = (&self.code, outcome) {
            let written = if let Outcome::Written(text) = outcome { text.as_str() } else { "" };
            let solutions: Vec<_> =
                self.texts(Kind::Solution).map(|text| Reading::whole(text, Phase::Solve).body()).collect();
            sources::attach(&mut files, FILES, sources::gather(written, &solutions, code));
        }
        Closing { text, files, can_continue: self.can_continue() }
    }

    /// Each solution under the instruction that it answers.
    pub(super) fn solutions_so_far(&self) -> String {
        let rounds = self.texts(Kind::Instruction).zip(self.texts(Kind::Solution)).map(|(instruction, solution)| {
            let heading =
                shortened(&Reading::whole(instruction, Phase::Instruct).under(Label::Instruction), TITLE_CHARS);
            format!("### {heading}\n{}", fences::closed(&Reading::whole(solution, Phase::Solve).body()))
        });
        rounds.collect::<Vec<_>>().join("\n\n")
    }

    fn transcript(&self, ending: &str) -> String {
        let entry = |phase, text: &str| format!("## {}\n\n{}", self.actor(phase).name, fences::closed(text));
        let remarks = |after| {
            self.remarks.heard.iter().filter(move |heard| heard.after == after).map(|heard| {
                let text = heard.remark.text.lines().collect::<Vec<_>>().join("\n> ");
                format!("> **{}:** {text}", one_line(&heard.remark.name))
            })
        };
        let mut parts = vec![say!(self.language, roleplay::transcript, task = fences::closed(&self.task))];
        parts.extend(self.specified.as_deref().map(|text| entry(Phase::Specify, text)));
        parts.extend(self.plan.as_deref().map(|text| entry(Phase::Plan, text)));
        for (index, turn) in self.turns.iter().enumerate() {
            let phase = turn.kind.phase();
            parts.extend(remarks(index));
            parts.push(entry(phase, &Reading::whole(&turn.text, phase).shown(self.language)));
        }
        parts.extend(remarks(self.turns.len()));
        parts.push(format!("---\n\n{ending}\n"));
        parts.join("\n\n")
    }
}

impl Ending {
    pub fn explain(&self, language: Language) -> String {
        match self {
            Self::Done => say!(language, roleplay::ended_done),
            Self::Reviewed => say!(language, roleplay::ended_reviewed),
            Self::RoundLimit => say!(language, roleplay::ended_round_limit),
            Self::NoInstruction => say!(language, roleplay::ended_no_instruction),
            Self::Model(cause) => say!(language, roleplay::ended_model, cause),
            Self::Budget(cause) => say!(language, roleplay::ended_budget, cause),
            Self::WrappedUp => say!(language, roleplay::ended_wrapped_up),
            Self::Stopped => say!(language, roleplay::ended_stopped),
            Self::Fault { by: name, fault } => match fault {
                Fault::RoleFlip => say!(language, roleplay::ended_role_flip, name),
                Fault::EarlyDone => say!(language, roleplay::ended_early_done, name),
                Fault::Echo => say!(language, roleplay::ended_echo, name),
                Fault::Promise => say!(language, roleplay::ended_promise, name),
                Fault::Pleasantry => say!(language, roleplay::ended_pleasantry, name),
                Fault::Repeat => say!(language, roleplay::ended_repeat, name),
                Fault::Endless => say!(language, roleplay::ended_endless, name),
                Fault::Empty | Fault::NoInstruction | Fault::TooLong | Fault::Unreadable => {
                    say!(language, roleplay::ended_unusable, name)
                }
            },
        }
    }
}

fn shortened(text: &str, chars: usize) -> String {
    clip(&one_line(&text.replace(char::is_control, " ")), chars)
}
