//! What the bot needs just to be there: at its start, in many servers, and after a long life.

use std::time::{Duration, Instant};

use crate::rig::{self, PERSONA, Rig};
use crate::table::{Mebibytes, Row, Spread, Time};

const TO_CONNECT: Time = Time::millis(130);
const IDLE_MEMORY: Mebibytes = Mebibytes(19.0);
const IDLE_MEMORY_IN_MANY_SERVERS: Mebibytes = Mebibytes(150.0);
/// What still counts as flat.
const DRIFT: f64 = 1.05;

pub async fn at_start() {
    const RESTARTS: usize = 9;
    let mut rig = Rig::prepare().await;
    let first = time_to_connect(&mut rig).await;
    let mut later = Vec::new();
    for _ in 0..RESTARTS {
        rig.scenario.terminate().await;
        later.push(time_to_connect(&mut rig).await);
    }
    Row::at_most("Start to connected, median", Spread::of(later).median, TO_CONNECT).print();
    Row::at_most("Start to connected, creating the database", Time(first), TO_CONNECT).print();

    // Long enough for the work that the bot does every second to have begun.
    tokio::time::sleep(Duration::from_secs(2)).await;
    Row::at_most("Memory, idle", rig.meter().memory(), IDLE_MEMORY).print();
    rig.exchange(&rig.scenario.alice).await;
    rig.meter().until_still().await;
    Row::at_most("Memory, idle after a reply", rig.meter().memory(), IDLE_MEMORY).print();
    rig.end().await;
}

pub async fn with_many_servers() {
    const SERVERS: usize = 2500;
    const HUBS_EACH: usize = 4;
    const CHANNELS_EACH: usize = 18;
    let mut rig = Rig::prepare().await;
    // Each further shard would wait five seconds to connect.
    rig.scenario.set("SHARD_COUNT", 1);
    let mut servers = vec![rig.scenario.server.clone()];
    servers.extend((1..SERVERS).map(|number| rig.scenario.discord.server(&format!("Garden {number}"))));
    let askers = servers.iter().flat_map(|server| rig::askers(server, CHANNELS_EACH).into_iter().take(HUBS_EACH));
    let askers: Vec<_> = askers.collect();
    rig.launch().await;
    for server in &servers {
        server.until_role(PERSONA).await;
    }
    rig.exchanges(&askers, 50).await;
    rig.meter().until_still().await;
    let awake = rig.meter().memory();

    rig.scenario.terminate().await;
    rig.launch().await;
    let idle = rig.meter().memory();
    assert_eq!(rig.scenario.database.number("SELECT COUNT(*) FROM hubs").await, 10_000);
    rig.exchange(askers.last().unwrap()).await;
    Row::at_most("Memory, idle with 2,500 servers and 10,000 stored hubs", idle, IDLE_MEMORY_IN_MANY_SERVERS).print();
    Row::new("Memory with all those hubs awake", awake).print();
    rig.end().await;
}

pub async fn over_many_turns() {
    const HUBS: usize = 20;
    const TURNS_PER_READING: usize = 10_000;
    let mut rig = Rig::prepare().await;
    let askers = rig::askers(&rig.scenario.server, HUBS);
    rig.launch().await;
    rig.lift_turn_limit().await;
    let mut readings = Vec::new();
    for _ in 0..10 {
        for _ in 0..TURNS_PER_READING / HUBS {
            rig.exchanges(&askers, HUBS).await;
            rig.forget_the_past();
        }
        readings.push(rig.meter().heap());
    }
    let (first, middle, last) = (readings[0], readings[4], readings[9]);
    let row = Row::new("Heap after 10,000 / 50,000 / 100,000 turns", format!("{first} / {middle} / {last}"));
    row.target("flat (within 5%)", readings.iter().all(|reading| reading.0 <= first.0 * DRIFT)).print();
    rig.end().await;
}

/// From starting the process until the gateway has accepted it.
async fn time_to_connect(rig: &mut Rig) -> Duration {
    let discord = rig.scenario.discord.clone();
    let earlier = discord.world().gateway.identifies;
    let began = Instant::now();
    let connected =
        discord.until("the bot to connect", |world| (world.gateway.identifies > earlier).then(Instant::now));
    tokio::join!(connected, rig.launch()).0 - began
}
