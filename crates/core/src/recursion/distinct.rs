//! Dropping the rows that a recursive `UNION` has given before.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Schema;
use datafusion_common::DFSchema;
use datafusion_expr::{Expr, ExprSchemable};
use datafusion_physical_expr::PhysicalExprRef;
use kelir_functions::comparison::equality_key;
use kelir_functions::{KeyNumbers, Type};

use crate::Result;
use crate::runtime::{Evaluator, evaluate_all};

/// The rows so far, by their equality keys.
pub(super) struct SeenRows {
    keys: Vec<PhysicalExprRef>,
    numbers: KeyNumbers,
}

impl SeenRows {
    /// The metadata of `schema` tells the types that are held as text.
    pub fn new(schema: &Schema, evaluator: &Evaluator) -> Result<Self> {
        let schema = DFSchema::try_from(schema.clone())?;
        let mut keys = Vec::new();
        let mut types = Vec::new();
        for (column, field) in schema.columns().into_iter().zip(schema.fields()) {
            let key = equality_key(Expr::Column(column), &Type::of_field(field));
            types.push(key.get_type(&schema)?);
            keys.push(evaluator.compile(&key, &schema)?);
        }
        Ok(Self { keys, numbers: KeyNumbers::new(types)? })
    }

    /// Adds the rows of `batch`, and returns those that are new.
    pub fn add(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut next = self.numbers.count();
        let mut is_new = Vec::with_capacity(batch.num_rows());
        for number in self.numbers.add(&evaluate_all(&self.keys, batch)?)? {
            is_new.push(number == next);
            next = next.max(number + 1);
        }
        Ok(filter_record_batch(batch, &BooleanArray::from(is_new))?)
    }

    pub fn bytes(&self) -> usize {
        self.numbers.bytes()
    }
}
