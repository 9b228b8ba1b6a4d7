//! A live layer as a table, and its snapshots.
//!
//! Taking a snapshot copies nothing. While one exists, each update saves the feature that it replaces in the
//! snapshot's undo log.

use std::fmt;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{BATCH_ROWS, Batches, Estimate, Range, SAMPLE_ROWS, Source, Workers, async_trait};
use kelir_geometry::Bounds;

use super::LiveLayer;
use super::state::{State, Undo};
use crate::{Columns, Feature, Kind};

/// Bounds how long a scan blocks updates.
const MAX_SLOTS_PER_LOCK: usize = 1024;

#[derive(Clone)]
enum Rows {
    /// Whatever it holds when a query starts.
    Live,
    Snapshot {
        undo: Arc<Undo>,
        slots: u32,
    },
    /// What an index has found at a moment.
    Found(Arc<[Arc<Feature>]>),
}

#[derive(Clone)]
pub(super) struct LayerTable {
    layer: LiveLayer,
    name: String,
    columns: Arc<Columns>,
    schema: SchemaRef,
    rows: Rows,
    count: usize,
    extent: Bounds,
}

impl fmt::Debug for LayerTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl LayerTable {
    pub fn new(layer: LiveLayer, name: &str) -> Self {
        let (columns, count, extent) =
            layer.read(|state| (Arc::new(state.options.columns.clone()), state.count, state.extent));
        Self {
            layer,
            name: name.to_owned(),
            schema: columns.schema(),
            columns,
            rows: Rows::Live,
            count,
            extent,
        }
    }

    fn to_snapshot(&self) -> Result<Self> {
        if !matches!(self.rows, Rows::Live) {
            return Ok(self.clone());
        }
        self.layer.0.fault.lock().clone().map_or(Ok(()), Err)?;
        Ok(self.layer.update(|state, changes| {
            state.expire(changes);
            let undo = Arc::default();
            state.snapshots.retain(|earlier| earlier.strong_count() > 0);
            state.snapshots.push(Arc::downgrade(&undo));
            Self {
                rows: Rows::Snapshot { undo, slots: state.slots() },
                count: state.count,
                extent: state.extent,
                ..self.clone()
            }
        }))
    }

    fn positions(&self) -> usize {
        match &self.rows {
            Rows::Live => 0,
            Rows::Snapshot { slots, .. } => *slots as usize,
            Rows::Found(features) => features.len(),
        }
    }

    fn features(&self, positions: &[usize]) -> Vec<Arc<Feature>> {
        let mut features = Vec::with_capacity(positions.len());
        for some in positions.chunks(MAX_SLOTS_PER_LOCK) {
            match &self.rows {
                Rows::Live => {}
                Rows::Found(found) => features.extend(some.iter().map(|&i| found[i].clone())),
                Rows::Snapshot { undo, .. } => {
                    let state = self.layer.0.state.read();
                    let undo = undo.lock();
                    let then =
                        |slot: u32| undo.get(&slot).map_or(state.feature(slot), Option::as_ref).cloned();
                    features.extend(some.iter().filter_map(|&slot| then(slot as u32)));
                }
            }
        }
        features
    }

    /// The features in the slots that `search` gives now, and all that have changed since the moment.
    fn found(&self, search: impl FnOnce(&State) -> Option<Vec<u32>>) -> Option<Arc<dyn Source>> {
        let Rows::Snapshot { undo, .. } = &self.rows else { return None };
        let state = self.layer.0.state.read();
        let undo = undo.lock();
        let mut slots = search(&state).filter(|slots| slots.len() <= self.count.div_ceil(2))?;
        slots.sort_unstable();
        slots.dedup();
        let unchanged =
            slots.iter().filter(|slot| !undo.contains_key(*slot)).filter_map(|&slot| state.feature(slot));
        let features: Arc<[_]> = unchanged.chain(undo.values().flatten()).cloned().collect();
        Some(Arc::new(Self { count: features.len(), rows: Rows::Found(features), ..self.clone() }))
    }
}

#[async_trait]
impl Source for LayerTable {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        let is_live = matches!(self.rows, Rows::Live);
        let mut estimate =
            Estimate::of_schema(if is_live { self.layer.count() } else { self.count } as f64, &self.schema);
        estimate.exact = !is_live;
        estimate.columns[0].distinct = Some(estimate.rows);
        let Bounds { min, max } = self.extent;
        if self.extent.width().is_finite() && self.extent.height().is_finite() {
            estimate.columns[self.columns.geometry_column()].ranges =
                vec![Range { min: min.x, max: max.x }, Range { min: min.y, max: max.y }];
        }
        estimate
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        vec![
            ("format", "a live layer".into()),
            ("index", format!("{:?}", self.layer.0.state.read().options.index)),
        ]
    }

    fn snapshot(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(Some(Arc::new(self.to_snapshot()?)))
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let table = Arc::new(self.to_snapshot()?);
        let schema = Arc::new(self.schema.project(columns)?);
        let part = |start: usize| {
            let table = table.clone();
            let schema = schema.clone();
            let columns = columns.to_vec();
            Box::new(std::iter::once_with(move || {
                let positions = Vec::from_iter(start..table.positions().min(start + BATCH_ROWS));
                table.columns.batch(&table.features(&positions), &columns, &schema)
            })) as Batches
        };
        Ok((0..table.positions()).step_by(BATCH_ROWS).map(part).collect())
    }

    fn has_index(&self, column: usize) -> bool {
        let is_indexed = |(property, _)| self.layer.0.state.read().index_on(property).is_some();
        column == 0
            || column == self.columns.geometry_column()
            || self.columns.property_at(column).is_some_and(is_indexed)
    }

    fn search(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        self.found(|state| {
            let mut slots = Vec::new();
            for sides in boxes {
                match (&sides[..], self.columns.property_at(column)) {
                    ([x, y], None) if column == self.columns.geometry_column() => state
                        .spatial
                        .search(&Bounds::new(x.min, y.min, x.max, y.max), |slot| slots.push(slot)),
                    ([range], Some((property, Kind::Integer | Kind::Float | Kind::Time))) => {
                        slots.extend(state.index_on(property)?.between(range))
                    }
                    _ => return None,
                }
            }
            Some(slots)
        })
    }

    fn search_texts(&self, column: usize, texts: &[&str]) -> Option<Arc<dyn Source>> {
        self.found(|state| match self.columns.property_at(column) {
            None if column == 0 => Some(texts.iter().filter_map(|id| state.slot_of(id)).collect()),
            Some((property, Kind::Text)) => {
                let index = state.index_on(property)?;
                Some(texts.iter().flat_map(|text| index.with_text(text)).collect())
            }
            _ => None,
        })
    }

    async fn sample(&self, columns: &[usize], _: &Workers) -> Result<Estimate> {
        let table = self.to_snapshot()?;
        let positions: Vec<_> =
            (0..table.positions()).step_by(table.positions().div_ceil(SAMPLE_ROWS).max(1)).collect();
        let batch = self.columns.batch(
            &table.features(&positions),
            columns,
            &Arc::new(self.schema.project(columns)?),
        )?;
        table.estimate().with_sample(columns, &[batch])
    }
}
