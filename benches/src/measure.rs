//! Timing one job on each platform, each time from a new context and a new connection.

use std::time::{Duration, Instant};

use kelir::arrow::util::pretty::pretty_format_batches;
use kelir::prelude::*;
use kelir::{Explanation, PlatformId};
use kelir_sedonadb::SedonaDb;

use crate::Result;
use crate::data::Store;
use crate::jobs::Job;
use crate::report::{Point, Timing};

/// The name of each line of a chart, and its pin.
const CONTENDERS: [(&str, Option<PlatformId>); 5] = [
    ("auto", None),
    ("local", Some(Local::ID)),
    ("datafusion", Some(DataFusion::ID)),
    ("postgis", Some(PostGis::ID)),
    ("SedonaDB", Some(SedonaDb::ID)),
];

/// The contenders take turns. Each stops at the first of these limits.
const MAX_RUNS: usize = 11;
const MAX_SECONDS: f64 = 5.0;

/// Only the contender that is pinned to SedonaDB has its plugin, so `auto` is Kelir as it ships.
async fn frame(
    job: &Job,
    store: &Store,
    sedonadb: &SedonaDb,
    pin: Option<PlatformId>,
) -> kelir::Result<Frame> {
    let mut context = kelir::context().with_plugin(PostGis::connect(&store.url).await?);
    if let Some(platform) = pin {
        if platform == SedonaDb::ID {
            context = context.with_plugin(sedonadb.clone());
        }
        context = context.with_platform(platform);
    }
    let (a, b) =
        futures::try_join!(store.open(&context, &job.layers[0]), store.open(&context, &job.layers[1]))?;
    context.register("a", a);
    context.register("b", b);
    context.sql(&job.sql).await
}

/// Starts SedonaDB's process if it is not running, so that no run is charged for that.
async fn warm_up(sedonadb: &SedonaDb) -> kelir::Result<()> {
    let context = kelir::context().with_plugin(sedonadb.clone()).with_platform(SedonaDb::ID);
    let points = |name| context.geometries(name, [kelir::geo::Point::new(0.0, 0.0)], None);
    points("a")?.spatial_join(points("b")?, Predicate::Intersects)?.count().await?;
    Ok(())
}

fn join_platform(plan: &Explanation) -> Option<&str> {
    let join = plan.operators.iter().find(|operator| operator.name == "SpatialJoin")?;
    Some(&join.platform)
}

/// The join's platform, and how the rows of a table reach it.
fn summary(plan: &Explanation) -> String {
    let mut parts = Vec::from_iter(join_platform(plan));
    if plan.operators.iter().any(|operator| operator.detail.contains("covering")) {
        parts.push("covering");
    }
    for transfer in &plan.transfers {
        if ["parallel", "parameters", "scratch"].iter().any(|word| transfer.name.contains(word)) {
            parts.push(transfer.name);
        }
    }
    parts.dedup();
    parts.join(", ")
}

pub async fn job(job: &Job, store: &mut Store, sedonadb: &SedonaDb, timeout: f64) -> Result<Point> {
    for layer in &job.layers {
        store.make(layer).await?;
    }
    // A pin on a context gives way where the platform cannot run an operator, which would time another engine.
    let pinned = frame(job, store, sedonadb, Some(SedonaDb::ID)).await?.explain().await?;
    if join_platform(&pinned) != Some("sedonadb") {
        return Err(format!("SedonaDB cannot run {}", job.sql).into());
    }

    let mut times = CONTENDERS.map(|_| Vec::new());
    let mut answer = None;
    for round in 0..MAX_RUNS {
        // What ran just before affects a run, so each round starts with another contender.
        for i in (0..CONTENDERS.len()).map(|turn| (round + turn) % CONTENDERS.len()) {
            let (name, pin) = CONTENDERS[i].clone();
            if times[i].iter().sum::<f64>() > MAX_SECONDS {
                continue;
            }
            if pin == Some(SedonaDb::ID) {
                warm_up(sedonadb).await?;
            }
            let start = Instant::now();
            let run = async { frame(job, store, sedonadb, pin).await?.collect().await };
            let Ok(rows) = tokio::time::timeout(Duration::from_secs_f64(timeout), run).await else {
                times[i].push(f64::INFINITY);
                // The server takes a moment to stop, which must not slow the next run.
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            times[i].push(start.elapsed().as_secs_f64());
            let found = pretty_format_batches(&rows?)?.to_string();
            let expected = answer.get_or_insert_with(|| found.clone());
            if *expected != found {
                return Err(format!("{} gives on {name}\n{found}\nand elsewhere\n{expected}", job.sql).into());
            }
        }
    }

    let mut timings = Vec::new();
    for ((platform, _), mut times) in CONTENDERS.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        let median = times[times.len() / 2];
        timings.push(Timing { platform, seconds: median.is_finite().then_some(median) });
    }
    let plan = summary(&frame(job, store, sedonadb, None).await?.explain().await?);
    Ok(Point { label: job.label.clone(), plan, timings })
}
