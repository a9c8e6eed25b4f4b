//! What every prompt of a run is made of: the actor's rules and card, the facts that people gave, and the work.
//!
//! What never changes in a run is in the system message, and what to do now is in the cue. When room is short, the work
//! gives way first, then the card and the helpers' notes, and people's own words last.

use super::Basics;
use super::fitting::{FRAME_TOKENS, clipped, paragraphs, section};
use crate::domain::{Line, Prompt, Role, Sheets, Timestamp, ToolSpec, clip_to_tokens, estimate_tokens, say};
use crate::engine::character::Character;
use crate::engine::lore::Lore;
use crate::engine::mentions::Names;
use crate::engine::prompt::{Given, Knowledge};
use crate::engine::today::today;
use crate::engine::transcript::{Transcript, indent};

/// Covers separators and the messages' frames.
const MARGIN_TOKENS: usize = 50;
/// Kept for the work, even at the cost of the task.
const LEAST_WORK_TOKENS: usize = 60;
/// Shares are worked out in steps of this size, so that a cue a few words longer does not cut the card elsewhere.
const SHARE_STEP: usize = 128;
/// Shares, in percent, of what the rules and people's own words leave. Together they never take more than [`ALL_BUT_THE_WORK`].
const FILE: usize = 40;
const CARD: usize = 30;
const PASSAGES: usize = 20;
const TALK: usize = 15;
const NOTES: usize = 15;
const LORE: usize = 10;
const COMMENTS: usize = 10;
const SHEETS: usize = 10;
const ALL_BUT_THE_WORK: usize = 70;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// For the prompt without its tools.
    pub context_tokens: usize,
    /// If the actor is a persona.
    pub character: Option<&'a Character>,
    pub tools: &'a [ToolSpec],
    /// What was found for the ask's queries.
    pub knowledge: &'a Knowledge,
    /// The channel's talk before the run, if the starter asked for it.
    pub talk: &'a [Line],
    pub sheets: &'a Sheets,
    pub all_ages: bool,
    pub now: Timestamp,
}

pub struct TeamPrompt {
    pub prompt: Prompt,
    pub given: Given,
    /// Some of the work, or of the starter's file, did not fit.
    pub is_shortened: bool,
}

/// The parts of a prompt that a format words itself.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub rules: String,
    /// Stands in for a card, for a role that was described at length.
    pub description: Option<&'a str>,
    /// What helpers have made of the task.
    pub notes: String,
    /// The last words of the prompt: what to do now.
    pub call: String,
    /// The latest turn, which can trigger lore as the task can.
    pub latest: &'a str,
    /// Remarks that came after so many turns are new.
    pub new_from: usize,
}

/// The tokens not yet given out.
struct Room {
    left: usize,
    /// What the shares are shares of, and how much of that they may still take.
    spare: usize,
    unshared: usize,
}

impl Basics {
    /// `push_work` adds the work within so many tokens, and says whether it had to shorten any.
    pub(super) fn prompt(
        &self,
        setting: &Setting<'_>,
        outline: &Outline<'_>,
        push_work: impl FnOnce(&mut Prompt, usize) -> bool,
    ) -> TeamPrompt {
        let (language, mut given) = (self.language, Given::default());
        let of_tools = (!setting.tools.is_empty()).then(|| say!(language, team::tools));
        let all_ages = setting.all_ages.then(|| say!(language, team::all_ages));
        let rules = paragraphs([Some(outline.rules.clone()), of_tools, all_ages].into_iter().flatten());
        let task = say!(language, team::task, task = self.task);
        let remarks = |steers| self.remark_lines(steers, outline.new_from);
        let steering = |room| section(&say!(language, team::steering), &remarks(true), room);

        let left = setting.context_tokens.saturating_sub(MARGIN_TOKENS);
        let for_work = LEAST_WORK_TOKENS.min(left / 8);
        let mut room = Room { left: left - for_work, spare: 0, unshared: 0 };
        let call = room.take(clipped(&outline.call, room.left / 3));
        let words = estimate_tokens(&task) + estimate_tokens(&steering(usize::MAX));
        let rules = room.take(clip_to_tokens(&rules, room.left.saturating_sub(words).max(room.left / 3)).to_owned());
        let steering = room.take(steering(room.left.saturating_sub(estimate_tokens(&task)).max(room.left / 2)));
        let task = room.take(clipped(&task, room.left));
        let date = Some(today(setting.now, language)).filter(|date| estimate_tokens(date) <= room.left);
        let date = room.take(date.unwrap_or_default());

        room.spare = room.left - room.left % SHARE_STEP;
        room.unshared = room.spare * ALL_BUT_THE_WORK / 100;
        let whole_file =
            self.file.as_ref().map(|file| say!(language, team::file, file = indent(file))).unwrap_or_default();
        let file = room.share(FILE, |_| whole_file.clone());
        let notes = room.share(NOTES, |_| outline.notes.clone());
        let card = room.share(CARD, |tokens| self.card(setting, outline.description, tokens, &mut given));
        let passages = room.share(PASSAGES, |tokens| self.passages(setting.knowledge, tokens, &mut given));
        let earlier = room.share(TALK, |tokens| self.talk(setting.talk, tokens));
        let lore = room.share(LORE, |tokens| self.lore(setting, outline.latest, tokens, &mut given));
        let sheets = room.share(SHEETS, |_| self.sheets(setting.sheets));
        let comments = room.share(COMMENTS, |tokens| section(&say!(language, team::comments), &remarks(false), tokens));

        let mut prompt = Prompt::new(paragraphs([&rules, &card, &task, &file, &notes]));
        prompt.temperature = setting.character.and_then(|character| character.persona.temperature);
        prompt.tools = setting.tools.to_vec();
        prompt.cue = paragraphs([lore, sheets, comments, steering, date, call]);
        let background = paragraphs([earlier, passages]);
        if !background.is_empty() {
            prompt.push(Role::User, &background);
        }
        let is_shortened = push_work(&mut prompt, room.left + for_work) || file != whole_file;
        TeamPrompt { prompt, given, is_shortened }
    }

