//! `/roleplay`, `/panel` and their buttons.

use super::scene::needs_to_listen;
use super::{Command, Listen};
use crate::app::error::refuse;
use crate::app::event::Attachment;
use crate::app::hub::context::Context;
use crate::app::hub::intake::Intake;
use crate::app::hub::job::{FileReading, Job, ReadFile};
use crate::app::hub::parts::Parts;
use crate::app::hub::team::AdmittedTeam;
use crate::app::persona_set::PersonaSet;
use crate::app::{Caller, Error, Result};
use crate::domain::{HubId, Language, MessageId};
use crate::engine::team::panel::Panel;
use crate::engine::team::roleplay::{Brief, Roleplay};
use crate::engine::team::{BriefError, Button, Ending, Part, Run, Talk};

/// The percent of the default model's budget that the starter's file may take. It is in every prompt.
const FILE_SHARE: usize = 25;

pub struct TeamRequest {
    /// A roleplay's task, or a panel's question.
    pub task: String,
    pub file: Option<Attachment>,
    /// The hub whose recent talk the team may read.
    pub context: Option<HubId>,
    pub format: Format,
}

/// A role or a member is a persona's name, or free text.
pub enum Format {
    Roleplay(RoleplayOptions),
    Panel {
        /// With commas between them.
        members: Option<String>,
    },
}

#[derive(Default)]
pub struct RoleplayOptions {
    pub assistant: Option<String>,
    pub user: Option<String>,
    pub code: Option<String>,
    pub rounds: Option<u32>,
    pub ask: Option<bool>,
    pub specify: Option<bool>,
    pub plan: bool,
    pub critic: Option<bool>,
}

/// Checks a request before a thread is made for it.
pub struct AdmitTeam {
    pub caller: Caller,
    pub request: TeamRequest,
}

impl Command for AdmitTeam {
    type Answer = AdmittedTeam;

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        let TeamRequest { task, file, context, .. } = &self.request;
        self.check(parts, cx).ok()?;
        if let Some(file) = file.as_ref().filter(|file| !parts.room.fetched.files.contains_key(&file.url)) {
            let (tokens, language) = (cx.env.model(None).context_tokens * FILE_SHARE / 100, Language::of(task));
            let (files, question, language) =
                (vec![file.clone()], task.clone(), language.unwrap_or(self.caller.language));
            return Some(Job::ReadFiles(Box::new(FileReading { files, question, tokens, language })));
        }
        needs_to_listen(parts, cx, &self.caller).filter(|_| *context == Some(cx.place.hub))
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<AdmittedTeam> {
        let (mut run, Self { caller, request }) = (self.check(parts, cx)?, self);
        let ReadFile { text, notes, .. } =
            request.file.and_then(|file| parts.room.fetched.files.remove(&file.url)).unwrap_or_default();
        if text.is_none() && !notes.is_empty() {
            return Err(Error::Refused(notes.join(" ")));
        }
        let (basics, language) = (run.basics_mut(), caller.language);
        (basics.file, basics.talk) = (text, request.context.map(|hub| Talk { hub, before: caller.at }));
        let team = AdmittedTeam::new(cx, run, notes, &caller)?;
        // Only as a hub's lines does the talk follow edits, deletions and opt-outs.
        if request.context == Some(cx.place.hub) && !parts.room.is_hub {
            Listen(caller).run(parts, cx)?;
            parts.room.language = language;
            parts.room.introduce(cx);
        }
        Ok(team)
    }
}

impl AdmitTeam {
    /// The run that the request asks for, unless it is refused.
    fn check(&self, parts: &Parts, cx: &Context<'_>) -> Result<Run> {
        let language = self.caller.language;
        match () {
            () if !cx.is_permitted() => refuse!(language, scene::not_permitted),
            () if parts.room.scene.left => refuse!(language, scene::away),
            () if cx.env.privacy(self.caller.id).opted_out => refuse!(language, privacy::reminder),
            () => self.request.to_run(cx, language).map_err(|error| Error::Refused(error.explain(language))),
        }
    }
}

impl TeamRequest {
    fn to_run(&self, cx: &Context<'_>, language: Language) -> Result<Run, BriefError> {
        let personas = cx.env.personas();
        match &self.format {
            Format::Panel { members } => {
                let parts =
                    |typed: &String| typed.split([',', '，', '、']).filter_map(|it| part(&personas, it)).collect();
                Ok(Run::Panel(Box::new(Panel::new(&self.task, members.as_ref().map(parts), language)?)))
            }
            Format::Roleplay(RoleplayOptions { assistant, user, code, rounds, ask, specify, plan, critic }) => {
                let [assistant, user] = [assistant, user].map(|typed| part(&personas, typed.as_ref()?));
                let [ask, specify, critic] = [ask, specify, critic].map(|switch| switch.unwrap_or(true));
                let (task, code, rounds, plan) = (self.task.clone(), code.clone(), *rounds, *plan);
                let can_run_code = cx.env.can_run_code();
                let brief = Brief { task, assistant, user, code, rounds, ask, specify, plan, critic, can_run_code };
                Ok(Run::Roleplay(Box::new(Roleplay::new(brief, language)?)))
            }
        }
    }
}

/// `None` if nothing was typed.
fn part(personas: &PersonaSet, typed: &str) -> Option<Part> {
    let typed = Some(typed.trim()).filter(|typed| !typed.is_empty())?;
    let persona = personas.by_name(typed).map(|found| Part::of_persona(found.id.clone(), &found.persona));
    Some(persona.unwrap_or_else(|| Part::Role(typed.to_owned())))
}

pub struct StartTeam {
    pub caller: Caller,
    pub team: AdmittedTeam,
    /// This is an existing channel, not a thread made for the team.
    pub in_place: bool,
}

impl Command for StartTeam {
    type Answer = ();

    fn needs(&self, parts: &Parts, cx: &Context<'_>) -> Option<Job> {
        Intake::needs_to_become_hub(cx, &parts.room, &parts.participants(cx), self.caller.at).filter(|_| self.in_place)
    }

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<()> {
        let (participants, language) = (parts.participants(cx), self.caller.language);
        cx.check_usable(language)?;
        match () {
            () if parts.room.scene.left => refuse!(language, scene::away),
            () if parts.team.is_on() || parts.chat.is_busy() => refuse!(language, play::occupied),
            () => {}
        }
        parts.intake.become_hub(cx, &mut parts.room, &participants, self.caller.at);
        parts.team.start(cx, &mut parts.room, &self.caller, self.team, self.in_place);
        Ok(())
    }
}

pub struct PressButton {
    pub caller: Caller,
    pub button: Button,
    /// The message that carries the button, if that may belong to an earlier run.
    pub message: Option<MessageId>,
}

impl Command for PressButton {
    type Answer = ();

    fn run(self, parts: &mut Parts, cx: &Context<'_>) -> Result<()> {
        let run = parts.team.try_press(cx, &self.caller, self.button, self.message)?;
        if self.button == Button::Continue && parts.chat.is_busy() {
            refuse!(self.caller.language, play::occupied);
        }
        parts.team.press(cx, &mut parts.room, &mut parts.turns, self.caller.id, self.button, run);
        Ok(())
    }
}

/// How the run here ended, once it is over.
pub struct TeamEnding;

impl Command for TeamEnding {
    type Answer = Option<Ending>;

    fn run(self, parts: &mut Parts, _: &Context<'_>) -> Result<Option<Ending>> {
        Ok(parts.team.ending())
    }
}
