//! A turn's tool calls: each is checked, recorded, run, and has its result recorded, one after another.
//!
//! A call runs at most once. `Started` is committed before it runs, and a call that is found in that state after a crash
//! is reported to the model as of unknown outcome. Dice and sheets need no such state, because their result is
//! committed in the same batch as their effect.

use serde_json::Value;

use super::{Active, Stage, TurnId, Turns};
use crate::app::hub::context::{Context, ModelInfo};
use crate::app::hub::job::{Job, JobResult, ToolRun};
use crate::app::hub::room::Room;
use crate::domain::limits::clip;
use crate::domain::{
    CallLog, CallOutcome, CallRecord, CallState, Language, RoundRecord, SheetEdit, Speaker, ToolCall, ToolCalls,
    ToolResult, say,
};
use crate::engine::transcript::excerpt;
use crate::tools::{Action, BuiltIn, Output, SlowAction, Tool, links};

const CALLS_PER_ROUND: usize = 10;
/// More than a prompt has room for. The rest is kept for the addresses in it, which `read_page` may open.
const RESULT_CHARS: usize = 100_000;
/// A line of small print says what was asked, and then how it went. An MCP server gets less room than we do.
const SUBJECT_TOKENS: usize = 40;
const SUMMARY_TOKENS: usize = 100;
const EXTERNAL_SUMMARY_TOKENS: usize = 40;

impl Turns {
    /// Runs the turn's waiting calls, and gives those of the `wanted` tools that its next model call may offer.
    /// `None` while a call is still under way.
    pub fn prepare_tools(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        id: TurnId,
        (wanted, language): (&[String], Language),
        model: ModelInfo<'_>,
    ) -> Option<Vec<Tool>> {
        let mut tools = cx.env.tools(wanted, language);
        if !self.run_calls(cx, room, id, &tools) {
            return None;
        }
        if !model.takes_tools {
            self.get_mut(id)?.target.turn.tools.are_unsupported = !std::mem::take(&mut tools).is_empty();
        }
        Some(tools)
    }

    /// Runs the calls that have no result yet, as far as that takes no waiting. Returns whether all now have one.
    fn run_calls(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, offered: &[Tool]) -> bool {
        let language = room.language;
        while let Some(active) = self.get_mut(id) {
            let Some(CallRecord { call, state }) = active.target.turn.calls.next_call().cloned() else { return true };
            let action = Action::of(&call, offered, language);
            let outcome = match (state, action) {
                (CallState::Started, _) => unknown_outcome(&call, language),
                (_, Err(complaint)) => refusal(&call, complaint, language),
                (_, Ok(Action::Roll { dice })) => match cx.env.roll(&dice) {
                    Ok(roll) => instant_outcome(&call, roll.in_full(), &roll.brief()),
                    Err(error) => refusal(&call, error.explain(language), language),
                },
                (_, Ok(Action::Sheet { who, key, edit })) => active.use_sheet(room, &call, (&who, &key), edit.as_ref()),
                (state, Ok(Action::Slow { action, needs_approval })) => {
                    if let Some(outcome) = reused(&active.target.turn.calls, &call, language) {
                        outcome
                    } else if !needs_approval || state == CallState::Approved {
                        let Err(reason) = active.start(room, action) else { return false };
                        refusal(&call, reason, language)
                    } else if cx.env.is_attended() {
                        self.pause_for_approval(cx, room, id);
                        return false;
                    } else {
                        refusal(&call, say!(language, tools::not_approved), language)
                    }
                }
            };
            active.finish_call(cx, room, outcome);
        }
        false
    }

    pub(super) fn call_ended(&mut self, cx: &Context<'_>, room: &mut Room, id: TurnId, result: JobResult) {
        let Some(active) = self.get_mut(id) else { return };
        active.stage = Stage::NeedsPrompt;
        if let Some(CallRecord { call, .. }) = active.target.turn.calls.next_call() {
            let outcome = match result {
                JobResult::ToolRan(output) => outcome_of(call, *output),
                _ => unknown_outcome(call, room.language),
            };
            active.finish_call(cx, room, outcome);
        }
        self.end_if_stopped(cx, room, id);
    }
}

impl Active {
    /// Records a reply that ended in calls, and asks the owner for the next step.
    pub(super) fn add_round(&mut self, text: String, ToolCalls { calls, echo }: ToolCalls, language: Language) {
        let record = |(index, call): (usize, ToolCall)| {
            let too_many = || refusal(&call, say!(language, tools::too_many_calls, limit = CALLS_PER_ROUND), language);
            let state = if index < CALLS_PER_ROUND { CallState::Requested } else { CallState::Finished(too_many()) };
            CallRecord { call, state }
        };
        let turn = &mut self.target.turn;
        turn.calls.rounds.push(RoundRecord { text, echo, calls: calls.into_iter().enumerate().map(record).collect() });
        turn.tools.were_used = true;
        self.stage = Stage::NeedsPrompt;
    }

