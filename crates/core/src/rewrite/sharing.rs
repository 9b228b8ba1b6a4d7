//! Evaluating a subplan once if it has several readers and a second run could give other rows.
//!
//! The graph runs equal subplans as one, but each reader's filters and columns would make its copy differ. So
//! every copy gets a [`Shared`] node on top before any rule runs. DataFusion's rules then see a scan in its place,
//! and the subplan is optimized once, for the columns that any reader needs:
//!
//! ```text
//! Join a.r = b.r                                Join a.r = b.r
//!   Filter a.id > 3                               Filter a.id > 3
//!     Projection id, name, random() AS r            Shared 0: Projection id, random() AS r
//!   Projection id, name, random() AS r            Projection r
//!                                                   Shared 0: Projection id, random() AS r
//! ```
//!
//! A repeatable subplan gets no such node, and neither does a join or an aggregate above the part that is not
//! repeatable. Each reader keeps its own pushdowns there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchemaRef, Result};
use datafusion_expr::{Expr, Extension, LogicalPlan, Projection, UserDefinedLogicalNodeCore};
use kelir_sql::stack;
use kelir_sql::tree::any_operator;

use super::{Planner, pin_of};
use crate::source::{MemorySource, is_volatile, scan, source_table};

/// The rows of its input. No filter, limit or pruning of columns passes through it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Shared {
    /// The same in all copies of one subplan.
    number: usize,
    input: LogicalPlan,
}

fn shared(number: usize, input: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(Shared { number, input }) })
}

/// Whether the topmost operator of `plan` only marks its input as shared.
pub(crate) fn is_shared(plan: &LogicalPlan) -> bool {
    super::operator::<Shared>(plan).is_some()
}

#[derive(Default)]
struct Occurrences {
    seen: HashSet<LogicalPlan>,
    numbers: HashMap<LogicalPlan, usize>,
}

impl Occurrences {
    fn share(&mut self, plan: &LogicalPlan) {
        let next = self.numbers.len();
        self.numbers.entry(plan.clone()).or_insert(next);
    }

    fn mark(&self, plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let number = self.numbers.get(&plan).copied();
        let plan = plan.map_subqueries(|subquery| self.mark(subquery))?.data;
        let plan = plan.map_children(|input| self.mark(input))?.data;
        Ok(Transformed::yes(match number {
            Some(number) => shared(number, plan),
            None => plan,
        }))
    }
}

