//! Finding the features in a file of any size, without parsing them.

use std::ops::Range;

use bytes::Bytes;
use kelir_core::{Error, Result};

use crate::columns::{MAX_ROW_BYTES, too_large};
use crate::input::{BufferedInput, Input};
use crate::text::{line_at, text_start};

const CHUNK_BYTES: u64 = 1 << 20;
const CHUNK_FEATURES: usize = kelir_core::plugin::BATCH_ROWS;
/// Far more than any `crs` member needs.
const MAX_CRS_BYTES: u64 = 1 << 20;

/// What may stand between two objects of a sequence.
pub(super) fn is_filler(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b',' || byte == 0x1e
}

/// Features that follow each other, with only filler between them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Chunk {
    pub bytes: Range<u64>,
    /// The number of features before this chunk. `features` is the number within it.
    pub before: usize,
    pub features: usize,
}

/// Where the next feature is looked for.
#[derive(PartialEq)]
enum Within {
    File,
    /// An array that is the whole document.
    Array,
    Collection,
}

pub(super) struct Splitter<'a> {
    input: &'a Input,
    /// What is left of the block that was read last, and where that starts.
    rest: Bytes,
    at: u64,
    within: Within,
    chunk: Chunk,
    /// The text of each collection's `crs` member.
    pub crs_members: Vec<Bytes>,
}

impl<'a> Splitter<'a> {
    pub fn new(input: &'a Input) -> Result<Self> {
        Ok(Self {
            input,
            rest: Bytes::new(),
            at: text_start(input)?,
            within: Within::File,
            chunk: Chunk::default(),
            crs_members: Vec::new(),
        })
    }

    fn invalid(&self, at: u64, cause: &str) -> Error {
        line_at(self.input, at).map_or_else(
            |error| error,
            |line| {
                self.input
                    .error_at(format_args!("line {line}"), format_args!("it is not valid JSON: {cause}"))
            },
        )
    }

    fn advance(&mut self, bytes: usize) {
        bytes::Buf::advance(&mut self.rest, bytes);
        self.at += bytes as u64;
    }

    /// Moves to the next byte for which `stops` holds. `None` at the end of the file.
    #[inline]
    fn find(&mut self, mut stops: impl FnMut(u8) -> bool) -> Result<Option<u8>> {
        loop {
            let found = self.rest.iter().position(|&byte| stops(byte));
            self.advance(found.unwrap_or(self.rest.len()));
            if found.is_some() || self.at == self.input.len() {
                return Ok(self.rest.first().copied());
            }
            self.rest = self.input.read(self.at..self.at + BufferedInput::LONG)?;
        }
    }

    fn next_token(&mut self) -> Result<Option<u8>> {
        self.find(|byte| !is_filler(byte))
    }

    fn needed_token(&mut self) -> Result<u8> {
        self.next_token()?.ok_or_else(|| self.invalid(self.at, "it ends too early"))
    }

    fn skip_value(&mut self) -> Result<Range<u64>> {
        let first = self.needed_token()?;
        let start = self.at;
        if !matches!(first, b'{' | b'[' | b'"') {
            self.find(|byte| is_filler(byte) || matches!(byte, b'}' | b']'))?;
            return if self.at > start {
                Ok(start..self.at)
            } else {
                Err(self.invalid(start, "a value is missing"))
            };
        }
        let mut depth = 0_u64;
        let mut in_string = false;
        let mut is_escaped = false;
        let last = self.find(|byte| {
            match (byte, in_string) {
                _ if is_escaped => is_escaped = false,
                (b'"', _) => in_string = !in_string,
                (b'\\', true) => is_escaped = true,
                (b'{' | b'[', false) => depth += 1,
                (b'}' | b']', false) => depth -= 1,
                _ => {}
            }
            depth == 0 && !in_string
        })?;
        last.ok_or_else(|| self.invalid(start, "a bracket or a quote that opens here is never closed"))?;
        self.advance(1);
        Ok(start..self.at)
    }

    fn bytes(&self, range: Range<u64>, block: &(u64, Bytes)) -> Result<Bytes> {
        let (start, bytes) = block;
        if range.end - start <= bytes.len() as u64 {
            Ok(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
        } else {
            self.input.read(range)
        }
    }

    /// Scans an object's members. Returns true if it stops inside the `features` array, and false at the object's
    /// end.
    fn enters_features(&mut self, is_collection: bool) -> Result<bool> {
        let mut crs = None;
        loop {
            match self.needed_token()? {
                b'}' => break self.advance(1),
                b'"' => {}
                _ => return Err(self.invalid(self.at, "a name in double quotes is missing")),
            }
            let block = (self.at, self.rest.clone());
            let name = self.skip_value()?;
            let name = self.bytes(name.start..name.end.min(name.start + 16), &block)?;
            if self.needed_token()? != b':' {
                return Err(self.invalid(self.at, "a colon is missing"));
            }
            self.advance(1);
            if name.eq_ignore_ascii_case(b"\"features\"") && self.needed_token()? == b'[' {
                self.advance(1);
                self.crs_members.extend(crs);
                return Ok(true);
            }
            let value = self.skip_value()?;
            if name.eq_ignore_ascii_case(b"\"crs\"") {
                crs = Some(self.input.read(value.start..value.end.min(value.start + MAX_CRS_BYTES))?);
            }
        }
        if is_collection {
            self.crs_members.extend(crs);
        }
        Ok(false)
    }

    /// The place of the next feature; `None` where the structure around features changes.
    fn step(&mut self, token: u8) -> Result<Option<Range<u64>>> {
        let start = self.at;
        self.within = match (&self.within, token) {
            (Within::Array | Within::Collection, b'{') => return self.skip_value().map(Some),
            (Within::File, b'{') => {
                self.advance(1);
                if !self.enters_features(false)? {
                    return Ok(Some(start..self.at));
                }
                Within::Collection
            }
            (Within::File, b'[') | (Within::Array | Within::Collection, b']') => {
                self.advance(1);
                let has_more = self.within == Within::Collection && self.enters_features(true)?;
                match self.within {
                    Within::File => Within::Array,
                    _ if has_more => Within::Collection,
                    _ => Within::File,
                }
            }
            _ => {
                return Err(self.invalid(
                    start,
                    &format!("\"{}\" stands where an object should start", token.escape_ascii()),
                ));
            }
        };
        Ok(None)
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        while self.chunk.features < CHUNK_FEATURES
            && self.chunk.bytes.end - self.chunk.bytes.start < CHUNK_BYTES
        {
            let token =
                if self.within == Within::File { self.next_token()? } else { Some(self.needed_token()?) };
            let Some(token) = token else { break };
            match self.step(token)? {
                Some(feature) if feature.end - feature.start > MAX_ROW_BYTES => {
                    let number = self.chunk.before + self.chunk.features + 1;
                    return Err(self.input.error_at(format_args!("feature {number}"), too_large()));
                }
                Some(feature) => {
                    let start = if self.chunk.features == 0 { feature.start } else { self.chunk.bytes.start };
                    self.chunk.bytes = start..feature.end;
                    self.chunk.features += 1;
                }
                None if self.chunk.features > 0 => break,
                None => {}
            }
        }
        let next = Chunk { before: self.chunk.before + self.chunk.features, ..Chunk::default() };
        Ok(Some(std::mem::replace(&mut self.chunk, next)).filter(|chunk| chunk.features > 0))
    }
}
