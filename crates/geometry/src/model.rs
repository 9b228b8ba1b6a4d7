//! An owned geometry with its Z and M, for parsing, printing and constructing.

use crate::error::malformed;
use crate::{Bounds, Result, Xy};

/// How deep collections may nest.
pub const MAX_NESTING: usize = 32;

/// The seven types of the OGC Simple Features, numbered as in WKB.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One position.
    Point = 1,
    /// Positions joined by straight edges.
    LineString,
    /// An outer ring, and one for each hole.
    Polygon,
    /// Any number of points.
    MultiPoint,
    /// Any number of lines.
    MultiLineString,
    /// Any number of polygons.
    MultiPolygon,
    /// Any number of geometries of any type.
    GeometryCollection,
}

impl Kind {
    pub(crate) const ALL: [Kind; 7] = [
        Kind::Point,
        Kind::LineString,
        Kind::Polygon,
        Kind::MultiPoint,
        Kind::MultiLineString,
        Kind::MultiPolygon,
        Kind::GeometryCollection,
    ];

    /// The name in the OGC's spelling.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Point => "Point",
            Kind::LineString => "LineString",
            Kind::Polygon => "Polygon",
            Kind::MultiPoint => "MultiPoint",
            Kind::MultiLineString => "MultiLineString",
            Kind::MultiPolygon => "MultiPolygon",
            Kind::GeometryCollection => "GeometryCollection",
        }
    }

    /// The type of all members, for the three multi types.
    pub fn member(self) -> Option<Kind> {
        match self {
            Kind::MultiPoint => Some(Kind::Point),
            Kind::MultiLineString => Some(Kind::LineString),
            Kind::MultiPolygon => Some(Kind::Polygon),
            _ => None,
        }
    }
}

/// Which ordinates there are beside x and y.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Dims {
    /// A height.
    pub z: bool,
    /// A measure.
    pub m: bool,
}

impl Dims {
    /// The number of ordinates in each vertex: 2, 3 or 4.
    pub fn count(self) -> usize {
        2 + usize::from(self.z) + usize::from(self.m)
    }
}

/// A position with its height and measure, which are zero where the geometry has none.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Vertex {
    /// Easting or longitude.
    pub x: f64,
    /// Northing or latitude.
    pub y: f64,
    /// Height.
    pub z: f64,
    /// Measure.
    pub m: f64,
}

impl Vertex {
    /// The position in the plane.
    pub fn xy(&self) -> Xy {
        Xy::new(self.x, self.y)
    }

    pub(crate) fn from_ordinates([x, y, third, fourth]: [f64; 4], dims: Dims) -> Self {
        let (z, m) = if dims.z { (third, fourth) } else { (0.0, third) };
        Self { x, y, z, m }
    }

    pub(crate) fn ordinates(&self, dims: Dims) -> impl Iterator<Item = f64> + use<> {
        [Some(self.x), Some(self.y), dims.z.then_some(self.z), dims.m.then_some(self.m)].into_iter().flatten()
    }
}

impl From<Xy> for Vertex {
    fn from(Xy { x, y }: Xy) -> Self {
        Self { x, y, z: 0.0, m: 0.0 }
    }
}

/// The structure and the vertices of a geometry.
#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// A point, or `POINT EMPTY`.
    Point(Option<Vertex>),
    /// A line string.
    Line(Vec<Vertex>),
    /// A shell, then its holes.
    Polygon(Vec<Vec<Vertex>>),
    /// One of the multi types, or a collection.
    Multi(Kind, Vec<Body>),
}

