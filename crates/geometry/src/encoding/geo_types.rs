//! To and from the types of the `geo` crate, which have no Z and no M.

use crate::{Body, Bounds, Geometry, Kind, Vertex, Xy};

fn vertex(coord: &geo::Coord) -> Vertex {
    Xy::new(coord.x, coord.y).into()
}

fn line(line: &geo::LineString) -> Vec<Vertex> {
    line.coords().map(vertex).collect()
}

fn polygon(polygon: &geo::Polygon) -> Body {
    let rings = std::iter::once(polygon.exterior()).chain(polygon.interiors());
    Body::Polygon(rings.map(line).filter(|ring| !ring.is_empty()).collect())
}

fn body(geometry: &geo::Geometry) -> Body {
    use geo::Geometry as G;
    let point = |point: &geo::Point| Geometry::point(point.x(), point.y()).body;
    match geometry {
        G::Point(one) => point(one),
        G::Line(one) => Body::Line(vec![vertex(&one.start), vertex(&one.end)]),
        G::LineString(one) => Body::Line(line(one)),
        G::Polygon(one) => polygon(one),
        G::Rect(one) => {
            Geometry::rectangle(&Bounds::between(vertex(&one.min()).xy(), vertex(&one.max()).xy())).body
        }
        G::Triangle(one) => polygon(&one.to_polygon()),
        G::MultiPoint(all) => Body::Multi(Kind::MultiPoint, all.iter().map(point).collect()),
        G::MultiLineString(all) => {
            Body::Multi(Kind::MultiLineString, all.iter().map(line).map(Body::Line).collect())
        }
        G::MultiPolygon(all) => Body::Multi(Kind::MultiPolygon, all.iter().map(polygon).collect()),
        G::GeometryCollection(all) => Body::Multi(Kind::GeometryCollection, all.iter().map(body).collect()),
    }
}

impl From<&geo::Geometry> for Geometry {
    fn from(geometry: &geo::Geometry) -> Self {
        Geometry::flat(body(geometry))
    }
}

fn geo_line(path: &[Vertex]) -> geo::LineString {
    path.iter().map(|v| (v.x, v.y)).collect()
}

fn geo_polygon(body: &Body) -> geo::Polygon {
    let mut rings = body.paths().into_iter().map(geo_line);
    geo::Polygon::new(rings.next().unwrap_or_else(geo::LineString::empty), rings.collect())
}

impl From<&Body> for geo::Geometry {
    /// `geo` has no empty point, so that becomes an empty multipoint.
    fn from(body: &Body) -> Self {
        match body {
            Body::Point(Some(point)) => geo::Point::new(point.x, point.y).into(),
            Body::Point(None) | Body::Multi(Kind::MultiPoint, _) => {
                geo::MultiPoint::from_iter(body.paths().into_iter().flatten().map(|v| (v.x, v.y))).into()
            }
            Body::Line(line) => geo_line(line).into(),
            Body::Polygon(_) => geo_polygon(body).into(),
            Body::Multi(Kind::MultiLineString, _) => {
                geo::MultiLineString::from_iter(body.paths().into_iter().map(geo_line)).into()
            }
            Body::Multi(Kind::MultiPolygon, members) => {
                geo::MultiPolygon::from_iter(members.iter().map(geo_polygon)).into()
            }
            Body::Multi(_, members) => Self::GeometryCollection(members.iter().map(Self::from).collect()),
        }
    }
}
