//! Labels such as `a&(b|c)`, which say who may see a feature.

use std::collections::BTreeSet;
use std::sync::Arc;

const MAX_NESTING: usize = 64;

/// What a reader is cleared for.
///
/// ```
/// use kelir_stream::Authorizations;
///
/// let reader = Authorizations::new(["a", "c"]);
/// assert!(reader.allow("a&(b|c)") && !reader.allow("a&b"));
/// assert!(!reader.allow("a&b|c"), "& and | need brackets between them, and a malformed label hides");
/// ```
#[derive(Debug, Clone, Default)]
pub struct Authorizations(pub(crate) BTreeSet<String>);

impl Authorizations {
    /// These, and no others.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }

    /// Whether the reader may see what has this label. An empty one hides nothing.
    pub fn allow(&self, label: &str) -> bool {
        let mut rest = label;
        label.is_empty() || self.expression(&mut rest, 0).is_some_and(|holds| holds && rest.is_empty())
    }

    pub(crate) fn allow_any(&self, label: Option<&str>) -> bool {
        label.is_none_or(|label| self.allow(label))
    }

    /// `None` if it is malformed.
    fn expression(&self, rest: &mut &str, depth: usize) -> Option<bool> {
        let mut holds = self.term(rest, depth)?;
        let mut joined_by = None;
        while let Some(operator) = rest.chars().next().filter(|next| matches!(next, '&' | '|')) {
            if *joined_by.get_or_insert(operator) != operator {
                return None;
            }
            *rest = &rest[1..];
            let next = self.term(rest, depth)?;
            holds = if operator == '&' { holds && next } else { holds || next };
        }
        Some(holds)
    }

    fn term(&self, rest: &mut &str, depth: usize) -> Option<bool> {
        if depth < MAX_NESTING
            && let Some(inner) = rest.strip_prefix('(')
        {
            *rest = inner;
            let holds = self.expression(rest, depth + 1)?;
            *rest = rest.strip_prefix(')')?;
            return Some(holds);
        }
        let name = if rest.starts_with('"') { quoted(rest)? } else { bare(rest) };
        (!name.is_empty()).then(|| self.0.contains(&name))
    }
}

fn bare(rest: &mut &str) -> String {
    let end = rest.find(|character: char| !character.is_ascii_alphanumeric() && !"_-.:/".contains(character));
    let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
    *rest = after;
    name.to_owned()
}

fn quoted(rest: &mut &str) -> Option<String> {
    let mut characters = rest[1..].chars();
    let mut name = String::new();
    loop {
        match characters.next()? {
            '"' => break,
            '\\' => name.push(characters.next().filter(|escaped| matches!(escaped, '"' | '\\'))?),
            other => name.push(other),
        }
    }
    *rest = characters.as_str();
    Some(name)
}

fn is_well_formed(mut label: &str) -> bool {
    Authorizations::default().expression(&mut label, 0).is_some() && label.is_empty()
}

/// The label of a result, which only those may see who may see all that it was made from.
pub(crate) fn all_of<'a>(labels: impl IntoIterator<Item = &'a str>) -> Option<Arc<str>> {
    let labels: BTreeSet<_> = labels.into_iter().filter(|label| !label.is_empty()).collect();
    match labels.len() {
        0 | 1 => labels.first().map(|only| (*only).into()),
        // Such a label hides from all. In brackets, one like `a)&(b` would pass for a sound one.
        _ if let Some(malformed) = labels.iter().find(|label| !is_well_formed(label)) => {
            Some((*malformed).into())
        }
        _ => Some(labels.iter().map(|label| format!("({label})")).collect::<Vec<_>>().join("&").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Authorizations, all_of};

    #[test]
    fn a_malformed_label_hides_what_is_made_from_it() {
        let allows = |labels: [&str; 2]| Authorizations::new(["a", "b"]).allow_any(all_of(labels).as_deref());
        assert!(allows(["a", "b|c"]) && !allows(["a", "c"]));
        assert!(!allows(["a)&(b", "b"]) && !allows(["a|\"", "c\"|b"]));
    }
}
