//! The columns of the table that is written, and the values that go into them.

use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result, sqlstate};
use kelir_geometry::{Crs, GeometryType};

use super::location::Location;
use super::names::table_column;
use super::types::{column_type, stored_value};
use crate::generate::quoted;
use crate::transfer::Session;
use crate::wire::WireType;
use crate::{Sql, Value};

/// So many of its geometries stand for a column that declares no SRID.
const MAX_SAMPLED_ROWS: usize = 1000;

/// Each type without its domains and its length, since a cast to `varchar(5)` would cut a text short
/// and an insert refuses it.
const COLUMNS: &str = "
    WITH RECURSIVE peeled AS (
      SELECT attnum, attname, attidentity, attgenerated, atttypid AS type, atttypmod AS modifier, '' AS brackets, 0 AS depth
      FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
      UNION ALL
      SELECT attnum, attname, attidentity, attgenerated, coalesce(item.oid, t.typbasetype), greatest(modifier, t.typtypmod),
        CASE WHEN item.oid IS NULL THEN brackets ELSE '[]' END, depth + 1
      FROM peeled JOIN pg_type t ON t.oid = type LEFT JOIN pg_type item ON item.oid = t.typelem AND item.typarray = t.oid
      WHERE 'd' IN (t.typtype, item.typtype))
    SELECT DISTINCT ON (attnum) attname::text, format_type(type, -1) || brackets,
      CASE WHEN typname || brackets IN ('geometry', 'geography') THEN postgis_typmod_srid(modifier) END,
      CASE WHEN typname || brackets IN ('geometry', 'geography') THEN postgis_typmod_type(modifier) LIKE 'Multi%' ELSE false END,
      attidentity = 'a', attgenerated <> '', $1::regclass::oid
    FROM peeled JOIN pg_type t ON t.oid = type ORDER BY attnum, depth DESC";

#[derive(Clone, Default)]
pub(super) struct Column {
    pub name: String,
    pub type_name: String,
    /// For geometry; zero where it declares none.
    pub srid: Option<i32>,
    /// Where it declares none, the one SRID of its rows.
    srid_of_rows: Option<i32>,
    is_multi: bool,
    /// `GENERATED ALWAYS AS IDENTITY`, which an insert can override and an update cannot.
    pub is_identity: bool,
    /// Computed from the other columns.
    pub is_generated: bool,
    table_oid: u32,
    /// Whether an integer column takes fractions, and rounds them.
    rounds: bool,
}

impl Column {
    /// The columns of a new table.
    pub async fn all_new(fields: &[Field], session: &Session) -> Result<Vec<Self>> {
        let mut columns = Vec::new();
        for field in fields {
            check_srid(field, session).await?;
            columns.push(Self {
                name: field.name().clone(),
                type_name: column_type(field, session).await?,
                srid: GeometryType::from_metadata(field.metadata()).map(|_| srid_of(field)),
                ..Self::default()
            });
        }
        Ok(columns)
    }

