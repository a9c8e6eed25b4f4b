//! The `Reroll`, `Edit` and `Delete` menus, which change what a persona said.

use super::{Command, Request, Waiting};
use crate::app::error::refuse;
use crate::app::frontend::Voice;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Job, Target};
use crate::app::hub::journal::Reply;
use crate::app::hub::parts::Parts;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{TurnId, TurnNews, fall_back_to_old};
use crate::app::model_caller::Failure;
use crate::app::{Caller, Error, Result};
use crate::domain::limits::MESSAGES_PER_REPLY;
use crate::domain::{
    Cause, Language, Line, MessageId, Name, Outcome, Redo, Speaker, Turn, TurnRequest, TurnState, say,
};

/// The line that a message is part of.
pub struct FindLine(pub MessageId);

impl Command for FindLine {
    type Answer = Option<Line>;
    const USES_CHANNEL: bool = false;

    fn needs(&self, parts: &Parts, _: &Context<'_>) -> Option<Job> {
        parts.room.look_up([self.0])
    }

    fn run(self, parts: &mut Parts, _: &Context<'_>) -> Result<Option<Line>> {
        Ok(parts.room.line(self.0).cloned())
    }
}

/// The id of the latest line whose speaker passes this test, for a front end on which no message can be pointed at.
pub struct LatestLine(pub fn(&Speaker) -> bool);

impl Command for LatestLine {
    type Answer = Option<MessageId>;

    fn run(self, parts: &mut Parts, _: &Context<'_>) -> Result<Option<MessageId>> {
        Ok(parts.room.history.lines().iter().rfind(|line| self.0(&line.speaker)).map(|line| line.id))
    }
}

pub struct Reroll {
    pub caller: Caller,
    pub message: MessageId,
}

impl Command for Reroll {
    type Answer = String;

    fn needs(&self, Parts { room, .. }: &Parts, _: &Context<'_>) -> Option<Job> {
        let question = || room.look_up(room.fetched.turns.as_ref()?.written_by.as_ref()?.request.lines());
        needs_line_and_turns(room, self.message).or_else(question)
    }

    fn run(self, Parts { room, turns, chat, team, .. }: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (Self { caller, message }, language) = (&self, self.caller.language);
        let (line, turn) = line_to_correct(room, caller, *message, true)?;
        let (request, is_record_erased) = (turn.request.clone(), turn.tools.were_used && turn.calls.is_empty());
        let is_latest =
            room.history.lines().iter().rfind(|it| it.persona().is_some()).is_some_and(|it| it.id == line.id);
        let has_question = request.lines().any(|id| room.line(id).is_some_and(|question| !question.withheld));
        match request.cause {
            Cause::Script(_) | Cause::Team => refuse!(language, correction::not_a_reply),
            _ if team.is_on() => refuse!(language, scene::roleplay_running),
            _ if !is_latest || chat.speaking().is_some() || turns.replaced_lines().next().is_some() => {
                refuse!(language, correction::only_the_latest)
            }
            Cause::Rotation => {}
            _ if !has_question => refuse!(language, correction::question_gone),
            _ => {}
        }
        cx.check_usable(language)?;
        cx.env.check_caps(caller.id).map_err(|cap| Error::Refused(cx.explain_failure(&Failure::Cap(cap), language)))?;
        if let Err(too_fast) = cx.env.take_turn(caller.id, caller.at, &request.persona, cx.now) {
            refuse!(language, correction::too_fast, until = cx.format_time(too_fast.until));
        }
        let (id, name) = (line.id, line.name.clone());
        if !chat.enqueue_reroll(
            room,
            turns,
            TurnRequest { redo: Some(Redo { line: id, by: caller.id }), ..request },
            (line, turn),
        ) {
            refuse!(language, hub::busy, who = caller.name);
        }
        chat.withdraw(cx, room, turns, &Outcome::Withdrawn, |request| {
            request.line == id && request.cause == Cause::Persona
        });
        let answer = say!(language, correction::rerolling, name);
        Ok(if is_record_erased {
            format!("{answer}\n{}", say!(language, tools::reroll_without_record))
        } else {
            answer
        })
    }
}

/// `Edit` with its text, or `Delete` without. It is answered once the channel shows the change.
pub struct Correct {
    pub caller: Caller,
    pub message: MessageId,
    pub text: Option<String>,
    pub reply: Reply<String>,
}

/// A correction whose text is on its way to the channel.
pub struct PendingCorrection {
    pub turn: TurnId,
    /// The speaker's name as the line has it, which may be older than the persona's.
    name: String,
    is_edit: bool,
    language: Language,
    reply: Reply<String>,
}

impl Request for Correct {
    fn uses_channel(&self) -> bool {
        true
    }

    fn needs(&self, parts: &Parts, _: &Context<'_>) -> Option<Job> {
        needs_line_and_turns(&parts.room, self.message)
    }

