//! One record of a `.shp` file as a geometry.
//!
//! A record may be longer than its counts need, as those of some writers are, but never shorter.

use kelir_geometry::{Body, Dims, Geometry, Kind, Vertex};

use super::rings::polygons;

const MULTIPATCH: u32 = 31;
/// A measure below this stands for none.
const NO_MEASURE: f64 = -1e38;

type Path = Vec<Vertex>;

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]], String> {
        let split = count.checked_mul(N).and_then(|bytes| self.0.split_at_checked(bytes));
        let (taken, rest) = split.ok_or("the shape is shorter than its counts say")?;
        self.0 = rest;
        Ok(taken.as_chunks().0)
    }

    fn integers(&mut self, count: usize) -> Result<Vec<usize>, String> {
        Ok(self.take(count)?.iter().map(|bytes| u32::from_le_bytes(*bytes) as usize).collect())
    }

    fn integer(&mut self) -> Result<usize, String> {
        Ok(self.integers(1)?[0])
    }

    /// Reads a run of floats, after `skipped` others that give their range.
    fn floats(&mut self, skipped: usize, count: usize) -> Result<Vec<f64>, String> {
        self.take::<8>(skipped)?;
        Ok(self.take(count)?.iter().copied().map(f64::from_le_bytes).collect())
    }

    fn vertices(&mut self, code: u32, count: usize) -> Result<(Path, Dims), String> {
        let has_z = code / 10 == 1 || code == MULTIPATCH;
        let range = if matches!(code, 11 | 21) { 0 } else { 2 };
        let flat = self.floats(0, count.saturating_mul(2))?;
        let z = if has_z { self.floats(range, count)? } else { Vec::new() };
        // Measures may be left out.
        let m = (code > 10)
            .then(|| self.floats(range, count).ok())
            .flatten()
            .filter(|all| all.iter().any(|m| *m > NO_MEASURE));
        let vertex = |i: usize| Vertex {
            x: flat[2 * i],
            y: flat[2 * i + 1],
            z: z.get(i).copied().unwrap_or(0.0),
            m: m.as_ref().map_or(0.0, |all| if all[i] > NO_MEASURE { all[i] } else { f64::NAN }),
        };
        Ok(((0..count).map(vertex).collect(), Dims { z: has_z, m: m.is_some() }))
    }
}

pub(super) fn read(record: &[u8]) -> Result<Option<Geometry>, String> {
    let mut fields = Fields(record);
    let code = if record.is_empty() { 0 } else { fields.integer()? as u32 };
    let (body, dims) = match code {
        0 => return Ok(None),
        1 | 11 | 21 => fields.vertices(code, 1).map(|(mut point, dims)| (Body::Point(point.pop()), dims))?,
        8 | 18 | 28 => {
            let count = fields.take::<8>(4).and_then(|_| fields.integer())?;
            let (points, dims) = fields.vertices(code, count)?;
            (
                Body::Multi(
                    Kind::MultiPoint,
                    points.into_iter().map(|point| Body::Point(Some(point))).collect(),
                ),
                dims,
            )
        }
        3 | 13 | 23 | 5 | 15 | 25 | MULTIPATCH => with_parts(fields, code)?,
        other => return Err(format!("{other} is no type of shape")),
    };
    Ok(Some(Geometry { dims, body }))
}

fn with_parts(mut fields: Fields<'_>, code: u32) -> Result<(Body, Dims), String> {
    fields.take::<8>(4)?;
    let parts = fields.integer()?;
    let count = fields.integer()?;
    let starts = fields.integers(parts)?;
    let kinds = fields.integers(if code == MULTIPATCH { parts } else { 0 })?;
    let (vertices, dims) = fields.vertices(code, count)?;
    let ends = starts.iter().skip(1).chain([&count]);
    let paths = starts.iter().zip(ends).map(|(start, end)| vertices.get(*start..*end).map(<[_]>::to_vec));
    let paths: Vec<Path> = paths.collect::<Option<_>>().ok_or("the parts of the shape are out of order")?;
    let (kind, mut members): (_, Vec<_>) = match code % 10 {
        3 => (
            Kind::MultiLineString,
            paths.into_iter().filter(|path| !path.is_empty()).map(Body::Line).collect(),
        ),
        5 => (
            Kind::MultiPolygon,
            polygons(paths).map_err(|error| error.to_string())?.into_iter().map(Body::Polygon).collect(),
        ),
        _ => (Kind::MultiPolygon, patches(paths, &kinds).into_iter().map(Body::Polygon).collect()),
    };
    Ok((if members.len() == 1 { members.swap_remove(0) } else { Body::Multi(kind, members) }, dims))
}

/// The surfaces of a multipatch. Its kinds of part are a strip and a fan of triangles, an outer and an
/// inner ring, and a first and a further ring.
fn patches(paths: Vec<Path>, kinds: &[usize]) -> Vec<Vec<Path>> {
    let mut all: Vec<Vec<Path>> = Vec::new();
    let mut follows_first = false;
    for (path, &kind) in paths.into_iter().zip(kinds) {
        let triangle = |i: usize| {
            let first = path[if kind == 0 { i - 2 } else { 0 }];
            vec![vec![first, path[i - 1], path[i], first]]
        };
        match (kind, all.last_mut()) {
            (0 | 1, _) => all.extend((2..path.len()).map(triangle)),
            (3, Some(polygon)) => polygon.push(path),
            (5, Some(polygon)) if follows_first => polygon.push(path),
            _ => all.push(vec![path]),
        }
        follows_first = kind == 4 || (kind == 5 && follows_first);
    }
    all
}
