//! The residual filter: the terms of a join beside its spatial condition, tested on each pair.

use std::collections::BTreeSet;

use kelir_core::arrow::array::{ArrayRef, UInt32Array};
use kelir_core::arrow::compute::filter;
use kelir_core::arrow::datatypes::UInt32Type;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::common::cast::{as_boolean_array, as_primitive_array};
use kelir_core::plugin::logical::{BinaryExpr, Operator};
use kelir_core::plugin::physical::PhysicalExprRef;
use kelir_core::plugin::{Evaluator, evaluate};
use kelir_core::{Expr, Result};

use super::gather::{Gather, Taken};
use super::nullable;
use crate::operators::{JoinSide, SpatialJoin};

/// A side, and the number of a column in it.
type Place = (JoinSide, usize);

/// An expression over the columns of both sides.
pub(super) struct PairExpr {
    gather: Gather,
    expr: PhysicalExprRef,
}

/// A term such as `a.id < b.id` is cheaper than any spatial test and raises no error, so it can go first.
pub(super) fn compares_columns(term: &Expr) -> bool {
    use Operator::{Gt, GtEq, Lt, LtEq, NotEq};
    matches!(term, Expr::BinaryExpr(BinaryExpr { left, op: Lt | LtEq | Gt | GtEq | NotEq, right })
        if left.try_as_col().and(right.try_as_col()).is_some())
}

/// The columns that `condition` reads, each once.
pub(super) fn columns_of(condition: &Expr, join: &SpatialJoin) -> Vec<Place> {
    let place = |column| {
        (0..2).find_map(|side| Some((side, join.inputs[side].schema().maybe_index_of_column(column)?)))
    };
    let places: BTreeSet<_> = condition.column_refs().into_iter().filter_map(place).collect();
    places.into_iter().map(|(side, i)| (JoinSide::BOTH[side], i)).collect()
}

impl PairExpr {
    /// `among_kept` gives an input's column its place among those that the join keeps.
    pub fn new(
        expr: &Expr,
        join: &SpatialJoin,
        among_kept: impl Fn(Place) -> Place,
        evaluator: &Evaluator,
    ) -> Result<Self> {
        let tested = columns_of(expr, join);
        let fields = tested.iter().map(|&(side, i)| join.inputs[side as usize].schema().qualified_field(i));
        let schema = DFSchema::new_with_metadata(
            fields.map(|(table, field)| (table.cloned(), field.clone())).collect(),
            Default::default(),
        )?;
        let columns = tested.into_iter().map(among_kept).map(Some).collect();
        Ok(Self {
            gather: Gather { schema: nullable(&schema), columns },
            expr: evaluator.compile(expr, &schema)?,
        })
    }

    /// Its value for each pair, where `sides` are their rows.
    pub fn values(&self, sides: [Taken<'_>; 2]) -> Result<ArrayRef> {
        evaluate(&self.expr, &self.gather.batch(sides, &[])?)
    }

    /// Those of `pairs` for which it holds, where `sides` are their rows.
    pub fn passing(&self, pairs: &[UInt32Array; 2], sides: [Taken<'_>; 2]) -> Result<[UInt32Array; 2]> {
        let holds = self.values(sides)?;
        let kept = |rows: &UInt32Array| -> Result<_> {
            Ok(as_primitive_array::<UInt32Type>(&filter(rows, as_boolean_array(&holds)?)?)?.clone())
        };
        Ok([kept(&pairs[0])?, kept(&pairs[1])?])
    }
}
