//! Columns of any type as JSON, as `to_json` writes them.

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::datatypes::DataType;
use datafusion_common::{DataFusionError, Result};

use super::node::{quote, validate};
use crate::containers::Lists;
use crate::datetime::{json_date, json_timestamp, json_timestamptz};
use crate::declare::{Argument, Output, Reader, conform};
use crate::error::{invalid_argument, unsupported, value_error};
use crate::{Type, shown_as_text};

/// The JSON of each value of a column of the type `from`, as `to_json` writes it. NULL stays NULL.
pub fn to_json(values: &ArrayRef, from: &Type) -> Result<StringArray> {
    Ok(Encoded::of(&conform(values.clone(), from)?, from)?.0)
}

/// The JSON of each value of a column. A column of one value is read as a constant.
pub(super) struct Encoded(StringArray);

impl Encoded {
    /// `values` have the Arrow type of `from`.
    pub fn of(values: &ArrayRef, from: &Type) -> Result<Self> {
        match from {
            Type::Json | Type::Jsonb => {
                let texts = values.as_string::<i32>();
                for text in texts.iter().flatten() {
                    validate(text)?;
                }
                Ok(Self(texts.clone()))
            }
            Type::Bool => Self::map(values.as_ref(), |truth: bool| truth.to_string()),
            Type::Date => Self::map(values.as_ref(), |date| quote(&json_date(date))),
            Type::Timestamp => Self::map(values.as_ref(), |timestamp| quote(&json_timestamp(timestamp))),
            Type::TimestampTz => Self::map(values.as_ref(), |timestamp| quote(&json_timestamptz(timestamp))),
            Type::Array(item) => Self::of_arrays(values, item, ","),
            Type::Record(fields) => Self::of_records(values, fields, ","),
            Type::Other(field) if matches!(field.data_type(), DataType::Map(..)) => Self::of_maps(values),
            Type::Other(_) => {
                Err(unsupported(format!("a value of the type {from} cannot be turned into JSON")))
            }
            _ => Self::map(&shown_as_text(values, from)?, |text: &str| {
                // NaN and the infinities are no JSON numbers, and become strings.
                let is_number = from.is_number() && text.ends_with(|last: char| last.is_ascii_digit());
                if is_number { text.to_owned() } else { quote(text) }
            }),
        }
    }

    pub fn of_arrays(values: &ArrayRef, item: &Type, separator: &str) -> Result<Self> {
        let lists = Lists::compacted(values)?;
        let items = Self::of(lists.items(), item)?;
        Self::write(values.as_ref(), |row| {
            let own: Vec<&str> = lists.range(row).unwrap_or_default().map(|item| items.value(item)).collect();
            Ok(format!("[{}]", own.join(separator)))
        })
    }

    pub fn of_records(values: &ArrayRef, fields: &[(String, Type)], separator: &str) -> Result<Self> {
        // `flatten` makes the fields of a NULL record NULL. They may hold anything otherwise.
        let (_, columns) = values.as_struct().flatten();
        let mut members = Vec::new();
        for (column, (name, field)) in columns.iter().zip(fields) {
            members.push((quote(name), Self::of(column, field)?));
        }
        Self::write(values.as_ref(), |row| {
            let own: Vec<String> =
                members.iter().map(|(key, field)| format!("{key}:{}", field.value(row))).collect();
            Ok(format!("{{{}}}", own.join(separator)))
        })
    }

    fn of_maps(values: &ArrayRef) -> Result<Self> {
        let maps = values.as_map();
        let fields = maps.entries().fields();
        let key_type = Type::of_field(&fields[0]);
        let value_type = Type::of_field(&fields[1]);
        let keys = Self::of_keys(&conform(maps.keys().clone(), &key_type)?, &key_type)?;
        let items = Self::of(&conform(maps.values().clone(), &value_type)?, &value_type)?;
        let offsets = maps.value_offsets();
        Self::write(values.as_ref(), |row| {
            let member = |entry: usize| Ok(format!("{}:{}", keys.key(entry)?, items.value(entry)));
            let entries = offsets[row] as usize..offsets[row + 1] as usize;
            Ok(format!("{{{}}}", entries.map(member).collect::<Result<Vec<String>>>()?.join(",")))
        })
    }

    /// The keys of objects. Numbers and booleans become strings.
    pub fn of_keys(values: &ArrayRef, from: &Type) -> Result<Self> {
        if matches!(from, Type::Json | Type::Jsonb | Type::Array(_) | Type::Record(_) | Type::Other(_)) {
            return Err(invalid_argument(format!("the key of a JSON object cannot have the type {from}")));
        }
        let Self(scalars) = Self::of(values, from)?;
        Self::map(&scalars, |json: &str| if json.starts_with('"') { json.to_owned() } else { quote(json) })
    }

    /// The JSON of a row, unless it is NULL.
    pub fn get(&self, row: usize) -> Option<&str> {
        let row = if self.0.len() == 1 { 0 } else { row };
        self.0.is_valid(row).then(|| self.0.value(row))
    }

    /// The JSON of a row, with JSON's null for NULL.
    pub fn value(&self, row: usize) -> &str {
        self.get(row).unwrap_or("null")
    }

    /// A row of [`Encoded::of_keys`].
    pub fn key(&self, row: usize) -> Result<&str> {
        self.get(row).ok_or_else(null_key)
    }

    fn map<'a, T: Argument<'a>>(values: &'a dyn Array, encode: impl Fn(T) -> String) -> Result<Self> {
        let reader = Reader::<T>::of(values);
        Self::write(values, |row| Ok(reader.get(row)?.map(&encode).unwrap_or_default()))
    }

    /// Calls `encode` for each row that is not NULL.
    fn write(values: &dyn Array, encode: impl Fn(usize) -> Result<String>) -> Result<Self> {
        let mut results = <String as Output>::builder(&Type::Json, values.len());
        for row in 0..values.len() {
            let json = if values.is_valid(row) { Some(encode(row)?) } else { None };
            json.append_to(&mut results)?;
        }
        Ok(Self(results.finish()))
    }
}

pub(super) fn null_key() -> DataFusionError {
    value_error("22004", "the key of a JSON object cannot be NULL")
}
