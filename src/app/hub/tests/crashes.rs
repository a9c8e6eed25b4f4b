//! A hub is crashed after each of its effects in turn, with jobs, commits and people's lines in a random order.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;

use super::server::Server;
use super::world::{BOT, CURSOR, World};
use crate::app::commands::{
    AdmitTeam, Command, DecideCall, Format, ReadSheets, RoleplayOptions, StartTeam, TeamRequest,
};
use crate::app::event::Author;
use crate::app::hub::job::{Display, Job, JobId};
use crate::app::hub::{Effect, Hub, HubEvent, Input, Reply, Signal};
use crate::app::{Caller, Decision};
use crate::domain::{Language, MessageId, UserId};
use crate::store::Change;

const SEEDS: u64 = 12;

struct Simulation<'s> {
    server: &'s Server,
    world: World,
    dice: Rng,
    hub: Hub,
    inbox: VecDeque<Input>,
    batch: Option<Vec<Change>>,
    jobs: Vec<(JobId, Job)>,
    /// What people have yet to say. Each line is another member's.
    script: VecDeque<&'static str>,
    /// The hub crashes when this reaches zero.
    effects_left: Option<usize>,
    crashes: usize,
}

impl<'s> Simulation<'s> {
    fn new(server: &'s Server, world: World, seed: u64) -> Self {
        let hub = Hub::load(&server.context(world.now), world.stored(), false);
        let (inbox, jobs, script) = Default::default();
        Self {
            server,
            world,
            dice: Rng::with_seed(seed),
            hub,
            inbox,
            batch: None,
            jobs,
            script,
            effects_left: None,
            crashes: 0,
        }
    }

    /// Runs until nothing more happens.
    fn run(&mut self) {
        for _ in 0..10_000 {
            self.round();
            let is_still =
                self.batch.is_none() && self.jobs.is_empty() && self.script.is_empty() && self.inbox.is_empty();
            match self.dice.usize(..4) {
                _ if is_still && self.hub.deadline().is_none() && self.hub.has_handled_all() => return,
                0 if self.script.is_empty() => self.allow_a_call(),
                0 => self.say_next(),
                1 => self.commit(),
                2 => self.advance_a_job(),
                _ => self.world.now = self.world.now + Duration::from_millis(self.dice.u64(..600)),
            }
        }
        panic!("the hub never came to rest");
    }

    fn round(&mut self) {
        let cx = self.server.context(self.world.now);
        while self.hub.is_ready(cx.now)
            && let Some(input) = self.inbox.pop_front()
        {
            self.hub.handle(&cx, input).unwrap();
        }
        self.hub.advance(&cx, self.inbox.is_empty()).unwrap();
        for effect in self.hub.take_effects() {
            match effect {
                Effect::Save(changes) => assert!(self.batch.replace(changes).is_none(), "two batches at once"),
                Effect::Start(id, job) => self.jobs.push((id, job)),
                Effect::Signal(_, signal) => assert_eq!(signal, Signal::Overtaken),
                Effect::DropJobs => panic!("the channel is still there"),
                Effect::Reply(reply) => reply(true),
            }
            self.effects_left = self.effects_left.and_then(|left| left.checked_sub(1));
            if self.effects_left == Some(0) {
                return self.crash();
            }
        }
    }

    /// Whatever was under way may or may not have taken effect, and people go on talking while the hub is down.
    fn crash(&mut self) {
        if let Some(changes) = self.batch.take().filter(|_| self.dice.bool()) {
            self.world.commit(changes);
        }
        for (_, job) in std::mem::take(&mut self.jobs) {
            match job {
                _ if self.dice.bool() => {}
                Job::Generate(mut generation) if matches!(generation.spec.display, Display::Stream(_)) => {
                    self.world.draft(&mut generation);
                }
                job => drop(self.world.run(job)),
            }
        }
        if self.dice.bool() {
            self.say_next();
        }
        self.crashes += 1;
        self.hub = Hub::load(&self.server.context(self.world.now), self.world.stored(), false);
        self.inbox = [Input::Event(HubEvent::Gap { newest: self.world.channel.keys().last().copied() })].into();
    }

