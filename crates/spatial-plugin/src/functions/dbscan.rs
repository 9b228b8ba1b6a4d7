use kelir_core::Error;
use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::Result;
use kelir_core::plugin::logical::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use kelir_core::plugin::logical::{PartitionEvaluator, Signature, Volatility, WindowUDFImpl};
use kelir_geometry::Metric;

/// The SQL spelling of DBSCAN. A rewrite turns each call into an operator, since a window function
/// runs on one thread.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct ClusterDbscan {
    /// Set by binding.
    pub metric: Metric,
    signature: Signature,
}

impl ClusterDbscan {
    pub fn in_metric(metric: Metric) -> Self {
        Self { metric, signature: Signature::any(3, Volatility::Immutable) }
    }
}

impl Default for ClusterDbscan {
    fn default() -> Self {
        Self::in_metric(Metric::Planar)
    }
}

impl WindowUDFImpl for ClusterDbscan {
    fn name(&self) -> &str {
        "st_clusterdbscan"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, call: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Field::new(call.name(), DataType::Int32, true).into())
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Err(Error::internal("ST_ClusterDBSCAN was not turned into an operator").into())
    }
}
