//! Continuing a line beyond its end.

use super::{as_line, interpolate, refuse};
use crate::{Body, Result, Vertex};

/// The vertex `distance` beyond `to` on the way from `from`, with Z and M extrapolated. `to` if the two
/// coincide.
pub fn project_beyond(from: Vertex, to: Vertex, distance: f64) -> Vertex {
    let length = from.xy().distance(to.xy());
    if length == 0.0 { to } else { interpolate(to, from, -distance / length) }
}

/// Adds a vertex `forward` beyond a line's end and one `backward` before its start, where that distance is
/// not 0. `None` if the line is empty.
pub fn extend(body: &Body, forward: f64, backward: f64) -> Result<Option<Body>> {
    let line = as_line(body)?;
    let (Some(first), Some(last)) = (line.first(), line.last()) else {
        return Ok(None);
    };
    if forward < 0.0 || backward < 0.0 {
        return refuse("the distances must not be negative");
    }
    let mut extended = Vec::with_capacity(line.len() + 2);
    if backward > 0.0
        && let Some(next) = line.iter().find(|vertex| vertex.xy() != first.xy())
    {
        check_direction(line.iter())?;
        extended.push(project_beyond(*next, *first, backward));
    }
    extended.extend(line);
    if forward > 0.0
        && let Some(previous) = line.iter().rfind(|vertex| vertex.xy() != last.xy())
    {
        check_direction(line.iter().rev())?;
        extended.push(project_beyond(*previous, *last, forward));
    }
    Ok(Some(Body::Line(extended)))
}

/// Fails if the first edge from an end of the line changes only Z or M. PostGIS gives NaN there.
fn check_direction<'a>(mut from_end: impl Iterator<Item = &'a Vertex>) -> Result<()> {
    if let Some(end) = from_end.next()
        && from_end.find(|vertex| *vertex != end).is_some_and(|next| next.xy() == end.xy())
    {
        return refuse("the edge at this end changes only Z or M, and so gives no direction");
    }
    Ok(())
}
