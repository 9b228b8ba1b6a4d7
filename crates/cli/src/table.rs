//! Rows as a table for people to read.

use console::{Alignment, Term, measure_text_width, pad_str};
use futures::TryStreamExt;
use kelir::{CellFormatter, Frame};

const MAX_ROWS: usize = 1000;
const MAX_WIDTH: usize = 60;
const MIN_WIDTH: usize = 10;
const GAP: &str = "  ";

struct Column {
    /// The name, then the values.
    cells: Vec<String>,
    is_numeric: bool,
}

pub struct Table {
    columns: Vec<Column>,
    rows: usize,
}

/// One short line, with nothing in it that a terminal would act on.
pub fn one_line(text: &str, max_characters: usize) -> String {
    text.chars()
        .take(max_characters)
        .map(|character| if character.is_control() { ' ' } else { character })
        .collect()
}

/// Narrows the widest columns first, and leaves out the last ones only if that is not enough.
fn fitted(mut widths: Vec<usize>, room: usize) -> Vec<usize> {
    let total = |widths: &[usize], cap: usize| {
        widths.iter().map(|width| cap.min(*width) + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
    };
    while widths.len() > 1 && total(&widths, MIN_WIDTH) > room {
        widths.pop();
    }
    let cap = (MIN_WIDTH..=MAX_WIDTH).rfind(|cap| total(&widths, *cap) <= room).unwrap_or(MIN_WIDTH);
    widths.into_iter().map(|width| width.min(cap)).collect()
}

impl Table {
    pub async fn of(frame: &Frame) -> kelir::Result<Self> {
        let mut batches = frame.stream().await?;
        let schema = batches.schema().clone();
        let mut rows = 0;
        let columns = schema.fields().iter().map(|field| Column {
            cells: vec![one_line(field.name(), 2 * MAX_WIDTH)],
            is_numeric: field.data_type().is_numeric(),
        });
        let mut columns: Vec<_> = columns.collect();
        while let Some(batch) = batches.try_next().await? {
            for ((column, field), values) in columns.iter_mut().zip(schema.fields()).zip(batch.columns()) {
                let formatter = CellFormatter::new(field, values)?;
                for row in 0..batch.num_rows().min(MAX_ROWS.saturating_sub(rows)) {
                    let mut text = if formatter.is_null(row) { "NULL".to_owned() } else { String::new() };
                    formatter.write(row, &mut text)?;
                    column.cells.push(one_line(&text, 2 * MAX_WIDTH));
                }
            }
            rows += batch.num_rows();
        }
        Ok(Self { columns, rows })
    }

    /// Renders the table. If `is_printed`, it is fitted to `COLUMNS` or to the terminal's width.
    pub fn fitted_to_terminal(&self, is_printed: bool) -> String {
        let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let room = stated.or_else(|| Term::stdout().size_checked().map(|(_, columns)| columns.into()));
        self.render(room.filter(|room| is_printed && *room > 0).unwrap_or(usize::MAX))
    }

    fn render(&self, room: usize) -> String {
        let natural = self
            .columns
            .iter()
            .map(|column| column.cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0));
        let widths = fitted(natural.collect(), room);
        let shown = self.rows.min(MAX_ROWS);
        let line = |row: usize| {
            let cells = self.columns.iter().zip(&widths).map(|(column, &width)| {
                let cell = &column.cells[row];
                let side = if column.is_numeric { Alignment::Right } else { Alignment::Left };
                pad_str(cell, width, side, (measure_text_width(cell) > width).then_some("…"))
            });
            cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned() + "\n"
        };
        let rule = widths.iter().map(|&width| "─".repeat(width)).collect::<Vec<_>>().join(GAP) + "\n";
        let rows = match self.rows {
            1 => "1 row".to_owned(),
            rows if rows > shown => format!("the first {shown} of {rows} rows"),
            rows => format!("{rows} rows"),
        };
        let columns = if widths.len() < self.columns.len() {
            format!(", {} of {} columns", widths.len(), self.columns.len())
        } else {
            String::new()
        };
        let advice = if self.rows > shown || !columns.is_empty() { "; --format csv prints all" } else { "" };
        format!("{}{rule}{}({rows}{columns}{advice})\n", line(0), (1..=shown).map(line).collect::<String>())
    }
}
