//! A table's indexes and its primary key.

use std::sync::Arc;

use kelir_core::arrow::datatypes::Schema;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::{Column, PgResult, Storage, Table};
use crate::generate::quoted;
use crate::indexes::{Collation, Comparisons, Index, Rounding, SpatialKey, Term, parse};

/// `method` is NULL unless the first column has its type's default operator class, or the smaller one for `jsonb`.
/// `expressions` has an entry for each key, unless all keys are columns.
const INDEXES: &str = "
SELECT indkey::int2[] AS columns, indnkeyatts AS key_length, indisprimary AND indimmediate AS is_primary,
  (SELECT (SELECT amname::text FROM pg_am m WHERE m.oid = opcmethod)
    FROM pg_opclass o WHERE o.oid = indclass[0] AND (opcdefault OR opcname = 'jsonb_path_ops')) AS method,
  indisunique AS is_unique, pg_get_expr(indpred, indrelid) AS predicate, indcollation::oid[] AS collations,
  CASE WHEN indexprs IS NOT NULL
    THEN ARRAY(SELECT pg_get_indexdef(indexrelid, i, false) FROM generate_series(1, indnkeyatts::int4) i) END AS expressions
FROM pg_index WHERE indrelid = to_regclass($1) AND indisvalid";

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
    /// Finds values.
    Hash,
    /// Finds the arrays and the `jsonb` values that hold an item.
    Gin,
}

impl IndexKind {
    fn of_method(method: &str) -> Option<Self> {
        match method {
            "btree" => Some(IndexKind::BTree),
            "gist" => Some(IndexKind::Gist),
            "spgist" => Some(IndexKind::SpGist),
            "brin" => Some(IndexKind::Brin),
            "hash" => Some(IndexKind::Hash),
            "gin" => Some(IndexKind::Gin),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            IndexKind::BTree => "B-tree",
            IndexKind::Gist => "GiST",
            IndexKind::SpGist => "SP-GiST",
            IndexKind::Brin => "BRIN",
            IndexKind::Hash => "hash",
            IndexKind::Gin => "GIN",
        }
    }
}

/// An index as the catalog has it.
struct ListedIndex {
    kind: IndexKind,
    /// For each key, the number of its column, or 0 for an expression.
    columns: Vec<i16>,
    expressions: Vec<Option<String>>,
    collations: Vec<Collation>,
    predicate: Option<String>,
    is_unique: bool,
}

impl ListedIndex {
    fn on_expression(kind: IndexKind, expression: &str, collation: Collation) -> Self {
        Self {
            kind,
            columns: vec![0],
            expressions: vec![Some(expression.to_owned())],
            collations: vec![collation],
            predicate: None,
            is_unique: false,
        }
    }

    /// `numbers` has the catalog's number for each of the table's `columns`.
    fn read(&self, schema: &Schema, columns: &[Column], numbers: &[i16]) -> Option<Index> {
        let text_of_key = |(i, number): (usize, &i16)| match numbers.iter().position(|own| own == number) {
            Some(column) if columns[column].is_converted => None,
            Some(column) => Some(quoted(schema.field(column).name())),
            None => self.expressions.get(i)?.clone(),
        };
        let texts: Vec<String> = self.columns.iter().enumerate().map_while(text_of_key).collect();
        let keys: Vec<_> = texts.iter().map_while(|text| parse(text, schema)).collect();
        let first = keys.first()?;
        let mut description = format!("{} on {}", self.kind.name(), texts.join(", "));
        let in_collations = keys.iter().zip(&self.collations);
        let comparisons = Vec::from_iter(
            in_collations.map(|(key, collation)| Comparisons::of(&key.term, *collation, columns)),
        );
        if !comparisons.first()?.equality {
            description += " in another collation";
        }
        let mut predicate = None;
        if let Some(text) = &self.predicate {
            description = format!("{description} where {text}");
            predicate = Some(parse(text, schema)?.term);
        }
        let mut index = Index {
            kind: self.kind,
            keys: keys.iter().map(|key| key.term.clone()).collect(),
            is_unique: self.is_unique && keys.len() == self.columns.len(),
            predicate,
            comparisons,
            spatial: None,
            rounding: None,
            description,
        };
        if !index.is_plain() && matches!(self.kind, IndexKind::Gist | IndexKind::SpGist | IndexKind::Brin) {
            index.spatial = SpatialKey::new(first, schema, columns).map(Arc::new);
        }
        if self.kind == IndexKind::BTree {
            index.rounding = Rounding::new(&first.term, schema, columns);
        }
        Some(index)
    }
}

