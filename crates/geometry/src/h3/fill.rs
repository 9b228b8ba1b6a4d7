//! The cells whose centres lie in a polygon.
//!
//! The search descends from the coarsest cells. It drops a cell whose descendants all lie outside, and takes
//! one whose descendants all lie inside, so only cells near the boundary are tested.

use h3o::{CellIndex, Resolution};

use super::{check_count, descendants, invalid, position};
use crate::primitives::segment::Segment;
use crate::shape::Location;
use crate::{Body, Bounds, Geometry, Result, Shape, Vertex, Xy};

/// How far the centre of a descendant can be from that of a cell, in average edge lengths of the cell's
/// resolution. The steps from parent to child add up to 1.06 edges, and the longest edge is under 1.2 averages.
const MAX_DESCENDANT_DISTANCE: f64 = 1.5;

/// What is added to a longitude to find it in a polygon that reaches beyond the antimeridian.
const TURNS: [f64; 3] = [0.0, 360.0, -360.0];

/// The cells whose centres lie in the polygons of `area`, whose edges are straight in longitude and latitude.
///
/// As in the H3 library, an edge that spans more than 180 degrees of longitude crosses the antimeridian.
pub fn cells_in(area: &Body, resolution: Resolution) -> Result<Vec<CellIndex>> {
    let mut cells = Vec::new();
    for part in area.primitives().into_iter().filter(|part| !part.is_empty()) {
        let Body::Polygon(rings) = part else {
            return Err(invalid(format!("it takes polygons, not a {}", part.kind().name())));
        };
        cells.extend(fill(&unwrapped(rings)?, resolution)?);
        check_count(cells.len() as u64)?;
    }
    Ok(cells)
}

/// The polygon, with longitudes from 0 to 360 if it crosses the antimeridian.
fn unwrapped(rings: &[Vec<Vertex>]) -> Result<Shape> {
    if !rings.iter().flatten().all(|vertex| vertex.x.abs() <= 360.0 && vertex.y.abs() <= 360.0) {
        return Err(invalid("the coordinates must be longitude and latitude"));
    }
    let crosses = rings[0].windows(2).any(|edge| (edge[0].x - edge[1].x).abs() > 180.0);
    let polygon = Geometry::flat(Body::Polygon(rings.to_vec())).map_vertices(|mut vertex| {
        if crosses && vertex.x < 0.0 {
            vertex.x += 360.0;
        }
        vertex
    });
    Shape::from_wkb(&polygon.to_wkb())
}

fn fill(polygon: &Shape, resolution: Resolution) -> Result<Vec<CellIndex>> {
    let mut inside = Vec::new();
    let mut inside_count = 0;
    let mut undecided = Vec::from_iter(CellIndex::base_cells());
    for finer in Resolution::range(Resolution::Zero, resolution).skip(1) {
        for cell in std::mem::take(&mut undecided) {
            match locate_descendants(polygon, cell) {
                Location::Exterior => {}
                Location::Boundary => undecided.extend(cell.children(finer)),
                Location::Interior => {
                    inside.push(cell);
                    inside_count += cell.children_count(resolution);
                }
            }
            check_count(inside_count + undecided.len() as u64)?;
        }
    }
    for cell in undecided {
        let Xy { x, y } = position(cell.into());
        if TURNS.iter().any(|turn| polygon.locate(Xy::new(x + turn, y)) != Location::Exterior) {
            inside.push(cell);
        }
    }
    descendants(&inside, resolution)
}

/// Where the centres of all descendants of `cell` lie, or `Boundary` if they may lie on both sides.
fn locate_descendants(polygon: &Shape, cell: CellIndex) -> Location {
    let centre = position(cell.into());
    let radius = MAX_DESCENDANT_DISTANCE * cell.resolution().edge_length_rads();
    let half_height = radius.to_degrees();
    let half_width = if centre.y.abs() + half_height < 90.0 {
        (radius.sin() / centre.y.to_radians().cos()).min(1.0).asin().to_degrees()
    } else {
        180.0
    };
    for turn in TURNS {
        let window = Bounds::at(Xy::new(centre.x + turn, centre.y)).expanded(half_width, half_height);
        if !polygon.bounds().intersects(&window) {
            continue;
        }
        // Locating first lets the polygon build its index once it is searched often.
        let location = polygon.locate(window.centre());
        if polygon.any_edge_in(&window, |edge| line_meets(edge, &window)) {
            return Location::Boundary;
        }
        if location != Location::Exterior {
            return location;
        }
    }
    Location::Exterior
}

/// Whether the line through `edge` meets `window`. The box of a long diagonal edge holds many windows that it misses.
fn line_meets(edge: &Segment, window: &Bounds) -> bool {
    let dx = edge.b.x - edge.a.x;
    let dy = edge.b.y - edge.a.y;
    let centre = window.centre();
    let offset = dx * (centre.y - edge.a.y) - dy * (centre.x - edge.a.x);
    2.0 * offset.abs() <= dx.abs() * window.height() + dy.abs() * window.width()
}
