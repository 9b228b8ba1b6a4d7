//! What the formats of text share: encodings, lines, and the types of values.

mod candidates;
mod cell_type;
mod date;
mod encoding;
mod number;

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::Source;

pub(crate) use self::candidates::Fit;
pub(crate) use self::cell_type::{Habits, Reading};
pub(crate) use self::encoding::{in_utf8, text_start};
pub(crate) use self::number::{fits_float, float, integer_fits_float};
use crate::input::{Input, Window};
use crate::read::Opening;

/// A file that has been read once, to see what each column holds.
pub(crate) trait Surveyed: Send {
    /// Each column's name, and the types that its values fit.
    fn fits(&mut self) -> Vec<(&str, &mut Fit)>;

    fn finish(self: Box<Self>, opening: &Opening) -> Result<Arc<dyn Source>>;
}

/// Lines are counted only when one has to be named.
pub(crate) fn line_at(input: &Input, position: u64) -> Result<usize> {
    let (mut line, mut follows_return) = (1, false);
    for start in (0..position).step_by(Window::LONG as usize) {
        let block = input.read(start..position.min(start + Window::LONG))?;
        line += line_ends(&block) - usize::from(follows_return && block.starts_with(b"\n"));
        follows_return = block.ends_with(b"\r");
    }
    Ok(line)
}

/// Of any of the three kinds.
pub(crate) fn line_ends(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}
