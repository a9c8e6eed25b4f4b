//! The tokens of one call, however it ends.
//!
//! The provider's count is taken whenever one arrives. Output that no count covers is estimated, reasoning included.

use super::{Chunk, LlmError};
use crate::domain::{Usage, estimate_tokens};

/// No call uses more, so a provider that says otherwise is wrong.
const MOST_TOKENS: u64 = 10_000_000;
/// Output is estimated in blocks of this size. Each estimate rounds up, so one for every word would nearly double it.
const WEIGHED_BYTES: usize = 256;

#[derive(Default)]
pub struct TokenCount {
    prompt_estimate: u64,
    reported: Option<Usage>,
    /// The estimate of the output since the last report, but for `unweighed`.
    weighed: u64,
    unweighed: String,
    has_started: bool,
    is_free: bool,
}

impl TokenCount {
    pub fn new(prompt_estimate: u64) -> Self {
        Self { prompt_estimate, ..Self::default() }
    }

    pub fn add(&mut self, chunk: Result<&Chunk, &LlmError>) {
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

    /// The output so far, short of the last few words. It is cheap enough to ask after every chunk.
    pub fn output(&self) -> u64 {
        self.reported.map_or(0, |usage| usage.output) + self.weighed
    }

    /// Whether [`TokenCount::usage`] is not wholly the provider's own count.
    pub fn is_estimated(&self) -> bool {
        self.reported != Some(self.usage())
    }

    /// All zeros for a request that was turned away.
    pub fn usage(&self) -> Usage {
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
        let mut count = TokenCount::new(100);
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
