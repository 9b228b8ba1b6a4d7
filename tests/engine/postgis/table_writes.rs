//! Writing to PostGIS.

mod replace;
mod sequences;

use std::time::Duration;

use kelir::WriteMode;
use kelir::prelude::*;

use crate::support::{Database, PLATFORMS, assert_fails};

struct Writing {
    database: Database,
    postgis: PostGis,
    context: Context,
}

impl Writing {
    async fn new(setup: &str) -> Self {
        let database = Database::new(setup).await;
        let postgis = PostGis::connect(&database.url).await.unwrap();
        Self { context: kelir::context().with_plugin(postgis.clone()), database, postgis }
    }

    async fn write(&self, sql: &str, table: &str, mode: WriteMode) -> kelir::Result<u64> {
        self.postgis.write(&self.context.sql(sql).await?, table, mode).await
    }

    async fn answer(&self, sql: &str) -> String {
        self.database.answer(sql).await.iter().map(|row| row.join("|")).collect::<Vec<_>>().join(" ")
    }

    /// From here on Kelir writes as a new role with these grants, such as `ALL ON t`. Returns its name.
    async fn log_in_with(&mut self, grants: &[&str]) -> String {
        let role = self.answer("SELECT current_database() || '_writer'").await;
        self.answer(&format!("CREATE ROLE {role} LOGIN")).await;
        for grant in grants {
            self.answer(&format!("GRANT {grant} TO {role}")).await;
        }
        self.connect(&self.database.url.replace("postgres@", &format!("{role}@"))).await;
        role
    }

    /// From here on Kelir's sessions start with these settings, such as `timezone = 'UTC'`.
    async fn set_defaults(&mut self, settings: &[&str]) {
        let name = self.answer("SELECT current_database()").await;
        for setting in settings {
            self.answer(&format!("ALTER DATABASE {name} SET {setting}")).await;
        }
        let url = self.database.url.clone();
        self.connect(&url).await;
    }

    async fn connect(&mut self, url: &str) {
        self.postgis = PostGis::connect(url).await.unwrap();
        self.context = kelir::context().with_plugin(self.postgis.clone());
    }

    /// Writes while another client runs `statements`, which commits once the write waits for it.
    async fn write_behind(
        &self,
        statements: &str,
        sql: &str,
        table: &str,
        mode: WriteMode,
    ) -> kelir::Result<u64> {
        self.answer(&format!("BEGIN; {statements}")).await;
        let commit = async {
            let waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
            while self.answer(waiting).await.is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            self.answer("COMMIT").await;
        };
        let both = async { tokio::join!(self.write(sql, table, mode), commit) };
        tokio::time::timeout(Duration::from_secs(120), both).await.expect("the write did not wait").0
    }
}

fn upsert(key: &str) -> WriteMode {
    WriteMode::Upsert(vec![key.into()])
}

fn parks(values: &str) -> String {
    format!("SELECT id, name, ST_Point(id, 0, 4326) AS geom FROM (VALUES {values}) v(id, name)")
}

#[tokio::test]
async fn each_mode_from_each_platform() {
    let mut writing = Writing::new("").await;
    for platform in PLATFORMS {
        writing.context = writing.context.with_platform(platform.clone());
        let table = format!("parks_{platform}");
        let key = WriteMode::Upsert(vec!["ID".into()]);
        let all = format!("SELECT id, name, ST_AsEWKT(geom) FROM {table} ORDER BY id");
        assert_eq!(writing.write(&parks("(1, 'a'), (2, NULL)"), &table, WriteMode::Create).await.unwrap(), 2);
        assert_fails(
            writing.write(&parks("(9, 'z')"), &table, WriteMode::Create).await,
            &["already", "append"],
        );
        assert_eq!(
            writing.write(&(parks("(3, 'c')") + " ORDER BY name"), &table, WriteMode::Append).await.unwrap(),
            1
        );
        assert_fails(writing.write(&parks("(3, 'x')"), &table, key.clone()).await, &["unique"]);
        writing.answer(&format!("ALTER TABLE {table} ADD PRIMARY KEY (id)")).await;
        assert_eq!(writing.write(&parks("(2, 'b'), (4, 'd')"), &table, key).await.unwrap(), 2);
        assert_eq!(
            writing.answer(&all).await,
            "1|a|SRID=4326;POINT(1 0) 2|b|SRID=4326;POINT(2 0) 3|c|SRID=4326;POINT(3 0) 4|d|SRID=4326;POINT(4 0)"
        );

        writing
            .answer(&format!(
                "CREATE VIEW v_{table} AS SELECT name FROM {table}; GRANT SELECT ON {table} TO PUBLIC"
            ))
            .await;
        let itself = format!("SELECT id, upper(name) AS name, geom FROM pg.{table} WHERE id < 3");
        assert_eq!(writing.write(&itself, &table, WriteMode::Replace).await.unwrap(), 2);
        let kept = format!(
            "SELECT name, has_table_privilege('public', '{table}', 'SELECT') FROM v_{table} ORDER BY 1"
        );
        assert_eq!(writing.answer(&kept).await, "A|t B|t");
        assert_fails(
            writing.write(&parks("(7, 'x'), (7, 'y')"), &table, WriteMode::Replace).await,
            &["duplicate key"],
        );
        assert_eq!(writing.answer(&kept).await, "A|t B|t");
    }
    assert_eq!(writing.answer("SELECT count(*) FROM pg_class WHERE relpersistence = 't'").await, "0");
}

