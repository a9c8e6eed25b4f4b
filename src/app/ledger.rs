//! Counts tokens against the daily caps, and money against the monthly budget.
//!
//! Nobody knows how long a reply will be, so a call holds room for a long one from the moment it is admitted. A call is
//! admitted only while the cap would not be reached even if every running call filled its room. So the last call
//! admitted is the only one that can cross the cap, and it is allowed to finish. When the rest of a cap is only held
//! and not yet spent, further calls wait to see what is left.

mod account;
mod budget;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use self::account::Account;
use self::account::Claim;
use self::budget::Budget;
pub use self::budget::{MoneyHold, WARNING_PERCENT};
use super::Settings;
use super::server::Server;
use crate::domain::{ServerId, Timestamp, UserId, millionths};
use crate::store::{Expense, Result, Store};

/// How often to learn what other processes on the same database have spent, and to retry a failed write.
const REFRESH: Duration = Duration::from_secs(10);
const MOST_UNWRITTEN: usize = 10_000;
/// What a team's result may take, on top of its prompt.
const RESULT_TOKENS: u64 = 2000;

pub struct Ledger {
    store: Store,
    server_limit: Option<u64>,
    total_limit: Option<u64>,
    total: Mutex<Account>,
    budget: Option<Arc<Budget>>,
    unwritten: Mutex<Vec<Unwritten>>,
    writing: tokio::sync::Mutex<()>,
    spent: Notify,
    released: Notify,
}

struct Unwritten {
    expense: Expense,
    /// Keeps the server cached until the expense is saved. Loading it again would lose these tokens from its count.
    _server: Arc<Server>,
    _money: Option<MoneyHold>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    Member(UserId),
    Server,
    Total,
    /// Of money, for the month. The others are of tokens, for the day.
    Budget,
}

/// Whose tokens a call uses.
#[derive(Clone)]
pub struct Payer {
    pub server: Arc<Server>,
    pub member: Option<UserId>,
}

/// Tokens set aside until it is dropped.
pub struct Hold {
    ledger: Arc<Ledger>,
    payer: Payer,
    claim: Claim,
    tokens: u64,
}

/// What a running call holds.
pub struct CallHold {
    prompt: Hold,
    reply: Hold,
}

impl Ledger {
    pub async fn open(store: Store, settings: &Settings) -> Result<Self> {
        let today = Timestamp::now().day();
        let budget = match settings.monthly_budget {
            Some(limit) => Some(Budget::open(store.clone(), limit, settings.currency.clone()).await?),
            None => None,
        };
        Ok(Self {
            budget,
            total: Mutex::new(Account::new(today, [(None, store.tokens_spent(today).await?)].into())),
            store,
            server_limit: settings.daily_tokens,
            total_limit: settings.total_daily_tokens,
            unwritten: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            spent: Notify::new(),
            released: Notify::new(),
        })
    }

    /// The daily limit of a server: the operator's, or the admin's if that is lower.
    pub fn limit(&self, server: &Server) -> Option<u64> {
        let operators = self.server_limit.filter(|_| server.id != ServerId::OPERATOR);
        [operators, server.rules().daily_tokens].into_iter().flatten().min()
    }

    /// The caps on this payer, widest first.
    pub fn limits(&self, payer: &Payer) -> impl Iterator<Item = (Cap, u64)> {
        let server = self.limit(&payer.server);
        let share = server.map(|limit| limit.saturating_mul(payer.server.rules().member_share) / 100);
        let member = payer.member.map(Cap::Member).zip(share);
        [Some(Cap::Total).zip(self.total_limit), Some(Cap::Server).zip(server), member].into_iter().flatten()
    }

    /// Fails if a cap is spent. Replies that are still being written do not count.
    pub fn check(&self, payer: &Payer) -> Result<(), Cap> {
        if self.percent_of_budget() >= Some(100) {
            return Err(Cap::Budget);
        }
        self.check_with(payer, Claim::Firm, 0)
    }

    /// How much of `MONTHLY_BUDGET` is spent, if that is set.
    pub fn percent_of_budget(&self) -> Option<u64> {
        self.budget.as_ref().map(|budget| budget.percent_spent())
    }

    /// Waits for room in the budget for a call that may cost this much. Keep the result until the call is booked.
    pub async fn hold_money(&self, cost: Option<f64>) -> Result<Option<MoneyHold>, Cap> {
        let Some(budget) = &self.budget else { return Ok(None) };
        budget.admit(millionths(cost.unwrap_or_default())).await.map(Some)
    }

    /// True at half of a token cap or 80% of the budget. Indexing then pauses, to leave the rest for replies.
    pub fn is_running_low(&self, payer: &Payer) -> bool {
        self.limits(payer).any(|(cap, limit)| self.used(payer, cap, Claim::Firm) >= limit / 2)
            || self.percent_of_budget() >= Some(WARNING_PERCENT)
    }

    /// Whether a call could start now, however long the running ones turn out.
    pub fn has_room(&self, payer: &Payer) -> bool {
        self.check_with(payer, Claim::Possible, 0).is_ok()
    }

    /// Waits for running calls to end, until there is room for another or a cap is spent.
    pub async fn until_room(&self, payer: &Payer) -> Result<(), Cap> {
        loop {
            let released = self.released.notified();
            if self.has_room(payer) {
                return Ok(());
            }
            self.check(payer)?;
            released.await;
        }
    }

    /// `own` is what the asker itself holds, which does not count against it.
    fn check_with(&self, payer: &Payer, claim: Claim, own: u64) -> Result<(), Cap> {
        let reached =
            self.limits(payer).find(|&(cap, limit)| self.used(payer, cap, claim).saturating_sub(own) >= limit);
        reached.map_or(Ok(()), |(cap, _)| Err(cap))
    }

