//! Refuses a template in the style of `strftime`, which PostgreSQL would read as literal text and stray patterns.

use datafusion_common::Result;

use super::cursor::Cursor;
use crate::error::invalid_argument;

/// Each code without its `%`, and PostgreSQL's spelling of it.
const SPELLINGS: [(&str, &str); 42] = [
    ("Y", "YYYY"),
    ("y", "YY"),
    ("G", "IYYY"),
    ("m", "MM"),
    ("-m", "FMMM"),
    ("B", "FMMonth"),
    ("b", "Mon"),
    ("h", "Mon"),
    ("d", "DD"),
    ("-d", "FMDD"),
    ("e", "FMDD"),
    ("j", "DDD"),
    ("A", "FMDay"),
    ("a", "Dy"),
    ("u", "ID"),
    ("V", "IW"),
    ("q", "Q"),
    ("H", "HH24"),
    ("-H", "FMHH24"),
    ("k", "FMHH24"),
    ("I", "HH12"),
    ("-I", "FMHH12"),
    ("l", "FMHH12"),
    ("M", "MI"),
    ("S", "SS"),
    ("f", "US"),
    (".f", ".US"),
    ("3f", "MS"),
    (".3f", ".MS"),
    ("6f", "US"),
    (".6f", ".US"),
    ("p", "AM"),
    ("P", "am"),
    ("F", "YYYY-MM-DD"),
    ("D", "MM/DD/YY"),
    ("x", "MM/DD/YY"),
    ("T", "HH24:MI:SS"),
    ("X", "HH24:MI:SS"),
    ("R", "HH24:MI"),
    ("Z", "TZ"),
    ("z", "TZHTZM"),
    (":z", "TZH:TZM"),
];

/// Codes that no pattern replaces.
const OTHER_CODES: [&str; 6] = ["s", "U", "W", "w", "c", "+"];

/// Fails if `rest`, which is a part of `template` outside quotes, starts with a code.
pub(super) fn refuse_code(template: &str, rest: &str) -> Result<()> {
    let Some(rest) = rest.strip_prefix('%') else { return Ok(()) };
    let mut codes = SPELLINGS.into_iter().map(|(code, _)| code).chain(OTHER_CODES);
    if !codes.any(|code| rest.starts_with(code)) {
        return Ok(());
    }
    let advice = match translate(template) {
        Some(translated) => format!("write '{translated:.400}'"),
        None => "use patterns such as 'YYYY-MM-DD HH24:MI:SS', or extract".to_owned(),
    };
    Err(invalid_argument(format!(
        "the template '{template:.200}' has strftime's codes, and SQL takes PostgreSQL's patterns: {advice}"
    )))
}

fn translate(template: &str) -> Option<String> {
    let mut cursor = Cursor::new(template);
    let mut out = String::new();
    loop {
        // Without quotes, letters would be read as patterns.
        let word = cursor.letters();
        if !word.is_empty() {
            out.extend(["\"", word, "\""]);
        }
        match cursor.next_char() {
            None => return Some(out),
            Some('%') if cursor.eat("%") => out.push_str("\"%\""),
            Some('%') => out.push_str(SPELLINGS.iter().find(|(code, _)| cursor.eat(code))?.1),
            Some('"') => out.push_str("\\\""),
            Some(other) => out.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::template::Template;

    #[test]
    fn the_error_gives_the_new_spelling() {
        let message = Template::parse("%Y-%m-%dT%H:%M:%S%.3f").unwrap_err().to_string();
        assert!(message.contains(r#"write 'YYYY-MM-DD"T"HH24:MI:SS.MS'"#), "{message}");
    }

    #[test]
    fn a_lone_or_quoted_percent_sign_is_text() {
        assert!(Template::parse(r#"DD % "%Y" 100%"#).is_ok());
    }
}
