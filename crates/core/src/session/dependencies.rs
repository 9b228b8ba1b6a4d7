//! Opening what a statement reads, so that `kelir-sql` can plan its query.

use std::collections::HashMap;

use datafusion_expr::LogicalPlan;
use kelir_sql::{SqlStatement, TableCall, TableName, table_key};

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
        let routines = HashMap::new();
        Ok(Frame::new(self, statement.plan(&tables, &routines, self)?))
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
