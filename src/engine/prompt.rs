//! The prompt for one turn in a hub.
//!
//! It runs from what never changes to what always does: card and rules, summary, history, and last the cue with its
//! lore, passages and recalled lines. History only grows until it is cut in one large step, so that most of a request repeats
//! the one before and the provider's cache is hit.

pub mod compact;
mod knowledge;
mod players;
mod tools;

use std::sync::Arc;

pub use self::knowledge::{Knowledge, WorldBook};
pub use self::tools::{TOOLS, ToolContext};
use super::character::{Character, Room};
use super::lively::PASS;
use super::lore::{Lore, MAX_SCAN_DEPTH};
use super::mentions::{self, Names};
use super::today::today;
use super::transcript::{Transcript, excerpt, indent};
use crate::domain::{
    HubId, Language, Line, LoreEntry, MessageId, PassageId, Picture, Players, Prompt, Role, Scene, Sources, Timestamp,
    clip_to_tokens, estimate_tokens, say,
};

/// Shares of the budget, in percent. Those of the card and its lore are in `character`, and history gets whatever is left.
const ROSTER: usize = 10;
const SCENE_TEXT: usize = 5;
pub const SUMMARY: usize = 8;

/// Percent of the room for history at which a summary is started, so that it is ready before it is needed.
const NEARLY_FULL: usize = 92;
/// Percent of that room which a cut leaves filled. Every persona pays for that part again, uncached.
const KEPT: usize = 15;
/// For the label, the separator and the message around a line.
const LINE_OVERHEAD: usize = 5;

pub struct Context<'a> {
    pub speaker: &'a Character,
    pub cast: &'a [Arc<Character>],
    pub personas: &'a Names,
    pub players: &'a Players,
    pub hub: HubId,
    pub scene: &'a Scene,
    pub all_ages: bool,
    pub now: Timestamp,
    pub summary: &'a str,
    pub history: &'a [Line],
    /// Where an earlier prompt asked for the history to start.
    pub planned_cut: MessageId,
    /// The lines to answer, oldest first. None when the rotation reached the speaker.
    pub calling: &'a [Line],
    /// Those lines addressed nobody, so the speaker may decline.
    pub is_unasked: bool,
    pub knowledge: &'a Knowledge,
    pub pictures: Vec<Picture>,
    /// There are pictures in view that the model is not shown.
    pub pictures_unseen: bool,
    /// That of the last thing a person said.
    pub language: Language,
    pub budget: usize,
    pub tools: ToolContext<'a>,
}

pub struct Composed {
    pub prompt: Prompt,
    pub given: Given,
    pub cut: Option<Cut>,
    /// A line that is to be answered was too long to go in whole.
    pub is_question_clipped: bool,
    /// How many tokens the turn's tool calls and their results may add.
    pub room_for_results: usize,
}

/// What went into a prompt, for `Why?`.
#[derive(Default)]
pub struct Given {
    /// The labels of the persona's own lore entries.
    pub lore: Vec<String>,
    pub sources: Sources,
}

impl Given {
    pub fn note(&mut self, entry: &LoreEntry, in_world_book: Option<PassageId>) {
        match in_world_book {
            Some(id) => self.sources.unnumbered.push(id),
            None => self.lore.push(entry.label().to_owned()),
        }
    }
}

/// Where the history should start from now on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Once what comes before is summarised.
    Soon(MessageId),
    /// This prompt had no room for what comes before.
    Now(MessageId),
}

