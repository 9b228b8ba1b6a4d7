//! A spatial filter's constant, decoded and prepared once for the whole query.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kelir_core::arrow::array::{ArrayRef, AsArray, BooleanArray};
use kelir_core::arrow::datatypes::{DataType, Float64Type, Schema};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_core::plugin::{Task, batch_of, evaluate};
use kelir_core::{Error, Expr, Result};
use kelir_geometry::{Layer, PairTester};

use crate::data_error;
use crate::operators::{Relation, SpatialFilter};
use crate::wkb_column::layer;

/// The filter's condition, for a `WHERE`: false where the original is NULL.
pub(crate) fn prepared_condition(task: &Task) -> Result<Expr> {
    let filter = task.operator::<SpatialFilter>()?;
    let test = SpatialFilter::test_in(&filter.condition)
        .ok_or_else(|| Error::internal("a spatial filter lost its test"))?;
    let constant = evaluate(
        &task.evaluator().compile(&test.b, &DFSchema::empty())?,
        &batch_of(&Arc::new(Schema::empty()), Vec::new(), 1)?,
    )?;
    let limit = if let Relation::Near { limit, .. } = &test.relation { Some(limit.clone()) } else { None };
    let window = Window {
        constant: layer(&constant)?,
        relation: test.relation,
        signature: Signature::variadic_any(Volatility::Immutable),
    };
    Ok(ScalarUDF::from(window).call([test.a].into_iter().chain(limit).collect()))
}

struct Window {
    constant: Layer,
    relation: Relation,
    signature: Signature,
}

impl Window {
    fn test(&self, arguments: &[ArrayRef]) -> Result<BooleanArray> {
        let (rows, mut tester) = (layer(&arguments[0])?, PairTester::default());
        let limits = arguments
            .get(1)
            .map(|limits| kelir_core::arrow::compute::cast(limits, &DataType::Float64))
            .transpose()?;
        let mut limits = limits.iter().flat_map(|limits| limits.as_primitive::<Float64Type>());
        let passes = |row: usize| match (&self.relation, limits.next().flatten()) {
            _ if rows.is_null(row) || self.constant.is_null(0) => Ok(false),
            (Relation::Holds(predicate), _) => tester.holds(*predicate, (&rows, row), (&self.constant, 0)),
            (Relation::Near { metric, strict, .. }, Some(limit)) => tester.within(
                *metric,
                (&rows, row),
                (&self.constant, 0),
                if *strict { limit.next_down() } else { limit },
            ),
            _ => Ok(false),
        };
        Ok((0..rows.len()).map(passes).collect::<Result<Vec<bool>, _>>().map_err(data_error)?.into())
    }
}

impl std::fmt::Debug for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.relation.fmt(f)
    }
}

impl PartialEq for Window {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Window {}

impl Hash for Window {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl ScalarUDFImpl for Window {
    fn name(&self) -> &str {
        "prepared_window"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> kelir_core::plugin::common::Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(
        &self,
        call: ScalarFunctionArgs,
    ) -> kelir_core::plugin::common::Result<ColumnarValue> {
        Ok(ColumnarValue::Array(Arc::new(self.test(&ColumnarValue::values_to_arrays(&call.args)?)?)))
    }
}
