//! Random queries whose answer is fixed: none shows which of equally near rows was taken, or a cluster's number.

use crate::dice::Dice;
use crate::expressions::{EXACT, fill};

pub struct Query {
    /// With each spatial test between `«` and `»`.
    text: String,
    /// The same query in plainer SQL, for the oracle.
    plainer: Option<String>,
    pub is_ordered: bool,
    pub may_fail: bool,
}

const JOINS: &[&str] = &["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"];

/// `L` and `R` are the sides.
const SPATIAL_LINKS: &[&str] = &[
    "«<predicate>(L.geom, R.geom)»",
    "«<predicate>(L.geom, R.geom)»",
    "«<predicate>(R.geom, L.geom)»",
    "«<predicate>(ST_Expand(L.geom, 2), R.geom)»",
    "«ST_DWithin(L.geom, R.geom, <reach>)»",
    "«ST_Distance(L.geom, R.geom) ≺ <reach>»",
    "«ST_Distance(R.geom, L.geom) ≺= <reach>»",
    "«ST_DWithinSphere(L.place, R.place, <metres>)»",
    "«ST_DWithin(L.place::geography, R.place::geography, <metres>)»",
];
const OTHER_LINKS: &[&str] = &[
    "L.k = R.k",
    "L.k = R.id",
    "L.s = R.s",
    "L.f = R.f",
    "L.f = R.q",
    "L.i = R.n",
    "L.t = R.tz",
    "(L.k IS NOT DISTINCT FROM R.k)",
    "L.id ≺ R.id",
    "L.s ≻= R.s",
    "L.f ≺= R.f",
    "R.t BETWEEN L.t - INTERVAL '<span>' AND L.t + INTERVAL '<span>'",
    "L.t ≺= R.tz AND R.t ≺= L.tz",
    "R.r BETWEEN L.r - 1 AND L.r + 1",
];
const AGGREGATES: &[&str] = &[
    "count(*)",
    "count(<exact>)",
    "count(DISTINCT <exact>)",
    "count(@.geom)",
    "count(*) FILTER (WHERE <bool>)",
    "sum(<small>)",
    "sum(DISTINCT @.k)",
    "sum(<plain>)",
    "sum(@.n)",
    "avg(<small>)",
    "avg(@.r)",
    "bool_and(<bool>)",
    "bool_or(<bool>)",
    "min(<float>)",
    "max(<float>)",
    "min(<text>)",
    "max(<text>)",
    "max(<big>)",
    "min(<time>)",
    "max(<date>)",
    "max(<decimal>)",
    "ST_Extent(@.geom)",
    "ST_NPoints(ST_Collect(@.geom))",
];

fn link(left: &str, right: &str, dice: &mut Dice) -> String {
    let mut terms = vec![if dice.one_in(4) { dice.pick(OTHER_LINKS) } else { dice.pick(SPATIAL_LINKS) }];
    terms.extend(dice.pick(&[None, None, None, Some("<bool>")]));
    terms.extend(dice.one_in(3).then(|| dice.pick(OTHER_LINKS)));
    let terms = terms.join(if dice.one_in(12) { " OR " } else { " AND " });
    let template = terms.replace("L.", &format!("{left}.")).replace("R.", &format!("{right}."));
    format!("({})", fill(&template, &[left, right], 2, dice))
}

/// One of the tables, perhaps thinned or doubled, under the name `alias`.
fn source(alias: &str, dice: &mut Dice) -> String {
    let table = if dice.one_in(6) { "a" } else { alias };
    let template = match dice.number(0..12) {
        0 | 1 => format!("(SELECT * FROM {table} x WHERE <bool>)"),
        2 => format!("(SELECT * FROM {table} x ORDER BY id DESC LIMIT 6 OFFSET <digit>)"),
        3 => format!("(SELECT * FROM {table} UNION ALL SELECT * FROM c x WHERE <bool>)"),
        _ => table.to_owned(),
    };
    format!("{} {alias}", fill(&template, &["x"], 2, dice))
}

