//! The columns of a table or a query: their types, statistics and indexes.

use kelir_core::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use kelir_core::plugin::{ColumnEstimate, Range};
use kelir_geometry::{Crs, GeometryType};
use tokio_postgres::{Client, Row};

use super::Queried;
use crate::generate::quoted;
use crate::wire::WireType;

/// The decimals kept of a `numeric` that declares none. A value with more is an error.
const OPEN_NUMERIC_SCALE: i8 = 24;

/// Each column of a table, or each that is given, with the type that is left when domains and one
/// level of array are taken off.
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
  CASE WHEN typname IN ('geometry', 'geography') THEN postgis_typmod_srid(modifier) END AS srid,
  CASE WHEN typname IN ('geometry', 'geography') THEN postgis_typmod_type(modifier) END AS shape,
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
    /// Rules out stretches of pages, as far as the table is sorted by the column.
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
    /// What turns it into the wire type of its field.
    pub(super) cast: String,
    pub(super) geometry: Option<StoredGeometry>,
    pub indexes: Vec<IndexKind>,
    /// From 0 to 1, how closely the order of the rows follows its values.
    pub sortedness: f64,
}

#[derive(Debug)]
pub(super) struct StoredGeometry {
    pub srid: i32,
    pub is_geography: bool,
    pub allows_collections: bool,
}

impl Column {
    pub fn allows_collections(&self) -> bool {
        self.geometry.as_ref().is_none_or(|stored| stored.allows_collections)
    }

    pub fn is_geography(&self) -> bool {
        self.geometry.as_ref().is_some_and(|stored| stored.is_geography)
    }
}

pub(super) async fn describe_column(client: &Client, table: &str, row: &Row) -> Queried<(Field, Column)> {
    let (name, type_name, is_array): (&str, &str, bool) =
        (row.try_get("name")?, row.try_get("type")?, row.try_get("is_array")?);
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
        if srid <= 0 {
            // A column that declares no SRID has that of its values.
            let first = format!(
                "SELECT ST_SRID({0}::geometry) FROM {table} AS given WHERE {0} IS NOT NULL LIMIT 1",
                quoted(name)
            );
            srid = client
                .query_typed_opt(&first, &[])
                .await?
                .map(|row| row.try_get(0))
                .transpose()?
                .unwrap_or(0);
        }
        let allows_collections =
            row.try_get::<_, Option<&str>>("shape")?.is_none_or(|shape| shape.starts_with("Geometry"));
        column.geometry = Some(StoredGeometry { srid, is_geography, allows_collections });
        column.cast = if is_derived { format!("::{type_name}") } else { String::new() };
        let kind =
            if is_geography { GeometryType::geography() } else { GeometryType::planar(Crs::from_srid(srid)) };
        return Ok((Field::new(name, DataType::BinaryView, true).with_metadata(kind.to_metadata()), column));
    }
    let item = arrow_type(type_name, row.try_get("modifier")?);
    let data_type = if is_array { DataType::new_list(item, true) } else { item };
    if let Some(wire) = WireType::of(&data_type).filter(|wire| is_derived || wire.name() != type_name) {
        column.cast = format!("::{}", wire.name());
        // A cast hides the column from its indexes.
        column.indexes.retain(|_| type_name == "varchar" || wire.name() == type_name);
    }
    Ok((Field::new(name, data_type, true), column))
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
            _ => DataType::Decimal256(76, OPEN_NUMERIC_SCALE),
        },
        _ => DataType::Utf8,
    }
}

pub(super) fn estimate_column(row: &Row, field: &Field, rows: f64) -> Queried<ColumnEstimate> {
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
