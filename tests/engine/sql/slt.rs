//! The files in `tests/slt`, on each placement, with the tables on the server, here, and mixed.

use crate::slt_runner::{self, SETUP, TABLES};
use crate::support::{Database, in_memory, placements};

async fn run_everywhere(is_on_server: fn(usize) -> bool) {
    let context = Database::new(SETUP).await.context().await;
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
        for failure in slt_runner::failures(&context, &files).await {
            failures.push(format!("on {placement}: {failure}"));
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
