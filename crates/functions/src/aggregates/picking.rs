//! An accumulator that keeps one value of any type for each group.
//!
//! Its arguments are the value and a key. Rows whose key is NULL are skipped.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, BooleanArray, make_comparator, new_empty_array};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_common::{HashMap, Result, ScalarValue};
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::fold::{masked, passes};
use crate::error::value_error;

/// Which value is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pick {
    /// That with the least key.
    Min,
    /// That with the greatest key.
    Max,
    /// The only one. The key is the name of its column, for the error if there are several.
    Only,
}

impl Pick {
    /// Whether a later row replaces the one that is kept, to which it has this `order`.
    fn replaces(self, order: Ordering, key: impl Fn() -> Result<ScalarValue>) -> Result<bool> {
        match self {
            Pick::Min => Ok(order.is_le()),
            Pick::Max => Ok(order.is_ge()),
            Pick::Only if order.is_eq() => Ok(false),
            Pick::Only => {
                let rule = format!("the column {} must be in GROUP BY, or inside an aggregate", key()?);
                Err(value_error("42803", format!("{rule}: it has several values in one group")))
            }
        }
    }
}

/// A value and its key.
type Row = [ScalarValue; 2];

fn bytes_of(row: &Row) -> usize {
    row.iter().map(|part| part.size() - size_of::<ScalarValue>()).sum()
}

pub(super) struct Picking {
    pick: Pick,
    types: Vec<DataType>,
    kept: Vec<Option<Row>>,
    /// What the rows in `kept` have allocated.
    heap_bytes: usize,
}

impl Picking {
    pub fn boxed(pick: Pick, types: &[DataType]) -> Box<dyn GroupsAccumulator + Sync> {
        Box::new(Self { pick, types: types.to_vec(), kept: Vec::new(), heap_bytes: 0 })
    }

    fn offer(&mut self, group: usize, row: Row) -> Result<()> {
        if let Some(kept) = &self.kept[group] {
            let order = match self.pick {
                Pick::Only if row[0] == kept[0] => Ordering::Equal,
                Pick::Only => Ordering::Greater,
                Pick::Min | Pick::Max => row[1].try_cmp(&kept[1])?,
            };
            if !self.pick.replaces(order, || Ok(row[1].clone()))? {
                return Ok(());
            }
            self.heap_bytes -= bytes_of(kept);
        }
        let row = row.map(ScalarValue::compacted);
        self.heap_bytes += bytes_of(&row);
        self.kept[group] = Some(row);
        Ok(())
    }
}

impl GroupsAccumulator for Picking {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.kept.resize(group_count, None);
        let keys = &values[1];
        let compared = if self.pick == Pick::Only { &values[0] } else { keys };
        let compare = make_comparator(compared, compared, SortOptions::default())?;
        // Rows are compared in place, so that a batch copies at most one value for each group.
        let mut best_rows: HashMap<usize, usize> = HashMap::default();
        for (row, &group) in groups.iter().enumerate() {
            if passes(filter, row) && keys.is_valid(row) {
                let best = best_rows.entry(group).or_insert(row);
                if *best != row
                    && self.pick.replaces(compare(row, *best), || ScalarValue::try_from_array(keys, row))?
                {
                    *best = row;
                }
            }
        }
        for (group, row) in best_rows {
            let value = ScalarValue::try_from_array(&values[0], row)?;
            self.offer(group, [value, ScalarValue::try_from_array(keys, row)?])?;
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(vec![values[0].clone(), masked(&values[1], filter)?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(self.state(emit_to)?.swap_remove(0))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let rows = emit_to.take_needed(&mut self.kept);
        if rows.is_empty() {
            return Ok(self.types.iter().map(new_empty_array).collect());
        }
        self.heap_bytes -= rows.iter().flatten().map(bytes_of).sum::<usize>();
        let nulls = [ScalarValue::try_from(&self.types[0])?, ScalarValue::try_from(&self.types[1])?];
        let (values, keys): (Vec<ScalarValue>, Vec<ScalarValue>) = rows
            .into_iter()
            .map(|row| <(ScalarValue, ScalarValue)>::from(row.unwrap_or_else(|| nulls.clone())))
            .unzip();
        Ok(vec![ScalarValue::iter_to_array(values)?, ScalarValue::iter_to_array(keys)?])
    }

    fn size(&self) -> usize {
        self.kept.capacity() * size_of::<Option<Row>>() + self.heap_bytes
    }
}
