//! Two benchmarks that need no server, on the real layers of the sample data.

use std::fmt::Write;
use std::path::Path;
use std::time::Instant;

use kelir::prelude::*;
use kelir::{Hints, Partitioner};

use crate::Result;

const RUNS: usize = 7;

async fn samples() -> Result<Context> {
    let context = kelir::context();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/cli/sample");
    for name in ["countries", "cities", "earthquakes"] {
        context.register(name, context.read(folder.join(format!("{name}.parquet"))).await?);
    }
    Ok(context)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub async fn planning() -> Result<String> {
    let usual = "SELECT c.name, count(*) FROM countries c JOIN cities t ON ST_Contains(c.geom, t.geom) WHERE t.population > 100000 GROUP BY 1 ORDER BY 2 DESC LIMIT 5";
    let part = |i: usize| {
        format!(
            "SELECT count(*) AS n FROM cities t JOIN earthquakes e ON ST_DWithin(t.geom, e.geom, 0.{i}1) WHERE t.population > {i}0000 AND e.mag > 1.{i}"
        )
    };
    let large = (0..10).map(part).collect::<Vec<_>>().join(" UNION ALL ");
    let mut table = String::from(
        "| Query | Operators | First plan, ms | With samples in the cache, ms |\n|---|--:|--:|--:|\n",
    );
    for (name, sql) in [("join, group and top 5", usual), ("ten joins in a union", &large)] {
        let mut first = Vec::new();
        let mut again = Vec::new();
        let mut operators = 0;
        for _ in 0..RUNS {
            let frame = samples().await?.sql(sql).await?;
            first.push(frame.explain().await?.planning_ms);
            let plan = frame.explain().await?;
            again.push(plan.planning_ms);
            operators = plan.operators.len();
        }
        writeln!(table, "| {name} | {operators} | {:.1} | {:.1} |", median(first), median(again))?;
    }
    Ok(table)
}

pub async fn partitioners() -> Result<String> {
    let joins = [
        ("cities within 3°", "cities a JOIN cities b ON ST_DWithin(a.geom, b.geom, 3)"),
        ("countries within 1°", "countries a JOIN countries b ON ST_DWithin(a.geom, b.geom, 1)"),
    ];
    let choices = [
        None,
        Some(Partitioner::Grid),
        Some(Partitioner::Binary { smallest_side: 0.0 }),
        Some(Partitioner::Quadtree),
        Some(Partitioner::ZOrder),
    ];
    let mut table = String::from(
        "| Join | Partitioner | ms | Tasks | Busiest worker, ms | Idlest, ms |\n|---|---|--:|--:|--:|--:|\n",
    );
    for (name, from) in joins {
        let mut answer = None;
        for choice in choices {
            let hints = match choice {
                Some(partitioner) => Hints::default().with_partitioner(partitioner),
                None => Hints::default(),
            };
            let context = samples().await?.with_plugin(hints);
            let frame = context.sql(&format!("SELECT 1 FROM {from}")).await?;
            let mut times = Vec::new();
            for _ in 0..RUNS {
                let start = Instant::now();
                let pairs = frame.count().await?;
                times.push(start.elapsed().as_secs_f64() * 1e3);
                if *answer.get_or_insert(pairs) != pairs {
                    return Err(
                        format!("{choice:?} gives {pairs} pairs for {name}, and not {answer:?}").into()
                    );
                }
            }
            let plan = frame.analyze().await?;
            let join = plan
                .operators
                .iter()
                .find(|operator| operator.name == "SpatialJoin")
                .ok_or("the plan has no join")?;
            let label = choice.map_or("unforced".into(), |choice| {
                format!("{choice:?}").split(' ').take(1).collect::<String>()
            });
            let tasks = join.counters.get("tasks").map_or("streamed".into(), u64::to_string);
            let busiest = join.busiest_worker_ms.unwrap_or_default();
            let idlest = join.idlest_worker_ms.unwrap_or_default();
            writeln!(
                table,
                "| {name} | {label} | {:.0} | {tasks} | {busiest:.0} | {idlest:.0} |",
                median(times)
            )?;
        }
    }
    Ok(table)
}
