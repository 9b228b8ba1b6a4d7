//! GeoJSON geometry objects (RFC 7946).

use serde::Deserialize;
use serde_json::Value;

use super::Precision;
use super::number::write_number;
use crate::error::malformed;
use crate::model::{check_line, check_nesting, checked_ring};
use crate::{Body, Dims, Geometry, Kind, Result, Vertex};

#[derive(Deserialize)]
struct Object {
    #[serde(rename = "type")]
    kind: String,
    coordinates: Option<Value>,
    geometries: Option<Vec<Object>>,
}

/// Parses a geometry object. If any position has a height, those without get a height of zero.
pub fn read(json: &str) -> Result<Geometry> {
    let object = serde_json::from_str(json)
        .or_else(|error| malformed(format!("invalid GeoJSON geometry: {error}")))?;
    let mut dims = Dims::default();
    let body = object_body(&object, 0, &mut dims)?;
    Ok(Geometry { dims, body })
}

fn object_body(object: &Object, depth: usize, dims: &mut Dims) -> Result<Body> {
    check_nesting(depth)?;
    let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(&object.kind)) else {
        return malformed(format!("\"{}\" is not a GeoJSON geometry type", object.kind));
    };
    match (kind, &object.geometries, &object.coordinates) {
        (Kind::GeometryCollection, Some(members), _) => {
            let members = members.iter().map(|member| object_body(member, depth + 1, dims));
            Ok(Body::Multi(kind, members.collect::<Result<_>>()?))
        }
        (Kind::GeometryCollection, None, _) => malformed("a GeometryCollection has no \"geometries\""),
        (_, _, Some(coordinates)) => body(kind, coordinates, dims),
        (_, _, None) => malformed(format!("a {} has no \"coordinates\"", kind.name())),
    }
}

fn items(value: &Value) -> Result<&[Value]> {
    match value {
        Value::Array(items) => Ok(items),
        other => malformed(format!("the coordinates hold {other} where an array belongs")),
    }
}

fn vertex(position: &Value, dims: &mut Dims) -> Result<Vertex> {
    let numbers = items(position)?;
    if numbers.len() < 2 || !numbers.iter().all(Value::is_number) {
        return malformed("a position must be an array of at least two numbers");
    }
    dims.z |= numbers.len() > 2;
    let number = |i: usize| numbers.get(i).and_then(Value::as_f64).unwrap_or(0.0);
    Ok(Vertex { x: number(0), y: number(1), z: number(2), m: 0.0 })
}

fn path(positions: &Value, dims: &mut Dims) -> Result<Vec<Vertex>> {
    items(positions)?.iter().map(|position| vertex(position, dims)).collect()
}

fn body(kind: Kind, coordinates: &Value, dims: &mut Dims) -> Result<Body> {
    let parts = items(coordinates)?;
    Ok(match (kind, kind.member()) {
        _ if parts.is_empty() => Body::empty(kind),
        (_, Some(member)) => {
            Body::Multi(kind, parts.iter().map(|part| body(member, part, dims)).collect::<Result<_>>()?)
        }
        (Kind::Point, _) => Body::Point(Some(vertex(coordinates, dims)?)),
        (Kind::LineString, _) => {
            check_line(parts.len())?;
            Body::Line(path(coordinates, dims)?)
        }
        _ if parts.len() == 1 && items(&parts[0])?.is_empty() => Body::empty(kind),
        _ => Body::Polygon(parts.iter().map(|ring| checked_ring(path(ring, dims)?)).collect::<Result<_>>()?),
    })
}

/// Appends `geometry` to `out`, with an old-style `crs` member if one is named. M is left out.
pub fn write(geometry: &Geometry, crs: Option<&str>, precision: Precision, out: &mut String) {
    Writer { dims: Dims { m: false, ..geometry.dims }, precision, out }.object(&geometry.body, crs);
}

struct Writer<'a> {
    dims: Dims,
    precision: Precision,
    out: &'a mut String,
}

impl Writer<'_> {
    fn object(&mut self, body: &Body, crs: Option<&str>) {
        self.out.extend([r#"{"type":""#, body.kind().name(), r#"","#]);
        if let Some(name) = crs {
            let name = Value::from(name).to_string();
            self.out.extend([r#""crs":{"type":"name","properties":{"name":"#, &name, "}},"]);
        }
        if let Body::Multi(Kind::GeometryCollection, members) = body {
            self.out.push_str(r#""geometries":"#);
            self.array(members, |writer, member| writer.object(member, None));
        } else {
            self.out.push_str(r#""coordinates":"#);
            self.coordinates(body);
        }
        self.out.push('}');
    }

    fn coordinates(&mut self, body: &Body) {
        match body {
            Body::Point(Some(point)) => self.position(point),
            Body::Point(None) => self.out.push_str("[]"),
            Body::Line(line) => self.array(line, Self::position),
            Body::Polygon(rings) => self.array(rings, |writer, ring| writer.array(ring, Self::position)),
            Body::Multi(_, members) => self.array(members, Self::coordinates),
        }
    }

    fn position(&mut self, vertex: &Vertex) {
        self.array(vertex.ordinates(self.dims), |writer, value| match value.is_finite() {
            true => write_number(value, writer.precision, writer.out),
            false => writer.out.push_str("null"),
        });
    }

    fn array<T>(&mut self, items: impl IntoIterator<Item = T>, item: impl Fn(&mut Self, T)) {
        self.out.push('[');
        for (i, each) in items.into_iter().enumerate() {
            if i > 0 {
                self.out.push(',');
            }
            item(self, each);
        }
        self.out.push(']');
    }
}
