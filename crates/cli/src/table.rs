//! Rows as a table for people to read.

use std::fmt;

use kelir::CellFormatter;
use kelir::arrow::array::RecordBatch;
use kelir::arrow::datatypes::SchemaRef;

const MOST_ROWS: usize = 1000;
const MOST_CHARACTERS: usize = 60;

pub struct Table {
    schema: SchemaRef,
    shown: Vec<Vec<String>>,
    rows: usize,
}

/// One short line, with nothing in it that a terminal would act on.
fn cell(text: &str) -> String {
    let kept = text
        .chars()
        .take(MOST_CHARACTERS)
        .map(|character| if character.is_control() { ' ' } else { character });
    kept.chain(text.chars().nth(MOST_CHARACTERS).map(|_| '…')).collect()
}

impl Table {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, shown: Vec::new(), rows: 0 }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> kelir::Result<()> {
        let first = self.shown.len();
        self.rows += batch.num_rows();
        self.shown.resize(self.rows.min(MOST_ROWS), Vec::new());
        for (field, column) in self.schema.fields().iter().zip(batch.columns()) {
            let formatter = CellFormatter::new(field, column)?;
            for (row, cells) in self.shown[first..].iter_mut().enumerate() {
                let mut text = if formatter.is_null(row) { "NULL".to_owned() } else { String::new() };
                formatter.write(row, &mut text)?;
                cells.push(cell(&text));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header: Vec<String> = self.schema.fields().iter().map(|field| cell(field.name())).collect();
        let width = |i: usize| {
            self.shown.iter().chain([&header]).map(|cells| cells[i].chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..header.len()).map(width).collect();
        let rule: Vec<String> = widths.iter().map(|&width| "─".repeat(width)).collect();
        for cells in [&header, &rule].into_iter().chain(&self.shown) {
            let padded = cells.iter().zip(&widths).zip(self.schema.fields()).map(
                |((cell, &width), field)| match field.data_type().is_numeric() {
                    true => format!("{cell:>width$}"),
                    false => format!("{cell:width$}"),
                },
            );
            writeln!(f, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        match self.rows {
            1 => writeln!(f, "(1 row)"),
            rows if rows > MOST_ROWS => {
                writeln!(f, "(the first {MOST_ROWS} of {rows} rows; --format csv prints all)")
            }
            rows => writeln!(f, "({rows} rows)"),
        }
    }
}
