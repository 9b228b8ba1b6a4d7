//! A column of geometries in the form that joins read: bounding boxes up front, and shapes on demand.

mod pair;
mod pieces;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use self::pair::{PairTester, Row, point_distances};
pub(crate) use self::pieces::Piece;
use crate::encoding::wkb;
use crate::memory::pages::reserve_and_prefault;
use crate::memory::prefetch::{prefetch, prefetch_start};
use crate::{Bounds, Result, Shape, Xy};

/// After a join, many rows point at the same bytes. Values of at least this size share one decoded shape.
const MIN_SHARED_BYTES: usize = 1024;

/// Values of WKB by row, held by the caller in whatever form it has.
pub trait WkbColumn: Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The value of a row, or `None` for NULL.
    fn wkb(&self, row: usize) -> Option<&[u8]>;
}

impl WkbColumn for Vec<Option<Vec<u8>>> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn wkb(&self, row: usize) -> Option<&[u8]> {
        self[row].as_deref()
    }
}

/// What a row holds: NULL, a point, a rectangle, or the index of its [`LazyShape`]. A point or a rectangle is
/// fully described by its bounding box.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RowKind(u32);

impl RowKind {
    pub const NULL: RowKind = RowKind(u32::MAX);
    pub const POINT: RowKind = RowKind(u32::MAX - 1);
    pub const RECTANGLE: RowKind = RowKind(u32::MAX - 2);

    #[inline]
    fn shape_index(self) -> Option<usize> {
        (self.0 < Self::RECTANGLE.0).then_some(self.0 as usize)
    }
}

/// A geometry that is decoded when it is first needed.
struct LazyShape {
    column: u32,
    row: u32,
    bytes: usize,
    shape: OnceLock<Result<Box<Shape>>>,
}

/// A column of geometries: the bounding box of each row, read from the WKB in place, and its [`Shape`],
/// decoded on first use.
#[derive(Default)]
pub struct Layer {
    pub(crate) bounds: Vec<Bounds>,
    pub(crate) row_kinds: Vec<RowKind>,
    lazy_shapes: Vec<LazyShape>,
    /// Only those columns that hold more than points and rectangles.
    columns: Vec<Arc<dyn WkbColumn>>,
    has_rectangles: bool,
}

impl Layer {
    /// Reads a column.
    pub fn new(column: impl WkbColumn + 'static) -> Result<Self> {
        let rows = column.rows();
        let mut layer = Self::with_capacity(rows);
        // Most large columns are all points or all rectangles, which a dedicated loop reads in half the time.
        layer.read_while(&column, RowKind::POINT, |value| wkb::as_point(value).map(Bounds::at));
        layer.read_while(&column, RowKind::RECTANGLE, wkb::as_rectangle);
        let mut seen = HashMap::new();
        for row in layer.len()..rows {
            let (bounds, kind) = match column.wkb(row) {
                None => (Bounds::EMPTY, RowKind::NULL),
                Some(value) if let Some(point) = wkb::as_point(value) => (Bounds::at(point), RowKind::POINT),
                Some(value) if let Some(bounds) = wkb::as_rectangle(value) => (bounds, RowKind::RECTANGLE),
                Some(value) if let Some(&earlier) = seen.get(&(value.as_ptr(), value.len())) => earlier,
                Some(value) => {
                    let read = (wkb::bounds(value)?, RowKind(layer.lazy_shapes.len() as u32));
                    layer.lazy_shapes.push(LazyShape {
                        column: 0,
                        row: row as u32,
                        bytes: value.len(),
                        shape: OnceLock::new(),
                    });
                    if value.len() >= MIN_SHARED_BYTES {
                        seen.insert((value.as_ptr(), value.len()), read);
                    }
                    read
                }
            };
            layer.bounds.push(bounds);
            layer.row_kinds.push(kind);
        }
        layer.has_rectangles = layer.row_kinds.contains(&RowKind::RECTANGLE);
        if !layer.lazy_shapes.is_empty() {
            layer.columns.push(Arc::new(column));
        }
        Ok(layer)
    }

