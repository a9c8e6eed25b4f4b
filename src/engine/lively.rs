//! A lively scene: when a line that addressed nobody gets a reaction, and from whom. No model is asked either.

use std::sync::Arc;
use std::time::Duration;

use super::character::Character;
use super::floor::{PATIENCE, TYPING_LASTS};
use super::mentions::{self, Names};
use super::search::{is_everyday, terms};
use crate::domain::{Line, MessageId, Speaker, Timestamp, UserId, is_unspaced};

/// Unasked turns begin at least this many pauses apart.
pub const PAUSES_APART: u32 = 3;
/// What a persona replies to decline, in any language.
pub const PASS: &str = "PASS";
/// A reaction that is held up for longer than this, on top of its pauses, would break into a silent room.
const STALE_AFTER: Duration = Duration::from_mins(1);

/// What each sign that a persona fits adds to a score that starts at 1.
const FOR_LORE: f64 = 4.0;
const FOR_A_TOPIC: f64 = 2.0;
const FOR_ALL_TOPICS: f64 = 4.0;
const FOR_SPEAKING_LAST: f64 = 0.5;
const FOR_BEING_IN_TALK_WITH_THEM: f64 = 1.0;
const FOR_RUNNING_THE_GAME: f64 = 1.0;
/// A shorter word starts too many others.
const SHORTEST_START: usize = 4;
const USUAL_TALKATIVENESS: f64 = 0.5;

#[derive(Debug, Default)]
pub struct Lively {
    /// The latest line, if it addressed nobody, and whose it is.
    waiting: Option<(MessageId, UserId)>,
    typing_until: Timestamp,
    pub last_turn: Option<Timestamp>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Due {
    Now(MessageId, UserId),
    At(Timestamp),
    Never,
}

impl Lively {
    pub fn new(last_turn: Option<Timestamp>) -> Self {
        Self { last_turn, ..Self::default() }
    }

    /// Somebody has spoken. With `None`, it was to somebody, and nobody is to react.
    pub fn hear(&mut self, unaddressed: Option<(MessageId, UserId)>) {
        (self.waiting, self.typing_until) = (unaddressed, Timestamp::default());
    }

    pub fn person_typing(&mut self, now: Timestamp) {
        self.typing_until = now + TYPING_LASTS;
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// [`Due::Now`] comes once for a line, and counts as a turn whether or not the persona then speaks.
    pub fn take_due(&mut self, now: Timestamp, pause: Duration) -> Due {
        let Some((line, owner)) = self.waiting else { return Due::Never };
        let after_people = self.typing_until.clamp(line.time() + pause, line.time() + pause * PATIENCE);
        let due = self.last_turn.map_or(after_people, |last| after_people.max(last + pause * PAUSES_APART));
        if now < due {
            return Due::At(due);
        }
        self.waiting = None;
        if is_stale(line, now, pause) {
            return Due::Never;
        }
        self.last_turn = Some(now);
        Due::Now(line, owner)
    }
}

pub fn is_stale(line: MessageId, now: Timestamp, pause: Duration) -> bool {
    now.since(line.time()) > pause * PATIENCE + STALE_AFTER
}

/// Whether `text` has `@` before the name of one of these `people`, or opens by calling one, as in "Mira, look!".
pub fn speaks_to(text: &str, people: &Names) -> bool {
    let spoken = text.trim_start_matches(['"', '“', '「', ' ']);
    let is_called = |name: &mentions::Mention| {
        name.range.start == 0 && spoken[name.range.end..].starts_with([',', '，', '!', '！', '?', '？', '你'])
    };
    !mentions::find(text, &[people]).is_empty() || mentions::find_bare(spoken, people).first().is_some_and(is_called)
}

/// The member of the `cast` who best fits `line`. Of equals, the first.
pub fn pick<'c>(cast: &'c [Arc<Character>], line: &Line, history: &[Line]) -> Option<&'c Arc<Character>> {
    let mut said = terms::of(&line.text);
    // A card may list things of one Chinese character, such as 酒、面, which a sentence has only inside its terms.
    said.extend(line.text.chars().filter(|&c| is_unspaced(c)).map(String::from));
    said.sort();
    said.dedup();
    said.retain(|term| !is_everyday(term));
    let holders = |term: &String| cast.iter().fold(0.0, |count, it| count + f64::from(deals_in(it, term)));
    // A term that every card has points to nobody.
    let said: Vec<_> = said.iter().map(|term| (term, FOR_A_TOPIC / holders(term))).collect();
    let last_reply = history.iter().rfind(|earlier| earlier.persona().is_some());
    let is_roll = line.speaker == Speaker::Roll;

    let score = |character: &Character| {
        let topics = said.iter().filter(|(term, _)| deals_in(character, term)).map(|(_, worth)| worth);
        let knows_of_it =
            !character.needs_indexing() && !character.triggered_lore(&[&line.text], usize::MAX).is_empty();
        let own_reply = last_reply.filter(|reply| reply.persona() == Some(&character.id));
        let is_in_talk = own_reply.is_some_and(|reply| reply.owner == line.owner);
        let rolls_dice = character.persona.tools.iter().any(|tool| tool == "roll");
        let signs = [
            (knows_of_it, FOR_LORE),
            (own_reply.is_some(), FOR_SPEAKING_LAST),
            (is_in_talk, FOR_BEING_IN_TALK_WITH_THEM),
            // Not on top of that, or a game master who has just spoken would answer for everybody.
            (rolls_dice && !is_in_talk, FOR_RUNNING_THE_GAME),
            (rolls_dice && is_roll, FOR_LORE),
            (true, topics.sum::<f64>().min(FOR_ALL_TOPICS)),
        ];
        let fit: f64 = signs.into_iter().filter(|&(holds, _)| holds).map(|(_, worth)| worth).sum();
        (1.0 + fit) * (0.5 + character.persona.talkativeness.unwrap_or(USUAL_TALKATIVENESS))
    };
    let scored = cast.iter().rev().map(|character| (score(character), character));
    scored.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, character)| character)
}

