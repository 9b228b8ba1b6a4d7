//! Well-known binary.
//!
//! The reader takes ISO WKB and PostGIS's EWKB in either byte order. The writer gives the
//! *canonical* form, little-endian ISO WKB, so that equal geometries are equal bytes. [`read`] and
//! [`canonicalize`] also take [curves](super::curves), and make them linear.

mod curves;
mod writer;

pub use self::writer::{point, write, write_big_endian, write_extended, write_extended_big_endian};
use crate::error::malformed;
use crate::model::{check_nesting, check_ring};
use crate::{Body, Bounds, Dims, Geometry, Kind, Result, Vertex, Xy};

const EWKB_Z: u32 = 0x8000_0000;
const EWKB_M: u32 = 0x4000_0000;
const EWKB_SRID: u32 = 0x2000_0000;
pub(crate) const POINT_BYTES: usize = 21;
const POINT_HEAD: [u8; 5] = [1, 1, 0, 0, 0];
const FIVE_POINT_RING_HEAD: [u8; 13] = [1, 3, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0];

/// The vertices of a point, line or ring, read in place.
#[derive(Clone, Copy)]
pub(crate) struct Coords<'a> {
    bytes: &'a [u8],
    dims: Dims,
    little: bool,
}

#[inline]
fn float(bytes: &[u8], at: usize, little: bool) -> f64 {
    let mut raw = [0; 8];
    raw.copy_from_slice(&bytes[at..at + 8]);
    if little { f64::from_le_bytes(raw) } else { f64::from_be_bytes(raw) }
}

#[inline]
fn flat_xy(bytes: &[u8; 16]) -> Xy {
    Xy::new(float(bytes, 0, true), float(bytes, 8, true))
}

impl<'a> Coords<'a> {
    #[inline]
    pub fn xy(self) -> impl DoubleEndedIterator<Item = Xy> + ExactSizeIterator + 'a {
        let little = self.little;
        self.bytes
            .chunks_exact(self.dims.count() * 8)
            .map(move |v| Xy::new(float(v, 0, little), float(v, 8, little)))
    }

    /// The raw vertices, in the common case of little-endian x and y with no Z or M.
    #[inline]
    fn flat(self) -> Option<&'a [[u8; 16]]> {
        (self.little && self.dims.count() == 2).then_some(self.bytes.as_chunks().0)
    }

    #[inline]
    pub fn bounds(self) -> Bounds {
        self.flat().map_or_else(|| Bounds::around(self.xy()), |flat| Bounds::around_slice(flat, flat_xy))
    }

    /// Appends each x and y to `out`.
    #[inline]
    pub fn copy_into(self, out: &mut Vec<Xy>) {
        match self.flat() {
            Some(flat) => out.extend(flat.iter().map(flat_xy).map(Xy::without_negative_zero)),
            None => out.extend(self.xy().map(Xy::without_negative_zero)),
        }
    }

    fn vertices(self) -> impl Iterator<Item = Vertex> + 'a {
        self.bytes.chunks_exact(self.dims.count() * 8).map(move |v| {
            let ordinate = |i| if i < self.dims.count() { float(v, i * 8, self.little) } else { 0.0 };
            Vertex::from_ordinates(std::array::from_fn(ordinate), self.dims)
        })
    }
}

/// An event of [`walk`]. Each `Open` is followed by its paths or members, then by a `Close`.
pub(crate) enum Event<'a> {
    Open(Kind),
    Path(Coords<'a>),
    Close,
}

/// The properties of a validated WKB value.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The ordinates of its vertices.
    pub dims: Dims,
    /// The SRID, if it is EWKB that has one.
    pub srid: Option<i32>,
    /// Whether it is little-endian ISO WKB throughout.
    pub canonical: bool,
}