    fn say_next(&mut self) {
        if let Some(text) = self.script.pop_front() {
            let author = Author::Person { id: UserId(100 + self.script.len() as u64), moderator: false };
            self.inbox.push_back(Input::Event(HubEvent::Said(self.world.post(author, "Guest", text))));
        }
    }

    /// A moderator presses `Allow`, perhaps again, and does not wait for the answer.
    fn allow_a_call(&mut self) {
        let decision = self.world.buttons().find_map(|id| Decision::of_button(id));
        if let Some(decision) = decision {
            let caller = Caller { moderator: true, ..alice(&self.world) };
            self.inbox.push_back(Input::Command(Box::new((DecideCall { caller, decision }, Reply(Box::new(drop))))));
        }
    }

    fn commit(&mut self) {
        if let Some(changes) = self.batch.take() {
            self.world.commit(changes);
            self.hub.batch_committed();
        }
    }

    /// A generation may show a draft before it ends.
    fn advance_a_job(&mut self) {
        let Some(index) = self.dice.choice(0..self.jobs.len()) else { return };
        if let (id, Job::Generate(generation)) = &mut self.jobs[index]
            && matches!(generation.spec.display, Display::Stream(_))
            && self.dice.bool()
        {
            self.hub.note_first_draft(*id);
            return self.world.draft(generation);
        }
        let (id, job) = self.jobs.remove(index);
        let result = self.world.run(job);
        self.hub.job_ended(&self.server.context(self.world.now), id, result).unwrap();
    }

    /// Returns as soon as the command is answered.
    fn command<C: Command>(&mut self, command: C) -> C::Answer {
        let (sender, receiver) = mpsc::channel();
        let reply = Reply(Box::new(move |answer| drop(sender.send(answer))));
        self.inbox.push_back(Input::Command(Box::new((command, reply))));
        loop {
            self.round();
            self.commit();
            if let Ok(answer) = receiver.try_recv() {
                return answer.unwrap();
            }
        }
    }
}

fn alice(world: &World) -> Caller {
    let at = MessageId::at(world.now);
    Caller { id: UserId(7), name: "Alice".into(), moderator: false, language: Language::English, at }
}

