//! What a GeoPackage's own tables say of one layer.

use arrow::datatypes::DataType;
use kelir_core::Result;
use kelir_geometry::Crs;
use rusqlite::{Connection, OptionalExtension};

use super::damaged;
use super::values::{Column, Kind};
use crate::input::Input;
use crate::read::OpenContext;
use crate::text::CellType;

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// GDAL adds this table to a file with no layer of features, which the standard once required.
const PLACEHOLDER: &str = "ogr_empty_table";

/// The layers, each with its type, such as `features` or `tiles`. GDAL's empty placeholder is left out if there are
/// others.
pub(crate) fn layer_names(connection: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let mut statement =
        connection.prepare("SELECT table_name, lower(data_type) FROM gpkg_contents ORDER BY 1")?;
    let mut all: Vec<(String, String)> =
        statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
    if all.len() > 1
        && let Some(at) = all.iter().position(|(name, _)| name == PLACEHOLDER)
    {
        let has_rows = has_table(connection, PLACEHOLDER)?
            && connection.prepare(&format!("SELECT 1 FROM {PLACEHOLDER}"))?.exists([])?;
        if !has_rows {
            all.remove(at);
        }
    }
    Ok(all)
}

#[derive(Debug)]
pub(super) struct Layer {
    pub name: String,
    pub columns: Vec<Column>,
    /// The integer primary key, which orders the rows. A view has none.
    pub id: Option<String>,
    /// The geometry column, and the table of its R-tree.
    pub index: Option<(usize, String)>,
    pub rows: usize,
}

fn has_table(connection: &Connection, name: &str) -> rusqlite::Result<bool> {
    connection
        .prepare("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE")?
        .exists([name])
}

/// The name of a layer's geometry column, and its CRS.
fn geometry_of(connection: &Connection, layer: &str) -> rusqlite::Result<Option<(String, Option<Crs>)>> {
    const QUERY: &str = "SELECT column_name, upper(organization), organization_coordsys_id, definition, srs_id,
        gpkg_spatial_ref_sys.*
        FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id) WHERE table_name = ?1 COLLATE NOCASE";
    if !has_table(connection, "gpkg_geometry_columns")? {
        return Ok(None);
    }
    let found = connection.query_row(QUERY, [layer], |row| {
        let authority: Option<String> = row.get(1)?;
        let code: Option<i32> = row.get(2)?;
        let wkt1: Option<String> = row.get(3)?;
        // An extension adds this column, for a system that has only WKT2.
        let definition = wkt1.filter(|wkt| wkt != "undefined").or_else(|| row.get("definition_12_063").ok());
        let numbered = match authority.as_deref() {
            Some("EPSG" | "ESRI") => code.and_then(Crs::from_srid),
            _ => None,
        };
        let defined = || {
            definition
                .as_deref()
                .and_then(Crs::from_wkt)
                .filter(|crs| !crs.to_string().starts_with("Undefined"))
        };
        Ok((row.get(0)?, if row.get::<_, i64>(4)? > 0 { numbered.or_else(defined) } else { None }))
    });
    found.optional()
}

fn count(connection: &Connection, layer: &str, is_table: bool) -> rusqlite::Result<usize> {
    // GDAL keeps this note, which saves reading every page.
    let noted = "SELECT max(feature_count) FROM gpkg_ogr_contents WHERE table_name = ?1 COLLATE NOCASE";
    let has_note = is_table && has_table(connection, "gpkg_ogr_contents")?;
    let noted: Option<i64> =
        if has_note { connection.query_row(noted, [layer], |row| row.get(0))? } else { None };
    let pages: i64 = connection.query_row("PRAGMA page_count", [], |row| row.get(0))?;
    let counted =
        || connection.query_row(&format!("SELECT count(*) FROM {}", quoted(layer)), [], |row| row.get(0));
    Ok(noted.filter(|rows| (1..pages * 10_000).contains(rows)).map_or_else(counted, Ok)? as usize)
}

