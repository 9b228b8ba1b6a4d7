//! Binding one expression, from its leaves up.

use std::sync::Arc;

use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::expr::{Case, Cast, Exists, InSubquery, SetComparison, TryCast};
use kelir_core::plugin::logical::{Expr, ExprSchemable, Subquery, WindowFunctionDefinition};
use kelir_core::{Error, Result};
use kelir_geometry::{GeometryType, Metric};

use super::calls::Calls;
use super::{Bound, CAST_KEY, Scope, Typed, bind_plan, common_type};
use crate::functions::{ClusterDbscan, Role, SpatialAggregate, SpatialFunction, bound_call};

/// Functions whose result is one of their arguments, or a list of them or an item of that.
const CHOOSING: [&str; 8] =
    ["coalesce", "nvl", "nvl2", "nullif", "greatest", "least", "make_array", "array_element"];
const PICKING: [&str; 9] =
    ["first_value", "last_value", "nth_value", "lag", "lead", "min", "max", "any_value", "array_agg"];

pub(super) fn bind(expr: Expr, scope: &Scope<'_>, schema: &DFSchema) -> Result<Bound> {
    let (binding, mut types) = (Binding { scope, calls: Calls { schema, warn: scope.warn } }, Vec::new());
    let bound = expr.transform_up(|expr| {
        let mut operands = 0;
        expr.apply_children(|_| {
            operands += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        let (expr, typed) = binding.node(expr, types.split_off(types.len() - operands))?;
        types.push(typed);
        Ok(Transformed::yes(expr))
    });
    Ok((bound?.data, types.pop().flatten()))
}

struct Binding<'a> {
    scope: &'a Scope<'a>,
    calls: Calls<'a>,
}

impl Binding<'_> {
    /// `operands` has the type of each child of `expr`, which are bound already.
    fn node(&self, mut expr: Expr, operands: Vec<Typed>) -> Result<Bound> {
        let first = operands.first().cloned().flatten();
        let typed = match &mut expr {
            Expr::Column(column) => self.scope.find(column).flatten(),
            Expr::OuterReferenceColumn(_, column) => self.scope.find_outside(column).flatten(),
            Expr::Literal(_, Some(metadata)) => GeometryType::from_metadata(&metadata.to_hashmap()),
            Expr::Alias(_) => first,
            Expr::Cast(Cast { expr: operand, field }) | Expr::TryCast(TryCast { expr: operand, field }) => {
                if let Some(target) = GeometryType::from_metadata(field.metadata())
                    .filter(|_| field.metadata().contains_key(CAST_KEY))
                {
                    return self.calls.cast((*operand.clone(), first), target);
                }
                if first.is_some() && !field.data_type().is_binary() && !field.data_type().is_nested() {
                    return Err(Error::Query(format!(
                        "geometry cannot be cast to {}: use ST_AsText or ST_AsBinary",
                        field.data_type()
                    )));
                }
                first
            }
            Expr::BinaryExpr(comparison) if comparison.op.swap().is_some() => {
                for (distance, limit) in
                    [(&comparison.left, &comparison.right), (&comparison.right, &comparison.left)]
                {
                    if let Some((function, [a, b])) = bound_call(distance)
                        .filter(|(function, _)| function.role == Role::Distance(Metric::Planar))
                    {
                        let column_type = |operand: &Expr| self.scope.find(operand.try_as_col()?).flatten();
                        let input = column_type(a).or_else(|| column_type(b)).unwrap_or_default();
                        self.calls.warn_of_metres(function.name, limit, &input, "use ST_DistanceSphere");
                    }
                }
                None
            }
            Expr::Case(case) => self.case(case, &operands)?,
            Expr::ScalarSubquery(subquery) => self.subquery(subquery)?,
            Expr::Exists(Exists { subquery, .. })
            | Expr::InSubquery(InSubquery { subquery, .. })
            | Expr::SetComparison(SetComparison { subquery, .. }) => self.subquery(subquery).map(|_| None)?,
            Expr::ScalarFunction(call) => match SpatialFunction::of(&call.func) {
                Some(function) => {
                    return self.calls.function(
                        function,
                        std::mem::take(&mut call.args).into_iter().zip(operands).collect(),
                    );
                }
                None if call.name() == "array_element" => first,
                None if CHOOSING.contains(&call.name()) => {
                    let (name, skipped) = (call.name().to_owned(), usize::from(call.name() == "nvl2"));
                    self.alternatives(call.args.iter_mut().zip(&operands).skip(skipped).collect(), &name)?
                }
                // A closure, or another plugin's function, says itself whether it gives geometry.
                None => expr
                    .to_field(self.calls.schema)
                    .ok()
                    .and_then(|(_, field)| GeometryType::from_metadata(field.metadata())),
            },
            Expr::AggregateFunction(call) => self.aggregate(&call.func, &mut call.params.args, first)?,
            Expr::WindowFunction(call) => match &mut call.fun {
                WindowFunctionDefinition::AggregateUDF(function) => {
                    self.aggregate(function, &mut call.params.args, first)?
                }
                WindowFunctionDefinition::WindowUDF(function)
                    if let Some(dbscan) = function.inner().downcast_ref::<ClusterDbscan>() =>
                {
                    *function = Arc::new(
                        ClusterDbscan::in_metric(self.calls.dbscan(
                            dbscan.metric,
                            &mut call.params.args,
                            first,
                        )?)
                        .into(),
                    );
                    None
                }
                WindowFunctionDefinition::WindowUDF(function) => {
                    first.filter(|_| PICKING.contains(&function.name()))
                }
            },
            _ => None,
        };
        Ok((expr, typed))
    }

    fn subquery(&self, subquery: &mut Subquery) -> Result<Typed> {
        let (plan, types) = bind_plan(subquery.subquery.as_ref().clone(), Some(self.scope), self.scope.warn)?;
        subquery.subquery = Arc::new(plan);
        Ok(types.into_iter().next().flatten())
    }

    fn case(&self, case: &mut Case, operands: &[Typed]) -> Result<Typed> {
        let operands = &operands[usize::from(case.expr.is_some())..];
        let results = case
            .when_then_expr
            .iter_mut()
            .map(|(_, then)| &mut **then)
            .zip(operands.iter().skip(1).step_by(2));
        self.alternatives(results.chain(case.else_expr.as_deref_mut().zip(operands.last())).collect(), "CASE")
    }

    /// Values of which one becomes the result. If any is geometry, text among them is read as WKT.
    fn alternatives(&self, values: Vec<(&mut Expr, &Typed)>, user: &str) -> Result<Typed> {
        if values.iter().all(|(_, typed)| typed.is_none()) {
            return Ok(None);
        }
        let mut types = Vec::new();
        for (value, typed) in values {
            let typed = if value.get_type(self.calls.schema)?.is_nested() {
                typed.clone()
            } else {
                self.calls.make_geometry(value, typed.clone())?
            };
            types.push(typed);
        }
        common_type(&types, user)
    }

    fn aggregate(
        &self,
        function: &kelir_core::plugin::logical::AggregateUDF,
        arguments: &mut [Expr],
        first: Typed,
    ) -> Result<Typed> {
        match (function.inner().downcast_ref::<SpatialAggregate>(), arguments) {
            (Some(spatial), [_]) if first.as_ref().is_some_and(|typed| typed.is_geography) => {
                Err(super::calls::not_for_geography(spatial.title))
            }
            (Some(_), [geometry]) => self.calls.make_geometry(geometry, first),
            _ => Ok(first.filter(|_| PICKING.contains(&function.name()))),
        }
    }
}
