//! Opening what a statement reads, so that `kelir-sql` can plan its query.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;
use kelir_sql::{Routine, SqlStatement, TableCall, TableName, table_key};

use super::hooks::{TableFunction, find_hook};
use crate::Result;
use crate::builder::Frame;
use crate::context::Context;

impl Context {
    /// The rows of the query of `statement`. A table whose key is in `stand_ins` is read from there.
    pub(super) async fn plan_query(
        &self,
        statement: &SqlStatement,
        stand_ins: &HashMap<String, LogicalPlan>,
    ) -> Result<Frame> {
        let dependencies = statement.dependencies(self)?;
        let mut tables = HashMap::new();
        for table in &dependencies.tables {
            let key = table_key(&table.reference);
            let plan = match stand_ins.get(&key) {
                Some(plan) => plan.clone(),
                None => self.open_table(table).await?,
            };
            tables.insert(key, plan);
        }
        for call in &dependencies.calls {
            let frame =
                self.call_table_function(call).await.map_err(|error| error.with_position(call.position))?;
            tables.insert(call.key.clone(), frame.plan().clone());
        }
        let mut routines = HashMap::new();
        for function in &dependencies.functions {
            let overloads = self
                .find_routines(&function.name)
                .await
                .map_err(|error| error.with_position(function.position))?;
            if !overloads.is_empty() {
                routines.insert(function.name.clone(), overloads);
            }
        }
        Ok(Frame::new(self, statement.plan(&tables, &routines, self)?))
    }

    /// The overloads of the function `name` in the catalog that it names, or else in the first that has any.
    async fn find_routines(&self, name: &str) -> Result<Vec<Routine>> {
        // A function could read other tables, and an error would tell that it exists.
        if self.is_restricted {
            return Ok(Vec::new());
        }
        let registry = self.registry();
        let parts: Vec<&str> = name.split('.').collect();
        let mut places = Vec::new();
        if parts.len() > 1 {
            places.push((parts[0], &parts[1..]));
        }
        for catalog in &registry.catalog_order {
            places.push((catalog.as_str(), &parts[..]));
        }
        for (catalog, names) in places {
            let Some(catalog) = registry.catalogs.get(catalog) else { continue };
            let overloads = catalog.routines(names).await?;
            if !overloads.is_empty() {
                return Ok(overloads);
            }
        }
        Ok(Vec::new())
    }

    pub(super) async fn open_table(&self, table: &TableName) -> Result<LogicalPlan> {
        if table.reference.schema().is_some() {
            self.check_unrestricted("table", &table.reference.to_string())
                .map_err(|error| error.with_position(table.position))?;
        }
        self.resolve(&table.reference).await.map_err(|error| error.with_position(table.position))
    }

    async fn call_table_function(&self, call: &TableCall) -> Result<Frame> {
        self.check_unrestricted("table function", &call.function)?;
        let function = find_hook::<dyn TableFunction>(self.registry(), &call.function)?;
        function.call(&call.arguments, &call.named_arguments, self).await
    }
}
