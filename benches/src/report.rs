//! The results as a Markdown table and as JSON.

use std::path::Path;

use serde::Serialize;

use crate::Result;

/// `auto` may take this many times the best pin's time, and so many seconds more.
const MAX_SLOWDOWN: f64 = 1.25;
const MAX_EXTRA_SECONDS: f64 = 0.03;

#[derive(Serialize)]
pub struct Series {
    pub name: &'static str,
    pub title: &'static str,
    pub axis: &'static str,
    pub points: Vec<Point>,
}

#[derive(Serialize)]
pub struct Point {
    pub label: String,
    /// What `auto` chose.
    pub plan: String,
    /// `auto` comes first.
    pub timings: Vec<Timing>,
}

#[derive(Serialize)]
pub struct Timing {
    pub platform: &'static str,
    /// None if it timed out.
    pub seconds: Option<f64>,
}

impl Point {
    fn auto_seconds(&self) -> f64 {
        self.timings[0].seconds.unwrap_or(f64::INFINITY)
    }

    fn best_pin_seconds(&self) -> f64 {
        self.timings[1..].iter().filter_map(|timing| timing.seconds).fold(f64::INFINITY, f64::min)
    }

    fn is_in_time(&self) -> bool {
        self.auto_seconds() <= MAX_SLOWDOWN * self.best_pin_seconds() + MAX_EXTRA_SECONDS
    }
}

pub fn row(series: &str, point: &Point) -> String {
    let times = point
        .timings
        .iter()
        .map(|timing| timing.seconds.map_or("timed out".into(), |seconds| format!("{:.0}", seconds * 1e3)));
    let verdict = if point.is_in_time() { "" } else { " (too slow)" };
    format!(
        "| {series} | {} | {} | {:.2}{verdict} | {} |",
        point.label,
        times.collect::<Vec<_>>().join(" | "),
        point.auto_seconds() / point.best_pin_seconds(),
        point.plan
    )
}

pub fn write(all: &[Series], folder: &Path) -> Result<()> {
    let mut table = String::from(
        "| Series | Point | auto, ms | local | datafusion | postgis | SedonaDB | auto / best pin | auto's plan |\n|---|---|--:|--:|--:|--:|--:|--:|---|\n",
    );
    for series in all {
        for point in &series.points {
            table += &row(series.name, point);
            table.push('\n');
        }
    }
    std::fs::write(folder.join("platforms.md"), &table)?;
    std::fs::write(folder.join("platforms.json"), serde_json::to_string_pretty(all)?)?;
    let slow = all.iter().flat_map(|series| &series.points).filter(|point| !point.is_in_time()).count();
    println!("{table}\nauto was too slow at {slow} points. The results are in {}", folder.display());
    Ok(())
}
