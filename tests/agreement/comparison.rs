//! How Kelir's outcome of a query differs from the expected one.

use std::ops::Range;

use crate::outcome::{Answer, Column, Outcome, Row};

const TOLERANCE: f64 = 1e-9;

/// A line for each difference. Two failures agree, unless Kelir's is internal.
pub fn differences(sql: &str, found: &Outcome, expected: &Outcome) -> Vec<String> {
    match (found, expected) {
        (Ok(found), Ok(expected)) => answer_differences(found, expected, is_ordered(sql)),
        (Err(failure), Err(_)) if !failure.is_internal() => Vec::new(),
        _ => vec![format!("{}; expected {}", summary(found), summary(expected))],
    }
}

fn summary(outcome: &Outcome) -> String {
    match outcome {
        Ok(answer) => format!("{} rows {}", answer.rows.len(), shown(answer.rows.first().map(Vec::as_slice))),
        Err(failure) => failure.to_string(),
    }
}

fn shown(values: Option<&[Option<String>]>) -> String {
    let text =
        |value: &Option<String>| value.as_ref().map_or("NULL".to_owned(), |text| format!("'{text:.200}'"));
    format!("({})", values.unwrap_or_default().iter().map(text).collect::<Vec<_>>().join(", "))
}

/// Whether `sql` has an `ORDER BY` outside all parentheses and quotes.
fn is_ordered(sql: &str) -> bool {
    let mut outermost = String::new();
    let mut depth = 0;
    for character in sql.split('\'').step_by(2).flat_map(str::chars) {
        match character {
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if depth == 0 => outermost.push(character.to_ascii_uppercase()),
            _ => {}
        }
    }
    outermost.contains("ORDER BY")
}

fn answer_differences(found: &Answer, expected: &Answer, is_ordered: bool) -> Vec<String> {
    let width = expected.columns.len();
    if found.columns.len() != width {
        return vec![format!("{} columns; expected {width}", found.columns.len())];
    }
    let label = |position: usize| format!("column {} ({})", position + 1, expected.columns[position].name);
    let mut lines = Vec::new();
    for (position, (own, wanted)) in found.columns.iter().zip(&expected.columns).enumerate() {
        if own.name != wanted.name {
            lines.push(format!("{} is named {}", label(position), own.name));
        }
        let is_always_null = own.type_name == "unknown"
            || (!found.rows.is_empty() && found.rows.iter().all(|row| row[position].is_none()));
        if own.type_name != wanted.type_name && !is_always_null {
            lines.push(format!("{} is {}; expected {}", label(position), own.type_name, wanted.type_name));
        }
    }
    let Some(whole_row) = mismatch(found, expected, 0..width, is_ordered) else { return lines };
    if found.rows.len() != expected.rows.len() {
        lines.push(format!(
            "{} rows; expected {}. One is {whole_row}",
            found.rows.len(),
            expected.rows.len()
        ));
        return lines;
    }
    let by_column: Vec<_> = (0..width)
        .filter_map(|position| {
            let values = mismatch(found, expected, position..position + 1, is_ordered)?;
            Some(format!("{} has {values}", label(position)))
        })
        .collect();
    if by_column.is_empty() {
        lines.push(format!("a row is {whole_row}"));
    }
    lines.extend(by_column);
    lines
}

/// The first values in the columns at `positions` that only one of the answers has.
fn mismatch(found: &Answer, expected: &Answer, positions: Range<usize>, is_ordered: bool) -> Option<String> {
    let columns = &expected.columns[positions.clone()];
    let mut unmatched = project(&found.rows, &positions, is_ordered);
    let mut missing = None;
    for wanted in project(&expected.rows, &positions, is_ordered) {
        // Sorting brings most rows to the same position, but not numbers that agree and are written differently.
        let candidates = if is_ordered { 1 } else { unmatched.len() };
        match unmatched.iter().take(candidates).position(|own| rows_agree(own, wanted, columns)) {
            Some(position) => {
                unmatched.remove(position);
            }
            None => missing = missing.or(Some(wanted)),
        }
        if is_ordered && missing.is_some() {
            break;
        }
    }
    let unexpected = unmatched.first().copied();
    (unexpected.is_some() || missing.is_some())
        .then(|| format!("{}; expected {}", shown(unexpected), shown(missing)))
}

fn project<'a>(rows: &'a [Row], positions: &Range<usize>, is_ordered: bool) -> Vec<&'a [Option<String>]> {
    let mut projected: Vec<_> = rows.iter().map(|row| &row[positions.clone()]).collect();
    if !is_ordered {
        projected.sort_unstable();
    }
    projected
}

fn rows_agree(found: &[Option<String>], expected: &[Option<String>], columns: &[Column]) -> bool {
    found.iter().zip(expected).zip(columns).all(|(values, column)| match values {
        (Some(found), Some(expected)) => {
            found == expected || numbers_agree(found, expected, &column.type_name)
        }
        (found, expected) => found == expected,
    })
}

/// Whether two numbers, arrays of numbers or geometries are the same within the tolerance.
fn numbers_agree(found: &str, expected: &str, type_name: &str) -> bool {
    // Cancellation leaves a float near zero with no correct digit, so its tolerance is absolute there.
    let min_magnitude = match type_name.trim_end_matches("[]") {
        "real" | "double precision" | "geometry" => 1.0,
        "numeric" => 0.0,
        _ => return false,
    };
    let is_close = |(found, expected): (&str, &str)| match (found.parse::<f64>(), expected.parse::<f64>()) {
        (Ok(found), Ok(expected)) if expected.is_finite() => {
            (found - expected).abs() <= TOLERANCE * expected.abs().max(min_magnitude)
        }
        _ => found == expected,
    };
    let separators = [' ', ',', '(', ')', '{', '}'];
    found.matches(separators).eq(expected.matches(separators))
        && found.split(separators).zip(expected.split(separators)).all(is_close)
}
