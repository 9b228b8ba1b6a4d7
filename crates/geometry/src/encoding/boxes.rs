//! PostGIS's `box2d` and `box3d`, and their text forms `BOX(0 0,1 1)` and `BOX3D(0 0 0,1 1 1)`.
//!
//! A column of boxes is a column of WKB with one more key in its metadata, so whatever does not know boxes takes
//! it for geometry. A `box2d` is held as the geometry that it is cast to. A `box3d` is held as its diagonal, since
//! there is no geometry for a solid.

use std::collections::HashMap;

use super::Precision;
use super::number::write_number;
use crate::error::malformed;
use crate::{Body, Dims, Geometry, GeometryError, GeometryType, Result, Vertex};

/// The key by which SQL knows the name of a type that Arrow lacks.
const TYPE_KEY: &str = "kelir.type";

const XYZ: Dims = Dims { z: true, m: false };

/// One of the two types of boxes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoxType {
    /// `box2d`.
    Box2d,
    /// `box3d`.
    Box3d,
}

impl BoxType {
    /// The name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Box2d => "box2d",
            Self::Box3d => "box3d",
        }
    }

    /// The type with this name in SQL.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Box2d, Self::Box3d].into_iter().find(|own| own.name() == name)
    }

    /// `None` unless the field holds boxes.
    pub fn from_metadata(metadata: &HashMap<String, String>) -> Option<Self> {
        let box_type = Self::named(metadata.get(TYPE_KEY)?)?;
        GeometryType::from_metadata(metadata).and(Some(box_type))
    }

    /// The metadata of a field of boxes in the CRS of `geometry`.
    pub fn to_metadata(self, geometry: &GeometryType) -> HashMap<String, String> {
        let mut metadata = geometry.to_metadata();
        metadata.insert(TYPE_KEY.into(), self.name().into());
        metadata
    }

    /// The keyword of the text form, and the number of ordinates in each corner.
    fn syntax(self) -> (&'static str, usize) {
        match self {
            Self::Box2d => ("BOX", 2),
            Self::Box3d => ("BOX3D", 3),
        }
    }
}

/// The two corners of a box, as x, y and z. As in PostGIS, a box that has been shrunk can have `min` beyond `max`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Corners {
    /// The lower corner.
    pub min: [f64; 3],
    /// The upper corner.
    pub max: [f64; 3],
}

fn position(vertex: &Vertex) -> [f64; 3] {
    [vertex.x, vertex.y, vertex.z]
}

fn vertex([x, y, z]: [f64; 3]) -> Vertex {
    Vertex { x, y, z, m: 0.0 }
}

impl Corners {
    /// The box around `vertices`, if there are any.
    pub fn around<'a>(vertices: impl IntoIterator<Item = &'a Vertex>) -> Option<Self> {
        vertices.into_iter().map(|vertex| Self::at(position(vertex))).reduce(Self::union)
    }

    fn at(position: [f64; 3]) -> Self {
        Self { min: position, max: position }
    }

    /// The box around both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: std::array::from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: std::array::from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    /// The box with each side moved outwards by the step for its axis.
    pub fn expanded(self, steps: [f64; 3]) -> Self {
        Self {
            min: std::array::from_fn(|axis| self.min[axis] - steps[axis]),
            max: std::array::from_fn(|axis| self.max[axis] + steps[axis]),
        }
    }

    /// The box that a value of either type holds.
    pub fn from_stored(stored: &Geometry) -> Result<Self> {
        match stored.body.paths()[..] {
            [[only]] => Ok(Self::at(position(only))),
            [[min, max] | [min, _, max, _, _]] => Ok(Self { min: position(min), max: position(max) }),
            _ => malformed("the value is not a box"),
        }
    }

    /// The geometry that holds the box in a column of `box_type`.
    pub fn to_stored(self, box_type: BoxType) -> Geometry {
        if box_type == BoxType::Box3d {
            return Geometry { dims: XYZ, body: Body::Line(vec![vertex(self.min), vertex(self.max)]) };
        }
        let flatten = |[x, y, _]: [f64; 3]| [x, y, 0.0];
        let flat = Self { min: flatten(self.min), max: flatten(self.max) };
        Geometry::flat(flat.outline().expect("a box without height is no solid"))
    }

    /// The cast of a `box3d` to geometry. It fails for a solid, which in PostGIS is a polyhedral surface.
    pub fn to_geometry(self) -> Result<Geometry> {
        let cause = "a box with a volume is a PolyhedralSurface, which Kelir lacks: cast it ::box2d first";
        let body = self.outline().ok_or_else(|| GeometryError::Argument(cause.into()))?;
        Ok(Geometry { dims: XYZ, body })
    }

    /// A point, a line or a rectangle. `None` for a solid.
    fn outline(self) -> Option<Body> {
        let min = vertex(self.min);
        let max = vertex(self.max);
        let ring = |second: Vertex, fourth: Vertex| Body::Polygon(vec![vec![min, second, max, fourth, min]]);
        Some(match (min.x == max.x, min.y == max.y, min.z == max.z) {
            (true, true, true) => Body::Point(Some(min)),
            (true, true, _) | (true, _, true) | (_, true, true) => Body::Line(vec![min, max]),
            (true, ..) => ring(Vertex { y: max.y, ..min }, Vertex { z: max.z, ..min }),
            (_, true, _) => ring(Vertex { x: max.x, ..min }, Vertex { z: max.z, ..min }),
            (.., true) => ring(Vertex { y: max.y, ..min }, Vertex { x: max.x, ..min }),
            _ => return None,
        })
    }

    /// Reads the text form. The corners may come in any order, and those of a `box3d` may both lack z.
    pub fn read(text: &str, box_type: BoxType) -> Result<Self> {
        let (keyword, ordinates) = box_type.syntax();
        let numbers = |corner: &str| -> Option<Vec<f64>> {
            corner.split_whitespace().map(|number| number.parse().ok()).collect()
        };
        let parse = || {
            let (name, rest) = text.trim().split_once('(')?;
            let (first, second) = rest.strip_suffix(')')?.split_once(',')?;
            let (first, second) = match (&numbers(first)?[..], &numbers(second)?[..]) {
                (&[x0, y0], &[x1, y1]) => ([x0, y0, 0.0], [x1, y1, 0.0]),
                (&[x0, y0, z0], &[x1, y1, z1]) if ordinates == 3 => ([x0, y0, z0], [x1, y1, z1]),
                _ => return None,
            };
            name.eq_ignore_ascii_case(keyword).then(|| Self::at(first).union(Self::at(second)))
        };
        match parse() {
            Some(corners) => Ok(corners),
            None => malformed(format!("a {} is written as {keyword}(xmin ymin,xmax ymax)", box_type.name())),
        }
    }

    /// Appends the text form to `out`.
    pub fn write(self, box_type: BoxType, precision: Precision, out: &mut String) {
        let (keyword, ordinates) = box_type.syntax();
        out.push_str(keyword);
        for (opening, corner) in [('(', self.min), (',', self.max)] {
            for (axis, value) in corner[..ordinates].iter().enumerate() {
                out.push(if axis == 0 { opening } else { ' ' });
                write_number(*value, precision, out);
            }
        }
        out.push(')');
    }
}
