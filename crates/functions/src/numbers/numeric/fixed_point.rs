//! Logarithms and exponentials to any precision, by power series in binary fixed point.

use std::f64::consts::LOG2_10;
use std::sync::LazyLock;

use datafusion_common::Result;
use num_bigint::{BigInt, Sign};

use super::{Integer, Numeric, Rounding};
use crate::error::unsupported;

/// Bounds the time that one value takes to about a second.
const MAX_DIGITS: u32 = 10_000;
/// Bits beyond those that are asked for. They absorb the rounding errors of a series and of its range reduction.
const GUARD_BITS: u32 = 64;

const CACHED: FixedPoint = FixedPoint { bits: 1024 };
static CACHED_LN_2: LazyLock<BigInt> = LazyLock::new(|| CACHED.ln_near_one(&(CACHED.one() << 1u32)));

/// A precision. Its methods take and give integers that stand for multiples of two to the power of `-bits`.
pub(super) struct FixedPoint {
    bits: u32,
}

impl FixedPoint {
    /// The precision of so many decimal digits.
    pub fn new(digits: u32) -> Result<Self> {
        if digits > MAX_DIGITS {
            return Err(unsupported(format!("a power or logarithm needs more than {MAX_DIGITS} digits")));
        }
        Ok(Self { bits: (f64::from(digits) * LOG2_10) as u32 + GUARD_BITS })
    }

    fn one(&self) -> BigInt {
        BigInt::from(1) << self.bits
    }

    pub fn encode(&self, value: &Numeric) -> BigInt {
        times(&self.one(), value)
    }

    pub fn decode(&self, value: BigInt, scale: u32) -> Result<Numeric> {
        ratio(value, self.one(), scale)
    }

    /// The natural logarithm of a positive `x`, as `ln(x / 2^k) + k ln(2)` with `x / 2^k` near one.
    pub fn ln(&self, x: &Numeric) -> BigInt {
        let k = (x.log10_estimate() * LOG2_10).round() as i64;
        let numerator = shifted(x.unscaled.to_big().into_owned(), i64::from(self.bits) - k);
        let reduced = numerator / BigInt::from(10).pow(x.scale);
        self.ln_near_one(&reduced) + self.ln_2() * k
    }

    /// `2 (z + z^3 / 3 + z^5 / 5 + …)` for `z = (x - 1) / (x + 1)`.
    fn ln_near_one(&self, x: &BigInt) -> BigInt {
        let mut power = ((x - self.one()) << self.bits) / (x + self.one());
        let square = (&power * &power) >> self.bits;
        let mut sum = power.clone();
        for divisor in (3u32..).step_by(2) {
            power = (power * &square) >> self.bits;
            let term = &power / divisor;
            if term.sign() == Sign::NoSign {
                break;
            }
            sum += term;
        }
        sum << 1u32
    }

    fn ln_2(&self) -> BigInt {
        match CACHED.bits.checked_sub(self.bits) {
            Some(spare) => &*CACHED_LN_2 >> spare,
            None => self.ln_near_one(&(self.one() << 1u32)),
        }
    }

    /// `e^x` with `scale` decimals, as `2^k e^r` with `r` between `-ln(2)` and `ln(2)`. The caller has bounded `x`.
    pub fn exp(&self, x: &BigInt, scale: u32) -> Result<Numeric> {
        let ln_2 = self.ln_2();
        let k = i64::try_from(x / &ln_2).map_err(|_| super::overflow())?;
        let reduced = x - ln_2 * k;
        let mut term = self.one();
        let mut sum = self.one();
        for divisor in 1u32.. {
            term = ((term * &reduced) >> self.bits) / divisor;
            if term.sign() == Sign::NoSign {
                break;
            }
            sum += &term;
        }
        ratio(shifted(sum, k.max(0)), shifted(self.one(), (-k).max(0)), scale)
    }
}

/// A value in fixed point times a finite `factor`.
pub(super) fn times(value: &BigInt, factor: &Numeric) -> BigInt {
    value * factor.unscaled.to_big().into_owned() / BigInt::from(10).pow(factor.scale)
}

/// The quotient with `scale` decimals.
pub(super) fn ratio(numerator: BigInt, denominator: BigInt, scale: u32) -> Result<Numeric> {
    let whole = |value: BigInt| Numeric::finite(Integer::from(value), 0);
    whole(numerator).divide_to(&whole(denominator), scale, Rounding::HalfAwayFromZero)
}

/// `value` times two to the power of `exponent`.
fn shifted(value: BigInt, exponent: i64) -> BigInt {
    if exponent >= 0 { value << exponent.unsigned_abs() } else { value >> exponent.unsigned_abs() }
}
