//! Casts between PostgreSQL's types, and the text in which it shows their values.
//!
//! Each subject declares its casts as functions of one parameter. A type that has no cast of its own to or from
//! `citext` or `char(n)` goes through `text`.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, StringArray, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::declare::{Call, Function, Pattern, invoke};
use crate::error::unsupported;
use crate::{Type, containers};

static CASTS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let subjects = [
        crate::numbers::casts(),
        crate::text::casts(),
        crate::datetime::casts(),
        crate::json::casts(),
        crate::identifiers::casts(),
    ];
    subjects.into_iter().flatten().collect()
});

fn declared(from: &Type, to: &Type) -> Option<&'static Function> {
    let fits = |pattern: &Pattern, given: &Type| matches!(pattern, Pattern::Exact(exact) if exact == given || (exact.is_numeric() && given.is_numeric()));
    CASTS
        .iter()
        .find(|cast| fits(&cast.signature.parameters[0].pattern, from) && fits(&cast.signature.returns, to))
}

/// Whether the cast changes only the type, and not the values in Arrow.
pub fn is_relabelling(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Numeric { .. }, Type::Numeric { .. }) | (Type::Jsonb, Type::Json) => true,
        // As text, an address always shows the length of its mask.
        (Type::Inet, _) => false,
        // It loses its padding.
        (Type::Bpchar, _) => false,
        (_, Type::Text | Type::Citext | Type::Bpchar) => {
            !matches!(from, Type::Other(_)) && from.data_type() == DataType::Utf8
        }
        (Type::Array(from), Type::Array(to)) => is_relabelling(from, to),
        _ => false,
    }
}

/// Whether an explicit cast from one type to the other exists.
pub fn can_cast(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if is_relabelling(from, to) || declared(from, to).is_some() => true,
        (Type::Unknown | Type::Citext, _) => can_cast(&Type::Text, to),
        (_, Type::Citext | Type::Bpchar) => can_cast(from, &Type::Text),
        (Type::Bpchar, _) => can_cast(&Type::Text, to),
        _ => containers::can_cast(from, to),
    }
}

/// Casts `values`, which have the Arrow type of `from`.
pub(crate) fn cast_values(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    if is_relabelling(from, to) {
        return Ok(values.clone());
    }
    if let Some(cast) = declared(from, to) {
        let arguments = std::slice::from_ref(values);
        return (cast.kernel)(&Call {
            arguments,
            types: std::slice::from_ref(from),
            returns: to,
            rows: values.len(),
        });
    }
    match (from, to) {
        (Type::Unknown | Type::Citext, _) => cast_values(values, &Type::Text, to),
        (_, Type::Citext | Type::Bpchar) => cast_values(values, from, &Type::Text),
        (Type::Bpchar, _) => cast_values(values, &Type::Text, to),
        _ if containers::can_cast(from, to) => containers::cast(values, from, to),
        _ => Err(unsupported(format!("there is no cast from {from} to {to}"))),
    }
}

/// `values` as PostgreSQL shows them in a result, in an array or in `concat`. That is their cast to `text`, except
/// for booleans, addresses and `char(n)`.
pub fn shown_as_text(values: &ArrayRef, from: &Type) -> Result<StringArray> {
    let values = crate::declare::conform(values.clone(), from)?;
    Ok(match from {
        Type::Bool => {
            values.as_boolean().iter().map(|value| value.map(|it| if it { "t" } else { "f" })).collect()
        }
        Type::Inet | Type::Bpchar => values.as_string().clone(),
        _ => cast_values(&values, from, &Type::Text)?.as_string().clone(),
    })
}

/// The function of a cast in a plan.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct CastFunction {
    /// The type of its argument.
    pub from: Type,
    /// The type of its result.
    pub to: Type,
    /// Whether a value that cannot be cast gives NULL, as in `TRY_CAST`.
    pub is_lenient: bool,
    name: String,
    signature: Signature,
}

impl CastFunction {
    /// The cast from one type to another, for which [`can_cast`] holds.
    pub fn new(from: Type, to: Type, is_lenient: bool) -> Self {
        let verb = if is_lenient { "try_cast" } else { "cast" };
        let name = match &to {
            Type::Decimal(precision, scale) => format!("{verb}<numeric({precision},{scale})>"),
            other => format!("{verb}<{other}>"),
        };
        Self { from, to, is_lenient, name, signature: Signature::any(1, Volatility::Immutable) }
    }

    /// The cast that `udf` is, if it is one.
    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    /// The cast of `operand`.
    pub fn call(self, operand: Expr) -> Expr {
        ScalarUDF::from(self).call(vec![operand])
    }

    fn cast(&self, values: &ArrayRef) -> Result<ArrayRef> {
        match cast_values(values, &self.from, &self.to) {
            Err(_) if self.is_lenient => {
                let one = |row| {
                    cast_values(&values.slice(row, 1), &self.from, &self.to)
                        .unwrap_or_else(|_| new_null_array(&self.to.data_type(), 1))
                };
                let each: Vec<ArrayRef> = (0..values.len()).map(one).collect();
                Ok(concat(&each.iter().map(Arc::as_ref).collect::<Vec<_>>())?)
            }
            whole => whole,
        }
    }
}

impl ScalarUDFImpl for CastFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.to.data_type())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        invoke(&call, std::slice::from_ref(&self.from), &self.to, false, &|call| {
            self.cast(&call.arguments[0])
        })
    }
}
