//! A source that panics, and a runtime that goes away. Neither may look like the end of the rows.

use std::sync::Arc;

use futures::TryStreamExt;
use kelir::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use kelir::arrow::datatypes::SchemaRef;
use kelir::plugin::{Batches, Estimate, Source};
use kelir::prelude::*;

use crate::support::{assert_fails, query};

const PARTS: i64 = 8;
const PART_ROWS: i64 = 10_000;

fn numbers(part: i64) -> RecordBatch {
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values(part * PART_ROWS..(part + 1) * PART_ROWS));
    RecordBatch::try_from_iter([("n", column)]).unwrap()
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Panics {
    Never,
    WhenOpened,
    InPart(i64),
}

impl Source for Panics {
    fn name(&self) -> String {
        "numbers".into()
    }

    fn schema(&self) -> SchemaRef {
        numbers(0).schema()
    }

    fn estimate(&self) -> Estimate {
        Estimate::of_schema((PARTS * PART_ROWS) as f64, &self.schema())
    }

    fn read(&self, columns: &[usize]) -> kelir::Result<Vec<Batches>> {
        let source = *self;
        assert!(source != Panics::WhenOpened, "the source is broken");
        let part = |part: i64| -> Batches {
            let columns = columns.to_vec();
            Box::new(std::iter::once_with(move || -> kelir::Result<RecordBatch> {
                assert!(source != Panics::InPart(part), "the source is broken");
                Ok(numbers(part).project(&columns)?)
            }))
        };
        Ok((0..PARTS).map(part).collect())
    }
}

fn context_with(source: Panics, threads: usize, platform: kelir::PlatformId) -> Context {
    let context = kelir::context().with_threads(threads).unwrap().with_platform(platform);
    context.register("t", context.source("t", Arc::new(source)).unwrap());
    context
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_in_a_source_is_the_error_of_the_query() {
    let queries = [
        "SELECT n FROM t",
        "SELECT sum(n) FROM t",
        "SELECT n % 7, count(*) FROM t GROUP BY 1",
        "SELECT n FROM t ORDER BY n DESC",
        "SELECT count(*) FROM t a JOIN t b ON a.n = b.n",
    ];
    for source in [Panics::WhenOpened, Panics::InPart(0), Panics::InPart(PARTS - 1)] {
        for (platform, threads) in [(Local::ID, 1), (Local::ID, 3), (DataFusion::ID, 1), (DataFusion::ID, 3)]
        {
            let context = context_with(source, threads, platform);
            for sql in queries {
                assert_fails(query(&context, sql).await, &["panicked: the source is broken"]);
            }
        }
    }
}

#[test]
fn rows_that_outlive_their_runtime_fail() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let context = context_with(Panics::Never, 3, DataFusion::ID);
    let first = runtime();
    let rows = first.block_on(async {
        let frame = context.sql("SELECT n, count(*) FROM t GROUP BY n").await.unwrap();
        let mut rows = frame.stream().await.unwrap();
        assert!(rows.try_next().await.unwrap().is_some());
        rows
    });
    drop(first);
    assert_fails(runtime().block_on(rows.try_collect::<Vec<_>>()), &["runtime", "was shut down"]);
}
