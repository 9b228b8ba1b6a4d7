//! Reading and building Arrow lists whose items may be of any type.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, ListArray, MutableArrayData, NullBufferBuilder, make_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field;
use datafusion_common::Result;

use crate::Type;
use crate::error::{unsupported, value_error};

/// The most items that a function may give for one batch of rows.
const MAX_ITEMS: usize = 100_000_000;

pub(super) fn check_item_count(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        let message = format!("the arrays or series for one batch of rows exceed {MAX_ITEMS} items");
        return Err(value_error("54000", message));
    }
    Ok(())
}

/// The type of the items in an array's last dimension. Any other type is returned as it is.
pub(crate) fn innermost(of: &Type) -> &Type {
    of.item().map_or(of, innermost)
}

/// How many dimensions an array of this type has. Any other type has none.
pub(super) fn dimension_count(of: &Type) -> usize {
    of.item().map_or(0, |item| 1 + dimension_count(item))
}

/// The position of `row` in an argument, which has one value if it is a constant.
pub(super) fn position_in(values: &dyn Array, row: usize) -> usize {
    if values.len() == 1 { 0 } else { row }
}

fn list_array(offsets: OffsetBuffer<i32>, items: ArrayRef, nulls: Option<NullBuffer>) -> Result<ListArray> {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(ListArray::try_new(field, offsets, items, nulls)?)
}

/// A column of arrays, or a constant one.
pub(crate) struct Lists(ListArray);

impl Lists {
    /// [`Lists::items`] may hold values that belong to no row, and that are not valid for their type.
    pub fn of(values: &ArrayRef) -> Self {
        Self(values.as_list::<i32>().clone())
    }

    /// [`Lists::items`] holds only the items of the rows, so a kernel can work on all of them at once.
    pub fn compacted(values: &ArrayRef) -> Result<Self> {
        let lists = Self::of(values);
        let used: usize = (0..values.len()).filter_map(|row| lists.range(row)).map(|range| range.len()).sum();
        if used == lists.items().len() {
            return Ok(lists);
        }
        let sources = [lists.items().to_data()];
        let mut writer = ListWriter::new(&sources)?;
        for row in 0..values.len() {
            writer.copy_row(lists.range(row))?;
        }
        Ok(Self::of(&writer.finish()?))
    }

    /// As [`Lists::compacted`], with the items of all dimensions in one.
    pub fn flattened(values: &ArrayRef, of: &Type) -> Result<Self> {
        let outer = Self::compacted(values)?;
        let Some(item @ Type::Array(_)) = of.item() else { return Ok(outer) };
        let inner = Self::flattened(outer.items(), item)?;
        let inner_offsets = inner.0.value_offsets();
        let offsets = outer.0.value_offsets().iter().map(|offset| inner_offsets[*offset as usize]).collect();
        Ok(Self(list_array(OffsetBuffer::new(offsets), inner.items().clone(), outer.0.nulls().cloned())?))
    }

    /// The lists of each dimension, outermost first.
    pub fn levels(values: &ArrayRef, of: &Type) -> Vec<Self> {
        let mut levels: Vec<Self> = Vec::new();
        for _ in 0..dimension_count(of) {
            let level = Self::of(levels.last().map_or(values, Self::items));
            levels.push(level);
        }
        levels
    }

    pub fn items(&self) -> &ArrayRef {
        self.0.values()
    }

    /// Where the items of a row are in [`Lists::items`], unless the row is NULL.
    pub fn range(&self, row: usize) -> Option<Range<usize>> {
        let row = position_in(&self.0, row);
        let offsets = self.0.value_offsets();
        self.0.is_valid(row).then_some(offsets[row] as usize..offsets[row + 1] as usize)
    }

    /// The same lists, with each item replaced by the one at its position in `items`.
    pub fn with_items(&self, items: ArrayRef) -> Result<ArrayRef> {
        Ok(Arc::new(list_array(self.0.offsets().clone(), items, self.0.nulls().cloned())?))
    }
}

/// The lengths of a column of lists, whose items are built apart.
pub(super) struct Shape {
    offsets: Vec<i32>,
    item_count: usize,
    nulls: NullBufferBuilder,
}

impl Shape {
    pub fn new() -> Self {
        Self { offsets: vec![0], item_count: 0, nulls: NullBufferBuilder::new(0) }
    }

    pub fn item_count(&self) -> usize {
        self.item_count
    }

    /// Adds a list of this length, or NULL.
    pub fn push(&mut self, length: Option<usize>) -> Result<()> {
        self.item_count = self.item_count.saturating_add(length.unwrap_or(0));
        check_item_count(self.item_count)?;
        self.offsets.push(self.item_count as i32);
        self.nulls.append(length.is_some());
        Ok(())
    }

    pub fn finish(mut self, items: ArrayRef) -> Result<ArrayRef> {
        let nulls = self.nulls.finish();
        Ok(Arc::new(list_array(OffsetBuffer::new(self.offsets.into()), items, nulls)?))
    }
}

/// Builds lists from runs of values that it copies out of other columns.
pub(super) struct ListWriter<'a> {
    items: MutableArrayData<'a>,
    shape: Shape,
}

impl<'a> ListWriter<'a> {
    pub fn new(sources: &'a [ArrayData]) -> Result<Self> {
        if sources.windows(2).any(|pair| pair[0].data_type() != pair[1].data_type()) {
            return Err(unsupported("the items of an array must all have one type"));
        }
        Ok(Self { items: MutableArrayData::new(sources.iter().collect(), false, 0), shape: Shape::new() })
    }

    /// Adds values of the source with this number to the current list.
    pub fn copy(&mut self, source: usize, range: Range<usize>) -> Result<()> {
        if !range.is_empty() {
            check_item_count(self.items.len() + range.len())?;
            self.items.try_extend(source, range.start, range.end)?;
        }
        Ok(())
    }

    pub fn copy_one(&mut self, source: usize, position: usize) -> Result<()> {
        self.copy(source, position..position + 1)
    }

    /// Ends the current list. One that is not valid is NULL, and must have no items.
    pub fn end_row(&mut self, is_valid: bool) -> Result<()> {
        let length = self.items.len() - self.shape.item_count();
        self.shape.push(is_valid.then_some(length))
    }

    /// Adds a list of values of the first source, or NULL.
    pub fn copy_row(&mut self, range: Option<Range<usize>>) -> Result<()> {
        let is_valid = range.is_some();
        self.copy(0, range.unwrap_or_default())?;
        self.end_row(is_valid)
    }

    pub fn finish(self) -> Result<ArrayRef> {
        self.shape.finish(make_array(self.items.freeze()))
    }
}
