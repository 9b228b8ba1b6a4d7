//! Well-known text, and PostGIS's EWKT. [Curves](super::curves) are read as lines and polygons.

mod curves;

use super::Precision;
use super::curves::Linearizer;
use super::dry_run::{COUNT_BYTES, HEADER_BYTES, ORDINATE_BYTES, Pass};
use super::number::write_number;
use crate::error::malformed;
use crate::model::{check_nesting, checked_ring};
use crate::{Body, Dims, Geometry, Kind, Result, Vertex, Xy};

/// Parses WKT or EWKT in any letter case, and returns the SRID if it names one.
///
/// ```
/// use kelir_geometry::encoding::wkt;
///
/// let (point, srid) = wkt::read(b"SRID=4326;point z(1 2 3)")?;
/// assert_eq!((point.to_string().as_str(), srid), ("POINT Z (1 2 3)", Some(4326)));
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
pub fn read(text: &[u8]) -> Result<(Geometry, Option<i32>)> {
    Pass::over(text.len(), |pass| {
        let mut parser = Parser::new(text, pass);
        let srid = parser.srid()?;
        let body = parser.geometry(0)?;
        if parser.peek().is_some() {
            return parser.expected("the end of the geometry");
        }
        parser.linearizer.finish();
        Ok((Geometry { dims: parser.dims.unwrap_or_default(), body }, srid))
    })
}

/// Parses WKT, EWKT or hexadecimal (E)WKB: all that PostGIS casts from text to geometry.
pub fn read_any(text: &[u8]) -> Result<(Geometry, Option<i32>)> {
    match text.trim_ascii() {
        hex @ [b'0', ..] => super::wkb::read_hex(hex),
        text => read(text),
    }
}

/// The text after `POINT(` or `POINT (`, the spellings that nearly every program writes.
#[inline]
fn after_point_tag(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"POINT (").or_else(|| text.strip_prefix(b"POINT("))
}

/// A fast path for a 2D point in the usual spelling. On `None`, fall back to [`read`].
#[inline]
pub fn as_point(text: &[u8]) -> Option<Xy> {
    let text = after_point_tag(text)?;
    let (x, length) = fast_float2::parse_partial(text).ok()?;
    let y = fast_float2::parse(text[length..].strip_prefix(b" ")?.strip_suffix(b")")?).ok()?;
    Some(Xy::new(x, y))
}

