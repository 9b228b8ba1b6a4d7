//! Text arguments that a kernel takes in parsed form: units, time zones and templates.

use std::cell::RefCell;

use arrow::array::{Array, AsArray, StringArray};
use datafusion_common::Result;

use super::template::Template;
use super::unit::Unit;
use super::zone::Zone;
use crate::Type;
use crate::declare::Argument;

/// A column of text that is parsed only where it differs from the row before, so a constant once for a batch.
pub(super) struct ParsedColumn<'a, T> {
    texts: &'a StringArray,
    /// The row that was parsed last, and its value.
    last: RefCell<Option<(usize, T)>>,
}

impl<T: Clone> ParsedColumn<'_, T> {
    #[inline]
    fn get(&self, row: usize, parse: fn(&str) -> Result<T>) -> Result<T> {
        let mut last = self.last.borrow_mut();
        if let Some((last_row, value)) = &*last
            && (*last_row == row || self.texts.value(*last_row) == self.texts.value(row))
        {
            return Ok(value.clone());
        }
        let value = parse(self.texts.value(row))?;
        *last = Some((row, value.clone()));
        Ok(value)
    }
}

macro_rules! parsed_argument {
    ($rust:ident) => {
        impl<'a> Argument<'a> for $rust {
            type Column = ParsedColumn<'a, $rust>;

            fn sql_type() -> Type {
                Type::Text
            }

            fn column(values: &'a dyn Array) -> Self::Column {
                ParsedColumn { texts: values.as_string(), last: RefCell::new(None) }
            }

            #[inline]
            fn read(column: &Self::Column, row: usize) -> Result<Self> {
                column.get(row, $rust::parse)
            }
        }
    };
}

parsed_argument!(Unit);
parsed_argument!(Zone);
parsed_argument!(Template);
