//! Text in any encoding as UTF-8.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use kelir_core::Result;

use super::line_at;
use crate::input::{BufferedInput, Input};
use crate::read::{OpenContext, encoding_named};

/// Where the text starts, after any byte order mark.
pub(crate) fn text_start(input: &Input) -> Result<u64> {
    Ok(Encoding::for_bom(&input.read(0..3)?).map_or(0, |(_, length)| length as u64))
}

/// Runs `survey` on the file as UTF-8. `survey` returns `None` if it meets invalid UTF-8.
///
/// A byte order mark decides the encoding, or else the read option. With neither, a file that is not UTF-8
/// is taken for Windows-1252, which is what spreadsheets save.
pub(crate) fn in_utf8<T>(
    input: Input,
    opening: &OpenContext,
    survey: impl Fn(&Input) -> Result<Option<T>>,
) -> Result<T> {
    let input = input.downloaded(opening)?;
    let head = input.read(0..4)?;
    let stated = match (Encoding::for_bom(&head), &opening.options.encoding) {
        (Some((marked, _)), _) => Some(marked),
        (None, Some(label)) => {
            Some(encoding_named(label).ok_or_else(|| input.error(format!("there is no encoding {label}")))?)
        }
        // Zero bytes are valid UTF-8, so UTF-16 would otherwise be read as garbage.
        (None, None) if head.contains(&0) => {
            return Err(input.error(
                "it starts with zero bytes; if it is UTF-16, give the read option encoding=utf-16le or =utf-16be",
            ));
        }
        (None, None) => None,
    };
    if stated.is_none_or(|encoding| encoding == UTF_8)
        && let Some(found) = survey(&input)?
    {
        opening.note("encoding", UTF_8.name());
        return Ok(found);
    }
    let encoding = stated.unwrap_or_else(|| {
        opening.warn(input.name(), "it is not UTF-8, and is read as Windows-1252; if letters look wrong, give the read option encoding");
        WINDOWS_1252
    });
    opening.note("encoding", encoding.name());
    let decoder = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(input.reader());
    let decoded = opening.spool.keep(input.name(), decoder)?;
    if let Some(line) = line_of_first_replacement(&decoded)? {
        let cause = format!("it has bytes that are not valid {}", encoding.name());
        if encoding == UTF_16LE || encoding == UTF_16BE {
            // UTF-16 can hold the replacement character itself, so the file may be sound.
            opening.warn(input.name(), format_args!("{cause}, or a replacement character, on line {line}"));
        } else {
            let advice = "save it again, or give the read option encoding";
            return Err(input.error_at(format_args!("line {line}"), format_args!("{cause}; {advice}")));
        }
    }
    survey(&decoded)?.ok_or_else(|| input.error("it has changed while it was read"))
}

/// `encoding_rs_io` reports no malformed input, and writes U+FFFD in its place.
fn line_of_first_replacement(decoded: &Input) -> Result<Option<usize>> {
    let replacement = "\u{fffd}".as_bytes();
    for start in (0..decoded.len()).step_by(BufferedInput::LONG as usize) {
        let block = decoded.read(start..start + BufferedInput::LONG + replacement.len() as u64)?;
        if let Some(at) = memchr::memmem::find(&block, replacement) {
            return line_at(decoded, start + at as u64).map(Some);
        }
    }
    Ok(None)
}
