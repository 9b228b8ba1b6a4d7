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
use kelir_geometry::{Bounds, Covering, Metric};

use crate::data_error;
use crate::wkb_column::layer;

/// The aggregate of all that lies within `reach`, a double, of each `geometry`. On the globe it is in metres.
pub(crate) fn covering_of(geometry: Expr, reach: Expr, metric: Metric) -> Expr {
    let signature = Signature::any(2, Volatility::Immutable);
    AggregateUDF::from(Cover { signature, is_on_globe: metric != Metric::Planar }).call(vec![geometry, reach])
}

/// True for each `geometry` that meets what `covering` was made of with this `metric`, and for few others.
pub(crate) fn meets_covering(geometry: Expr, covering: Expr, metric: Metric) -> Expr {
    meets(metric != Metric::Planar).call(vec![geometry, covering])
}

pub(super) fn meets(is_on_globe: bool) -> Arc<ScalarUDF> {
    Arc::new(Meets { signature: Signature::any(2, Volatility::Immutable), is_on_globe }.into())
}

/// Whether `expr` is a call of [`meets_covering`] on the globe.
pub(crate) fn is_covering_on_globe(expr: &Expr) -> bool {
    let Expr::ScalarFunction(call) = expr else {
        return false;
    };
    call.func.inner().downcast_ref::<Meets>().is_some_and(|meets| meets.is_on_globe)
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
struct Cover {
    signature: Signature,
    is_on_globe: bool,
}

impl AggregateUDFImpl for Cover {
    fn name(&self) -> &str {
        if self.is_on_globe { "covering_on_globe" } else { "covering" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::BinaryView)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Boxes { covering: Covering::default(), is_on_globe: self.is_on_globe }))
    }
}

#[derive(Debug)]
struct Boxes {
    covering: Covering,
    is_on_globe: bool,
}

impl Accumulator for Boxes {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (bounds, reach) in layer(&values[0])?.bounds().iter().zip(values[1].as_primitive::<Float64Type>())
        {
            let reach = reach.unwrap_or(f64::NAN);
            if self.is_on_globe {
                self.covering.add_on_globe(bounds, reach);
            } else {
                self.covering.add(bounds, reach);
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for wkb in states[0].as_binary_view().iter().flatten() {
            Covering::from_wkb(wkb)
                .map_err(data_error)?
                .boxes()
                .iter()
                .for_each(|bounds| self.covering.add(bounds, 0.0));
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::BinaryView(Some(self.covering.clone().to_wkb())))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Meets {
    signature: Signature,
    is_on_globe: bool,
}

impl ScalarUDFImpl for Meets {
    fn name(&self) -> &str {
        if self.is_on_globe { "meets_covering_on_globe" } else { "meets_covering" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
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
        let meets = if self.is_on_globe {
            covering.meets(&Vec::from_iter(rows.bounds().iter().map(Bounds::on_globe)))
        } else {
            covering.meets(rows.bounds())
        };
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from(meets))))
    }
}
