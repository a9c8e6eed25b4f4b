//! A store, a channel and a model in memory, which carry out a hub's jobs as the runner would.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use crate::app::event::{Author, IncomingMessage, Piece};
use crate::app::frontend::HistoryPage;
use crate::app::hub::job::{Content, Delivered, Delivery, Generated, Generation, Job, JobResult, Placement, Target};
use crate::app::hub::{Stored, Unfinished};
use crate::domain::{Line, MessageId, PersonaId, Posted, Timestamp, ToolCall, ToolCalls, Turn, TurnState, Usage};
use crate::store::{Change, HubRecord};
use crate::tools::{Output, SlowAction};

pub const CURSOR: &str = " ▌";
pub const BOT: &str = "Teahouse";

#[derive(Clone)]
pub struct World {
    pub now: Timestamp,
    pub channel: BTreeMap<MessageId, Message>,
    pub lines: BTreeMap<MessageId, Line>,
    /// Each MCP call that was run, with its arguments.
    pub tool_runs: Vec<String>,
    record: Option<HubRecord>,
    turns: BTreeMap<(MessageId, PersonaId), Turn>,
    team: Option<String>,
}

#[derive(Clone)]
pub struct Message {
    pub author: Author,
    pub name: String,
    pub text: String,
    key: Option<String>,
    buttons: Vec<String>,
}

impl World {
    pub fn new() -> Self {
        let (channel, lines, tool_runs, turns) = Default::default();
        Self {
            now: Timestamp::from_millis(1_800_000_000_000),
            channel,
            lines,
            tool_runs,
            record: None,
            turns,
            team: None,
        }
    }

    pub fn post(&mut self, author: Author, name: &str, text: &str) -> IncomingMessage {
        self.now = self.now + Duration::from_millis(1);
        let id = MessageId::at(self.now);
        self.channel
            .insert(id, Message { author, name: name.into(), text: text.into(), key: None, buttons: Vec::new() });
        self.incoming(id)
    }

    fn incoming(&self, id: MessageId) -> IncomingMessage {
        let Message { author, name, text, .. } = self.channel[&id].clone();
        IncomingMessage {
            id,
            author,
            name,
            pieces: vec![Piece::Text(text)],
            attachments: Vec::new(),
            reply_to: None,
            edited: None,
        }
    }

    pub fn commit(&mut self, changes: Vec<Change>) {
        for change in changes {
            match change {
                Change::Hub(record) => self.record = Some(record),
                Change::Line(line) => drop(self.lines.insert(line.id, line)),
                Change::Erase(selection) => self.lines.retain(|_, line| !selection.includes(line.id, line.owner)),
                Change::Turn(turn) => drop(self.turns.insert((turn.request.line, turn.request.persona.clone()), turn)),
                Change::Team(team) => self.team = team.map(|(_, state)| state),
                Change::Index(_) | Change::Summary(_) => {}
                other => panic!("no simulation should come to {other:?}"),
            }
        }
    }

    /// The ids of the buttons that are in the channel.
    pub fn buttons(&self) -> impl Iterator<Item = &String> {
        self.channel.values().flat_map(|message| &message.buttons)
    }

    pub fn stored(&self) -> Stored {
        let mut turns: Vec<_> =
            self.turns.values().filter(|turn| !matches!(turn.state, TurnState::Done(_))).cloned().collect();
        turns.sort_by_key(|turn| turn.request.ticket);
        let is_busy = self.record.as_ref().is_some_and(|record| record.mark.busy);
        assert!(is_busy || turns.is_empty(), "a hub with unfinished turns would not be woken");
        Stored {
            state: self.record.as_ref().map(|record| serde_json::from_str(&record.state).unwrap()).unwrap_or_default(),
            record: self.record.clone(),
            lines: self.lines.values().cloned().collect(),
            team: self.team.as_ref().map(|team| serde_json::from_str(team).unwrap()),
            turns: turns.into_iter().map(|turn| Unfinished { turn, replaces: None }).collect(),
            ..Stored::default()
        }
    }

    /// Shows the start of a reply, as a generation does before it ends.
    pub fn draft(&mut self, generation: &mut Generation) {
        self.show(&mut generation.target, &format!("Well{CURSOR}"));
    }

