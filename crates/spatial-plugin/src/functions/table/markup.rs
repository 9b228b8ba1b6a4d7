//! Geometry as KML, GML, SVG and other notations.

use kelir_core::arrow::array::{Array, AsArray};
use kelir_core::arrow::datatypes::Int64Type;
use kelir_geometry::encoding::{Precision, gml, kml, lat_lon, polyline, svg, twkb, x3d};
use kelir_geometry::{Body, Crs, Geometry, Result, Transformer};

use super::encodings::in_column;
use super::features::crs_name;
use super::*;
use crate::functions::CrsRule::{Embedded, Fixed};
use crate::functions::OnGeography::Same;

const DECIMALS: Parameter = integer("maxdecimaldigits").or(15.0);
const OPTIONS: Parameter = integer("options").or(0.0);
const VERSION: Parameter = integer("version");
const PREFIX: Parameter = text("nprefix");
const ID: Parameter = text("id");
const POLYLINE_DECIMALS: Parameter = integer("nprecision").or(5.0);
const XY_DECIMALS: Parameter = integer("prec").or_null();
const Z_DECIMALS: Parameter = integer("prec_z").or_null();
const M_DECIMALS: Parameter = integer("prec_m").or_null();
const WITH_SIZES: Parameter = boolean("with_sizes").or_null();
const WITH_BOXES: Parameter = boolean("with_boxes").or_null();

// The bits of `options` in `ST_AsGML`.
const GML_URN: i32 = 1;
const GML_NO_DIMENSION: i32 = 2;
const GML_LINE_STRINGS: i32 = 4;
const GML_UNUSED: i32 = 8;
const GML_SWAP_AXES: i32 = 16;
const GML_ENVELOPE: i32 = 32;

/// Argument `i`, or `default` if that is NULL.
pub(super) fn integer_or(arguments: &Arguments<'_>, i: usize, default: i32) -> i32 {
    if arguments.is_null(i) { default } else { arguments.integer(i) }
}

/// Argument `i`, unless it is NULL.
pub(super) fn optional_text<'a>(arguments: &Arguments<'a>, i: usize) -> Option<&'a str> {
    (!arguments.is_null(i)).then(|| arguments.text(i))
}

fn precision(arguments: &Arguments<'_>, i: usize) -> Precision {
    Precision::Decimals(integer_or(arguments, i, 15).max(0) as usize)
}

fn write_kml(arguments: &Arguments<'_>, geometry: &Geometry) -> Outcome {
    if geometry.body.is_empty() {
        return Ok(Output::Null);
    }
    ok(kml::write(geometry, precision(arguments, 1), arguments.text(2))?)
}

/// It takes a whole batch, since a transformer takes long to build.
fn transform_to_kml(rows: &Rows<'_>) -> Result<Vec<Output>> {
    let from = rows.row(0).text(3);
    if from.is_empty() {
        return refuse("its input has no CRS: declare it with ST_SetSRID".into());
    }
    let transformer = Transformer::new(&Crs::parse(from), &Crs::LON_LAT)?;
    let each = |row: Arguments<'_>| {
        if (0..3).any(|i| row.is_null(i)) {
            return Ok(Output::Null);
        }
        write_kml(&row, &transformer.apply(row.geometry(0)?)?)
    };
    rows.iter().map(each).collect()
}

/// The arguments of `ST_AsGML` that its overloads supply in different ways.
struct Gml<'a> {
    version: i32,
    /// The position of the geometry, which the decimals follow.
    position: usize,
    flags: i32,
    prefix: Option<&'a str>,
    id: Option<&'a str>,
    srid: i32,
}

