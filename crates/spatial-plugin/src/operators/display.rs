//! How `explain` shows the expressions of a spatial operator.

use std::fmt;

use kelir_core::Expr;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::BinaryExpr;
use kelir_geometry::Geometry;

use super::{LateralNearest, SpatialCondition, SpatialRelation};
use crate::functions::{Role, bound_call, find};

/// Shows an expression with its geometry constants as WKT, cut short.
pub(super) struct Readable<'a>(pub &'a Expr);

impl fmt::Display for Readable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(SpatialCondition { a, b, relation: SpatialRelation::LateralNearest(lateral) }) =
            LateralNearest::condition_in(self.0)
        {
            return show_lateral(&a, &b, &lateral, f);
        }
        if let Some((function, [a, b])) = bound_call(self.0)
            && let Some(symbol) = function.operator
        {
            return write!(f, "{} {symbol} {}", Readable(a), Readable(b));
        }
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

/// As the clauses of the subquery.
fn show_lateral(a: &Expr, b: &Expr, lateral: &LateralNearest, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str("(")?;
    if let Some(filter) = &lateral.filter {
        write!(f, "WHERE {} ", Readable(filter))?;
    }
    let distance = find(Role::Distance(lateral.metric)).map_or("distance", |function| function.name);
    write!(f, "ORDER BY {distance}({}, {})", Readable(a), Readable(b))?;
    for key in &lateral.then_by {
        write!(f, ", {}{}", Readable(&key.expr), if key.asc { "" } else { " DESC" })?;
    }
    if lateral.skip > 0 {
        write!(f, " OFFSET {}", lateral.skip)?;
    }
    write!(f, " LIMIT {})", lateral.k)
}
