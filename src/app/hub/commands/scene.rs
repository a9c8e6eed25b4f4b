//! The commands that set a hub's scene: `/scene`, `/cast` and `/stop`. Each answers with what to tell the caller.

use std::sync::Arc;

use super::{Command, Listen, PressButton};
use crate::app::error::refuse;
use crate::app::hub::context::Context;
use crate::app::hub::intake::Intake;
use crate::app::hub::job::Job;
use crate::app::hub::parts::Parts;
use crate::app::{Caller, Result};
use crate::domain::{Cast, Language, Mode, Outcome, Scene, say};
use crate::engine::character::Character;
use crate::engine::lively::PAUSES_APART;
use crate::engine::prompt;
use crate::engine::team::Button;
use crate::engine::transcript::excerpt;

const MOST_GREETINGS: usize = 3;
/// The names of a large cast would fill `Host`'s whole message.
const ANNOUNCED_NAMES: usize = 20;

pub struct OpenFloor {
    pub caller: Caller,
    pub topic: Option<String>,
}

impl Command for OpenFloor {
    type Answer = String;

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        needs_to_listen(parts, cx, &self.caller)
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (Self { caller, topic }, participants) = (self, parts.participants(cx));
        let Parts { room, intake, chat, team, .. } = parts;
        cx.check_usable(caller.language)?;
        match () {
            () if team.is_on() => refuse!(caller.language, scene::roleplay_running),
            () if chat.open_floor().is_some() => refuse!(caller.language, scene::already_open),
            () if participants.cast.is_empty() => refuse!(caller.language, scene::no_cast),
            () => {}
        }
        if room.scene.left {
            room.change_scene(|scene| (scene.left, scene.cutoff) = (false, caller.at));
        }
        intake.become_hub(cx, room, &participants, caller.at);
        let people = room.history.people();
        let spoken = Some(room.language).filter(|_| !people.is_empty() && room.introduced);
        let language = topic.as_deref().and_then(Language::of).or(spoken).unwrap_or(caller.language);

        let personas = participants.cast.iter().map(|character| character.persona.name.as_str()).take(ANNOUNCED_NAMES);
        let others = people.into_iter().filter(|(_, person)| *person != caller.id).map(|(name, _)| name);
        let opener = cx.name_of(caller.id, &caller.name);
        let present = language.list(personas.chain([opener.as_str()]).chain(others.take(ANNOUNCED_NAMES)));
        let topic = match topic {
            Some(topic) => say!(language, host::topic, topic),
            None => say!(language, host::no_topic),
        };
        room.language = language;
        chat.open(room, caller.id, caller.at, say!(language, host::opened, topic, present));
        Ok(say!(caller.language, scene::opened))
    }
}

pub struct CloseFloor(pub Caller);

impl Command for CloseFloor {
    type Answer = String;

    fn run(self, Parts { room, turns, chat, .. }: &mut Parts, cx: &Context<'_>) -> Result<String> {
        if chat.open_floor().is_none() {
            refuse!(self.0.language, scene::not_open);
        }
        chat.close_floor(cx, room, turns, say!(room.language, host::closed_by, name = self.0.name));
        Ok(say!(self.0.language, scene::closed))
    }
}

pub struct Stop(pub Caller);

impl Command for Stop {
    type Answer = String;

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let language = self.0.language;
        if parts.team.is_on() {
            PressButton { caller: self.0, button: Button::Stop, message: None }.run(parts, cx)?;
        } else if parts.chat.is_busy() {
            let Parts { room, turns, chat, .. } = parts;
            chat.stop(cx, room, turns, &Outcome::Stopped);
            chat.close_floor(cx, room, turns, say!(room.language, host::closed_by, name = self.0.name));
        } else {
            refuse!(language, scene::nothing_to_stop);
        }
        Ok(say!(language, scene::stopped))
    }
}

pub struct NewScene {
    pub caller: Caller,
    pub setting: Option<String>,
}

