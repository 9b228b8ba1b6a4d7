//! Random expressions, from a grammar in which `<kind>` stands for a further one of that kind and `@` for a table.

use crate::dice::Dice;
use crate::shapes;
use crate::tables::{BIG_INTEGERS, CLOCKS, DAYS, ODD_FLOATS, OFFSETS, TEXTS, quoted};

/// The kinds that are computed exactly, and so can be compared, grouped and sorted.
pub const EXACT: &[&str] =
    &["small", "small", "big", "float", "decimal", "text", "text", "bool", "date", "time"];

/// Each kind's forms: first those that end the descent, then those that go on. None can fail.
fn forms(kind: &str) -> [&'static [&'static str]; 2] {
    match kind {
        "small" => [
            &["@.id", "@.k", "@.k", "<digit>"],
            &[
                "(<small> + <small>)",
                "(<small> - <small>)",
                "(<small> * <digit>)",
                "(<small> / 3)",
                "(<small> % 3)",
                "(- <small>)",
                "abs(<small>)",
                "length(<text>)",
                "CAST(<bool> AS int)",
                "CAST(<plain> AS int)",
                "CAST(extract(hour FROM <time>) AS int)",
                "ST_NPoints(<geometry>)",
                "ST_NumGeometries(<geometry>)",
                "ST_Dimension(<geometry>)",
                "ST_NRings(<geometry>)",
            ],
        ],
        "big" => [
            &["@.i", "@.i", "<some big>"],
            &["(<big> / 2)", "(<big> % 5)", "(<big> & <small>)", "CAST(<small> AS bigint)"],
        ],
        "plain" => [
            &["@.r", "@.r", "1.5", "0.0"],
            &[
                "(<plain> + <plain>)",
                "(<plain> - <small>)",
                "(<plain> * 2)",
                "(<plain> / 4)",
                "round(<plain>)",
                "ST_XMin(<geometry>)",
                "ST_YMax(<geometry>)",
            ],
        ],
        "float" => [
            &["@.f", "@.f", "@.q", "<plain>", "<some float>"],
            &[
                "(<float> + <float>)",
                "(<float> - <float>)",
                "(<float> * <plain>)",
                "(<float> / <plain>)",
                "(- <float>)",
                "abs(<float>)",
                "floor(<float>)",
                "ceil(<float>)",
                "CAST(<big> AS double)",
                "CAST(<decimal> AS double)",
            ],
        ],
        "decimal" => [
            &["@.n", "@.n", "CAST(2.5 AS decimal(4, 2))"],
            &["(<decimal> + <small>)", "(@.n * @.n)", "(<decimal> - <decimal>)", "(- <decimal>)"],
        ],
        "text" => [
            &["@.s", "@.s", "<some text>"],
            &[
                "(<text> || <text>)",
                "upper(<text>)",
                "substr(<text>, 1, 1)",
                "CAST(<big> AS varchar)",
                "ST_GeometryType(<geometry>)",
                "ST_AsText(@.geom)",
            ],
        ],
        "date" => [
            &["@.d", "@.d", "DATE '<day>'"],
            &["CAST(<time> AS date)", "CAST(@.tz AT TIME ZONE '<zone>' AS date)"],
        ],
        "time" => [
            &["@.t", "@.tz", "@.tz", "TIMESTAMP '<day> <clock>'", "TIMESTAMPTZ '<day> <clock><offset>'"],
            &[
                "(<time> + INTERVAL '<span>')",
                "(<time> - INTERVAL '<span>')",
                "date_trunc('day', <time>)",
                "CAST(<date> AS timestamp)",
            ],
        ],
        "bool" => [
            &[
                "@.flag",
                "(@.k <compare> <digit>)",
                "(@.id % 3 <compare> 1)",
                "(@.s <compare> <some text>)",
                "(@.f <compare> <some float>)",
            ],
            &[
                "(<bool> AND <bool>)",
                "(<bool> OR <bool>)",
                "(NOT <bool>)",
                "(<bool> IS NOT FALSE)",
                "(<exact> IS NULL)",
                "<comparison>",
                "<comparison>",
                "<comparison>",
                "<comparison>",
                "(<big> <compare> <float>)",
                "(<decimal> <compare> <small>)",
                "(<date> <compare> <time>)",
                "((@.tz AT TIME ZONE '<zone>') + INTERVAL '<span>' <compare> @.tz)",
                "(<text> <not>LIKE '<pattern>')",
                "(<text> ILIKE '<pattern>')",
                "starts_with(<text>, <text>)",
                "ST_IsEmpty(<geometry>)",
                "«<predicate>(<geometry>, <geometry>)»",
                "«ST_DWithin(<geometry>, <geometry>, <reach>)»",
            ],
        ],
        "geometry" => [
            &["@.geom", "@.geom", "@.geom", "ST_GeomFromText('<shape>', 4326)"],
            &[
                "@.geom",
                "@.geom",
                "ST_Envelope(@.geom)",
                "ST_Expand(@.geom, 2)",
                "ST_Translate(<geometry>, 2, -4)",
                "ST_Multi(<geometry>)",
                "ST_Reverse(<geometry>)",
                "ST_FlipCoordinates(<geometry>)",
                "ST_Points(@.geom)",
                "ST_GeometryN(@.geom, 1)",
                "ST_Point(2 * @.k, 2 * @.r, 4326)",
            ],
        ],
        // These agree only to 1e-9, and so are only ever shown.
        "measure" => [
            &[
                "ST_Area(<geometry>)",
                "ST_Length(<geometry>)",
                "ST_Perimeter(<geometry>)",
                "ST_Distance(<geometry>, <geometry>)",
                "ST_DistanceSphere(@.place, @.place)",
                "ST_Distance(@.place::geography, @.place::geography)",
                "ST_Area(ST_ConvexHull(<geometry>))",
                "ST_Centroid(<geometry>)",
                "ST_Relate(<geometry>, <geometry>)",
                "<geometry>",
            ],
            &[],
        ],
        // Whether these fail depends on the rows that they see, so they stand only where they see all.
        "fallible" => [
            &[
                "(@.i + @.k)",
                "(@.i * 2)",
                "(@.i / (@.k - 1))",
                "(@.i % (@.k - 1))",
                "(- @.i)",
                "abs(@.i)",
                "CAST(@.i AS int)",
                "CAST(@.f AS bigint)",
                "CAST(@.i AS decimal(12, 0))",
                "ST_X(@.geom)",
            ],
            &[],
        ],
        "compare" => {
            [&["=", "=", "!=", "≺", "≺=", "≻", "≻=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"], &[]]
        }
        "not" => [&["", "NOT "], &[]],
        "digit" => [&["0", "1", "2", "3"], &[]],
        "predicate" => [
            &[
                "ST_Intersects",
                "ST_Intersects",
                "ST_Intersects",
                "ST_Disjoint",
                "ST_Contains",
                "ST_Within",
                "ST_Covers",
                "ST_CoveredBy",
                "ST_Touches",
                "ST_Crosses",
                "ST_Overlaps",
                "ST_Equals",
            ],
            &[],
        ],
        "reach" => [&["0", "2", "2.5", "4", "@.r", "@.r + @.r"], &[]],
        "metres" => [&["1", "30000", "150000", "@.r * 20000 + 1"], &[]],
        "pattern" => [&["a%", "%b", "_", "%", "", "a_", "%\\%%", "\\_", "%\\\\%", "_%_", "%ä%", "A"], &[]],
        "span" => [&["1 microsecond", "90 minutes", "1 day", "24 hours", "1 month", "1 year 1 day"], &[]],
        "zone" => [&["UTC", "America/New_York", "Asia/Kathmandu", "-08:00"], &[]],
        "day" => [DAYS, &[]],
        "clock" => [CLOCKS, &[]],
        "offset" => [OFFSETS, &[]],
        other => panic!("the grammar has no {other}"),
    }
}

