//! The direction in which one line crosses another.

use std::ops::ControlFlow;

use super::{as_line, prepare, segments};
use crate::primitives::segment::{Segment, orientation};
use crate::{Body, Result};

/// How `second` crosses `first`, in PostGIS's code, which is negative for left and positive for right.
///
/// | Code | Meaning |
/// |---|---|
/// | ±1 | One crossing, to that side. |
/// | ±2 | Several crossings, which end on that side. |
/// | ±3 | Several crossings, which end where they began. The first is to that side. |
/// | 0 | Anything else. |
pub fn crossing_direction(first: &Body, second: &Body) -> Result<i32> {
    as_line(first)?;
    let shape = prepare(first)?;
    let mut count = 0_u64;
    let mut balance = 0_i64;
    let mut earliest: Option<(usize, u32, i32)> = None;
    for (i, segment) in segments(as_line(second)?).enumerate() {
        let _ = shape.edges_in(&segment.bounds(), |edge| {
            if let Some(side) = side_crossed_to(&edge.segment, &segment) {
                count += 1;
                balance += i64::from(side);
                let crossing = (i, edge.start, side);
                earliest = Some(earliest.map_or(crossing, |known| known.min(crossing)));
            }
            ControlFlow::Continue(())
        });
    }
    Ok(match (earliest, balance) {
        (Some((_, _, side)), _) if count == 1 => side,
        (Some((_, _, side)), 0) => 3 * side,
        (_, -1) => -2,
        (_, 1) => 2,
        _ => 0,
    })
}

/// -1 if `crossing` passes to the left of `edge`, and 1 if to the right. A segment excludes its end, so that a
/// crossing at a vertex counts once.
fn side_crossed_to(edge: &Segment, crossing: &Segment) -> Option<i32> {
    let passes = |segment: &Segment, line: &Segment| {
        let end = orientation(line.a, line.b, segment.b);
        end != 0 && end != orientation(line.a, line.b, segment.a)
    };
    (passes(crossing, edge) && passes(edge, crossing)).then(|| -orientation(edge.a, edge.b, crossing.b))
}
