//! What a query gave, and how to get that from Kelir.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use kelir::CellFormatter;
use kelir::arrow::array::ArrayRef;
use kelir::arrow::datatypes::Field;
use kelir::plugin::functions::{Type, shown_as_text};
use kelir::prelude::*;

const INTERNAL_ERROR: &str = "XX000";
const MAX_DURATION: Duration = Duration::from_secs(60);

pub type Outcome = Result<Answer, Failure>;

/// Each value in PostgreSQL's text form, but geometry as WKT.
pub type Row = Vec<Option<String>>;

pub struct Answer {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub struct Column {
    pub name: String,
    /// As [`Type`] shows it.
    pub type_name: String,
}

pub struct Failure {
    pub sqlstate: String,
    pub message: String,
}

impl Failure {
    fn internal(message: impl fmt::Display) -> Self {
        Self { sqlstate: INTERNAL_ERROR.to_owned(), message: message.to_string() }
    }

    /// Whether it is wrong for any query, as a panic is. PostGIS gives that code to most of its ordinary errors.
    pub fn is_internal(&self) -> bool {
        self.sqlstate == INTERNAL_ERROR && !self.message.contains("PostGIS at ")
    }

    pub fn is_refusal(&self) -> bool {
        self.sqlstate == "0A000"
    }

    /// Whether a value caused it, or the number of a subquery's rows.
    pub fn depends_on_data(&self) -> bool {
        self.sqlstate.starts_with("22") || self.sqlstate.starts_with("21")
    }
}

impl From<kelir::Error> for Failure {
    fn from(error: kelir::Error) -> Self {
        Self { sqlstate: error.sqlstate().to_owned(), message: error.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error {}: {:.400}", self.sqlstate, self.message)
    }
}

/// Runs `sql` on Kelir. A panic or a hang is an outcome too, so that the other queries still run.
pub async fn run(context: &Context, sql: &str) -> Outcome {
    let guarded = AssertUnwindSafe(answer(context, sql)).catch_unwind();
    match tokio::time::timeout(MAX_DURATION, guarded).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(Failure::internal("a panic")),
        Err(elapsed) => Err(Failure::internal(elapsed)),
    }
}

async fn answer(context: &Context, sql: &str) -> Outcome {
    let mut stream = context.sql(sql).await?.stream().await?;
    let schema = stream.schema().clone();
    let mut rows: Vec<Row> = Vec::new();
    while let Some(batch) = futures::TryStreamExt::try_next(&mut stream).await? {
        let first = rows.len();
        rows.resize(first + batch.num_rows(), Vec::new());
        for (field, values) in schema.fields().iter().zip(batch.columns()) {
            for (row, text) in rows[first..].iter_mut().zip(texts(field, values)?) {
                row.push(text);
            }
        }
    }
    let columns = schema
        .fields()
        .iter()
        .map(|field| Column { name: field.name().clone(), type_name: Type::of_field(field).to_string() });
    Ok(Answer { columns: columns.collect(), rows })
}

fn texts(field: &Field, values: &ArrayRef) -> Result<Vec<Option<String>>, Failure> {
    let sql_type = Type::of_field(field);
    if !matches!(sql_type, Type::Other(_)) {
        let shown = shown_as_text(values, &sql_type).map_err(Failure::internal)?;
        return Ok(shown.iter().map(|text| text.map(str::to_owned)).collect());
    }
    let formatter = CellFormatter::new(field, values)?;
    let mut texts = Vec::new();
    for row in 0..values.len() {
        let mut text = String::new();
        formatter.write(row, &mut text)?;
        texts.push((!formatter.is_null(row)).then_some(text));
    }
    Ok(texts)
}