/// `Some`, with the SRID if one is named, where `text` begins as [`read_any`] expects. The rest may
/// still be malformed.
pub fn recognize(text: &[u8]) -> Option<Option<i32>> {
    match text.first()?.to_ascii_uppercase() {
        b'0' => super::wkb::recognize_hex(text),
        b'P' if after_point_tag(text).is_some() => Some(None),
        b'P' | b'L' | b'M' | b'G' | b'S' | b'C' | b'T' => {
            let mut parser = Parser::new(text, Pass::only());
            let srid = parser.srid().ok()?;
            if parser.kind().is_none() {
                return parser.begins_curve().then_some(srid);
            }
            parser.dims_tag().ok()?;
            (parser.eat(b'(') || parser.keyword("EMPTY")).then_some(srid)
        }
        _ => None,
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    /// Fixed by the first tag or vertex.
    dims: Option<Dims>,
    pass: Pass,
    linearizer: Linearizer,
}

impl<'a> Parser<'a> {
    fn new(text: &'a [u8], pass: Pass) -> Self {
        Self { text, at: 0, dims: None, pass, linearizer: Linearizer::default() }
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn keyword(&mut self, word: &str) -> bool {
        self.peek();
        let next = self.text.get(self.at..self.at + word.len());
        let found = next.is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        let rest = &self.text[self.at..];
        let found = match rest {
            [] => "the text ends".to_owned(),
            _ => format!("found \"{}\"", String::from_utf8_lossy(&rest[..rest.len().min(20)])),
        };
        malformed(format!("invalid WKT at character {}: expected {what}, but {found}", self.at + 1))
    }

    fn srid(&mut self) -> Result<Option<i32>> {
        if !self.keyword("SRID=") {
            return Ok(None);
        }
        match self.number() {
            Some(srid) if srid.fract() == 0.0 && self.eat(b';') => Ok((srid > 0.0).then_some(srid as i32)),
            _ => self.expected("a whole number and `;` after SRID="),
        }
    }

    fn kind(&mut self) -> Option<Kind> {
        let named = Kind::ALL.into_iter().find(|kind| self.keyword(kind.name()));
        // GEOS and JTS write a ring on its own under a name that the standard lacks.
        named.or_else(|| self.keyword("LinearRing").then_some(Kind::LineString))
    }

    /// Takes the `Z`, `M` or `ZM` after a type's name, if there is one.
    fn dims_tag(&mut self) -> Result<()> {
        let tagged = Dims { z: self.keyword("Z"), m: self.keyword("M") };
        if tagged != Dims::default() && *self.dims.get_or_insert(tagged) != tagged {
            return self.expected("the same Z and M throughout");
        }
        Ok(())
    }

    #[inline]
    fn number(&mut self) -> Option<f64> {
        self.peek()?;
        let (value, length) = fast_float2::parse_partial(&self.text[self.at..]).ok()?;
        // Without this, "1.5.2" and "1-2" would each read as two numbers.
        if matches!(self.text.get(self.at + length), Some(b'.' | b'-' | b'+')) {
            return None;
        }
        self.at += length;
        Some(value)
    }

    #[inline]
    fn vertex(&mut self) -> Result<Vertex> {
        let mut ordinates = [0.0; 4];
        let mut count = 0;
        while count < 2 || (count < 4 && !matches!(self.peek(), Some(b',' | b')') | None)) {
            let Some(value) = self.number() else {
                return self.expected("a number");
            };
            ordinates[count] = value;
            count += 1;
        }
        let dims = *self.dims.get_or_insert(Dims { z: count > 2, m: count > 3 });
        if dims.count() != count {
            return self.expected(&format!("{} numbers for each point", dims.count()));
        }
        self.pass.wkb_bytes += count * ORDINATE_BYTES;
        Ok(Vertex::from_ordinates(ordinates, dims))
    }

    /// `EMPTY`, or items in brackets.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.pass.wkb_bytes += COUNT_BYTES;
        if !self.eat(b'(') {
            return if self.keyword("EMPTY") { Ok(items) } else { self.expected("`(` or EMPTY") };
        }
        loop {
            let next = item(self)?;
            self.pass.push(&mut items, next)?;
            if !self.eat(b',') {
                return if self.eat(b')') { Ok(items) } else { self.expected("`,` or `)`") };
            }
        }
    }

    fn geometry(&mut self, depth: usize) -> Result<Body> {
        check_nesting(depth)?;
        if let Some(kind) = self.kind() {
            self.dims_tag()?;
            return self.body(kind, depth);
        }
        match self.curve_kind() {
            Some(kind) => self.curve(kind, depth),
            None => self.expected("a geometry type such as POINT or POLYGON"),
        }
    }

    fn body(&mut self, kind: Kind, depth: usize) -> Result<Body> {
        Ok(match kind {
            Kind::Point if self.eat(b'(') => {
                let vertex = self.vertex()?;
                if !self.eat(b')') {
                    return self.expected("`)`");
                }
                Body::Point(Some(vertex))
            }
            Kind::Point if self.keyword("EMPTY") => {
                self.pass.wkb_bytes += self.dims.unwrap_or_default().count() * ORDINATE_BYTES;
                Body::Point(None)
            }
            Kind::Point => return self.expected("`(` or EMPTY"),
            Kind::LineString => Body::Line(self.list(Self::vertex)?),
            Kind::Polygon => Body::Polygon(self.list(|parser| checked_ring(parser.list(Self::vertex)?))?),
            multi => Body::Multi(multi, self.list(|parser| parser.member(multi, depth + 1))?),
        })
    }

    fn member(&mut self, multi: Kind, depth: usize) -> Result<Body> {
        self.pass.wkb_bytes += HEADER_BYTES;
        match multi.member() {
            Some(Kind::Point) if !matches!(self.peek(), Some(b'(' | b'E' | b'e')) => {
                Ok(Body::Point(Some(self.vertex()?)))
            }
            Some(kind) => self.body(kind, depth),
            None => self.geometry(depth),
        }
    }
}

/// Appends `geometry` to `out` as ISO WKT.
pub fn write(geometry: &Geometry, precision: Precision, out: &mut String) {
    Writer { dims: geometry.dims, precision, extended: false, out }.tagged(&geometry.body);
}

/// Appends `geometry` to `out` as EWKT.
pub fn write_extended(geometry: &Geometry, srid: Option<i32>, precision: Precision, out: &mut String) {
    if let Some(srid) = srid {
        out.push_str(&format!("SRID={srid};"));
    }
    Writer { dims: geometry.dims, precision, extended: true, out }.tagged(&geometry.body);
}

struct Writer<'a> {
    dims: Dims,
    precision: Precision,
    extended: bool,
    out: &'a mut String,
}

impl Writer<'_> {
    fn tagged(&mut self, body: &Body) {
        self.out.extend(body.kind().name().chars().map(|c| c.to_ascii_uppercase()));
        self.out.push_str(match (self.extended, self.dims.z, self.dims.m) {
            (true, false, true) => "M",
            (true, ..) | (false, false, false) => "",
            (false, true, false) => " Z ",
            (false, false, true) => " M ",
            (false, true, true) => " ZM ",
        });
        self.body(body);
    }

    fn body(&mut self, body: &Body) {
        match body {
            Body::Point(point) => self.list(point.as_slice(), Self::vertex),
            Body::Line(line) => self.list(line, Self::vertex),
            Body::Polygon(rings) => self.list(rings, |writer, ring| writer.list(ring, Self::vertex)),
            Body::Multi(Kind::GeometryCollection, members) => self.list(members, Self::tagged),
            Body::Multi(_, members) => self.list(members, |writer, member| match member {
                Body::Point(Some(point)) if writer.extended => writer.vertex(point),
                other => writer.body(other),
            }),
        }
    }

    fn list<T>(&mut self, items: &[T], item: impl Fn(&mut Self, &T)) {
        if items.is_empty() {
            let spaced = self.out.ends_with([' ', ',', '(']);
            return self.out.push_str(if spaced { "EMPTY" } else { " EMPTY" });
        }
        for (i, each) in items.iter().enumerate() {
            self.out.push(if i == 0 { '(' } else { ',' });
            item(self, each);
        }
        self.out.push(')');
    }

    fn vertex(&mut self, vertex: &Vertex) {
        for (i, ordinate) in vertex.ordinates(self.dims).enumerate() {
            if i > 0 {
                self.out.push(' ');
            }
            write_number(ordinate, self.precision, self.out);
        }
    }
}

impl std::fmt::Display for Geometry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = String::new();
        write(self, Precision::Exact, &mut text);
        f.write_str(&text)
    }
}

impl std::str::FromStr for Geometry {
    type Err = crate::GeometryError;

    fn from_str(text: &str) -> Result<Self> {
        Ok(read(text.as_bytes())?.0)
    }
}
