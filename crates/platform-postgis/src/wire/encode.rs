//! Encodes Arrow arrays in PostgreSQL's binary format.

use bytes::{BufMut, Bytes, BytesMut};
use kelir_core::arrow::array::{Array, ArrayRef, AsArray};
use kelir_core::arrow::compute::{CastOptions, cast_with_options};
use kelir_core::arrow::datatypes::{
    DataType, Date32Type, Decimal256Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType,
};
use kelir_core::{Error, Result};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::{EPOCH_DAYS, EPOCH_MICROSECONDS, WireType, numeric};

/// A column that is ready to be written value by value.
pub(crate) struct Encoder {
    column: ArrayRef,
    wire: WireType,
}

impl Encoder {
    pub fn new(column: &dyn Array) -> Result<Self> {
        let wire = WireType::of(column.data_type())
            .ok_or_else(|| Error::internal(format!("{} cannot be sent", column.data_type())))?;
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        Ok(Self { column: cast_with_options(column, &wire.carrier, &strict)?, wire })
    }

    /// Appends the length of a value, or -1 for NULL, and then the value.
    pub fn write(&self, row: usize, out: &mut BytesMut) -> Result<()> {
        let start = out.len();
        out.put_i32(-1);
        if self.column.is_valid(row) {
            self.write_value(row, out)?;
            let length = (out.len() - start - 4) as i32;
            out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        }
        Ok(())
    }

    fn write_value(&self, row: usize, out: &mut BytesMut) -> Result<()> {
        let column = &self.column;
        match column.data_type() {
            DataType::Boolean => out.put_u8(column.as_boolean().value(row).into()),
            DataType::Int16 => out.put_i16(column.as_primitive::<Int16Type>().value(row)),
            DataType::Int32 => out.put_i32(column.as_primitive::<Int32Type>().value(row)),
            DataType::Int64 => out.put_i64(column.as_primitive::<Int64Type>().value(row)),
            DataType::Float32 => out.put_f32(column.as_primitive::<Float32Type>().value(row)),
            DataType::Float64 => out.put_f64(column.as_primitive::<Float64Type>().value(row)),
            DataType::Decimal256(_, scale) => {
                numeric::write(column.as_primitive::<Decimal256Type>().value(row), *scale as usize, out)
            }
            DataType::Utf8 => out.put_slice(column.as_string::<i32>().value(row).as_bytes()),
            DataType::BinaryView => out.put_slice(column.as_binary_view().value(row)),
            DataType::Time64(_) => out.put_i64(column.as_primitive::<Time64MicrosecondType>().value(row)),
            // The extremes stand for infinity on both sides.
            DataType::Date32 => out.put_i32(match column.as_primitive::<Date32Type>().value(row) {
                i32::MAX => i32::MAX,
                days => days.saturating_sub(EPOCH_DAYS),
            }),
            DataType::Timestamp(..) => {
                out.put_i64(match column.as_primitive::<TimestampMicrosecondType>().value(row) {
                    i64::MAX => i64::MAX,
                    microseconds => microseconds.saturating_sub(EPOCH_MICROSECONDS),
                })
            }
            DataType::Interval(_) => {
                let interval = column.as_primitive::<IntervalMonthDayNanoType>().value(row);
                if interval.nanoseconds % 1000 != 0 {
                    return Err(Error::Data(
                        "PostGIS cannot hold an interval with nanoseconds: run this on another platform"
                            .into(),
                    ));
                }
                out.put_i64(interval.nanoseconds / 1000);
                out.put_i32(interval.days);
                out.put_i32(interval.months);
            }
            _ => Self::new(&column.as_list::<i32>().value(row))?.write_array(out)?,
        }
        Ok(())
    }

    fn write_array(&self, out: &mut BytesMut) -> Result<()> {
        let dimensions = 1;
        let has_nulls = 1;
        let lower_bound = 1;
        for word in [dimensions, has_nulls, self.wire.postgres.oid(), self.column.len() as u32, lower_bound] {
            out.put_u32(word);
        }
        (0..self.column.len()).try_for_each(|row| self.write(row, out))
    }

    /// The first value as a parameter. It must not be NULL.
    pub fn first(&self) -> Result<Parameter> {
        let mut bytes = BytesMut::new();
        self.write_value(0, &mut bytes)?;
        Ok(Parameter { postgres: self.wire.postgres.clone(), name: self.wire.name(), bytes: bytes.freeze() })
    }

    /// All values as one array parameter.
    pub fn all(&self) -> Result<Parameter> {
        let postgres =
            self.wire.array().ok_or_else(|| Error::internal("an array of arrays cannot be sent"))?.clone();
        let mut bytes = BytesMut::new();
        self.write_array(&mut bytes)?;
        Ok(Parameter { postgres, name: format!("{}[]", self.wire.name()), bytes: bytes.freeze() })
    }
}

/// A value that is bound to a statement.
#[derive(Debug, PartialEq)]
pub(crate) struct Parameter {
    pub postgres: Type,
    pub name: String,
    bytes: Bytes,
}

impl ToSql for Parameter {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        out.put_slice(&self.bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
