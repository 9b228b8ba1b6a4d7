//! The curves and surfaces of SQL/MM, which readers turn into the seven linear types.
//!
//! | Read | Becomes |
//! |---|---|
//! | `CircularString`, `CompoundCurve` | `LineString` |
//! | `CurvePolygon`, `Triangle` | `Polygon` |
//! | `MultiCurve` | `MultiLineString` |
//! | `MultiSurface` | `MultiPolygon` |
//! | `PolyhedralSurface`, `TIN` | a `GeometryCollection` of polygons, since they share edges |
//!
//! This is what PostGIS's `ST_ForceSFS` gives. Only arcs lose anything, and [`ArcWarning`] tells the user of them.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arc::CircularArc;
use crate::error::malformed;
use crate::model::checked_ring;
use crate::{Body, Kind, Result, Vertex};

/// Two stored points can become 128 vertices.
const MAX_ARC_VERTICES: usize = 4_000_000;

/// A geometry type that Kelir reads but does not hold, numbered as in WKB.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CurveKind {
    /// Arcs of three points each, where one's end is the next one's start.
    CircularString = 8,
    /// Lines and circular strings, end to end.
    CompoundCurve = 9,
    /// A polygon whose rings are any curves.
    CurvePolygon = 10,
    /// Any number of curves.
    MultiCurve = 11,
    /// Any number of polygons and curve polygons.
    MultiSurface = 12,
    /// Polygons that share edges.
    PolyhedralSurface = 15,
    /// Triangles that share edges.
    Tin = 16,
    /// A polygon with three corners.
    Triangle = 17,
}

impl CurveKind {
    pub(super) const ALL: [Self; 8] = [
        Self::CircularString,
        Self::CompoundCurve,
        Self::CurvePolygon,
        Self::MultiCurve,
        Self::MultiSurface,
        Self::PolyhedralSurface,
        Self::Tin,
        Self::Triangle,
    ];

    /// The type with this number in WKB or FlatGeobuf.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| *kind as u32 == number)
    }

    /// The type with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CircularString => "CircularString",
            Self::CompoundCurve => "CompoundCurve",
            Self::CurvePolygon => "CurvePolygon",
            Self::MultiCurve => "MultiCurve",
            Self::MultiSurface => "MultiSurface",
            Self::PolyhedralSurface => "PolyhedralSurface",
            Self::Tin => "TIN",
            Self::Triangle => "Triangle",
        }
    }

    /// The type that its members have once they are linear.
    pub(super) fn member(self) -> Kind {
        match self {
            Self::MultiSurface | Self::PolyhedralSurface | Self::Tin => Kind::Polygon,
            _ => Kind::LineString,
        }
    }
}

/// Converts the curves of one geometry, from the innermost outwards.
#[derive(Debug, Default)]
pub struct Linearizer {
    arc_vertices: usize,
}

impl Linearizer {
    /// The linear form of a `kind` whose `members` are linear already. The points of a `CircularString` and the
    /// ring of a `Triangle` are given as a line.
    pub fn convert(&mut self, kind: CurveKind, members: Vec<Body>) -> Result<Body> {
        if let Some(other) = members.iter().find(|member| member.kind() != kind.member()) {
            return malformed(format!("a {} holds a {}", kind.name(), other.kind().name()));
        }
        Ok(match kind {
            CurveKind::CircularString => {
                Body::Line(self.along_arcs(&lines(members).next().unwrap_or_default())?)
            }
            CurveKind::CompoundCurve => Body::Line(joined(lines(members))),
            CurveKind::CurvePolygon | CurveKind::Triangle => {
                Body::Polygon(lines(members).map(checked_ring).collect::<Result<_>>()?)
            }
            CurveKind::MultiCurve => Body::Multi(Kind::MultiLineString, members),
            CurveKind::MultiSurface => Body::Multi(Kind::MultiPolygon, members),
            CurveKind::PolyhedralSurface | CurveKind::Tin => Body::Multi(Kind::GeometryCollection, members),
        })
    }

