//! Counts one call as it runs, and books it when it ends, however it ends.

use std::time::Instant;

use super::{ModelCaller, ModelRequest};
use crate::app::ledger::{CallHold, Cap, MoneyHold};
use crate::app::metrics::Counted;
use crate::domain::{Timestamp, Usage, millionths};
use crate::llm::{Chunk, LlmError, TokenCount};
use crate::store::Expense;

pub struct Meter<'a> {
    model_caller: &'a ModelCaller,
    request: &'a ModelRequest,
    total: &'a mut Usage,
    /// Until the first text.
    waiting_since: Option<Instant>,
    count: TokenCount,
    /// Dropped after the call is booked, so that its tokens are never free in between.
    hold: CallHold,
    money: Option<MoneyHold>,
    _running: Counted,
}

impl<'a> Meter<'a> {
    pub fn start(
        model_caller: &'a ModelCaller,
        request: &'a ModelRequest,
        (hold, money): (CallHold, Option<MoneyHold>),
        total: &'a mut Usage,
    ) -> Self {
        Self {
            model_caller,
            request,
            total,
            waiting_since: Some(Instant::now()),
            count: TokenCount::new(hold.prompt_tokens()),
            hold,
            money,
            _running: Counted::new(&model_caller.metrics.calls_running),
        }
    }

    pub fn count(&mut self, chunk: Result<&Chunk, &LlmError>) {
        if let Some(since) = self.waiting_since.take_if(|_| matches!(chunk, Ok(Chunk::Text(_)))) {
            self.model_caller.metrics.first_text_seconds.observe(since.elapsed().as_secs_f64());
        }
        self.count.add(chunk);
    }

    /// Fails if the reply has outgrown the room held for it, and a cap has no more to give.
    pub fn check_room(&mut self) -> Result<(), Cap> {
        let output = self.count.output();
        if let Some(money) = &mut self.money {
            let so_far = Usage { input: self.hold.prompt_tokens(), cached: 0, output };
            money.grow_to(millionths(self.request.model.cost(so_far).unwrap_or_default()))?;
        }
        self.hold.grow_to(output).or_else(|cap| if self.request.reserved { Ok(()) } else { Err(cap) })
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        let usage = self.count.usage();
        if usage.total() == 0 {
            return;
        }
        *self.total += usage;
        for (kind, tokens) in [("input", usage.input), ("cached", usage.cached), ("output", usage.output)] {
            self.model_caller.metrics.tokens.get_or_create(&[("kind", kind)]).inc_by(tokens);
        }
        let ModelRequest { model, payer, purpose, .. } = self.request;
        self.model_caller.note_reply_length(model, usage.total().saturating_sub(self.hold.prompt_tokens()));
        let expense = Expense {
            day: Timestamp::now().day(),
            server: payer.server.id,
            member: payer.member,
            purpose: purpose.clone(),
            model: model.name().to_owned(),
            usage,
            estimated: self.count.is_estimated(),
            cost: model.cost(usage),
        };
        self.model_caller.ledger.spend(payer, expense);
    }
}
