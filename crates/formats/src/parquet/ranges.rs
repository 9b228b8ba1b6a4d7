//! An [`Input`] as the Parquet library reads it.

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::input::{Input, Window};

impl Length for Input {
    fn len(&self) -> u64 {
        self.len()
    }
}

/// Enough for the header of a page.
const HEADER_BYTES: u64 = 1024;

impl ChunkReader for Input {
    type T = Window;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(Window::new(self.clone(), HEADER_BYTES).at(start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|end| *end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a part of it lies beyond its end".into()))?;
        self.read(start..end).map_err(|error| ParquetError::External(Box::new(error)))
    }
}
