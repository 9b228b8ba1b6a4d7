//! Calls of aggregate functions.
//!
//! One call in SQL may need several in the plan, as `avg(i)` is `sum(i) / count(i)`. Each of those gets the `FILTER`
//! and the window of the call.

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::expr::{AggregateFunction, NullTreatment};
use datafusion_expr::{Expr, SortExpr, lit};
use datafusion_functions_aggregate::count::count_udaf;
use kelir_functions::Type;
use kelir_functions::aggregates::{AggregateCall, overloads};
use kelir_functions::comparison::equality_key;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments};

use super::calls::{no_overload, written_arguments};
use super::columns::presence_of;
use crate::bind::errors::{error, refuse, syntax_error, unsupported};
use crate::bind::query::{Restricted, forbid};
use crate::bind::scope::Scope;
use crate::bind::types::{Arguments, resolve};
use crate::bind::{Binder, Typed};
use crate::{Result, sqlstate};

/// DataFusion's aggregates that give one of the values of their first argument.
const PICKING: [&str; 4] = ["first_value", "last_value", "nth_value", "any_value"];

/// What a call has besides its arguments.
#[derive(Default)]
struct Clauses<'a> {
    is_distinct: bool,
    order_by: &'a [ast::OrderByExpr],
    null_treatment: Option<NullTreatment>,
}

fn clauses_of(call: &ast::Function) -> Result<Clauses<'_>> {
    let convert = |written: ast::NullTreatment| match written {
        ast::NullTreatment::IgnoreNulls => NullTreatment::IgnoreNulls,
        ast::NullTreatment::RespectNulls => NullTreatment::RespectNulls,
    };
    let mut clauses = Clauses { null_treatment: call.null_treatment.map(convert), ..Clauses::default() };
    let FunctionArguments::List(list) = &call.args else { return Ok(clauses) };
    clauses.is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
    for clause in &list.clauses {
        match clause {
            FunctionArgumentClause::OrderBy(keys) => clauses.order_by = keys,
            FunctionArgumentClause::IgnoreOrRespectNulls(written) => {
                clauses.null_treatment = Some(convert(*written))
            }
            other => return Err(unsupported(format_args!("{other} in a call"))),
        }
    }
    Ok(clauses)
}

