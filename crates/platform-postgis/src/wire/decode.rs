//! Decodes rows in PostgreSQL's binary format into Arrow arrays.

use std::sync::Arc;

use kelir_core::arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryViewArray, BinaryViewBuilder, BooleanArray, ListArray,
    PrimitiveArray, RecordBatch, StringArray,
};
use kelir_core::arrow::buffer::OffsetBuffer;
use kelir_core::arrow::datatypes::{
    DataType, Date32Type, Decimal256Type, FieldRef, Float32Type, Float64Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, SchemaRef, Time64MicrosecondType,
    TimestampMicrosecondType,
};
use kelir_core::plugin::{batch_of, conform};
use kelir_core::{Error, Result};
use kelir_geometry::encoding::wkb;
use tokio_postgres::Row;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::types::{FromSql, Type};

use super::{EPOCH_DAYS, EPOCH_MICROSECONDS, WireType, numeric};

/// A failure, with the position of the value that caused it.
type Decoded<T> = Result<T, (usize, String)>;
type Values<'a> = [Option<&'a [u8]>];

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Raw(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Turns the rows of one statement into batches.
pub(crate) struct Decoder {
    pub schema: SchemaRef,
    /// For each column that comes as a geometry, the SRID that it must have.
    pub srids: Vec<Option<i32>>,
    pub server: String,
}

impl Decoder {
    /// `before` is the number of rows in earlier batches.
    pub fn batch(&self, rows: &[Row], before: usize) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (i, (field, srid)) in self.schema.fields().iter().zip(&self.srids).enumerate() {
            let values = rows
                .iter()
                .map(|row| Ok(row.try_get::<_, Option<Raw>>(i).map_err(Error::internal)?.map(|raw| raw.0)));
            let values = values.collect::<Result<Vec<_>>>()?;
            let column = match (srid, WireType::of(field.data_type())) {
                (Some(srid), _) => geometries(&values, *srid),
                (None, Some(wire)) => column(&values, &wire.carrier),
                (None, None) => Err((0, format!("{} cannot be fetched", field.data_type()))),
            };
            let place = |row: usize| {
                format!(
                    "PostGIS at {}, row {} of the result, column {}",
                    self.server,
                    before + row + 1,
                    field.name()
                )
            };
            columns
                .push(("", column.map_err(|(row, cause)| Error::Data(format!("{}: {cause}", place(row))))?));
        }
        if columns.is_empty() {
            return batch_of(&self.schema, Vec::new(), rows.len());
        }
        conform(RecordBatch::try_from_iter(columns)?, &self.schema)
    }
}

fn each<'a, T, C: FromIterator<Option<T>>>(
    values: &Values<'a>,
    mut read: impl FnMut(&'a [u8]) -> Result<T, String>,
) -> Decoded<C> {
    values
        .iter()
        .enumerate()
        .map(|(row, value)| value.map(&mut read).transpose().map_err(|cause| (row, cause)))
        .collect()
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N], String> {
    bytes
        .try_into()
        .map_err(|_| format!("{} bytes came where {N} belong; the table may have been altered", bytes.len()))
}

fn primitives<T: ArrowPrimitiveType>(
    values: &Values,
    data_type: &DataType,
    read: impl Fn(&[u8]) -> Result<T::Native, String>,
) -> Decoded<ArrayRef> {
    Ok(Arc::new(
        PrimitiveArray::<T>::from_iter(each::<_, Vec<_>>(values, read)?).with_data_type(data_type.clone()),
    ))
}

