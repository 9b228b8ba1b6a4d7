//! `ST_AsGeoJSON`, of a geometry and of a whole row, and what vector tiles also need of a row.

use kelir_core::arrow::array::{Array, AsArray, StringArray};
use kelir_core::plugin::functions::{Type, shown_as_text, to_json};
use kelir_geometry::encoding::boxes::{BoxType, Corners};
use kelir_geometry::encoding::{Precision, geojson, wkb};
use kelir_geometry::{Body, Crs, Geometry, GeometryError, Result};

use super::encodings::hex;
use super::*;
use crate::functions::OnGeography::Same;
use crate::functions::arguments::RecordField;

// The bits of `options`.
const BOUNDING_BOX: i32 = 1;
const SHORT_CRS: i32 = 2;
const LONG_CRS: i32 = 4;
const SHORT_CRS_UNLESS_4326: i32 = 8;

/// Each number of a `bbox` has as many decimals as are asked for, so they need a limit.
const MAX_BOX_DECIMALS: usize = 100;

const DECIMALS: Parameter = integer("maxdecimaldigits").or(9.0);

/// The name of a CRS, such as `EPSG:3857` or `urn:ogc:def:crs:EPSG::3857`. `None` for the SRID 0.
pub(super) fn crs_name(srid: i32, is_urn: bool) -> Option<String> {
    let authority = Crs::from_srid(srid)?.authority()?;
    Some(if is_urn { format!("urn:ogc:def:crs:{authority}::{srid}") } else { format!("{authority}:{srid}") })
}

pub(super) fn failed(cause: impl std::fmt::Display) -> GeometryError {
    GeometryError::Argument(cause.to_string())
}

fn geometry_object(mut geometry: Geometry, srid: i32, decimals: i32, flags: i32) -> Result<String> {
    let has = |flag: i32| flags & flag != 0;
    let names_crs = has(SHORT_CRS | LONG_CRS) || (has(SHORT_CRS_UNLESS_4326) && srid != 4326);
    let crs = if names_crs { crs_name(srid, has(LONG_CRS)) } else { None };
    // PostGIS formats the box with `printf`, which takes a negative precision as 6.
    let box_decimals = has(BOUNDING_BOX).then(|| usize::try_from(decimals).unwrap_or(6));
    if box_decimals.is_some_and(|decimals| decimals > MAX_BOX_DECIMALS) {
        return refuse(format!("a bounding box can have at most {MAX_BOX_DECIMALS} decimals"));
    }
    if geometry.body.is_empty() {
        geometry.body = Body::empty(geometry.body.kind());
    }
    let precision = Precision::Decimals(decimals.max(0) as usize);
    let mut json = String::new();
    geojson::write_with_box(&geometry, crs.as_deref(), box_decimals, precision, &mut json);
    Ok(json)
}

impl RecordField<'_> {
    fn box_type(&self) -> Option<BoxType> {
        match &self.sql_type {
            Type::Other(field) => BoxType::from_metadata(field.metadata()),
            _ => None,
        }
    }

    /// Whether it is `geometry` or `geography`, and not a box.
    fn is_spatial(&self) -> bool {
        self.geometry.is_some() && self.box_type().is_none()
    }

    /// Whether it is `geometry`.
    pub(super) fn is_geometry(&self) -> bool {
        self.is_spatial() && self.geometry.as_ref().is_some_and(|own| !own.is_geography)
    }

    fn srid(&self) -> Option<i32> {
        self.geometry.as_ref()?.crs.as_ref()?.srid()
    }

    /// The value in a row of a field that holds WKB, unless it is NULL.
    pub(super) fn geometry_at(&self, row: usize) -> Result<Option<Geometry>> {
        let values = self.values.as_binary_view();
        values.is_valid(row).then(|| Geometry::from_wkb(values.value(row))).transpose()
    }

    /// Each value as PostgreSQL shows it.
    pub(super) fn texts(&self) -> Result<StringArray> {
        if self.geometry.is_none() {
            return shown_as_text(self.values, &self.sql_type).map_err(failed);
        }
        (0..self.values.len())
            .map(|row| self.geometry_at(row)?.map(|own| self.text_of(&own)).transpose())
            .collect()
    }

    fn text_of(&self, geometry: &Geometry) -> Result<String> {
        if let Some(box_type) = self.box_type() {
            let mut text = String::new();
            Corners::from_stored(geometry)?.write(box_type, Precision::Decimals(15), &mut text);
            return Ok(text);
        }
        let mut bytes = Vec::new();
        wkb::write_extended(geometry, self.srid(), &mut bytes);
        Ok(hex(&bytes))
    }
}

