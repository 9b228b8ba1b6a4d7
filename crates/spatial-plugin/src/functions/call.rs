//! Running a function's kernel over a batch.

use std::sync::Arc;

use kelir_core::arrow::array::{Array, ArrayRef, AsArray, Float64Array, new_null_array};
use kelir_core::arrow::compute::{CastOptions, cast_with_options};
use kelir_core::plugin::logical::ColumnarValue;
use kelir_core::{Error, Result};
use kelir_geometry::{GeometryError, Metric, PairTester, point_distances};

use super::arguments::{Arguments, Rows};
use super::cancellation::RunningQuery;
use super::declaration::{Function, Kernel, Outcomes, Role};
use super::kind::Kind;
use super::output::{Column, Output};
use crate::wkb_column::{Views, layer};

impl Function {
    /// The function of `values` for so many rows.
    pub(super) fn call(&self, values: &[ColumnarValue], rows: usize) -> Result<ArrayRef> {
        self.call_in_query(values, rows, &RunningQuery::default())
    }

    /// As [`Function::call`]. A kernel over all rows can stop once `query` is cancelled.
    pub(super) fn call_in_query(
        &self,
        values: &[ColumnarValue],
        rows: usize,
        query: &RunningQuery,
    ) -> Result<ArrayRef> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let typed = values.iter().zip(self.parameters).map(|(value, parameter)| {
            if parameter.kind == Kind::AnyRecord {
                return Ok(value.clone().into_array(rows)?);
            }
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
            Kernel::Batch(kernel) | Kernel::Window(kernel) => self.all_rows(&columns, rows, query, kernel),
            Kernel::Aggregate(_) | Kernel::Missing => Err(Error::Query(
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
            (0..columns.len()).filter(|&i| self.propagates_null(i) && columns[i].null_count() > 0).collect();
        let mut result = Column::new(self.returns, rows);
        let all = Rows { columns, count: rows, query: &RunningQuery::default() };
        for row in 0..rows {
            let arguments = all.row(row);
            let has_null = with_nulls.iter().any(|&i| arguments.is_null(i));
            let output = if has_null { Ok(Output::Null) } else { kernel(&arguments) };
            result.push(output.map_err(|error| self.failure(&error))?)?;
        }
        Ok(result.finish())
    }

    fn all_rows(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        query: &RunningQuery,
        kernel: fn(&Rows<'_>) -> Outcomes,
    ) -> Result<ArrayRef> {
        let is_all_null = |i: usize| self.propagates_null(i) && columns[i].null_count() == columns[i].len();
        if rows == 0 || (0..columns.len()).any(is_all_null) {
            return Ok(new_null_array(&self.returns.data_type(), rows));
        }
        let mut outputs =
            kernel(&Rows { columns, count: rows, query }).map_err(|error| self.failure(&error))?;
        if outputs.len() != rows {
            return Err(Error::internal(format!(
                "{} gave {} results for {rows} rows",
                self.name,
                outputs.len()
            )));
        }
        self.each_row(columns, rows, |arguments| {
            Ok(std::mem::replace(&mut outputs[arguments.row], Output::Null))
        })
    }

    pub(super) fn failure(&self, error: &GeometryError) -> Error {
        match error {
            GeometryError::Cancelled => Error::Cancelled,
            _ => Error::Data(format!("{}: {error}", self.name)),
        }
    }
}
