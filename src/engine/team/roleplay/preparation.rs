//! Reads the replies that come before the first round: the questions, the cast, the task made concrete, and the plan.

use super::{CLIENT, EXPERT, Phase, Roleplay, faults};
use crate::domain::is_unspaced;
use crate::engine::team::ending::Fault;
use crate::engine::team::fitting::shortened;
use crate::engine::team::player::Player;
use crate::engine::team::{Verdict, pattern};

const QUESTIONS: usize = 3;
const QUESTION_CHARS: usize = 400;
/// In Chinese characters. A word counts as two, which makes it 50 words.
const SPECIFIED_LENGTH: usize = 100;
/// Anything longer is a sentence about a role rather than its name.
const CAST_NAME_CHARS: usize = 48;
/// What follows a label in the casting reply.
const ROLE: &str = r"[*_ ]*[:：]([^\n,，;；(（]+)";

impl Roleplay {
    /// Any line that ends in a question mark is one, whatever is written around them.
    pub(super) fn take_questions(&mut self, reply: &str) -> Verdict {
        let question =
            pattern!(r"^[\s>#•-]*(?:\*\s)?(?:[Qq]?\d+[.)、:：]|[(（]\d+[)）])?\s*(.*\w.*[?？][*_\x22”)）]*)\s*$");
        let found = reply.lines().filter_map(|line| Some(shortened(&question.captures(line)?[1], QUESTION_CHARS)));
        self.questions = found.take(QUESTIONS).collect();
        self.awaited.extend((!self.questions.is_empty()).then_some(Phase::Wait));
        self.phase_is_over();
        Verdict::Hide
    }

    pub(super) fn take_cast(&mut self, reply: &str) -> Verdict {
        let named = |side, pattern: &regex::Regex| {
            let found = pattern.captures(reply)?;
            let role = found[1].trim_matches(|c: char| c.is_whitespace() || "*_\"“”<>.。".contains(c));
            // Weak models copy the prompt's own blanks.
            let is_blank = pattern!(r"(?i)^(?:(?:the )?role|角色|\W*)$").is_match(role);
            Player::of_role(side, role).filter(|_| !is_blank && role.chars().count() <= CAST_NAME_CHARS)
        };
        self.assistant =
            self.assistant.take().or_else(|| named(EXPERT, pattern!("(?i)(?:expert|assistant|专家|助手)", ROLE)));
        self.user = self.user.take().or_else(|| named(CLIENT, pattern!("(?i)(?:client|user|委托人|用户)", ROLE)));
        if (self.assistant.is_none() || self.user.is_none()) && self.retries(Fault::Unreadable) {
            return Verdict::Retry;
        }
        // A role that is still empty goes by its general name.
        let [assistant, user] = [Phase::Solve, Phase::Instruct].map(|phase| self.player(phase));
        self.assistant.get_or_insert(assistant);
        self.user.get_or_insert(user);
        self.tell_roles_apart();
        self.advance();
        Verdict::Hide
    }

    /// The starter's words stand on their own, so a specifier that fails twice is cut short or done without.
    pub(super) fn take_specified(&mut self, text: &str) -> Verdict {
        let fault = faults::of_work(text).or((length(text) > SPECIFIED_LENGTH).then_some(Fault::TooLong));
        if fault.is_some_and(|fault| self.retries(fault)) {
            return Verdict::Retry;
        }
        let mut total = 0;
        let sentences = pattern!(r"(?s).+?(?:[.!?]\s|[。！？\n]|$)").find_iter(text).map(|found| found.as_str());
        let fitting = sentences.take_while(|sentence| {
            total += length(sentence);
            total <= SPECIFIED_LENGTH
        });
        self.specified = Some(fitting.collect::<String>().trim().to_owned()).filter(|t| faults::of_work(t).is_none());
        self.phase_is_over();
        self.specified.clone().map_or(Verdict::Hide, Verdict::Show)
    }

    pub(super) fn take_plan(&mut self, text: String) -> Verdict {
        let fault = faults::of_work(&text);
        if fault.is_some_and(|fault| self.retries(fault)) {
            return Verdict::Retry;
        }
        self.plan = fault.is_none().then_some(text);
        self.phase_is_over();
        self.plan.clone().map_or(Verdict::Hide, Verdict::Show)
    }
}

fn length(text: &str) -> usize {
    let spaced = text.split(|c: char| c.is_whitespace() || is_unspaced(c));
    text.chars().filter(|&c| is_unspaced(c)).count() + 2 * spaced.filter(|w| w.contains(char::is_alphanumeric)).count()
}
