//! How `explain` shows the expressions of a spatial operator.

use std::fmt;

use kelir_core::Expr;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::BinaryExpr;
use kelir_geometry::Geometry;

use crate::functions::bound_call;

/// Shows an expression with its geometry constants as WKT, cut short.
pub(super) struct Readable<'a>(pub &'a Expr);

impl fmt::Display for Readable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((function, arguments)) = bound_call(self.0) {
            let shown: Vec<_> = arguments.iter().map(|argument| Readable(argument).to_string()).collect();
            return write!(f, "{}({})", function.name, shown.join(", "));
        }
        match self.0 {
            Expr::Literal(ScalarValue::BinaryView(Some(wkb)), _)
                if let Ok(geometry) = Geometry::from_wkb(wkb) =>
            {
                let wkt = geometry.to_string();
                write!(f, "'{wkt:.32}{}'", if wkt.len() > 32 { "…" } else { "" })
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right })
                if bound_call(left).or(bound_call(right)).is_some() =>
            {
                write!(f, "{} {op} {}", Readable(left), Readable(right))
            }
            other => other.human_display().fmt(f),
        }
    }
}