impl Gml<'_> {
    fn write(&self, arguments: &Arguments<'_>) -> Outcome {
        let has = |flag: i32| self.flags & flag != 0;
        if !matches!(self.version, 2 | 3) {
            return refuse("the version must be 2 or 3".into());
        }
        if arguments.is_null(self.position) {
            return Ok(Output::Null);
        }
        if has(GML_UNUSED) {
            return refuse(format!("there is no option {GML_UNUSED}"));
        }
        let srs_name = crs_name(self.srid, has(GML_URN));
        let options = gml::Options {
            is_version_3: self.version == 3,
            precision: precision(arguments, self.position + 1),
            srs_name: srs_name.as_deref(),
            prefix: self.prefix.unwrap_or("gml"),
            id: self.id,
            has_dimension: !has(GML_NO_DIMENSION),
            uses_curves: !has(GML_LINE_STRINGS),
            swaps_axes: has(GML_SWAP_AXES),
        };
        let geometry = arguments.geometry(self.position)?;
        if has(GML_ENVELOPE) {
            ok(gml::write_envelope(&geometry, &options)?)
        } else if geometry.body.is_empty() {
            Ok(Output::Null)
        } else {
            ok(gml::write(&geometry, &options)?)
        }
    }
}

fn geometry_to_gml2(arguments: &Arguments<'_>) -> Outcome {
    let flags = integer_or(arguments, 2, 0);
    Gml { version: 2, position: 0, flags, prefix: None, id: None, srid: arguments.integer(3) }
        .write(arguments)
}

fn geometry_to_gml(arguments: &Arguments<'_>) -> Outcome {
    let call = Gml {
        version: integer_or(arguments, 0, 0),
        position: 1,
        flags: integer_or(arguments, 3, 0),
        prefix: optional_text(arguments, 4),
        id: optional_text(arguments, 5),
        srid: arguments.integer(6),
    };
    call.write(arguments)
}

/// As in PostGIS, geography is always labelled EPSG:4326, and has the latitude first under a URN.
fn geography_to_gml(arguments: &Arguments<'_>, version: i32, position: usize) -> Outcome {
    let mut flags = arguments.integer(position + 2);
    if flags & (GML_LINE_STRINGS | GML_SWAP_AXES | GML_ENVELOPE) != 0 {
        return refuse("the options 4, 16 and 32 apply only to geometry".into());
    }
    if flags & GML_URN != 0 {
        flags |= GML_SWAP_AXES;
    }
    let prefix = Some(arguments.text(position + 3));
    let id = Some(arguments.text(position + 4)).filter(|id| !id.is_empty());
    Gml { version, position, flags, prefix, id, srid: 4326 }.write(arguments)
}

fn from_gml(arguments: &Arguments<'_>) -> Outcome {
    let (geometry, crs) = gml::read(arguments.text(0))?;
    in_column(geometry, crs, arguments.integer(2))
}

fn to_x3d(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    let flags = integer_or(arguments, 2, 0);
    if flags & 2 != 0 {
        return refuse("the option 2, for GeoCoordinate nodes, is not supported".into());
    }
    ok(x3d::write(&arguments.geometry(0)?, precision(arguments, 1), flags & 1 != 0)?)
}

/// As in PostGIS, a negative number stands for the default.
fn polyline_decimals(arguments: &Arguments<'_>) -> i32 {
    if arguments.integer(1) < 0 { 5 } else { arguments.integer(1) }
}

fn to_polyline(arguments: &Arguments<'_>) -> Outcome {
    if arguments.integer(2) != 4326 {
        return refuse("its input must be in EPSG:4326".into());
    }
    ok(polyline::write(&arguments.geometry(0)?.body, polyline_decimals(arguments))?)
}

fn to_lat_lon(arguments: &Arguments<'_>) -> Outcome {
    match arguments.geometry(0)?.body {
        Body::Point(Some(point)) => ok(lat_lon::write(point.xy(), arguments.text(1))?),
        _ => refuse("it needs a point that is not empty".into()),
    }
}

/// The arguments from `prec` on, which is at `first`. The default precision is about a metre.
fn twkb_options(arguments: &Arguments<'_>, first: usize) -> twkb::Options {
    let is_set = |i: usize| !arguments.is_null(i) && arguments.boolean(i);
    let is_lon_lat = Crs::from_srid(arguments.integer(first + 5)).and_then(|crs| crs.is_lon_lat());
    twkb::Options {
        xy_decimals: integer_or(arguments, first, if is_lon_lat == Some(true) { 5 } else { 0 }),
        z_decimals: integer_or(arguments, first + 1, 0),
        m_decimals: integer_or(arguments, first + 2, 0),
        has_sizes: is_set(first + 3),
        has_boxes: is_set(first + 4),
    }
}

