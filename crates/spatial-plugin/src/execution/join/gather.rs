//! From row numbers to columns.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use kelir_core::arrow::compute::take;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::batch_of;

use crate::operators::JoinSide;

/// Some rows of one side's batch.
pub(super) type Taken<'a> = Option<(&'a RecordBatch, &'a UInt32Array)>;

/// Builds batches out of chosen columns of a join's two sides.
pub(super) struct Gather {
    pub schema: SchemaRef,
    /// For each column, its side and its position among the columns kept of that side. `None` is a
    /// mark join's flag.
    pub columns: Vec<Option<(JoinSide, usize)>>,
}

impl Gather {
    /// A side that is not given becomes NULLs.
    pub fn batch(&self, sides: [Taken<'_>; 2], marks: &[bool]) -> Result<RecordBatch> {
        let rows = sides.iter().flatten().next().map_or(0, |(_, rows)| rows.len());
        let column = |(origin, field): (
            &Option<(JoinSide, usize)>,
            &Arc<kelir_core::arrow::datatypes::Field>,
        )|
         -> Result<ArrayRef> {
            Ok(match origin.map(|(side, column)| (sides[side as usize], column)) {
                Some((Some((batch, rows)), column)) => take(batch.column(column), rows, None)?,
                Some((None, _)) => new_null_array(field.data_type(), rows),
                None => Arc::new(BooleanArray::from(marks.to_vec())),
            })
        };
        batch_of(
            &self.schema,
            self.columns.iter().zip(self.schema.fields()).map(column).collect::<Result<_>>()?,
            rows,
        )
    }
}
