//! Some rows of an operator's output, on which predicates can be tried.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{cast, interleave, take};
use arrow::datatypes::{DataType, Schema};
use datafusion_common::tree_node::TreeNode;
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, ExprSchemable};

use super::{ColumnEstimate, Estimate};
use crate::Result;
use crate::channel::batch_of;
use crate::expression::{Evaluator, evaluate};
use crate::keys::KeyNumbers;
use crate::optimize::Planner;

/// The most rows that a sample keeps.
pub const SAMPLE_ROWS: usize = 2048;

/// What a function may be tried on. One that turns binary values into others, as a buffer does, is
/// far slower.
const CALL_BYTES: f64 = 256e3;
const BUILDING_BYTES: f64 = 8e3;

/// Fewer rows than this say too little.
pub(super) const FEWEST_ROWS: usize = 8;

/// The values of one column in some of its rows.
#[derive(Debug, Clone)]
pub struct Sample {
    values: ArrayRef,
    /// Equal for columns whose values come from the same rows.
    draw: u64,
    is_complete: bool,
    outliers: Option<Arc<Outliers>>,
}

/// The largest values of a binary column. They can decide an estimate, and chance would either miss
/// them or take one for many.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outliers {
    /// The values.
    pub values: ArrayRef,
    /// Their share of all rows.
    pub share: f64,
    /// Any value of more bytes than this is one of them.
    pub least_bytes: usize,
}

const MOST_OUTLIERS: usize = 48;

impl Outliers {
    fn among(arrays: &[&dyn Array]) -> Option<Self> {
        let views: Vec<_> = arrays.iter().map(|array| array.as_binary_view_opt()).collect::<Option<_>>()?;
        let rows: usize = views.iter().map(|views| views.len()).sum();
        let all = || {
            views.iter().enumerate().flat_map(|(batch, views)| {
                views.lengths().enumerate().map(move |(row, bytes)| (bytes as usize, (batch, row)))
            })
        };
        let usual = all().map(|(bytes, _)| bytes).sum::<usize>() / rows.max(1);
        let mut sizes: Vec<_> = all().filter(|(bytes, _)| *bytes > 16 * usual).collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        let least_bytes = sizes.get(MOST_OUTLIERS).map_or(16 * usual, |(bytes, _)| *bytes);
        let places: Vec<_> =
            sizes.into_iter().take_while(|(bytes, _)| *bytes > least_bytes).map(|(_, place)| place).collect();
        let values = interleave(arrays, &places).ok().filter(|values| !values.is_empty())?;
        Some(Self { share: places.len() as f64 / rows as f64, values, least_bytes })
    }
}

impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        self.draw == other.draw && *self.values == *other.values
    }
}

fn mixed(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// `wanted` of `all` positions, one from each even stretch, so that no rhythm in the data is hit.
fn spread(all: usize, wanted: usize) -> impl Iterator<Item = usize> {
    let wanted = wanted.min(all);
    (0..wanted).map(move |i| {
        let (start, end) = (i * all / wanted, (i + 1) * all / wanted);
        start + (i.wrapping_mul(0x9e37_79b9) >> 8) % (end - start)
    })
}

impl Sample {
    /// The values.
    pub fn values(&self) -> &ArrayRef {
        &self.values
    }

    /// Whether no row of its table was left out.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The largest of all values that it was drawn from, if they stand out.
    pub fn outliers(&self) -> Option<&Outliers> {
        self.outliers.as_deref()
    }

    /// Names the rows that it was drawn from, as a key for [`Planner::remembered`].
    pub fn draw(&self) -> u64 {
        self.draw
    }

    /// The same values, as rows that no longer stand beside those of the original.
    pub(super) fn detached(&self, reason: impl Hash) -> Self {
        Self { draw: mixed((self.draw, reason)), ..self.clone() }
    }

    pub(super) fn cast(&self, to: &DataType) -> Option<Self> {
        Some(Self { values: cast(&self.values, to).ok()?, ..self.clone() })
    }

    pub(super) fn incomplete(&self) -> Self {
        Self { is_complete: false, ..self.clone() }
    }

    /// The Haas and Stokes estimate, which scales by the values that were seen only once.
    fn distinct_among(&self, rows: f64) -> Option<f64> {
        let mut keys = KeyNumbers::new([self.values.data_type().clone()]).ok()?;
        let numbers = keys.add(std::slice::from_ref(&self.values)).ok()?;
        let mut counts = vec![0u32; keys.count()];
        numbers.iter().for_each(|&number| counts[number] += 1);
        let (drawn, once) = (numbers.len() as f64, counts.iter().filter(|&&count| count == 1).count() as f64);
        (drawn > 0.0).then(|| drawn * counts.len() as f64 / (drawn - once + once * drawn / rows.max(drawn)))
    }
}

impl ColumnEstimate {
    /// A column that has one value in all rows.
    pub fn of_constant(value: &ScalarValue) -> Option<Self> {
        let values = value.to_array().ok()?;
        let width = values.as_binary_view_opt().map_or(8, |views| views.value(0).len()) as f64;
        let sample = Some(Sample { values, draw: mixed(value), is_complete: true, outliers: None });
        Some(Self { width, distinct: Some(1.0), sample, ..Self::default() })
    }
}

impl Estimate {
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
        let (draw, is_complete) =
            (DRAWS.fetch_add(1, Relaxed), self.exact && chosen.len() as f64 >= self.rows);
        for (at, &i) in columns.iter().enumerate().filter(|_| drawn > 0) {
            let arrays: Vec<&dyn Array> = batches.iter().map(|batch| batch.column(at).as_ref()).collect();
            let outliers = (drawn > chosen.len()).then(|| Outliers::among(&arrays)).flatten().map(Arc::new);
            let sample = Sample { values: interleave(&arrays, &chosen)?, draw, is_complete, outliers };
            let column = &mut self.columns[i];
            match sample.values.as_binary_view_opt() {
                Some(_) => {
                    column.width = arrays
                        .iter()
                        .flat_map(|array| array.as_binary_view().lengths())
                        .map(f64::from)
                        .sum::<f64>()
                        / drawn as f64
                }
                None => {
                    column.distinct = sample
                        .distinct_among(self.rows)
                        .filter(|_| column.common.is_empty())
                        .or(column.distinct)
                }
            }
            column.sample = Some(sample);
        }
        Ok(self)
    }
}