    /// A persona's card with its own style and the lore that always holds.
    fn card(&self, setting: &Setting<'_>, description: Option<&str>, tokens: usize, given: &mut Given) -> String {
        let Some(character) = setting.character else {
            return description.map(|card| say!(self.language, team::character, card)).unwrap_or_default();
        };
        let style = character.persona.style.as_ref().map(|style| clipped(&character.fixed(style), tokens / 8));
        let own = character.lore().constant(tokens / 4);
        let lore =
            setting.knowledge.with_world_books(own, tokens / 4, Lore::constant).into_iter().map(|(entry, id)| {
                given.note(entry, id);
                character.fixed(&entry.content)
            });
        let rest = paragraphs(lore.chain(style));
        let frame = estimate_tokens(&say!(self.language, team::character, card = rest)) + FRAME_TOKENS;
        let (card, _) = character.card(Character::context_for_card(tokens.saturating_sub(frame)));
        say!(self.language, team::character, card = paragraphs([card, rest]))
    }

    fn lore(&self, setting: &Setting<'_>, latest: &str, tokens: usize, given: &mut Given) -> String {
        let recent = [format!("{latest}\n{}", self.queries().join("\n"))];
        let (recent, tokens) = ([recent[0].as_str()], tokens.saturating_sub(4 * FRAME_TOKENS));
        let own = setting.character.map(|character| character.triggered_lore(&recent, tokens)).unwrap_or_default();
        let entries =
            setting.knowledge.with_world_books(own, tokens, |lore, tokens| lore.triggered(&recent, tokens).entries);
        let facts = entries.into_iter().map(|(entry, id)| {
            given.note(entry, id);
            setting.character.map_or_else(|| entry.body().to_owned(), |character| character.fixed(&entry.content))
        });
        let facts = indent(&facts.collect::<Vec<_>>().join("\n"));
        if facts.is_empty() { facts } else { say!(self.language, prompt::lore, facts) }
    }

    /// They have no numbers, which would mean another passage in each prompt of the run.
    fn passages(&self, knowledge: &Knowledge, tokens: usize, given: &mut Given) -> String {
        let language = self.language;
        let blocks = |[open, secret]: &[Vec<String>; 2]| {
            let open = (!open.is_empty()).then(|| say!(language, team::passages, passages = indent(&open.join("\n"))));
            let secret = (!secret.is_empty())
                .then(|| say!(language, prompt::secret_passages, passages = indent(&secret.join("\n"))));
            paragraphs(open.into_iter().chain(secret))
        };
        let mut entries = [Vec::new(), Vec::new()];
        for source in &knowledge.passages {
            let (kind, text) = (usize::from(source.scope.is_secret()), &source.passage.text);
            let title = if source.scope.is_secret() { source.passage.heading.clone() } else { source.label(language) };
            entries[kind].push(indent(format!("{title}\n{}", clipped(text, tokens / 2)).trim()));
            if estimate_tokens(&blocks(&entries)) > tokens {
                entries[kind].pop();
            } else {
                given.sources.unnumbered.push(source.id);
            }
        }
        blocks(&entries)
    }

    fn talk(&self, lines: &[Line], tokens: usize) -> String {
        let transcript = Transcript { language: self.language, personas: &Names::default() };
        let (heading, mut entries) = (say!(self.language, team::talk), Vec::new());
        let mut left = tokens.saturating_sub(estimate_tokens(&heading) + FRAME_TOKENS);
        for line in lines.iter().rev().filter(|line| !line.withheld) {
            let entry = format!("  {}", indent(&transcript.entry(line, tokens / 3)));
            let Some(rest) = left.checked_sub(estimate_tokens(&entry) + 1) else { break };
            entries.insert(0, entry);
            left = rest;
        }
        if entries.is_empty() { String::new() } else { format!("{heading}\n{}", entries.join("\n")) }
    }

    fn sheets(&self, sheets: &Sheets) -> String {
        let lines: Vec<_> = sheets.list().iter().map(|(who, entries)| format!("{who}: {entries}")).collect();
        if lines.is_empty() {
            String::new()
        } else {
            say!(self.language, sheets::in_prompt, sheets = indent(&lines.join("\n")))
        }
    }
}

impl Room {
    fn take(&mut self, text: String) -> String {
        self.left = self.left.saturating_sub(estimate_tokens(&text));
        text
    }

    /// What `write` makes of the tokens that this share has, cut to them if need be.
    fn share(&mut self, percent: usize, write: impl FnOnce(usize) -> String) -> String {
        let tokens = self.unshared.min(self.spare * percent / 100);
        let text = clipped(&write(tokens), tokens);
        self.unshared -= estimate_tokens(&text).min(tokens);
        self.take(text)
    }
}
