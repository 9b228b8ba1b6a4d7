//! What a server is and allows, as far as plans depend on it.

use std::sync::Arc;

use tokio_postgres::Client;

use crate::catalog::Srids;

const SETTINGS: &str = "
SELECT (SELECT extversion FROM pg_extension WHERE extname = 'postgis'),
  has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off',
  current_setting('server_encoding') = 'UTF8', current_setting('server_version_num')::int / 10000,
  (SELECT row_to_json(d)::text FROM pg_database d WHERE datname = current_database()), version()";

#[derive(Debug, Clone, Default)]
pub(crate) struct Capabilities {
    pub postgis_version: (u32, u32),
    pub geos_version: (u32, u32),
    pub allows_scratch_tables: bool,
    /// Only then does the collation `C` sort text as Arrow does.
    pub is_utf8: bool,
    /// Whether the database maps case and classifies characters as `C.UTF-8` does.
    pub has_unicode_ctype: bool,
    /// PostgreSQL's own.
    pub major_version: u32,
    pub srids: Arc<Srids>,
}

fn major_and_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// `database` is its row of `pg_database` as JSON, since the columns differ between versions.
///
/// The UTF-8 locales of the GNU C library share one table of characters, apart from those with a dotless i.
fn has_unicode_ctype(database: &str, build: &str) -> bool {
    let database: serde_json::Value = serde_json::from_str(database).unwrap_or_default();
    let uses_libc = database["datlocprovider"].as_str().is_none_or(|provider| provider == "c");
    let ctype = database["datctype"].as_str().unwrap_or_default().to_ascii_lowercase();
    let is_unicode = ctype.ends_with(".utf8") || ctype.ends_with(".utf-8");
    let has_dotless_i =
        ["tr_", "az_", "crh_", "ku_", "tt_"].iter().any(|language| ctype.starts_with(language));
    uses_libc && is_unicode && !has_dotless_i && build.contains("linux-gnu")
}

impl Capabilities {
    /// Whether the server has TID range scans.
    pub fn scans_page_ranges(&self) -> bool {
        self.major_version >= 14
    }

    /// `None` if the database has no PostGIS.
    pub(super) async fn read(client: &Client) -> Result<Option<Self>, tokio_postgres::Error> {
        // All go out at once. Without PostGIS the second fails, so the first is read before it.
        let (row, geos, srids) = futures::future::join3(
            client.query_typed_one(SETTINGS, &[]),
            client.query_typed_one("SELECT postgis_geos_version()", &[]),
            Srids::of_server(client),
        )
        .await;
        let row = row?;
        let Some(version) = row.try_get(0)? else {
            return Ok(None);
        };
        let geos = geos?;
        Ok(Some(Self {
            postgis_version: major_and_minor(version),
            geos_version: major_and_minor(geos.try_get(0)?),
            allows_scratch_tables: row.try_get(1)?,
            is_utf8: row.try_get(2)?,
            has_unicode_ctype: has_unicode_ctype(row.try_get(4)?, row.try_get(5)?),
            major_version: row.try_get::<_, i32>(3)?.unsigned_abs(),
            srids: Arc::new(srids),
        }))
    }
}
