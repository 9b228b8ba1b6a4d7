//! Finding out whether a column holds arcs, since the server linearizes them without telling.

use std::sync::atomic::{AtomicBool, Ordering};

use kelir_geometry::encoding::curves::arcs_message;
use tokio_postgres::Client;

use super::PgResult;
use crate::generate::{curves, quoted};

/// All that a column of ordinary geometry pays for.
const PROBED_ROWS: i64 = 200;
const MAX_COUNTED_ROWS: i64 = 100_000;

/// The arcs that were found in a column.
#[derive(Debug)]
pub(super) struct Arcs {
    geometries: i64,
    /// Whether the count covers the whole table.
    is_complete: bool,
    has_warned: AtomicBool,
}

impl Arcs {
    /// `None` if the first rows of the table hold none.
    pub async fn find(
        client: &Client,
        table: &str,
        column: &str,
        is_declared: bool,
    ) -> PgResult<Option<Self>> {
        if !is_declared && Self::count(client, table, column, PROBED_ROWS).await?.is_none() {
            return Ok(None);
        }
        Self::count(client, table, column, MAX_COUNTED_ROWS).await
    }

    async fn count(client: &Client, table: &str, column: &str, limit: i64) -> PgResult<Option<Self>> {
        let query = format!(
            "SELECT count(*) FILTER (WHERE {}), count(*) \
             FROM (SELECT {}::geometry FROM {table} AS given LIMIT {limit}) sample(shape)",
            curves::has_arcs("shape"),
            quoted(column)
        );
        let row = client.query_typed_one(&query, &[]).await?;
        let geometries: i64 = row.try_get(0)?;
        let is_complete = row.try_get::<_, i64>(1)? < limit;
        Ok((geometries > 0).then(|| Self { geometries, is_complete, has_warned: AtomicBool::new(false) }))
    }

    /// The warning for the column `name`, the first time that it is asked for.
    pub fn take_warning(&self, name: &str) -> Option<String> {
        if self.has_warned.swap(true, Ordering::Relaxed) {
            return None;
        }
        let bound = if self.is_complete { "" } else { "at least " };
        Some(format!("{name}: {bound}{}", arcs_message(self.geometries as usize)))
    }
}
