//! What a server is and allows, as far as plans depend on it.

use kelir_core::{Error, Result};

use super::{Connection, Server};

const SETTINGS: &str = "
SELECT (SELECT extversion FROM pg_extension WHERE extname = 'postgis'),
  has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off',
  current_setting('server_encoding') = 'UTF8', current_setting('server_version_num')::int >= 140000";

#[derive(Debug, Default)]
pub(crate) struct Capabilities {
    pub postgis_version: (u32, u32),
    pub geos_version: (u32, u32),
    pub allows_scratch_tables: bool,
    /// Only then does the collation `C` sort text as Arrow does.
    pub is_utf8: bool,
    /// Whether the server has TID range scans, which PostgreSQL 14 added.
    pub scans_page_ranges: bool,
}

fn major_and_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

impl Capabilities {
    pub(super) async fn read(connection: &Connection, server: &Server) -> Result<Self> {
        let client = connection.client()?;
        let failed = |error| server.failed(&error);
        let row = client.query_typed_one(SETTINGS, &[]).await.map_err(failed)?;
        let Some(version) = row.try_get(0).map_err(failed)? else {
            return Err(Error::Engine(format!(
                "{} has no PostGIS: run CREATE EXTENSION postgis in that database",
                server.address
            )));
        };
        let geos = client.query_typed_one("SELECT postgis_geos_version()", &[]).await.map_err(failed)?;
        Ok(Self {
            postgis_version: major_and_minor(version),
            geos_version: major_and_minor(geos.try_get(0).map_err(failed)?),
            allows_scratch_tables: row.try_get(1).map_err(failed)?,
            is_utf8: row.try_get(2).map_err(failed)?,
            scans_page_ranges: row.try_get(3).map_err(failed)?,
        })
    }
}