/// For a `NUMERIC` or `DECIMAL` column, in which SQLite keeps integers beside floats: floats, unless they
/// would round one of the integers.
fn numeric_kind(connection: &Connection, layer: &str, column: &str) -> rusqlite::Result<Kind> {
    let any = |condition: &str| -> rusqlite::Result<bool> {
        let query = format!(
            "SELECT 1 FROM (SELECT {} AS n FROM {}) WHERE {condition}",
            quoted(column),
            quoted(layer)
        );
        connection.prepare(&query)?.exists([])
    };
    Ok(if !any("typeof(n) = 'integer' AND n <> CAST(n AS REAL)")? {
        Kind::Float
    } else if any("typeof(n) = 'real'")? {
        Kind::Written(CellType::Text)
    } else {
        Kind::Integer(DataType::Int64)
    })
}

impl Layer {
    /// Opens the layer that the options name, or the only layer with geometry.
    pub fn chosen(connection: &Connection, input: &Input, opening: &OpenContext) -> Result<Self> {
        let mut all = layer_names(connection).map_err(|error| damaged(input, error))?;
        all.retain(|(_, kind)| matches!(kind.as_str(), "features" | "attributes" | "aspatial"));
        let has_features = all.iter().any(|(_, kind)| kind == "features");
        let is_wanted = |(name, kind): &&(String, String)| match &opening.options.layer {
            Some(wanted) => name.eq_ignore_ascii_case(wanted),
            None => kind == "features" || !has_features,
        };
        let names = all.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let [(name, _)] = all.iter().filter(is_wanted).collect::<Vec<_>>()[..] else {
            return Err(input.error(if all.is_empty() {
                "it has no layer of features or attributes".to_owned()
            } else {
                format!("its layers are {names}; name one with the read option layer")
            }));
        };
        opening.note("layer", if all.len() > 1 { format!("{name}, of {names}") } else { names });
        Self::named(connection, name, opening).map_err(|error| damaged(input, error))
    }

    fn named(connection: &Connection, name: &str, opening: &OpenContext) -> rusqlite::Result<Self> {
        let geometry = geometry_of(connection, name)?;
        let is_table = has_table(connection, name)?;
        let mut declared = connection
            .prepare("SELECT name, upper(type), pk FROM pragma_table_xinfo(?1) WHERE hidden <> 1")?;
        let declared = declared.query_map([name], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let declared: Vec<(String, String, bool)> = declared.collect::<Result<_, _>>()?;
        let mut columns = Vec::new();
        let mut index = None;
        for (column, type_name, _) in &declared {
            let kind = match &geometry {
                Some((own, crs)) if own.eq_ignore_ascii_case(column) => {
                    let tree = format!("rtree_{name}_{own}");
                    index = has_table(connection, &tree)?.then_some((columns.len(), tree));
                    Kind::Geometry(crs.clone())
                }
                _ if opening.options.keeps_as_text(column) => Kind::Written(CellType::Text),
                _ if matches!(type_name.as_str(), "DATETIME" | "TIMESTAMP") => {
                    let first = format!(
                        "SELECT CAST({0} AS TEXT) FROM {1} WHERE {0} IS NOT NULL LIMIT 1",
                        quoted(column),
                        quoted(name)
                    );
                    let first: Option<String> =
                        connection.query_row(&first, [], |row| row.get(0)).optional()?;
                    Kind::Written(CellType::timestamps(
                        first.is_none_or(|text| CellType::has_offset(text.as_bytes())),
                    ))
                }
                _ if type_name.starts_with("NUMERIC") || type_name.starts_with("DECIMAL") => {
                    numeric_kind(connection, name, column)?
                }
                _ => Kind::declared(type_name),
            };
            columns.push(Column { name: column.clone(), kind });
        }
        let id = match declared.iter().filter(|(.., is_key)| *is_key).collect::<Vec<_>>()[..] {
            [(key, type_name, _)] if is_table && type_name == "INTEGER" => Some(quoted(key)),
            _ => None,
        };
        // The R-tree refers to rows by their ids.
        let index = if id.is_some() { index } else { None };
        if index.is_some() {
            opening.note("index", "the file's own R-tree");
        }
        Ok(Self { name: name.to_owned(), columns, rows: count(connection, name, id.is_some())?, id, index })
    }
}
