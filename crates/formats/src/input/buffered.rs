//! Serves many small reads of an [`Input`] from few large ones.

use std::io::{self, Read, Seek, SeekFrom};

use bytes::Bytes;
use kelir_core::Result;

use super::Input;

#[derive(Debug, Clone)]
pub(crate) struct BufferedInput {
    input: Input,
    block_bytes: u64,
    block: Bytes,
    block_start: u64,
    /// The position of the next [`Read::read`].
    position: u64,
}

impl BufferedInput {
    /// The block size for sequential reads. `SHORT` is for random access.
    pub const LONG: u64 = 1 << 20;
    pub const SHORT: u64 = 1 << 12;

    pub fn new(input: Input, block_bytes: u64) -> Self {
        // A request costs as much as many kilobytes.
        let block_bytes =
            if input.is_remote() && block_bytes >= Self::SHORT { 8 * block_bytes } else { block_bytes };
        Self { input, block_bytes, block: Bytes::new(), block_start: 0, position: 0 }
    }

    /// Exactly `length` bytes from `start` on. A length beyond the end of the file fails before any allocation.
    pub fn get(&mut self, start: u64, length: u64) -> Result<Bytes> {
        let end = start.checked_add(length).filter(|end| *end <= self.input.len());
        let end = end.ok_or_else(|| {
            self.input.error("a part of it lies beyond its end: it is cut short or damaged")
        })?;
        if start < self.block_start || end > self.block_start + self.block.len() as u64 {
            self.block = self.input.read(start..end.max(start + self.block_bytes))?;
            self.block_start = start;
        }
        Ok(self.block.slice((start - self.block_start) as usize..(end - self.block_start) as usize))
    }

    pub fn array<const N: usize>(&mut self, start: u64) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(&self.get(start, N as u64)?);
        Ok(array)
    }
}

impl Read for BufferedInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !(self.block_start..self.block_start + self.block.len() as u64).contains(&self.position) {
            self.block = self.input.read_some(self.position, self.block_bytes).map_err(io::Error::other)?;
            self.block_start = self.position;
        }
        let read = (&self.block[(self.position - self.block_start) as usize..]).read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for BufferedInput {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.input.len().checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or_else(|| io::Error::other("a part of it lies before its start"))?;
        Ok(self.position)
    }
}
