//! Calls of functions that know only Arrow's types: those of plugins, and DataFusion's own.
//!
//! Such a function checks and casts its arguments itself, and the type of its result is read from its Arrow field.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::DataFusionError;
use datafusion_expr::expr::{HigherOrderFunction, Lambda, LambdaVariable};
use datafusion_expr::type_coercion::functions::value_fields_with_higher_order_udf;
use datafusion_expr::{
    AggregateUDF, Expr, ExprSchemable, HigherOrderUDF, LambdaParametersProgress, ScalarUDF, Signature,
    ValueOrLambda, cast,
};
use kelir_functions::Type;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::calls::no_overload;
use crate::bind::errors::{syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::types::Arguments;
use crate::bind::{Binder, Named, Typed, normalized};
use crate::volatile::pending_call;
use crate::{Result, is_built_in};

fn lambda_of(argument: &FunctionArg) -> Option<&ast::LambdaFunction> {
    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(ast::Expr::Lambda(lambda))) = argument {
        Some(lambda)
    } else {
        None
    }
}

/// DataFusion's functions pass values on without their metadata. So a result has the plugin's type of an argument
/// that is stored alike.
fn inherit(result: Type, arguments: &[Typed]) -> Type {
    match result {
        Type::Array(item) => inherit(item.as_ref().clone(), arguments).array(),
        Type::Bytea => {
            let innermost = |argument: &Typed| {
                std::iter::successors(Some(&argument.sql_type), |it| it.item()).last().cloned()
            };
            arguments
                .iter()
                .filter_map(innermost)
                .find(|own| matches!(own, Type::Other(_)) && own.data_type().is_binary())
                .unwrap_or(result)
        }
        other => other,
    }
}

/// `storage`, with metadata on the fields of each record in it from which [`Type::of_field`] reads their types.
fn labelled(storage: &DataType, sql_type: &Type) -> DataType {
    let label = |field: &FieldRef, own: &Type| {
        let field = field.as_ref().clone().with_data_type(labelled(field.data_type(), own));
        Arc::new(field.with_metadata(own.metadata()))
    };
    match (storage, sql_type) {
        (DataType::Struct(fields), Type::Record(types)) if fields.len() == types.len() => DataType::Struct(
            fields.iter().zip(types.iter()).map(|(field, (_, own))| label(field, own)).collect(),
        ),
        (DataType::List(item), Type::Array(own)) => DataType::List(label(item, own)),
        _ => storage.clone(),
    }
}

