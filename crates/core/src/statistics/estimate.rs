//! The expected size of a table or of an operator's output.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Schema};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, JoinType};
use kelir_functions::{CastFunction, Type, binary_bytes};

use super::range::Range;
use super::sample::{Outliers, SAMPLE_ROWS, Sample, hash_of, spread};
use crate::Result;

/// What is known of one column.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnEstimate {
    /// The mean bytes of a value.
    pub width: f64,
    /// The number of different values.
    pub distinct: Option<f64>,
    /// Where its values lie, with one range for each of their dimensions; empty if unknown.
    pub ranges: Vec<Range>,
    /// The most common values as text, each with its fraction of the rows.
    pub common: Arc<[(String, f64)]>,
    /// Its values in some rows.
    pub sample: Option<Sample>,
}

impl ColumnEstimate {
    /// A column that has one value in all rows.
    pub fn of_constant(value: &ScalarValue) -> Option<Self> {
        let values = value.to_array().ok()?;
        let width = values.as_binary_view_opt().map_or(8, |views| views.value(0).len()) as f64;
        let sample = Some(Sample { values, draw: hash_of(value), is_complete: true, outliers: None });
        Some(Self { width, distinct: Some(1.0), sample, ..Self::default() })
    }

    /// A column of which only the type is known.
    pub fn of_type(data_type: &DataType) -> Self {
        let default_width = if *data_type == DataType::Boolean { 1 } else { 24 };
        Self { width: data_type.primitive_width().unwrap_or(default_width) as f64, ..Self::default() }
    }
}

/// The expected output of an operator.
///
/// ```
/// use kelir_core::arrow::datatypes::{DataType, Field, Schema};
/// use kelir_core::plugin::Estimate;
///
/// let schema = Schema::new(vec![Field::new("id", DataType::Int64, false)]);
/// assert_eq!(Estimate::of_schema(1000.0, &schema).bytes(), 8000.0);
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The number of rows.
    pub rows: f64,
    /// Whether `rows` is known rather than guessed.
    pub exact: bool,
    /// For a scan, the rows that it must decode and discard, in addition to `rows`.
    pub passed_over: f64,
    /// One for each column.
    pub columns: Vec<ColumnEstimate>,
}

impl Estimate {
    /// A guess of `rows` with these columns.
    pub fn new(rows: f64, columns: Vec<ColumnEstimate>) -> Self {
        Self { rows: rows.clamp(0.0, 1e24), exact: false, passed_over: 0.0, columns }
    }

    /// A guess of `rows`, where only the types of the columns are known.
    pub fn of_schema(rows: f64, schema: &Schema) -> Self {
        Self::new(
            rows,
            schema.fields().iter().map(|field| ColumnEstimate::of_type(field.data_type())).collect(),
        )
    }

    /// The exact rows of `batches`, and the widths of their columns.
    pub fn of_batches(schema: &Schema, batches: &[RecordBatch]) -> Self {
        let rows = batches.iter().map(RecordBatch::num_rows).sum::<usize>() as f64;
        let mut estimate = Self { exact: true, ..Self::of_schema(rows, schema) };
        let bytes = |column: &dyn Array| match column.as_binary_view_opt() {
            Some(views) => views.total_buffer_bytes_used(),
            None => column.to_data().get_slice_memory_size().unwrap_or_default(),
        };
        let step = batches.len() / 16 + 1;
        let sampled = batches.iter().step_by(step).map(RecordBatch::num_rows).sum::<usize>().max(1);
        for (i, column) in estimate.columns.iter_mut().enumerate() {
            column.width = batches.iter().step_by(step).map(|batch| bytes(batch.column(i))).sum::<usize>()
                as f64
                / sampled as f64;
        }
        estimate
    }

