//! The result of a function such as `ST_Dump`: for each row a list of parts, each with a path and a geometry.

use std::sync::Arc;

use kelir_core::arrow::array::{
    ArrayRef, BinaryViewBuilder, Int32Builder, ListArray, ListBuilder, StructArray,
};
use kelir_core::arrow::buffer::{NullBuffer, OffsetBuffer};
use kelir_core::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use kelir_core::{Error, Result};
use kelir_geometry::{Geometry, GeometryType};

/// The positions that lead to a part of a geometry, and that part.
pub(crate) type Part = (Vec<i32>, Geometry);

fn fields() -> Fields {
    let path = Field::new("path", DataType::new_list(DataType::Int32, true), true);
    let geometry =
        Field::new("geom", DataType::BinaryView, true).with_metadata(GeometryType::default().to_metadata());
    Fields::from(vec![path, geometry])
}

pub(super) fn item_field() -> FieldRef {
    Arc::new(Field::new_list_field(DataType::Struct(fields()), true))
}

#[derive(Default)]
pub(super) struct PartsBuilder {
    paths: ListBuilder<Int32Builder>,
    geometries: BinaryViewBuilder,
    lengths: Vec<usize>,
    is_valid: Vec<bool>,
    /// The number of parts and of positions so far, which bounds the offsets of both lists.
    items: usize,
}

impl PartsBuilder {
    pub fn push(&mut self, parts: Option<Vec<Part>>) -> Result<()> {
        self.is_valid.push(parts.is_some());
        self.lengths.push(parts.as_ref().map_or(0, Vec::len));
        for (path, geometry) in parts.into_iter().flatten() {
            self.items += 1 + path.len();
            if self.items > i32::MAX as usize {
                return Err(Error::Data("the geometries of one batch of rows have too many parts".into()));
            }
            self.paths.values().append_slice(&path);
            self.paths.append(true);
            self.geometries.try_append_value(geometry.to_wkb())?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> ArrayRef {
        let columns: Vec<ArrayRef> = vec![Arc::new(self.paths.finish()), Arc::new(self.geometries.finish())];
        let parts = Arc::new(StructArray::new(fields(), columns, None));
        let offsets = OffsetBuffer::from_lengths(self.lengths);
        Arc::new(ListArray::new(item_field(), offsets, parts, Some(NullBuffer::from(self.is_valid))))
    }
}
