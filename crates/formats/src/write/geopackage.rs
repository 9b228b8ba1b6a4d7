//! A GeoPackage 1.2 of one layer, with its R-tree.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float64Type, Int64Type, SchemaRef};
use kelir_core::{Context, Error, Result};
use kelir_geometry::{Bounds, Crs};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params, params_from_iter};

use super::attributes::{GeometrySummary, Layout};
use super::{Draft, Sink, unwritable};
use crate::geopackage::{connect, layer_names, quoted, write_blob};

/// The id for a CRS with no code. The standard reserves -1 for no CRS.
const OWN_CRS_ID: i32 = 100_000;

/// The draft is thrown away if anything fails, so it needs no journal.
const SETUP: &str = "
    PRAGMA application_id = 0x47504B47; PRAGMA user_version = 10200; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    PRAGMA cache_size = -32768; BEGIN;
    CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
      organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
    CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
      description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
      min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
    CREATE TABLE gpkg_geometry_columns (table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name), column_name TEXT NOT NULL,
      geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
      z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
    CREATE TABLE gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL,
      scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name));
    INSERT INTO gpkg_spatial_ref_sys VALUES ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
      ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL)";

/// The column `definition` is for WKT1 only. This extension adds one for WKT2.
const WKT2_EXTENSION: &str = "
    ALTER TABLE gpkg_spatial_ref_sys ADD COLUMN definition_12_063 TEXT NOT NULL DEFAULT 'undefined';
    UPDATE gpkg_spatial_ref_sys SET definition_12_063 = definition, definition = 'undefined' WHERE srs_id NOT IN (-1, 0, 4326);
    INSERT INTO gpkg_extensions VALUES ('gpkg_spatial_ref_sys', 'definition_12_063', 'gpkg_crs_wkt',
      'http://www.geopackage.org/spec120/#extension_crs_wkt', 'read-write')";

/// The keywords of WKT2's systems end in CRS, and those of WKT1's in CS.
fn is_wkt2(wkt: &str) -> bool {
    wkt.split(['[', '(']).next().is_some_and(|keyword| keyword.trim().to_uppercase().ends_with("CRS"))
}

fn sql_type(declared: &DataType) -> &'static str {
    match declared {
        DataType::Boolean => "BOOLEAN",
        DataType::Int8 | DataType::UInt8 | DataType::Int16 => "SMALLINT",
        DataType::UInt16 | DataType::Int32 => "MEDIUMINT",
        DataType::UInt32 | DataType::Int64 | DataType::UInt64 => "INTEGER",
        DataType::Float32 => "FLOAT",
        DataType::Float64 => "REAL",
        DataType::Binary => "BLOB",
        DataType::Date32 => "DATE",
        DataType::Timestamp(..) => "DATETIME",
        _ => "TEXT",
    }
}

fn value(column: &ArrayRef, row: usize) -> ValueRef<'_> {
    match column.data_type() {
        _ if column.is_null(row) => ValueRef::Null,
        DataType::Int64 => ValueRef::Integer(column.as_primitive::<Int64Type>().value(row)),
        DataType::Float64 => ValueRef::Real(column.as_primitive::<Float64Type>().value(row)),
        DataType::Binary => ValueRef::Blob(column.as_binary::<i32>().value(row)),
        _ => ValueRef::Text(column.as_string::<i32>().value(row).as_bytes()),
    }
}

pub(super) struct GeoPackageWriter {
    connection: Connection,
    file: String,
    layer: String,
    layout: Layout,
    /// The name of the column that numbers the rows.
    id: String,
    crs_id: i32,
    rows: i64,
    extent: Bounds,
    shapes: GeometrySummary,
}

impl GeoPackageWriter {
    /// If the layer `is_named`, the user may expect to add it, so a file with another layer is not replaced.
    pub fn new(
        draft: &Draft,
        layer: &str,
        is_named: bool,
        schema: SchemaRef,
        context: Context,
    ) -> Result<Self> {
        let (path, target) = draft.paths();
        let others =
            target.exists().then(|| connect(target).and_then(|old| layer_names(&old)).ok()).flatten();
        if let Some(others) = others
            .filter(|others| others.len() > 1 || (is_named && others.iter().any(|(name, _)| name != layer)))
        {
            let names: Vec<_> = others.into_iter().map(|(name, _)| name).collect();
            return Err(draft.fault(format_args!(
                "that would drop its layers {}; remove it, or name another file",
                names.join(", ")
            )));
        }
        if std::path::Path::new(&format!("{}-wal", target.display())).exists() {
            return Err(draft.fault("another program has it open; close it there, or name another file"));
        }
        let mut layout = Layout::of(&schema, &context);
        let crs = layout.geometry.as_ref().and_then(|(.., crs)| crs.clone());
        let writer = Self {
            connection: Connection::open(path).map_err(|error| draft.fault(error))?,
            file: draft.name().to_owned(),
            layer: layer.to_owned(),
            id: layout.unique("fid"),
            crs_id: crs.as_ref().map_or(-1, |crs| crs.srid().unwrap_or(OWN_CRS_ID)),
            layout,
            rows: 0,
            extent: Bounds::EMPTY,
            shapes: GeometrySummary::default(),
        };
        writer.create(crs).map_err(|error| draft.fault(error)).map(|()| writer)
    }

