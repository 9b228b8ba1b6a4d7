//! The cast to geography, which brings coordinates into range: a longitude of 200 becomes -160.
//!
//! A function on the globe wraps longitudes itself, and fails for a latitude beyond a pole. So it gets the bare
//! column, which indexes and bounding boxes can serve, also through a subquery:
//!
//! ```text
//! Filter: ST_DWithinSpheroid(g, …)            Filter: ST_DWithinSpheroid(g, …)
//!   Projection: geography(geom) AS g     =>     Projection: geom AS g
//!     Scan: t                                     Scan: t
//! ```
//!
//! The call must stay if anything else reads `g`, such as `ST_AsText(g)`, `GROUP BY g` or the query's result.

use std::collections::HashSet;
use std::mem::take;

use kelir_core::Result;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use kelir_core::plugin::common::{self, ScalarValue};
use kelir_core::plugin::fold_constant;
use kelir_core::plugin::logical::{Expr, LogicalPlan, lit};
use kelir_geometry::encoding::wkb;
use kelir_geometry::geography::is_in_range;

use super::arguments::wrap;
use super::calls::Calls;
use crate::functions::{Function, OnGeography, Role, bound_call};

const COERCION: &str = "geography(geometry)";

/// Columns by their bare names. Taking one column for another only keeps a coercion.
type Names = HashSet<String>;

impl Calls<'_> {
    /// Wraps `geometry` in the call that brings it into range, unless it is a constant that needs none.
    pub fn coerce_into_range(&self, geometry: &mut Expr) -> Result<()> {
        match fold_constant(geometry) {
            None => self.context.has_coercions.set(true),
            Some(ScalarValue::BinaryView(Some(bytes)))
                if wkb::bounds(&bytes).is_ok_and(|bounds| !is_in_range(&bounds)) =>
            {
                self.context
                    .warn("coordinates were coerced into the range of geography, (-180 -90) to (180 90)");
            }
            Some(_) => return Ok(()),
        }
        wrap(geometry, COERCION)
    }
}

/// Whether a call with all its `arguments` takes their coordinates as positions on the globe.
pub(super) fn is_on_globe(function: &Function, arguments: &[Expr]) -> bool {
    let is_nearest_on_sphere = function.role == Role::Nearest && arguments.get(3) == Some(&lit(true));
    function.on_geography == OnGeography::Native || is_nearest_on_sphere
}

/// Undoes [`Calls::coerce_into_range`], except for a constant.
pub(super) fn remove_coercion(expr: &mut Expr) {
    let is_needless = bound_call(expr).is_some_and(|(function, arguments)| {
        function.name == COERCION && fold_constant(&arguments[0]).is_none()
    });
    match expr {
        Expr::Alias(alias) => remove_coercion(&mut alias.expr),
        Expr::ScalarFunction(call) if is_needless => *expr = take(&mut call.args[0]),
        _ => {}
    }
}

/// `plan` without the coercions of columns that only functions on the globe read.
pub(super) fn without_needless_coercions(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut correlated = Names::new();
    let mut is_volatile = false;
    plan.apply_with_subqueries(|operator| {
        operator.apply_expressions(|expr| {
            is_volatile |= expr.is_volatile();
            expr.apply(|part| {
                if let Expr::OuterReferenceColumn(_, column) = part {
                    correlated.insert(column.name.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    // The copies of a volatile CTE must stay equal, so that it is evaluated once.
    if is_volatile {
        return Ok(plan);
    }
    Ok(simplify_whole(plan, &correlated)?.data)
}

/// [`simplify`] for a plan of which every column is observed.
fn simplify_whole(plan: LogicalPlan, correlated: &Names) -> common::Result<Transformed<LogicalPlan>> {
    let observed = vec![true; plan.schema().fields().len()];
    simplify(plan, &observed, correlated)
}

/// `observed` says of each column of `plan` whether anything but a function on the globe reads it.
fn simplify(
    plan: LogicalPlan,
    observed: &[bool],
    correlated: &Names,
) -> common::Result<Transformed<LogicalPlan>> {
    let mut plan = plan.map_subqueries(|subquery| simplify_whole(subquery, correlated))?.data;
    let mut names = correlated.clone();
    match &mut plan {
        LogicalPlan::SubqueryAlias(_) => {
            return plan.map_children(|input| simplify(input, observed, correlated));
        }
        LogicalPlan::Projection(projection) => {
            for (expr, &is_observed) in projection.expr.iter_mut().zip(observed) {
                // The alias keeps the name of the column.
                if !is_observed && matches!(expr, Expr::Alias(_)) {
                    remove_coercion(expr);
                }
                if is_observed || !is_column(expr) {
                    add_observed(expr, &mut names)?;
                }
            }
        }
        LogicalPlan::Aggregate(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Join(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Window(_) => {
            let fields = plan.schema().fields().iter().zip(observed);
            names.extend(
                fields.filter(|(_, is_observed)| **is_observed).map(|(field, _)| field.name().clone()),
            );
            plan.apply_expressions(|expr| add_observed(expr, &mut names))?;
        }
        _ => return plan.map_children(|input| simplify_whole(input, correlated)),
    }
    plan.map_children(|input| {
        let observed =
            Vec::from_iter(input.schema().fields().iter().map(|field| names.contains(field.name())));
        simplify(input, &observed, correlated).map(|simplified| Transformed::yes(simplified.data))
    })
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Alias(alias) => is_column(&alias.expr),
        other => matches!(other, Expr::Column(_)),
    }
}

/// Adds the columns whose coordinates `expr` can tell from those in range.
fn add_observed(expr: &Expr, names: &mut Names) -> common::Result<TreeNodeRecursion> {
    if let Expr::Column(column) = expr {
        names.insert(column.name.clone());
    }
    let is_indifferent = matches!(expr, Expr::IsNull(_) | Expr::IsNotNull(_))
        || bound_call(expr).is_some_and(|(function, arguments)| is_on_globe(function, arguments));
    expr.apply_children(|child| {
        if is_indifferent && is_column(child) {
            return Ok(TreeNodeRecursion::Continue);
        }
        add_observed(child, names)
    })
}
