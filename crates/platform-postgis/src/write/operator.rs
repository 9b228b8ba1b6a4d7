//! The write as an operator of the plan.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use kelir_core::arrow::array::Int64Array;
use kelir_core::arrow::datatypes::{DataType, Field, Schema};
use kelir_core::plugin::common::{self, DFSchema, DFSchemaRef};
use kelir_core::plugin::logical::{Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use kelir_core::plugin::{
    Alternative, Channel, ConflictUpdate, Cost, Data, Estimate, Estimator, Mapping, Node, OnConflict,
    Planner, Platform, Stored, Task, batch_of, operator,
};
use kelir_core::{Expr, PlatformId, Result};
use kelir_geometry::GeometryType;

use super::WriteMode;
use super::names::TableName;
use crate::routines::has_calls;
use crate::transfer::{Fetch, Session, scratch_cost, scratch_table};
use crate::{PostGis, Relation, Shapes, Sql, Value};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Write {
    server: PlatformId,
    pub table: TableName,
    pub mode: WriteMode,
    /// The columns of the input, under their own names and with their CRS.
    pub fields: Vec<Field>,
    /// For SQL's `INSERT`, which appends as PostgreSQL does: it creates no table, and moves no sequence.
    pub insert: Option<InsertClauses>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct InsertClauses {
    /// If there are none, the table's first columns are filled.
    pub columns: Vec<String>,
    pub on_conflict: Option<OnConflict>,
}

impl Write {
    pub fn new(
        server: PlatformId,
        table: TableName,
        mode: WriteMode,
        fields: Vec<Field>,
        insert: Option<InsertClauses>,
    ) -> Self {
        Self { server, table, mode, fields, insert }
    }

    pub fn on_conflict(&self) -> Option<&OnConflict> {
        self.insert.as_ref()?.on_conflict.as_ref()
    }

    pub fn conflict_update(&self) -> Option<&ConflictUpdate> {
        self.on_conflict()?.update.as_ref()
    }

    /// A plan whose one row is the number of rows written.
    pub fn over(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let schema =
            Arc::new(DFSchema::try_from(Schema::new(vec![Field::new("rows", DataType::Int64, true)]))?);
        Ok(LogicalPlan::Extension(Extension {
            node: Arc::new(WriteNode { write: Arc::new(self), input, schema }),
        }))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct WriteNode {
    write: Arc<Write>,
    input: LogicalPlan,
    schema: DFSchemaRef,
}

impl PartialOrd for WriteNode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl UserDefinedLogicalNodeCore for WriteNode {
    fn name(&self) -> &str {
        "Write"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Write: {}", self.write.table)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> common::Result<Self> {
        Ok(Self { input: inputs.swap_remove(0), ..self.clone() })
    }
}

/// Offers the writes to one server.
pub(crate) struct WriteMapping(pub PostGis);

impl WriteMapping {
    fn alternative(
        &self,
        input: Channel,
        cost: Cost,
        rows: fn(&mut Task) -> Result<Relation>,
    ) -> Alternative {
        let server = self.0.server.clone();
        Alternative::new(self.0.id(), (vec![input], Channel::MEMORY), cost, move |mut task: Task| {
            let server = server.clone();
            async move {
                task.forbid_restart();
                let rows = rows(&mut task)?;
                let write = task.operator::<WriteNode>()?.write.clone();
                let fetch = Fetch::for_task(server, &task);
                let schema = task.schema().clone();
                let written = Session::write(fetch, &write, rows).await?;
                task.forget_counts();
                let count = batch_of(&schema, vec![Arc::new(Int64Array::from(vec![written]))], 1)?;
                Ok(Data::new(Stored::from(vec![count])))
            }
        })
    }
}

impl Mapping for WriteMapping {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        if node.operator::<WriteNode>().is_none_or(|node| node.write.server != self.0.id()) {
            return Vec::new();
        }
        let mut all = Vec::new();
        // A stable function can call one that writes, so its rows are fetched, in a read-only transaction.
        // Without temporary tables, `objection` says why that cannot be done.
        if !has_calls(node.plan()) || !self.0.allows_scratch_tables() {
            all.push(self.alternative(self.0.relation_channel(), Cost::default(), Task::input));
        }
        // No conversion takes sorted rows to a server, since it would not promise to keep their order.
        if self.0.allows_scratch_tables() {
            all.push(self.alternative(Channel::STREAM, scratch_cost(&node.inputs()[0]), |task| {
                if task.was_declined() {
                    return upload_unchecked(task);
                }
                let schema = task.operator::<WriteNode>()?.input.schema().clone();
                let fields = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
                Ok(scratch_table(task.input()?, &Arc::new(Schema::new(fields.collect::<Vec<_>>()))))
            }));
        }
        all
    }

    fn objection(&self, node: &Node<'_>, _: &PlatformId) -> Option<String> {
        let is_own = node.operator::<WriteNode>()?.write.server == self.0.id();
        let message =
            "a write whose query calls a server's function needs the right to create temporary tables there";
        (is_own && !self.0.allows_scratch_tables() && has_calls(node.plan())).then(|| message.to_owned())
    }
}

/// Sends geometry as plain bytes, and has the server read them as hexadecimal text. Only that way in takes a
/// line of one vertex, which `ST_MakeLine` gives for a single row.
fn upload_unchecked(task: &mut Task) -> Result<Relation> {
    let node = task.operator::<WriteNode>()?.clone();
    let untagged = node
        .input
        .schema()
        .fields()
        .iter()
        .map(|field| Field::new(field.name(), field.data_type().clone(), true));
    let rows = scratch_table(task.input()?, &Arc::new(Schema::new(untagged.collect::<Vec<_>>())));
    let mut columns = rows.columns().to_vec();
    for (column, field) in columns.iter_mut().zip(&node.write.fields) {
        if GeometryType::from_metadata(field.metadata()).is_some() {
            *column =
                Value::geometry(Sql::fill("encode({0}, 'hex')::geometry", &[column.sql()]), 0, Shapes::ANY);
        }
    }
    Ok(rows.project(columns))
}

impl Estimator for WriteMapping {
    fn operator(&self, plan: &LogicalPlan, _: &[&Estimate], _: &Planner<'_>) -> Option<Estimate> {
        operator::<WriteNode>(plan).map(|node| Estimate::of_schema(1.0, node.schema.as_arrow()))
    }
}
