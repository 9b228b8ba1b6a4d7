//! PostgreSQL's equality and order, for the types that Arrow compares differently.
//!
//! A plan groups, joins and sorts such a type by a key that Arrow compares correctly. The `numeric` values `1.0` and
//! `1.00` have one equality key, and the sort key of `9` is below that of `10`. The key of NULL is NULL.

mod encoding;

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::encoding::SortKeys;
use self::encoding::canonical_text;
use crate::declare::{Call, invoke};
use crate::{INTERVAL_LENGTH, Type};

fn has_several_forms(operand: &Type) -> bool {
    matches!(operand, Type::Numeric { .. } | Type::Citext | Type::Bpchar | Type::Jsonb | Type::Interval)
}

/// Whether equal values of this type can differ in Arrow.
///
/// A float counts only inside an array or a record. On its own it is left to [`crate::CANONICAL_FLOAT`].
pub fn needs_equality_key(operand: &Type) -> bool {
    !operand.is_float() && operand.contains(&|part| part.is_float() || has_several_forms(part))
}

/// Whether Arrow orders this type differently from PostgreSQL.
pub fn needs_sort_key(operand: &Type) -> bool {
    has_several_forms(operand)
        || matches!(operand, Type::Inet | Type::Enum(_) | Type::Array(_) | Type::Record(_))
}

/// An expression that is equal in Arrow where `value` is equal in PostgreSQL.
///
/// For a type that is held as text, the key is the text of an equal value.
pub fn equality_key(value: Expr, operand: &Type) -> Expr {
    if needs_equality_key(operand) { key(ComparisonKind::EqualityKey, value, operand) } else { value }
}

/// An expression that Arrow orders as PostgreSQL orders `value`.
pub fn sort_key(value: Expr, operand: &Type) -> Expr {
    if needs_sort_key(operand) { key(ComparisonKind::SortKey, value, operand) } else { value }
}

fn key(kind: ComparisonKind, value: Expr, operand: &Type) -> Expr {
    if *operand == Type::Interval {
        return INTERVAL_LENGTH.call(vec![value]);
    }
    ScalarUDF::from(ComparisonFunction::new(kind, operand.clone())).call(vec![value])
}

/// The integer -1, 0 or 1 as `left` is below, equal to or above `right`. NULL if either is.
pub fn compare(left: Expr, right: Expr, operand: &Type) -> Expr {
    ScalarUDF::from(ComparisonFunction::new(ComparisonKind::Compare, operand.clone())).call(vec![left, right])
}

/// What a [`ComparisonFunction`] computes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ComparisonKind {
    /// See [`equality_key`].
    EqualityKey,
    /// See [`sort_key`].
    SortKey,
    /// See [`compare`].
    Compare,
}

/// The function of a key or a comparison in a plan.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ComparisonFunction {
    /// What it computes.
    pub kind: ComparisonKind,
    /// The type of its arguments.
    pub operand: Type,
    name: String,
    signature: Signature,
}

impl ComparisonFunction {
    /// The function of this kind for values of the type `operand`.
    pub fn new(kind: ComparisonKind, operand: Type) -> Self {
        let (name, arguments) = match kind {
            ComparisonKind::EqualityKey => ("equality_key", 1),
            ComparisonKind::SortKey => ("sort_key", 1),
            ComparisonKind::Compare => ("compare", 2),
        };
        let name = format!("{name}<{operand}>");
        Self { kind, operand, name, signature: Signature::any(arguments, Volatility::Immutable) }
    }

    /// The key or comparison that `udf` is, if it is one.
    pub fn of(udf: &ScalarUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    fn returns(&self) -> Type {
        match self.kind {
            ComparisonKind::Compare => Type::Int4,
            ComparisonKind::EqualityKey if self.operand.is_held_as_text() => Type::Text,
            ComparisonKind::EqualityKey | ComparisonKind::SortKey => Type::Bytea,
        }
    }

    fn evaluate(&self, call: &Call<'_>) -> Result<ArrayRef> {
        if *call.returns == Type::Text {
            return canonical_text(&call.arguments[0], &self.operand);
        }
        let left = SortKeys::of(&call.arguments[0], &self.operand)?;
        if self.kind != ComparisonKind::Compare {
            return Ok(left.into_array());
        }
        let right = SortKeys::of(&call.arguments[1], &self.operand)?;
        let order = |row| Some(left.get(row)?.cmp(right.get(row)?) as i32);
        Ok(Arc::new((0..call.rows).map(order).collect::<Int32Array>()))
    }
}

impl ScalarUDFImpl for ComparisonFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns().data_type())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let types = vec![self.operand.clone(); call.args.len()];
        invoke(&call, &types, &self.returns(), false, &|call| self.evaluate(call))
    }
}
