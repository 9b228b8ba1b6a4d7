//! The spatial operators on a cluster.

mod steps;
mod survey;

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::{Alternative, Channel, Cost, Data, Mapping, Metrics, Node, Registry, Task};
use kelir_geometry::tiling::Footprint;
use kelir_platform_datafusion::cluster::{Cluster as Ballista, Fragment, PortableFunctions, is_portable};

use self::survey::{Input, Tiles};
use crate::execution::tiled::{Placement, Route, TiledDbscan};
use crate::execution::{OutputParts, held_bytes};
use crate::functions::portable;
use crate::operators::{Dbscan, JoinSide, SpatialFilter, SpatialJoin};

/// More than for a scan, since tiles differ more than a file's parts.
const TILES_PER_TASK: usize = 2;

pub(super) fn register(registry: &mut Registry) {
    registry.add_mapping(OnBallista);
    registry.add_extension(PortableFunctions(portable));
    steps::ALL.into_iter().for_each(|body| registry.add_extension(body));
}

struct OnBallista;

impl Mapping for OnBallista {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let is_spatial = node.operator::<SpatialJoin>().is_some()
            || node.operator::<SpatialFilter>().is_some()
            || node.operator::<Dbscan>().is_some();
        if !is_spatial {
            return Vec::new();
        }
        let Some(cluster) = Ballista::of(node.registry()) else {
            return Vec::new();
        };
        if !is_portable(&node.plan().expressions(), node.registry()) {
            return Vec::new();
        }
        if let Some(join) = node.operator::<SpatialJoin>() {
            return joins(node, join, cluster);
        }
        let input = node.inputs()[0];
        let on = |output| (vec![Ballista::channel()], output);
        let per_row =
            |quantity| reading(&input).and(quantity, input.estimate().rows).shared_by(cluster.threads());
        vec![match node.operator::<Dbscan>() {
            None => Alternative::new(
                Ballista::platform(),
                on(Ballista::channel()),
                per_row("spatial.filter.row"),
                filter,
            )
            .named("prepared window"),
            Some(_) => {
                let merging =
                    Cost::of("cluster.fetch.byte", 2.0 * node.estimate().bytes()).and("cluster.stage", 1.0);
                let cost = per_row("spatial.cluster.row").plus(tiling(&input, cluster)).plus(merging);
                let bytes = held_bytes(input.estimate().rows, input.estimate().bytes());
                Alternative::new(Ballista::platform(), on(Channel::STREAM), cost, move |task| {
                    dbscan(task, bytes)
                })
                .named("by tiles, merged here")
            }
        }]
    }
}

fn reading(input: &Node<'_>) -> Cost {
    Cost::of("spatial.geometry.byte", input.estimate().bytes())
}

/// A job that samples the input, perhaps one that measures its tiles, and the shuffle.
fn tiling(input: &Node<'_>, cluster: &Ballista) -> Cost {
    let looking = Cost::of("datafusion.scan.byte", 1.5 * input.estimate().bytes())
        .and("spatial.tile.row", input.estimate().rows);
    looking.shared_by(cluster.threads()).and("cluster.stage", 1.5).plus(cluster.shuffle_cost(input))
}

fn joins(node: &Node<'_>, join: &SpatialJoin, cluster: &Ballista) -> Vec<Alternative> {
    let inputs = node.inputs();
    let all = OutputParts::all_of(join);
    let pairs = join.candidate_pairs(node);
    let can_be_tiled = join.indexable_sides().len() == 2
        && Placement::of_join(join, JoinSide::Left)
            .is_ok_and(|place| place.footprint != Footprint::Everywhere);
    let channels = || (vec![Ballista::channel(); 2], Ballista::channel());
    let mut ways = Vec::new();
    for build_side in join.indexable_sides() {
        let own = inputs[build_side as usize];
        let other = inputs[build_side.other() as usize];
        let indexing = reading(&own).and("spatial.index.row", own.estimate().rows);
        let probing =
            reading(&other).and("spatial.probe.row", other.estimate().rows).and("spatial.pair", pairs);
        let bytes = held_bytes(own.estimate().rows, own.estimate().bytes());

        // Only one task that sees all probes can tell which indexed rows have no match.
        let is_one_task = all.unpaired_rows[build_side as usize];
        let (threads, rounds) =
            if is_one_task { (1, 1) } else { (cluster.threads(), cluster.tasks() / cluster.threads()) };
        let spilling = if node.fits(bytes) { 0.0 } else { 2.0 * own.estimate().bytes() };
        let each_task =
            indexing.clone().and("cluster.fetch.byte", own.estimate().bytes()).and("disk.byte", spilling);
        let sending = cluster.shuffle_cost(&own).plus(if is_one_task {
            cluster.shuffle_cost(&other)
        } else {
            Cost::default()
        });
        let cost = std::iter::repeat_n(each_task, rounds)
            .fold(sending, Cost::plus)
            .plus(probing.clone().shared_by(threads));
        ways.push(
            Alternative::new(Ballista::platform(), channels(), cost, move |task| broadcast(task, build_side))
                .named(["broadcast the left", "broadcast the right"][build_side as usize]),
        );
        if can_be_tiled {
            let run = indexing
                .plus(probing)
                .shared_by(cluster.threads())
                .plus(tiling(&own, cluster))
                .plus(tiling(&other, cluster));
            let cost =
                std::iter::repeat_n(run, all.by_tiles(build_side).len()).fold(Cost::default(), Cost::plus);
            ways.push(
                Alternative::new(Ballista::platform(), channels(), cost, move |task| {
                    tiled(task, build_side, bytes)
                })
                .named(["by tiles, index on the left", "by tiles, index on the right"][build_side as usize]),
            );
        }
    }
    ways
}

