//! `Why?`: explains why a message got an answer or none, and how a persona's line came about.

use super::Command;
use super::corrections::needs_line_and_turns;
use crate::app::Result;
use crate::app::event::{Author, IncomingMessage};
use crate::app::frontend::Markup;
use crate::app::hub::context::Context;
use crate::app::hub::intake::{Called, ParsedText, is_unheard};
use crate::app::hub::job::{Job, TurnsOfLine};
use crate::app::hub::participants::Participants;
use crate::app::hub::parts::Parts;
use crate::app::hub::room::Room;
use crate::app::library::explain_sources;
use crate::app::usage::grouped;
use crate::domain::limits::clip;
use crate::domain::{CallRecord, Cause, Language, MessageId, Mode, Outcome, Speaker, Turn, TurnState, say};
use crate::engine::floor::CALLS_PER_LINE;
use crate::engine::lively::PAUSES_APART;

/// The room for a turn's tool calls, and the most of it that one call's arguments or result get.
const CALLS_CHARS: usize = 6000;
const CALL_PART_CHARS: usize = 800;

pub struct Why {
    pub language: Language,
    /// May see what only one persona knows.
    pub is_admin: bool,
    pub message: IncomingMessage,
}

impl Command for Why {
    type Answer = String;

    fn needs(&self, parts: &Parts, _: &Context<'_>) -> Option<Job> {
        needs_line_and_turns(&parts.room, self.message.id)
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (Self { language, is_admin, message }, participants) = (self, parts.participants(cx));
        let TurnsOfLine { written_by, mut asked_for, sources } = *parts.room.fetched.turns.take().unwrap_or_default();
        let Some(line) = parts.room.line(message.id) else {
            return Ok(why_unstored(cx, &parts.room, &message, &participants, language));
        };

        let particulars =
            |turn: &Turn| particulars(cx, turn, explain_sources(&turn.sources, &sources, is_admin, language), language);
        let mut sentences = Vec::new();
        if let Some(turn) = written_by {
            let (cause, question) =
                (cause(&turn.request.cause, language), turn.request.has_question().then_some(turn.request.line));
            sentences.push(say!(language, why::spoke, name = line.name, cause, link = link(cx, question)));
            sentences.extend(particulars(&turn));
        }
        asked_for.retain(|turn| !matches!(turn.request.cause, Cause::Script(_) | Cause::Team));
        for turn in &asked_for {
            let character =
                participants.member(&turn.request.persona).or(participants.personas.by_id(&turn.request.persona));
            let name = character.map_or_else(|| say!(language, why::gone), |it| it.persona.name.to_string());
            let (cause, outcome) = (cause(&turn.request.cause, language), outcome(cx, turn, language));
            sentences.push(say!(language, why::called, name, cause, outcome));
            if line.speaker == Speaker::Person {
                sentences.extend(particulars(turn));
            }
        }
        match line.speaker {
            Speaker::Person if asked_for.is_empty() && parts.room.scene.mode == Mode::Lively => {
                sentences.push(say!(language, why::left_alone, pauses = PAUSES_APART));
            }
            Speaker::Person if asked_for.is_empty() => sentences.push(say!(language, why::called_nobody)),
            Speaker::Bot => sentences.push(say!(language, why::other_bot)),
            Speaker::Roll if asked_for.is_empty() => sentences.push(say!(language, why::roll)),
            _ => {}
        }
        sentences.extend(line.withheld.then(|| say!(language, why::withheld)));
        if sentences.is_empty() {
            return Ok(say!(language, why::no_record));
        }
        Ok(sentences.iter().map(|sentence| sentence.trim_end()).collect::<Vec<_>>().join("\n"))
    }
}

/// The model, the tokens, the lore, the `passages`, the tool calls, what was cut, and who has changed the answer since.
fn particulars(cx: &Context<'_>, turn: &Turn, passages: Vec<String>, language: Language) -> Vec<String> {
    let person = |id| cx.env.format_markup(Markup::Person(id)).unwrap_or_default();
    let [input, cached, output] = [turn.usage.input, turn.usage.cached, turn.usage.output].map(grouped);
    let model = turn.model.iter().filter(|_| turn.usage.total() > 0);
    let mut parts: Vec<_> = model.map(|model| say!(language, why::model, model, input, cached, output)).collect();
    parts.extend((!turn.lore.is_empty()).then(|| say!(language, why::lore, entries = language.list(&turn.lore))));
    parts.extend(passages);
    parts.extend(tool_calls(turn, language));
    parts.extend(turn.cut.as_ref().map(|cut| say!(language, why::cut, cut = cut.replace('\n', "\n> "))));
    parts.extend(turn.request.redo.map(|redo| say!(language, why::rerolled, who = person(redo.by))));
    parts.extend(turn.edited_by.map(|editor| say!(language, why::edited, who = person(editor))));
    parts
}

