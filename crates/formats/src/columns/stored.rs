//! The geometry columns of Parquet and Arrow: what their metadata says, and their values as canonical WKB.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb::is_canonical;
use kelir_geometry::encoding::wkt;
use kelir_geometry::{Body, Crs, Dims, Geometry, Kind, Vertex};
use serde_json::Value;

use crate::columns::{GeometryColumn, MAX_ROW_BYTES};
use crate::read::OpenContext;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Encoding {
    Wkb,
    /// WKT, EWKT or hexadecimal WKB.
    Text,
    /// GeoArrow's nested lists of coordinates.
    Native(Kind),
}

pub(crate) struct StoredGeometry {
    pub encoding: Encoding,
    pub crs: Option<Crs>,
    /// The paths of the bounding box columns: minimum x and y, then maximum x and y. The metadata's `bbox` for the
    /// whole file is never read, since tools copy it from file to file and it may not cover the rows.
    pub covering: Option<[Vec<String>; 4]>,
    /// Whether its edges follow the globe.
    pub is_geography: bool,
}

/// The value of GeoParquet's key `geo`, which GeoPandas also writes into Arrow files.
pub(crate) fn geo_metadata(text: Option<&str>) -> Result<Value, String> {
    let geo = text.map(serde_json::from_str).transpose();
    Ok(geo
        .map_err(|error| format!("its GeoParquet metadata is not valid JSON: {error}"))?
        .unwrap_or_default())
}

fn crs_of(json: &Value) -> Option<Crs> {
    json.as_str()
        .filter(|text| !text.starts_with('{'))
        .and_then(Crs::from_wkt)
        .or_else(|| Crs::from_json(json))
}

fn has_curved_edges(described: &Value) -> bool {
    described["edges"].as_str().is_some_and(|edges| edges != "planar")
}

impl StoredGeometry {
    pub fn new(encoding: Encoding, crs: Option<Crs>, is_geography: bool) -> Self {
        Self { encoding, crs, covering: None, is_geography }
    }

    /// The field under which the table shows this column.
    pub fn field(&self, name: &str, opening: &OpenContext) -> Field {
        let mut geometry = opening.geometry_type(self.crs.clone());
        geometry.is_geography = self.is_geography;
        Field::new(name, DataType::BinaryView, true).with_metadata(geometry.to_metadata())
    }

    /// Recognizes geometry by the `geo` metadata, or else by the format's `own` type, GeoArrow's tag or the
    /// options.
    pub fn of(
        field: &Field,
        geo: &Value,
        own: Option<Self>,
        opening: &OpenContext,
    ) -> Result<Option<Self>, String> {
        let name = field.name();
        let is_said = opening.options.says_geometry(field.name());
        let found = match geo["columns"].get(name) {
            _ if is_said == Some(false) => None,
            Some(described) => {
                let mut geometry = Self::described(described, name)?;
                geometry.is_geography |=
                    own.or_else(|| Self::tagged(field)).is_some_and(|own| own.is_geography);
                Some(geometry)
            }
            None => own.or_else(|| Self::tagged(field)),
        };
        let encoding = if field.data_type().is_string() { Encoding::Text } else { Encoding::Wkb };
        Ok(found.or_else(|| (is_said == Some(true)).then(|| Self::new(encoding, None, false))))
    }

    fn tagged(field: &Field) -> Option<Self> {
        let tag = field.extension_type_name()?;
        let encoding = Encoding::named(tag.strip_prefix("geoarrow.").or_else(|| tag.strip_prefix("ogc."))?)?;
        let described: Value = field
            .extension_type_metadata()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        Some(Self::new(encoding, crs_of(&described["crs"]), has_curved_edges(&described)))
    }

    fn described(described: &Value, column: &str) -> Result<Self, String> {
        let name = described["encoding"].as_str().unwrap_or("WKB");
        let path = |side: &str| {
            serde_json::from_value::<Vec<String>>(described["covering"]["bbox"][side].clone()).ok()
        };
        let paths: Option<Vec<_>> = ["xmin", "ymin", "xmax", "ymax"].into_iter().map(path).collect();
        Ok(Self {
            encoding: Encoding::named(name.trim_start_matches("geoarrow."))
                .ok_or_else(|| format!("the column {column} has the unknown encoding {name}"))?,
            crs: described.get("crs").map_or(Some(Crs::LON_LAT), crs_of),
            covering: paths.and_then(|paths| paths.try_into().ok()),
            is_geography: has_curved_edges(described),
        })
    }
}

