//! `string_agg(… ORDER BY …)` that sorts its own values.
//!
//! DataFusion's demands sorted input, and so refuses two calls with different orders in one query, although its
//! accumulator can sort.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::Result;
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use datafusion_functions_aggregate::string_agg::StringAgg;

/// The replacement for a call of `string_agg` that has an `ORDER BY`.
pub static SORTING_STRING_AGG: LazyLock<Arc<AggregateUDF>> =
    LazyLock::new(|| Arc::new(SortingStringAgg(StringAgg::new()).into()));

#[derive(Debug, PartialEq, Eq, Hash)]
struct SortingStringAgg(StringAgg);

impl AggregateUDFImpl for SortingStringAgg {
    fn name(&self) -> &str {
        "sorting string_agg"
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(call)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.0.accumulator(call)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::SoftRequirement
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }
}
