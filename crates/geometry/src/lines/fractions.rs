//! Points and stretches of a line, by fractions of its length.

use super::{
    as_line, check_vertex_count, collect_pieces, interpolate, line_or_point, push_distinct, refuse,
    wrong_kind,
};
use crate::{Body, Kind, Result, Vertex};

fn check_fraction(fraction: f64) -> Result<()> {
    if (0.0..=1.0).contains(&fraction) {
        return Ok(());
    }
    refuse(format!("a fraction of the line must be from 0 to 1, but is {fraction}"))
}

/// The point at `fraction` of a line's length, and if `repeat` at each multiple of it. One point is a `Point`,
/// and several are a `MultiPoint`.
pub fn interpolate_points(body: &Body, fraction: f64, repeat: bool) -> Result<Body> {
    check_fraction(fraction)?;
    let line = as_line(body)?;
    let count = (1.0 / fraction).floor();
    if !repeat || fraction == 0.0 || count == 1.0 || line.is_empty() {
        return body.interpolate(fraction);
    }
    check_vertex_count(count)?;
    let count = count as usize;
    let step = fraction * body.length();
    let mut points = Vec::with_capacity(count);
    let mut start = 0.0;
    for ends in line.windows(2) {
        let length = ends[0].xy().distance(ends[1].xy());
        while points.len() < count {
            let along = step * (points.len() + 1) as f64 - start;
            if along >= length {
                break;
            }
            points.push(Body::Point(Some(interpolate(ends[0], ends[1], along / length))));
        }
        start += length;
    }
    points.resize(count, Body::Point(line.last().copied()));
    Ok(Body::Multi(Kind::MultiPoint, points))
}

/// The stretch between two fractions of the length, which is a point if they are equal. The lines of a
/// `MultiLineString` count as one, in their order. `None` if it is empty.
pub fn substring(body: &Body, from: f64, to: f64) -> Result<Option<Body>> {
    check_fraction(from)?;
    check_fraction(to)?;
    if from > to {
        return refuse(format!("the start, {from}, is after the end, {to}"));
    }
    let total = body.length();
    match body {
        Body::Line(_) | Body::Multi(Kind::MultiLineString, _) if body.is_empty() => Ok(None),
        Body::Line(line) => Ok(Some(stretch(line, from * total, to * total))),
        Body::Multi(Kind::MultiLineString, members) => {
            let mut pieces = Vec::new();
            let mut travelled = 0.0;
            for member in members.iter().filter(|member| !member.is_empty()) {
                let length = member.length();
                let start = travelled / total;
                travelled += length;
                let end = travelled / total;
                if from > end || to < start {
                    continue;
                }
                let own_from = if from > start { (from - start) / (end - start) } else { 0.0 };
                let own_to = if to < end { (to - start) / (end - start) } else { 1.0 };
                pieces.push(stretch(as_line(member)?, own_from * length, own_to * length));
            }
            Ok(Some(collect_pieces(pieces)))
        }
        other => wrong_kind("a LineString or a MultiLineString", other),
    }
}

/// The stretch between two distances along a line that is not empty.
fn stretch(line: &[Vertex], from: f64, to: f64) -> Body {
    let mut kept = Vec::new();
    let mut end = 0.0;
    for ends in line.windows(2) {
        let start = end;
        let length = ends[0].xy().distance(ends[1].xy());
        end += length;
        let at = |distance: f64| {
            if distance >= end { ends[1] } else { interpolate(ends[0], ends[1], (distance - start) / length) }
        };
        if kept.is_empty() {
            if from <= end {
                kept.push(at(from));
            }
            if from >= end {
                continue;
            }
        }
        push_distinct(&mut kept, at(to));
        if to <= end {
            break;
        }
    }
    if kept.is_empty() { Body::Point(line.last().copied()) } else { line_or_point(kept) }
}
