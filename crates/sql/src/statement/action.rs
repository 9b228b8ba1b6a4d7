//! What a statement does, in terms that need no syntax tree.

use super::TableName;

/// What a statement does.
#[derive(Debug)]
pub enum Action {
    /// Gives the rows of the query.
    Query,
    /// Gives the plan of the query.
    Explain {
        /// Whether the query is run and measured.
        analyze: bool,
        /// Whether the plan is given as JSON.
        as_json: bool,
    },
    /// Names the query.
    CreateView {
        /// The view's name, which has one part.
        name: TableName,
        /// Whether it may replace another of that name.
        or_replace: bool,
    },
    /// Stores the rows of the query as a new table.
    CreateTable(NewTable),
    /// Adds the rows of the query to a table.
    Insert {
        /// The table.
        table: TableName,
        /// The column that takes each of the query's. If there are none, the table's first columns do.
        columns: Vec<String>,
        /// What becomes of a row whose key is taken.
        on_conflict: Option<OnConflict>,
    },
    /// Writes the rows of the query to a file.
    Copy {
        /// The file.
        path: String,
        /// How it is written.
        options: CopyOptions,
    },
    /// `DROP TABLE` or `DROP VIEW`.
    Drop {
        /// What is dropped.
        names: Vec<TableName>,
        /// Whether those are views.
        are_views: bool,
        /// Whether they may be missing.
        if_exists: bool,
        /// Whether the views that read them go too.
        cascade: bool,
    },
    /// `CREATE INDEX`.
    CreateIndex {
        /// The table.
        table: TableName,
        /// The index.
        index: IndexDefinition,
    },
    /// `ANALYZE`, of one table or of all.
    Analyze(Option<TableName>),
    /// A `SET` that asks for what holds already, and so does nothing.
    Set,
    /// `BEGIN`.
    Begin,
    /// `COMMIT`.
    Commit,
    /// `ROLLBACK`.
    Rollback,
}

impl Action {
    /// The tables and views that it creates, changes or drops.
    pub fn targets(&self) -> &[TableName] {
        match self {
            Action::CreateView { name, .. } | Action::CreateTable(NewTable { name, .. }) => {
                std::slice::from_ref(name)
            }
            Action::Insert { table, .. } | Action::CreateIndex { table, .. } => std::slice::from_ref(table),
            Action::Drop { names, .. } => names,
            Action::Analyze(table) => table.as_slice(),
            _ => &[],
        }
    }

    /// The statement's keywords, if it writes to a table or a file.
    pub fn write_keywords(&self) -> Option<&'static str> {
        match self {
            Action::CreateTable(_) => Some("CREATE TABLE"),
            Action::Insert { .. } => Some("INSERT"),
            Action::Copy { .. } => Some("COPY"),
            Action::Drop { are_views: false, .. } => Some("DROP TABLE"),
            Action::CreateIndex { .. } => Some("CREATE INDEX"),
            Action::Analyze(_) => Some("ANALYZE"),
            _ => None,
        }
    }
}

/// `CREATE TABLE` or `SELECT … INTO`.
#[derive(Debug)]
pub struct NewTable {
    /// The table.
    pub name: TableName,
    /// Whether the statement does nothing if the name is taken.
    pub if_not_exists: bool,
    /// The declared columns, if the statement has no query of its own. It is then given one with those columns.
    pub columns: Vec<ColumnDefinition>,
    /// Whether the rows of the query are stored, and not only its columns.
    pub has_rows: bool,
    /// `ON COMMIT DROP`.
    pub is_dropped_on_commit: bool,
}

/// A column of `CREATE TABLE`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ColumnDefinition {
    /// Its name.
    pub name: String,
    /// Its type as SQL, checked to be no more than the name of a type.
    pub type_name: String,
}

/// The index of `CREATE INDEX`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct IndexDefinition {
    /// Its name, if it is given one.
    pub name: Option<String>,
    /// Its method in lower case, such as `gist`.
    pub method: Option<String>,
    /// Its columns. `None` if it has more than plain columns, such as an expression or a condition.
    pub columns: Option<Vec<String>>,
    /// `UNIQUE`.
    pub is_unique: bool,
    /// `IF NOT EXISTS`.
    pub if_not_exists: bool,
}

/// The options of `COPY … TO`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// The name of the format, in lower case.
    pub format: Option<String>,
    /// Whether the first line names the columns.
    pub header: Option<bool>,
    /// The character between fields.
    pub delimiter: Option<char>,
}

/// The `ON CONFLICT` clause of an `INSERT`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OnConflict {
    /// The key on which rows conflict.
    pub key: ConflictKey,
    /// `None` for `DO NOTHING`.
    pub update: Option<ConflictUpdate>,
}

/// The key of an `ON CONFLICT` clause.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ConflictKey {
    /// Any unique index.
    Any,
    /// The unique index on these columns.
    Columns(Vec<String>),
    /// The constraint of this name.
    Constraint(String),
}

/// `DO UPDATE SET … WHERE …`.
///
/// Its expressions are PostgreSQL's SQL, with all names and values quoted and no subquery. They call the old row
/// `existing` and the new one `excluded`. Before it runs them, a server must check `columns` and `functions`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ConflictUpdate {
    /// Each column with its new value.
    pub assignments: Vec<(String, String)>,
    /// The condition under which a row is updated.
    pub condition: Option<String>,
    /// The names that the expressions use as columns. PostgreSQL reads `t.f` as the call `f(t)` if `f` is no column.
    pub columns: Vec<String>,
    /// The functions that the expressions call, without their schemas.
    pub functions: Vec<String>,
}
