//! Binding one expression, from its leaves up.

use std::mem::take;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::{DataType, Field};
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion, TreeNodeRewriter};
use kelir_core::plugin::common::{self, DFSchema};
use kelir_core::plugin::logical::expr::{
    BinaryExpr, Case, Cast, Exists, InSubquery, SetComparison, TryCast, WindowFunction,
};
use kelir_core::plugin::logical::{
    AggregateUDF, Expr, ExprSchemable, Operator, Subquery, WindowFunctionDefinition,
};
use kelir_core::plugin::{is_built_in, with_identity_of};
use kelir_geometry::encoding::boxes::BoxType;
use kelir_geometry::{GeometryType, Metric};

use super::calls::Calls;
use super::contents::Contents;
use super::{Bound, CAST_KEY, Scope, bind_plan};
use crate::functions::{ClusterDbscan, Role, SpatialAggregate, SpatialFunction, SpatialWindow, bound_call};

const COMPARISON: &str = "a comparison";

pub(super) fn bind(expr: Expr, scope: &Scope<'_>, schema: &DFSchema) -> Result<Bound> {
    let calls = Calls { schema, context: scope.context };
    let mut binding = Binding { scope, calls, operands: Vec::new(), lambdas: Vec::new() };
    let expr = expr.rewrite(&mut binding)?.data;
    Ok((expr, binding.operands.pop().unwrap_or_default()))
}

struct Binding<'a> {
    scope: &'a Scope<'a>,
    calls: Calls<'a>,
    /// The contents of the expressions that are bound, and whose parents are not yet.
    operands: Vec<Contents>,
    /// The parameters of each enclosing lambda, and the contents of the first of them.
    lambdas: Vec<(Vec<String>, Contents)>,
}

