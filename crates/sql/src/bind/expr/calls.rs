//! Calls of functions by name.
//!
//! A name means, in this order: a plugin's function, one of PostgreSQL's that Kelir declares, one of DataFusion's, a
//! function of a server, a field of the one argument, or a cast to the type of that name.

use datafusion_expr::expr::Unnest;
use datafusion_expr::{Expr, lit};
use kelir_functions::{Signature, Type, overloads};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::containers::field_of;
use super::{constant_over, text};
use crate::bind::errors::{error, refuse, syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::types::{Arguments, resolve};
use crate::bind::{Binder, Typed, USUAL_SCHEMAS, normalized};
use crate::volatile::pending_call;
use crate::{Error, Result, did_you_mean, sqlstate};

/// `citext` has forms of these that ignore case.
const MATCHING_FUNCTIONS: [&str; 5] = ["regexp_", "replace", "strpos", "split_part", "translate"];

/// A set-returning call stands for its rows as an [`Expr::Unnest`], until the enclosing query expands it.
pub(super) fn rows_of(list: Typed) -> Typed {
    let item = list.sql_type.item().cloned().unwrap_or(Type::Unknown);
    Typed::new(Expr::Unnest(Unnest::new(list.expr)), item)
}

pub(super) fn no_overload(name: &str, arguments: &Arguments) -> Error {
    let message = format!(
        "there is no function {name}({}): add casts to the types that it takes",
        arguments.describe()
    );
    error(sqlstate::UNDEFINED_FUNCTION, message)
}

fn has_field(value: &Typed, name: &str) -> bool {
    matches!(&value.sql_type, Type::Record(fields) if fields.iter().any(|(own, _)| own == name))
}

fn is_text_but_no_number(value: &Typed) -> bool {
    let literal = value.expr.as_literal().and_then(|constant| constant.try_as_str()?);
    value.sql_type == Type::Text
        || literal.is_some_and(|text| text.trim().parse::<f64>().is_err() && value.sql_type == Type::Unknown)
}

pub(super) fn written_arguments(call: &ast::Function) -> &[FunctionArg] {
    if let FunctionArguments::List(list) = &call.args { &list.args } else { &[] }
}

impl Binder<'_> {
    /// The name of a function, without its schema if that is a usual one.
    pub(in crate::bind) fn function_name(&self, written: &ast::ObjectName) -> String {
        let parts: Vec<String> =
            written.0.iter().filter_map(ast::ObjectNamePart::as_ident).map(normalized).collect();
        let dotted = parts.join(".");
        match &parts[..] {
            _ if self.routines.contains_key(&dotted) => dotted,
            [name] => name.to_lowercase(),
            [schema, name] if USUAL_SCHEMAS.contains(&schema.as_str()) => name.to_lowercase(),
            _ => dotted,
        }
    }

    pub(super) fn function(&mut self, call: &ast::Function, scope: &Scope<'_>) -> Result<Typed> {
        refuse(&[(call.parameters != FunctionArguments::None, "function with two lists of arguments")])?;
        let name = self.function_name(&call.name);
        let dialect = self.session.dialect();
        if let FunctionArguments::Subquery(query) = &call.args {
            refuse(&[(name != "array", "subquery as an argument without brackets of its own")])?;
            return self.array_subquery(query, scope);
        }
        let mut bound = None;
        let is_aggregate = match dialect.overloaded_aggregate(&name) {
            Some(aggregate) => {
                let arguments = bound.insert(self.arguments(written_arguments(call), scope)?);
                self.aggregate_takes(aggregate, arguments)
            }
            None => dialect.is_aggregate(&name, written_arguments(call).len()),
        };
        if call.over.is_some() || is_aggregate {
            return self.aggregate_or_window(&name, call, bound, scope);
        }
        let has_clauses = matches!(&call.args, FunctionArguments::List(list)
            if list.duplicate_treatment.is_some() || !list.clauses.is_empty());
        refuse(&[(
            !call.within_group.is_empty() && dialect.windows.contains_key(&name),
            "rank of a value WITHIN GROUP: count the rows before it",
        )])?;
        if dialect.knows_function(&name)
            && (has_clauses || call.filter.is_some() || !call.within_group.is_empty())
        {
            return Err(syntax_error(format!(
                "DISTINCT, ORDER BY and FILTER cannot be used in {name}, a function that is no aggregate"
            )));
        }
        if let Some(function) = dialect.higher_order.get(&name) {
            return self.higher_order(function, written_arguments(call), scope);
        }
        let arguments = match bound {
            Some(arguments) => arguments,
            None => self.arguments(written_arguments(call), scope)?,
        };
        self.call_with(&name, arguments)
    }

    pub(in crate::bind) fn arguments(
        &mut self,
        written: &[FunctionArg],
        scope: &Scope<'_>,
    ) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            let value = match argument {
                FunctionArg::Named { name, arg, .. }
                | FunctionArg::ExprNamed { name: ast::Expr::Identifier(name), arg, .. } => {
                    arguments.names.push(normalized(name));
                    arg
                }
                FunctionArg::Unnamed(arg) if arguments.names.is_empty() => arg,
                _ => {
                    return Err(syntax_error("an argument without a name cannot follow one that has a name"));
                }
            };
            arguments.values.push(match value {
                FunctionArgExpr::Expr(expr) => self.expr(expr, scope)?,
                FunctionArgExpr::QualifiedWildcard(table) => self.whole_row_of(table, scope)?,
                _ => return Err(syntax_error("only count takes * as its argument")),
            });
        }
        Ok(arguments)
    }

    pub(in crate::bind) fn call(&self, name: &str, values: Vec<Typed>) -> Result<Typed> {
        self.call_with(name, Arguments::positional(values))
    }

    pub(in crate::bind) fn call_with(&self, name: &str, arguments: Arguments) -> Result<Typed> {
        let dialect = self.session.dialect();
        if let Some(function) = dialect.set_returning.get(name) {
            return Ok(rows_of(self.plugin_scalar(function, arguments)?));
        }
        let other = dialect.scalars.get(name);
        if let Some(function) = other
            && dialect.is_from_plugin(name)
        {
            return self.plugin_scalar(function, arguments);
        }
        if arguments.names.is_empty()
            && let Some(call) = self.special_form(name, &arguments.values)?
        {
            return Ok(call);
        }
        if let Some(call) = self.declared(name, &arguments, false)? {
            return Ok(call);
        }
        if let Some(function) = other {
            return self.plugin_scalar(function, arguments);
        }
        if let Some(call) = self.routine(name, &arguments)? {
            return Ok(call);
        }
        let as_type = ast::DataType::Custom(ast::Ident::new(name).into(), Vec::new());
        match &arguments.values[..] {
            [only] if has_field(only, name) => Ok(field_of(only.clone(), name)?.value),
            [only] if self.type_named(&as_type).is_ok() => self.written_cast(only.clone(), &as_type),
            _ if dialect.windows.contains_key(name) => {
                Err(error(sqlstate::WINDOWING_ERROR, format!("the window function {name} needs OVER")))
            }
            _ if dialect.knows_function(name) || self.routines.contains_key(name) => {
                Err(no_overload(name, &arguments))
            }
            _ => Err(self.unknown_function(name)),
        }
    }

    pub(super) fn unknown_function(&self, name: &str) -> Error {
        self.session.missing_plugin_for(name).unwrap_or_else(|| {
            let known = self.session.dialect().function_names();
            let suggestion = did_you_mean(name, known.iter().map(String::as_str));
            error(sqlstate::UNDEFINED_FUNCTION, format!("there is no function {name}{suggestion}"))
        })
    }

    /// The functions that no signature describes. `Dialect` lists their names.
    fn special_form(&self, name: &str, values: &[Typed]) -> Result<Option<Typed>> {
        let clock = |sql_type: Type| {
            let now = self.cast(self.now(), &sql_type)?;
            if values.is_empty() { Ok(now) } else { self.call("round_fraction", [&[now], values].concat()) }
        };
        let call = match (name, values) {
            ("coalesce", _) | ("ifnull" | "nvl", [_, _]) => self.coalesce(values.to_vec()),
            ("greatest" | "least", _) => self.extreme(name, values.to_vec()),
            ("nullif", _) => self.null_if(values.to_vec()),
            ("pg_typeof", [value]) => {
                let shown = match &value.sql_type {
                    Type::Bpchar => "character".to_owned(),
                    Type::Array(item) if **item == Type::Bpchar => "character[]".to_owned(),
                    other => other.to_string(),
                };
                let type_name = constant_over(value.expr.clone(), lit(shown))?;
                Ok(Typed::new(type_name, Type::Text))
            }
            ("now" | "current_timestamp" | "transaction_timestamp" | "statement_timestamp", _) => {
                clock(Type::TimestampTz)
            }
            ("localtimestamp", _) => clock(Type::Timestamp),
            ("localtime" | "current_time", _) => clock(Type::Time),
            ("current_date", []) => clock(Type::Date),
            ("age", [then]) => self.call(name, vec![self.cast(self.now(), &Type::Date)?, then.clone()]),
            ("unnest", [array]) if array.sql_type.item().is_some() => {
                let mut rows = array.clone();
                while rows.sql_type.item().is_some() {
                    rows = rows_of(rows);
                }
                Ok(rows)
            }
            ("version", []) => Ok(text(concat!("Kelir ", env!("CARGO_PKG_VERSION")))),
            // DataFusion's forms: the fields of a struct, and a timestamp from ISO text.
            ("unnest", [record]) if matches!(record.sql_type, Type::Record(_)) => Ok(record.clone()),
            ("to_timestamp", [iso]) if is_text_but_no_number(iso) => {
                self.cast(iso.clone(), &Type::TimestampTz)
            }
            (_, [first, ..])
                if first.sql_type == Type::Citext
                    && MATCHING_FUNCTIONS.iter().any(|start| name.starts_with(start)) =>
            {
                Err(unsupported(format_args!("{name} of citext: cast it to text")))
            }
            _ => return Ok(None),
        };
        call.map(Some)
    }

    /// A call of the declared function or operator `name`, if it has an overload for `arguments`.
    pub(super) fn declared(
        &self,
        name: &str,
        arguments: &Arguments,
        is_operator: bool,
    ) -> Result<Option<Typed>> {
        let functions = overloads(name);
        let Some(candidate) =
            resolve(functions.iter().map(|function| &function.signature), arguments, is_operator)
        else {
            return Ok(None);
        };
        let function = &functions[candidate.position];
        let values = self.fit(&candidate, arguments.clone())?;
        let (exprs, types) = values.into_iter().map(|value| (value.expr, value.sql_type)).unzip();
        let (mut expr, sql_type) = function.call(exprs, types);
        // A failure is left for the query to meet, which it may never do.
        if !function.signature.returns_set
            && let Some(Ok(constant)) = self.evaluate(&expr)
        {
            expr = lit(constant);
        }
        if let Expr::ScalarFunction(call) = &mut expr {
            call.func = pending_call(call.func.clone());
        }
        Ok(Some(result_of(&function.signature, Typed::new(expr, sql_type))))
    }

    /// A call of a server's function.
    fn routine(&self, name: &str, arguments: &Arguments) -> Result<Option<Typed>> {
        let routines = self.routines.get(name).map_or(&[][..], Vec::as_slice);
        let Some(candidate) = resolve(routines.iter().map(|routine| &routine.signature), arguments, false)
        else {
            return Ok(None);
        };
        let routine = &routines[candidate.position];
        let values = self.fit(&candidate, arguments.clone())?;
        let (exprs, types): (Vec<_>, Vec<_>) =
            values.into_iter().map(|value| (value.expr, value.sql_type)).unzip();
        // The function is told no types, so a `numeric` must be in its one general representation.
        let general = |(expr, sql_type): (Expr, &Type)| {
            let value = Typed::new(expr, sql_type.clone());
            Ok(if sql_type.is_numeric() { self.cast(value, &Type::NUMERIC)? } else { value }.expr)
        };
        let exprs = exprs.into_iter().zip(&types).map(general).collect::<Result<_>>()?;
        let call = Typed::new(routine.function.call(exprs), routine.signature.result_for(&types));
        Ok(Some(result_of(&routine.signature, call)))
    }
}

fn result_of(signature: &Signature, call: Typed) -> Typed {
    if signature.returns_set { rows_of(call) } else { call }
}
