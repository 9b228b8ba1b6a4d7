//! The calls that plan or run a frame.

use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef};
use datafusion_expr::lit;
use futures::TryStreamExt;

use super::Frame;
use crate::execute::{History, Rows, execute};
use crate::optimize::{Planner, Query};
use crate::{Error, Explanation, Result, aggregates};

impl Frame {
    async fn query(&self, gives_reasons: bool) -> Result<Query<'_>> {
        Query::new(self.plan.clone(), &self.context, gives_reasons).await
    }

    /// The columns of the result.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(Planner::new(&self.context)?.bind(self.plan.clone())?.1)
    }

    /// Starts the query. It runs as fast as its rows are taken.
    pub async fn stream(&self) -> Result<Rows> {
        Ok(execute(&mut self.query(false).await?, false).await?.0)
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
        let (mut query, mut history) = (self.query(true).await?, History::default());
        let plan = query.choose()?;
        history.append(&plan);
        Ok(Explanation::new(&query, &plan, &history, None))
    }

    /// Runs the query, drops its rows, and reports what happened beside what was expected.
    pub async fn analyze(&self) -> Result<Explanation> {
        self.analyze_with(|_| Ok(())).await
    }

    /// As [`Frame::analyze`], and gives each batch to `take`, whose error stops the query.
    pub async fn analyze_with(&self, mut take: impl FnMut(RecordBatch) -> Result<()>) -> Result<Explanation> {
        let (mut query, start) = (self.query(true).await?, Instant::now());
        let (mut rows, plan, history) = execute(&mut query, true).await?;
        while let Some(batch) = rows.try_next().await? {
            take(batch)?;
        }
        Ok(Explanation::new(&query, &plan, &history, Some(start.elapsed().saturating_sub(query.choosing))))
    }
}
