//! The function reference, `docs/functions.md`.

use std::fmt::Write;

use super::declaration::Kernel;
use super::{Form, Function, OnGeography, Role, table};

const INTRODUCTION: &str = "\
# Functions

Names and argument order are PostGIS's, in any letter case. A NULL argument gives NULL, except in
`ST_Collect` and where NULL is the default. Aggregates skip NULL. Each example runs after `SELECT`.
Text where a geometry belongs is read as WKT, and bytes as WKB. An `srid` that is no constant
gives [a CRS for each row](spatial.md#a-crs-for-each-row). A function takes `geography` only where its row says so.

Z and M are carried as in PostGIS. `ST_ConvexHull` and the functions that need GEOS drop M, and keep Z
where GEOS does. `ST_Centroid`, `ST_Envelope` and `ST_Extent` drop both.

An argument can be given by name, as in `ST_Point(1, 2, srid => 4326)`. The box that an operator compares
is the bounding box, rounded outwards to `real` as in PostGIS.

A `box2d` or a `box3d` is cast to geometry wherever a function needs that, and a `box2d` then has no CRS.
A `box3d` with a volume has no geometry here, but the operators and `ST_XMin` to `ST_ZMax` take it.

This page is generated from the declarations in `crates/spatial-plugin/src/functions/table`.
";

const POSTGIS_NAMES: &str = include_str!("postgis_names.txt");

/// It is an operator of the plan, and so has no declaration.
const DBSCAN: &str = "\
| `ST_ClusterDBSCAN(geom geometry, eps float, minpoints integer) OVER (…)` | integer | \
Returns the row's cluster, or NULL for noise. For `geography`, `eps` is in metres. | \
`ST_ClusterDBSCAN(ST_Point(i * i, 0), 4, 2) OVER () FROM generate_series(1, 3) i` |\n";

/// The reference of all functions, as Markdown.
pub fn function_reference() -> String {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for &(title, functions) in table::SECTIONS {
        let rows: String = functions.iter().filter(|function| function.is_callable()).map(row).collect();
        match sections.iter_mut().find(|(own, _)| *own == title) {
            Some((_, earlier)) => earlier.push_str(&rows),
            None if title == "Clusters" => sections.push((title, format!("{DBSCAN}{rows}"))),
            None => sections.push((title, rows)),
        }
    }
    let mut page = INTRODUCTION.to_owned();
    for (title, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
        let _ = write!(
            page,
            "\n## {title}\n\n| Function | Gives | Meaning | Example |\n|---|---|---|---|\n{rows}"
        );
    }
    page + &coverage()
}

fn row(function: &Function) -> String {
    let over = if function.form() == Form::Window { " OVER (…)" } else { "" };
    let cells = [
        format!("`{}{over}`", function.signature()),
        function.returns.name(),
        description(function),
        format!("`{}`", function.example),
    ];
    // A bar would end the table's cell.
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// The section on which of PostGIS's functions are missing.
fn coverage() -> String {
    let (vector, curves) = POSTGIS_NAMES.split_once("\n\n").unwrap_or((POSTGIS_NAMES, ""));
    let vector = Vec::from_iter(vector.lines().filter(|line| !line.starts_with('#')));
    let missing = missing_among(vector.iter().copied());
    let mut section = format!(
        "\n## What PostGIS has besides\n\nKelir has {} of the {} names of PostGIS 3.6's vector functions.\n",
        vector.len() - missing.len(),
        vector.len()
    );
    for (label, names) in
        [("Missing", missing), ("Missing for curves and surfaces", missing_among(curves.lines()))]
    {
        if !names.is_empty() {
            let _ = writeln!(section, "\n{label}: `{}`.", names.join("`, `"));
        }
    }
    section + "\nKelir has none of the extensions for rasters, topology and SFCGAL.\n"
}

fn missing_among<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.filter(|name| *name != "st_clusterdbscan" && table::overloads(name).next().is_none()).collect()
}

fn description(function: &Function) -> String {
    let aliases = function.aliases.iter().map(|alias| format!("Also `{alias}`."));
    let geography = match function.on_geography {
        OnGeography::Same => Some("Takes `geography`.".to_owned()),
        OnGeography::Becomes(name) => table::overloads(name).next().map(|other| {
            if other.is_callable() {
                format!("For `geography` it is `{name}`.")
            } else {
                format!("For `geography`: {}", description(other))
            }
        }),
        _ => None,
    };
    let limit = match function.kernel {
        Kernel::Missing if function.role != Role::Nearest => Some("Runs only on PostGIS."),
        _ => function.needs_geos.then_some("Needs GEOS."),
    };
    let mut sentences = vec![function.description.to_owned()];
    sentences.extend((function.form() == Form::Aggregate).then(|| "An aggregate.".to_owned()));
    sentences.extend(limit.map(str::to_owned));
    sentences.extend(aliases);
    sentences.extend(function.operator.map(|symbol| format!("Written `a {symbol} b`.")));
    sentences.extend(geography);
    sentences.join(" ")
}
