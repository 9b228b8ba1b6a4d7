//! Buffer and intersection. As in PostGIS, the vertices are projected to a plane, where GEOS computes with
//! straight edges, and those of the result are projected back.

use super::geocentric::GeocentricBox;
use super::projection::Projection;
use super::refuse;
use crate::{Geometry, Result, Vertex, Xy, geos};

/// The area within `radius` metres, in a `style` as for [`geos::styled_buffer`].
pub fn buffer(geography: Geometry, radius: f64, style: &str) -> Result<Geometry> {
    if geography.body.is_empty() {
        return geos::styled_buffer(&geography, radius, style);
    }
    let projection = Projection::best_for(&GeocentricBox::around(&[&geography.body])?);
    let projected = convert(geography, |position| projection.project(position))?;
    convert(geos::styled_buffer(&projected, radius, style)?, |position| projection.unproject(position))
}

/// The points in both. `None` if both are empty, since there is then no place to choose a projection by.
pub fn intersection(a: Geometry, b: Geometry) -> Result<Option<Geometry>> {
    match (a.body.is_empty(), b.body.is_empty()) {
        (true, true) => return Ok(None),
        (true, false) => return Ok(Some(a)),
        (false, true) => return Ok(Some(b)),
        (false, false) => {}
    }
    let projection = Projection::best_for(&GeocentricBox::around(&[&a.body, &b.body])?);
    let a = convert(a, |position| projection.project(position))?;
    let b = convert(b, |position| projection.project(position))?;
    convert(geos::intersection(&a, &b)?, |position| projection.unproject(position)).map(Some)
}

fn convert(geometry: Geometry, change: impl Fn(Xy) -> Option<Xy>) -> Result<Geometry> {
    let mut is_outside = false;
    let converted = geometry.map_vertices(|vertex| {
        let changed = change(vertex.xy());
        is_outside |= changed.is_none();
        changed.map_or(vertex, |Xy { x, y }| Vertex { x, y, ..vertex })
    });
    if is_outside {
        return refuse("the shape is too large for the map projection in which geography is computed");
    }
    Ok(converted)
}
