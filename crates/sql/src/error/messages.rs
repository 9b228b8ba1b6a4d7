//! Rewords DataFusion's and Arrow's messages for someone who wrote SQL and knows neither.

/// What the two put before a message, also where one message quotes another.
const PREFIXES: [&str; 14] = [
    "Arrow error: ",
    "Cast error: ",
    "Compute error: ",
    "DataFusion error: ",
    "Error during planning: ",
    "Execution error: ",
    "External error: ",
    "Internal error: ",
    "Invalid argument error: ",
    "Invalid or Unsupported Configuration: ",
    "Not yet implemented: ",
    "Parser error: ",
    "Schema error: ",
    "This feature is not implemented: ",
];

/// From each of these on, a message is advice for DataFusion's developers.
const ENDINGS: [&str; 3] =
    ["This issue was likely caused by a bug", "Candidate functions:", "\n\nbacktrace: "];

/// Arrow's names of types that are no English words, and PostgreSQL's.
const TYPE_NAMES: [(&str, &str); 12] = [
    ("Utf8", "text"),
    ("Utf8View", "text"),
    ("LargeUtf8", "text"),
    ("BinaryView", "bytea"),
    ("LargeBinary", "bytea"),
    ("Int16", "smallint"),
    ("Int32", "integer"),
    ("Int64", "bigint"),
    ("Float32", "real"),
    ("Float64", "double precision"),
    ("Decimal128", "numeric"),
    ("Date32", "date"),
];

/// `message` without the libraries' prefixes, their advice and their debug text.
pub(super) fn clean(message: &str) -> String {
    let mut text = message;
    for ending in ENDINGS {
        if let Some((before, _)) = text.split_once(ending) {
            text = before.trim_end().trim_end_matches('.');
        }
    }
    let mut text = without_debug_text(text).to_owned();
    for prefix in PREFIXES {
        text = text.replace(prefix, "");
    }
    text
}

/// Cuts `text` before the first struct in Rust's debug form, such as `Field { name: … }`.
fn without_debug_text(text: &str) -> &str {
    for (index, opening) in text.match_indices(" { ") {
        let before = &text[..index];
        let name =
            before.rsplit(|character: char| !character.is_ascii_alphanumeric()).next().unwrap_or_default();
        let after_field = text[index + opening.len()..]
            .trim_start_matches(|character: char| character.is_ascii_lowercase() || character == '_');
        if name.starts_with(|first: char| first.is_ascii_uppercase()) && after_field.starts_with(": ") {
            // The struct may be inside others, as in `List(Field { … })`.
            let kept = before.rsplit_once(' ').map_or(before, |(kept, _)| kept);
            return kept.trim_end_matches([':', ',', ' ']);
        }
    }
    text
}

/// The call, as in `abs(text, text)`, if `message` says that no signature of a function matches it.
pub(super) fn unmatched_call(message: &str) -> Option<String> {
    let (_, rest) = message.split_once("No function matches the given name and argument types '")?;
    let (call, _) = rest.rsplit_once("'. You might need")?;
    Some(with_sql_types(call))
}

/// `text` with PostgreSQL's names for Arrow's types.
pub(super) fn with_sql_types(text: &str) -> String {
    let is_separator = |character: char| !character.is_ascii_alphanumeric();
    let mut renamed = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let known = TYPE_NAMES.iter().find(|(arrow, _)| *arrow == word);
        renamed += known.map_or(word, |(_, sql)| *sql);
        renamed += &piece[word.len()..];
    }
    renamed
}
