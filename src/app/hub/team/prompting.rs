//! Gathers what the prompt of a team's step needs, and starts its model call.

use std::sync::Arc;

use super::Team;
use crate::app::hub::context::Context;
use crate::app::hub::job::{Display, Gathered, Gathering, Job, JobId, TurnSpec};
use crate::app::hub::room::Room;
use crate::app::hub::turns::Turns;
use crate::app::library::LookUp;
use crate::domain::{Reader, ToolSpec, say};
use crate::engine::search::Question;
use crate::engine::team::{Ask, Setting, TeamPrompt};
use crate::tools::{BuiltIn, Tool};

/// The percent of a budget that is kept for the results of tools, where one can give a whole page and where none can.
const LONG_RESULTS: usize = 25;
const SHORT_RESULTS: usize = 5;

/// What a prompt needs that is not in memory. It is kept for all of a step's model calls.
pub(super) enum Material {
    Missing,
    Coming(JobId),
    Ready(Box<Gathered>),
}

impl Material {
    pub fn awaits(&self, job: JobId) -> bool {
        matches!(self, Self::Coming(coming) if *coming == job)
    }
}

impl Team {
    /// Starts fetching the step's material, unless it has that or needs none.
    pub(super) fn gather(&mut self, cx: &Context<'_>, room: &mut Room, index: usize, ask: &Ask) {
        let (Some(record), material @ Material::Missing) = (&self.record, &mut self.steps[index].material) else {
            return;
        };
        let character = cx.env.personas().by_id(&ask.actor.id).cloned();
        let reader = Reader {
            personas: character.iter().map(|character| character.id.clone()).collect(),
            nesting: cx.channel.nesting(cx.place.hub).collect(),
        };
        let look_ups = ask.queries.iter().filter(|_| cx.env.may_have_documents()).map(|query| LookUp {
            question: Question::of_search(query),
            member: record.starter,
            reader: Some(reader.clone()),
            lines_before: None,
        });
        let gathering = Gathering {
            character: character.filter(|it| it.needs_indexing() || cx.env.tools_are_starting(&it.persona.tools)),
            look_ups: look_ups.collect(),
            talk: record.run.basics().talk.filter(|_| !ask.queries.is_empty()),
        };
        *material = if gathering.character.is_none() && gathering.look_ups.is_empty() && gathering.talk.is_none() {
            Material::Ready(Box::default())
        } else {
            Material::Coming(room.journal.start(Job::Gather(Box::new(gathering))))
        };
    }

    /// Runs the tool calls that the step has made, and then starts its next model call.
    pub(super) fn prompt(&mut self, cx: &Context<'_>, room: &mut Room, turns: &mut Turns, index: usize) {
        let step = &self.steps[index];
        let (Some(record), Some(ask), Material::Ready(gathered)) = (&mut self.record, &step.ask, &step.material) else {
            return;
        };
        let (personas, language) = (cx.env.personas(), record.run.basics().language());
        let character = personas.by_id(&ask.actor.id);
        let calculator = Vec::from_iter(ask.calculates.then(|| BuiltIn::Calculate.name().to_owned()));
        let wanted = character.map_or(&calculator, |character| &character.persona.tools);
        let model = character.and_then(|character| character.persona.model.clone());
        let model_info = cx.env.model(model.as_deref());
        let Some(tools) = turns.prepare_tools(cx, room, step.turn, (wanted, language), model_info) else { return };
        let Some(turn) = turns.target_mut(step.turn).map(|target| &mut target.turn) else { return };

        let (budget, offered) =
            (room.history.budget(model_info), tools.iter().map(|it| it.spec.clone()).collect::<Vec<_>>());
        let results = match () {
            () if tools.is_empty() => 0,
            () if tools.iter().any(Tool::gives_long_results) => budget * LONG_RESULTS / 100,
            () => budget * SHORT_RESULTS / 100,
        };
        let for_tools = (offered.iter().map(ToolSpec::estimated_tokens).sum::<usize>() + results).min(budget / 2);
        let mut sheets = room.sheets.clone();
        sheets.undo(&turn.tools.sheet_changes);
        let setting = Setting {
            context_tokens: budget - for_tools,
            character: character.map(|character| &**character),
            tools: &offered,
            knowledge: &gathered.knowledge,
            talk: &gathered.talk,
            sheets: &sheets,
            all_ages: !cx.channel.age_restricted,
            now: cx.now,
        };
        let TeamPrompt { prompt, given, is_shortened } = record.run.prompt(&step.actor, &setting);
        (turn.lore, turn.sources) = (given.lore, given.sources);
        if is_shortened && !std::mem::replace(&mut record.has_told_of_shortening, true) {
            self.has_unsaved_changes = true;
            room.tell(cx, record.started, say!(language, play::shortened));
        }

        let run = ask.is_streamed.then(|| record.run.clone());
        let spec = TurnSpec {
            model,
            room_for_results: (!wanted.is_empty())
                .then(|| results.max(budget.saturating_sub(prompt.estimated_tokens()))),
            prompt,
            display: run.map_or(Display::Hidden, |run| Display::Stream(Arc::new(move |reply| run.view(reply)))),
            speaker: vec![ask.actor.name.to_string(), ask.called.clone()],
            reserved: ask.reserved,
            // The run has its own way to ask again.
            retry_if_empty: false,
            max_bytes: ask.max_bytes,
            question: None,
        };
        turns.generate(cx, room, step.turn, spec);
    }
}
