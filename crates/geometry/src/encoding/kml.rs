//! The geometry elements of KML, which are always in longitude and latitude.

use super::Precision;
use super::coordinates::Coordinates;
use super::xml::{Element, Positions, checked_line, checked_point, qualifier};
use crate::error::malformed;
use crate::model::checked_ring;
use crate::{Body, Geometry, GeometryError, Kind, Result, Vertex};

const GEOMETRIES: &[&str] = &["Point", "LineString", "Polygon", "MultiGeometry"];

/// Writes `geometry` with the namespace `prefix`, which may be empty. As in PostGIS, a collection is refused.
pub fn write(geometry: &Geometry, precision: Precision, prefix: &str) -> Result<String> {
    if geometry.body.kind() == Kind::GeometryCollection {
        return Err(GeometryError::Argument("a GeometryCollection cannot be written as KML".into()));
    }
    let coordinates = Coordinates { precision, has_z: geometry.dims.z, swaps_axes: false, separator: ',' };
    Ok(Writer { coordinates, qualifier: qualifier(prefix)? }.body(&geometry.body))
}

struct Writer {
    coordinates: Coordinates,
    qualifier: String,
}

impl Writer {
    fn body(&self, body: &Body) -> String {
        match body {
            Body::Point(point) => self.path("Point", point.as_slice()),
            Body::Line(line) => self.path("LineString", line),
            Body::Polygon(rings) => {
                let boundaries = rings.iter().enumerate().map(|(i, ring)| {
                    let name = if i == 0 { "outerBoundaryIs" } else { "innerBoundaryIs" };
                    self.element(name, &self.path("LinearRing", ring))
                });
                self.element("Polygon", &boundaries.collect::<String>())
            }
            Body::Multi(_, members) => self.element(
                "MultiGeometry",
                &members.iter().map(|member| self.body(member)).collect::<String>(),
            ),
        }
    }

    fn path(&self, name: &str, path: &[Vertex]) -> String {
        self.element(name, &self.element("coordinates", &self.coordinates.text(path)))
    }

    fn element(&self, name: &str, content: &str) -> String {
        let qualifier = &self.qualifier;
        format!("<{qualifier}{name}>{content}</{qualifier}{name}>")
    }
}

/// Reads one geometry element. The parts of a `MultiGeometry` are grouped by type, and open rings are closed.
pub fn read(xml: &str) -> Result<Geometry> {
    let mut positions = Positions::default();
    let body = read_body(&Element::parse(xml)?, &mut positions)?;
    Ok(Geometry { dims: positions.dims(), body: grouped_by_type(&body) })
}

fn read_body(element: &Element, positions: &mut Positions) -> Result<Body> {
    match element.name.as_str() {
        "Point" => checked_point(&read_path(element, positions)?),
        "LineString" => Ok(Body::Line(checked_line(read_path(element, positions)?)?)),
        "Polygon" => {
            if element.named(&["outerBoundaryIs"]).count() != 1 {
                return malformed("a <Polygon> needs exactly one <outerBoundaryIs>");
            }
            let boundaries = element.named(&["outerBoundaryIs"]).chain(element.named(&["innerBoundaryIs"]));
            let rings = boundaries.flat_map(|boundary| boundary.named(&["LinearRing"]));
            Ok(Body::Polygon(rings.map(|ring| read_ring(ring, positions)).collect::<Result<_>>()?))
        }
        "MultiGeometry" => {
            let members = element.named(GEOMETRIES).filter(|member| !member.is_empty());
            let members = members.map(|member| read_body(member, positions)).collect::<Result<_>>()?;
            Ok(Body::Multi(Kind::GeometryCollection, members))
        }
        other => malformed(format!("<{other:.40}> is not a KML geometry")),
    }
}

fn read_ring(element: &Element, positions: &mut Positions) -> Result<Vec<Vertex>> {
    let mut ring = read_path(element, positions)?;
    if ring.len() >= 4 && ring.first() != ring.last() {
        ring.push(ring[0]);
    }
    checked_ring(ring)
}

fn read_path(element: &Element, positions: &mut Positions) -> Result<Vec<Vertex>> {
    // White space separates positions, except beside a comma.
    let text = Vec::from_iter(element.child("coordinates")?.text.split(',').map(str::trim)).join(",");
    let mut own = Positions::default();
    let path =
        text.split_whitespace().map(|position| own.read(position.split(','))).collect::<Result<_>>()?;
    if own.any_is_flat && own.any_has_z {
        return malformed("<coordinates> has positions with and without a height");
    }
    positions.any_is_flat |= own.any_is_flat;
    positions.any_has_z |= own.any_has_z;
    Ok(path)
}

/// The points, then the lines, then the polygons, each in the simplest type that holds them.
fn grouped_by_type(body: &Body) -> Body {
    let primitives = body.primitives();
    let mut groups = Vec::new();
    for kind in [Kind::Point, Kind::LineString, Kind::Polygon] {
        let parts = Vec::from_iter(primitives.iter().copied().filter(|part| part.kind() == kind).cloned());
        if parts.len() > 1 {
            groups.push(Body::Multi(kind.multi(), parts));
        } else {
            groups.extend(parts);
        }
    }
    if groups.len() == 1 { groups.remove(0) } else { Body::Multi(Kind::GeometryCollection, groups) }
}