struct Reader<'a> {
    rest: &'a [u8],
    summary: Summary,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, bytes: usize) -> Result<&'a [u8]> {
        let Some((taken, rest)) = self.rest.split_at_checked(bytes) else {
            return malformed(format!(
                "the WKB is cut short: {bytes} more bytes are needed, and {} are left",
                self.rest.len()
            ));
        };
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    fn word(&mut self, little: bool) -> Result<u32> {
        let mut raw = [0; 4];
        raw.copy_from_slice(self.take(4)?);
        Ok(if little { u32::from_le_bytes(raw) } else { u32::from_be_bytes(raw) })
    }

    #[inline]
    fn coords(&mut self, count: u32, little: bool) -> Result<Coords<'a>> {
        let dims = self.summary.dims;
        let bytes = self.take((count as usize).saturating_mul(dims.count() * 8))?;
        Ok(Coords { bytes, dims, little })
    }

    /// The number of the type, and whether the byte order is little-endian.
    fn header(&mut self, depth: usize) -> Result<(u32, bool)> {
        let little = match self.take(1)?[0] {
            order @ (0 | 1) => order == 1,
            other => return malformed(format!("not WKB: the byte order mark is {other}, not 0 or 1")),
        };
        let code = self.word(little)?;
        let iso = code & !(EWKB_Z | EWKB_M | EWKB_SRID);
        let number = iso % 1000;
        if iso >= 4000 || !matches!(number, 1..=12 | 15..=17) {
            return malformed(format!("not WKB: {iso} is no geometry type"));
        }
        let dims = Dims {
            z: code & EWKB_Z != 0 || (iso / 1000) & 1 != 0,
            m: code & EWKB_M != 0 || (iso / 1000) & 2 != 0,
        };
        if code & EWKB_SRID != 0 {
            self.summary.srid = Some(self.word(little)? as i32).filter(|srid| *srid > 0);
        }
        self.summary.canonical &= little && iso == code;
        if depth == 0 {
            self.summary.dims = dims;
        } else if dims != self.summary.dims {
            return malformed("a collection mixes members with and without Z or M");
        }
        Ok((number, little))
    }

    fn finish(self) -> Result<Summary> {
        if !self.rest.is_empty() {
            return malformed(format!("{} stray bytes follow the WKB", self.rest.len()));
        }
        Ok(self.summary)
    }

    fn geometry(&mut self, depth: usize, visit: &mut impl FnMut(Event<'a>)) -> Result<Kind> {
        check_nesting(depth)?;
        let (number, little) = self.header(depth)?;
        let Some(&kind) = Kind::ALL.get(number as usize - 1) else {
            return malformed(format!(
                "WKB type {number} is a curve or a surface, where a linear type is needed"
            ));
        };
        visit(Event::Open(kind));
        match kind {
            Kind::Point => {
                let coords = self.coords(1, little)?;
                if coords.xy().any(|p| !(p.x.is_nan() && p.y.is_nan())) {
                    visit(Event::Path(coords));
                }
            }
            Kind::LineString => {
                // A line of one point is invalid, but `ST_MakeLine` makes one of a single row.
                let count = self.word(little)?;
                if count > 0 {
                    visit(Event::Path(self.coords(count, little)?));
                }
            }
            Kind::Polygon => {
                let rings = self.word(little)?;
                for _ in 0..rings {
                    let count = self.word(little)?;
                    if count == 0 && rings == 1 {
                        // Some writers spell POLYGON EMPTY as one ring of no points.
                        self.summary.canonical = false;
                        continue;
                    }
                    let ring = self.coords(count, little)?;
                    check_ring(count as usize, ring.xy().next().zip(ring.xy().next_back()))?;
                    visit(Event::Path(ring));
                }
            }
            _ => {
                for _ in 0..self.word(little)? {
                    let found = self.geometry(depth + 1, visit)?;
                    if kind.member().is_some_and(|member| member != found) {
                        return malformed(format!("a {} holds a {}", kind.name(), found.name()));
                    }
                }
            }
        }
        visit(Event::Close);
        Ok(kind)
    }
}

/// Validates `wkb` and calls `visit` with its parts, without copying or allocating.
pub(crate) fn walk<'a>(wkb: &'a [u8], mut visit: impl FnMut(Event<'a>)) -> Result<Summary> {
    let mut reader = Reader { rest: wkb, summary: Summary { canonical: true, ..Summary::default() } };
    reader.geometry(0, &mut visit)?;
    reader.finish()
}

/// Checks that `wkb` is a whole geometry whose rings are closed.
#[inline]
pub fn check(wkb: &[u8]) -> Result<Summary> {
    if is_point_or_quad(wkb) {
        return Ok(Summary { canonical: true, ..Summary::default() });
    }
    walk(wkb, |_| ())
}

