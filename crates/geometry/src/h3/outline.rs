//! The polygon of a cell, and that of a set of cells.

use std::collections::{BTreeSet, HashSet};

use h3o::{CellIndex, DirectedEdgeIndex};

use super::{invalid, position};
use crate::{Body, Geometry, Kind, Result, Vertex, Xy};

/// The polygon of a cell, anticlockwise.
///
/// A cell on the antimeridian is cut there into a multipolygon. A cell around a pole runs along the
/// antimeridian to that pole and back.
pub fn boundary(cell: CellIndex) -> Geometry {
    let corners = Vec::from_iter(cell.boundary().iter().copied().map(position));
    let crossings = edges(&corners).filter(crosses_antimeridian).count();
    let mut ring = Vec::new();
    for edge @ (from, to) in edges(&corners) {
        ring.push(from);
        if !crosses_antimeridian(&edge) {
            continue;
        }
        let side = 180_f64.copysign(from.x);
        let latitude = latitude_at_antimeridian(from, to);
        ring.push(Xy::new(side, latitude));
        if crossings == 1 {
            let pole = 90_f64.copysign(latitude);
            ring.extend([Xy::new(side, pole), Xy::new(-side, pole)]);
        }
        ring.push(Xy::new(-side, latitude));
    }
    if crossings < 2 {
        return Geometry::flat(Body::Polygon(vec![closed(&ring)]));
    }
    let (west, east): (Vec<Xy>, Vec<Xy>) = ring.into_iter().partition(|corner| corner.x < 0.0);
    let halves = [west, east].map(|half| Body::Polygon(vec![closed(&half)]));
    Geometry::flat(Body::Multi(Kind::MultiPolygon, halves.into()))
}

/// The union of cells of one resolution: a polygon if they are connected, and otherwise a multipolygon.
///
/// Fails if the union meets the antimeridian.
pub fn outline(cells: &[CellIndex]) -> Result<Geometry> {
    if cells.windows(2).any(|pair| pair[0].resolution() != pair[1].resolution()) {
        return Err(invalid("the cells must have one resolution: use h3_uncompact_cells"));
    }
    let all: HashSet<CellIndex> = cells.iter().copied().collect();
    let mut unvisited = all.clone();
    let mut polygons = Vec::new();
    for &start in cells {
        if !unvisited.remove(&start) {
            continue;
        }
        // A flood fill finds the edges between one connected part and the outside.
        let mut border = BTreeSet::new();
        let mut open = vec![start];
        while let Some(cell) = open.pop() {
            for edge in cell.edges() {
                let neighbour = edge.destination();
                if !all.contains(&neighbour) {
                    border.insert(edge);
                } else if unvisited.remove(&neighbour) {
                    open.push(neighbour);
                }
            }
        }
        polygons.push(polygon(border, &all)?);
    }
    Ok(Geometry::flat(if polygons.len() == 1 {
        polygons.remove(0)
    } else {
        Body::Multi(Kind::MultiPolygon, polygons)
    }))
}

/// Chains the `border` of one connected part of `cells` into rings.
fn polygon(mut border: BTreeSet<DirectedEdgeIndex>, cells: &HashSet<CellIndex>) -> Result<Body> {
    let on_antimeridian = || invalid("the cells meet the antimeridian: use ST_Union of their boundaries");
    let mut shell = None;
    let mut holes = Vec::new();
    while let Some(&first) = border.first() {
        let mut ring: Vec<Xy> = Vec::new();
        let mut next = Some(first);
        while let Some(edge) = next.filter(|edge| border.remove(edge)) {
            ring.extend(edge.boundary().iter().copied().map(position));
            ring.pop();
            next = following(edge, cells);
        }
        if edges(&ring).any(|edge| crosses_antimeridian(&edge)) {
            return Err(on_antimeridian());
        }
        // The cells lie to the left of each edge, so only the shell runs anticlockwise.
        let twice_area: f64 = edges(&ring).map(|(a, b)| (a.x - b.x) * (a.y + b.y - 2.0 * ring[0].y)).sum();
        if twice_area > 0.0 {
            shell = Some(closed(&ring));
        } else {
            holes.push(closed(&ring));
        }
    }
    let mut rings = vec![shell.ok_or_else(on_antimeridian)?];
    rings.append(&mut holes);
    Ok(Body::Polygon(rings))
}

/// The border edge that starts where `edge` ends. Three cells meet there: its own two, and one ahead.
fn following(edge: DirectedEdgeIndex, cells: &HashSet<CellIndex>) -> Option<DirectedEdgeIndex> {
    let end = *edge.boundary().last()?;
    let gaps = edge.origin().edges().map(|own| (own.boundary()[0].distance_rads(end), own));
    let (_, turn) = gaps.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let ahead = turn.destination();
    if cells.contains(&ahead) { ahead.edge(edge.destination()) } else { Some(turn) }
}

/// The edges of a ring whose first corner is not repeated.
fn edges(corners: &[Xy]) -> impl Iterator<Item = (Xy, Xy)> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}

fn closed(corners: &[Xy]) -> Vec<Vertex> {
    corners.iter().chain(corners.first()).copied().map(Vertex::from).collect()
}

fn crosses_antimeridian((from, to): &(Xy, Xy)) -> bool {
    (from.x - to.x).abs() > 180.0
}

/// Where the great circle through two positions meets the antimeridian.
fn latitude_at_antimeridian(a: Xy, b: Xy) -> f64 {
    let sin = |degrees: f64| degrees.to_radians().sin();
    let tan = |degrees: f64| degrees.to_radians().tan();
    ((tan(b.y) * sin(a.x) - tan(a.y) * sin(b.x)) / sin(b.x - a.x)).atan().to_degrees()
}
