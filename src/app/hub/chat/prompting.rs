//! Gathers what the prompt of a chat turn needs, and builds it.

use std::sync::Arc;

use super::provider_refusal::LeftOut;
use super::{Answering, Chat, is_too_old};
use crate::app::frontend::Voice;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Display, Job, JobId, JobResult, TurnSpec};
use crate::app::hub::journal::Journal;
use crate::app::hub::participants::Participants;
use crate::app::hub::room::Room;
use crate::app::hub::turns::{Keep, Turns};
use crate::app::library::LookUp;
use crate::domain::{Cause, Line, MessageId, Outcome, Picture, Reader, TurnRequest, UserId};
use crate::engine::character::Character;
use crate::engine::prompt::{self, Composed, Cut, Knowledge, ToolContext};
use crate::engine::search::Question;
use crate::tools::Tool;

/// Eight full messages of English. A chat reply that gets there has lost its way.
const REPLY_BYTES: usize = 16_000;
/// Pictures this many lines back are still what the question is likely about.
const PICTURE_LINES: usize = 4;
const MOST_PICTURES: usize = 4;

/// What a prompt needs that is not in memory.
#[derive(Default)]
pub(super) struct Material {
    /// The job that downloads pictures or indexes lore. No erasure makes it useless, so a restart lets it run.
    preparing: Option<JobId>,
    /// The job that looks up old lines or passages.
    reading: Option<JobId>,
    /// By URL. Downloads are slow, so these are kept when the turn restarts.
    pictures: Vec<(String, Picture)>,
    has_looked_for_pictures: bool,
    /// The lines of the question that have left the window.
    old_question: Option<Vec<Line>>,
    knowledge: Option<Box<Knowledge>>,
    /// The history's count of erasures when those were asked for. Any later erasure makes them doubtful.
    erasures: u64,
    /// The last prompt had no room for all of the question.
    pub is_question_clipped: bool,
    /// The prompt of a turn with tools, and the budget that it was made for. Each round repeats it, so that the
    /// provider's cache is hit.
    prompted: Option<(Box<TurnSpec>, usize)>,
}

/// What has been found for a prompt, once nothing more must be fetched.
struct Gathered<'a> {
    speaker: &'a Character,
    question: Vec<Line>,
    pictures: Vec<Picture>,
    pictures_unseen: bool,
    tools: Vec<Tool>,
    budget: usize,
}

impl Material {
    pub fn read_again(&mut self) {
        (self.old_question, self.knowledge, self.reading) = (None, None, None);
        self.forget_prompt();
    }

    pub fn forget_prompt(&mut self) {
        self.prompted = None;
    }

    pub fn look_for_pictures_again(&mut self) {
        self.has_looked_for_pictures = false;
    }

    /// The lines that the request answers, oldest first.
    pub fn question(&self, room: &Room, request: &TurnRequest) -> Vec<Line> {
        let is_current = self.erasures == room.history.erasures();
        let old = |id| self.old_question.iter().flatten().find(|line| is_current && line.id == id);
        let lines = request
            .lines()
            .filter(|_| request.cause != Cause::Rotation)
            .filter_map(|id| room.history.line(id).or_else(|| old(id)));
        lines.filter(|line| !line.withheld).cloned().collect()
    }

    /// Starts looking up the lines of the question that have left the window, and says whether that was needed.
    fn start_reading_question(&mut self, room: &mut Room, request: &TurnRequest) -> bool {
        if std::mem::replace(&mut self.erasures, room.history.erasures()) != self.erasures {
            self.read_again();
        }
        let old: Vec<_> =
            request.lines().filter(|&id| id < room.history.start() && request.cause != Cause::Rotation).collect();
        if !old.is_empty() && self.old_question.is_none() {
            self.reading = Some(room.journal.start(Job::ReadLines(old)));
        }
        self.reading.is_some()
    }

    /// Starts searching the library and the old lines, and says whether that was needed.
    fn start_looking_up(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        (speaker, member): (&Character, UserId),
        question: impl Fn(&Room) -> Question,
    ) -> bool {
        let (has_old_lines, has_documents) =
            (speaker.persona.use_memory && room.history.has_older_lines(), cx.env.may_have_documents());
        if self.knowledge.is_some() || !(has_old_lines || has_documents) {
            return false;
        }
        let question = question(room);
        let lines_before = (has_old_lines && !question.terms().is_empty()).then(|| room.history.start());
        let reader = has_documents.then(|| Reader {
            personas: vec![speaker.id.clone()],
            nesting: cx.channel.nesting(cx.place.hub).collect(),
        });
        if lines_before.is_some() || reader.is_some() {
            let job = Job::LookUp(Box::new(LookUp { question, member, reader, lines_before }));
            let start = if cx.env.look_up_may_be_slow() { Journal::start } else { Journal::start_recall };
            self.reading = Some(start(&mut room.journal, job));
        }
        self.reading.is_some()
    }