/// `FROM` and `WHERE`, and the tables that they name.
fn rows(dice: &mut Dice) -> (String, &'static [&'static str]) {
    let tables = &["a", "b", "c"][..dice.pick(&[1, 1, 2, 2, 2, 2, 3])];
    let mut from = source("a", dice);
    for (i, table) in tables.iter().enumerate().skip(1) {
        let (kind, earlier) = (dice.pick(JOINS), dice.pick(&tables[..i]));
        from += &format!(" {kind} {} ON {}", source(table, dice), link(earlier, table, dice));
    }
    let outer = dice.pick(tables);
    let template = match dice.number(0..14) {
        0..=2 => "<bool>".to_owned(),
        3 => "«<predicate>(@.geom, ST_GeomFromText('<shape>', 4326))»".to_owned(),
        4 => "«ST_DWithinSphere(@.place, ST_GeomFromText('<place>', 4326), <metres>)»".to_owned(),
        5 => "@.k <not>IN (SELECT k FROM c WHERE id ≺ <digit>)".to_owned(),
        6 => "@.r <compare> (SELECT max(r) - 2 FROM b)".to_owned(),
        7..=9 => {
            let other = if dice.one_in(4) { " OR @.flag" } else { "" };
            let [not, other] = ["<not>", other].map(|part| fill(part, tables, 0, dice));
            let exists = format!("{not}EXISTS (SELECT 1 FROM c e WHERE {})", link(outer, "e", dice));
            return (format!("FROM {from} WHERE {exists}{other}"), tables);
        }
        _ => return (format!("FROM {from}"), tables),
    };
    (format!("FROM {from} WHERE {}", fill(&template, tables, 3, dice)), tables)
}

fn named(columns: &[String]) -> String {
    columns.iter().enumerate().map(|(i, column)| format!("{column} AS v{i}")).collect::<Vec<_>>().join(", ")
}

impl Query {
    pub fn random(dice: &mut Dice) -> Self {
        let (rows, tables) = rows(dice);
        let some = |template: &'static [&'static str], count, dice: &mut Dice| {
            dice.several(count, |dice| fill(dice.pick(template), tables, 2, dice))
        };
        let ids = tables.iter().map(|table| format!("{table}.id")).collect::<Vec<_>>();
        let unordered = |text| Self { text, plainer: None, is_ordered: false, may_fail: false };
        match dice.number(0..21) {
            0..=5 => {
                let columns = [ids, some(&["<exact>", "<exact>", "<measure>"], 0..4, dice)].concat();
                unordered(format!("SELECT {} {rows}", named(&columns)))
            }
            6..=10 => {
                let (keys, values) = (some(&["<exact>", "@.id"], 0..3, dice), some(AGGREGATES, 1..4, dice));
                let positions = (1..=keys.len()).map(|i| i.to_string()).collect::<Vec<_>>().join(", ");
                let grouping = if keys.is_empty() { String::new() } else { format!(" GROUP BY {positions}") };
                let having = dice.pick(&["", "", "", " HAVING count(*) ≻ 1"]);
                unordered(format!("SELECT {} {rows}{grouping}{having}", named(&[keys, values].concat())))
            }
            11..=13 => {
                let columns = [some(&["<exact>"], 1..3, dice), ids].concat();
                let directions = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"];
                let keys: Vec<_> =
                    (0..columns.len()).map(|i| format!("v{i}{}", dice.pick(&directions))).collect();
                let limit =
                    dice.pick(&["", " LIMIT 0", " LIMIT 1", " LIMIT 7", " LIMIT 5 OFFSET 3", " OFFSET 2"]);
                let text = format!("SELECT {} {rows} ORDER BY {}{limit}", named(&columns), keys.join(", "));
                Self { is_ordered: true, ..unordered(text) }
            }
            14 => unordered(format!(
                "SELECT DISTINCT {} {rows}",
                named(&some(&["<exact>", "@.geom"], 1..3, dice))
            )),
            15 => {
                let kind = format!("<{}>", dice.pick(EXACT));
                let (left, right) = (fill(&kind, tables, 1, dice), fill(&kind, &["c"], 1, dice));
                let operation = dice.pick(&["UNION", "UNION ALL", "INTERSECT", "EXCEPT"]);
                unordered(format!("SELECT {left} AS v {rows} {operation} SELECT {right} AS v FROM c"))
            }
            16 => {
                let text = format!(
                    "SELECT {} {rows}",
                    named(&some(&["<fallible>", "<fallible>", "sum(@.i)"], 1..2, dice))
                );
                Self { may_fail: true, ..unordered(text) }
            }
            17 | 18 => nearest(dice),
            19 => unordered(clusters(dice)),
            _ => merged_keys(dice),
        }
    }

    pub fn sql(&self) -> String {
        spelt(&self.text, "(", ")")
    }

    /// With each spatial test in a form that no rewrite sees, so that it is computed for every pair.
    pub fn for_the_oracle(&self) -> String {
        spelt(self.plainer.as_ref().unwrap_or(&self.text), "(CAST((", ") AS int) = 1)")
    }
}

