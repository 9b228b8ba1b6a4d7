//! The calls that plan or run a frame.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef};
use datafusion_expr::lit;
use futures::TryStreamExt;

use super::Frame;
use crate::execute::{Rows, execute};
use crate::optimize::{ChosenPlan, Planner, optimize};
use crate::task::Metrics;
use crate::{Error, Explanation, Result, aggregates};

impl Frame {
    fn chosen_plan(&self) -> Result<ChosenPlan> {
        optimize(self.plan.clone(), &self.context)
    }

    /// The columns of the result.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(Planner::new(&self.context)?.bind(self.plan.clone())?.1)
    }

    /// Starts the query. It runs as fast as its rows are taken.
    pub async fn stream(&self) -> Result<Rows> {
        execute(&self.chosen_plan()?, &self.context, None).await
    }

    /// Runs the query and returns all its rows.
    pub async fn collect(&self) -> Result<Vec<RecordBatch>> {
        self.stream().await?.try_collect().await
    }

    /// Counts the rows, where that is cheapest.
    pub async fn count(&self) -> Result<u64> {
        let batches = self.clone().aggregate([], [aggregates::count(lit(1))])?.collect().await?;
        let count = batches.first().and_then(|batch| batch.column(0).as_primitive_opt::<Int64Type>());
        count
            .map(|count| count.value(0).unsigned_abs())
            .ok_or_else(|| Error::internal("a count gave no number"))
    }

    /// Plans the query without running it.
    pub async fn explain(&self) -> Result<Explanation> {
        Ok(Explanation::new(&self.chosen_plan()?, None))
    }

    /// Runs the query, drops its rows, and reports what happened beside what was expected.
    pub async fn analyze(&self) -> Result<Explanation> {
        let plan = self.chosen_plan()?;
        let metrics: Vec<Arc<Metrics>> = plan.steps.iter().map(|_| Arc::default()).collect();
        let start = Instant::now();
        let mut rows = execute(&plan, &self.context, Some(&metrics)).await?;
        while rows.try_next().await?.is_some() {}
        Ok(Explanation::new(&plan, Some((&metrics, start.elapsed()))))
    }
}
