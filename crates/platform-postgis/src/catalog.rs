//! A table's columns, size and indexes, from the server's catalog.

use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, IntervalUnit, Schema, SchemaRef, TimeUnit};
use kelir_core::plugin::{Batches, Catalog, ColumnEstimate, Estimate, Platform, Range, Source, async_trait};
use kelir_core::{Error, PlatformId, Result};
use kelir_geometry::{Crs, GeometryType};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use crate::PostGis;
use crate::generate::{Relation, Sql, Value, quoted};
use crate::wire::WireType;

/// The decimals kept of a `numeric` that declares none. A value with more is an error.
const OPEN_NUMERIC_SCALE: i8 = 24;

/// An exact spelling wins over one that differs in case.
const FIND: &str = "
SELECT c.oid, n.nspname::text, c.relname::text, coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0)::float8
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND lower(c.relname) = lower($2)
  AND CASE WHEN $1 IS NULL THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower($1) END
ORDER BY c.relname <> $2, n.nspname <> $1 LIMIT 1";

/// Each column with the type that is left when domains and one level of array are taken off.
const COLUMNS: &str = "
WITH RECURSIVE peeled AS (
  SELECT attnum, attname, attndims, atttypid AS type, atttypmod AS modifier, false AS is_array, 0 AS depth
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, attname, attndims, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
    greatest(modifier, typtypmod), is_array OR typtype <> 'd', depth + 1
  FROM peeled JOIN pg_type t ON t.oid = type
  WHERE typtype = 'd' OR (typcategory = 'A' AND typname LIKE '\\_%' AND NOT is_array AND attndims < 2)
)
SELECT DISTINCT ON (attnum) p.attname::text AS name, typname::text AS type, modifier, is_array, depth > 0 AS is_derived,
  CASE WHEN typname IN ('geometry', 'geography') THEN postgis_typmod_srid(modifier) END AS srid,
  CASE WHEN typname IN ('geometry', 'geography') THEN postgis_typmod_type(modifier) END AS shape,
  avg_width::float8, n_distinct::float8,
  (SELECT ARRAY[min(at), max(at)] FROM (
    SELECT CASE WHEN is_array THEN NULL WHEN typname IN ('date', 'timestamp', 'timestamptz')
      THEN extract(epoch FROM bound::timestamptz)::float8 WHEN typname ~ '^(int[248]|float[48]|numeric)$' THEN bound::float8 END
    FROM unnest(histogram_bounds::text::text[] || most_common_vals::text::text[]) AS bound) AS bounds(at)
    WHERE NOT is_array AND typcategory IN ('N', 'D')) AS range,
  CASE WHEN typname = 'geometry' AND depth = 0 AND avg_width IS NOT NULL THEN
    (SELECT ARRAY[ST_XMin(e), ST_XMax(e), ST_YMin(e), ST_YMax(e)] FROM ST_EstimatedExtent($2, $3, p.attname::text, NOT inherited) e)
  END AS extent,
  ARRAY(SELECT amname::text FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am m ON m.oid = i.relam
    JOIN pg_opclass o ON o.oid = indclass[0]
    WHERE indrelid = $1 AND indkey[0] = attnum AND indisvalid AND indpred IS NULL AND opcdefault) AS indexes
FROM peeled p JOIN pg_type t ON t.oid = type
LEFT JOIN pg_stats s ON (schemaname, tablename, s.attname) = ($2, $3, p.attname)
ORDER BY attnum, depth DESC, inherited DESC";

/// A table or view on a server. Only that server can scan it.
#[derive(Debug)]
pub(crate) struct Table {
    pub platform: PlatformId,
    label: String,
    /// Its quoted, qualified name.
    name: String,
    schema: SchemaRef,
    pub columns: Vec<Column>,
    estimate: Estimate,
}

#[derive(Debug)]
pub(crate) struct Column {
    /// What turns it into the wire type of its field.
    cast: String,
    geometry: Option<StoredGeometry>,
    pub has_btree: bool,
    pub has_spatial_index: bool,
}

#[derive(Debug)]
struct StoredGeometry {
    srid: i32,
    is_geography: bool,
    allows_collections: bool,
}

impl Column {
    pub fn is_geography(&self) -> bool {
        self.geometry.as_ref().is_some_and(|stored| stored.is_geography)
    }
}

impl Table {
    pub fn scan(&self, columns: &[usize]) -> Relation {
        let alias = Sql::alias();
        let value = |&i: &usize| {
            let column = &self.columns[i];
            let sql = Sql::fill(
                "{0}.{1}",
                &[&alias, &Sql::text(quoted(self.schema.field(i).name()) + &column.cast)],
            );
            match &column.geometry {
                Some(stored) => Value::stored(
                    sql,
                    stored.srid,
                    stored.is_geography,
                    stored.allows_collections,
                    column.has_spatial_index,
                ),
                None => Value::plain(sql),
            }
        };
        Relation::new(
            Sql::fill("{0} {1}", &[&Sql::text(&self.name), &alias]),
            columns.iter().map(value).collect(),
        )
    }
}

