//! Map tiles.

use std::sync::Arc;

use kelir_core::arrow::array::{Array, ArrayRef, AsArray};
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::{DataType, Float32Type, Float64Type, Int64Type};
use kelir_core::plugin::functions::Type;
use kelir_geometry::mvt::{LayerWriter, TileSpace, Value};
use kelir_geometry::{Bounds, Result};

use super::features::failed;
use super::markup::{integer_or, optional_text};
use super::*;
use crate::functions::arguments::RecordField;

const DEFAULT_EXTENT: i32 = 4096;
const DEFAULT_BUFFER: i32 = 256;
const EXTENT: Parameter = integer("extent").or(DEFAULT_EXTENT as f64);

/// The extent, which is the third argument of both functions that have one.
fn extent(arguments: &Arguments<'_>) -> Result<u32> {
    match integer_or(arguments, 2, DEFAULT_EXTENT) {
        cells @ 1.. => Ok(cells as u32),
        _ => refuse("the extent must be greater than 0".into()),
    }
}

fn to_tile_space(arguments: &Arguments<'_>) -> Outcome {
    if arguments.is_null(0) {
        return Ok(Output::Null);
    }
    if arguments.is_null(1) {
        return refuse("the bounds cannot be NULL".into());
    }
    let Ok(buffer) = u32::try_from(integer_or(arguments, 3, DEFAULT_BUFFER)) else {
        return refuse("the buffer cannot be negative".into());
    };
    let corners = arguments.corners(1)?;
    let is_clipped = arguments.is_null(4) || arguments.boolean(4);
    let space = TileSpace {
        bounds: Bounds::new(corners.min[0], corners.min[1], corners.max[0], corners.max[1]),
        extent: extent(arguments)?,
        buffer: is_clipped.then_some(buffer),
    };
    ok(space.convert(arguments.geometry(0)?)?)
}

/// A column that gives features their properties.
struct Property {
    /// `None` for `jsonb`, whose members have their own keys.
    key: Option<u32>,
    values: ArrayRef,
}

impl Property {
    fn new(field: &RecordField<'_>, layer: &mut LayerWriter) -> Result<Self> {
        let key = (field.sql_type != Type::Jsonb).then(|| layer.add_key(field.name));
        let values: ArrayRef = match &field.sql_type {
            _ if is_integer(field) => cast(field.values, &DataType::Int64).map_err(failed)?,
            own @ (Type::Bool | Type::Float4 | Type::Float8) => {
                cast(field.values, &own.data_type()).map_err(failed)?
            }
            _ => Arc::new(field.texts()?),
        };
        Ok(Self { key, values })
    }

    fn add_to(&self, layer: &mut LayerWriter, row: usize) -> Result<()> {
        let values = &self.values;
        if values.is_null(row) {
            return Ok(());
        }
        let Some(key) = self.key else {
            return layer.add_json_properties(values.as_string::<i32>().value(row));
        };
        let value = match values.data_type() {
            DataType::Boolean => Value::Boolean(values.as_boolean().value(row)),
            DataType::Int64 => Value::Integer(values.as_primitive::<Int64Type>().value(row)),
            DataType::Float32 => Value::Float(values.as_primitive::<Float32Type>().value(row)),
            DataType::Float64 => Value::Double(values.as_primitive::<Float64Type>().value(row)),
            _ => Value::Text(values.as_string::<i32>().value(row)),
        };
        layer.add_property(key, value);
        Ok(())
    }
}

fn is_integer(field: &RecordField<'_>) -> bool {
    matches!(field.sql_type, Type::Int2 | Type::Int4 | Type::Int8)
}

/// Removes the column `name` from `fields`, and returns the id of each of so many `rows`. NULL and negative
/// numbers give none.
fn take_ids(fields: &mut Vec<RecordField<'_>>, name: Option<&str>, rows: usize) -> Result<Vec<Option<u64>>> {
    let Some(name) = name else {
        return Ok(vec![None; rows]);
    };
    let Some(position) = fields.iter().position(|field| field.name == name && is_integer(field)) else {
        return refuse(format!("the rows have no integer column {name}"));
    };
    let ids = cast(fields.remove(position).values, &DataType::Int64).map_err(failed)?;
    Ok(ids.as_primitive::<Int64Type>().iter().map(|id| u64::try_from(id?).ok()).collect())
}

fn tile(rows: &Rows<'_>) -> Outcome {
    let Some(first) = rows.iter().next() else {
        return ok(Vec::<u8>::new());
    };
    let mut fields = rows.fields(0);
    let geom_name = optional_text(&first, 3);
    let is_wanted =
        |field: &RecordField<'_>| field.is_geometry() && geom_name.is_none_or(|name| name == field.name);
    let Some(position) = fields.iter().position(is_wanted) else {
        let cause = format!("the rows have no geometry column {}", geom_name.unwrap_or_default());
        return refuse(cause.trim_end().to_owned());
    };
    let geometries = fields.remove(position);
    let ids = take_ids(&mut fields, optional_text(&first, 4), geometries.values.len())?;
    let mut layer = LayerWriter::new(optional_text(&first, 1).unwrap_or("default"), extent(&first)?);
    let properties =
        fields.iter().map(|field| Property::new(field, &mut layer)).collect::<Result<Vec<_>>>()?;
    for (row, id) in ids.into_iter().enumerate() {
        let Some(geometry) = geometries.geometry_at(row)? else { continue };
        for property in &properties {
            property.add_to(&mut layer, row)?;
        }
        layer.add_feature(id, &geometry.body)?;
    }
    ok(layer.finish())
}

pub(super) static ALL: &[Function] = &[
    Function::new(
        "ST_AsMVTGeom",
        &[
            GEOM,
            parameter("bounds", Kind::BOX2D),
            EXTENT,
            integer("buffer").or(DEFAULT_BUFFER as f64),
            boolean("clip_geom").or_bool(true),
        ],
        Kind::Geometry,
        "Converts a geometry to the integer coordinates of the tile `bounds`, and clips it `buffer` cells beyond \
         the tile. Returns NULL if nothing is left.",
    )
    .row(to_tile_space)
    .called_on_null()
    .compared(Comparison::Measures)
    .example("ST_AsMVTGeom('LINESTRING(1 1,15 8)'::geometry, 'BOX(0 0,10 10)'::box2d)"),
    Function::new(
        "ST_AsMVT",
        &[
            parameter("row", Kind::AnyRecord),
            text("name").or_text("default"),
            EXTENT,
            text("geom_name").or_null(),
            text("feature_id_name").or_null(),
        ],
        Kind::Bytes,
        "Writes rows as a vector tile with the layer `name`. The geometry, from `ST_AsMVTGeom`, is the column \
         `geom_name` or else the first one. The other columns, and the members of `jsonb`, are properties.",
    )
    .aggregate(tile)
    .called_on_null()
    .example("ST_AsMVT(t.*, 'cities') FROM (VALUES ('Munich', ST_Point(25, 17))) t(name, geom)"),
];