pub fn compose(mut context: Context<'_>) -> Composed {
    let mut given = Given::default();
    let (card, _) = context.speaker.card(context.budget);
    let card_room = context.speaker.room(context.budget, &card);
    let mut prompt = Prompt::new(context.system(card, card_room, &mut given));
    prompt.temperature = context.speaker.persona.temperature;
    prompt.pictures = std::mem::take(&mut context.pictures);
    while prompt.estimated_tokens() > context.share(75) && prompt.pictures.pop().is_some() {}

    let remembers = context.speaker.persona.use_memory;
    if remembers && !context.summary.is_empty() {
        let summary = indent(clip_to_tokens(context.summary, context.share(SUMMARY)));
        prompt.push(Role::User, &say!(context.speaker.language(), prompt::summary, summary));
    }
    let lines = if remembers { context.history } else { context.calling };
    if let Some(players) = context.players(lines) {
        prompt.push(Role::User, &players);
    }
    // Measured without the cue, so that a line is clipped at the same place in every request.
    let after_card = context.budget.saturating_sub(estimate_tokens(&prompt.system));
    // A long card and many tools together must still leave room for the talk.
    let for_tools = context.room_for_tools().min(after_card * 3 / 5);
    let line_tokens = (after_card - for_tools).min(context.budget / 2) * 2 / 3;
    let spare = context.budget.saturating_sub(prompt.estimated_tokens() + for_tools);
    let mut cue = context.cue(spare / 2, card_room, &[]);
    prompt.cue.clone_from(&cue.text);
    let room = context.budget.saturating_sub(prompt.estimated_tokens() + for_tools + LINE_OVERHEAD);

    let mut entries: Vec<_> =
        lines.iter().filter(|line| !line.withheld).map(|line| context.entry(line, line_tokens)).collect();
    let mut is_question_clipped = context.calling.iter().any(|line| estimate_tokens(&line.text) > line_tokens);
    let total: usize = entries.iter().map(|entry| entry.tokens).sum();
    let kept = context.first_kept(&entries, room);
    let start = entries.get(kept).filter(|_| kept > 0 && remembers).map(|entry| entry.line.id);
    let cut = if total > room {
        // The lines to answer stay, however much was said after them, unless they alone are too many.
        let mut dropped: Vec<_> =
            entries.extract_if(..kept, |entry| !context.is_asked(entry.line)).map(|entry| entry.line).collect();
        while entries.len() > 1 && entries.iter().map(|entry| entry.tokens).sum::<usize>() > room {
            dropped.push(entries.remove(0).line);
            is_question_clipped = true;
        }
        // What is cut just now is in no index yet, and may be the very thing asked about.
        if entries.iter().map(|entry| entry.tokens).sum::<usize>() + LINE_OVERHEAD <= room.min(spare / 2) {
            cue = context.cue(spare / 2, card_room, &dropped);
        }
        if let [only] = entries.as_mut_slice() {
            let start = clip_to_tokens(&only.text, room.saturating_sub(LINE_OVERHEAD)).len();
            is_question_clipped |= start < only.text.len();
            only.text.truncate(start);
        }
        start.map(Cut::Now)
    } else {
        let room = room.saturating_sub(context.room_for_passages(cue.passage_tokens));
        start.filter(|_| total > room * NEARLY_FULL / 100).map(Cut::Soon)
    };

    for entry in entries.iter().filter(|entry| !entry.text.is_empty()) {
        if let Some(record) = &entry.record_of_calls {
            prompt.push(Role::User, record);
        }
        prompt.push(entry.role, &entry.text);
    }
    prompt.cue = cue.text;
    given.lore.extend(cue.given.lore);
    given.sources.unnumbered.extend(cue.given.sources.unnumbered);
    given.sources.numbered = cue.given.sources.numbered;
    prompt.tools = context.tools.offered.to_vec();
    let mut room_for_results = context.least_room_for_results();
    if !prompt.tools.is_empty() {
        room_for_results = room_for_results.max(context.budget.saturating_sub(prompt.estimated_tokens()));
    }
    Composed { prompt, given, cut, is_question_clipped, room_for_results }
}

/// Whether prompts for a model with this budget hold all of a scene's setting and notes.
pub fn holds_whole(scene: &Scene, budget: usize) -> bool {
    [&scene.setting, &scene.notes].into_iter().all(|text| estimate_tokens(text) <= budget * SCENE_TEXT / 100)
}

struct Cue {
    text: String,
    given: Given,
    passage_tokens: usize,
}

struct Entry<'a> {
    line: &'a Line,
    role: Role,
    text: String,
    record_of_calls: Option<String>,
    tokens: usize,
}

