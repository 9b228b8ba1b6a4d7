//! A `SELECT` that grows by one operator at a time, nesting only where SQL needs it to.

use std::sync::Arc;

use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{BatchStream, Counter};
use parking_lot::Mutex;

use super::{Shapes, Spatial, Sql, Value};

/// Rows that go into a scratch table.
pub(crate) struct Upload {
    pub table: String,
    pub schema: SchemaRef,
    pub batches: Mutex<Option<BatchStream>>,
}

/// What happens on the connection before the statement itself.
pub(crate) enum Preparation {
    Statement(Sql),
    Upload(Upload),
    /// For `analyze`: the server does not tell how many rows pass inside a statement.
    Count(Sql, Counter),
}

impl Preparation {
    /// The same step with writes forbidden. Releasing the savepoint allows them again.
    fn read_only(self) -> [Arc<Self>; 4] {
        let plain = |text: &str| Self::Statement(Sql::text(text));
        let steps = [
            plain("SAVEPOINT kelir_read_only"),
            plain("SET LOCAL transaction_read_only = on"),
            self,
            plain("RELEASE SAVEPOINT kelir_read_only"),
        ];
        steps.map(Arc::new)
    }
}

/// The output of an operator on a server, not yet run.
#[derive(Clone)]
pub struct Relation {
    pub(super) columns: Vec<Value>,
    pub(super) from: Sql,
    pub(super) filters: Vec<Sql>,
    /// Each key with its direction.
    order: Vec<(Sql, &'static str)>,
    limit: Option<Sql>,
    /// The scratch table and its columns, as long as the relation is that whole table.
    scratch: Option<(String, Vec<Sql>)>,
    /// The `ctid` expression and the number of pages, as long as the rows come from a single table.
    pub(crate) position: Option<(Sql, u64)>,
    pub(crate) preparations: Vec<Arc<Preparation>>,
}

fn column_of(alias: &Sql, i: usize) -> Sql {
    Sql::fill(&format!("{{0}}.c{i}"), &[alias])
}

impl Relation {
    /// All rows of an item of `FROM`.
    pub fn new(from: Sql, columns: Vec<Value>) -> Self {
        Self {
            columns,
            from,
            filters: Vec::new(),
            order: Vec::new(),
            limit: None,
            scratch: None,
            position: None,
            preparations: Vec::new(),
        }
    }

    /// A `SELECT` whose columns are `c0`, `c1` and so on, of the same kinds as `like`. It may read
    /// the relations in `reads`.
    pub fn of_select(select: &Sql, like: &[Value], reads: &[&Relation]) -> Self {
        let alias = Sql::alias();
        let columns =
            like.iter().enumerate().map(|(i, value)| value.with_sql(column_of(&alias, i))).collect();
        let preparations = reads.iter().flat_map(|read| read.preparations.iter().cloned()).collect();
        Self { preparations, ..Self::new(Sql::fill("({0}) {1}", &[select, &alias]), columns) }
    }

    pub(crate) fn of_scratch_table(
        table: String,
        like: &[Value],
        preparations: Vec<Arc<Preparation>>,
    ) -> Self {
        let alias = Sql::alias();
        let columns: Vec<_> =
            like.iter().enumerate().map(|(i, value)| value.with_sql(column_of(&alias, i))).collect();
        let from = Sql::fill("{0} {1}", &[&Sql::text(&table), &alias]);
        let scratch = Some((table, columns.iter().map(|column| column.sql().clone()).collect()));
        Self { scratch, preparations, ..Self::new(from, columns) }
    }

    /// The output columns, by position.
    pub fn columns(&self) -> &[Value] {
        &self.columns
    }

    /// The whole statement, with its columns named `c0`, `c1` and so on.
    pub fn select(&self) -> Sql {
        let columns = self
            .columns
            .iter()
            .enumerate()
            .map(|(i, column)| Sql::fill(&format!("{{0}} AS c{i}"), &[column.sql()]));
        let mut clauses = vec![Sql::fill("SELECT {0} FROM {1}", &[&Sql::joined(columns, ", "), &self.from])];
        if !self.filters.is_empty() {
            clauses.push(Sql::fill("WHERE {0}", &[&Sql::joined(self.filters.clone(), " AND ")]));
        }
        if !self.order.is_empty() {
            let keys =
                self.order.iter().map(|(key, direction)| Sql::fill(&format!("{{0}} {direction}"), &[key]));
            clauses.push(Sql::fill("ORDER BY {0}", &[&Sql::joined(keys, ", ")]));
        }
        Sql::joined(clauses.into_iter().chain(self.limit.clone()), " ")
    }

    /// The same rows in the same order, from a subquery.
    pub fn nested(mut self) -> Self {
        let output_columns = self.columns.len();
        self.columns.extend(self.order.iter().map(|(key, _)| Value::plain(key.clone())));
        let mut outer = Self::of_select(&self.select(), &self.columns, &[&self]);
        let keys = outer.columns.split_off(output_columns);
        outer.order =
            keys.iter().zip(self.order).map(|(key, (_, direction))| (key.sql().clone(), direction)).collect();
        outer
    }