impl Binder<'_> {
    /// Whether a plugin's aggregate takes arguments of these types.
    pub(super) fn aggregate_takes(&self, function: &AggregateUDF, arguments: &Arguments) -> bool {
        let exprs = self.plugin_arguments(function.name(), function.signature(), arguments);
        exprs.is_ok_and(|exprs| function.call(exprs).to_field(&self.columns).is_ok())
    }

    pub(super) fn plugin_scalar(&self, function: &Arc<ScalarUDF>, arguments: Arguments) -> Result<Typed> {
        let exprs = self.plugin_arguments(function.name(), function.signature(), &arguments)?;
        self.plugin_result(pending_call(function.clone()).call(exprs), function.name(), &arguments)
    }

    /// `arguments` in the order of the function's parameters.
    pub(super) fn plugin_arguments(
        &self,
        name: &str,
        signature: &Signature,
        arguments: &Arguments,
    ) -> Result<Vec<Expr>> {
        let dialect = self.session.dialect();
        let convert = |value: &Typed| -> Result<Expr> {
            match value.sql_type {
                // DataFusion's own functions take decimals. Only a fraction that is written out is meant as a float.
                Type::Decimal(digits, scale)
                    if !dialect.is_from_plugin(name)
                        && (value.expr.as_literal().is_none() || (digits > 18 && scale == 0)) =>
                {
                    Ok(value.expr.clone())
                }
                Type::Record(_) if dialect.is_from_plugin(name) => {
                    let storage = self.storage(value)?;
                    let wanted = labelled(&storage, &value.sql_type);
                    Ok(if wanted == storage { value.expr.clone() } else { cast(value.expr.clone(), wanted) })
                }
                _ => Ok(self.for_plugin(value.clone())?.expr),
            }
        };
        let mut exprs = arguments.values.iter().map(convert).collect::<Result<Vec<_>>>()?;
        if arguments.names.is_empty() {
            return Ok(exprs);
        }
        let mut named: Vec<_> = arguments
            .names
            .iter()
            .cloned()
            .zip(exprs.split_off(exprs.len() - arguments.names.len()))
            .collect();
        if let Some(arranged) =
            dialect.named_arguments.iter().find_map(|hook| hook.arrange(name, exprs.clone(), named.clone()))
        {
            return arranged;
        }
        for parameter in signature.parameter_names.iter().flatten().skip(exprs.len()) {
            let Some(position) = named.iter().position(|(name, _)| name == parameter) else { break };
            exprs.push(named.remove(position).1);
        }
        if named.is_empty() { Ok(exprs) } else { Err(no_overload(name, arguments)) }
    }

    /// `call` with its type.
    pub(super) fn plugin_result(&self, call: Expr, name: &str, arguments: &Arguments) -> Result<Typed> {
        let (_, field) = call.to_field(&self.columns).map_err(|failure| match failure.find_root() {
            DataFusionError::External(_) => failure.into(),
            _ => no_overload(name, arguments),
        })?;
        // DataFusion counts without a sign, which would make a count a `numeric`.
        if *field.data_type() == DataType::UInt64 && is_built_in(&call) && name != "arrow_cast" {
            return Ok(Typed::new(cast(call, DataType::Int64), Type::Int8));
        }
        let sql_type = Type::of_field(&field);
        let sql_type = if is_built_in(&call) { inherit(sql_type, &arguments.values) } else { sql_type };
        Ok(Typed::new(call, sql_type))
    }

    /// A call of a function that takes lambdas, such as `array_transform(list, x -> x + 1)`.
    pub(super) fn higher_order(
        &mut self,
        function: &Arc<HigherOrderUDF>,
        written: &[FunctionArg],
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let mut exprs = Vec::new();
        let mut fields = Vec::new();
        let mut given = Arguments::default();
        for argument in written {
            if lambda_of(argument).is_some() {
                exprs.push(Expr::default());
                fields.push(ValueOrLambda::Lambda(None));
                continue;
            }
            let value = self.arguments(std::slice::from_ref(argument), scope)?.values.remove(0);
            let value = self.for_plugin(value)?;
            fields.push(ValueOrLambda::Value(value.expr.to_field(&self.columns)?.1));
            exprs.push(value.expr.clone());
            given.values.push(value);
        }
        let fields = value_fields_with_higher_order_udf(&fields, function.as_ref())?;
        let LambdaParametersProgress::Complete(parameters) = function.lambda_parameters(0, &fields)? else {
            return Err(unsupported("lambda whose parameters depend on its result"));
        };
        let lambdas =
            written.iter().zip(&mut exprs).filter_map(|(argument, expr)| Some((lambda_of(argument)?, expr)));
        for ((lambda, expr), fields) in lambdas.zip(parameters) {
            let body = self.lambda(lambda, &fields, &given.values, scope)?;
            *expr = body.expr.clone();
            given.values.push(body);
        }
        let call = Expr::HigherOrderFunction(HigherOrderFunction::new(function.clone(), exprs));
        self.plugin_result(call, function.name(), &given)
    }

    fn lambda(
        &mut self,
        lambda: &ast::LambdaFunction,
        fields: &[FieldRef],
        lists: &[Typed],
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let names: Vec<String> = lambda.params.iter().map(|parameter| normalized(&parameter.name)).collect();
        if names.len() > fields.len() {
            return Err(syntax_error(format!("the lambda can have at most {} parameters", fields.len())));
        }
        let mut parameters = scope.parameters.to_vec();
        for (name, field) in names.iter().zip(fields) {
            let field = Arc::new(field.as_ref().clone().with_name(name));
            let sql_type = inherit(Type::of_field(&field), lists);
            let variable = Expr::LambdaVariable(LambdaVariable::new(name.clone(), Some(field)));
            parameters.push(Named { name: name.clone(), value: Typed::new(variable, sql_type) });
        }
        let body = self.expr(&lambda.body, &Scope { parameters: &parameters, ..*scope })?;
        let body = self.for_plugin(body)?;
        Ok(Typed::new(Expr::Lambda(Lambda::new(names, body.expr)), body.sql_type))
    }
}
