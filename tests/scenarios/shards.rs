//! Many processes on one PostgreSQL: each server is served by exactly one, whatever happens to the others.

use rustix::process::Signal;

use crate::support::{Database, Gate, ModelServer, Process, Relay, Reply, Scenario};

async fn cluster() -> Scenario {
    let mut s = Scenario::prepare().await;
    s.use_database(Database::postgres().await).await;
    s.set("HTTP_ADDR", "127.0.0.1:0");
    s
}

fn process(s: &Scenario, count: &str, ids: &str) -> Process {
    s.spawn(&["serve"], &[("SHARD_COUNT", count), ("SHARD_IDS", ids)])
}

async fn serving(process: Process) -> Process {
    process.until_health("serving").await;
    process
}

async fn standing_by(process: Process, because: &str) -> Process {
    assert_eq!(process.until_health("standby").await, 200);
    process.until_printed(because).await;
    process
}

async fn is_answered_once(s: &Scenario, persona: &str) {
    s.server.until_role(persona).await;
    s.model.queue("Here.");
    s.alice.says(&format!("@{persona} are you there?"));
    s.room.hears(persona).await;
    s.room.stays_quiet().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn two_shards_each_answer_only_their_own_servers() {
    let (s, other_model) = (cluster().await, ModelServer::start());
    let other = s.discord.server("Bamboo Grove");
    let second = [("SHARD_COUNT", "2"), ("SHARD_IDS", "1"), ("LLM_BASE_URL", &other_model.base_url())];
    // Together, so that both find an empty database.
    let (first, _second) = tokio::join!(serving(process(&s, "2", "0")), serving(s.spawn(&["serve"], &second)));
    other.until_role("Haotian").await;
    other_model.respond(|_| "From the second.");
    other.admin.says("@Boyu hello");
    is_answered_once(&s, "Lingfeng").await;
    other.general.hears("Boyu").await.saying("From the second.");

    first.kill().await;
    s.alice.says("@Lingfeng anybody?");
    other.admin.says("@Boyu still there?");
    other.general.hears("Boyu").await;
    s.room.stays_quiet().await;
    assert_eq!((s.model.requests().len(), other_model.requests().len()), (1, 2));
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_standby_takes_over_with_what_changed_while_it_waited() {
    let mut s = cluster().await;
    s.launch().await;
    let standby = standing_by(s.spawn(&["serve"], &[]), "Another process serves shard 0").await;
    let dismissed = standing_by(s.spawn(&["serve"], &[]), "shard 0").await;
    assert!(dismissed.terminate().await.status.success());
    is_answered_once(&s, "Lingfeng").await;
    assert_eq!(s.discord.world().gateway.identifies, 1);

    s.write("personas/ada.toml", "name = \"Ada\"\nprompt = \"You are Ada.\"\n");
    s.terminate().await;
    let _standby = serving(standby).await;
    is_answered_once(&s, "Ada").await;
    assert!(s.model.requests()[1].text().contains("@Lingfeng are you there?"));
    assert!(!s.log().contains("did not sign out"), "a clean stop needs no waiting");
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn processes_that_overlap_or_disagree_wait_and_hold_nothing() {
    let s = cluster().await;
    let one = serving(process(&s, "2", "1")).await;
    let both = standing_by(process(&s, "2", "0,1"), "Another process serves shard 1").await;
    let of_three = standing_by(process(&s, "3", "0"), "SHARD_COUNT of 2").await;
    let zero = serving(process(&s, "2", "0")).await;
    is_answered_once(&s, "Lingfeng").await;

    both.terminate().await;
    one.terminate().await;
    is_answered_once(&s, "Boyu").await;
    assert_eq!(s.discord.world().gateway.identifies, 2);
    zero.terminate().await;
    let _of_three = serving(of_three).await;
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_holder_cut_off_from_postgres_stops_before_the_standby_starts() {
    let (mut s, gate) = (cluster().await, Gate::new());
    let relay = Relay::to(&s.database).await;
    s.set("DATABASE_URL", &relay.url);
    s.launch().await;
    let _standby = standing_by(s.spawn(&["serve"], &[("DATABASE_URL", &s.database.url)]), "shard 0").await;
    s.model.queue(Reply::text("Let me think about that. ").hold(&gate).then("Stale."));
    s.alice.says("@Lingfeng who did it?");
    let begun = s.room.sees_writing("Lingfeng").await;

    s.model.queue("The cook.");
    relay.fall_silent();
    s.discord.until("the standby to connect", |world| (world.gateway.identifies == 2).then_some(())).await;
    assert!(s.log().contains("stopped serving") && s.discord.world().gateway.connections() == 1);
    gate.release();
    let answer = s.room.hears("Lingfeng").await;
    assert_eq!((answer.id, answer.text.as_str()), (begun.id, "The cook."));

    relay.open();
    s.bot().until_health("standby").await;
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_frozen_holder_is_replaced_and_stands_by_when_it_thaws() {
    let mut s = cluster().await;
    s.launch().await;
    let standby = standing_by(s.spawn(&["serve"], &[]), "shard 0").await;
    s.bot().signal(Signal::STOP);
    standby.until_printed("did not sign out").await;
    let _standby = serving(standby).await;
    s.bot().signal(Signal::CONT);
    s.bot().until_health("standby").await;
    is_answered_once(&s, "Lingfeng").await;
    s.end().await;
}

#[tokio::test]
#[ignore = "needs the PostgreSQL server at TEST_POSTGRES_URL"]
async fn a_standby_finishes_the_roleplay_of_a_process_that_was_killed() {
    let (mut s, never) = (cluster().await, Gate::new());
    s.set("SHARD_COUNT", 2);
    s.set("SHARD_IDS", 0);
    s.launch().await;
    let _neighbour = serving(process(&s, "2", "1")).await;
    let _standby = standing_by(process(&s, "2", "0"), "shard 0").await;
    s.model.queue("Instruction: Choose the tea.\nInput: None");
    s.model.queue("Solution: Serve jasmine, brewed at eighty degrees.\nNext request.");
    s.model.queue("Instruction: Now pick some music for the evening.\nInput: None");
    s.model.queue(Reply::text("Solution: Hire a band of bagpipers, and seat them by the door. ").hold(&never));
    s.alice
        .runs("/roleplay task:Plan a tasting assistant:Boyu user:Lingfeng specify:false ask:false critic:false")
        .acknowledged()
        .await;
    let thread = s.room.new_thread().await;
    let begun = thread.until("half a solution", |message| message.text.contains("bagpipers")).await;

    s.kill().await;
    s.model.queue("Solution: A guqin player performs two quiet sets.\nNext request.");
    s.model.queue("<CAMEL_TASK_DONE>");
    s.model.queue("An evening of leaves and strings.");
    thread.until("the result", |message| message.files.iter().any(|file| file.name == "result.md")).await;
    s.discord.settle(crate::support::QUIET).await;
    thread.skip();
    let messages = thread.messages();
    for words in ["Choose the tea", "** Serve jasmine", "pick some music", "** A guqin", "leaves and strings"] {
        assert_eq!(messages.iter().filter(|it| it.text.contains(words)).count(), 1, "{words}");
    }
    assert!(thread.current(&begun).text.contains("guqin") && !thread.current(&begun).text.contains("bagpipers"));
    assert_eq!(s.model.requests().len(), 7);
    s.room.skip();
    s.end().await;
}