impl Body {
    /// The empty geometry of a type.
    pub fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Point => Body::Point(None),
            Kind::LineString => Body::Line(Vec::new()),
            Kind::Polygon => Body::Polygon(Vec::new()),
            multi => Body::Multi(multi, Vec::new()),
        }
    }

    /// The geometry type.
    pub fn kind(&self) -> Kind {
        match self {
            Body::Point(_) => Kind::Point,
            Body::Line(_) => Kind::LineString,
            Body::Polygon(_) => Kind::Polygon,
            Body::Multi(kind, _) => *kind,
        }
    }

    /// The points, lines and polygons, with collections flattened at any depth.
    pub fn primitives(&self) -> Vec<&Body> {
        match self {
            Body::Multi(_, members) => members.iter().flat_map(Body::primitives).collect(),
            primitive => vec![primitive],
        }
    }

    /// The vertices of each point, line and ring.
    pub fn paths(&self) -> Vec<&[Vertex]> {
        match self {
            Body::Point(point) => vec![point.as_slice()],
            Body::Line(line) => vec![line],
            Body::Polygon(rings) => rings.iter().map(Vec::as_slice).collect(),
            Body::Multi(_, members) => members.iter().flat_map(Body::paths).collect(),
        }
    }

    /// The paths without the holes of polygons. PostGIS takes the ranges of Z and M from these.
    pub fn outer_paths(&self) -> Vec<&[Vertex]> {
        match self {
            Body::Polygon(rings) => rings.iter().take(1).map(Vec::as_slice).collect(),
            Body::Multi(_, members) => members.iter().flat_map(Body::outer_paths).collect(),
            _ => self.paths(),
        }
    }

    /// Whether it has no vertex.
    pub fn is_empty(&self) -> bool {
        match self {
            Body::Point(point) => point.is_none(),
            Body::Line(line) => line.is_empty(),
            Body::Polygon(rings) => rings.iter().all(Vec::is_empty),
            Body::Multi(_, members) => members.iter().all(Body::is_empty),
        }
    }

    /// The bounding box of the vertices.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.paths().into_iter().flatten().map(Vertex::xy))
    }
}

/// A geometry of any type.
///
/// ```
/// use kelir_geometry::{Geometry, Kind};
///
/// let triangle: Geometry = "POLYGON((0 0, 4 0, 0 3, 0 0))".parse()?;
/// assert_eq!(triangle.body.kind(), Kind::Polygon);
/// assert_eq!(triangle.body.area(), 6.0);
/// assert_eq!(Geometry::from_wkb(&triangle.to_wkb())?, triangle);
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Geometry {
    /// The ordinates that each vertex has.
    pub dims: Dims,
    /// The structure and the vertices.
    pub body: Body,
}

impl Geometry {
    /// A geometry with neither Z nor M.
    pub fn flat(body: Body) -> Self {
        Self { dims: Dims::default(), body }
    }

    /// The point (`x`, `y`). As in WKB, two NaNs make `POINT EMPTY`.
    pub fn point(x: f64, y: f64) -> Self {
        Self::flat(Body::Point((!(x.is_nan() && y.is_nan())).then(|| Xy::new(x, y).into())))
    }

    /// The polygon that fills a box.
    pub fn rectangle(bounds: &Bounds) -> Self {
        Self::flat(Body::Polygon(vec![bounds.ring().map(Vertex::from).to_vec()]))
    }
}

pub(crate) fn check_ring(vertices: usize, ends: Option<(Xy, Xy)>) -> Result<()> {
    match ends {
        Some((first, last)) if first != last => malformed(format!(
            "a polygon's ring is not closed: its first point is ({} {}) and its last ({} {})",
            first.x, first.y, last.x, last.y
        )),
        _ if vertices < 4 => {
            malformed(format!("a polygon's ring has {vertices} points, and needs at least four"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn checked_ring(ring: Vec<Vertex>) -> Result<Vec<Vertex>> {
    check_ring(ring.len(), ring.first().zip(ring.last()).map(|(a, b)| (a.xy(), b.xy())))?;
    Ok(ring)
}

pub(crate) fn check_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return malformed(format!("collections are nested more than {MAX_NESTING} deep"));
    }
    Ok(())
}