async fn filter(mut task: Task) -> Result<Data> {
    let SpatialFilter { input, predicate } = task.operator::<SpatialFilter>()?.clone();
    let step = steps::FILTER.step_with_schema(task.schema()).with_exprs([predicate], &[input.schema()])?;
    task.input::<Fragment>()?.then(step, &task).map(Data::new)
}

async fn broadcast(mut task: Task, build_side: JoinSide) -> Result<Data> {
    let join = task.operator::<SpatialJoin>()?.clone();
    let parts = OutputParts::all_of(&join);
    let mut inputs = Vec::new();
    for side in JoinSide::BOTH {
        let input = task.input::<Fragment>()?;
        let is_whole = side == build_side || parts.unpaired_rows[build_side as usize];
        inputs.push((input, is_whole));
    }
    let joined =
        Fragment::combine(steps::join_step(&join, build_side, parts, task.schema())?, inputs, &task)?;
    Ok(Data::new(if join.indexable_sides().len() == 1 { joined.nondeterministic() } else { joined }))
}

/// Enough to keep all executors busy, and for each tile to fit in the memory that this process would have.
fn wanted_tiles(task: &Task, held_bytes: f64) -> usize {
    const MAX_TILES: usize = 1024;
    let busy = Ballista::of(task.registry()).map_or(1, |cluster| TILES_PER_TASK * cluster.tasks());
    busy.max((8.0 * held_bytes / task.memory().limit() as f64) as usize).min(MAX_TILES)
}

async fn tiled(mut task: Task, build_side: JoinSide, held_bytes: f64) -> Result<Data> {
    let join = task.operator::<SpatialJoin>()?.clone();
    let mut sides = Vec::new();
    for side in JoinSide::BOTH {
        let rows = task.input::<Fragment>()?.into_repeatable(&task).await?;
        sides.push(Input::new(rows, Placement::of_join(&join, side)?, join.inputs[side as usize].schema()));
    }
    let tiles = Tiles::plan(&sides, wanted_tiles(&task, held_bytes), &task).await?;
    let mut runs = Vec::new();
    for (home, parts) in OutputParts::all_of(&join).by_tiles(build_side) {
        let tiles = tiles.measured(&sides[home as usize], &task).await?;
        let mut inputs = Vec::new();
        for (side, input) in JoinSide::BOTH.into_iter().zip(&sides) {
            let route = if side == home { Route::Home } else { Route::Visit };
            inputs.push((tiles.send(input, route, &task)?, false));
        }
        runs.push(Fragment::combine(
            steps::join_step(&join, build_side, parts, task.schema())?,
            inputs,
            &task,
        )?);
    }
    Fragment::union(runs).map(Data::new)
}

async fn dbscan(mut task: Task, held_bytes: f64) -> Result<Data> {
    let cluster = task.operator::<Dbscan>()?.clone();
    let rows = task.input::<Fragment>()?.into_repeatable(&task).await?;
    let schema = rows.schema();
    let input = Input::new(rows, Placement::of_dbscan(&cluster), cluster.input.schema());
    let tiles = Tiles::plan(std::slice::from_ref(&input), wanted_tiles(&task, held_bytes), &task).await?;
    let sent = tiles.measured(&input, &task).await?.send(&input, Route::HomeAndAround, &task)?;

    let output =
        schema.fields().iter().map(|field| field.data_type()).chain(&[DataType::UInt64, DataType::UInt8]);
    let step = steps::DBSCAN
        .step(output)
        .with_exprs(task.plan().expressions(), &[cluster.input.schema()])?
        .with_numbers([
            steps::number_of(input.placement.footprint),
            cluster.eps(),
            cluster.min_points as f64,
        ]);
    // The tiles also give links, so of what they report only the time of their tasks is this operator's.
    let of_tiles = Arc::new(Metrics::default());
    let clustered = sent.then(step, &task)?.measured(of_tiles.clone()).run(&task).await?;
    of_tiles.tasks().into_iter().for_each(|time| task.metrics().add_task(time));
    TiledDbscan::new(&task)?.merged(clustered).await.map(Data::new)
}
