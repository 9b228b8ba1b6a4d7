//! The results as a Markdown table and as JSON.

use std::path::Path;

use serde::Serialize;

use crate::Result;

/// `auto` may take this many times the best pin's time, and so many seconds more.
const ALLOWED: (f64, f64) = (1.25, 0.03);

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
    /// The time of `auto`, and that of the best pin.
    fn contest(&self) -> (f64, f64) {
        let mut seconds = self.timings.iter().map(|timing| timing.seconds.unwrap_or(f64::INFINITY));
        (seconds.next().unwrap_or(f64::INFINITY), seconds.fold(f64::INFINITY, f64::min))
    }

    fn is_in_time(&self) -> bool {
        let (auto, best) = self.contest();
        auto <= ALLOWED.0 * best + ALLOWED.1
    }
}

pub fn row(series: &str, point: &Point) -> String {
    let times = point
        .timings
        .iter()
        .map(|timing| timing.seconds.map_or("timed out".into(), |seconds| format!("{:.0}", seconds * 1e3)));
    let ((auto, best), verdict) = (point.contest(), if point.is_in_time() { "" } else { " (too slow)" });
    format!(
        "| {series} | {} | {} | {:.2}{verdict} | {} |",
        point.label,
        times.collect::<Vec<_>>().join(" | "),
        auto / best,
        point.plan
    )
}

pub fn write(all: &[Series], folder: &Path) -> Result<()> {
    let mut table = String::from(
        "| Series | Point | auto, ms | local | datafusion | postgis | auto / best pin | auto's plan |\n|---|---|--:|--:|--:|--:|--:|---|\n",
    );
    all.iter()
        .for_each(|series| series.points.iter().for_each(|point| table += &(row(series.name, point) + "\n")));
    std::fs::write(folder.join("platforms.md"), &table)?;
    std::fs::write(folder.join("platforms.json"), serde_json::to_string_pretty(all)?)?;
    let slow = all.iter().flat_map(|series| &series.points).filter(|point| !point.is_in_time()).count();
    println!("{table}\nauto was too slow at {slow} points. The results are in {}", folder.display());
    Ok(())
}
