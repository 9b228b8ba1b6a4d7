//! The table functions and statements that plugins add to SQL.
//!
//! Both are given a context, which holds the registry. The registry therefore keeps them as extensions, without
//! knowing their types.

use async_trait::async_trait;
use datafusion_common::ScalarValue;
use kelir_sql::StatementToken;

use crate::builder::Frame;
use crate::context::Context;
use crate::extension::Registry;
use crate::{Error, Result};

/// A function that SQL calls in `FROM`, such as `series(1, 10)`.
#[async_trait]
pub trait TableFunction: Send + Sync + 'static {
    /// The rows for these constant `arguments`. Called once for each call in the text, before the query is planned.
    async fn call(&self, arguments: &[ScalarValue], context: &Context) -> Result<Frame>;
}

/// Carries out a statement that a plugin adds to SQL, such as `SHOW LAYERS`.
#[async_trait]
pub trait StatementHandler: Send + Sync + 'static {
    /// Runs the statement, and returns its rows if it has any. `arguments` are the tokens after its keywords.
    async fn execute(&self, arguments: &[StatementToken], context: &Context) -> Result<Option<Frame>>;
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
