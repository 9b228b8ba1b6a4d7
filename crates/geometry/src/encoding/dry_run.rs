//! Keeping a reader of text from taking much memory for a geometry that it goes on to refuse.
//!
//! Four bytes of text can be a member of forty. So a long text is first read without keeping its lists.

use crate::Result;
use crate::error::malformed;

/// No shorter text can pass the limit.
const LONG_TEXT: usize = 8 << 20;
const MOST_WKB_BYTES: usize = 256 << 20;

/// Enough to tell whether a line or a ring is valid.
const ITEMS_IN_TRIAL: usize = 4;

/// What WKB has for a list, for each geometry, and for each ordinate.
pub(super) const COUNT_BYTES: usize = 4;
pub(super) const HEADER_BYTES: usize = 5;
pub(super) const ORDINATE_BYTES: usize = 8;

/// One pass over a text.
pub(super) struct Pass {
    is_trial: bool,
    pub wkb_bytes: usize,
}

impl Pass {
    /// Calls `read` with the one or two passes that a text of so many `bytes` needs.
    #[inline]
    pub fn over<T>(bytes: usize, mut read: impl FnMut(Pass) -> Result<T>) -> Result<T> {
        if bytes > LONG_TEXT {
            read(Pass { is_trial: true, wkb_bytes: 0 })?;
        }
        read(Pass::only())
    }

    pub fn only() -> Self {
        Self { is_trial: false, wkb_bytes: 0 }
    }

    /// In a trial a list keeps only its first items and its last.
    #[inline]
    pub fn push<T>(&self, list: &mut Vec<T>, item: T) -> Result<()> {
        if self.is_trial {
            if self.wkb_bytes > MOST_WKB_BYTES {
                return malformed(format!(
                    "it is larger than {} MB as WKB, the limit for one geometry",
                    MOST_WKB_BYTES >> 20
                ));
            }
            list.truncate(ITEMS_IN_TRIAL - 1);
        }
        list.push(item);
        Ok(())
    }
}