fn array_to_twkb(arguments: &Arguments<'_>) -> Outcome {
    let geometries = arguments.items(0);
    let numbers = arguments.items(1);
    if geometries.len() != numbers.len() {
        return refuse(format!("there are {} geometries but {} ids", geometries.len(), numbers.len()));
    }
    let mut members = Vec::new();
    let mut ids = Vec::new();
    for pair in geometries.as_binary_view().iter().zip(numbers.as_primitive::<Int64Type>()) {
        if let (Some(wkb), Some(id)) = pair {
            members.push(Geometry::from_wkb(wkb)?);
            ids.push(id);
        }
    }
    if members.is_empty() {
        return Ok(Output::Null);
    }
    ok(twkb::write(&Geometry::collect(members)?, &ids, twkb_options(arguments, 2))?)
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AsKML",
        &[GEOM, DECIMALS, PREFIX.or_text(""), parameter("", Kind::CrsOfInput)],
        Kind::Text,
        "Transforms a geometry to EPSG:4326 and writes it as KML, with the namespace prefix `nprefix`.",
    )
    .batch(transform_to_kml)
    .compared_with_srid()
    .example("ST_AsKML(ST_Point(11.58, 48.14, 4326))"),
    Function::new("ST_AsKML", &[GEOG, DECIMALS, PREFIX.or_text("")], Kind::Text, "Writes a geography as KML.")
        .row(|a| write_kml(a, &a.geometry(0)?))
        .example("ST_AsKML('POINT(11.58 48.14)'::geography)"),
    Function::new(
        "ST_AsGML",
        &[GEOM, DECIMALS, OPTIONS, SRID_OF_INPUT],
        Kind::Text,
        "Writes a geometry as GML 2. `options` is a sum of 1 to name the CRS by a URN, and 32 for only the box.",
    )
    .row(geometry_to_gml2)
    .called_on_null()
    .example("ST_AsGML(ST_Point(11.58, 48.14, 4326))"),
    Function::new(
        "ST_AsGML",
        &[VERSION, GEOM, DECIMALS, OPTIONS, PREFIX.or_null(), ID.or_null(), SRID_OF_INPUT],
        Kind::Text,
        "Writes GML 2 or 3. GML 3 adds the `options` 2 for no `srsDimension`, 4 for `LineString`, and 16 for y first.",
    )
    .row(geometry_to_gml)
    .called_on_null()
    .since_postgis(6)
    .example("ST_AsGML(3, ST_Point(11.58, 48.14, 4326), 5, 17)"),
    Function::new(
        "ST_AsGML",
        &[GEOG, DECIMALS, OPTIONS, PREFIX.or_text("gml"), ID.or_text("")],
        Kind::Text,
        "Writes a geography as GML 2.",
    )
    .row(|a| geography_to_gml(a, 2, 0))
    .since_postgis(6)
    .example("ST_AsGML('POINT(11.58 48.14)'::geography)"),
    Function::new(
        "ST_AsGML",
        &[VERSION, GEOG, DECIMALS, OPTIONS, PREFIX.or_text("gml"), ID.or_text("")],
        Kind::Text,
        "Writes a geography as GML 2 or 3. With the option 1, GML 3 has the latitude first.",
    )
    .row(|a| geography_to_gml(a, a.integer(0), 1))
    .since_postgis(6)
    .example("ST_AsGML(3, 'POINT(11.58 48.14)'::geography)"),
    Function::new(
        "ST_AsSVG",
        &[GEOM, integer("rel").or(0.0), DECIMALS],
        Kind::Text,
        "Writes SVG path data, or the attributes of a point, with y negated. If `rel` is 1, moves are relative.",
    )
    .row(|a| ok(svg::write(&a.geometry(0)?.body, a.integer(1) != 0, a.integer(2).max(0) as usize)?))
    .geography(Same)
    .since_postgis(6)
    .example("ST_AsSVG('POLYGON((0 0,4 0,4 3,0 0))'::geometry)"),
    Function::new(
        "ST_AsX3D",
        &[GEOM, DECIMALS, OPTIONS],
        Kind::Text,
        "Writes an X3D node; with the option 1, y comes first. Polygons and multi-lines need Z.",
    )
    .row(to_x3d)
    .called_on_null()
    .partial()
    .example("ST_AsX3D('LINESTRING(0 0 1,4 3 2)'::geometry)"),
    Function::new(
        "ST_AsEncodedPolyline",
        &[GEOM, POLYLINE_DECIMALS, SRID_OF_INPUT],
        Kind::Text,
        "Writes a line in EPSG:4326 as an encoded polyline with `nprecision` decimals.",
    )
    .row(to_polyline)
    .compared_with_srid()
    .example("ST_AsEncodedPolyline('SRID=4326;LINESTRING(-120.2 38.5,-120.95 40.7)'::geometry)"),
    Function::new(
        "ST_AsLatLonText",
        &[GEOM, text("tmpl").or_text("")],
        Kind::Text,
        "Writes a point by a template, in which `D`, `M`, `S` and `C` are degrees, minutes, seconds and direction.",
    )
    .row(to_lat_lon)
    .example("ST_AsLatLonText(ST_Point(11.58, 48.14), 'D°M.MM C')"),
    Function::new(
        "ST_AsTWKB",
        &[GEOM, XY_DECIMALS, Z_DECIMALS, M_DECIMALS, WITH_SIZES, WITH_BOXES, SRID_OF_INPUT],
        Kind::Bytes,
        "Writes Tiny WKB with `prec` decimals: by default 5 for longitude and latitude, and otherwise 0.",
    )
    .row(|a| ok(twkb::write(&a.geometry(0)?, &[], twkb_options(a, 1))?))
    .example("ST_AsTWKB('LINESTRING(1 1,5 5)'::geometry)"),
    Function::new(
        "ST_AsTWKB",
        &[
            parameter("geom", Kind::GEOMETRIES),
            parameter("ids", Kind::Array(&Kind::BigInt)),
            XY_DECIMALS,
            Z_DECIMALS,
            M_DECIMALS,
            WITH_SIZES,
            WITH_BOXES,
            SRID_OF_INPUT,
        ],
        Kind::Bytes,
        "Writes geometries as one collection in Tiny WKB, each with its id.",
    )
    .row(array_to_twkb)
    .example("ST_AsTWKB(ARRAY[ST_Point(1, 2), ST_Point(3, 4)], ARRAY[10, 20])"),
];

