//! The server's own SRIDs: the rows of `spatial_ref_sys` that are not EPSG's or Esri's.
//!
//! Reading that whole table would slow down every start. So the rows outside the two authorities' ranges come
//! with the server's capabilities, and those that a table declares come with its columns.

use std::collections::BTreeMap;

use kelir_geometry::Crs;
use parking_lot::Mutex;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::PgResult;

const ROWS: &str = "
SELECT srid, concat(auth_name, ':', auth_srid), coalesce(srtext, '')::text, coalesce(proj4text, '')::text
FROM spatial_ref_sys WHERE";

const OUTSIDE_KNOWN_RANGES: &str = "
(srid < 2000 OR srid BETWEEN 32768 AND 36999 OR srid BETWEEN 55000 AND 101999 OR srid > 112999)
AND (auth_name = 'ESRI' AND auth_srid = srid) IS NOT TRUE";

/// A geometry's type modifier holds the SRID in these bits. Other types only add numbers that nobody asks for.
const DECLARED_BY_TABLE: &str = "
srid = ANY (ARRAY(SELECT (atttypmod >> 8) & 1048575 FROM pg_attribute WHERE attrelid = to_regclass($1) AND atttypmod > 255))";

#[derive(Debug, Clone)]
struct Definition {
    name: String,
    srtext: String,
    proj4text: String,
}

/// The rows that have been read so far.
#[derive(Debug, Default)]
pub(crate) struct Srids {
    rows: Mutex<BTreeMap<i32, Definition>>,
    /// False if this role cannot read the table. An SRID is then taken for EPSG's or Esri's.
    is_readable: bool,
}

impl Srids {
    pub async fn of_server(client: &Client) -> Self {
        let mut srids = Self { is_readable: true, ..Self::default() };
        let outcome = srids.read(client, OUTSIDE_KNOWN_RANGES, &[]).await;
        srids.is_readable = outcome.is_ok();
        srids
    }

    /// Returns whether any row meets `condition`.
    async fn read(
        &self,
        client: &Client,
        condition: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> PgResult<bool> {
        if !self.is_readable {
            return Ok(false);
        }
        let rows = client.query_typed(&format!("{ROWS} {condition}"), parameters).await?;
        for row in &rows {
            let definition =
                Definition { name: row.try_get(1)?, srtext: row.try_get(2)?, proj4text: row.try_get(3)? };
            self.rows.lock().insert(row.try_get(0)?, definition);
        }
        Ok(!rows.is_empty())
    }

    pub async fn read_declared(&self, client: &Client, table: &str) -> PgResult<bool> {
        self.read(client, DECLARED_BY_TABLE, &[(&table, Type::TEXT)]).await
    }

    /// Reads the row of `srid` anew. Returns false if the server is known to have none.
    pub async fn read_one(&self, client: &Client, srid: i32) -> PgResult<bool> {
        let is_found = self.read(client, "srid = $1", &[(&srid, Type::INT4)]).await?;
        Ok(is_found || !self.is_readable)
    }

    /// The system that a column's `srid` stands for. `is_declared` says that [`Srids::read_declared`] covers it.
    pub async fn of_column(&self, client: &Client, srid: i32, is_declared: bool) -> PgResult<Option<Crs>> {
        if srid > 0 && !is_declared && Crs::Srid(srid) != Crs::LON_LAT {
            self.read_one(client, srid).await?;
        }
        Ok(self.own(srid).or_else(|| Crs::from_srid(srid)))
    }

    /// The system of `srid`, if the server defines it otherwise than EPSG or Esri do.
    pub fn own(&self, srid: i32) -> Option<Crs> {
        let row = self.rows.lock().get(&srid).cloned()?;
        let crs = Crs::of_server_row(srid, &row.name, &row.srtext, &row.proj4text);
        matches!(crs, Crs::Local { .. }).then_some(crs)
    }

    pub fn all_own(&self) -> Vec<Crs> {
        let known: Vec<i32> = self.rows.lock().keys().copied().collect();
        known.into_iter().filter_map(|srid| self.own(srid)).collect()
    }

    /// `crs` under a number that this server has for it, if there is one.
    pub fn numbered(&self, crs: &Crs) -> Option<Crs> {
        if matches!(crs, Crs::Srid(_)) {
            return Some(crs.clone());
        }
        let known: Vec<i32> = self.rows.lock().keys().copied().collect();
        let mut own = crs.srid().into_iter().chain(known).filter_map(|srid| self.own(srid));
        own.find(|own| own.is_equivalent(crs)).or_else(|| crs.portable().srid().map(Crs::Srid))
    }
}