    /// Starts the slow work that the prompt needs, and says whether there was any.
    fn start_preparing(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        speaker: &Arc<Character>,
        wanted: &[String],
    ) -> bool {
        let is_missing =
            |url: &&String| !self.has_looked_for_pictures && self.pictures.iter().all(|(have, _)| have != *url);
        let pictures: Vec<_> = wanted.iter().filter(is_missing).cloned().collect();
        if speaker.needs_indexing() || !pictures.is_empty() || cx.env.tools_are_starting(&speaker.persona.tools) {
            self.has_looked_for_pictures = true;
            self.preparing = Some(room.journal.start(Job::Prepare { character: speaker.clone(), pictures }));
        }
        self.preparing.is_some()
    }
}

impl Chat {
    pub fn needs_prompt(&self, turns: &Turns) -> bool {
        self.answering
            .as_ref()
            .is_some_and(|it| it.material.preparing.or(it.material.reading).is_none() && turns.needs_prompt(it.turn))
    }

    pub fn awaits(&self, job: JobId) -> bool {
        self.answering
            .as_ref()
            .is_some_and(|answering| [answering.material.preparing, answering.material.reading].contains(&Some(job)))
    }

    pub fn job_ended(&mut self, result: JobResult) {
        let Some(Answering { material, .. }) = &mut self.answering else { return };
        (material.preparing, material.reading) = (None, None);
        match result {
            JobResult::Lines(lines) => {
                material.old_question = Some(lines.into_iter().filter_map(|(_, line)| line).collect());
            }
            JobResult::LookedUp(knowledge) => material.knowledge = Some(knowledge),
            JobResult::Prepared(pictures) => {
                material.pictures.extend(pictures);
            }
            _ => {}
        }
    }

    /// Takes the next step towards the model call of the turn that has the floor.
    pub fn prompt(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, participants: &Participants) {
        let Some(Answering { turn: id, material, left_out, is_resumed, .. }) = &mut self.answering else { return };
        let Some(turn) = turns.target(*id).map(|target| target.turn.clone()) else { return };
        let request = &turn.request;
        // After a restart, a half-shown answer is finished however old its question is.
        if *is_resumed
            && turn.messages.is_empty()
            && (request.is_from_person() || request.is_unasked())
            && is_too_old(cx, request)
        {
            return turns.stop(cx, room, *id, Outcome::TooOld, Keep::Nothing);
        }
        if let Cause::Script(text) = &request.cause {
            return turns.show(cx, room, *id, text.clone(), Outcome::Answered);
        }
        let Some(speaker) = participants.member(&request.persona) else {
            return turns.stop(cx, room, *id, Outcome::NotInCast, Keep::Nothing);
        };

        let model = cx.env.model(speaker.persona.model.as_deref());
        let is_in_full = *left_out == LeftOut::Nothing && speaker.persona.use_memory;
        let in_view = pictures_in_view(room, request, is_in_full);
        let wanted = &in_view[if model.vision { in_view.len().saturating_sub(MOST_PICTURES) } else { in_view.len() }..];
        if material.start_preparing(cx, room, speaker, wanted) || material.start_reading_question(room, request) {
            return;
        }
        let question = material.question(room, request);
        if question.is_empty() && request.cause != Cause::Rotation {
            // What a turn with tools has posted stays, so that deleting the question cannot undo a roll or a wound.
            let keep =
                if turn.tools.were_used && !turn.messages.is_empty() { Keep::WhatIsShown } else { Keep::Nothing };
            return turns.stop(cx, room, *id, Outcome::Withdrawn, keep);
        }

        let wanted_tools = (speaker.persona.tools.as_slice(), speaker.language());
        let Some(tools) = turns.prepare_tools(cx, room, *id, wanted_tools, model) else { return };
        let budget = room.history.budget(model);
        if let Some((spec, _)) = material.prompted.as_ref().filter(|(_, made_for)| *made_for == budget) {
            return turns.generate(cx, room, *id, TurnSpec::clone(spec));
        }
        let asked = |room: &Room| Question::of(&question, room.history.lines(), &participants.names);
        if *left_out == LeftOut::Nothing && material.start_looking_up(cx, room, (speaker, request.payer()), asked) {
            return;
        }
        let pictures = material.pictures.iter().filter(|(url, _)| wanted.contains(url));
        let pictures: Vec<_> = pictures.map(|(_, picture)| picture.clone()).collect();
        let pictures_unseen = pictures.len() < in_view.len();
        let gathered = Gathered { speaker, question, pictures, pictures_unseen, tools, budget };
        self.ask(cx, room, turns, participants, gathered);
    }

