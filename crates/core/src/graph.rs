//! The plan as a graph of operators. A subplan that is used twice is one node.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::expr::Placeholder;
use datafusion_expr::{Expr, LogicalPlan};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Planner, is_shared, pin_of};
use crate::estimate::Estimate;
use crate::registry::Registry;
use crate::task::output_schema;
use crate::{Error, PlatformId, Result};

pub(crate) struct Operator {
    /// The subplan as it was written.
    pub original: LogicalPlan,
    /// Its scalar subqueries are placeholders here, named by [`scalar_name`].
    pub plan: LogicalPlan,
    /// As `plan`, but with the values that some of them are expected to have.
    expected: LogicalPlan,
    pub schema: SchemaRef,
    pub estimate: Estimate,
    pub pin: Option<PlatformId>,
    pub ordered: bool,
    /// Whether running it twice is sure to give the same rows.
    pub repeatable: bool,
}

/// What a reader takes an operator's output for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Input(usize),
    Scalar(usize),
}

/// Edges run from an operator to its readers, and each node comes after all that it reads.
pub(crate) struct PlanGraph {
    pub operators: DiGraph<Arc<Operator>, Role>,
    pub root: NodeIndex,
}

pub(crate) fn scalar_name(position: usize) -> String {
    format!("$subquery{}", position + 1)
}

impl PlanGraph {
    pub fn new(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Self> {
        let mut builder = Builder { operators: DiGraph::new(), known: HashMap::new(), planner };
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

    pub fn has_one_way_to_root(&self, id: NodeIndex) -> bool {
        std::iter::successors(Some(id), |&id| self.operators.neighbors(id).next())
            .all(|id| self.readers(id) <= 1)
    }

    pub fn readers(&self, id: NodeIndex) -> usize {
        self.operators.edges(id).count()
    }
}

struct Builder<'a> {
    operators: DiGraph<Arc<Operator>, Role>,
    known: HashMap<(LogicalPlan, Option<PlatformId>), NodeIndex>,
    planner: &'a Planner<'a>,
}

impl Builder<'_> {
    fn add(&mut self, plan: &LogicalPlan, pin: Option<&PlatformId>) -> Result<NodeIndex> {
        if let Some(scan) = self.planner.stored.get(plan) {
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
            extract_subqueries(&self.planner.as_expected(plan))?.0
        };
        let scalars = subqueries
            .iter()
            .map(|subquery| self.add(subquery, pin.filter(|_| self.planner.has_made(subquery))))
            .collect::<Result<Vec<_>>>()?;

        let estimates: Vec<_> = inputs.iter().map(|&input| &self.operators[input].estimate).collect();
        let id = self.operators.add_node(Arc::new(Operator {
            schema: output_schema(plan),
            estimate: self.planner.estimate_operator(&expected, &estimates),
            pin: pin.cloned(),
            ordered: match plan {
                LogicalPlan::Sort(_) => true,
                LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => {
                    self.operators[inputs[0]].ordered
                }
                _ => false,
            },
            repeatable: self.planner.is_repeatable(plan)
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
    let mut replace = |expr: Expr| {
        match expr {
        Expr::ScalarSubquery(scalar) if scalar.outer_ref_columns.is_empty() => {
            let field = Arc::new(scalar.subquery.schema().field(0).as_ref().clone().with_nullable(true));
            let placeholder = Placeholder::new_with_field(scalar_name(subqueries.len()), Some(field));
            subqueries.push(scalar.subquery);
            Ok(Transformed::yes(Expr::Placeholder(placeholder)))
        }
        Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::OuterReferenceColumn(..) => {
            Err(Error::Query("a subquery that gives a value may refer to the outer row only by `=`: write a LEFT JOIN with GROUP BY".into()).into())
        }
        Expr::Placeholder(placeholder) => {
            Err(Error::Query(format!("the parameter {} has no value", placeholder.id)).into())
        }
        other => Ok(Transformed::no(other)),
    }
    };
    let own = plan.clone().map_expressions(|expr| expr.transform_up(&mut replace))?.data;
    Ok((own, subqueries))
}

/// An operator of the plan, as a mapping or a conversion sees it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) graph: &'a PlanGraph,
    pub(crate) planner: &'a Planner<'a>,
    pub(crate) id: NodeIndex,
}

impl<'a> Node<'a> {
    pub(crate) fn weight(&self) -> &'a Operator {
        &self.graph.operators[self.id]
    }

    /// The logical operator. Until it runs, each scalar subquery in it is a typed placeholder or
    /// [the value that is expected](Planner::subquery).
    #[allow(clippy::misnamed_getters, reason = "the other plan is the one that runs")]
    pub fn plan(&self) -> &'a LogicalPlan {
        &self.weight().expected
    }

    /// The operator as a plugin's own node, if it is one of that type.
    pub fn operator<T: Any>(&self) -> Option<&'a T> {
        super::operator(self.plan())
    }

    /// The columns of its output.
    pub fn schema(&self) -> &'a SchemaRef {
        &self.weight().schema
    }

    /// The expected output.
    pub fn estimate(&self) -> &'a Estimate {
        &self.weight().estimate
    }

    /// Its inputs. Their columns are those of `plan().inputs()` by position, perhaps not by name.
    pub fn inputs(&self) -> Vec<Node<'a>> {
        let inputs = self.graph.reads(self.id).into_iter().filter(|(role, _)| matches!(role, Role::Input(_)));
        inputs.map(|(_, id)| Node { id, ..*self }).collect()
    }

    /// The rows of all its inputs.
    pub fn input_rows(&self) -> f64 {
        self.inputs().iter().map(|input| input.estimate().rows).sum()
    }

    /// The operations in its expressions, not counting columns and constants.
    pub fn operations(&self) -> f64 {
        let mut operations = 0.0;
        for expr in self.plan().expressions() {
            let _ = expr.apply(|part| {
                operations +=
                    f64::from(!matches!(part, Expr::Column(_) | Expr::Literal(..) | Expr::Alias(_)));
                Ok(TreeNodeRecursion::Continue)
            });
        }
        operations
    }

    /// Whether running it twice is sure to give the same rows.
    pub fn is_repeatable(&self) -> bool {
        self.weight().repeatable
    }

    /// How many threads this process computes with.
    pub fn threads(&self) -> usize {
        self.planner.context.workers.threads()
    }

    /// Whether one operator may hold so many bytes. One that would fail otherwise costs a
    /// `memory.overflow`, and one that would spill costs each `disk.byte`.
    pub fn fits(&self, bytes: f64) -> bool {
        bytes <= self.planner.context.memory.limit() as f64 / 2.0
    }

    /// For further estimates.
    pub fn planner(&self) -> &'a Planner<'a> {
        self.planner
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &'a Registry {
        self.planner.registry
    }
}
