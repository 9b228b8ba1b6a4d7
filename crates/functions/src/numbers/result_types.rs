//! How many digits the result of an operation on `numeric` can have.
//!
//! A result is a [`Type::Decimal`] only if every value surely fits it and shows that scale in PostgreSQL too.

use datafusion_common::ScalarValue;

use crate::{MAX_DECIMAL_DIGITS, Type};

/// The values of the arguments that are constant.
type Constants<'a> = [Option<&'a ScalarValue>];

/// The most digits before the point, for a type whose values all have one scale.
fn whole_digits(operand: &Type) -> Option<i32> {
    match *operand {
        Type::Decimal(precision @ ..=MAX_DECIMAL_DIGITS, scale) => {
            Some((i32::from(precision) - i32::from(scale)).max(0))
        }
        _ => None,
    }
}

/// The most digits after the point.
fn max_scale(operand: &Type) -> Option<i32> {
    match *operand {
        Type::Decimal(..=MAX_DECIMAL_DIGITS, scale) => Some(scale.max(0).into()),
        Type::Numeric { max_scale } => max_scale.map(i32::from),
        _ => None,
    }
}

fn numeric(whole_digits: Option<i32>, scale: Option<i32>) -> Type {
    if let (Some(whole_digits), Some(scale)) = (whole_digits, scale)
        && let Ok(precision @ ..=MAX_DECIMAL_DIGITS) = u8::try_from(whole_digits.saturating_add(scale).max(1))
    {
        return Type::Decimal(precision, scale as i8);
    }
    Type::Numeric { max_scale: scale.and_then(|scale| u8::try_from(scale).ok()) }
}

/// Combines a bound of both operands, if both have it.
fn of_both(types: &[Type], bound: fn(&Type) -> Option<i32>, combine: fn(i32, i32) -> i32) -> Option<i32> {
    Some(combine(bound(&types[0])?, bound(&types[1])?))
}

pub(super) fn unchanged(types: &[Type], _: &Constants<'_>) -> Type {
    numeric(whole_digits(&types[0]), max_scale(&types[0]))
}

pub(super) fn sum(types: &[Type], _: &Constants<'_>) -> Type {
    numeric(of_both(types, whole_digits, |a, b| a.max(b) + 1), of_both(types, max_scale, i32::max))
}

pub(super) fn product(types: &[Type], _: &Constants<'_>) -> Type {
    numeric(of_both(types, whole_digits, |a, b| a + b), of_both(types, max_scale, |a, b| a + b))
}

pub(super) fn remainder(types: &[Type], _: &Constants<'_>) -> Type {
    numeric(of_both(types, whole_digits, i32::min), of_both(types, max_scale, i32::max))
}

/// An integer of any size.
pub(super) fn whole(_: &[Type], _: &Constants<'_>) -> Type {
    numeric(None, Some(0))
}

/// The first argument, rounded to the decimals that the second gives, or to an integer.
pub(super) fn rounded(types: &[Type], constants: &Constants<'_>) -> Type {
    let scale = match constants.get(1) {
        None => Some(0),
        Some(Some(ScalarValue::Int32(Some(decimals)))) => Some((*decimals).max(0)),
        Some(_) => None,
    };
    // Rounding up can add a digit.
    numeric(whole_digits(&types[0]).map(|digits| digits + 1), scale)
}
