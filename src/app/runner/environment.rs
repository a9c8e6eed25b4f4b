//! The app and a server's shared state, as a hub reads them.

use std::sync::Arc;
use std::time::Duration;

use crate::app::App;
use crate::app::frontend::{ChannelInfo, Markup};
use crate::app::hub::{Context, Environment, ModelInfo, TeamPermit};
use crate::app::ledger::{Cap, Payer};
use crate::app::persona_set::PersonaSet;
use crate::app::server::{Server, TooFast};
use crate::domain::{
    HubId, Language, MessageId, PersonaId, Place, Players, Privacy, Scene, ServerRules, Timestamp, UserId,
};
use crate::llm::Model;
use crate::tools::Tool;
use crate::tools::dice::{self, DiceError, Roll};

/// What one hub's task and jobs work with: the app, the server's shared state, and the hub's place.
pub struct Services {
    pub app: Arc<App>,
    pub server: Arc<Server>,
    pub place: Place,
}

impl Services {
    pub fn context(&self, channel: ChannelInfo) -> Context<'_> {
        Context { now: Timestamp::now(), place: self.place, channel, is_private: self.is_private(), env: self }
    }

    /// Somebody who is alone with the personas has no share to stay within.
    pub fn payer(&self, member: Option<UserId>) -> Payer {
        Payer { server: self.server.clone(), member: member.filter(|_| !self.is_private()) }
    }

    pub fn named_model(&self, name: Option<&str>) -> &Arc<Model> {
        self.app.models.or_default(name)
    }

    fn is_private(&self) -> bool {
        self.app.frontend.settings().private
    }
}

impl Environment for Services {
    fn personas(&self) -> Arc<PersonaSet> {
        self.server.persona_set()
    }

    fn rules(&self) -> Arc<ServerRules> {
        self.server.rules()
    }

    fn scene(&self, hub: HubId) -> Arc<Scene> {
        self.server.scene(hub)
    }

    fn privacy(&self, member: UserId) -> Privacy {
        self.server.privacy(member)
    }

    fn players(&self) -> Arc<Players> {
        self.server.players()
    }

    fn model(&self, name: Option<&str>) -> ModelInfo<'_> {
        let model = self.named_model(name);
        let (vision, takes_tools) = (model.vision(), model.takes_tools());
        ModelInfo {
            name: model.name(),
            context_tokens: model.context_tokens(),
            vision,
            takes_tools,
            is_builtin: model.is_builtin(),
        }
    }

    fn time_to_speak(&self) -> Duration {
        self.app.settings.time_to_speak
    }

    fn format_markup(&self, markup: Markup<'_>) -> Option<String> {
        self.app.frontend.format_markup(self.place, markup)
    }

    fn tools(&self, wanted: &[String], language: Language) -> Vec<Tool> {
        self.app.toolbox.offered(self.place.server, wanted, language)
    }

    fn tools_are_starting(&self, wanted: &[String]) -> bool {
        self.app.toolbox.mcp().is_starting(self.place.server, wanted)
    }

    fn is_attended(&self) -> bool {
        self.app.frontend.settings().is_attended
    }

    fn can_run_code(&self) -> bool {
        self.app.toolbox.sandbox(self.place.server).is_some()
    }

    fn roll(&self, dice: &str) -> Result<Roll, DiceError> {
        dice::roll(dice, &mut fastrand::Rng::new())
    }

    fn may_have_documents(&self) -> bool {
        !self.app.library.is_known_empty(self.place.server)
    }

    fn look_up_may_be_slow(&self) -> bool {
        self.app.library.may_be_slow(self.place.server)
    }

    fn check_caps(&self, member: UserId) -> Result<(), Cap> {
        self.app.ledger.check(&self.payer(Some(member)))
    }

    fn take_turn(&self, member: UserId, line: MessageId, persona: &PersonaId, now: Timestamp) -> Result<(), TooFast> {
        self.server.take_turn(member, line, persona, now)
    }

    fn running_teams(&self) -> usize {
        self.server.running_teams()
    }

    fn permit_team(&self, starter: UserId) -> TeamPermit {
        let hold = self.app.ledger.hold_for_result(&self.payer(Some(starter)), self.named_model(None).context_tokens());
        Box::new((self.server.count_team(), hold))
    }

    fn count_turn(&self, outcome: &'static str, writing_time: Option<Duration>) {
        self.app.metrics.turns.get_or_create(&[("outcome", outcome)]).inc();
        if let Some(time) = writing_time {
            self.app.metrics.turn_seconds.observe(time.as_secs_f64());
        }
    }
}
