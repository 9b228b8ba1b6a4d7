//! Linear referencing by the M ordinate.

use super::{as_line, interpolate, multi_kind, push_distinct, refuse, wrong_kind};
use crate::model::checked_ring;
use crate::{Body, Dims, Geometry, Kind, Result, Vertex, Xy};

pub(super) fn check_has_m(geometry: &Geometry) -> Result<()> {
    if geometry.dims.m { Ok(()) } else { refuse("it needs a geometry with M") }
}

/// Sets M to run from `start` to `end` in proportion to the length.
pub fn add_measure(geometry: &Geometry, start: f64, end: f64) -> Result<Geometry> {
    let body = match &geometry.body {
        Body::Multi(Kind::MultiLineString, members) => {
            let total = geometry.body.length();
            let at = |travelled: f64| start + (end - start) * travelled / total;
            let mut travelled = 0.0;
            let mut lines = Vec::with_capacity(members.len());
            for member in members {
                let first = at(travelled);
                travelled += member.length();
                lines.push(measured(member, first, at(travelled))?);
            }
            Body::Multi(Kind::MultiLineString, lines)
        }
        line @ Body::Line(_) => measured(line, start, end)?,
        other => return wrong_kind("a LineString or a MultiLineString", other),
    };
    Ok(Geometry { dims: Dims { m: true, ..geometry.dims }, body })
}

fn measured(body: &Body, start: f64, end: f64) -> Result<Body> {
    let line = as_line(body)?;
    let length = body.length();
    let mut travelled = 0.0;
    let mut vertices = Vec::with_capacity(line.len());
    for (i, vertex) in line.iter().enumerate() {
        travelled += line[i.saturating_sub(1)].xy().distance(vertex.xy());
        // A line of no length spreads the measures evenly over its vertices.
        let fraction =
            if length > 0.0 { travelled / length } else { i as f64 / (line.len() - 1).max(1) as f64 };
        vertices.push(Vertex { m: start + (end - start) * fraction, ..*vertex });
    }
    Ok(Body::Line(vertices))
}

/// The M at the position on a line that is nearest to `point`.
pub fn measure_at(line: &Geometry, point: Xy) -> Result<f64> {
    check_has_m(line)?;
    if let Some(fraction) = line.body.locate_along(point)?
        && let Body::Point(Some(nearest)) = line.body.interpolate(fraction)?
    {
        return Ok(nearest.m);
    }
    refuse("the line is empty")
}

/// The `MultiPoint` of the positions whose M is `measure`. Those on lines are moved `offset` to the left.
pub fn locate_along(geometry: &Geometry, measure: f64, offset: f64) -> Result<Geometry> {
    check_has_m(geometry)?;
    let paths = geometry.body.paths();
    let found: Vec<Vertex> = match multi_kind(&geometry.body) {
        Kind::MultiPoint => paths.into_iter().flatten().filter(|point| point.m == measure).copied().collect(),
        Kind::MultiLineString => paths.into_iter().flat_map(|line| on_line(line, measure, offset)).collect(),
        _ => return wrong_kind("points or lines", &geometry.body),
    };
    let points = found.into_iter().map(|vertex| Body::Point(Some(vertex))).collect();
    Ok(geometry.with_body(Body::Multi(Kind::MultiPoint, points)))
}

fn on_line(line: &[Vertex], measure: f64, offset: f64) -> Vec<Vertex> {
    let mut found = Vec::new();
    for ends in line.windows(2) {
        let a = ends[0];
        let b = ends[1];
        if !(a.m.min(b.m)..=a.m.max(b.m)).contains(&measure) {
            continue;
        }
        // An edge that has the measure all along gives its middle.
        let fraction = if a.m == b.m { 0.5 } else { (measure - a.m) / (b.m - a.m) };
        let mut vertex = Vertex { m: measure, ..interpolate(a, b, fraction) };
        if a != b {
            let (sin, cos) = (b.y - a.y).atan2(b.x - a.x).sin_cos();
            vertex.x -= sin * offset;
            vertex.y += cos * offset;
        }
        push_distinct(&mut found, vertex);
    }
    found
}

/// Keeps the vertices whose M is from `min` to `max`, and M itself if `keep_m`. A line or ring with too few
/// vertices left is dropped. It is an error if a ring would be left open.
pub fn filter_by_measure(geometry: &Geometry, min: f64, max: f64, keep_m: bool) -> Result<Geometry> {
    if min > max {
        return refuse("the least M is greater than the greatest");
    }
    if !geometry.dims.m {
        return Ok(geometry.clone());
    }
    let body = filtered(&geometry.body, &|vertex| (min..=max).contains(&vertex.m))?;
    let kept = Geometry { dims: Dims { m: keep_m, ..geometry.dims }, body };
    Ok(if keep_m { kept } else { kept.map_vertices(|vertex| Vertex { m: 0.0, ..vertex }) })
}

fn filtered(body: &Body, is_kept: &impl Fn(&Vertex) -> bool) -> Result<Body> {
    let filter = |path: &[Vertex]| -> Vec<Vertex> { path.iter().copied().filter(is_kept).collect() };
    Ok(match body {
        Body::Point(point) => Body::Point(point.filter(is_kept)),
        Body::Line(line) => {
            let kept = filter(line);
            Body::Line(if kept.len() < 2 { Vec::new() } else { kept })
        }
        Body::Polygon(rings) => {
            let mut kept = Vec::new();
            for ring in rings.iter().map(|ring| filter(ring)) {
                if ring.len() >= 4 {
                    kept.push(checked_ring(ring)?);
                } else if kept.is_empty() {
                    break;
                }
            }
            Body::Polygon(kept)
        }
        Body::Multi(kind, members) => {
            let mut kept = Vec::new();
            for member in members {
                let member = filtered(member, is_kept)?;
                if !member.is_empty() || matches!(member, Body::Multi(..)) {
                    kept.push(member);
                }
            }
            Body::Multi(*kind, kept)
        }
    })
}
