//! Any aggregate over a moving frame: the frame's rows are kept, and aggregated anew for each result.
//!
//! That takes time in proportion to the frame's size for each row. It is for the aggregates that cannot remove a row
//! from their state, or not exactly.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion_functions_aggregate::{bit_and_or_xor, bool_and_or, covariance, regr, string_agg};

/// The aggregate to run in a window in place of `function`, if that is one of DataFusion's that cannot slide, or if
/// it `is_forced`.
pub fn replaying(function: &Arc<AggregateUDF>, is_forced: bool) -> Option<Arc<AggregateUDF>> {
    let cannot_slide = [
        bit_and_or_xor::bit_and_udaf(),
        bit_and_or_xor::bit_or_udaf(),
        bit_and_or_xor::bit_xor_udaf(),
        bool_and_or::bool_and_udaf(),
        bool_and_or::bool_or_udaf(),
        covariance::covar_pop_udaf(),
        covariance::covar_samp_udaf(),
        regr::regr_avgx_udaf(),
        regr::regr_avgy_udaf(),
        regr::regr_intercept_udaf(),
        regr::regr_slope_udaf(),
        regr::regr_sxx_udaf(),
        regr::regr_sxy_udaf(),
        regr::regr_syy_udaf(),
        string_agg::string_agg_udaf(),
    ];
    (is_forced || cannot_slide.contains(function)).then(|| Arc::new(Replaying(function.clone()).into()))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Replaying(Arc<AggregateUDF>);

impl AggregateUDFImpl for Replaying {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.0.accumulator(call)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(replay(self.0.clone(), &call))
    }
}

/// An accumulator for `function` over a moving frame.
pub(super) fn replay(function: Arc<AggregateUDF>, call: &AccumulatorArgs) -> Box<dyn Accumulator> {
    let AccumulatorArgs { ignore_nulls, is_reversed, is_distinct, .. } = *call;
    let return_field = call.return_field.clone();
    let schema = call.schema.clone();
    let name = call.name.to_owned();
    let exprs = call.exprs.to_vec();
    let expr_fields = call.expr_fields.to_vec();
    let create = move || {
        function.accumulator(AccumulatorArgs {
            return_field: return_field.clone(),
            schema: &schema,
            ignore_nulls,
            order_bys: &[],
            is_reversed,
            name: &name,
            is_distinct,
            exprs: &exprs,
            expr_fields: &expr_fields,
        })
    };
    Box::new(Replay { create, frame: Vec::new() })
}

struct Replay<F> {
    create: F,
    /// The frame's values of each argument. Empty until the first rows come.
    frame: Vec<ArrayRef>,
}

impl<F> fmt::Debug for Replay<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Replay")
    }
}

impl<F: Fn() -> Result<Box<dyn Accumulator>> + Send + Sync + 'static> Accumulator for Replay<F> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        if self.frame.is_empty() {
            self.frame = values.to_vec();
            return Ok(());
        }
        for (kept, added) in self.frame.iter_mut().zip(values) {
            *kept = concat(&[kept.as_ref(), added.as_ref()])?;
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for kept in &mut self.frame {
            let count = values[0].len().min(kept.len());
            *kept = kept.slice(count, kept.len() - count);
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut accumulator = (self.create)()?;
        if !self.frame.is_empty() {
            accumulator.update_batch(&self.frame)?;
        }
        accumulator.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a frame has no partial results")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a frame has no partial results")
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.frame.iter().map(|values| values.get_array_memory_size()).sum::<usize>()
    }
}
