//! Drafts and uploads that wait for an admin's click. They are kept in memory only, and the oldest make way for the new.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::Details;
use super::transfer::Upload;
use crate::domain::limits::CARD_BYTES;
use crate::domain::{ServerId, Timestamp, UserId};

pub const LIFETIME: Duration = Duration::from_mins(30);
const MOST_PER_MEMBER: usize = 10;
const MOST: usize = 1000;
const MOST_UPLOADED_BYTES: usize = 4 * CARD_BYTES;

/// Random, so that a button from before a restart finds nothing.
pub type Ticket = u64;

#[derive(Clone)]
pub enum PendingItem {
    Draft(Details),
    Upload(Arc<Upload>),
}

/// Oldest first.
#[derive(Default)]
pub struct Pending(VecDeque<Entry>);

struct Entry {
    ticket: Ticket,
    server: ServerId,
    member: UserId,
    since: Timestamp,
    item: PendingItem,
}

impl Pending {
    pub fn keep(&mut self, (server, member): (ServerId, UserId), item: PendingItem, now: Timestamp) -> Ticket {
        self.expire(now);
        let ticket = fastrand::u64(..);
        self.0.push_back(Entry { ticket, server, member, since: now, item });
        let is_theirs = |entry: &Entry| (entry.server, entry.member) == (server, member);
        if self.0.iter().filter(|entry| is_theirs(entry)).count() > MOST_PER_MEMBER {
            self.drop_oldest(is_theirs);
        }
        if self.0.len() > MOST {
            self.0.pop_front();
        }
        while self.0.iter().map(Entry::uploaded_bytes).sum::<usize>() > MOST_UPLOADED_BYTES {
            self.drop_oldest(|entry| entry.uploaded_bytes() > 0);
        }
        ticket
    }

    pub fn peek(&mut self, server: ServerId, ticket: Ticket, now: Timestamp) -> Option<PendingItem> {
        self.expire(now);
        self.0.iter().find(|entry| (entry.server, entry.ticket) == (server, ticket)).map(|entry| entry.item.clone())
    }

    pub fn discard(&mut self, server: ServerId, ticket: Ticket) {
        self.drop_oldest(|entry| (entry.server, entry.ticket) == (server, ticket));
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.0.retain(|entry| now.since(entry.since) < LIFETIME);
    }

    fn drop_oldest(&mut self, matches: impl Fn(&Entry) -> bool) {
        if let Some(index) = self.0.iter().position(matches) {
            self.0.remove(index);
        }
    }
}

impl Entry {
    fn uploaded_bytes(&self) -> usize {
        match &self.item {
            PendingItem::Draft(_) => 0,
            PendingItem::Upload(upload) => upload.bytes.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: ServerId = ServerId(1);
    const START: Timestamp = Timestamp::from_millis(0);

    fn draft() -> PendingItem {
        PendingItem::Draft(Details::default())
    }

    #[test]
    fn a_ticket_is_good_in_its_own_server_until_it_expires() {
        let mut pending = Pending::default();
        let ticket = pending.keep((HERE, UserId(1)), draft(), START);
        assert!(pending.peek(ServerId(2), ticket, START).is_none());
        assert!(pending.peek(HERE, ticket, START + LIFETIME - Duration::from_millis(1)).is_some());
        assert!(pending.peek(HERE, ticket, START + LIFETIME).is_none());
    }

    #[test]
    fn a_busy_member_pushes_out_only_their_own() {
        let mut pending = Pending::default();
        let theirs = pending.keep((HERE, UserId(2)), draft(), START);
        let ours: Vec<_> = (0..=MOST_PER_MEMBER).map(|_| pending.keep((HERE, UserId(1)), draft(), START)).collect();
        assert!(pending.peek(HERE, theirs, START).is_some());
        assert!(pending.peek(HERE, ours[0], START).is_none() && pending.peek(HERE, ours[1], START).is_some());
    }

    #[test]
    fn large_uploads_push_out_each_other_and_no_draft() {
        let mut pending = Pending::default();
        let upload = Arc::new(Upload { bytes: vec![0; CARD_BYTES], ..Upload::default() });
        let written = pending.keep((HERE, UserId(1)), draft(), START);
        let uploads = [(); 5].map(|()| pending.keep((HERE, UserId(1)), PendingItem::Upload(upload.clone()), START));
        assert_eq!(uploads.map(|ticket| pending.peek(HERE, ticket, START).is_some()), [false, true, true, true, true]);
        assert!(pending.peek(HERE, written, START).is_some());
    }
}