impl Planner<'_> {
    /// Puts a [`Shared`] node on each subplan that must be evaluated once.
    pub(super) fn mark_shared(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if !any_operator(&plan, |operator| !self.is_repeatable(operator)) {
            return Ok(plan);
        }
        stack::with(stack::needed_for(&plan), || {
            let found = self.occurrences(&plan)?;
            if found.numbers.is_empty() { Ok(plan) } else { Ok(found.mark(plan)?.data) }
        })
    }

    fn occurrences(&self, plan: &LogicalPlan) -> Result<Occurrences> {
        let mut found = Occurrences::default();
        plan.apply_with_subqueries(|operator| {
            // DataFusion's rules may copy a subquery that is written once.
            if let LogicalPlan::Subquery(subquery) = operator
                && any_operator(&subquery.subquery, is_volatile)
                && outer_columns(&subquery.subquery)?.is_empty()
            {
                found.share(&subquery.subquery);
            }
            let ends_a_pin = matches!(pin_of(operator), Some(None));
            if !ends_a_pin
                && self.rests_on_unrepeatable(operator)?
                && !found.seen.insert(operator.clone())
                && outer_columns(operator)?.is_empty()
            {
                found.share(operator);
                return Ok(TreeNodeRecursion::Jump);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(found)
    }

    /// Whether `plan` is an operator that is not repeatable, with at most projections, filters and sorts on top.
    fn rests_on_unrepeatable(&self, mut plan: &LogicalPlan) -> Result<bool> {
        while self.is_repeatable(plan) && !self.has_unrepeatable_correlation(plan)? {
            plan = match plan {
                LogicalPlan::Projection(_)
                | LogicalPlan::Filter(_)
                | LogicalPlan::Sort(_)
                | LogicalPlan::SubqueryAlias(_) => plan.inputs()[0],
                _ if pin_of(plan).is_some() => plan.inputs()[0],
                _ => return Ok(false),
            };
        }
        Ok(true)
    }

    /// A correlated subquery cannot be evaluated by itself, so it counts as a part of the operator that has it.
    fn has_unrepeatable_correlation(&self, operator: &LogicalPlan) -> Result<bool> {
        let varies = |subquery: &LogicalPlan| {
            matches!(subquery, LogicalPlan::Subquery(subquery) if !subquery.outer_ref_columns.is_empty())
                && any_operator(subquery, |inner| !self.is_repeatable(inner))
        };
        let mut is_found = match operator {
            LogicalPlan::Join(join) => match join.right.as_ref() {
                LogicalPlan::SubqueryAlias(lateral) => varies(&lateral.input),
                lateral => varies(lateral),
            },
            _ => false,
        };
        operator.apply_subqueries(|subquery| {
            is_found |= varies(subquery);
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(is_found)
    }
}

/// The columns that `plan` takes from a query around it.
fn outer_columns(plan: &LogicalPlan) -> Result<Vec<Column>> {
    let inputs = plan.inputs();
    let mut columns = Vec::new();
    plan.apply_subqueries(|subquery| {
        columns.extend(outer_columns(subquery)?);
        Ok(TreeNodeRecursion::Continue)
    })?;
    columns.retain(|column| !inputs.iter().any(|input| input.schema().has_column(column)));
    for (i, input) in inputs.iter().enumerate() {
        let mut own = outer_columns(input)?;
        // A lateral subquery can name the columns of the left side.
        if i > 0 && matches!(plan, LogicalPlan::Join(_)) {
            own.retain(|column| !inputs[0].schema().has_column(column));
        }
        columns.append(&mut own);
    }
    plan.apply_expressions(|expr| {
        expr.apply(|part| {
            if let Expr::OuterReferenceColumn(_, column) = part {
                columns.push(column.clone());
            }
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(columns)
}

/// A shared subplan, while it is cut out of the plan.
struct Part {
    number: usize,
    plan: LogicalPlan,
    /// What its readers read meanwhile: a scan of the empty source at `address`, under the subplan's names.
    stand_in: LogicalPlan,
    address: usize,
    /// The positions of the columns that are read.
    needed: BTreeSet<usize>,
}

impl Part {
    fn new(shared: &Shared) -> Result<Self> {
        let schema = shared.input.schema();
        let mut names = HashSet::new();
        let fields = schema.fields().iter().enumerate().map(|(i, field)| {
            // The columns of a join can share a name.
            let name = field.name();
            field.as_ref().clone().with_name(if names.insert(name) {
                name.clone()
            } else {
                format!("{name}#{i}")
            })
        });
        let fields: Vec<_> = fields.collect();
        let source =
            Arc::new(MemorySource::new("a shared subplan", Arc::new(Schema::new(fields)), Vec::new())?);
        let address = Arc::as_ptr(&source).addr();
        let empty = scan(source)?;
        let named = renamed(empty.schema().columns(), empty, schema)?;
        // The rules for subqueries expect the topmost expression to be valid above its own projection.
        let stand_in = LogicalPlan::Projection(Projection::new_from_schema(Arc::new(named), schema.clone()));
        Ok(Self {
            number: shared.number,
            plan: shared.input.clone(),
            stand_in,
            address,
            needed: BTreeSet::new(),
        })
    }
}

/// These `columns` of `input`, under the names of `schema`.
fn renamed(columns: Vec<Column>, input: LogicalPlan, schema: &DFSchemaRef) -> Result<LogicalPlan> {
    let pairs = columns.into_iter().zip(schema.columns());
    let aliases = pairs.map(|(from, to)| Expr::Column(from).alias_qualified(to.relation, to.name));
    Projection::try_new_with_schema(aliases.collect(), Arc::new(input), schema.clone())
        .map(LogicalPlan::Projection)
}

/// Applies `optimize` to `plan` without its shared subplans, and once to each of those.
pub(super) fn optimize_in_parts(
    plan: LogicalPlan,
    optimize: impl Fn(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    if !any_operator(&plan, is_shared) {
        return optimize(plan);
    }
    // Each part comes after the parts that it reads.
    let mut parts: Vec<Part> = Vec::new();
    let main = plan.transform_up_with_subqueries(|plan| {
        let Some(shared) = super::operator::<Shared>(&plan) else { return Ok(Transformed::no(plan)) };
        let position = parts.iter().position(|part| part.number == shared.number).unwrap_or(parts.len());
        if position == parts.len() {
            parts.push(Part::new(shared)?);
        }
        Ok(Transformed::yes(parts[position].stand_in.clone()))
    })?;
    let main = optimize(main.data)?;
    note_needed_columns(&main, &mut parts)?;
    for i in (0..parts.len()).rev() {
        let all = parts[i].plan.schema().columns();
        let needed = parts[i].needed.iter().map(|&column| Expr::Column(all[column].clone())).collect();
        let narrowed = Projection::try_new(needed, Arc::new(parts[i].plan.clone()))?;
        let optimized = optimize(LogicalPlan::Projection(narrowed))?;
        note_needed_columns(&optimized, &mut parts)?;
        parts[i].plan = optimized;
    }
    let mut whole = Vec::with_capacity(parts.len());
    for part in parts {
        let plan = put_back(part.plan, &whole)?;
        whole.push(Part { plan, ..part });
    }
    put_back(main, &whole)
}

/// If `plan` is the scan that stands in for one of `parts`, the position of that and the columns that it takes.
fn scanned_part(plan: &LogicalPlan, parts: &[Part]) -> Option<(usize, Vec<usize>)> {
    let (table, columns) = source_table(plan)?;
    Some((parts.iter().position(|part| part.address == table.address())?, columns))
}

fn note_needed_columns(plan: &LogicalPlan, parts: &mut [Part]) -> Result<()> {
    plan.apply_with_subqueries(|operator| {
        if let Some((position, columns)) = scanned_part(operator, parts) {
            parts[position].needed.extend(columns);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

fn put_back(plan: LogicalPlan, parts: &[Part]) -> Result<LogicalPlan> {
    let whole = plan.transform_up_with_subqueries(|operator| {
        let Some((position, taken)) = scanned_part(&operator, parts) else {
            return Ok(Transformed::no(operator));
        };
        let part = &parts[position];
        let kept = part.plan.schema().columns();
        let columns = taken.into_iter().map(|column| kept[part.needed.range(..column).count()].clone());
        renamed(columns.collect(), shared(part.number, part.plan.clone()), operator.schema())
            .map(Transformed::yes)
    });
    Ok(whole?.data)
}

impl UserDefinedLogicalNodeCore for Shared {
    fn name(&self) -> &str {
        "Shared"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared: {}", self.number)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { number: self.number, input: inputs.swap_remove(0) })
    }
}
