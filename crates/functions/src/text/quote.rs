//! Text as an identifier or a literal of SQL.

use std::collections::HashSet;
use std::sync::LazyLock;

use arrow::array::{ArrayRef, AsArray};
use datafusion_common::Result;

use crate::Type;
use crate::casts::cast_values;
use crate::declare::{Call, Function, Output, Pattern, Signature, function};

/// The keywords of PostgreSQL 15 that cannot be a name everywhere.
const KEYWORDS: &str = "
    all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case
    cast char character check coalesce collate collation column concurrently constraint create cross
    current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
    decimal default deferrable desc distinct do else end except exists extract false fetch float for foreign freeze
    from full grant greatest group grouping having ilike in initially inner inout int integer intersect interval
    into is isnull join lateral leading least left like limit localtime localtimestamp national natural nchar none
    normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay placing position
    precision primary real references returning right row select session_user setof similar smallint some substring
    symmetric table tablesample then time timestamp to trailing treat trim true union unique user using values
    varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest
    xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable";

pub(super) fn functions() -> Vec<Function> {
    let signature = || Signature::new([("value", Pattern::Printed)], Type::Text);
    vec![
        function!("quote_ident", |string: &str| -> String { Ok(identifier(string)) }),
        Function::new("quote_literal", signature(), |call| literals(call, None)),
        Function::new("quote_nullable", signature(), |call| literals(call, Some("NULL"))),
    ]
}

fn literals(call: &Call<'_>, for_null: Option<&str>) -> Result<ArrayRef> {
    let texts = cast_values(&call.arguments[0], &call.types[0], &Type::Text)?;
    let mut results = <&str as Output>::builder(&Type::Text, call.rows);
    for text in texts.as_string::<i32>() {
        text.map(literal).as_deref().or(for_null).append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}

pub(super) fn identifier(name: &str) -> String {
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split_whitespace().collect());
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !RESERVED.contains(name);
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

pub(super) fn literal(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}
