//! Keeps the keys of `IS NOT DISTINCT FROM` apart from those of `=`.
//!
//! A join has one flag that says whether NULL matches NULL, for all its keys. Two of DataFusion's rules
//! mix keys of both kinds under that flag, and so lose pairs of NULLs or invent them.
//!
//! ```text
//! Join: keys a.k, b.k (NULLs match)   =>   Join: keys a.n, b.n
//!       filter a.n = b.n                         filter a.k IS NOT DISTINCT FROM b.k
//! ```
//!
//! A join on which NULLs do not match is left to DataFusion's rules.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{NullEquality, Result};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{JoinType, Limit, LogicalPlan, Operator, binary_expr};
use datafusion_optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion_optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// `ExtractEquijoinPredicate`, which must not add the key of an `=` to a join on which NULLs match.
#[derive(Debug)]
pub(super) struct GuardedExtractKeys;

impl OptimizerRule for GuardedExtractKeys {
    fn name(&self) -> &str {
        "extract_equijoin_predicate"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let plan = match plan {
            LogicalPlan::Join(mut join) if join.null_equality == NullEquality::NullEqualsNull => {
                // The sides of a set operation may have the same names, which a filter cannot tell apart.
                if join.filter.is_none() || join.left.schema().join(join.right.schema()).is_err() {
                    return Ok(Transformed::no(LogicalPlan::Join(join)));
                }
                // The keys are chosen afresh from the whole condition.
                let keys = std::mem::take(&mut join.on).into_iter();
                let terms = keys.map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right));
                join.filter = conjunction(terms.chain(join.filter.take()));
                join.null_equality = NullEquality::NullEqualsNothing;
                LogicalPlan::Join(join)
            }
            other => other,
        };
        ExtractEquijoinPredicate::new().rewrite(plan, config)
    }
}

/// Runs before `EliminateCrossJoin`, which pools the keys of adjacent inner joins and of a filter above them.
///
/// It puts a `Limit` of all rows above and below each inner join on which NULLs match, so that the join is
/// adjacent to nothing. `EliminateLimit`, the rule after, removes them.
#[derive(Debug)]
pub(super) struct IsolateNullKeys;

impl OptimizerRule for IsolateNullKeys {
    fn name(&self) -> &str {
        "isolate_null_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let nulls_match = matches!(&plan, LogicalPlan::Join(join)
            if join.join_type == JoinType::Inner && join.null_equality == NullEquality::NullEqualsNull);
        if !nulls_match {
            return Ok(Transformed::no(plan));
        }
        let join = plan.map_children(|input| Ok(Transformed::yes(all_rows(input))))?.data;
        Ok(Transformed::yes(all_rows(join)))
    }
}

fn all_rows(input: LogicalPlan) -> LogicalPlan {
    LogicalPlan::Limit(Limit { skip: None, fetch: None, input: Arc::new(input) })
}
