//! Bytes as text, and text as bytes.

use base64::Engine;
use base64::alphabet;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use datafusion_common::{DataFusionError, Result};

use super::check_size;
use super::slices::char_count;
use crate::declare::{Function, function};
use crate::error::{invalid_argument, invalid_text, unsupported, value_error};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
/// The bytes that fill one line of base64.
const BYTES_PER_LINE: usize = 57;
/// What may stand between encoded bytes.
const SPACES: &[u8] = b" \t\n\r";

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("encode", |bytes: &[u8], format: &str| -> String {
            check_size(bytes.len().saturating_mul(2))?;
            match format.to_ascii_lowercase().as_str() {
                "hex" => Ok(to_hex(bytes)),
                "base64" => Ok(to_base64(bytes)),
                "escape" => Ok(to_escaped(bytes)),
                _ => Err(unknown_format(format)),
            }
        }),
        function!("decode", |string: &str, format: &str| -> Vec<u8> {
            match format.to_ascii_lowercase().as_str() {
                "hex" => from_hex(string),
                "base64" => from_base64(string),
                "escape" => from_escaped(string),
                _ => Err(unknown_format(format)),
            }
        }),
        function!("convert_to", |string: &str, dest_encoding: &str| -> Vec<u8> {
            Charset::named(dest_encoding)?.encode(string)
        }),
        function!("convert_from", |bytes: &[u8], src_encoding: &str| -> String {
            Charset::named(src_encoding)?.decode(bytes)
        }),
        function!("length", |bytes: &[u8], encoding: &str| -> i32 {
            Ok(char_count(&Charset::named(encoding)?.decode(bytes)?) as i32)
        }),
    ]
}

pub(super) fn casts() -> Vec<Function> {
    vec![
        function!("bytea", |text: &str| -> Vec<u8> {
            text.strip_prefix(r"\x").map_or_else(|| from_escaped(text), from_hex)
        }),
        function!("text", |bytes: &[u8]| -> String {
            check_size(bytes.len().saturating_mul(2))?;
            Ok(format!(r"\x{}", to_hex(bytes)))
        }),
    ]
}

fn unknown_format(format: &str) -> DataFusionError {
    invalid_argument(format!("\"{format:.40}\" is not an encoding: use hex, base64 or escape"))
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

fn from_hex(text: &str) -> Result<Vec<u8>> {
    let digit = |byte: Option<u8>| {
        let value = byte.and_then(|byte| char::from(byte).to_digit(16));
        value.ok_or_else(|| invalid_argument(format!("\"{text:.200}\" is not pairs of hexadecimal digits")))
    };
    let mut bytes = Vec::with_capacity(text.len() / 2);
    let mut rest = text.bytes();
    while let Some(first) = rest.find(|byte| !SPACES.contains(byte)) {
        bytes.push((digit(Some(first))? * 16 + digit(rest.next())?) as u8);
    }
    Ok(bytes)
}

fn to_base64(bytes: &[u8]) -> String {
    let mut text = String::new();
    for line in bytes.chunks(BYTES_PER_LINE) {
        BASE64.encode_string(line, &mut text);
        if line.len() == BYTES_PER_LINE {
            text.push('\n');
        }
    }
    text
}

fn from_base64(text: &str) -> Result<Vec<u8>> {
    let symbols: Vec<u8> = text.bytes().filter(|byte| !SPACES.contains(byte)).collect();
    BASE64.decode(symbols).map_err(|_| invalid_argument(format!("\"{text:.200}\" is not valid base64")))
}

fn to_escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        match byte {
            b'\\' => text.push_str(r"\\"),
            1..=127 => text.push(char::from(byte)),
            _ => text.push_str(&format!(r"\{byte:03o}")),
        }
    }
    text
}

fn from_escaped(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return Ok(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), 4)
            }
            [b'\\', ..] => return Err(invalid_text("bytea", text)),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    Latin1,
}

impl Charset {
    fn named(name: &str) -> Result<Self> {
        let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        match letters.to_ascii_lowercase().as_str() {
            "utf8" | "unicode" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            _ => {
                Err(unsupported(format!("the encoding \"{name:.40}\" is not supported: use UTF8 or LATIN1")))
            }
        }
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let in_latin1 = |c: char| {
            u8::try_from(c).map_err(|_| value_error("22P05", format!("LATIN1 has no character \"{c}\"")))
        };
        match self {
            Self::Utf8 => Ok(text.as_bytes().to_vec()),
            Self::Latin1 => text.chars().map(in_latin1).collect(),
        }
    }

    fn decode(self, bytes: &[u8]) -> Result<String> {
        if bytes.contains(&0) {
            return Err(value_error("22021", "text cannot hold the byte 0x00"));
        }
        match self {
            Self::Utf8 => String::from_utf8(bytes.to_vec())
                .map_err(|_| value_error("22021", "invalid byte sequence for encoding \"UTF8\"")),
            Self::Latin1 => Ok(bytes.iter().copied().map(char::from).collect()),
        }
    }
}