#[tokio::test]
async fn a_new_table_has_its_types_its_crs_its_index_and_any_name() {
    let writing = Writing::new("CREATE SCHEMA city").await;
    let sql = r#"SELECT 1 AS "a""{0};", CAST(1.5 AS decimal(5, 2)) AS price, CAST('2024-01-31T08:00:00.5Z' AS timestamptz) AS at, [1, 2] AS list,
        NULL AS nothing, ST_GeomFromText('POINT Z (1 2 3)', 2056) AS geom, ST_Point(1, 2, 4326)::geography AS place"#;
    writing.write(sql, r#"city."It's ""Here""""#, WriteMode::Upsert(vec!["price".into()])).await.unwrap();
    let table = r#"city."It's ""Here""""#;
    assert_eq!(
        writing.answer(&format!("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = $${table}$$::regclass AND attnum > 0 ORDER BY attnum")).await,
        "integer numeric(5,2) timestamp with time zone integer[] text geometry(PointZ,2056) geography(Point,4326)"
    );
    let row = format!(
        r#"SELECT "a""{{0}};", price, at, list, nothing, ST_AsEWKT(geom), ST_AsText(place) FROM {table}"#
    );
    assert_eq!(
        writing.answer(&row).await,
        "1|1.50|2024-01-31 08:00:00.5+00|{1,2}|NULL|SRID=2056;POINT(1 2 3)|POINT(1 2)"
    );
    assert_eq!(writing.answer("SELECT count(*), count(*) FILTER (WHERE indexdef LIKE '%gist%') FROM pg_indexes WHERE schemaname = 'city'").await, "3|2");

    let mixed = "SELECT ST_GeomFromText(wkt) AS geom FROM (VALUES ('POINT(1 2)'), ('POINT Z (1 2 3)'), (NULL)) v(wkt)";
    assert_eq!(writing.write(mixed, "mixed", WriteMode::Replace).await.unwrap(), 3);
    assert_eq!(writing.write(&format!("{mixed} LIMIT 0"), "empty", WriteMode::Append).await.unwrap(), 0);
    assert_fails(
        writing
            .write("SELECT 1 / (n - 1) AS n FROM (VALUES (2), (1)) v(n)", "never", WriteMode::Create)
            .await,
        &["zero"],
    );
    assert_eq!(writing.answer("SELECT to_regclass('never'), (SELECT count(*) FROM empty)").await, "NULL|0");
}

#[tokio::test]
async fn a_table_that_is_there_is_filled_by_name_or_refuses() {
    let writing = Writing::new(
        r#"CREATE TABLE "Lots" (id serial, code varchar(3), tags jsonb, geom geometry(MultiPolygon, 2056))"#,
    )
    .await;
    let append = async |columns: &str| {
        writing.write(&format!("SELECT {columns}"), r#""Lots""#, WriteMode::Append).await
    };
    append(r#"ST_MakeEnvelope(0, 0, 1, 1) AS geom, '{"a": 1}' AS "TAGS""#).await.unwrap();
    assert_fails(append("'abcd' AS code").await, &["too long"]);
    assert_fails(append("'a' AS coed").await, &["no column coed", "did you mean code?"]);
    assert_fails(
        append("ST_MakeEnvelope(0, 0, 1, 1, 4326) AS geom").await,
        &["EPSG:2056", "ST_Transform(geom, 2056)"],
    );
    let on_site = crate::support::read_options(r#"crs=LOCAL_CS["site",UNIT["metre",1]]"#).unwrap();
    let survey = writing.context.read_bytes_with("survey.csv", b"x,y\n1,2".to_vec(), on_site).await.unwrap();
    writing.context.register("survey", survey);
    assert_fails(append("geom FROM survey").await, &["no SRID for site", "ST_Transform"]);
    assert_fails(append("named_struct('a', 1) AS tags").await, &["column tags", "cast it to text"]);
    assert_eq!(
        writing.answer(r#"SELECT id, tags->'a', GeometryType(geom), ST_SRID(geom) FROM "Lots""#).await,
        "1|1|MULTIPOLYGON|2056"
    );
    assert_fails(writing.context.sql("SELECT * FROM pg.lost").await, &["did you mean Lots?"]);
}

#[tokio::test]
async fn a_query_on_the_server_is_written_there_in_one_statement() {
    let writing = Writing::new(
        &(crate::support::events(5000)
            + "; CREATE TABLE near (id int8, statement text DEFAULT current_query())"),
    )
    .await;
    let sql =
        "SELECT a.id FROM pg.events a JOIN pg.events b ON ST_DWithin(a.geom, b.geom, 1) WHERE b.id = 1001";
    assert_eq!(writing.write(sql, "near", WriteMode::Append).await.unwrap(), 5);
    let statement = writing.answer("SELECT DISTINCT statement FROM near").await;
    assert!(
        statement.contains("ST_DWithin") && !statement.contains("pg_temp") && !statement.contains("unnest"),
        "{statement}"
    );
}

#[tokio::test]
async fn no_value_is_guessed_and_no_other_table_changes() {
    let writing = Writing::new(
        "CREATE TABLE owner (id int PRIMARY KEY, day date, open bool, place geography(MultiPoint)); INSERT INTO owner VALUES (1);
         CREATE TABLE owned (id int REFERENCES owner ON DELETE CASCADE); INSERT INTO owned VALUES (1)",
    )
    .await;
    assert_fails(
        writing.write("SELECT 1 AS id", "owner", WriteMode::Replace).await,
        &["would change owned", "upsert"],
    );
    let append =
        async |columns: &str| writing.write(&format!("SELECT {columns}"), "owner", WriteMode::Append).await;
    assert_fails(append("2 AS id, '01/02/2024' AS day").await, &["01/02/2024"]);
    assert_fails(append("2.7 AS id").await, &["would round"]);
    assert_fails(append("2 AS id, 5 AS open").await, &["boolean"]);
    append("2 AS id, '2024-02-01' AS day, ST_Point(1, 2, 4326) AS place").await.unwrap();
    let found = "SELECT day, GeometryType(place), (SELECT count(*) FROM owned) FROM owner WHERE id = 2";
    assert_eq!(writing.answer(found).await, "2024-02-01|MULTIPOINT|1");

    let mixed = |srid| {
        format!(
            "SELECT ST_GeomFromText(wkt, {srid}) AS geom FROM (VALUES ('POINT(1 2)'), ('POINT Z (1 2 3)')) v(wkt)"
        )
    };
    writing.write(&mixed(2056), "mixed", WriteMode::Create).await.unwrap();
    assert_fails(
        writing.write(&mixed(4326), "mixed", WriteMode::Append).await,
        &["EPSG:2056", "ST_Transform"],
    );
    assert_eq!(
        writing.answer("SELECT srid FROM geometry_columns WHERE f_table_name = 'mixed'").await,
        "2056"
    );
}

#[tokio::test]
async fn an_upsert_reaches_no_other_table() {
    let writing = Writing::new(
        "CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE, n int, twice int GENERATED ALWAYS AS (2 * n) STORED UNIQUE, note text);
         CREATE TABLE child (code text REFERENCES t (code) ON UPDATE CASCADE, twice int REFERENCES t (twice) ON UPDATE SET NULL);
         CREATE VIEW seen AS TABLE t; INSERT INTO t (id, code, n) VALUES (1, 'a', 1); INSERT INTO child VALUES ('a', 2)",
    )
    .await;
    assert_fails(
        writing.write("SELECT 1 AS id, 'b' AS code", "t", upsert("id")).await,
        &["column code", "child"],
    );
    assert_fails(writing.write("SELECT 1 AS id, 5 AS n", "t", upsert("id")).await, &["column n", "child"]);
    assert_fails(writing.write("SELECT 1 AS id, 'b' AS code", "seen", upsert("id")).await, &["is a view"]);
    let sql = "SELECT * FROM (VALUES (1, 'a', 'old'), (2, 'b', 'new')) v(id, code, note)";
    assert_eq!(writing.write(sql, "t", upsert("id")).await, Ok(2));
    assert_eq!(writing.answer("SELECT note FROM t ORDER BY id; TABLE child").await, "old new a|2");
}

#[tokio::test]
async fn a_name_of_a_table_means_what_it_does_to_postgresql() {
    let mut writing = Writing::new(
        r#"CREATE TABLE roads AS SELECT 1 AS id; CREATE TABLE "Parks" AS SELECT 1 AS id; CREATE SCHEMA "City"; CREATE SCHEMA work"#,
    )
    .await;
    let replace = async |table: &str| writing.write("SELECT 2 AS id", table, WriteMode::Replace).await;
    replace(r#""Roads""#).await.unwrap();
    assert_fails(replace("Roads").await, &[r#"table "Roads""#, "double quotes"]);
    for table in ["Parks", "parks", "public.PARKS"] {
        assert_fails(replace(table).await, &[r#"table "Parks""#, "double quotes"]);
    }
    assert_fails(replace("City.t").await, &[r#"schema "City""#]);
    assert_fails(replace(r#""PUBLIC".roads"#).await, &["no schema"]);
    assert_fails(replace(&format!("{}.t", "s".repeat(64))).await, &["at most 63 bytes"]);
    for table in ["", "a.b.c", "a.", r#""a"#, r#"a"b"#, r#""""#] {
        assert_fails(replace(table).await, &["no name of a table"]);
    }
    for table in [r#""City"."a.""b""#, "Work.Bus-Stops"] {
        replace(table).await.unwrap();
    }
    let all = r#"TABLE roads; TABLE "Parks"; TABLE "Roads"; TABLE "City"."a.""b"; TABLE work."bus-stops""#;
    assert_eq!(writing.answer(all).await, "1 1 2 2 2");

    // PostGIS is in `public`, which Kelir adds to its own search path.
    writing.set_defaults(&["search_path = work"]).await;
    writing.write("SELECT 3 AS id", "roads", WriteMode::Replace).await.unwrap();
    assert_eq!(writing.answer("TABLE public.roads; TABLE work.roads").await, "1 3");
}

#[tokio::test]
async fn a_column_or_a_key_is_never_taken_for_another() {
    let writing =
        Writing::new(r#"CREATE TABLE t (id int UNIQUE, "ID" int UNIQUE, "Name" text, note text)"#).await;
    let both = r#"SELECT 1 AS "ID", 2 AS id, 'x' AS "NOTE""#;
    writing.write(both, "t", upsert(r#""ID""#)).await.unwrap();
    assert_fails(writing.write(both, "t", upsert("Id")).await, &["could be"]);
    assert_fails(writing.write(both, "t", upsert(r#""note""#)).await, &["no column of the result"]);
    let append =
        async |columns: &str| writing.write(&format!("SELECT {columns}"), "t", WriteMode::Append).await;
    assert_fails(append("'a' AS name").await, &[r#"AS "Name""#]);
    assert_fails(append(r#"3 AS "Id""#).await, &["no column Id"]);
    assert_fails(append(r#"'a' AS "NOTE", 'b' AS note"#).await, &["no column NOTE"]);
    assert_eq!(writing.answer("TABLE t").await, "2|1|NULL|x");
}

#[tokio::test]
async fn a_column_that_declares_no_srid_keeps_that_of_its_rows() {
    let writing = Writing::new(
        "CREATE TABLE t (id int UNIQUE, geom geometry, place geography, bare geometry); CREATE TABLE fresh (geom geometry);
         INSERT INTO t VALUES (0, NULL, NULL, NULL), (1, 'SRID=4326;POINT(8 47)', 'SRID=4269;POINT(8 47)', 'POINT(1 2)')",
    )
    .await;
    for mode in [WriteMode::Append, upsert("id")] {
        for (column, cause) in [
            ("ST_Point(1, 2, 3857) AS geom", "ST_Transform(geom, 4326)"),
            ("'SRID=3857;POINT(1 2)' AS geom", "a new one has 3857"),
            ("ST_Point(1, 2, 4326)::geography AS place", "EPSG:4269"),
            ("ST_Point(1, 2, 4326) AS bare", "no SRID"),
        ] {
            assert_fails(
                writing.write(&format!("SELECT 2 AS id, {column}"), "t", mode.clone()).await,
                &[cause],
            );
        }
    }
    writing.write("SELECT ST_Point(1, 2) AS geom", "t", WriteMode::Append).await.unwrap();
    let srids = "SELECT ST_SRID(geom) FROM t WHERE geom IS NOT NULL";
    assert_eq!(writing.answer(srids).await, "4326 4326");
    let mercator = "SELECT ST_Point(1, 2, 3857) AS geom";
    writing.write(mercator, "t", WriteMode::Replace).await.unwrap();
    assert_eq!(writing.answer(srids).await, "3857");

    let (first, second) = tokio::join!(
        writing.write(mercator, "fresh", WriteMode::Append),
        writing.write("SELECT ST_Point(1, 2, 4326) AS geom", "fresh", WriteMode::Append)
    );
    assert_fails(first.and(second), &["ST_Transform"]);
    assert_eq!(writing.answer("SELECT count(*) FROM fresh").await, "1");
}

#[tokio::test]
async fn defaults_and_triggers_have_the_databases_settings_and_the_query_has_utc() {
    let mut writing = Writing::new(
        "CREATE TABLE source AS SELECT timestamptz '2024-01-31 20:00Z' AS at, timestamp '2024-01-31 20:00' AS naive;
         CREATE TABLE t (day date, assigned date, at timestamptz, naive timestamp, local timestamp DEFAULT timestamptz '2024-01-31 20:00Z');
         CREATE TABLE log (settings text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
           INSERT INTO public.log VALUES (concat_ws('|', current_setting('TimeZone'), current_setting('DateStyle'), current_setting('search_path')));
           RETURN NULL; END$$;
         CREATE TRIGGER note BEFORE INSERT OR DELETE ON t EXECUTE FUNCTION note()",
    )
    .await;
    writing
        .set_defaults(&["timezone = 'Asia/Tokyo'", "datestyle = 'German, DMY'", "search_path = work"])
        .await;
    let sql = "SELECT CAST(s.at AS date) AS day, s.at AS assigned, s.naive AS at, s.at AS naive FROM pg.public.source s";
    for platform in PLATFORMS {
        writing.context = writing.context.with_platform(platform);
        for mode in [WriteMode::Replace, WriteMode::Append] {
            writing.write(sql, "public.t", mode).await.unwrap();
            assert_eq!(
                writing.answer("SELECT DISTINCT * FROM t").await,
                "2024-01-31|2024-01-31|2024-01-31 20:00:00+00|2024-01-31 20:00:00|2024-02-01 05:00:00"
            );
        }
    }
    assert_eq!(writing.answer("SELECT DISTINCT * FROM log").await, "Asia/Tokyo|German, DMY|work");
}

#[tokio::test]
async fn of_two_first_writes_one_comes_second() {
    let writing = Writing::new("").await;
    let sql = "SELECT 2 AS id";
    let first = |table: &str| format!("CREATE TABLE {table} AS SELECT 1 AS id");
    assert_eq!(writing.write_behind(&first("a"), sql, "a", WriteMode::Append).await, Ok(1));
    assert_fails(
        writing.write_behind(&first("b"), sql, "b", WriteMode::Create).await,
        &["there is a table b"],
    );
    let both =
        tokio::join!(writing.write(sql, "c", WriteMode::Append), writing.write(sql, "c", WriteMode::Append));
    assert_eq!(both, (Ok(1), Ok(1)));
    assert_eq!(writing.answer("TABLE a ORDER BY id; TABLE b; TABLE c").await, "1 2 1 2 2");
}