/// Plays `script` on `start` once for every effect that it leads to, with a crash after that effect. The messages that
/// personas leave must be `expected`, and the notices must not be doubled. `check` looks at the rest.
fn crash_after_every_effect(
    start: &World,
    script: &[&'static str],
    (expected, notices): (&[&str], usize),
    check: impl Fn(&mut Simulation<'_>, &str),
) {
    let server = Server::new();
    for seed in 0..SEEDS {
        for effects in 1.. {
            let mut simulation = Simulation::new(&server, start.clone(), seed);
            (simulation.script, simulation.effects_left) = (script.iter().copied().collect(), Some(effects));
            simulation.run();

            let World { channel, lines, .. } = &simulation.world;
            let ours =
                channel.iter().filter(|(id, message)| message.author == Author::Us && !start.channel.contains_key(id));
            let (from_bot, replies): (Vec<_>, Vec<_>) = ours.partition(|(_, message)| message.name == BOT);
            let mut said: Vec<_> = replies.iter().map(|(_, it)| format!("{}: {}", it.name, it.text)).collect();
            let mut expected = expected.to_vec();
            said.sort();
            expected.sort_unstable();
            let occasion = format!("seed {seed}, crash after effect {effects}");
            assert_eq!(said, expected, "{occasion}");
            let from_bot: Vec<_> = from_bot.iter().map(|(_, notice)| &notice.text).collect();
            assert_eq!(from_bot.len(), notices, "{occasion}: {from_bot:?}");
            for (id, message) in replies {
                assert!(!message.text.ends_with(CURSOR) && lines[id].text == message.text, "{occasion}");
            }
            check(&mut simulation, &occasion);
            if simulation.crashes == 0 {
                assert!(effects > 15, "only {effects} effects were tried");
                break;
            }
        }
    }
}

#[test]
fn every_mention_is_answered_exactly_once() {
    let server = Server::new();
    let mut first = Simulation::new(&server, World::new(), 0);
    first.script.push_back("@Ada #hello#");
    first.run();

    let script = ["@Ada #cups#", "Nice weather.", "@Boyu #kettles#", "@Ada #tea#", "@Ada @Boyu #water#"];
    let answers = [
        "Ada: On cups.",
        "Boyu: On kettles.",
        "Ada: Ask @Boyu about #leaves#",
        "Boyu: On leaves.",
        "Ada: On water.",
        "Boyu: On water.",
    ];
    crash_after_every_effect(&first.world, &script, (&answers, 0), |_, _| {});
}

#[test]
fn no_tool_call_runs_twice_and_no_change_to_a_sheet_is_lost_or_doubled() {
    let server = Server::new();
    let mut first = Simulation::new(&server, World::new(), 0);
    first.script.push_back("@Ada #hello#");
    first.run();

    let script = ["@Kit #rope#", "@Ada #cups#", "@Kit #lamp#"];
    // The notices are the two approvals.
    let expected = (&["Kit: On rope.", "Ada: On cups.", "Kit: On lamp."][..], 2);
    crash_after_every_effect(&first.world, &script, expected, |simulation, occasion| {
        let runs = &simulation.world.tool_runs;
        assert_eq!(runs.iter().collect::<HashSet<_>>().len(), runs.len(), "{occasion}: {runs:?}");
        // Only the call that was under way may be missing.
        assert!(runs.len() + simulation.crashes >= 4, "{occasion}: {runs:?}");
        assert_eq!(simulation.world.buttons().count(), 0, "{occasion}");
        assert_eq!(simulation.command(ReadSheets).of("Purse").unwrap(), "coins = -2", "{occasion}");
    });
}

/// A world in which Alice has just started a team.
fn with_a_team(format: Format) -> World {
    let server = Server::new();
    let mut first = Simulation::new(&server, World::new(), 0);
    let caller = alice(&first.world);
    let request = TeamRequest { task: "Plan a rose night".into(), file: None, context: None, format };
    let team = first.command(AdmitTeam { caller: caller.clone(), request });
    first.command(StartTeam { caller, team, in_place: false });
    first.world
}

#[test]
fn every_step_of_a_roleplay_is_shown_exactly_once() {
    let (assistant, user, specify) = (Some("Marketer".into()), Some("Owner".into()), Some(false));
    let world =
        with_a_team(Format::Roleplay(RoleplayOptions { assistant, user, specify, ..RoleplayOptions::default() }));
    let steps = [
        "Owner: **Instruction:** Plan hour 1.",
        "Marketer: **Solution:** Jazz set 1.",
        "Owner: **Instruction:** Plan hour 2.",
        "Marketer: **Solution:** Jazz set 2.",
        "Critic: 1. It may rain.",
        "Marketer: **Solution:** Hire a tent.",
        "Critic: No objections.",
        "Result Writer: Two sets of jazz, at 7 and at 8.\n\nJazz set 1.\n\nJazz set 2.\n\nHire a tent.",
    ];
    // The notices are the opening, the questions, the status and the closing.
    crash_after_every_effect(&world, &["Keep it short."], (&steps, 4), |simulation, occasion| {
        assert!(simulation.world.buttons().all(|id| id == "roleplay:continue"), "{occasion}");
    });
}

#[test]
fn every_speech_of_a_panel_is_shown_exactly_once_and_its_calls_run_at_most_once() {
    let world = with_a_team(Format::Panel { members: Some("Ada, Boyu, Kit".into()) });
    let speeches =
        ["Ada", "Boyu", "Kit"].map(|name| [format!("{name}: {name} says yes."), format!("{name}: Vote: Ada")]);
    let tally = "- **Ada**, votes: 3 (Ada, Boyu, Kit). Ada says yes.\n- **Boyu**, no votes. Boyu says yes.\n- **Kit**, no votes. Kit says yes.";
    let method = "The advisers are AI roles. Each took a position, read the others, and voted for the best.";
    let result =
        format!("Chair: Go ahead.\n\n## Tally\n{method}\n{tally}\n\nEvery counted vote went to the position of Ada.");
    let expected: Vec<_> = speeches.iter().flatten().chain([&result]).map(String::as_str).collect();
    // Besides the opening, the status and the closing, each of Kit's two purchases is asked about.
    crash_after_every_effect(&world, &["Keep it short."], (&expected, 5), |simulation, occasion| {
        let runs = &simulation.world.tool_runs;
        assert_eq!(runs.iter().collect::<HashSet<_>>().len(), runs.len(), "{occasion}");
    });
}
