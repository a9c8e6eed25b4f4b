//! Counts one call as it runs, and books it when it ends, however it ends.
//!
//! The provider's count is booked whenever one arrives. Output that no count covers is estimated, reasoning included.

use std::time::Instant;

use super::{ModelCaller, ModelRequest};
use crate::app::ledger::{CallHold, Cap, MoneyHold};
use crate::app::metrics::Counted;
use crate::domain::{Timestamp, Usage, estimate_tokens, millionths};
use crate::llm::{Chunk, LlmError};
use crate::store::Expense;

/// No call uses more, so a provider that says otherwise is wrong.
const MOST_TOKENS: u64 = 10_000_000;
/// An estimate rounds up, which would nearly double a reply that was weighed a word at a time.
const WEIGHED_BYTES: usize = 256;

pub struct Meter<'a> {
    model_caller: &'a ModelCaller,
    request: &'a ModelRequest,
    total: &'a mut Usage,
    /// Until the first text.
    waiting_since: Option<Instant>,
    count: Count,
    /// Dropped after the call is booked, so that its tokens are never free in between.
    hold: CallHold,
    money: Option<MoneyHold>,
    _running: Counted,
}

#[derive(Default)]
struct Count {
    prompt_estimate: u64,
    reported: Option<Usage>,
    /// The estimate of the output since the last report, but for `unweighed`.
    weighed: u64,
    unweighed: String,
    has_started: bool,
    is_free: bool,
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
            count: Count { prompt_estimate: hold.prompt_tokens(), ..Count::default() },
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
        let output = self.count.reported.map_or(0, |usage| usage.output) + self.count.weighed;
        if let Some(money) = &mut self.money {
            let so_far = Usage { input: self.count.prompt_estimate, cached: 0, output };
            money.grow_to(millionths(self.request.model.cost(so_far).unwrap_or_default()))?;
        }
        self.hold.grow_to(output).or_else(|cap| if self.request.prepaid { Ok(()) } else { Err(cap) })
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
        self.model_caller.note_reply_length(model, usage.total().saturating_sub(self.count.prompt_estimate));
        let expense = Expense {
            day: Timestamp::now().day(),
            server: payer.server.id,
            member: payer.member,
            purpose: purpose.clone(),
            model: model.name().to_owned(),
            usage,
            estimated: self.count.reported != Some(usage),
            cost: model.cost(usage),
        };
        self.model_caller.ledger.spend(payer, expense);
    }
}

impl Count {
    fn add(&mut self, chunk: Result<&Chunk, &LlmError>) {
        match chunk {
            Ok(Chunk::Text(output) | Chunk::Hidden(output)) => {
                self.unweighed += output;
                if self.unweighed.len() >= WEIGHED_BYTES {
                    self.weighed += estimate_tokens(&self.unweighed) as u64;
                    self.unweighed.clear();
                }
            }
            Ok(Chunk::Usage(usage)) if usage.total() > MOST_TOKENS => {
                tracing::warn!(?usage, "The provider's count of tokens cannot be right, so an estimate is booked");
            }
            Ok(&Chunk::Usage(usage)) => {
                // Some servers repeat a count of the prompt alone with every word.
                if usage.output > 0 {
                    self.weighed = 0;
                    self.unweighed.clear();
                }
                self.reported = Some(usage);
            }
            // The model may have been working, although nothing came.
            Ok(Chunk::Started | Chunk::Calls(_)) | Err(LlmError::Stalled(_) | LlmError::Endless | LlmError::Cut(_)) => {
            }
            // Providers do not charge for a request that they turned away.
            Err(_) => self.is_free = !self.has_started,
        }
        self.has_started |= chunk.is_ok();
    }

    fn usage(&self) -> Usage {
        if self.is_free {
            return Usage::default();
        }
        let reported = self.reported.unwrap_or_default();
        Usage {
            input: if reported.input > 0 { reported.input } else { self.prompt_estimate },
            cached: reported.cached,
            output: reported.output + self.weighed + estimate_tokens(&self.unweighed) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The input and output booked for a prompt estimated at 100 tokens.
    fn booked(chunks: &[Chunk], error: Option<&LlmError>) -> (u64, u64) {
        let mut count = Count { prompt_estimate: 100, ..Count::default() };
        for chunk in chunks.iter().map(Ok).chain(error.map(Err)) {
            count.add(chunk);
        }
        (count.usage().input, count.usage().output)
    }

    fn report(input: u64, output: u64) -> Chunk {
        Chunk::Usage(Usage { input, cached: 0, output })
    }

    #[test]
    fn a_count_covers_what_came_before_it_and_the_rest_is_estimated() {
        let (thought, text) = (Chunk::Hidden("想".repeat(500)), Chunk::Text("茶".repeat(7)));
        assert_eq!(booked(&[thought.clone(), text.clone()], None), (100, 507));
        assert_eq!(booked(&[thought.clone(), text.clone(), report(80, 300)], None), (80, 300));
        assert_eq!(booked(&[report(80, 1), thought.clone(), text.clone()], None), (80, 508));
        assert_eq!(booked(&[thought, report(80, 0), text.clone(), report(80, 0)], None), (80, 507));
        assert_eq!(booked(&[text.clone(), report(0, 5)], None), (100, 5));
        assert_eq!(booked(&[text, report(u64::MAX, u64::MAX)], None), (100, 7));
    }

    #[test]
    fn small_chunks_are_not_each_rounded_up() {
        assert_eq!(booked(&vec![Chunk::Text("a".into()); 100], None), (100, 30));
    }

    #[test]
    fn only_a_request_that_was_turned_away_is_free() {
        let refused = LlmError::Refused(String::new());
        assert_eq!(booked(&[], Some(&refused)), (0, 0));
        assert_eq!(booked(&[Chunk::Started], Some(&refused)), (100, 0));
        assert_eq!(booked(&[], Some(&LlmError::Cut(String::new()))), (100, 0));
        assert_eq!(booked(&[], None), (100, 0));
    }
}