impl Command for NewScene {
    type Answer = String;

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (Self { caller, setting }, introduced) = (self, parts.room.introduced);
        cx.check_usable(caller.language)?;
        let old = Scene::clone(&parts.room.scene);
        let scene = Scene { setting: setting.unwrap_or_default(), notes: String::new(), left: false, ..old };
        start_afresh(parts, cx, &caller, scene);
        parts.intake.open_hub(cx, &mut parts.room, caller.at);
        parts.room.introduced = introduced;
        greet(parts, cx, &parts.participants(cx).cast, &caller);
        Ok(with_warning_if_clipped(parts, cx, say!(caller.language, scene::renewed), caller.language))
    }
}

pub struct Leave(pub Caller);

impl Command for Leave {
    type Answer = String;
    const USES_CHANNEL: bool = false;

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let scene = Scene { left: true, ..Scene::clone(&parts.room.scene) };
        start_afresh(parts, cx, &self.0, scene);
        Ok(say!(self.0.language, scene::left))
    }
}

/// `add` and `remove` are names separated by commas, or `all`. Removals come first.
pub struct ChangeCast {
    pub caller: Caller,
    pub add: Option<String>,
    pub remove: Option<String>,
}

impl ChangeCast {
    /// The new cast, and the personas in it that were added by name and have a greeting.
    fn plan(&self, parts: &Parts, cx: &Context<'_>) -> Result<(Cast, Vec<Arc<Character>>)> {
        let participants = parts.participants(cx);
        let (personas, mut cast, mut greeters) = (participants.personas, participants.chosen, Vec::new());
        for (names, included) in [(&self.remove, false), (&self.add, true)] {
            let Some(names) = names.as_deref() else { continue };
            // A name may have a comma in it.
            let names = personas
                .by_name(names)
                .map_or_else(|| names.split([',', '，', '、']).map(str::trim).collect(), |_| vec![names]);
            for name in names.into_iter().filter(|name| !name.is_empty()) {
                if let Some(character) = personas.by_name(name) {
                    cast.set(&character.id, included);
                    greeters.extend((included && character.persona.greeting.is_some()).then(|| character.clone()));
                } else if name.eq_ignore_ascii_case("all") || name == "全部" {
                    cast = if included { Cast::EVERYBODY } else { Cast::NOBODY };
                } else {
                    refuse!(self.caller.language, scene::no_such_persona, name);
                }
            }
        }
        if parts.room.scene.left || parts.team.is_on() || cx.check_usable(self.caller.language).is_err() {
            greeters.clear();
        }
        Ok((cast, greeters))
    }
}

impl Command for ChangeCast {
    type Answer = String;

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        self.plan(parts, cx).ok().filter(|(_, greeters)| !greeters.is_empty())?;
        needs_to_listen(parts, cx, &self.caller)
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (cast, greeters) = self.plan(parts, cx)?;
        if self.add.is_some() || self.remove.is_some() {
            parts.room.change_scene(|scene| scene.cast = Some(cast));
        }
        if !greeters.is_empty() {
            let participants = parts.participants(cx);
            parts.intake.become_hub(cx, &mut parts.room, &participants, self.caller.at);
            greet(parts, cx, &greeters, &self.caller);
        }
        DescribeCast(self.caller.language).run(parts, cx)
    }
}

pub struct DescribeCast(pub Language);

impl Command for DescribeCast {
    type Answer = String;

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (language, cast) = (self.0, parts.participants(cx).cast);
        if cast.is_empty() {
            return Ok(say!(language, scene::no_cast));
        }
        let entries = cast.iter().map(|character| {
            let names = language.list(character.persona.names().map(|name| format!("@{name}")));
            let about =
                character.persona.about.as_ref().map(|about| format!(": {}", excerpt(&character.fixed(about), 60)));
            format!("- {names}{}", about.unwrap_or_default())
        });
        let cast = say!(language, scene::cast, entries = entries.collect::<Vec<_>>().join("\n"));
        Ok(if parts.room.scene.left { format!("{cast}\n{}", say!(language, scene::away)) } else { cast })
    }
}

/// Without `on`, it switches to the other way.
pub struct Follow {
    pub caller: Caller,
    pub on: Option<bool>,
}

