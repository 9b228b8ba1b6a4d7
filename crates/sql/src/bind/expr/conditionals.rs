//! `CASE`, and the functions that pick one of their arguments.

use datafusion_expr::expr::Case;
use datafusion_expr::{Expr, Operator, when};
use datafusion_functions::core::{coalesce, greatest, least, nullif};
use kelir_functions::Type;
use kelir_functions::comparison::{equality_key, needs_equality_key, needs_sort_key};
use sqlparser::ast;

use super::literals::null;
use super::padded::mixes_padding;
use crate::Result;
use crate::bind::errors::{syntax_error, unsupported};
use crate::bind::scope::Scope;
use crate::bind::types::{Arguments, Purpose};
use crate::bind::{Binder, Typed};
use crate::limits::check_copy;

fn exprs_of(values: Vec<Typed>) -> Vec<Expr> {
    values.into_iter().map(|value| value.expr).collect()
}

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
        scope: &Scope<'_>,
    ) -> Result<Typed> {
        let written = branches.iter().map(|branch| &branch.condition);
        let mut tests = match operand {
            Some(operand) => {
                let mut values = self.exprs(written.chain([operand]), scope)?;
                self.widen_reals(&mut values)?;
                let common = self.comparable(&mut values, "CASE")?;
                values.into_iter().map(|value| equality_key(value.expr, &common)).collect()
            }
            None => written.map(|test| self.boolean(test, scope, "WHEN")).collect::<Result<Vec<_>>>()?,
        };
        let operand = tests.split_off(branches.len()).pop().map(Box::new);
        let mut results = self.exprs(branches.iter().map(|branch| &branch.result).chain(otherwise), scope)?;
        // Between `char(n)` and `text` the first type wins, and PostgreSQL looks at `ELSE` first.
        let shift = usize::from(otherwise.is_some() && mixes_padding(&results));
        results.rotate_right(shift);
        let sql_type = self.unify(&mut results, Purpose::Result, "CASE")?;
        results.rotate_left(shift);
        let mut results = exprs_of(results);
        let otherwise = results.split_off(branches.len()).pop().map(Box::new);
        let branches = tests.into_iter().map(Box::new).zip(results.into_iter().map(Box::new)).collect();
        Ok(Typed::new(Expr::Case(Case::new(operand, branches, otherwise)), sql_type))
    }

    /// `CASE x WHEN y` tests `x = y`, which compares a `real` and another number as `double precision`.
    ///
    /// The last of `values` is `x`.
    fn widen_reals(&self, values: &mut [Typed]) -> Result<()> {
        if !values.iter().any(|value| value.sql_type != Type::Float4 && value.sql_type.is_number()) {
            return Ok(());
        }
        let is_operand_real = values.last().is_some_and(|operand| operand.sql_type == Type::Float4);
        for value in values {
            if value.sql_type == Type::Float4 || (is_operand_real && value.sql_type == Type::Unknown) {
                *value = self.cast(self.cast(value.clone(), &Type::Float4)?, &Type::Float8)?;
            }
        }
        Ok(())
    }

    pub(in crate::bind) fn coalesce(&self, mut values: Vec<Typed>) -> Result<Typed> {
        let sql_type = self.unify(&mut values, Purpose::Result, "COALESCE")?;
        let function = kelir_functions::coalesce(coalesce());
        match values.len() {
            0 => Err(syntax_error("COALESCE needs an argument")),
            1 => Ok(Typed::new(values.remove(0).expr, sql_type)),
            _ => Ok(Typed::new(function.call(exprs_of(values)), sql_type)),
        }
    }

    /// `greatest` or `least`.
    pub(super) fn extreme(&self, name: &str, mut values: Vec<Typed>) -> Result<Typed> {
        if values.is_empty() {
            return Err(syntax_error(format!("{name} needs an argument")));
        }
        let sql_type = self.unify(&mut values, Purpose::Result, name)?;
        // DataFusion would give 0 for -0.
        if (needs_sort_key(&sql_type) || sql_type.is_float())
            && let Some(call) = self.declared(name, &Arguments::positional(values.clone()), false)?
        {
            return Ok(call);
        }
        let function = if name == "least" { least() } else { greatest() };
        Ok(Typed::new(function.call(exprs_of(values)), sql_type))
    }

    pub(super) fn null_if(&self, values: Vec<Typed>) -> Result<Typed> {
        let Ok(written) = <[Typed; 2]>::try_from(values) else {
            return Err(syntax_error("NULLIF takes two arguments"));
        };
        if mixes_padding(&written) {
            return Err(unsupported("NULLIF of a char(n) and other text: cast one to the other"));
        }
        let mut pair = written.clone();
        let common = self.comparable_pair(&mut pair, Operator::Eq)?;
        let [first, second] = written;
        // The result is the first argument as the operator `=` takes it, and that has forms for mixed types.
        let mixes = |test: fn(&Type) -> bool| test(&first.sql_type) && test(&second.sql_type);
        let is_in_time =
            |sql_type: &Type| matches!(sql_type, Type::Date | Type::Timestamp | Type::TimestampTz);
        let result = if mixes(Type::is_integer) || first.sql_type.is_float() || mixes(is_in_time) {
            first.clone()
        } else if second.sql_type.is_numeric() || (first.sql_type.is_numeric() && !common.is_float()) {
            self.to_numeric(first.clone())?
        } else {
            pair[0].clone()
        };
        // DataFusion would give 0 for -0, but CASE would evaluate a volatile argument twice.
        let keeps_value = !common.is_float() || first.expr.is_volatile();
        if result.sql_type == common
            && keeps_value
            && !needs_equality_key(&common)
            && !matches!(common, Type::Other(_))
        {
            return Ok(Typed::new(nullif().call(exprs_of(pair.into())), common));
        }
        check_copy(&first.expr)?;
        let is_equal = self.compare(first, Operator::Eq, second)?;
        let nothing = self.coerce(null(), &result.sql_type)?.expr;
        Ok(Typed::new(when(is_equal, nothing).otherwise(result.expr)?, result.sql_type))
    }
}
