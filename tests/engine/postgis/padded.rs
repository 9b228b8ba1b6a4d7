//! A server's `char(n)` columns.

use kelir::prelude::*;

use crate::support::{Database, assert_fails, placements, query};

const PLACES: &str = "
CREATE TABLE t (id int, code char(4), other char(6), name varchar(9), codes char(3)[]);
INSERT INTO t VALUES (1, 'ab', 'ab', 'ab', '{a,ab}'), (2, 'abcd', 'b', 'b', '{}'), (3, '', 'abcd', 'x', NULL),
  (4, NULL, NULL, NULL, NULL), (5, 'ab', '', '', '{b}');
CREATE INDEX ON t (code);
CREATE TABLE loose AS SELECT 'ab '::text AS name;
CREATE TABLE notes (note text)";

#[tokio::test]
async fn padding_shows_and_is_ignored_as_on_the_server() {
    let database = Database::new(PLACES).await;
    for (platform, context) in placements(&database.context().await) {
        for sql in [
            "SELECT code, code::text, length(code), octet_length(code), concat(code, '|'), codes::text FROM @ ORDER BY id",
            "SELECT id FROM @ WHERE code = 'ab   ' OR code IN ('abcd ', 'q') ORDER BY id",
            "SELECT id FROM @ WHERE code > 'ab' OR code LIKE 'ab' ORDER BY id",
            "SELECT id FROM @ WHERE code LIKE 'ab _' AND code = ANY (codes)",
            "SELECT code, count(*) FROM @ GROUP BY code ORDER BY code",
            "SELECT a.id, b.id FROM @ a JOIN @ b ON a.code = b.other ORDER BY 1, 2",
            "SELECT a.id, b.id FROM @ a JOIN @ b ON a.code = b.name ORDER BY 1, 2",
            "SELECT coalesce(code, 'none'), name::char(3) FROM @ ORDER BY id",
        ] {
            let expected = database.answer(&sql.replace('@', "t")).await;
            let found = query(&context, &sql.replace('@', "pg.t")).await;
            assert_eq!(found.unwrap(), expected, "{sql} on {platform}");
        }
        let ambiguous = "SELECT id FROM pg.t JOIN pg.loose ON code = loose.name";
        assert_fails(query(&context, ambiguous).await, &["ends in a blank"]);
    }
}

#[tokio::test]
async fn a_padded_column_reaches_its_index_uncast() {
    let context = Database::new(PLACES).await.context().await.with_platform(PostGis::ID);
    for condition in ["= 'ab'", "IN ('ab', 'b')", "= lower('AB')", "LIKE 'a%'"] {
        let frame = context.sql(&format!("SELECT id FROM pg.t WHERE code {condition}")).await.unwrap();
        let plan = frame.analyze().await.unwrap();
        let sent: String = plan.transfers.iter().map(|transfer| transfer.statements.concat()).collect();
        assert!(sent.contains("(t1.\"code\" "), "{sent}");
    }
}

#[tokio::test]
async fn a_write_keeps_the_length_and_trims_for_text() {
    let database = Database::new(PLACES).await;
    let script =
        "CREATE TABLE pg.u AS SELECT code FROM pg.t; INSERT INTO pg.notes SELECT code FROM pg.t WHERE id = 1";
    database.context().await.script(script).await.unwrap();
    let declared = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'u'::regclass AND attnum = 1";
    assert_eq!(database.answer(declared).await, [["character(4)"]]);
    assert_eq!(database.answer("TABLE notes").await, [["ab"]]);
}
