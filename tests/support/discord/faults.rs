//! What a test can make go wrong with requests, events and connections. An admin's meddling is in `client`.

use std::time::Duration;

use super::events::Frame;
use super::gateway::opcode;
use super::{Discord, Route};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    RateLimited(Scope, Duration),
    /// This 5xx status, with nothing done.
    ErrorBefore(u16),
    /// This 5xx status, although the request took effect.
    ErrorAfter(u16),
    /// A 504 at once, and the effect this much later.
    ErrorAhead(Duration),
    /// The request takes effect, and the connection breaks.
    LostResponse,
    /// The request takes effect late, even if its sender has given up by then.
    Delay(Duration),
    /// The request takes effect at once, and only the response is late.
    SlowResponse(Duration),
    /// This status and error code, such as 400 and 200000 for AutoMod.
    Refused(u16, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Route,
    Global,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventFault {
    Twice,
    Withheld,
    /// Later events overtake it.
    Late(Duration),
    /// This field holds something that it never does.
    Damaged(&'static str),
}

#[derive(Default)]
pub struct Faults {
    requests: Vec<(Route, String, Fault)>,
    events: Vec<(&'static str, EventFault)>,
    /// The dice, and the chance of a fault.
    chaos: Option<(fastrand::Rng, f64)>,
    /// Added to every request, half on the way there and half on the way back.
    pub(super) latency: Duration,
}

impl Discord {
    /// Spoils the next request on `route`. Call it again to spoil the one after.
    pub fn fail_next(&self, route: Route, fault: Fault) {
        self.fail_next_containing(route, "", fault);
    }

    /// Spoils the next request on `route` whose message contains `words`.
    pub fn fail_next_containing(&self, route: Route, words: &str, fault: Fault) {
        self.world().faults.requests.push((route, words.into(), fault));
    }

    /// Spoils the next event of this name, such as `MESSAGE_CREATE`.
    pub fn spoil_next_event(&self, event: &'static str, fault: EventFault) {
        self.world().faults.events.push((event, fault));
    }

    /// From now on each request and message event is spoilt with this chance, in a way that a bot can recover from.
    pub fn start_chaos(&self, seed: u64, chance: f64) {
        self.world().faults.chaos = Some((fastrand::Rng::with_seed(seed), chance));
    }

    /// From now on each request takes this much longer, as over a real network.
    pub fn set_latency(&self, latency: Duration) {
        self.world().faults.latency = latency;
    }

    /// Ends the chaos and drops the faults that have not struck.
    pub fn calm(&self) {
        self.world().faults = Faults::default();
    }

    /// Breaks every connection without a word. The sessions can be resumed.
    pub fn drop_gateway(&self) {
        self.cut_gateway(&Frame::Drop);
    }

    pub fn close_gateway(&self, code: u16) {
        self.cut_gateway(&Frame::Close(code));
    }

    /// Keeps every connection open but sends nothing more on it. See [`Self::set_heartbeat`].
    pub fn silence_gateway(&self) {
        self.cut_gateway(&Frame::FallSilent);
    }

    pub fn ask_to_reconnect(&self) {
        self.cut_gateway(&opcode(7, &serde_json::Value::Null));
    }

    /// Forgets every session, so that the bot must identify afresh and is replayed nothing.
    pub fn invalidate_sessions(&self) {
        self.cut_gateway(&opcode(9, &false.into()));
        self.world().gateway.sessions.clear();
    }

    /// Waits until events can reach the bot again.
    pub async fn connected(&self) {
        let is_connected = |world: &mut super::World| world.gateway.sessions.values().any(|it| it.link.is_some());
        self.until("the bot to connect", |world| is_connected(world).then_some(())).await;
    }

    /// The interval for connections made from now on. A short one lets the bot notice silence soon.
    pub fn set_heartbeat(&self, interval: Duration) {
        self.world().gateway.heartbeat = interval;
    }

    /// Every link to an attachment so far stops working.
    pub fn expire_attachments(&self) {
        self.world().files.clear();
    }

    /// Every interaction so far becomes older than its token's 15 minutes.
    pub fn expire_interactions(&self) {
        self.world().interactions.values_mut().for_each(|interaction| interaction.aged += Duration::from_mins(15));
    }

    fn cut_gateway(&self, last: &Frame) {
        self.change(|world| {
            for session in world.gateway.sessions.values_mut() {
                session.send(last.clone());
                session.link = None;
            }
        });
    }
}

impl Faults {
    /// Whether every fault that was asked for has struck.
    pub fn are_spent(&self) -> bool {
        self.requests.is_empty() && self.events.is_empty()
    }

    pub(super) fn for_request(&mut self, route: Route, content: &str) -> Option<Fault> {
        if let Some(index) = self.requests.iter().position(|(on, words, _)| *on == route && content.contains(words)) {
            return Some(self.requests.remove(index).2);
        }
        // An interaction has three seconds and one answer, so no bot could recover it.
        let dice = self.roll().filter(|_| !route.is_for_interaction())?;
        let wait = Duration::from_millis(dice.u64(10..400));
        let scope = dice.choice([Scope::Route, Scope::Global, Scope::Shared])?;
        let status = dice.choice([500, 502, 503])?;
        dice.choice([
            Fault::RateLimited(scope, wait),
            Fault::ErrorBefore(status),
            Fault::ErrorAfter(status),
            Fault::ErrorAhead(wait / 2),
            Fault::LostResponse,
            Fault::Delay(wait),
            Fault::SlowResponse(wait),
        ])
    }

    pub(super) fn for_event(&mut self, event: &str) -> Option<EventFault> {
        if let Some(index) = self.events.iter().position(|(name, _)| *name == event) {
            return Some(self.events.remove(index).1);
        }
        let dice = self.roll().filter(|_| event.starts_with("MESSAGE_"))?;
        let delay = Duration::from_millis(dice.u64(10..200));
        dice.choice([EventFault::Twice, EventFault::Late(delay)])
    }

    fn roll(&mut self) -> Option<&mut fastrand::Rng> {
        let (dice, chance) = self.chaos.as_mut()?;
        (dice.f64() < *chance).then_some(dice)
    }
}
