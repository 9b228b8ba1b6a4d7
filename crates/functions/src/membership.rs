//! `value = ANY (array)` with a constant array, which is how a plan holds a long `IN` list.
//!
//! A list has an expression for each item, and every pass over the plan visits them all. An array is one literal.

use arrow::array::{Array, ArrayRef, new_empty_array};
use datafusion_common::ScalarValue;
use datafusion_common::utils::SingleRowListArrayBuilder;
use datafusion_expr::Expr;

use crate::declare::conform;
use crate::{BoundFunction, Type, overloads};

const NAME: &str = "= any";

/// A test of whether a value equals one of some constants.
pub struct Membership<'a> {
    /// What is looked for.
    pub value: &'a Expr,
    /// The type of the value and of the items.
    pub item_type: &'a Type,
    /// The constants, in the Arrow type of `item_type`. Empty also if the array is NULL.
    pub items: ArrayRef,
}

impl<'a> Membership<'a> {
    /// The test that `term` is, if its type is [supported](Membership::supports).
    pub fn of(term: &'a Expr) -> Option<Self> {
        let Expr::ScalarFunction(call) = term else { return None };
        let bound = BoundFunction::of(&call.func).filter(|bound| bound.function.name == NAME)?;
        let item_type = bound.types.first().filter(|own| Self::supports(own))?;
        let [value, Expr::Literal(ScalarValue::List(list), _)] = &call.args[..] else { return None };
        let items = if list.is_valid(0) { list.value(0) } else { new_empty_array(&item_type.data_type()) };
        Some(Self { value, item_type, items: conform(items, item_type).ok()? })
    }

    /// Whether values of this type are compared as they are held, with no key.
    pub fn supports(own: &Type) -> bool {
        own.is_integer()
            || own.is_float()
            || matches!(own, Type::Decimal(..) | Type::Text | Type::Uuid | Type::Enum(_))
            || matches!(own, Type::Date | Type::Timestamp | Type::TimestampTz)
    }

    /// `value = ANY (array)`, where the value and the array's items have the type `item_type`.
    pub fn call(value: Expr, array: Expr, item_type: &Type) -> Option<Expr> {
        let types = vec![item_type.clone(), item_type.clone().array()];
        Some(overloads(NAME).first()?.call(vec![value, array], types).0)
    }

    /// `items` as one constant array.
    pub fn array(items: ArrayRef) -> ScalarValue {
        SingleRowListArrayBuilder::new(items).build_list_scalar()
    }
}
