//! PostgreSQL's aggregates.
//!
//! A call in SQL expands to DataFusion's aggregates wherever those are exact, since they are fast, can spill and can be
//! pushed to a server. A scalar function may finish the result: `avg(i)` is `sum(i) / count(i)`, and a percentile is
//! picked from an `array_agg`. The rest, and the replacements for what DataFusion gets wrong, are implemented here.

mod arithmetic;
mod catalog;
mod collections;
mod decimal_sum;
mod encoded;
mod fold;
mod items;
mod picking;
mod reduction;
mod replay;
mod sliding;
mod statistics;
mod string_agg;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{AggregateUDF, Expr, SortExpr, lit};

pub use self::catalog::{all, overloads};
pub use self::replay::replaying;
pub use self::sliding::sliding_replacement;
pub use self::string_agg::SORTING_STRING_AGG;
use crate::{Function, Pattern, Signature, Type};

/// An expression and its type.
type Typed = (Expr, Type);

/// One overload of an aggregate.
pub struct Aggregate {
    /// PostgreSQL's name in lower case.
    pub name: &'static str,
    /// What it takes and gives. The last parameter of an ordered set is the value in `WITHIN GROUP`.
    pub signature: Signature,
    /// Whether it is called with `WITHIN GROUP`.
    pub is_ordered_set: bool,
    expansion: fn(&'static str, AggregateCall) -> Result<Typed>,
}

/// The arguments and clauses of a call of an [`Aggregate`].
#[derive(Debug, Clone)]
pub struct AggregateCall {
    /// The arguments, cast to what the parameters take.
    pub arguments: Vec<Expr>,
    /// The type of each argument.
    pub types: Vec<Type>,
    /// Whether the call has `DISTINCT`.
    pub is_distinct: bool,
    /// The `ORDER BY` among the arguments, with [sort keys](crate::comparison::sort_key) applied.
    pub order_by: Vec<SortExpr>,
    /// Whether `WITHIN GROUP` sorts in descending order.
    pub is_descending: bool,
}

impl AggregateCall {
    fn argument(&self, position: usize) -> Typed {
        (self.arguments[position].clone(), self.types[position].clone())
    }
}

impl Aggregate {
    /// The expression that computes `call`, and its type. The caller adds the `FILTER` or the window of the call to
    /// each aggregate in it.
    pub fn expand(&'static self, call: AggregateCall) -> Result<(Expr, Type)> {
        (self.expansion)(self.name, call)
    }
}

/// The one value that `value` has in a group, which may be NULL. It fails if there are several, and names `column`.
pub fn single_value(value: Expr, column: &str) -> Expr {
    fold::SINGLE_VALUE.call(vec![value, lit(column)])
}

/// The aggregate to run in place of `function` for an operand of this type, if it needs one.
pub fn replacement(function: &AggregateUDF, operand: &DataType) -> Option<Arc<AggregateUDF>> {
    if *function == **decimal_sum::PLANNED {
        return Some(decimal_sum::EXECUTED.clone());
    }
    encoded::replacement(function, operand)
}

/// The aggregate of this module that a serialized plan calls by `name`.
pub fn by_name(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    [&*SORTING_STRING_AGG, &*decimal_sum::PLANNED, &*decimal_sum::EXECUTED]
        .into_iter()
        .chain(fold::all())
        .find(|function| function.name() == name)
        .or_else(|| encoded::by_name(name))
        .or_else(|| sliding::by_name(name))
}

/// Whether `function` is implemented in this module.
pub fn is_own(function: &AggregateUDF) -> bool {
    by_name(function.name()).is_some_and(|own| **own == *function)
}

/// The scalar functions that finish aggregates. Each name has a space, which sets it apart from PostgreSQL's.
pub(crate) fn functions() -> Vec<Function> {
    let groups =
        [arithmetic::functions(), collections::functions(), items::functions(), statistics::functions()];
    groups.into_iter().flatten().collect()
}

fn aggregate(function: Arc<AggregateUDF>, arguments: Vec<Expr>, is_distinct: bool) -> Expr {
    Expr::AggregateFunction(AggregateFunction::new_udf(
        function,
        arguments,
        is_distinct,
        None,
        Vec::new(),
        None,
    ))
}

/// A call of the declared function `name` that takes these arguments as they are.
fn scalar<const N: usize>(name: &str, arguments: [Typed; N]) -> Result<Typed> {
    let (arguments, types): (Vec<Expr>, Vec<Type>) = arguments.into_iter().unzip();
    let fits = |function: &&Function| {
        let parameters = &function.signature.parameters;
        parameters.len() == N && parameters.iter().zip(&types).all(|(own, given)| takes(&own.pattern, given))
    };
    let function = crate::overloads(name).iter().find(fits);
    let function = function.ok_or_else(|| internal_datafusion_err!("no \"{name}\" takes {types:?}"))?;
    Ok(function.call(arguments, types))
}

fn takes(pattern: &Pattern, given: &Type) -> bool {
    let Pattern::Exact(exact) = pattern else { return true };
    match (exact.item(), given.item()) {
        (Some(exact), Some(given)) => takes(&exact.clone().into(), given),
        _ => exact == given || (exact.is_numeric() && given.is_numeric()),
    }
}

fn flag(value: bool) -> Typed {
    (lit(value), Type::Bool)
}
