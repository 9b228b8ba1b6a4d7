//! The table functions, statements and writers that plugins add to SQL.
//!
//! All are given a context, which holds the registry. The registry therefore keeps them as extensions, without
//! knowing their types.

use async_trait::async_trait;
use datafusion_common::ScalarValue;
use kelir_sql::{ColumnDefinition, CopyOptions, IndexDefinition, OnConflict, StatementToken};

use crate::builder::Frame;
use crate::context::Context;
use crate::extension::Registry;
use crate::{Error, Result};

/// A function that SQL calls in `FROM`, such as `series(1, 10)`.
///
/// ```
/// use std::sync::Arc;
///
/// use kelir_core::arrow::array::{ArrayRef, Int64Array, RecordBatch};
/// use kelir_core::plugin::common::ScalarValue;
/// use kelir_core::plugin::{Plugin, Registry, TableFunction, async_trait};
/// use kelir_core::{Context, Error, Frame, Result, Wait};
///
/// struct Numbers;
///
/// #[async_trait]
/// impl TableFunction for Numbers {
///     async fn call(
///         &self,
///         arguments: &[ScalarValue],
///         _named: &[(String, ScalarValue)],
///         context: &Context,
///     ) -> Result<Frame> {
///         let [ScalarValue::Int64(Some(count))] = arguments else {
///             return Err(Error::Query("numbers takes one integer".into()));
///         };
///         let column: ArrayRef = Arc::new(Int64Array::from_iter_values(1..=*count));
///         context.batches("numbers", vec![RecordBatch::try_from_iter([("n", column)])?])
///     }
/// }
///
/// impl Plugin for Numbers {
///     fn register(self, registry: &mut Registry) {
///         registry.add_table_function("numbers", self);
///     }
/// }
///
/// let frame = Context::new().with_plugin(Numbers).sql("SELECT * FROM numbers(3)").wait()?;
/// assert_eq!(frame.schema()?.field(0).name(), "n");
/// # Ok::<(), Error>(())
/// ```
#[async_trait]
pub trait TableFunction: Send + Sync + 'static {
    /// The rows for these constant arguments, of which the `named` ones are written `name => value`. Called once for
    /// each call in the text, before the query is planned.
    async fn call(
        &self,
        arguments: &[ScalarValue],
        named: &[(String, ScalarValue)],
        context: &Context,
    ) -> Result<Frame>;
}

/// Carries out a statement that a plugin adds to SQL, such as `SHOW LAYERS`.
///
/// ```
/// use kelir_core::plugin::{Plugin, Registry, StatementHandler, StatementToken, async_trait};
/// use kelir_core::{Context, Error, Frame, Result, Wait};
///
/// /// `PRINT TABLES` prints the names of the context's tables.
/// struct PrintTables;
///
/// #[async_trait]
/// impl StatementHandler for PrintTables {
///     async fn execute(&self, _: &[StatementToken], context: &Context) -> Result<Option<Frame>> {
///         println!("{}", context.table_names().join(", "));
///         Ok(None)
///     }
/// }
///
/// impl Plugin for PrintTables {
///     fn register(self, registry: &mut Registry) {
///         registry.add_statement("PRINT TABLES", self);
///     }
/// }
///
/// let results = Context::new().with_plugin(PrintTables).script("PRINT TABLES").wait()?;
/// assert!(results.is_empty());
/// # Ok::<(), Error>(())
/// ```
#[async_trait]
pub trait StatementHandler: Send + Sync + 'static {
    /// Runs the statement, and returns its rows if it has any. `arguments` are the tokens after its keywords.
    async fn execute(&self, arguments: &[StatementToken], context: &Context) -> Result<Option<Frame>>;
}

/// Carries out `COPY … TO`.
#[async_trait]
pub trait FileWriter: Send + Sync + 'static {
    /// Writes `rows` to the file at `path`, whole or not at all.
    async fn write(&self, rows: &Frame, path: &str, options: &CopyOptions) -> Result<()>;
}

