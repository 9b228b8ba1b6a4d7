//! Cutting text into records and cells, without copying.

use std::borrow::Cow;

use memchr::{memchr, memchr3, memrchr2};

/// More than a spreadsheet has. A file that has lost its line ends would be one row of millions.
pub(super) const MAX_CELLS: usize = 20_000;
pub(super) const TOO_WIDE: &str = "it has more than 20000 cells; check its line ends and its separator";
const NEVER_CLOSED: &str = "a quote opens a cell and is never closed; if the file quotes no cells, give the read option quotes=false";
const TEXT_AFTER_QUOTE: &str = "text follows a cell's closing quote: a quote is missing, or one inside the cell \
    is not doubled; if the file quotes no cells, give the read option quotes=false";

/// Nearly every chunk has a line end within this many bytes of its end.
const TAIL_BYTES: usize = 16 << 10;

/// How a file delimits its cells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    /// If not, a quote is a character like any other.
    pub has_quotes: bool,
}

impl Dialect {
    /// Exports with tabs or bars often quote nothing, since their values never hold the separator.
    pub fn may_lack_quotes(self) -> bool {
        self.has_quotes && matches!(self.separator, b'\t' | b'|')
    }

    pub fn without_quotes(self) -> Self {
        Self { has_quotes: false, ..self }
    }
}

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

pub(super) struct Records<'a> {
    text: &'a [u8],
    separator: u8,
    has_quotes: bool,
    /// The start of the next record.
    pub at: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], Dialect { separator, has_quotes }: Dialect) -> Self {
        Self { text, separator, has_quotes, at: 0 }
    }

    /// Appends the cells of the next record. `false` at the end; an error leaves `at` as it was.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<bool, &'static str> {
        let text = self.text;
        let mut at = self.at;
        let max = cells.len() + MAX_CELLS;
        if at >= text.len() {
            return Ok(false);
        }
        let separator = self.separator;
        let after_spaces =
            |at: usize| at + text[at..].iter().take_while(|&&byte| byte == b' ' && byte != separator).count();
        loop {
            at = after_spaces(at);
            if text.get(at) == Some(&b'"') && self.has_quotes {
                let end = closing_quote(text, at).ok_or(NEVER_CLOSED)?;
                cells.push(Cell { bytes: &text[at + 1..end], quoted: true });
                at = after_spaces(end + 1);
            } else {
                let end =
                    memchr3(separator, b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length);
                cells.push(Cell { bytes: text[at..end].trim_ascii_end(), quoted: false });
                at = end;
            }
            match text.get(at) {
                Some(b'\r') if text.get(at + 1) == Some(&b'\n') => self.at = at + 2,
                Some(b'\n' | b'\r') | None => self.at = text.len().min(at + 1),
                Some(&byte) if byte == self.separator && cells.len() == max => return Err(TOO_WIDE),
                Some(&byte) if byte == self.separator => {
                    at += 1;
                    continue;
                }
                Some(_) => {
                    return Err(TEXT_AFTER_QUOTE);
                }
            }
            return Ok(true);
        }
    }
}

fn next_quote(text: &[u8], from: usize) -> Option<usize> {
    memchr(b'"', &text[from..]).map(|offset| from + offset)
}

/// The quote that closes the cell which opens at `start`. A doubled quote is part of the text.
fn closing_quote(text: &[u8], start: usize) -> Option<usize> {
    let mut at = next_quote(text, start + 1)?;
    while text.get(at + 1) == Some(&b'"') {
        at = next_quote(text, at + 2)?;
    }
    Some(at)
}

/// The end of the last whole record in `text`, which starts with a record and may stop anywhere.
pub(super) fn last_record_end(text: &[u8], Dialect { separator, has_quotes }: Dialect) -> Option<usize> {
    if !has_quotes {
        return memrchr2(b'\n', b'\r', text).map(|at| at + 1);
    }
    let tail = text.len().saturating_sub(TAIL_BYTES);
    last_record_end_from(text, separator, tail).or_else(|| last_record_end_from(text, separator, 0))
}

/// As [`last_record_end`], but only finds an end after the offset `first`.
fn last_record_end_from(text: &[u8], separator: u8, first: usize) -> Option<usize> {
    let line_end_in = |from: usize, to: usize| {
        let from = from.max(first);
        (from < to).then(|| memrchr2(b'\n', b'\r', &text[from..to]))?.map(|at| from + at + 1)
    };
    let mut at = 0;
    let mut last = None;
    while let Some(quote) = next_quote(text, at) {
        last = line_end_in(at, quote).or(last);
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ' || byte == separator);
        let opens = before.is_none_or(|&byte| byte == separator || byte == b'\n' || byte == b'\r');
        match if opens { closing_quote(text, quote) } else { Some(quote) } {
            Some(end) => at = end + 1,
            None => return last,
        }
    }
    line_end_in(at, text.len()).or(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_end_within_quotes_ends_no_record_however_long_the_cell() {
        let dialect = Dialect { separator: b',', has_quotes: true };
        for lines in [1, 30, TAIL_BYTES] {
            let whole = "1,\"a\"\"\n\"\n".repeat(lines);
            let cut = format!("{whole}2,\"{}", "b\n".repeat(lines));
            assert_eq!(last_record_end(cut.as_bytes(), dialect), Some(whole.len()));
            assert_eq!(last_record_end(format!("{cut}\"\n3").as_bytes(), dialect), Some(cut.len() + 2));
            assert_eq!(last_record_end(&cut.as_bytes()[whole.len()..], dialect), None);
        }
    }
}
