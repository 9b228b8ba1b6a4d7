//! Tiles on this machine's disk.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::compute::concat_batches;
use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::{Chunk, Reservation, Spill, Stored, conform};
use kelir_core::{Error, Result};
use kelir_geometry::Bounds;
use kelir_geometry::tiling::Tiling;

use super::placer::{Placer, Route};
use super::sampler::Sampler;
use crate::execution::held_bytes;

const SAMPLED_CHUNKS: usize = 256;
const SAMPLED_PER_TILE: usize = 256;

/// A tile is planned to fill this much of the room, since the sample is only a sample.
const FILL: f64 = 0.8;

/// The disk, and the memory that one operator has for its tiles.
#[derive(Clone)]
pub(super) struct Disk {
    pub spill: Spill,
    room: Arc<Reservation>,
}

pub(super) fn held_by(chunks: &[Chunk]) -> f64 {
    let sum = |of: fn(&Chunk) -> usize| chunks.iter().map(of).sum::<usize>() as f64;
    held_bytes(sum(Chunk::rows), sum(Chunk::bytes))
}

/// Runs of `chunks` that each take at most `max_bytes` bytes in an index, unless they are one chunk.
pub(super) fn blocks(chunks: &[Chunk], max_bytes: f64) -> Vec<Vec<Chunk>> {
    let mut all: Vec<Vec<Chunk>> = Vec::new();
    let mut size = f64::INFINITY;
    for chunk in chunks.iter().filter(|chunk| chunk.rows() > 0) {
        let own = held_by(std::slice::from_ref(chunk));
        size += own;
        match all.last_mut() {
            Some(block) if size <= max_bytes => block.push(chunk.clone()),
            _ => {
                all.push(vec![chunk.clone()]);
                size = own;
            }
        }
    }
    all
}

/// The rows of a block as one batch. Call it on the workers.
pub(super) fn read_block(block: &[Chunk]) -> Result<RecordBatch> {
    let batches = block.iter().map(Chunk::read).collect::<Result<Vec<_>>>()?;
    joined(batches)
}

/// One batch for several, of which there must be at least one. Their names and metadata may differ.
pub(super) fn joined(batches: Vec<RecordBatch>) -> Result<RecordBatch> {
    let first = batches.first().ok_or_else(|| Error::internal("a block has no rows"))?;
    let fields = first.schema_ref().fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let alike = batches.into_iter().map(|batch| conform(batch, &schema)).collect::<Result<Vec<_>>>()?;
    Ok(concat_batches(&schema, &alike)?)
}

impl Disk {
    pub fn new(spill: &Spill) -> Self {
        Self { spill: spill.clone(), room: Arc::new(spill.memory().claim()) }
    }

    pub fn room(&self) -> f64 {
        self.room.bytes() as f64
    }

    /// How many tiles it takes for each to fit `times` over.
    pub fn tiles_for(&self, rows: &Stored, times: f64) -> usize {
        (times * held_by(rows.chunks()) / (FILL * self.room())).ceil().max(1.0) as usize
    }

    /// Empty tiles that would share out the memory of `rows` evenly.
    pub async fn plan(&self, rows: &Stored, placer: &Arc<Placer>, tiles: usize) -> Result<Tiling> {
        let step = rows.chunks().len().div_ceil(SAMPLED_CHUNKS.max(4 * tiles)).max(1);
        let chunks: Vec<_> = rows.chunks().iter().step_by(step).cloned().collect();
        let mut sampler = Sampler::new(placer.clone(), (SAMPLED_PER_TILE * tiles).min(1 << 16));
        let plan = move || {
            chunks.iter().try_for_each(|chunk| sampler.add(&chunk.read()?))?;
            Ok(Tiling::new(
                sampler.finish().into_iter().map(|row| (row.footprint, row.bytes)).collect(),
                tiles,
            ))
        };
        self.spill.workers().run(plan).await
    }

    /// Writes `rows` to their tiles, or with no `route` only looks at them. Returns the tiles, and the
    /// tiling with extents that hold these rows too.
    pub async fn distribute(
        &self,
        rows: Stored,
        placer: &Arc<Placer>,
        tiling: &Tiling,
        route: Option<Route>,
    ) -> Result<(Vec<Stored>, Tiling)> {
        let workers = self.spill.workers().clone();
        let file = self.spill.file()?;
        // Many batches at once, or each tile would get only a few rows at a time.
        let groups = blocks(rows.chunks(), self.room() / (2 * workers.threads()) as f64);
        drop(rows);
        let placer = placer.clone();
        let shared = Arc::new(tiling.clone());
        let at_once = workers.threads();
        let send = move |group: Vec<Chunk>| {
            let placer = placer.clone();
            let tiling = shared.clone();
            let file = file.clone();
            workers.run(move || {
                let batch = read_block(&group)?;
                let footprints = placer.footprints(&batch)?;
                let write = |part: Result<(usize, RecordBatch)>| {
                    part.and_then(|(tile, rows)| Ok((tile, Chunk::write(&rows, &file)?)))
                };
                let parts = route.map(|route| Placer::split(batch, &footprints, &tiling, route));
                let written = parts.into_iter().flatten().map(write).collect::<Result<Vec<_>>>()?;
                let is_home = route != Some(Route::Visit);
                Ok((
                    written,
                    if is_home { Placer::extents(&tiling, &footprints) } else { Vec::<Bounds>::new() },
                ))
            })
        };
        let mut sent = stream::iter(groups).map(send).buffer_unordered(at_once).boxed();
        let mut tiles = vec![Vec::new(); tiling.tiles()];
        let mut tiling = tiling.clone();
        while let Some((written, extents)) = sent.try_next().await? {
            written.into_iter().for_each(|(tile, chunk)| tiles[tile].push(chunk));
            extents.iter().enumerate().for_each(|(tile, extent)| tiling.extend(tile, extent));
        }
        Ok((tiles.into_iter().map(Stored::from).collect(), tiling))
    }
}
