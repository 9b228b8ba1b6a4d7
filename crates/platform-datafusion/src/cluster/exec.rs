//! A step as a node of DataFusion's physical plan, and that node in Ballista's messages.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PlanProperties, execute_stream,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::functions::aggregates;
use kelir_core::plugin::{BatchStream, Metrics, compacted, conform, later};
use kelir_core::{Context, Error};
use parking_lot::Mutex;
use prost::Message as _;

use super::functions::BUILT_IN;
use super::remote_error;
use super::status::check_version;
use super::step::{Call, Message, StepBody};

type Exec = Arc<dyn ExecutionPlan>;

/// No message of Ballista's own starts with a zero byte.
const PREFIX: &[u8] = b"\0kelir";

/// The names of what each step counts. In Ballista's metrics, the step's id comes first.
pub(super) const ROWS: &str = "rows";
pub(super) const NANOSECONDS: &str = "nanoseconds";

pub(super) struct StepExec {
    pub message: Arc<Message>,
    inputs: Vec<Exec>,
    /// Only on an executor.
    context: Option<Context>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl StepExec {
    pub fn of(
        message: Arc<Message>,
        inputs: Vec<Exec>,
        context: Option<Context>,
    ) -> kelir_core::Result<Exec> {
        let output = message.output.as_ref().ok_or_else(|| Error::internal("a step has no columns"))?;
        let partitioned =
            inputs.iter().zip(&message.broadcast_inputs).find(|(_, is_broadcast)| !**is_broadcast);
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::try_from(output).map_err(Error::internal)?)),
            Partitioning::UnknownPartitioning(
                partitioned.map_or(1, |(input, _)| input.output_partitioning().partition_count()),
            ),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(Self {
            message,
            inputs,
            context,
            properties: Arc::new(properties),
            metrics: Default::default(),
        }))
    }

    /// Starts the step. Ballista recognizes a lost executor only if it gets its own error back, so the first
    /// error of an input is saved in `upstream` and returned instead of the step's error.
    fn start(
        &self,
        partition: usize,
        session: Arc<TaskContext>,
        metrics: Arc<Metrics>,
        upstream: &Arc<Mutex<Option<DataFusionError>>>,
    ) -> Result<BatchStream> {
        let mut inputs = Vec::new();
        for (input, is_broadcast) in self.inputs.iter().zip(&self.message.broadcast_inputs) {
            let upstream = upstream.clone();
            let session = session.clone();
            let rows = if *is_broadcast {
                execute_stream(input.clone(), session)
            } else {
                input.execute(partition, session)
            };
            let put_aside = move |error| {
                upstream.lock().get_or_insert(error);
                Error::Cancelled
            };
            inputs.push((input.schema(), rows?.map_err(put_aside).boxed()));
        }
        let message = self.message.clone();
        let schema = self.schema();
        let context = self.context.clone();
        Ok(later(async move {
            let context = context.ok_or_else(|| Error::internal("a step was started off the executors"))?;
            let body =
                context.registry().extensions::<StepBody>().find(|body| body.name == message.name).copied();
            let body = body
                .ok_or_else(|| Error::Engine(format!("an executor lacks the plugin for {}", message.name)))?;
            (body.start)(Call::new(&message, schema, inputs, (context, metrics), &session)?).await
        }))
    }
}

impl fmt::Debug for StepExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StepExec: {}", self.message.name)
    }
}

impl DisplayAs for StepExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for StepExec {
    fn name(&self) -> &str {
        "StepExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Exec> {
        self.inputs.iter().collect()
    }

    /// This is also how Ballista knows not to divide an input among the tasks.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let of_input = |is_broadcast: &bool| {
            if *is_broadcast { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution }
        };
        InputDistributionRequirements::new(self.message.broadcast_inputs.iter().map(of_input).collect())
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Exec>) -> Result<Exec> {
        Ok(Self::of(self.message.clone(), children, self.context.clone())?)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, session: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let own = Arc::new(Metrics::default());
        let upstream = Arc::default();
        let start = Instant::now();
        let schema = self.schema();
        let rows = own.counter(ROWS);
        // Compacted, because view arrays would carry whole Parquet pages into the shuffle file.
        let batches = self.start(partition, session, own.clone(), &upstream)?.map(move |batch| {
            let batch = batch.and_then(|batch| compacted(&conform(batch, &schema)?));
            let batch = batch.inspect(|batch| rows.add(batch.num_rows()));
            batch.map_err(|error| upstream.lock().take().unwrap_or_else(|| remote_error::encode(error)))
        });
        let all = self.metrics.clone();
        let message = self.message.clone();
        let report = std::iter::from_fn(move || {
            own.counter(NANOSECONDS).add(start.elapsed().as_nanos() as usize);
            for (name, count) in own.counts() {
                MetricBuilder::new(&all)
                    .counter(format!("{} {name}", message.id), partition)
                    .add(count as usize);
            }
            None
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.chain(stream::iter(report.fuse())))))
    }
}

/// Ballista's own nodes, and steps.
#[derive(Default)]
pub(super) struct StepCodec {
    ballista: BallistaPhysicalExtensionCodec,
    context: Option<Context>,
}

impl StepCodec {
    pub fn for_executor(context: Context) -> Self {
        Self { context: Some(context), ..Self::default() }
    }
}

impl fmt::Debug for StepCodec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StepCodec")
    }
}

#[derive(prost::Message)]
struct VersionOnly {
    #[prost(string, tag = "1")]
    version: String,
}

impl PhysicalExtensionCodec for StepCodec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Exec],
        session: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Exec> {
        let Some(own) = bytes.strip_prefix(PREFIX) else {
            return self.ballista.try_decode(bytes, inputs, session, converter);
        };
        let decoded = || {
            check_version(&VersionOnly::decode(own).map_err(Error::internal)?.version, "the client")?;
            StepExec::of(
                Arc::new(Message::decode(own).map_err(Error::internal)?),
                inputs.to_vec(),
                self.context.clone(),
            )
        };
        decoded().map_err(remote_error::encode)
    }

    fn try_encode(
        &self,
        node: Exec,
        out: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(step) = node.downcast_ref::<StepExec>() else {
            return self.ballista.try_encode(node, out, converter);
        };
        out.extend_from_slice(PREFIX);
        Ok(step.message.encode(out).map_err(Error::internal)?)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        BUILT_IN
            .registry()
            .function(name)
            .cloned()
            .map_or_else(|| self.ballista.try_decode_udf(name, bytes), Ok)
    }

    /// With no bytes, DataFusion would take its own function of the same name.
    fn try_encode_udaf(&self, function: &AggregateUDF, out: &mut Vec<u8>) -> Result<()> {
        if aggregates::is_own(function) {
            out.extend_from_slice(PREFIX);
        }
        Ok(())
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        let known =
            if bytes == PREFIX { aggregates::by_name(name) } else { BUILT_IN.registry().aggregate(name) };
        known.cloned().map_or_else(|| self.ballista.try_decode_udaf(name, bytes), Ok)
    }
}