    /// Appends the next rows of `column` until one is NULL or `read` returns `None`.
    #[inline(never)]
    fn read_while(&mut self, column: &impl WkbColumn, kind: RowKind, read: impl Fn(&[u8]) -> Option<Bounds>) {
        // A local vector can keep its length in a register.
        let mut bounds = std::mem::take(&mut self.bounds);
        bounds.extend((bounds.len()..column.rows()).map_while(|row| read(column.wkb(row)?)));
        self.row_kinds.resize(bounds.len(), kind);
        self.bounds = bounds;
    }

    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self { bounds: Vec::with_capacity(rows), row_kinds: Vec::with_capacity(rows), ..Self::default() }
    }

    pub(crate) fn append(&mut self, part: Layer) {
        let lazy_shapes = self.lazy_shapes.len();
        let columns = self.columns.len() as u32;
        if self.is_empty() && !part.is_empty() {
            // Extrapolate from the first part to the reserved rows, to avoid reallocating.
            self.lazy_shapes.reserve(part.lazy_shapes.len() * self.bounds.capacity().div_ceil(part.len()));
        }
        reserve_and_prefault(&mut self.bounds, part.len());
        reserve_and_prefault(&mut self.lazy_shapes, part.lazy_shapes.len());
        self.bounds.extend(part.bounds);
        self.row_kinds.extend(
            part.row_kinds
                .into_iter()
                .map(|kind| kind.shape_index().map_or(kind, |i| RowKind((lazy_shapes + i) as u32))),
        );
        self.lazy_shapes.extend(
            part.lazy_shapes.into_iter().map(|lazy| LazyShape { column: lazy.column + columns, ..lazy }),
        );
        self.columns.extend(part.columns);
        self.has_rectangles |= part.has_rectangles;
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.row_kinds.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.row_kinds.is_empty()
    }

    /// Whether a row is NULL.
    pub fn is_null(&self, row: usize) -> bool {
        self.row_kinds[row] == RowKind::NULL
    }

    /// The box of each row; an empty one for NULL and EMPTY.
    pub fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    /// The bytes of WKB that must be decoded for a row's shape: 0 for NULL, a point or a rectangle.
    #[inline]
    pub fn wkb_bytes(&self, row: usize) -> usize {
        self.row_kinds[row].shape_index().map_or(0, |i| self.lazy_shapes[i].bytes)
    }

    /// The value of a row that is more than a point or a rectangle.
    pub(crate) fn wkb(&self, row: usize) -> Option<&[u8]> {
        let lazy = &self.lazy_shapes[self.row_kinds[row].shape_index()?];
        self.columns[lazy.column as usize].wkb(lazy.row as usize)
    }

    /// A vertex of a row, if one can be read without decoding the row.
    #[inline]
    pub(crate) fn any_vertex(&self, row: usize) -> Option<Xy> {
        match self.row_kinds[row] {
            RowKind::POINT | RowKind::RECTANGLE => Some(self.bounds[row].min),
            _ => wkb::first_vertex(self.wkb(row)?),
        }
    }

    /// Prefetches the shapes of `rows`. Their vertices are four pointers away, so each level is prefetched
    /// for all rows before the next.
    #[inline]
    pub(crate) fn prefetch_shapes(&self, rows: &[u32]) {
        let rows = || rows.iter().map(|&row| row as usize);
        rows().for_each(|row| prefetch(&self.bounds, row));
        rows()
            .filter_map(|row| self.row_kinds[row].shape_index())
            .for_each(|i| prefetch(&self.lazy_shapes, i));
        let shapes = || rows().filter_map(|row| self.decoded(row));
        shapes().for_each(|shape| prefetch_start(std::slice::from_ref(shape)));
        shapes().for_each(Shape::prefetch_for_scan);
    }

    /// Whether each row is NULL, a point or a rectangle.
    pub(crate) fn is_all_boxes(&self) -> bool {
        self.lazy_shapes.is_empty()
    }

    /// Whether each row is NULL or a point.
    pub(crate) fn is_all_points(&self) -> bool {
        self.is_all_boxes() && !self.has_rectangles
    }

    /// The shape of a row, if that has been decoded already.
    #[inline]
    pub(crate) fn decoded(&self, row: usize) -> Option<&Shape> {
        self.lazy_shapes[self.row_kinds[row].shape_index()?].shape.get()?.as_deref().ok()
    }

    /// The shape of a row that is not NULL. A point or a rectangle is built in `scratch`.
    #[inline]
    pub(crate) fn shape<'a>(&'a self, row: usize, scratch: &'a mut Shape) -> Result<&'a Shape> {
        let Some(lazy) = self.row_kinds[row].shape_index().map(|i| &self.lazy_shapes[i]) else {
            scratch.load_box(&self.bounds[row]);
            return Ok(scratch);
        };
        let decode = || Shape::from_wkb(self.wkb(row).unwrap_or_default());
        lazy.shape.get_or_init(|| decode().map(Box::new)).as_deref().map_err(Clone::clone)
    }
}
