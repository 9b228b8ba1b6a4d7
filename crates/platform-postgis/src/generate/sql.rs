//! SQL text with bound parameters.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::wire::Parameter;

/// An operand of up to so many pieces, about one call on columns, may be written more than once. A
/// subquery around it would cost more, and keep the server from a parallel plan.
const MAX_REPEATED_PIECES: usize = 12;

#[derive(Debug, Clone, PartialEq)]
enum Piece {
    Text(Arc<str>),
    Parameter(Arc<Parameter>),
    Alias(u64),
    /// No text. The server may decline a value here.
    MayDecline,
    /// No text. The transaction should refuse writes from here on.
    ReadOnly,
}

/// A fragment of SQL with its parameters. Parameters and table aliases are numbered only when the whole
/// statement is rendered, so fragments can be combined freely.
///
/// ```
/// use kelir_platform_postgis::Sql;
///
/// let tests = ["a.geom", "b.geom"].map(|column| Sql::fill("ST_IsValid({0})", &[&Sql::text(column)]));
/// let both_valid = Sql::joined(tests, " AND ");
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sql(Vec<Piece>);

fn unique() -> u64 {
    static ISSUED: AtomicU64 = AtomicU64::new(1);
    ISSUED.fetch_add(1, Relaxed)
}

/// A name as a quoted identifier.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Sql {
    /// Literal SQL. Never a user's value: those must be parameters.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self(vec![Piece::Text(text.as_ref().into())])
    }

    /// Replaces each `{N}` in `template` by that argument. The template must hold no other braces.
    pub fn fill(template: &str, arguments: &[&Sql]) -> Self {
        let mut pieces = Vec::new();
        for (i, part) in template.split(['{', '}']).enumerate().filter(|(_, part)| !part.is_empty()) {
            let is_placeholder = i % 2 == 1;
            let position = if is_placeholder { part.parse::<usize>().ok() } else { None };
            match position.and_then(|at| arguments.get(at)) {
                Some(argument) => pieces.extend(argument.0.iter().cloned()),
                None => pieces.push(Piece::Text(part.into())),
            }
        }
        Self(pieces)
    }

    /// As [`Sql::fill`], for a scalar expression that repeats its arguments. A long one is written and
    /// computed once, in a subquery, so that nested calls do not grow exponentially.
    pub fn naming_once(template: &str, arguments: &[&Sql]) -> Self {
        let alias = Self::alias();
        let mut named = Vec::new();
        let mut replacements = Vec::new();
        for (i, argument) in arguments.iter().enumerate() {
            let uses = template.matches(&format!("{{{i}}}")).count();
            if uses > 1 && argument.size() > MAX_REPEATED_PIECES {
                named.push(Self::fill(&format!("{{0}} AS c{i}"), &[argument]));
                replacements.push(Self::fill(&format!("{{0}}.c{i}"), &[&alias]));
            } else {
                replacements.push((*argument).clone());
            }
        }
        let body = Self::fill(template, &Vec::from_iter(&replacements));
        if named.is_empty() {
            return body;
        }
        // Without the offset the server would copy the operands back into each use.
        Self::fill(
            "(SELECT {0} FROM (SELECT {1} OFFSET 0) {2})",
            &[&body, &Self::joined(named, ", "), &alias],
        )
    }

    /// The parts with `separator` between them.
    pub fn joined(parts: impl IntoIterator<Item = Sql>, separator: &str) -> Self {
        let separated =
            parts.into_iter().flat_map(|part| [Piece::Text(separator.into())].into_iter().chain(part.0));
        Self(separated.skip(1).collect())
    }

    /// The same SQL, marked as able to fail with [`Error::Declined`](kelir_core::Error::Declined). No row
    /// of the query is given out until a statement that holds it has ended.
    pub fn declinable(mut self) -> Self {
        self.0.push(Piece::MayDecline);
        self
    }

    pub(crate) fn may_decline(&self) -> bool {
        self.0.contains(&Piece::MayDecline)
    }

    /// The same SQL, marked as running code that is not Kelir's, and that must change nothing.
    pub(crate) fn read_only(mut self) -> Self {
        self.0.push(Piece::ReadOnly);
        self
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.0.contains(&Piece::ReadOnly)
    }

    /// A table alias that differs from every other.
    pub(crate) fn alias() -> Self {
        Self(vec![Piece::Alias(unique())])
    }

    pub(crate) fn scratch_table_name() -> String {
        format!("pg_temp.kelir_{}", unique())
    }

    pub(crate) fn parameter(parameter: Parameter) -> Self {
        let cast = format!("::{}", parameter.name);
        Self(vec![Piece::Parameter(Arc::new(parameter)), Piece::Text(cast.into())])
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn render(&self) -> (String, Vec<Arc<Parameter>>) {
        fn number<T: PartialEq + Clone>(seen: &mut Vec<T>, item: &T) -> usize {
            seen.iter().position(|known| known == item).map(|at| at + 1).unwrap_or_else(|| {
                seen.push(item.clone());
                seen.len()
            })
        }
        let mut text = String::new();
        let mut parameters = Vec::new();
        let mut aliases = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(plain) => text.push_str(plain),
                Piece::Parameter(parameter) => {
                    text.push_str(&format!("${}", number(&mut parameters, parameter)))
                }
                Piece::Alias(alias) => text.push_str(&format!("t{}", number(&mut aliases, alias))),
                Piece::MayDecline | Piece::ReadOnly => {}
            }
        }
        (text, parameters)
    }
}
