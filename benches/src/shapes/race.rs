//! Finds `auto`'s time and the best time for one query, in as few runs as that takes.

use std::time::Duration;

use kelir::Explanation;
use kelir::prelude::*;
use serde::Serialize;

use super::contenders::{Answer, Contender, Run, Runner};
use super::generator::Query;
use crate::Result;

/// What `auto` may spend on the catalog, samples and planning before its time counts.
pub const ALLOWANCE_MS: f64 = 50.0;

/// In the order in which they run.
static CONTENDERS: [(&str, Contender); 5] = [
    ("auto", Contender::Kelir(None)),
    ("server", Contender::Server),
    ("postgis", Contender::Kelir(Some(PostGis::ID))),
    ("local", Contender::Kelir(Some(Local::ID))),
    ("datafusion", Contender::Kelir(Some(DataFusion::ID))),
];
const AUTO: usize = 0;
pub const SERVER: usize = 1;

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    /// Whether a contender is stopped as soon as it has taken longer than the best so far.
    pub stops_losers: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "outcome", content = "ms", rename_all = "lowercase")]
pub enum Time {
    Finished(f64),
    Stopped(f64),
    Failed,
}

#[derive(Serialize)]
pub struct Timing {
    pub contender: &'static str,
    #[serde(flatten)]
    pub time: Time,
}

#[derive(Serialize)]
pub struct Measurement {
    pub number: u64,
    pub shape: Vec<String>,
    pub sql: String,
    /// The table that is filtered, with its indexes.
    pub table: String,
    /// What `auto` chose.
    pub plan: String,
    /// `auto` comes first.
    pub timings: Vec<Timing>,
    /// Infinite, which is null in JSON, if `auto` did not finish.
    pub ratio: f64,
    pub ratio_without_allowance: f64,
    /// The errors, and the answers that differ from the first.
    pub faults: Vec<String>,
}

impl Time {
    /// Infinite unless the run finished.
    pub fn ms(self) -> f64 {
        match self {
            Time::Finished(ms) => ms,
            Time::Stopped(_) | Time::Failed => f64::INFINITY,
        }
    }
}

struct Race<'a> {
    runner: &'a Runner,
    query: &'a Query<'a>,
    /// The first answer, and who gave it.
    expected: Option<(&'static str, Answer)>,
    faults: Vec<String>,
}

impl Race<'_> {
    /// Times one run, and checks its answer.
    async fn time(&mut self, contender: usize, limit: Duration) -> Result<Time> {
        let name = CONTENDERS[contender].0;
        match self.runner.run(&CONTENDERS[contender].1, self.query, limit).await? {
            Run::Finished(time, answer) => {
                let (first, expected) = self.expected.get_or_insert_with(|| (name, answer.clone()));
                if *expected != answer {
                    self.faults.push(format!("{name} gave {answer:?}, but {first} gave {expected:?}"));
                }
                Ok(Time::Finished(time.as_secs_f64() * 1e3))
            }
            Run::Stopped => Ok(Time::Stopped(limit.as_secs_f64() * 1e3)),
            Run::Failed(error) => {
                self.faults.push(format!("{name} failed: {error}"));
                Ok(Time::Failed)
            }
        }
    }

    /// The median of a contender's `first` time and two more.
    async fn median(&mut self, contender: usize, first: Time, limit: Duration) -> Result<Time> {
        let mut times = [first, self.time(contender, limit).await?, self.time(contender, limit).await?];
        times.sort_by(|a, b| a.ms().total_cmp(&b.ms()));
        Ok(times[1])
    }
}

fn fastest(times: &[Time]) -> usize {
    (0..times.len()).min_by(|&a, &b| times[a].ms().total_cmp(&times[b].ms())).unwrap_or(AUTO)
}

/// `auto` counts towards the best time, since a contender that was stopped is only known to be slower.
fn ratio(times: &[Time], allowance_ms: f64) -> f64 {
    match times[AUTO] {
        Time::Finished(ms) => (ms - allowance_ms).max(0.0) / times[fastest(times)].ms(),
        Time::Stopped(_) | Time::Failed => f64::INFINITY,
    }
}

/// The scans and joins with their platforms and algorithms, and the transfers between them.
fn summary(plan: &Explanation) -> String {
    let mut steps = Vec::new();
    for operator in &plan.operators {
        if operator.inputs.len() != 1 || operator.algorithm.is_some() {
            let algorithm = operator.algorithm.map(|algorithm| format!(" ({algorithm})")).unwrap_or_default();
            steps.push(format!("{} {}{algorithm}", operator.platform, operator.name));
        }
        let transfers = plan.transfers.iter().filter(|transfer| transfer.operator == operator.id);
        steps.extend(transfers.map(|transfer| transfer.name.to_owned()));
    }
    format!("{}; estimated at {:.0} ms", steps.join(" → "), plan.estimated_ms)
}

pub async fn run(runner: &Runner, query: &Query<'_>, limits: Limits) -> Result<Measurement> {
    let mut race = Race { runner, query, expected: None, faults: Vec::new() };
    let mut times = Vec::new();
    let mut limit = limits.timeout;
    while times.len() < CONTENDERS.len() {
        let time = race.time(times.len(), limit).await?;
        if let Time::Finished(ms) = time
            && limits.stops_losers
        {
            limit = limit.min(Duration::from_secs_f64(ms / 1e3));
        }
        times.push(time);
    }

    // Repeats the two runs that decide a ratio above 1. A repeat can make another contender the fastest.
    let mut repeated = Vec::new();
    while times[AUTO].ms().is_finite() && ratio(&times, ALLOWANCE_MS) > 1.0 {
        let contender = if repeated.is_empty() { AUTO } else { fastest(&times) };
        if repeated.contains(&contender) {
            break;
        }
        times[contender] = race.median(contender, times[contender], limits.timeout).await?;
        repeated.push(contender);
    }

    let plan = runner.explain(query, limits.timeout).await?;
    let timings =
        CONTENDERS.iter().zip(&times).map(|(contender, &time)| Timing { contender: contender.0, time });
    Ok(Measurement {
        number: query.number,
        shape: query.shape.clone(),
        sql: query.sql.clone(),
        table: query.inner.to_string(),
        plan: plan.as_ref().map_or_else(|| "none".to_owned(), summary),
        timings: timings.collect(),
        ratio: ratio(&times, ALLOWANCE_MS),
        ratio_without_allowance: ratio(&times, 0.0),
        faults: race.faults,
    })
}
