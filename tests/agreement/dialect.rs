//! The statements in `tests/dialect/*.sql`, one a line, give PostgreSQL's rows, column names and types.
//!
//! A statement on which both fail agrees. A line may start with these prefixes, in this order:
//!
//! - `-- postgres 15: ` compares it only with that major version.
//! - `-- refused: ` says that Kelir must fail where PostgreSQL does not.
//!
//! `KELIR_DIALECT=arrays,numbers` runs only those files.

use std::path::{Path, PathBuf};

use kelir::prelude::*;

use crate::comparison::differences;
use crate::oracle::Oracle;
use crate::outcome::run;
use crate::support::Database;

struct Runner {
    oracle: Oracle,
    version: i32,
    /// Without a server, which would run the functions that Kelir lacks.
    standalone: Context,
    placements: [(&'static str, Context); 3],
}

impl Runner {
    async fn new(database: &Database) -> Self {
        let oracle = Oracle::create(database).await;
        let version = oracle.major_version().await;
        let standalone = kelir::context();
        let attached = database.context().await;
        // A build without GEOS needs the server for some functions.
        let usual = if cfg!(feature = "geos") { standalone.clone() } else { attached.clone() };
        let placements = [
            ("auto", usual.clone()),
            ("datafusion", usual.with_platform(DataFusion::ID)),
            ("postgis", attached.with_platform(PostGis::ID)),
        ];
        Self { oracle, version, standalone, placements }
    }

    async fn check_line(&self, line: &str) -> Vec<String> {
        let line = line.strip_prefix(&format!("-- postgres {}: ", self.version)).unwrap_or(line);
        match line.strip_prefix("-- refused: ") {
            Some(sql) => self.check_refusal(sql).await.into_iter().collect(),
            None if line.trim().is_empty() || line.starts_with("--") => Vec::new(),
            None => self.check_statement(line).await,
        }
    }

    async fn check_refusal(&self, sql: &str) -> Option<String> {
        if let Err(failure) = self.oracle.run(sql).await {
            return Some(format!("PostgreSQL fails too, with {failure}"));
        }
        match run(&self.standalone, sql).await {
            Ok(_) => Some("not refused".to_owned()),
            Err(failure) => failure.is_internal().then(|| failure.to_string()),
        }
    }

    /// A difference is reported for the first placement that has it.
    async fn check_statement(&self, sql: &str) -> Vec<String> {
        let expected = self.oracle.run(sql).await;
        let mut seen = Vec::new();
        let mut report = Vec::new();
        for (name, context) in &self.placements {
            for difference in differences(sql, &run(context, sql).await, &expected) {
                if !seen.contains(&difference) {
                    report.push(format!("on {name}: {difference}"));
                    seen.push(difference);
                }
            }
        }
        report
    }
}

fn chosen_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dialect");
    if let Ok(names) = std::env::var("KELIR_DIALECT") {
        return names.split(',').map(|name| folder.join(name).with_extension("sql")).collect();
    }
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[tokio::test(flavor = "multi_thread")]
async fn listed_statements_agree_with_postgresql() {
    let database = Database::new("CREATE EXTENSION citext").await;
    let runner = Runner::new(&database).await;
    let mut different = 0;
    for path in chosen_files() {
        let name = path.file_name().unwrap().display();
        let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{name}: {error}"));
        for (index, line) in text.lines().enumerate() {
            let report = runner.check_line(line).await;
            different += usize::from(!report.is_empty());
            for difference in report {
                println!("{name}:{}: {difference}", index + 1);
            }
        }
    }
    assert_eq!(different, 0, "lines differ from PostgreSQL {}", runner.version);
}
