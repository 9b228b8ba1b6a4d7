//! What an expression means on every platform, where DataFusion would compute something else.
//!
//! Except for those of intervals and call sites, these rewrites come last, so that estimates and other platforms see the plain expressions.

mod aggregates;
mod arithmetic;
mod call_sites;
mod floats;
mod intervals;
mod sliding;
mod unary;

use std::mem::take;
use std::ops::Deref;
use std::sync::LazyLock;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, WindowFunctionDefinition};

pub(crate) use self::aggregates::aggregate_named;
use self::aggregates::stand_in;
use self::arithmetic::{Checked, as_duration};
pub(crate) use self::call_sites::{
    any_expression, any_operator, confirm_calls, is_volatile, new_reference, pending_call, with_new_calls,
};
pub use self::floats::comparable;
pub(crate) use self::floats::{CANONICAL, canonical};
pub(crate) use self::intervals::{LENGTH, compare_intervals_by_length, needs_timestamp};
use crate::Result;

/// The topmost operator of `plan` as DataFusion's engine must run it: an integer overflow is an error, and
/// floats compare as in SQL. What an [`Evaluator`](crate::plugin::Evaluator) compiles needs no such help.
pub fn exact_operator(plan: LogicalPlan) -> Result<LogicalPlan> {
    let columns = input_columns(&plan);
    let keys = match &plan {
        LogicalPlan::Sort(_) | LogicalPlan::Join(_) => plan.expressions(),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.clone(),
        _ => Vec::new(),
    };
    let names = NamePreserver::new(&plan);
    let exact = |expr: Expr| {
        let name = names.save(&expr);
        let expr = if keys.contains(&expr) { comparable(expr.unalias(), &columns)? } else { expr };
        Ok(Transformed::yes(name.restore(exact_expression(expr, &columns)?)))
    };
    Ok(plan.map_expressions(|expr| each_key(expr, exact))?.data)
}

/// The columns that the expressions of `operator` can read, gathered when they are first needed.
pub(crate) fn input_columns(operator: &LogicalPlan) -> impl Deref<Target = DFSchema> + use<> {
    let inputs: Vec<_> = operator.inputs().iter().map(|input| input.schema().clone()).collect();
    LazyLock::new(move || {
        let mut columns = DFSchema::empty();
        inputs.iter().for_each(|input| columns.merge(input));
        columns
    })
}

/// For a rewrite that keeps a name by an alias, which the keys of a grouping set can have but not the set.
pub(crate) fn each_key(
    expr: Expr,
    mut rewrite: impl FnMut(Expr) -> datafusion_common::Result<Transformed<Expr>>,
) -> datafusion_common::Result<Transformed<Expr>> {
    if matches!(expr, Expr::GroupingSet(_)) { expr.map_children(rewrite) } else { rewrite(expr) }
}

pub(crate) fn exact_expression(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let exact = |mut expr| {
        for operand in compared_operands(&mut expr) {
            *operand = comparable(take(operand), schema)?;
        }
        Ok(Transformed::yes(with_stand_in(expr, schema)?))
    };
    Ok(expr.transform_up(exact)?.data)
}

fn compared_operands(expr: &mut Expr) -> Vec<&mut Expr> {
    use Operator::{Eq, Gt, GtEq, IsDistinctFrom, IsNotDistinctFrom, Lt, LtEq, NotEq};
    match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom,
            right,
        }) => vec![left, right],
        Expr::InList(list) => list.list.iter_mut().chain([&mut *list.expr]).collect(),
        Expr::Case(case) if case.expr.is_some() => case
            .when_then_expr
            .iter_mut()
            .map(|(when, _)| &mut **when)
            .chain(case.expr.as_deref_mut())
            .collect(),
        Expr::ScalarFunction(call) if matches!(call.name(), "nullif" | "greatest" | "least") => {
            call.args.iter_mut().collect()
        }
        Expr::AggregateFunction(call) => {
            let values = call.params.args.iter_mut().filter(|_| call.params.distinct);
            values.chain(call.params.order_by.iter_mut().map(|key| &mut key.expr)).collect()
        }
        Expr::WindowFunction(call) => call
            .params
            .order_by
            .iter_mut()
            .map(|key| &mut key.expr)
            .chain(&mut call.params.partition_by)
            .collect(),
        _ => Vec::new(),
    }
}

fn with_stand_in(expr: Expr, schema: &DFSchema) -> datafusion_common::Result<Expr> {
    let only_type = |operands: &[Expr]| if let [one] = operands { one.get_type(schema).ok() } else { None };
    Ok(match expr {
        Expr::AggregateFunction(mut call) => {
            call.func = only_type(&call.params.args)
                .and_then(|given| stand_in(&call.func, &given))
                .unwrap_or(call.func);
            Expr::AggregateFunction(call)
        }
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && !call.params.distinct
                && !call.params.window_frame.is_ever_expanding()
                && let Some(other) =
                    only_type(&call.params.args).and_then(|given| sliding::stand_in(function, &given)) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(other);
            Expr::WindowFunction(call)
        }
        // DataFusion slides a window over distinct values only in their plain form.
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && (!call.params.distinct || call.params.window_frame.is_ever_expanding())
                && let Some(other) =
                    only_type(&call.params.args).and_then(|given| stand_in(function, &given)) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(other);
            Expr::WindowFunction(call)
        }
        Expr::Negative(operand) if operand.get_type(schema)?.is_signed_integer() => {
            let zero = Expr::Literal(ScalarValue::new_zero(&operand.get_type(schema)?)?, None);
            Checked::call(zero, Operator::Minus, *operand)
        }
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if left.get_type(schema)?.is_integer() && right.get_type(schema)?.is_integer() => {
            Checked::call(*left, op, *right)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right })
            if let Some(step) =
                right.as_literal().and_then(|step| as_duration(step, &left.get_type(schema).ok()?)) =>
        {
            Expr::BinaryExpr(BinaryExpr { left, op, right: Box::new(Expr::Literal(step, None)) })
        }
        other => other,
    })
}