/// Whether its card has the word, or the start of it: "bless" for "blessing".
fn deals_in(character: &Character, term: &str) -> bool {
    let is_its_start = |topic: &str| topic.is_ascii() && topic.len() >= SHORTEST_START && term.starts_with(topic);
    character.topics().iter().any(|topic| topic == term || is_its_start(topic))
}

/// Whether a reply declines. Models dress the word up, translate it, or give their reasons beside it.
pub fn is_pass(reply: &str) -> bool {
    let bare = |text: &str| text.trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
    let whole = bare(reply).to_lowercase();
    let ends = [reply.lines().next(), reply.lines().next_back()];
    ["", "pass", "跳过"].contains(&whole.as_str())
        || ends.into_iter().flatten().any(|line| bare(line) == PASS)
        || bare(reply)
            .strip_prefix(PASS)
            .is_some_and(|rest| rest.trim_start().starts_with(|c| "(（.。:：—-".contains(c)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{LoreEntry, Name, Persona, PersonaId};
    use crate::engine::mentions::Addressee;

    fn character(name: &str, prompt: &str, change: impl FnOnce(&mut Persona)) -> Arc<Character> {
        let mut persona = Persona::new(Name::new(name).unwrap(), prompt.into());
        change(&mut persona);
        let character = Character::new(PersonaId::of_file(name), persona);
        character.lore();
        Arc::new(character)
    }

    #[test]
    fn lore_the_topic_and_the_last_speaker_decide_who_reacts() {
        let crypt = LoreEntry { keys: vec!["crypt".into()], content: "It is sealed.".into(), ..LoreEntry::default() };
        let cast = [
            character("Grim", "You keep the tavern, and sell ale. 你卖麦酒、面、茶。", |_| {}),
            character("Vess", "You are a priest, and bless.", |persona| persona.lore.entries.push(crypt)),
            character("Keeper", "You run the game.", |persona| persona.tools.push("roll".into())),
        ];
        let by =
            |owner, speaker, text| Line { owner: Some(UserId(owner)), ..Line::new(MessageId(1), speaker, "?", text) };
        let after_vess = [by(1, Speaker::Persona(cast[1].id.clone()), "Bless you.")];
        let after_keeper = [by(1, Speaker::Persona(cast[2].id.clone()), "What do you do?")];
        for (line, history, picked) in [
            (by(1, Speaker::Person, "*I kick the door*"), &[][..], "Keeper"),
            (by(1, Speaker::Person, "*I wave for an ale*"), &[], "Grim"),
            (by(1, Speaker::Person, "来一杯麦酒"), &[], "Grim"),
            (by(1, Speaker::Person, "来一大碗羊肉面！"), &after_keeper, "Grim"),
            (by(1, Speaker::Person, "*I point at the ale*"), &after_keeper, "Grim"),
            (by(1, Speaker::Person, "Who has been in the crypt?"), &[], "Vess"),
            (by(1, Speaker::Person, "*I hope for a blessing*"), &after_keeper, "Vess"),
            (by(1, Speaker::Person, "And why is that?"), &after_vess, "Vess"),
            (by(2, Speaker::Person, "*I kick the door*"), &after_vess, "Keeper"),
            (by(1, Speaker::Roll, "d20: [4] = 4"), &after_vess, "Keeper"),
        ] {
            assert_eq!(pick(&cast, &line, history).unwrap().persona.name.as_str(), picked, "{}", line.text);
        }
    }

    #[test]
    fn talkativeness_weighs_who_and_never_whether() {
        let [shy, loud] = [("Shy", 0.0), ("Loud", 0.6)]
            .map(|(name, weight)| character(name, "A guest.", |persona| persona.talkativeness = Some(weight)));
        let line = Line::new(MessageId(1), Speaker::Person, "Mei", "*sits*");
        assert_eq!(pick(&[shy.clone(), loud.clone()], &line, &[]).unwrap().id, loud.id);
        assert!(pick(&[shy], &line, &[]).is_some());
    }

    #[test]
    fn speaking_to_somebody_is_told_from_speaking_of_them() {
        let people = Names::new(["Mira", "阿岚"].map(|name| (name, Addressee::Person(UserId(1)))));
        for text in ["Mira, look!", "“阿岚，快看”", "阿岚你带绳子了吗", "what now, @mira?"] {
            assert!(speaks_to(text, &people), "{text}");
        }
        for text in ["I pull Mira, who is hurt, out of the fire", "Mira's rope snaps", "Miracle, that.", "阿岚倒下了"]
        {
            assert!(!speaks_to(text, &people), "{text}");
        }
    }

    #[test]
    fn a_pass_is_known_however_it_is_dressed() {
        for reply in ["PASS", "[pass]", "*Pass.*", "（跳过）", "…", "PASS (they are talking)", "Not for me.\nPASS"]
        {
            assert!(is_pass(reply), "{reply}");
        }
        for reply in ["Pass the salt.", "You shall not PASS!", "PASS THE ALE!", "她跳过了栏杆。"] {
            assert!(!is_pass(reply), "{reply}");
        }
    }
}
