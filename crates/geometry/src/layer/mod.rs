//! A column of geometries as the joins see it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::encoding::wkb;
use crate::pages::will_push;
use crate::prefetch::{prefetch, prefetch_start};
use crate::{Bounds, Result, Shape, Xy};

/// After a join many rows point at the same bytes. From this size on they share one shape.
const SHARED_BYTES: usize = 1024;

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

/// What a row holds. A point or a rectangle is wholly described by its box.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tag(u32);

impl Tag {
    pub const NULL: Tag = Tag(u32::MAX);
    pub const POINT: Tag = Tag(u32::MAX - 1);
    pub const RECTANGLE: Tag = Tag(u32::MAX - 2);

    #[inline]
    fn other(self) -> Option<usize> {
        (self.0 < Self::RECTANGLE.0).then_some(self.0 as usize)
    }
}

/// A geometry that is decoded when it is first needed.
struct Other {
    column: u32,
    row: u32,
    bytes: usize,
    shape: OnceLock<Result<Box<Shape>>>,
}

/// The box of each row, read from the WKB in place, and lazily its [`Shape`].
#[derive(Default)]
pub struct Layer {
    pub(crate) bounds: Vec<Bounds>,
    pub(crate) tags: Vec<Tag>,
    others: Vec<Other>,
    /// Only those columns that hold more than points and rectangles.
    columns: Vec<Arc<dyn WkbColumn>>,
    has_rectangles: bool,
}

impl Layer {
    /// Reads a column.
    pub fn new(column: impl WkbColumn + 'static) -> Result<Self> {
        let rows = column.rows();
        let mut layer = Self::with_capacity(rows);
        // Most large columns are all of one of these, which a loop of its own reads in half the time.
        layer.read_while(&column, Tag::POINT, |value| wkb::as_point(value).map(Bounds::at));
        layer.read_while(&column, Tag::RECTANGLE, wkb::as_rectangle);
        let mut seen = HashMap::new();
        for row in layer.len()..rows {
            let (bounds, tag) = match column.wkb(row) {
                None => (Bounds::EMPTY, Tag::NULL),
                Some(value) if let Some(point) = wkb::as_point(value) => (Bounds::at(point), Tag::POINT),
                Some(value) if let Some(bounds) = wkb::as_rectangle(value) => (bounds, Tag::RECTANGLE),
                Some(value) if let Some(&earlier) = seen.get(&(value.as_ptr(), value.len())) => earlier,
                Some(value) => {
                    let read = (wkb::bounds(value)?, Tag(layer.others.len() as u32));
                    layer.others.push(Other {
                        column: 0,
                        row: row as u32,
                        bytes: value.len(),
                        shape: OnceLock::new(),
                    });
                    seen.extend(
                        (value.len() >= SHARED_BYTES).then_some(((value.as_ptr(), value.len()), read)),
                    );
                    read
                }
            };
            layer.bounds.push(bounds);
            layer.tags.push(tag);
        }
        layer.has_rectangles = layer.tags.contains(&Tag::RECTANGLE);
        if !layer.others.is_empty() {
            layer.columns.push(Arc::new(column));
        }
        Ok(layer)
    }

    /// Adds the next rows of `column` for as long as `read` knows them.
    #[inline(never)]
    fn read_while(&mut self, column: &impl WkbColumn, tag: Tag, read: impl Fn(&[u8]) -> Option<Bounds>) {
        // A list on the stack keeps its length in a register.
        let mut bounds = std::mem::take(&mut self.bounds);
        bounds.extend((bounds.len()..column.rows()).map_while(|row| read(column.wkb(row)?)));
        self.tags.resize(bounds.len(), tag);
        self.bounds = bounds;
    }

    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self { bounds: Vec::with_capacity(rows), tags: Vec::with_capacity(rows), ..Self::default() }
    }

    pub(crate) fn append(&mut self, part: Layer) {
        let (others, columns) = (self.others.len(), self.columns.len() as u32);
        if self.is_empty() && !part.is_empty() {
            // The rows that there is room for are probably like the first, and to grow is to copy.
            self.others.reserve(part.others.len() * self.bounds.capacity().div_ceil(part.len()));
        }
        will_push(&mut self.bounds, part.len());
        will_push(&mut self.others, part.others.len());
        self.bounds.extend(part.bounds);
        self.tags
            .extend(part.tags.into_iter().map(|tag| tag.other().map_or(tag, |i| Tag((others + i) as u32))));
        self.others
            .extend(part.others.into_iter().map(|other| Other { column: other.column + columns, ..other }));
        self.columns.extend(part.columns);
        self.has_rectangles |= part.has_rectangles;
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.tags.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.tags.is_empty()
    }

    /// Whether a row is NULL.
    pub fn is_null(&self, row: usize) -> bool {
        self.tags[row] == Tag::NULL
    }

    /// The box of each row; an empty one for NULL and EMPTY.
    pub fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    /// The size of what has to be decoded for a row's shape.
    #[inline]
    pub fn wkb_bytes(&self, row: usize) -> usize {
        self.tags[row].other().map_or(0, |i| self.others[i].bytes)
    }

    /// The value of a row that is more than a point or a rectangle.
    pub(crate) fn wkb(&self, row: usize) -> Option<&[u8]> {
        let other = &self.others[self.tags[row].other()?];
        self.columns[other.column as usize].wkb(other.row as usize)
    }

    /// Some position on a row, where one is found without decoding it.
    #[inline]
    pub(crate) fn any_vertex(&self, row: usize) -> Option<Xy> {
        match self.tags[row] {
            Tag::POINT | Tag::RECTANGLE => Some(self.bounds[row].min),
            _ => wkb::first_vertex(self.wkb(row)?),
        }
    }

    /// Asks for what the shapes of `rows` consist of. It lies four pointers deep, so each step is
    /// taken for all rows before the next.
    #[inline]
    pub(crate) fn prepare_for(&self, rows: &[u32]) {
        let rows = || rows.iter().map(|&row| row as usize);
        rows().for_each(|row| prefetch(&self.bounds, row));
        rows().filter_map(|row| self.tags[row].other()).for_each(|i| prefetch(&self.others, i));
        let shapes = || rows().filter_map(|row| self.decoded(row));
        shapes().for_each(|shape| prefetch_start(std::slice::from_ref(shape)));
        shapes().for_each(Shape::prepare_for_scan);
    }

    /// Whether each row is NULL, a point or a rectangle.
    pub(crate) fn is_all_boxes(&self) -> bool {
        self.others.is_empty()
    }

    /// Whether each row is NULL or a point.
    pub(crate) fn is_all_points(&self) -> bool {
        self.is_all_boxes() && !self.has_rectangles
    }

    /// The shape of a row, if that has been decoded already.
    #[inline]
    pub(crate) fn decoded(&self, row: usize) -> Option<&Shape> {
        self.others[self.tags[row].other()?].shape.get()?.as_deref().ok()
    }

    /// The shape of a row that is not NULL. A point or a rectangle is built in `scratch`.
    #[inline]
    pub(crate) fn shape<'a>(&'a self, row: usize, scratch: &'a mut Shape) -> Result<&'a Shape> {
        let Some(other) = self.tags[row].other().map(|i| &self.others[i]) else {
            scratch.load_box(&self.bounds[row]);
            return Ok(scratch);
        };
        let decode = || Shape::from_wkb(self.wkb(row).unwrap_or_default());
        other.shape.get_or_init(|| decode().map(Box::new)).as_deref().map_err(Clone::clone)
    }
}
