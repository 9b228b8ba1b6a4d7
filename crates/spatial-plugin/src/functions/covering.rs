//! The covering of one side of a join, and the test of the other side's rows against it. Only the
//! optimizer calls these.

use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use kelir_core::arrow::datatypes::{DataType, Float64Type};
use kelir_core::plugin::common::{Result, ScalarValue};
use kelir_core::plugin::logical::function::AccumulatorArgs;
use kelir_core::plugin::logical::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};
use kelir_geometry::Covering;

use crate::data_error;
use crate::wkb_column::layer;

/// The aggregate of all that lies within `reach`, a double, of each `geometry`.
pub(crate) fn covering_of(geometry: Expr, reach: Expr) -> Expr {
    AggregateUDF::from(Cover(Signature::any(2, Volatility::Immutable))).call(vec![geometry, reach])
}

/// True for each `geometry` that meets what `covering` was made of, and for few others.
pub(crate) fn meets_covering(geometry: Expr, covering: Expr) -> Expr {
    meets().call(vec![geometry, covering])
}

pub(super) fn meets() -> Arc<ScalarUDF> {
    Arc::new(Meets(Signature::any(2, Volatility::Immutable)).into())
}

/// The geometry and the covering, if `expr` is a call of [`meets_covering`].
pub(crate) fn covering_test(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match expr {
        Expr::ScalarFunction(call) if call.func.inner().downcast_ref::<Meets>().is_some() => {
            Some((&call.args[0], &call.args[1]))
        }
        _ => None,
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Cover(Signature);

impl AggregateUDFImpl for Cover {
    fn name(&self) -> &str {
        "covering"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::BinaryView)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Boxes::default()))
    }
}

#[derive(Debug, Default)]
struct Boxes(Covering);

impl Accumulator for Boxes {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (bounds, reach) in layer(&values[0])?.bounds().iter().zip(values[1].as_primitive::<Float64Type>())
        {
            self.0.add(bounds, reach.unwrap_or(f64::NAN));
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for wkb in states[0].as_binary_view().iter().flatten() {
            Covering::from_wkb(wkb)
                .map_err(data_error)?
                .boxes()
                .iter()
                .for_each(|bounds| self.0.add(bounds, 0.0));
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::BinaryView(Some(self.0.clone().to_wkb())))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Meets(Signature);

impl ScalarUDFImpl for Meets {
    fn name(&self) -> &str {
        "meets_covering"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = layer(&call.args[0].to_array(call.number_rows)?)?;
        let covering = call.args[1].to_array(1)?;
        let covering = if covering.is_empty() || covering.is_null(0) {
            Covering::default()
        } else {
            Covering::from_wkb(covering.as_binary_view().value(0)).map_err(data_error)?
        };
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from(covering.meets(rows.bounds())))))
    }
}
