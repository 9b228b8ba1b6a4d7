//! Arrow values in PostgreSQL's binary format, both ways.

mod decode;
mod encode;
mod numeric;

use std::sync::Arc;

use kelir_core::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use tokio_postgres::types::Type;

pub(crate) use self::decode::Decoder;
pub(crate) use self::encode::{Encoder, Parameter};

/// From 1970, where Arrow counts from, to 2000, where PostgreSQL does.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROSECONDS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

/// How the values of an Arrow type are held on the server.
#[derive(Debug, Clone)]
pub(crate) struct WireType {
    pub postgres: Type,
    array: Option<Type>,
    /// The Arrow type that is encoded and decoded, which can hold every value of the original type.
    pub carrier: DataType,
}

impl WireType {
    /// `None` for types that cannot go to the server.
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let (postgres, array, carrier) = match data_type {
            Boolean => (Type::BOOL, Type::BOOL_ARRAY, Boolean),
            Int8 | UInt8 | Int16 => (Type::INT2, Type::INT2_ARRAY, Int16),
            UInt16 | Int32 => (Type::INT4, Type::INT4_ARRAY, Int32),
            // The server has no nanoseconds, so those travel as numbers and are only compared.
            UInt32
            | Int64
            | Timestamp(TimeUnit::Nanosecond, _)
            | Time64(TimeUnit::Nanosecond)
            | Duration(_) => (Type::INT8, Type::INT8_ARRAY, Int64),
            Float32 => (Type::FLOAT4, Type::FLOAT4_ARRAY, Float32),
            Float64 => (Type::FLOAT8, Type::FLOAT8_ARRAY, Float64),
            UInt64 => (Type::NUMERIC, Type::NUMERIC_ARRAY, Decimal256(76, 0)),
            Decimal32(_, scale @ 0..)
            | Decimal64(_, scale @ 0..)
            | Decimal128(_, scale @ 0..)
            | Decimal256(_, scale @ 0..) => (Type::NUMERIC, Type::NUMERIC_ARRAY, Decimal256(76, *scale)),
            Utf8 | LargeUtf8 | Utf8View => (Type::TEXT, Type::TEXT_ARRAY, Utf8),
            Binary | LargeBinary | BinaryView => (Type::BYTEA, Type::BYTEA_ARRAY, BinaryView),
            Date32 => (Type::DATE, Type::DATE_ARRAY, Date32),
            Time32(_) | Time64(_) => (Type::TIME, Type::TIME_ARRAY, Time64(TimeUnit::Microsecond)),
            Timestamp(_, None) => {
                (Type::TIMESTAMP, Type::TIMESTAMP_ARRAY, Timestamp(TimeUnit::Microsecond, None))
            }
            Timestamp(_, zone) => {
                (Type::TIMESTAMPTZ, Type::TIMESTAMPTZ_ARRAY, Timestamp(TimeUnit::Microsecond, zone.clone()))
            }
            Interval(IntervalUnit::MonthDayNano) => (Type::INTERVAL, Type::INTERVAL_ARRAY, data_type.clone()),
            Dictionary(_, values) => return Self::of(values),
            List(item) | LargeList(item) => {
                let Self { array, carrier, .. } = Self::of(item.data_type())?;
                return Some(Self {
                    postgres: array?,
                    array: None,
                    carrier: List(Arc::new(Field::new_list_field(carrier, true))),
                });
            }
            _ => return None,
        };
        Some(Self { postgres, array: Some(array), carrier })
    }

    /// The type's name in SQL.
    pub fn name(&self) -> String {
        let name = self.postgres.name();
        name.strip_prefix('_').map_or_else(|| name.to_owned(), |item| format!("{item}[]"))
    }

    /// The type of an array of these; an array of arrays has none.
    pub fn array(&self) -> Option<&Type> {
        self.array.as_ref()
    }
}
