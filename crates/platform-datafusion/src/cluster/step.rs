//! One operator's work in a task: as a client describes it, as it travels, and as an executor gets it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan};
use datafusion_proto::logical_plan::from_proto::parse_expr;
use datafusion_proto::logical_plan::to_proto::serialize_expr;
use datafusion_proto::protobuf;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use kelir_core::plugin::{BatchStream, Metrics, Registry, Task, conform};
use kelir_core::{Context, Error, Result};

use super::functions::FunctionCodec;
use super::status::VERSION;

/// What an executor does for the steps of one name. Add it as an extension.
#[derive(Clone, Copy)]
pub struct StepBody {
    pub(super) name: &'static str,
    pub(super) start: fn(Call) -> BoxFuture<'static, Result<BatchStream>>,
}

impl StepBody {
    /// `start` is called once in each task.
    pub const fn new(name: &'static str, start: fn(Call) -> BoxFuture<'static, Result<BatchStream>>) -> Self {
        Self { name, start }
    }

    /// A step with this body, whose output has columns of these types.
    pub fn step<'a>(&self, output: impl IntoIterator<Item = &'a DataType>) -> Step {
        let output = by_position(output);
        Step { name: self.name, output, exprs: Vec::new(), numbers: Vec::new(), strings: Vec::new() }
    }

    /// A step with this body, whose output has the columns of `output`.
    pub fn step_with_schema(&self, output: &Schema) -> Step {
        self.step(output.fields().iter().map(|field| field.data_type()))
    }
}

/// On a cluster, columns are known by position alone.
pub(super) fn by_position<'a>(types: impl IntoIterator<Item = &'a DataType>) -> SchemaRef {
    let field = |(i, data_type): (usize, &DataType)| Field::new(format!("c{i}"), data_type.clone(), true);
    Arc::new(Schema::new(types.into_iter().enumerate().map(field).collect::<Vec<_>>()))
}

/// A [`StepBody`] with its arguments.
#[derive(Debug, Clone)]
pub struct Step {
    name: &'static str,
    pub(super) output: SchemaRef,
    exprs: Vec<Expr>,
    numbers: Vec<f64>,
    strings: Vec<String>,
}

impl Step {
    /// Adds expressions that are [portable](super::is_portable). `inputs` has the columns of each input.
    pub fn with_exprs(mut self, exprs: impl IntoIterator<Item = Expr>, inputs: &[&DFSchema]) -> Result<Self> {
        let by_position = |expr: Expr| {
            let Expr::Column(column) = &expr else { return Ok(Transformed::no(expr)) };
            let places =
                inputs.iter().enumerate().map(|(i, input)| Some((i, input.maybe_index_of_column(column)?)));
            let (input, i) =
                places.flatten().next().ok_or_else(|| Error::internal(format!("no input has {column}")))?;
            Ok(Transformed::yes(Expr::Column(Column::new(Some(format!("i{input}")), format!("c{i}")))))
        };
        for expr in exprs {
            self.exprs.push(expr.unalias_nested().data.transform_up(by_position)?.data);
        }
        Ok(self)
    }

    /// Adds numbers.
    pub fn with_numbers(mut self, numbers: impl IntoIterator<Item = f64>) -> Self {
        self.numbers.extend(numbers);
        self
    }

    /// Adds strings.
    pub fn with_strings(mut self, strings: impl IntoIterator<Item = String>) -> Self {
        self.strings.extend(strings);
        self
    }

    pub(super) fn into_message(
        self,
        id: u64,
        broadcast_inputs: Vec<bool>,
        registry: &Registry,
    ) -> Result<Message> {
        let codec = FunctionCodec::of(registry);
        let exprs = self.exprs.iter().map(|expr| serialize_expr(expr, &codec).map_err(Error::internal));
        Ok(Message {
            version: VERSION.into(),
            name: self.name.into(),
            id,
            output: Some((&*self.output).try_into().map_err(Error::internal)?),
            exprs: exprs.collect::<Result<_>>()?,
            numbers: self.numbers,
            strings: self.strings,
            broadcast_inputs,
        })
    }
}

