//! `numeric` values from and to Arrow arrays, which hold them as decimals or as text.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Builder, Decimal256Builder, StringArray, StringBuilder,
};
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, i256};
use datafusion_common::Result;
use num_bigint::BigInt;

use super::integer::POWERS_OF_TEN;
use super::{Integer, Numeric, Rounding};
use crate::declare::{Argument, Output};
use crate::error::{unsupported, value_error};
use crate::{MAX_DECIMAL_DIGITS, Type};

/// A decimal that stands for numbers of any scale keeps at least so many digits of a value that it rounds.
const MIN_KEPT_DIGITS: u32 = 12;

/// The values of an array, with the scale of a decimal.
pub(crate) enum NumericColumn<'a> {
    Decimal128(&'a [i128], i8),
    Decimal256(&'a [i256], i8),
    /// Its scale is not that of its values: zeros pad them.
    AnyScale(&'a [i256], i8),
    Text(&'a StringArray),
}

impl<'a> Argument<'a> for Numeric {
    type Column = NumericColumn<'a>;

    fn sql_type() -> Type {
        Type::NUMERIC
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        match *values.data_type() {
            DataType::Decimal128(_, scale) => {
                NumericColumn::Decimal128(values.as_primitive::<Decimal128Type>().values(), scale)
            }
            DataType::Decimal256(..=MAX_DECIMAL_DIGITS, scale) => {
                NumericColumn::Decimal256(values.as_primitive::<Decimal256Type>().values(), scale)
            }
            DataType::Decimal256(_, scale) => {
                NumericColumn::AnyScale(values.as_primitive::<Decimal256Type>().values(), scale)
            }
            _ => NumericColumn::Text(values.as_string()),
        }
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        match *column {
            NumericColumn::Decimal128(values, scale) => {
                Self::from_parts(Integer::Small(values[row]), scale.into())
            }
            NumericColumn::Decimal256(values, scale) => {
                Self::from_parts(from_i256(values[row]), scale.into())
            }
            NumericColumn::AnyScale(values, scale) => {
                Ok(Self::from_parts(from_i256(values[row]), scale.into())?.trimmed())
            }
            NumericColumn::Text(values) => Self::parse(values.value(row)),
        }
    }
}

fn from_i256(value: i256) -> Integer {
    match value.to_i128() {
        Some(small) => Integer::Small(small),
        None => Integer::Big(BigInt::from_signed_bytes_le(&value.to_le_bytes())),
    }
}

/// `value` has at most 76 digits.
fn to_i256(value: &Integer) -> i256 {
    match value {
        Integer::Small(small) => i256::from_i128(*small),
        Integer::Big(big) => {
            let mut bytes = [if value.signum() < 0 { u8::MAX } else { 0 }; 32];
            for (byte, own) in bytes.iter_mut().zip(big.to_signed_bytes_le()) {
                *byte = own;
            }
            i256::from_le_bytes(bytes)
        }
    }
}

/// A builder, with the precision and scale of a decimal.
pub(crate) enum NumericBuilder {
    Decimal128(Decimal128Builder, u8, i8),
    Decimal256(Decimal256Builder, u8, i8),
    Text(StringBuilder),
}

impl Numeric {
    /// The unscaled value in a decimal of this precision and scale.
    #[inline]
    fn fitted(&self, precision: u8, scale: i8) -> Result<Integer> {
        if !self.is_finite() {
            return Err(unsupported(format!(
                "a decimal column cannot hold {self}: cast it to float8 or text"
            )));
        }
        let unscaled = self.unscaled_at(scale.into(), Rounding::HalfAwayFromZero);
        let fits = match (&unscaled, POWERS_OF_TEN.get(usize::from(precision))) {
            (Integer::Small(small), Some(limit)) => small.unsigned_abs() < limit.unsigned_abs(),
            _ => unscaled.digits() <= u32::from(precision),
        };
        if !fits {
            let whole_digits = i32::from(precision) - i32::from(scale);
            let limit = format!("a value of numeric({precision}, {scale}) must be below 10^{whole_digits}");
            return Err(value_error("22003", format!("numeric field overflow: {limit}")));
        }
        let is_rounded = |value: &Numeric| value.scale as i32 > i32::from(scale);
        if precision > MAX_DECIMAL_DIGITS
            && is_rounded(self)
            && unscaled.digits() < MIN_KEPT_DIGITS
            && is_rounded(&self.trimmed())
        {
            return Err(unsupported(format!(
                "a number near 1e{} is too small for a column with {scale} decimals: cast it to float8 or text",
                self.exponent()
            )));
        }
        Ok(unscaled)
    }
}

impl Output for Numeric {
    type Builder = NumericBuilder;

    fn sql_type() -> Type {
        Type::NUMERIC
    }

    fn builder(returns: &Type, rows: usize) -> Self::Builder {
        match returns.data_type() {
            decimal @ DataType::Decimal128(precision, scale) => {
                let values = Decimal128Builder::with_capacity(rows).with_data_type(decimal);
                NumericBuilder::Decimal128(values, precision, scale)
            }
            decimal @ DataType::Decimal256(precision, scale) => {
                let values = Decimal256Builder::with_capacity(rows).with_data_type(decimal);
                NumericBuilder::Decimal256(values, precision, scale)
            }
            _ => NumericBuilder::Text(StringBuilder::with_capacity(rows, 16 * rows)),
        }
    }

    #[inline]
    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        match builder {
            NumericBuilder::Decimal128(values, precision, scale) => {
                values.append_option(self.fitted(*precision, *scale)?.to_i128());
            }
            NumericBuilder::Decimal256(values, precision, scale) => {
                values.append_value(to_i256(&self.fitted(*precision, *scale)?));
            }
            NumericBuilder::Text(values) => {
                // The digits go straight into the builder. Appending the empty text ends the value.
                write!(values, "{self}")?;
                return Output::append_to("", values);
            }
        }
        Ok(())
    }

    fn append_null_to(builder: &mut Self::Builder) {
        match builder {
            NumericBuilder::Decimal128(values, ..) => values.append_null(),
            NumericBuilder::Decimal256(values, ..) => values.append_null(),
            NumericBuilder::Text(values) => values.append_null(),
        }
    }

    fn finish(builder: Self::Builder) -> Result<ArrayRef> {
        let values: ArrayRef = match builder {
            NumericBuilder::Decimal128(mut values, ..) => Arc::new(values.finish()),
            NumericBuilder::Decimal256(mut values, ..) => Arc::new(values.finish()),
            NumericBuilder::Text(mut values) => Arc::new(values.finish()),
        };
        Ok(values)
    }
}
