//! An integer of any size, which allocates only if it exceeds 128 bits.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::f64::consts::LOG10_2;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::{BigInt, Sign};

/// Every power of ten that fits.
pub(super) const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// What becomes of the digits that are dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    HalfAwayFromZero,
    TowardZero,
    Floor,
    Ceiling,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Integer {
    Small(i128),
    /// Never a value that fits `Small`.
    Big(BigInt),
}

use Integer::{Big, Small};

impl From<BigInt> for Integer {
    fn from(value: BigInt) -> Self {
        i128::try_from(&value).map_or(Big(value), Small)
    }
}

impl Integer {
    pub fn to_big(&self) -> Cow<'_, BigInt> {
        match self {
            Small(value) => Cow::Owned(BigInt::from(*value)),
            Big(value) => Cow::Borrowed(value),
        }
    }

    pub fn to_i128(&self) -> Option<i128> {
        if let Small(value) = self { Some(*value) } else { None }
    }

    /// -1, 0 or 1.
    pub fn signum(&self) -> i128 {
        match self {
            Small(value) => value.signum(),
            Big(value) if value.sign() == Sign::Minus => -1,
            Big(_) => 1,
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Small(0))
    }

    pub fn abs(&self) -> Integer {
        if self.signum() < 0 { -self } else { self.clone() }
    }

    /// The number of decimal digits. Zero has none.
    pub fn digits(&self) -> u32 {
        match self {
            Small(value) => value.unsigned_abs().checked_ilog10().map_or(0, |exponent| exponent + 1),
            Big(value) => {
                let at_least = ((value.bits() - 1) as f64 * LOG10_2) as u32 + 1;
                at_least + u32::from(value.magnitude() >= BigInt::from(10).pow(at_least).magnitude())
            }
        }
    }

    /// The logarithm of the absolute value, to the precision of a float.
    pub fn log10(&self) -> f64 {
        match self {
            Small(value) => (value.unsigned_abs() as f64).log10(),
            Big(value) => {
                let dropped = value.bits() - 64;
                Integer::from(value >> dropped).log10() + dropped as f64 * LOG10_2
            }
        }
    }

    #[inline]
    pub fn power_of_ten(exponent: u32) -> Integer {
        match POWERS_OF_TEN.get(exponent as usize) {
            Some(power) => Small(*power),
            None => Big(BigInt::from(10).pow(exponent)),
        }
    }

    /// Multiplies by ten to the power of `exponent`.
    #[inline]
    pub fn shifted_left(&self, exponent: u32) -> Integer {
        if exponent == 0 || self.is_zero() { self.clone() } else { self * &Self::power_of_ten(exponent) }
    }

    /// Divides by ten to the power of `exponent`.
    pub fn shifted_right(&self, exponent: u32, rounding: Rounding) -> Integer {
        // All divisors above ten times the value give the same result.
        let exponent = if exponent > 38 { exponent.min(self.digits() + 1) } else { exponent };
        self.divided(&Self::power_of_ten(exponent), rounding)
    }

    /// The quotient toward zero, and the remainder. `divisor` is not zero.
    #[inline]
    pub fn div_rem(&self, divisor: &Integer) -> (Integer, Integer) {
        let quotient = self.combine(divisor, i128::checked_div, |a, b| a / b);
        let remainder = self - &(&quotient * divisor);
        (quotient, remainder)
    }

    /// The rounded quotient. `divisor` is not zero.
    pub fn divided(&self, divisor: &Integer, rounding: Rounding) -> Integer {
        let (quotient, remainder) = self.div_rem(divisor);
        let direction = remainder.signum() * divisor.signum();
        let is_away_from_zero = match rounding {
            Rounding::HalfAwayFromZero => (&remainder + &remainder).abs() >= divisor.abs(),
            Rounding::TowardZero => false,
            Rounding::Floor => direction < 0,
            Rounding::Ceiling => direction > 0,
        };
        if is_away_from_zero { &quotient + &Small(direction) } else { quotient }
    }

    /// Applies `small` if the operands and the result fit, and otherwise `big`.
    #[inline]
    fn combine(
        &self,
        other: &Integer,
        small: impl Fn(i128, i128) -> Option<i128>,
        big: fn(&BigInt, &BigInt) -> BigInt,
    ) -> Integer {
        if let (Small(a), Small(b)) = (self, other)
            && let Some(result) = small(*a, *b)
        {
            return Small(result);
        }
        self.combine_big(other, big)
    }

    #[cold]
    fn combine_big(&self, other: &Integer, big: fn(&BigInt, &BigInt) -> BigInt) -> Integer {
        big(&self.to_big(), &other.to_big()).into()
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $checked:ident) => {
        impl $trait for &Integer {
            type Output = Integer;

            #[inline]
            fn $method(self, other: Self) -> Integer {
                self.combine(other, i128::$checked, |a, b| $trait::$method(a, b))
            }
        }
    };
}

operator!(Add, add, checked_add);
operator!(Sub, sub, checked_sub);
operator!(Mul, mul, checked_mul);

impl Neg for &Integer {
    type Output = Integer;

    #[inline]
    fn neg(self) -> Integer {
        Sub::sub(&Small(0), self)
    }
}

impl Ord for Integer {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Small(a), Small(b)) => a.cmp(b),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }
}

impl PartialOrd for Integer {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
