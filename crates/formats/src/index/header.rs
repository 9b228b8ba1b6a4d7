//! The header of a stored index, with the fingerprint that ties it to its Parquet file.

use std::fs::File;
use std::path::Path;
use std::time::UNIX_EPOCH;

use kelir_core::Result;
use kelir_geometry::PackedTree;
use twox_hash::XxHash64;

use super::blocks::unreadable;
use crate::input::{Input, read_at};

const MAGIC: [u8; 8] = *b"KELIRIDX";
const VERSION: u64 = 1;
pub(super) const HEADER: usize = 72;
pub(super) const BLOCK: usize = 4096;

/// How much of the file's end is hashed. The footer there has the positions and sizes of all row groups.
const FOOTER_BYTES: u64 = 1 << 16;

/// Identifies one version of a Parquet file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Fingerprint {
    len: u64,
    modified_nanos: u64,
    footer_hash: u64,
}

impl Fingerprint {
    pub fn of(path: &Path, input: &Input) -> Result<Self> {
        let changed = path.metadata().and_then(|file| file.modified()).map_err(|error| input.error(error))?;
        let changed = changed.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let footer = input.read(input.len().saturating_sub(FOOTER_BYTES)..input.len())?;
        Ok(Self { len: input.len(), modified_nanos: changed, footer_hash: XxHash64::oneshot(0, &footer) })
    }
}

#[derive(Debug)]
pub(super) struct Header {
    pub column: usize,
    pub tree: PackedTree,
    pub source: Fingerprint,
}

impl Header {
    pub fn to_bytes(&self) -> Vec<u8> {
        let own = [VERSION, self.column as u64, self.tree.node_size() as u64, self.tree.len() as u64];
        let source = [self.source.len, self.source.modified_nanos, self.source.footer_hash];
        let mut bytes: Vec<u8> =
            MAGIC.into_iter().chain(own.into_iter().chain(source).flat_map(u64::to_le_bytes)).collect();
        bytes.extend(XxHash64::oneshot(0, &bytes).to_le_bytes());
        bytes
    }

    /// Reads and verifies the header, or says why the index cannot be used.
    pub fn read(file: &File) -> Result<Self, String> {
        let damaged = || "it is damaged".to_owned();
        let file_bytes = file.metadata().map_err(unreadable)?.len();
        if file_bytes < HEADER as u64 {
            return Err(damaged());
        }
        let mut head = [0; HEADER];
        read_at(file, &mut head, 0).map_err(unreadable)?;
        if !head.starts_with(&MAGIC) {
            return Err(damaged());
        }
        let (words, _) = head.as_chunks();
        let word = |i: usize| u64::from_le_bytes(words[i]);
        if word(1) != VERSION {
            return Err(format!("it is of version {}, and this Kelir reads version {VERSION}", word(1)));
        }
        let tree = u32::try_from(word(4))
            .ok()
            .and_then(|len| PackedTree::new(len as usize, word(3) as usize).ok())
            .ok_or_else(damaged)?;
        let header = Self {
            column: word(2) as usize,
            tree,
            source: Fingerprint { len: word(5), modified_nanos: word(6), footer_hash: word(7) },
        };
        let expected_bytes = HEADER + header.tree.bytes() + 8 * header.tree.bytes().div_ceil(BLOCK);
        if file_bytes == expected_bytes as u64 && header.to_bytes() == head {
            Ok(header)
        } else {
            Err(damaged())
        }
    }

    /// The checksum of a block. The seed makes it fail for a block of another index or from another position.
    pub fn sum_of(&self, block: usize, bytes: &[u8]) -> [u8; 8] {
        let Fingerprint { len, modified_nanos, footer_hash } = self.source;
        let seed = len
            ^ modified_nanos
            ^ footer_hash
            ^ (self.column as u64) << 48
            ^ (self.tree.node_size() as u64) << 32;
        XxHash64::oneshot(seed.wrapping_add(block as u64), bytes).to_le_bytes()
    }
}
