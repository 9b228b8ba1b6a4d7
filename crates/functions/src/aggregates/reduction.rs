//! An accumulator that combines the values of each group two at a time, as a sum does.

use arrow::array::{ArrayRef, BooleanArray};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::fold::{masked, passes};
use crate::declare::{Argument, Output, Reader, conform};

pub(super) struct Reduction<T> {
    combine: fn(T, T) -> Result<T>,
    results: Vec<Option<T>>,
}

impl<T: for<'a> Argument<'a> + Output + Send + Sync + 'static> Reduction<T> {
    pub fn boxed(combine: fn(T, T) -> Result<T>) -> Box<dyn GroupsAccumulator + Sync> {
        Box::new(Self { combine, results: Vec::new() })
    }
}

impl<T: for<'a> Argument<'a> + Output + Send + 'static> GroupsAccumulator for Reduction<T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.results.resize_with(group_count, || None);
        let values = conform(values[0].clone(), &<T as Output>::sql_type())?;
        let values = Reader::<T>::of(values.as_ref());
        for (row, &group) in groups.iter().enumerate() {
            if passes(filter, row)
                && let Some(value) = values.get(row)?
            {
                self.results[group] = Some(match self.results[group].take() {
                    Some(result) => (self.combine)(result, value)?,
                    None => value,
                });
            }
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(vec![masked(&conform(values[0].clone(), &<T as Output>::sql_type())?, filter)?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let results = emit_to.take_needed(&mut self.results);
        let mut builder = T::builder(&<T as Output>::sql_type(), results.len());
        for result in results {
            <Option<T> as Output>::append_to(result, &mut builder)?;
        }
        T::finish(builder)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn size(&self) -> usize {
        self.results.capacity() * size_of::<Option<T>>()
    }
}
