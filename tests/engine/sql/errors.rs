//! The kind, the SQLSTATE and the position of an error.

use kelir::prelude::*;
use kelir::{Error, ErrorKind, Position};

use crate::support::{Database, query};

#[tokio::test]
async fn a_wrong_query_has_a_sqlstate_and_a_position() {
    let context = kelir::context();
    context.script("CREATE VIEW t AS SELECT 1 AS id").await.unwrap();
    for (sql, sqlstate, line, column) in [
        ("SELECT id\nFROM t WHERE )", "42601", 2, 14),
        ("SELECT id +", "42601", 1, 12),
        ("SELECT 'open", "42601", 1, 8),
        ("SELECT id,\n  nope FROM t", "42703", 2, 3),
        ("SELECT id FROM t WHERE NOT nope", "42703", 1, 28),
        ("SELECT 1;\nSELECT id FROM nope", "42P01", 2, 16),
        ("SELECT 'é', nope(id) FROM t", "42883", 1, 13),
        ("SELECT $nope", "42P02", 1, 8),
    ] {
        let error = context.script(sql).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Query, "{sql}");
        assert_eq!(error.sqlstate(), sqlstate, "{sql}");
        assert_eq!(error.position(), Some(Position { line, column }), "{sql}");
    }
}

#[tokio::test]
async fn an_error_in_the_data_has_no_position() {
    let error = query(&kelir::context(), "SELECT 1 / n FROM (VALUES (1), (0)) AS t (n)").await.unwrap_err();
    assert_eq!((error.kind(), error.sqlstate(), error.position()), (ErrorKind::Data, "22012", None));
}

#[tokio::test]
async fn a_missing_plugin_can_still_be_matched() {
    for sql in ["SELECT * FROM pg.parks", "SELECT ST_Point(1, 2)"] {
        assert!(matches!(Context::new().sql(sql).await, Err(Error::MissingPlugin { .. })), "{sql}");
    }
}

#[tokio::test]
async fn an_error_of_the_server_keeps_its_sqlstate() {
    let database = Database::new("CREATE TABLE t AS SELECT 1 AS id").await;
    let frame = database.context().await.sql("SELECT id FROM pg.t").await.unwrap();
    database.client.batch_execute("ALTER TABLE t RENAME id TO other").await.unwrap();
    assert_eq!(frame.collect().await.unwrap_err().sqlstate(), "42703");
}
