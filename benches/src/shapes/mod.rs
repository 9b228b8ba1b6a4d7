//! The series `shapes`: generated queries, on which `auto` races each pin and the same SQL on the server.

mod choices;
mod conditions;
mod contenders;
mod generator;
mod layers;
mod link;
mod load;
mod race;
mod report;

use std::path::Path;
use std::time::{Duration, Instant};

use self::contenders::Runner;
use self::layers::Dataset;
use self::link::Link;
use self::race::Limits;
use crate::Result;

/// A run is stopped after so many seconds, unless `--timeout` gives another limit.
pub const DEFAULT_TIMEOUT: f64 = 10.0;

#[derive(clap::Args)]
#[command(next_help_heading = "The series `shapes`")]
pub struct Options {
    /// How many queries to generate
    #[arg(long, default_value = "200", value_parser = clap::value_parser!(u64).range(1..))]
    queries: u64,
    /// Run only the query with this number, as with --complete, and print its `explain --analyze`
    #[arg(long)]
    query: Option<u64>,
    /// The link between the contenders and the server
    #[arg(long, value_enum, default_value = "loopback")]
    link: Link,
    /// Let each contender run until the timeout, so that all answers are compared
    #[arg(long)]
    complete: bool,
}

/// Loads the data into the schema `kelir_bench`, runs the queries and writes the report to `out`.
///
/// Fails at the end if a contender failed or two answers differed.
pub async fn run(
    options: &Options,
    url: &str,
    seed: u64,
    scale: f64,
    timeout: f64,
    out: &Path,
) -> Result<()> {
    let start = Instant::now();
    let dataset = Dataset::new(seed, scale);
    let folder = tempfile::tempdir()?;
    load::all(&dataset, url, folder.path()).await?;
    for layer in dataset.tables.iter().chain(&dataset.files) {
        eprintln!("{layer}");
    }
    eprintln!("Loaded in {:.0} s", start.elapsed().as_secs_f64());

    let runner = Runner::new(url, options.link, folder.path()).await?;
    let limits = Limits {
        timeout: Duration::from_secs_f64(timeout),
        stops_losers: !options.complete && options.query.is_none(),
    };
    let numbers = options.query.map_or(1..=options.queries, |number| number..=number);
    let mut measurements = Vec::new();
    for number in numbers {
        let query = generator::query(&dataset, number);
        let measurement = race::run(&runner, &query, limits).await?;
        eprintln!("{}", report::line(&measurement));
        measurements.push(measurement);
        if options.query.is_some() {
            println!("{}\n", query.sql);
            println!("{}", runner.analyze(&query, limits.timeout).await?);
        }
    }
    if options.query.is_none() {
        report::write(&measurements, seed, options.link, out)?;
    }

    let faulty = measurements.iter().filter(|measurement| !measurement.faults.is_empty());
    let faulty: Vec<_> = faulty.map(|measurement| measurement.number).collect();
    if faulty.is_empty() {
        return Ok(());
    }
    Err(format!("a contender failed or gave another answer in the queries {faulty:?}").into())
}
