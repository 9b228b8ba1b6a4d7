//! Calls of the functions that only a server has.

use std::num::NonZeroUsize;

use kelir::PostGisOptions;
use kelir::prelude::*;

use crate::support::{Database, assert_fails, in_memory, lattice, placements, query};

const FUNCTIONS: &str = "
CREATE TABLE t AS SELECT i AS id, 'n' || i AS name, ST_Point(i, i, 4326)::geometry(Point, 4326) AS geom
  FROM generate_series(0, 5) i;
CREATE SCHEMA other;
CREATE SEQUENCE counter;
CREATE FUNCTION twice(x int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * x';
CREATE FUNCTION twice(x text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT x || x';
CREATE FUNCTION twice(x bool) RETURNS bool VOLATILE LANGUAGE sql AS 'SELECT x';
CREATE FUNCTION other.lower(x int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT x - 1';
CREATE FUNCTION share(x int, total numeric DEFAULT 60) RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT total / x';
CREATE FUNCTION name_of(wanted int) RETURNS text STABLE LANGUAGE sql AS 'SELECT name FROM t WHERE id = wanted';
CREATE FUNCTION is_next(a int, b int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT a + 1 = b';
CREATE FUNCTION doubled(items int[]) RETURNS int[] IMMUTABLE LANGUAGE sql AS 'SELECT items || items';
CREATE FUNCTION below(top int) RETURNS TABLE (i int, label text) STABLE LANGUAGE sql
  AS 'SELECT id, name FROM t WHERE id < top';
CREATE FUNCTION kind_of(g geometry) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'plane ' || ST_SRID(g)$$;
CREATE FUNCTION kind_of(g geography) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'globe'$$;
CREATE FUNCTION east(g geography) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT ST_X(g::geometry)::int';
CREATE FUNCTION shifted(g geometry) RETURNS geometry IMMUTABLE LANGUAGE sql AS 'SELECT ST_Translate(g, 1, 1)';
CREATE FUNCTION projected(g geometry) RETURNS geometry IMMUTABLE LANGUAGE sql AS 'SELECT ST_Transform(g, 3857)';
CREATE FUNCTION bump() RETURNS int8 VOLATILE LANGUAGE sql AS $$SELECT nextval('counter')$$;
CREATE FUNCTION mislabelled(x int) RETURNS int8 STABLE LANGUAGE sql AS 'SELECT bump() + x';
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
CREATE PROCEDURE tidy() LANGUAGE sql AS 'DELETE FROM t'";

async fn context_with_copy(database: &Database) -> Context {
    let context = database.context().await;
    context.register("here", in_memory(&context, "t").await);
    context
}

#[tokio::test]
async fn a_call_gives_the_servers_answer_wherever_the_rows_are() {
    let database = Database::new(FUNCTIONS).await;
    for (platform, context) in placements(&context_with_copy(&database).await) {
        for sql in [
            "SELECT twice(21), twice('a'), other.lower(3), name_of(2)",
            "SELECT twice(twice(id)), twice(name), name_of(id + 1) FROM @ ORDER BY id",
            "SELECT (CASE WHEN id > 0 THEN share(id) END)::text, share(total => 1, x => 4)::text FROM @ ORDER BY id",
            "SELECT id FROM @ WHERE twice(id) > twice(2) ORDER BY twice(-id)",
            "SELECT twice(id % 2), sum(twice(id)) FROM @ GROUP BY twice(id % 2) ORDER BY 1",
            "SELECT a.id, b.id FROM @ a LEFT JOIN @ b ON twice(a.id) = b.id ORDER BY 1",
            "SELECT a.id, b.id FROM @ a JOIN @ b ON is_next(a.id, b.id) ORDER BY 1",
            "SELECT a.id, b.id FROM @ a JOIN @ b ON ST_Intersects(shifted(a.geom), b.geom) ORDER BY 1",
            "SELECT doubled(ARRAY[id, 7])::text FROM @ ORDER BY id",
            "SELECT id, b.i, b.label FROM @, below(id) b ORDER BY 1, 2",
            "SELECT kind_of(geom), kind_of(geom::geography), ST_AsEWKT(shifted(geom)) FROM @ ORDER BY id",
            "SELECT east(geom), east(geom::geography), kind_of(ST_SetSRID(geom::geography, 4326)) FROM @ ORDER BY id",
            "SELECT ST_SRID(projected(geom)::geometry(Geometry, 3857)) FROM @",
            "SELECT ST_SRID(ST_SetSRID(projected(geom), 3857)) FROM @",
        ] {
            let expected = database.answer(&sql.replace('@', "t")).await;
            for table in ["pg.t", "here"] {
                let sql = sql.replace('@', table);
                let found = query(&context, &sql).await;
                assert_eq!(
                    found.unwrap_or_else(|error| panic!("{sql}: {error}")),
                    expected,
                    "{sql} on {platform}"
                );
            }
        }
    }
}

#[tokio::test]
async fn what_cannot_be_called_says_why() {
    let database = Database::new(FUNCTIONS).await;
    let context = context_with_copy(&database).await;
    for (call, reason) in [
        ("bump()", "volatile"),
        ("twice(id > 0)", "volatile"),
        ("total(id)", "aggregate"),
        ("tidy()", "procedure"),
        ("mislabelled(id)", "read-only"),
        ("projected(geom)", "ST_SetSRID"),
        ("shifted(geom::geography)", "there is no function shifted(geography)"),
        ("shifted(ST_SetSRID(geom::geography, 4326))", "does not take geography"),
        ("lenght(name)", "did you mean"),
    ] {
        for table in ["pg.t", "here"] {
            assert_fails(query(&context, &format!("SELECT {call} FROM {table}")).await, &[reason]);
        }
    }
    assert_eq!(database.answer("SELECT is_called FROM counter").await, [["f"]]);
}

#[tokio::test]
async fn a_call_in_a_write_cannot_change_the_database() {
    let database = Database::new(FUNCTIONS).await;
    for (_, context) in placements(&database.context().await) {
        for script in [
            "CREATE TABLE pg.u AS SELECT mislabelled(id) FROM pg.t",
            "INSERT INTO pg.t (id) SELECT id FROM pg.t WHERE mislabelled(id) > 0",
        ] {
            assert_fails(context.script(script).await, &["read-only"]);
        }
    }
    assert_eq!(database.answer("SELECT is_called FROM counter").await, [["f"]]);
    let script = "CREATE TABLE pg.u AS SELECT twice(id) AS id FROM pg.t";
    database.context().await.script(script).await.unwrap();
    assert_eq!(database.answer("SELECT sum(id) FROM u").await, [["30"]]);
}

#[tokio::test]
async fn a_restricted_context_finds_no_function() {
    let database = Database::new(FUNCTIONS).await;
    let context = database.context().await.restricted();
    for call in ["twice(1)", "bump()", "pg.public.twice(1)"] {
        assert_fails(query(&context, &format!("SELECT {call}")).await, &["there is no function"]);
    }
}

#[tokio::test]
async fn the_first_server_that_has_a_function_runs_it() {
    let first = Database::new(FUNCTIONS).await;
    let second =
        Database::new("CREATE FUNCTION twice(x int) RETURNS int STABLE LANGUAGE sql AS 'SELECT -x'").await;
    let context = first.context().await.with_plugin(PostGis::connect(&second.url).await.unwrap().named("b"));
    assert_eq!(query(&context, "SELECT twice(2), b.public.twice(2)").await.unwrap(), [["4", "-2"]]);
}

#[tokio::test]
async fn one_connection_is_enough() {
    let database = Database::new(FUNCTIONS).await;
    let options = PostGisOptions::default().with_max_connections(NonZeroUsize::MIN);
    let context = kelir::context().with_plugin(PostGis::connect_with(&database.url, options).await.unwrap());
    lattice(&context, "points", 30_000).await;
    for (platform, context) in placements(&context) {
        let sql =
            "SELECT count(*) FROM points p JOIN pg.t ON twice(p.id) = t.id WHERE random() < twice(t.id + 1)";
        assert_eq!(query(&context, sql).await.unwrap(), [["3"]], "on {platform}");
    }
}
