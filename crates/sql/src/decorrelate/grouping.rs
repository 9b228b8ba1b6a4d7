//! Aggregates, windows and limits in a correlated subquery. Each gets keys that keep the outer rows apart.
//!
//! ```text
//! Limit 2                                 conditions: outer p.id = t.park
//!   Sort t.height                           Filter rank <= 2
//!     Filter t.park = outer p.id     =>       Window row_number() BY t.park ORDER BY t.height AS rank
//!       Scan t                                  Scan t
//! ```
//!
//! With `t.park < outer p.id` there is no such key, and the number of the outer row takes its place.

use std::mem::take;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion_common::{Column, Result, ScalarValue, internal_err};
use datafusion_expr::expr::WindowFunction;
use datafusion_expr::{Aggregate, BinaryExpr, Expr, LogicalPlan, Operator, Window, WindowFrame, cast, lit};
use datafusion_functions_window::row_number::row_number_udwf;

use super::flat::{Flat, Lookup};
use super::outer::Outer;
use super::plans::or_else;
use crate::optimizer::fold_constant;

impl Outer<'_> {
    /// The inner operand, if `condition` equates something of the inner row with something of the outer.
    fn inner_key<'e>(&self, condition: &'e mut Expr) -> Option<&'e mut Expr> {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) =
            condition
        else {
            return None;
        };
        if self.has_all_columns_of(left) && !self.is_read_by(right) {
            Some(right.as_mut())
        } else if self.has_all_columns_of(right) && !self.is_read_by(left) {
            Some(left.as_mut())
        } else {
            None
        }
    }

    /// Prepares `flat` for an operator that evaluates `exprs` over all rows of one outer row.
    ///
    /// Returns the columns that partition its table so, and `exprs` in terms of that table.
    fn partition(&mut self, flat: &mut Flat, exprs: Vec<Expr>) -> Result<(Vec<Expr>, Vec<Expr>)> {
        let exprs = self.bring_into(flat, exprs)?;
        let has_keys = flat
            .conditions
            .iter_mut()
            .all(|condition| self.has_all_columns_of(condition) || self.inner_key(condition).is_some());
        if !has_keys {
            self.bind(flat)?;
        }
        let mut keys = Vec::new();
        for condition in &mut flat.conditions {
            if !self.has_all_columns_of(condition)
                && let Some(key) = self.inner_key(condition)
            {
                self.context.compute(&mut flat.tables[0], [&mut *key])?;
                keys.push(key.clone());
            }
        }
        flat.copies = None;
        Ok((without_duplicates(keys), exprs))
    }

    /// Makes `keys` and the results of `calls` the columns of `flat`.
    pub fn aggregate(&mut self, flat: &mut Flat, keys: Vec<Expr>, calls: Vec<Expr>) -> Result<()> {
        let key_count = keys.len();
        let (partition, mut keys) = self.partition(flat, [keys, calls].concat())?;
        let calls = keys.split_off(key_count);
        let mut input = flat.tables.remove(0);
        self.context.compute(&mut input, &mut keys)?;
        let (named, mut results) = self.named(calls.clone());
        let all_keys = without_duplicates([partition, keys.clone()].concat());
        let groups = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), all_keys, named)?);
        flat.order.clear();
        if key_count > 0 {
            flat.tables.push(groups);
            flat.columns = [keys, results].concat();
            return Ok(());
        }
        // An outer row without a group gets what each aggregate gives for no rows: 0 for `count`.
        let fields = groups.schema().fields().iter().rev();
        for ((result, call), field) in results.iter_mut().zip(&calls).rev().zip(fields) {
            if let Expr::AggregateFunction(call) = call
                && let Ok(default) = call.func.default_value(field.data_type())
                && !default.is_null()
            {
                *result = or_else(take(result), lit(default.cast_to(field.data_type())?));
            }
        }
        let lookup = Lookup { groups, conditions: take(&mut flat.conditions) };
        *flat = Flat { lookups: vec![lookup], columns: results, is_single: true, ..Flat::default() };
        Ok(())
    }

    /// Returns the results of `calls`.
    pub fn window(&mut self, flat: &mut Flat, calls: Vec<Expr>) -> Result<Vec<Expr>> {
        let (partition, mut calls) = self.partition(flat, calls)?;
        for call in &mut calls {
            let Expr::WindowFunction(call) = call else {
                return internal_err!("a window has no window function");
            };
            let keys = &mut call.params.partition_by;
            *keys = without_duplicates([partition.clone(), take(keys)].concat());
        }
        self.add_window(flat, calls)
    }

    fn add_window(&self, flat: &mut Flat, calls: Vec<Expr>) -> Result<Vec<Expr>> {
        let (named, results) = self.named(calls);
        flat.tables[0] = LogicalPlan::Window(Window::try_new(named, Arc::new(flat.tables[0].clone()))?);
        Ok(results)
    }

    /// Skips and fetches rows in the order of `flat`, separately for each value of `keys`.
    pub fn limit(
        &mut self,
        flat: &mut Flat,
        keys: Vec<Expr>,
        skip: Option<Expr>,
        fetch: Option<Expr>,
    ) -> Result<()> {
        let skip = skip.map(|skip| row_count(skip, 0)).filter(|skip| *skip != lit(0_u64));
        let fetch = fetch.map(|fetch| row_count(fetch, i64::MAX.unsigned_abs()));
        let fetches_one = fetch == Some(lit(1_u64));
        if skip.is_none() && (fetch.is_none() || (fetches_one && flat.is_single)) {
            return Ok(());
        }
        flat.is_single |= fetches_one && keys.is_empty();
        let rank = self.rank(flat, keys)?;
        let mut terms = Vec::new();
        if let Some(skip) = &skip {
            terms.push(rank.clone().gt(skip.clone()));
        }
        if let Some(fetch) = fetch {
            terms.push(rank.lt_eq(match skip {
                Some(skip) => skip + fetch,
                None => fetch,
            }));
        }
        self.filter(flat, terms)
    }

    /// The position of each row among those with its outer row and its `keys`.
    fn rank(&mut self, flat: &mut Flat, keys: Vec<Expr>) -> Result<Expr> {
        let key_count = keys.len();
        let sorted_by = flat.order.iter().map(|key| key.expr.clone());
        let values = keys.into_iter().chain(sorted_by).collect();
        let (partition, mut keys) = self.partition(flat, values)?;
        // The sort then carries a distance, and not the geometries that it is measured between.
        self.context.compute(&mut flat.tables[0], &mut keys)?;
        for (key, column) in flat.order.iter_mut().zip(keys.split_off(key_count)) {
            key.expr = column;
        }
        let mut call = WindowFunction::new(row_number_udwf(), Vec::new());
        call.params.partition_by = without_duplicates([partition, keys].concat());
        call.params.order_by.clone_from(&flat.order);
        call.params.window_frame = WindowFrame::new(Some(true));
        Ok(self.add_window(flat, vec![Expr::from(call)])?.swap_remove(0))
    }

    /// `calls` under new names, and the columns of those names.
    fn named(&self, calls: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
        let name = |call: Expr| {
            let name = self.context.new_name(match &call {
                Expr::AggregateFunction(call) => call.func.name(),
                Expr::WindowFunction(call) => call.fun.name(),
                _ => "value",
            });
            (call.alias(&name), Expr::Column(Column::from_name(name)))
        };
        calls.into_iter().map(name).unzip()
    }
}

/// The operand of `LIMIT` or `OFFSET` in the type of `row_number`. The cast fails for a negative one.
fn row_count(count: Expr, if_null: u64) -> Expr {
    match fold_constant(&count) {
        Some(ScalarValue::Int64(Some(count @ 0..))) => lit(count.unsigned_abs()),
        _ => or_else(cast(count, DataType::UInt64), lit(if_null)),
    }
}

pub(super) fn without_duplicates<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    let mut distinct = Vec::with_capacity(items.len());
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}