    /// Adds samples from `batches`, which hold these `columns` for some rows from all over the table.
    pub fn with_sample(mut self, columns: &[usize], batches: &[RecordBatch]) -> Result<Self> {
        static DRAWS: AtomicU64 = AtomicU64::new(0);
        let mut starts = vec![0];
        batches.iter().for_each(|batch| starts.push(starts[starts.len() - 1] + batch.num_rows()));
        let drawn = starts[batches.len()];
        let place = |row: usize| {
            let batch = starts.partition_point(|&start| start <= row) - 1;
            (batch, row - starts[batch])
        };
        let chosen: Vec<_> = spread(drawn, SAMPLE_ROWS).map(place).collect();
        let draw = DRAWS.fetch_add(1, Relaxed);
        let is_complete = self.exact && chosen.len() as f64 >= self.rows;
        if drawn == 0 {
            return Ok(self);
        }
        for (at, &i) in columns.iter().enumerate() {
            let arrays: Vec<&dyn Array> = batches.iter().map(|batch| batch.column(at).as_ref()).collect();
            let outliers = if drawn > chosen.len() { Outliers::among(&arrays).map(Arc::new) } else { None };
            let sample = Sample { values: interleave(&arrays, &chosen)?, draw, is_complete, outliers };
            let column = &mut self.columns[i];
            if sample.values.as_binary_view_opt().is_some() {
                let bytes: usize = arrays.iter().map(|array| binary_bytes(array.as_binary_view())).sum();
                column.width = bytes as f64 / drawn as f64;
            } else if column.common.is_empty() {
                column.distinct = sample.distinct_among(self.rows).or(column.distinct);
            }
            column.sample = Some(sample);
        }
        Ok(self)
    }

    /// The output of a join whose condition holds for `pairs` pairs of rows.
    pub fn joined(join_type: JoinType, left: &Estimate, right: &Estimate, pairs: f64) -> Estimate {
        // If pairs fall on rows at random, the matches of one row follow a Poisson distribution.
        let unmatched = |side: &Estimate| side.rows * (-pairs / side.rows.max(1.0)).exp();
        let detached = |column: &ColumnEstimate| ColumnEstimate {
            sample: column.sample.as_ref().map(|sample| sample.detached(left.columns.len())),
            ..column.clone()
        };
        let both = |rows| {
            Estimate::new(
                rows,
                left.columns.iter().cloned().chain(right.columns.iter().map(detached)).collect(),
            )
        };
        match join_type {
            JoinType::Inner => both(pairs),
            JoinType::Left => both(pairs + unmatched(left)),
            JoinType::Right => both(pairs + unmatched(right)),
            JoinType::Full => both(pairs + unmatched(left) + unmatched(right)),
            JoinType::LeftSemi => left.with_rows(left.rows - unmatched(left)),
            JoinType::RightSemi => right.with_rows(right.rows - unmatched(right)),
            JoinType::LeftAnti => left.with_rows(unmatched(left)),
            JoinType::RightAnti => right.with_rows(unmatched(right)),
            JoinType::LeftMark => left.clone(),
            JoinType::RightMark => right.clone(),
        }
    }

    /// The same columns, with a guess of `rows`.
    pub fn with_rows(&self, rows: f64) -> Self {
        Self::new(rows, self.columns.clone())
    }

    /// The size of all rows.
    pub fn bytes(&self) -> f64 {
        self.rows * self.columns.iter().map(|column| column.width).sum::<f64>()
    }

    /// For a scan, the size of all rows that it decodes.
    pub fn scanned_bytes(&self) -> f64 {
        (self.rows + self.passed_over) * self.columns.iter().map(|column| column.width).sum::<f64>()
    }

    /// What is known of `expr`, if it is a column of `schema` or a cast of one.
    pub fn column(&self, expr: &Expr, schema: &DFSchema) -> Option<&ColumnEstimate> {
        match expr {
            Expr::Column(column) => self.columns.get(schema.maybe_index_of_column(column)?),
            Expr::Alias(alias) => self.column(&alias.expr, schema),
            Expr::Cast(cast) => self.column(&cast.expr, schema),
            Expr::ScalarFunction(call) if CastFunction::of(&call.func).is_some_and(keeps_magnitude) => {
                self.column(call.args.first()?, schema)
            }
            _ => None,
        }
    }
}

/// Whether the statistics of a column also describe its cast.
fn keeps_magnitude(cast: &CastFunction) -> bool {
    match (&cast.from, &cast.to) {
        (Type::Date | Type::Timestamp | Type::TimestampTz, Type::Timestamp | Type::TimestampTz) => true,
        (from, to) => from.is_number() && to.is_number(),
    }
}
