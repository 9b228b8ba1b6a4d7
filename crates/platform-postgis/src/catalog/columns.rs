//! The columns of a table or a query: their types, statistics and indexes.

use kelir_core::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use kelir_core::plugin::{ColumnEstimate, Range};
use kelir_geometry::{Crs, GeometryType};
use tokio_postgres::{Client, Row};

use super::{PgResult, collation};
use crate::generate::{Shapes, Spatial, quoted};
use crate::wire::WireType;

/// The decimals kept of a `numeric` that declares none. A value with more is an error.
const DEFAULT_NUMERIC_SCALE: i8 = 24;

/// Describes each column of a table, or each column given in the parameters. Domains and one level of array
/// are resolved to the base type.
pub(super) const COLUMNS: &str = "
WITH RECURSIVE peeled AS (
  SELECT attnum, attname, attndims, atttypid AS type, atttypmod AS modifier, false AS is_array, 0 AS depth
  FROM (SELECT attnum::int8, attname, attndims::int4, atttypid, atttypmod FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
          UNION ALL SELECT position, name::name, 0, type, modifier FROM unnest($4, $5, $6) WITH ORDINALITY given(name, type, modifier, position)) own
  UNION ALL
  SELECT attnum, attname, attndims, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
    greatest(modifier, typtypmod), is_array OR typtype <> 'd', depth + 1
  FROM peeled JOIN pg_type t ON t.oid = type
  WHERE typtype = 'd' OR (typcategory = 'A' AND typname LIKE '\\_%' AND NOT is_array AND attndims < 2)
)
SELECT DISTINCT ON (attnum) p.attname::text AS name, typname::text AS type, modifier, is_array, depth > 0 AS is_derived,
  $1 = 0 OR has_column_privilege($1, attnum::int2, 'SELECT') AS may_read,
  (SELECT collname::text FROM pg_attribute a JOIN pg_collation c ON c.oid = attcollation
    WHERE attrelid = $1 AND a.attnum = p.attnum AND NOT collisdeterministic) AS loose_collation,
  $1 = 0 AND typcollation <> 0 AND EXISTS (SELECT FROM pg_collation WHERE NOT collisdeterministic) AS may_be_loose,
  CASE WHEN typname IN ('geometry', 'geography') THEN postgis_typmod_srid(modifier) END AS srid,
  CASE WHEN typname IN ('geometry', 'geography') AND modifier >= 0 THEN postgis_typmod_type(modifier) END AS shape,
  avg_width::float8, n_distinct::float8, correlation::float8, most_common_freqs::float8[] AS shares,
        CASE WHEN typcategory IN ('N', 'S', 'E') AND NOT is_array THEN most_common_vals::text::text[] END AS common,
  (SELECT ARRAY[min(at), max(at)] FROM (
    SELECT CASE WHEN is_array THEN NULL WHEN typname IN ('date', 'timestamp', 'timestamptz')
      THEN extract(epoch FROM bound::timestamptz)::float8 WHEN typname ~ '^(int[248]|float[48]|numeric)$' AND length(bound) < 99 THEN bound::float8 END
    FROM unnest(histogram_bounds::text::text[] || most_common_vals::text::text[]) AS bound) AS bounds(at)
    WHERE NOT is_array AND typcategory IN ('N', 'D')) AS range,
  ARRAY(SELECT amname::text FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am m ON m.oid = i.relam
    JOIN pg_opclass o ON o.oid = indclass[0]
    WHERE indrelid = $1 AND indkey[0] = attnum AND indisvalid AND indpred IS NULL AND opcdefault) AS indexes
FROM peeled p JOIN pg_type t ON t.oid = type
LEFT JOIN pg_stats s ON (schemaname, tablename, s.attname) = ($2, $3, p.attname)
ORDER BY attnum, depth DESC, inherited DESC";

/// A method of indexing a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexKind {
    /// Finds values and ranges.
    BTree,
    /// Finds boxes, and gives rows in the order of their distance.
    Gist,
    /// Finds boxes.
    SpGist,
    /// Rules out ranges of pages, to the extent that the table is sorted by the column.
    Brin,
}

impl IndexKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            IndexKind::BTree => "B-tree",
            IndexKind::Gist => "GiST",
            IndexKind::SpGist => "SP-GiST",
            IndexKind::Brin => "BRIN",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Column {
    /// The SQL cast to the wire type of the column's field. Empty if none is needed.
    pub(super) cast: String,
    pub(super) geometry: Option<StoredGeometry>,
    pub indexes: Vec<IndexKind>,
    /// From 0 to 1, how closely the order of the rows follows its values.
    pub sortedness: f64,
}

#[derive(Debug)]
pub(super) struct StoredGeometry {
    pub spatial: Spatial,
    pub shapes: Shapes,
}

impl Column {
    pub fn shapes(&self) -> Shapes {
        self.geometry.as_ref().map_or(Shapes::ANY, |stored| stored.shapes)
    }

    pub fn is_geography(&self) -> bool {
        self.geometry.as_ref().is_some_and(|stored| stored.spatial.is_geography)
    }
}

