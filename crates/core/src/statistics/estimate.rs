//! How many rows an operator gives, and how wide they are.

mod gather;
mod relational;
mod sample;
mod selectivity;

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Schema, TimeUnit};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, LogicalPlan};

pub use self::sample::{Outliers, SAMPLE_ROWS, Sample};
pub(crate) use self::selectivity::comparison;
use crate::optimize::Planner;
use crate::skipping::Region;

/// The least and the greatest of some values. Dates and times count in seconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Range {
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

impl Range {
    /// The distance between its ends.
    pub fn width(&self) -> f64 {
        self.max - self.min
    }

    /// The smallest range that holds both.
    pub fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether they share a value.
    pub fn meets(&self, other: &Range) -> bool {
        self.min <= other.max && other.min <= self.max
    }

    /// The range of one number, date or time.
    pub fn of(value: &ScalarValue) -> Option<Range> {
        let value = value.to_array().ok()?;
        Self::between(&value, &value)?[0]
    }

    /// The range from each of `lows` to each of `highs`, if they are numbers, dates or times.
    pub fn between(lows: &dyn Array, highs: &dyn Array) -> Option<Vec<Option<Range>>> {
        let seconds_each = match lows.data_type() {
            DataType::Date32 => 86_400.0,
            DataType::Timestamp(TimeUnit::Second, _) => 1.0,
            DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Date64 => 1e-3,
            DataType::Timestamp(TimeUnit::Microsecond, _) => 1e-6,
            DataType::Timestamp(TimeUnit::Nanosecond, _) => 1e-9,
            number if number.is_numeric() => 1.0,
            _ => return None,
        };
        let floats = |values: &dyn Array| match values.data_type().is_temporal() {
            true => cast(&cast(values, &DataType::Int64).ok()?, &DataType::Float64).ok(),
            false => cast(values, &DataType::Float64).ok(),
        };
        let (lows, highs) = (floats(lows)?, floats(highs)?);
        let range = |(min, max): (Option<f64>, Option<f64>)| {
            Some(Range { min: min? * seconds_each, max: max? * seconds_each })
                .filter(|range| range.width().is_finite())
        };
        Some(
            lows.as_primitive::<Float64Type>()
                .iter()
                .zip(highs.as_primitive::<Float64Type>())
                .map(range)
                .collect(),
        )
    }
}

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
    /// Its commonest values as text, each with its share of the rows.
    pub common: Arc<[(String, f64)]>,
    /// Its values in some rows.
    pub sample: Option<Sample>,
}

impl ColumnEstimate {
    /// A column of which only the type is known.
    pub fn of_type(data_type: &DataType) -> Self {
        let usual = if *data_type == DataType::Boolean { 1 } else { 24 };
        Self { width: data_type.primitive_width().unwrap_or(usual) as f64, ..Self::default() }
    }
}

/// The expected output of an operator.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The number of rows.
    pub rows: f64,
    /// Whether `rows` is known rather than guessed.
    pub exact: bool,
    /// For a scan, the rows that it has to decode beside those that it gives.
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
            _ => None,
        }
    }
}

/// A plugin's knowledge of its own operators and functions. `None` leaves the question to others.
pub trait Estimator: Send + Sync + 'static {
    /// The output of `plan`, given that of each of its inputs.
    fn operator(
        &self,
        _plan: &LogicalPlan,
        _inputs: &[&Estimate],
        _planner: &Planner<'_>,
    ) -> Option<Estimate> {
        None
    }

    /// The share of the rows of `input` for which `predicate` holds.
    fn selectivity(
        &self,
        _predicate: &Expr,
        _schema: &DFSchema,
        _input: &Estimate,
        _planner: &Planner<'_>,
    ) -> Option<f64> {
        None
    }

    /// The column that `expr` computes from `input`.
    fn column(
        &self,
        _expr: &Expr,
        _schema: &DFSchema,
        _input: &Estimate,
        _planner: &Planner<'_>,
    ) -> Option<ColumnEstimate> {
        None
    }

    /// False for an operator that may give other rows from the same input, as by choosing among ties.
    fn is_repeatable(&self, _plan: &LogicalPlan) -> bool {
        true
    }

    /// Where a column's value must lie for `predicate` to hold. This is a promise and no guess:
    /// rows elsewhere may never be read.
    fn region(&self, _predicate: &Expr) -> Option<Region> {
        None
    }
}
