//! A declared function as DataFusion sees it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kelir_core::arrow::array::{ArrayRef, AsArray};
use kelir_core::arrow::datatypes::{DataType, FieldRef};
use kelir_core::plugin::common::{Result, ScalarValue};
use kelir_core::plugin::logical::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_core::plugin::without_identity;
use kelir_core::{Error, Expr};
use kelir_geometry::encoding::curves::ArcWarning;

use super::{Function, Given, Kind, best_overload};

/// Until it is bound, it stands for all functions of its name, with the arguments as written.
/// Binding picks one and gives it every argument.
pub(crate) struct SpatialFunction {
    pub function: &'static Function,
    pub is_bound: bool,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
    /// Counts the arcs that a reader linearizes.
    arcs: Option<Arc<ArcWarning>>,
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

/// The value of a column of one row. `ScalarValue::try_from_array` would drop the metadata of a list's items.
pub(super) fn only_value(column: &ArrayRef) -> Result<ScalarValue> {
    match column.as_list_opt::<i32>() {
        Some(list) => Ok(ScalarValue::List(Arc::new(list.clone()))),
        None => ScalarValue::try_from_array(column, 0),
    }
}

impl SpatialFunction {
    fn new(function: &'static Function, is_bound: bool) -> Self {
        let aliases = function.aliases.iter().map(|alias| alias.to_lowercase()).collect();
        let volatility = if function.is_volatile { Volatility::Volatile } else { Volatility::Immutable };
        let signature = Signature::user_defined(volatility);
        Self { function, is_bound, name: function.name.to_lowercase(), aliases, signature, arcs: None }
    }

    pub(super) fn udf(function: &'static Function, is_bound: bool) -> Arc<ScalarUDF> {
        Arc::new(Self::new(function, is_bound).into())
    }

    pub fn unbound(function: &'static Function) -> Arc<ScalarUDF> {
        Self::udf(function, false)
    }

    pub fn bound(function: &'static Function, arguments: Vec<Expr>) -> Expr {
        Self::udf(function, true).call(arguments)
    }

    /// A bound call of a reader, which adds the geometries with arcs to `arcs`.
    pub fn reading(function: &'static Function, arguments: Vec<Expr>, arcs: Option<Arc<ArcWarning>>) -> Expr {
        ScalarUDF::from(Self { arcs, ..Self::new(function, true) }).call(arguments)
    }

    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        without_identity(udf).inner().downcast_ref()
    }

    fn returns(&self, arguments: &[Given<'_>]) -> Kind {
        if self.is_bound {
            return self.function.returns;
        }
        best_overload(self.function.siblings(), arguments).unwrap_or(self.function).returns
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
            self.function
                .parameters
                .iter()
                .zip(given)
                .map(|(parameter, own)| parameter.kind.taken_as(own))
                .collect()
        } else {
            given.to_vec()
        })
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        let given = given.iter().map(|own| Given { data_type: own.clone(), literal: None, spatial: None });
        Ok(self.returns(&Vec::from_iter(given)).data_type())
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let literal = |i: usize| call.scalar_arguments.get(i).copied().flatten();
        let given = call.arg_fields.iter().enumerate().map(|(i, field)| Given::of_field(field, literal(i)));
        Ok(self.returns(&Vec::from_iter(given)).field(&self.name))
    }

    fn is_strict(&self) -> bool {
        self.function.is_strict
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if !self.is_bound {
            return Err(Error::missing_plugin("spatial", self.function.name).into());
        }
        let is_constant = call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
        if is_constant && !self.function.is_volatile {
            return Ok(only_value(&self.function.call(&call.args, 1)?)?.into());
        }
        let run = || self.function.call(&call.args, call.number_rows);
        let values = match &self.arcs {
            Some(arcs) => arcs.counting(run),
            None => run(),
        };
        Ok(values?.into())
    }
}
