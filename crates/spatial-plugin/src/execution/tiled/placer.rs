//! Sending the rows of one side to their tiles.

use std::sync::Arc;

use kelir_core::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt8Array, UInt32Array};
use kelir_core::arrow::compute::{cast, take_record_batch};
use kelir_core::arrow::datatypes::{DataType, Field, Float64Type, Schema};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Evaluator, batch_of, evaluate};
use kelir_core::{Error, Expr, Result, lit};
use kelir_geometry::tiling::{Footprint, Tiling};
use kelir_geometry::{Bounds, Layer};

use crate::data_error;
use crate::execution::tested_geometry;
use crate::operators::{Dbscan, JoinSide, SpatialJoin, SpatialRelation};
use crate::wkb_column::layer;

/// What decides where a row goes.
#[derive(Clone)]
pub(crate) struct Placement {
    pub geometry: Expr,
    pub reach: Expr,
    pub footprint: Footprint,
}

impl Placement {
    pub fn of_join(join: &SpatialJoin, side: JoinSide) -> Result<Self> {
        let condition = join
            .indexable(join.predicate())
            .ok_or_else(|| Error::internal("a spatial join has no spatial condition"))?;
        let reaches = if let SpatialRelation::WithinDistance { limit, .. } = &condition.relation {
            join.reaches(limit)
        } else {
            None
        };
        Ok(Self {
            reach: reaches.map_or(lit(0.0), |reaches| reaches[side as usize].clone()),
            footprint: Footprint::for_condition(condition.relation.condition()),
            geometry: tested_geometry(join, side)?,
        })
    }

    /// The rows meet each other, so each end brings half the distance.
    pub fn of_dbscan(cluster: &Dbscan) -> Self {
        let geometry = cluster.geometry.clone();
        let reach = lit(cluster.eps() / 2.0);
        Self { geometry, reach, footprint: Footprint::Reach(cluster.metric) }
    }

    pub fn compile(&self, evaluator: &Evaluator, schema: &DFSchema) -> Result<Arc<Placer>> {
        let geometry = evaluator.compile(&self.geometry, schema)?;
        let reach = evaluator.compile(&self.reach, schema)?;
        Ok(Arc::new(Placer { geometry, reach, footprint: self.footprint }))
    }
}

/// To which tiles a row goes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Route {
    Home,
    /// Each whose extent it meets.
    Visit,
    /// Both, with its [`TileRole`] in each as one more column.
    HomeAndAround,
}

/// What a row is to one tile of a clustering.
pub(super) struct TileRole;

impl TileRole {
    /// At home, and in no other tile.
    pub const INNER: u8 = 0;
    /// At home, and copied to others.
    pub const SHARED: u8 = 1;
    pub const COPY: u8 = 2;
}

/// `batch` with more columns at its end.
pub(crate) fn with_columns(
    batch: &RecordBatch,
    more: impl IntoIterator<Item = ArrayRef>,
) -> Result<RecordBatch> {
    let mut fields = batch.schema_ref().fields().to_vec();
    let mut columns = batch.columns().to_vec();
    for column in more {
        fields.push(Arc::new(Field::new(format!("#{}", fields.len()), column.data_type().clone(), true)));
        columns.push(column);
    }
    batch_of(&Arc::new(Schema::new(fields)), columns, batch.num_rows())
}

/// `batch` without its last `count` columns.
pub(crate) fn without_columns(batch: &RecordBatch, count: usize) -> Result<RecordBatch> {
    Ok(batch.project(&Vec::from_iter(0..batch.num_columns().saturating_sub(count)))?)
}

pub(crate) struct Placer {
    geometry: PhysicalExprRef,
    reach: PhysicalExprRef,
    pub(super) footprint: Footprint,
}

impl Placer {
    pub(super) fn layer(&self, batch: &RecordBatch) -> Result<Layer> {
        layer(&evaluate(&self.geometry, batch)?)
    }

    pub(super) fn footprints_of(&self, layer: &Layer, batch: &RecordBatch) -> Result<Vec<Bounds>> {
        let reaches = cast(&evaluate(&self.reach, batch)?, &DataType::Float64)?;
        let reaches = reaches.as_primitive::<Float64Type>();
        let reach = |row| if reaches.is_valid(row) { reaches.value(row) } else { f64::NAN };
        self.footprint.of(layer, reach).map_err(data_error)
    }

    pub fn footprints(&self, batch: &RecordBatch) -> Result<Vec<Bounds>> {
        self.footprints_of(&self.layer(batch)?, batch)
    }

    /// For each tile, the box around those `footprints` that are at home in it.
    pub fn extents(tiling: &Tiling, footprints: &[Bounds]) -> Vec<Bounds> {
        let mut extents = vec![Bounds::EMPTY; tiling.tiles()];
        for footprint in footprints {
            let extent = &mut extents[tiling.home_of(footprint)];
            *extent = extent.union(footprint);
        }
        extents
    }

    /// The rows of `batch` for each tile that gets any, taken as they are asked for.
    /// A row that is nowhere can be at home anywhere, so those are spread evenly.
    pub fn split(
        batch: RecordBatch,
        footprints: &[Bounds],
        tiling: &Tiling,
        route: Route,
    ) -> impl Iterator<Item = Result<(usize, RecordBatch)>> + Send + use<> {
        let mut tiles = vec![(Vec::new(), Vec::new()); tiling.tiles()];
        for (row, footprint) in (0u32..).zip(footprints) {
            let home = || {
                if footprint.is_empty() { row as usize % tiling.tiles() } else { tiling.home_of(footprint) }
            };
            match route {
                Route::Home => tiles[home()].0.push(row),
                Route::Visit => tiling.each_visited(footprint, |tile| tiles[tile].0.push(row)),
                Route::HomeAndAround => {
                    let home = home();
                    let mut role = TileRole::INNER;
                    tiling.each_visited(footprint, |tile| {
                        if tile != home {
                            role = TileRole::SHARED;
                            tiles[tile].0.push(row);
                            tiles[tile].1.push(TileRole::COPY);
                        }
                    });
                    tiles[home].0.push(row);
                    tiles[home].1.push(role);
                }
            }
        }
        let filled = tiles.into_iter().enumerate().filter(|(_, (rows, _))| !rows.is_empty());
        filled.map(move |(tile, (rows, roles))| {
            let taken = take_record_batch(&batch, &UInt32Array::from(rows))?;
            Ok((
                tile,
                if roles.is_empty() {
                    taken
                } else {
                    with_columns(&taken, [Arc::new(UInt8Array::from(roles)) as _])?
                },
            ))
        })
    }
}
