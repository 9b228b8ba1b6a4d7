use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::wire::Parameter;

#[derive(Debug, Clone, PartialEq)]
enum Piece {
    Text(Arc<str>),
    Parameter(Arc<Parameter>),
    Alias(u64),
}

/// A piece of SQL with its parameters. They and its table aliases are numbered only when a whole
/// statement is rendered, so pieces can be combined freely.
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

    /// `template` with each `{N}` replaced by that argument. It must hold no other braces.
    pub fn fill(template: &str, arguments: &[&Sql]) -> Self {
        let mut pieces = Vec::new();
        for (i, part) in template.split(['{', '}']).enumerate().filter(|(_, part)| !part.is_empty()) {
            match part.parse().ok().filter(|_| i % 2 == 1).and_then(|at: usize| arguments.get(at)) {
                Some(argument) => pieces.extend(argument.0.iter().cloned()),
                None => pieces.push(Piece::Text(part.into())),
            }
        }
        Self(pieces)
    }

    /// The parts with `separator` between them.
    pub fn joined(parts: impl IntoIterator<Item = Sql>, separator: &str) -> Self {
        let separated =
            parts.into_iter().flat_map(|part| [Piece::Text(separator.into())].into_iter().chain(part.0));
        Self(separated.skip(1).collect())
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
        let (mut text, mut parameters, mut aliases) = (String::new(), Vec::new(), Vec::new());
        for piece in &self.0 {
            match piece {
                Piece::Text(plain) => text.push_str(plain),
                Piece::Parameter(parameter) => {
                    text.push_str(&format!("${}", number(&mut parameters, parameter)))
                }
                Piece::Alias(alias) => text.push_str(&format!("t{}", number(&mut aliases, alias))),
            }
        }
        (text, parameters)
    }
}
