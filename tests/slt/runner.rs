//! Runs the `.slt` files of this folder on a context. The tests of Kelir and of `examples/sedonadb` share it.

use std::path::PathBuf;

use kelir::Context;
use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Record, Runner};

use crate::support::rows;

/// Creates [`TABLES`] on a server.
pub const SETUP: &str = include_str!("tables.sql");
pub const TABLES: [&str; 4] = ["zones", "sites", "roads", "ports"];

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

pub fn records(files: &[PathBuf]) -> Vec<Record<DefaultColumnType>> {
    files.iter().flat_map(|file| sqllogictest::parse_file(file).unwrap()).collect()
}

/// A message for each record of `files` that fails on `context`.
pub async fn failures(context: &Context, files: &[PathBuf]) -> Vec<String> {
    let mut runner = Runner::new(|| async { Ok(Engine(context.clone())) });
    let mut failures = Vec::new();
    for record in records(files) {
        if let Err(error) = runner.run_async(record).await {
            failures.push(error.to_string());
        }
    }
    failures
}
