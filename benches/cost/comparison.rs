//! This build against another, such as that of an earlier commit.
//!
//! Both run at once and are asked in turn, so that whatever else slows the machine slows them alike.

use std::path::Path;
use std::time::Duration;

use crate::latency::{self, SAMPLES, WARM_UP, YOUNG_HUBS};
use crate::rig::{self, Rig};
use crate::support::Person;
use crate::table::{Mebibytes, Row, Spread, Time};

/// The target, as a share of the other build's median.
const TIME_SHARE: f64 = 0.7;
/// The target, as a share of the other build's memory.
const MEMORY_SHARE: f64 = 1.15;
/// A server has room for 500 channels.
const NEW_CHANNELS: u32 = 400;

pub async fn against(other: &Path) {
    time_in(other, "known hub", YOUNG_HUBS, SAMPLES).await;
    time_in(other, "channel new to the bot", (WARM_UP / 2 + NEW_CHANNELS) as usize, NEW_CHANNELS).await;

    let rigs = start_both(other).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let [ours, theirs] = rigs.each_ref().map(|rig| rig.meter().memory());
    let most = Mebibytes(theirs.0 * MEMORY_SHARE);
    Row::new("Memory, idle, this build / the other", format!("{ours} / {theirs}")).target(most, ours <= most).print();
    for rig in rigs {
        rig.end().await;
    }
}

/// The questions go round this many `channels`, and the last `samples` of them are timed.
async fn time_in(other: &Path, what: &str, channels: usize, samples: u32) {
    let rigs = start_both(other).await;
    let askers: [Vec<Person>; 2] = rigs.each_ref().map(|rig| rig::askers(&rig.scenario.server, channels));
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..WARM_UP / 2 + samples {
        for ((rig, askers), times) in rigs.iter().zip(&askers).zip(&mut times) {
            let (time, _) = latency::time_one(rig, &askers[turn as usize % channels], None).await;
            times.extend((turn >= WARM_UP / 2).then_some(time));
        }
    }
    let [ours, theirs] = times.map(|times| Spread::of(times).median);
    let most = Time(theirs.0.mul_f64(TIME_SHARE));
    let what = format!("Mention to model request, {what}, median of this build / the other");
    Row::new(what, format!("{ours} / {theirs}")).target(most, ours <= most).print();
    for rig in rigs {
        rig.end().await;
    }
}

async fn start_both(other: &Path) -> [Rig; 2] {
    let mut theirs = Rig::prepare().await;
    theirs.scenario.binary = other.canonicalize().expect("the other build should exist");
    [latency::start(Rig::prepare().await).await, latency::start(theirs).await]
}