    fn run(self: Box<Self>, parts: &mut Parts, waiting: &mut Waiting, cx: &Context<'_>) {
        let (is_edit, language) = (self.text.is_some(), self.caller.language);
        match self.begin(parts, cx) {
            Ok((turn, name)) => {
                waiting.corrections.push(PendingCorrection { turn, name, is_edit, language, reply: self.reply });
            }
            Err(error) => parts.room.journal.reply(self.reply, Err(error)),
        }
    }
}

impl Correct {
    fn begin(&self, parts: &mut Parts, cx: &Context<'_>) -> Result<(TurnId, String)> {
        let (participants, language) = (parts.participants(cx), self.caller.language);
        let Parts { room, turns, chat, .. } = parts;
        let (old, mut turn) = line_to_correct(room, &self.caller, self.message, self.text.is_none())?;
        let text = self.text.as_deref().map(str::trim);
        match text {
            Some("") => refuse!(language, correction::empty_edit),
            Some(_) => turn.edited_by = Some(self.caller.id),
            None => {}
        }
        let id = turn.request.persona.clone();
        let voice = participants.personas.by_id(&id).map(|character| Voice::from(&**character));
        let Some(voice) = voice.or_else(|| Some(Voice { id, name: Name::repaired(&old.name)?, avatar: None })) else {
            refuse!(language, correction::not_a_persona_line)
        };

        // The record is that of a reroll, which is stopped below.
        if !matches!(turn.state, TurnState::Done(_)) {
            fall_back_to_old(&mut turn);
        }
        let rerolls_it = |request: &TurnRequest| request.redo.is_some_and(|redo| redo.line == old.id);
        if chat.speaking().is_some_and(rerolls_it) {
            chat.stop_turn(cx, room, turns, &Outcome::Stopped);
        }
        chat.withdraw(cx, room, turns, &Outcome::Withdrawn, rerolls_it);
        let target =
            Target { turn, voice, names: participants.mentionable(&room.history), max_messages: MESSAGES_PER_REPLY };
        let name = old.name.clone();
        Ok((turns.correct(cx, target, old, text.unwrap_or_default().to_owned()), name))
    }
}

impl PendingCorrection {
    /// Stores what the channel now shows, and answers the caller.
    pub fn finish(self, parts: &mut Parts, cx: &Context<'_>, news: TurnNews) {
        let Self { name, is_edit, language, reply, .. } = self;
        let ended = match news {
            TurnNews::Ended(ended) => ended,
            TurnNews::Interrupted(error) => return parts.room.journal.reply(reply, Err(error.into())),
            TurnNews::Generated { .. } | TurnNews::Paused => return,
        };
        match (ended.replaced, ended.line) {
            (Some(old), Some(line)) => parts.amend_line(old.id, Line { name: name.clone(), ..line }),
            (Some(old), None) => parts.erase_line(cx, old),
            (None, _) => {}
        }
        let answer = match (is_edit, ended.left_behind) {
            (true, true) => say!(language, correction::edited_elsewhere, name),
            (true, false) => say!(language, correction::edited, name),
            (false, true) => say!(language, correction::only_forgotten),
            (false, false) => say!(language, correction::deleted),
        };
        parts.room.journal.reply(reply, Ok(answer));
    }
}

/// Looks up the message's line, and then the turns around it.
pub(super) fn needs_line_and_turns(room: &Room, message: MessageId) -> Option<Job> {
    room.look_up([message])
        .or_else(|| Some(Job::ReadTurns(room.line(message).filter(|_| room.fetched.turns.is_none())?.id)))
}

fn line_to_correct(room: &Room, caller: &Caller, message: MessageId, asker_may: bool) -> Result<(Line, Turn)> {
    let Some((persona, line)) = room.line(message).and_then(|line| Some((line.persona()?.clone(), line))) else {
        refuse!(caller.language, correction::not_a_persona_line)
    };
    match (caller.moderator, asker_may) {
        (false, false) => refuse!(caller.language, correction::moderators_only),
        (false, true) if line.owner != Some(caller.id) => refuse!(caller.language, correction::asker_or_moderator),
        _ => {}
    }
    let recorded = room.fetched.turns.as_ref().and_then(|turns| turns.written_by.clone());
    // Otherwise players would delete their wounds.
    if !caller.moderator && recorded.as_ref().is_some_and(|turn| turn.tools.were_used) {
        refuse!(caller.language, tools::correction_moderators_only);
    }
    let unrecorded =
        || TurnRequest::new(persona, line.id, Cause::Script(String::new()), line.owner.unwrap_or_default());
    Ok((line.clone(), recorded.unwrap_or_else(|| Turn::new(unrecorded(), TurnState::Done(Outcome::Answered)))))
}