    fn used(&self, payer: &Payer, cap: Cap, claim: Claim) -> u64 {
        let now = Timestamp::now();
        match cap {
            Cap::Total | Cap::Budget => self.total.lock().used(None, claim, now),
            Cap::Server => payer.server.account.lock().used(None, claim, now),
            Cap::Member(member) => payer.server.account.lock().used(Some(member), claim, now),
        }
    }

    /// The tokens count as spent for as long as they are held.
    pub fn hold(self: &Arc<Self>, payer: &Payer, tokens: u64) -> Hold {
        self.hold_as(payer, Claim::Firm, tokens)
    }

    /// Reserves the tokens for a team's result, so that it can be written even if the team's work reaches a cap.
    pub fn hold_for_result(self: &Arc<Self>, payer: &Payer, prompt_tokens: usize) -> Hold {
        // Under a very low cap, the reserve must leave room for the work itself.
        let quarters = self.limits(payer).map(|(_, limit)| limit / 4);
        self.hold(payer, quarters.fold(prompt_tokens as u64 + RESULT_TOKENS, u64::min))
    }

    pub fn hold_for_call(self: &Arc<Self>, payer: &Payer, prompt_tokens: u64, reply_tokens: u64) -> CallHold {
        CallHold { prompt: self.hold(payer, prompt_tokens), reply: self.hold_as(payer, Claim::Possible, reply_tokens) }
    }

    fn hold_as(self: &Arc<Self>, payer: &Payer, claim: Claim, tokens: u64) -> Hold {
        self.each_balance(payer, |account, key| account.hold(key, claim, tokens));
        Hold { ledger: self.clone(), payer: payer.clone(), claim, tokens }
    }

    /// Counts at once, and leaves the writing to [`Ledger::keep`].
    pub fn spend(&self, payer: &Payer, expense: Expense) {
        let (tokens, now) = (expense.usage.total(), Timestamp::now());
        self.each_balance(payer, |account, key| account.spend(key, tokens, now));
        let mut unwritten = self.unwritten.lock();
        if unwritten.len() < MOST_UNWRITTEN {
            let money = self.budget.as_ref().map(|budget| budget.hold(millionths(expense.cost.unwrap_or_default())));
            unwritten.push(Unwritten { expense, _server: payer.server.clone(), _money: money });
        } else {
            tracing::warn!(
                tokens,
                "Too many calls are waiting to be saved. This one counts only until the bot restarts."
            );
        }
        self.spent.notify_one();
    }

    fn each_balance(&self, payer: &Payer, change: impl Fn(&mut Account, Option<UserId>)) {
        change(&mut self.total.lock(), None);
        let mut account = payer.server.account.lock();
        change(&mut account, None);
        if payer.member.is_some() {
            change(&mut account, payer.member);
        }
    }

    /// Keeps the store and this process's totals in step, until `closing`.
    pub async fn keep(&self, closing: &CancellationToken) {
        let keeping_budget = futures_util::future::OptionFuture::from(self.budget.as_deref().map(Budget::keep));
        tokio::join!(self.keep_tokens(closing), closing.run_until_cancelled(keeping_budget));
    }

    /// It never stops during a write. If that write had been committed, [`Ledger::settle`] would book it again.
    async fn keep_tokens(&self, closing: &CancellationToken) {
        let mut refresh = tokio::time::interval_at(tokio::time::Instant::now() + REFRESH, REFRESH);
        loop {
            tokio::select! {
                () = closing.cancelled() => return,
                () = self.spent.notified() => {}
                _ = refresh.tick() => self.refresh().await,
            }
            self.write().await;
        }
    }

    async fn refresh(&self) {
        let now = Timestamp::now();
        if let Ok(stored) = self.store.tokens_spent(now.day()).await {
            self.total.lock().catch_up(stored, now);
        }
    }

    /// Saves what is unwritten, and lets the other processes have what this one held.
    pub async fn settle(&self) {
        self.write().await;
        if let Some(budget) = &self.budget {
            budget.refresh().await;
        }
    }

    async fn write(&self) {
        let _writing = self.writing.lock().await;
        let expenses: Vec<_> = self.unwritten.lock().iter().map(|unwritten| unwritten.expense.clone()).collect();
        if expenses.is_empty() {
            return;
        }
        match self.store.add_expenses(&expenses).await {
            Ok(()) => drop(self.unwritten.lock().drain(..expenses.len())),
            Err(error) => {
                tracing::error!(%error, "Could not save what was spent. It still counts, and saving will be retried.");
            }
        }
    }
}

impl CallHold {
    pub fn prompt_tokens(&self) -> u64 {
        self.prompt.tokens
    }

    /// Grows the hold to `reply_tokens`. If it had to grow, it fails when what is spent and what the other calls hold
    /// already reach a cap, because then more than one reply could end past that cap.
    pub fn grow_to(&mut self, reply_tokens: u64) -> Result<(), Cap> {
        let Hold { ledger, payer, claim, tokens } = &mut self.reply;
        if reply_tokens <= *tokens {
            return Ok(());
        }
        ledger.each_balance(payer, |account, key| account.hold(key, *claim, reply_tokens - *tokens));
        *tokens = reply_tokens;
        ledger.check_with(payer, Claim::Possible, self.prompt.tokens + reply_tokens)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.ledger.each_balance(&self.payer, |account, key| account.release(key, self.claim, self.tokens));
        self.ledger.released.notify_waiters();
    }
}