    /// Builds the prompt, and starts the model call.
    fn ask(
        &mut self,
        cx: &Context<'_>,
        room: &mut Room,
        turns: &mut Turns,
        participants: &Participants,
        Gathered { speaker, question, pictures, pictures_unseen, tools, budget }: Gathered<'_>,
    ) {
        let Some(Answering { turn: id, material, left_out, .. }) = &mut self.answering else { return };
        let Some((target, summary)) = turns.target_mut(*id).zip(room.summary.text()) else { return };
        let (turn, request) = (&target.turn, &target.turn.request);
        let is_unasked = request.is_unasked();
        let knowledge = material.knowledge.take().filter(|_| *left_out == LeftOut::Nothing).unwrap_or_default();
        let other_history = left_out.history(room, request, &question);
        let history = other_history.as_deref().unwrap_or(room.history.lines());
        let offered: Vec<_> = tools.iter().map(|tool| tool.spec.clone()).collect();
        let mut sheets = room.sheets.clone();
        sheets.undo(&turn.tools.sheet_changes);
        let context = prompt::Context {
            speaker,
            cast: &participants.cast,
            personas: &participants.names,
            players: &participants.players,
            hub: cx.place.hub,
            scene: &room.scene,
            all_ages: !cx.channel.age_restricted,
            now: cx.now,
            summary: if *left_out == LeftOut::AllButTheQuestion { "" } else { summary },
            history,
            planned_cut: room.summary.planned_cut(),
            calling: &question,
            is_unasked,
            knowledge: &knowledge,
            pictures_unseen,
            pictures,
            language: room.language,
            budget,
            tools: ToolContext {
                offered: &offered,
                gives_long_results: tools.iter().any(Tool::gives_long_results),
                sheets: Some(&sheets),
                reusable: &turn.calls.reusable,
            },
        };
        let is_builtin = cx.env.model(speaker.persona.model.as_deref()).is_builtin;
        let composed = if is_builtin { prompt::compact::compose(&context) } else { prompt::compose(context) };
        let asked = question.last().filter(|_| request.has_question());
        let is_overtaken = asked.zip(history.last()).is_some_and(|(asked, last)| last.id > asked.id);
        let asked = asked.and_then(|line| line.messages.first()).map(|message| message.id);
        // The cut below may take the question out of the window.
        material.old_question = Some(question);

        let Composed { mut prompt, given, cut, is_question_clipped, room_for_results } = composed;
        material.is_question_clipped = is_question_clipped;
        for (altered, called) in &participants.altered_names {
            prompt.replace(altered.as_str(), called);
        }
        match cut {
            Some(Cut::Now(start)) => room.history.cut(&mut room.journal, start),
            Some(Cut::Soon(start)) => room.summary.plan_cut(start),
            None => {}
        }
        (target.voice, target.names) = (Voice::from(speaker), participants.mentionable(&room.history));
        (target.turn.lore, target.turn.sources) = (given.lore, given.sources);
        let spec = TurnSpec {
            model: speaker.persona.model.clone(),
            prompt,
            display: if is_unasked { Display::Unnoticed } else { Display::Stream(Arc::new(str::to_owned)) },
            speaker: speaker
                .persona
                .names()
                .map(String::from)
                .chain(participants.unaltered(&speaker.persona.name))
                .collect(),
            reserved: false,
            retry_if_empty: !is_unasked,
            max_bytes: REPLY_BYTES,
            question: asked,
            room_for_results: (!speaker.persona.tools.is_empty()).then_some(room_for_results),
        };
        material.prompted = (!tools.is_empty()).then(|| (Box::new(spec.clone()), budget));
        turns.generate(cx, room, *id, spec);
        if is_overtaken {
            turns.overtake(room, *id);
        }
    }
}

/// The addresses of the pictures that the question shows, and with `with_earlier` those of the last few lines.
fn pictures_in_view(room: &Room, request: &TurnRequest, with_earlier: bool) -> Vec<String> {
    let earlier =
        room.history.lines().iter().rev().take(if with_earlier { PICTURE_LINES } else { 0 }).map(|line| line.id);
    let is_heard = |id: &MessageId| room.history.line(*id).map_or(*id < room.history.start(), |line| !line.withheld);
    let lines: Vec<_> =
        request.lines().filter(|_| request.cause != Cause::Rotation).chain(earlier).filter(is_heard).collect();
    room.recent.pictures_of(&lines).into_iter().map(String::from).collect()
}
