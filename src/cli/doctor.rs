//! `teahouse doctor`: tries everything that `serve` needs, and reports every fault with its fix.
//!
//! It starts no gateway session, so it is safe beside a running bot.

use std::fmt::Display;

use anyhow::ensure;
use futures_util::future::join_all;

use super::trial::{self, Trial};
use super::{logging, monitor, print};
use crate::app::{self, OperatorPersonas};
use crate::discord::{self, Inspection, StartError};
use crate::domain::{Env, Language, Persona, ServerId, SettingError, Timestamp};
use crate::llm::{Model, Models};
use crate::store::{Expense, Location, Store};
use crate::tools::{BuiltIn, Toolbox};

#[derive(Default)]
struct Report {
    failures: usize,
    /// Of its own calls.
    expenses: Vec<Expense>,
}

pub async fn run(env: &Env) -> anyhow::Result<()> {
    let mut report = Report::default();
    let read = |env: &Env| {
        monitor::address(env)
            .and(logging::chosen_filter(env))
            .and(logging::Format::from_env(env))
            .and(app::Settings::from_env(env))
    };
    let settings = report.settings("Settings", env, read);
    if settings.is_some() {
        ok("Settings", "Limits and timings are valid.");
    }
    let models = Models::from_env(env);
    let personas = report.personas(env, models.as_ref().ok());
    let store = report.database(env).await;
    let may_spend = match store.as_ref().zip(settings) {
        Some((store, settings)) => report.budget(store, &settings).await? && has_tokens_left(store, &settings).await?,
        // What is left of a budget cannot be known. The daily limit is always on by default, and must not keep a
        // newcomer from learning of every fault at once.
        None => env.text("MONTHLY_BUDGET").is_none(),
    };
    match &models {
        Ok(_) if !may_spend => warn("Model", "No model was tried, because that would cost money."),
        Ok(models) => {
            report.models(models, &personas).await;
            report.embedder(models).await;
        }
        Err(error) => report.fail("Model", error),
    }
    if let Some(store) = store {
        if let Err(error) = store.add_expenses(&report.expenses).await {
            report.fail("Database", error);
        }
        store.close().await;
    }
    match Toolbox::from_env(env) {
        Ok(toolbox) => report.tools(&toolbox, &personas, models.as_ref().ok()).await,
        Err(error) => report.fail("Tools", error),
    }
    report.discord(env).await;
    ensure!(report.failures == 0, "{} of the checks failed.", report.failures);
    Ok(())
}

async fn has_tokens_left(store: &Store, settings: &app::Settings) -> anyhow::Result<bool> {
    let Some(limit) = settings.total_daily_tokens else { return Ok(true) };
    let has_some = store.tokens_spent(Timestamp::now().day()).await? < limit;
    if !has_some {
        warn("Budget", "TOTAL_DAILY_TOKEN_LIMIT is reached. Raise it, or wait until midnight UTC.");
    }
    Ok(has_some)
}

impl Report {
    /// `read` stops at the first invalid setting, so it is run again without that one to find the rest.
    fn settings<T>(&mut self, subject: &str, env: &Env, read: impl Fn(&Env) -> Result<T, SettingError>) -> Option<T> {
        let (mut env, failures) = (env.clone(), self.failures);
        let mut named: Vec<String> = Vec::new();
        loop {
            match read(&env) {
                // Defaults in place of what was meant must not be tried: they may be another server's address.
                Ok(settings) => return (self.failures == failures).then_some(settings),
                Err(error) if named.iter().any(|name| name == error.name()) => return None,
                Err(error) => {
                    env = env.with(error.name(), "");
                    named.push(error.name().to_owned());
                    self.fail(subject, error);
                }
            }
        }
    }

    fn personas(&mut self, env: &Env, models: Option<&Models>) -> Vec<Persona> {
        let personas: Vec<_> = match OperatorPersonas::load(env) {
            Ok(loaded) => loaded.personas.into_iter().map(|(_, persona)| persona).collect(),
            Err(error) => {
                self.fail("Personas", error);
                return Vec::new();
            }
        };
        if personas.is_empty() {
            warn("Personas", "The folder has none. Add one with `teahouse persona import FILE`.");
        } else {
            ok("Personas", Language::English.list(personas.iter().map(|persona| persona.name.as_str())));
        }
        for persona in &personas {
            if let (Some(model), Some(models)) = (&persona.model, models)
                && models.named(model).is_none()
            {
                let name = &persona.name;
                warn("Personas", format!("{name} names the model {model:?}, which MODELS_FILE does not have."));
            }
        }
        personas
    }

    /// The MCP servers are really started, and stopped again.
    async fn tools(&mut self, toolbox: &Toolbox, personas: &[Persona], models: Option<&Models>) {
        toolbox.mcp().start();
        for status in toolbox.mcp().check(None).await {
            if status.is_working() { ok("MCP", status.for_operator()) } else { self.fail("MCP", status.for_operator()) }
        }
        match toolbox.check_sandbox(ServerId::TERMINAL).await {
            Some(Ok(())) if toolbox.has_listed_servers() => ok("Sandbox", "A test program ran."),
            Some(Ok(())) => warn("Sandbox", "It works, but only on the terminal until DISCORD_GUILDS names a server."),
            Some(Err(error)) => self.fail("Sandbox", error.for_operator()),
            None => {}
        }
        for (persona, models) in personas.iter().filter_map(|persona| Some((persona, models?))) {
            let model = models.or_default(persona.model.as_deref());
            for fault in app::tool_faults(toolbox, ServerId::TERMINAL, persona, model, Language::English) {
                warn("Tools", fault);
            }
        }
        toolbox.mcp().shut_down().await;
    }

