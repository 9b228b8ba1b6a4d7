//! The columns of a table or a query.

use std::sync::Arc;

use kelir_core::arrow::array::ArrayRef;
use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::functions::Type;
use kelir_geometry::encoding::curves::CurveKind;
use kelir_geometry::{Crs, GeometryType};
use tokio_postgres::{Client, Row, types};

use super::arcs::Arcs;
use super::types::{ServerType, TYPE_COLUMNS};
use super::{IndexKind, PgResult, Srids, collation, opaque};
use crate::generate::{Curves, Shapes, Spatial, Sql, Value, quoted};
use crate::indexes::Collation;
use crate::wire::WireType;

const OF_TABLE: &str = "
  attnum AS number, attname::text AS name, attndims::int4 AS dimensions, atttypmod AS modifier,
  format_type(atttypid, atttypmod) AS declared, has_column_privilege(attrelid, attnum, 'SELECT') AS may_read,
  (SELECT collname::text FROM pg_collation c WHERE c.oid = attcollation AND NOT collisdeterministic) AS loose_collation,
  false AS may_be_loose, attcollation AS collation
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

const OF_QUERY: &str = "
  number::int2, name, 0 AS dimensions, modifier, format_type(type, modifier) AS declared, true AS may_read,
  NULL::text AS loose_collation, typcollation AS collation,
  typcollation <> 0 AND EXISTS (SELECT FROM pg_collation WHERE NOT collisdeterministic) AS may_be_loose
FROM unnest($1, $2, $3) WITH ORDINALITY given(name, type, modifier, number) JOIN pg_type t ON t.oid = type
ORDER BY number";

#[derive(Debug, Clone, Default)]
pub(crate) struct Column {
    /// The SQL cast that reading it needs. Empty if none.
    cast: String,
    /// Its type, if that is held as text in Arrow but not on the server.
    native: Option<Type>,
    pub(super) geometry: Option<StoredGeometry>,
    /// Whether the cast hides it from its indexes.
    pub is_converted: bool,
    pub collation: Collation,
    pub indexes: Vec<IndexKind>,
    /// From 0 to 1, how closely the order of the rows follows its values.
    pub sortedness: f64,
    /// Values from the server's statistics that stand for all.
    pub(super) rough_sample: Option<ArrayRef>,
}

#[derive(Debug, Clone)]
pub(super) struct StoredGeometry {
    pub spatial: Spatial,
    pub shapes: Shapes,
    pub arcs: Option<Arc<Arcs>>,
}

impl Column {
    pub fn shapes(&self) -> Shapes {
        self.geometry.as_ref().map_or(Shapes::ANY, |stored| stored.shapes)
    }

    pub fn srid(&self) -> Option<i32> {
        self.geometry.as_ref().map(|stored| stored.spatial.srid)
    }

    pub fn is_geography(&self) -> bool {
        self.geometry.as_ref().is_some_and(|stored| stored.spatial.is_geography)
    }

    pub fn has_arcs(&self) -> bool {
        self.geometry.as_ref().is_some_and(|stored| stored.arcs.is_some())
    }

    /// Whether it is `text` or `varchar`, or an array of those, in the database's collation.
    pub fn is_ordinary_text(&self) -> bool {
        self.collation == Collation::DEFAULT && self.native.is_none() && !self.is_converted
    }

    /// The column `name` of the table that has this `alias`.
    pub(super) fn value(&self, alias: &Sql, name: &str) -> Value {
        let sql = Sql::fill("{0}{1}", &[alias, &Sql::text(format!(".{}{}", quoted(name), self.cast))]);
        let is_indexed = self.indexes.iter().any(|kind| *kind != IndexKind::BTree);
        match (&self.geometry, &self.native) {
            (Some(stored), _) => Value::spatial(sql, Spatial { is_indexed, ..stored.spatial }, stored.shapes),
            (None, Some(native)) => Value::of_type(sql, native),
            (None, None) => Value::plain(sql),
        }
    }
}

/// A row for each column of a table, for [`describe_column`].
pub(super) async fn columns_of_table(client: &Client, table: &str) -> PgResult<Vec<Row>> {
    client.query_typed(&format!("SELECT {TYPE_COLUMNS}, {OF_TABLE}"), &[(&table, types::Type::TEXT)]).await
}