    /// Wraps the relation in an optimization fence (`OFFSET 0`), so that each column is computed once for
    /// each row and not for each pair of a join. The fence hides all indexes.
    pub fn fenced(self) -> Self {
        let rows = self.unordered();
        Self::of_select(&Sql::fill("{0} OFFSET 0", &[&rows.select()]), rows.columns(), &[&rows])
    }

    /// Adds `value` as a last column, which is computed once for each row and not for each pair of a join.
    ///
    /// It is a function in `FROM`, since a [fence](Relation::fenced) would rule out a parallel plan.
    pub fn with_computed(self, value: &Value) -> Self {
        let alias = Sql::alias();
        let from = Sql::fill("LATERAL coalesce({0}) {1}(c0)", &[value.sql(), &alias]);
        let computed = Self::new(from, vec![value.with_sql(column_of(&alias, 0))]);
        self.beside("JOIN", computed, &Sql::text("true"))
    }

    /// The same rows, computed once however often a join reads them. This hides all indexes.
    pub fn materialized(self) -> Self {
        let rows = self.unordered();
        let select = Sql::fill("WITH kept AS MATERIALIZED ({0}) SELECT * FROM kept", &[&rows.select()]);
        let columns = Vec::from_iter(rows.columns.iter().cloned().map(Value::without_index));
        Self::of_select(&select, &columns, &[&rows])
    }

    /// The same rows, ready for a further `WHERE`, `ORDER BY` or `LIMIT`. Expressions for those must
    /// be built from the columns of the result.
    pub fn open(self) -> Self {
        // Columns are substituted into their readers, which could double their size each time.
        let bulky = self.columns.iter().any(|column| column.sql().size() > 500);
        if self.limit.is_some() || bulky { self.nested() } else { self }
    }

    /// As [`Relation::open`], for a reader that has no use for the order.
    pub fn unordered(self) -> Self {
        Self { order: Vec::new(), ..self.open() }
    }

    /// Other columns, built from the present ones.
    pub fn project(self, columns: Vec<Value>) -> Self {
        Self { columns, ..self }
    }

    /// Keeps the rows for which `condition` holds. The relation must be [open](Relation::open).
    pub fn filter(mut self, condition: Sql) -> Self {
        self.filters.push(condition);
        Self { scratch: None, ..self }
    }

    /// Keeps at least the rows of `subsets`, which are this relation with further filters or a limit. A view
    /// keeps all of its rows, since they have no `ctid`.
    pub fn narrowed_to(self, subsets: impl IntoIterator<Item = Self>) -> Self {
        let Some((position, _)) = self.position.clone() else {
            return self;
        };
        let positions = |subset: Self| {
            Sql::fill("ARRAY({0})", &[&subset.project(vec![Value::plain(position.clone())]).select()])
        };
        let all = Sql::joined(subsets.into_iter().map(positions), " || ");
        self.filter(Sql::fill("{0} = ANY ({1})", &[&position, &all]))
    }

