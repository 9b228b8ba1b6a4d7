//! Roots, powers and logarithms of `numeric` values, with the scales that PostgreSQL 15 gives them.

use std::f64::consts::{LN_10, LOG10_E};

use datafusion_common::Result;

use super::arithmetic::inexact_scale;
use super::fixed_point::{FixedPoint, ratio, times};
use super::{Integer, MAX_INEXACT_SCALE, MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, Rounding, overflow};
use crate::numbers::floats::{check_logarithm, check_power, check_square_root};

/// From this argument on, `exp` overflows.
const MAX_EXP_ARGUMENT: f64 = 6000.0;

impl Numeric {
    /// The logarithm of the absolute value, to the precision of a float, also beyond the range of floats.
    pub(super) fn log10_estimate(&self) -> f64 {
        self.unscaled.log10() - f64::from(self.scale)
    }

    pub(crate) fn sqrt(&self) -> Result<Numeric> {
        let (position, _) = self.leading_group();
        self.sqrt_to(inexact_scale(2 * position + 1, self.scale))
    }

    /// The square root, rounded to `scale` decimals.
    pub fn sqrt_to(&self, scale: u32) -> Result<Numeric> {
        check_square_root(self.sign_as_float())?;
        if !self.is_finite() {
            return Ok(self.clone());
        }
        // One more digit, truncated, settles the rounding.
        let scale = scale.min(MAX_SCALE);
        let square = self.unscaled_at(2 * (scale as i32 + 1), Rounding::TowardZero);
        let root = match square {
            Integer::Small(small) => Integer::Small(small.isqrt()),
            Integer::Big(big) => big.sqrt().into(),
        };
        Ok(Self::finite(root.shifted_right(1, Rounding::HalfAwayFromZero), scale))
    }

    pub(crate) fn exp(&self) -> Result<Numeric> {
        if !self.is_finite() {
            return Ok(Self::from_f64(self.sign_as_float().exp()));
        }
        let estimate = self.to_f64();
        if estimate >= MAX_EXP_ARGUMENT {
            return Err(overflow());
        }
        if estimate <= -MAX_EXP_ARGUMENT {
            return Ok(Self::new(0, MAX_INEXACT_SCALE));
        }
        let exponent = (estimate * LOG10_E) as i32;
        let scale = inexact_scale(exponent, self.scale);
        let precision = FixedPoint::new(scale.saturating_add_signed(exponent))?;
        precision.exp(&precision.encode(self), scale)
    }

    pub(crate) fn ln(&self) -> Result<Numeric> {
        check_logarithm(self.sign_as_float())?;
        if !self.is_finite() {
            return Ok(self.clone());
        }
        let scale = inexact_scale(self.exponent_of_ln()?, self.scale);
        let precision = FixedPoint::new(scale)?;
        precision.decode(precision.ln(self), scale)
    }

    /// About the power of ten of the first digit of the natural logarithm.
    fn exponent_of_ln(&self) -> Result<i32> {
        let distance = self.checked_sub(&Self::from(1))?.abs();
        if distance <= Self::new(1, 1) {
            return Ok(distance.exponent());
        }
        Ok((self.log10_estimate() * LN_10).abs().log10() as i32)
    }

    pub(crate) fn log(&self, base: &Numeric) -> Result<Numeric> {
        if self.is_nan() || base.is_nan() {
            return Ok(Self::NAN);
        }
        check_logarithm(base.sign_as_float())?;
        check_logarithm(self.sign_as_float())?;
        if !self.is_finite() || !base.is_finite() {
            return Ok(Self::from_f64(self.sign_as_float() / base.sign_as_float()));
        }
        let base_exponent = base.exponent_of_ln()?;
        let scale = inexact_scale(self.exponent_of_ln()? - base_exponent, self.scale.max(base.scale));
        // A small divisor magnifies its own error by its square.
        let precision = FixedPoint::new(scale + 6 + 2 * base_exponent.min(0).unsigned_abs())?;
        ratio(precision.ln(self), precision.ln(base), scale)
    }

