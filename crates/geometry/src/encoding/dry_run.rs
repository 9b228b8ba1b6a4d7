//! Bounds the memory that a text parser allocates for a geometry that it then rejects.
//!
//! Four bytes of text can become a member of forty bytes. A long text is therefore parsed twice: first as a
//! dry run, which validates it and sums its size without keeping its lists.

use crate::Result;
use crate::error::malformed;

/// A shorter text cannot exceed [`MAX_WKB_BYTES`].
const DRY_RUN_ABOVE_BYTES: usize = 8 << 20;
const MAX_WKB_BYTES: usize = 256 << 20;

/// Enough to tell whether a line or a ring is valid.
const ITEMS_IN_DRY_RUN: usize = 4;

/// The sizes in WKB of a list's length, a geometry's header and one ordinate.
pub(super) const COUNT_BYTES: usize = 4;
pub(super) const HEADER_BYTES: usize = 5;
pub(super) const ORDINATE_BYTES: usize = 8;

/// One pass over a text.
pub(super) struct Pass {
    pub is_dry_run: bool,
    pub wkb_bytes: usize,
}

impl Pass {
    /// Calls `read` once, or for a text of many `bytes` twice, with the dry run first.
    #[inline]
    pub fn over<T>(bytes: usize, mut read: impl FnMut(Pass) -> Result<T>) -> Result<T> {
        if bytes > DRY_RUN_ABOVE_BYTES {
            read(Pass { is_dry_run: true, wkb_bytes: 0 })?;
        }
        read(Pass::only())
    }

    pub fn only() -> Self {
        Self { is_dry_run: false, wkb_bytes: 0 }
    }

    /// Appends `item`. In a dry run a list keeps only its first few items and its last.
    #[inline]
    pub fn push<T>(&self, list: &mut Vec<T>, item: T) -> Result<()> {
        if self.is_dry_run {
            if self.wkb_bytes > MAX_WKB_BYTES {
                return malformed(format!(
                    "it is larger than {} MB as WKB, the limit for one geometry",
                    MAX_WKB_BYTES >> 20
                ));
            }
            list.truncate(ITEMS_IN_DRY_RUN - 1);
        }
        list.push(item);
        Ok(())
    }
}
