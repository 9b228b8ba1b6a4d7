//! DataFusion's expression simplifier, without the shortcuts that change answers.
//!
//! ```text
//! Filter x > 1 + 2 AND true    =>    Filter x > 3
//! ```
//!
//! Four of its rules are kept from firing:
//!
//! - DataFusion folds `2147483647 + 1` to a negative number. So arithmetic on constant integers becomes a call that
//!   fails instead.
//! - DataFusion merges the lists in `x IN (…) AND x IN (…)` as if their items were distinct constants and nothing were
//!   NULL. It also makes such lists from `x = 1 OR x = 2`, at any stage of folding. Neither rule looks through an
//!   alias, so lists and columns are *masked* by one while an expression is simplified.
//! - DataFusion takes `x ~ '.*'` for false where `x` is NULL. So a pattern that may fold to `.*` gets an empty group
//!   at its end.
//! - DataFusion copies operands, such as the conditions of a `CASE`, which would evaluate `random()` twice. So only the
//!   parts of an expression that are not volatile are simplified.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, Result, ScalarValue};
use datafusion_expr::expr::ScalarFunction;
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::utils::split_binary;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, lit};
use datafusion_optimizer::simplify_expressions::{ExprSimplifier, SimplifyExpressions};
use datafusion_optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use kelir_functions::BoundFunction;
use kelir_functions::checked_arithmetic;

use crate::tree::{any_expression, each_key, input_columns};

const MASK: &str = "masked operand";
const PATTERN_MASK: &str = "masked pattern";

/// DataFusion spells a shorter list as equalities.
const MIN_LIST_ITEMS: usize = 4;

#[derive(Debug)]
pub(super) struct GuardedSimplify;

impl OptimizerRule for GuardedSimplify {
    fn name(&self) -> &str {
        SimplifyExpressions {}.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let plan = with_checked_constants(plan)?;
        if !any_expression(&plan, |expr| expr.is_volatile() || needs_mask(expr)) {
            return SimplifyExpressions::new().rewrite(plan, config);
        }
        let context = SimplifyContext::builder()
            .with_schema(Arc::new(DFSchema::clone(&input_columns(&plan))))
            .with_config_options(config.options())
            .with_query_execution_start_time(config.query_execution_start_time())
            .build();
        // The keys of a join must stay on their sides.
        let simplifier =
            ExprSimplifier::new(context.clone()).with_canonicalize(!matches!(plan, LogicalPlan::Join(_)));
        let names = NamePreserver::new(&plan);
        let simplify = |whole: Expr| -> Result<Transformed<Expr>> {
            let name = names.save(&whole);
            let whole = whole.transform_down(|part| simplify_stable_part(part, &simplifier, &context))?.data;
            let whole = whole.transform_up(|part| simplify_volatile_call(part, &context))?.data;
            Ok(Transformed::yes(name.restore(whole)))
        };
        plan.map_expressions(|expr| each_key(expr, simplify))
    }
}

/// Whether `expr` is integer arithmetic on constants.
fn may_wrap(expr: &Expr) -> bool {
    let Expr::BinaryExpr(BinaryExpr {
        left,
        op: Operator::Plus | Operator::Minus | Operator::Multiply,
        right,
    }) = expr
    else {
        return false;
    };
    let is_integer = |side: &Expr| {
        !side.any_column_refs() && side.get_type(&DFSchema::empty()).is_ok_and(|own| own.is_integer())
    };
    is_integer(right) && is_integer(left)
}

fn with_checked_constants(plan: LogicalPlan) -> Result<LogicalPlan> {
    if !any_expression(&plan, |whole| whole.exists(|part| Ok(may_wrap(part))).unwrap_or(true)) {
        return Ok(plan);
    }
    let names = NamePreserver::new(&plan);
    let check = |part: Expr| match (may_wrap(&part), part) {
        (true, Expr::BinaryExpr(both)) => {
            Ok(Transformed::yes(checked_arithmetic(*both.left, both.op, *both.right)))
        }
        (_, other) => Ok(Transformed::no(other)),
    };
    let check_all = |whole: Expr| {
        let name = names.save(&whole);
        Ok(whole.transform_up(check)?.update_data(|whole| name.restore(whole)))
    };
    Ok(plan.map_expressions(|expr| each_key(expr, check_all))?.data)
}

/// Simplifies `expr` as a whole, or leaves it to the walk to try its operands.
fn simplify_stable_part(
    expr: Expr,
    simplifier: &ExprSimplifier,
    context: &SimplifyContext,
) -> Result<Transformed<Expr>> {
    let is_split = match &expr {
        // The plan operator needs these at the top of its expression.
        Expr::Alias(_) | Expr::AggregateFunction(_) | Expr::WindowFunction(_) => true,
        // A lambda means nothing without its function.
        Expr::HigherOrderFunction(_) => false,
        other => other.is_volatile(),
    };
    if is_split {
        return Ok(Transformed::no(expr));
    }
    let simplified = if needs_mask(&expr) {
        let masked = expr.transform_up(|part| mask(part, context))?.data;
        simplifier.simplify(masked)?.transform_up(|part| Ok(Transformed::yes(unmask(part))))?.data
    } else {
        simplifier.simplify(expr)?
    };
    Ok(Transformed::new(simplified, true, TreeNodeRecursion::Jump))
}

