//! How SedonaDB spells Kelir's spatial functions. A function that is not listed never runs there.
//!
//! SedonaDB 0.5.0 has functions of the same names, but computes most of them with the library `tg`, whose
//! answers differ from Kelir's:
//!
//! - `ST_Intersects` rounds, so it misjudges a vertex that almost lies on an edge, and it reads an empty point
//!   in a multipoint as the origin;
//! - `ST_Contains` and its relatives fail on a collection whose parts touch;
//! - `ST_Touches` is wrong for some collections, and `ST_Equals` never returns for some pairs.
//!
//! `ST_Relate`, `ST_Crosses` and `ST_Overlaps` use GEOS, as PostGIS does, so the other predicates are
//! written as their DE-9IM patterns.

use kelir::spatial::FunctionId;

/// `$a` and `$b` stand for the two geometries.
const SPELLINGS: [(FunctionId, &str); 10] = [
    (FunctionId::scalar("ST_Intersects", 2), "NOT ST_Relate($a, $b, 'FF*FF****')"),
    (FunctionId::scalar("ST_Disjoint", 2), "ST_Relate($a, $b, 'FF*FF****')"),
    (FunctionId::scalar("ST_Contains", 2), "ST_Relate($a, $b, 'T*****FF*')"),
    (FunctionId::scalar("ST_Within", 2), "ST_Relate($a, $b, 'T*F**F***')"),
    (
        FunctionId::scalar("ST_Covers", 2),
        "ST_Relate($a, $b, '******FF*') AND NOT ST_Relate($a, $b, 'FF*FF****')",
    ),
    (
        FunctionId::scalar("ST_CoveredBy", 2),
        "ST_Relate($a, $b, '**F**F***') AND NOT ST_Relate($a, $b, 'FF*FF****')",
    ),
    (
        FunctionId::scalar("ST_Touches", 2),
        "ST_Relate($a, $b, 'F********') AND NOT ST_Relate($a, $b, 'FF*FF****')",
    ),
    // The usual pattern starts with `T`, which would make two empty geometries unequal.
    (FunctionId::scalar("ST_Equals", 2), "ST_Relate($a, $b, '**F**FFF*')"),
    (FunctionId::scalar("ST_Crosses", 2), "ST_Crosses($a, $b)"),
    (FunctionId::scalar("ST_Overlaps", 2), "ST_Overlaps($a, $b)"),
];

/// A call of `function` on the geometries `a` and `b`, if SedonaDB has it.
pub(crate) fn call(function: FunctionId, a: &str, b: &str) -> Option<String> {
    let (_, spelling) = SPELLINGS.iter().find(|(known, _)| *known == function)?;
    Some(format!("({})", spelling.replace("$a", a).replace("$b", b)))
}

/// The distance between two points, in the same floating-point operations as Kelir's.
pub(crate) fn point_distance(a: &str, b: &str) -> String {
    let dx = format!("(ST_X({b}) - ST_X({a}))");
    let dy = format!("(ST_Y({b}) - ST_Y({a}))");
    format!("sqrt({dx} * {dx} + {dy} * {dy})")
}
