//! Moving vertices and regrouping parts.

use crate::{Body, Dims, Geometry, GeometryError, Kind, Result, Vertex};

impl Kind {
    /// The multi type of a point, line or polygon; a collection for any other.
    pub fn multi(self) -> Kind {
        Kind::ALL.into_iter().find(|multi| multi.member() == Some(self)).unwrap_or(Kind::GeometryCollection)
    }
}

impl Body {
    /// Calls `change` with the vertices of each point, line and ring.
    pub fn edit_paths(&mut self, change: &mut impl FnMut(&mut [Vertex])) {
        match self {
            Body::Point(point) => change(point.as_mut_slice()),
            Body::Line(line) => change(line),
            Body::Polygon(rings) => rings.iter_mut().for_each(|ring| change(ring)),
            Body::Multi(_, members) => members.iter_mut().for_each(|member| member.edit_paths(change)),
        }
    }

    /// Removes the members of each collection that has only empty ones.
    fn clear_empty_collections(&mut self) {
        if let Body::Multi(_, members) = self {
            if members.iter().all(Body::is_empty) {
                members.clear();
            }
            members.iter_mut().for_each(Body::clear_empty_collections);
        }
    }
}

/// Each ordinate that any of `parts` has.
fn common_dims<'a>(parts: impl IntoIterator<Item = &'a Geometry>) -> Dims {
    parts
        .into_iter()
        .fold(Dims::default(), |all, part| Dims { z: all.z || part.dims.z, m: all.m || part.dims.m })
}

pub(crate) fn mixed_dims<T>() -> Result<T> {
    Err(GeometryError::Argument(
        "geometries with and without Z or M cannot be combined; use ST_Force2D or ST_Force3D".into(),
    ))
}

impl Geometry {
    /// The same geometry with each vertex changed.
    pub fn map_vertices(mut self, mut change: impl FnMut(Vertex) -> Vertex) -> Self {
        self.body.edit_paths(&mut |path| path.iter_mut().for_each(|vertex| *vertex = change(*vertex)));
        self
    }

    /// A geometry with another body and the same dimensions.
    pub fn with_body(&self, body: Body) -> Self {
        Self { dims: self.dims, body }
    }

    /// Adds or drops Z and M. An added ordinate is 0.
    pub fn with_dims(mut self, dims: Dims) -> Self {
        if dims == self.dims {
            return self;
        }
        self.dims = dims;
        self.body.clear_empty_collections();
        self.map_vertices(|v| Vertex {
            z: if dims.z { v.z } else { 0.0 },
            m: if dims.m { v.m } else { 0.0 },
            ..v
        })
    }

    /// Collects the parts: into a multi type if they are all points, all lines or all polygons, and otherwise
    /// into a collection.
    pub fn collect(parts: Vec<Geometry>) -> Result<Self> {
        let dims = common_dims(&parts);
        if parts.iter().any(|part| part.dims != dims) {
            return mixed_dims();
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
    /// repeated. `None` if there are no such parts. A single point gives a line of one vertex.
    ///
    /// A point gets 0 for a Z or M that only other parts have. A line that lacks one is an error.
    pub fn line_through(parts: &[Geometry]) -> Result<Option<Self>> {
        let usable = || {
            parts
                .iter()
                .filter(|part| matches!(part.body.kind(), Kind::Point | Kind::MultiPoint | Kind::LineString))
        };
        let dims = common_dims(usable());
        let mut line: Vec<Vertex> = Vec::new();
        for part in usable() {
            match &part.body {
                Body::Line(next) if next.is_empty() => {}
                Body::Line(_) if part.dims != dims => return mixed_dims(),
                Body::Line(next) => {
                    let continues = line.last().is_some_and(|last| last.xy() == next[0].xy());
                    line.extend(&next[usize::from(continues)..]);
                }
                points => line.extend(points.paths().into_iter().flatten()),
            }
        }
        Ok(usable().next().map(|_| Self { dims, body: Body::Line(line) }))
    }

    /// The box around it as a polygon, with each side moved out by `distance`, in Z and M too. The left corners
    /// have the least Z and M, and the right corners the greatest.
    pub fn expanded(&self, distance: f64) -> Self {
        // As in PostGIS, the Z and M of a hole do not count.
        let outlines = self.body.primitives().into_iter().filter_map(|part| part.paths().first().copied());
        let outlines = Vec::from_iter(outlines);
        let vertices = || outlines.iter().copied().flatten().copied();
        let extreme = |pick: fn(f64, f64) -> f64, step: f64| {
            let Vertex { x, y, z, m } = vertices().reduce(|a, b| Vertex {
                x: pick(a.x, b.x),
                y: pick(a.y, b.y),
                z: pick(a.z, b.z),
                m: pick(a.m, b.m),
            })?;
            let moved = |value: f64, is_present: bool| if is_present { value + step } else { 0.0 };
            Some(Vertex { x: x + step, y: y + step, z: moved(z, self.dims.z), m: moved(m, self.dims.m) })
        };
        let (Some(min), Some(max)) = (extreme(f64::min, -distance), extreme(f64::max, distance)) else {
            return self.clone();
        };
        let ring = vec![min, Vertex { y: max.y, ..min }, max, Vertex { y: min.y, ..max }, min];
        self.with_body(Body::Polygon(vec![ring]))
    }

    /// The bounding box as a polygon, or as a line or a point if it has no area. An empty geometry is
    /// unchanged.
    pub fn envelope(&self) -> Self {
        let bounds = self.body.bounds();
        if self.body.is_empty() {
            self.clone()
        } else if bounds.min == bounds.max {
            Self::point(bounds.min.x, bounds.min.y)
        } else if bounds.width() == 0.0 || bounds.height() == 0.0 {
            Self::flat(Body::Line(vec![bounds.min.into(), bounds.max.into()]))
        } else {
            Self::rectangle(&bounds)
        }
    }
}