    /// Sorts by keys, each with its direction. The relation must be [open](Relation::open).
    pub fn sort(self, order: Vec<(Sql, &'static str)>) -> Self {
        Self { order, ..self }
    }

    /// Skips `skip` rows and keeps at most `fetch`. The relation must be [open](Relation::open).
    pub fn limit(self, skip: usize, fetch: Option<usize>) -> Self {
        let fetch = fetch.map(|rows| format!("LIMIT {}", rows.min(i64::MAX as usize)));
        let clauses: Vec<_> = fetch.into_iter().chain((skip > 0).then(|| format!("OFFSET {skip}"))).collect();
        Self { limit: Some(Sql::text(clauses.join(" "))), scratch: None, ..self }
    }

    /// The same rows from a scratch table with a GiST index on `key`, and that key as its column.
    pub fn indexed_by(mut self, key: &Value, as_geography: bool) -> (Self, Value) {
        let srid = if as_geography { Value::common_geography_srid([key]) } else { key.srid().unwrap_or(0) };
        let sql = if as_geography { key.to_geography(srid) } else { key.to_geometry(srid) };
        let spatial = Spatial { srid, is_geography: as_geography, is_indexed: true, ..Spatial::default() };
        let key = Value::spatial(sql, spatial, key.shapes());
        let statement = |sql: Sql| Arc::new(Preparation::Statement(sql));
        let index = |table: &str, i: usize| {
            statement(Sql::text(format!("CREATE INDEX ON {table} USING gist (c{i})")))
        };
        if let Some((table, stored)) = &self.scratch
            && let Some(i) = stored.iter().position(|column| column == key.sql())
        {
            self.preparations.push(index(table, i));
            return (self, key);
        }
        let output_columns = self.columns.len();
        let at = self.columns.iter().position(|column| column.sql() == key.sql()).unwrap_or(output_columns);
        if at == output_columns {
            self.columns.push(key.clone());
        }
        let table = Sql::scratch_table_name();
        let select = self.select();
        let create = Sql::fill(&format!("CREATE TEMP TABLE {table} ON COMMIT DROP AS {{0}}"), &[&select]);
        if select.is_read_only() {
            // A read-only transaction can fill a temporary table, but not create one.
            let insert = Sql::fill(&format!("INSERT INTO {table} {{0}}"), &[&select]);
            self.preparations.push(statement(Sql::fill("{0} WITH NO DATA", &[&create])));
            self.preparations.extend(Preparation::Statement(insert).read_only());
        } else {
            self.preparations.push(statement(create));
        }
        self.preparations.extend([index(&table, at), statement(Sql::text(format!("ANALYZE {table}")))]);
        let mut stored = Self::of_scratch_table(table, &self.columns, self.preparations);
        let key = key.with_sql(stored.columns[at].sql().clone());
        stored.columns.truncate(output_columns);
        (stored, key)
    }

    /// Casts geometry to EWKB in a `bytea`, and what Arrow holds as text to text. `tokio-postgres` looks up an
    /// unknown type on the same connection, behind the unread rows, and would deadlock.
    pub(crate) fn with_plain_types(mut self) -> Self {
        for column in &mut self.columns {
            let is_spatial = column.srid().is_some();
            let sql = if is_spatial { Sql::fill("({0})::bytea", &[column.sql()]) } else { column.to_plain() };
            *column = Value::plain(sql);
        }
        self
    }

    pub(crate) fn uploads(&self) -> impl Iterator<Item = &Upload> {
        self.preparations.iter().filter_map(|preparation| match &**preparation {
            Preparation::Upload(upload) => Some(upload),
            _ => None,
        })
    }

    /// Whether its statement can decline a value after it has given rows. Preparations and parameters
    /// are done with before the first.
    pub(crate) fn may_decline_late(&self) -> bool {
        self.select().may_decline()
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Splits the scan into `parts` statements, each for a range of the table's pages. The first and last
    /// ranges are unbounded, since the table may have grown.
    pub(crate) fn split(self, parts: usize) -> Vec<Self> {
        let Some((position, pages)) = self.position.clone() else {
            return vec![self];
        };
        let bound = |op: &str, i: usize| {
            Sql::fill(&format!("{{0}} {op} '({},0)'::tid", pages * i as u64 / parts as u64), &[&position])
        };
        let part = |i: usize| {
            let bounds = [(i > 0).then(|| bound(">=", i)), (i + 1 < parts).then(|| bound("<", i + 1))];
            let preparations = if i == 0 { self.preparations.clone() } else { Vec::new() };
            bounds.into_iter().flatten().fold(Self { preparations, ..self.clone() }, Self::filter)
        };
        (0..parts).map(part).collect()
    }

    pub(crate) fn counted(mut self, counter: Counter) -> Self {
        let count = Sql::fill("SELECT count(*) FROM ({0}) counted", &[&self.select()]);
        if count.is_read_only() {
            self.preparations.extend(Preparation::Count(count, counter).read_only());
        } else {
            self.preparations.push(Arc::new(Preparation::Count(count, counter)));
        }
        self
    }

    /// One row for each value of the first `keys` columns. The other columns are aggregates.
    pub(crate) fn grouped(self, keys: usize) -> Self {
        let positions: Vec<_> = (1..=keys).map(|position| position.to_string()).collect();
        // Any grouping set, even the empty one, keeps the server from aggregating in parallel.
        let grouping = match (keys, self.columns.len()) {
            (0, 0) => " GROUP BY ()".to_owned(),
            (0, _) => String::new(),
            _ => format!(" GROUP BY {}", positions.join(", ")),
        };
        Self::of_select(&Sql::fill(&format!("{{0}}{grouping}"), &[&self.select()]), &self.columns, &[&self])
    }

    pub(crate) fn union(mut all: Vec<Relation>) -> Self {
        for i in 0..all[0].columns.len() {
            let column: Vec<Value> = all.iter().map(|part| part.columns[i].clone()).collect();
            let srid = column.iter().all(|value| value.srid().is_some()).then(|| Value::common_srid(&column));
            let shapes = column.iter().map(Value::shapes).reduce(Shapes::or).unwrap_or(Shapes::ANY);
            for (part, value) in all.iter_mut().zip(&column) {
                part.columns[i] = srid.map_or_else(
                    || Value::plain(value.to_plain()),
                    |srid| Value::geometry(value.to_geometry(srid), srid, shapes),
                );
            }
        }
        let selects = all.iter().map(|part| Sql::fill("({0})", &[&part.select()]));
        Self::of_select(
            &Sql::joined(selects, " UNION ALL "),
            &all[0].columns,
            &all.iter().collect::<Vec<_>>(),
        )
    }
}
