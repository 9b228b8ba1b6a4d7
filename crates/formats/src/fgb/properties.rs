//! A feature's properties: for each that is not NULL, the number of its column and then its value.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BinaryArray, BooleanArray, make_array};
use arrow::buffer::{MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;
use flatgeobuf::ColumnType;

use crate::text::CellType;
use crate::{DateOrder, ReadOptions};

/// The format has no type for dates. Kelir writes them as times, and this as the column's metadata.
pub(crate) const DATE_NOTE: &str = r#"{"kelir":1,"type":"date"}"#;

#[derive(Debug)]
enum Kind {
    Boolean,
    /// The Arrow type of the column.
    Number(DataType),
    Binary,
    Written(CellType),
}

#[derive(Debug)]
pub(super) struct Column {
    pub name: String,
    kind: Kind,
}

impl Column {
    pub fn new(stored: &flatgeobuf::Column<'_>, options: &ReadOptions) -> Result<Self, String> {
        let kind = match stored.type_() {
            ColumnType::Bool => Kind::Boolean,
            ColumnType::Byte => Kind::Number(DataType::Int8),
            ColumnType::UByte => Kind::Number(DataType::UInt8),
            ColumnType::Short => Kind::Number(DataType::Int16),
            ColumnType::UShort => Kind::Number(DataType::UInt16),
            ColumnType::Int => Kind::Number(DataType::Int32),
            ColumnType::UInt => Kind::Number(DataType::UInt32),
            ColumnType::Long => Kind::Number(DataType::Int64),
            ColumnType::ULong => Kind::Number(DataType::UInt64),
            ColumnType::Float => Kind::Number(DataType::Float32),
            ColumnType::Double => Kind::Number(DataType::Float64),
            ColumnType::Binary => Kind::Binary,
            ColumnType::DateTime if options.keeps_as_text(stored.name()) => Kind::Written(CellType::Text),
            ColumnType::DateTime if stored.metadata() == Some(DATE_NOTE) => {
                Kind::Written(CellType::Date(DateOrder::DayFirst))
            }
            ColumnType::DateTime => Kind::Written(CellType::timestamps(true)),
            ColumnType::String | ColumnType::Json => Kind::Written(CellType::Text),
            other => return Err(format!("its column {} has the unknown type {}", stored.name(), other.0)),
        };
        Ok(Self { name: stored.name().to_owned(), kind })
    }

    pub fn is_timestamp(&self) -> bool {
        matches!(self.kind, Kind::Written(CellType::Timestamp { .. }))
    }

    /// The header does not say whether times have UTC offsets, so this infers it from the first `values`.
    pub fn learn_offsets(&mut self, values: &[Option<&[u8]>]) {
        if self.is_timestamp() && values.iter().any(Option::is_some) {
            self.kind = Kind::Written(CellType::timestamps(
                values.iter().flatten().any(|value| CellType::has_offset(value)),
            ));
        }
    }

    pub fn data_type(&self) -> DataType {
        match &self.kind {
            Kind::Boolean => DataType::Boolean,
            Kind::Number(data_type) => data_type.clone(),
            Kind::Binary => DataType::Binary,
            Kind::Written(reading) => reading.data_type(),
        }
    }

    fn fixed_width(&self) -> Option<usize> {
        match &self.kind {
            Kind::Boolean => Some(1),
            Kind::Number(data_type) => data_type.primitive_width(),
            Kind::Binary | Kind::Written(_) => None,
        }
    }

    /// Fails with the position of a value that does not fit, and the cause.
    pub fn array(&self, values: &[Option<&[u8]>]) -> Result<ArrayRef, (usize, String)> {
        match &self.kind {
            Kind::Boolean => Ok(Arc::new(BooleanArray::from_iter(
                values.iter().map(|value| value.map(|value| value != [0])),
            ))),
            Kind::Binary => Ok(Arc::new(BinaryArray::from_iter(values.iter().copied()))),
            Kind::Written(CellType::Text) => CellType::Text.column(values.iter().copied()),
            Kind::Written(reading) => {
                reading.column(values.iter().map(|value| value.filter(|value| !value.is_empty())))
            }
            Kind::Number(data_type) => {
                let mut bytes = MutableBuffer::new(0);
                let zero = &[0; 8][..self.fixed_width().unwrap_or(0)];
                values.iter().for_each(|value| bytes.extend_from_slice(value.unwrap_or(zero)));
                let nulls = NullBuffer::from_iter(values.iter().map(Option::is_some));
                let data = ArrayData::builder(data_type.clone())
                    .len(values.len())
                    .add_buffer(bytes.into())
                    .nulls(Some(nulls));
                data.build().map(make_array).map_err(|error| (0, error.to_string()))
            }
        }
    }
}

/// Calls `visit` with each value and the number of its column. `None` if the properties are damaged.
pub(super) fn unpack<'a>(
    mut packed: &'a [u8],
    columns: &[Column],
    mut visit: impl FnMut(usize, &'a [u8]),
) -> Option<()> {
    while let Some((number, mut rest)) = packed.split_first_chunk() {
        let i = usize::from(u16::from_le_bytes(*number));
        let length = columns.get(i)?.fixed_width().or_else(|| {
            let length = u32::from_le_bytes(*rest.first_chunk()?);
            rest = &rest[4..];
            Some(length as usize)
        })?;
        let value;
        (value, packed) = rest.split_at_checked(length)?;
        visit(i, value);
    }
    Some(())
}
