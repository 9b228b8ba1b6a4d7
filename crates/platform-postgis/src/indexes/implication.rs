//! What a query's conditions say about an index: whether it holds their rows, and whether it can find them.
//!
//! The server makes its own proof, so this claims only what that can prove too. `speed > 90` implies `speed > 50`
//! and `speed IS NOT NULL`. `speed + 1 > 90` implies neither.

use std::cmp::Ordering;

use super::{Comparisons, Term};
use crate::IndexKind;

/// Whether `predicate` holds for each row that passes all `conditions`.
pub(super) fn implies(conditions: &[&Term], predicate: &Term) -> bool {
    match predicate.as_call() {
        Some(("and", parts)) => parts.iter().all(|part| implies(conditions, part)),
        Some(("or", parts)) if parts.iter().any(|part| implies(conditions, part)) => true,
        _ => conditions.iter().any(|condition| match condition.as_call() {
            Some(("and", parts)) => implies(&Vec::from_iter(parts), predicate),
            Some(("or", parts)) => parts.iter().all(|part| implies(&[part], predicate)),
            _ => *condition == predicate || is_narrower(condition, predicate),
        }),
    }
}

/// Whether `condition` alone implies one of the conjuncts of `predicate`.
pub(super) fn helps_to_imply(condition: &Term, predicate: &Term) -> bool {
    match predicate.as_call() {
        Some(("and", parts)) => parts.iter().any(|part| helps_to_imply(condition, part)),
        Some(("is not null", _)) => condition == predicate,
        _ => implies(&[condition], predicate),
    }
}

fn is_narrower(condition: &Term, predicate: &Term) -> bool {
    let Some((own @ ("=" | "<>" | "<" | "<=" | ">" | ">="), [subject, value])) = condition.as_call() else {
        return false;
    };
    match predicate.as_call() {
        Some(("is not null", [tested])) => tested == subject,
        Some((wanted, [tested, limit])) if tested == subject => match (value, limit) {
            (Term::Number(value), Term::Number(limit)) => match value.partial_cmp(limit) {
                Some(Ordering::Less) => matches!((own, wanted), ("=" | "<" | "<=", "<" | "<=" | "<>")),
                Some(Ordering::Greater) => matches!((own, wanted), ("=" | ">" | ">=", ">" | ">=" | "<>")),
                Some(Ordering::Equal) => {
                    matches!((own, wanted), ("=" | "<", "<=") | ("=" | ">", ">=") | ("<" | ">", "<>"))
                }
                None => false,
            },
            // The order of texts depends on a collation.
            (Term::Text(value), Term::Text(limit)) => (own, wanted) == ("=", "<>") && value != limit,
            _ => false,
        },
        _ => false,
    }
}

/// The operator by which `condition` compares `key` with a constant.
pub(super) fn operator_on<'t>(condition: &'t Term, key: &Term) -> Option<&'t str> {
    let (operator, [subject, value]) = condition.as_call()? else { return None };
    (subject == key && value.is_constant()).then_some(operator)
}

/// Whether an index of this `kind` on `key` finds the rows that pass `condition`.
pub(super) fn searches(condition: &Term, key: &Term, kind: IndexKind, by: Comparisons) -> bool {
    match condition.as_call() {
        Some(("or", parts)) => parts.iter().all(|part| searches(part, key, kind, by)),
        Some(("and", parts)) => parts.iter().any(|part| searches(part, key, kind, by)),
        Some(("is null", [tested])) => kind == IndexKind::BTree && tested == key,
        _ => operator_on(condition, key).is_some_and(|operator| match kind {
            IndexKind::BTree if matches!(operator, "<" | "<=" | ">" | ">=") => by.order,
            IndexKind::BTree | IndexKind::Hash => by.equality && matches!(operator, "=" | "= any"),
            IndexKind::Gin => matches!(operator, "@>" | "?" | "?|" | "?&" | "&&"),
            IndexKind::Gist | IndexKind::SpGist | IndexKind::Brin => false,
        }),
    }
}

#[cfg(test)]
mod tests {
    use kelir_core::arrow::datatypes::{DataType, Field, Schema};

    use super::*;
    use crate::indexes::parse;

    fn term(text: &str) -> Term {
        let fields = vec![Field::new("x", DataType::Float64, true), Field::new("v", DataType::Utf8, true)];
        parse(text, &Schema::new(fields)).unwrap().term
    }

    #[test]
    fn one_comparison_implies_another_just_if_no_value_tells_them_apart() {
        let holds = |operator: &str, x: f64, limit: f64| match x.total_cmp(&limit) {
            Ordering::Less => operator.contains('<'),
            Ordering::Equal => operator.contains('='),
            Ordering::Greater => operator.contains('>'),
        };
        let operators = ["=", "<>", "<", "<=", ">", ">="];
        let all =
            Vec::from_iter(operators.into_iter().flat_map(|operator| [(operator, 1.0), (operator, 2.0)]));
        for &(own, value) in &all {
            for &(wanted, limit) in &all {
                let expected = [0.0, 1.0, 1.5, 2.0, 3.0]
                    .iter()
                    .all(|&x| !holds(own, x, value) || holds(wanted, x, limit));
                let condition = term(&format!("x {own} {value}"));
                let predicate = term(&format!("x {wanted} {limit}"));
                assert_eq!(implies(&[&condition], &predicate), expected, "{condition:?} {predicate:?}");
            }
        }
    }

    #[test]
    fn a_predicate_is_read_as_the_server_shows_it() {
        let predicate = term(
            "((x > ('-1.5'::numeric)::double precision) AND (v IS NOT NULL) AND \
             ((v)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])))",
        );
        assert!(implies(&[&term("0 < x"), &term("v = 'b' OR v = 'a'")], &predicate));
        assert!(!implies(&[&term("0 < x"), &term("v = 'b' OR v = 'c'")], &predicate));
        assert!(!implies(&[&term("v = 'a'")], &predicate));
    }
}