/// The same for the columns of a prepared query.
pub(super) async fn columns_of_query(
    client: &Client,
    columns: &[tokio_postgres::Column],
) -> PgResult<Vec<Row>> {
    let names: Vec<&str> = columns.iter().map(|column| column.name()).collect();
    let oids: Vec<u32> = columns.iter().map(|column| column.type_().oid()).collect();
    let modifiers: Vec<i32> = columns.iter().map(|column| column.type_modifier()).collect();
    let parameters: [(&(dyn types::ToSql + Sync), _); 3] = [
        (&names, types::Type::TEXT_ARRAY),
        (&oids, types::Type::OID_ARRAY),
        (&modifiers, types::Type::INT4_ARRAY),
    ];
    client.query_typed(&format!("SELECT {TYPE_COLUMNS}, {OF_QUERY}"), &parameters).await
}

/// The column has no indexes, statistics or arcs yet. `is_table` says that `srids` has those which it declares.
pub(super) async fn describe_column(
    client: &Client,
    table: &str,
    row: &Row,
    srids: &Srids,
    is_table: bool,
) -> PgResult<(Field, Column)> {
    let name: &str = row.try_get("name")?;
    let dimensions: i32 = row.try_get("dimensions")?;
    let stored = ServerType::of_row(client, row, dimensions).await?;
    if let Some((shape, mut srid)) = stored.shape_and_srid() {
        let is_geography = stored.name == "geography";
        let may_mix_srids = srid <= 0;
        if may_mix_srids && row.try_get("may_read")? {
            srid = first_srid(client, table, name).await?;
        }
        let shapes = Shapes::of_declared_type(shape);
        let curves = if CurveKind::from_name(shape.trim_end_matches(['Z', 'M'])).is_some() {
            Curves::Declared
        } else if shapes.collections && !is_geography {
            Curves::Possible
        } else {
            Curves::None
        };
        let spatial = Spatial { srid, may_mix_srids, is_geography, is_indexed: false, curves };
        let column = Column {
            cast: if stored.is_derived { format!("::{}", stored.name) } else { String::new() },
            geometry: Some(StoredGeometry { spatial, shapes, arcs: None }),
            ..Column::default()
        };
        let is_declared = is_table && !may_mix_srids && !stored.is_derived;
        let kind = match srids.of_column(client, srid, is_declared).await? {
            crs if is_geography => GeometryType::geography_in(crs.unwrap_or(Crs::LON_LAT)),
            crs => GeometryType::planar(crs),
        };
        return Ok((Field::new(name, DataType::BinaryView, true).with_metadata(kind.to_metadata()), column));
    }
    let mut collation: Option<String> = row.try_get("loose_collation")?;
    if row.try_get("may_be_loose")? {
        collation = loose_collation_in_query(client, table, name).await?;
    }
    let own = stored.read_as();
    let mut metadata = own.metadata();
    metadata.extend(collation::metadata(collation));
    if stored.is_opaque() {
        metadata.extend(opaque::metadata(&stored.declared));
    }
    Ok((Field::new(name, own.data_type(), true).with_metadata(metadata), plain_column(&stored, own)))
}

/// A column that is not spatial.
fn plain_column(stored: &ServerType, own: Type) -> Column {
    // Where `citext` is not on the search path, neither are its operators.
    let is_visible = stored.name != "citext" || stored.declared == "citext";
    if own.item().unwrap_or(&own).is_held_as_text() && is_visible {
        let cast = if stored.is_derived { format!("::{own}") } else { String::new() };
        return Column { cast, native: Some(own), ..Column::default() };
    }
    match WireType::of(&own.data_type()).map(|wire| wire.name()) {
        Some(wire) if stored.is_derived || wire != stored.name => Column {
            cast: format!("::{wire}"),
            is_converted: wire != stored.name && stored.name != "varchar",
            ..Column::default()
        },
        _ => Column::default(),
    }
}

/// A column that declares no SRID has that of its values.
async fn first_srid(client: &Client, table: &str, column: &str) -> PgResult<i32> {
    let column = quoted(column);
    let first = format!(
        "SELECT ST_SRID({column}::geometry) FROM {table} AS given WHERE NOT ST_IsEmpty({column}::geometry) LIMIT 1"
    );
    client.query_typed_opt(&first, &[]).await?.map_or(Ok(0), |row| row.try_get(0))
}

/// The catalog does not hold a query's collations, but a NULL of each column has them.
async fn loose_collation_in_query(client: &Client, query: &str, column: &str) -> PgResult<Option<String>> {
    let asked = format!(
        "SELECT collname::text FROM (SELECT) one LEFT JOIN (SELECT * FROM {query} AS given LIMIT 0) nulls_of ON true \
         JOIN pg_collation c ON c.oid = pg_collation_for(nulls_of.{})::regcollation WHERE NOT collisdeterministic",
        quoted(column)
    );
    client.query_typed_opt(&asked, &[]).await?.map(|row| row.try_get(0)).transpose()
}
