//! Scripts of several statements.

use crate::{folder, kelir, sh};

const PIPELINE: &str = "CREATE TABLE n AS SELECT count(*) AS total FROM 't.csv';
SELECT sum(total) AS before FROM n;
INSERT INTO n VALUES (5);
SELECT sum(total) AS after FROM n;
COPY (SELECT * FROM n ORDER BY total) TO 'n.csv';";

#[test]
fn each_result_is_printed_in_its_turn() {
    let folder = folder();
    let (status, output, error) = kelir(folder.path(), &["query", "--format", "csv", PIPELINE]);
    assert_eq!((status, output.as_str()), (0, "before\n2\nafter\n7\n"), "{error}");
    assert_eq!(std::fs::read_to_string(folder.path().join("n.csv")).unwrap(), "total\n2\n5\n");
}

#[test]
fn explain_writes_nothing() {
    let folder = folder();
    let (status, output, error) = kelir(folder.path(), &["explain", "--analyze", PIPELINE]);
    assert!(status == 0 && output.contains("t.csv"), "{output}{error}");
    assert!(!folder.path().join("n.csv").exists());
}

#[test]
fn an_error_shows_its_line() {
    let folder = folder();
    let (status, _, error) = kelir(folder.path(), &["query", "SELECT 1;\nSELECT * FROM nowhere"]);
    assert_eq!(status, 1);
    assert!(error.starts_with("error: statement 2: there is no table nowhere"), "{error}");
    assert!(error.ends_with("(line 2, column 15)\n  SELECT * FROM nowhere\n                ^\n"), "{error}");

    assert_eq!(kelir(folder.path(), &["query", "COPY (SELECT 1) TO 'one.csv'; SELEC"]).0, 1);
    assert!(!folder.path().join("one.csv").exists());
}

#[test]
fn the_shell_keeps_a_transaction_across_lines() {
    let folder = folder();
    let script = "SELECT 1 AS a INTO kept;\nBEGIN;\nSELECT 1 AS a INTO gone;\nROLLBACK;\n\\d\nBEGIN;\n";
    std::fs::write(folder.path().join("script"), script).unwrap();
    let (status, output, error) = sh(folder.path(), "kelir shell < script");
    assert_eq!((status, output.as_str()), (1, "kept\n"), "{error}");
    assert!(error.contains("ends without COMMIT"), "{error}");
}