/// Carries out the statements that change the tables of a [catalog](crate::plugin::Catalog).
///
/// A table is given as the parts of its name after the catalog's, to be matched exactly. Each call must take effect
/// whole or not at all.
#[async_trait]
pub trait CatalogWriter: Send + Sync + 'static {
    /// Whether the name is taken.
    async fn exists(&self, table: &[String], context: &Context) -> Result<bool>;

    /// Creates a table with no rows.
    async fn create_table(
        &self,
        table: &[String],
        columns: &[ColumnDefinition],
        context: &Context,
    ) -> Result<()>;

    /// Creates a table with the columns and the rows of a query.
    async fn create_table_as(&self, table: &[String], rows: &Frame) -> Result<()>;

    /// Adds `rows`, whose columns go to `columns` by position. If there are none, they go to the table's first ones.
    async fn insert(
        &self,
        table: &[String],
        columns: &[String],
        rows: &Frame,
        on_conflict: Option<&OnConflict>,
    ) -> Result<()>;

    /// Drops tables, and fails if anything else depends on them.
    async fn drop_tables(&self, tables: &[Vec<String>], if_exists: bool, context: &Context) -> Result<()>;

    /// Creates an index.
    async fn create_index(&self, table: &[String], index: &IndexDefinition, context: &Context) -> Result<()>;

    /// Gathers a table's statistics.
    async fn analyze(&self, table: &[String], context: &Context) -> Result<()>;

    /// Begins a transaction that spans several statements.
    async fn begin(&self, context: &Context) -> Result<Box<dyn CatalogTransaction>>;
}

/// An open transaction of a catalog. Dropping it must roll back.
#[async_trait]
pub trait CatalogTransaction: Send + Sync + 'static {
    /// Changes a copy of a context's registry, so that its reads and writes of the catalog are in this transaction.
    fn enlist(&self, registry: &mut Registry);

    /// Makes the writes last.
    async fn commit(self: Box<Self>) -> Result<()>;

    /// Undoes the writes.
    async fn roll_back(self: Box<Self>);
}

/// A hook under the name by which the dialect reports its use.
struct Named<T: ?Sized> {
    name: String,
    hook: Box<T>,
}

impl Registry {
    /// Adds a function that SQL can call in `FROM`, with constant arguments.
    pub fn add_table_function(&mut self, name: &str, function: impl TableFunction) {
        self.dialect.add_table_function(name);
        self.add_extension(Named::<dyn TableFunction> {
            name: name.to_lowercase(),
            hook: Box::new(function),
        });
    }

    /// Lets SQL change the tables of the catalog `name`, in place of any earlier writer.
    pub fn add_catalog_writer(&mut self, name: &str, writer: impl CatalogWriter) {
        self.add_extension(Named::<dyn CatalogWriter> { name: name.to_lowercase(), hook: Box::new(writer) });
    }

    /// Lets `COPY … TO` write files, in place of any earlier writer.
    pub fn add_file_writer(&mut self, writer: impl FileWriter) {
        self.add_extension(Box::new(writer) as Box<dyn FileWriter>);
    }

    /// Adds a statement to SQL, which starts with `keywords`, such as `"SHOW LAYERS"`.
    pub fn add_statement(&mut self, keywords: &str, handler: impl StatementHandler) {
        match self.dialect.add_statement(keywords) {
            Ok(name) => self.add_extension(Named::<dyn StatementHandler> { name, hook: Box::new(handler) }),
            Err(error) => {
                self.declaration_error.get_or_insert(error);
            }
        }
    }
}

/// The hook of type `T` that was added last under `name`.
pub(super) fn find_hook<'a, T: ?Sized + 'static>(registry: &'a Registry, name: &str) -> Result<&'a T> {
    let found = registry.extensions::<Named<T>>().filter(|named| named.name == name).last();
    found.map(|named| &*named.hook).ok_or_else(|| Error::internal(format!("{name} has no implementation")))
}
