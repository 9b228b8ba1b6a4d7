//! GeoJSON geometry objects (RFC 7946).

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Precision;
use super::boxes::Corners;
use super::dry_run::{COUNT_BYTES, HEADER_BYTES, ORDINATE_BYTES, Pass};
use super::number::write_number;
use crate::error::malformed;
use crate::model::{check_nesting, checked_ring};
use crate::{Body, Dims, Geometry, Kind, Result, Vertex};

/// A geometry object. Its arrays stay as text, since a tree of JSON values can be eighty times as large.
#[derive(Deserialize)]
struct Object<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    coordinates: Option<&'a RawValue>,
    geometries: Option<&'a RawValue>,
}

/// Parses a geometry object. If any position has a height, those without get a height of zero.
pub fn read(json: &str) -> Result<Geometry> {
    let object = serde_json::from_str(json).or_else(invalid)?;
    Pass::over(json.len(), |pass| {
        let mut reader = Reader { rest: "", dims: Dims::default(), positions: 0, pass };
        let body = reader.object(&object, 0)?;
        Ok(Geometry { dims: reader.dims, body })
    })
}

fn invalid<T>(error: serde_json::Error) -> Result<T> {
    malformed(format!("invalid GeoJSON geometry: {error}"))
}

struct Reader<'a> {
    /// What is left of a value that is known to be valid JSON.
    rest: &'a str,
    dims: Dims,
    positions: usize,
    pass: Pass,
}

impl<'a> Reader<'a> {
    #[inline]
    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(mark).map(|after| self.rest = after).is_some()
    }

    /// Consumes an empty array if one comes next, and returns whether it did.
    fn eat_empty(&mut self) -> bool {
        let before = self.rest;
        let is_empty = self.eat('[') && self.eat(']');
        if !is_empty {
            self.rest = before;
        }
        is_empty
    }

    #[inline]
    fn each(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if !self.eat('[') {
            let value = self.rest.split([',', ']']).next().unwrap_or_default().trim_ascii_end();
            return malformed(format!("the geometry holds {value:.40} where an array belongs"));
        }
        while !self.eat(']') {
            item(self)?;
            self.eat(',');
        }
        Ok(())
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.pass.wkb_bytes += COUNT_BYTES;
        self.each(|reader| item(reader).and_then(|next| reader.pass.push(&mut items, next)))?;
        Ok(items)
    }

    fn object(&mut self, object: &Object<'a>, depth: usize) -> Result<Body> {
        check_nesting(depth)?;
        let named = |kind: &Kind| kind.name().eq_ignore_ascii_case(&object.kind);
        let Some(kind) = Kind::ALL.into_iter().find(named) else {
            return malformed(format!("\"{:.40}\" is not a GeoJSON geometry type", object.kind));
        };
        match (kind, object.geometries, object.coordinates) {
            (Kind::GeometryCollection, Some(members), _) => {
                self.rest = members.get();
                Ok(Body::Multi(kind, self.list(|reader| reader.member(depth + 1))?))
            }
            (Kind::GeometryCollection, None, _) => malformed("a GeometryCollection has no \"geometries\""),
            (_, _, Some(coordinates)) => {
                self.rest = coordinates.get();
                self.body(kind)
            }
            (_, _, None) => malformed(format!("a {} has no \"coordinates\"", kind.name())),
        }
    }

    fn member(&mut self, depth: usize) -> Result<Body> {
        let mut objects = serde_json::Deserializer::from_str(self.rest).into_iter();
        let Some(object) = objects.next() else { return malformed("a GeometryCollection is cut short") };
        let object = object.or_else(invalid)?;
        let after = &self.rest[objects.byte_offset()..];
        let body = self.object(&object, depth);
        self.rest = after;
        body
    }

    /// Adds a position to the WKB size. The first height also adds a Z to every earlier position.
    fn count_position(&mut self, has_height: bool) {
        let raised = if has_height && !self.dims.z { self.positions } else { 0 };
        self.dims.z |= has_height;
        self.positions += 1;
        self.pass.wkb_bytes += (raised + self.dims.count()) * ORDINATE_BYTES;
    }

    fn vertex(&mut self) -> Result<Vertex> {
        let no_position = || malformed("a position must be an array of at least two numbers");
        let mut ordinates = [0.0; 4];
        let mut count = 0;
        self.each(|reader| match fast_float2::parse_partial::<f64, _>(reader.rest) {
            Ok((number, _)) if number.is_infinite() => malformed("a number in a position is out of range"),
            Ok((number, length)) => {
                ordinates[count.min(3)] = number;
                reader.rest = &reader.rest[length..];
                count += 1;
                Ok(())
            }
            Err(_) => no_position(),
        })?;
        if count < 2 {
            no_position()?;
        }
        self.count_position(count > 2);
        let [x, y, z, _] = ordinates;
        Ok(Vertex { x, y, z, m: 0.0 })
    }

    fn body(&mut self, kind: Kind) -> Result<Body> {
        self.pass.wkb_bytes += HEADER_BYTES;
        Ok(match (kind, kind.member()) {
            (_, Some(member)) => Body::Multi(kind, self.list(|reader| reader.body(member))?),
            (Kind::Point, _) if self.eat_empty() => {
                self.count_position(false);
                Body::empty(kind)
            }
            (Kind::Point, _) => Body::Point(Some(self.vertex()?)),
            (Kind::LineString, _) => Body::Line(self.list(Self::vertex)?),
            _ => {
                let before = self.rest;
                if self.eat('[') && self.eat_empty() && self.eat(']') {
                    return Ok(Body::empty(kind));
                }
                self.rest = before;
                Body::Polygon(self.list(|reader| checked_ring(reader.list(Self::vertex)?))?)
            }
        })
    }
}

