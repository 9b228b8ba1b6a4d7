//! A declared function as DataFusion sees it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, FieldRef};
use kelir_core::plugin::common::{Result, ScalarValue};
use kelir_core::plugin::logical::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_core::{Error, Expr};
use kelir_geometry::GeometryType;

use super::{Function, Kind, overloads};

/// Until it is bound, it stands for all functions of its name, with the arguments as written.
/// Binding picks one and gives it every argument.
pub(crate) struct SpatialFunction {
    pub function: &'static Function,
    pub is_bound: bool,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
}

/// The function and the arguments of a bound call.
pub(crate) fn bound_call(expr: &Expr) -> Option<(&'static Function, &[Expr])> {
    match expr {
        Expr::Alias(alias) => bound_call(&alias.expr),
        Expr::ScalarFunction(call) => SpatialFunction::of(&call.func)
            .filter(|udf| udf.is_bound)
            .map(|udf| (udf.function, &call.args[..])),
        _ => None,
    }
}

impl SpatialFunction {
    pub(super) fn udf(function: &'static Function, is_bound: bool) -> Arc<ScalarUDF> {
        let aliases = function.aliases.iter().map(|alias| alias.to_lowercase()).collect();
        let signature = Signature::user_defined(Volatility::Immutable);
        Arc::new(Self { function, is_bound, name: function.name.to_lowercase(), aliases, signature }.into())
    }

    pub fn unbound(function: &'static Function) -> Arc<ScalarUDF> {
        Self::udf(function, false)
    }

    pub fn bound(function: &'static Function, arguments: Vec<Expr>) -> Expr {
        Self::udf(function, true).call(arguments)
    }

    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    /// The function that a call with arguments of these `types` means. `literals` has the value of each
    /// argument that is one, since a quoted literal can stand for a number.
    pub fn resolve(
        &self,
        types: &[DataType],
        literals: &[Option<&ScalarValue>],
    ) -> Option<&'static Function> {
        if self.is_bound {
            return Some(self.function);
        }
        let accepts = |kind: Kind, position: usize| {
            let literal = literals.get(position).copied().flatten();
            kind.accepts(&types[position]) || literal.is_some_and(|quoted| kind.read(quoted).is_some())
        };
        overloads(self.function.name).find(|function| {
            function.takes(types.len())
                && function.written().zip(0..types.len()).all(|(wanted, i)| accepts(wanted.kind, i))
        })
    }

    /// The error for a call that no overload fits. `given` names the type of each argument.
    pub fn mismatch(&self, given: &[String]) -> Error {
        if let (Some(symbol), [left, right]) = (self.function.operator, given) {
            return Error::Query(format!("operator does not exist: {left} {symbol} {right}"));
        }
        let forms: Vec<_> = overloads(self.function.name).map(Function::signature).collect();
        Error::Query(format!(
            "{} does not take ({}); write {}",
            self.function.name,
            given.join(", "),
            forms.join(" or ")
        ))
    }
}

impl fmt::Debug for SpatialFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.name)
    }
}

impl PartialEq for SpatialFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.function, other.function) && self.is_bound == other.is_bound
    }
}

impl Eq for SpatialFunction {}

impl Hash for SpatialFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for SpatialFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Wrong arguments are left for binding to report, since DataFusion would bury the message.
    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(if self.is_bound {
            self.function.parameters.iter().map(|parameter| parameter.kind.data_type()).collect()
        } else {
            given.to_vec()
        })
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(self.resolve(given, &[]).unwrap_or(self.function).returns.data_type())
    }

    /// The tag tells SQL's binder geometry from `bytea`, and lets PostGIS take an uploaded column as
    /// `geometry` at once. It names no CRS.
    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let given: Vec<_> = call.arg_fields.iter().map(|field| field.data_type().clone()).collect();
        let returns = self.resolve(&given, call.scalar_arguments).unwrap_or(self.function).returns;
        let field = Field::new(&self.name, returns.data_type(), true);
        Ok(Arc::new(if returns == Kind::Geometry {
            field.with_metadata(GeometryType::default().to_metadata())
        } else {
            field
        }))
    }

    fn is_strict(&self) -> bool {
        self.function.is_strict
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if !self.is_bound {
            return Err(Error::missing_plugin("spatial", self.function.name).into());
        }
        if call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_))) {
            return Ok(ScalarValue::try_from_array(&self.function.call(&call.args, 1)?, 0)?.into());
        }
        Ok(self.function.call(&call.args, call.number_rows)?.into())
    }
}
