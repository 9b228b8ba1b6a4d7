//! A declared function with the types of one call, as DataFusion sees it.

use std::fmt;
use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::{Call, Function};
use crate::Type;

/// The function of a call in a plan.
pub struct BoundFunction {
    /// The overload that is called.
    pub function: &'static Function,
    /// The type of each argument.
    pub types: Vec<Type>,
    /// The type of the result.
    pub returns: Type,
    signature: Signature,
}

impl Function {
    /// A call and its type. The arguments have been cast to what the parameters take, and have these `types`.
    pub fn call(&'static self, arguments: Vec<Expr>, types: Vec<Type>) -> (Expr, Type) {
        let returns = match self.result_type {
            Some(refine) => refine(&types, &arguments.iter().map(Expr::as_literal).collect::<Vec<_>>()),
            None => self.signature.result_for(&types),
        };
        let function = ScalarUDF::from(BoundFunction::new(self, types, returns.clone()));
        (function.call(arguments), returns)
    }
}

impl BoundFunction {
    /// `function` for arguments of these `types`.
    pub fn new(function: &'static Function, types: Vec<Type>, returns: Type) -> Self {
        let signature = if types.is_empty() {
            Signature::nullary(function.volatility)
        } else {
            Signature::any(types.len(), function.volatility)
        };
        Self { function, types, returns, signature }
    }

    /// The declared function that `udf` is, if it is one.
    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }
}

impl fmt::Debug for BoundFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.name)
    }
}

impl PartialEq for BoundFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.function, other.function)
            && self.types == other.types
            && self.returns == other.returns
    }
}

impl Eq for BoundFunction {}

impl Hash for BoundFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.function.name.hash(state);
    }
}

impl ScalarUDFImpl for BoundFunction {
    fn name(&self) -> &str {
        self.function.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.data_type())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_volatile = self.function.volatility == Volatility::Volatile;
        invoke(&call, &self.types, &self.returns, is_volatile, &self.function.kernel)
    }
}

/// `values` in the Arrow type of `to`. A column may come in another, such as `Utf8View` for text.
pub(crate) fn conform(values: ArrayRef, to: &Type) -> Result<ArrayRef> {
    let wanted = to.data_type();
    if *values.data_type() == wanted {
        return Ok(values);
    }
    Ok(cast_with_options(&values, &wanted, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// Runs `kernel` on the arguments of `call`. If they are all constant, so is the result, unless it `is_volatile`.
pub(crate) fn invoke(
    call: &ScalarFunctionArgs,
    types: &[Type],
    returns: &Type,
    is_volatile: bool,
    kernel: &dyn Fn(&Call<'_>) -> Result<ArrayRef>,
) -> Result<ColumnarValue> {
    let is_constant = !is_volatile && call.args.iter().all(|value| matches!(value, ColumnarValue::Scalar(_)));
    let mut arguments = Vec::with_capacity(types.len());
    for (value, own) in call.args.iter().zip(types) {
        let values = match value {
            ColumnarValue::Array(values) => values.clone(),
            ColumnarValue::Scalar(value) => value.to_array()?,
        };
        arguments.push(conform(values, own)?);
    }
    let rows = if is_constant { 1 } else { call.number_rows };
    let result = conform(kernel(&Call { arguments: &arguments, types, returns, rows })?, returns)?;
    Ok(if is_constant { ScalarValue::try_from_array(&result, 0)?.into() } else { result.into() })
}
