//! Cutting text into records and cells, without copying.

use std::borrow::Cow;

use memchr::{memchr, memchr3, memrchr2};

/// More than a spreadsheet has. A file that has lost its line ends would be one row of millions.
pub(super) const MOST_CELLS: usize = 20_000;
pub(super) const TOO_WIDE: &str = "it has more than 20000 cells; check its line ends and its separator";

/// A cell without its quotes or the spaces around it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub bytes: &'a [u8],
    pub quoted: bool,
}

impl<'a> Cell<'a> {
    /// `None` if it is blank.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        Some(self.bytes.trim_ascii()).filter(|bytes| !bytes.is_empty())
    }

    pub fn text(&self) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(self.bytes);
        if self.quoted && text.contains('"') { text.replace("\"\"", "\"").into() } else { text }
    }
}

/// Where the cell that a quote opens at `start` is closed.
#[inline]
fn closing_quote(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    separator: u8,
    /// The start of the next record.
    pub at: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        Self { text, separator, at: 0 }
    }

    /// Appends the cells of the next record. `false` at the end; an error leaves `at` as it was.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<bool, &'static str> {
        let (text, mut at, most) = (self.text, self.at, cells.len() + MOST_CELLS);
        if at >= text.len() {
            return Ok(false);
        }
        let after_spaces = |at: usize| {
            at + text[at..].iter().take_while(|&&byte| byte == b' ' && byte != self.separator).count()
        };
        loop {
            at = after_spaces(at);
            if text.get(at) == Some(&b'"') {
                let end = closing_quote(text, at).ok_or("a quote opens a cell and is never closed")?;
                cells.push(Cell { bytes: &text[at + 1..end], quoted: true });
                at = after_spaces(end + 1);
            } else {
                let end = memchr3(self.separator, b'\n', b'\r', &text[at..])
                    .map_or(text.len(), |length| at + length);
                cells.push(Cell { bytes: text[at..end].trim_ascii_end(), quoted: false });
                at = end;
            }
            match text.get(at) {
                Some(b'\r') if text.get(at + 1) == Some(&b'\n') => self.at = at + 2,
                Some(b'\n' | b'\r') | None => self.at = text.len().min(at + 1),
                Some(&byte) if byte == self.separator && cells.len() == most => return Err(TOO_WIDE),
                Some(&byte) if byte == self.separator => {
                    at += 1;
                    continue;
                }
                Some(_) => {
                    return Err(
                        "text follows a cell's closing quote: a quote is missing, or one inside the cell is not doubled",
                    );
                }
            }
            return Ok(true);
        }
    }
}

/// The end of the last whole record in `text`, which starts with a record and may stop anywhere.
pub(super) fn last_record_end(text: &[u8], separator: u8) -> Option<usize> {
    let line_end_in =
        |from: usize, to: usize| memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1);
    let (mut at, mut last) = (0, None);
    while let Some(quote) = memchr(b'"', &text[at..]).map(|length| at + length) {
        last = line_end_in(at, quote).or(last);
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ' || byte == separator);
        let opens = before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
        match if opens { closing_quote(text, quote) } else { Some(quote) } {
            Some(end) => at = end + 1,
            None => return last,
        }
    }
    line_end_in(at, text.len()).or(last)
}
