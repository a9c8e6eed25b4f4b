//! `MONTHLY_BUDGET`: one pot of money, in millionths, for all processes on the database.
//!
//! It keeps the ledger's rule across processes. A process first writes down what it wants to hold, and only then reads
//! what the others hold. So of two that ask at the same moment, at least one sees the other.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Cap;
use crate::domain::{Currency, Timestamp};
use crate::store::{Result, Store};

pub const WARNING_PERCENT: u64 = 80;
/// A process's hold expires this long after its last update, so that a crash frees the money.
const LEASE: Duration = Duration::from_secs(30);
/// The wait before asking again is random, so that two processes that both backed off do not collide again.
const WAIT_MILLIS: Range<u64> = 50..250;

pub struct Budget {
    store: Store,
    limit: u64,
    currency: Currency,
    process: i64,
    /// For the calls that are under way, and those whose cost is not yet in the store.
    held: AtomicU64,
    spent: Mutex<Spent>,
    /// Those days of the month that get no more expenses, and their sum. It spares each call from adding them up.
    past: Mutex<(Range<u64>, u64)>,
    /// As of the last exchange.
    held_by_others: AtomicU64,
    /// Calls ask one at a time, so that a hundred that wait do not all poll the store.
    asking: tokio::sync::Mutex<()>,
    /// Keeps an older figure from being written over a newer one.
    telling: tokio::sync::Mutex<()>,
    changed: Notify,
}

/// As the store last had it.
#[derive(Clone, Copy, Default)]
struct Spent {
    first_day: u64,
    millionths: u64,
}

/// Money set aside until it is dropped.
pub struct MoneyHold(Arc<Budget>, u64);

impl MoneyHold {
    /// For a reply that has outgrown its room. Fails if the other calls may use up the budget without it.
    pub fn grow_to(&mut self, millionths: u64) -> Result<(), Cap> {
        let Self(budget, own) = self;
        if millionths <= *own {
            return Ok(());
        }
        let others = budget.held.fetch_add(millionths - *own, Ordering::Relaxed) - std::mem::replace(own, millionths);
        budget.changed.notify_one();
        let used = others + budget.held_by_others.load(Ordering::Relaxed) + budget.spent.lock().millionths;
        if used < budget.limit { Ok(()) } else { Err(Cap::Budget) }
    }
}

impl Drop for MoneyHold {
    fn drop(&mut self) {
        self.0.held.fetch_sub(self.1, Ordering::Relaxed);
        self.0.changed.notify_one();
    }
}

impl Budget {
    pub async fn open(store: Store, limit: u64, currency: Currency) -> Result<Arc<Self>> {
        store.purge_money_holds(Timestamp::now()).await?;
        let (held, held_by_others, spent, past, asking, telling, changed) = Default::default();
        let budget = Self {
            store,
            limit,
            currency,
            process: fastrand::i64(..),
            held,
            held_by_others,
            spent,
            past,
            asking,
            telling,
            changed,
        };
        budget.exchange().await?;
        Ok(Arc::new(budget))
    }

    /// Rounded down, so that 100 means used up.
    pub fn percent_spent(&self) -> u64 {
        let spent = *self.spent.lock();
        if spent.first_day == Timestamp::now().month().start { self.percent(spent) } else { 0 }
    }

    fn percent(&self, spent: Spent) -> u64 {
        spent.millionths.saturating_mul(100) / self.limit
    }

    pub fn hold(self: &Arc<Self>, millionths: u64) -> MoneyHold {
        self.held.fetch_add(millionths, Ordering::Relaxed);
        MoneyHold(self.clone(), millionths)
    }

    /// Waits until the budget would last even if every running call cost all that it holds.
    pub async fn admit(self: &Arc<Self>, millionths: u64) -> Result<MoneyHold, Cap> {
        let _asking = self.asking.lock().await;
        while self.percent_spent() < 100 {
            let hold = self.hold(millionths);
            match self.exchange().await {
                Ok(used) if used.saturating_sub(millionths) < self.limit => return Ok(hold),
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "A call waits, because the month's spending cannot be read"),
            }
            drop(hold);
            self.refresh().await;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(WAIT_MILLIS))).await;
        }
        Err(Cap::Budget)
    }

    /// Tells the other processes of changes to what is held, for ever.
    pub async fn keep(&self) {
        loop {
            tokio::time::timeout(LEASE / 3, self.changed.notified()).await.ok();
            self.refresh().await;
        }
    }

    /// After a failure the old figures stand, which errs towards holding too much.
    pub async fn refresh(&self) {
        self.exchange().await.ok();
    }

    /// Says what this process holds, and returns all that is spent or held by any.
    async fn exchange(&self) -> Result<u64> {
        let _telling = self.telling.lock().await;
        let (held, now) = (self.held.load(Ordering::Relaxed), Timestamp::now());
        self.store.hold_money(self.process, held, now + LEASE).await?;
        // Yesterday is summed afresh each time, because a call that ended just before midnight may not be written yet.
        let open_from = now.day().saturating_sub(1).max(now.month().start);
        let past = self.spent_on(now.month().start..open_from).await?;
        let (recent, held_by_others) = self.store.money_used(open_from, self.process, now).await?;
        let millionths = past.saturating_add(recent);
        self.held_by_others.store(held_by_others, Ordering::Relaxed);
        self.note(Spent { first_day: now.month().start, millionths });
        Ok(millionths.saturating_add(held_by_others).saturating_add(held))
    }

    async fn spent_on(&self, past_days: Range<u64>) -> Result<u64> {
        if self.past.lock().0 != past_days {
            let sum = self.store.money_spent(past_days.clone()).await?;
            *self.past.lock() = (past_days, sum);
        }
        Ok(self.past.lock().1)
    }

    fn note(&self, spent: Spent) {
        let (before, now) = (self.percent(std::mem::replace(&mut *self.spent.lock(), spent)), self.percent(spent));
        let [spent, budget] = [spent.millionths, self.limit].map(|amount| self.currency.show(amount));
        if before < 100 && now >= 100 {
            tracing::error!(
                spent,
                budget,
                "MONTHLY_BUDGET is used up. No model is called until next month, or until it is raised"
            );
        } else if before < WARNING_PERCENT && now >= WARNING_PERCENT {
            tracing::warn!(spent, budget, "{WARNING_PERCENT}% of MONTHLY_BUDGET is spent");
        }
    }
}
