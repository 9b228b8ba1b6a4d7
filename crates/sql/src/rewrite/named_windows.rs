//! Inlines named windows. DataFusion finds them only in the select list, and ignores `w` in `OVER (w ORDER BY …)`.
//!
//! ```text
//! sum(x) OVER (w ORDER BY b) … WINDOW w AS (PARTITION BY a)    =>    sum(x) OVER (PARTITION BY a ORDER BY b)
//! ```
//!
//! The names of a `SELECT` do not reach into its subqueries.

use std::collections::HashMap;
use std::mem;

use sqlparser::ast::{Expr, Ident, NamedWindowExpr, OrderByExpr, Select, WindowSpec, WindowType};

use super::selects::{normalized, rewrite_own_expressions};
use crate::{Error, Result};

#[derive(Default)]
struct NamedWindows(HashMap<String, WindowSpec>);

impl NamedWindows {
    fn get(&self, name: &Ident) -> Result<WindowSpec> {
        self.0
            .get(&normalized(name))
            .cloned()
            .ok_or_else(|| Error::Query(format!("there is no window {name}")))
    }

    fn expand(&self, own: WindowSpec) -> Result<WindowSpec> {
        let Some(name) = &own.window_name else { return Ok(own) };
        let base = self.get(name)?;
        let orders_twice = !base.order_by.is_empty() && !own.order_by.is_empty();
        if !own.partition_by.is_empty() || orders_twice || base.window_frame.is_some() {
            return Err(Error::Query(format!(
                "a window can only add an order or a frame to {name}, and only if that has no frame: write it in full"
            )));
        }
        Ok(WindowSpec {
            order_by: [base.order_by, own.order_by].concat(),
            window_frame: own.window_frame,
            ..base
        })
    }
}

pub(super) fn inline(select: &mut Select, order: &mut [OrderByExpr]) -> Result<()> {
    let mut named = NamedWindows::default();
    for definition in mem::take(&mut select.named_window) {
        let window = match definition.1 {
            NamedWindowExpr::NamedWindow(other) => named.get(&other)?,
            NamedWindowExpr::WindowSpec(own) => named.expand(own)?,
        };
        if named.0.insert(normalized(&definition.0), window).is_some() {
            return Err(Error::Query(format!("the window {} is defined twice", definition.0)));
        }
    }
    let mut inline = |expr: &mut Expr| {
        if let Expr::Function(call) = expr
            && let Some(window) = call.over.take()
        {
            call.over = Some(WindowType::WindowSpec(match window {
                WindowType::NamedWindow(name) => named.get(&name)?,
                WindowType::WindowSpec(own) => named.expand(own)?,
            }));
        }
        Ok(())
    };
    rewrite_own_expressions(select, &mut inline)?;
    order.iter_mut().try_for_each(|key| rewrite_own_expressions(key, &mut inline))
}