impl Encoding {
    fn named(name: &str) -> Option<Self> {
        use Kind::*;
        let native = [Point, LineString, Polygon, MultiPoint, MultiLineString, MultiPolygon].into_iter();
        let mut all = native
            .map(|kind| (kind.name(), Self::Native(kind)))
            .chain([("WKB", Self::Wkb), ("WKT", Self::Text)]);
        all.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, encoding)| encoding)
    }

    /// Converts a column to canonical WKB. `placed` adds a row's position in the file to an error's cause.
    pub fn to_wkb(
        self,
        stored: &ArrayRef,
        is_lenient: bool,
        placed: impl Fn(usize, String) -> Error,
    ) -> Result<ArrayRef> {
        let mut column = GeometryColumn::new(is_lenient);
        if let Self::Native(kind) = self {
            let mut dims = Dims::default();
            for row in 0..stored.len() {
                let misshapen = || format!("the column is not laid out as a GeoArrow {}", kind.name());
                let body =
                    stored.is_valid(row).then(|| native(kind, stored, row, &mut dims).ok_or_else(misshapen));
                column
                    .push(body.transpose().map(|body| body.map(|body| Geometry { dims, body })), |cause| {
                        placed(row, cause)
                    })?;
            }
            return Ok(column.finish());
        }
        let stored = match stored.data_type() {
            DataType::BinaryView => stored.clone(),
            other if other.is_string() || other.is_binary() => {
                cast(&cast(stored, &DataType::LargeBinary)?, &DataType::BinaryView)?
            }
            other => return Err(placed(0, format!("a column of {other} holds no WKB or WKT"))),
        };
        let fits = |value: &[u8]| value.len() as u64 <= MAX_ROW_BYTES;
        // Nearly always the column is canonical already, and is only checked.
        if matches!(self, Self::Wkb)
            && stored.as_binary_view().iter().flatten().all(|value| fits(value) && is_canonical(value))
        {
            return Ok(stored);
        }
        for (row, value) in stored.as_binary_view().iter().enumerate() {
            let parsed = || value.map(|text| wkt::read_any(text).map(|(geometry, _)| geometry)).transpose();
            match self {
                Self::Text if value.is_none_or(fits) => column.push(parsed(), |cause| placed(row, cause))?,
                _ => column.push_wkb(value, |cause| placed(row, cause))?,
            }
        }
        Ok(column.finish())
    }
}

fn each_item<T>(
    lists: &dyn Array,
    row: usize,
    mut read: impl FnMut(&dyn Array, usize) -> Option<T>,
) -> Option<Vec<T>> {
    let items = lists
        .as_list_opt::<i32>()
        .map(|short| short.value(row))
        .or_else(|| Some(lists.as_list_opt::<i64>()?.value(row)))?;
    (0..items.len()).map(|i| read(&items, i)).collect()
}

fn vertex(points: &dyn Array, row: usize, dims: &mut Dims) -> Option<Vertex> {
    let ordinate = |name: &str| {
        let (values, at) = match points.data_type() {
            DataType::FixedSizeList(item, size) => {
                let order = if item.name() == "xym" { "xym" } else { "xyzm".get(..*size as usize)? };
                (points.as_fixed_size_list().values(), row * *size as usize + order.find(name)?)
            }
            _ => (points.as_struct_opt()?.column_by_name(name)?, row),
        };
        values.as_primitive_opt::<Float64Type>()?.values().get(at).copied()
    };
    let z = ordinate("z");
    let m = ordinate("m");
    *dims = Dims { z: z.is_some(), m: m.is_some() };
    Some(Vertex { x: ordinate("x")?, y: ordinate("y")?, z: z.unwrap_or(0.0), m: m.unwrap_or(0.0) })
}

fn native(kind: Kind, column: &dyn Array, row: usize, dims: &mut Dims) -> Option<Body> {
    Some(match (kind, kind.member()) {
        (_, Some(member)) => {
            Body::Multi(kind, each_item(column, row, |members, i| native(member, members, i, dims))?)
        }
        (Kind::Point, _) => Body::Point(
            Some(vertex(column, row, dims)?).filter(|point| !(point.x.is_nan() && point.y.is_nan())),
        ),
        (Kind::LineString, _) => Body::Line(each_item(column, row, |points, i| vertex(points, i, dims))?),
        _ => Body::Polygon(each_item(column, row, |rings, i| {
            each_item(rings, i, |points, j| vertex(points, j, dims))
        })?),
    })
}