/// A field of the rows that become features.
struct Member<'a> {
    field: RecordField<'a>,
    /// Its name as a JSON string.
    key: String,
    /// The JSON of each value, unless they are WKB.
    json: Option<StringArray>,
}

impl<'a> Member<'a> {
    fn new(field: RecordField<'a>) -> Result<Self> {
        let json = field.geometry.is_none().then(|| to_json(field.values, &field.sql_type));
        Ok(Self { key: geojson::quote(field.name), json: json.transpose().map_err(failed)?, field })
    }

    /// The value in a row as `to_json` writes it.
    fn property(&self, row: usize) -> Result<String> {
        if let Some(json) = &self.json {
            return Ok(String::from(if json.is_valid(row) { json.value(row) } else { "null" }));
        }
        if self.field.is_geometry() {
            return self.geometry(row, 15, SHORT_CRS);
        }
        match self.field.geometry_at(row)? {
            Some(geometry) => Ok(geojson::quote(&self.field.text_of(&geometry)?)),
            None => Ok("null".into()),
        }
    }

    fn geometry(&self, row: usize, decimals: i32, flags: i32) -> Result<String> {
        match self.field.geometry_at(row)? {
            Some(geometry) => geometry_object(geometry, self.field.srid().unwrap_or(0), decimals, flags),
            None => Ok("null".into()),
        }
    }
}

fn features(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let members = rows.fields(0).into_iter().map(Member::new).collect::<Result<Vec<_>>>()?;
    let each = |(row, arguments): (usize, Arguments<'_>)| {
        if (0..5).any(|i| arguments.is_null(i)) {
            Ok(Output::Null)
        } else {
            feature(&members, row, &arguments)
        }
    };
    rows.iter().enumerate().map(each).collect()
}

fn feature(members: &[Member<'_>], row: usize, arguments: &Arguments<'_>) -> Outcome {
    let geom_column = arguments.text(1);
    let id_column = arguments.text(4);
    let mut geometry = None;
    let mut id = None;
    let mut properties = Vec::new();
    for member in members {
        let name = member.field.name;
        if geometry.is_none() && member.field.is_spatial() && (geom_column.is_empty() || name == geom_column)
        {
            geometry = Some(member.geometry(row, arguments.integer(2), SHORT_CRS_UNLESS_4326)?);
        } else if id.is_none() && name == id_column {
            id = Some(format!(r#", "id": {}"#, member.property(row)?));
        } else {
            properties.push(format!("{}: {}", member.key, member.property(row)?));
        }
    }
    let Some(geometry) = geometry else {
        return refuse(format!("the row has no geometry column {geom_column}").trim_end().to_owned());
    };
    if id.is_none() && !id_column.is_empty() {
        return refuse(format!("the row has no column {id_column}"));
    }
    let id = id.unwrap_or_default();
    let properties = properties.join(if arguments.boolean(3) { ",\n " } else { ", " });
    ok(format!(r#"{{"type": "Feature", "geometry": {geometry}{id}, "properties": {{{properties}}}}}"#))
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AsGeoJSON",
        &[GEOM, DECIMALS, integer("options").or(8.0), SRID_OF_INPUT],
        Kind::Text,
        "Writes a GeoJSON geometry. `options` is a sum of 1 for a `bbox`, 2 for a `crs`, 4 for a `crs` as a URN, \
         and 8 for a `crs` outside EPSG:4326.",
    )
    .row(|a| ok(geometry_object(a.geometry(0)?, a.integer(3), a.integer(1), a.integer(2))?))
    .since_postgis(6)
    .example("ST_AsGeoJSON(ST_Point(11.58, 48.14, 4326))"),
    Function::new(
        "ST_AsGeoJSON",
        &[GEOG, DECIMALS, integer("options").or(0.0)],
        Kind::Text,
        "Writes a geography as a GeoJSON geometry. Its `crs`, if `options` asks for one, is EPSG:4326.",
    )
    .row(|a| ok(geometry_object(a.geometry(0)?, 4326, a.integer(1), a.integer(2))?))
    .geography(Same)
    .since_postgis(6)
    .example("ST_AsGeoJSON('POINT(11.58 48.14)'::geography)"),
    Function::new(
        "ST_AsGeoJSON",
        &[
            parameter("r", Kind::AnyRecord),
            text("geom_column").or_text(""),
            DECIMALS,
            boolean("pretty_bool").or_bool(false),
            text("id_column").or_text(""),
        ],
        Kind::Text,
        "Writes a row as a GeoJSON feature. The geometry is `geom_column`, or else the first one. The other columns, \
         except `id_column`, are its properties.",
    )
    .batch(features)
    .example("ST_AsGeoJSON(t.*) FROM (VALUES ('Munich', ST_Point(11.58, 48.14))) t(name, geom)"),
];
