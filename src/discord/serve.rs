//! Hands what the gateway hears to the app.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;

use super::{Discord, Gateway, Intake, commands};
use crate::app::App;
use crate::app::event::Event;
use crate::domain::ServerId;

const ATTEMPTS: u32 = 6;

impl Discord {
    /// Returns only for a failure that the operator must mend.
    pub async fn serve(self: &Arc<Self>, app: &Arc<App>, gateway: &mut Gateway) -> anyhow::Error {
        let registering = async {
            if let Err(error) = self.register_commands().await {
                tracing::error!(%error, "The commands could not be registered. Restart the bot to try again.");
            }
            Ok(())
        };
        let Err(failure) = tokio::try_join!(registering, self.listen(app, gateway));
        failure
    }

    async fn listen(self: &Arc<Self>, app: &Arc<App>, gateway: &mut Gateway) -> anyhow::Result<Infallible> {
        loop {
            match gateway.next().await? {
                Intake::App(event @ Event::Present(server, _)) => {
                    persist(|| app.handle(event.clone())).await?;
                    persist(|| self.store.note_bot(server, self.application.id.get()).err_into()).await?;
                }
                Intake::App(event @ Event::Removed(_)) => persist(|| app.handle(event.clone())).await?,
                Intake::App(event) => app.handle(event).await?,
                Intake::Interaction(interaction) => app.spawn_command(commands::run(app.clone(), *interaction)),
                Intake::Ready { shard, servers } => {
                    tracing::info!(shard, servers = servers.len(), "Connected to Discord");
                    let present = HashSet::<_>::from_iter(servers);
                    persist(|| self.account_for_the_absent(app, shard, &present)).await?;
                }
                Intake::Arrived(server, joined) => {
                    if let Some((place, language)) = self.welcome_channel(server) {
                        persist(|| app.welcome(place, language, joined)).await?;
                    }
                }
                Intake::RolesAllowed(server) => app.enrol_soon(server),
            }
        }
    }

    /// A stored server that the gateway does not list removed the bot while it was offline, unless the bot is another.
    async fn account_for_the_absent(
        &self,
        app: &App,
        shard: u32,
        present: &HashSet<ServerId>,
    ) -> crate::app::Result<()> {
        let of_other_bots = self.store.servers_of_other_bots(self.application.id.get()).await?;
        let stored = self.store.servers().await?.into_iter();
        for server in stored.filter(|&server| server != ServerId::TERMINAL && self.shards.of(server) == shard) {
            let is_absent = !present.contains(&server);
            if !self.settings.serves(server) || (is_absent && of_other_bots.contains(&server)) {
                app.set_aside(server).await?;
            } else if is_absent {
                app.leave(server).await?;
            }
        }
        Ok(())
    }
}

/// A server's coming and going cannot be skipped, so these wait a minute for a database that is locked or restarting.
async fn persist<F: Future<Output = crate::app::Result<()>>>(attempt: impl Fn() -> F) -> crate::app::Result<()> {
    for failures in 0..ATTEMPTS {
        let Err(error) = attempt().await else { return Ok(()) };
        tracing::error!(%error, "A server's state could not be read or saved. Trying again.");
        tokio::time::sleep(Duration::from_secs(1 << failures)).await;
    }
    attempt().await
}
