//! Evaluates expressions here, and the calls in them on their servers.
//!
//! Each call is a step that adds a column to the batch. So is each condition that decides whether a row reaches a call:
//!
//! ```text
//! CASE WHEN x <> 0 THEN f(x) + 1 END    =>    #1 = x <> 0
//!                                             #2 = f(x), for the rows where #1
//!                                             CASE WHEN #1 THEN #2 + 1 END
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelir_core::arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use kelir_core::arrow::compute::{filter_record_batch, take};
use kelir_core::arrow::datatypes::{Field, Schema};
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode};
use kelir_core::plugin::common::{Column, DFSchema};
use kelir_core::plugin::logical::expr::Case;
use kelir_core::plugin::logical::{BinaryExpr, ExprSchemable, Operator, binary_expr, when};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Platform, Task, Workers, batch_of, evaluate, evaluate_all};
use kelir_core::{Error, Expr, Result, lit};

use super::ServerFunction;
use super::function::has_call;
use super::request::request;
use crate::PostGis;
use crate::connection::PendingFetch;
use crate::transfer::Fetch;

/// How deep in an expression a call may be.
const MAX_DEPTH: usize = 200;

enum Step {
    Local(PhysicalExprRef),
    Remote(Box<Call>),
}

struct Call {
    function: ServerFunction,
    /// True for the rows that reach the call.
    guard: PhysicalExprRef,
    arguments: Vec<PhysicalExprRef>,
    /// Whether all rows have the same arguments.
    is_constant: bool,
    fetch: Fetch,
    is_logged: AtomicBool,
    /// Makes an upload of this operator's rows read them all before it takes a connection.
    _pending: PendingFetch,
}

impl Call {
    async fn run(&self, batch: &RecordBatch, workers: &Workers) -> Result<ArrayRef> {
        let guard = evaluate(&self.guard, batch)?;
        let reached: BooleanArray =
            guard.as_boolean().iter().map(|holds| Some(holds == Some(true))).collect();
        let mut rows = filter_record_batch(batch, &reached)?;
        if rows.num_rows() == 0 {
            return Ok(new_null_array(&self.function.result().data_type(), batch.num_rows()));
        }
        if self.is_constant {
            rows = rows.slice(0, 1);
        }
        let count = rows.num_rows();
        let arguments = self.arguments.clone();
        let arguments = workers.run(move || evaluate_all(&arguments, &rows)).await?;
        let is_first = !self.is_logged.swap(true, Relaxed);
        let results = request(&self.function, &arguments, count, &self.fetch, is_first).await?;
        let mut next = 0_u32;
        let mut positions = Vec::new();
        for is_reached in reached.values().iter() {
            positions.push(is_reached.then_some(next));
            next += u32::from(is_reached && !self.is_constant);
        }
        Ok(take(&results, &UInt32Array::from(positions), None)?)
    }
}

/// Expressions over the input of a task, ready to run.
pub(super) struct Program {
    steps: Vec<Step>,
    results: Vec<PhysicalExprRef>,
    workers: Workers,
}

impl Program {
    pub fn new(exprs: &[Expr], input: &DFSchema, task: &Task) -> Result<Self> {
        let mut builder = Builder { task, schema: input.clone(), steps: Vec::new() };
        let mut results = Vec::new();
        for expr in exprs {
            let local = builder.extract(expr.clone(), &lit(true), 0)?;
            results.push(builder.compile(&local)?);
        }
        Ok(Self { steps: builder.steps, results, workers: task.workers().clone() })
    }

    /// The values of each expression.
    pub async fn run(&self, mut batch: RecordBatch) -> Result<Vec<ArrayRef>> {
        for step in &self.steps {
            let column = match step {
                Step::Remote(call) => call.run(&batch, &self.workers).await?,
                Step::Local(expr) => {
                    let expr = expr.clone();
                    let rows = batch.clone();
                    self.workers.run(move || evaluate(&expr, &rows)).await?
                }
            };
            batch = with_column(&batch, column)?;
        }
        let results = self.results.clone();
        self.workers.run(move || evaluate_all(&results, &batch)).await
    }
}

fn step_name(position: usize) -> String {
    format!("#step{position}")
}

fn with_column(batch: &RecordBatch, column: ArrayRef) -> Result<RecordBatch> {
    let mut fields = batch.schema().fields().to_vec();
    fields.push(Arc::new(Field::new(step_name(fields.len()), column.data_type().clone(), true)));
    let mut columns = batch.columns().to_vec();
    columns.push(column);
    batch_of(&Arc::new(Schema::new(fields)), columns, batch.num_rows())
}

