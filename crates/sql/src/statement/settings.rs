//! `SET`. Kelir has no settings in SQL, so it takes only those lines that ask for what holds already.

use sqlparser::ast::{Expr, Set};

use super::{Action, unsupported};
use crate::Result;

/// Each setting, with the values that describe Kelir. They are in lower case, and a list has no blanks.
const HELD: [(&str, &[&str]); 15] = [
    ("bytea_output", &["hex"]),
    ("client_encoding", &["utf8", "utf-8", "unicode"]),
    ("datestyle", &["iso", "iso,mdy"]),
    ("default_table_access_method", &["heap"]),
    ("default_tablespace", &[""]),
    ("extra_float_digits", &["1", "2", "3"]),
    ("idle_in_transaction_session_timeout", &["0"]),
    ("intervalstyle", &["postgres"]),
    ("lock_timeout", &["0"]),
    ("search_path", &["public", "$user,public", "public,pg_catalog"]),
    ("standard_conforming_strings", &["on", "true"]),
    ("statement_timeout", &["0"]),
    ("timezone", &["utc", "etc/utc", "gmt", "0"]),
    ("transaction_timeout", &["0"]),
    ("xmloption", &["content"]),
];

/// Settings that change no result, whatever their value.
const WITHOUT_EFFECT: [&str; 7] = [
    "application_name",
    "check_function_bodies",
    "client_min_messages",
    "jit",
    "maintenance_work_mem",
    "max_parallel_workers_per_gather",
    "work_mem",
];

pub(super) fn classify(setting: &Set) -> Result<Action> {
    let (name, value) = match setting {
        Set::SingleAssignment { variable, values, .. } => {
            let items: Vec<String> = values.iter().map(value_text).collect();
            (variable.to_string().trim_matches('"').to_lowercase(), items.join(","))
        }
        Set::SetTimeZone { value, .. } => {
            // Only in this form does `LOCAL` stand for `DEFAULT`.
            let zone = value_text(value);
            ("timezone".to_owned(), if zone == "local" { "default".to_owned() } else { zone })
        }
        _ => return Err(unsupported("Kelir does not run this SET statement")),
    };
    if WITHOUT_EFFECT.contains(&name.as_str()) {
        return Ok(Action::Set);
    }
    // Zero turns a timeout off, in any unit.
    let is_off = name.ends_with("_timeout") && matches!(value.as_str(), "0ms" | "0s" | "0min" | "0h" | "0d");
    let value = if is_off { "0".to_owned() } else { value };
    match HELD.iter().find(|(known, _)| *known == name) {
        Some((_, values)) if value == "default" || values.contains(&value.as_str()) => Ok(Action::Set),
        Some((_, values)) => {
            Err(unsupported(format!("SET cannot change {name}: it takes only '{}'", values[0])))
        }
        None => Err(unsupported(format!("SET cannot change {name}: Kelir has no such setting"))),
    }
}

fn value_text(value: &Expr) -> String {
    value.to_string().replace(['\'', '"', ' '], "").to_lowercase()
}
