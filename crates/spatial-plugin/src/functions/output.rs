//! What a kernel gives, and the column that collects it.

use std::sync::Arc;

use kelir_core::arrow::array::{
    ArrayRef, BinaryViewBuilder, BooleanBuilder, Float64Builder, Int16Builder, Int32Builder, Int64Builder,
    ListArray, StringBuilder, StructArray,
};
use kelir_core::arrow::buffer::{NullBuffer, OffsetBuffer};
use kelir_core::arrow::datatypes::{FieldRef, Fields};
use kelir_core::{Error, Result};
use kelir_geometry::Geometry;
use kelir_geometry::encoding::wkb;

use super::kind::{Kind, record_fields};
use super::parts::{Part, PartsBuilder};

/// The result of one row.
pub(crate) enum Output {
    Null,
    Geometry(Geometry),
    Bytes(Vec<u8>),
    Float(f64),
    Integer(i32),
    Boolean(bool),
    Text(String),
    Parts(Vec<Part>),
    BigInt(i64),
    /// The items of an array, or the rows of a set.
    List(Vec<Output>),
    /// The fields of a record, in the order of their declaration.
    Record(Vec<Output>),
}

impl Output {
    pub fn list<T: Into<Output>>(items: impl IntoIterator<Item = T>) -> Self {
        Output::List(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! outputs {
    ($($variant:ident($type:ty)),*) => {$(
        impl From<$type> for Output {
            fn from(value: $type) -> Self {
                Output::$variant(value)
            }
        }
    )*};
}

outputs!(
    Geometry(Geometry),
    Bytes(Vec<u8>),
    Float(f64),
    Integer(i32),
    Boolean(bool),
    Text(String),
    Parts(Vec<Part>),
    BigInt(i64)
);

impl From<usize> for Output {
    fn from(count: usize) -> Self {
        Output::Integer(count as i32)
    }
}

impl<T: Into<Output>> From<Option<T>> for Output {
    fn from(value: Option<T>) -> Self {
        value.map_or(Output::Null, Into::into)
    }
}

pub(super) struct Column(Builder);

enum Builder {
    Bytes(BinaryViewBuilder, Vec<u8>),
    Float(Float64Builder),
    Integer(Int32Builder),
    Boolean(BooleanBuilder),
    Text(StringBuilder),
    Parts(Box<PartsBuilder>),
    BigInt(Int64Builder),
    SmallInt(Int16Builder),
    List(Box<Lists>),
    Record(Records),
}

impl Column {
    pub fn new(kind: Kind, rows: usize) -> Self {
        Self(match kind {
            Kind::Geometry | Kind::Geography | Kind::Box(_) | Kind::Bytes => {
                Builder::Bytes(BinaryViewBuilder::with_capacity(rows), Vec::new())
            }
            Kind::Float | Kind::Distance => Builder::Float(Float64Builder::with_capacity(rows)),
            Kind::Boolean => Builder::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Text => Builder::Text(StringBuilder::new()),
            Kind::Parts => Builder::Parts(Box::default()),
            Kind::BigInt => Builder::BigInt(Int64Builder::with_capacity(rows)),
            Kind::SmallInt => Builder::SmallInt(Int16Builder::with_capacity(rows)),
            Kind::Array(item) | Kind::Set(item) => Builder::List(Box::new(Lists::new(*item))),
            Kind::Record(fields) => Builder::Record(Records::new(fields, rows)),
            _ => Builder::Integer(Int32Builder::with_capacity(rows)),
        })
    }

    #[inline]
    pub fn push(&mut self, output: Output) -> Result<()> {
        match (&mut self.0, output) {
            (Builder::Bytes(column, buffer), Output::Geometry(geometry)) => {
                buffer.clear();
                wkb::write(&geometry, buffer);
                column.try_append_value(buffer)?;
            }
            (Builder::Bytes(column, _), Output::Bytes(bytes)) => column.try_append_value(bytes)?,
            (Builder::Float(column), Output::Float(value)) => column.append_value(value),
            (Builder::Integer(column), Output::Integer(value)) => column.append_value(value),
            (Builder::Boolean(column), Output::Boolean(value)) => column.append_value(value),
            (Builder::Text(column), Output::Text(text))
                if column.values_slice().len() + text.len() > i32::MAX as usize =>
            {
                return Err(Error::Data("the text of one batch of rows is over 2 GB".into()));
            }
            (Builder::Text(column), Output::Text(text)) => column.append_value(text),
            (Builder::Parts(column), Output::Parts(parts)) => column.push(Some(parts))?,
            (Builder::Parts(column), Output::Null) => column.push(None)?,
            (Builder::Bytes(column, _), Output::Null) => column.append_null(),
            (Builder::Float(column), Output::Null) => column.append_null(),
            (Builder::Integer(column), Output::Null) => column.append_null(),
            (Builder::Boolean(column), Output::Null) => column.append_null(),
            (Builder::Text(column), Output::Null) => column.append_null(),
            (Builder::BigInt(column), Output::BigInt(value)) => column.append_value(value),
            (Builder::BigInt(column), Output::Null) => column.append_null(),
            (Builder::SmallInt(column), Output::Integer(value)) => column.append_value(value as i16),
            (Builder::SmallInt(column), Output::Null) => column.append_null(),
            (Builder::List(column), Output::List(items)) => column.push(Some(items))?,
            (Builder::List(column), Output::Null) => column.push(None)?,
            (Builder::Record(column), Output::Record(fields)) if fields.len() == column.columns.len() => {
                column.push(Some(fields))?
            }
            (Builder::Record(column), Output::Null) => column.push(None)?,
            _ => return Err(Error::internal("a kernel gave another type than it declares")),
        }
        Ok(())
    }

    pub fn finish(self) -> ArrayRef {
        match self.0 {
            Builder::Bytes(mut column, _) => Arc::new(column.finish()),
            Builder::Float(mut column) => Arc::new(column.finish()),
            Builder::Integer(mut column) => Arc::new(column.finish()),
            Builder::Boolean(mut column) => Arc::new(column.finish()),
            Builder::Text(mut column) => Arc::new(column.finish()),
            Builder::Parts(column) => column.finish(),
            Builder::BigInt(mut column) => Arc::new(column.finish()),
            Builder::SmallInt(mut column) => Arc::new(column.finish()),
            Builder::List(column) => column.finish(),
            Builder::Record(column) => column.finish(),
        }
    }
}

struct Lists {
    field: FieldRef,
    items: Column,
    lengths: Vec<usize>,
    is_valid: Vec<bool>,
    total_length: usize,
}

impl Lists {
    fn new(item: Kind) -> Self {
        let items = Column::new(item, 0);
        Self { field: item.item_field(), items, lengths: Vec::new(), is_valid: Vec::new(), total_length: 0 }
    }

    fn push(&mut self, list: Option<Vec<Output>>) -> Result<()> {
        let length = list.as_ref().map_or(0, Vec::len);
        self.total_length += length;
        if self.total_length > i32::MAX as usize {
            return Err(Error::Data("the results for one batch of rows have too many items".into()));
        }
        self.is_valid.push(list.is_some());
        self.lengths.push(length);
        list.into_iter().flatten().try_for_each(|item| self.items.push(item))
    }

    fn finish(self) -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(self.lengths);
        let nulls = NullBuffer::from(self.is_valid);
        Arc::new(ListArray::new(self.field, offsets, self.items.finish(), Some(nulls)))
    }
}

struct Records {
    fields: Fields,
    columns: Vec<Column>,
    is_valid: Vec<bool>,
}

impl Records {
    fn new(fields: &[(&str, Kind)], rows: usize) -> Self {
        let columns = fields.iter().map(|(_, kind)| Column::new(*kind, rows)).collect();
        Self { fields: record_fields(fields), columns, is_valid: Vec::with_capacity(rows) }
    }

    fn push(&mut self, record: Option<Vec<Output>>) -> Result<()> {
        self.is_valid.push(record.is_some());
        let mut values = record.into_iter().flatten();
        self.columns.iter_mut().try_for_each(|column| column.push(values.next().unwrap_or(Output::Null)))
    }

    fn finish(self) -> ArrayRef {
        let columns = self.columns.into_iter().map(Column::finish).collect();
        Arc::new(StructArray::new(self.fields, columns, Some(NullBuffer::from(self.is_valid))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_text_than_a_batch_holds_is_an_error() {
        #[cfg(target_os = "linux")]
        rlimit::Resource::AS.set(3 << 30, 3 << 30).unwrap();
        let mut column = Column::new(Kind::Text, 2);
        column.push(Output::Text("a".into())).unwrap();
        // Zeros take no memory until they are written.
        let rest = String::from_utf8(vec![0; i32::MAX as usize]).unwrap();
        assert!(column.push(Output::Text(rest)).unwrap_err().to_string().contains("over 2 GB"));
    }
}
