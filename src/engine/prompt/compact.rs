//! The prompt for a built-in model, which imitates whatever it is shown.
//!
//! So it sees one language only, and no label, rule or bracketed direction: just who it is, and a plain conversation.

use super::{Composed, Context, Given};
use crate::domain::{Language, Line, Prompt, Role, Speaker, clip_to_tokens, estimate_tokens, is_unspaced, say};
use crate::engine::mentions;

/// Shares of the budget, in percent.
const CARD: usize = 30;
const FACTS: usize = 20;
const QUESTION: usize = 25;
const EARLIER_LINES: usize = 15;
const GREETING: usize = 5;
/// A small model loses the thread at the usual one.
const TEMPERATURE: f64 = 0.4;

pub fn compose(context: &Context<'_>) -> Composed {
    let (speaker, language, mut given) = (context.speaker, context.language, Given::default());
    let asked: Vec<_> = context.calling.iter().map(|line| context.words_of(line)).collect();
    let (asked, name) = (asked.join("\n"), context.name());
    let about =
        speaker.persona.about.as_ref().map(|about| speaker.fixed(about)).filter(|it| context.is_in_language(it));
    let identity = say!(language, prompt::compact_identity, name, about = about.unwrap_or_default());
    let mut parts = vec![identity.trim_end().to_owned(), context.card()];
    parts.push(context.facts(&asked, &mut given));
    parts.extend(context.all_ages.then(|| say!(language, team::all_ages)));
    parts.push(say!(language, prompt::compact_rule, name));
    parts.retain(|part| !part.is_empty());
    let mut prompt = Prompt::new(parts.join("\n\n"));
    prompt.temperature = speaker.persona.temperature.or(Some(TEMPERATURE));
    // An example of its voice does more than any description.
    if let Some(greeting) =
        speaker.greeting(0, &say!(language, prompt::anybody)).filter(|it| context.is_in_language(it))
    {
        prompt.push(Role::User, &say!(language, prompt::compact_hello, name));
        prompt.push(Role::Assistant, clip_to_tokens(&greeting, context.share(GREETING)));
    }

    let mut room = context.share(EARLIER_LINES);
    let earlier = context.history.iter().rev().filter(|line| !line.withheld && !context.is_asked(line));
    let earlier = earlier.filter(|_| speaker.persona.use_memory).map(|line| (line, context.words_of(line)));
    let fitting = earlier.filter(|(_, words)| context.is_in_language(words)).map_while(|(line, words)| {
        let words = clip_to_tokens(&words, room).to_owned();
        room = room.saturating_sub(estimate_tokens(&words) + 1);
        (!words.is_empty()).then_some((line, words))
    });
    for (line, words) in fitting.collect::<Vec<_>>().into_iter().rev() {
        match &line.speaker {
            Speaker::Persona(id) if *id == speaker.id => prompt.push(Role::Assistant, &words),
            Speaker::Persona(_) => {
                prompt.push(Role::User, &say!(language, prompt::compact_said, name = line.name, words));
            }
            Speaker::Person | Speaker::Bot | Speaker::Roll => prompt.push(Role::User, &words),
        }
    }
    clip_to_tokens(&asked, context.share(QUESTION)).clone_into(&mut prompt.cue);
    let is_question_clipped = prompt.cue.len() < asked.len();
    Composed { prompt, given, cut: None, is_question_clipped, room_for_results: 0 }
}

impl Context<'_> {
    fn is_in_language(&self, text: &str) -> bool {
        Language::of(text).is_none_or(|language| language == self.language)
    }

    /// The first of its names that is in the asker's script.
    fn name(&self) -> &str {
        let persona = &self.speaker.persona;
        let is_in_script = |name: &&str| name.contains(is_unspaced) == (self.language == Language::Chinese);
        persona.names().find(is_in_script).unwrap_or(persona.name.as_str())
    }

    /// The card's paragraphs in the asker's language, or all of them if it has none.
    fn card(&self) -> String {
        let card = self.speaker.fixed(&self.speaker.persona.prompt);
        let kept: Vec<_> = card.split("\n\n").filter(|paragraph| self.is_in_language(paragraph)).collect();
        let mut card = if kept.is_empty() { card.clone() } else { kept.join("\n\n") };
        // A name in the other script is enough to make a small model change language.
        for alias in self.speaker.persona.names().filter(|alias| *alias != self.name()) {
            card = card.replace(&format!(" ({alias})"), "");
        }
        clip_to_tokens(&card, self.share(CARD)).to_owned()
    }

    /// The best passage, the lore that applies, and the scene, as far as there is room.
    fn facts(&self, asked: &str, given: &mut Given) -> String {
        let tokens = self.share(FACTS);
        let passage = self.knowledge.passages.first();
        given.sources.unnumbered.extend(passage.map(|source| source.id));
        let mut facts = vec![self.scene.setting.clone(), self.scene.notes.clone()];
        facts.extend(passage.map(|source| source.passage.text.clone()));
        let own = [self.speaker.triggered_lore(&[asked], tokens), self.speaker.lore().constant(tokens)].concat();
        for (entry, id) in
            self.knowledge.with_world_books(own, tokens, |lore, tokens| lore.triggered(&[asked], tokens).entries)
        {
            given.note(entry, id);
            facts.push(self.speaker.fixed(&entry.content));
        }
        facts.retain(|fact| !fact.is_empty());
        clip_to_tokens(&facts.join("\n"), tokens).to_owned()
    }

    /// With no `@`, and without the mention that opens it.
    fn words_of(&self, line: &Line) -> String {
        let first = mentions::find(&line.text, &[self.personas]).into_iter().next().filter(|it| it.range.start == 0);
        let rest =
            line.text[first.map_or(0, |mention| mention.range.end)..].trim_start_matches([',', '，', ':', '：', ' ']);
        if rest.is_empty() { &line.text } else { rest }.replace(['@', '＠'], "")
    }
}
