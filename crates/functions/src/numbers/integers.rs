//! The operators and functions of integers, other than the arithmetic that DataFusion does.

use datafusion_common::Result;

use crate::declare::{Function, Output, function};
use crate::error::{division_by_zero, out_of_range};

macro_rules! of_every_width {
    ($integer:ty) => {
        vec![
            function!("abs", |x: $integer| -> $integer { narrowed(i128::from(x).abs()) }),
            function!("@", |x: $integer| -> $integer { narrowed(i128::from(x).abs()) }),
            function!("+", |x: $integer| -> $integer { Ok(x) }),
            function!("~", |x: $integer| -> $integer { Ok(!x) }),
            function!("&", |a: $integer, b: $integer| -> $integer { Ok(a & b) }),
            function!("|", |a: $integer, b: $integer| -> $integer { Ok(a | b) }),
            function!("#", |a: $integer, b: $integer| -> $integer { Ok(a ^ b) }),
            function!("mod", |a: $integer, b: $integer| -> $integer {
                if b == 0 { Err(division_by_zero()) } else { Ok(a.wrapping_rem(b)) }
            }),
        ]
    };
}

macro_rules! of_32_and_64_bits {
    ($integer:ty) => {
        vec![
            // The count of a shift is taken modulo the width.
            function!("<<", |x: $integer, bits: i32| -> $integer { Ok(x.wrapping_shl(bits as u32)) }),
            function!(">>", |x: $integer, bits: i32| -> $integer { Ok(x.wrapping_shr(bits as u32)) }),
            function!("gcd", |a: $integer, b: $integer| -> $integer { narrowed(gcd(a.into(), b.into())) }),
            function!("lcm", |a: $integer, b: $integer| -> $integer { narrowed(lcm(a.into(), b.into())) }),
            function!("to_hex", |x: $integer| -> String { Ok(format!("{x:x}")) }),
        ]
    };
}

pub(super) fn functions() -> Vec<Function> {
    // A `smallint` is shifted in 32 bits.
    let smallint_shifts = vec![
        function!("<<", |x: i16, bits: i32| -> i16 { Ok(i32::from(x).wrapping_shl(bits as u32) as i16) }),
        function!(">>", |x: i16, bits: i32| -> i16 { Ok(i32::from(x).wrapping_shr(bits as u32) as i16) }),
    ];
    let groups = [
        of_every_width!(i32),
        of_every_width!(i64),
        of_every_width!(i16),
        of_32_and_64_bits!(i32),
        of_32_and_64_bits!(i64),
        smallint_shifts,
    ];
    groups.into_iter().flatten().collect()
}

/// `value` in the integer type `T`, or the error that names that type.
pub(super) fn narrowed<T: Output + TryFrom<i128>>(value: i128) -> Result<T> {
    T::try_from(value).map_err(|_| out_of_range(&T::sql_type().to_string()))
}

/// The operands have at most 64 bits, so nothing overflows.
fn gcd(mut dividend: i128, mut divisor: i128) -> i128 {
    while divisor != 0 {
        let remainder = dividend % divisor;
        dividend = divisor;
        divisor = remainder;
    }
    dividend.abs()
}

fn lcm(a: i128, b: i128) -> i128 {
    (a * b).abs().checked_div(gcd(a, b)).unwrap_or(0)
}
