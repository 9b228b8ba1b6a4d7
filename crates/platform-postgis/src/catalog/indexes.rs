//! A table's indexes and its primary key.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::PgResult;

/// `method` is NULL unless the first column has its type's default operator class.
const INDEXES: &str = "
SELECT indkey::int2[] AS columns, indnkeyatts AS key_length, indisprimary AND indimmediate AS is_primary,
  (SELECT (SELECT amname::text FROM pg_am m WHERE m.oid = opcmethod)
    FROM pg_opclass o WHERE o.oid = indclass[0] AND opcdefault) AS method
FROM pg_index WHERE indrelid = $1 AND indisvalid AND indpred IS NULL";

/// A method of indexing a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IndexKind {
    /// Finds values and ranges.
    BTree,
    /// Finds boxes, and gives rows in the order of their distance.
    Gist,
    /// Finds boxes.
    SpGist,
    /// Rules out ranges of pages, to the extent that the table is sorted by the column.
    Brin,
}

impl IndexKind {
    fn of_method(method: &str) -> Option<Self> {
        match method {
            "btree" => Some(IndexKind::BTree),
            "gist" => Some(IndexKind::Gist),
            "spgist" => Some(IndexKind::SpGist),
            "brin" => Some(IndexKind::Brin),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            IndexKind::BTree => "B-tree",
            IndexKind::Gist => "GiST",
            IndexKind::SpGist => "SP-GiST",
            IndexKind::Brin => "BRIN",
        }
    }
}

/// The indexes of one table. Columns have the catalog's numbers, which count dropped columns too.
#[derive(Default)]
pub(super) struct Indexes {
    /// Each index with its first column.
    all: Vec<(i16, IndexKind)>,
    /// `None` also for a deferrable key, which a transaction may break for a while.
    pub primary_key: Option<Vec<i16>>,
}

impl Indexes {
    pub async fn of_table(client: &Client, oid: u32) -> PgResult<Self> {
        let mut indexes = Self::default();
        for row in client.query_typed(INDEXES, &[(&oid, Type::OID)]).await? {
            let mut columns: Vec<i16> = row.try_get("columns")?;
            // The rest are those of `INCLUDE`.
            columns.truncate(row.try_get::<_, i16>("key_length")?.unsigned_abs().into());
            let kind = row.try_get::<_, Option<&str>>("method")?.and_then(IndexKind::of_method);
            indexes.all.extend(columns.first().copied().zip(kind));
            if row.try_get("is_primary")? {
                indexes.primary_key = Some(columns);
            }
        }
        Ok(indexes)
    }

    /// The kinds of index that start with this column.
    pub fn on(&self, column: i16) -> Vec<IndexKind> {
        self.all.iter().filter(|(first, _)| *first == column).map(|(_, kind)| *kind).collect()
    }
}