    fn geometry_name(&self) -> Option<&str> {
        self.layout.geometry.as_ref().map(|(_, name, _)| name.as_str())
    }

    /// The name of the R-tree, with a `suffix` for its triggers.
    fn tree(&self, suffix: &str) -> String {
        quoted(&format!("rtree_{}_{}{suffix}", self.layer, self.geometry_name().unwrap_or_default()))
    }

    fn table_definition(&self, geometry_type: &str) -> String {
        let attributes =
            self.layout.attributes.iter().map(|column| (column.name.as_str(), sql_type(&column.declared)));
        let columns = attributes.chain(self.geometry_name().map(|name| (name, geometry_type)));
        let columns: String =
            columns.map(|(name, sql_type)| format!(", {} {sql_type}", quoted(name))).collect();
        format!(
            "CREATE TABLE {} ({} INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL{columns})",
            quoted(&self.layer),
            quoted(&self.id)
        )
    }

    fn create(&self, crs: Option<Crs>) -> rusqlite::Result<()> {
        self.connection.execute_batch(SETUP)?;
        for crs in [Crs::LON_LAT].into_iter().chain(crs) {
            let id = crs.srid().unwrap_or(OWN_CRS_ID);
            let authority = crs.authority().unwrap_or("NONE");
            let definition = crs.to_wkt().unwrap_or_else(|| "undefined".into());
            let insert = "INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?1, ?2, ?3, ?2, ?4, NULL)";
            self.connection.execute(insert, params![crs.to_string(), id, authority, definition])?;
            if is_wkt2(&definition) {
                self.connection.execute_batch(WKT2_EXTENSION)?;
            }
        }
        self.connection.execute_batch(&self.table_definition("GEOMETRY"))?;
        let tree = format!("CREATE VIRTUAL TABLE {} USING rtree(id, minx, maxx, miny, maxy)", self.tree(""));
        self.geometry_name().map_or(Ok(()), |_| self.connection.execute_batch(&tree))
    }

    fn insert(&self, columns: &[ArrayRef], geometries: &[Option<(Vec<u8>, Bounds)>]) -> rusqlite::Result<()> {
        let has_geometry = self.geometry_name().is_some();
        let places = ", ?".repeat(columns.len() + usize::from(has_geometry));
        let mut insert =
            self.connection.prepare(&format!("INSERT INTO {} VALUES (?{places})", quoted(&self.layer)))?;
        let index = has_geometry.then(|| {
            self.connection.prepare(&format!("INSERT INTO {} VALUES (?, ?, ?, ?, ?)", self.tree("")))
        });
        let mut index = index.transpose()?;
        for (row, geometry) in geometries.iter().enumerate() {
            let id = self.rows + row as i64 + 1;
            let blob = has_geometry
                .then(|| geometry.as_ref().map_or(ValueRef::Null, |(blob, _)| ValueRef::Blob(blob)));
            let values = [ValueRef::Integer(id)]
                .into_iter()
                .chain(columns.iter().map(|column| value(column, row)))
                .chain(blob);
            insert.execute(params_from_iter(values))?;
            if let (Some(index), Some((_, Bounds { min, max }))) = (&mut index, geometry)
                && min.x <= max.x
                && min.y <= max.y
            {
                index.execute(params![id, min.x, max.x, min.y, max.y])?;
            }
        }
        Ok(())
    }

