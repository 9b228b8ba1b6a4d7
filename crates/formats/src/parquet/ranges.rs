//! An [`Input`] as the Parquet library reads it.

use std::io::{BufReader, Read};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::input::Input;

impl Length for Input {
    fn len(&self) -> u64 {
        self.len()
    }
}

/// Reads on from a position, for the headers of pages.
pub(crate) struct Cursor(Input, u64);

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let bytes =
            self.0.read(self.1..self.1.saturating_add(buffer.len() as u64)).map_err(std::io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.1 += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl ChunkReader for Input {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, Cursor(self.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|end| *end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a part of it lies beyond its end".into()))?;
        self.read(start..end).map_err(|error| ParquetError::External(Box::new(error)))
    }
}
