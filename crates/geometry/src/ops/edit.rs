//! Moving vertices and regrouping parts.

use crate::{Body, Dims, Geometry, GeometryError, Kind, Result, Vertex};

impl Kind {
    /// The multi type of a point, line or polygon; a collection for any other.
    pub fn multi(self) -> Kind {
        Kind::ALL.into_iter().find(|multi| multi.member() == Some(self)).unwrap_or(Kind::GeometryCollection)
    }
}

impl Body {
    /// Shows `change` the vertices of each point, line and ring.
    pub fn edit_paths(&mut self, change: &mut impl FnMut(&mut [Vertex])) {
        match self {
            Body::Point(point) => change(point.as_mut_slice()),
            Body::Line(line) => change(line),
            Body::Polygon(rings) => rings.iter_mut().for_each(|ring| change(ring)),
            Body::Multi(_, members) => members.iter_mut().for_each(|member| member.edit_paths(change)),
        }
    }
}

fn common_dims(parts: &[Geometry]) -> Dims {
    Dims { z: parts.iter().any(|part| part.dims.z), m: parts.iter().any(|part| part.dims.m) }
}

impl Geometry {
    /// The same geometry with each vertex changed.
    pub fn map_vertices(mut self, mut change: impl FnMut(Vertex) -> Vertex) -> Self {
        self.body.edit_paths(&mut |path| path.iter_mut().for_each(|vertex| *vertex = change(*vertex)));
        self
    }

    /// Another structure with the same ordinates.
    pub fn with_body(&self, body: Body) -> Self {
        Self { dims: self.dims, body }
    }

    /// The parts side by side: as a multi type if they are all points, all lines or all polygons.
    pub fn collect(parts: Vec<Geometry>) -> Result<Self> {
        let dims = common_dims(&parts);
        if parts.iter().any(|part| part.dims != dims) {
            return Err(GeometryError::Argument(
                "geometries with and without Z or M cannot be collected; use ST_Force2D".into(),
            ));
        }
        let kind = parts
            .iter()
            .map(|part| part.body.kind().multi())
            .reduce(|a, b| if a == b { a } else { Kind::GeometryCollection });
        Ok(Self {
            dims,
            body: Body::Multi(
                kind.unwrap_or(Kind::GeometryCollection),
                parts.into_iter().map(|part| part.body).collect(),
            ),
        })
    }

    /// A line through points and along lines. Where a line starts at the last vertex, that is not
    /// repeated. `None` if there are no such parts, or only one vertex, which is no line.
    pub fn line_through(parts: &[Geometry]) -> Option<Self> {
        let usable = || {
            parts
                .iter()
                .filter(|part| matches!(part.body.kind(), Kind::Point | Kind::MultiPoint | Kind::LineString))
        };
        let mut line: Vec<Vertex> = Vec::new();
        for part in usable() {
            let continues = matches!(&part.body, Body::Line(next) if !line.is_empty() && next.first().map(Vertex::xy) == line.last().map(Vertex::xy));
            line.extend(part.body.paths().into_iter().flatten().skip(continues.into()));
        }
        (usable().next().is_some() && line.len() != 1)
            .then(|| Self { dims: common_dims(parts), body: Body::Line(line) })
    }

    /// The box around it as a polygon; for a point or an empty geometry, itself.
    pub fn envelope(&self) -> Self {
        let bounds = self.body.bounds();
        match () {
            () if self.body.is_empty() => self.clone(),
            () if bounds.min == bounds.max => Self::point(bounds.min.x, bounds.min.y),
            () if bounds.width() == 0.0 || bounds.height() == 0.0 => {
                Self::flat(Body::Line(vec![bounds.min.into(), bounds.max.into()]))
            }
            () => Self::rectangle(&bounds),
        }
    }
}