    pub(crate) fn power(&self, exponent: &Numeric) -> Result<Numeric> {
        let exponent_class = exponent.exponent_class();
        check_power(self.sign_as_float(), exponent_class)?;
        if !self.is_finite() || !exponent.is_finite() {
            return Ok(Self::from_f64(self.base_class().powf(exponent_class)));
        }
        let is_whole = exponent_class.fract() == 0.0;
        let magnitude = match exponent.to_i128().and_then(|whole| i32::try_from(whole).ok()) {
            Some(whole) if is_whole => self.abs().whole_power(whole)?,
            _ if self.is_zero() => Self::new(0, inexact_scale(0, 0)),
            _ => self.abs().real_power(exponent)?,
        };
        Ok(if self.is_negative() && exponent_class.abs() == 1.0 { magnitude.negated() } else { magnitude })
    }

    /// A float with the same sign, on the same side of 1 and -1.
    fn base_class(&self) -> f64 {
        self.sign_as_float() * 2f64.powi(self.abs().cmp(&Self::from(1)) as i32)
    }

    /// A float with the same sign that is also odd (1), even (2) or a fraction (0.5).
    fn exponent_class(&self) -> f64 {
        let trimmed = self.trimmed();
        let size = match trimmed.scale {
            0 if trimmed.unscaled.div_rem(&Integer::Small(2)).1.is_zero() => 2.0,
            0 => 1.0,
            _ => 0.5,
        };
        self.sign_as_float() * size
    }

    /// The power of a base that is not negative. Its scale does not depend on its size.
    fn whole_power(&self, exponent: i32) -> Result<Numeric> {
        let scale = inexact_scale(0, self.scale);
        if exponent == 0 {
            return Self::from(1).round(scale as i32);
        }
        let size = self.log10_estimate() * f64::from(exponent);
        if size > f64::from(MAX_WHOLE_DIGITS) + 1.0 {
            return Err(overflow());
        }
        if size < -f64::from(scale + 2) {
            return Ok(Self::new(0, scale));
        }
        let base = self.trimmed();
        let count = exponent.unsigned_abs();
        let exact_digits = (base.unscaled.log10() + f64::from(base.scale)) * f64::from(count);
        if exact_digits > 2.0 * f64::from(MAX_WHOLE_DIGITS) {
            return self.power_by_logarithm(&Self::from(i64::from(exponent)), size as i32, scale);
        }
        let exact = Self::finite(base.unscaled.to_big().pow(count).into(), base.scale * count);
        if exponent > 0 {
            exact.round(scale as i32)
        } else {
            Self::from(1).divide_to(&exact, scale, Rounding::HalfAwayFromZero)
        }
    }

    /// The power of a positive base.
    fn real_power(&self, exponent: &Numeric) -> Result<Numeric> {
        let rough = FixedPoint::new(exponent.whole_digits())?;
        let logarithm = rough.decode(times(&rough.ln(self), exponent), 14)?.to_f64();
        if logarithm >= MAX_EXP_ARGUMENT {
            return Err(overflow());
        }
        if logarithm <= -MAX_EXP_ARGUMENT {
            return Ok(Self::new(0, MAX_INEXACT_SCALE));
        }
        // The margin keeps an exact power of ten from falling just short of its exponent.
        let size = (logarithm * LOG10_E * (1.0 + 1e-12)) as i32;
        self.power_by_logarithm(exponent, size, inexact_scale(size, self.scale.max(exponent.scale)))
    }

    /// `e^(exponent ln(self))` with `scale` decimals, which is near ten to the power of `size`.
    fn power_by_logarithm(&self, exponent: &Numeric, size: i32, scale: u32) -> Result<Numeric> {
        let precision = FixedPoint::new(scale.saturating_add_signed(size) + exponent.whole_digits())?;
        precision.exp(&times(&precision.ln(self), exponent), scale)
    }

    fn whole_digits(&self) -> u32 {
        self.unscaled.digits().saturating_sub(self.scale)
    }
}