impl Command for Follow {
    type Answer = String;

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        needs_to_listen(parts, cx, &self.caller).filter(|_| self.on.unwrap_or(!parts.room.scene.follow))
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let (on, language) = (self.on.unwrap_or(!parts.room.scene.follow), self.caller.language);
        // The next plain line is addressed to a persona, so the channel has to be heard from now on.
        if on && !parts.room.scene.left {
            cx.check_usable(language)?;
            let participants = parts.participants(cx);
            parts.intake.become_hub(cx, &mut parts.room, &participants, self.caller.at);
        }
        parts.room.change_scene(|scene| scene.follow = on);
        Ok(if on { say!(language, scene::following) } else { say!(language, scene::not_following) })
    }
}

/// Without `mode`, it says which one holds.
pub struct SetMode {
    pub caller: Caller,
    pub mode: Option<Mode>,
}

impl SetMode {
    /// Plain lines can wake a persona from now on, so the channel has to be heard.
    fn listens(&self, parts: &Parts) -> bool {
        self.mode > Some(Mode::Mentions) && !parts.room.scene.left
    }
}

impl Command for SetMode {
    type Answer = String;

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        needs_to_listen(parts, cx, &self.caller).filter(|_| self.listens(parts))
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        let language = self.caller.language;
        if self.listens(parts) {
            Listen(self.caller).run(parts, cx)?;
        }
        if let Some(mode) = self.mode {
            parts.room.change_scene(|scene| scene.mode = mode);
        }
        let (scene, pause) = (&parts.room.scene, cx.env.time_to_speak());
        let [pause, apart] = [pause, pause * PAUSES_APART].map(|time| time.as_secs_f32());
        let mut answer = vec![match scene.mode {
            Mode::Mentions => say!(language, scene::mode_mentions),
            Mode::Names => say!(language, scene::mode_names),
            Mode::Lively => say!(language, scene::mode_lively, pause, apart),
        }];
        answer.extend((scene.follow && scene.mode == Mode::Lively).then(|| say!(language, scene::follow_outranks)));
        answer.extend(scene.left.then(|| say!(language, scene::away)));
        Ok(answer.join("\n"))
    }
}

pub struct SetMemory {
    pub language: Language,
    pub setting: String,
    pub notes: String,
}

impl Command for SetMemory {
    type Answer = String;

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<String> {
        parts.room.change_scene(|scene| {
            (scene.setting, scene.notes) = (self.setting.trim().into(), self.notes.trim().into());
        });
        Ok(with_warning_if_clipped(parts, cx, say!(self.language, scene::memory_saved), self.language))
    }
}

/// What a command must fetch that makes the channel a hub. After `/scene leave` nothing earlier is read in.
pub(super) fn needs_to_listen(parts: &Parts, cx: &Context<'_>, caller: &Caller) -> Option<Job> {
    cx.check_usable(caller.language).ok().filter(|()| !parts.room.scene.left)?;
    Intake::needs_to_become_hub(cx, &parts.room, &parts.participants(cx), caller.at)
}

/// Forgets all that was said, and sets a cut-off so that none of it is read in again.
fn start_afresh(parts: &mut Parts, cx: &Context<'_>, caller: &Caller, next: Scene) {
    let cutoff = caller.at.max(parts.room.newest);
    parts.erase_hub(cx);
    parts.room.change_scene(|scene| *scene = Scene { cutoff, ..next });
    parts.room.note_id(cutoff);
}

fn greet(parts: &mut Parts, cx: &Context<'_>, characters: &[Arc<Character>], caller: &Caller) {
    let (number, user) = (parts.room.scene.greetings, cx.name_of(caller.id, &caller.name));
    parts.room.change_scene(|scene| scene.greetings = number.wrapping_add(1));
    let greetings = characters.iter().filter_map(|it| Some((it.id.clone(), it.greeting(number, &user)?)));
    for (persona, greeting) in greetings.take(MOST_GREETINGS) {
        parts.chat.recite(&mut parts.room, persona, greeting, caller.at, caller.id);
    }
}

fn with_warning_if_clipped(parts: &Parts, cx: &Context<'_>, answer: String, language: Language) -> String {
    if prompt::holds_whole(&parts.room.scene, cx.env.model(None).context_tokens) {
        return answer;
    }
    format!("{answer}\n{}", say!(language, scene::clipped))
}
