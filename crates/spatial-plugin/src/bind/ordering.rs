//! Sorting and comparing geometry in PostGIS's order, which is along a Hilbert curve and not that of its bytes.
//!
//! ```text
//! Sort: geom   =>   Sort: sort_key(geom, 4326)
//!   Scan: t           Scan: t
//! ```
//!
//! Equality needs no key, since the keys of two values are equal only if their bytes are.

use std::mem::take;

use kelir_core::Result;
use kelir_core::plugin::logical::{Expr, ExprSchemable, SortExpr};

use super::calls::Calls;
use super::contents::Contents;
use crate::functions::{Kind, named};

impl Calls<'_> {
    /// Replaces a bound value by its sort key, if it is geometry.
    pub fn sort_key(&self, value: &mut Expr, contents: &Contents) -> Result<()> {
        if contents.kind() == Some(Kind::Geometry) && !value.get_type(self.schema)?.is_nested() {
            let argument = (take(value).unalias(), contents.clone());
            (*value, _) = self.complete(named("sort_key(geometry)")?, vec![argument])?;
        }
        Ok(())
    }

    pub fn sort_keys<'c>(
        &self,
        order_by: &mut [SortExpr],
        contents: impl IntoIterator<Item = &'c Contents>,
    ) -> Result<()> {
        order_by.iter_mut().zip(contents).try_for_each(|(key, own)| self.sort_key(&mut key.expr, own))
    }

    /// Applies [`Self::sort_key`] to the `ORDER BY` of an aggregate or a window function. `operands` has the contents
    /// of each child of `call`.
    pub fn order_within(&self, call: &mut Expr, operands: &[Contents]) -> Result<()> {
        let (before, order_by) = match call {
            // With DISTINCT, the keys must be among the arguments.
            Expr::AggregateFunction(call) if !call.params.distinct => (
                call.params.args.len() + usize::from(call.params.filter.is_some()),
                &mut call.params.order_by,
            ),
            Expr::WindowFunction(call) => {
                (call.params.args.len() + call.params.partition_by.len(), &mut call.params.order_by)
            }
            _ => return Ok(()),
        };
        self.sort_keys(order_by, operands.iter().skip(before))
    }
}
