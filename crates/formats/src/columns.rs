//! What all sources share in naming and building columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Bounds, Crs, Geometry, GeometryType, Xy};

pub(crate) fn geometry_field(name: &str, crs: Option<Crs>) -> Field {
    Field::new(name, DataType::BinaryView, true).with_metadata(GeometryType::planar(crs).to_metadata())
}

/// Hands out column names that differ: a second `name` becomes `name_2`.
#[derive(Default)]
pub(crate) struct Names(HashSet<String>);

impl Names {
    pub fn unique(&mut self, wanted: &str) -> String {
        let mut tries =
            std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
        tries.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}

#[derive(Default)]
pub(crate) struct GeometryColumn {
    values: BinaryViewBuilder,
    buffer: Vec<u8>,
}

impl GeometryColumn {
    pub fn push(&mut self, geometry: Option<&Geometry>) {
        self.buffer.clear();
        self.values.append_option(geometry.map(|geometry| {
            wkb::write(geometry, &mut self.buffer);
            &self.buffer
        }));
    }

    pub fn push_point(&mut self, at: Xy) {
        self.values.append_value(wkb::point(at));
    }

    pub fn finish(mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}

/// The position of the geometry column of that name, or of the only one.
pub(crate) fn geometry_column(schema: &Schema, name: Option<&str>) -> Result<usize, String> {
    let is_geometry = |i: &usize| GeometryType::from_metadata(schema.field(*i).metadata()).is_some();
    let all: Vec<usize> = (0..schema.fields().len()).filter(is_geometry).collect();
    let names = || all.iter().map(|&i| schema.field(i).name().as_str()).collect::<Vec<_>>().join(", ");
    match (name, &all[..]) {
        (_, []) => Err("it has no geometry column".into()),
        (None, [only]) => Ok(*only),
        (None, _) => Err(format!("it has several geometry columns: name one of {}", names())),
        (Some(name), _) => {
            let named = all.iter().find(|&&i| schema.field(i).name().eq_ignore_ascii_case(name));
            named.copied().ok_or_else(|| format!("it has no geometry column {name}, only {}", names()))
        }
    }
}

/// The box of each row of a column of WKB; an empty one for NULL.
pub(crate) fn boxes_of(column: &ArrayRef) -> kelir_core::Result<Vec<Bounds>> {
    let views = cast(column, &DataType::BinaryView)?;
    let each = views.as_binary_view().iter().map(|value| value.map_or(Ok(Bounds::EMPTY), wkb::bounds));
    each.collect::<Result<_, _>>().map_err(|error| kelir_core::Error::Data(error.to_string()))
}
