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
use kelir_core::{Expr, Result};
use kelir_geometry::{Layer, PairTester};

use crate::data_error;
use crate::operators::{SpatialFilter, SpatialRelation};
use crate::wkb_column::layer;

/// The filter's condition, for a `WHERE`: false where the original is NULL.
pub(crate) fn prepared_condition(task: &Task) -> Result<Expr> {
    let filter = task.operator::<SpatialFilter>()?;
    let condition = filter.condition()?;
    let constant = evaluate(
        &task.evaluator().compile(&condition.b, &DFSchema::empty())?,
        &batch_of(&Arc::new(Schema::empty()), Vec::new(), 1)?,
    )?;
    let limit = if let SpatialRelation::WithinDistance { limit, .. } = &condition.relation {
        Some(limit.clone())
    } else {
        None
    };
    let prepared = PreparedFilter {
        constant: layer(&constant)?,
        relation: condition.relation,
        signature: Signature::variadic_any(Volatility::Immutable),
    };
    Ok(ScalarUDF::from(prepared).call([condition.a].into_iter().chain(limit).collect()))
}

struct PreparedFilter {
    constant: Layer,
    relation: SpatialRelation,
    signature: Signature,
}

impl PreparedFilter {
    fn test(&self, arguments: &[ArrayRef]) -> Result<BooleanArray> {
        let rows = layer(&arguments[0])?;
        let mut tester = PairTester::default();
        let limits = arguments
            .get(1)
            .map(|limits| kelir_core::arrow::compute::cast(limits, &DataType::Float64))
            .transpose()?;
        let mut limits = limits.iter().flat_map(|limits| limits.as_primitive::<Float64Type>());
        let passes = |row: usize| match (&self.relation, limits.next().flatten()) {
            _ if rows.is_null(row) || self.constant.is_null(0) => Ok(false),
            (SpatialRelation::Predicate(predicate), _) => {
                tester.holds(*predicate, (&rows, row), (&self.constant, 0))
            }
            (SpatialRelation::Boxes(predicate), _) => {
                Ok(predicate.holds_for_float_boxes(&rows.bounds()[row], &self.constant.bounds()[0]))
            }
            (SpatialRelation::WithinDistance { metric, strict, .. }, Some(limit)) => tester.within(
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

impl std::fmt::Debug for PreparedFilter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.relation.fmt(f)
    }
}

impl PartialEq for PreparedFilter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for PreparedFilter {}

impl Hash for PreparedFilter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl ScalarUDFImpl for PreparedFilter {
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
