//! What must hold of our parsers for any input, for `cargo fuzz`.
//!
//! The library keeps its modules private, so the three that need no runtime are compiled in from their sources.

#![allow(dead_code, unused_imports, reason = "only the parsers are used")]

#[path = "../../src/cards/mod.rs"]
mod cards;
#[path = "../../src/domain/mod.rs"]
mod domain;
#[path = "../../src/engine/mod.rs"]
mod engine;

use std::sync::{Arc, LazyLock};

use cards::Format;
use domain::{Language, Timestamp, UserId};
use engine::filter::ReplyFilter;
use engine::layout::{Layout, Spelled};
use engine::mentions::{self, Addressee, Names};
use engine::team::panel::Panel;
use engine::team::roleplay::{Brief, Roleplay};
use engine::team::{Button, Report, Run, Setting, Step};

static ROOM: LazyLock<Arc<Names>> = LazyLock::new(|| {
    let names = ["Lingfeng", "凌风", "Bo", "Boyu", "Bo-Yu", "Ann Lee", "C++"];
    Arc::new(Names::new(names.into_iter().zip(1..).map(|(name, id)| (name, Addressee::Person(UserId(id))))))
});

/// Mentions are whole, in order and apart, and start with an at sign.
pub fn mentions(text: &str) {
    let mut end = 0;
    for mention in mentions::find(text, &[&ROOM]) {
        assert!(mention.range.start >= end && text[mention.range.clone()].starts_with(['@', '＠']));
        end = mention.range.end;
    }
    assert!(text.is_char_boundary(mentions::settled(text, &[&ROOM])));
}

/// The clean text only grows, has no control characters, and does not depend on how the reply was chunked.
pub fn filter(reply: &str) {
    let fresh = || ReplyFilter::new(vec!["Lingfeng".into(), "凌风".into()], vec![ROOM.clone()], false);
    let (mut whole, mut streamed) = (fresh(), fresh());
    whole.push(reply);
    whole.finish();
    for c in reply.chars() {
        let (shown, retracted) = (streamed.text().to_owned(), streamed.saw_lone_think_close());
        streamed.push(c.encode_utf8(&mut [0; 4]));
        assert!(streamed.text().starts_with(&shown) || streamed.saw_lone_think_close() != retracted);
    }
    streamed.finish();
    assert_eq!((streamed.text(), streamed.cut()), (whole.text(), whole.cut()));
    assert!(!whole.text().contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
}

/// Rendering takes any text. Every message fits and says something, at most three people are notified, and splitting
/// loses no Chinese character.
pub fn split(text: &str) {
    let text = &engine::render::for_discord(text, text.len().is_multiple_of(2));
    let limit = 24 + text.len() % 64;
    let spell = |mention: mentions::Mention| match mention.target {
        Addressee::Person(id) => Spelled { range: mention.range, markup: format!("<@{id}>"), notifies: Some(id) },
        Addressee::Persona(_) => unreachable!("the room has only people"),
    };
    let spelled: Vec<_> = mentions::find(text, &[&ROOM]).into_iter().map(spell).collect();
    let pages = Layout::new(limit, String::new()).pages(text, &spelled);
    assert!(pages.iter().map(|page| page.notify.len()).sum::<usize>() <= 3);

    for pieces in [engine::split::split(text, limit), pages.into_iter().map(|page| page.text).collect()] {
        assert!(pieces.iter().all(|piece| !piece.trim().is_empty() && piece.chars().count() <= limit));
        assert!(pieces.concat().matches('好').count() >= text.matches('好').count());
    }
}

/// Whatever the model answers, in the parts of `replies` over and over, a run ends and its files are safe.
pub fn markers(replies: &str) {
    let (task, code) = ("Plan".into(), Some("Rust".into()));
    let brief = Brief { task, code, rounds: Some(2), ask: true, critic: true, ..Brief::default() };
    let roleplay = Roleplay::new(brief, Language::English).expect("the brief is sound");
    let panel = Panel::new("Tea?", None, Language::English).expect("the question is sound");
    let ((knowledge, sheets), now) = (&Default::default(), Timestamp::default());
    let setting = Setting {
        context_tokens: 1500,
        character: None,
        tools: &[],
        knowledge,
        talk: &[],
        sheets,
        all_ages: true,
        now,
    };
    for mut run in [Run::Roleplay(Box::new(roleplay)), Run::Panel(Box::new(panel))] {
        for reply in replies.split('|').cycle().take(80) {
            match run.begin_step() {
                Step::Ask(asks) => {
                    run.prompt(&asks[0].actor.id, &setting);
                    run.view(reply);
                    run.report(&asks[0].actor.id, &Report::Answer(reply.into()), None);
                }
                Step::Say { actor, .. } => drop(run.report(&actor.id, &Report::Said, None)),
                Step::AskStarter(_) => assert!(run.press(Button::Skip)),
                Step::Close(closing) => {
                    let is_safe = |part: &str| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']);
                    assert!(closing.sources.iter().all(|(path, _)| path.split('/').all(is_safe)));
                    run.closed();
                }
                Step::Test(_) | Step::Rest => break,
            }
        }
        assert!(run.is_finished() && run.basics().ending().is_some());
    }
}

/// A file is refused in plain words, or gives personas that survive export.
pub fn cards(bytes: &[u8]) {
    match cards::read(bytes, "upload") {
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
        Ok(import) => {
            for (card, format) in import.cards.iter().flat_map(|card| [(card, Format::Json), (card, Format::Toml)]) {
                let exported = cards::export(card, format).expect("what was read can be written");
                let again = cards::read(&exported, "export").expect("what was written can be read");
                assert_eq!(again.cards[0].persona, card.persona);
            }
        }
    }
}
