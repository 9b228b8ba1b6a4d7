//! The encoding of the text in a `.dbf` file.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::read::encoding_named;

/// The upper halves of the two DOS code pages that are still in use and that `encoding_rs` lacks.
const DOS: [(u16, &str); 2] = [
    (
        437,
        "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}",
    ),
    (
        850,
        "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐└┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}",
    ),
];

#[derive(Debug, Clone, Copy)]
pub(super) enum CodePage {
    Web(&'static Encoding),
    Dos(u16, &'static str),
}

impl CodePage {
    pub const UTF_8: Self = Self::Web(UTF_8);
    pub const WESTERN: Self = Self::Web(WINDOWS_1252);

    pub fn named(label: &str) -> Option<Self> {
        let number = label.trim().trim_start_matches(|next: char| !next.is_ascii_digit()).parse().ok();
        let dos = DOS
            .into_iter()
            .find(|(own, _)| Some(*own) == number)
            .map(|(number, upper)| Self::Dos(number, upper));
        dos.or_else(|| encoding_named(label).map(Self::Web))
    }

    /// The code page for the header's language driver byte. A byte that means "the system default" gives `None`.
    pub fn of_driver(driver: u8) -> Option<Self> {
        let number = match driver {
            0x01 | 0x09 | 0x0b | 0x0d | 0x0f | 0x11 | 0x15 | 0x18 | 0x19 | 0x1b => 437,
            0x02 | 0x0a | 0x0e | 0x10 | 0x12 | 0x14 | 0x16 | 0x1a | 0x1d | 0x25 | 0x37 => 850,
            0x13 | 0x7b => 932,
            0x4d | 0x7a => 936,
            0x4e | 0x79 => 949,
            0x4f | 0x78 => 950,
            0x26 | 0x65 => 866,
            0x50 | 0x7c => 874,
            0xc8 => 1250,
            0xc9 => 1251,
            0xcb => 1253,
            0xca => 1254,
            0x7d => 1255,
            0x7e => 1256,
            0xcc => 1257,
            _ => return None,
        };
        Self::named(&number.to_string())
    }

    pub fn name(self) -> String {
        match self {
            Self::Web(encoding) => encoding.name().to_owned(),
            Self::Dos(number, _) => format!("code page {number}"),
        }
    }

    /// `None` if `bytes` are not in it. A writer cuts text off at the width of its field, so the last
    /// character may be incomplete, and is then left out.
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Self::Web(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).or_else(|| {
                    let mut text = String::with_capacity(3 * bytes.len() + 16);
                    let (outcome, _) = encoding
                        .new_decoder_without_bom_handling()
                        .decode_to_string_without_replacement(bytes, &mut text, false);
                    (outcome == encoding_rs::DecoderResult::InputEmpty).then_some(text.into())
                })
            }
            Self::Dos(_, upper) => {
                let letter = |&byte: &u8| {
                    if byte.is_ascii() {
                        Some(byte.into())
                    } else {
                        upper.chars().nth(usize::from(byte) - 128)
                    }
                };
                bytes.iter().map(letter).collect::<Option<String>>().map(Cow::Owned)
            }
        }
    }
}
