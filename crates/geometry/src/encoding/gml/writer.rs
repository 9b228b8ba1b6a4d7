//! Writing GML.

use quick_xml::escape::escape;

use crate::encoding::Precision;
use crate::encoding::boxes::Corners;
use crate::encoding::coordinates::Coordinates;
use crate::encoding::xml::qualifier;
use crate::{Body, Geometry, GeometryError, Kind, Result, Vertex};

/// Each element repeats the id, so a long one would multiply the size of the result.
const MAX_ID_BYTES: usize = 1000;

/// How GML is written. GML 2 ignores the fields from `id` on.
#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// Whether it is GML 3.1.1 rather than GML 2.1.2.
    pub is_version_3: bool,
    /// The decimals of each coordinate.
    pub precision: Precision,
    /// The `srsName` of the outermost element.
    pub srs_name: Option<&'a str>,
    /// The namespace prefix, which may be empty.
    pub prefix: &'a str,
    /// The `id`, which each member of a collection repeats as in PostGIS.
    pub id: Option<&'a str>,
    /// Whether coordinates have an `srsDimension`.
    pub has_dimension: bool,
    /// Whether a line is a `Curve` rather than a `LineString`.
    pub uses_curves: bool,
    /// Whether y comes before x.
    pub swaps_axes: bool,
}

/// Writes `geometry` as one element.
pub fn write(geometry: &Geometry, options: &Options<'_>) -> Result<String> {
    let writer = Writer::new(geometry, options)?;
    Ok(writer.body(&geometry.body, &writer.srs_name))
}

/// Writes the bounding box of `geometry`: a `Box` in GML 2, and an `Envelope` in GML 3.
pub fn write_envelope(geometry: &Geometry, options: &Options<'_>) -> Result<String> {
    let writer = Writer::new(geometry, options)?;
    let name = if options.is_version_3 { "Envelope" } else { "Box" };
    let Some(corners) = Corners::around(geometry.body.paths().into_iter().flatten()) else {
        return Ok(writer.element(name, &writer.srs_name, ""));
    };
    let [lower, upper] = [corners.min, corners.max].map(|[x, y, z]| Vertex { x, y, z, m: 0.0 });
    if !options.is_version_3 {
        return Ok(writer.element(name, &writer.srs_name, &writer.path("", &[lower, upper])));
    }
    let corner = |name: &str, vertex: Vertex| writer.element(name, "", &writer.coordinates.text(&[vertex]));
    let content = [corner("lowerCorner", lower), corner("upperCorner", upper)].concat();
    Ok(writer.element(name, &format!("{}{}", writer.srs_name, writer.dimension), &content))
}

struct Writer {
    is_version_3: bool,
    uses_curves: bool,
    coordinates: Coordinates,
    qualifier: String,
    // Whole attributes with a space before them, or empty.
    srs_name: String,
    id: String,
    dimension: String,
}

fn attribute(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!(" {name}=\"{}\"", escape(value))).unwrap_or_default()
}

impl Writer {
    fn new(geometry: &Geometry, options: &Options<'_>) -> Result<Self> {
        if options.id.is_some_and(|id| id.len() > MAX_ID_BYTES) {
            return Err(GeometryError::Argument(format!("the id is longer than {MAX_ID_BYTES} bytes")));
        }
        // PostGIS does not escape them, and so writes XML that is not well formed.
        if options.id.is_some_and(|id| escape(id) != id) {
            return Err(GeometryError::Argument("the id must hold no quote, <, > or &".into()));
        }
        let is_version_3 = options.is_version_3;
        let qualifier = qualifier(options.prefix)?;
        let coordinates = Coordinates {
            precision: options.precision,
            has_z: geometry.dims.z,
            swaps_axes: is_version_3 && options.swaps_axes,
            separator: if is_version_3 { ' ' } else { ',' },
        };
        let dimension = options.has_dimension.then(|| coordinates.dimension().to_string());
        Ok(Self {
            is_version_3,
            uses_curves: is_version_3 && options.uses_curves,
            coordinates,
            srs_name: attribute("srsName", options.srs_name),
            id: attribute(&format!("{qualifier}id"), if is_version_3 { options.id } else { None }),
            dimension: attribute("srsDimension", dimension.as_deref()),
            qualifier,
        })
    }

    fn body(&self, body: &Body, srs_name: &str) -> String {
        let (name, content) = match body {
            Body::Point(point) => ("Point", self.path("pos", point.as_slice())),
            Body::Line(line) if self.uses_curves && line.is_empty() => ("Curve", String::new()),
            Body::Line(line) if self.uses_curves => {
                let segment = self.element("LineStringSegment", "", &self.path("posList", line));
                ("Curve", self.element("segments", "", &segment))
            }
            Body::Line(line) => ("LineString", self.path("posList", line)),
            Body::Polygon(rings) => {
                ("Polygon", rings.iter().enumerate().map(|(i, ring)| self.ring(ring, i == 0)).collect())
            }
            Body::Multi(kind, members) => {
                let (name, member_name) = self.collection_names(*kind);
                let members =
                    members.iter().map(|member| self.element(member_name, "", &self.body(member, "")));
                (name, members.collect())
            }
        };
        self.element(name, &format!("{srs_name}{}", self.id), &content)
    }

    /// The element of a collection, and that around each member.
    fn collection_names(&self, kind: Kind) -> (&'static str, &'static str) {
        match (kind, self.is_version_3) {
            (Kind::MultiPoint, _) => ("MultiPoint", "pointMember"),
            (Kind::MultiLineString, false) => ("MultiLineString", "lineStringMember"),
            (Kind::MultiLineString, true) => ("MultiCurve", "curveMember"),
            (Kind::MultiPolygon, false) => ("MultiPolygon", "polygonMember"),
            (Kind::MultiPolygon, true) => ("MultiSurface", "surfaceMember"),
            _ => ("MultiGeometry", "geometryMember"),
        }
    }

    fn ring(&self, ring: &[Vertex], is_shell: bool) -> String {
        let name = match (is_shell, self.is_version_3) {
            (true, false) => "outerBoundaryIs",
            (false, false) => "innerBoundaryIs",
            (true, true) => "exterior",
            (false, true) => "interior",
        };
        self.element(name, "", &self.element("LinearRing", "", &self.path("posList", ring)))
    }

    /// The coordinates of a path, in the element that GML 3 calls `name`.
    fn path(&self, name: &str, path: &[Vertex]) -> String {
        if path.is_empty() {
            String::new()
        } else if self.is_version_3 {
            self.element(name, &self.dimension, &self.coordinates.text(path))
        } else {
            self.element("coordinates", "", &self.coordinates.text(path))
        }
    }

    fn element(&self, name: &str, attributes: &str, content: &str) -> String {
        let qualifier = &self.qualifier;
        if content.is_empty() {
            format!("<{qualifier}{name}{attributes}/>")
        } else {
            format!("<{qualifier}{name}{attributes}>{content}</{qualifier}{name}>")
        }
    }
}
