//! PostgreSQL's `numeric`: an exact decimal of any size, with the number of decimals that it is shown with.

mod arithmetic;
mod columns;
mod fixed_point;
mod floats;
mod integer;
mod powers;
#[cfg(test)]
mod tests;
mod text;

use std::cmp::Ordering;

use datafusion_common::{DataFusionError, Result};

use self::integer::Integer;
pub(crate) use self::integer::Rounding;
use crate::error::value_error;

/// The most digits before the point.
const MAX_WHOLE_DIGITS: u32 = 131_072;
/// The most digits after the point.
const MAX_SCALE: u32 = 16_383;
/// The most decimals of a result that is not exact, such as a quotient.
const MAX_INEXACT_SCALE: u32 = 1000;
/// Such a result has about this many significant digits, or more.
const MIN_INEXACT_DIGITS: i32 = 16;

/// A value of PostgreSQL's type `numeric`.
///
/// Its scale is the number of decimals that it shows: `1.50` equals `1.5`, but prints differently. NaN equals itself
/// and is greater than all other values. Numbers of up to 38 digits need no allocation.
///
/// ```
/// use kelir_functions::numbers::Numeric;
///
/// let quotient = Numeric::parse("10.0")?.checked_div(&Numeric::from(3))?;
/// assert_eq!(quotient.to_string(), "3.3333333333333333");
/// assert_eq!(quotient.round(2)?, Numeric::new(333, 2));
/// # Ok::<(), datafusion_common::DataFusionError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Numeric {
    class: Class,
    /// The value times ten to the power of `scale`. For an infinity its sign, and for NaN zero.
    unscaled: Integer,
    scale: u32,
}

/// In the order of the values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    NegativeInfinity,
    Finite,
    Infinity,
    NaN,
}

fn overflow() -> DataFusionError {
    value_error("22003", "value overflows numeric format")
}

impl Numeric {
    const NAN: Numeric = Numeric { class: Class::NaN, unscaled: Integer::Small(0), scale: 0 };
    const INFINITY: Numeric = Numeric { class: Class::Infinity, unscaled: Integer::Small(1), scale: 0 };
    const NEGATIVE_INFINITY: Numeric =
        Numeric { class: Class::NegativeInfinity, unscaled: Integer::Small(-1), scale: 0 };

    /// `unscaled` divided by ten to the power of `scale`, so `new(150, 2)` is `1.50`.
    #[inline]
    pub fn new(unscaled: i128, scale: u32) -> Numeric {
        Self::finite(Integer::Small(unscaled), scale)
    }

    #[inline]
    fn finite(unscaled: Integer, scale: u32) -> Numeric {
        Numeric { class: Class::Finite, unscaled, scale }
    }

    /// A finite value, or an error if it has too many digits before the point.
    #[inline]
    fn checked(unscaled: Integer, scale: u32) -> Result<Numeric> {
        // Counting digits is slow, and each takes more than three bits.
        let is_huge = matches!(&unscaled, Integer::Big(big) if big.bits() > 3 * u64::from(MAX_WHOLE_DIGITS));
        if is_huge && unscaled.digits().saturating_sub(scale) > MAX_WHOLE_DIGITS {
            return Err(overflow());
        }
        Ok(Self::finite(unscaled, scale))
    }

    /// The number of decimals that it shows.
    pub fn scale(&self) -> u32 {
        self.scale
    }

    /// Whether it is neither NaN nor infinite.
    pub fn is_finite(&self) -> bool {
        self.class == Class::Finite
    }

    pub(crate) fn is_nan(&self) -> bool {
        self.class == Class::NaN
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.is_finite() && self.unscaled.is_zero()
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.unscaled.signum() < 0
    }

    /// The power of ten of the first significant digit: 2 for 123.4, and -2 for 0.05. For zero it is 0.
    pub(crate) fn exponent(&self) -> i32 {
        if self.unscaled.is_zero() { 0 } else { self.unscaled.digits() as i32 - 1 - self.scale as i32 }
    }

    /// The same value without zeros at the end of its decimals.
    pub fn trimmed(&self) -> Numeric {
        let mut trimmed = self.clone();
        for step in [16, 8, 4, 2, 1] {
            while trimmed.scale >= step {
                let (quotient, remainder) = trimmed.unscaled.div_rem(&Integer::power_of_ten(step));
                if !remainder.is_zero() {
                    break;
                }
                trimmed = Self::finite(quotient, trimmed.scale - step);
            }
        }
        trimmed
    }

    /// Rounds half away from zero, or adds zeros. With negative `decimals` it rounds to tens, hundreds and so on.
    pub fn round(&self, decimals: i32) -> Result<Numeric> {
        self.round_with(decimals, Rounding::HalfAwayFromZero)
    }

    pub(crate) fn round_with(&self, decimals: i32, rounding: Rounding) -> Result<Numeric> {
        if !self.is_finite() {
            return Ok(self.clone());
        }
        let decimals = decimals.clamp(-(MAX_WHOLE_DIGITS as i32) - 1, MAX_SCALE as i32);
        Self::from_parts(self.unscaled_at(decimals, rounding), decimals)
    }

    /// A finite value from a scale that may be negative, which shows as 0.
    #[inline]
    fn from_parts(unscaled: Integer, scale: i32) -> Result<Numeric> {
        match u32::try_from(scale) {
            Ok(scale) => Self::checked(unscaled, scale),
            Err(_) => Self::checked(unscaled.shifted_left(scale.unsigned_abs()), 0),
        }
    }

    /// The value times ten to the power of `scale`, as an integer.
    #[inline]
    fn unscaled_at(&self, scale: i32, rounding: Rounding) -> Integer {
        let added = scale - self.scale as i32;
        if added >= 0 {
            self.unscaled.shifted_left(added.unsigned_abs())
        } else {
            self.unscaled.shifted_right(added.unsigned_abs(), rounding)
        }
    }

    /// Both unscaled values at the greater of the two scales, and that scale.
    #[inline]
    fn aligned(&self, other: &Numeric) -> (Integer, Integer, u32) {
        let scale = self.scale.max(other.scale);
        (
            self.unscaled.shifted_left(scale - self.scale),
            other.unscaled.shifted_left(scale - other.scale),
            scale,
        )
    }

    /// The nearest integer, if there is one and it fits.
    pub fn to_i128(&self) -> Option<i128> {
        if self.is_finite() { self.unscaled_at(0, Rounding::HalfAwayFromZero).to_i128() } else { None }
    }

    /// Appends bytes that order as the values do. Equal values give equal bytes, and no key is a prefix of another.
    pub fn write_sort_key(&self, key: &mut Vec<u8>) {
        key.extend([self.class as u8, (self.unscaled.signum() + 1) as u8]);
        if !self.is_finite() || self.is_zero() {
            return;
        }
        let start = key.len();
        key.extend((self.exponent() ^ i32::MIN).to_be_bytes());
        key.extend(self.digit_text().trim_end_matches('0').bytes());
        key.push(0);
        if self.is_negative() {
            for byte in &mut key[start..] {
                *byte = !*byte;
            }
        }
    }
}

impl From<i64> for Numeric {
    #[inline]
    fn from(value: i64) -> Self {
        Self::new(value.into(), 0)
    }
}

impl Ord for Numeric {
    fn cmp(&self, other: &Self) -> Ordering {
        self.class.cmp(&other.class).then_with(|| {
            let (left, right, _) = self.aligned(other);
            left.cmp(&right)
        })
    }
}

impl PartialOrd for Numeric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Numeric {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Numeric {}
