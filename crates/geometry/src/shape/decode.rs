//! Building a [`Shape`] from WKB or from a bounding box.

use super::{Form, Path, Shape};
use crate::encoding::wkb::{self, Event};
use crate::memory::pages::reserve_and_prefault;
use crate::{Bounds, Geometry, Kind, Result, Xy};

impl Shape {
    /// Decodes WKB or EWKB.
    pub fn from_wkb(wkb: &[u8]) -> Result<Self> {
        let mut shape = Self::default();
        shape.load(wkb)?;
        Ok(shape)
    }

    /// Replaces this shape, keeping its buffers.
    pub fn load(&mut self, wkb: &[u8]) -> Result<()> {
        self.clear();
        self.vertices.reserve(wkb.len() / 16 + 1);
        let mut kind = Kind::Point;
        let mut rings = 0;
        let mut is_collection = false;
        wkb::walk(wkb, |event| match event {
            Event::Open(opened) => {
                kind = opened;
                rings = 0;
                is_collection |= opened == Kind::GeometryCollection;
            }
            Event::Path(path) => {
                let form = match kind {
                    Kind::Point => Form::Points,
                    Kind::LineString => Form::Lines,
                    _ => Form::Area,
                };
                let second_polygon = is_collection && form == Form::Area && rings == 0;
                let mixes = self.form != Form::Empty && (self.form != form || second_polygon);
                self.form = if mixes { Form::Mixed } else { form };
                reserve_and_prefault(&mut self.vertices, path.xy().len());
                path.copy_into(&mut self.vertices);
                self.end_path(form, rings > 0);
                rings += 1;
            }
            Event::Close => {}
        })?;
        if self.form == Form::Lines && self.paths().all(|(_, line)| line[0] == line[1]) {
            self.form = Form::Points;
        }
        if self.form == Form::Mixed {
            let whole = Geometry::from_wkb(wkb)?.body;
            for part in whole.primitives().into_iter().filter(|part| !part.is_empty()) {
                self.members.push(Self::from_wkb(&Geometry::flat(part.clone()).to_wkb())?);
            }
        }
        Ok(())
    }

    /// Replaces this shape by the point or rectangle that fills `bounds`.
    pub(crate) fn load_box(&mut self, bounds: &Bounds) {
        self.clear();
        self.form = if bounds.min == bounds.max { Form::Points } else { Form::Area };
        let ring = bounds.ring().map(Xy::without_negative_zero);
        self.vertices.extend(&ring[..if self.form == Form::Area { ring.len() } else { 1 }]);
        self.end_path(self.form, false);
    }

    fn clear(&mut self) {
        let mut vertices = std::mem::take(&mut self.vertices);
        let mut paths = std::mem::take(&mut self.paths);
        vertices.clear();
        paths.clear();
        *self = Self { vertices, paths, ..Self::default() };
    }

    /// Closes a path over the vertices added since the last one, and removes repeated vertices.
    fn end_path(&mut self, form: Form, is_hole: bool) {
        let start = self.paths.last().map_or(0, |last| last.end as usize);
        let path = &self.vertices[start..];
        self.bounds = self.bounds.union(&Bounds::around_slice(path, |p| *p));
        // Repeated vertices are rare, and a branch-free check is quicker than always removing them.
        if path.windows(2).fold(false, |any, ends| any | (ends[0].x == ends[1].x) & (ends[0].y == ends[1].y))
        {
            let mut path = self.vertices.split_off(start);
            path.dedup();
            self.vertices.extend(path);
        }
        if self.vertices.len() == start + 1 {
            self.vertices.push(self.vertices[start]);
        }
        let shell = match self.paths.last() {
            Some(previous) if is_hole => previous.shell,
            _ => self.paths.len() as u32,
        };
        self.paths.push(Path { start: start as u32, end: self.vertices.len() as u32, shell, form, is_hole });
    }
}