/// Some functions, such as `arrow_cast`, can run only in their simplified form.
fn simplify_volatile_call(expr: Expr, context: &SimplifyContext) -> Result<Transformed<Expr>> {
    let is_volatile_call = matches!(expr, Expr::ScalarFunction(_)) && expr.is_volatile();
    match expr {
        Expr::ScalarFunction(ScalarFunction { func, args }) if is_volatile_call => {
            Ok(match func.simplify(args, context)? {
                ExprSimplifyResult::Simplified(simplified) => Transformed::yes(simplified),
                ExprSimplifyResult::Original(args) => {
                    Transformed::no(Expr::ScalarFunction(ScalarFunction { func, args }))
                }
            })
        }
        other => Ok(Transformed::no(other)),
    }
}

/// Whether any amount of folding could lead to the pattern `.*`, or to two lists for one column.
fn needs_mask(expr: &Expr) -> bool {
    let mut lists = 0;
    let is_found = expr.exists(|part| {
        // A pattern with alternatives becomes equalities.
        lists += usize::from(is_list(part) || pattern(part).is_some());
        Ok(lists > 1 || pattern(part).is_some_and(may_match_all))
    });
    // A list that is made from equalities mentions its column twice, and one that is written does so once.
    let mentions = expr.column_refs_counts().into_values().max().unwrap_or(0);
    is_found.unwrap_or(true) || lists + mentions >= 4
}

fn is_list(expr: &Expr) -> bool {
    match expr {
        Expr::InList(_) => true,
        Expr::ScalarFunction(call) => call.name().starts_with("array_has"),
        _ => false,
    }
}

/// The second operand of a test by a regular expression.
fn pattern(expr: &Expr) -> Option<&Expr> {
    use Operator::{RegexIMatch, RegexMatch, RegexNotIMatch, RegexNotMatch};
    match expr {
        Expr::BinaryExpr(test)
            if matches!(test.op, RegexMatch | RegexIMatch | RegexNotMatch | RegexNotIMatch) =>
        {
            Some(&test.right)
        }
        Expr::ScalarFunction(call)
            if call.name() == "regexp_like" && BoundFunction::of(&call.func).is_none() =>
        {
            call.args.get(1)
        }
        _ => None,
    }
}

fn may_match_all(pattern: &Expr) -> bool {
    pattern.as_literal().is_none_or(|text| text.try_as_str() == Some(Some(".*")))
}

fn mask(expr: Expr, context: &SimplifyContext) -> Result<Transformed<Expr>> {
    if is_list(&expr) || matches!(expr, Expr::Column(_)) {
        return Ok(Transformed::yes(expr.alias(MASK)));
    }
    let text_type = match pattern(&expr) {
        Some(pattern) if may_match_all(pattern) => context.get_data_type(pattern)?,
        _ => return Ok(Transformed::no(expr)),
    };
    if !text_type.is_string() {
        return Ok(Transformed::no(expr));
    }
    let empty_group = lit(ScalarValue::from("(?:)").cast_to(&text_type)?);
    let mut endings = [None, Some(empty_group)].into_iter();
    expr.map_children(|operand| {
        Ok(match endings.next().flatten() {
            Some(ending) => {
                Transformed::yes(binary_expr(operand, Operator::StringConcat, ending).alias(PATTERN_MASK))
            }
            None => Transformed::no(operand),
        })
    })
}

/// Removes a mask, and applies the correct rules that the masks also kept from firing.
fn unmask(expr: Expr) -> Expr {
    match expr {
        Expr::Alias(alias) if alias.name == MASK => *alias.expr,
        // A pattern that has not been folded loses its ending again.
        Expr::Alias(alias) if alias.name == PATTERN_MASK => match *alias.expr {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::StringConcat, .. }) => *left,
            folded => folded,
        },
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if left.as_literal().is_some()
                && right.try_as_col().is_some()
                && let Some(swapped) = op.swap() =>
        {
            binary_expr(*right, swapped, *left)
        }
        other => as_one_list(&other).unwrap_or(other),
    }
}

/// `x = 1 OR x IN (2, 3) OR …` as `x IN (1, 2, 3, …)`.
fn as_one_list(expr: &Expr) -> Option<Expr> {
    let terms = split_binary(expr, Operator::Or);
    let [first, _, ..] = terms[..] else { return None };
    let (column, _) = allowed_values(first)?;
    let mut items = Vec::new();
    for term in terms {
        let (own, values) = allowed_values(term)?;
        if own != column {
            return None;
        }
        items.extend_from_slice(values);
    }
    (items.len() >= MIN_LIST_ITEMS).then(|| Expr::Column(column.clone()).in_list(items, false))
}

fn allowed_values(term: &Expr) -> Option<(&Column, &[Expr])> {
    match term {
        Expr::InList(list) if !list.negated => Some((list.expr.try_as_col()?, list.list.as_slice())),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if right.as_literal().is_some() => {
            Some((left.try_as_col()?, std::slice::from_ref(&**right)))
        }
        _ => None,
    }
}
