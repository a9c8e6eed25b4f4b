//! A persona made ready to speak: its id, its lore indexed, and its card fitted to a budget.

mod clipping;
mod review;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Once, OnceLock};

use self::clipping::share_room;
pub use self::review::{Review, listed};
use super::lore::Lore;
use super::macros::{self, Scope};
use super::markdown::without_comments;
use super::search::terms;
use crate::domain::limits::PLAYER_NAME_CHARS;
use crate::domain::{Language, LoreEntry, Persona, PersonaId, clip_to_tokens, estimate_tokens, say};

/// Shares of what a model reads, in percent. What the card leaves of its share goes to those of the others that need it.
const CARD: usize = 40;
const LORE: usize = 15;
const STYLE: usize = 5;
const REMINDER: usize = 5;
/// A reminder is sent uncached with every turn, and shares its place with triggered lore.
const LONGEST_REMINDER: usize = 15;
/// Example dialogue up to this long is kept even beside a prompt that has to be clipped.
const SHORT_EXAMPLES: usize = 4;

pub struct Character {
    pub id: PersonaId,
    pub persona: Persona,
    language: OnceLock<Language>,
    lore: OnceLock<Lore>,
    topics: OnceLock<Vec<String>>,
    log_partial_search: Once,
}

/// How much of a card a model gets to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Whole,
    WithoutExamples,
    Clipped,
}

/// The tokens that the parts beside the card may take.
#[derive(Clone, Copy)]
pub struct Room {
    pub style: usize,
    pub reminder: usize,
    pub constant_lore: usize,
    pub triggered_lore: usize,
}

impl Character {
    pub fn new(id: PersonaId, persona: Persona) -> Self {
        let (language, lore, topics) = Default::default();
        Self { id, persona, language, lore, topics, log_partial_search: Once::new() }
    }

    /// The language of the card, and so of the fixed text around it, which must not change with the asker. Worked out
    /// on first use, so that a start does not wait for it.
    pub fn language(&self) -> Language {
        *self.language.get_or_init(|| {
            let Persona { prompt, name, .. } = &self.persona;
            Language::of(clip_to_tokens(prompt, 500)).or(Language::of(name.as_str())).unwrap_or_default()
        })
    }

    /// Indexed on first use, since most personas of most servers are silent.
    pub fn lore(&self) -> &Lore {
        self.lore.get_or_init(|| {
            let lore = Lore::new(&self.persona.lore);
            if let keys @ 1.. = lore.faulty_keys().len() {
                tracing::warn!(
                    persona = self.id.as_str(),
                    keys,
                    "Some lore keys never match. /persona show names them"
                );
            }
            lore
        })
    }

    /// The terms that the start of its card has.
    pub fn topics(&self) -> &[String] {
        self.topics.get_or_init(|| {
            let Persona { about, prompt, .. } = &self.persona;
            terms::of(&format!("{} {}", about.as_deref().unwrap_or_default(), clip_to_tokens(prompt, 500)))
        })
    }

    pub fn needs_indexing(&self) -> bool {
        self.lore.get().is_none() && !self.persona.lore.is_empty()
    }

    /// The entries whose keys came up, within `tokens`.
    pub fn triggered_lore(&self, recent_newest_first: &[&str], tokens: usize) -> Vec<&LoreEntry> {
        let triggered = self.lore().triggered(recent_newest_first, tokens);
        if triggered.is_partial {
            self.log_partial_search.call_once(|| {
                tracing::warn!(
                    persona = self.id.as_str(),
                    "A search for lore keys reached its limit, and skipped some. Use fewer or simpler patterns"
                );
            });
        }
        triggered.entries
    }

    /// What it says on entering, to `user`. Consecutive numbers give its greetings in turn.
    pub fn greeting(&self, number: u64, user: &str) -> Option<String> {
        let Persona { greeting, other_greetings, .. } = &self.persona;
        let all: Vec<_> = std::iter::once(greeting.as_ref()?).chain(other_greetings).collect();
        let chosen = all[usize::try_from(number % all.len() as u64).ok()?];
        Some(without_comments(&self.expand_with(chosen, user, "", number))).filter(|text| !text.is_empty())
    }

    /// The share of a model's `context_tokens` that a card gets.
    pub fn card_budget(context_tokens: usize) -> usize {
        context_tokens * CARD / 100
    }

    /// The `context_tokens` at which a card gets so many tokens.
    pub fn context_for_card(tokens: usize) -> usize {
        tokens * 100 / CARD
    }

