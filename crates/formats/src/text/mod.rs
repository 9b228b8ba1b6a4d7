//! What the formats of text share: encodings, lines, and the types of values.

mod candidates;
mod cell_type;
mod date;
mod encoding;
mod number;

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::Source;

pub(crate) use self::candidates::TypeCandidates;
pub(crate) use self::cell_type::{CellType, FileConventions};
pub(crate) use self::encoding::{in_utf8, text_start};
pub(crate) use self::number::{fits_float, float, integer_fits_float};
use crate::input::{BufferedInput, Input};
use crate::read::OpenContext;

/// A file that has been surveyed: read once, to infer the types that each column can have.
pub(crate) trait Surveyed: Send {
    /// Each column's name, and the types that its values fit.
    fn fits(&mut self) -> Vec<(&str, &mut TypeCandidates)>;

    fn finish(self: Box<Self>, opening: &OpenContext) -> Result<Arc<dyn Source>>;
}

/// The number of the line at a byte position. Lines are counted only when a message needs one.
pub(crate) fn line_at(input: &Input, position: u64) -> Result<usize> {
    let mut line = 1;
    let mut follows_return = false;
    for start in (0..position).step_by(BufferedInput::LONG as usize) {
        let block = input.read(start..position.min(start + BufferedInput::LONG))?;
        line += line_ends(&block) - usize::from(follows_return && block.starts_with(b"\n"));
        follows_return = block.ends_with(b"\r");
    }
    Ok(line)
}

/// Counts line ends, whether LF, CRLF or CR.
pub(crate) fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}