impl Table {
    /// The same table with a further index on `key`, as the catalog would then describe it.
    ///
    /// `None` if it has that index already, or if it is a view or a query.
    pub fn with_index(&self, kind: IndexKind, key: &str, collation: Collation) -> Option<Self> {
        let index =
            ListedIndex::on_expression(kind, key, collation).read(&self.schema, &self.columns, &[])?;
        let is_same = |own: &Index| {
            own.kind == kind
                && own.predicate.is_none()
                && own.keys.first() == index.keys.first()
                && own.comparisons.first() == index.comparisons.first()
        };
        if !matches!(self.storage, Storage::Pages { .. }) || self.indexes.iter().any(is_same) {
            return None;
        }
        let mut table = self.clone();
        if let [Term::Column(i)] = index.keys[..]
            && index.is_plain()
        {
            table.columns[i].indexes.push(kind);
        }
        table.indexes.insert(0, index);
        table.spatial_keys = table.indexes.iter().filter_map(|index| index.spatial.clone()).collect();
        Some(table)
    }
}

/// The indexes of one table. Columns have the catalog's numbers, which count dropped columns too.
#[derive(Default)]
pub(super) struct Indexes {
    all: Vec<ListedIndex>,
    /// `None` also for a deferrable key, which a transaction may break for a while.
    pub primary_key: Option<Vec<i16>>,
}

impl Indexes {
    pub async fn of_table(client: &Client, table: &str) -> PgResult<Self> {
        let mut indexes = Self::default();
        for row in client.query_typed(INDEXES, &[(&table, Type::TEXT)]).await? {
            let mut columns: Vec<i16> = row.try_get("columns")?;
            // The rest are those of `INCLUDE`.
            columns.truncate(row.try_get::<_, i16>("key_length")?.unsigned_abs().into());
            if row.try_get("is_primary")? {
                indexes.primary_key = Some(columns.clone());
            }
            if let Some(kind) = row.try_get::<_, Option<&str>>("method")?.and_then(IndexKind::of_method) {
                indexes.all.push(ListedIndex {
                    kind,
                    columns,
                    expressions: row.try_get::<_, Option<_>>("expressions")?.unwrap_or_default(),
                    collations: row
                        .try_get::<_, Vec<u32>>("collations")?
                        .into_iter()
                        .map(Collation)
                        .collect(),
                    predicate: row.try_get("predicate")?,
                    is_unique: row.try_get("is_unique")?,
                });
            }
        }
        Ok(indexes)
    }

    /// Adds an index on `expression` that only the planner has shown.
    pub fn add_seen_in_plan(&mut self, kind: IndexKind, expression: &str) {
        self.all.push(ListedIndex::on_expression(kind, expression, Collation::NONE));
    }

    /// The kinds of [plain](Index::is_plain) index that start with this column, which has `collation`.
    pub fn on(&self, column: i16, collation: Collation) -> Vec<IndexKind> {
        let whole = self
            .all
            .iter()
            .filter(|index| index.columns.first() == Some(&column) && index.predicate.is_none());
        whole
            .filter(|index| index.collations.first() == Some(&collation))
            .map(|index| index.kind)
            .filter(|kind| !matches!(kind, IndexKind::Hash | IndexKind::Gin))
            .collect()
    }

    /// All that Kelir can read, with the partial ones last. `numbers` has the catalog's number for each of `columns`.
    pub fn read(&self, schema: &Schema, columns: &[Column], numbers: &[i16]) -> Vec<Index> {
        let mut all: Vec<Index> =
            self.all.iter().filter_map(|index| index.read(schema, columns, numbers)).collect();
        all.sort_by_key(|index| index.predicate.is_some());
        all
    }
}
