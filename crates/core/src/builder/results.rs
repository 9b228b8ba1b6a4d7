//! The calls that plan or run a frame.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef};
use datafusion_expr::lit;
use futures::TryStreamExt;

use super::Frame;
use crate::execute::{History, Rows, execute};
use crate::optimize::{Planner, Query};
use crate::panics::catch_panic;
use crate::{Error, Explanation, Result, aggregates};

impl Frame {
    async fn query(&self, gives_reasons: bool) -> Result<Query<'_>> {
        catch_panic("planning", Query::new(self.plan.clone(), &self.context, gives_reasons)).await
    }

    /// The columns of the result.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(Planner::new(&self.context)?.bind(self.plan.clone())?.1)
    }

    /// Starts the query, which runs only as fast as its rows are consumed.
    pub async fn stream(&self) -> Result<Rows> {
        let (held, ..) = match execute(&mut self.query(false).await?, false).await {
            Err(Error::Declined(reason)) => return self.stream_cautiously(reason).await,
            outcome => outcome?,
        };
        if !held.is_held() {
            return Ok(held.rows);
        }
        let frame = self.clone();
        Ok(Rows::deferred(held.rows.schema().clone(), async move {
            match held.released().await {
                Err(Error::Declined(reason)) => frame.stream_cautiously(reason).await,
                outcome => outcome,
            }
        }))
    }

    async fn stream_cautiously(&self, reason: String) -> Result<Rows> {
        Ok(execute(&mut self.cautious(reason).await?.query(false).await?, false).await?.0.rows)
    }

    /// The query to retry after a platform has declined it. Fails if no plan avoids the declined part.
    async fn cautious(&self, reason: String) -> Result<Frame> {
        let mut frame = self.clone();
        Arc::make_mut(&mut frame.context.registry).is_cautious = true;
        if frame.query(false).await?.choose().is_err() {
            return Err(Error::Declined(format!(
                "{reason}, and the query has no plan without that part there"
            )));
        }
        self.context.warn(&format!("{reason}. The query starts anew, with that part run elsewhere"));
        Ok(frame)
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
        let mut query = self.query(true).await?;
        let mut history = History::default();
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
        let mut has_emitted = false;
        let outcome = self.measure(|batch| {
            has_emitted = true;
            take(batch)
        });
        match outcome.await {
            Err(Error::Declined(reason)) if !has_emitted => self.cautious(reason).await?.measure(take).await,
            outcome => outcome,
        }
    }

    async fn measure(&self, mut take: impl FnMut(RecordBatch) -> Result<()>) -> Result<Explanation> {
        let mut query = self.query(true).await?;
        let start = Instant::now();
        let (held, plan, history) = execute(&mut query, true).await?;
        let mut rows = held.released().await?;
        while let Some(batch) = rows.try_next().await? {
            take(batch)?;
        }
        Ok(Explanation::new(&query, &plan, &history, Some(start.elapsed().saturating_sub(query.choosing))))
    }
}
