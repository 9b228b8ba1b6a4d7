//! Joining the clusters that tiles have found. Only a core row joins two.
//!
//! A row is known from tile to tile by its geometry and keys. Rows that agree in those are at home in
//! the same tile and are core or not alike, so they need no numbers.

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::array::{AsArray, BooleanArray, RecordBatch, UInt8Array, UInt64Array};
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::arrow::datatypes::{UInt8Type, UInt64Type};
use kelir_core::plugin::{Batches, KeyNumbers, Memory, Stored};

use super::placer::without_columns;
use crate::execution::dbscan::DbscanRunner;

const BORDERS: &str = "what DBSCAN knows of its clusters and the borders of its tiles";

/// What a row of a tile's output is.
pub(super) struct RowStatus;

impl RowStatus {
    /// The tile's own, and in no other.
    pub const INNER: u8 = 0;
    /// Its own, copied to others, and not core.
    pub const SHARED: u8 = 1;
    pub const SHARED_CORE: u8 = 2;
    /// Another tile's, and near a core row of this cluster. A link is not a row of the result.
    pub const LINK: u8 = 3;
}

/// A tile in the high half, and its own number for a cluster in the low.
type Name = u64;

fn clusters(batch: &RecordBatch) -> &UInt64Array {
    batch.column(batch.num_columns() - 2).as_primitive::<UInt64Type>()
}

fn statuses(batch: &RecordBatch) -> &UInt8Array {
    batch.column(batch.num_columns() - 1).as_primitive::<UInt8Type>()
}

fn rows_where(batch: &RecordBatch, wanted: impl Fn(u8) -> bool) -> Result<RecordBatch> {
    Ok(filter_record_batch(batch, &BooleanArray::from_unary(statuses(batch), wanted))?)
}

#[derive(Default)]
struct Borders {
    rows: Option<KeyNumbers>,
    /// For each of those rows, its cluster at home if it is core.
    cores: Vec<Option<Name>>,
    links: Vec<(usize, Name)>,
    parents: HashMap<Name, Name>,
}

impl Borders {
    fn numbers(&mut self, runner: &DbscanRunner, batch: &RecordBatch) -> Result<Vec<usize>> {
        let identity = runner.identity(batch)?;
        let rows = match &mut self.rows {
            Some(rows) => rows,
            none => none.insert(KeyNumbers::new(identity.iter().map(|column| column.data_type().clone()))?),
        };
        let numbers = rows.add(&identity)?;
        self.cores.resize(rows.count(), None);
        Ok(numbers)
    }

    fn add(&mut self, runner: &DbscanRunner, batch: &RecordBatch) -> Result<()> {
        let shared = rows_where(batch, |status| status >= RowStatus::SHARED_CORE)?;
        let numbers = self.numbers(runner, &shared)?;
        for ((row, cluster), status) in
            numbers.into_iter().zip(clusters(&shared)).zip(statuses(&shared).values())
        {
            match *status {
                RowStatus::LINK => self.links.extend(cluster.map(|cluster| (row, cluster))),
                _ => self.cores[row] = cluster,
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.rows.as_ref().map_or(0, KeyNumbers::bytes)
            + 32 * (self.cores.len() + self.links.len() + self.parents.len())
    }

    fn root(&mut self, mut name: Name) -> Name {
        while let Some(&parent) = self.parents.get(&name) {
            if let Some(&further) = self.parents.get(&parent) {
                self.parents.insert(name, further);
            }
            name = parent;
        }
        name
    }

    /// Merges through the core rows, and returns a cluster for each other row that has a link.
    fn settle(&mut self) -> HashMap<usize, Name> {
        let mut adopted = HashMap::new();
        for (row, linked) in std::mem::take(&mut self.links) {
            match self.cores[row].map(|own| (self.root(own), self.root(linked))) {
                Some((a, b)) if a == b => {}
                Some((a, b)) => _ = self.parents.insert(a.max(b), a.min(b)),
                None => _ = adopted.insert(row, linked),
            }
        }
        adopted
    }
}

/// The result's rows, from the output of all `tiles`. Call it on the workers.
pub(super) fn merge(runner: Arc<DbscanRunner>, tiles: Stored, memory: &Memory) -> Result<Batches> {
    let mut borders = Borders::default();
    let mut reserved = memory.reservation();
    for chunk in tiles.chunks() {
        borders.add(&runner, &chunk.read()?)?;
        reserved.grow_to(borders.bytes(), BORDERS)?;
    }
    let adopted = borders.settle();
    let mut numbers = HashMap::<Name, u32>::new();
    let count = tiles.chunks().len();
    // The clusters of each group of PARTITION BY are numbered from 0.
    let mut known = None;
    let mut taken = HashMap::<usize, u32>::new();
    let labelled = move |i: usize| {
        let own = rows_where(&tiles.chunks()[i].read()?, |status| status != RowStatus::LINK)?;
        let is_stray =
            |(cluster, status): (Option<Name>, &u8)| cluster.is_none() && *status == RowStatus::SHARED;
        let strays: Vec<bool> = clusters(&own).iter().zip(statuses(&own).values()).map(is_stray).collect();
        let mut stray_rows =
            borders.numbers(&runner, &filter_record_batch(&own, &strays.clone().into())?)?.into_iter();
        let groups = runner.groups(&own, &mut known)?;
        let label = |((cluster, is_stray), group): ((Option<Name>, bool), usize)| {
            let name = if is_stray { adopted.get(&stray_rows.next()?).copied() } else { cluster }?;
            let next = || *taken.entry(group).and_modify(|last| *last += 1).or_insert(0);
            Some(*numbers.entry(borders.root(name)).or_insert_with(next))
        };
        let batch = runner
            .labelled(&without_columns(&own, 2)?, clusters(&own).iter().zip(strays).zip(groups).map(label))?;
        let keys = known.as_ref().map_or(0, KeyNumbers::bytes);
        reserved.grow_to(borders.bytes() + keys + 32 * (numbers.len() + taken.len()), BORDERS)?;
        Ok(batch)
    };
    Ok(Box::new((0..count).map(labelled)))
}
