//! Room on the stack for planning, which recurses once for each operator of a chain.

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::LogicalPlan;

/// Unoptimized code takes about a quarter of this.
const STACK_PER_OPERATOR: usize = 64 << 10;

/// A plan of more operators is wide rather than deep.
const MAX_COUNTED_OPERATORS: usize = 2048;

/// The bytes of stack that a walk of `plan` may take.
pub fn needed_for(plan: &LogicalPlan) -> usize {
    let mut operators = 0;
    let counted = plan.apply_with_subqueries(|_| {
        operators += 1;
        Ok(if operators < MAX_COUNTED_OPERATORS {
            TreeNodeRecursion::Continue
        } else {
            TreeNodeRecursion::Stop
        })
    });
    counted.map_or(MAX_COUNTED_OPERATORS, |_| operators) * STACK_PER_OPERATOR
}

/// Runs `work` on a new stack if this one has less than `bytes` left.
pub fn with<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes, bytes + (1 << 20), work)
}
