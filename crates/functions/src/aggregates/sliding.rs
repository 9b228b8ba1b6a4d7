//! Sums, means and variances of floats over a moving frame.
//!
//! DataFusion subtracts the values that leave the frame, so one NaN or huge value spoils all later rows.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Formula {
    Sum,
    Mean,
    Variance { of_sample: bool },
    Deviation { of_sample: bool },
}

/// Each is named after DataFusion's own.
static ALL: LazyLock<[Arc<AggregateUDF>; 6]> = LazyLock::new(|| {
    [
        ("sliding sum", Formula::Sum),
        ("sliding avg", Formula::Mean),
        ("sliding var", Formula::Variance { of_sample: true }),
        ("sliding var_pop", Formula::Variance { of_sample: false }),
        ("sliding stddev", Formula::Deviation { of_sample: true }),
        ("sliding stddev_pop", Formula::Deviation { of_sample: false }),
    ]
    .map(|(name, formula)| {
        let signature = Signature::exact(vec![DataType::Float64], Volatility::Immutable);
        Arc::new(Sliding { name, formula, signature }.into())
    })
});

/// The aggregate to run over a moving frame in place of `function`, for an operand of this type.
pub fn sliding_replacement(function: &AggregateUDF, operand: &DataType) -> Option<Arc<AggregateUDF>> {
    if *operand != DataType::Float64 {
        return None;
    }
    by_name(&format!("sliding {}", function.name())).cloned()
}

pub(super) fn by_name(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    ALL.iter().find(|one| one.name() == name)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Sliding {
    name: &'static str,
    formula: Formula,
    signature: Signature,
}

impl AggregateUDFImpl for Sliding {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(SlidingAccumulator {
            formula: self.formula,
            older: Vec::new(),
            newer: Vec::new(),
            newer_moments: Moments::default(),
        }))
    }
}

#[derive(Debug, Default, Clone, Copy)]
struct Moments {
    count: f64,
    sum: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        Self { count: 1.0, sum: value, squares: if value.is_finite() { 0.0 } else { f64::NAN } }
    }

    fn merge(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let gap = self.sum / self.count - other.sum / other.count;
        let squares = self.squares + other.squares + gap * gap * self.count * other.count / count;
        Self { count, sum: self.sum + other.sum, squares }
    }
}

/// The values in a frame, as a queue of two stacks. Values enter `newer` and leave `older`, which is refilled from
/// `newer` when it is empty. Nothing is subtracted, and a row takes amortized constant time.
#[derive(Debug)]
struct SlidingAccumulator {
    formula: Formula,
    /// One entry for each value, oldest on top, with the moments of that value and all below it.
    older: Vec<Moments>,
    newer: Vec<f64>,
    newer_moments: Moments,
}

impl Accumulator for SlidingAccumulator {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in values[0].as_primitive::<Float64Type>().iter().flatten() {
            self.newer.push(value);
            self.newer_moments = self.newer_moments.merge(Moments::of(value));
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in values[0].null_count()..values[0].len() {
            if self.older.is_empty() {
                let mut all = Moments::default();
                for value in self.newer.drain(..).rev() {
                    all = Moments::of(value).merge(all);
                    self.older.push(all);
                }
                self.newer_moments = Moments::default();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let Moments { count, sum, squares } =
            self.older.last().copied().unwrap_or_default().merge(self.newer_moments);
        let divisor = match self.formula {
            Formula::Variance { of_sample: true } | Formula::Deviation { of_sample: true } => count - 1.0,
            _ => count,
        };
        let value = match self.formula {
            Formula::Sum => sum,
            Formula::Mean => sum / divisor,
            Formula::Variance { .. } => squares / divisor,
            Formula::Deviation { .. } => (squares / divisor).sqrt(),
        };
        Ok((divisor > 0.0).then_some(value).into())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame has no partial results")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame has no partial results")
    }

    fn size(&self) -> usize {
        size_of_val(self) + size_of_val(&self.older[..]) + size_of_val(&self.newer[..])
    }
}
