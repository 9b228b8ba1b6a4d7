//! A stored geometry column as canonical WKB.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Body, Dims, Geometry, Kind, Vertex};

use crate::columns::GeometryColumn;

/// The row at fault, and the cause.
type Fault = (usize, String);

#[derive(Debug, Clone, Copy)]
pub(super) enum Encoding {
    Wkb,
    /// GeoArrow's nested lists of coordinates.
    Native(Kind),
}

impl Encoding {
    pub fn named(name: &str) -> Option<Self> {
        use Kind::*;
        let native = [Point, LineString, Polygon, MultiPoint, MultiLineString, MultiPolygon].into_iter();
        let mut all = native.map(|kind| (kind.name(), Self::Native(kind))).chain([("WKB", Self::Wkb)]);
        all.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, encoding)| encoding)
    }

    pub fn to_wkb(self, stored: &ArrayRef) -> Result<ArrayRef, Fault> {
        let Self::Native(kind) = self else {
            return canonical(cast(stored, &DataType::BinaryView).map_err(|error| (0, error.to_string()))?);
        };
        let (mut column, mut dims) = (GeometryColumn::default(), Dims::default());
        for row in 0..stored.len() {
            let misshapen = || (row, format!("the column is not laid out as a GeoArrow {}", kind.name()));
            let body = stored
                .is_valid(row)
                .then(|| native(kind, stored, row, &mut dims).ok_or_else(misshapen))
                .transpose()?;
            column.push(body.map(|body| Geometry { dims, body }).as_ref());
        }
        canonical(column.finish())
    }
}

/// Nearly always the column is canonical already, and is only checked.
fn canonical(column: ArrayRef) -> Result<ArrayRef, Fault> {
    let values = column.as_binary_view();
    if values.iter().flatten().all(|value| wkb::check(value).is_ok_and(|summary| summary.canonical)) {
        return Ok(column);
    }
    let rewrite = |(row, value): (usize, Option<&[u8]>)| {
        let mut out = Vec::new();
        let done = value
            .map(|value| wkb::canonicalize(value, &mut out))
            .transpose()
            .map_err(|error| (row, error.to_string()))?;
        Ok(done.map(|_| out))
    };
    Ok(Arc::new(values.iter().enumerate().map(rewrite).collect::<Result<BinaryViewArray, Fault>>()?))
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
        Some(points.as_struct_opt()?.column_by_name(name)?.as_primitive_opt::<Float64Type>()?.value(row))
    };
    let (z, m) = (ordinate("z"), ordinate("m"));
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
