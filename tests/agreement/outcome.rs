//! What a query gave, and how two of those differ.

use kelir::Error;
use kelir::prelude::*;

use crate::queries::Query;
use crate::support::{agree, query};

pub enum Outcome {
    Rows(Vec<String>),
    Refused(Error),
}

/// For sorting: numbers that agree mostly get the same key.
fn rounded(line: &str) -> Vec<String> {
    let key =
        |word: &str| word.parse::<f64>().map_or(word.to_owned(), |number| format!("{:.6}", number + 0.0));
    line.split([' ', ',', '(', ')']).map(key).collect()
}

impl Outcome {
    pub async fn of(context: &Context, sql: &str, asked: &Query) -> Self {
        match query(context, sql).await {
            Ok(rows) => {
                let mut lines: Vec<_> = rows.iter().map(|row| row.join(" | ")).collect();
                if !asked.is_ordered {
                    lines.sort_by_cached_key(|line| rounded(line));
                }
                Self::Rows(lines)
            }
            Err(error) => Self::Refused(error),
        }
    }

    pub fn difference_from(&self, expected: &Self, asked: &Query) -> Option<String> {
        let is_a_fault = |error: &Error| match error.to_string() {
            // The limit in `docs/sql.md` for keys and aggregates that differ only by a cast.
            text if text.contains("unique expression names")
                || text.contains("duplicate unqualified field") =>
            {
                false
            }
            text => !asked.may_fail || text.contains("nternal error"),
        };
        match (self, expected) {
            (Self::Rows(found), Self::Rows(expected)) => {
                let agree_at = |i| {
                    found.get(i).zip(expected.get(i)).is_some_and(|(a, b): (&String, &String)| agree(a, b))
                };
                let first = (0..found.len().max(expected.len())).find(|&i| !agree_at(i))?;
                Some(format!(
                    "{} rows for {}; row {first} is {:?} for {:?}",
                    found.len(),
                    expected.len(),
                    found.get(first),
                    expected.get(first)
                ))
            }
            (Self::Refused(error), Self::Refused(_)) => {
                is_a_fault(error).then(|| format!("{error}, as the oracle"))
            }
            (Self::Refused(error), Self::Rows(_)) => Some(error.to_string()),
            (Self::Rows(rows), Self::Refused(error)) => Some(format!("{} rows for: {error}", rows.len())),
        }
    }
}
