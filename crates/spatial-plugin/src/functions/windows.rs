//! A declared window function as DataFusion sees it. Its kernel takes a whole partition, whatever the frame.

use std::sync::Arc;

use kelir_core::arrow::array::ArrayRef;
use kelir_core::arrow::datatypes::{DataType, FieldRef};
use kelir_core::plugin::common::Result;
use kelir_core::plugin::logical::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use kelir_core::plugin::logical::{
    ColumnarValue, PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl,
};

use super::Function;
use super::cancellation::RunningQuery;

/// Until it is bound, it stands for all window functions of its name, which give the same type.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SpatialWindow {
    pub function: &'static Function,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
    query: RunningQuery,
}

impl SpatialWindow {
    pub fn udf(function: &'static Function) -> Arc<WindowUDF> {
        let aliases = function.aliases.iter().map(|alias| alias.to_lowercase()).collect();
        let signature = Signature::user_defined(Volatility::Immutable);
        Arc::new(
            Self {
                function,
                name: function.name.to_lowercase(),
                aliases,
                signature,
                query: RunningQuery::default(),
            }
            .into(),
        )
    }

    pub(super) fn in_query(&self, query: RunningQuery) -> Arc<WindowUDF> {
        Arc::new(Self { query, ..self.clone() }.into())
    }
}

impl WindowUDFImpl for SpatialWindow {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Binding checks and casts the arguments.
    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(given.to_vec())
    }

    fn field(&self, call: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(self.function.returns.field(call.name()))
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(WholePartition { function: self.function, query: self.query.clone() }))
    }
}

#[derive(Debug)]
struct WholePartition {
    function: &'static Function,
    query: RunningQuery,
}

impl PartitionEvaluator for WholePartition {
    fn evaluate_all(&mut self, values: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let values = Vec::from_iter(values.iter().cloned().map(ColumnarValue::Array));
        Ok(self.function.call_in_query(&values, rows, &self.query)?)
    }
}