    /// The prompt and the example dialogue, within their share of a model's `context_tokens`.
    pub fn card(&self, context_tokens: usize) -> (String, Fit) {
        let budget = Self::card_budget(context_tokens);
        let prompt = self.fixed(&self.persona.prompt);
        let examples = self.persona.examples.as_ref().map(|examples| self.fixed(examples));
        let with_examples =
            |prompt: &str, examples: &str| say!(self.language(), prompt::with_examples, prompt, examples);
        if clip_to_tokens(&prompt, budget).len() < prompt.len() {
            let ending = examples.map(|examples| with_examples("", &examples));
            let ending = ending.filter(|ending| estimate_tokens(ending) <= context_tokens * SHORT_EXAMPLES / 100);
            let ending = ending.unwrap_or_default();
            return (share_room(&labelled_parts(&prompt), budget - estimate_tokens(&ending)) + &ending, Fit::Clipped);
        }
        let Some(examples) = examples else { return (prompt, Fit::Whole) };
        let whole = with_examples(&prompt, &examples);
        if estimate_tokens(&whole) <= budget { (whole, Fit::Whole) } else { (prompt, Fit::WithoutExamples) }
    }

    /// `card` is what [`Character::card`] gave for these `context_tokens`.
    pub fn room(&self, context_tokens: usize, card: &str) -> Room {
        let share = |percent| context_tokens * percent / 100;
        let mut unused = share(CARD).saturating_sub(estimate_tokens(card));
        let mut grant = |own: usize, wanted: usize| {
            let lent = wanted.saturating_sub(own).min(unused);
            unused -= lent;
            own + lent
        };
        let reminder = grant(share(REMINDER), self.reminder_tokens().min(share(LONGEST_REMINDER)));
        let style = grant(share(STYLE) + estimate_tokens(&say!(self.language(), prompt::style)), self.style_tokens());
        let constant_lore = grant(share(LORE) / 2, usize::MAX);
        let taken = self.lore().constant_tokens(constant_lore).min(share(LORE) / 2);
        Room { style, reminder, constant_lore, triggered_lore: share(LORE) - taken }
    }

    /// The advice on length and tone: the card's within `tokens`, or else ours.
    pub fn style(&self, tokens: usize) -> String {
        let ours = say!(self.language(), prompt::style);
        let Some(style) = &self.persona.style else { return ours };
        share_room(&[&self.expand(style, &say!(self.language(), prompt::anybody), &ours)], tokens)
    }

    /// Empty if there is none. An imported card's note is the last paragraph, and gets room of its own.
    pub fn reminder(&self, user: &str, tokens: usize) -> String {
        let text = self.persona.reminder.as_ref().map(|text| self.expand(text, user, "")).unwrap_or_default();
        match text.rsplit_once("\n\n") {
            Some((instructions, note)) if estimate_tokens(&text) > tokens => share_room(&[instructions, note], tokens),
            _ => share_room(&[&text], tokens),
        }
    }

    /// Expands macros the same way every time, so that the text can be cached.
    pub fn fixed(&self, text: &str) -> String {
        self.expand(text, &say!(self.language(), prompt::anybody), "")
    }

    pub fn expand(&self, text: &str, user: &str, original: &str) -> String {
        self.expand_with(text, user, original, 0)
    }

    fn expand_with(&self, text: &str, user: &str, original: &str, variation: u64) -> String {
        let mut seed = DefaultHasher::new();
        self.id.hash(&mut seed);
        let character = self.persona.nickname.as_deref().unwrap_or(self.persona.name.as_str());
        macros::expand(text, &Scope { character, user, original, seed: seed.finish() ^ variation }).trim().to_owned()
    }

    fn style_tokens(&self) -> usize {
        estimate_tokens(&self.style(usize::MAX))
    }

    /// With room for a long name wherever it names the user.
    fn reminder_tokens(&self) -> usize {
        estimate_tokens(&self.reminder(&"n".repeat(PLAYER_NAME_CHARS), usize::MAX))
    }
}

/// The description, personality and scenario that an import joined into one prompt.
fn labelled_parts(prompt: &str) -> Vec<&str> {
    let labels = [Language::English, Language::Chinese].into_iter().flat_map(|language| {
        [say!(language, cards::personality, text = ""), say!(language, cards::scenario, text = "")]
    });
    let mut cuts: Vec<_> = labels.filter_map(|label| prompt.rfind(&format!("\n\n{label}"))).collect();
    cuts.extend([0, prompt.len()]);
    cuts.sort_unstable();
    cuts.windows(2).map(|ends| prompt[ends[0]..ends[1]].trim()).collect()
}
