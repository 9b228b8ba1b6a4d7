//! Three random tables, each on the server, in memory, as Parquet and in the oracle's database.

use kelir::ParquetWriter;
use kelir::prelude::*;

use crate::dice::Dice;
use crate::oracle::Oracle;
use crate::shapes::{self, Shapes};
use crate::support::{Database, in_memory};

pub const NAMES: [&str; 3] = ["a", "b", "c"];

pub const TEXTS: &[&str] = &[
    "",
    " ",
    "a",
    "A",
    "a ",
    "ab",
    "b",
    "Z",
    "ä",
    "a\u{308}",
    "ß",
    "İ",
    "日本",
    "😀",
    "\u{ffff}",
    "it's",
    "\"",
    "\\",
    "\\N",
    "%",
    "_",
    "a%b",
    "{0}",
    "{a,b}",
    "$1",
    "NULL",
    "--",
    "a\nb",
    "\t",
    "10",
    "9",
    "longer than twelve bytes",
];
pub const BIG_INTEGERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "7",
    "-7",
    "2147483648",
    "9007199254740993",
    "9223372036854775807",
    "-9223372036854775808",
];
pub const ODD_FLOATS: &[&str] = &[
    "0",
    "-0",
    "1",
    "-1",
    "0.1",
    "2.5",
    "-2.5",
    "9007199254740992",
    "1e308",
    "-1e308",
    "5e-324",
    "NaN",
    "Infinity",
    "-Infinity",
];
pub const DAYS: &[&str] =
    &["1969-12-31", "1970-01-01", "2024-02-29", "2026-01-31", "2026-03-08", "2026-03-09", "2026-11-01"];
