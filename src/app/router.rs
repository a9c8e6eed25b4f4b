//! Knows which channels are hubs, wakes a hub's task when an input comes for it, and forgets the task when it retires.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::App;
use super::hub::{HubEvent, Input};
use super::runner::{self, Inbox};
use crate::domain::{HubId, MessageId, Place, ServerId, Timestamp};
use crate::store::HubMark;

#[derive(Default)]
pub struct Router {
    servers: Mutex<HashMap<ServerId, HashMap<HubId, Entry>>>,
    /// The servers whose stored hubs all have an entry. Any other channel of theirs need not be looked up in the store.
    entered: Mutex<HashSet<ServerId>>,
}

#[derive(Default)]
struct Entry {
    /// As of the last time its task retired.
    mark: HubMark,
    /// No edit or deletion can have been missed since its lines were last compared with the channel.
    is_verified: bool,
    /// `None` while the hub is not in memory.
    inbox: Option<Arc<Inbox>>,
}

impl Router {
    /// Passes an input on to a hub, or with `may_open_a_hub` to any channel. It never waits.
    pub fn deliver(&self, app: &Arc<App>, place: Place, may_open_a_hub: bool, input: Input) {
        let mut servers = self.servers.lock();
        let hubs = servers.entry(place.server).or_default();
        if let Some(entry) = hubs.get_mut(&place.hub) {
            entry.wake(app, place, true).push(input);
        } else if may_open_a_hub {
            let may_be_stored = !self.entered.lock().contains(&place.server);
            hubs.entry(place.hub).or_default().wake(app, place, may_be_stored).push(input);
        }
    }

    /// For an event that only matters to a hub that is awake.
    pub fn hint(&self, place: Place, event: HubEvent) {
        let servers = self.servers.lock();
        if let Some(inbox) = servers.get(&place.server).and_then(|hubs| hubs.get(&place.hub)?.inbox.as_ref()) {
            inbox.push(Input::Event(event));
        }
    }

    /// After a gap in the events: wakes the hubs that have work left or whose newest message is news.
    pub fn enter(
        &self,
        app: &Arc<App>,
        server: ServerId,
        stored: Vec<(HubId, HubMark)>,
        newest: &[(HubId, MessageId)],
    ) {
        let newest: HashMap<_, _> = newest.iter().copied().collect();
        let mut servers = self.servers.lock();
        let hubs = servers.entry(server).or_default();
        for (hub, mark) in stored {
            hubs.entry(hub).or_default().mark = mark;
        }
        self.entered.lock().insert(server);
        for (&hub, entry) in hubs {
            entry.is_verified = false;
            let newest = newest.get(&hub).copied();
            if entry.inbox.is_some() || entry.mark.busy || newest.is_some_and(|newest| newest > entry.mark.last_seen) {
                entry.wake(app, Place { server, hub }, true).push(Input::Event(HubEvent::Gap { newest }));
            }
        }
    }

    /// Forgets the server's hubs, and returns the inboxes of those that are awake, for one last command.
    pub fn leave(&self, server: ServerId) -> Vec<Arc<Inbox>> {
        self.entered.lock().remove(&server);
        let hubs = self.servers.lock().remove(&server).unwrap_or_default();
        hubs.into_values().filter_map(|entry| entry.inbox).collect()
    }

    /// Lets a task end, unless an input has just come. `mark` is `None` for a channel that is no hub.
    pub fn retire(&self, place: Place, inbox: &Inbox, mark: Option<HubMark>, is_verified: bool) -> bool {
        let mut servers = self.servers.lock();
        if !inbox.is_empty() {
            return false;
        }
        if let Some(hubs) = servers.get_mut(&place.server).filter(|_| !inbox.is_closed()) {
            match mark {
                Some(mark) => hubs.insert(place.hub, Entry { mark, is_verified, inbox: None }),
                None => hubs.remove(&place.hub),
            };
        }
        true
    }

    pub fn servers(&self) -> Vec<ServerId> {
        self.servers.lock().keys().copied().collect()
    }

    pub fn awake(&self, server: ServerId) -> Vec<HubId> {
        self.hubs(server, |entry| entry.inbox.is_some())
    }

    pub fn without_a_turn_since(&self, server: ServerId, time: Timestamp) -> Vec<HubId> {
        self.hubs(server, |entry| entry.mark.last_turn < time)
    }

    fn hubs(&self, server: ServerId, wanted: impl Fn(&Entry) -> bool) -> Vec<HubId> {
        let servers = self.servers.lock();
        servers.get(&server).into_iter().flatten().filter(|(_, entry)| wanted(entry)).map(|(&hub, _)| hub).collect()
    }
}

impl Entry {
    fn wake(&mut self, app: &Arc<App>, place: Place, may_be_stored: bool) -> &Inbox {
        let (is_asleep, inbox) = (self.inbox.is_none(), self.inbox.get_or_insert_default());
        let has_given_up = inbox.take_unread();
        if has_given_up {
            inbox.push(Input::Event(HubEvent::MISSED));
        }
        if is_asleep || has_given_up {
            app.tasks.spawn(runner::supervise(app.clone(), place, inbox.clone(), self.is_verified, may_be_stored));
        }
        inbox
    }
}
