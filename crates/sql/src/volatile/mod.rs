//! An identity for each call of a volatile function.
//!
//! Equal subplans run as one. With an identity, two calls of `random()` are equal only if one is a copy of the
//! other, as in the two readers of a CTE. Each reference to a view is a new call of all that the view calls.

mod window_keys;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Result, TableReference};
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::{
    ColumnarValue, Expr, LogicalPlan, LogicalPlanBuilder, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility,
};

use crate::tree::{any_expression, any_operator};

/// Whether the topmost operator of `plan` calls a volatile function.
pub fn calls_volatile_function(plan: &LogicalPlan) -> bool {
    any_expression(plan, Expr::is_volatile)
}

fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// `function` for one call in SQL. Its identity does not count until [`identify_calls`], because the SQL planner
/// finds the keys of `GROUP BY` and `ORDER BY` in the select list by equality.
pub(crate) fn pending_call(function: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    if function.signature().volatility != Volatility::Volatile {
        return function;
    }
    Arc::new(CallSite { pending: Some(next_number()), ..CallSite::of(&function) }.into())
}

/// Makes the identity of each [pending call](pending_call) in a newly planned statement count.
pub(crate) fn identify_calls(plan: LogicalPlan) -> Result<LogicalPlan> {
    if !any_operator(&plan, calls_volatile_function) {
        return Ok(plan);
    }
    let plan = plan.transform_up_with_subqueries(window_keys::compute_once)?.data;
    let confirm = |expr| change_calls(expr, |site| site.identity.extend(site.pending.take()));
    Ok(plan.transform_up_with_subqueries(|operator| operator.map_expressions(confirm))?.data)
}

/// `expr` with a new identity for each volatile call.
pub fn with_new_calls(expr: Expr) -> Result<Expr> {
    Ok(change_calls(expr, |site| site.identity.push(next_number()))?.data)
}

/// `function` without the identity that a call of it has if it is volatile.
pub fn without_identity(function: &ScalarUDF) -> &ScalarUDF {
    function.inner().downcast_ref::<CallSite>().map_or(function, |site| site.function.as_ref())
}

/// Gives the identity of a call of `replaced` to the new volatile call in `expr`, which takes its place.
pub fn with_identity_of(expr: Expr, replaced: &ScalarUDF) -> Result<Expr> {
    let Some(old) = replaced.inner().downcast_ref::<CallSite>() else { return Ok(expr) };
    let inherit = |site: &mut CallSite| {
        if site.identity.is_empty() {
            site.identity.clone_from(&old.identity);
        }
    };
    Ok(change_calls(expr, inherit)?.data)
}

/// The plan for one reference to `view`. Calls that were equal within the view stay equal to each other.
///
/// `is_volatile` tells whether an operator calls a volatile function, or scans a source that may call one.
pub fn new_reference(view: LogicalPlan, is_volatile: &dyn Fn(&LogicalPlan) -> bool) -> Result<LogicalPlan> {
    if !any_operator(&view, is_volatile) {
        return Ok(view);
    }
    let number = next_number();
    let renewed = view.transform_up_with_subqueries(|operator| match &operator {
        // Scans are compared by name. The old name stays as the qualifier of the columns.
        LogicalPlan::TableScan(scan) if is_volatile(&operator) => {
            let name = TableReference::bare(format!("{}#{number}", scan.table_name.table()));
            let renamed = LogicalPlanBuilder::scan(name, scan.source.clone(), scan.projection.clone())?;
            Ok(Transformed::yes(renamed.alias(scan.table_name.clone())?.build()?))
        }
        _ => operator.map_expressions(|expr| change_calls(expr, |site| site.identity.push(number))),
    });
    Ok(renewed?.data)
}

fn change_calls(expr: Expr, change: impl Fn(&mut CallSite)) -> Result<Transformed<Expr>> {
    expr.transform_up(|part| match part {
        Expr::ScalarFunction(mut call) if call.func.signature().volatility == Volatility::Volatile => {
            let mut site = CallSite::of(&call.func);
            change(&mut site);
            call.func = Arc::new(site.into());
            Ok(Transformed::yes(Expr::ScalarFunction(call)))
        }
        other => Ok(Transformed::no(other)),
    })
}

/// A volatile function at one place in a query.
#[derive(Debug, Clone)]
struct CallSite {
    function: Arc<ScalarUDF>,
    /// A number for the call, and one for each reference to a view that it was reached through.
    identity: Vec<u64>,
    /// The number of a call that is still being planned. Comparisons ignore it.
    pending: Option<u64>,
}

impl CallSite {
    fn of(function: &Arc<ScalarUDF>) -> Self {
        match function.inner().downcast_ref::<Self>() {
            Some(site) => site.clone(),
            None => Self { function: function.clone(), identity: Vec::new(), pending: None },
        }
    }
}

impl PartialEq for CallSite {
    fn eq(&self, other: &Self) -> bool {
        self.function == other.function && self.identity == other.identity
    }
}

impl Eq for CallSite {}

impl Hash for CallSite {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.hash(state);
        self.identity.hash(state);
    }
}

impl ScalarUDFImpl for CallSite {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        self.function.schema_name(arguments)
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.function.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.function.return_type(given)
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        self.function.return_field_from_args(call)
    }

    fn simplify(&self, arguments: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        self.function.simplify(arguments, context)
    }

    fn short_circuits(&self) -> bool {
        self.function.short_circuits()
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.function.invoke_with_args(call)
    }
}
