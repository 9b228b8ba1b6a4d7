//! Kernels that are written for single Rust values, whose types give the function's signature.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayBuilder, ArrayRef, AsArray, BinaryArray, BinaryBuilder, BooleanArray, BooleanBuilder,
    ListArray, NullBufferBuilder, PrimitiveBuilder, StringArray, StringBuilder,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type};
use datafusion_common::{DataFusionError, Result};

use super::Call;
use crate::Type;
use crate::error::value_error;

/// Declares a function by what it does with the values of one row:
///
/// ```text
/// function!("repeat", |text: &str, times: i32| -> String { Ok(text.repeat(times.max(0) as usize)) })
/// ```
///
/// The result is NULL if an argument is, unless that parameter is an `Option`.
macro_rules! function {
    ($name:expr, |$($parameter:ident: $type:ty),*| -> $returns:ty $body:block) => {{
        use $crate::declare::{Argument, Call, Function, Output, Pattern, Reader, Signature};

        // The closure lets the body use `?` and `return`.
        #[allow(clippy::redundant_closure_call)]
        fn kernel(call: &Call<'_>) -> datafusion_common::Result<arrow::array::ArrayRef> {
            let mut positions = 0..;
            $(let $parameter = Reader::<$type>::new(call, positions.next().unwrap_or_default());)*
            let mut results = <$returns as Output>::builder(call.returns, call.rows);
            for row in 0..call.rows {
                $(let Some($parameter) = $parameter.get(row)? else {
                    <$returns as Output>::append_null_to(&mut results);
                    continue;
                };)*
                let result = (|| -> datafusion_common::Result<$returns> { $body })()?;
                Output::append_to(result, &mut results)?;
            }
            <$returns as Output>::finish(results)
        }
        let parameters = [$((stringify!($parameter), Pattern::Exact(<$type as Argument>::sql_type()))),*];
        Function::new($name, Signature::new(parameters, <$returns as Output>::sql_type()), kernel)
    }};
}
pub(crate) use function;

/// A Rust type that a kernel can take.
pub(crate) trait Argument<'a>: Sized {
    /// An array, downcast for reading.
    type Column;

    fn sql_type() -> Type;

    fn column(values: &'a dyn Array) -> Self::Column;

    /// The value of a row that is not NULL.
    fn read(column: &Self::Column, row: usize) -> Result<Self>;

    /// What stands for NULL. Without that, a NULL argument gives a NULL result.
    fn null() -> Option<Self> {
        None
    }
}

/// A Rust type that a kernel can give.
pub(crate) trait Output {
    type Builder;

    fn sql_type() -> Type;

    /// A builder for `rows` values of the type `returns`, which may refine [`Output::sql_type`].
    fn builder(returns: &Type, rows: usize) -> Self::Builder;

    fn append_to(self, builder: &mut Self::Builder) -> Result<()>;

    fn append_null_to(builder: &mut Self::Builder);

    fn finish(builder: Self::Builder) -> Result<ArrayRef>;
}

/// Reads one argument, which may be a constant, row by row.
pub(crate) struct Reader<'a, T: Argument<'a>> {
    column: T::Column,
    nulls: Option<&'a NullBuffer>,
    /// 0 for a constant, and 1 otherwise.
    stride: usize,
}

impl<'a, T: Argument<'a>> Reader<'a, T> {
    pub fn new(call: &Call<'a>, position: usize) -> Self {
        Self::of(call.arguments[position].as_ref())
    }

    /// An array of one value is read as a constant.
    pub fn of(values: &'a dyn Array) -> Self {
        Self { column: T::column(values), nulls: values.nulls(), stride: usize::from(values.len() != 1) }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Result<Option<T>> {
        let row = row * self.stride;
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(T::null());
        }
        T::read(&self.column, row).map(Some)
    }
}

/// Implements both traits for a type that is held as one of Arrow's primitive types.
macro_rules! primitive {
    ($rust:ty, $arrow:ty, $sql:expr, $from_native:expr, $to_native:expr) => {
        impl<'a> Argument<'a> for $rust {
            type Column = &'a [<$arrow as arrow::datatypes::ArrowPrimitiveType>::Native];

            fn sql_type() -> Type {
                $sql
            }

            fn column(values: &'a dyn Array) -> Self::Column {
                values.as_primitive::<$arrow>().values()
            }

            #[inline]
            fn read(column: &Self::Column, row: usize) -> Result<Self> {
                Ok($from_native(column[row]))
            }
        }

        impl Output for $rust {
            type Builder = PrimitiveBuilder<$arrow>;

            fn sql_type() -> Type {
                $sql
            }

            fn builder(_: &Type, rows: usize) -> Self::Builder {
                PrimitiveBuilder::with_capacity(rows).with_data_type($sql.data_type())
            }

            #[inline]
            fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
                let native: Result<_> = $to_native(self);
                builder.append_value(native?);
                Ok(())
            }

            fn append_null_to(builder: &mut Self::Builder) {
                builder.append_null();
            }

            fn finish(mut builder: Self::Builder) -> Result<ArrayRef> {
                Ok(Arc::new(builder.finish()))
            }
        }
    };
}
pub(super) use primitive;

primitive!(i16, Int16Type, Type::Int2, std::convert::identity, Ok);
primitive!(i32, Int32Type, Type::Int4, std::convert::identity, Ok);
primitive!(i64, Int64Type, Type::Int8, std::convert::identity, Ok);
primitive!(f32, Float32Type, Type::Float4, std::convert::identity, Ok);
primitive!(f64, Float64Type, Type::Float8, std::convert::identity, Ok);