impl Context<'_> {
    fn share(&self, percent: usize) -> usize {
        self.budget * percent / 100
    }

    fn transcript(&self) -> Transcript<'_> {
        Transcript { language: self.speaker.language(), personas: self.personas }
    }

    fn entry<'l>(&self, line: &'l Line, tokens: usize) -> Entry<'l> {
        let (role, text) = if line.persona() == Some(&self.speaker.id) {
            (Role::Assistant, self.transcript().clipped(&line.text, tokens))
        } else {
            (Role::User, self.transcript().entry(line, tokens))
        };
        let record_of_calls = self.record_of_calls(line);
        let tokens = record_of_calls.iter().chain([&text]).map(|text| estimate_tokens(text) + LINE_OVERHEAD).sum();
        Entry { line, role, text, record_of_calls, tokens }
    }

    fn is_asked(&self, line: &Line) -> bool {
        self.calling.iter().any(|asked| asked.id == line.id)
    }

    /// The index at which a cut would fall. It keeps the last entry always, and the question if that fits.
    fn first_kept(&self, entries: &[Entry<'_>], room: usize) -> usize {
        let question = self.calling.first().map_or(MessageId::LAST, |line| line.id);
        // A summary up to the planned cut may be under way. Cutting elsewhere would take a second one.
        let planned = entries.partition_point(|entry| entry.line.id < self.planned_cut);
        let left: usize = entries[planned..].iter().map(|entry| entry.tokens).sum();
        if planned > 0 && self.planned_cut <= question && (1..=room / 2).contains(&left) {
            return planned;
        }
        // The lines to answer are counted from the start, because they stay wherever the cut falls.
        let mut asked: usize = entries.iter().filter(|entry| self.is_asked(entry.line)).map(|entry| entry.tokens).sum();
        let mut tokens = 0;
        let kept = entries.iter().rev().take_while(|entry| {
            tokens += entry.tokens;
            asked -= if self.is_asked(entry.line) { entry.tokens } else { 0 };
            tokens + asked <= if entry.line.id >= question { room } else { room * KEPT / 100 }
        });
        entries.len().saturating_sub(kept.count().max(1))
    }

    fn system(&self, card: String, room: Room, given: &mut Given) -> String {
        let (persona, language) = (&self.speaker.persona, self.speaker.language());
        let mut sections = vec![say!(language, prompt::identity, name = persona.name), card];

        let own = self.speaker.lore().constant(room.constant_lore);
        for (entry, id) in self.knowledge.with_world_books(own, room.constant_lore, Lore::constant) {
            given.note(entry, id);
            sections.push(self.speaker.fixed(&entry.content));
        }
        sections.extend(self.roster());

        sections.push(say!(language, prompt::rules, name = persona.name, style = self.speaker.style(room.style)));
        sections.extend((!self.tools.offered.is_empty()).then(|| say!(language, tools::rules)));
        sections.extend(self.all_ages.then(|| say!(language, prompt::all_ages)));

        let [setting, notes] =
            [&self.scene.setting, &self.scene.notes].map(|text| clip_to_tokens(text, self.share(SCENE_TEXT)));
        sections.extend((!setting.is_empty()).then(|| say!(language, prompt::setting, setting)));
        sections.extend((!notes.is_empty()).then(|| say!(language, prompt::notes, notes)));
        sections.retain(|section| !section.is_empty());
        sections.join("\n\n")
    }

    /// The other personas, each with its one line if there is room, else by name alone, else as many as fit.
    fn roster(&self) -> Option<String> {
        let others = || self.cast.iter().filter(|other| other.id != self.speaker.id);
        let described = |other: &Arc<Character>| {
            let aliases = self.speaker.language().list(&other.persona.aliases);
            let aliases = if aliases.is_empty() { aliases } else { format!(" ({aliases})") };
            let about = other.persona.about.as_ref().map(|about| format!(": {}", excerpt(&other.fixed(about), 60)));
            format!("- {}{aliases}{}", other.persona.name, about.unwrap_or_default())
        };
        let mut roster = within(self.share(ROSTER), others().map(described));
        if roster.len() < others().count() {
            roster = within(self.share(ROSTER), others().map(|other| format!("- {}", other.persona.name)));
        }
        (!roster.is_empty()).then(|| say!(self.speaker.language(), prompt::roster, roster = roster.join("\n")))
    }

    /// What only this turn needs, within `spare` tokens but for the direction, which is always given.
    fn cue(&self, spare: usize, room: Room, dropped: &[&Line]) -> Cue {
        let (persona, language) = (&self.speaker.persona, self.speaker.language());
        let asker = self.calling.first().map(|line| self.transcript().label(line));
        let user = asker.clone().unwrap_or_else(|| say!(language, prompt::anybody));
        let unseen = self.pictures_unseen.then(|| say!(language, prompt::pictures_unseen) + "\n\n");
        let direction =
            today(self.now, language) + "\n\n" + &unseen.unwrap_or_default() + &self.direction(asker.as_deref());
        let mut spare = spare.saturating_sub(estimate_tokens(&direction) + 10 * LINE_OVERHEAD);

        let of_tools: Vec<_> = self.sheets(spare).into_iter().chain(self.reusable_calls()).collect();
        spare = spare.saturating_sub(of_tools.iter().map(|section| estimate_tokens(section)).sum());

        let reminder = self.speaker.reminder(&user, room.reminder.min(spare));
        spare = spare.saturating_sub(estimate_tokens(&reminder));

        let scanned = if persona.use_memory { self.history } else { &[] };
        let earlier = scanned.iter().rev().filter(|line| !self.is_asked(line));
        let recent = self.calling.iter().rev().chain(earlier).filter(|line| !line.withheld).take(MAX_SCAN_DEPTH);
        let recent: Vec<_> = recent.map(|line| line.text.as_str()).collect();
        let (mut facts, mut given, tokens) = (Vec::new(), Given::default(), room.triggered_lore.min(spare));
        let own = self.speaker.triggered_lore(&recent, tokens);
        for (entry, id) in
            self.knowledge.with_world_books(own, tokens, |lore, tokens| lore.triggered(&recent, tokens).entries)
        {
            let fact = self.speaker.expand(&entry.content, &user, "");
            // Macros can make an entry longer than it was reckoned to be.
            let Some(left) = spare.checked_sub(estimate_tokens(&fact) + 1) else { continue };
            spare = left;
            facts.push(fact);
            given.note(entry, id);
        }

        let passages = self.passages(spare, &mut given.sources);
        let passage_tokens = passages.iter().map(|block| estimate_tokens(block)).sum();

        let mut sections = Vec::from_iter(self.recollections(spare.saturating_sub(passage_tokens), dropped));
        sections.extend((!facts.is_empty()).then(|| say!(language, prompt::lore, facts = indent(&facts.join("\n")))));
        sections.extend(passages);
        sections.extend(of_tools);
        sections.extend((!reminder.is_empty()).then(|| format!("[{}]", indent(&reminder))));
        sections.push(direction);
        Cue { text: sections.join("\n\n"), given, passage_tokens }
    }

    /// In the asker's language, because the last words of a prompt set the language of the reply.
    fn direction(&self, asker: Option<&str>) -> String {
        let name = &self.speaker.persona.name;
        let (Some(asker), Some(question)) = (asker, self.calling.first()) else {
            let last = self.history.iter().rfind(|line| line.persona().is_none() && !line.withheld);
            let order = last.and_then(|line| self.order_chinese(self.language, line));
            let in_language = order.unwrap_or_else(|| say!(self.language, prompt::in_the_chats_language));
            return say!(self.language, prompt::take_the_floor, name, in_language);
        };
        let is_latest = self.history.last().is_none_or(|last| self.calling.iter().any(|line| line.id == last.id));
        // Somebody else may have spoken since, in another language.
        let language = if is_latest { None } else { Language::of(&self.without_mentions(question)) };
        let language = language.unwrap_or(self.language);
        let order = self.calling.iter().find_map(|line| self.order_chinese(language, line));
        let in_language = order.unwrap_or_else(|| say!(language, prompt::in_their_language));
        if self.is_unasked {
            return say!(language, prompt::react_or_pass, name, asker, in_language, pass = PASS);
        }
        if is_latest || !self.speaker.persona.use_memory {
            return say!(language, prompt::answer, name, asker, in_language);
        }
        let question = excerpt(&question.text, self.share(2));
        say!(language, prompt::answer_earlier, name, asker, in_language, question)
    }

    /// The order to answer in Chinese, if there is no doubt that `line` is written in it.
    fn order_chinese(&self, wording: Language, line: &Line) -> Option<String> {
        if wording != Language::Chinese {
            return None;
        }
        let text = self.without_mentions(line);
        // What was pasted or attached below the first line may be in any language.
        let is_chinese = text.trim().lines().take(1).chain([text.as_str()]).any(Language::is_surely_chinese);
        is_chinese.then(|| say!(wording, prompt::in_chinese))
    }

    /// A persona's name says nothing of the language of whoever calls it.
    fn without_mentions(&self, line: &Line) -> String {
        let mut text = line.text.clone();
        for mention in mentions::find(&line.text, &[self.personas]).into_iter().rev() {
            text.replace_range(mention.range, " ");
        }
        text
    }
}

/// The first of `entries`, as far as they fit in `tokens` with a line break after each.
fn within(tokens: usize, entries: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut total = 0;
    let fits = |entry: &String| {
        total += estimate_tokens(entry) + 1;
        total <= tokens
    };
    entries.into_iter().take_while(fits).collect()
}

#[cfg(test)]
mod tests;
