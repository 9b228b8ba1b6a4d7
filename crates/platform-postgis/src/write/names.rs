//! What the names in a write mean: those of its table, its columns and its key.

use std::fmt;

use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};

use crate::generate::quoted;

/// The server would cut a longer name short.
const MAX_NAME_BYTES: usize = 63;

pub(super) fn check_length(name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::Query(format!(
            "a name in PostGIS has at most {MAX_NAME_BYTES} bytes: shorten {name}"
        )));
    }
    Ok(())
}

/// One name as a user wrote it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Identifier {
    /// What it means to PostgreSQL: in lower case, unless it was quoted.
    pub name: String,
    /// The original spelling, if it was not quoted.
    unquoted: Option<String>,
}

impl Identifier {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let identifier = match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if inner.replace("\"\"", "").contains('"') => return None,
            Some(inner) => Self { name: inner.replace("\"\"", "\""), unquoted: None },
            None if text.contains('"') => return None,
            None => Self { name: text.to_ascii_lowercase(), unquoted: Some(text.to_owned()) },
        };
        if identifier.name.is_empty() || identifier.name.contains('\0') {
            return None;
        }
        Some(identifier)
    }

    /// Fails if it has no quotes and could be meant for another of the `existing` names.
    ///
    /// A shell takes the quotes off `pg:"Roads"`, so `Roads` is in doubt even where `roads` exists too.
    pub fn check_unambiguous(&self, kind: &str, existing: &[String]) -> Result<()> {
        let Some(spelling) = &self.unquoted else {
            return Ok(());
        };
        let exists = existing.contains(&self.name);
        let rival = existing.iter().find(|other| {
            **other != self.name && (*other == spelling || (!exists && other.eq_ignore_ascii_case(spelling)))
        });
        match rival {
            None => Ok(()),
            Some(rival) => Err(Error::Query(format!(
                "without quotes, {spelling} means the {kind} {}, but there is a {kind} {}: write the one that you \
                 mean in double quotes, and in a shell put single quotes around those",
                quoted(&self.name),
                quoted(rival)
            ))),
        }
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unquoted {
            Some(_) => f.write_str(&self.name),
            None => f.write_str(&quoted(&self.name)),
        }
    }
}

/// `TABLE` or `SCHEMA.TABLE`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct TableName {
    pub schema: Option<Identifier>,
    pub table: Identifier,
}

impl TableName {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = || {
            Error::Query(format!(
                "{text} is no name of a table: write TABLE or SCHEMA.TABLE, with double quotes around a name \
                 that holds a dot or a (doubled) quote"
            ))
        };
        let mut in_quotes = false;
        let is_separator = |character: char| {
            in_quotes ^= character == '"';
            character == '.' && !in_quotes
        };
        let parts: Option<Vec<_>> = text.split(is_separator).map(Identifier::parse).collect();
        let mut parts = parts.ok_or_else(invalid)?;
        for part in &parts {
            check_length(&part.name)?;
        }
        let table = parts.pop().ok_or_else(invalid)?;
        let schema = parts.pop();
        if parts.is_empty() { Ok(Self { schema, table }) } else { Err(invalid()) }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.table),
            None => write!(f, "{}", self.table),
        }
    }
}

fn in_any_case<'a>(name: &str, known: &[&'a str]) -> Vec<&'a str> {
    known.iter().copied().filter(|other| other.eq_ignore_ascii_case(name)).collect()
}

/// The column of the result that `key` names. As in a query, a name without quotes matches in any
/// case, unless two columns differ only in that.
pub(super) fn key_column(key: &str, result: &[&str]) -> Result<String> {
    if result.contains(&key) {
        return Ok(key.to_owned());
    }
    let matches: Vec<&str> = match Identifier::parse(key) {
        Some(Identifier { name, unquoted: None }) => {
            result.iter().copied().filter(|column| *column == name).collect()
        }
        Some(Identifier { name, .. }) => in_any_case(&name, result),
        None => Vec::new(),
    };
    match matches.as_slice() {
        [column] => Ok((*column).to_owned()),
        [] => Err(Error::Query(format!(
            "the key {key} is no column of the result{}",
            did_you_mean(key.trim_matches('"'), result.iter().copied())
        ))),
        [first, second, ..] => Err(Error::Query(format!(
            "the key {key} could be the column {first} or {second}: spell it as one of them"
        ))),
    }
}

/// The column of `table` that takes the result's column `name`: the one of that spelling, or else the
/// one that `name` means without quotes, if no other on either side differs from it only in case.
pub(super) fn table_column(name: &str, result: &[&str], table: &str, columns: &[&str]) -> Result<String> {
    if columns.contains(&name) {
        return Ok(name.to_owned());
    }
    let folded = name.to_ascii_lowercase();
    let help = match (in_any_case(name, columns).as_slice(), in_any_case(name, result).len()) {
        ([only], 1) if *only == folded => return Ok(folded),
        ([similar, ..], 1) => format!(": to fill {0}, rename it with AS {0}", quoted(similar)),
        ([], _) => did_you_mean(name, columns.iter().copied()),
        _ => String::new(),
    };
    let help = if help.is_empty() { ": leave it out, or rename it with AS" } else { help.as_str() };
    Err(Error::Query(format!("the table {table} has no column {name}{help}")))
}