    async fn database(&mut self, env: &Env) -> Option<Store> {
        let opening = async {
            let location = Location::from_env(env)?;
            anyhow::Ok((Store::open_as_it_is(&location).await?, location))
        };
        let (store, location) = opening.await.map_err(|error| self.fail("Database", error)).ok()?;
        ok("Database", location);
        Some(store)
    }

    /// Returns whether there is money left.
    async fn budget(&mut self, store: &Store, settings: &app::Settings) -> anyhow::Result<bool> {
        let Some(budget) = settings.monthly_budget else { return Ok(true) };
        let spent = store.money_spent(Timestamp::now().month()).await?;
        let finding =
            format!("{} of {} is spent this month.", settings.currency.show(spent), settings.currency.show(budget));
        match spent.saturating_mul(100) / budget {
            100.. => self.fail("Budget", format!("{finding} Raise MONTHLY_BUDGET, or wait for next month.")),
            app::WARNING_PERCENT.. => warn("Budget", finding),
            _ => ok("Budget", finding),
        }
        Ok(spent < budget)
    }

    async fn models(&mut self, models: &Models, personas: &[Persona]) {
        let (builtin, remote): (Vec<_>, Vec<_>) =
            models.names().filter_map(|name| models.named(name)).partition(|model| model.is_builtin());
        if !builtin.is_empty() {
            warn(
                "Model",
                "The built-in model is only a first look, and was not tried. `teahouse setup` picks another.",
            );
        }
        let tools_for = |model: &Model| {
            let needs_them =
                |it: &Persona| !it.tools.is_empty() && models.or_default(it.model.as_deref()).name() == model.name();
            Vec::from_iter(personas.iter().any(needs_them).then(|| BuiltIn::Roll.offer(Language::English, &[]).spec))
        };
        for outcome in join_all(remote.into_iter().map(|model| trial::call(model, tools_for(model)))).await {
            self.trial("Model", outcome);
        }
    }

    async fn embedder(&mut self, models: &Models) {
        let Some(embedder) = models.embedder() else { return };
        self.trial("Embedding", trial::embed(embedder).await);
    }

    fn trial(&mut self, subject: &str, Trial { outcome, expense }: Trial) {
        self.expenses.extend(expense);
        match outcome {
            Ok(report) => ok(subject, report),
            Err(report) => self.fail(subject, report),
        }
    }

    async fn discord(&mut self, env: &Env) {
        let Some(settings) = self.settings("Discord", env, discord::Settings::from_env) else { return };
        let Inspection { application, servers } = match discord::inspect(&settings).await {
            Ok(inspection) => inspection,
            Err(error @ StartError::WrongToken) => return self.fail("Token", error),
            Err(error) => return self.fail("Discord", error),
        };
        ok("Token", format!("Discord knows this bot as {}.", application.name));
        match application.check_intent() {
            Ok(()) => ok("Intent", "Message Content Intent is on."),
            Err(error) => self.fail("Intent", error),
        }
        if let Err(error) = discord::check_gateway(&settings).await {
            self.fail("Gateway", error);
        }

        if servers.len() == discord::LISTED_SERVERS {
            warn("Servers", format!("Only the first {} are checked.", servers.len()));
        }
        let (served, others): (Vec<_>, Vec<_>) = servers.iter().partition(|&&(id, _)| settings.serves(id));
        let list = |servers: Vec<&(ServerId, String)>| {
            Language::English.list(servers.into_iter().map(|(id, name)| format!("{name} ({id})")))
        };
        if served.is_empty() {
            warn("Servers", format!("The bot is in none that it serves. Invite it: {}", application.invite_link()));
        } else {
            ok("Servers", list(served));
        }
        if !others.is_empty() {
            warn("Servers", format!("DISCORD_GUILDS leaves out {}.", list(others)));
        }
        if application.public && settings.serves_everyone() {
            warn(
                "Servers",
                "The bot is public and DISCORD_GUILDS is not set, so anybody can invite it and spend your tokens. \
                 `teahouse setup` fills it in.",
            );
        }
    }

    fn fail(&mut self, subject: &str, problem: impl Display) {
        self.failures += 1;
        line("FAIL", subject, problem);
    }
}

fn ok(subject: &str, finding: impl Display) {
    line("ok", subject, finding);
}

fn warn(subject: &str, finding: impl Display) {
    line("warn", subject, finding);
}

fn line(verdict: &str, subject: &str, finding: impl Display) {
    let lead = format!("{verdict:<5} {subject:<9} ");
    let finding = format!("{finding:#}").replace('\n', &format!("\n{}", " ".repeat(lead.len())));
    print(&(lead + &finding));
}
