//! `numeric` values from and to floats.

use std::f64::consts::LOG10_2;

use super::integer::POWERS_OF_TEN;
use super::{Integer, Numeric};

/// The greatest power of ten that a float holds exactly.
const MAX_EXACT_EXPONENT: u32 = 22;

impl Numeric {
    /// The float rounded to 15 significant digits, as a cast gives it.
    pub fn from_f64(value: f64) -> Numeric {
        if value == 0.0 {
            return Self::new(0, 0);
        }
        if !(1e-7..1e14).contains(&value.abs()) {
            return Self::from_float_text(&format!("{value:.14e}"));
        }
        let (mut digits, mut scale) = fifteen_digits(value.abs());
        while scale > 0 && digits.is_multiple_of(10) {
            digits /= 10;
            scale -= 1;
        }
        Self::new(if value < 0.0 { -i128::from(digits) } else { i128::from(digits) }, scale)
    }

    /// The float rounded to 6 significant digits, as a cast gives it.
    pub(crate) fn from_f32(value: f32) -> Numeric {
        Self::from_float_text(&format!("{value:.5e}"))
    }

    /// Every float is within the limits of `numeric`, so its text always parses.
    pub(super) fn from_float_text(text: &str) -> Numeric {
        Self::parse(text).map_or(Self::NAN, |value| value.trimmed())
    }

    /// The nearest float. It is infinite or zero if the value is beyond the range of floats.
    pub fn to_f64(&self) -> f64 {
        // A quotient of two exact floats is correctly rounded.
        if let Integer::Small(unscaled) = self.unscaled
            && self.is_finite()
            && unscaled.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
            && self.scale <= MAX_EXACT_EXPONENT
        {
            return unscaled as i64 as f64 / POWERS_OF_TEN[self.scale as usize] as f64;
        }
        self.to_string().parse().unwrap_or(f64::NAN)
    }
}

/// The first 15 digits of a float between 1e-7 and 1e14, rounded half to even, and their scale. In that range the
/// mantissa times the power of ten fits 128 bits, so the result is exact.
fn fifteen_digits(value: f64) -> (u64, u32) {
    let bits = value.to_bits();
    let mantissa = u128::from((bits & ((1 << 52) - 1)) | (1 << 52));
    let binary_exponent = (bits >> 52) as i32 - 1023;
    let fraction_bits = (52 - binary_exponent) as u32;
    let scaled = |scale: u32| mantissa * POWERS_OF_TEN[scale as usize] as u128;

    // The estimate of the decimal exponent is right, or too low by one.
    let mut scale = (14.0 - (f64::from(binary_exponent) * LOG10_2).floor()) as u32;
    if scaled(scale) >> fraction_bits >= POWERS_OF_TEN[15] as u128 {
        scale -= 1;
    }
    let exact = scaled(scale);
    let is_odd = (exact >> fraction_bits) & 1;
    let below_half: u128 = (1 << (fraction_bits - 1)) - 1;
    (((exact + below_half + is_odd) >> fraction_bits) as u64, scale)
}
