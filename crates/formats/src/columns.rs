//! What all sources share in naming and building columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewBuilder};
use arrow::datatypes::{DataType, Field};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Crs, Geometry, GeometryType};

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

    pub fn finish(mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}
