//! PostgreSQL's text for intervals and for infinite dates and timestamps, which Arrow shows otherwise or not at all.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeListArray, GenericListArray, OffsetSizeTrait, StringBuilder,
    StructArray,
};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, FieldRef, IntervalUnit, TimeUnit, TimestampMicrosecondType,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use kelir_core::Result;
use kelir_functions::{Type, shown_as_text};

/// Gives an array that is not nested as text, or as it is.
type Conversion = fn(&ArrayRef) -> Result<ArrayRef>;

/// `column` with text in place of its intervals, and of the dates and timestamps in an array that has an infinite one.
pub(super) fn for_display(column: &ArrayRef) -> Result<ArrayRef> {
    convert_leaves(column, |values| match values.data_type() {
        DataType::Interval(_) | DataType::Duration(_) => intervals_as_text(values),
        DataType::Date32 => infinities_as_text::<Date32Type>(values, i32::MIN, i32::MAX),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            infinities_as_text::<TimestampMicrosecondType>(values, i64::MIN, i64::MAX)
        }
        _ => Ok(values.clone()),
    })
}

/// `column` with text in place of its intervals. Parquet's own interval has no sign and no microseconds.
pub(super) fn for_parquet(column: &ArrayRef) -> Result<ArrayRef> {
    convert_leaves(column, |values| match values.data_type() {
        DataType::Interval(IntervalUnit::MonthDayNano) => intervals_as_text(values),
        _ => Ok(values.clone()),
    })
}

fn intervals_as_text(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(shown_as_text(values, &Type::Interval)?))
}

fn infinities_as_text<T: ArrowPrimitiveType>(
    values: &ArrayRef,
    min: T::Native,
    max: T::Native,
) -> Result<ArrayRef> {
    let numbers = values.as_primitive::<T>();
    if !numbers.values().iter().any(|number| *number == min || *number == max) {
        return Ok(values.clone());
    }
    let finite = ArrayFormatter::try_new(values, &FormatOptions::new())?;
    let mut texts = StringBuilder::new();
    for (row, number) in numbers.iter().enumerate() {
        match number {
            None => texts.append_null(),
            Some(number) if number == min => texts.append_value("-infinity"),
            Some(number) if number == max => texts.append_value("infinity"),
            Some(_) => texts.append_value(finite.value(row).try_to_string()?),
        }
    }
    Ok(Arc::new(texts.finish()))
}

/// Applies `convert` inside lists, structs and dictionaries too.
fn convert_leaves(column: &ArrayRef, convert: Conversion) -> Result<ArrayRef> {
    match column.data_type() {
        DataType::List(item) => convert_items(column.as_list::<i32>(), item, convert),
        DataType::LargeList(item) => convert_items(column.as_list::<i64>(), item, convert),
        DataType::FixedSizeList(item, size) if *size > 0 => {
            let items = convert_leaves(column.as_fixed_size_list().values(), convert)?;
            Ok(Arc::new(FixedSizeListArray::try_new(
                retyped(item, &items),
                *size,
                items,
                column.nulls().cloned(),
            )?))
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let children = column.as_struct().columns().iter().map(|child| convert_leaves(child, convert));
            let children = children.collect::<Result<Vec<_>>>()?;
            let fields = fields.iter().zip(&children).map(|(field, child)| retyped(field, child)).collect();
            Ok(Arc::new(StructArray::try_new(fields, children, column.nulls().cloned())?))
        }
        DataType::Dictionary(..) => {
            let dictionary = column.as_any_dictionary();
            Ok(dictionary.with_values(convert_leaves(dictionary.values(), convert)?))
        }
        _ => convert(column),
    }
}

fn convert_items<Offset: OffsetSizeTrait>(
    lists: &GenericListArray<Offset>,
    item: &FieldRef,
    convert: Conversion,
) -> Result<ArrayRef> {
    let items = convert_leaves(lists.values(), convert)?;
    let field = retyped(item, &items);
    Ok(Arc::new(GenericListArray::try_new(field, lists.offsets().clone(), items, lists.nulls().cloned())?))
}

/// `field` with the type of `values`.
fn retyped(field: &FieldRef, values: &ArrayRef) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(values.data_type().clone()))
}

#[cfg(test)]
mod tests {
    use arrow::array::{IntervalMonthDayNanoArray, ListArray};
    use arrow::datatypes::{Field, IntervalMonthDayNano};

    use super::super::CellFormatter;
    use super::*;

    #[test]
    fn infinite_dates_in_a_list_are_words() {
        let dates = [Some([Some(0), Some(i32::MAX), Some(i32::MIN)])];
        let column: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Date32Type, _, _>(dates));
        let formatter =
            CellFormatter::new(&Field::new("", column.data_type().clone(), true), &column).unwrap();

        let mut text = String::new();
        formatter.write(0, &mut text).unwrap();
        assert_eq!(text, "{1970-01-01,infinity,-infinity}");

        let mut json = String::new();
        formatter.write_json(0, &mut json).unwrap();
        assert_eq!(json, r#"["1970-01-01","infinity","-infinity"]"#);
    }

    #[test]
    fn parquet_gets_an_interval_as_its_text() {
        let interval = IntervalMonthDayNano::new(14, -3, 1000);
        let column: ArrayRef = Arc::new(IntervalMonthDayNanoArray::from(vec![interval]));
        let stored = for_parquet(&column).unwrap();
        assert_eq!(stored.as_string::<i32>().value(0), "1 year 2 mons -3 days +00:00:00.000001");
    }
}