pub(super) static READERS: &[Function] = &[
    Function::new("ST_GeomFromKML", &[text("kml")], Kind::Geometry, "Reads a KML geometry, in EPSG:4326.")
        .row(|a| ok(kml::read(a.text(0))?))
        .crs(Fixed(4326))
        .example("ST_GeomFromKML('<Point><coordinates>11.58,48.14</coordinates></Point>')"),
    Function::new(
        "ST_GeomFromGML",
        &[text("gml"), SRID.or(0.0), SRID_OF_INPUT],
        Kind::Geometry,
        "Reads a GML geometry. Its `srsName` must be [the CRS of the column](spatial.md#crs), unless `srid` is given.",
    )
    .row(from_gml)
    .crs(Embedded)
    .also(&["ST_GMLToSQL"])
    .example("ST_GeomFromGML('<LineString><posList>1 2 3 4</posList></LineString>')"),
    Function::new(
        "ST_LineFromEncodedPolyline",
        &[text("txtin"), POLYLINE_DECIMALS],
        Kind::Geometry,
        "Reads an encoded polyline with `nprecision` decimals, as a line in EPSG:4326.",
    )
    .row(|a| ok(Geometry::flat(polyline::read(a.text(0), polyline_decimals(a))?)))
    .crs(Fixed(4326))
    .example("ST_LineFromEncodedPolyline('_p~iF~ps|U_ulLnnqC')"),
    Function::new(
        "ST_GeomFromTWKB",
        &[parameter("twkb", Kind::Bytes)],
        Kind::Geometry,
        "Reads Tiny WKB. The result has no CRS.",
    )
    .row(|a| ok(twkb::read(a.bytes(0))?))
    .crs(Fixed(0))
    .example(r"ST_GeomFromTWKB('\x02000202020808'::bytea)"),
];
