//! The settings that a session has before Kelir's own, and that a table's defaults and triggers expect.

use kelir_core::{Error, Result};
use tokio_postgres::SimpleQueryMessage;

use crate::Sql;
use crate::generate::literal;

#[derive(Debug, Default)]
pub(crate) struct SessionSettings {
    time_zone: String,
    date_style: String,
    search_path: String,
}

/// An expression that changes a setting for the rest of the transaction.
fn setting(name: &str, value: &str) -> Result<Sql> {
    let value = literal(&value.into()).ok_or_else(|| Error::internal(format!("{name} cannot be sent")))?;
    Ok(Sql::fill(&format!("set_config('{name}', {{0}}, true)"), &[&value]))
}

impl SessionSettings {
    pub(super) const QUERY: &str = "SELECT current_setting('TimeZone') AS kelir_time_zone, \
        current_setting('DateStyle') AS kelir_date_style, current_setting('search_path') AS kelir_search_path";

    /// From the results of a script that holds [`SessionSettings::QUERY`].
    pub(super) fn among(messages: &[SimpleQueryMessage]) -> Option<Self> {
        messages.iter().find_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            let cell = |name: &str| Some(row.try_get(name).ok()??.to_owned());
            Some(Self {
                time_zone: cell("kelir_time_zone")?,
                date_style: cell("kelir_date_style")?,
                search_path: cell("kelir_search_path")?,
            })
        })
    }

    /// An expression of text that gives the rest of the transaction this search path.
    pub fn restoring_search_path(&self) -> Result<Sql> {
        setting("search_path", &self.search_path)
    }

    /// The same for all settings.
    pub fn restoring_all(&self) -> Result<Sql> {
        let zone = setting("TimeZone", &self.time_zone)?;
        let style = setting("DateStyle", &self.date_style)?;
        Ok(Sql::fill("concat({0}, {1}, {2})", &[&zone, &style, &self.restoring_search_path()?]))
    }
}