/// A fast check for a canonical 2D point, or a polygon of one closed ring with four sides.
#[inline(always)]
fn is_point_or_quad(wkb: &[u8]) -> bool {
    let vertex = |at| Xy::new(float(wkb, at, true), float(wkb, at + 8, true));
    (wkb.len() == POINT_BYTES && wkb[..5] == POINT_HEAD)
        || (wkb.len() == 93 && wkb[..13] == FIVE_POINT_RING_HEAD && vertex(13) == vertex(77))
}

/// Whether `wkb` passes [`check`] and is little-endian ISO WKB throughout.
#[inline]
pub fn is_canonical(wkb: &[u8]) -> bool {
    is_point_or_quad(wkb) || check(wkb).is_ok_and(|summary| summary.canonical)
}

/// The position of a canonical two-dimensional point that is not empty.
#[inline]
pub fn as_point(wkb: &[u8]) -> Option<Xy> {
    let wkb: &[u8; POINT_BYTES] = wkb.try_into().ok()?;
    let point = Xy::new(float(wkb, 5, true), float(wkb, 13, true));
    (wkb[..5] == POINT_HEAD && !point.x.is_nan() && !point.y.is_nan()).then_some(point)
}

/// The box of a canonical polygon that is exactly a rectangle along the axes, with an area.
#[inline]
pub(crate) fn as_rectangle(wkb: &[u8]) -> Option<Bounds> {
    let wkb: &[u8; 93] = wkb.try_into().ok()?;
    let [a, b, c, d, e] =
        std::array::from_fn(|i| Xy::new(float(wkb, 13 + i * 16, true), float(wkb, 21 + i * 16, true)));
    let across_first = (a.y == b.y) & (b.x == c.x) & (c.y == d.y) & (d.x == a.x);
    let up_first = (a.x == b.x) & (b.y == c.y) & (c.x == d.x) & (d.y == a.y);
    let is_rectangle = (across_first | up_first) & (a == e) & (a.x != c.x) & (a.y != c.y);
    (is_rectangle && wkb[..13] == FIVE_POINT_RING_HEAD).then(|| Bounds::between(a, c))
}

/// Whether canonical WKB is a multi-geometry or a collection.
pub(crate) fn has_members(wkb: &[u8]) -> bool {
    matches!(wkb, [1, low, high, ..] if u16::from_le_bytes([*low, *high]) % 1000 >= Kind::MultiPoint as u16)
}

/// The first vertex of validated WKB. `None` unless it is canonical, 2D, and begins with a non-empty part.
#[inline]
pub(crate) fn first_vertex(mut wkb: &[u8]) -> Option<Xy> {
    const NONE: [u8; 4] = [0; 4];
    loop {
        let ([1, kind, 0, 0, 0], rest) = wkb.split_first_chunk()? else { return None };
        let after_count = |rest| <[u8]>::split_first_chunk(rest).filter(|(count, _)| **count != NONE);
        let vertices = match Kind::ALL.get(usize::from(*kind).checked_sub(1)?)? {
            Kind::Point => rest,
            Kind::LineString => after_count(rest)?.1,
            Kind::Polygon => after_count(after_count(rest)?.1)?.1,
            _ => {
                wkb = after_count(rest)?.1;
                continue;
            }
        };
        return vertices.first_chunk().map(flat_xy).filter(|p| !p.x.is_nan() && !p.y.is_nan());
    }
}

/// The box around all vertices.
pub fn bounds(wkb: &[u8]) -> Result<Bounds> {
    let mut all = Bounds::EMPTY;
    walk(wkb, |event| {
        if let Event::Path(path) = event {
            all = all.union(&path.bounds());
        }
    })?;
    Ok(all)
}

/// Builds a [`Body`] from the events of one geometry.
#[derive(Default)]
struct Assembler {
    open: Vec<Body>,
    whole: Option<Body>,
}

impl Assembler {
    #[inline]
    fn add(&mut self, event: Event<'_>) {
        match event {
            Event::Open(kind) => self.open.push(Body::empty(kind)),
            Event::Path(path) => match self.open.last_mut() {
                Some(Body::Point(point)) => *point = path.vertices().next(),
                Some(Body::Line(line)) => line.extend(path.vertices()),
                Some(Body::Polygon(rings)) => rings.push(path.vertices().collect()),
                _ => {}
            },
            Event::Close => match (self.open.pop(), self.open.last_mut()) {
                (Some(member), Some(Body::Multi(_, members))) => members.push(member),
                (body, _) => self.whole = body,
            },
        }
    }

