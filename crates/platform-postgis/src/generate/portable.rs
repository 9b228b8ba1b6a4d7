//! Which of the dialect's functions and casts give the same answer on a server as in Kelir.
//!
//! They have PostgreSQL's meaning on both sides. But an answer may also depend on the server's version, its locale or
//! a setting that Kelir's transaction leaves alone.

use kelir_core::Expr;
use kelir_core::plugin::functions::{BoundFunction, Type};

use crate::connection::Capabilities;

/// Names that every supported server has, and whose answers depend only on their arguments and on the transaction's
/// settings. Volatile and set-returning functions are left out.
const PORTABLE: &str = "
    + - * / % ^ @ |/ ||/ & | # ~ << >> <<= >>= || -> ->> #> #>> #- @> <@ ? ?| ?& && ^@ ~~ !~~
    abs sign ceil ceiling floor round trunc mod div sqrt cbrt exp ln log log10 power pow pi degrees radians scale
    factorial width_bucket sin cos tan cot asin acos atan atan2 sind cosd tand cotd asind acosd atand atan2d
    sinh cosh tanh asinh acosh atanh
    length char_length character_length octet_length bit_length ascii chr left right lpad rpad btrim ltrim rtrim
    substr substring overlay position strpos replace translate reverse repeat split_part starts_with concat
    concat_ws format quote_literal quote_nullable md5 sha224 sha256 sha384 sha512 encode decode to_hex get_byte
    set_byte get_bit set_bit string_to_array array_to_string
    date_part date_trunc age timezone isfinite justify_days justify_hours justify_interval make_date make_time
    make_timestamp make_timestamptz make_interval to_timestamp to_char overlaps
    to_json to_jsonb array_to_json json_build_object jsonb_build_object json_build_array jsonb_build_array
    json_typeof jsonb_typeof json_array_length jsonb_array_length json_extract_path jsonb_extract_path
    json_extract_path_text jsonb_extract_path_text json_strip_nulls jsonb_strip_nulls jsonb_set jsonb_insert
    jsonb_pretty jsonb_exists jsonb_exists_any jsonb_exists_all json_object jsonb_object
    subscript slice cardinality array_length array_lower array_upper array_ndims array_append array_prepend
    array_cat array_position array_positions array_remove array_replace array_dims
    greatest least num_nulls num_nonnulls
    host masklen family abbrev";

/// Names that map case or match character classes.
const BY_CTYPE: &str = "
    upper lower initcap ~~* !~~* ~ ~* !~ !~* similar regexp_replace regexp_match regexp_split_to_array
    regexp_count regexp_like regexp_substr regexp_instr";

/// Names that later major versions added. Before 14, `split_part` takes no negative position.
const ADDED_IN: [(u32, &str); 4] = [
    (13, "trim_scale min_scale gcd lcm"),
    (14, "extract date_bin trim_array bit_count split_part"),
    (15, "regexp_count regexp_like regexp_substr regexp_instr"),
    (18, "array_reverse"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// The operator of a function such as `"= any"`.
pub(super) fn quantified_operator(name: &str) -> Option<&str> {
    name.strip_suffix(" any").filter(|operator| lists("= <> < <= > >=", operator))
}

/// Whether the answer depends on which characters are letters, and on their case.
pub(super) fn follows_ctype(call: &BoundFunction) -> bool {
    match (call.function.name, &call.types[..]) {
        ("substring", [_, Type::Text, ..]) => true,
        (name, [Type::Text, ..]) => lists(BY_CTYPE, name),
        _ => false,
    }
}

pub(super) fn is_portable_call(call: &BoundFunction, arguments: &[Expr], server: &Capabilities) -> bool {
    let name = call.function.name;
    let added_in = ADDED_IN.iter().find(|(_, names)| lists(names, name)).map(|(version, _)| *version);
    if added_in.is_some_and(|version| server.major_version < version)
        || (follows_ctype(call) && !server.has_unicode_ctype)
        || !call.types.iter().chain([&call.returns]).all(|own| is_portable_type(own, server))
    {
        return false;
    }
    let has_jsonb = call.types.iter().any(|own| own.contains(&|part| *part == Type::Jsonb));
    match (name, &call.types[..]) {
        // These order `jsonb`, whose strings sort by the database's collation.
        ("greatest" | "least" | "< any" | "<= any" | "> any" | ">= any", _) if has_jsonb => false,
        ("subscript" | "slice", [first, ..]) => first.item().is_some(),
        // PostgreSQL has these only for `json` and `jsonb`.
        ("->" | "->>" | "#>" | "#>>", [first, _]) => matches!(first, Type::Json | Type::Jsonb),
        // PostgreSQL has these only for `numeric`.
        ("round" | "trunc" | "log", [first, _]) => first.is_numeric(),
        // The scale of the result changed in version 16.
        ("^" | "power" | "pow", _) => !call.returns.is_numeric(),
        // With one argument, it reads the clock.
        ("age", types) => types.len() == 2,
        // Versions differ in which texts they take.
        ("to_timestamp", types) => types.len() == 1,
        ("to_char", [value, _]) => {
            let pattern = arguments.get(1).and_then(|pattern| pattern.as_literal()?.try_as_str()?);
            pattern.is_some_and(|pattern| !follows_locale(value, pattern))
        }
        // Version 15 added the overloads with a position.
        ("regexp_replace", types) => types.iter().all(|own| *own == Type::Text),
        // Later versions added overloads for `bytea`, and a parameter.
        ("ltrim" | "rtrim" | "reverse", [first, ..]) => *first == Type::Text,
        ("json_strip_nulls" | "jsonb_strip_nulls", types) => types.len() == 1,
        // Version 17 added the form without a zone.
        ("timezone", types) => types.len() == 2,
        _ => {
            lists(PORTABLE, name)
                || follows_ctype(call)
                || added_in.is_some()
                || quantified_operator(name).is_some()
        }
    }
}

fn follows_locale(value: &Type, pattern: &str) -> bool {
    let pattern = pattern.to_ascii_uppercase();
    if value.is_number() { pattern.contains(['L', 'G', 'D', 'S']) } else { pattern.contains("TM") }
}

/// Another encoding has other lengths in bytes and other code points, and may lack a character.
fn is_portable_type(own: &Type, server: &Capabilities) -> bool {
    match own {
        Type::Array(item) => item.item().is_none() && is_portable_type(item, server),
        Type::Unknown | Type::Text | Type::Bpchar | Type::Json | Type::Jsonb | Type::Enum(_) => {
            server.is_utf8
        }
        Type::Citext | Type::Record(_) | Type::Other(_) => false,
        _ => true,
    }
}

pub(super) fn is_portable_cast(from: &Type, to: &Type, server: &Capabilities) -> bool {
    use Type::*;
    if let (Array(from), Array(to)) = (from, to) {
        return from.item().is_none() && is_portable_cast(from, to, server);
    }
    match (from, to) {
        _ if from.is_number() && to.is_number() => true,
        (Bool, Int4) | (Int4, Bool) => true,
        (Date | Timestamp | TimestampTz, Date | Timestamp | TimestampTz) => true,
        (Timestamp | TimestampTz | Interval, Time) | (Time, Interval) => true,
        (_, Text) => from.is_number() || is_portable_type(from, server),
        // Text as a date is left out: it depends on `DateStyle`, which a write changes.
        (Text, Bool | Uuid | Inet) | (Jsonb, Bool) => true,
        (Text | Json | Jsonb, Json | Jsonb) => server.is_utf8,
        (Text | Jsonb, _) => to.is_number(),
        _ => false,
    }
}
