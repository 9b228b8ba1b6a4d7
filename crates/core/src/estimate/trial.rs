//! Trials: evaluating an expression on the samples of the columns that it reads.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Schema;
use datafusion_common::DFSchema;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, ExprSchemable};

use super::context::EstimateContext;
use crate::Result;
use crate::runtime::{Evaluator, batch_of, evaluate};
use crate::statistics::{ColumnEstimate, Estimate, SAMPLE_ROWS, Sample, hash_of, spread};

/// The input that a trial may pass to function calls.
const MAX_CALL_BYTES: f64 = 256e3;

/// The same for functions from binary values to binary values, such as a buffer, which are far slower.
const MAX_CONSTRUCTOR_BYTES: f64 = 8e3;

/// A trial on fewer rows is too noisy to use.
const MIN_TRIAL_ROWS: usize = 8;

/// An expression's values on the sampled rows.
pub(super) struct Trial {
    pub values: ArrayRef,
    /// `None` if the columns come from different draws.
    pub origin: Option<TriedRows>,
    pub is_complete: bool,
}

/// The rows of one draw that a trial has used.
pub(super) struct TriedRows {
    draw: u64,
    positions: UInt32Array,
}

impl Trial {
    pub fn passing(&self) -> usize {
        self.values.as_boolean_opt().map_or(0, |holds| holds.true_count())
    }

    /// Cuts the samples of `columns` down to the rows that passed, if enough did.
    pub fn narrow(&self, columns: &mut [ColumnEstimate], predicate: &Expr) {
        let Some((TriedRows { draw, positions: tried }, holds)) =
            self.origin.as_ref().zip(self.values.as_boolean_opt())
        else {
            return;
        };
        if self.passing() < MIN_TRIAL_ROWS && !self.is_complete {
            return;
        }
        let passed = tried.values().iter().zip(holds).filter(|(_, holds)| *holds == Some(true));
        let passed = UInt32Array::from_iter_values(passed.map(|(row, _)| *row));
        let narrowed = hash_of((draw, predicate));
        for sample in columns.iter_mut().filter_map(|column| column.sample.as_mut()) {
            if sample.draw == *draw
                && let Ok(values) = take(&sample.values, &passed, None)
            {
                *sample = Sample { values, draw: narrowed, is_complete: self.is_complete, outliers: None };
            }
        }
    }
}

/// The position and sample of each column that `expr` reads, if it can be tried on them.
pub(super) fn samples_for<'a>(
    expr: &Expr,
    schema: &DFSchema,
    input: &'a Estimate,
) -> Option<Vec<(usize, &'a Sample)>> {
    let is_open = |part: &Expr| matches!(part, Expr::Placeholder(_) | Expr::ScalarSubquery(_));
    if expr.is_volatile() || expr.exists(|part| Ok(is_open(part))).unwrap_or(true) {
        return None;
    }
    let sampled = |column| {
        let i = schema.maybe_index_of_column(column)?;
        Some((i, input.columns.get(i)?.sample.as_ref()?))
    };
    let mut samples: Vec<_> = expr.column_refs().into_iter().map(sampled).collect::<Option<_>>()?;
    samples.sort_by_key(|(i, _)| *i);
    (!samples.is_empty()).then_some(samples)
}

/// `expr` computed on the samples of the columns that it reads, where that is quick.
pub(crate) fn sample_expression(
    context: &EstimateContext<'_>,
    expr: &Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> Option<Sample> {
    let trial = trial(context, expr, schema, input)?;
    let draw = trial.origin.as_ref()?.draw;
    Some(Sample {
        values: trial.values.clone(),
        draw: hash_of((draw, expr)),
        is_complete: trial.is_complete,
        outliers: None,
    })
}

/// `None` if the trial would be slow or fails. An error is left to the query, which may never read that row.
pub(super) fn trial(
    context: &EstimateContext<'_>,
    expr: &Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> Option<Arc<Trial>> {
    let samples = samples_for(expr, schema, input)?;
    let draws: Vec<u64> = samples.iter().map(|(_, sample)| sample.draw).collect();
    context.statistics.cached((expr, &draws), || {
        let is_aligned = draws.iter().all(|draw| *draw == draws[0]);
        let available = if is_aligned { samples[0].1.values.len() } else { 4 * SAMPLE_ROWS };
        let width: f64 = samples.iter().map(|(i, _)| input.columns[*i].width).sum();
        let rows = available.min((byte_budget(expr, schema) / width.max(1.0)) as usize);
        if rows < MIN_TRIAL_ROWS.min(available)
            || samples.iter().any(|(_, sample)| sample.values.is_empty() && !is_aligned)
        {
            return None;
        }
        // Columns of different draws, as the sides of a join are, are paired at random.
        let positions = |sample: &Sample| -> UInt32Array {
            let len = sample.values.len();
            let salt = draws.iter().position(|draw| *draw == sample.draw);
            if is_aligned {
                UInt32Array::from_iter_values(spread(len, rows).map(|row| row as u32))
            } else {
                UInt32Array::from_iter_values((0..rows).map(|row| (hash_of((row, salt)) % len as u64) as u32))
            }
        };
        let values = evaluate_on_samples(context, expr, schema, &samples, positions, rows).ok()?;
        let is_complete = is_aligned && rows == available && samples[0].1.is_complete;
        let origin = is_aligned.then(|| TriedRows { draw: draws[0], positions: positions(samples[0].1) });
        Some(Arc::new(Trial { values, origin, is_complete }))
    })
}

fn evaluate_on_samples(
    context: &EstimateContext<'_>,
    expr: &Expr,
    schema: &DFSchema,
    samples: &[(usize, &Sample)],
    positions: impl Fn(&Sample) -> UInt32Array,
    rows: usize,
) -> Result<ArrayRef> {
    let fields = samples.iter().map(|(i, _)| schema.qualified_field(*i));
    let fields =
        fields.map(|(table, field)| (table.cloned(), Arc::new(field.as_ref().clone().with_nullable(true))));
    let narrow = DFSchema::new_with_metadata(fields.collect(), Default::default())?;
    let columns = samples.iter().map(|(_, sample)| take(&sample.values, &positions(sample), None));
    let arrow_schema: Arc<Schema> = narrow.inner().clone();
    let batch = batch_of(&arrow_schema, columns.collect::<Result<_, _>>()?, rows)?;
    evaluate(&Evaluator::new(context.options.clone()).compile(expr, &narrow)?, &batch)
}

fn byte_budget(expr: &Expr, schema: &DFSchema) -> f64 {
    let calls = |wanted: &dyn Fn(&Expr) -> bool| {
        expr.exists(|part| Ok(matches!(part, Expr::ScalarFunction(_)) && wanted(part))).unwrap_or(true)
    };
    let is_binary = |expr: &Expr| expr.get_type(schema).is_ok_and(|result| result.is_binary());
    if calls(&|call| {
        is_binary(call) && matches!(call, Expr::ScalarFunction(call) if call.args.iter().any(is_binary))
    }) {
        MAX_CONSTRUCTOR_BYTES
    } else if calls(&|_| true) {
        MAX_CALL_BYTES
    } else {
        f64::INFINITY
    }
}