/// An expression's values on the sampled rows.
pub(super) struct Trial {
    pub values: ArrayRef,
    /// The draw that all its columns come from, and which of its rows were tried.
    pub origin: Option<(u64, UInt32Array)>,
    pub is_complete: bool,
}

impl Trial {
    pub fn passing(&self) -> usize {
        self.values.as_boolean_opt().map_or(0, |holds| holds.true_count())
    }

    /// `columns` with their samples cut to the rows that passed, if enough did.
    pub fn narrow(&self, columns: &mut [ColumnEstimate], predicate: &Expr) {
        let Some(((draw, tried), holds)) = self.origin.as_ref().zip(self.values.as_boolean_opt()) else {
            return;
        };
        if self.passing() < FEWEST_ROWS && !self.is_complete {
            return;
        }
        let passed = tried.values().iter().zip(holds).filter(|(_, holds)| *holds == Some(true));
        let (passed, narrowed) =
            (UInt32Array::from_iter_values(passed.map(|(row, _)| *row)), mixed((draw, predicate)));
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

impl Planner<'_> {
    /// `expr` computed on the samples of the columns that it reads, where that is quick.
    pub fn sample(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<Sample> {
        let trial = self.trial(expr, schema, input)?;
        let (draw, _) = trial.origin.as_ref()?;
        Some(Sample {
            values: trial.values.clone(),
            draw: mixed((draw, expr)),
            is_complete: trial.is_complete,
            outliers: None,
        })
    }

    /// An error gives no trial: the query itself reports it, if a row that it reads has it.
    pub(super) fn trial(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<Arc<Trial>> {
        let samples = samples_for(expr, schema, input)?;
        let draws: Vec<u64> = samples.iter().map(|(_, sample)| sample.draw).collect();
        self.remembered((expr, &draws), || {
            let is_aligned = draws.iter().all(|draw| *draw == draws[0]);
            let available = if is_aligned { samples[0].1.values.len() } else { 4 * SAMPLE_ROWS };
            let width: f64 = samples.iter().map(|(i, _)| input.columns[*i].width).sum();
            let rows = available.min((byte_budget(expr, schema) / width.max(1.0)) as usize);
            if rows < FEWEST_ROWS.min(available)
                || samples.iter().any(|(_, sample)| sample.values.is_empty() && !is_aligned)
            {
                return None;
            }
            // Columns of different draws, as the sides of a join are, are paired at random.
            let positions = |sample: &Sample| -> UInt32Array {
                let (len, salt) = (sample.values.len(), draws.iter().position(|draw| *draw == sample.draw));
                match is_aligned {
                    true => UInt32Array::from_iter_values(spread(len, rows).map(|row| row as u32)),
                    false => UInt32Array::from_iter_values(
                        (0..rows).map(|row| (mixed((row, salt)) % len as u64) as u32),
                    ),
                }
            };
            let values = self.evaluated(expr, schema, &samples, positions, rows).ok()?;
            let is_complete = is_aligned && rows == available && samples[0].1.is_complete;
            let origin = is_aligned.then(|| (draws[0], positions(samples[0].1)));
            Some(Arc::new(Trial { values, origin, is_complete }))
        })
    }

    fn evaluated(
        &self,
        expr: &Expr,
        schema: &DFSchema,
        samples: &[(usize, &Sample)],
        positions: impl Fn(&Sample) -> UInt32Array,
        rows: usize,
    ) -> Result<ArrayRef> {
        let fields = samples.iter().map(|(i, _)| schema.qualified_field(*i));
        let fields = fields
            .map(|(table, field)| (table.cloned(), Arc::new(field.as_ref().clone().with_nullable(true))));
        let narrow = DFSchema::new_with_metadata(fields.collect(), Default::default())?;
        let columns = samples.iter().map(|(_, sample)| take(&sample.values, &positions(sample), None));
        let arrow_schema: Arc<Schema> = narrow.inner().clone();
        let batch = batch_of(&arrow_schema, columns.collect::<Result<_, _>>()?, rows)?;
        evaluate(&Evaluator::new(self.context.options.clone()).compile(expr, &narrow)?, &batch)
    }
}

fn byte_budget(expr: &Expr, schema: &DFSchema) -> f64 {
    let calls = |wanted: &dyn Fn(&Expr) -> bool| {
        expr.exists(|part| Ok(matches!(part, Expr::ScalarFunction(_)) && wanted(part))).unwrap_or(true)
    };
    let is_binary = |expr: &Expr| expr.get_type(schema).is_ok_and(|result| result.is_binary());
    if calls(&|call| {
        is_binary(call) && matches!(call, Expr::ScalarFunction(call) if call.args.iter().any(is_binary))
    }) {
        BUILDING_BYTES
    } else if calls(&|_| true) {
        CALL_BYTES
    } else {
        f64::INFINITY
    }
}