/// Forms that any exact kind `K` has.
const CHOICES: &[&str] = &[
    "CASE WHEN <bool> THEN <K> ELSE <K> END",
    "CASE <small> WHEN 1 THEN <K> END",
    "coalesce(<K>, <K>)",
    "nullif(<K>, <K>)",
];
const COMPARISONS: &[&str] = &[
    "(<K> <compare> <K>)",
    "(<K> <compare> <K>)",
    "(<K> <not>BETWEEN <K> AND <K>)",
    "(<K> <not>IN (<K>, <K>))",
    "(<K> <not>IN (<K>, <K>, NULL, <K>, <K>))",
];

/// Fills in a template over `tables`. The signs `≺` and `≻` stand for the comparisons, whose own are taken.
pub fn fill(template: &str, tables: &[&str], depth: i32, dice: &mut Dice) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['<', '@']) {
        filled += &rest[..at];
        if let Some(after) = rest[at..].strip_prefix('@') {
            filled += dice.pick(tables);
            rest = after;
        } else {
            let (kind, after) = rest[at + 1..].split_once('>').unwrap();
            filled += &one(kind, tables, depth, dice);
            rest = after;
        }
    }
    filled + rest
}

fn one(kind: &str, tables: &[&str], depth: i32, dice: &mut Dice) -> String {
    let template = match kind {
        "some text" => return quoted(dice.pick(TEXTS)),
        "some big" => return format!("CAST('{}' AS bigint)", dice.pick(BIG_INTEGERS)),
        "some float" => return format!("CAST('{}' AS double)", dice.pick(ODD_FLOATS)),
        "shape" => return shapes::any(dice),
        "place" => return shapes::place(dice),
        "exact" => return one(dice.pick(EXACT), tables, depth, dice),
        "comparison" => dice.pick(COMPARISONS).replace("<K>", &format!("<{}>", dice.pick(EXACT))),
        _ if depth > 0 && EXACT.contains(&kind) && dice.one_in(10) => {
            dice.pick(CHOICES).replace("<K>", &format!("<{kind}>"))
        }
        _ => {
            let [last, deeper] = forms(kind);
            let stops = depth <= 0 || deeper.is_empty() || dice.one_in(3);
            dice.pick(if stops { last } else { deeper }).to_owned()
        }
    };
    fill(&template, tables, depth - 1, dice)
}
