//! A generic source, for which a format only has to say how one part is read.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;
use kelir_core::Result;
use kelir_core::plugin::{Batches, Estimate, Part, Range, Source, batch_of, lazily};
use kelir_geometry::Bounds;

use crate::columns::windows;

/// If an index finds more rows than this, or than a quarter of the table, a scan is faster.
const MAX_SEARCHED_ROWS: usize = 50_000;

/// The columns of one batch after another, each with its number of rows.
pub(crate) type ColumnBatches = Box<dyn Iterator<Item = Result<(Vec<ArrayRef>, usize)>> + Send>;

/// Parts, each with its number of rows.
type SizedParts<P> = Vec<(P, usize)>;

pub(crate) trait PartReader: Debug + Send + Sync + 'static {
    /// Identifies the rows of one part, such as a range of bytes.
    type Part: Debug + Clone + Send + Sync + 'static;

    /// Reads the `columns` of one part. Runs on a worker.
    fn read(self: Arc<Self>, part: Self::Part, columns: Arc<[usize]>) -> Result<ColumnBatches>;

    /// The column on which the file has a spatial index.
    fn indexed_column(&self) -> Option<usize> {
        None
    }

    /// Parts that hold all rows in `windows`. `None` if those are more than `max`.
    fn search(&self, _windows: &[Bounds], _max: usize) -> Result<Option<SizedParts<Self::Part>>> {
        Ok(None)
    }
}

#[derive(Debug)]
pub(crate) struct Table<R: PartReader> {
    name: String,
    schema: SchemaRef,
    estimate: Estimate,
    reader: Arc<R>,
    own_parts: Vec<R::Part>,
    parts: Vec<Part>,
}

impl<R: PartReader> Table<R> {
    pub fn new(
        name: &str,
        schema: SchemaRef,
        estimate: Estimate,
        reader: Arc<R>,
        parts: SizedParts<R::Part>,
    ) -> Self {
        let described = |rows: usize| Part::new(rows as f64, vec![Vec::new(); schema.fields().len()]);
        let (own_parts, parts) = parts.into_iter().map(|(own, rows)| (own, described(rows))).unzip();
        Self { name: name.to_owned(), schema, estimate, reader, own_parts, parts }
    }
}

impl<R: PartReader> Source for Table<R> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let columns = Arc::<[usize]>::from(columns);
        let part = |part: &R::Part| {
            let reader = self.reader.clone();
            let part = part.clone();
            let schema = schema.clone();
            let columns = columns.clone();
            lazily(move || {
                let pieces = reader.read(part, columns)?;
                Ok(Box::new(
                    pieces
                        .map(move |piece| piece.and_then(|(columns, rows)| batch_of(&schema, columns, rows))),
                ))
            })
        };
        Ok(self.own_parts.iter().map(part).collect())
    }

    fn has_index(&self, column: usize) -> bool {
        self.reader.indexed_column() == Some(column)
    }

    /// An index that cannot be read gives `None`, and the caller falls back to a scan.
    fn search(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        if !self.has_index(column) {
            return None;
        }
        let windows = windows(boxes)?;
        let parts =
            self.reader.search(&windows, MAX_SEARCHED_ROWS.min(self.estimate.rows as usize / 4)).ok()??;
        let estimate = self.estimate.with_rows(parts.iter().map(|(_, rows)| *rows as f64).sum());
        Some(Arc::new(Self::new(&self.name, self.schema.clone(), estimate, self.reader.clone(), parts)))
    }
}