    pub fn run(&mut self, job: Job) -> JobResult {
        match job {
            Job::ReadEarlierMessages { .. } => JobResult::EarlierMessages(Vec::new()),
            Job::LookUp(_) => JobResult::LookedUp(Box::default()),
            Job::CatchUp { .. } => {
                let messages = self.channel.keys().map(|&id| self.incoming(id)).collect();
                let page = Some(HistoryPage { messages, ..HistoryPage::default() });
                JobResult::CaughtUp { lines: self.lines.values().cloned().collect(), page }
            }
            Job::FindMessages(mut target) => {
                self.search(&mut target);
                JobResult::Found(Box::new(target.turn))
            }
            Job::Generate(generation) => {
                let (text, usage) = (self.reply_to(&generation), Usage::default());
                let calls = calls_in(&generation, &text);
                let text = if calls.is_some() { String::new() } else { text };
                JobResult::Generated(Box::new(Generated {
                    turn: generation.target.turn,
                    text,
                    cut: String::new(),
                    usage,
                    failure: None,
                    calls,
                    are_tools_unsupported: false,
                }))
            }
            Job::Gather(_) => JobResult::Gathered(Box::default()),
            Job::RunTool(run) => {
                let SlowAction::Mcp { name, arguments } = run.action else { panic!("nobody has this tool") };
                self.tool_runs.push(format!("{name} {}", arguments["for"]));
                JobResult::ToolRan(Box::new(Output::plain("done".into())))
            }
            Job::Deliver(delivery) => {
                let Delivery { mut target, content, search_first, .. } = *delivery;
                if search_first {
                    self.search(&mut target);
                }
                let text = if let Content::Text(text) = content { text } else { String::new() };
                self.show(&mut target, &text);
                JobResult::Delivered(Box::new(Delivered {
                    turn: target.turn,
                    shown: Ok(text),
                    left_behind: false,
                    is_clipped: false,
                }))
            }
            Job::Notify(notice, placement) => {
                if let Placement::InsteadOf(old) = placement {
                    self.channel.remove(&old);
                }
                let same =
                    self.channel.iter().find(|(_, it)| it.key.is_some() && it.key == notice.key).map(|(id, _)| *id);
                let id = if let Placement::Over(id) = placement { Some(id) } else { same };
                let id = id.unwrap_or_else(|| self.post(Author::Us, BOT, "").id);
                let message = self.channel.get_mut(&id).unwrap();
                (message.text, message.key) = (notice.text, message.key.take().or(notice.key));
                message.buttons = notice.buttons.into_iter().map(|button| button.id).collect();
                JobResult::Notified(id)
            }
            _ => panic!("no simulation should need this job"),
        }
    }

    /// In chat, a reply names the questions that it answers. Ada passes any question about tea on to Boyu.
    fn reply_to(&self, Generation { target, spec, .. }: &Generation) -> String {
        let prompt: String = spec.prompt.conversation().into_iter().map(|message| message.text).collect();
        let round = 1 + prompt.matches("Jazz set").count();
        let asked = target.turn.request.lines().filter_map(|id| self.channel.get(&id)?.text.split('#').nth(1));
        let asked = asked.collect::<Vec<_>>().join("+");
        match target.voice.name.as_str() {
            _ if prompt.contains("Challenge the other") => "Vote: Ada".into(),
            name if prompt.contains("Write your position") => format!("{name} says yes."),
            _ if spec.prompt.cue.contains("Nobody called on you") && asked == "nothing" => "PASS".into(),
            "Chair" => "Go ahead.".into(),
            "Interviewer" => "How many guests?".into(),
            "Critic" if prompt.contains("Hire a tent") => "No objections.".into(),
            "Critic" => "1. It may rain.".into(),
            "Marketer" if prompt.contains("It may rain") => "Solution: Hire a tent.".into(),
            "Owner" if round > 2 => "<CAMEL_TASK_DONE>".into(),
            "Owner" => format!("Instruction: Plan hour {round}.\nInput: None"),
            "Marketer" => format!("Solution: Jazz set {round}. Next request."),
            "Ada" if asked == "tea" => "Ask @Boyu about #leaves#".into(),
            "Ada" | "Boyu" | "Kit" => format!("On {asked}."),
            _ => "Two sets of jazz, at 7 and at 8.".into(),
        }
    }

    fn search(&self, Target { turn, voice, .. }: &mut Target) {
        let after = turn.messages.iter().map(|message| message.id).fold(turn.after, MessageId::max);
        let theirs = self.channel.iter().filter(|(id, message)| **id > after && message.name == voice.name.as_str());
        turn.messages.extend(theirs.map(|(&id, _)| Posted { id, via: None }));
    }

    fn show(&mut self, Target { turn, voice, .. }: &mut Target, text: &str) {
        let saved = self.turns.get(&(turn.request.line, turn.request.persona.clone()));
        assert!(saved.is_some_and(|saved| saved.state != TurnState::Queued), "a send came before its record was saved");
        for surplus in turn.messages.split_off(turn.messages.len().min(usize::from(!text.is_empty()))) {
            self.channel.remove(&surplus.id);
        }
        match turn.messages.first() {
            Some(message) => text.clone_into(&mut self.channel.get_mut(&message.id).unwrap().text),
            None if text.is_empty() => {}
            None => turn.messages.push(Posted { id: self.post(Author::Us, voice.name.as_str(), text).id, via: None }),
        }
    }
}

/// Kit takes a coin and looks in the shop, then buys there, which needs approval, and only then gives its `answer`.
fn calls_in(Generation { spec, target, .. }: &Generation, answer: &str) -> Option<ToolCalls> {
    let (coin, errand) = (json!({"who": "Purse", "key": "coins", "add": -1}), json!({"for": answer}));
    let calls = match spec.prompt.rounds.len() {
        0 if !spec.prompt.tools.is_empty() && target.voice.name.as_str() == "Kit" => {
            vec![("sheet", &coin), ("shop__look", &errand)]
        }
        1 => vec![("shop__buy", &errand)],
        _ => return None,
    };
    let call = |(name, arguments): (&str, &serde_json::Value)| ToolCall {
        id: name.into(),
        name: name.into(),
        arguments: arguments.to_string(),
        is_cut: false,
    };
    Some(ToolCalls { calls: calls.into_iter().map(call).collect(), ..ToolCalls::default() })
}