/// Appends `geometry` to `out`, with an old-style `crs` member if one is named. M is left out.
pub fn write(geometry: &Geometry, crs: Option<&str>, precision: Precision, out: &mut String) {
    write_with_box(geometry, crs, None, precision, out);
}

/// As [`write()`], with a `bbox` member if `box_decimals` is given. Its numbers have exactly so many decimals.
pub fn write_with_box(
    geometry: &Geometry,
    crs: Option<&str>,
    box_decimals: Option<usize>,
    precision: Precision,
    out: &mut String,
) {
    let mut members = String::new();
    if let Some(name) = crs {
        members = format!(r#""crs":{{"type":"name","properties":{{"name":{}}}}},"#, quote(name));
    }
    if let Some(decimals) = box_decimals {
        let corners = Corners::around(geometry.body.paths().into_iter().flatten());
        let corners = corners.map_or([[0.0; 3]; 2], |corners| [corners.min, corners.max]);
        let ordinates = corners.iter().flat_map(|corner| &corner[..2 + usize::from(geometry.dims.z)]);
        let number =
            |value: &f64| if value.is_finite() { format!("{value:.decimals$}") } else { "null".to_owned() };
        let numbers = Vec::from_iter(ordinates.map(number)).join(",");
        members.extend([r#""bbox":["#, numbers.as_str(), "],"]);
    }
    Writer { dims: Dims { m: false, ..geometry.dims }, precision, out }.object(&geometry.body, &members);
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

struct Writer<'a> {
    dims: Dims,
    precision: Precision,
    out: &'a mut String,
}

impl Writer<'_> {
    /// `extra` are the members that follow the type, each with a comma after it.
    fn object(&mut self, body: &Body, extra: &str) {
        self.out.extend([r#"{"type":""#, body.kind().name(), r#"","#, extra]);
        if let Body::Multi(Kind::GeometryCollection, members) = body {
            self.out.push_str(r#""geometries":"#);
            self.array(members, |writer, member| writer.object(member, ""));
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
        self.array(vertex.ordinates(self.dims), |writer, value| {
            if value.is_finite() {
                write_number(value, writer.precision, writer.out)
            } else {
                writer.out.push_str("null")
            }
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