    /// The triggers that keep the R-tree up to date in an editor such as QGIS, which supplies the functions that
    /// they call.
    fn triggers(&self, geometry: &str) -> String {
        let table = quoted(&self.layer);
        let tree = self.tree("");
        let id = quoted(&self.id);
        let geometry = quoted(geometry);
        let filled = format!("(NEW.{geometry} NOTNULL AND NOT ST_IsEmpty(NEW.{geometry}))");
        let blank = format!("(NEW.{geometry} ISNULL OR ST_IsEmpty(NEW.{geometry}))");
        let sides =
            ["MinX", "MaxX", "MinY", "MaxY"].map(|side| format!("ST_{side}(NEW.{geometry})")).join(", ");
        let add = format!("INSERT OR REPLACE INTO {tree} VALUES (NEW.{id}, {sides});");
        let remove = format!("DELETE FROM {tree} WHERE id = OLD.{id};");
        let reshaped = format!("UPDATE OF {geometry}");
        let same = format!("OLD.{id} = NEW.{id}");
        let other = format!("OLD.{id} != NEW.{id}");
        let all = [
            ("_insert", "INSERT", filled.clone(), add.clone()),
            ("_update1", &reshaped, format!("{same} AND {filled}"), add.clone()),
            ("_update2", &reshaped, format!("{same} AND {blank}"), remove.clone()),
            ("_update3", "UPDATE", format!("{other} AND {filled}"), format!("{remove} {add}")),
            (
                "_update4",
                "UPDATE",
                format!("{other} AND {blank}"),
                format!("DELETE FROM {tree} WHERE id IN (OLD.{id}, NEW.{id});"),
            ),
            ("_delete", "DELETE", format!("OLD.{geometry} NOTNULL"), remove.clone()),
        ];
        all.map(|(suffix, event, condition, action)| {
            format!(
                "CREATE TRIGGER {} AFTER {event} ON {table} WHEN {condition} BEGIN {action} END;",
                self.tree(suffix)
            )
        })
        .concat()
    }

    fn describe(&self) -> rusqlite::Result<()> {
        let connection = &self.connection;
        let layer = &self.layer;
        let Bounds { min, max } = self.extent;
        let [left, bottom, right, top] =
            [min.x, min.y, max.x, max.y].map(|side| side.is_finite().then_some(side));
        let (kind, crs_id) =
            self.geometry_name().map_or(("attributes", None), |_| ("features", Some(self.crs_id)));
        let contents = "INSERT INTO gpkg_contents (table_name, identifier, data_type, min_x, min_y, max_x, max_y, srs_id) VALUES (?1, ?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        connection.execute(contents, params![layer, kind, left, bottom, right, top, crs_id])?;
        if let Some(geometry) = self.geometry_name() {
            let shape = self.shapes.only_kind().map_or("GEOMETRY".into(), |kind| kind.name().to_uppercase());
            // The standard's words for "none", "all" and "some".
            let [z, m] = [self.shapes.have(|dims| dims.z), self.shapes.have(|dims| dims.m)]
                .map(|(any, all)| i32::from(any) + i32::from(any && !all));
            connection.execute(
                "INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)",
                params![layer, geometry, shape, crs_id, z, m],
            )?;
            let extension = "INSERT INTO gpkg_extensions VALUES (?, ?, 'gpkg_rtree_index', 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')";
            connection.execute(extension, params![layer, geometry])?;
            connection.execute_batch(&self.triggers(geometry))?;
            // The type is known only now. SQLite stores a blob alike under any of these names, so no row changes.
            connection.execute_batch("PRAGMA writable_schema = ON")?;
            connection.execute(
                "UPDATE sqlite_master SET sql = ? WHERE type = 'table' AND name = ?",
                params![self.table_definition(&shape), layer],
            )?;
        }
        connection.execute_batch("COMMIT")
    }
}

impl Sink for GeoPackageWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = self.layout.attributes.iter().map(|attribute| {
            let values = attribute.values(batch)?;
            let wide = match values.data_type() {
                whole if whole.is_integer() || *whole == DataType::Boolean => DataType::Int64,
                DataType::Float32 => DataType::Float64,
                other => other.clone(),
            };
            let widened =
                cast_with_options(&values, &wide, &CastOptions { safe: false, ..CastOptions::default() });
            widened.map_err(|_| {
                Error::Data(format!(
                    "the column {} has a number that is too large for a GeoPackage: cast it to text",
                    attribute.name
                ))
            })
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut blobs = Vec::new();
        for geometry in self.layout.geometries(batch)? {
            blobs.push(geometry.map(|geometry| {
                let bounds = geometry.body.bounds();
                self.extent = self.extent.union(&bounds);
                self.shapes.add(&geometry);
                (write_blob(&geometry.to_wkb(), &bounds, self.crs_id), bounds)
            }));
        }
        self.insert(&columns, &blobs).map_err(|error| unwritable(&self.file, error))?;
        self.rows += blobs.len() as i64;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let described = self.describe();
        let Self { connection, file, .. } = *self;
        described
            .and_then(|()| connection.close().map_err(|(_, error)| error))
            .map_err(|error| unwritable(file, error))
    }
}
