//! DataFusion's logical rules, without two of its shortcuts that change answers.
//!
//! It merges `x IN (…)` with another list for `x` as if the items were distinct constants and nothing were NULL.
//! That rule does not look through an alias, so lists wear one while expressions are simplified. And it takes
//! `x ~ '.*'` for false if `x` is NULL, so that pattern is spelt another way.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::expr_rewriter::NamePreserver;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, lit};
use datafusion_optimizer::simplify_expressions::SimplifyExpressions;
use datafusion_optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};

use crate::meaning::each_key;

const COVER: &str = "kept apart";

pub(super) fn optimizer() -> Optimizer {
    let mut optimizer = Optimizer::new();
    for rule in optimizer.rules.iter_mut().filter(|rule| rule.name() == Careful.name()) {
        *rule = Arc::new(Careful);
    }
    optimizer
}

#[derive(Debug)]
struct Careful;

impl OptimizerRule for Careful {
    fn name(&self) -> &str {
        SimplifyExpressions {}.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let found = plan.apply_expressions(|whole| {
            let mut lists = 0;
            whole.apply(|expr| {
                lists += usize::from(may_become_list(expr));
                let needs_cover = lists > 1 || empty_ending(expr).is_some();
                Ok(if needs_cover { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
            })
        })?;
        if found != TreeNodeRecursion::Stop {
            return SimplifyExpressions::new().rewrite(plan, config);
        }
        let simplified = SimplifyExpressions::new().rewrite(keeping_names(plan, cover)?, config)?;
        simplified.map_data(|plan| keeping_names(plan, uncover))
    }
}

fn keeping_names(plan: LogicalPlan, change: fn(Expr) -> Result<Transformed<Expr>>) -> Result<LogicalPlan> {
    let names = NamePreserver::new(&plan);
    let named = |whole: Expr| {
        let name = names.save(&whole);
        Ok(whole.transform_up(change)?.update_data(|whole| name.restore(whole)))
    };
    Ok(plan.map_expressions(|expr| each_key(expr, named))?.data)
}

fn cover(expr: Expr) -> Result<Transformed<Expr>> {
    let (extends_list, mut endings) = (extends_list(&expr), [None, empty_ending(&expr)].into_iter());
    expr.map_children(|child| {
        Ok(match endings.next().flatten() {
            Some(ending) => Transformed::yes(binary_expr(child, Operator::StringConcat, ending)),
            None if !extends_list && may_become_list(&child) => Transformed::yes(child.alias(COVER)),
            None => Transformed::no(child),
        })
    })
}

fn uncover(expr: Expr) -> Result<Transformed<Expr>> {
    Ok(match expr {
        Expr::Alias(alias) if alias.name == COVER => Transformed::yes(*alias.expr),
        other => Transformed::no(other),
    })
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
        Expr::ScalarFunction(call) if call.name() == "regexp_like" => call.args.get(1),
        _ => None,
    }
}

/// An empty group to end the pattern of `expr` with, if that is `.*` or may fold to it.
fn empty_ending(expr: &Expr) -> Option<Expr> {
    let may_match_all = |pattern: &&Expr| match pattern.as_literal() {
        Some(text) => text.try_as_str() == Some(Some(".*")),
        None => !pattern.any_column_refs(),
    };
    let text_type = pattern(expr).filter(may_match_all)?.get_type(&DFSchema::empty()).ok();
    ScalarValue::from("(?:)").cast_to(&text_type.filter(DataType::is_string)?).ok().map(lit)
}

fn may_become_list(expr: &Expr) -> bool {
    match expr {
        Expr::InList(_) => true,
        Expr::ScalarFunction(call) => call.name().starts_with("array_has"),
        Expr::BinaryExpr(BinaryExpr { op: Operator::And | Operator::Or, .. }) => {
            expr.column_refs().len() == 1
        }
        _ => pattern(expr).is_some(),
    }
}

/// `… OR x = 3`, which is merged exactly, and is worth it.
fn extends_list(expr: &Expr) -> bool {
    let is_equality = |expr: &Expr| matches!(expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }));
    matches!(expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Or, right, .. }) if is_equality(right))
        && may_become_list(expr)
}