pub(super) async fn describe_column(client: &Client, table: &str, row: &Row) -> PgResult<(Field, Column)> {
    let name: &str = row.try_get("name")?;
    let type_name: &str = row.try_get("type")?;
    let is_array: bool = row.try_get("is_array")?;
    let indexes: Vec<&str> = row.try_get("indexes")?;
    let is_derived: bool = row.try_get("is_derived")?;
    let mut column = Column {
        cast: String::new(),
        geometry: None,
        indexes: indexes.into_iter().filter_map(index_kind).collect(),
        sortedness: row.try_get::<_, Option<f64>>("correlation")?.map_or(0.0, f64::abs),
    };
    if let (Some(mut srid), false) = (row.try_get::<_, Option<i32>>("srid")?, is_array) {
        let is_geography = type_name == "geography";
        let may_mix_srids = srid <= 0;
        if may_mix_srids && row.try_get("may_read")? {
            // A column that declares no SRID has that of its values.
            let first = format!(
                "SELECT ST_SRID({0}::geometry) FROM {table} AS given WHERE NOT ST_IsEmpty({0}::geometry) LIMIT 1",
                quoted(name)
            );
            srid = client
                .query_typed_opt(&first, &[])
                .await?
                .map(|row| row.try_get(0))
                .transpose()?
                .unwrap_or(0);
        }
        let shapes = row.try_get::<_, Option<&str>>("shape")?.map_or(Shapes::ANY, Shapes::of_declared_type);
        let spatial = Spatial { srid, may_mix_srids, is_geography, is_indexed: false };
        column.geometry = Some(StoredGeometry { spatial, shapes });
        column.cast = if is_derived { format!("::{type_name}") } else { String::new() };
        let kind = match Crs::from_srid(srid) {
            crs if is_geography => GeometryType::geography_in(crs.unwrap_or(Crs::LON_LAT)),
            crs => GeometryType::planar(crs),
        };
        return Ok((Field::new(name, DataType::BinaryView, true).with_metadata(kind.to_metadata()), column));
    }
    let item = arrow_type(type_name, row.try_get("modifier")?);
    let data_type = if is_array { DataType::new_list(item, true) } else { item };
    if let Some(wire) = WireType::of(&data_type).filter(|wire| is_derived || wire.name() != type_name) {
        column.cast = format!("::{}", wire.name());
        // A cast hides the column from its indexes.
        if type_name != "varchar" && wire.name() != type_name {
            column.indexes.clear();
        }
    }
    let mut collation: Option<String> = row.try_get("loose_collation")?;
    if row.try_get("may_be_loose")? {
        // The catalog does not hold a query's collations, but a NULL of each column has them.
        let asked = format!(
            "SELECT collname::text FROM (SELECT) one LEFT JOIN (SELECT * FROM {table} AS given LIMIT 0) nulls_of ON true \
             JOIN pg_collation c ON c.oid = pg_collation_for(nulls_of.{})::regcollation WHERE NOT collisdeterministic",
            quoted(name)
        );
        collation = client.query_typed_opt(&asked, &[]).await?.map(|row| row.try_get(0)).transpose()?;
    }
    Ok((Field::new(name, data_type, true).with_metadata(collation::metadata(collation)), column))
}

fn index_kind(method: &str) -> Option<IndexKind> {
    match method {
        "btree" => Some(IndexKind::BTree),
        "gist" => Some(IndexKind::Gist),
        "spgist" => Some(IndexKind::SpGist),
        "brin" => Some(IndexKind::Brin),
        _ => None,
    }
}

/// Any type that is not named here is read as its text.
fn arrow_type(name: &str, modifier: i32) -> DataType {
    match name {
        "bool" => DataType::Boolean,
        "int2" => DataType::Int16,
        "int4" => DataType::Int32,
        "int8" => DataType::Int64,
        "float4" => DataType::Float32,
        "float8" => DataType::Float64,
        "bytea" => DataType::Binary,
        "date" => DataType::Date32,
        "time" => DataType::Time64(TimeUnit::Microsecond),
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "timestamptz" => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
        "interval" => DataType::Interval(IntervalUnit::MonthDayNano),
        "numeric" => match ((modifier - 4) >> 16, (modifier - 4) & 0xffff) {
            (precision @ 1..=38, scale) if scale <= precision => {
                DataType::Decimal128(precision as u8, scale as i8)
            }
            (precision @ 1..=76, scale) if scale <= precision => {
                DataType::Decimal256(precision as u8, scale as i8)
            }
            _ => DataType::Decimal256(76, DEFAULT_NUMERIC_SCALE),
        },
        _ => DataType::Utf8,
    }
}

pub(super) fn estimate_column(row: &Row, field: &Field, rows: f64) -> PgResult<ColumnEstimate> {
    let mut estimate = ColumnEstimate::of_type(field.data_type());
    estimate.width = row.try_get::<_, Option<f64>>("avg_width")?.unwrap_or(estimate.width);
    // A negative count is a share of the rows.
    let distinct = row.try_get::<_, Option<f64>>("n_distinct")?.filter(|count| *count != 0.0);
    estimate.distinct = distinct.map(|count| if count < 0.0 { -count * rows } else { count });
    let common = row.try_get::<_, Option<Vec<String>>>("common")?.unwrap_or_default();
    estimate.common =
        common.into_iter().zip(row.try_get::<_, Option<Vec<f64>>>("shares")?.unwrap_or_default()).collect();
    let limits = row.try_get::<_, Option<Vec<Option<f64>>>>("range")?.unwrap_or_default();
    let range = |pair: &[Option<f64>]| {
        Some(Range { min: pair[0]?, max: pair[1]? }).filter(|range| range.width().is_finite())
    };
    estimate.ranges = limits.chunks_exact(2).map(range).collect::<Option<_>>().unwrap_or_default();
    Ok(estimate)
}