impl TreeNodeRewriter for Binding<'_> {
    type Node = Expr;

    fn f_down(&mut self, expr: Expr) -> common::Result<Transformed<Expr>> {
        if let Expr::Lambda(lambda) = &expr {
            // A lambda follows the list whose items it takes.
            self.lambdas.push((lambda.params.clone(), self.operands.last().cloned().unwrap_or_default()));
        }
        Ok(srid_of_each_branch(expr))
    }

    fn f_up(&mut self, expr: Expr) -> common::Result<Transformed<Expr>> {
        if matches!(expr, Expr::Lambda(_)) {
            self.lambdas.pop();
        }
        let mut children = 0;
        expr.apply_children(|_| {
            children += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        let operands = self.operands.split_off(self.operands.len() - children);
        let (expr, contents) = self.node(expr, operands)?;
        self.operands.push(contents);
        Ok(Transformed::yes(expr))
    }
}

impl Binding<'_> {
    /// `operands` has the contents of each child of `expr`, which are bound already.
    fn node(&self, mut expr: Expr, operands: Vec<Contents>) -> Result<Bound> {
        let first = operands.first().cloned().unwrap_or_default();
        self.calls.order_within(&mut expr, &operands)?;
        let contents = match &mut expr {
            Expr::Column(column) => self.scope.find(column).unwrap_or_default(),
            Expr::OuterReferenceColumn(_, column) => self.scope.find_outside(column).unwrap_or_default(),
            Expr::Literal(_, Some(metadata)) => GeometryType::from_metadata(&metadata.to_hashmap())
                .map_or(Contents::Plain, Contents::Geometry),
            Expr::LambdaVariable(variable) => self.lambda_variable(&variable.name),
            Expr::Alias(_) | Expr::Lambda(_) => first,
            Expr::Cast(Cast { expr: operand, field }) | Expr::TryCast(TryCast { expr: operand, field }) => {
                let data_type = field.data_type();
                if field.metadata().contains_key(CAST_KEY) && data_type.is_string() {
                    return self.calls.make_h3index(take(operand.as_mut()));
                }
                if let Some(target) = self.cast_target(operand, field)? {
                    if let Some(box_type) = BoxType::from_metadata(field.metadata()) {
                        let geometry = self.calls.make_box(operand, &first, box_type)?;
                        return Ok((take(operand.as_mut()), Contents::Box(box_type, geometry)));
                    }
                    return self.calls.cast((take(operand.as_mut()), first), target);
                }
                if !self.calls.write_for_cast(operand, &first, field)? {
                    first.fitted_to(data_type)
                } else if *data_type == DataType::Utf8 && field.metadata().is_empty() {
                    return Ok((take(operand.as_mut()), Contents::Plain));
                } else {
                    Contents::Plain
                }
            }
            Expr::BinaryExpr(comparison) if comparison.op.swap().is_some() => {
                self.warn_of_metres(comparison);
                let sides = vec![comparison.left.as_mut(), comparison.right.as_mut()];
                if matches!(comparison.op, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq) {
                    self.compare_order(sides, &operands)?
                } else {
                    self.compare(sides, &operands)?
                }
            }
            Expr::Between(test) => self
                .compare_order(vec![test.expr.as_mut(), test.low.as_mut(), test.high.as_mut()], &operands)?,
            Expr::InList(test) => {
                self.compare([test.expr.as_mut()].into_iter().chain(&mut test.list).collect(), &operands)?
            }
            Expr::Case(case) => self.case(case, &operands)?,
            Expr::ScalarSubquery(subquery) => {
                let contents = self.subquery(subquery)?;
                return Ok((super::least_distance::as_nearest(subquery)?.unwrap_or(expr), contents));
            }
            Expr::Exists(Exists { subquery, .. }) => {
                self.subquery(subquery)?;
                Contents::Plain
            }
            Expr::InSubquery(InSubquery { subquery, .. })
            | Expr::SetComparison(SetComparison { subquery, .. }) => {
                first.merge(&self.subquery(subquery)?, COMPARISON)?;
                Contents::Plain
            }
            Expr::ScalarFunction(call) => {
                let Some(function) = SpatialFunction::of(&call.func) else {
                    return self.other_call(expr, &operands);
                };
                let arguments = take(&mut call.args).into_iter().zip(operands).collect();
                let (bound, contents) = self.calls.function(function, arguments)?;
                return Ok((with_identity_of(bound, &call.func)?, contents));
            }
            Expr::AggregateFunction(call) if call.func.inner().is::<SpatialAggregate>() => {
                self.spatial_aggregate(&mut call.func, &mut call.params.args, &operands)?
            }
            Expr::WindowFunction(call) if is_spatial(&call.fun) => self.spatial_window(call, &operands)?,
            Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::HigherOrderFunction(_) => {
                return self.other_call(expr, &operands);
            }
            _ => Contents::Plain,
        };
        Ok((expr, contents))
    }

    /// The type of geometry that a cast to `field` makes of `operand`, if it makes any.
    fn cast_target(&self, operand: &Expr, field: &Field) -> Result<Option<GeometryType>> {
        let Some(mut target) = GeometryType::from_metadata(field.metadata()) else {
            return Ok(None);
        };
        if field.metadata().contains_key(CAST_KEY) {
            return Ok(Some(target));
        }
        // SQL's binder casts text and NULL in an array to the type of another item, whose CRS is only a hint.
        target.crs = None;
        let given = operand.get_type(self.calls.schema)?;
        Ok((given.is_string() || given.is_null()).then_some(target))
    }

    /// A call of a function that is not this plugin's.
    fn other_call(&self, mut expr: Expr, operands: &[Contents]) -> Result<Bound> {
        #[cfg(feature = "postgis")]
        if let Expr::ScalarFunction(call) = &mut expr
            && let Some(contents) = self.calls.server_function(call, operands)?
        {
            return Ok((expr, contents));
        }
        if !is_built_in(&expr) {
            let contents = self.calls.plugin_function(&mut expr, operands)?;
            return Ok((expr, contents));
        }
        if operands.iter().all(Contents::is_plain) {
            return Ok((expr, Contents::Plain));
        }
        let passed_on = match &mut expr {
            Expr::ScalarFunction(call) => self.calls.built_in(call, operands)?,
            Expr::WindowFunction(call) if matches!(call.fun, WindowFunctionDefinition::WindowUDF(_)) => {
                // The arguments are the value, an offset, and the default of lag and lead.
                let values = call.params.args.iter_mut().zip(operands).step_by(2).collect();
                self.calls.alike(values, "the default of lag or lead")?
            }
            // A lambda that gives a boolean picks items, and any other replaces them.
            Expr::HigherOrderFunction(call) => match call.args.last() {
                Some(Expr::Lambda(lambda))
                    if lambda.body.get_type(self.calls.schema)? != DataType::Boolean =>
                {
                    operands[call.args.len() - 1].clone()
                }
                _ => operands[0].clone(),
            },
            // An aggregate that gives bytes picks or gathers the values of its first argument.
            _ => operands[0].clone(),
        };
        let contents = passed_on.fitted_to(&expr.get_type(self.calls.schema)?);
        Ok((expr, contents))
    }

    fn lambda_variable(&self, name: &str) -> Contents {
        let lambda = self.lambdas.iter().rfind(|(parameters, _)| parameters.iter().any(|own| own == name));
        match lambda {
            Some((parameters, items)) if parameters[0] == name => items.clone(),
            _ => Contents::Plain,
        }
    }

    fn compare(&self, values: Vec<&mut Expr>, operands: &[Contents]) -> Result<Contents> {
        self.calls.alike(values.into_iter().zip(operands).collect(), COMPARISON)?;
        Ok(Contents::Plain)
    }

    fn compare_order(&self, mut values: Vec<&mut Expr>, operands: &[Contents]) -> Result<Contents> {
        let with_contents = values.iter_mut().map(|value| &mut **value).zip(operands);
        let common = self.calls.alike(with_contents.collect(), COMPARISON)?;
        values.into_iter().try_for_each(|value| self.calls.sort_key(value, &common))?;
        Ok(Contents::Plain)
    }

    fn warn_of_metres(&self, comparison: &BinaryExpr) {
        let column_type = |operand: &Expr| self.scope.find(operand.try_as_col()?)?.geometry().cloned();
        for (distance, limit) in
            [(&comparison.left, &comparison.right), (&comparison.right, &comparison.left)]
        {
            if let Some((function, [a, b])) = bound_call(distance)
                && function.role == Role::Distance(Metric::Planar)
            {
                let input = column_type(a).or_else(|| column_type(b)).unwrap_or_default();
                self.calls.warn_of_metres(function.name, limit, &input, "use ST_DistanceSphere");
            }
        }
    }

    fn subquery(&self, subquery: &mut Subquery) -> Result<Contents> {
        let (plan, columns) =
            bind_plan(subquery.subquery.as_ref().clone(), Some(self.scope), self.scope.context)?;
        subquery.subquery = Arc::new(plan);
        Ok(columns.into_iter().next().unwrap_or_default())
    }

    fn case(&self, case: &mut Case, operands: &[Contents]) -> Result<Contents> {
        let mut operands = operands.iter();
        let mut tests: Vec<_> = case.expr.as_deref_mut().into_iter().zip(&mut operands).collect();
        let mut results = Vec::new();
        for (when, then) in &mut case.when_then_expr {
            tests.extend(Some(when.as_mut()).zip(operands.next()));
            results.extend(Some(then.as_mut()).zip(operands.next()));
        }
        results.extend(case.else_expr.as_deref_mut().zip(operands.next()));
        self.calls.alike(tests, "CASE")?;
        self.calls.alike(results, "CASE")
    }

    fn spatial_window(&self, call: &mut WindowFunction, operands: &[Contents]) -> Result<Contents> {
        let arguments = &mut call.params.args;
        let udf = match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(udf) => {
                return self.spatial_aggregate(udf, arguments, operands);
            }
            WindowFunctionDefinition::WindowUDF(udf) => udf,
        };
        if let Some(called) = udf.inner().downcast_ref::<SpatialWindow>() {
            let (function, contents) = self.calls.over_rows(called.function, arguments, operands)?;
            *udf = SpatialWindow::udf(function);
            return Ok(contents);
        }
        if let Some(dbscan) = udf.inner().downcast_ref::<ClusterDbscan>() {
            let first = operands.first().cloned().unwrap_or_default();
            let metric = self.calls.dbscan(dbscan.metric, arguments, &first)?;
            *udf = Arc::new(ClusterDbscan::in_metric(metric).into());
        }
        Ok(Contents::Plain)
    }

    fn spatial_aggregate(
        &self,
        udf: &mut Arc<AggregateUDF>,
        arguments: &mut Vec<Expr>,
        operands: &[Contents],
    ) -> Result<Contents> {
        let Some(called) = udf.inner().downcast_ref::<SpatialAggregate>() else {
            return Ok(Contents::Plain);
        };
        let (function, contents) = self.calls.over_rows(called.function, arguments, operands)?;
        *udf = SpatialAggregate::udf(function);
        Ok(contents)
    }
}

/// Moves `ST_SRID` into the branches of a `CASE`, which has only one CRS for them all.
fn srid_of_each_branch(expr: Expr) -> Transformed<Expr> {
    if let Expr::ScalarFunction(call) = &expr
        && let [Expr::Case(case)] = &call.args[..]
        && SpatialFunction::of(&call.func).is_some_and(|called| called.function.name == "ST_SRID")
    {
        let mut case = case.clone();
        for branch in case.when_then_expr.iter_mut().map(|(_, then)| then).chain(&mut case.else_expr) {
            **branch = call.func.call(vec![take(branch.as_mut())]);
        }
        return Transformed::yes(Expr::Case(case));
    }
    Transformed::no(expr)
}

fn is_spatial(function: &WindowFunctionDefinition) -> bool {
    match function {
        WindowFunctionDefinition::AggregateUDF(function) => function.inner().is::<SpatialAggregate>(),
        WindowFunctionDefinition::WindowUDF(function) => {
            function.inner().is::<ClusterDbscan>() || function.inner().is::<SpatialWindow>()
        }
    }
}
