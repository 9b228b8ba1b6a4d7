//! The plan as a directed acyclic graph, in which equal subplans are one node and each node has an estimate.
//!
//! A *reader* of a node is an operator that takes its output. A node with several readers is *shared*. Aliases,
//! fences and projections that only rename are no nodes, and a scalar subquery becomes one more node to read.
//!
//! ```text
//! Filter h > (subquery)                 0 Scan t
//!   subquery: Aggregate avg(h)          1 Aggregate avg(h)        reads 0
//!               Scan t                  2 Filter h > $subquery1   reads 0 as its input, and 1 as a value
//!   Alias a
//!     Scan t
//! ```
//!
//! Equal subplans with different pins stay separate nodes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::expr::Placeholder;
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{Expr, LogicalPlan};
use kelir_sql::tree::each_key;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::estimate::{EstimateContext, estimate_operator};
use crate::logical::{Recursion, is_shared, operator, output_schema, pin_of};
use crate::platform::PlatformId;
use crate::statistics::Estimate;
use crate::{Error, Result};

const STILL_CORRELATED: &str = "an expression refers to an outer row, but stands in no subquery";

/// One node of the graph.
pub(crate) struct PlanOperator {
    /// The subplan with its scalar subqueries in place.
    pub original: LogicalPlan,
    /// The operator that runs. Each scalar subquery is a placeholder, named by [`scalar_name`].
    pub plan: LogicalPlan,
    /// The operator that is costed: as `plan`, but with the expected value of each subquery that has one.
    pub expected: LogicalPlan,
    pub schema: SchemaRef,
    pub estimate: Estimate,
    pub pin: Option<PlatformId>,
    /// Whether the order of its rows comes from a sort, and so must be kept.
    pub ordered: bool,
    /// Whether running it twice is sure to give the same rows.
    pub repeatable: bool,
}

/// How a reader uses an operator's output: as its n-th input, or as the value of its n-th scalar subquery.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Input(usize),
    Scalar(usize),
}

/// Edges run from an operator to its readers, and each node comes after all that it reads.
pub(crate) struct PlanGraph {
    pub operators: DiGraph<Arc<PlanOperator>, Role>,
    pub root: NodeIndex,
}

pub(crate) fn scalar_name(position: usize) -> String {
    format!("$subquery{}", position + 1)
}

impl PlanGraph {
    pub fn new(plan: &LogicalPlan, context: &EstimateContext<'_>) -> Result<Self> {
        let mut builder = GraphBuilder { operators: DiGraph::new(), known: HashMap::new(), context };
        let root = builder.add(plan, None)?;
        Ok(Self { operators: builder.operators, root })
    }

    /// What a node reads: its inputs in order, then its scalar subqueries.
    pub fn reads(&self, id: NodeIndex) -> Vec<(Role, NodeIndex)> {
        let mut reads: Vec<_> = self
            .operators
            .edges_directed(id, Direction::Incoming)
            .map(|edge| (*edge.weight(), edge.source()))
            .collect();
        reads.sort_unstable();
        reads
    }

    /// Whether neither this node nor any above it is shared, so that it runs once in every plan.
    pub fn has_single_path_to_root(&self, id: NodeIndex) -> bool {
        std::iter::successors(Some(id), |&id| self.operators.neighbors(id).next())
            .all(|id| self.readers(id) <= 1)
    }

    pub fn readers(&self, id: NodeIndex) -> usize {
        self.operators.edges(id).count()
    }
}

struct GraphBuilder<'a> {
    operators: DiGraph<Arc<PlanOperator>, Role>,
    known: HashMap<(LogicalPlan, Option<PlatformId>), NodeIndex>,
    context: &'a EstimateContext<'a>,
}

