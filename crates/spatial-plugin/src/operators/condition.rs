//! The conditions that an index can answer, however they are spelt.

use std::fmt;

use kelir_core::Expr;
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::{BinaryExpr, Operator};
use kelir_geometry::join::Condition;
use kelir_geometry::{Geometry, Metric, Predicate};

use crate::bind::number;
use crate::functions::{Role, bound_call};

#[derive(Debug, Clone)]
pub(crate) enum Relation {
    Holds(Predicate),
    Near {
        metric: Metric,
        strict: bool,
        limit: Expr,
    },
    /// `b` is one of the `k` nearest to `a`.
    Nearest {
        metric: Metric,
        k: usize,
        limit: f64,
    },
}

impl Relation {
    /// The same for the kernels, which take a distance from each row.
    pub fn condition(&self) -> Condition {
        match *self {
            Relation::Holds(predicate) => Condition::Holds(predicate),
            Relation::Near { metric, strict, .. } => Condition::Near { metric, strict },
            Relation::Nearest { metric, k, limit } => Condition::Nearest { metric, k, limit },
        }
    }
}

/// A relation from one geometry to another.
#[derive(Debug, Clone)]
pub(crate) struct SpatialTest {
    pub a: Expr,
    pub b: Expr,
    pub relation: Relation,
}

impl SpatialTest {
    pub fn of(condition: &Expr) -> Option<Self> {
        let test = |arguments: &[Expr], relation| {
            Some(Self { a: arguments[0].clone(), b: arguments[1].clone(), relation })
        };
        match condition {
            _ if condition.is_volatile() => None,
            Expr::Not(negated) => {
                match bound_call(negated).map(|(function, arguments)| (function.role, arguments))? {
                    (Role::Predicate(Predicate::Intersects), arguments) => {
                        test(arguments, Relation::Holds(Predicate::Disjoint))
                    }
                    (Role::Predicate(Predicate::Disjoint), arguments) => {
                        test(arguments, Relation::Holds(Predicate::Intersects))
                    }
                    _ => None,
                }
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let (distance, limit) = match op {
                    Operator::Lt | Operator::LtEq => (left, right),
                    Operator::Gt | Operator::GtEq => (right, left),
                    _ => return None,
                };
                let (function, arguments) = bound_call(distance)?;
                let Role::Distance(metric) = function.role else {
                    return None;
                };
                test(
                    arguments,
                    Relation::Near {
                        metric,
                        strict: matches!(op, Operator::Lt | Operator::Gt),
                        limit: (**limit).clone(),
                    },
                )
            }
            call => match bound_call(call).map(|(function, arguments)| (function.role, arguments))? {
                (Role::Predicate(predicate), arguments) => test(arguments, Relation::Holds(predicate)),
                (Role::WithinDistance(metric), arguments @ [_, _, limit]) => {
                    test(arguments, Relation::Near { metric, strict: false, limit: limit.clone() })
                }
                (Role::Nearest, arguments @ [_, _, k, on_sphere, limit]) => {
                    let metric =
                        if *on_sphere.as_literal()? == true.into() { Metric::Sphere } else { Metric::Planar };
                    test(
                        arguments,
                        Relation::Nearest { metric, k: number(k)? as usize, limit: number(limit)? },
                    )
                }
                _ => None,
            },
        }
    }

    /// The same test from `b` to `a`. Not for [`Relation::Nearest`].
    pub fn swapped(self) -> Self {
        let relation = match self.relation {
            Relation::Holds(predicate) => Relation::Holds(predicate.converse()),
            symmetric => symmetric,
        };
        Self { a: self.b, b: self.a, relation }
    }

    pub fn is_nearest(&self) -> bool {
        matches!(self.relation, Relation::Nearest { .. })
    }

    pub fn metric(&self) -> Metric {
        match self.relation {
            Relation::Holds(_) => Metric::Planar,
            Relation::Near { metric, .. } | Relation::Nearest { metric, .. } => metric,
        }
    }

    /// Whether it holds only where boxes meet. Two empty geometries are equal, and have no box.
    pub fn needs_boxes_to_meet(&self) -> bool {
        !matches!(self.relation, Relation::Holds(Predicate::Disjoint | Predicate::Equals))
    }

    /// Whether boxes can rule pairs out. For `Disjoint` they only rule them in.
    pub fn is_selective(&self) -> bool {
        !matches!(self.relation, Relation::Holds(Predicate::Disjoint))
    }
}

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