impl Source for Table {
    fn name(&self) -> String {
        self.label.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn is_readable(&self) -> bool {
        false
    }

    fn read(&self, _: &[usize]) -> Result<Vec<Batches>> {
        Err(Error::internal(format!("{} can be scanned only by its server", self.label)))
    }
}

#[async_trait]
impl Catalog for PostGis {
    async fn open(&self, names: &[&str]) -> Result<Arc<dyn Source>> {
        let connection = self.server.connection().await?;
        let table =
            self.describe(connection.client()?, names).await.map_err(|error| self.server.failed(&error))?;
        connection.release();
        let missing = || {
            Error::Query(format!("there is no table or view {} at {}", names.join("."), self.server.address))
        };
        Ok(Arc::new(table.ok_or_else(missing)?))
    }
}

type Queried<T> = Result<T, tokio_postgres::Error>;

impl PostGis {
    async fn describe(&self, client: &Client, names: &[&str]) -> Queried<Option<Table>> {
        let (schema, table) = (names.len().checked_sub(2).map(|i| names[i]), names.last());
        let Some(found) =
            client.query_typed_opt(FIND, &[(&schema, Type::TEXT), (&table, Type::TEXT)]).await?
        else {
            return Ok(None);
        };
        let (oid, schema, table, toast_bytes): (u32, &str, &str, f64) =
            (found.try_get(0)?, found.try_get(1)?, found.try_get(2)?, found.try_get(3)?);
        let name = format!("{}.{}", quoted(schema), quoted(table));
        // The planner's own figure also covers views, partitions and tables never analysed.
        let explain = format!("EXPLAIN SELECT FROM {name}");
        let parameters: [(&(dyn tokio_postgres::types::ToSql + Sync), _); 3] =
            [(&oid, Type::OID), (&schema, Type::TEXT), (&table, Type::TEXT)];
        let (described, plan) =
            futures::try_join!(client.query_typed(COLUMNS, &parameters), client.query_typed(&explain, &[]))?;
        let top = plan.first().map(|row| row.try_get::<_, &str>(0)).transpose()?.unwrap_or_default();
        let rows = top
            .rsplit_once(" rows=")
            .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok())
            .unwrap_or(1000.0);

        let (mut fields, mut columns, mut estimates) = (Vec::new(), Vec::new(), Vec::new());
        for row in &described {
            let (field, column) = describe_column(client, &name, row).await?;
            let mut estimate = estimate_column(row, &field, rows)?;
            // The statistics count a large value as the pointer to where it is kept.
            estimate.width += if column.geometry.is_some() { toast_bytes / rows } else { 0.0 };
            fields.push(field);
            columns.push(column);
            estimates.push(estimate);
        }
        let label = format!("{}.{schema}.{table}", self.name.as_deref().unwrap_or("pg"));
        Ok(Some(Table {
            platform: self.id(),
            label,
            name,
            schema: Arc::new(Schema::new(fields)),
            columns,
            estimate: Estimate::new(rows, estimates),
        }))
    }
}

async fn describe_column(client: &Client, table: &str, row: &Row) -> Queried<(Field, Column)> {
    let (name, type_name, is_array): (&str, &str, bool) =
        (row.try_get("name")?, row.try_get("type")?, row.try_get("is_array")?);
    let indexes: Vec<&str> = row.try_get("indexes")?;
    let is_derived: bool = row.try_get("is_derived")?;
    let mut column = Column {
        cast: String::new(),
        geometry: None,
        has_btree: indexes.contains(&"btree"),
        has_spatial_index: indexes.iter().any(|method| matches!(*method, "gist" | "spgist")),
    };
    if let (Some(mut srid), false) = (row.try_get::<_, Option<i32>>("srid")?, is_array) {
        let is_geography = type_name == "geography";
        if srid <= 0 {
            // A column that declares no SRID has that of its values.
            let first = format!(
                "SELECT ST_SRID({0}::geometry) FROM {table} WHERE {0} IS NOT NULL LIMIT 1",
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
        column.has_btree &= matches!(type_name, "varchar") || wire.name() == type_name;
    }
    Ok((Field::new(name, data_type, true), column))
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

fn estimate_column(row: &Row, field: &Field, rows: f64) -> Queried<ColumnEstimate> {
    let mut estimate = ColumnEstimate::of_type(field.data_type());
    estimate.width = row.try_get::<_, Option<f64>>("avg_width")?.unwrap_or(estimate.width);
    // A negative count is a share of the rows.
    let distinct = row.try_get::<_, Option<f64>>("n_distinct")?.filter(|count| *count != 0.0);
    estimate.distinct = distinct.map(|count| if count < 0.0 { -count * rows } else { count });
    let limits =
        row.try_get::<_, Option<Vec<Option<f64>>>>("extent")?.or(row.try_get("range")?).unwrap_or_default();
    let range = |pair: &[Option<f64>]| {
        Some(Range { min: pair[0]?, max: pair[1]? }).filter(|range| range.width().is_finite())
    };
    estimate.ranges = limits.chunks_exact(2).map(range).collect::<Option<_>>().unwrap_or_default();
    Ok(estimate)
}