impl<'a> Argument<'a> for bool {
    type Column = &'a BooleanArray;

    fn sql_type() -> Type {
        Type::Bool
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        values.as_boolean()
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        Ok(column.value(row))
    }
}

impl Output for bool {
    type Builder = BooleanBuilder;

    fn sql_type() -> Type {
        Type::Bool
    }

    fn builder(_: &Type, rows: usize) -> Self::Builder {
        BooleanBuilder::with_capacity(rows)
    }

    #[inline]
    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        builder.append_value(self);
        Ok(())
    }

    fn append_null_to(builder: &mut Self::Builder) {
        builder.append_null();
    }

    fn finish(mut builder: Self::Builder) -> Result<ArrayRef> {
        Ok(Arc::new(builder.finish()))
    }
}

impl<'a> Argument<'a> for &'a str {
    type Column = &'a StringArray;

    fn sql_type() -> Type {
        Type::Text
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        values.as_string()
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        Ok(column.value(row))
    }
}

impl<'a> Argument<'a> for &'a [u8] {
    type Column = &'a BinaryArray;

    fn sql_type() -> Type {
        Type::Bytea
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        values.as_binary()
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        Ok(column.value(row))
    }
}

fn too_large() -> DataFusionError {
    value_error("54000", "the results of a function for one batch of rows exceed 2 GB")
}

/// Implements [`Output`] for text or bytes.
macro_rules! bytes {
    ($rust:ty, $builder:ty, $sql:expr) => {
        impl Output for $rust {
            type Builder = $builder;

            fn sql_type() -> Type {
                $sql
            }

            fn builder(_: &Type, rows: usize) -> Self::Builder {
                <$builder>::with_capacity(rows, 8 * rows)
            }

            #[inline]
            fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
                if i32::try_from(builder.values_slice().len() + self.len()).is_err() {
                    return Err(too_large());
                }
                builder.append_value(self);
                Ok(())
            }

            fn append_null_to(builder: &mut Self::Builder) {
                builder.append_null();
            }

            fn finish(mut builder: Self::Builder) -> Result<ArrayRef> {
                Ok(ArrayBuilder::finish(&mut builder))
            }
        }
    };
}

bytes!(&str, StringBuilder, Type::Text);
bytes!(String, StringBuilder, Type::Text);
bytes!(&[u8], BinaryBuilder, Type::Bytea);
bytes!(Vec<u8>, BinaryBuilder, Type::Bytea);

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    type Column = T::Column;

    fn sql_type() -> Type {
        T::sql_type()
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        T::column(values)
    }

    #[inline]
    fn read(column: &Self::Column, row: usize) -> Result<Self> {
        T::read(column, row).map(Some)
    }

    fn null() -> Option<Self> {
        Some(None)
    }
}

impl<T: Output> Output for Option<T> {
    type Builder = T::Builder;

    fn sql_type() -> Type {
        T::sql_type()
    }

    fn builder(returns: &Type, rows: usize) -> Self::Builder {
        T::builder(returns, rows)
    }

    #[inline]
    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        match self {
            Some(value) => return value.append_to(builder),
            None => T::append_null_to(builder),
        }
        Ok(())
    }

    fn append_null_to(builder: &mut Self::Builder) {
        T::append_null_to(builder);
    }

    fn finish(builder: Self::Builder) -> Result<ArrayRef> {
        T::finish(builder)
    }
}

/// An array, any item of which may be NULL.
impl<'a, T: Argument<'a>> Argument<'a> for Vec<Option<T>> {
    type Column = (&'a [i32], Reader<'a, T>);

    fn sql_type() -> Type {
        T::sql_type().array()
    }

    fn column(values: &'a dyn Array) -> Self::Column {
        let lists = values.as_list::<i32>();
        (lists.value_offsets(), Reader::of(lists.values().as_ref()))
    }

    fn read((offsets, items): &Self::Column, row: usize) -> Result<Self> {
        (offsets[row]..offsets[row + 1]).map(|item| items.get(item as usize)).collect()
    }
}

pub(crate) struct ListBuilder<Items> {
    items: Items,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl<Items> ListBuilder<Items> {
    fn last_offset(&self) -> i32 {
        self.offsets.last().copied().unwrap_or_default()
    }
}

impl<T: Output> Output for Vec<T> {
    type Builder = ListBuilder<T::Builder>;

    fn sql_type() -> Type {
        T::sql_type().array()
    }

    fn builder(returns: &Type, rows: usize) -> Self::Builder {
        let items = T::builder(returns.item().unwrap_or(&T::sql_type()), rows);
        ListBuilder { items, offsets: vec![0], nulls: NullBufferBuilder::new(rows) }
    }

    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        let end = i32::try_from(self.len()).ok().and_then(|length| length.checked_add(builder.last_offset()));
        builder.offsets.push(end.ok_or_else(too_large)?);
        builder.nulls.append_non_null();
        self.into_iter().try_for_each(|item| item.append_to(&mut builder.items))
    }

    fn append_null_to(builder: &mut Self::Builder) {
        builder.offsets.push(builder.last_offset());
        builder.nulls.append_null();
    }

    fn finish(mut builder: Self::Builder) -> Result<ArrayRef> {
        let items = T::finish(builder.items)?;
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        let offsets = OffsetBuffer::new(builder.offsets.into());
        Ok(Arc::new(ListArray::try_new(field, offsets, items, builder.nulls.finish())?))
    }
}
