//! A stored geometry: flat lists of ordinates, with the ends of its paths or else its parts.

use flatgeobuf::GeometryType;
use kelir_geometry::encoding::curves::{CurveKind, Linearizer};
use kelir_geometry::{Body, Dims, Geometry, Kind, MAX_NESTING, Vertex};

/// `declared` is the header's type, which holds unless it is unknown.
pub(super) fn read(stored: &flatgeobuf::Geometry<'_>, declared: GeometryType) -> Result<Geometry, String> {
    let mut dims = Dims::default();
    let mut linearizer = Linearizer::default();
    let body = body(stored, declared, 0, &mut dims, &mut linearizer)?;
    linearizer.finish();
    Ok(Geometry { dims, body })
}

fn paths(stored: &flatgeobuf::Geometry<'_>, dims: &mut Dims) -> Result<Vec<Vec<Vertex>>, String> {
    let Some(xy) = stored.xy().filter(|xy| xy.len() > 1) else {
        return Ok(Vec::new());
    };
    let count = xy.len() / 2;
    let z = stored.z().filter(|z| !z.is_empty());
    let m = stored.m().filter(|m| !m.is_empty());
    let ends: Vec<usize> = stored
        .ends()
        .filter(|ends| ends.len() > 1)
        .map_or(vec![count], |ends| ends.iter().map(|end| end as usize).collect());
    if [z, m].iter().flatten().any(|more| more.len() != count)
        || !ends.is_sorted()
        || ends[ends.len() - 1] != count
    {
        return Err("the lengths of its lists of ordinates do not agree".into());
    }
    *dims = Dims { z: dims.z || z.is_some(), m: dims.m || m.is_some() };
    let vertex = |i| Vertex {
        x: xy.get(2 * i),
        y: xy.get(2 * i + 1),
        z: z.map_or(0.0, |z| z.get(i)),
        m: m.map_or(0.0, |m| m.get(i)),
    };
    Ok([0].iter().chain(&ends).zip(&ends).map(|(start, end)| (*start..*end).map(vertex).collect()).collect())
}

fn body(
    stored: &flatgeobuf::Geometry<'_>,
    declared: GeometryType,
    depth: usize,
    dims: &mut Dims,
    linearizer: &mut Linearizer,
) -> Result<Body, String> {
    if depth > MAX_NESTING {
        return Err(format!("collections are nested more than {MAX_NESTING} deep"));
    }
    let own = if declared == GeometryType::Unknown { stored.type_() } else { declared };
    let mut parts = |member: GeometryType| -> Result<Vec<Body>, String> {
        let parts = stored.parts().into_iter().flatten();
        parts.map(|part| body(&part, member, depth + 1, dims, linearizer)).collect()
    };
    let point = |at: Vertex| Body::Point(Some(at).filter(|at| !(at.x.is_nan() && at.y.is_nan())));
    Ok(match own {
        GeometryType::GeometryCollection => {
            Body::Multi(Kind::GeometryCollection, parts(GeometryType::Unknown)?)
        }
        GeometryType::MultiPolygon if stored.xy().is_none_or(|xy| xy.is_empty()) => {
            Body::Multi(Kind::MultiPolygon, parts(GeometryType::Polygon)?)
        }
        GeometryType::MultiPolygon => {
            Body::Multi(Kind::MultiPolygon, vec![Body::Polygon(paths(stored, dims)?)])
        }
        GeometryType::Point => paths(stored, dims)?.concat().pop().map_or(Body::Point(None), point),
        GeometryType::LineString => Body::Line(paths(stored, dims)?.concat()),
        GeometryType::Polygon | GeometryType::Triangle => Body::Polygon(paths(stored, dims)?),
        GeometryType::MultiPoint => {
            Body::Multi(Kind::MultiPoint, paths(stored, dims)?.concat().into_iter().map(point).collect())
        }
        GeometryType::MultiLineString => {
            Body::Multi(Kind::MultiLineString, paths(stored, dims)?.into_iter().map(Body::Line).collect())
        }
        other => {
            let Some(kind) = CurveKind::from_number(u32::from(other.0)) else {
                return Err(format!("Kelir does not read geometry of the type {other:?}"));
            };
            let members = match kind {
                CurveKind::CircularString => vec![Body::Line(paths(stored, dims)?.concat())],
                CurveKind::Tin => {
                    paths(stored, dims)?.into_iter().map(|ring| Body::Polygon(vec![ring])).collect()
                }
                CurveKind::PolyhedralSurface => parts(GeometryType::Polygon)?,
                _ => parts(GeometryType::Unknown)?,
            };
            linearizer.convert(kind, members).map_err(|error| error.to_string())?
        }
    })
}
