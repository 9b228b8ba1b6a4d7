//! Sorting and comparing geometry in PostGIS's order, which is along a Hilbert curve and not that of its bytes.
//!
//! ```text
//! Sort: geom   =>   Sort: sort_key(geom, false, 4326)
//!   Scan: t           Scan: t
//! ```
//!
//! Equality needs no key, since the keys of two values are equal only if their bytes are.

use std::mem::take;

use kelir_core::Result;
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::logical::expr::ScalarFunction;
use kelir_core::plugin::logical::{Expr, ExprSchemable, SortExpr, lit};
use kelir_geometry::GeometryType;

use super::Bound;
use super::by_row::require_one_crs;
use super::calls::Calls;
use super::contents::Contents;
use crate::functions::{Kind, SpatialAggregate, named, with_sort_keys};

impl Calls<'_> {
    /// Replaces a bound value by its sort key, if it is geometry, geography or a `box2d`.
    pub fn sort_key(&self, value: &mut Expr, contents: &Contents) -> Result<()> {
        let has_order = matches!(contents, Contents::Geometry(_)) || contents.kind() == Some(Kind::BOX2D);
        if has_order && !value.get_type(self.schema)?.is_nested() {
            let arguments = vec![(take(value).unalias(), contents.clone()), is_geography(contents)];
            (*value, _) = self.complete(named("sort_key(geometry)")?, arguments)?;
        }
        Ok(())
    }

    /// Replaces the geometry in a bound array or record by its sort keys.
    pub fn sort_keys_inside(&self, value: &mut Expr, contents: &Contents) -> Result<()> {
        let mut leaves = Vec::new();
        add_leaves(&value.get_type(self.schema)?, contents, &mut leaves);
        if leaves.iter().any(Option::is_some) {
            require_one_crs(contents, "the order of an array or a record")?;
            *value = with_sort_keys(take(value), &leaves);
        }
        Ok(())
    }

    /// Makes a call of `greatest` or `least` follow PostGIS's order, if its bound arguments are geometry.
    pub fn choose_in_order(&self, call: &mut ScalarFunction, contents: &Contents) -> Result<()> {
        let [first, others @ ..] = &call.args[..] else {
            return Ok(());
        };
        if others.is_empty() || contents.geometry().is_none() || first.get_type(self.schema)?.is_nested() {
            return Ok(());
        }
        require_one_crs(contents, call.func.name())?;
        let is_greatest = (lit(call.func.name() == "greatest"), Contents::Plain);
        // A box is compared as the geometry that holds it.
        let held = match contents {
            Contents::Box(..) => Contents::Geometry(GeometryType::default()),
            other => other.clone(),
        };
        let mut chosen = first.clone();
        for other in others {
            let arguments = vec![
                (chosen, held.clone()),
                (other.clone(), held.clone()),
                is_greatest.clone(),
                is_geography(contents),
            ];
            (chosen, _) = self.complete(named("extreme(geometry)")?, arguments)?;
        }
        if let Expr::ScalarFunction(chosen) = chosen {
            *call = chosen;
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
            // With DISTINCT, the keys of other aggregates must be among their arguments.
            Expr::AggregateFunction(call)
                if !call.params.distinct || call.func.inner().is::<SpatialAggregate>() =>
            {
                (
                    call.params.args.len() + usize::from(call.params.filter.is_some()),
                    &mut call.params.order_by,
                )
            }
            Expr::WindowFunction(call) => {
                (call.params.args.len() + call.params.partition_by.len(), &mut call.params.order_by)
            }
            _ => return Ok(()),
        };
        self.sort_keys(order_by, operands.iter().skip(before))
    }
}

/// The argument that tells a key's function whether its value is geography.
fn is_geography(contents: &Contents) -> Bound {
    (lit(contents.kind() == Some(Kind::Geography)), Contents::Plain)
}

/// Adds an entry for each binary type in `data_type`, as [`with_sort_keys`] takes them.
fn add_leaves(data_type: &DataType, contents: &Contents, leaves: &mut Vec<Option<GeometryType>>) {
    match data_type {
        DataType::List(item) => add_leaves(item.data_type(), contents, leaves),
        DataType::Struct(fields) => {
            let contents = contents.fitted_to(data_type);
            for (position, field) in fields.iter().enumerate() {
                add_leaves(field.data_type(), &contents.field(position), leaves);
            }
        }
        binary if binary.is_binary() => leaves.push(contents.geometry().cloned()),
        _ => {}
    }
}
