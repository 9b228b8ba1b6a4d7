//! Rows that can be read again: in memory as far as they fit, and on disk beyond that.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use futures::{StreamExt, TryStreamExt, stream};
use kelir_functions::bytes_of;

use super::budget::{Memory, Reservation};
use super::scratch::ScratchFile;
use super::size::{Allocations, compacted};
use crate::runtime::{BatchStream, Counter, Workers, stream_of};
use crate::{Error, Result};

#[derive(Debug, Clone)]
enum Place {
    Memory {
        batch: RecordBatch,
        _reservation: Option<Arc<Reservation>>,
    },
    /// As an Arrow stream of its own, so that it can be read without the others.
    Disk {
        file: Arc<ScratchFile>,
        range: Range<u64>,
        rows: usize,
    },
}

/// One stored batch.
#[derive(Debug, Clone)]
pub struct Chunk(Place);

impl Chunk {
    /// Writes `batch` to the end of `file`.
    pub fn write(batch: &RecordBatch, file: &Arc<ScratchFile>) -> Result<Self> {
        let batch = compacted(batch)?;
        let buffer =
            Vec::with_capacity(bytes_of(&batch).min(batch.get_array_memory_size()) + batch.num_rows() + 4096);
        let mut writer = StreamWriter::try_new(buffer, batch.schema_ref())?;
        writer.write(&batch)?;
        Ok(Self(Place::Disk {
            range: file.append(&writer.into_inner()?)?,
            file: file.clone(),
            rows: batch.num_rows(),
        }))
    }

    /// The number of its rows.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Place::Memory { batch, .. } => batch.num_rows(),
            Place::Disk { rows, .. } => *rows,
        }
    }

    /// Its size once it is read.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Place::Memory { batch, .. } => bytes_of(batch),
            Place::Disk { range, .. } => (range.end - range.start) as usize,
        }
    }

    /// Its rows. This may read from disk, so call it on the workers.
    pub fn read(&self) -> Result<RecordBatch> {
        match &self.0 {
            Place::Memory { batch, .. } => Ok(batch.clone()),
            Place::Disk { file, range, .. } => StreamDecoder::new()
                .decode(&mut Buffer::from(file.read(range.clone())?))?
                .ok_or_else(|| Error::internal("a spilled batch is missing")),
        }
    }

    fn in_memory(&self) -> Option<RecordBatch> {
        if let Place::Memory { batch, .. } = &self.0 { Some(batch.clone()) } else { None }
    }
}

/// Batches in order. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Stored(Vec<Chunk>);

impl From<Vec<Chunk>> for Stored {
    fn from(chunks: Vec<Chunk>) -> Self {
        Self(chunks)
    }
}

impl From<Vec<RecordBatch>> for Stored {
    fn from(batches: Vec<RecordBatch>) -> Self {
        Self(batches.into_iter().map(|batch| Chunk(Place::Memory { batch, _reservation: None })).collect())
    }
}

impl Stored {
    /// Each batch.
    pub fn chunks(&self) -> &[Chunk] {
        &self.0
    }

    /// The number of all rows.
    pub fn rows(&self) -> usize {
        self.0.iter().map(Chunk::rows).sum()
    }

    /// The size of all rows once they are read.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Chunk::bytes).sum()
    }

    /// The batches, unless some are on disk.
    pub fn in_memory(&self) -> Option<Vec<RecordBatch>> {
        self.0.iter().map(Chunk::in_memory).collect()
    }

    /// Its batches in order, each freed once it has been read.
    pub fn into_stream(self, workers: &Workers) -> BatchStream {
        if self.in_memory().is_some() {
            return stream::iter(self.0).map(|chunk| chunk.read()).boxed();
        }
        let workers = workers.clone();
        stream::iter(self.0).map(move |chunk| workers.run(move || chunk.read())).buffered(2).boxed()
    }
}

/// What an operator needs to keep rows within the memory limit. `analyze` shows the bytes that it spills.
#[derive(Debug, Clone)]
pub struct Spill {
    pub(crate) memory: Memory,
    pub(crate) workers: Workers,
    pub(crate) written: Counter,
}

impl Spill {
    /// The budget.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The threads to read and write on.
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// A new, empty file.
    pub fn file(&self) -> Result<Arc<ScratchFile>> {
        ScratchFile::new(self.memory.folder(), self.written.clone()).map(Arc::new)
    }

    /// All of `batches`, of which at most `max_in_memory` bytes stay in memory.
    pub async fn store(&self, mut batches: BatchStream, max_in_memory: usize) -> Result<Stored> {
        let mut held = Vec::new();
        let mut reserved = self.memory.reservation();
        let mut allocations = Allocations::default();
        let mut spilled = Vec::new();
        while let Some(batch) = batches.try_next().await? {
            let bytes = allocations.add(&batch);
            if reserved.bytes() + bytes <= max_in_memory && reserved.add_if_room(bytes) {
                held.push(batch);
            } else {
                spilled = self.write(stream_of(vec![batch]).chain(batches).boxed()).await?;
                break;
            }
        }
        let reserved = Arc::new(reserved);
        let held = held
            .into_iter()
            .map(|batch| Chunk(Place::Memory { batch, _reservation: Some(reserved.clone()) }));
        Ok(Stored(held.chain(spilled).collect()))
    }

    async fn write(&self, batches: BatchStream) -> Result<Vec<Chunk>> {
        let file = self.file()?;
        let workers = self.workers.clone();
        let write = move |batch: RecordBatch| {
            let file = file.clone();
            workers.run(move || Chunk::write(&batch, &file))
        };
        let filled = batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        filled.map_ok(write).try_buffered(2 * self.workers.threads()).boxed().try_collect().await
    }
}
