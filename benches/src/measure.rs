//! Timing one job on each platform, each time from a new context and a new connection.

use std::time::{Duration, Instant};

use kelir::arrow::util::pretty::pretty_format_batches;
use kelir::prelude::*;
use kelir::{Explanation, PlatformId};

use crate::Result;
use crate::data::Store;
use crate::jobs::Job;
use crate::report::{Point, Timing};

pub const CONTENDERS: [(&str, Option<PlatformId>); 4] = [
    ("auto", None),
    ("local", Some(Local::ID)),
    ("datafusion", Some(DataFusion::ID)),
    ("postgis", Some(PostGis::ID)),
];

/// Runs take turns, and stop once a contender has used this much time.
const RUNS: usize = 11;
const ENOUGH_SECONDS: f64 = 5.0;

async fn frame(job: &Job, store: &Store, platform: Option<PlatformId>) -> kelir::Result<Frame> {
    let context = kelir::context().with_plugin(PostGis::connect(&store.url).await?);
    let context = platform.into_iter().fold(context, Context::with_platform);
    let (a, b) =
        futures::try_join!(store.open(&context, &job.layers[0]), store.open(&context, &job.layers[1]))?;
    context.register("a", a);
    context.register("b", b);
    context.sql(&job.sql).await
}

/// The join's platform, and how the rows of a table reach it.
fn summary(plan: &Explanation) -> String {
    let join = plan.operators.iter().find(|operator| operator.name == "SpatialJoin");
    let is_thinned = plan.operators.iter().any(|operator| operator.detail.contains("covering"));
    let moves =
        plan.transfers.iter().map(|transfer| transfer.name).filter(|name| {
            name.contains("parallel") || name.contains("parameters") || name.contains("scratch")
        });
    let mut parts: Vec<_> = join
        .map(|join| join.platform.as_str())
        .into_iter()
        .chain(is_thinned.then_some("covering"))
        .chain(moves)
        .collect();
    parts.dedup();
    parts.join(", ")
}

pub async fn job(job: &Job, store: &mut Store, timeout: f64) -> Result<Point> {
    for layer in &job.layers {
        store.make(layer).await?;
    }
    let (mut times, mut answer) = (CONTENDERS.map(|_| Vec::new()), None);
    for round in 0..RUNS {
        // What ran just before affects a run, so each round starts with another contender.
        for i in (0..CONTENDERS.len()).map(|turn| (round + turn) % CONTENDERS.len()) {
            let ((name, platform), times) = (CONTENDERS[i].clone(), &mut times[i]);
            if times.iter().sum::<f64>() > ENOUGH_SECONDS {
                continue;
            }
            let (start, run) = (Instant::now(), async { frame(job, store, platform).await?.collect().await });
            let Ok(rows) = tokio::time::timeout(Duration::from_secs_f64(timeout), run).await else {
                times.push(f64::INFINITY);
                // The server takes a moment to stop, which must not slow the next run.
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            times.push(start.elapsed().as_secs_f64());
            let found = pretty_format_batches(&rows?)?.to_string();
            if *answer.get_or_insert_with(|| found.clone()) != found {
                return Err(format!(
                    "{} gives on {name}\n{found}\nand elsewhere\n{}",
                    job.sql,
                    answer.unwrap_or_default()
                )
                .into());
            }
        }
    }
    let median = |((platform, _), mut times): ((&'static str, _), Vec<f64>)| {
        times.sort_by(f64::total_cmp);
        Timing { platform, seconds: Some(times[times.len() / 2]).filter(|seconds| seconds.is_finite()) }
    };
    let plan = summary(&frame(job, store, None).await?.explain().await?);
    Ok(Point {
        label: job.label.clone(),
        plan,
        timings: CONTENDERS.into_iter().zip(times).map(median).collect(),
    })
}