    fn along_arcs(&mut self, points: &[Vertex]) -> Result<Vec<Vertex>> {
        let Some(&end) = points.last() else {
            return Ok(Vec::new());
        };
        if points.len() < 3 || points.len().is_multiple_of(2) {
            return malformed(format!(
                "a CircularString has {} points, and needs an odd number of at least three",
                points.len()
            ));
        }
        let mut line = Vec::new();
        for three in points.windows(3).step_by(2) {
            let Some(arc) = CircularArc::through([three[0], three[1], three[2]]) else {
                line.extend_from_slice(&three[..2]);
                continue;
            };
            let vertices = arc.vertices();
            self.arc_vertices += vertices.len();
            if self.arc_vertices > MAX_ARC_VERTICES {
                return malformed(format!("its arcs need more than {MAX_ARC_VERTICES} vertices, the limit"));
            }
            extend_without_repeats(&mut line, vertices);
        }
        extend_without_repeats(&mut line, [end]);
        Ok(line)
    }

    /// Ends the geometry, which [`count_arcs`] counts if it had an arc.
    pub fn finish(self) {
        if self.arc_vertices > 0 {
            GEOMETRIES_WITH_ARCS.set(GEOMETRIES_WITH_ARCS.get().wrapping_add(1));
        }
    }
}

/// The vertices of each line that has any.
fn lines(members: Vec<Body>) -> impl Iterator<Item = Vec<Vertex>> {
    members.into_iter().filter_map(|member| match member {
        Body::Line(line) if !line.is_empty() => Some(line),
        _ => None,
    })
}

fn extend_without_repeats(line: &mut Vec<Vertex>, vertices: impl IntoIterator<Item = Vertex>) {
    for vertex in vertices {
        if line.last() != Some(&vertex) {
            line.push(vertex);
        }
    }
}

fn joined(parts: impl Iterator<Item = Vec<Vertex>>) -> Vec<Vertex> {
    let mut line = Vec::new();
    extend_without_repeats(&mut line, parts.flatten());
    // A line of no length still needs two vertices.
    if let [only] = line[..] {
        line.push(only);
    }
    line
}

thread_local! {
    /// Kept by thread, so that the readers of ordinary geometry have no count to pass along.
    static GEOMETRIES_WITH_ARCS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `read`, and also returns how many of the geometries that it read on this thread had arcs.
///
/// ```
/// use kelir_geometry::Geometry;
/// use kelir_geometry::encoding::curves::count_arcs;
///
/// let (half_circle, count) = count_arcs(|| "CIRCULARSTRING(0 0, 1 1, 2 0)".parse::<Geometry>());
/// assert_eq!(half_circle?.body.paths()[0].len(), 65);
/// assert_eq!(count, 1);
/// # Ok::<(), kelir_geometry::GeometryError>(())
/// ```
pub fn count_arcs<T>(read: impl FnOnce() -> T) -> (T, usize) {
    let before = GEOMETRIES_WITH_ARCS.get();
    let result = read();
    (result, GEOMETRIES_WITH_ARCS.get().wrapping_sub(before))
}

/// The warning for `count` geometries with arcs.
pub fn arcs_message(count: usize) -> String {
    let subject = if count == 1 { "1 geometry has".to_owned() } else { format!("{count} geometries have") };
    format!("{subject} arcs, which are replaced by straight edges as in ST_CurveToLine")
}

/// Sums the geometries with arcs over all threads that read a source, and gives one warning when it is dropped.
pub struct ArcWarning {
    source: String,
    count: AtomicUsize,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
}

impl ArcWarning {
    /// The warning will begin with `source`.
    pub fn new(source: String, warn: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        Self { source, count: AtomicUsize::new(0), warn }
    }

    /// Runs `read`, and counts what it reads.
    pub fn counting<T>(&self, read: impl FnOnce() -> T) -> T {
        let (result, count) = count_arcs(read);
        self.add(count);
        result
    }

    /// Counts geometries that were linearized elsewhere.
    pub fn add(&self, count: usize) {
        self.count.fetch_add(count, Ordering::Relaxed);
    }
}

impl Drop for ArcWarning {
    fn drop(&mut self) {
        let count = *self.count.get_mut();
        if count > 0 {
            (self.warn)(&format!("{}: {}", self.source, arcs_message(count)));
        }
    }
}
