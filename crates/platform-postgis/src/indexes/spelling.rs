//! Writing a term as the key of `CREATE INDEX`.
//!
//! This is an allow-list. Each entry is immutable on the server, and matches what the generator writes in a query.

use kelir_core::plugin::Source;

use super::{Collation, Term};
use crate::catalog::Table;
use crate::generate::quoted;

/// The key of a B-tree on `term`, and the collation that it has by default.
pub(super) fn b_tree_key(term: &Term, table: &Table) -> Option<(String, Collation)> {
    if let Term::Column(i) = term {
        let own = &table.columns[*i];
        return own.srid().is_none().then_some((column(*i, table)?, own.collation));
    }
    match term.as_call()? {
        (cast @ ("::integer" | "::bigint" | "::double precision"), [operand]) => {
            Some((format!("({}){cast}", text(operand, table)?), Collation::NONE))
        }
        _ => Some((text(term, table)?, Collation::DEFAULT)),
    }
}

fn column(i: usize, table: &Table) -> Option<String> {
    (!table.columns[i].is_converted).then(|| quoted(table.schema().field(i).name()))
}

fn text(term: &Term, table: &Table) -> Option<String> {
    if let Term::Column(i) = term {
        return if table.columns[*i].is_ordinary_text() { column(*i, table) } else { None };
    }
    match term.as_call()? {
        (name @ ("lower" | "upper" | "btrim" | "md5" | "reverse"), [operand]) => {
            Some(format!("{name}({})", text(operand, table)?))
        }
        ("->>", [object, Term::Text(key)]) => {
            Some(format!("{} ->> {}", json(object, table)?, constant(key)?))
        }
        _ => None,
    }
}

fn json(term: &Term, table: &Table) -> Option<String> {
    match (term, term.as_call()) {
        (Term::Column(i), _) => column(*i, table),
        (_, Some(("->", [object, Term::Text(key)]))) => {
            Some(format!("({} -> {})", json(object, table)?, constant(key)?))
        }
        _ => None,
    }
}

/// The meaning of a backslash depends on a setting.
fn constant(text: &str) -> Option<String> {
    (!text.contains(['\\', '\0'])).then(|| format!("'{}'", text.replace('\'', "''")))
}

/// The key of a GiST index on `term`, or on its cast to `geography`.
pub(super) fn spatial_key(term: &Term, as_geography: bool, table: &Table) -> Option<String> {
    if as_geography {
        return Some(format!("{}::geography", geometry(term, 4326, table)?));
    }
    match (term, term.as_call()) {
        (Term::Column(i), _) => table.columns[*i].srid().and(column(*i, table)),
        (_, Some(("st_transform", [_, _, Term::Number(to)]))) => geometry(term, *to as i32, table),
        _ => None,
    }
}

/// `term` as a `geometry`. Binding has removed `ST_SetSRID`, so what has no SRID is given `srid`.
fn geometry(term: &Term, srid: i32, table: &Table) -> Option<String> {
    let unlabelled = match (term, term.as_call()) {
        (Term::Column(i), _) => {
            let own = &table.columns[*i];
            // The server refuses to transform or cast some curves.
            if own.is_geography() || own.has_arcs() {
                return None;
            }
            if own.srid()? != 0 {
                return column(*i, table);
            }
            column(*i, table)?
        }
        (_, Some(("st_transform", [operand, Term::Number(from), Term::Number(to)]))) => {
            return Some(format!("ST_Transform({}, {to})", geometry(operand, *from as i32, table)?));
        }
        (_, Some(("st_makepoint", [Term::Column(x), Term::Column(y)]))) => {
            format!("ST_MakePoint({}, {})", column(*x, table)?, column(*y, table)?)
        }
        _ => return None,
    };
    Some(format!("ST_SetSRID({unlabelled}, {srid})"))
}
