//! Replacing the rows of a table.

use kelir::WriteMode;

use super::Writing;
use crate::support::{PLATFORMS, assert_fails};

#[tokio::test]
async fn a_replace_keeps_all_rows_of_a_table_that_refers_to_itself() {
    let mut writing = Writing::new("").await;
    for action in ["CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION"] {
        for layout in ["", "PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF t DEFAULT"] {
            let setup = format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t ON DELETE {action}) {layout};
                 INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, 3)"
            );
            writing.answer(&setup).await;
            for platform in PLATFORMS {
                writing.context = writing.context.with_platform(platform);
                let written = writing.write("SELECT * FROM pg.t WHERE id < 4", "t", WriteMode::Replace).await;
                assert_eq!(written, Ok(3), "{action} {layout}");
                assert_eq!(
                    writing.answer("TABLE t ORDER BY id").await,
                    "1|NULL 2|1 3|2",
                    "{action} {layout}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_replace_lets_other_tables_refer_to_the_keys_that_come_back() {
    let writing = Writing::new(
        "CREATE TABLE t (id int PRIMARY KEY, up int); CREATE TABLE fan (id int REFERENCES t DEFERRABLE);
         INSERT INTO t VALUES (1, NULL), (2, 1); INSERT INTO fan VALUES (1)",
    )
    .await;
    for change in ["SELECT", "ALTER TABLE t ADD FOREIGN KEY (up) REFERENCES t ON DELETE CASCADE"] {
        writing.answer(change).await;
        assert_eq!(writing.write("SELECT * FROM pg.t", "t", WriteMode::Replace).await, Ok(2));
        assert_fails(writing.write("SELECT 2 AS id", "t", WriteMode::Replace).await, &["fan"]);
        assert_eq!(writing.answer("TABLE t ORDER BY id; TABLE fan").await, "1|NULL 2|1 1");
    }
}

#[tokio::test]
async fn a_replace_reaches_no_other_table() {
    let writing = Writing::new(
        "CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF whole DEFAULT;
         CREATE TABLE split (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE piece PARTITION OF split DEFAULT;
         CREATE TABLE child (a int REFERENCES whole ON DELETE CASCADE, b int REFERENCES piece ON DELETE SET NULL);
         CREATE VIEW seen AS TABLE whole;
         CREATE TABLE ruled (id int); CREATE RULE pass AS ON DELETE TO ruled DO INSTEAD DELETE FROM child RETURNING a;
         CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
         CREATE TABLE elder (id int); CREATE TABLE heir () INHERITS (elder);
         INSERT INTO whole VALUES (1); INSERT INTO split VALUES (1); INSERT INTO child VALUES (1, 1);
         INSERT INTO elder VALUES (5); INSERT INTO heir VALUES (6)",
    )
    .await;
    writing.answer("CREATE FOREIGN TABLE remote (id int) SERVER nowhere").await;
    for (table, cause) in [
        ("whole", "would change child"),
        ("part", "would change child"),
        ("split", "would change child"),
        ("seen", "is a view"),
        ("ruled", "a rule"),
        ("remote", "foreign table"),
    ] {
        assert_fails(writing.write("SELECT 1 AS id", table, WriteMode::Replace).await, &[cause]);
    }
    assert_eq!(writing.answer("TABLE child").await, "1|1");
    assert_eq!(writing.write("SELECT 7 AS id", "elder", WriteMode::Replace).await, Ok(1));
    assert_eq!(
        writing.answer("SELECT tableoid::regclass, id FROM elder ORDER BY id").await,
        "heir|6 elder|7"
    );
}

#[tokio::test]
async fn no_old_row_outlives_a_replace() {
    let mut writing = Writing::new(
        "CREATE TABLE busy (id int); CREATE TABLE kept AS SELECT 1 AS id; CREATE TABLE hidden AS SELECT 1 AS id;
         CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER skip BEFORE DELETE ON kept FOR EACH ROW EXECUTE FUNCTION skip();
         ALTER TABLE hidden ENABLE ROW LEVEL SECURITY; CREATE POLICY high ON hidden USING (id > 1)",
    )
    .await;
    writing.set_defaults(&["default_transaction_isolation = 'repeatable read'"]).await;
    let sql = "SELECT 2 AS id";
    assert_eq!(
        writing.write_behind("INSERT INTO busy VALUES (1)", sql, "busy", WriteMode::Replace).await,
        Ok(1)
    );
    assert_fails(writing.write(sql, "kept", WriteMode::Replace).await, &["triggers", "2 rows"]);
    writing.log_in_with(&["ALL ON hidden"]).await;
    assert_fails(writing.write(sql, "hidden", WriteMode::Replace).await, &["row-level security"]);
    assert_eq!(writing.answer("TABLE busy; TABLE kept; TABLE hidden").await, "2 1 1");
}
