use std::collections::HashSet;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr, Value};

use super::{KelirDialect, is_significant, syntax_tree, tokenize};
use crate::{Position, Result};

fn tree(sql: &str) -> Result<ast::Statement> {
    syntax_tree(tokenize(sql)?, &KelirDialect::new(HashSet::from(["array_transform".to_owned()])))
}

/// `expr` with parentheses around each operator that has an operand on its right.
fn grouped(expr: &str) -> String {
    let mut statement = tree(&format!("SELECT {expr}")).unwrap();
    let _ = ast::visit_expressions_mut(&mut statement, |expr| {
        if matches!(expr, Expr::BinaryOp { .. } | Expr::UnaryOp { .. } | Expr::IsDistinctFrom(..)) {
            *expr = Expr::Nested(Box::new(std::mem::replace(expr, Expr::value(Value::Null))));
        }
        ControlFlow::<()>::Continue(())
    });
    statement.to_string().replacen("SELECT ", "", 1)
}

#[test]
fn tokens_end_where_postgresql_ends_them() {
    for (text, expected) in [
        ("a<-1", "a < - 1"),
        ("a>=-1", "a >= - 1"),
        ("a<->b", "a <-> b"),
        ("x*-1", "x * - 1"),
        ("a|>>b", "a |>> b"),
        ("j#-p", "j #- p"),
        ("j?'a'", "j ? 'a'"),
        ("n=>-1", "n => - 1"),
        ("n:=$1", "n := $1"),
        ("a&&/* /* nested */ */b#--c", "a && b #"),
        ("1.e2+.5", "1.e2 + .5"),
        ("'a' -- and\n 'b' 'c'", "'ab' 'c'"),
        (r"E'\xc3\xa9\101\uD83D\uDE00' U&'\0061\+000062' $q$a$$b$q$", "'éA😀' 'ab' 'a$$b'"),
    ] {
        let tokens: Vec<_> = tokenize(text)
            .unwrap()
            .into_iter()
            .filter(is_significant)
            .map(|token| token.token.to_string())
            .collect();
        assert_eq!(tokens.join(" "), expected, "{text}");
    }
}

#[test]
fn operators_have_postgresql_precedence() {
    for (expr, expected) in [
        ("-2 ^ 2 * 3", "(((-2) ^ 2) * 3)"),
        ("a <-> b + 1 < 5", "((a <-> (b + 1)) < 5)"),
        ("a ~ b || c", "((a ~ b) || c)"),
        ("a IS DISTINCT FROM b = c AND d", "((a IS DISTINCT FROM (b = c)) AND d)"),
        ("NOT a = b OR c", "((NOT (a = b)) OR c)"),
        ("a OPERATOR(pg_catalog.*) b + c", "(a * (b + c))"),
        ("array_transform(j -> k, x -> x + 1)", "array_transform((j -> k), x -> (x + 1))"),
        ("f(1, x -> x + 1)", "f(1, (x -> (x + 1)))"),
    ] {
        assert_eq!(grouped(expr), expected);
    }
}

#[test]
fn clauses_that_sqlparser_lacks_are_rewritten() {
    for (sql, expected) in [
        ("TABLE t UNION (TABLE u)", "SELECT * FROM t UNION (SELECT * FROM u)"),
        ("SELECT a FROM t FETCH FIRST (1 + 1) ROWS ONLY OFFSET 1", "SELECT a FROM t LIMIT (1 + 1) OFFSET 1"),
        (
            "SELECT top FROM t ORDER BY a USING > FETCH NEXT ROW ONLY",
            "SELECT top FROM t ORDER BY a DESC LIMIT 1",
        ),
        (
            "SELECT (f(x)).* FROM ((SELECT 1) AS a CROSS JOIN b)",
            "SELECT (f(x)).* FROM ((SELECT 1) AS a CROSS JOIN b)",
        ),
        ("SELECT WHERE a", "SELECT WHERE a"),
    ] {
        assert_eq!(tree(sql).unwrap().to_string(), expected);
    }
}

#[test]
fn nested_brackets_are_parsed_once() {
    let nested =
        |open: &str, middle: &str, close: &str| [&open.repeat(30), middle, &close.repeat(30)].concat();
    assert!(tree(&nested("SELECT * FROM ((", "SELECT 1", ") a CROSS JOIN b)")).is_ok());
    assert!(tree(&format!("SELECT {}", nested("a IN ((SELECT ", "1", "), 2)"))).is_ok());
    assert!(tree(&format!("SELECT {}", nested("CAST(position(", "+", " IN a) AS text)"))).is_err());
}

#[test]
fn a_syntax_error_names_its_token_and_position() {
    for (sql, message, line, column) in [
        ("SELECT *\nFROM (SELECT a,, b) t", "syntax error at or near \",\": expected an expression", 2, 16),
        ("SELECT 1 +", "syntax error at end of input: expected an expression", 1, 11),
        ("SELECT 'a", "syntax error at or near \"'a\": unterminated quoted string", 1, 8),
        ("SELECT f(VARIADIC a)", "VARIADIC is not supported", 1, 10),
    ] {
        let error = tree(sql).unwrap_err();
        assert_eq!(error.to_string(), message);
        assert_eq!(error.position(), Some(Position { line, column }));
    }
}