struct Builder<'a> {
    task: &'a Task,
    /// The columns of the input, and one for each step.
    schema: DFSchema,
    steps: Vec<Step>,
}

impl Builder<'_> {
    fn compile(&self, expr: &Expr) -> Result<PhysicalExprRef> {
        self.task.evaluator().compile(expr, &self.schema)
    }

    /// Adds the step that computes `expr`, and returns its column.
    fn add(&mut self, step: Step, expr: &Expr) -> Result<Expr> {
        let name = step_name(self.schema.fields().len());
        let field = Field::new(&name, expr.get_type(&self.schema)?, true);
        self.schema = self.schema.join(&DFSchema::try_from(Schema::new(vec![field]))?)?;
        self.steps.push(step);
        Ok(Expr::Column(Column::new_unqualified(name)))
    }

    fn add_local(&mut self, expr: &Expr) -> Result<Expr> {
        let compiled = self.compile(expr)?;
        self.add(Step::Local(compiled), expr)
    }

    /// `expr` with a column in the place of each call. Only the rows where `guard` holds evaluate it.
    fn extract(&mut self, expr: Expr, guard: &Expr, depth: usize) -> Result<Expr> {
        if !has_call(&expr) {
            return Ok(expr);
        }
        if depth > MAX_DEPTH || matches!(expr, Expr::Lambda(_)) {
            return Err(Error::Query(format!(
                "a server's function cannot be called in a lambda, or more than {MAX_DEPTH} levels deep"
            )));
        }
        match expr {
            Expr::Case(case) => self.case(case, guard, depth + 1),
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right })
                if has_call(&right) =>
            {
                let left = self.evaluate_once(*left, guard, depth + 1)?;
                let is_open = if op == Operator::And {
                    left.clone().is_not_false()
                } else {
                    left.clone().is_not_true()
                };
                let guard = self.add_local(&guard.clone().and(is_open))?;
                Ok(binary_expr(left, op, self.extract(*right, &guard, depth + 1)?))
            }
            other => {
                let extracted = other
                    .map_children(|operand| Ok(Transformed::yes(self.extract(operand, guard, depth + 1)?)));
                self.add_if_call(extracted?.data, guard)
            }
        }
    }

    /// A column for `expr`, which both a guard and the result read, and which may be volatile.
    fn evaluate_once(&mut self, expr: Expr, guard: &Expr, depth: usize) -> Result<Expr> {
        match self.extract(expr, guard, depth)? {
            simple @ (Expr::Column(_) | Expr::Literal(..)) => Ok(simple),
            other => self.add_local(&when(guard.clone(), other).end()?),
        }
    }

    fn case(&mut self, case: Case, guard: &Expr, depth: usize) -> Result<Expr> {
        let subject = case.expr.map(|subject| self.evaluate_once(*subject, guard, depth)).transpose()?;
        let mut remaining = guard.clone();
        let mut branches = Vec::new();
        for (test, result) in case.when_then_expr {
            let mut test = self.evaluate_once(*test, &remaining, depth)?;
            if let Some(subject) = &subject {
                test = subject.clone().eq(test);
            }
            let result = self.extract(*result, &remaining.clone().and(test.clone().is_true()), depth)?;
            remaining = self.add_local(&remaining.and(test.clone().is_not_true()))?;
            branches.push((Box::new(test), Box::new(result)));
        }
        let otherwise = case.else_expr.map(|result| self.extract(*result, &remaining, depth)).transpose()?;
        Ok(Expr::Case(Case::new(None, branches, otherwise.map(Box::new))))
    }

    fn add_if_call(&mut self, expr: Expr, guard: &Expr) -> Result<Expr> {
        let (Some(function), Expr::ScalarFunction(call)) = (ServerFunction::called_by(&expr), &expr) else {
            return Ok(expr);
        };
        let mut servers = self.task.registry().extensions::<PostGis>();
        let postgis = servers.find(|postgis| postgis.id() == function.overload.server).ok_or_else(|| {
            Error::missing_plugin(function.overload.server.to_string(), &function.overload.name)
        })?;
        let fetch = Fetch::for_task(postgis.server.clone(), self.task);
        let step = Call {
            function: function.clone(),
            guard: self.compile(guard)?,
            arguments: self.task.evaluator().compile_all(&call.args, &self.schema)?,
            is_constant: !expr.any_column_refs() && !expr.is_volatile(),
            is_logged: AtomicBool::new(false),
            _pending: fetch.server.pool.pending_fetch(),
            fetch,
        };
        self.add(Step::Remote(Box::new(step)), &expr)
    }
}
