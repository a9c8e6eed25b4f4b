//! What a large library costs: for each mention, in memory, and while a long document is added.

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::latency::{self, BREATH, YOUNG_HUBS};
use crate::rig::{self, Rig};
use crate::support::documents;
use crate::table::{Row, Spread, Time};
use crate::words;

const PASSAGES_PER_FILE: u32 = 100;
const PDF_PAGES: u32 = 500;
const PASSAGES_PER_PAGE: u32 = 3;

pub async fn with_many_passages(usual: &Spread) {
    for (passages, written) in [(10_000, "10,000"), (100_000, "100,000")] {
        let mut rig = Rig::prepare().await;
        for file in 0..passages / PASSAGES_PER_FILE {
            let texts = (file * PASSAGES_PER_FILE..).take(PASSAGES_PER_FILE as usize).map(words::passage);
            rig.scenario.write(&format!("library/{file}.txt"), texts.collect::<Vec<_>>().join("\n\n"));
        }
        // The scripted server answers at once, which leaves the question's own embedding out of the time.
        rig.scenario.embed_with("vectors");
        let added =
            rig.scenario.spawn(&["library", "add", "library"], &[]).finish_within(Duration::from_hours(1)).await;
        assert!(added.status.success(), "{}", added.stderr);
        assert_eq!(rig.scenario.database.number("SELECT COUNT(*) FROM passage_vectors").await, i64::from(passages));

        for (search, factor) in [("words and meaning", 50), ("words", 10)] {
            rig = latency::start(rig).await;
            let first = rig.exchange(&rig.scenario.bob).await;
            let loading = Time(rig.request_in(&first).arrived - first.asked);
            let times = latency::measure(&rig, YOUNG_HUBS, Some(passages)).await;
            times.report(
                &format!("Mention to model request with {written} passages, by {search}"),
                &usual.times(factor),
            );
            Row::new("The first mention, which loads them / memory", format!("{loading} / {}", rig.meter().memory()))
                .print();
            rig.scenario.terminate().await;
            rig.scenario.unset("EMBEDDING_MODEL");
        }
        rig.end().await;
    }
}

pub async fn adding_a_long_pdf() {
    let rig = latency::start(Rig::prepare().await).await;
    let page =
        |page| (page * PASSAGES_PER_PAGE..).take(PASSAGES_PER_PAGE as usize).map(words::passage).collect::<Vec<_>>();
    let pages: Vec<_> = (0..PDF_PAGES).map(|number| page(number).join("\n\n")).collect();
    let file =
        rig.scenario.admin.uploads("book.pdf", documents::pdf(&pages.iter().map(String::as_str).collect::<Vec<_>>()));
    let others = rig.scenario.discord.server("Elsewhere");
    others.until_role(rig::PERSONA).await;
    others.admin.runs("/teahouse limits member_turns:1000000").answer().await;
    let askers = rig::askers(&others, YOUNG_HUBS);
    rig.exchanges(&askers, 1).await;

    let (start, adding) = (Instant::now(), rig.scenario.admin.runs(&format!("/library add file:{file}")));
    let (mut added, mut times) =
        (pin!(async { (adding.answer().await.saying("Added"), start.elapsed()).1 }), Vec::new());
    let mut taken = None;
    for asker in askers.iter().cycle() {
        let mut asking = pin!(async {
            sleep(BREATH).await;
            let exchange = rig.exchange(asker).await;
            rig.request_in(&exchange).arrived - exchange.asked
        });
        times.push(tokio::select! {
            time = &mut asking => time,
            time = &mut added => {
                taken = Some(time);
                asking.await
            }
        });
        if taken.is_some() {
            break;
        }
    }
    let last = words::topic(PDF_PAGES * PASSAGES_PER_PAGE - 1);
    rig.scenario.bob.runs(&format!("/library search query:{last}")).answer().await.saying("book.pdf, page 500");
    Row::at_most("A PDF of 500 pages, until it can be searched", Time(taken.unwrap()), Time::millis(30_000)).print();
    Row::new("Mention to model request in another server meanwhile", Spread::of(times)).print();
    rig.end().await;
}