fn tool_calls(turn: &Turn, language: Language) -> Vec<String> {
    let chars = (CALLS_CHARS / 2 / turn.calls.calls().count().max(1)).min(CALL_PART_CHARS);
    let describe = |record: &CallRecord| {
        let result =
            record.outcome().map_or_else(|| say!(language, tools::why_unfinished), |it| it.result.text.clone());
        let call = format!("{} {}", record.call.name, record.call.arguments);
        let block = format!("{}\n→ {}", clip(&call, chars), clip(&result, chars)).replace("```", "'''");
        format!("{}\n```\n{block}\n```", say!(language, tools::why_call))
    };
    let mut parts: Vec<_> = turn.calls.calls().map(describe).collect();
    let is_done = matches!(turn.state, TurnState::Done(_));
    parts.extend((turn.tools.were_used && is_done && parts.is_empty()).then(|| say!(language, tools::why_erased)));
    parts.extend(turn.tools.are_unsupported.then(|| say!(language, tools::why_refused)));
    parts
}

fn outcome(cx: &Context<'_>, turn: &Turn, language: Language) -> String {
    let TurnState::Done(outcome) = &turn.state else { return say!(language, why::under_way) };
    match outcome {
        Outcome::Answered if turn.messages.is_empty() => say!(language, why::answer_deleted),
        Outcome::Answered => {
            say!(language, why::answered, link = link(cx, turn.messages.first().map(|message| message.id)))
        }
        Outcome::Merged => say!(language, why::merged),
        Outcome::Failed(cause) => say!(language, why::failed, cause),
        Outcome::Failure(reason) => say!(language, why::failed, cause = cx.explain(reason, language)),
        Outcome::Stopped => say!(language, why::stopped),
        Outcome::Passed => say!(language, why::passed),
        Outcome::Withdrawn => say!(language, why::withdrawn),
        Outcome::Busy => say!(language, why::busy),
        Outcome::TooMany => say!(language, why::too_many, limit = CALLS_PER_LINE),
        Outcome::TooFast => say!(language, why::too_fast, limit = cx.env.rules().member_turns),
        Outcome::TooOld => say!(language, why::too_old),
        Outcome::ChainLimit => say!(language, why::chain_limit, limit = cx.env.rules().chain),
        Outcome::NotInCast => say!(language, why::not_in_cast),
        Outcome::CannotSpeak => say!(language, hub::cannot_speak),
        Outcome::RoleplayRunning => say!(language, why::roleplay_running),
    }
}

fn why_unstored(
    cx: &Context<'_>,
    room: &Room,
    message: &IncomingMessage,
    participants: &Participants,
    language: Language,
) -> String {
    let parsed = ParsedText::of(message, participants);
    let is_cast = |called: &Called| match called {
        Called::Persona(persona) => participants.member(persona).is_some(),
        Called::Bot | Called::All => !participants.cast.is_empty(),
    };
    match message.author {
        Author::Us => say!(language, why::ours_unstored),
        _ if parsed.is_out_of_character() => say!(language, why::out_of_character),
        _ if !cx.is_permitted() => say!(language, scene::not_permitted),
        _ if room.scene.left => say!(language, scene::away),
        _ if !cx.was_permitted_at(message.id) => say!(language, why::was_denied),
        // These wordings do not tell whether a member has opted out, which is their own affair.
        Author::Proxy => say!(language, why::unknown_repost),
        _ if is_unheard(cx, room, message, &parsed) => say!(language, why::forgotten),
        Author::Webhook | Author::Bot => say!(language, why::other_bot),
        Author::Roll { .. } => say!(language, why::roll),
        _ if parsed.called.is_empty() => say!(language, why::called_nobody),
        _ if !cx.channel.can_speak => say!(language, hub::cannot_speak),
        _ if !parsed.called.iter().any(is_cast) => say!(language, why::nobody_in_cast),
        Author::Person { .. } => say!(language, why::not_heard),
    }
}

fn link(cx: &Context<'_>, message: Option<MessageId>) -> String {
    message.and_then(|message| cx.env.format_markup(Markup::Link(message))).unwrap_or_default()
}

fn cause(cause: &Cause, language: Language) -> String {
    match cause {
        Cause::Mention => say!(language, why::by_mention),
        Cause::Reply => say!(language, why::by_reply),
        Cause::BotMention => say!(language, why::by_bot_mention),
        Cause::Follow => say!(language, why::by_following),
        Cause::Name => say!(language, why::by_name),
        Cause::Lively => say!(language, why::by_lively),
        Cause::Persona => say!(language, why::by_persona),
        Cause::Rotation => say!(language, why::by_rotation),
        Cause::Script(_) => say!(language, why::by_script),
        Cause::Team => say!(language, why::by_roleplay),
    }
}
