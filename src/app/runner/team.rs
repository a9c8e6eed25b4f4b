//! The slow work that a roleplay or a panel needs between its model calls.

use super::environment::Services;
use super::fetch;
use crate::app::Result;
use crate::app::hub::job::{Gathered, Gathering, JobResult};
use crate::domain::{Language, MessageId, say};
use crate::engine::search::best_of_each;
use crate::engine::team::{Program, Talk, TestRun};

const TALK_LINES: u32 = 50;
const PASSAGES: usize = 5;

pub async fn gather(services: &Services, Gathering { character, look_ups, talk }: Gathering) -> Result<JobResult> {
    let (Services { app, place, .. }, mut gathered) = (services, Gathered::default());
    if let Some(character) = character {
        fetch::prepare(services, character, Vec::new()).await?;
    }
    if let Some(Talk { hub, before }) = talk {
        gathered.talk = app.store.lines(hub, MessageId::default(), before, TALK_LINES).await?;
    }
    let mut lists = Vec::new();
    for look_up in look_ups {
        let found = app.library.look_up(*place, &services.payer(Some(look_up.member)), look_up).await?;
        lists.push(found.passages);
        gathered.knowledge.books = found.books;
    }
    gathered.knowledge.passages = best_of_each(lists, PASSAGES);
    Ok(JobResult::Gathered(Box::new(gathered)))
}

pub async fn test(Services { app, place, .. }: &Services, program: &Program, language: Language) -> TestRun {
    let Some(sandbox) = app.toolbox.sandbox(place.server) else {
        return TestRun::NotRun(say!(language, tools::no_sandbox));
    };
    match sandbox.test(&serde_json::json!(program).to_string()).await {
        Ok(run) => {
            TestRun::Ran { succeeded: run.succeeded(), ending: run.summary(language), output: run.output(language) }
        }
        Err(error) => TestRun::NotRun(error.explain(language)),
    }
}
