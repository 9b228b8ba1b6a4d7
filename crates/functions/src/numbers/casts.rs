//! Casts among the types of numbers, and between them and text.

use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

use datafusion_common::{DataFusionError, Result};

use super::floats::checked;
use super::integers::narrowed;
use super::{Numeric, float_text, real_text, trim_space};
use crate::declare::{Function, Output, function};
use crate::error::{invalid_text, out_of_range, unsupported, value_error};

/// The casts from an integer type, and those to it from the types that are no integers.
macro_rules! integer_casts {
    ($integer:ty, [$($other:ty),*]) => {
        vec![
            $(function!("integer", |value: $integer| -> $other { narrowed(value.into()) }),)*
            function!("float4", |value: $integer| -> f32 { Ok(i128::from(value) as f32) }),
            function!("float8", |value: $integer| -> f64 { Ok(i128::from(value) as f64) }),
            function!("numeric", |value: $integer| -> Numeric { Ok(Numeric::new(value.into(), 0)) }),
            function!("text", |value: $integer| -> String { Ok(value.to_string()) }),
            function!("integer", |value: f32| -> $integer { float_to_integer(value.into()) }),
            function!("integer", |value: f64| -> $integer { float_to_integer(value) }),
            function!("integer", |value: Numeric| -> $integer { numeric_to_integer(&value) }),
            function!("integer", |text: &str| -> $integer { parse_integer(text) }),
        ]
    };
}

pub(super) fn casts() -> Vec<Function> {
    let others = vec![
        function!("float8", |value: f32| -> f64 { Ok(value.into()) }),
        function!("numeric", |value: f32| -> Numeric { Ok(Numeric::from_f32(value)) }),
        function!("text", |value: f32| -> String { Ok(real_text(value)) }),
        function!("float4", |value: f64| -> f32 {
            checked(f64::from(value as f32), value.is_infinite(), value == 0.0).map(|narrow| narrow as f32)
        }),
        function!("numeric", |value: f64| -> Numeric { Ok(Numeric::from_f64(value)) }),
        function!("text", |value: f64| -> String { Ok(float_text(value)) }),
        function!("float4", |value: Numeric| -> f32 { parse_float(&value.to_string()) }),
        function!("float8", |value: Numeric| -> f64 {
            checked(value.to_f64(), !value.is_finite(), value.is_zero())
        }),
        // The result's builder rounds to the scale of the target.
        function!("numeric", |value: Numeric| -> Numeric { Ok(value) }),
        function!("text", |value: Numeric| -> String { Ok(value.to_string()) }),
        function!("float4", |text: &str| -> f32 { parse_float(text) }),
        function!("float8", |text: &str| -> f64 { parse_float(text) }),
        function!("numeric", |text: &str| -> Numeric { Numeric::parse(text) }),
    ];
    let groups = [
        integer_casts!(i16, [i32, i64]),
        integer_casts!(i32, [i16, i64]),
        integer_casts!(i64, [i16, i32]),
        others,
    ];
    groups.into_iter().flatten().collect()
}

/// Rounds half to even.
fn float_to_integer<T: Output + TryFrom<i128>>(value: f64) -> Result<T> {
    let rounded = value.round_ties_even();
    if !(i64::MIN as f64..-(i64::MIN as f64)).contains(&rounded) {
        return Err(out_of_range(&T::sql_type().to_string()));
    }
    narrowed(i128::from(rounded as i64))
}

/// Rounds half away from zero.
pub(super) fn numeric_to_integer<T: Output + TryFrom<i128>>(value: &Numeric) -> Result<T> {
    if !value.is_finite() {
        return Err(unsupported(format!("cannot convert {value} to {}", T::sql_type())));
    }
    narrowed(value.to_i128().unwrap_or(i128::MAX))
}

fn text_out_of_range<T: Output>(text: &str) -> DataFusionError {
    value_error("22003", format!("\"{text:.200}\" is out of range for type {}", T::sql_type()))
}

fn parse_integer<T: Output + FromStr<Err = ParseIntError>>(text: &str) -> Result<T> {
    trim_space(text).parse::<T>().map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => text_out_of_range::<T>(text),
        _ => invalid_text(&T::sql_type().to_string(), text),
    })
}

fn parse_float<T: Output + FromStr + Copy + Into<f64>>(text: &str) -> Result<T> {
    let value = trim_space(text).parse::<T>().map_err(|_| invalid_text(&T::sql_type().to_string(), text))?;
    let wide: f64 = value.into();
    // Digits other than zero must not end up as zero or infinity.
    let mut mantissa = text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    if (wide == 0.0 || wide.is_infinite()) && mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
        return Err(text_out_of_range::<T>(text));
    }
    Ok(value)
}