fn column(values: &Values, carrier: &DataType) -> Decoded<ArrayRef> {
    let int4 = |bytes: &[u8]| exactly(bytes).map(i32::from_be_bytes);
    let int8 = |bytes: &[u8]| exactly(bytes).map(i64::from_be_bytes);
    match carrier {
        DataType::Boolean => Ok(Arc::new(each::<_, BooleanArray>(values, |bytes| Ok(bytes != [0]))?)),
        DataType::Int16 => {
            primitives::<Int16Type>(values, carrier, |bytes| exactly(bytes).map(i16::from_be_bytes))
        }
        DataType::Int32 => primitives::<Int32Type>(values, carrier, int4),
        DataType::Int64 => primitives::<Int64Type>(values, carrier, int8),
        DataType::Float32 => {
            primitives::<Float32Type>(values, carrier, |bytes| exactly(bytes).map(f32::from_be_bytes))
        }
        DataType::Float64 => {
            primitives::<Float64Type>(values, carrier, |bytes| exactly(bytes).map(f64::from_be_bytes))
        }
        DataType::Decimal256(_, scale) => {
            primitives::<Decimal256Type>(values, carrier, |bytes| numeric::read(bytes, *scale))
        }
        DataType::Time64(_) => primitives::<Time64MicrosecondType>(values, carrier, int8),
        DataType::Date32 => primitives::<Date32Type>(values, carrier, |bytes| {
            int4(bytes).map(|days| if days == i32::MIN { days } else { days.saturating_add(EPOCH_DAYS) })
        }),
        DataType::Timestamp(..) => {
            primitives::<TimestampMicrosecondType>(values, carrier, |bytes| match int8(bytes)? {
                infinite @ (i64::MIN | i64::MAX) => Ok(infinite),
                time => time
                    .checked_add(EPOCH_MICROSECONDS)
                    .ok_or_else(|| "a timestamp is after the year 294246".into()),
            })
        }
        DataType::Interval(_) => primitives::<IntervalMonthDayNanoType>(values, carrier, |bytes| {
            let bytes: [u8; 16] = exactly(bytes)?;
            let nanoseconds = int8(&bytes[..8])?
                .checked_mul(1000)
                .ok_or("an interval has more than 292 years in its hours")?;
            Ok(IntervalMonthDayNano::new(int4(&bytes[12..])?, int4(&bytes[8..12])?, nanoseconds))
        }),
        DataType::Utf8 => {
            let texts: Vec<_> =
                each(values, |bytes| std::str::from_utf8(bytes).map_err(|error| error.to_string()))?;
            Ok(Arc::new(StringArray::from(texts)))
        }
        DataType::List(item) => lists(values, item),
        _ => Ok(Arc::new(BinaryViewArray::from_iter(values.iter().copied()))),
    }
}

fn lists(values: &Values, item: &FieldRef) -> Decoded<ArrayRef> {
    let mut items = Vec::new();
    let lengths: Vec<Option<usize>> = each(values, |bytes| {
        let array = postgres_protocol::types::array_from_sql(bytes).map_err(|error| error.to_string())?;
        if array.dimensions().count().is_ok_and(|dimensions| dimensions > 1) {
            return Err("an array has several dimensions; declare the column so, or read it through a view that casts it to text".into());
        }
        if array.dimensions().any(|dimension| Ok(dimension.lower_bound != 1)).unwrap_or(false) {
            return Err("the subscripts of an array do not start at 1; read it through a view that renumbers them with the slice [:]".into());
        }
        let own: Vec<_> = array.values().collect().map_err(|error| error.to_string())?;
        items.extend(&own);
        Ok(own.len())
    })?;
    let offsets = OffsetBuffer::<i32>::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let row_of = |at: usize| offsets.partition_point(|&start| start as usize <= at) - 1;
    let items = column(&items, item.data_type()).map_err(|(at, cause)| (row_of(at), cause))?;
    Ok(Arc::new(ListArray::new(
        item.clone(),
        offsets,
        items,
        Some(lengths.iter().map(Option::is_some).collect()),
    )))
}

fn geometries(values: &Values, expected: i32) -> Decoded<ArrayRef> {
    let bytes: usize = values.iter().flatten().map(|value| value.len()).sum();
    let mut column =
        BinaryViewBuilder::with_capacity(values.len()).with_fixed_block_size(bytes.clamp(1, 1 << 30) as u32);
    let mut buffer = Vec::new();
    for (row, value) in values.iter().enumerate() {
        buffer.clear();
        let srid = value
            .map(|ewkb| wkb::canonicalize(ewkb, &mut buffer))
            .transpose()
            .map_err(|error| (row, error.to_string()))?;
        if let Some(found) = srid.map(|found| found.unwrap_or(0))
            && found != expected
            && !wkb::bounds(&buffer).is_ok_and(|bounds| bounds.is_empty())
        {
            return Err((
                row,
                format!(
                    "the column mixes the SRIDs {expected} and {found}; read it through a view that transforms it to one"
                ),
            ));
        }
        column.append_option(value.map(|_| &buffer));
    }
    Ok(Arc::new(column.finish()))
}
