//! The files in `tests/slt`, on each placement, with the tables on the server, here, and mixed.

use kelir::prelude::*;
use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Runner};

use crate::support::{Database, in_memory, placements, rows};

const TABLES: [&str; 4] = ["zones", "sites", "roads", "ports"];

struct Engine(Context);

#[async_trait::async_trait]
impl AsyncDB for Engine {
    type Error = kelir::Error;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, sql: &str) -> kelir::Result<DBOutput<DefaultColumnType>> {
        let Some(frame) = self.0.script(sql).await?.pop() else {
            return Ok(DBOutput::StatementComplete(0));
        };
        Ok(DBOutput::Rows {
            types: vec![DefaultColumnType::Any; frame.schema()?.fields().len()],
            rows: rows(&frame).await?,
        })
    }

    async fn shutdown(&mut self) {}
}

async fn run_everywhere(is_on_server: fn(usize) -> bool) {
    let context = Database::new(include_str!("../slt/tables.sql")).await.context().await;
    for (i, name) in TABLES.into_iter().enumerate() {
        context.register(
            name,
            if is_on_server(i) {
                context.table(&format!("pg.{name}")).await.unwrap()
            } else {
                in_memory(&context, name).await
            },
        );
    }
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slt"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "slt")).collect();
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for (placement, context) in placements(&context) {
        let mut runner = Runner::new(|| async { Ok(Engine(context.clone())) });
        for record in files.iter().flat_map(|file| sqllogictest::parse_file(file).unwrap()) {
            failures
                .extend(runner.run_async(record).await.err().map(|error| format!("on {placement}: {error}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn with_the_tables_on_the_server() {
    run_everywhere(|_| true).await;
}

#[tokio::test]
async fn with_the_tables_here() {
    run_everywhere(|_| false).await;
}

#[tokio::test]
async fn with_the_tables_in_both_places() {
    run_everywhere(|i| i % 2 == 1).await;
}
