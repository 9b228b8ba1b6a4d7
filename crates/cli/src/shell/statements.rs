//! Splits the input into statements, once it is complete.

/// The statements in `typed` without their comments, or its one command. `None` while more has to come.
pub(super) fn complete_in(typed: &str) -> Option<Vec<String>> {
    if typed.trim_start().starts_with('\\') {
        return Some(vec![typed.trim().to_owned()]);
    }
    let mut all = Vec::new();
    let mut current = String::new();
    let mut rest = typed;
    while let Some(first) = rest.chars().next() {
        let enclosed = [("'", "'"), ("\"", "\""), ("$$", "$$"), ("--", "\n"), ("/*", "*/")]
            .into_iter()
            .find(|(open, _)| rest.starts_with(open));
        let length = match enclosed {
            Some((open, close)) => open.len() + rest[open.len()..].find(close)? + close.len(),
            None => first.len_utf8(),
        };
        match enclosed {
            Some(("--" | "/*", _)) => current.push('\n'),
            _ if first == ';' => all.push(std::mem::take(&mut current)),
            _ => current.push_str(&rest[..length]),
        }
        rest = &rest[length..];
    }
    current.trim().is_empty().then_some(all)
}
