//! The calls that plan or run a frame.

use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef};
use datafusion_expr::lit;
use futures::channel::oneshot;
use futures::future::{Either, select};
use futures::{FutureExt, TryStreamExt};

use super::frame::Frame;
use crate::execute::{History, Released, Rows, execute};
use crate::explain::Explanation;
use crate::extension::Planner;
use crate::query::{PlanOptions, Query};
use crate::rewrite::bind;
use crate::runtime::catch_panic;
use crate::{Error, Result, aggregates};

const RETRY: PlanOptions = PlanOptions { lists_rejected: false, was_declined: true };

impl Frame {
    async fn query(&self, options: PlanOptions) -> Result<Query<'_>> {
        catch_panic("planning", Query::new(self.plan.clone(), &self.context.environment, options)).await
    }

    /// The columns of the result.
    pub fn schema(&self) -> Result<SchemaRef> {
        let planner = Planner::new(&self.context.environment, false)?;
        Ok(bind(self.plan.clone(), &planner)?.schema)
    }

    /// Starts the query, which runs only as fast as its rows are consumed.
    pub async fn stream(&self) -> Result<Rows> {
        // The query must outlive this call, to be planned again while its first row is awaited. So one future owns
        // it, which runs here until the steps have started, and from then on within the stream.
        let frame = self.clone();
        let (sender, started) = oneshot::channel();
        let running = async move {
            match frame.first_attempt(sender).await {
                Err(Error::Declined(reason)) => frame.stream_after_decline(reason).await,
                outcome => outcome,
            }
        };
        match select(running.boxed(), started).await {
            Either::Left((rows, _)) => rows,
            Either::Right((Ok(schema), running)) => Ok(Rows::deferred(schema, running)),
            Either::Right((Err(oneshot::Canceled), running)) => running.await,
        }
    }

    /// If the rows are held back, sends their schema to `started` and pauses until it is polled again.
    async fn first_attempt(&self, started: oneshot::Sender<SchemaRef>) -> Result<Rows> {
        let mut query = self.query(PlanOptions::default()).await?;
        let execution = execute(&mut query, false).await?;
        if !execution.result.is_held() {
            return Ok(execution.result.rows);
        }
        // The receiver is gone only if the query is.
        drop(started.send(query.schema.clone()));
        futures::pending!();
        Ok(execution.release(&mut query).await?.rows)
    }

    async fn stream_after_decline(&self, reason: String) -> Result<Rows> {
        self.announce_retry(reason).await?;
        let mut query = self.query(RETRY).await?;
        let execution = execute(&mut query, false).await?;
        Ok(execution.release(&mut query).await?.rows)
    }

    /// Warns that a declined query is retried. Fails if no plan avoids the declined part.
    async fn announce_retry(&self, reason: String) -> Result<()> {
        if self.query(RETRY).await?.choose().is_err() {
            return Err(Error::Declined(format!(
                "{reason}, and the query has no plan without that part there"
            )));
        }
        self.context.warn(&format!("{reason}. The query starts anew, with that part run elsewhere"));
        Ok(())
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
        let mut query = self.query(PlanOptions { lists_rejected: true, was_declined: false }).await?;
        let mut history = History::default();
        let plan = query.choose_checked().await?;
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
        let outcome = self.measure(false, |batch| {
            has_emitted = true;
            take(batch)
        });
        match outcome.await {
            Err(Error::Declined(reason)) if !has_emitted => {
                self.announce_retry(reason).await?;
                self.measure(true, take).await
            }
            outcome => outcome,
        }
    }

    async fn measure(
        &self,
        was_declined: bool,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Explanation> {
        let mut query = self.query(PlanOptions { lists_rejected: true, was_declined }).await?;
        let start = Instant::now();
        let execution = execute(&mut query, true).await?;
        let Released { mut rows, plan, history } = execution.release(&mut query).await?;
        while let Some(batch) = rows.try_next().await? {
            take(batch)?;
        }
        Ok(Explanation::new(
            &query,
            &plan,
            &history,
            Some(start.elapsed().saturating_sub(query.choosing_time)),
        ))
    }
}