    /// The columns of a table that is there, in their order.
    pub async fn all_of(location: &Location, session: &Session) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for row in session.catalog_rows(COLUMNS, &location.name).await? {
            all.push(Self {
                name: session.cell(&row, 0)?,
                type_name: session.cell(&row, 1)?,
                srid: session.cell(&row, 2)?,
                srid_of_rows: None,
                is_multi: session.cell(&row, 3)?,
                is_identity: session.cell(&row, 4)?,
                is_generated: session.cell(&row, 5)?,
                table_oid: session.cell(&row, 6)?,
                rounds: false,
            });
        }
        Ok(all)
    }

    /// The columns that an `INSERT` of `count` values a row fills: those in `names`, or else the first ones.
    pub async fn all_for_insert(
        names: &[String],
        count: usize,
        location: &Location,
        session: &Session,
    ) -> Result<Vec<Self>> {
        let table = &location.name;
        let all = Self::all_of(location, session).await?;
        let mut columns = Vec::new();
        for i in 0..count {
            let column = match names.get(i) {
                Some(name) => all.iter().find(|column| column.name == *name).ok_or_else(|| {
                    let help = did_you_mean(name, all.iter().map(|column| column.name.as_str()));
                    Error::Query(format!("the table {table} has no column {name}{help}"))
                        .with_sqlstate(sqlstate::UNDEFINED_COLUMN)
                }),
                None => all.get(i).ok_or_else(|| {
                    Error::Query(format!(
                        "INSERT has values for {count} columns, but {table} has {}",
                        all.len()
                    ))
                    .with_sqlstate(sqlstate::SYNTAX_ERROR)
                }),
            }?;
            if column.is_generated {
                let name = &column.name;
                return Err(Error::Query(format!("the column {name} of {table} is generated: leave it out")));
            }
            columns.push(Self { rounds: true, ..column.clone() });
        }
        Ok(columns)
    }

    /// For each of `fields`, its column in a table that is there.
    pub async fn all_for(fields: &[Field], location: &Location, session: &Session) -> Result<Vec<Self>> {
        let all = Self::all_of(location, session).await?;
        let in_result: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        let in_table: Vec<&str> = all.iter().map(|column| column.name.as_str()).collect();
        let mut columns = Vec::new();
        for name in &in_result {
            let name = table_column(name, &in_result, &location.name, &in_table)?;
            columns.extend(all.iter().find(|column| column.name == name).cloned());
        }
        Ok(columns)
    }

    fn is_integer(&self) -> bool {
        matches!(self.type_name.as_str(), "smallint" | "integer" | "bigint")
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.type_name == "numeric"
    }

    /// If it declares no SRID, takes that of the rows which `table` holds.
    pub async fn adopt_srid_of_rows(&mut self, table: &str, session: &Session) -> Result<()> {
        if self.srid != Some(0) || self.is_generated {
            return Ok(());
        }
        let mut srids = self.sample_srids(table, session).await?;
        if srids.is_empty() {
            // Another write may be about to commit the first rows.
            session.advisory_lock(self.table_oid).await?;
            srids = self.sample_srids(table, session).await?;
        }
        // Geometry with no SRID goes with any. A column that already mixes others takes them all.
        self.srid_of_rows = match srids.as_slice() {
            [srid] | [0, srid] => Some(*srid),
            _ => None,
        };
        Ok(())
    }

    async fn sample_srids(&self, table: &str, session: &Session) -> Result<Vec<i32>> {
        let name = quoted(&self.name);
        let sample = Sql::text(format!(
            "SELECT DISTINCT ST_SRID({name}::{}) FROM (SELECT {name} FROM {table} WHERE {name} IS NOT NULL LIMIT {MAX_SAMPLED_ROWS}) sample ORDER BY 1",
            self.type_name
        ));
        let rows = session.execute(&sample, false).await.map_err(|error| match error {
            Error::Engine(cause) => Error::Engine(format!(
                "{cause}; the column {name} declares no SRID, so a write reads that of its rows"
            )),
            other => other,
        })?;
        rows.iter().map(|row| session.cell::<i32>(row, 0)).collect()
    }

    fn cast(&self, sql: &Sql) -> Sql {
        Sql::joined([Sql::fill("({0})", &[sql]), Sql::text(&self.type_name)], "::")
    }

    /// `value`, which is of `field`, as this column holds it.
    pub fn filled_with(&self, value: &Value, field: &Field) -> Result<Sql> {
        if let (Some(declared), Some(geometry)) = (self.srid, GeometryType::from_metadata(field.metadata())) {
            return self.filled_with_geometry(value, field, geometry, self.srid_of_rows.unwrap_or(declared));
        }
        if let Some(srid) = self.srid_of_rows {
            // Text and bytes bring an SRID of their own, row by row. A failing cast is the only way to refuse one.
            let checked = format!(
                "ST_SetSRID({{0}}, CASE WHEN ST_SRID({{0}}) NOT IN (0, {srid}) \
                 THEN ('the rows of the table have the SRID {srid}, but a new one has ' || ST_SRID({{0}}))::int4 ELSE {srid} END)"
            );
            return Ok(Sql::fill(&checked, &[&self.cast(&value.to_plain())]));
        }
        let has_fractions = field.data_type().is_floating()
            || matches!(field.data_type(), DataType::Decimal128(_, 1..) | DataType::Decimal256(_, 1..));
        if has_fractions && self.is_integer() && !self.rounds {
            return Err(Error::Query(format!(
                "the table's column {} holds integers, and would round the result's: cast {} to bigint",
                self.name,
                field.name()
            )));
        }
        // Text can stand for a value of any type, and a time must be converted while the zone is still UTC.
        // The rest is converted only as far as an insert does by itself.
        let is_cast = WireType::of(field.data_type()).is_some_and(|wire| {
            matches!(
                wire.name().trim_end_matches("[]"),
                "text" | "date" | "time" | "timestamp" | "timestamptz"
            )
        });
        let stored = stored_value(value, field);
        Ok(if is_cast { self.cast(&stored) } else { stored })
    }

    fn filled_with_geometry(
        &self,
        value: &Value,
        field: &Field,
        geometry: GeometryType,
        wanted: i32,
    ) -> Result<Sql> {
        let column = &self.name;
        if let Some(own) = geometry.crs {
            if wanted != 0 && own.srid() != Some(wanted) {
                return Err(Error::Query(format!(
                    "the table's column {column} is in EPSG:{wanted} and the result's in {own}: convert it with ST_Transform({}, {wanted})",
                    field.name()
                )));
            }
            if self.srid_of_rows == Some(0) && srid_of(field) != 0 {
                return Err(Error::Query(format!(
                    "the rows in the table's column {column} have no SRID and the result's are in {own}, and PostGIS \
                     cannot compare the two: give the table its SRID first, with UpdateGeometrySRID"
                )));
            }
        }
        let srid = srid_of(field).max(wanted);
        Ok(match self.type_name.as_str() {
            _ if self.is_multi => self.cast(&Sql::fill("ST_Multi({0})", &[&value.to_geometry(srid)])),
            "geography" if matches!(srid, 0 | 4326) => value.to_geography(4326),
            _ => self.cast(&value.to_geometry(srid)),
        })
    }
}

/// Refuses a code of EPSG or Esri that the server lacks, since nobody there could transform the column. A number
/// that Kelir does not know either is only a label, as in PostGIS.
async fn check_srid(field: &Field, session: &Session) -> Result<()> {
    let srid = srid_of(field);
    let crs = Crs::Srid(srid);
    if srid == 0 || crs == Crs::LON_LAT {
        return Ok(());
    }
    let server = &session.fetch.server;
    let is_there = server.capabilities.srids.read_one(session.connection.client()?, srid).await;
    if session.checked(is_there)? || crs.to_wkt().is_none() {
        return Ok(());
    }
    Err(no_srid(&server.address, &crs, field))
}

pub(super) fn no_srid(server: &str, crs: &Crs, field: &Field) -> Error {
    let name = field.name();
    Error::Query(format!(
        "PostGIS at {server} has no SRID for {crs}, the CRS of {name}: convert it with ST_Transform({name}, 4326), \
         or add the CRS to spatial_ref_sys"
    ))
}

fn srid_of(field: &Field) -> i32 {
    GeometryType::from_metadata(field.metadata()).and_then(|geometry| geometry.crs?.srid()).unwrap_or(0)
}
