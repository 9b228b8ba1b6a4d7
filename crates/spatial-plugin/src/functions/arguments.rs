//! What a kernel reads: the arguments of one row, or those of many.

use kelir_core::arrow::array::{Array, ArrayRef, AsArray};
use kelir_core::arrow::datatypes::{Float64Type, Int32Type, Int64Type};
use kelir_core::plugin::functions::Type;
use kelir_geometry::encoding::boxes::Corners;
use kelir_geometry::{Geometry, GeometryType, Result};

use super::cancellation::RunningQuery;

/// The arguments of one row. A constant is a column of one value.
pub(crate) struct Arguments<'a> {
    columns: &'a [ArrayRef],
    pub(super) row: usize,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(super) fn at(&self, i: usize) -> usize {
        self.row.min(self.columns[i].len() - 1)
    }

    pub fn is_null(&self, i: usize) -> bool {
        self.columns[i].is_null(self.at(i))
    }

    pub fn bytes(&self, i: usize) -> &'a [u8] {
        self.columns[i].as_binary_view().value(self.at(i))
    }

    pub fn geometry(&self, i: usize) -> Result<Geometry> {
        Geometry::from_wkb(self.bytes(i))
    }

    /// A `box2d` or a `box3d`.
    pub fn corners(&self, i: usize) -> Result<Corners> {
        Corners::from_stored(&self.geometry(i)?)
    }

    pub fn float(&self, i: usize) -> f64 {
        self.columns[i].as_primitive::<Float64Type>().value(self.at(i))
    }

    pub fn integer(&self, i: usize) -> i32 {
        self.columns[i].as_primitive::<Int32Type>().value(self.at(i))
    }

    pub fn bigint(&self, i: usize) -> i64 {
        self.columns[i].as_primitive::<Int64Type>().value(self.at(i))
    }

    pub fn boolean(&self, i: usize) -> bool {
        self.columns[i].as_boolean().value(self.at(i))
    }

    pub fn text(&self, i: usize) -> &'a str {
        self.columns[i].as_string::<i32>().value(self.at(i))
    }

    /// The items of an array, in the Arrow type of their kind.
    pub fn items(&self, i: usize) -> ArrayRef {
        self.columns[i].as_list::<i32>().value(self.at(i))
    }

    /// The items of a `geometry[]` that are not NULL.
    pub fn geometries(&self, i: usize) -> Result<Vec<Geometry>> {
        self.items(i).as_binary_view().iter().flatten().map(Geometry::from_wkb).collect()
    }
}

/// The arguments of all rows of a batch, an aggregate's group or a window's partition.
pub(crate) struct Rows<'a> {
    pub(super) columns: &'a [ArrayRef],
    pub(super) count: usize,
    pub(super) query: &'a RunningQuery,
}

/// One field of an argument that is a record.
pub(crate) struct RecordField<'a> {
    pub name: &'a str,
    pub sql_type: Type,
    /// Its CRS, if it is geometry or geography. The values are then WKB in a `BinaryViewArray`.
    pub geometry: Option<GeometryType>,
    /// One value for each row. Their Arrow type may differ from that of `sql_type`, as `Utf8View` does.
    pub values: &'a ArrayRef,
}

impl<'a> Rows<'a> {
    /// The arguments of one row, which must exist.
    #[inline]
    pub fn row(&self, row: usize) -> Arguments<'a> {
        Arguments { columns: self.columns, row }
    }

    /// Whether nobody waits for the result any more.
    pub fn is_cancelled(&self) -> bool {
        self.query.is_cancelled()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Arguments<'a>> {
        (0..self.count).map(|row| self.row(row))
    }

    /// The first argument of each row in which it is not NULL.
    pub fn geometries(&self) -> Result<Vec<Geometry>> {
        self.iter().filter(|row| !row.is_null(0)).map(|row| row.geometry(0)).collect()
    }

    /// The fields of argument `i`, a record.
    pub fn fields(&self, i: usize) -> Vec<RecordField<'a>> {
        let record = self.columns[i].as_struct();
        let fields = record.fields().iter().zip(record.columns()).map(|(field, values)| RecordField {
            name: field.name(),
            sql_type: Type::of_field(field),
            geometry: GeometryType::from_metadata(field.metadata()),
            values,
        });
        fields.collect()
    }
}
