//! The folders in `tests/cases`: small files of the kinds that trip other engines, and their answers.

use std::path::Path;

use kelir::WriteOptions;
use kelir::prelude::*;

use crate::support::{Database, placements};

const NOT_TABLES: [&str; 4] = ["query.sql", "expected.csv", "expected-error.txt", "about.txt"];

async fn answer(context: &Context, case: &Path) -> kelir::Result<String> {
    for file in std::fs::read_dir(case).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_str().unwrap();
        if !NOT_TABLES.contains(&name) {
            // By its bare name, so that the folder's name cannot pass for the cause of an error.
            context.register(
                name.split('.').next().unwrap(),
                context.read_bytes(name, std::fs::read(&file).unwrap()).await?,
            );
        }
    }
    let frame = context.sql(&std::fs::read_to_string(case.join("query.sql")).unwrap()).await?;
    let mut csv = Vec::new();
    frame.write_text(&mut csv, WriteOptions::default()).await?;
    Ok(String::from_utf8(csv).unwrap())
}

#[tokio::test]
async fn each_case_on_each_placement() {
    let context = Database::new("").await.context().await;
    let cases: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!cases.is_empty());
    for ((placement, context), case) in
        placements(&context).iter().flat_map(|placed| cases.iter().map(move |case| (placed, case)))
    {
        let read =
            |name: &str| std::fs::read_to_string(case.join(name)).map(|text| text.replace("\r\n", "\n"));
        let about = format!("{} on {placement}", case.display());
        match (answer(context, case).await, read("expected-error.txt")) {
            (Err(error), Ok(patterns)) => {
                let matches = |pattern: &str| {
                    regex::RegexBuilder::new(pattern)
                        .case_insensitive(true)
                        .build()
                        .unwrap()
                        .is_match(&error.to_string())
                };
                assert!(patterns.lines().all(matches), "{about}: {error}");
            }
            // Without GEOS this refusal is the promised answer.
            (Err(error), _) if !cfg!(feature = "geos") && error.to_string().contains("--features geos") => {}
            (outcome, _) => assert_eq!(outcome, Ok(read("expected.csv").unwrap_or_default()), "{about}"),
        }
    }
}
