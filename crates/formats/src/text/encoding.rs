//! Text in any encoding as UTF-8.

use std::io::{self, Read};

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use kelir_core::Result;

use crate::input::{Input, Window};
use crate::opening::Opening;
use crate::options::encoding_named;

/// Where the text starts, after any byte order mark.
pub(crate) fn text_start(input: &Input) -> Result<u64> {
    Ok(Encoding::for_bom(&input.read(0..3)?).map_or(0, |(_, length)| length as u64))
}

/// What `survey` finds in the file as UTF-8. It gives `None` where it meets bytes that are not.
pub(crate) fn in_utf8<T>(
    input: Input,
    opening: &Opening,
    survey: impl Fn(&Input) -> Result<Option<T>>,
) -> Result<T> {
    let input = input.downloaded(opening)?;
    let head = input.read(0..4)?;
    let stated = match (Encoding::for_bom(&head), &opening.options.encoding, &head[..]) {
        (Some((marked, _)), ..) => Some(marked),
        (_, Some(label), _) => {
            Some(encoding_named(label).ok_or_else(|| input.fault(format!("there is no encoding {label}")))?)
        }
        (.., [1..=255, 0, _, 0]) => Some(UTF_16LE),
        (.., [0, 1..=255, 0, _]) => Some(UTF_16BE),
        _ => None,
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
    let converted = Converted {
        input: &input,
        decoder: encoding.new_decoder_with_bom_removal(),
        position: 0,
        ready: Bytes::new(),
    };
    survey(&opening.spool.keep(input.name(), converted)?)?
        .ok_or_else(|| input.fault("it has changed while it was read"))
}

struct Converted<'a> {
    input: &'a Input,
    decoder: Decoder,
    position: u64,
    ready: Bytes,
}

impl Converted<'_> {
    fn next_block(&mut self) -> Result<Bytes> {
        let block = self.input.read(self.position..self.position + Window::LONG)?;
        let mut text = String::with_capacity(3 * block.len() + 16);
        let is_last = self.position + block.len() as u64 == self.input.len();
        let (outcome, read) = self.decoder.decode_to_string_without_replacement(&block, &mut text, is_last);
        self.position += read as u64;
        if let DecoderResult::Malformed(..) = outcome {
            let (place, name) = (format!("byte {}", self.position), self.decoder.encoding().name());
            return Err(self.input.fault_at(
                place,
                format!("it is not valid {name}; save it again, or give the read option encoding"),
            ));
        }
        Ok(text.into())
    }
}

impl Read for Converted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() && self.position < self.input.len() {
            self.ready = self.next_block().map_err(io::Error::other)?;
        }
        (&self.ready.split_to(buffer.len().min(self.ready.len()))[..]).read(buffer)
    }
}