/// The version stays the first field, so that any two versions can tell that they differ.
#[derive(Clone, prost::Message)]
pub(super) struct Message {
    #[prost(string, tag = "1")]
    pub version: String,
    #[prost(string, tag = "2")]
    pub name: String,
    /// Identifies the step across all its tasks.
    #[prost(uint64, tag = "3")]
    pub id: u64,
    #[prost(message, optional, tag = "4")]
    pub output: Option<protobuf::Schema>,
    #[prost(message, repeated, tag = "5")]
    exprs: Vec<protobuf::LogicalExprNode>,
    #[prost(double, repeated, tag = "6")]
    numbers: Vec<f64>,
    #[prost(string, repeated, tag = "7")]
    strings: Vec<String>,
    /// For each input, whether every task reads all of it.
    #[prost(bool, repeated, tag = "8")]
    pub broadcast_inputs: Vec<bool>,
}

/// A [`Step`] on an executor.
#[non_exhaustive]
pub struct Call {
    /// The executor's context.
    pub context: Context,
    /// For each input, a plan with no rows that has its columns.
    pub inputs: Vec<LogicalPlan>,
    /// For each input, its rows in this task.
    pub rows: Vec<BatchStream>,
    /// The arguments of [`Step::with_exprs`], which refer to the columns of `inputs`.
    pub exprs: Vec<Expr>,
    /// The arguments of [`Step::with_numbers`].
    pub numbers: Vec<f64>,
    /// The arguments of [`Step::with_strings`].
    pub strings: Vec<String>,
    pub(super) id: u64,
    pub(super) output: SchemaRef,
    pub(super) metrics: Arc<Metrics>,
}

impl Call {
    pub(super) fn new(
        message: &Message,
        output: SchemaRef,
        inputs: Vec<(SchemaRef, BatchStream)>,
        (context, metrics): (Context, Arc<Metrics>),
        session: &TaskContext,
    ) -> Result<Self> {
        let codec = FunctionCodec::of(context.registry());
        let exprs =
            message.exprs.iter().map(|expr| parse_expr(expr, session, &codec).map_err(Error::internal));
        let mut call = Self {
            exprs: exprs.collect::<Result<_>>()?,
            inputs: Vec::new(),
            rows: Vec::new(),
            numbers: message.numbers.clone(),
            strings: message.strings.clone(),
            id: message.id,
            context,
            output,
            metrics,
        };
        for (i, (schema, rows)) in inputs.into_iter().enumerate() {
            let schema = by_position(schema.fields().iter().map(|field| field.data_type()));
            let columns = Arc::new(DFSchema::try_from_qualified_schema(format!("i{i}"), &schema)?);
            call.inputs
                .push(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema: columns }));
            call.rows.push(rows.map(move |batch| conform(batch?, &schema)).boxed());
        }
        Ok(call)
    }

    /// The error for a step whose arguments do not fit its body.
    pub fn invalid_arguments(&self) -> Error {
        Error::internal("a step came with other arguments than it takes")
    }

    /// The task of an operator over [`Call::inputs`], whose counters reach the client.
    pub fn task(&self, operator: LogicalPlan) -> Task {
        Task::new(&self.context, operator, self.metrics.clone())
    }

    /// For a step of one input: a task for that input itself, and its rows.
    pub fn only_input(&mut self) -> Result<(Task, BatchStream)> {
        let (input, rows) =
            self.inputs.first().zip(self.rows.pop()).ok_or_else(|| self.invalid_arguments())?;
        Ok((self.task(input.clone()), rows))
    }

    /// `rows` with each batch changed on the workers.
    pub fn map(
        &self,
        rows: BatchStream,
        change: impl Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> BatchStream {
        let workers = self.context.workers().clone();
        let change = Arc::new(change);
        let start = move |batch| {
            let change = change.clone();
            workers.run(move || change(batch))
        };
        rows.map_ok(start).try_buffered(2).boxed()
    }
}
