//! Casts of bound values.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field};
use datafusion_common::ScalarValue;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::expr::Cast;
use datafusion_expr::{ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, Volatility, cast};
use kelir_functions::{CastFunction, MAX_DECIMAL_DIGITS, Type, can_cast, is_relabelling};

use super::common::{as_decimal, can_coerce, is_same_type};
use crate::bind::errors::error;
use crate::bind::{Binder, Typed};
use crate::optimizer::fold_constant;
use crate::{Result, sqlstate};

/// Whether Arrow's cast gives what PostgreSQL's does.
fn is_native(from: &Type, to: &Type) -> bool {
    match (as_decimal(from), to) {
        _ if from.is_integer() && (to.is_integer() || to.is_float() || *to == Type::Text) => true,
        (Type::Float4, Type::Float8) => true,
        (Type::Decimal(from_digits, from_scale), &Type::Decimal(digits @ ..=MAX_DECIMAL_DIGITS, scale)) => {
            (0..=scale).contains(&from_scale)
                && i16::from(from_digits) - i16::from(from_scale) <= i16::from(digits) - i16::from(scale)
        }
        _ => false,
    }
}

fn is_plugin_type(sql_type: &Type) -> bool {
    matches!(sql_type, Type::Other(_))
}

impl Binder<'_> {
    /// The Arrow type of `value`, which for a column may differ from that of its SQL type.
    pub(in crate::bind) fn storage(&self, value: &Typed) -> Result<DataType> {
        match &value.expr {
            // DataFusion would check the whole tree below.
            Expr::BinaryExpr(_) if value.sql_type.is_number() || value.sql_type == Type::Bool => {
                Ok(value.sql_type.data_type())
            }
            other => Ok(other.get_type(&self.columns)?),
        }
    }

    /// `value` in the Arrow type of its SQL type.
    pub(in crate::bind) fn canonical(&self, value: Typed) -> Result<Typed> {
        let wanted = value.sql_type.data_type();
        if self.storage(&value)? == wanted {
            return Ok(value);
        }
        Ok(Typed::new(cast(value.expr, wanted), value.sql_type))
    }

    /// An implicit cast. Text stays as it is for a plugin's type, which the plugin's binder reads.
    pub(in crate::bind) fn coerce(&self, value: Typed, to: &Type) -> Result<Typed> {
        let is_for_plugin = is_plugin_type(to) && can_coerce(&value.sql_type, to);
        let has_plugin_type = to.contains(&is_plugin_type) && is_same_type(&value.sql_type, to);
        if is_for_plugin || has_plugin_type {
            return Ok(Typed::new(value.expr, to.clone()));
        }
        self.cast(value, to)
    }

    /// An explicit cast. A quoted literal is read at once, so a wrong one fails here.
    pub(in crate::bind) fn cast(&self, value: Typed, to: &Type) -> Result<Typed> {
        let from = &value.sql_type;
        let to_field = |expr: Expr| {
            let field = Field::new("", to.data_type(), true).with_metadata(to.metadata());
            Expr::Cast(Cast::new_from_field(Box::new(expr), Arc::new(field)))
        };
        let expr = match (from, to) {
            (_, Type::Other(_)) | (Type::Other(_), Type::Text | Type::Json | Type::Bytea) => {
                to_field(value.expr)
            }
            (Type::Other(_), Type::Jsonb) => return self.cast(self.cast(value, &Type::Json)?, to),
            (Type::Other(_), _) => cast(value.expr, to.data_type()),
            _ if from == to => value.expr,
            _ if value.expr.as_literal().is_some_and(ScalarValue::is_null) => {
                Expr::Literal(ScalarValue::try_new_null(&to.data_type())?, None)
            }
            (Type::Unknown, _) if let Some(relative) = self.relative_time(&value, to)? => {
                return Ok(relative);
            }
            _ if is_relabelling(from, to) => value.expr,
            _ if is_native(from, to) => match value.expr.as_literal().map(|it| it.cast_to(&to.data_type())) {
                Some(Ok(constant)) => Expr::Literal(constant, None),
                _ => cast(value.expr, to.data_type()),
            },
            _ if can_cast(from, to) => {
                let call = CastFunction::new(from.clone(), to.clone(), false).call(value.expr);
                match self.evaluate(&call) {
                    Some(Err(failure)) if *from == Type::Unknown => return Err(failure),
                    Some(Ok(constant)) => Expr::Literal(constant, None),
                    _ => call,
                }
            }
            _ => return Err(error(sqlstate::CANNOT_COERCE, format!("there is no cast from {from} to {to}"))),
        };
        Ok(Typed::new(expr, to.clone()))
    }

    /// A cast to `numeric` with no scale given. A constant becomes a decimal that just holds it.
    pub(in crate::bind) fn to_numeric(&self, value: Typed) -> Result<Typed> {
        let is_constant = value.expr.as_literal().map(|constant| !constant.is_null());
        if value.sql_type.is_numeric() || (value.sql_type == Type::Unknown && is_constant == Some(false)) {
            return Ok(value);
        }
        if value.sql_type.is_integer() && is_constant != Some(true) {
            let decimal = as_decimal(&value.sql_type);
            return self.cast(value, &decimal);
        }
        let value = self.cast(value, &Type::NUMERIC)?;
        let Some(text) = value.expr.as_literal().and_then(|constant| constant.try_as_str()?) else {
            return Ok(value);
        };
        let digits = text.trim_start_matches('-');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let precision = (whole.trim_start_matches('0').len() + fraction.len()).max(1);
        if !whole.starts_with(|first: char| first.is_ascii_digit()) || precision > MAX_DECIMAL_DIGITS.into() {
            return Ok(value);
        }
        let decimal = Type::Decimal(precision as u8, fraction.len() as i8);
        self.cast(value, &decimal)
    }

    /// `value` for a function that knows only Arrow's types, to which a `numeric` is a float.
    pub(in crate::bind) fn for_plugin(&self, value: Typed) -> Result<Typed> {
        let mut value = match &value.sql_type {
            number if number.is_numeric() => self.cast(value, &Type::Float8)?,
            Type::Array(item) if item.is_numeric() => self.cast(value, &Type::Float8.array())?,
            Type::Bpchar => self.cast(value, &Type::Text)?,
            _ => value,
        };
        // A plugin may need a literal where SQL has `5 / 111.0`.
        if value.sql_type.is_number()
            && is_arithmetic_of_literals(&value.expr)
            && let Some(constant) = fold_constant(&value.expr)
        {
            value.expr = Expr::Literal(constant, None);
        }
        Ok(value)
    }

    /// The value of a call of one of Kelir's immutable functions, if all its arguments are literals.
    pub(in crate::bind) fn evaluate(&self, call: &Expr) -> Option<Result<ScalarValue>> {
        static OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);
        let Expr::ScalarFunction(call) = call else { return None };
        if call.func.signature().volatility != Volatility::Immutable {
            return None;
        }
        let constants = call.args.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>()?;
        let field = |data_type: DataType| Arc::new(Field::new("", data_type, true));
        let result = call.func.invoke_with_args(ScalarFunctionArgs {
            args: constants.iter().map(|&constant| constant.clone().into()).collect(),
            arg_fields: constants.iter().map(|constant| field(constant.data_type())).collect(),
            number_rows: 1,
            return_field: field(call.func.return_type(&[]).ok()?),
            config_options: OPTIONS.clone(),
        });
        match result {
            Ok(ColumnarValue::Scalar(value)) => Some(Ok(value)),
            Ok(ColumnarValue::Array(_)) => None,
            Err(failure) => Some(Err(failure.into())),
        }
    }
}

fn is_arithmetic_of_literals(expr: &Expr) -> bool {
    match expr {
        Expr::Literal(..) => true,
        Expr::Cast(cast) => is_arithmetic_of_literals(&cast.expr),
        Expr::Negative(operand) => is_arithmetic_of_literals(operand),
        Expr::BinaryExpr(both) => {
            is_arithmetic_of_literals(&both.left) && is_arithmetic_of_literals(&both.right)
        }
        _ => false,
    }
}
