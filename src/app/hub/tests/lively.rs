//! A whole day in a lively scene, on made-up time.

use std::time::Duration;

use fastrand::Rng;

use super::server::{PAUSE, Server};
use super::world::World;
use crate::app::event::{Author, Piece};
use crate::app::hub::job::{Display, Job, JobResult};
use crate::app::hub::{Effect, Hub, HubEvent, Input};
use crate::domain::{Cause, Mode, Scene, Summary, Timestamp, TurnRequest, UserId};
use crate::engine::lively::PAUSES_APART;

const LINES: usize = 5000;

struct Day<'s> {
    server: &'s Server,
    world: World,
    hub: Hub,
    /// Each model call but the summaries, with its time.
    calls: Vec<(Timestamp, TurnRequest)>,
}

impl Day<'_> {
    /// Carries out all that the hub wants, at once.
    fn settle(&mut self) {
        loop {
            let cx = self.server.context(self.world.now);
            self.hub.advance(&cx, true).unwrap();
            let effects = self.hub.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                match effect {
                    Effect::Save(changes) => {
                        self.world.commit(changes);
                        self.hub.batch_committed();
                    }
                    Effect::Start(id, job) => {
                        let result = self.run(job);
                        self.hub.job_ended(&cx, id, result).unwrap();
                    }
                    _ => {}
                }
            }
        }
    }

    fn run(&mut self, job: Job) -> JobResult {
        match &job {
            Job::Summarise(_) => return JobResult::Summarised(Some("They drank.".into())),
            Job::ReadSummary => return JobResult::Summary(Summary::default()),
            Job::Generate(generation) if generation.target.turn.calls.rounds.is_empty() => {
                let request = generation.target.turn.request.clone();
                assert_eq!(matches!(generation.spec.display, Display::Unnoticed), request.cause == Cause::Lively);
                self.calls.push((self.world.now, request));
            }
            _ => {}
        }
        self.world.run(job)
    }

    fn wait(&mut self, time: Duration) {
        let end = self.world.now + time;
        while let Some(deadline) = self.hub.deadline().filter(|&deadline| deadline < end) {
            self.world.now = self.world.now.max(deadline);
            self.settle();
        }
        self.world.now = self.world.now.max(end);
    }

    fn say(&mut self, member: u64, pieces: Vec<Piece>, text: &str) {
        let mut message = self.world.post(Author::Person { id: UserId(member), moderator: false }, "Guest", text);
        message.pieces.extend(pieces);
        self.hub.handle(&self.server.context(self.world.now), Input::Event(HubEvent::Said(message))).unwrap();
        self.settle();
    }
}

#[test]
fn a_day_of_five_thousand_lines_keeps_to_the_rate_and_charges_whoever_spoke() {
    let (server, world) = (Server::with_scene(Scene { mode: Mode::Lively, ..Scene::default() }), World::new());
    let hub = Hub::load(&server.context(world.now), world.stored(), true);
    let (mut day, mut dice) = (Day { server: &server, world, hub, calls: Vec::new() }, Rng::with_seed(7));
    day.say(1, Vec::new(), "@Boyu #evening#");
    for line in 0..LINES {
        let (pieces, text) = match dice.u8(..10) {
            0 | 1 => (vec![Piece::Member(UserId(9), "Mira".into())], "psst #aside#"),
            2 | 3 => (Vec::new(), "hm #nothing#"),
            // Ada's answer to this one mentions Boyu.
            4 => (Vec::new(), "*sips* #tea#"),
            _ => (Vec::new(), "*looks round* #room#"),
        };
        day.say(dice.u64(1..=3), pieces, text);
        day.wait(if line % 500 == 499 {
            Duration::from_mins(30)
        } else {
            Duration::from_millis(dice.u64(500..25_000))
        });
    }

    let (Day { world, .. }, unasked) = (&day, &day.calls[1..]);
    assert!(unasked.len() > LINES / 10, "only {} reactions", unasked.len());
    assert!(unasked.windows(2).all(|pair| pair[1].0.since(pair[0].0) >= PAUSE * PAUSES_APART));
    for (at, request) in unasked {
        let line = &world.channel[&request.line];
        assert_eq!((&request.cause, line.author.person()), (&Cause::Lively, Some(request.payer())));
        assert!(!line.text.contains("aside"), "it broke into two people's talk");
        assert!((PAUSE..=PAUSE * PAUSES_APART).contains(&at.since(request.line.time())), "it spoke out of time");
        let (_, next) = world.channel.range(request.line..).nth(1).unwrap_or((&request.line, line));
        if line.text.contains("nothing") {
            assert_ne!(next.author, Author::Us, "a persona that declined left a trace");
        }
    }
    let mut lines: Vec<_> = unasked.iter().map(|(_, request)| request.line).collect();
    lines.dedup();
    assert_eq!(lines.len(), unasked.len(), "one line cost two model calls");
    assert!(day.hub.deadline().is_none(), "it would wake in a silent room");
}
