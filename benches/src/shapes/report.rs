//! The distribution of the ratios and the worst queries, as Markdown and as JSON.

use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use super::link::Link;
use super::race::{ALLOWANCE_MS, Measurement, SERVER, Time};
use crate::Result;

const WORST_QUERIES: usize = 15;
/// Longer SQL, which has a long `IN` list, is shown without its middle.
const MAX_SQL_BYTES: usize = 800;

#[derive(Serialize)]
struct Distribution {
    median: f64,
    percentile_90: f64,
    worst: f64,
}

#[derive(Serialize)]
struct Report<'a> {
    seed: u64,
    link: Link,
    allowance_ms: f64,
    ratio: Distribution,
    ratio_without_allowance: Distribution,
    queries: &'a [Measurement],
}

impl Distribution {
    /// By the nearest rank. There must be a ratio.
    fn of(ratios: impl Iterator<Item = f64>) -> Self {
        let mut ratios: Vec<_> = ratios.collect();
        ratios.sort_by(f64::total_cmp);
        let percentile = |percent: usize| ratios[(ratios.len() * percent).div_ceil(100) - 1];
        Self { median: percentile(50), percentile_90: percentile(90), worst: percentile(100) }
    }

    fn cells(&self) -> String {
        format!("{:.2} | {:.2} | {:.2}", self.median, self.percentile_90, self.worst)
    }
}

fn times(measurement: &Measurement) -> String {
    let times = measurement.timings.iter().map(|timing| match timing.time {
        Time::Finished(ms) => format!("{} {ms:.0}", timing.contender),
        Time::Stopped(ms) => format!("{} >{ms:.0}", timing.contender),
        Time::Failed => format!("{} failed", timing.contender),
    });
    times.collect::<Vec<_>>().join(", ") + " ms"
}

/// A query's number, ratios, times and shape in one line, and a further line for each fault.
pub fn line(measurement: &Measurement) -> String {
    let Measurement { number, ratio, ratio_without_allowance, .. } = measurement;
    let shape = measurement.shape.join(" ");
    let mut line =
        format!("{number:>3}  {ratio:.2} ({ratio_without_allowance:.2})  {}  {shape}", times(measurement));
    for fault in &measurement.faults {
        line += &format!("\n     FAULT: {fault}");
    }
    line
}

/// The generator writes only ASCII, so any byte starts a character.
fn shortened(sql: &str) -> String {
    if sql.len() <= MAX_SQL_BYTES {
        return sql.to_owned();
    }
    format!("{} … {}", &sql[..MAX_SQL_BYTES / 2], &sql[sql.len() - MAX_SQL_BYTES / 2..])
}

fn describe(measurement: &Measurement, text: &mut String) -> std::fmt::Result {
    writeln!(text, "- Query {}, ratio {:.2}: {}", measurement.number, measurement.ratio, times(measurement))?;
    writeln!(text, "  - `{}`", shortened(&measurement.sql))?;
    writeln!(text, "  - {}", measurement.table)?;
    writeln!(text, "  - {}", measurement.plan)?;
    measurement.faults.iter().try_for_each(|fault| writeln!(text, "  - {fault}"))
}

fn markdown(report: &Report<'_>) -> Result<String> {
    let queries = report.queries;
    let mut text = String::from("The queries with the worst ratios:\n\n");
    let mut worst_first: Vec<_> = queries.iter().collect();
    worst_first.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
    for measurement in worst_first.into_iter().take(WORST_QUERIES) {
        describe(measurement, &mut text)?;
    }
    if queries.iter().any(|query| !query.faults.is_empty()) {
        text += "\nThe queries with an error or with answers that differ:\n\n";
        for measurement in queries.iter().filter(|query| !query.faults.is_empty()) {
            describe(measurement, &mut text)?;
        }
    }
    text += "\n| auto / best | Median | 90th percentile | Worst |\n|---|--:|--:|--:|\n";
    writeln!(text, "| after {ALLOWANCE_MS} ms of allowance | {} |", report.ratio.cells())?;
    writeln!(text, "| with no allowance | {} |", report.ratio_without_allowance.cells())?;
    let checked = queries.iter().filter(|query| query.timings[SERVER].time.ms().is_finite()).count();
    writeln!(
        text,
        "\n{} queries of seed {}. The plain client finished {checked}, whose answers were compared with Kelir's.",
        queries.len(),
        report.seed
    )?;
    Ok(text)
}

pub fn write(queries: &[Measurement], seed: u64, link: Link, folder: &Path) -> Result<()> {
    let report = Report {
        seed,
        link,
        allowance_ms: ALLOWANCE_MS,
        ratio: Distribution::of(queries.iter().map(|query| query.ratio)),
        ratio_without_allowance: Distribution::of(queries.iter().map(|query| query.ratio_without_allowance)),
        queries,
    };
    let text = markdown(&report)?;
    let path = folder.join(format!("shapes-{link:?}").to_lowercase());
    std::fs::write(path.with_extension("md"), &text)?;
    std::fs::write(path.with_extension("json"), serde_json::to_string_pretty(&report)?)?;
    println!("{text}\nThe results are in {}", folder.display());
    Ok(())
}
