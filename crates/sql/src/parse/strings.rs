//! The quoting and the escapes of strings. Each function gives `None` for a text that breaks its rules.

/// The body of the quoted text that starts `text`, and its length with the quotes. A doubled quote becomes one.
///
/// With `has_escapes`, a backslash and the character after it are kept for [`unescape`].
pub(super) fn quoted(text: &str, quote: char, has_escapes: bool) -> Option<(String, usize)> {
    let mut body = String::new();
    let mut characters = text.strip_prefix(quote)?.chars();
    loop {
        let character = characters.next()?;
        if character == quote {
            if !characters.as_str().starts_with(quote) {
                return Some((body, text.len() - characters.as_str().len()));
            }
            characters.next();
        }
        body.push(character);
        if character == '\\' && has_escapes {
            body.push(characters.next()?);
        }
    }
}

/// As [`quoted`], for a string in single quotes together with those that continue it on later lines.
pub(super) fn continued(text: &str, has_escapes: bool) -> Option<(String, usize)> {
    let mut body = String::new();
    let mut rest = text;
    loop {
        let (part, length) = quoted(rest, '\'', has_escapes)?;
        body += &part;
        rest = &rest[length..];
        match continuation(rest) {
            Some(next) => rest = next,
            None => return Some((body, text.len() - rest.len())),
        }
    }
}

/// The rest of `text` from its first quote, if only white space with a line break, and `--` comments, come before.
fn continuation(text: &str) -> Option<&str> {
    let mut rest = text.trim_start();
    while rest.starts_with("--") {
        rest = rest[rest.find(['\n', '\r'])?..].trim_start();
    }
    let gap = &text[..text.len() - rest.len()];
    (rest.starts_with('\'') && gap.contains(['\n', '\r'])).then_some(rest)
}

/// The value of the body of an `E'…'`. Octal and hexadecimal escapes are bytes, which must add up to UTF-8.
pub(super) fn unescape(mut body: &str) -> Option<String> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = body.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        body = escape;
        let first = escape.chars().next()?;
        let after_first = &escape[first.len_utf8()..];
        match first {
            '0'..='7' => bytes.push(take_digits(&mut body, 8, 1, 3)? as u8),
            'x' if after_first.starts_with(|next: char| next.is_ascii_hexdigit()) => {
                body = after_first;
                bytes.push(take_digits(&mut body, 16, 1, 2)? as u8);
            }
            'u' | 'U' => {
                let character = take_character(&mut body, take_u_escape)?;
                bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            _ => {
                body = after_first;
                bytes.extend_from_slice(escaped_character(first).encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
    bytes.extend_from_slice(body.as_bytes());
    String::from_utf8(bytes).ok().filter(|value| !value.contains('\0'))
}

fn escaped_character(letter: char) -> char {
    match letter {
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    }
}

/// The value of the body of a `U&'…'`.
pub(super) fn unescape_unicode(mut body: &str) -> Option<String> {
    let mut value = String::new();
    while let Some((plain, escape)) = body.split_once('\\') {
        value += plain;
        if let Some(rest) = escape.strip_prefix('\\') {
            value.push('\\');
            body = rest;
        } else {
            body = escape;
            value.push(take_character(&mut body, take_unicode_escape)?);
        }
    }
    value += body;
    (!value.contains('\0')).then_some(value)
}

/// Takes one escaped code point from `text`, or two that are a UTF-16 surrogate pair.
fn take_character(text: &mut &str, take_code: fn(&mut &str) -> Option<u32>) -> Option<char> {
    let code = take_code(text)?;
    if !(0xD800..0xDC00).contains(&code) {
        return char::from_u32(code);
    }
    *text = text.strip_prefix('\\')?;
    let low = u16::try_from(take_code(text)?).ok()?;
    char::decode_utf16([code as u16, low]).next()?.ok()
}

/// Takes `uXXXX` or `UXXXXXXXX`.
fn take_u_escape(text: &mut &str) -> Option<u32> {
    let digits = if text.starts_with('u') { 4 } else { 8 };
    *text = text.strip_prefix(['u', 'U'])?;
    take_digits(text, 16, digits, digits)
}

/// Takes `XXXX` or `+XXXXXX`.
fn take_unicode_escape(text: &mut &str) -> Option<u32> {
    match text.strip_prefix('+') {
        Some(rest) => {
            *text = rest;
            take_digits(text, 16, 6, 6)
        }
        None => take_digits(text, 16, 4, 4),
    }
}

fn take_digits(text: &mut &str, radix: u32, min: usize, max: usize) -> Option<u32> {
    let length = text.chars().take(max).take_while(|next| next.is_digit(radix)).count();
    if length < min {
        return None;
    }
    let (digits, rest) = text.split_at(length);
    *text = rest;
    u32::from_str_radix(digits, radix).ok()
}
