//! The settings that a session has before Kelir's own, and that a table's defaults and triggers expect.

use kelir_core::{Error, Result};
use tokio_postgres::SimpleQueryMessage;

use crate::Sql;
use crate::generate::literal;

/// The settings that Kelir changes besides the search path, in the order of [`SessionSettings::QUERY`].
const FORMATS: [&str; 5] = ["TimeZone", "DateStyle", "IntervalStyle", "extra_float_digits", "bytea_output"];

#[derive(Debug, Clone, Default)]
pub(crate) struct SessionSettings {
    search_path: String,
    /// The values of [`FORMATS`].
    formats: Vec<String>,
}

/// An expression that changes a setting for the rest of the transaction.
fn setting(name: &str, value: &str) -> Result<Sql> {
    let value = literal(&value.into()).ok_or_else(|| Error::internal(format!("{name} cannot be sent")))?;
    Ok(Sql::fill(&format!("set_config('{name}', {{0}}, true)"), &[&value]))
}

impl SessionSettings {
    pub(super) const QUERY: &str = "SELECT current_setting('search_path') AS kelir_search_path, \
        current_setting('TimeZone'), current_setting('DateStyle'), current_setting('IntervalStyle'), \
        current_setting('extra_float_digits'), current_setting('bytea_output')";

    /// From the results of a script that holds [`SessionSettings::QUERY`].
    pub(super) fn among(messages: &[SimpleQueryMessage]) -> Option<Self> {
        messages.iter().find_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            let search_path = row.try_get("kelir_search_path").ok()??.to_owned();
            let formats = (1..=FORMATS.len()).map(|i| Some(row.try_get(i).ok()??.to_owned()));
            Some(Self { search_path, formats: formats.collect::<Option<_>>()? })
        })
    }

    /// An expression of text that gives the rest of the transaction this search path.
    pub fn restoring_search_path(&self) -> Result<Sql> {
        setting("search_path", &self.search_path)
    }

    /// The same for all settings.
    pub fn restoring_all(&self) -> Result<Sql> {
        let mut all = Vec::new();
        for (name, value) in FORMATS.iter().zip(&self.formats) {
            all.push(setting(name, value)?);
        }
        all.push(self.restoring_search_path()?);
        Ok(Sql::fill("concat({0})", &[&Sql::joined(all, ", ")]))
    }
}
