//! Benchmarks of whole queries on seeded data. `scripts/bench` runs them beside a private PostGIS.

mod chart;
#[cfg(feature = "cluster")]
mod cluster;
mod data;
mod in_process;
mod jobs;
mod live;
mod measure;
mod report;
mod shapes;

use std::path::PathBuf;

use clap::Parser;
use kelir_sedonadb::SedonaDb;

use self::data::Store;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// In seconds.
const DEFAULT_TIMEOUT: f64 = 60.0;

/// Runs each job pinned to each platform and on `auto`, and writes a table, JSON and charts.
#[derive(Parser)]
struct Arguments {
    /// Run only the series whose name contains this; `planning`, `partitioners`, `live`, `cluster` and `shapes` are among them
    #[arg(default_value = "")]
    only: String,
    /// Run only the job with this label, such as `10k`, and draw no chart
    #[arg(long)]
    point: Option<String>,
    /// A Python with the packages of examples/sedonadb/requirements.txt
    #[arg(long, env = "KELIR_SEDONADB_PYTHON")]
    sedonadb_python: PathBuf,
    /// The server, in which the schema `kelir_bench` is created and dropped
    #[arg(long, env = "KELIR_TEST_POSTGIS", hide_env_values = true)]
    postgis: String,
    /// Where the results go
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
    /// Makes other data of the same kinds, and other queries in `shapes`
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Multiplies the rows of each layer
    #[arg(long, default_value = "1")]
    scale: f64,
    /// Stop a run after so many seconds [default: 60, and 10 in `shapes`]
    #[arg(long)]
    timeout: Option<f64>,
    #[command(flatten)]
    shapes: shapes::Options,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    std::fs::create_dir_all(&arguments.out)?;
    for name in ["planning", "partitioners", "live"].into_iter().filter(|name| name.contains(&arguments.only))
    {
        let table = match name {
            "planning" => in_process::planning().await?,
            "partitioners" => in_process::partitioners().await?,
            _ => live::updates()?,
        };
        std::fs::write(arguments.out.join(format!("{name}.md")), &table)?;
        println!("{table}");
    }
    let mut store = Store::new(&arguments.postgis, arguments.seed, arguments.scale).await?;
    let outcome = run(&arguments, &mut store).await;
    store.remove().await?;
    outcome
}

async fn run(arguments: &Arguments, store: &mut Store) -> Result<()> {
    let timeout = arguments.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let sedonadb = SedonaDb::new(&arguments.sedonadb_python);
    let mut all = Vec::new();
    for series in jobs::all().into_iter().filter(|series| series.name.contains(&arguments.only)) {
        let mut points = Vec::new();
        for job in &series.jobs {
            if arguments.point.as_ref().is_some_and(|label| *label != job.label) {
                continue;
            }
            let point = measure::job(job, store, &sedonadb, timeout).await?;
            eprintln!("{}", report::row(series.name, &point));
            points.push(point);
        }
        let measured = report::Series { name: series.name, title: series.title, axis: series.axis, points };
        if arguments.point.is_none() {
            chart::draw(&measured, timeout, &arguments.out.join(format!("{}.svg", series.name)))?;
        }
        all.push(measured);
    }
    #[cfg(feature = "cluster")]
    if "cluster".contains(&arguments.only) {
        let (series, table) = cluster::run(store).await?;
        chart::draw(&series, timeout, &arguments.out.join("cluster.svg"))?;
        std::fs::write(arguments.out.join("cluster.json"), serde_json::to_string_pretty(&series)?)?;
        std::fs::write(arguments.out.join("cluster.md"), &table)?;
        println!("{table}");
    }
    if !all.is_empty() {
        report::write(&all, &arguments.out)?;
    }
    if "shapes".contains(&arguments.only) && arguments.point.is_none() {
        let timeout = arguments.timeout.unwrap_or(shapes::DEFAULT_TIMEOUT);
        shapes::run(&arguments.shapes, &store.url, arguments.seed, arguments.scale, timeout, &arguments.out)
            .await?;
    }
    Ok(())
}