fn spelt(text: &str, open: &str, close: &str) -> String {
    text.replace('«', open).replace('»', close).replace('≺', "<").replace('≻', ">")
}

/// Joins with `USING` or `NATURAL`, which the oracle gets with `ON` and `coalesce`.
fn merged_keys(dice: &mut Dice) -> Query {
    let keys = dice.pick(&[&["k"][..], &["s"], &["d"], &["n"], &["k", "flag"]]);
    let (tables, listed) = (&["a", "b", "c"][..dice.pick(&[2, 2, 3])], keys.join(", "));
    let side = |table: &str, dice: &mut Dice| {
        format!("(SELECT id AS {table}_id, {listed} FROM {}) {table}", source(table, dice))
    };
    let mut from = side("a", dice);
    let mut plain_from = from.clone();
    let mut merged: Vec<_> = keys.iter().map(|key| format!("a.{key}")).collect();
    for table in &tables[1..] {
        let (kind, side) = (dice.pick(JOINS), side(table, dice));
        from += &match dice.one_in(3) {
            true => format!(" NATURAL {kind} {side}"),
            false => format!(" {kind} {side} USING ({listed})"),
        };
        let equal: Vec<_> =
            merged.iter().zip(keys).map(|(left, key)| format!("{left} = {table}.{key}")).collect();
        plain_from += &format!(" {kind} {side} ON {}", equal.join(" AND "));
        for (value, key) in merged.iter_mut().zip(keys) {
            match kind {
                "RIGHT JOIN" => *value = format!("{table}.{key}"),
                "FULL JOIN" => *value = format!("coalesce({value}, {table}.{key})"),
                _ => {}
            }
        }
    }
    let ids = tables.iter().map(|table| format!("{table}_id")).collect::<Vec<_>>().join(", ");
    let columns = if dice.one_in(2) { "*".to_owned() } else { format!("{listed}, {ids}") };
    let filter = dice.pick(&["", "", " WHERE KEY IS NULL", " WHERE KEY IS NOT NULL"]);
    let plain_filter = filter.replace("KEY", &merged[0]);
    Query {
        text: format!("SELECT {columns} FROM {from}{}", filter.replace("KEY", keys[0])),
        plainer: Some(format!("SELECT {}, {ids} FROM {plain_from}{plain_filter}", named(&merged))),
        is_ordered: false,
        may_fail: false,
    }
}

fn nearest(dice: &mut Dice) -> Query {
    let (k, sides) = (dice.pick(&[1, 2, 5, 50]), [source("a", dice), source("b", dice)]);
    let (kind, key) =
        (dice.pick(&["JOIN", "LEFT JOIN"]), dice.pick(&["", "", " AND a.k = b.k", " AND a.flag"]));
    let join = format!("FROM {} {kind} {} ON ST_KNN", sides[0], sides[1]);
    let text = match dice.number(0..4) {
        0 => format!(
            "SELECT a.id, ST_DistanceSphere(a.place, b.place) {join}(a.place, b.place, {k}, true){key}"
        ),
        1 => {
            let distance = fill("ST_Distance(geom, ST_GeomFromText('<shape>', 4326))", &[], 0, dice);
            format!("SELECT {distance} AS v FROM {} ORDER BY v LIMIT {k}", sides[0])
        }
        _ => format!("SELECT a.id, ST_Distance(a.geom, b.geom) {join}(a.geom, b.geom, {k}){key}"),
    };
    Query { text, plainer: None, is_ordered: false, may_fail: false }
}

fn clusters(dice: &mut Dice) -> String {
    let (eps, least) = (dice.pick(&[0.0, 1.0, 2.0, 3.0]), dice.number(1..5));
    let (groups, from) = (dice.pick(&["", "PARTITION BY flag"]), source("a", dice));
    let labelled = format!(
        "(SELECT id, flag, ST_ClusterDBSCAN(geom, {eps}, {least}) OVER ({groups}) AS label FROM {from})"
    );
    match groups {
        "" if dice.one_in(2) => {
            format!("SELECT count(DISTINCT label), count(label), count(*) FROM {labelled}")
        }
        "" => format!("SELECT id, label IS NULL FROM {labelled}"),
        _ => format!("SELECT flag, count(DISTINCT label), count(label) FROM {labelled} GROUP BY flag"),
    }
}