    fn finish(self) -> Body {
        self.whole.unwrap_or(Body::Point(None))
    }
}

/// Decodes a geometry, and its SRID if it is EWKB.
pub fn read(wkb: &[u8]) -> Result<(Geometry, Option<i32>)> {
    if let Some(point) = as_point(wkb) {
        return Ok((Geometry::point(point.x, point.y), None));
    }
    let mut assembler = Assembler::default();
    match walk(wkb, |event| assembler.add(event)) {
        Ok(summary) => Ok((Geometry { dims: summary.dims, body: assembler.finish() }, summary.srid)),
        // If a curve is not the cause, this meets the same fault.
        Err(_) => curves::read(wkb),
    }
}

fn from_hex(hex: &[u8]) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    hex.chunks(2).map(|pair| Some((digit(pair.first()?)? * 16 + digit(pair.get(1)?)?) as u8)).collect()
}

/// `Some`, with the SRID if there is one, if `hex` begins with a geometry's header.
pub(super) fn recognize_hex(hex: &[u8]) -> Option<Option<i32>> {
    let head = from_hex(hex.get(..18)?)?;
    let mut reader = Reader { rest: &head, summary: Summary::default() };
    let (number, _) = reader.header(0).ok()?;
    // Only an empty geometry is shorter than a point; a number with leading zeros may be too.
    let plausible = hex.len() >= 42 || (number != Kind::Point as u32 && hex.ends_with(b"00000000"));
    plausible.then_some(reader.summary.srid)
}

/// Decodes WKB or EWKB that is written in hexadecimal digits.
pub(crate) fn read_hex(hex: &[u8]) -> Result<(Geometry, Option<i32>)> {
    match from_hex(hex) {
        Some(bytes) => read(&bytes),
        None => malformed("hex WKB must be pairs of the digits 0-9 and A-F"),
    }
}

/// Appends the canonical form of any WKB or EWKB to `out`, and returns the SRID it had.
pub fn canonicalize(wkb: &[u8], out: &mut Vec<u8>) -> Result<Option<i32>> {
    let start = out.len();
    // What PostGIS sends for flat geometry differs from the canonical form only by its SRID.
    if let [1, kind, 0, 0, 0x20, a, b, c, d, rest @ ..] = wkb {
        out.extend_from_slice(&[1, *kind, 0, 0, 0]);
        out.extend_from_slice(rest);
        if is_canonical(&out[start..]) {
            return Ok(Some(i32::from_le_bytes([*a, *b, *c, *d])).filter(|srid| *srid > 0));
        }
        out.truncate(start);
    }
    if is_canonical(wkb) {
        out.extend_from_slice(wkb);
        return Ok(None);
    }
    let (geometry, srid) = read(wkb)?;
    write(&geometry, out);
    Ok(srid)
}

impl Geometry {
    /// Decodes WKB or EWKB.
    pub fn from_wkb(wkb: &[u8]) -> Result<Self> {
        Ok(read(wkb)?.0)
    }

    /// Encodes the geometry as canonical WKB.
    pub fn to_wkb(&self) -> Vec<u8> {
        let mut wkb = Vec::new();
        write(self, &mut wkb);
        wkb
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_vertex_is_never_taken_from_an_empty_part() {
        let first = |text: &str| first_vertex(&text.parse::<Geometry>().unwrap().to_wkb());
        for text in [
            "LINESTRING(1 2, 3 4)",
            "MULTIPOINT(1 2, 3 4)",
            "MULTIPOLYGON(((1 2, 3 4, 3 2, 1 2)))",
            "GEOMETRYCOLLECTION(MULTILINESTRING((1 2, 3 4)), POINT(5 6))",
        ] {
            assert_eq!(first(text), Some(Xy::new(1.0, 2.0)), "{text}");
        }
        for empty in ["POINT", "LINESTRING", "POLYGON", "MULTIPOLYGON"] {
            let found = first(&format!("GEOMETRYCOLLECTION({empty} EMPTY, LINESTRING(1 2, 3 4))"));
            assert!(found.is_none_or(|vertex| vertex == Xy::new(1.0, 2.0)), "{found:?} after {empty}");
        }
    }
}
