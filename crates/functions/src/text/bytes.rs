//! Functions of `bytea`, and hashes.

use datafusion_common::Result;
use md5::Md5;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::check_size;
use super::edit::overlay_bounds;
use super::encodings::to_hex;
use super::slices::{bit_length, index_of, substring_range};
use crate::declare::{Function, function};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    let length = |name| function!(name, |bytes: &[u8]| -> i32 { Ok(bytes.len() as i32) });
    let mut functions = vec![
        length("length"),
        length("octet_length"),
        function!("bit_length", |bytes: &[u8]| -> i32 { bit_length(bytes) }),
        function!("||", |left: &[u8], right: &[u8]| -> Vec<u8> { concat(&[left, right]) }),
        function!("position", |bytes: &[u8], substring: &[u8]| -> i32 {
            if substring.is_empty() {
                return Ok(1);
            }
            let index = bytes.windows(substring.len()).position(|window| window == substring);
            Ok(index.map_or(0, |index| index as i32 + 1))
        }),
        function!("overlay", |bytes: &[u8], replacement: &[u8], start: i32| -> Vec<u8> {
            overlay(bytes, replacement, start, replacement.len() as i32)
        }),
        function!("overlay", |bytes: &[u8], replacement: &[u8], start: i32, count: i32| -> Vec<u8> {
            overlay(bytes, replacement, start, count)
        }),
        function!("btrim", |bytes: &[u8], removed: &[u8]| -> &[u8] {
            Ok(trim_end(trim_start(bytes, removed), removed))
        }),
        function!("ltrim", |bytes: &[u8], removed: &[u8]| -> &[u8] { Ok(trim_start(bytes, removed)) }),
        function!("rtrim", |bytes: &[u8], removed: &[u8]| -> &[u8] { Ok(trim_end(bytes, removed)) }),
        function!("reverse", |bytes: &[u8]| -> Vec<u8> { Ok(bytes.iter().rev().copied().collect()) }),
        function!("get_byte", |bytes: &[u8], n: i32| -> i32 {
            let byte = usize::try_from(n).ok().and_then(|index| bytes.get(index));
            let outside = || value_error("2202E", format!("index {n} is outside the {} bytes", bytes.len()));
            Ok(i32::from(*byte.ok_or_else(outside)?))
        }),
        function!("md5", |string: &str| -> String { Ok(to_hex(&Md5::digest(string))) }),
        function!("md5", |bytes: &[u8]| -> String { Ok(to_hex(&Md5::digest(bytes))) }),
        function!("sha224", |bytes: &[u8]| -> Vec<u8> { Ok(Sha224::digest(bytes).to_vec()) }),
        function!("sha256", |bytes: &[u8]| -> Vec<u8> { Ok(Sha256::digest(bytes).to_vec()) }),
        function!("sha384", |bytes: &[u8]| -> Vec<u8> { Ok(Sha384::digest(bytes).to_vec()) }),
        function!("sha512", |bytes: &[u8]| -> Vec<u8> { Ok(Sha512::digest(bytes).to_vec()) }),
    ];
    for name in ["substr", "substring"] {
        functions.extend([
            function!(name, |bytes: &[u8], start: i32| -> &[u8] { Ok(skip(bytes, index_of(start.into()))) }),
            function!(name, |bytes: &[u8], start: i32, count: i32| -> &[u8] {
                let range = substring_range(start, count)?;
                Ok(skip(take(bytes, range.end), range.start))
            }),
        ]);
    }
    functions
}

fn take(bytes: &[u8], count: usize) -> &[u8] {
    bytes.get(..count).unwrap_or(bytes)
}

fn skip(bytes: &[u8], count: usize) -> &[u8] {
    bytes.get(count..).unwrap_or_default()
}

fn concat(parts: &[&[u8]]) -> Result<Vec<u8>> {
    check_size(parts.iter().map(|part| part.len()).sum())?;
    Ok(parts.concat())
}

fn overlay(bytes: &[u8], replacement: &[u8], start: i32, count: i32) -> Result<Vec<u8>> {
    let (before, after) = overlay_bounds(start, count)?;
    concat(&[take(bytes, before), replacement, skip(bytes, after)])
}

fn trim_start<'a>(bytes: &'a [u8], removed: &[u8]) -> &'a [u8] {
    skip(bytes, bytes.iter().take_while(|byte| removed.contains(byte)).count())
}

fn trim_end<'a>(bytes: &'a [u8], removed: &[u8]) -> &'a [u8] {
    take(bytes, bytes.iter().rposition(|byte| !removed.contains(byte)).map_or(0, |last| last + 1))
}