impl GraphBuilder<'_> {
    fn add(&mut self, plan: &LogicalPlan, pin: Option<&PlatformId>) -> Result<NodeIndex> {
        if let Some(scan) = self.context.statistics.materialized.get(plan) {
            return self.add(scan, None);
        }
        // Columns pass between operators by position, so a change of names is no operator.
        match (plan, pin_of(plan)) {
            (_, Some(pin)) => return self.add(plan.inputs()[0], pin.as_ref()),
            (LogicalPlan::SubqueryAlias(alias), _) => return self.add(&alias.input, pin),
            (LogicalPlan::Projection(projection), _) if only_renames(projection) => {
                return self.add(&projection.input, pin);
            }
            _ if is_shared(plan) => return self.add(plan.inputs()[0], pin),
            _ => {}
        }
        let key = (plan.clone(), pin.cloned());
        if let Some(&id) = self.known.get(&key) {
            return Ok(id);
        }
        let inputs =
            plan.inputs().into_iter().map(|input| self.add(input, pin)).collect::<Result<Vec<_>>>()?;
        let (own, subqueries) = extract_subqueries(plan)?;
        let expected = if subqueries.is_empty() {
            own.clone()
        } else {
            extract_subqueries(&self.context.statistics.with_expected_values(plan))?.0
        };
        let mut scalars = Vec::new();
        for subquery in &subqueries {
            // A subquery that a rewrite has added reads the same input as this operator, so it inherits the pin.
            let inherited = if self.context.statistics.has_expected_value(subquery) { pin } else { None };
            scalars.push(self.add(subquery, inherited)?);
        }

        let estimates: Vec<_> = inputs.iter().map(|&input| &self.operators[input].estimate).collect();
        let estimate = estimate_operator(self.context, &expected, &estimates);
        let id = self.operators.add_node(Arc::new(PlanOperator {
            schema: output_schema(plan),
            estimate: self.context.statistics.observations.corrected(plan, estimate),
            pin: pin.cloned(),
            ordered: match plan {
                LogicalPlan::Sort(_) => true,
                // A limit on a recursion takes its first steps.
                _ if operator::<Recursion>(plan).is_some() => true,
                LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => {
                    self.operators[inputs[0]].ordered
                }
                _ => false,
            },
            repeatable: self.context.is_repeatable(plan)
                && inputs.iter().chain(&scalars).all(|&read| self.operators[read].repeatable),
            plan: own,
            expected,
            original: plan.clone(),
        }));
        let roles = (0..inputs.len()).map(Role::Input).chain((0..).map(Role::Scalar));
        for (read, role) in inputs.into_iter().chain(scalars).zip(roles) {
            self.operators.add_edge(read, id, role);
        }
        self.known.insert(key, id);
        Ok(id)
    }
}

fn only_renames(projection: &datafusion_expr::Projection) -> bool {
    let columns = projection.input.schema().columns();
    let is_column = |(expr, column): (&Expr, _)| expr.clone().unalias().try_as_col() == Some(column);
    projection.expr.len() == columns.len() && projection.expr.iter().zip(&columns).all(is_column)
}

/// The operator with a placeholder for each scalar subquery, and those subqueries.
fn extract_subqueries(plan: &LogicalPlan) -> Result<(LogicalPlan, Vec<Arc<LogicalPlan>>)> {
    let mut subqueries = Vec::new();
    let mut replace = |expr: Expr| match expr {
        Expr::ScalarSubquery(scalar) if scalar.outer_ref_columns.is_empty() => {
            let field = Arc::new(scalar.subquery.schema().field(0).as_ref().clone().with_nullable(true));
            let placeholder = Placeholder::new_with_field(scalar_name(subqueries.len()), Some(field));
            subqueries.push(scalar.subquery);
            Ok(Transformed::yes(Expr::Placeholder(placeholder)))
        }
        Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::OuterReferenceColumn(..) => {
            Err(Error::Query(STILL_CORRELATED.into()).into())
        }
        Expr::Placeholder(placeholder) => {
            Err(Error::Query(format!("the parameter {} has no value", placeholder.id)).into())
        }
        other => Ok(Transformed::no(other)),
    };
    // These operators name a column after its expression. An alias keeps the name that their readers know,
    // here and when the placeholder gets its value.
    let names_columns =
        matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_));
    let mut extract = |expr: Expr| -> datafusion_common::Result<Transformed<Expr>> {
        let name = NamePreserver::new_for_projection().save(&expr);
        let replaced = expr.transform_up(&mut replace)?;
        if names_columns && replaced.transformed {
            return Ok(replaced.update_data(|expr| name.restore(expr)));
        }
        Ok(replaced)
    };
    let own = plan.clone().map_expressions(|expr| each_key(expr, &mut extract))?.data;
    Ok((own, subqueries))
}