impl Binder<'_> {
    /// `bound` has the arguments, if the caller has bound them already.
    pub(super) fn aggregate_or_window(
        &mut self,
        name: &str,
        call: &ast::Function,
        bound: Option<Arguments>,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let clauses = clauses_of(call)?;
        let is_star = matches!(written_arguments(call), [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
        let arguments = match bound {
            Some(arguments) => arguments,
            None if is_star && name == "count" => Arguments::default(),
            None => self.arguments(written_arguments(call), scope)?,
        };
        let window = call.over.as_ref().map(|window| self.window(window, scope)).transpose()?;
        if let Some(window) = &window {
            refuse(&[
                (
                    !clauses.order_by.is_empty(),
                    "ORDER BY among the arguments of a window function: put it in OVER",
                ),
                (!call.within_group.is_empty(), "WITHIN GROUP in a window function"),
            ])?;
            if let Some(function) = self.session.dialect().windows.get(name) {
                refuse(&[(
                    clauses.is_distinct || call.filter.is_some(),
                    "DISTINCT or FILTER in a function that is no aggregate",
                )])?;
                return self.window_function(function, arguments, window, clauses.null_treatment);
            }
        }
        let filter = call.filter.as_ref().map(|test| self.boolean(test, scope, "FILTER")).transpose()?;
        let result = self.aggregate(name, arguments, &clauses, &call.within_group, scope)?;
        let complete = |part: Expr| {
            let Expr::AggregateFunction(mut aggregate) = part else { return Ok(Transformed::no(part)) };
            let own = aggregate.params.filter.take().map(|own| *own);
            aggregate.params.filter =
                datafusion_expr::utils::conjunction(filter.clone().into_iter().chain(own)).map(Box::new);
            aggregate.params.null_treatment = clauses.null_treatment.or(aggregate.params.null_treatment);
            let whole = match &window {
                Some(window) => window.over_aggregate(aggregate),
                None => checked_aggregate(aggregate)?,
            };
            // In a window, the aggregates among the arguments are those of the query.
            Ok(Transformed::new(whole, true, datafusion_common::tree_node::TreeNodeRecursion::Jump))
        };
        Ok(Typed::new(result.expr.transform_down(complete)?.data, result.sql_type))
    }

    fn aggregate(
        &mut self,
        name: &str,
        mut arguments: Arguments,
        clauses: &Clauses<'_>,
        within_group: &[ast::OrderByExpr],
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let dialect = self.session.dialect();
        let mut order_by = self.sort_keys(clauses.order_by, scope)?;
        if name == "count" {
            return Ok(count(arguments.values, clauses.is_distinct));
        }
        let direct = arguments.clone();
        arguments.values.extend(self.exprs(within_group.iter().map(|key| &key.expr), scope)?);
        let declared = if dialect.is_from_plugin(name) { &[] } else { overloads(name) };
        let declared: Vec<_> =
            declared.iter().filter(|it| it.is_ordered_set != within_group.is_empty()).collect();
        if let Some(candidate) =
            resolve(declared.iter().map(|aggregate| &aggregate.signature), &arguments, false)
        {
            // A plugin sorts its type by a key, but with DISTINCT the key must be the argument itself.
            let has_own_order = |value: &Typed| {
                matches!(value.sql_type, Type::Other(_)) && value.sql_type.data_type().is_binary()
            };
            refuse(&[(
                clauses.is_distinct && !order_by.is_empty() && arguments.values.iter().any(has_own_order),
                "DISTINCT with ORDER BY in this aggregate of geometry: put the DISTINCT in a subquery",
            )])?;
            let values = self.fit(&candidate, arguments)?;
            let (arguments, types) = values.into_iter().map(|value| (value.expr, value.sql_type)).unzip();
            let is_descending = within_group.first().is_some_and(|key| key.options.asc == Some(false));
            let call =
                AggregateCall { arguments, types, is_distinct: clauses.is_distinct, order_by, is_descending };
            let (expr, sql_type) = declared[candidate.position].expand(call)?;
            return Ok(Typed::new(expr, sql_type));
        }
        let function = match dialect.aggregates.get(name) {
            Some(function) if within_group.is_empty() || function.supports_within_group_clause() => function,
            _ if dialect.is_aggregate(name, 1) => return Err(no_overload(name, &arguments)),
            _ if dialect.knows_function(name) => {
                return Err(syntax_error(format!(
                    "OVER cannot be used with {name}, a function that is no aggregate"
                )));
            }
            _ => return Err(self.unknown_function(name)),
        };
        let keeps_values = !dialect.is_from_plugin(name) && (name == "grouping" || PICKING.contains(&name));
        let mut exprs = self.plugin_arguments(function.name(), function.signature(), &direct)?;
        if keeps_values {
            exprs = direct.values.iter().map(|value| value.expr.clone()).collect();
        }
        // DataFusion takes the ordered value as the first argument.
        if let ([key], Some(value)) = (within_group, arguments.values.last()) {
            let value = self.for_plugin(value.clone())?.expr;
            order_by = vec![SortExpr::new(value.clone(), key.options.asc != Some(false), false)];
            exprs.insert(0, value);
        }
        let call =
            AggregateFunction::new_udf(function.clone(), exprs, clauses.is_distinct, None, order_by, None);
        let mut result = self.plugin_result(Expr::AggregateFunction(call), name, &arguments)?;
        if keeps_values
            && name != "grouping"
            && let Some(first) = arguments.values.first()
        {
            result.sql_type = first.sql_type.clone();
        }
        Ok(result)
    }
}

fn count(values: Vec<Typed>, is_distinct: bool) -> Typed {
    let counted = |value: Typed| {
        if is_distinct { equality_key(value.expr, &value.sql_type) } else { presence_of(value.expr) }
    };
    let mut arguments: Vec<Expr> = values.into_iter().map(counted).collect();
    if arguments.is_empty() {
        arguments.push(lit(1_i64));
    }
    let call = AggregateFunction::new_udf(count_udaf(), arguments, is_distinct, None, Vec::new(), None);
    Typed::new(Expr::AggregateFunction(call), Type::Int8)
}

fn checked_aggregate(call: AggregateFunction) -> Result<Expr> {
    let parameters = &call.params;
    let keys = parameters.order_by.iter().map(|key| &key.expr);
    for operand in parameters.args.iter().chain(parameters.filter.as_deref()).chain(keys) {
        forbid(operand, Restricted::ALL, "the arguments of an aggregate")?;
    }
    let call = Expr::AggregateFunction(call);
    if call.contains_outer() && !call.any_column_refs() {
        let message = "an aggregate of only the outer query's columns cannot be in a subquery: move it out";
        return Err(error(sqlstate::FEATURE_NOT_SUPPORTED, message));
    }
    Ok(call)
}
