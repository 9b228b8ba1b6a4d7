//! The operators and functions of `numeric`.

use datafusion_common::Result;

use super::numeric::{Numeric, Rounding};
use super::result_types::{product, remainder, rounded, sum, unchanged, whole};
use crate::declare::{Function, function};

pub(super) fn functions() -> Vec<Function> {
    let mut functions = vec![
        function!("+", |a: Numeric, b: Numeric| -> Numeric { a.checked_add(&b) }).with_result_type(sum),
        function!("-", |a: Numeric, b: Numeric| -> Numeric { a.checked_sub(&b) }).with_result_type(sum),
        function!("*", |a: Numeric, b: Numeric| -> Numeric { a.checked_mul(&b) }).with_result_type(product),
        function!("/", |a: Numeric, b: Numeric| -> Numeric { a.checked_div(&b) }),
        function!("+", |x: Numeric| -> Numeric { Ok(x) }).with_result_type(unchanged),
        function!("-", |x: Numeric| -> Numeric { Ok(x.negated()) }).with_result_type(unchanged),
        function!("sign", |x: Numeric| -> Numeric { Ok(x.signum()) }).with_result_type(rounded),
        function!("div", |a: Numeric, b: Numeric| -> Numeric { a.divide_to(&b, 0, Rounding::TowardZero) })
            .with_result_type(whole),
        function!("gcd", |a: Numeric, b: Numeric| -> Numeric { Ok(a.gcd(&b)) }),
        function!("lcm", |a: Numeric, b: Numeric| -> Numeric { a.lcm(&b) }),
        function!("factorial", |n: i64| -> Numeric { Numeric::factorial(n) }),
        function!("sqrt", |x: Numeric| -> Numeric { x.sqrt() }),
        function!("exp", |x: Numeric| -> Numeric { x.exp() }),
        function!("ln", |x: Numeric| -> Numeric { x.ln() }),
        function!("log", |base: Numeric, x: Numeric| -> Numeric { x.log(&base) }),
        function!("scale", |x: Numeric| -> Option<i32> { Ok(scale(&x)) }),
        function!("min_scale", |x: Numeric| -> Option<i32> { Ok(scale(&x.trimmed())) }),
        function!("trim_scale", |x: Numeric| -> Numeric { Ok(x.trimmed()) }),
        function!("pg_size_pretty", |bytes: i64| -> String { pretty_size(&Numeric::from(bytes)) }),
        function!("pg_size_pretty", |bytes: Numeric| -> String { pretty_size(&bytes) }),
    ];
    for name in ["mod", "%"] {
        let function = function!(name, |a: Numeric, b: Numeric| -> Numeric { a.checked_rem(&b) });
        functions.push(function.with_result_type(remainder));
    }
    for name in ["abs", "@"] {
        functions.push(function!(name, |x: Numeric| -> Numeric { Ok(x.abs()) }).with_result_type(unchanged));
    }
    for name in ["log", "log10"] {
        functions.push(function!(name, |x: Numeric| -> Numeric { x.log(&Numeric::new(10, 0)) }));
    }
    for name in ["power", "pow", "^"] {
        functions
            .push(function!(name, |base: Numeric, exponent: Numeric| -> Numeric { base.power(&exponent) }));
    }
    let roundings = [
        function!("round", |x: Numeric| -> Numeric { x.round(0) }),
        function!("round", |x: Numeric, decimals: i32| -> Numeric { x.round(decimals) }),
        function!("trunc", |x: Numeric| -> Numeric { x.round_with(0, Rounding::TowardZero) }),
        function!("trunc", |x: Numeric, decimals: i32| -> Numeric {
            x.round_with(decimals, Rounding::TowardZero)
        }),
        function!("floor", |x: Numeric| -> Numeric { x.round_with(0, Rounding::Floor) }),
        function!("ceil", |x: Numeric| -> Numeric { x.round_with(0, Rounding::Ceiling) }),
        function!("ceiling", |x: Numeric| -> Numeric { x.round_with(0, Rounding::Ceiling) }),
    ];
    functions.extend(roundings.map(|function| function.with_result_type(rounded)));
    functions
}

fn scale(value: &Numeric) -> Option<i32> {
    value.is_finite().then_some(value.scale() as i32)
}

/// A size in the smallest unit in which it is below 10,240.
fn pretty_size(bytes: &Numeric) -> Result<String> {
    let mut size = bytes.clone();
    let mut unit = "bytes";
    let mut bytes_per_unit: i64 = 1;
    for larger in ["kB", "MB", "GB", "TB", "PB"] {
        if size.abs() < Numeric::new(10_240, 0) {
            break;
        }
        bytes_per_unit *= 1024;
        size = bytes.divide_to(&Numeric::from(bytes_per_unit), 0, Rounding::HalfAwayFromZero)?;
        unit = larger;
    }
    Ok(format!("{size} {unit}"))
}
