//! A join of two sides on disk, one tile at a time.

use std::sync::Arc;

use futures::{StreamExt, stream};
use kelir_core::Result;
use kelir_core::plugin::{BATCH_ROWS, BatchStream, Chunk, Counter, Spill, Stored, Task, later};
use kelir_geometry::join::Condition;

use super::disk::{Disk, blocks, held_by, read_block};
use super::nearest;
use super::placer::{Placement, Placer, Route};
use crate::execution::bounded_join::probed;
use crate::execution::join::JoinRunner;
use crate::execution::{OutputParts, held_bytes};
use crate::operators::{JoinSide, SpatialJoin};

/// More tiles at once would be written in pieces that are too small.
const MAX_TILES: usize = 64;

/// Up to this many times the room, reading a tile's visitors again is cheaper than cutting it.
const MAX_BLOCKS: f64 = 3.0;

/// One run over the tiles. The side at home is the indexed one.
#[derive(Clone)]
pub(super) struct Run {
    pub runner: Arc<JoinRunner>,
    pub home: Arc<Placer>,
    pub visitors: Arc<Placer>,
    pub tiles: Counter,
}

pub(crate) struct TiledJoin {
    build_side: JoinSide,
    parts: OutputParts,
    runs: Vec<Run>,
    spill: Spill,
}

impl TiledJoin {
    pub fn new(task: &Task, build_side: JoinSide, parts: OutputParts) -> Result<Self> {
        let join = task.operator::<SpatialJoin>()?;
        let placer = |side: JoinSide| {
            Placement::of_join(join, side)?.compile(task.evaluator(), join.inputs[side as usize].schema())
        };
        let run = |(home, parts): (JoinSide, OutputParts)| {
            let runner = JoinRunner::new(task, home, parts)?;
            let tiles = task.metrics().counter("tiles");
            Ok(Run { runner, home: placer(home)?, visitors: placer(home.other())?, tiles })
        };
        let runs = if join.indexable_sides().len() == 1 {
            vec![(build_side, parts)]
        } else {
            parts.by_tiles(build_side)
        };
        Ok(Self {
            build_side,
            parts,
            runs: runs.into_iter().map(run).collect::<Result<_>>()?,
            spill: task.spill(),
        })
    }

    pub fn run(&self, build_side: Stored, probes: Stored) -> BatchStream {
        let disk = Disk::new(&self.spill);
        let gives_unpaired_neighbours = self.parts.unpaired_rows[self.build_side as usize];
        let mut sides = [build_side, probes];
        sides.rotate_left(self.build_side as usize);
        let start = |run: &Run| {
            let home_side = run.runner.build_side;
            let home = sides[home_side as usize].clone();
            let visitors = sides[home_side.other() as usize].clone();
            match run.runner.condition {
                Condition::Nearest { .. } => {
                    nearest::join(run.clone(), disk.clone(), [home, visitors], gives_unpaired_neighbours)
                }
                _ => run.clone().join(disk.clone(), home, visitors, usize::MAX),
            }
        };
        stream::iter(self.runs.iter().map(start).collect::<Vec<_>>()).flatten().boxed()
    }
}

impl Run {
    /// `rows_before` is the number of home rows before the last cut.
    fn join(self, disk: Disk, home: Stored, visitors: Stored, rows_before: usize) -> BatchStream {
        let is_cut_in_vain = home.rows() > rows_before / 10 * 9;
        let max_bytes = if rows_before == usize::MAX { 1.0 } else { MAX_BLOCKS } * disk.room();
        if is_cut_in_vain || held_by(home.chunks()) <= max_bytes {
            return self.by_blocks(disk, &home, visitors);
        }
        later(async move {
            let tiling = disk.plan(&home, &self.home, disk.tiles_for(&home, 1.0).min(MAX_TILES)).await?;
            let rows = home.rows();
            let (homes, tiling) = disk.distribute(home, &self.home, &tiling, Some(Route::Home)).await?;
            let (visitors, _) =
                disk.distribute(visitors, &self.visitors, &tiling, Some(Route::Visit)).await?;
            let each = move |(home, visitors)| self.clone().join(disk.clone(), home, visitors, rows);
            Ok(stream::iter(homes.into_iter().zip(visitors)).flat_map(each).boxed())
        })
    }

    /// Rows that no cut can tell apart, such as a million equal points, are indexed a block at a time,
    /// and all visitors pass each block.
    fn by_blocks(self, disk: Disk, home: &Stored, visitors: Stored) -> BatchStream {
        self.tiles.add(usize::from(home.rows() > 0));
        let all = blocks(home.chunks(), disk.room());
        let each = move |block: Vec<Chunk>| {
            let runner = self.runner.clone();
            let disk = disk.clone();
            let visitors = visitors.clone();
            later(async move {
                let workers = disk.spill.workers().clone();
                let side = workers.run(move || runner.index(&block, None)).await?;
                let groups =
                    blocks(visitors.chunks(), held_bytes(BATCH_ROWS as f64, 0.0).min(disk.room() / 8.0));
                let read = move |group: Vec<Chunk>| disk.spill.workers().run(move || read_block(&group));
                Ok(probed(side, stream::iter(groups).map(read).buffer_unordered(2).boxed(), &workers))
            })
        };
        stream::iter(all).flat_map(each).boxed()
    }
}
