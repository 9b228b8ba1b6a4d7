//! Calls of closures and of other plugins' functions, which know geometry only by a field's metadata.

use std::mem::take;
use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::{Field, FieldRef};
use kelir_core::plugin::logical::expr::Cast;
use kelir_core::plugin::logical::type_coercion::functions::{UDFCoercionExt, fields_with_udf};
use kelir_core::plugin::logical::{Expr, ExprSchemable, WindowFunctionDefinition};
use kelir_geometry::GeometryType;

use super::by_row::require_one_crs;
use super::calls::Calls;
use super::contents::{Contents, common_type};

impl Calls<'_> {
    /// Tells the function the CRS of its arguments. Its result has the CRS that it declares, or else theirs.
    pub fn plugin_function(&self, call: &mut Expr, operands: &[Contents]) -> Result<Contents> {
        let input = match call {
            Expr::ScalarFunction(call) => self.label(call.func.as_ref(), &mut call.args, operands)?,
            Expr::AggregateFunction(call) => {
                self.label(call.func.as_ref(), &mut call.params.args, operands)?
            }
            Expr::WindowFunction(call) => {
                let arguments = &mut call.params.args;
                match &call.fun {
                    WindowFunctionDefinition::AggregateUDF(function) => {
                        self.label(function.as_ref(), arguments, operands)?
                    }
                    WindowFunctionDefinition::WindowUDF(function) => {
                        self.label(function.as_ref(), arguments, operands)?
                    }
                }
            }
            _ => None,
        };
        let (_, result) = call.to_field(self.schema)?;
        Ok(Contents::of_field(&result, input.as_ref()))
    }

    /// Casts each geometry to a field that states its type, and returns the type that they share.
    fn label(
        &self,
        function: &impl UDFCoercionExt,
        arguments: &mut [Expr],
        operands: &[Contents],
    ) -> Result<Option<GeometryType>> {
        for operand in operands.iter().take(arguments.len()) {
            require_one_crs(operand, function.name())?;
        }
        let types = operands.iter().take(arguments.len()).flat_map(Contents::types);
        let Some(input) = common_type(types, function.name())? else {
            return Ok(None);
        };
        // The cast that coercion would add later drops the metadata, so this one does its work too.
        let fields = self.coerced_fields(function, arguments)?;
        for ((argument, operand), field) in arguments.iter_mut().zip(operands).zip(fields) {
            if let Some(geometry) = operand.geometry()
                && field.data_type().is_binary()
            {
                let target = Field::new("", field.data_type().clone(), field.is_nullable())
                    .with_metadata(geometry.to_metadata());
                *argument = Expr::Cast(Cast::new_from_field(Box::new(take(argument)), Arc::new(target)));
            }
        }
        Ok(Some(input))
    }

    /// The fields of `arguments`, with the types that `function` takes them as.
    pub fn coerced_fields(
        &self,
        function: &impl UDFCoercionExt,
        arguments: &[Expr],
    ) -> Result<Vec<FieldRef>> {
        let mut given = Vec::new();
        for argument in arguments {
            given.push(argument.to_field(self.schema)?.1);
        }
        Ok(fields_with_udf(&given, function)?)
    }
}
