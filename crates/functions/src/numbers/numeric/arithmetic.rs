//! Sums, products and quotients of `numeric` values, with the scales that PostgreSQL gives them.

use datafusion_common::Result;
use num_bigint::BigInt;

use super::{Class, Integer, MAX_INEXACT_SCALE, MAX_SCALE, MIN_INEXACT_DIGITS, Numeric, Rounding, overflow};
use crate::error::{division_by_zero, value_error};

/// The greatest number whose factorial is a `numeric`.
const MAX_FACTORIAL: u32 = 32_177;

impl Numeric {
    /// A float with the same sign that is as finite as this value. Where an operand is NaN or infinite, nothing else
    /// matters, and the result is that of floats.
    pub(super) fn sign_as_float(&self) -> f64 {
        match self.class {
            Class::NegativeInfinity => f64::NEG_INFINITY,
            Class::Finite => self.unscaled.signum() as f64,
            Class::Infinity => f64::INFINITY,
            Class::NaN => f64::NAN,
        }
    }

    pub(crate) fn negated(&self) -> Numeric {
        match self.class {
            Class::Finite => Self::finite(-&self.unscaled, self.scale),
            _ => Self::from_f64(-self.sign_as_float()),
        }
    }

    pub(crate) fn abs(&self) -> Numeric {
        if self.is_negative() { self.negated() } else { self.clone() }
    }

    /// -1, 0, 1 or NaN.
    pub(crate) fn signum(&self) -> Numeric {
        if self.is_nan() { Self::NAN } else { Self::new(self.unscaled.signum(), 0) }
    }

    /// The sum, with the greater of the two scales.
    #[inline]
    pub fn checked_add(&self, other: &Numeric) -> Result<Numeric> {
        if !self.is_finite() || !other.is_finite() {
            return Ok(Self::from_f64(self.sign_as_float() + other.sign_as_float()));
        }
        let (left, right, scale) = self.aligned(other);
        Self::checked(&left + &right, scale)
    }

    /// The difference, with the greater of the two scales.
    #[inline]
    pub fn checked_sub(&self, other: &Numeric) -> Result<Numeric> {
        self.checked_add(&other.negated())
    }

    /// The product, with the sum of the two scales.
    #[inline]
    pub fn checked_mul(&self, other: &Numeric) -> Result<Numeric> {
        if !self.is_finite() || !other.is_finite() {
            return Ok(Self::from_f64(self.sign_as_float() * other.sign_as_float()));
        }
        let product = Self::checked(&self.unscaled * &other.unscaled, self.scale + other.scale)?;
        if product.scale > MAX_SCALE { product.round(MAX_SCALE as i32) } else { Ok(product) }
    }

    /// Moves the point. `exponent` is within the limits of a `numeric`'s own.
    pub(crate) fn times_ten_to(&self, exponent: i32) -> Result<Numeric> {
        if !self.is_finite() {
            return Ok(self.clone());
        }
        Self::from_parts(self.unscaled.clone(), self.scale as i32 - exponent)
    }

    /// The quotient, with at least 16 significant digits and no fewer decimals than either operand.
    pub fn checked_div(&self, divisor: &Numeric) -> Result<Numeric> {
        let (dividend_position, dividend_group) = self.leading_group();
        let (divisor_position, divisor_group) = divisor.leading_group();
        let position = dividend_position - divisor_position - i32::from(dividend_group <= divisor_group);
        let scale = inexact_scale(4 * position, self.scale.max(divisor.scale));
        self.divide_to(divisor, scale, Rounding::HalfAwayFromZero)
    }

    /// The position and the value of the first digit in base 10,000, from which PostgreSQL estimates the size of a
    /// quotient or a root. For 123456.7 they are 1 and 12.
    pub(super) fn leading_group(&self) -> (i32, Integer) {
        let position = self.exponent().div_euclid(4);
        (position, self.unscaled_at(-4 * position, Rounding::TowardZero).abs())
    }

    /// The quotient with `scale` decimals.
    pub(crate) fn divide_to(&self, divisor: &Numeric, scale: u32, rounding: Rounding) -> Result<Numeric> {
        if divisor.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        if !self.is_finite() || !divisor.is_finite() {
            return Ok(Self::from_f64(self.sign_as_float() / divisor.sign_as_float()));
        }
        let wanted = scale + divisor.scale;
        let numerator = self.unscaled.shifted_left(wanted.saturating_sub(self.scale));
        let denominator = divisor.unscaled.shifted_left(self.scale.saturating_sub(wanted));
        Self::checked(numerator.divided(&denominator, rounding), scale)
    }

    /// The remainder, which has the sign of the dividend.
    pub(crate) fn checked_rem(&self, divisor: &Numeric) -> Result<Numeric> {
        if divisor.is_zero() && !self.is_nan() {
            return Err(division_by_zero());
        }
        if !self.is_finite() || divisor.is_nan() {
            return Ok(Self::NAN);
        }
        if !divisor.is_finite() {
            return Ok(self.clone());
        }
        let (left, right, scale) = self.aligned(divisor);
        Ok(Self::finite(left.div_rem(&right).1, scale))
    }

    pub(crate) fn gcd(&self, other: &Numeric) -> Numeric {
        if !self.is_finite() || !other.is_finite() {
            return Self::NAN;
        }
        let (mut dividend, mut divisor, scale) = self.aligned(other);
        while !divisor.is_zero() {
            let (_, remainder) = dividend.div_rem(&divisor);
            dividend = std::mem::replace(&mut divisor, remainder);
        }
        Self::finite(dividend.abs(), scale)
    }

    pub(crate) fn lcm(&self, other: &Numeric) -> Result<Numeric> {
        let gcd = self.gcd(other);
        if gcd.is_nan() || gcd.is_zero() {
            return Ok(gcd);
        }
        self.divide_to(&gcd, 0, Rounding::TowardZero)?.checked_mul(other)?.abs().round(gcd.scale as i32)
    }

    pub(crate) fn factorial(number: i64) -> Result<Numeric> {
        if number < 0 {
            return Err(value_error("22003", "factorial of a negative number is undefined"));
        }
        if number > i64::from(MAX_FACTORIAL) {
            return Err(overflow());
        }
        let product = (2..=number as u32).fold(BigInt::from(1), |product, factor| product * factor);
        Ok(Self::finite(product.into(), 0))
    }
}

/// The scale of an inexact result whose first digit is near ten to the power of `exponent`.
pub(super) fn inexact_scale(exponent: i32, operand_scale: u32) -> u32 {
    let significant = u32::try_from(MIN_INEXACT_DIGITS.saturating_sub(exponent)).unwrap_or(0);
    significant.max(operand_scale).min(MAX_INEXACT_SCALE)
}
