//! Joins of files on one thread here, and on one and two executors of one thread each.

use std::fmt::Write;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use kelir::arrow::util::pretty::pretty_format_batches;
use kelir::cluster::Cluster;
use kelir::prelude::*;

use crate::Result;
use crate::data::Store;
use crate::jobs::{self, Job};
use crate::report::{Point, Series, Timing};

const RUNS: usize = 3;

struct Node(Child);

impl Node {
    /// Returns the node and its address. The `kelir` binary must be in the folder of this program.
    fn start(arguments: &[&str]) -> Result<(Self, String)> {
        let mut kelir = Command::new(std::env::current_exe()?.with_file_name("kelir"));
        let mut node = Self(kelir.arg("cluster").args(arguments).stdout(Stdio::piped()).spawn()?);
        let mut line = String::new();
        BufReader::new(node.0.stdout.as_mut().ok_or("a node has no output")?).read_line(&mut line)?;
        Ok((node, line.split_whitespace().last().ok_or("a node did not start")?.to_owned()))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Measurement {
    median_seconds: f64,
    answer: String,
    join_algorithm: &'static str,
}

async fn measure(job: &Job, store: &Store, context: Context) -> Result<Measurement> {
    let mut times = Vec::new();
    let mut answer = String::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        for (name, layer) in ["a", "b"].into_iter().zip(&job.layers) {
            context.register(name, store.open(&context, layer).await?);
        }
        answer = pretty_format_batches(&context.sql(&job.sql).await?.collect().await?)?.to_string();
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    let plan = context.sql(&job.sql).await?.explain().await?;
    let join = plan.operators.iter().find(|operator| operator.name == "SpatialJoin");
    let join_algorithm = join.and_then(|join| join.algorithm).unwrap_or_default();
    Ok(Measurement { median_seconds: times[RUNS / 2], answer, join_algorithm })
}

pub async fn run(store: &mut Store) -> Result<(Series, String)> {
    let jobs = jobs::for_cluster();
    let scratch = tempfile::tempdir()?;
    let mut answers = Vec::new();
    let mut points = Vec::new();
    for job in &jobs {
        for layer in &job.layers {
            store.make(layer).await?;
        }
        let Measurement { median_seconds, answer, .. } =
            measure(job, store, kelir::context().with_threads(1)?.with_platform(Local::ID)).await?;
        let timings = vec![Timing { platform: "local, 1 thread", seconds: Some(median_seconds) }];
        points.push(Point { label: job.label.clone(), plan: String::new(), timings });
        answers.push(answer);
    }
    let (_scheduler, address) = Node::start(&["scheduler", "--bind", "127.0.0.1:0"])?;
    let mut executors = Vec::new();
    for platform in ["1 executor", "2 executors"] {
        let folder = scratch.path().to_string_lossy();
        executors.push(Node::start(&[
            "executor",
            "--scheduler",
            &address,
            "--threads",
            "1",
            "--spill-folder",
            &folder,
        ])?);
        // An executor calls its scheduler 20 times a second.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let cluster = Cluster::connect(&address).await?;
        if cluster.threads() != executors.len() {
            return Err("an executor has not joined".into());
        }
        for ((job, point), expected) in jobs.iter().zip(&mut points).zip(&answers) {
            let context = kelir::context().with_plugin(cluster.clone()).with_platform(Cluster::platform());
            let Measurement { median_seconds, answer, join_algorithm } = measure(job, store, context).await?;
            if answer != *expected {
                return Err(format!("{} gives on {platform}\n{answer}\nand here\n{expected}", job.sql).into());
            }
            point.timings.push(Timing { platform, seconds: Some(median_seconds) });
            point.plan = join_algorithm.into();
        }
    }
    let mut table = String::from(
        "| Join | One thread here, ms | 1 executor | 2 executors | Plan on 2 |\n|---|--:|--:|--:|---|\n",
    );
    for point in &points {
        let times =
            point.timings.iter().map(|timing| format!("{:.0}", timing.seconds.unwrap_or_default() * 1e3));
        writeln!(table, "| {} | {} | {} |", point.label, times.collect::<Vec<_>>().join(" | "), point.plan)?;
    }
    Ok((
        Series {
            name: "cluster",
            title: "Joins of files on a cluster of one-thread executors",
            axis: "join",
            points,
        },
        table,
    ))
}
