//! A server with three personas, of which Kit has tools, and with no limits and no markup.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::app::frontend::{ChannelInfo, Markup};
use crate::app::hub::{Context, Environment, ModelInfo, TeamPermit};
use crate::app::ledger::Cap;
use crate::app::persona_set::PersonaSet;
use crate::app::server::TooFast;
use crate::domain::{
    HubId, Language, MessageId, Name, Persona, PersonaId, Place, Players, Privacy, Scene, ServerId, ServerRules,
    Timestamp, ToolSpec, UserId,
};
use crate::engine::character::Character;
use crate::tools::dice::{self, DiceError, Roll};
use crate::tools::{BuiltIn, Tool, ToolKind};

pub const PAUSE: Duration = Duration::from_secs(10);

pub struct Server(Arc<PersonaSet>, Arc<Scene>);

impl Server {
    pub fn new() -> Self {
        let persona = |name| Persona {
            tools: Vec::from_iter((name == "Kit").then(|| "shop".into())),
            ..Persona::new(Name::new(name).unwrap(), "You pour tea.".into())
        };
        let characters =
            ["Ada", "Boyu", "Kit"].map(|name| Arc::new(Character::new(PersonaId::of_file(name), persona(name))));
        Self(Arc::new(PersonaSet::new(&characters, &[], &[])), Arc::default())
    }

    pub fn with_scene(scene: Scene) -> Self {
        Self(Self::new().0, Arc::new(scene))
    }

    pub fn context(&self, now: Timestamp) -> Context<'_> {
        let (place, channel) =
            (Place { server: ServerId(1), hub: HubId(2) }, ChannelInfo { can_speak: true, ..ChannelInfo::default() });
        Context { now, place, channel, is_private: false, env: self }
    }
}

impl Environment for Server {
    fn personas(&self) -> Arc<PersonaSet> {
        self.0.clone()
    }

    fn rules(&self) -> Arc<ServerRules> {
        Arc::default()
    }

    fn scene(&self, _: HubId) -> Arc<Scene> {
        self.1.clone()
    }

    fn privacy(&self, _: UserId) -> Privacy {
        Privacy::default()
    }

    fn players(&self) -> Arc<Players> {
        Arc::default()
    }

    fn model(&self, _: Option<&str>) -> ModelInfo<'_> {
        ModelInfo { name: "scripted", context_tokens: 8000, vision: false, takes_tools: true, is_builtin: false }
    }

    fn time_to_speak(&self) -> Duration {
        PAUSE
    }

    fn format_markup(&self, _: Markup<'_>) -> Option<String> {
        None
    }

    fn tools(&self, wanted: &[String], language: Language) -> Vec<Tool> {
        let external = |name: &str, needs_approval| {
            let spec =
                ToolSpec { name: name.into(), description: String::new(), parameters: json!({"type": "object"}) };
            Tool { spec, kind: ToolKind::Mcp { needs_approval } }
        };
        let all = [BuiltIn::Sheet.offer(language, &[]), external("shop__look", false), external("shop__buy", true)];
        all.into_iter().filter(|_| !wanted.is_empty()).collect()
    }

    fn tools_are_starting(&self, _: &[String]) -> bool {
        false
    }

    fn is_attended(&self) -> bool {
        true
    }

    fn can_run_code(&self) -> bool {
        false
    }

    fn roll(&self, notation: &str) -> Result<Roll, DiceError> {
        dice::roll(notation, &mut fastrand::Rng::with_seed(0))
    }

    fn may_have_documents(&self) -> bool {
        true
    }

    fn look_up_may_be_slow(&self) -> bool {
        false
    }

    fn check_caps(&self, _: UserId) -> Result<(), Cap> {
        Ok(())
    }

    fn take_turn(&self, _: UserId, _: MessageId, _: &PersonaId, _: Timestamp) -> Result<(), TooFast> {
        Ok(())
    }

    fn running_teams(&self) -> usize {
        0
    }

    fn permit_team(&self, _: UserId) -> TeamPermit {
        Box::new(())
    }

    fn count_turn(&self, _: &'static str, _: Option<Duration>) {}
}