pub const CLOCKS: &[&str] = &["00:00:00", "01:30:00", "06:30:00", "07:00:00", "23:30:00", "23:59:59.999999"];
pub const OFFSETS: &[&str] = &["+00:00", "+00:00", "-05:00", "+05:45", "+14:00"];
pub const UUIDS: &[&str] = &[
    "00000000-0000-0000-0000-000000000000",
    "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "B0EEBC999C0B4EF8BB6D6BB9BD380A11",
];
pub const DOCUMENTS: &[&str] = &[
    "null",
    "true",
    "10",
    "9.50",
    r#""a""#,
    r#""Z""#,
    "[]",
    "{}",
    r#"[1, "a", null]"#,
    r#"{"a": 1}"#,
    r#"{"b": null, "a": {"b": "ä"}}"#,
    r#"{"ab": 2, "a": [2, 1]}"#,
];
pub const INTEGER_ARRAYS: &[&str] = &["{}", "{1}", "{1,2}", "{2,1}", "{10}", "{1,NULL}", "{0,3,3}"];
pub const TEXT_ARRAYS: &[&str] = &["{}", "{a}", "{Z}", "{a,b}", "{ä,NULL}", r#"{"","a b","NULL"}"#];

const COLUMNS: &str = "id int4, k int2, i int8, f float8, q float4, r float8, n numeric(12, 3), u numeric, s text,
    flag bool, d date, t timestamp, tz timestamptz, iv interval, z text, j jsonb, uu uuid, ia int4[], sa text[],
    spot geometry(Point, 4326), place geometry(Point, 4326)";

/// Parquet stores intervals, JSON and UUIDs as text.
const FROM_PARQUET: &str =
    "SELECT id, k, i, f, q, r, n, u, s, flag, d, t, tz, iv::interval, z, j::jsonb, uu::uuid,
    ia, sa, spot, place, geom FROM stored";

type Shape = fn(Shapes, &mut Dice) -> String;

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn row(dice: &mut Dice, shape: &str) -> String {
    let values = [
        dice.number(0..4).to_string(),
        dice.pick(BIG_INTEGERS).to_owned(),
        dice.pick(ODD_FLOATS).to_owned(),
        dice.pick(&["0", "-0", "0.1", "2.5", "16777216", "3e38", "NaN", "-Infinity"]).to_owned(),
        (f64::from(dice.number(0..12)) / 2.0).to_string(),
        dice.pick(&["0", "0.001", "1.005", "-2.5", "2.5", "7", "999999999.999"]).to_owned(),
        // No trailing zeros, which the copies in Arrow would not keep.
        dice.pick(&["0", "0.000001", "1.005", "-0.5", "2.5", "7", "10", "12345.6789"]).to_owned(),
        dice.pick(TEXTS).to_owned(),
        dice.one_in(2).to_string(),
        dice.pick(DAYS).to_owned(),
        format!("{} {}", dice.pick(DAYS), dice.pick(CLOCKS)),
        format!("{} {}{}", dice.pick(DAYS), dice.pick(CLOCKS), dice.pick(OFFSETS)),
        dice.pick(&["0", "1 day", "24 hours", "1 mon", "30 days", "-1 day 00:00:01.5", "1 year 02:30"])
            .to_owned(),
        dice.pick(&["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"]).to_owned(),
        dice.pick(DOCUMENTS).to_owned(),
        dice.pick(UUIDS).to_owned(),
        dice.pick(INTEGER_ARRAYS).to_owned(),
        dice.pick(TEXT_ARRAYS).to_owned(),
        format!("SRID=4326;{}", shapes::point(dice)),
        format!("SRID=4326;{}", shapes::place(dice)),
        format!("SRID=4326;{shape}"),
    ];
    values.map(|value| if dice.one_in(10) { "NULL".to_owned() } else { quoted(&value) }).join(", ")
}

/// The columns and rows of one table. Rows with the same id are equal.
struct Contents {
    geometry_type: &'static str,
    rows: Vec<String>,
}

impl Contents {
    fn random(shapes: Shapes, dice: &mut Dice) -> Self {
        let kinds: [(&str, Shape); 5] = [
            ("Geometry", Shapes::any),
            ("Geometry", Shapes::any),
            ("Geometry", Shapes::simple),
            ("Point", |_, dice| shapes::point(dice)),
            ("Polygon", Shapes::polygon),
        ];
        let (geometry_type, random_shape) = dice.pick(&kinds);
        let mut rows = Vec::new();
        for id in 0..dice.pick(&[0, 1, 6, 6, 6, 10, 10, 10, 10, 10, 10, 15, 15, 15, 15, 25]) {
            let shape = random_shape(shapes, dice);
            let values = format!("({id}, {})", row(dice, &shape));
            rows.extend(vec![values; if dice.one_in(8) { 2 } else { 1 }]);
        }
        Self { geometry_type, rows }
    }

    fn statements(&self, table: &str) -> String {
        let create = format!("CREATE TABLE {table} ({COLUMNS}, geom geometry({}, 4326))", self.geometry_type);
        if self.rows.is_empty() {
            return create;
        }
        format!("{create}; INSERT INTO {table} VALUES {}", self.rows.join(", "))
    }
}

/// The oracle gets no index, so that its answers come from the plainest plan.
fn indexes_and_statistics(table: &str, dice: &mut Dice) -> String {
    let indexes = [
        "gist (geom)",
        "gist (geom)",
        "spgist (geom)",
        "brin (geom)",
        "gist (place)",
        "gist (spot)",
        "btree (k)",
        "btree (s)",
    ];
    let mut all = dice.several(0..4, |dice| format!("CREATE INDEX ON {table} USING {}", dice.pick(&indexes)));
    all.extend(dice.one_in(2).then(|| format!("ANALYZE {table}")));
    all.join("; ")
}

async fn as_parquet(context: &Context, table: &str, held: &Frame) -> Frame {
    let mut writer = ParquetWriter::new(Vec::new(), &held.schema().unwrap()).unwrap();
    held.collect().await.unwrap().iter().for_each(|batch| writer.write(batch).unwrap());
    let file = context.read_bytes(&format!("{table}.parquet"), writer.finish().unwrap()).await.unwrap();
    let context = context.fork();
    context.register("stored", file);
    context.sql(FROM_PARQUET).await.unwrap()
}

pub struct Tables {
    context: Context,
    on_server: Vec<String>,
    /// For each table: in memory, as Parquet, and on the server.
    copies: Vec<[Frame; 3]>,
}

impl Tables {
    pub async fn create(
        database: &Database,
        oracle: &Oracle,
        context: &Context,
        seed: usize,
        shapes: Shapes,
        dice: &mut Dice,
    ) -> Self {
        let on_server = NAMES.map(|name| format!("{name}{seed}")).to_vec();
        let mut copies = Vec::new();
        for (name, table) in NAMES.iter().zip(&on_server) {
            let contents = Contents::random(shapes, dice);
            oracle.client.batch_execute(&contents.statements(&format!("pg_temp.{name}"))).await.unwrap();
            let statements =
                format!("{}; {}", contents.statements(table), indexes_and_statistics(table, dice));
            database.client.batch_execute(&statements).await.unwrap();
            let held = in_memory(context, table).await;
            let file = as_parquet(context, table, &held).await;
            copies.push([held, file, context.table(&format!("pg.{table}")).await.unwrap()]);
        }
        Self { context: context.clone(), on_server, copies }
    }

    /// All in memory, on the platform that has all of SQL.
    pub fn plainest(&self) -> Context {
        self.kept_in([0; 3]).with_platform(DataFusion::ID)
    }

    /// A context in which each table is one of its copies.
    pub fn kept_in(&self, homes: [usize; 3]) -> Context {
        let context = self.context.fork();
        for ((name, copies), home) in NAMES.iter().zip(&self.copies).zip(homes) {
            context.register(name, copies[home].clone());
        }
        context
    }

    pub async fn remove(&self, database: &Database) {
        database.client.batch_execute(&format!("DROP TABLE {}", self.on_server.join(", "))).await.unwrap();
    }
}
