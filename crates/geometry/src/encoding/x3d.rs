//! The geometry nodes of X3D.

use super::Precision;
use super::coordinates::{Coordinates, open_ring};
use crate::{Geometry, GeometryError, Kind, Result, Vertex};

/// Writes `geometry` as PostGIS does. What that writes as malformed XML is refused: polygons and multi-lines without
/// Z, and collections.
pub fn write(geometry: &Geometry, precision: Precision, swaps_axes: bool) -> Result<String> {
    let refuse = |what: &str| Err(GeometryError::Argument(format!("{what} cannot be written as X3D")));
    let coordinates = Coordinates { precision, has_z: geometry.dims.z, swaps_axes, separator: ' ' };
    let body = &geometry.body;
    if body.is_empty() {
        return Ok(String::new());
    }
    if body.primitives().iter().any(|part| part.is_empty()) {
        return refuse("an empty member");
    }
    let paths = body.paths();
    let points = coordinates.text(&paths.iter().flat_map(|path| distinct(path)).copied().collect::<Vec<_>>());
    Ok(match (body.kind(), geometry.dims.z) {
        (Kind::Point, _) => points,
        (Kind::MultiPoint, false) => format!("<Polypoint2D  point='{points} ' />"),
        (Kind::MultiPoint, true) => format!("<PointSet ><Coordinate point='{points} ' /></PointSet>"),
        (Kind::LineString, _) => {
            format!("<LineSet  vertexCount='{}'><Coordinate point='{points}' /></LineSet>", paths[0].len())
        }
        (Kind::GeometryCollection, _) => return refuse("a GeometryCollection"),
        (kind, false) => return refuse(&format!("a {} without Z", kind.name())),
        (Kind::MultiLineString, true) => format!(
            "<IndexedLineSet  coordIndex='{}'><Coordinate point='{points} ' /></IndexedLineSet>",
            indices(&paths, true)
        ),
        (Kind::Polygon | Kind::MultiPolygon, true) => format!(
            "<IndexedFaceSet  convex='false' coordIndex='{}'><Coordinate point='{points} ' /></IndexedFaceSet>",
            indices(&paths, false)
        ),
    })
}

/// The vertices of a path, without the last if that closes it.
fn distinct(path: &[Vertex]) -> &[Vertex] {
    match path {
        [first, .., last] if first.xy() == last.xy() && first.z == last.z => open_ring(path),
        _ => path,
    }
}

/// The numbers of the vertices of each path, with -1 between paths. A face closes by itself, and a line does not.
fn indices(paths: &[&[Vertex]], are_lines: bool) -> String {
    let mut lists = Vec::new();
    let mut start = 0;
    for path in paths {
        let count = distinct(path).len();
        let listed = if are_lines { path.len() } else { count };
        lists.push(Vec::from_iter((0..listed).map(|i| (start + i % count).to_string())).join(" "));
        start += count;
    }
    lists.join(" -1 ")
}
