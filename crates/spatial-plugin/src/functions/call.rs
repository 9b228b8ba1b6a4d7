//! Running a function's kernel over a batch.

use std::sync::Arc;

use kelir_core::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewBuilder, BooleanBuilder, Float64Array, Float64Builder, Int32Builder,
    StringBuilder,
};
use kelir_core::arrow::compute::{CastOptions, cast_with_options};
use kelir_core::arrow::datatypes::{Float64Type, Int32Type};
use kelir_core::plugin::logical::ColumnarValue;
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{Geometry, Metric, PairTester, point_distances};

use super::declaration::{Function, Kernel, Kind, Role};
use super::parts::{Part, PartsBuilder};
use crate::wkb_column::{Views, layer};

/// The arguments of one row. A constant is a column of one value.
pub(crate) struct Arguments<'a> {
    columns: &'a [ArrayRef],
    row: usize,
}

impl Arguments<'_> {
    #[inline]
    fn at(&self, i: usize) -> usize {
        self.row.min(self.columns[i].len() - 1)
    }

    pub fn is_null(&self, i: usize) -> bool {
        self.columns[i].is_null(self.at(i))
    }

    pub fn bytes(&self, i: usize) -> &[u8] {
        self.columns[i].as_binary_view().value(self.at(i))
    }

    pub fn geometry(&self, i: usize) -> kelir_geometry::Result<Geometry> {
        Geometry::from_wkb(self.bytes(i))
    }

    pub fn float(&self, i: usize) -> f64 {
        self.columns[i].as_primitive::<Float64Type>().value(self.at(i))
    }

    pub fn integer(&self, i: usize) -> i32 {
        self.columns[i].as_primitive::<Int32Type>().value(self.at(i))
    }

    pub fn text(&self, i: usize) -> &str {
        self.columns[i].as_string::<i32>().value(self.at(i))
    }
}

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
    Parts(Vec<Part>)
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

enum Column {
    Bytes(BinaryViewBuilder, Vec<u8>),
    Float(Float64Builder),
    Integer(Int32Builder),
    Boolean(BooleanBuilder),
    Text(StringBuilder),
    Parts(Box<PartsBuilder>),
}

impl Column {
    fn new(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Geometry | Kind::Bytes => Column::Bytes(BinaryViewBuilder::with_capacity(rows), Vec::new()),
            Kind::Float | Kind::Distance => Column::Float(Float64Builder::with_capacity(rows)),
            Kind::Boolean => Column::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Text => Column::Text(StringBuilder::new()),
            Kind::Parts => Column::Parts(Box::default()),
            _ => Column::Integer(Int32Builder::with_capacity(rows)),
        }
    }

    #[inline]
    fn push(&mut self, output: Output) -> Result<()> {
        match (self, output) {
            (Column::Bytes(column, buffer), Output::Geometry(geometry)) => {
                buffer.clear();
                wkb::write(&geometry, buffer);
                column.try_append_value(buffer)?;
            }
            (Column::Bytes(column, _), Output::Bytes(bytes)) => column.try_append_value(bytes)?,
            (Column::Float(column), Output::Float(value)) => column.append_value(value),
            (Column::Integer(column), Output::Integer(value)) => column.append_value(value),
            (Column::Boolean(column), Output::Boolean(value)) => column.append_value(value),
            (Column::Text(column), Output::Text(text))
                if column.values_slice().len() + text.len() > i32::MAX as usize =>
            {
                return Err(Error::Data("the text of one batch of rows is over 2 GB".into()));
            }
            (Column::Text(column), Output::Text(text)) => column.append_value(text),
            (Column::Parts(column), Output::Parts(parts)) => column.push(Some(parts))?,
            (Column::Parts(column), Output::Null) => column.push(None)?,
            (Column::Bytes(column, _), Output::Null) => column.append_null(),
            (Column::Float(column), Output::Null) => column.append_null(),
            (Column::Integer(column), Output::Null) => column.append_null(),
            (Column::Boolean(column), Output::Null) => column.append_null(),
            (Column::Text(column), Output::Null) => column.append_null(),
            _ => return Err(Error::internal("a kernel gave another type than it declares")),
        }
        Ok(())
    }

    fn finish(self) -> ArrayRef {
        match self {
            Column::Bytes(mut column, _) => Arc::new(column.finish()),
            Column::Float(mut column) => Arc::new(column.finish()),
            Column::Integer(mut column) => Arc::new(column.finish()),
            Column::Boolean(mut column) => Arc::new(column.finish()),
            Column::Text(mut column) => Arc::new(column.finish()),
            Column::Parts(column) => column.finish(),
        }
    }
}

impl Function {
    /// The function of `values` for so many rows.
    pub(super) fn call(&self, values: &[ColumnarValue], rows: usize) -> Result<ArrayRef> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let typed = values.iter().zip(self.parameters).map(|(value, parameter)| {
            Ok(cast_with_options(&value.clone().into_array(1)?, &parameter.kind.data_type(), &strict)?)
        });
        let columns = typed.collect::<Result<Vec<_>>>()?;
        match self.kernel {
            Kernel::Relabel { unchanged, .. }
                if columns[0].len() == rows
                    && columns[0].as_binary_view().iter().flatten().all(unchanged) =>
            {
                Ok(columns[0].clone())
            }
            Kernel::Row(kernel) | Kernel::Relabel { each: kernel, .. } => {
                self.each_row(&columns, rows, kernel)
            }
            Kernel::Pair(_) if let Some(distances) = self.distances_of_points(&columns, rows) => {
                Ok(distances)
            }
            Kernel::Pair(kernel) => {
                let a = layer(&columns[0])?;
                let b = layer(&columns[1])?;
                let mut tester = PairTester::default();
                self.each_row(&columns, rows, |arguments| {
                    kernel(&mut tester, (&a, arguments.at(0)), (&b, arguments.at(1)), arguments)
                })
            }
            Kernel::Missing => Err(Error::Query(
                self.unavailable().unwrap_or_else(|| format!("{} cannot be computed row by row", self.name)),
            )),
        }
    }

    /// A fast path for planar distances between points, which follow nearly every kNN join.
    fn distances_of_points(&self, columns: &[ArrayRef], rows: usize) -> Option<ArrayRef> {
        let is_plain = |column: &ArrayRef| column.len() == rows && column.null_count() == 0;
        if self.role != Role::Distance(Metric::Planar) || !columns.iter().all(is_plain) {
            return None;
        }
        let [a, b] = [0, 1].map(|i| Views(columns[i].as_binary_view().clone()));
        Some(Arc::new(Float64Array::from(point_distances(&a, &b)?)))
    }

    fn each_row(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        mut kernel: impl FnMut(&Arguments<'_>) -> kelir_geometry::Result<Output>,
    ) -> Result<ArrayRef> {
        let with_nulls: Vec<usize> =
            (0..columns.len()).filter(|&i| self.is_strict && columns[i].null_count() > 0).collect();
        let mut result = Column::new(self.returns, rows);
        for row in 0..rows {
            let arguments = Arguments { columns, row };
            let has_null = with_nulls.iter().any(|&i| arguments.is_null(i));
            let output = if has_null { Ok(Output::Null) } else { kernel(&arguments) };
            result.push(output.map_err(|error| Error::Data(format!("{}: {error}", self.name)))?)?;
        }
        Ok(result.finish())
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
