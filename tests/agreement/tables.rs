//! Three random tables, each on the server, in memory and as Parquet.

use kelir::ParquetWriter;
use kelir::prelude::*;

use crate::dice::Dice;
use crate::shapes;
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

type Shape = fn(&mut Dice) -> String;

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn row(dice: &mut Dice, shape: Shape) -> String {
    let values = [
        dice.number(0..4).to_string(),
        dice.pick(BIG_INTEGERS).to_owned(),
        dice.pick(ODD_FLOATS).to_owned(),
        dice.pick(&["0", "-0", "0.1", "2.5", "16777216", "3e38", "NaN", "-Infinity"]).to_owned(),
        (f64::from(dice.number(0..12)) / 2.0).to_string(),
        dice.pick(&["0", "0.001", "1.005", "-2.5", "2.5", "7", "999999999.999"]).to_owned(),
        dice.pick(TEXTS).to_owned(),
        dice.one_in(2).to_string(),
        dice.pick(DAYS).to_owned(),
        format!("{} {}", dice.pick(DAYS), dice.pick(CLOCKS)),
        format!("{} {}{}", dice.pick(DAYS), dice.pick(CLOCKS), dice.pick(OFFSETS)),
        format!("SRID=4326;{}", shape(dice)),
        format!("SRID=4326;{}", shapes::place(dice)),
    ];
    values.map(|value| if dice.one_in(10) { "NULL".to_owned() } else { quoted(&value) }).join(", ")
}

fn statements(table: &str, dice: &mut Dice) -> String {
    let kinds: [(&str, Shape); 5] = [
        ("Geometry", shapes::any),
        ("Geometry", shapes::any),
        ("Geometry", shapes::simple),
        ("Point", shapes::point),
        ("Polygon", shapes::polygon),
    ];
    let (kind, shape) = dice.pick(&kinds);
    let mut all = vec![format!(
        "CREATE TABLE {table} (id int4, k int2, i int8, f float8, q float4, r float8, n numeric(12, 3), s text,
           flag bool, d date, t timestamp, tz timestamptz, geom geometry({kind}, 4326), place geometry(Point, 4326))"
    )];
    for id in 0..dice.pick(&[0, 1, 8, 8, 15, 15, 15, 25, 25, 25, 25, 40]) {
        let insert = format!("INSERT INTO {table} VALUES ({id}, {})", row(dice, shape));
        all.extend(vec![insert; if dice.one_in(8) { 2 } else { 1 }]);
    }
    let indexes = [
        "gist (geom)",
        "gist (geom)",
        "spgist (geom)",
        "brin (geom)",
        "gist (place)",
        "btree (k)",
        "btree (s)",
    ];
    all.extend(dice.several(0..4, |dice| format!("CREATE INDEX ON {table} USING {}", dice.pick(&indexes))));
    all.extend(dice.one_in(2).then(|| format!("ANALYZE {table}")));
    all.join(";\n")
}

pub struct Tables {
    context: Context,
    on_server: Vec<String>,
    /// For each table: in memory, as Parquet, and on the server.
    copies: Vec<[Frame; 3]>,
}

impl Tables {
    pub async fn create(database: &Database, context: &Context, seed: usize, dice: &mut Dice) -> Self {
        let (on_server, mut copies) = (NAMES.map(|name| format!("{name}{seed}")).to_vec(), Vec::new());
        for table in &on_server {
            database.client.batch_execute(&statements(table, dice)).await.unwrap();
            let held = in_memory(context, table).await;
            let mut writer = ParquetWriter::new(Vec::new(), &held.schema().unwrap()).unwrap();
            held.collect().await.unwrap().iter().for_each(|batch| writer.write(batch).unwrap());
            let file =
                context.read_bytes(&format!("{table}.parquet"), writer.finish().unwrap()).await.unwrap();
            copies.push([held, file, context.table(&format!("pg.{table}")).await.unwrap()]);
        }
        Self { context: context.clone(), on_server, copies }
    }

    /// All in memory, on the platform that has all of SQL.
    pub fn oracle(&self) -> Context {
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