    /// Fails, with the reason, for a page that may not be opened.
    fn start(&mut self, room: &mut Room, mut action: SlowAction) -> Result<(), String> {
        let mut search_old_lines = false;
        if let SlowAction::ReadPage { url } = &mut action {
            let mut by_people = room.history.lines().iter().rev().filter(|line| line.speaker == Speaker::Person);
            let posted = by_people.find_map(|line| links::find(url, &line.text));
            match posted.or_else(|| links::find_in_results(url, &self.target.turn.calls)) {
                Some(given) => *url = given,
                None if room.history.has_older_lines() => search_old_lines = true,
                None => return Err(say!(room.language, tools::url_not_posted)),
            }
        }
        self.target.turn.calls.set_next_call(CallState::Started);
        self.save(room);
        let (language, speaker) = (room.language, self.target.voice.name.to_string());
        let run = ToolRun { action, search_old_lines, language, speaker };
        self.stage = Stage::Calling(room.journal.start(Job::RunTool(Box::new(run))));
        Ok(())
    }

    fn use_sheet(
        &mut self,
        room: &mut Room,
        call: &ToolCall,
        (who, key): (&str, &str),
        edit: Option<&SheetEdit>,
    ) -> CallOutcome {
        let (turn, language) = (&mut self.target.turn, room.language);
        let Some(edit) = edit else {
            let entries = room.sheets.of(who).unwrap_or_else(|| say!(language, sheets::no_such_sheet, who));
            return instant_outcome(call, entries.clone(), &format!("{who}: {entries}"));
        };
        match room.sheets.edit(who, key, edit, Some(turn.request.owner)) {
            Ok(change) => {
                room.sheets.note_player(who, &room.history.people());
                let described = change.describe(language);
                turn.tools.sheet_changes.push(change);
                instant_outcome(call, described.clone(), &described)
            }
            Err(error) => refusal(call, error.explain(language), language),
        }
    }

    fn finish_call(&mut self, cx: &Context<'_>, room: &mut Room, outcome: CallOutcome) {
        let (persona, failed) = (self.target.voice.id.as_str(), outcome.result.is_error);
        let tool = outcome.summary.split(' ').next();
        tracing::info!(hub = %cx.place.hub, persona, tool, failed, "Tool call");
        self.target.turn.calls.set_next_call(CallState::Finished(outcome));
        self.save(room);
    }
}

/// The outcome of a call that was not run, or whose tool would not have it.
pub(super) fn refusal(call: &ToolCall, reason: String, language: Language) -> CallOutcome {
    CallOutcome { is_external: false, ..outcome_of(call, Output::failure(reason, language)) }
}

fn unknown_outcome(call: &ToolCall, language: Language) -> CallOutcome {
    let words = say!(language, tools::outcome_unknown);
    outcome_of(call, Output { result: ToolResult::error(words.clone()), ..Output::plain(words) })
}

/// For dice and sheets, whose `summary` has both the question and the answer in it.
fn instant_outcome(call: &ToolCall, result: String, summary: &str) -> CallOutcome {
    let summary = format!("{} {}", call.name, excerpt(summary, SUBJECT_TOKENS + SUMMARY_TOKENS));
    CallOutcome { result: ToolResult::success(result), summary, is_external: false }
}

fn outcome_of(call: &ToolCall, Output { mut result, summary, .. }: Output) -> CallOutcome {
    // No built-in tool has this in its name.
    let is_external = call.name.contains("__");
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let main_argument = BuiltIn::ALL.into_iter().find(|tool| tool.name() == call.name).and_then(BuiltIn::main_argument);
    let subject = main_argument.and_then(|name| arguments[name].as_str()).unwrap_or(&call.arguments);
    // The name may be one that the model made up, and must not be able to spell out a roll.
    let name: String = call.name.chars().filter(|&c| c.is_ascii_alphanumeric() || "_-".contains(c)).take(64).collect();
    let summary = excerpt(&summary, if is_external { EXTERNAL_SUMMARY_TOKENS } else { SUMMARY_TOKENS });
    result.text = clip(&result.text, RESULT_CHARS);
    CallOutcome { result, summary: format!("{name} {} → {summary}", excerpt(subject, SUBJECT_TOKENS)), is_external }
}

/// What the same call gave in an answer that this turn rerolls. A call made twice gets the two results in order.
fn reused(log: &CallLog, call: &ToolCall, language: Language) -> Option<CallOutcome> {
    let is_same = |record: &&CallRecord| is_same_call(&record.call, call);
    let made_before = log.calls().filter(is_same).filter(|it| it.outcome().is_some_and(|it| it.is_external)).count();
    let outcome = log.reusable.iter().filter(is_same).nth(made_before)?.outcome()?.clone();
    Some(CallOutcome { summary: say!(language, tools::reused, summary = outcome.summary), ..outcome })
}

pub(super) fn is_same_call(a: &ToolCall, b: &ToolCall) -> bool {
    let arguments = |call: &ToolCall| serde_json::from_str::<Value>(&call.arguments).ok();
    a.name == b.name && arguments(a) == arguments(b)
}
