//! Visibility labels, against a second reader that works in another way.
#![no_main]

// The file alone, since the rest of its crate would double the build.
#[allow(dead_code, reason = "the stream crate uses the rest")]
#[path = "../../crates/stream/src/visibility.rs"]
mod visibility;

use self::visibility::{Authorizations, all_of};

const NAMES: [&str; 6] = ["a", "b", "c", "a b", "\"\\", "é"];
const MAX_NESTING: usize = 64;

/// Turns each name into `1` or `0`, then reduces the innermost brackets. `None` if it is malformed.
fn reference(label: &str, held: &[&str]) -> Option<bool> {
    let is_bare = |next: &char| next.is_ascii_alphanumeric() || "_-.:/".contains(*next);
    let mut rest = label.chars().peekable();
    let mut open = vec![String::new()];
    let value = |flat: String| {
        let all = |operator| {
            flat.split(operator)
                .map(|term| ["0", "1"].contains(&term).then_some(term == "1"))
                .collect::<Option<Vec<_>>>()
        };
        all('&').map(|terms| !terms.contains(&false)).or_else(|| Some(all('|')?.contains(&true)))
    };
    let digit = |holds| if holds { '1' } else { '0' };
    while let Some(first) = rest.next() {
        let mut name = String::new();
        let token = match first {
            '(' if open.len() <= MAX_NESTING => {
                open.push(String::new());
                continue;
            }
            ')' => digit(value(open.pop()?)?),
            '&' | '|' => first,
            '"' => loop {
                match rest.next()? {
                    '"' if name.is_empty() => return None,
                    '"' => break digit(held.contains(&name.as_str())),
                    '\\' => name.push(rest.next_if(|next| "\"\\".contains(*next))?),
                    other => name.push(other),
                }
            },
            _ if is_bare(&first) => {
                name.extend([first].into_iter().chain(std::iter::from_fn(|| rest.next_if(is_bare))));
                digit(held.contains(&name.as_str()))
            }
            _ => return None,
        };
        open.last_mut()?.push(token);
    }
    value(open.pop().filter(|_| open.is_empty())?)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, Ok(text))) = bytes.split_last().map(|(last, text)| (last, str::from_utf8(text))) else {
        return;
    };
    let held: Vec<&str> = (0..NAMES.len()).filter(|i| choice >> i & 1 == 1).map(|i| NAMES[i]).collect();
    let reader = Authorizations::new(held.clone());
    let labels = Vec::from_iter(text.split('\n'));
    for label in &labels {
        assert_eq!(reader.allow(label), label.is_empty() || reference(label, &held) == Some(true), "{label}");
    }
    // A result shows nothing to a reader who may not see all that it was made from.
    if reader.allow_any(all_of(labels.clone()).as_deref()) {
        assert!(labels.iter().all(|label| reader.allow(label)), "{labels:?}");
    }
});
